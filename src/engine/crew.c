#include "engine/crew.h"

enum {
    PHASES_PER_TIMING = 8,
    FIRST_TIMINGS = 8, /* for a deal. Later ones take more, so as not to chase a burst */
    MOST_TIMINGS = 32,
    FIRST_OWNER_NS = 500,
    LEAST_SHARED_ROUND_NS = 50000,
    TAKEN_BITS = 16,
};

bool hd_crew_init(hd_crew *crew, uint32_t threads, hd_fabric_shape shape, hd_arena *arena)
{
    hd_worker *workers = HD_ARENA_NEW(arena, hd_worker, threads);
    if (!workers)
        return false;
    crew->workers = workers;
    for (uint32_t i = 0; i < threads; i++) {
        crew->workers[i].post.shard = i;
        crew->workers[i].arena.bulk = true;
    }
    crew->most_threads = threads;
    crew->most_shards = shape.shards;
    crew->owner_ns = FIRST_OWNER_NS;
    crew->timings_per_deal = FIRST_TIMINGS;
    crew->costs.counts[HD_SLICES] = shape.slices;
    crew->costs.counts[HD_CUS] = shape.cus;
    hd_crew_resize(crew, threads);
    return true;
}

void hd_crew_release(hd_crew *crew)
{
    for (uint32_t i = 0; crew->workers && i < crew->most_threads; i++)
        hd_arena_release(&crew->workers[i].arena);
}

static void hand_out(hd_crew *crew)
{
    for (uint32_t i = 0; i < crew->deal.threads; i++) {
        for (hd_owner_kind kind = 0; kind < HD_OWNER_KINDS; kind++) {
            hd_queue *queue = &crew->workers[i].queues[kind];
            queue->first = crew->deal.starts[kind][i];
            queue->end = crew->deal.starts[kind][i + 1];
        }
    }
}

void hd_crew_resize(hd_crew *crew, uint32_t size)
{
    crew->size = size;
    hd_deal_out(&crew->deal, &crew->costs, size, crew->most_shards);
    hand_out(crew);
}

void hd_crew_plan(hd_crew *crew, uint32_t active_owners, bool on_team)
{
    uint64_t cost = hd_max(active_owners * crew->owner_ns, crew->last_cost_ns);
    uint32_t worth = hd_threads_worth(cost, active_owners);
    crew->last_cost_ns = 0;
    crew->shareable_ns += worth > 1 ? cost : 0;
    worth = on_team ? hd_min(worth, crew->size) : 1;
    if (worth >= hd_min(2 * crew->deal.threads, crew->size) && worth > crew->deal.threads) {
        hd_deal_out(&crew->deal, &crew->costs, worth, crew->most_shards);
        hand_out(crew);
    }
    crew->threads = worth > 1 ? crew->deal.threads : 1;
    crew->shards = worth > 1 ? crew->deal.shards : 1;
    crew->phase++;
    crew->learning = crew->most_threads > 1 && crew->phase % PHASES_PER_TIMING == 0;
    crew->timed = crew->learning || crew->meter;
}

void hd_crew_note_length(hd_crew *crew, uint64_t length_ns)
{
    /* A short one may have been all barrier. */
    if (hd_threads_worth(length_ns, 2) > 1)
        crew->last_cost_ns = length_ns * crew->threads;
}

void hd_crew_note_round(hd_crew *crew, uint64_t cost_ns)
{
    crew->shareable_ns += cost_ns >= LEAST_SHARED_ROUND_NS ? cost_ns : 0;
}

void hd_crew_learn(hd_crew *crew, uint32_t active_owners)
{
    crew->timed_owners += active_owners;
    if (++crew->timed_phases < crew->timings_per_deal)
        return;
    crew->timings_per_deal = hd_min(2 * crew->timings_per_deal, MOST_TIMINGS);
    uint64_t total = hd_costs_total(&crew->costs);
    uint32_t worth = hd_threads_worth(total / crew->timed_phases, crew->size);
    uint32_t threads = crew->deal.threads;
    /* Each change moves most owners, so a small one is not made. */
    if (worth > 1 && (worth == crew->size || 4 * worth < 3 * threads || 3 * worth > 4 * threads))
        threads = worth;
    if (worth > 1) {
        hd_deal_again(&crew->deal, &crew->costs, threads, crew->most_shards);
        hand_out(crew);
    }
    crew->owner_ns = total / hd_max(crew->timed_owners, 1);
    crew->timed_phases = crew->timed_owners = 0;
    hd_costs_clear(&crew->costs);
}

bool hd_queue_take(hd_queue *queue, uint64_t phase, uint32_t spared, uint32_t *first, uint32_t *end)
{
    uint64_t fresh = phase << TAKEN_BITS;
    uint64_t seen = atomic_load_explicit(&queue->taken, memory_order_relaxed);
    for (;;) {
        uint64_t taken = seen >> TAKEN_BITS == fresh >> TAKEN_BITS ? seen - fresh : 0;
        uint32_t left = queue->end - queue->first - taken;
        if (left <= spared)
            return false;
        uint32_t portion = hd_queue_portion(left);
        if (atomic_compare_exchange_weak_explicit(&queue->taken, &seen, fresh + taken + portion,
                                                  memory_order_relaxed, memory_order_relaxed)) {
            *first = queue->first + taken;
            *end = *first + portion;
            return true;
        }
    }
}

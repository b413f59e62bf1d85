#include "parallel/workers.h"

#include <string.h>

#include "base/clock.h"

enum {
    WINDOWS_PER_TIMING = 8,
    FIRST_TIMINGS = 8, /* before the first partition; later ones wait longer, to ignore bursts */
    MOST_TIMINGS = 32,
    FIRST_COMPONENT_NS = 500,
};

bool hd_workers_init(hd_workers *workers, uint32_t threads, const hd_model *model, hd_arena *arena)
{
    workers->each = HD_ARENA_NEW(arena, hd_worker, threads);
    if (!workers->each)
        return false;
    workers->model = model;
    workers->most_threads = threads;
    workers->component_ns = FIRST_COMPONENT_NS;
    workers->timings_per_partition = FIRST_TIMINGS;
    workers->until_timing = WINDOWS_PER_TIMING - 1;
    memcpy(workers->costs.counts, model->counts, sizeof model->counts);
    hd_workers_resize(workers, threads);
    return true;
}

/* Tells the queues their ranges. */
static void hand_out(hd_workers *workers)
{
    memset(workers->first_laps, 0, sizeof workers->first_laps);
    for (uint32_t i = 0; i < workers->partition.threads; i++) {
        for (hd_component_kind kind = 0; kind < HD_COMPONENT_KINDS; kind++) {
            workers->each[i].queues[kind] =
                (hd_queue){.first = workers->partition.starts[kind][i],
                           .end = workers->partition.starts[kind][i + 1]};
        }
    }
}

void hd_workers_resize(hd_workers *workers, uint32_t size)
{
    workers->size = size;
    hd_partition_evenly(&workers->partition, &workers->costs, size, workers->model->most_shards);
    hand_out(workers);
}

/* A stretch with fewer threads than it could have is timed, in case it needed more. */
static bool could_grow(const hd_workers *workers)
{
    return workers->threads < hd_min(workers->size, workers->active_components);
}

void hd_workers_plan(hd_workers *workers, uint32_t active_components, bool on_pool)
{
    uint64_t cost = hd_max(active_components * workers->component_ns, workers->last_cost_ns);
    uint32_t worth = hd_threads_worth(cost, active_components);
    workers->last_cost_ns = 0;
    workers->active_components = active_components;
    workers->shareable_ns += worth > 1 ? cost : 0;
    worth = on_pool ? hd_min(worth, workers->size) : 1;
    if (worth >= hd_min(2 * workers->partition.threads, workers->size) &&
        worth > workers->partition.threads) {
        hd_partition_evenly(&workers->partition, &workers->costs, worth,
                            workers->model->most_shards);
        hand_out(workers);
    }
    workers->threads = worth > 1 ? workers->partition.threads : 1;
    workers->shards = worth > 1 ? workers->partition.shards : 1;
    workers->learning = workers->most_threads > 1 && workers->until_timing <= 0;
    workers->times = workers->learning ? &workers->costs : NULL;
    if (workers->timer)
        workers->times = &workers->timer->times;
    hd_timer_charge(workers, false);
    workers->spent_ns = 0;
    workers->began_ns = could_grow(workers) && !workers->timer ? hd_host_nanoseconds() : 0;
}

void hd_workers_learn(hd_workers *workers, uint32_t active_components, uint32_t windows)
{
    workers->until_timing = (int32_t)windows * (WINDOWS_PER_TIMING - 1);
    workers->timed_components += active_components * windows;
    workers->timed_windows += windows;
    if (workers->timed_windows < workers->timings_per_partition)
        return;
    workers->timings_per_partition = hd_min(2 * workers->timings_per_partition, MOST_TIMINGS);
    uint64_t total = hd_costs_total(&workers->costs);
    uint32_t worth = hd_threads_worth(total / workers->timed_windows, workers->size);
    uint32_t threads = workers->partition.threads;
    /* Changing the number of threads moves most components, so it is done only for a large gain. */
    if (worth > 1 && (worth == workers->size || 4 * worth < 3 * threads || 3 * worth > 4 * threads))
        threads = worth;
    if (worth > 1) {
        hd_partition_rebalance(&workers->partition, &workers->costs, threads,
                               workers->model->most_shards);
        hand_out(workers);
    }
    workers->component_ns = total / hd_max(workers->timed_components, 1);
    workers->timed_windows = workers->timed_components = 0;
    hd_costs_clear(&workers->costs);
}

static uint32_t step(hd_workers *workers, uint32_t most_windows, unsigned parts)
{
    uint32_t windows = hd_workers_step_stretch(workers, most_windows, parts);
    if (workers->timer)
        workers->spent_ns += workers->timer->end_stretch(workers->timer, workers, windows);
    return windows;
}

void hd_workers_run_phase(hd_workers *workers, unsigned part)
{
    step(workers, 1, part);
}

void hd_workers_end_phases(hd_workers *workers, uint32_t windows)
{
    uint32_t active_components = workers->active_components;
    /* The plan has counted only the first window's work. */
    workers->shareable_ns += (windows - 1) * workers->component_ns * active_components;
    uint64_t length =
        workers->began_ns ? hd_host_nanoseconds() - workers->began_ns : workers->spent_ns;
    /* A short window's time may be all synchronisation, so it says nothing about the work. */
    if (could_grow(workers) && (!workers->timer || workers->pool) &&
        hd_threads_worth(length / windows, 2) > 1)
        workers->last_cost_ns = length / windows * workers->threads;
    if (workers->learning)
        hd_workers_learn(workers, active_components, windows);
    else if (workers->until_timing > 0)
        workers->until_timing -= (int32_t)windows;
}

uint32_t hd_workers_run(hd_workers *workers, uint32_t most_windows)
{
    uint32_t windows = step(workers, workers->threads > 1 ? most_windows : 1, HD_ALL_PARTS);
    hd_workers_end_phases(workers, windows);
    return windows;
}

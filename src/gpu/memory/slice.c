/* slice.c: the requests of a sectored write-back cache. A store allocates without fetching: a
 * sector becomes valid once all its words have been written. Requests are accepted in order, and
 * the first that cannot be holds up the rest until DRAM has made room. */
#include "gpu/memory/chiplets.h"
#include "gpu/memory/effect.h"
#include "gpu/memory/lines.h"
#include "gpu/memory/paging/hold.h"

enum { FRACTION = 256 };

hd_slice *hd_slice_create(uint32_t index, hd_policy_set *policy_set, const hd_fabric *fabric,
                          const hd_device_memory *memory)
{
    const hd_config *config = policy_set->config;
    hd_arena *arena = policy_set->arena;
    hd_slice *slice = HD_ARENA_NEW(arena, hd_slice, 1);
    if (!slice)
        return NULL;
    /* Size the ring of fills: at most one read starts per cycle, and each takes dram.latency. */
    uint32_t fills = hd_next_power_of_two(config->dram_latency + 4 +
                                          (config->l2_policy ? HD_MAX_ADDED_CYCLES : 0) +
                                          (config->llc_size_kib ? hd_llc_most_fills(config) : 0));
    *slice = (hd_slice){
        .sector_time = {HD_SECTOR_BYTES * FRACTION / config->l2_read_bytes,
                        HD_SECTOR_BYTES * FRACTION / config->l2_write_bytes},
        .is_plain = !config->l2_far_latency && hd_chiplets(config) == 1 && !config->llc_size_kib &&
                    !config->l2_mshrs,
        /* Each chiplet's L2 has a port of its own. */
        .most_flits = hd_chiplets(config) == 1 ? UINT8_MAX
                                               : hd_ceil_div(hd_fabric_flits(fabric, HD_LINE_BYTES),
                                                             hd_chiplets(config)),
        .llc = config->llc_size_kib ? hd_llc_create(config, arena) : NULL,
        .index = index,
        .chiplets = hd_chiplets(config),
        .config = config,
        .fabric = fabric,
        .memory = memory,
        .fills = HD_ARENA_NEW(arena, hd_l2_fill, fills),
        .fill_mask = fills - 1,
        .per_kernel = HD_ARENA_NEW(arena, hd_slice_kernel, config->gpu_concurrent_kernels),
    };
    uint32_t lines = config->l2_size_kib * (1024 / HD_LINE_BYTES) / config->l2_slices;
    if (!slice->fills || !slice->per_kernel || (config->llc_size_kib && !slice->llc) ||
        !hd_tags_init_noted(&slice->tags, lines, config->l2_ways, sizeof(hd_l2_line), arena))
        return NULL;
    slice->side_sets = config->l2_far_latency ? slice->tags.sets / 2 : 0;
    slice->extras = HD_ARENA_NEW(arena, hd_l2_extra, hd_tags_slots(&slice->tags));
    slice->replacer = hd_replacer_start(policy_set, HD_ROLE_L2, index, &slice->tags);
    return slice->extras && hd_dram_init(&slice->dram, policy_set, index) ? slice : NULL;
}

static hd_slice_kernel *stats_of(hd_slice *slice, unsigned kernel)
{
    if (HD_UNLIKELY(!(slice->kernels_seen >> kernel & 1))) {
        slice->kernels_seen |= hd_bit(kernel);
        hd_batched_reset(&slice->per_kernel[kernel].stores);
    }
    return &slice->per_kernel[kernel];
}

static void queue_request(hd_slice *slice, const hd_message *message)
{
    hd_request_queue *queue = &slice->requests;
    hd_packet *packet = hd_fabric_packet(slice->fabric, message->cu, message->packet);
    uint32_t list = slice->queued++ % HD_QUEUE_LISTS;
    packet->arrival = message->arrival;
    packet->next = NULL;
    *(queue->first[list] ? &queue->last[list]->next : &queue->first[list]) = packet;
    queue->last[list] = packet;
}

void hd_slice_collect_inbox(hd_slice *slice)
{
    hd_ring *ring = &slice->fabric->forwards[slice->index];
    for (uint32_t left = hd_ring_count(ring); left; left--, hd_ring_pop(ring, 1)) {
        hd_request_batch batch = hd_peek_batch(ring, 0);
        for (uint32_t i = 0; i < batch.count; i++)
            queue_request(slice, &slice->fabric->forwarded[batch.first + i]);
    }
}

/* In an L2 of two partitions: whether the CU is on the other side from the line's home. */
static bool is_far(const hd_slice *slice, const hd_packet *packet)
{
    return HD_UNLIKELY(slice->side_sets) &&
           packet->cu % 2 != hd_home_side(hd_fabric_home(slice->fabric, packet->line).round);
}

static HD_ALWAYS_INLINE void reply(hd_slice *slice, const hd_packet *packet, bool far, hd_cycle now)
{
    uint32_t bytes = hd_sector_count(packet->sectors) * HD_SECTOR_BYTES;
    hd_cycle extra = 0;
    if (packet->kind == HD_REQUEST_ATOMIC) {
        bytes = packet->updates * hd_type_table[packet->type].bytes;
        extra = slice->config->l2_atomic_latency;
    } else if (HD_UNLIKELY(slice->hooks) && packet->wants_data) {
        hd_cost cost = hd_slice_reply_cost(slice, packet, now);
        bytes = cost.bytes;
        extra = cost.cycles;
    }
    hd_message message = {.kind = HD_MSG_PACKET,
                          .cu = packet->cu,
                          .slice = slice->index,
                          .packet = packet->index,
                          .flits = hd_fabric_flits(slice->fabric, packet->wants_data ? bytes : 0)};
    hd_cycle departure = hd_max(now + slice->config->l2_latency + extra, slice->port_free);
    if (packet->kind != HD_REQUEST_ATOMIC) {
        departure = hd_max(departure, slice->array_free / FRACTION);
        slice->array_free =
            hd_max(slice->array_free, departure * FRACTION) +
            hd_sector_count(packet->sectors) * slice->sector_time[packet->kind == HD_REQUEST_STORE];
    }
    slice->port_free = departure + hd_min(message.flits, slice->most_flits);
    if (HD_UNLIKELY(far)) {
        /* Each sender's departures must rise strictly, so delayed replies get a sender number of
         * their own. */
        message.slice += slice->config->l2_slices;
        departure += slice->config->l2_far_latency;
        slice->per_kernel[packet->kernel].counters[HD_L2_FAR_REQUESTS]++;
    }
    hd_send_to_cu(slice->fabric, slice->outbox, message, departure);
}

/* Turns a mask of bytes into a mask of the 4-byte words that have any of them. */
static uint32_t words_of(uint64_t bytes)
{
    bytes |= bytes >> 2;
    bytes = (bytes | bytes >> 1) & 0x1111111111111111;
    bytes = (bytes | bytes >> 3) & 0x0303030303030303;
    bytes = (bytes | bytes >> 6) & 0x000f000f000f000f;
    return bytes * 0x0001001001001000 >> 48;
}

static void mark_written(hd_l2_line *line, hd_l2_extra *extra, const hd_packet *store)
{
    if ((store->written[0] & store->written[1]) == UINT64_MAX)
        line->valid = hd_low_bits(HD_SECTORS);
    if (!(store->sectors & ~line->valid))
        return;
    extra->words = line->has_words ? extra->words : 0;
    line->has_words = true;
    extra->words |= words_of(store->written[0]) | words_of(store->written[1]) << 16;
    for (unsigned sector = 0; sector < HD_SECTORS; sector++)
        line->valid |= ((uint8_t)(extra->words >> 8 * sector) == UINT8_MAX) << sector;
}

/* Returns the cycles that an atomic holds the slice. Only updates of one address take turns; but if
 * a warp adds integers to one address, ptxas has it sum them first. */
static uint32_t atomic_cycles(const hd_slice *slice, const hd_packet *packet)
{
    uint8_t repeats[HD_LINE_BYTES / 2] = {0};
    uint32_t most = 0;
    for (unsigned i = 0; i < packet->updates; i++)
        most = hd_max(most, ++repeats[packet->offsets[i] / 2]);
    if (most == packet->updates && packet->atomic == HD_ATOMIC_ADD &&
        !hd_type_table[packet->type].is_float)
        most = 1;
    return hd_max((uint64_t)most * slice->config->l2_atomic_interval,
                  hd_sector_count(packet->sectors));
}

static HD_ALWAYS_INLINE void read_sectors(hd_slice *slice, hd_packet *packet, hd_dram_request fetch,
                                          uint64_t *counters, hd_cycle now)
{
    hd_l2_line *line = hd_slice_line(slice, fetch.tag);
    bool first_waiter = !line->pending;
    fetch.sectors = packet->sectors & ~(line->valid | line->pending);
    counters[HD_L2_READ_MISSES] += hd_sector_count(fetch.sectors);
    counters[HD_L2_READ_HITS] += hd_sector_count(packet->sectors & ~fetch.sectors);
    if (fetch.sectors)
        hd_slice_transfer(slice, fetch, counters, now);
    line->pending |= fetch.sectors;
    if (packet->sectors & ~line->valid) {
        hd_packet **waiters = &hd_slice_extra(slice, fetch.tag)->waiters;
        packet->next = NULL;
        if (!first_waiter)
            packet->next = *waiters;
        *waiters = packet;
    } else {
        reply(slice, packet, is_far(slice, packet), now);
    }
}

/* A store that strays past the end of mapped memory must leave the host's other bytes alone. */
static HD_NOINLINE void prepare_write(const hd_device_memory *memory, hd_packet *packet)
{
    uint64_t address = hd_line_address(packet->line);
    hd_range line = {address, address + HD_LINE_BYTES};
    hd_device_memory_will_write(memory, line);
    if (packet->kind != HD_REQUEST_STORE || address >= HD_LOCAL_TRAFFIC_BASE)
        return;
    hd_range part = hd_writable_part(&memory->allocations, line);
    for (unsigned word = 0; word < HD_COUNT_OF(packet->written); word++)
        packet->written[word] &= hd_bits_in_word(word, part.first - address, part.end - address);
}

static HD_ALWAYS_INLINE bool needs_preparing(uint32_t line)
{
    return hd_is_sample_line(line) ||
           (line >= hd_line_of(HD_MAPPED_BASE) && line < hd_line_of(HD_LOCAL_TRAFFIC_BASE));
}

static HD_ALWAYS_INLINE void apply(hd_slice *slice, hd_packet *packet, hd_slice_kernel *stats,
                                   hd_cycle now)
{
    if (packet->kind != HD_REQUEST_LOAD && HD_UNLIKELY(needs_preparing(packet->line)))
        prepare_write(slice->memory, packet);
    hd_take_effect(slice, packet, hd_device_memory_line(slice->memory, packet->line), now,
                   &stats->stores);
}

/* Applies the first request to device memory, and removes it from the queue. */
static HD_ALWAYS_INLINE void accept(hd_slice *slice, hd_packet *packet, hd_slice_kernel *stats,
                                    hd_cycle now)
{
    slice->requests.first[slice->accepted++ % HD_QUEUE_LISTS] = packet->next;
    hd_host_prefetch(packet->next ? packet->next : packet, 1);
    const hd_packet *soon = hd_slice_request(slice, HD_QUEUE_LISTS / 2 - 1);
    if (soon)
        hd_slice_prefetch_request(slice, soon);
    slice->accept_free = now + 1;
    apply(slice, packet, stats, now);
}

void hd_slice_accept(hd_slice *slice, hd_packet *packet, hd_slice_kernel *stats, hd_cycle now)
{
    accept(slice, packet, stats, now);
    if (packet->kind == HD_REQUEST_ATOMIC)
        slice->accept_free = now + atomic_cycles(slice, packet);
}

void hd_slice_reply(hd_slice *slice, const hd_packet *packet, hd_cycle now)
{
    reply(slice, packet, is_far(slice, packet) && !slice->config->memory_perfect, now);
}

hd_slice_kernel *hd_slice_stats(hd_slice *slice, unsigned kernel)
{
    return stats_of(slice, kernel);
}

void hd_slice_serve_at_once(hd_slice *slice, hd_packet *packet, hd_cycle now)
{
    apply(slice, packet, stats_of(slice, packet->kernel), now);
}

/* Serves a request in its line's home set. Returns false if the request has to wait. */
static HD_ALWAYS_INLINE bool serve_at_home(hd_slice *slice, hd_packet *packet, uint32_t set,
                                           uint32_t number, hd_slice_kernel *stats, hd_cycle now)
{
    uint64_t *counters = stats->counters;
    hd_tag_pos pos = hd_slice_use_line(slice, set, number, counters, now);
    if (pos == HD_NO_SLOT)
        return false;
    hd_l2_line *line = hd_slice_line(slice, pos);
    accept(slice, packet, stats, now);
    if (packet->kind == HD_REQUEST_STORE) {
        counters[HD_L2_WRITES] += hd_sector_count(packet->sectors);
        counters[HD_L2_WRITE_HITS] +=
            hd_sector_count(packet->sectors & (line->valid | line->dirty));
        bool was_clean = !line->dirty;
        line->dirty |= packet->sectors;
        if (was_clean && slice->config->l2_dirty_ways && hd_dram_room(&slice->dram))
            hd_slice_limit_dirty(slice, set, counters, now);
        mark_written(line, hd_slice_extra(slice, pos), packet);
        reply(slice, packet, is_far(slice, packet), now);
        return true;
    }
    if (packet->kind == HD_REQUEST_ATOMIC) {
        line->dirty |= packet->sectors;
        counters[HD_L2_ATOMICS] += packet->updates;
        slice->accept_free = now + atomic_cycles(slice, packet);
    }
    read_sectors(slice, packet, (hd_dram_request){.line = number, .tag = pos}, counters,
                 slice->accept_free - 1);
    return true;
}

static bool serve_in_partitions(hd_slice *slice, hd_packet *packet, uint32_t set, uint32_t number,
                                hd_slice_kernel *stats, hd_cycle now)
{
    hd_request_kind kind = packet->kind; /* a packet that has been sent is no longer ours to read */
    uint32_t sectors = packet->sectors;
    bool far = is_far(slice, packet);
    if (far && kind == HD_REQUEST_LOAD && hd_slice_copy_has(slice, number, sectors)) {
        accept(slice, packet, stats, now);
        stats->counters[HD_L2_READ_HITS] += hd_sector_count(sectors);
        reply(slice, packet, false, now);
    } else if (!serve_at_home(slice, packet, set, number, stats, now)) {
        return false;
    }
    hd_slice_update_copy(slice, number, kind, far, sectors, now);
    return true;
}

static bool lacks_mshr(const hd_slice *slice, const hd_packet *packet, uint32_t set,
                       uint32_t number)
{
    if (!slice->config->l2_mshrs || hd_slice_fetches(slice) < slice->config->l2_mshrs ||
        packet->kind == HD_REQUEST_STORE)
        return false;
    const hd_l2_line *line = hd_slice_find_line(slice, set, number);
    return !line || packet->sectors & ~(line->valid | line->pending);
}

bool hd_slice_serve_in_set(hd_slice *slice, hd_packet *packet, uint32_t set, uint32_t number,
                           hd_slice_kernel *stats, hd_cycle now)
{
    if (slice->chiplets > 1)
        hd_chiplets_probe(slice, packet, set, number, stats->counters, now);
    return slice->side_sets ? serve_in_partitions(slice, packet, set, number, stats, now)
                            : serve_at_home(slice, packet, set, number, stats, now);
}

/* Serves a request in a slice that is not plain. Returns false if the request has to wait. */
static HD_NOINLINE bool serve_in_hierarchy(hd_slice *slice, hd_packet *packet, uint32_t number,
                                           hd_slice_kernel *stats, hd_cycle now)
{
    if (slice->paging && hd_slice_holds_back(slice, packet, now))
        return true;
    if ((slice->chiplets > 1 || slice->llc) && hd_dram_room(&slice->dram) < HD_MOST_TRANSFERS)
        return false;
    uint32_t set = hd_home_set(slice, number, packet->cu);
    if (lacks_mshr(slice, packet, set, number))
        return false;
    bool served = HD_UNLIKELY(slice->hooks)
                      ? hd_slice_serve_hooked(slice, packet, set, number, stats, now)
                      : hd_slice_serve_in_set(slice, packet, set, number, stats, now);
    if (slice->llc)
        slice->accept_free = hd_max(slice->accept_free, slice->llc->room_at);
    return served;
}

static bool try_accept(hd_slice *slice, hd_cycle now)
{
    hd_packet *packet = hd_slice_request(slice, 0);
    hd_slice_kernel *stats = stats_of(slice, packet->kernel);
    if (hd_dram_room(&slice->dram) < 2) /* for a write-back and a fetch */
        return false;
    uint32_t number = hd_fabric_home(slice->fabric, packet->line).round;
    slice->accepting = packet->kernel;
    if (HD_UNLIKELY(!slice->is_plain))
        return serve_in_hierarchy(slice, packet, number, stats, now);
    return serve_at_home(slice, packet, hd_tags_set(&slice->tags, number), number, stats, now);
}

void hd_slice_expect_fill(hd_slice *slice, hd_l2_fill fill)
{
    hd_l2_fill *fills = slice->fills;
    uint32_t place = slice->fills_started++, mask = slice->fill_mask;
    for (; place != slice->fills_done && fills[(place - 1) & mask].due > fill.due; place--)
        fills[place & mask] = fills[(place - 1) & mask];
    fills[place & mask] = fill;
}

static void take_fill(hd_slice *slice)
{
    hd_l2_fill fill = slice->fills[slice->fills_done++ & slice->fill_mask];
    if (HD_UNLIKELY(fill.pos & HD_BYPASSING_FETCH)) {
        hd_slice_take_bypassing_fill(slice, fill);
        return;
    }
    hd_l2_line *line = hd_slice_line(slice, fill.pos);
    line->valid |= fill.sectors;
    line->pending &= ~fill.sectors;

    hd_packet *served = NULL; /* oldest first */
    for (hd_packet **link = &hd_slice_extra(slice, fill.pos)->waiters; *link;) {
        hd_packet *packet = *link;
        if (packet->sectors & ~line->valid) {
            link = &packet->next;
            continue;
        }
        *link = packet->next;
        packet->next = served;
        served = packet;
    }
    slice->fills_are_shared = served && served->next;
    while (served) {
        const hd_packet *packet = served;
        served = served->next; /* a packet that has been sent is no longer ours to read */
        reply(slice, packet, is_far(slice, packet), fill.due);
    }
}

static void start_transfer(hd_slice *slice)
{
    hd_cycle due = 0;
    hd_dram_request request = hd_dram_issue(&slice->dram, &due);
    if (HD_UNLIKELY(slice->dram.scheduler))
        slice->per_kernel[request.kernel]
            .counters[request.row_hit ? HD_DRAM_ROW_HITS : HD_DRAM_ROW_MISSES]++;
    if (request.write)
        return;
    slice->queued_reads--;
    hd_l2_fill fill = {due, request.tag, request.sectors};
    if (HD_UNLIKELY(slice->llc || slice->dram.costs))
        hd_slice_expect_fill(slice, fill);
    else /* DRAM's own fills come in order */
        slice->fills[slice->fills_started++ & slice->fill_mask] = fill;
}

hd_cycle hd_slice_step(hd_slice *slice, hd_cycle end, hd_outbox *outbox)
{
    slice->outbox = outbox;
    for (;;) {
        const hd_packet *first = slice->blocked ? NULL : hd_slice_request(slice, 0);
        hd_cycle turn = first ? hd_max(first->arrival, slice->accept_free) : HD_NEVER;
        hd_cycle next_fill = slice->fills_done == slice->fills_started
                                 ? HD_NEVER
                                 : slice->fills[slice->fills_done & slice->fill_mask].due;
        hd_cycle memory_event = hd_min(next_fill, slice->dram.next_issue);
        if (hd_min(turn, memory_event) >= end)
            return hd_min(turn, memory_event);
        if (turn < memory_event) {
            slice->blocked = !try_accept(slice, turn);
            continue;
        }
        if (next_fill == memory_event)
            take_fill(slice);
        else
            start_transfer(slice);
        slice->blocked = false;
        slice->accept_free = hd_max(slice->accept_free, memory_event);
    }
}

void hd_slice_end_kernel(hd_slice *slice, unsigned kernel, hd_counters *counters, hd_hash *digest)
{
    if (!(slice->kernels_seen >> kernel & 1))
        return;
    slice->kernels_seen &= ~hd_bit(kernel);
    hd_counters_drain(counters, slice->per_kernel[kernel].counters, HD_COMMON_COUNTER_COUNT);
    hd_digest own = hd_batched_digest(&slice->per_kernel[kernel].stores);
    hd_hash_add_number(digest, slice->index);
    hd_hash_add(digest, own.hex, sizeof own.hex);
}

const uint64_t *hd_slice_counters(const hd_slice *slice, unsigned kernel)
{
    return slice->kernels_seen >> kernel & 1 ? slice->per_kernel[kernel].counters : NULL;
}

bool hd_slice_changed(hd_slice *slice)
{
    bool changed = slice->changed;
    slice->changed = false;
    return changed;
}

hd_host_watch *hd_slice_host_watch(hd_slice *slice)
{
    slice->host_watch.reads.global |= slice->was_read;
    slice->was_read = false;
    return &slice->host_watch;
}

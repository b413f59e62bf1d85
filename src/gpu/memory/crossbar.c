#include "gpu/memory/crossbar.h"

bool hd_crossbar_init(hd_crossbar *crossbar, const hd_fabric *fabric, hd_arena *arena)
{
    size_t most_messages = hd_most_in_window(fabric->shape);
    *crossbar = (hd_crossbar){
        .fabric = fabric,
        .port_free = HD_ARENA_NEW(arena, hd_cycle, fabric->shape.slices),
        .buckets = HD_ARENA_NEW(arena, hd_message, most_messages),
        .bucket_sizes = HD_ARENA_NEW(arena, uint32_t, fabric->shape.latency),
        .batches = HD_ARENA_NEW(arena, hd_request_batch, fabric->shape.slices),
        .completions = HD_ARENA_NEW(arena, hd_message, most_messages),
    };
    return crossbar->port_free && crossbar->buckets && crossbar->bucket_sizes &&
           crossbar->batches && crossbar->completions;
}

/* Puts one CU's due messages in the buckets of their cycles, counts them by slice, and returns the
 * arrival of the first that stays. */
static hd_cycle sort_by_cycle(hd_crossbar *crossbar, uint32_t cu, hd_cycle start, hd_cycle end)
{
    hd_ring *ring = &crossbar->fabric->requests[cu];
    const hd_message *items = ring->items;
    hd_message *buckets = crossbar->buckets;
    uint32_t *sizes = crossbar->bucket_sizes;
    hd_request_batch *batches = crossbar->batches;
    size_t cus = crossbar->fabric->shape.cus;
    uint32_t count = hd_ring_count(ring), first = hd_ring_at(ring, 0), mask = ring->mask;
    hd_cycle next = HD_NEVER;
    uint32_t taken = 0;
    for (; taken < count; taken++) {
        const hd_message *message = &items[(first + taken) & mask];
        if (message->arrival >= end) {
            next = message->arrival;
            break;
        }
        size_t cycle = message->arrival - start;
        buckets[cycle * cus + sizes[cycle]++] = *message;
        if (HD_LIKELY(message->kind == HD_MSG_PACKET))
            batches[message->slice].count++;
    }
    hd_ring_pop(ring, taken);
    return next;
}

/* Routes one cycle's messages, which are in order of CU, starting with the CU `priority` or the
 * next after it. A batch's `first` advances as the batch is filled. */
static void route_bucket(hd_crossbar *crossbar, const hd_message *bucket, uint32_t size,
                         uint32_t priority)
{
    uint32_t next = 0;
    for (uint32_t span = size; span > 1; span -= span / 2)
        next += bucket[next + span / 2 - 1].cu < priority ? span / 2 : 0;
    next += bucket[next].cu < priority;

    hd_message *forwarded = crossbar->fabric->forwarded;
    hd_request_batch *batches = crossbar->batches;
    hd_cycle *port_free = crossbar->port_free, latency = crossbar->fabric->shape.latency;
    for (uint32_t left = size; left; left--) {
        next = next < size ? next : 0;
        const hd_message *message = &bucket[next++];
        if (HD_UNLIKELY(message->kind != HD_MSG_PACKET)) {
            crossbar->completions[crossbar->completion_count++] = *message;
            continue;
        }
        size_t slice = message->slice;
        hd_cycle departure = hd_max(message->arrival, port_free[slice]);
        hd_message *sent = &forwarded[batches[slice].first++];
        port_free[slice] = departure + message->flits;
        *sent = *message;
        sent->arrival = departure + latency;
    }
}

static void place_batches(hd_crossbar *crossbar)
{
    uint32_t next = crossbar->buffer * hd_most_in_window(crossbar->fabric->shape);
    crossbar->buffer = (crossbar->buffer + 1) % HD_BATCH_BUFFERS;
    for (uint32_t slice = 0; slice < crossbar->fabric->shape.slices; slice++) {
        crossbar->batches[slice].first = next;
        next += crossbar->batches[slice].count;
    }
}

static void send_batches(hd_crossbar *crossbar, hd_outbox *outbox)
{
    for (uint32_t slice = 0; slice < crossbar->fabric->shape.slices; slice++) {
        hd_request_batch *batch = &crossbar->batches[slice];
        if (batch->count)
            hd_send_to_slice(crossbar->fabric, outbox, slice,
                             (hd_request_batch){batch->first - batch->count, batch->count});
        batch->count = 0;
    }
}

static void host_prefetch_inbox(const hd_crossbar *crossbar)
{
    const hd_fabric *fabric = crossbar->fabric;
    HD_FOR_EACH_MEMBER (cu, &crossbar->senders, 0, fabric->shape.cus)
        hd_host_prefetch(&fabric->requests[cu], sizeof(hd_ring));
    HD_FOR_EACH_MEMBER (cu, &crossbar->senders, 0, fabric->shape.cus)
        hd_host_prefetch_messages(&fabric->requests[cu]);
}

hd_cycle hd_crossbar_step(hd_crossbar *crossbar, hd_cycle start, hd_cycle end,
                          const hd_set *senders, hd_outbox *outbox)
{
    uint32_t cus = crossbar->fabric->shape.cus;
    hd_cycle next = HD_NEVER;
    crossbar->completion_count = 0;
    hd_set_unite(&crossbar->senders, senders);
    if (hd_set_empty(&crossbar->senders))
        return next;
    host_prefetch_inbox(crossbar);
    HD_FOR_EACH_MEMBER (cu, &crossbar->senders, 0, cus) {
        hd_cycle later = sort_by_cycle(crossbar, cu, start, end);
        if (later == HD_NEVER)
            hd_set_remove(&crossbar->senders, cu);
        next = hd_min(next, later);
    }
    place_batches(crossbar);
    for (size_t cycle = 0; cycle < end - start; cycle++) {
        uint32_t size = crossbar->bucket_sizes[cycle];
        if (size)
            route_bucket(crossbar, crossbar->buckets + cycle * cus, size, (start + cycle) % cus);
        crossbar->bucket_sizes[cycle] = 0;
    }
    send_batches(crossbar, outbox);
    return next;
}

/* fabric.h: the rings that carry messages, and the packets that the messages name.
 *
 *     CU --requests--> crossbar --forwards--> slice --replies--> CU
 *      |                  '-----> dispatcher -------replies--> CU
 *      '--translations--> shared TLBs --------------replies--> CU
 *
 * Every hop takes at least `latency` cycles, so a message sent during a window is never due in
 * it. Credits bound what can be in flight, so no ring ever fills. */
#pragma once

#include "base/arena.h"
#include "base/interleave.h"
#include "base/ring.h"
#include "base/set.h"
#include "isa/cluster.h"
#include "msg/message.h"
#include "msg/translation.h"

typedef struct {
    uint32_t cus, slices;
    uint32_t shards;       /* threads that may send to CUs; a CU has a reply ring for each */
    uint32_t credits;      /* packets of each CU */
    uint32_t tma_packets;  /* the last of those, which belong to the copy engine */
    uint32_t completions;  /* the most block messages in flight between a CU and the dispatcher */
    uint32_t translations; /* the most TLB misses that a CU has in flight; 0 without TLBs */
    uint32_t latency, flit_bytes;
    uint32_t page_shift; /* log2 of the lines in a page; 0 if pages are not scattered */
} hd_fabric_shape;

hd_fabric_shape hd_fabric_shape_of(const hd_config *config, uint32_t shards);

/* Returns the most messages that can be on their way to one CU. */
static inline uint32_t hd_most_replies(hd_fabric_shape shape)
{
    return shape.credits + shape.completions + (shape.translations ? 2 * HD_MAX_LOOKUPS : 0);
}

/* The requests that the crossbar forwarded to one slice in one window. The slice collects them in
 * the next, or in a stride (gpu/stride.h) after up to three. */
enum { HD_BATCH_BUFFERS = 3 };
typedef struct {
    uint32_t first, count;
} hd_request_batch;

/* Returns the most messages that all CUs can send in a window: one per CU per cycle. */
static inline size_t hd_most_in_window(hd_fabric_shape shape)
{
    return (size_t)shape.cus * shape.latency;
}

/* The dispatcher's order to start a thread block cluster. It travels with the packets between CUs
 * (gpu/cu/cluster/network.h). */
typedef struct {
    hd_cycle arrival;
    uint32_t cluster; /* its number in its grid */
    uint8_t kernel, blocks;
    uint16_t cus[HD_MAX_CLUSTER_BLOCKS]; /* by rank */
} hd_cluster_start;

/* What travels with a packet if anything watches it (gpu/policy/hooks.h). */
typedef struct {
    uint32_t pc, block;
    uint8_t wave, wave_in_block;
    bool is_wave, is_prefetch;
    uint8_t awaited; /* in a slice: the sectors that a load which bypasses the L2 still waits for */
} hd_sender;

typedef struct {
    hd_fabric_shape shape;
    uint32_t used_shards; /* the rings of the other shards are empty */
    hd_packet *packets;
    hd_sender *senders; /* by packet; NULL without hooks */
    hd_ring *requests, *replies, *translations;
    hd_ring *forwards;     /* of hd_request_batch */
    hd_message *forwarded; /* HD_BATCH_BUFFERS parts, filled in turn, each in order of slice */
    hd_cluster_start *cluster_starts;      /* those of this window: at most one a cycle */
    uint8_t flits[HD_MAX_MOVED_BYTES + 1]; /* by the bytes of data */
} hd_fabric;

/* Records the senders and receivers of one thread's messages in one window, so that nobody has to
 * poll an empty ring. */
typedef struct {
    uint32_t shard;
    hd_cycle earliest; /* the earliest arrival of any of the messages */
    hd_set from_cus, to_slices, to_cus;
    hd_set to_tlbs;    /* CUs that have sent translations */
    hd_set to_peers;   /* CUs that have sent packets to other CUs */
    hd_set needs_host; /* CUs that have faulted or want a service from the host */
} hd_outbox;

bool hd_fabric_init(hd_fabric *fabric, hd_fabric_shape shape, hd_arena *arena);

/* Records how many threads sent to CUs in the window just ended. CUs collect those rings next. */
static inline void hd_fabric_use_shards(hd_fabric *fabric, uint32_t shards)
{
    if (fabric->used_shards !=
        shards) /* writing it needlessly would evict its line from every thread's cache */
        fabric->used_shards = shards;
}

static inline hd_packet *hd_fabric_packet(const hd_fabric *fabric, uint32_t cu, uint32_t index)
{
    return &fabric->packets[(size_t)cu * fabric->shape.credits + index];
}

static inline hd_sender *hd_fabric_sender(const hd_fabric *fabric, const hd_packet *packet)
{
    return &fabric->senders[packet - fabric->packets];
}

static inline hd_ring *hd_fabric_replies(const hd_fabric *fabric, uint32_t cu, uint32_t shard)
{
    return &fabric->replies[(size_t)cu * fabric->shape.shards + shard];
}

/* Returns a line's slice (`bucket`) and its number there (`round`). Lines interleave by slice. */
static inline hd_interleaved hd_fabric_home(const hd_fabric *fabric, uint32_t line)
{
    if (HD_UNLIKELY(fabric->shape.page_shift))
        line = hd_physical_line(line, fabric->shape.page_shift);
    return hd_interleave(line, fabric->shape.slices);
}

/* The inverse of hd_fabric_home. */
static inline uint32_t hd_fabric_line_at(const hd_fabric *fabric, hd_interleaved home)
{
    uint32_t line = hd_deinterleave(home, fabric->shape.slices);
    return fabric->shape.page_shift ? hd_virtual_line(line, fabric->shape.page_shift) : line;
}

/* Returns a message's flits. A header alone takes one; with data, the header adds none. */
static inline uint8_t hd_fabric_flits(const hd_fabric *fabric, uint32_t data_bytes)
{
    return fabric->flits[data_bytes];
}

/* For the ring's consumer: returns the message that has `older` messages ahead of it. */
static inline const hd_message *hd_peek(hd_ring *ring, uint32_t older)
{
    return (const hd_message *)ring->items + hd_ring_at(ring, older);
}

/* Consumer: prefetches the first few messages. */
static inline void hd_host_prefetch_messages(hd_ring *ring)
{
    enum { MOST = 32, PER_LINE = HD_HOST_LINE / sizeof(hd_message) };
    uint32_t count = hd_min(hd_ring_count(ring), MOST);
    for (uint32_t i = 0; count && i < count + PER_LINE - 1; i += PER_LINE)
        hd_host_prefetch(hd_peek(ring, hd_min(i, count - 1)), 1);
}

static HD_ALWAYS_INLINE void hd_send(const hd_fabric *fabric, hd_outbox *outbox, hd_ring *ring,
                                     hd_message message, hd_cycle departure)
{
    message.arrival = departure + fabric->shape.latency;
    hd_message *items = ring->items;
    uint32_t back = hd_ring_back(ring);
    items[back] = message;
    hd_host_prefetch_to_write(items + back + HD_HOST_LINE / sizeof message);
    hd_ring_push(ring);
    outbox->earliest = hd_min(outbox->earliest, message.arrival);
}

/* Sends a CU's message to the crossbar. Each must depart later than the CU's previous one. */
static HD_ALWAYS_INLINE void hd_send_from_cu(const hd_fabric *fabric, hd_outbox *outbox,
                                             hd_message message, hd_cycle departure)
{
    hd_send(fabric, outbox, &fabric->requests[message.cu], message, departure);
    hd_set_add(&outbox->from_cus, message.cu);
}

static inline void hd_send_to_slice(const hd_fabric *fabric, hd_outbox *outbox, uint32_t slice,
                                    hd_request_batch batch)
{
    hd_ring *ring = &fabric->forwards[slice];
    ((hd_request_batch *)ring->items)[hd_ring_back(ring)] = batch;
    hd_ring_push(ring);
    outbox->earliest = hd_min(outbox->earliest, fabric->forwarded[batch.first].arrival);
    hd_set_add(&outbox->to_slices, slice);
}

/* For a slice: returns the batch in its ring that has `older` batches ahead of it. */
static inline hd_request_batch hd_peek_batch(hd_ring *ring, uint32_t older)
{
    return ((const hd_request_batch *)ring->items)[hd_ring_at(ring, older)];
}

static inline void hd_send_translation(const hd_fabric *fabric, hd_outbox *outbox, uint32_t cu,
                                       hd_translation message, hd_cycle departure)
{
    hd_ring *ring = &fabric->translations[cu];
    message.arrival = departure + fabric->shape.latency;
    ((hd_translation *)ring->items)[hd_ring_back(ring)] = message;
    hd_ring_push(ring);
    outbox->earliest = hd_min(outbox->earliest, message.arrival);
    hd_set_add(&outbox->to_tlbs, cu);
}

/* Sends a message to a CU. A slice may move to another thread, and so to another ring, so its
 * departures must rise strictly. A CU's inbox is then ordered by arrival, sender and send order. */
static HD_ALWAYS_INLINE void hd_send_to_cu(const hd_fabric *fabric, hd_outbox *outbox,
                                           hd_message message, hd_cycle departure)
{
    hd_send(fabric, outbox, hd_fabric_replies(fabric, message.cu, outbox->shard), message,
            departure);
    hd_set_add(&outbox->to_cus, message.cu);
}

/* slice_state.h: the inside of an L2 slice. */
#pragma once

#include "config/chiplets.h"
#include "gpu/memory/dram.h"
#include "gpu/memory/llc.h"
#include "gpu/memory/slice.h"
#include "gpu/policy/replacer.h"

enum {
    HD_QUEUE_LISTS = 16,
    /* What one request can cause: a fetch, its victim's write-back and another chiplet's. */
    HD_MOST_TRANSFERS = 3,
};

/* The waiting requests, spread round-robin over several linked lists. The next few can thus be
 * found, and prefetched, without following a chain of links. */
typedef struct {
    hd_packet *first[HD_QUEUE_LISTS], *last[HD_QUEUE_LISTS];
} hd_request_queue;

/* Masks of sectors, stored beside the way's tag. */
typedef struct {
    uint8_t valid, pending;
    uint8_t dirty : 4;
    bool has_words : 1;
} hd_l2_line;

/* State that few lines need, kept apart from the tags. */
typedef struct {
    hd_packet *waiters; /* newest first; NULL unless some sector is pending */
    uint32_t words;     /* if has_words: the words written in sectors that are not valid */
} hd_l2_extra;

typedef struct {
    hd_cycle due;
    hd_tag_pos pos;
    uint32_t sectors;
} hd_l2_fill;

typedef struct {
    uint64_t counters[HD_COMMON_COUNTER_COUNT];
    hd_batched_hash stores;
} hd_slice_kernel;

typedef struct hd_slice_hooks hd_slice_hooks;

struct hd_slice {
    hd_cycle accept_free, port_free;
    uint64_t array_free, sector_time[2]; /* to read and to write; in fractions of a cycle */
    uint32_t side_sets;                  /* sets per L2 partition; 0 if there is one partition */
    bool is_plain; /* it has no partitions, chiplets, last-level cache, hooks or limit on fetches */
    uint8_t most_flits;    /* of the cycles for which a reply holds the port */
    uint16_t queued_reads; /* in DRAM's queue */
    bool blocked, changed;
    bool fills_are_shared; /* for host prefetching: the last fill served several requests */
    bool was_read;         /* folded into host_watch on demand, since it is cheaper to set here */
    uint8_t accepting;     /* the kernel of the request being accepted */
    uint32_t queued, accepted; /* requests so far */
    hd_tags tags;
    hd_replacer *replacer; /* NULL for LRU */
    hd_l2_extra *extras;   /* by slot */
    hd_llc *llc;           /* NULL if there is none */
    hd_slice_hooks *hooks; /* NULL unless anything watches or acts on its requests */
    hd_dram dram;
    hd_l2_fill *fills; /* a ring, in order of time */
    uint32_t fills_started, fills_done, fill_mask;

    uint32_t index;
    uint32_t chiplets; /* of every so many consecutive sets, each chiplet has one */
    const hd_config *config;
    const hd_fabric *fabric;
    const hd_device_memory *memory;
    hd_outbox *outbox; /* the stepping thread's */
    uint64_t kernels_seen;
    hd_slice_kernel *per_kernel;
    hd_request_queue requests;
    hd_host_watch host_watch;
    struct hd_slice_paging *paging; /* NULL unless uvm.mode is paged; the slice is then not plain */
};

/* Returns the queued request with `older` (< HD_QUEUE_LISTS) requests ahead of it, or NULL. */
static inline hd_packet *hd_slice_request(const hd_slice *slice, uint32_t older)
{
    return slice->requests.first[(slice->accepted + older) % HD_QUEUE_LISTS];
}

static inline hd_l2_line *hd_slice_line(const hd_slice *slice, hd_tag_pos pos)
{
    return (hd_l2_line *)hd_tags_notes(&slice->tags, hd_pos_set(pos)) + hd_pos_way(pos);
}

static inline hd_l2_extra *hd_slice_extra(const hd_slice *slice, hd_tag_pos pos)
{
    return &slice->extras[hd_pos_slot(&slice->tags, pos)];
}

/* Returns the line in that set, or NULL. */
static inline hd_l2_line *hd_slice_find_line(const hd_slice *slice, uint32_t set, uint32_t number)
{
    uint32_t way = hd_tags_find(&slice->tags, set, number + 1);
    return way == HD_NO_SLOT ? NULL : hd_slice_line(slice, hd_pos_at(set, way));
}

/* Returns how many fetches are queued or on their way. */
static inline uint32_t hd_slice_fetches(const hd_slice *slice)
{
    return slice->queued_reads + slice->fills_started - slice->fills_done;
}

/* Adds a fill behind those that are due no later. */
void hd_slice_expect_fill(hd_slice *slice, hd_l2_fill fill);

static inline uint32_t hd_home_side(uint32_t number)
{
    return hd_interleave(number, 2).bucket;
}

static inline uint32_t hd_set_on_side(const hd_slice *slice, uint32_t number, uint32_t side)
{
    return side * slice->side_sets + hd_interleave(number, slice->side_sets).bucket;
}

/* Returns the set in which a CU's requests for the line are served. */
static inline uint32_t hd_home_set(const hd_slice *slice, uint32_t number, uint32_t cu)
{
    if (slice->side_sets)
        return hd_set_on_side(slice, number, hd_home_side(number));
    return hd_interleave(number, slice->tags.sets / slice->chiplets).bucket * slice->chiplets +
           hd_chiplet_of(slice->config, cu);
}

static HD_ALWAYS_INLINE void hd_host_prefetch_set(const hd_tags *tags, uint32_t set)
{
    hd_host_prefetch(hd_tags_keys(tags, set), 1);
    hd_host_prefetch(hd_tags_ranks(tags, set), 1);
}

/* Prefetches, on the host, the sets that a request will search in a slice that is not plain. */
void hd_slice_prefetch_sets(const hd_slice *slice, uint32_t number, uint32_t cu);

/* Prefetches, on the host, what accepting the request will touch. */
static HD_ALWAYS_INLINE void hd_slice_prefetch_request(const hd_slice *slice,
                                                       const hd_packet *packet)
{
    uint32_t number = hd_fabric_home(slice->fabric, packet->line).round;
    if (HD_LIKELY(slice->is_plain)) {
        uint32_t set = hd_tags_set(&slice->tags, number);
        hd_host_prefetch_set(&slice->tags, set);
        if (packet->kind == HD_REQUEST_STORE && ~(packet->written[0] & packet->written[1]))
            hd_host_prefetch(hd_slice_extra(slice, hd_pos_at(set, 0)),
                             slice->tags.ways * sizeof(hd_l2_extra));
    } else {
        hd_slice_prefetch_sets(slice, number, packet->cu);
    }
    const uint8_t *bytes = hd_device_memory_hint(slice->memory, packet->line);
    if (bytes) {
        hd_host_prefetch_sectors(packet->data, packet->sectors);
        hd_host_prefetch_sectors(bytes, packet->sectors);
    }
}

/* Moves the requests that the crossbar has forwarded into the slice's queue. */
void hd_slice_collect_inbox(hd_slice *slice);

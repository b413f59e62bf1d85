/* slice_state.h: the inside of an L2 slice. */
#pragma once

#include "memory/dram.h"
#include "memory/slice.h"
#include "policy/replacer.h"

typedef struct {
    hd_packet *first, *last;
} hd_packet_queue;

typedef struct {
    hd_packet *waiters; /* newest first */
    uint32_t words;     /* that have been written, in sectors that are not valid */
    uint8_t valid, dirty, pending;
} hd_l2_line;

typedef struct {
    hd_cycle due;
    uint32_t slot, sectors;
} hd_l2_fill;

typedef struct {
    hd_hash hash;
    uint64_t counters[HD_COMMON_COUNTER_COUNT];
} hd_slice_share;

struct hd_slice {
    hd_cycle accept_free, port_free;
    uint64_t array_free, sector_time[2]; /* to read and to write; in fractions of a cycle */
    uint32_t side_sets;                  /* of each partition; 0 if there is only one */
    bool blocked, changed;
    uint8_t accepting; /* the kernel of the request in hand */
    hd_packet_queue requests;
    hd_tags tags;
    hd_replacer *replacer; /* NULL for LRU */
    hd_l2_line *lines;
    hd_dram dram;
    hd_l2_fill *fills; /* a ring */
    uint32_t fills_started, fills_done, fill_mask;

    uint32_t index;
    const hd_config *config;
    const hd_fabric *fabric;
    const hd_device_memory *memory;
    hd_post *post; /* the stepping thread's */
    uint64_t kernels_seen;
    hd_slice_share *shares;
};

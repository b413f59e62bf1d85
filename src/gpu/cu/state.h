/* state.h: a CU is its units, and the little that they share: the clock, the waves and the
 * counters. A unit's members are touched only by its own files. The others call its header:
 *
 *   issue/issue.h    picks waves and issues their ops    lsu/lsu.h      the load-store unit
 *   tensor/tensor.h  matrix ops                          fetch/fetch.h  instruction fetch
 *   port.h           messages to and from the CU         blocks.h       blocks start and end
 *
 * Threads: all of these are called only by the thread that is stepping the CU. */
#pragma once

#include "exec/effects.h"
#include "exec/lane_build.h"
#include "gpu/cu/issue/state.h"
#include "gpu/cu/lsu/state.h"
#include "gpu/cu/profile.h"
#include "gpu/cu/tensor/state.h"

enum { HD_MAX_BLOCKS = 64, HD_TWO_HOST_LINES = 2 * HD_HOST_LINE };

typedef struct hd_fetcher hd_fetcher;
typedef struct hd_cluster_unit hd_cluster_unit;
typedef struct hd_cu_hooks hd_cu_hooks;

/* The units that can set an alarm (alarms.h), in the order in which those of one cycle ring. */
typedef enum {
    HD_ALARM_COPY_ENGINE,
    HD_ALARM_SLEEPERS,    /* the time limit of a split that sleeps on an mbarrier */
    HD_ALARM_OWN_PACKETS, /* it has sent a packet to itself */
    HD_ALARM_COUNT
} hd_alarm;

typedef struct {
    hd_cycle next_delivery;
    hd_cycle next_peer;         /* when the next packet from another CU is due */
    hd_cycle in_free, out_free; /* when each direction can take another message */
    hd_message *inbox;          /* [first, end) wait to be delivered, in that order */
    uint32_t first, end;
} hd_port;

/* A block that has ended, and waits for its release fence. Only with gpu.block_fences. */
typedef struct {
    uint64_t awaited_stores;
    hd_cycle due;
    uint8_t slot, block, kernel;
} hd_release;

typedef struct {
    uint64_t used;      /* the block slots that are taken */
    uint64_t releasing; /* the wave slots that are kept until a release is answered */
    uint64_t started;
    uint32_t active;
    uint32_t next_sub_core;
    uint32_t releases_sent, releases_drained, releases_answered; /* positions in `releases` */
    hd_cycle launch_free;                                        /* when the next wave can start */
    hd_cycle active_since, active_cycles;                        /* with a block of any kernel */
    hd_slot_buffer wave_buffers[HD_MAX_WAVES], block_buffers[HD_MAX_BLOCKS];
    hd_release releases[HD_MAX_BLOCKS]; /* a ring */
} hd_blocks;

/* What nearly every step touches is contiguous, from the end of `issue` to the start of `lsu`, so
 * that the host can prefetch it in one sweep. */
struct hd_cu {
    hd_issue_unit issue;
    hd_cycle now;
    hd_cycle next;       /* the next cycle with anything to do, apart from the inbox */
    hd_cycle next_event; /* during a step: when the next message or alarm is due */
    hd_cycle next_alarm;
    uint64_t resident; /* the wave slots that hold a wave */
    bool detailed;
    uint8_t
        upcoming_start; /* for host prefetching: a kernel that starts a block in the next step */
    uint32_t index;
    hd_fetcher *fetcher;         /* NULL for ideal fetch */
    hd_cu_profile *profile;      /* NULL unless profiled */
    hd_cu_hooks *hooks;          /* NULL unless anything watches or acts on its accesses */
    hd_kernel_state *per_kernel; /* by kernel slot */
    hd_cu_wave *waves[HD_MAX_WAVES];
    uint64_t upcoming_waves; /* those that the host prefetches for the next step */
    const hd_config *config;
    const hd_lane_build *lanes;
    const hd_fabric *fabric;
    const hd_allocations *allocations;
    const hd_textures *textures;
    const hd_cu_kernel *kernels;
    hd_outbox *outbox; /* these two belong to the thread that is stepping the CU */
    hd_arena *arena;
    hd_trace trace;
    hd_port port;
    hd_lsu lsu;

    hd_cu *const *peers; /* all CUs, by index */
    unsigned page_shift; /* log2 of the lines in a page */
    hd_effects effects;  /* faults, strays, and progress since the last deadlock check */
    hd_cycle stopped;    /* by a fault; HD_NEVER without one */
    hd_cycle alarms[HD_ALARM_COUNT];
    uint64_t timed_sleepers; /* the waves for which HD_ALARM_SLEEPERS is set */
    uint32_t async_work; /* copies, products and requests in flight; with any, it is not stuck */
    hd_cluster_unit *cluster;
    hd_blocks blocks;
    hd_tensor_unit tensor;
};

#define HD_CU_TRACE(cu, category, ...) \
    HD_TRACE(&(cu)->trace, category, (cu)->now, (cu)->index, __VA_ARGS__)

static inline uint64_t *hd_cu_count(hd_cu *cu, unsigned kernel)
{
    return cu->per_kernel[kernel].counters;
}

static inline unsigned hd_kernel_slot_of(const hd_cu *cu, const hd_block *block)
{
    _Static_assert(offsetof(hd_cu_kernel, grid) == 0, "a grid leads to its kernel");
    return (const hd_cu_kernel *)block->grid - cu->kernels;
}

static inline uint64_t *hd_counters_of(hd_cu *cu, const hd_block *block)
{
    return hd_cu_count(cu, hd_kernel_slot_of(cu, block));
}

/* Call this at the end of a step. If the CU has faulted, which stops it for good, this tells the
 * dispatcher and returns true. */
static inline bool hd_cu_report_fault(hd_cu *cu)
{
    if (HD_LIKELY(!cu->effects.fault.status))
        return false;
    cu->stopped = hd_min(cu->stopped, cu->now);
    hd_set_add(&cu->outbox->needs_host, cu->index);
    return true;
}

void hd_cu_out_of_memory(hd_cu *cu);

/* Returns the first of the `group` neighbouring CUs, a power of two, that share a cache or TLB. */
static inline uint32_t hd_first_sharer(const hd_cu *cu, uint32_t group)
{
    return cu->index & -group;
}

#define HD_FOR_EACH_SHARER(sharer, cu, group)                                            \
    for (uint32_t sharer = hd_first_sharer(cu, group); /* NOLINT */                      \
         (sharer) < hd_min(hd_first_sharer(cu, group) + (group), (cu)->config->gpu_cus); \
         (sharer)++)

/* Returns a CU of the same TPC, which may be this one, and makes sure that it runs next cycle. */
static inline hd_cu *hd_cu_wake_peer(const hd_cu *cu, uint32_t index)
{
    hd_cu *peer = cu->peers[index];
    peer->next = hd_min(peer->next, cu->now + 1);
    return peer;
}

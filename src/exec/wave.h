/* wave.h: a wave's registers and its divergence state, without any timing.
 *
 * The lanes at one pc form a split (a warp split). A divergent branch opens a join, which is a
 * reconvergence point at its post-dominator, where the lanes wait for each other. Reconverging only
 * saves instructions, since all state is per lane. So lanes can always be released from a join
 * early, and are when other lanes may be waiting for them.
 *
 * Ownership: the executor provides the memory of waves and blocks.
 * Threads: only the thread that runs the wave's CU may call in. */
#pragma once

#include "base/bits.h"
#include "exec/cluster_member.h"
#include "exec/grid.h"

typedef uint64_t hd_lanes;

enum { HD_MAX_WARPS = 2, HD_MAX_JOINS = 16, HD_NO_JOIN = 0xff, HD_MAX_BLOCK_THREADS = 1024 };

typedef enum {
    HD_SPLIT_RUNNING,
    HD_SPLIT_HELD,       /* stopped by the executor, which will resume it */
    HD_SPLIT_GATHERING,  /* waiting at a .sync op for the other member lanes */
    HD_SPLIT_AT_BARRIER, /* such a split lies within one warp */
    /* In these two, the op at the split's pc says what it waits for. */
    HD_SPLIT_BLOCKED,  /* waiting for other threads, so it may be part of a deadlock */
    HD_SPLIT_AWAITING, /* waiting for a unit or a time limit, which is sure to resume it */
} hd_split_state;

/* A split that waits keeps the pc of the op at which it waits. */
typedef struct {
    hd_lanes lanes;
    uint64_t ready;   /* when it is ready, for the timing model; a merge keeps the latest */
    uint32_t pc;      /* the next op to issue */
    uint32_t done_pc; /* the arithmetic of the ops from here to pc is issued but deferred */
    uint32_t stop_pc; /* the pc of its join, or HD_NO_PC */
    uint8_t join;
    uint8_t state; /* hd_split_state */
    uint8_t barrier;
} hd_split;

typedef struct {
    hd_lanes expected, arrived;
    uint64_t ready;
    uint32_t pc;
    uint8_t parent;
} hd_join;

typedef struct {
    uint32_t warps;    /* how many warps have arrived */
    uint32_t expected; /* warps to wait for; 0 means all that have not exited */
    uint32_t votes, voters;
    uint32_t waiting; /* a bit for each warp that has arrived and waits */
} hd_barrier;

/* A bit of hd_block.used_barriers above those of the barriers, so that exits take the slow path. */
#define HD_AWAITS_REGISTERS (1U << HD_BARRIERS)

/* An mbarrier has room only for its phase's parity. So a block counts the phases, for reports, in a
 * table by address. If two mbarriers collide there, the earlier one goes uncounted. */
enum { HD_COUNTED_MBARRIERS = 64 };
typedef struct {
    uint32_t at, phase;
} hd_phase_count;

/* What a block holds of tensor memory. See tensor_memory.h. */
typedef struct {
    uint32_t allocations, peer_allocations;
    uint32_t served_warps; /* those that have allocated, and wait for the peer to do so */
    uint16_t units;        /* a bit for each HD_TMEM_UNIT columns */
    bool has_relinquished;
} hd_tmem_state;

typedef struct {
    const hd_grid *grid;
    uint32_t index[3];
    uint32_t cu;
    uint8_t *shared;
    uint32_t shared_base;   /* the shared address of its first byte */
    uint32_t live_warps;    /* a bit for each warp that has not exited */
    uint32_t used_barriers; /* a bit for each barrier at which a warp has arrived */
    bool has_triggered;     /* a thread has run griddepcontrol.launch_dependents */
    /* By each wave's first warp: those with a split that sleeps on an mbarrier, and those with one
     * that has a time limit. */
    uint32_t sleepers, timed_sleepers;
    uint64_t issued; /* instructions of the waves that have ended, if traffic is counted */
    hd_tmem_state tmem;
    hd_barrier barriers[HD_BARRIERS];
    hd_wave *waves[HD_MAX_BLOCK_THREADS / HD_WARP_LANES];         /* by warp */
    uint8_t register_units[HD_MAX_BLOCK_THREADS / HD_WARP_LANES]; /* by warp; 0 before setmaxnreg */
    hd_phase_count phases[HD_COUNTED_MBARRIERS];
    hd_cluster_member cluster;
} hd_block;

/* Returns what to add to an op's shared addresses to get offsets in the block's memory. */
static inline int32_t hd_shared_displacement(const hd_block *block, int32_t offset)
{
    return (int32_t)((uint32_t)offset - block->shared_base);
}

/* The members that nearly every op needs come first. */
struct hd_wave {
    hd_lanes live;
    uint32_t issued; /* instructions, for hd_traffic_end_wave */
    uint32_t impatience;
    hd_split *splits;
    uint8_t split_count;
    uint8_t warps;      /* 1 or 2 */
    uint8_t first_warp; /* in its block */
    uint8_t slot;       /* in its CU */
    uint16_t used_joins;
    const hd_code *code;
    hd_block *block;
    hd_banks banks[HD_MAX_WARPS];
    hd_join *joins;
    hd_lanes at_joins;
    uint8_t *local; /* see local_memory.h, and for AMD code amd_scratch.h */
    /* For hang detection: lanes that have run a wait loop once, and twice, with no progress. */
    hd_lanes iterated_once, iterated_twice;
    /* Lanes whose last wait on an mbarrier failed; those of them that have since gone round a loop
     * that does nothing else; and those that have woken, but must run their wait again. */
    hd_lanes failed_wait, retrying, rewaiting;
    uint32_t failed_pc, failed_at; /* the last wait that failed, and its mbarrier */
};

/* Returns how many bytes of memory hd_wave_start needs. */
size_t hd_wave_bytes(const hd_grid *grid, unsigned warps);

/* Sets up a block with no waves. shared is zeroed here. */
void hd_block_start(hd_block *block, const hd_grid *grid, uint32_t number, uint32_t cu,
                    uint8_t *shared);

/* Sets up a wave in `memory`, aligned to a host line. Registers and local memory read as zero.
 * If the code keeps its temporaries apart, the caller then sets their banks. */
void hd_wave_start(hd_wave *wave, hd_block *block, unsigned first_warp, unsigned warps,
                   unsigned slot, char *memory);

/* Moves `lanes`, which are some but not all of the split's, to a new split, and returns it. */
hd_split *hd_wave_peel(hd_wave *wave, hd_split *split, hd_lanes lanes);

/* Makes the split's lanes reconverge at pc, unless they already do or no join is free. */
void hd_wave_open_join(hd_wave *wave, hd_split *split, uint32_t pc);

/* Takes lanes out of the split, its joins and the wave. */
void hd_wave_exit(hd_wave *wave, hd_split *split, hd_lanes lanes);

/* Releases every lane that is waiting at a reconvergence point. */
void hd_wave_release_joins(hd_wave *wave);

/* Parks splits that have reached their joins, resumes joins that are complete, drops empty splits,
 * merges those that stand together, and releases the joins if nothing else can move. Call it after
 * any change to the splits. Pointers to splits do not survive it. */
void hd_wave_settle(hd_wave *wave);

/* Whether only a change to memory can help the wave: each live lane waits for other lanes, or has
 * done a whole iteration of a wait loop in which nothing changed, so that the next will be alike.
 * `changed` says that something has progressed since the last call, so the count starts again. */
bool hd_wave_is_stuck(hd_wave *wave, bool changed);

static inline uint32_t hd_warp_lanes(hd_lanes lanes, unsigned warp)
{
    return (uint32_t)(lanes >> (warp % HD_MAX_WARPS * HD_WARP_LANES));
}

static inline hd_lanes hd_wave_lanes(uint32_t lanes, unsigned warp)
{
    return (hd_lanes)lanes << (warp % HD_MAX_WARPS * HD_WARP_LANES);
}

static inline void hd_merge_predicate(uint32_t *predicate, uint32_t value, uint32_t lanes)
{
    *predicate ^= (*predicate ^ value) & lanes;
}

/* Returns the subset of a warp's `lanes` for which the op's guard predicate is true. */
static inline uint32_t hd_step_lanes(const hd_step *step, const hd_banks *banks, uint32_t lanes)
{
    if (HD_LIKELY(!step->guarded))
        return lanes;
    return lanes & (*(const uint32_t *)hd_row(banks, step->guard) ^ step->guard_flip);
}

/* Returns the lanes of a split for which the guard predicate of its next op is true. */
static inline hd_lanes hd_split_active(const hd_wave *wave, const hd_split *split)
{
    const hd_step *step = &wave->code->steps[split->pc];
    hd_lanes active = hd_step_lanes(step, &wave->banks[0], (uint32_t)split->lanes);
    if (wave->warps > 1)
        active |=
            hd_wave_lanes(hd_step_lanes(step, &wave->banks[1], hd_warp_lanes(split->lanes, 1)), 1);
    return active;
}

static inline const hd_op *hd_split_op(const hd_wave *wave, const hd_split *split)
{
    return &wave->code->program->ops[split->pc];
}

/* Moves a split to pc. It must have no deferred pure ops left to run. */
static inline void hd_split_jump(hd_split *split, uint32_t pc)
{
    split->pc = split->done_pc = pc;
}

/* Takes a waiting split past its op. */
static inline void hd_split_resume(hd_split *split, uint64_t ready)
{
    split->state = HD_SPLIT_RUNNING;
    split->ready = ready;
    hd_split_jump(split, split->pc + 1);
}

/* Resumes only those lanes of a waiting split that are in `lanes`. The others keep waiting. */
static inline void hd_split_resume_lanes(hd_wave *wave, hd_split *split, hd_lanes lanes,
                                         uint64_t ready)
{
    lanes &= split->lanes;
    if (lanes)
        hd_split_resume(lanes == split->lanes ? split : hd_wave_peel(wave, split, lanes), ready);
}

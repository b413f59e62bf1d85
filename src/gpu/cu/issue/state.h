/* state.h: the inside of the issue unit. Sets of waves are masks of their slots. */
#pragma once

#include "gpu/cu/issue/scheduler.h"
#include "gpu/cu/issue/wheel.h"
#include "gpu/cu/resident.h"

/* With cu.issue_period, the global and the local pipe each pick waves for themselves. */
typedef struct {
    hd_scheduler scheduler;
    hd_cycle free; /* when its issue slot and its register bus are free */
} hd_memory_unit;

enum { HD_HOLD_CYCLES = 16 };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the host prefetches from `ready` on */
typedef struct {
    /* Only a detailed CU uses these. */
    hd_instance *choosers[HD_MAX_SCHEDULERS + 2]; /* scheduling policies: sub-cores, then memory */
    hd_memory_unit memory_units[2];               /* global, local */
    hd_cycle simd_busy[HD_MAX_SCHEDULERS];
    uint64_t older[HD_MAX_WAVES]; /* by wave: the mask of older waves, for the policy's view */
    hd_cycle retry;               /* see hd_cu_pick */

    _Alignas(HD_HOST_LINE) uint64_t ready; /* the waves whose operands are ready */
    uint64_t wants[HD_UNIT_COUNT];         /* the waves whose next op needs the unit */
    uint64_t
        held; /* in the plain loop: waves whose pipes are known to be busy; see hd_hold_waves */
    uint32_t scheduler_count, first_scheduler;
    hd_scheduler_kind policy;
    bool asks; /* choose.c picks the waves */
    hd_cycle barrier_free;
    hd_instance *coissue; /* the co-issue policy; NULL if co-issue is off */
    hd_scheduler schedulers[HD_MAX_SCHEDULERS];
    hd_ages ages;
    uint8_t pipe_of[HD_MAX_WAVES];
    hd_cycle pipe_free[HD_UNIT_COUNT * HD_MAX_SCHEDULERS];
    /* In the plain loop, a pure op of several slots does not mark each of its scheduler's own pipes
     * as busy, but only sets this. See hd_pipe_free. */
    hd_cycle slots_free[HD_MAX_SCHEDULERS];
    uint64_t own_pipes; /* a bit for each pipe that only one scheduler uses */
    uint64_t releases[HD_HOLD_CYCLES]; /* by cycle, as a ring: the waves that leave `held` */
    hd_wheel wheel;
} hd_issue_unit;

enum { HD_ISSUE_COLD_BYTES = offsetof(hd_issue_unit, ready) };

/* The issue unit's pointer members, for the caller to list in HD_SERIALIZE. */
#define HD_ISSUE_POINTERS(unit) HD_SKIP((unit).coissue), HD_SKIP((unit).choosers)

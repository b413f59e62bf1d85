/* state.h: the inside of the issue unit. Sets of waves are masks of their slots. */
#pragma once

#include "gpu/cu/issue/timetable.h"
#include "gpu/cu/issue/wheel.h"
#include "gpu/cu/resident.h"

/* With cu.issue_period, the global and the local pipe each pick waves for themselves. */
typedef struct {
    hd_scheduler scheduler;
    hd_cycle free; /* when its issue slot and its register bus are free */
} hd_memory_unit;

typedef hd_cycle hd_cycle_loop(hd_cu *cu, hd_cycle now, hd_cycle end);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the host prefetches its end */
typedef struct {
    /* A plain CU uses none of these. */
    hd_instance *choosers[HD_MAX_SCHEDULERS + 2]; /* scheduling policies: sub-cores, then memory */
    hd_memory_unit memory_units[2];               /* global, local */
    hd_cycle simd_busy[HD_MAX_SCHEDULERS];
    uint64_t older[HD_MAX_WAVES]; /* by wave: the mask of older waves, for the policy's view */
    hd_cycle retry;               /* see hd_cu_pick */
    _Alignas(HD_HOST_LINE) uint64_t ready; /* the waves whose operands are ready */
    uint64_t wants[HD_UNIT_COUNT];         /* the waves whose next op needs the unit */
    hd_instance *coissue;                  /* the co-issue policy; NULL if co-issue is off */
    bool asks;                             /* choose.c picks the waves */
    uint8_t pipe_of[HD_MAX_WAVES];
    hd_wheel wheel;

    /* Only a plain CU uses these. */
    hd_timetable timetable;
    hd_cycle slots_free[HD_SLOT_TIMES]; /* see hd_timed_op */
    uint64_t awake;     /* for host prefetching: the places of the waves that wait for no message */
    uint64_t own_pipes; /* a bit for each pipe that only one scheduler uses */

    hd_cycle_loop *plain_loop; /* NULL unless the CU is plain */
    uint32_t scheduler_count, first_scheduler;
    hd_scheduler_kind policy;
    hd_cycle barrier_free;
    hd_scheduler schedulers[HD_MAX_SCHEDULERS];
    hd_ages ages;
    hd_cycle pipe_free[HD_UNIT_COUNT * HD_MAX_SCHEDULERS];
} hd_issue_unit;

/* The issue unit's pointer members, for the caller to list in HD_SERIALIZE. */
#define HD_ISSUE_POINTERS(unit)                                                    \
    HD_SKIP((unit).coissue), HD_SKIP((unit).choosers), HD_SKIP((unit).plain_loop), \
        HD_DANGLING_POINTER((unit).timetable.places)

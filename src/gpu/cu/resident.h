/* resident.h: what a CU keeps for each wave, block and kernel that it holds. */
#pragma once

#include "gpu/cu/cu.h"
#include "gpu/cu/issue/scoreboard.h"
#include "gpu/cu/lsu/copies.h"
#include "gpu/cu/lsu/wait_counters.h"

/* For issue/turns.h. */
typedef struct {
    hd_lanes lanes;
    hd_cycle started;
    bool is_offered;
} hd_turn;

/* Issuing a pure op, one that only computes on registers, touches only the first host cache line,
 * and most other ops only the first three. */
typedef struct {
    const hd_timed_op *ops;
    hd_split *next;      /* the split that can issue soonest */
    hd_ready_time ready; /* when `next` can issue */
    hd_cycle slots_end;  /* the cycle after the last issue slot that it took */
    uint64_t *counters;
    uint32_t loads;    /* loads in flight, plus any queued memory instructions */
    uint32_t watch_pc; /* on reaching this pc, the wave must be rescheduled in full */
    uint8_t bucket, kernel, block, scheduler;
    uint8_t place; /* see issue/timetable.h */
    hd_scoreboard board;
    uint32_t fetch_watch;     /* the pc at which the fetch unit must be consulted again */
    uint32_t fetch_first;     /* and the pc before which it must */
    uint64_t *issue_steps;    /* points to its kernel's hd_kernel_state.issue_steps */
    const hd_cu *metering_cu; /* its CU, or NULL with power off */
    const hd_timed_code *timed;
    hd_cycle started;
    hd_wave wave;

    hd_copy_queue *copies; /* NULL unless its kernel uses cp.async */
    uint8_t exec_lanes;    /* in AMD code: the bits that are set in EXEC */
    hd_turn turn;
    hd_wait_counters *waits; /* NULL unless it runs AMD code */
    uint16_t in_flight[2];   /* for cu.memory_order=drained: global loads and stores in flight */
    uint64_t awaited_stores; /* a fence waits for stores with lower numbers */
} hd_cu_wave;

enum { HD_CU_WAVE_BYTES = (sizeof(hd_cu_wave) + HD_HOST_LINE - 1) / HD_HOST_LINE * HD_HOST_LINE };
enum { HD_CU_WAVE_HOT_BYTES = offsetof(hd_cu_wave, wave.banks[1]) };
_Static_assert(HD_CU_WAVE_HOT_BYTES == 3 * HD_HOST_LINE, "as hd_cu_wave says");

typedef struct {
    uint32_t waves; /* how many of its waves have not retired */
    uint64_t age;   /* how many blocks the CU had started before it */
    hd_block block;
} hd_cu_block;

/* A block's shared memory follows it, at this distance. */
enum { HD_CU_BLOCK_BYTES = (sizeof(hd_cu_block) + HD_HOST_LINE - 1) / HD_HOST_LINE * HD_HOST_LINE };

static inline hd_cu_block *hd_block_of(const hd_cu_wave *wave)
{
    return (hd_cu_block *)((char *)wave->wave.block - offsetof(hd_cu_block, block));
}

/* Host memory that a wave or block slot reuses for its next occupant. */
typedef struct {
    void *memory;
    size_t bytes;
} hd_slot_buffer;

/* What the CU holds of one kernel. */
typedef struct {
    uint64_t *counters;
    uint64_t grid_id; /* of the last kernel in this slot that started a block here */
    hd_cycle active_since;
    hd_cycle start_sum;  /* of the waves that have not exited */
    uint32_t live_waves; /* how many those are */
    uint32_t blocks;     /* resident */
    uint32_t stores;     /* unanswered, or not yet sent */
    uint32_t unreleased; /* blocks that have ended, but whose stores may be unanswered */
    /* By pc: how many more times the op has issued than the one before it. Counting a run of
     * consecutive ops thus costs two additions. All zero between kernels. */
    hd_slot_buffer issue_steps;
    hd_slot_buffer code_lines;  /* the instruction cache's */
    hd_slot_buffer temporaries; /* the bank that its waves share, for each of their warps */
    hd_op_activity *activity;   /* NULL with power off */
} hd_kernel_state;

/* Returns the cycles before `now` of the kernel's waves that have not exited. */
static inline hd_cycle hd_live_wave_cycles(const hd_kernel_state *state, hd_cycle now)
{
    return hd_max(state->live_waves * now, state->start_sum) - state->start_sum;
}

/* With power on: counts the activity of the split's ops from done_pc up to `end`. */
void hd_cu_meter_ops(const hd_cu_wave *wave, const hd_split *split, uint32_t end);

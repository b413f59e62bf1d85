/* issue_op.h: issuing one op, inlined into the loops of lanes/plain.c and detailed.c.
 *
 * A pure op reads and writes only its own lanes' registers. Issuing one does only its timing. Its
 * arithmetic is put off until the split reaches an op that needs values, and then the whole run of
 * pure ops executes at once. That is faster on the host, whose cache and branch predictor see one
 * wave's registers and code at a time, and it cannot change a result. */
#pragma once

#include "gpu/cu/hooks.h"
#include "gpu/cu/issue/issue.h"

/* control.c: these issue a direct branch, and any other control op or warp-wide op. */
void hd_cu_branch(hd_cu *cu, hd_cu_wave *wave, hd_split *split, hd_lanes taken);
void hd_cu_control(hd_cu *cu, hd_cu_wave *wave, hd_split *split, hd_lanes active);

/* amd.c: these are hd_cu_issue_impure and hd_issue_catch_up for AMD code. */
void hd_cu_issue_amd(hd_cu *cu, hd_cu_wave *wave, hd_split *split);
void hd_issue_catch_up_amd(hd_cu_wave *wave, hd_split *split);

/* lanes/plain.c: simulates the cycles from `now` to before `end`. Returns the next with work. */
hd_cycle_loop hd_plain_cycles_portable, hd_plain_cycles_avx2, hd_plain_cycles_avx512;

/* slots.c: lets every issue slot issue. Returns the next cycle in which a ready wave might. */
hd_cycle hd_cu_issue_by_slots(hd_cu *cu);

/* coissue.c: issues the wave's next op, which is pure, and co-issues others on its idle lanes. */
void hd_cu_coissue(hd_cu *cu, hd_cu_wave *primary, unsigned pipe);

/* choose.c: the policy picks a ready wave whose pipe is free. With none, returns any ready wave. */
unsigned hd_cu_ask_scheduler(hd_cu *cu, const hd_scheduler *scheduler, uint64_t ready);

/* Returns one of the ready waves, or HD_MAX_WAVES if none may issue before cu->issue.retry. */
static HD_ALWAYS_INLINE unsigned hd_cu_pick(hd_cu *cu, const hd_scheduler *scheduler,
                                            uint64_t ready)
{
    if (HD_UNLIKELY(cu->issue.asks))
        return hd_cu_ask_scheduler(cu, scheduler, ready);
    unsigned slot = hd_pick(cu->issue.policy, scheduler, &cu->issue.ages, ready);
    if (slot >= HD_MAX_WAVES)
        __builtin_unreachable();
    return slot;
}

/* Whether an op has waited so long that it goes before everything that could keep it waiting. */
static inline bool hd_cu_is_starved(const hd_cu *cu, hd_ready_time since)
{
    enum { STARVED_CYCLES = 1024 };
    return hd_ready_cycle(since) + STARVED_CYCLES < cu->now;
}

void hd_cu_issue_impure(hd_cu *cu, hd_cu_wave *wave, const hd_timed_op *op);
void hd_cu_end_pure(hd_cu *cu, hd_cu_wave *wave, const hd_timed_op *op);
/* Reschedules the wave after an op that changed nothing in its splits but this split's pc. */
void hd_cu_move_on(hd_cu *cu, hd_cu_wave *wave, hd_split *split);

/* Counts the split's deferred ops, and `other_ops` after them, as issued for so many lanes. */
static HD_ALWAYS_INLINE void hd_count_issued_ops(hd_cu_wave *wave, const hd_split *split,
                                                 uint32_t other_ops, uint64_t lanes)
{
    uint64_t first = split->done_pc, end = (uint64_t)split->pc + other_ops;
    uint64_t *counters = wave->counters, *steps = wave->issue_steps;
    uint64_t issued = hd_instructions_between(wave->wave.code->program, first, end);
    wave->wave.issued += (uint32_t)issued;
    counters[HD_WARP_INSTRUCTIONS] += issued;
    counters[HD_THREAD_INSTRUCTIONS] += issued * lanes;
    steps[first]++;
    steps[end]--;
    if (HD_UNLIKELY(wave->metering_cu))
        hd_cu_meter_ops(wave, split, end);
}

/* Records which pipe the wave's next op needs. The caller has removed it from `wants`. */
static HD_ALWAYS_INLINE void hd_want_pipe(hd_cu *cu, const hd_cu_wave *wave, size_t slot,
                                          const hd_timed_op *op)
{
    size_t pipe = op->pipe;
    cu->issue.pipe_of[slot] = pipe + (wave->scheduler & op->scheduler_mask);
    cu->issue.wants[pipe / HD_MAX_SCHEDULERS] |= hd_bit(slot);
}

/* Attributes the cycles since the wave's last issue to stall reasons. pipe_free is no later than
 * now. The caller then sets wave->slots_end. */
static HD_ALWAYS_INLINE void hd_charge_stalls(hd_cu_wave *wave, hd_counter pipe_stall,
                                              hd_cycle pipe_free, hd_cycle now)
{
    uint64_t *counters = wave->counters;
    hd_cycle ready = hd_ready_cycle(wave->ready);
    hd_cycle possible = hd_max(ready, pipe_free);
    counters[hd_ready_reason(wave->ready)] += ready - wave->slots_end;
    counters[pipe_stall] += possible - ready;
    counters[HD_STALL_NOT_SELECTED] += now - possible;
}

/* An op that stands for several machine instructions takes that many issue slots. The scheduler's
 * own pipes are marked busy for that long, so that ordinary ops need no further test. */
static inline void hd_take_slots(hd_cu *cu, hd_cu_wave *wave, hd_cycle end)
{
    wave->slots_end = end;
#pragma GCC unroll 8
    for (hd_unit unit = 0; unit < HD_UNIT_SHARED; unit++) {
        hd_cycle *free = &cu->issue.pipe_free[hd_first_pipe(unit) + wave->scheduler];
        if (unit != HD_UNIT_FP64 || cu->config->cu_f64_pipe == HD_F64_PIPE_OWN)
            *free = hd_max(*free, end);
    }
}

/* These two issue the wave's next op, whose pipe has been free since `pipe_free`. The caller books
 * the pipe. `detailed` is a constant, so what it guards is compiled out of the plain loop. */

static HD_ALWAYS_INLINE void hd_issue_impure(hd_cu *cu, hd_cu_wave *wave, const hd_timed_op *op,
                                             hd_cycle pipe_free, bool detailed)
{
    bool is_memory = op->pipe >= hd_first_pipe(HD_UNIT_SHARED);
    hd_charge_stalls(wave, is_memory ? HD_STALL_MEMORY_PIPE : HD_STALL_PIPE, pipe_free, cu->now);
    wave->slots_end = cu->now + 1;
    if (op->weight > 1)
        hd_take_slots(cu, wave, cu->now + op->wave_cycles);
    if (detailed && op->is_amd)
        hd_cu_issue_amd(cu, wave, wave->next);
    else
        hd_cu_issue_impure(cu, wave, op);
}

/* If this returns true, it has set *ready and wave->ready for the next op. Otherwise the caller
 * must call hd_cu_end_pure. */
static HD_ALWAYS_INLINE bool hd_issue_pure(hd_cu_wave *wave, const hd_timed_op *op,
                                           hd_cycle pipe_free, hd_cycle now, bool detailed,
                                           hd_ready_time *ready)
{
    hd_charge_stalls(wave, HD_STALL_PIPE, pipe_free, now);
    hd_cycle next = now + op->wave_cycles;
    wave->slots_end = detailed && op->weight == 1 ? now + 1 : next;
    uint32_t pc = detailed ? wave->next->pc + 1 : op->next_pc;
    if (HD_UNLIKELY(pc >= wave->watch_pc || (detailed && pc >= wave->fetch_watch)))
        return false;
    hd_ready_time *board = wave->board.ready;
    board[op->result] = hd_ready_at(now, 0) + op->delay;
    *ready = hd_max(detailed ? hd_scoreboard_all(&wave->board, op + 1)
                             : hd_scoreboard_inline(board, op + 1),
                    hd_ready_at(next, HD_STALL_DEPENDENCY));
    wave->ready = *ready;
    wave->next->pc = pc;
    return true;
}

/* Issues the wave's next op in a CU that is not plain. */
static HD_ALWAYS_INLINE void hd_issue_unprofiled(hd_cu *cu, size_t slot, size_t pipe, hd_cycle now)
{
    hd_cu_wave *wave = cu->waves[slot];
    const hd_timed_op *op = &wave->ops[wave->next->pc];
    hd_cycle pipe_free = cu->issue.pipe_free[pipe];
    cu->issue.pipe_free[pipe] = now + op->interval;
    cu->issue.ready &= ~hd_bit(slot);
    cu->issue.wants[hd_pipe_unit(pipe)] &= ~hd_bit(slot);
    if (HD_UNLIKELY(!op->pure)) {
        hd_issue_impure(cu, wave, op, pipe_free, true);
        return;
    }
    hd_ready_time ready = 0;
    if (HD_UNLIKELY(!hd_issue_pure(wave, op, pipe_free, now, true, &ready))) {
        hd_cu_end_pure(cu, wave, op);
        return;
    }
    if (HD_UNLIKELY(op->weight > 1))
        hd_take_slots(cu, wave, now + op->wave_cycles);
    if (op->is_amd) /* so that being rescheduled cannot let it issue sooner */
        wave->next->ready = hd_ready_at(now + op->wave_cycles, HD_STALL_DEPENDENCY);
    hd_want_pipe(cu, wave, slot, op + 1);
    if (!(ready & HD_UNKNOWN))
        wave->bucket = hd_wheel_add(&cu->issue.wheel, hd_bit(slot), now, hd_ready_cycle(ready));
}

static HD_ALWAYS_INLINE void hd_issue(hd_cu *cu, unsigned slot, unsigned pipe, hd_cycle now)
{
    if (HD_UNLIKELY(cu->hooks))
        hd_cu_observe_issue(cu, cu->waves[slot], cu->waves[slot]->next);
    if (HD_UNLIKELY(cu->profile))
        hd_cu_issue_profiled(cu, slot, pipe);
    else
        hd_issue_unprofiled(cu, slot, pipe, now);
}

/* Like hd_issue, for a scheduler's first choice, which other ops may be co-issued with. */
static HD_ALWAYS_INLINE void hd_issue_primary(hd_cu *cu, unsigned slot, unsigned pipe, hd_cycle now)
{
    hd_cu_wave *wave = cu->waves[slot];
    if (cu->issue.coissue && wave->ops[wave->next->pc].pure)
        hd_cu_coissue(cu, wave, pipe);
    else
        hd_issue(cu, slot, pipe, now);
}

/* Marks as ready the waves that are due. Waves due beyond the timing wheel's range wake early and
 * are rescheduled. Returns true if any woke early. */
static HD_ALWAYS_INLINE bool hd_wake_waves(hd_cu *cu, hd_cycle now)
{
    uint64_t woken = hd_wheel_turn(&cu->issue.wheel, now), early = woken & cu->issue.wheel.early;
    cu->issue.ready |= woken;
    if (HD_LIKELY(!early))
        return false;
    HD_FOR_EACH_BIT (slot, early)
        hd_issue_reschedule(cu, cu->waves[slot]);
    return true;
}

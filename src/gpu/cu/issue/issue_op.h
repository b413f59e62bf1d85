/* issue_op.h: issuing one op, inlined into the loops of plain.c and detailed.c.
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

void hd_cu_issue_impure(hd_cu *cu, hd_cu_wave *wave, hd_split *split);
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

/* Spares the plain loop from trying these waves, whose arithmetic pipes are busy for so many more
 * cycles. It is only a hint: a wave may be released early, or never be held. */
static HD_ALWAYS_INLINE void hd_hold_waves(hd_cu *cu, uint64_t waves, hd_cycle now, uint64_t cycles)
{
    cu->issue.held |= waves;
    cu->issue.releases[(now + cycles) % HD_HOLD_CYCLES] |= waves;
}

/* Returns when the pipe can take an op. */
static HD_ALWAYS_INLINE hd_cycle hd_pipe_free(const hd_issue_unit *issue, size_t pipe)
{
    hd_cycle slots_free = issue->slots_free[pipe % HD_MAX_SCHEDULERS];
    return hd_max(issue->pipe_free[pipe], slots_free & -(issue->own_pipes >> pipe & 1));
}

/* Attributes the cycles since the wave's last issue to stall reasons. pipe_free is no later than
 * now. */
static HD_ALWAYS_INLINE void hd_charge_stalls(hd_cu_wave *wave, unsigned pipe, hd_cycle pipe_free,
                                              hd_cycle now)
{
    uint64_t *counters = wave->counters;
    hd_cycle ready = hd_ready_cycle(wave->ready);
    hd_cycle possible = hd_max(ready, pipe_free);
    counters[hd_ready_reason(wave->ready)] += ready - wave->last_issue - 1;
    counters[pipe < hd_first_pipe(HD_UNIT_SHARED) ? HD_STALL_PIPE : HD_STALL_MEMORY_PIPE] +=
        possible - ready;
    counters[HD_STALL_NOT_SELECTED] += now - possible;
    wave->last_issue = now;
}

/* An op that stands for several machine instructions takes that many issue slots. The scheduler's
 * own pipes are marked busy for that long, so that ordinary ops need no further test. */
static inline void hd_take_slots(hd_cu *cu, hd_cu_wave *wave, hd_cycle end)
{
    wave->last_issue = end - 1;
    bool shares_f64 = cu->config->cu_f64_pipe != HD_F64_PIPE_OWN;
    hd_cycle *own_pipes = cu->issue.pipe_free + wave->scheduler;
    const uint64_t *wants = cu->issue.wants;
    uint64_t rivals = wants[HD_UNIT_INT] | wants[HD_UNIT_FP32] | wants[HD_UNIT_BRANCH];
    hd_hold_waves(cu, cu->issue.schedulers[wave->scheduler].waves & rivals, cu->now, end - cu->now);
#pragma GCC unroll 8
    for (hd_unit unit = 0; unit < HD_UNIT_SHARED; unit++) {
        hd_cycle *free = &own_pipes[hd_first_pipe(unit)];
        if (unit != HD_UNIT_FP64 || !shares_f64)
            *free = hd_max(*free, end);
    }
}

/* Holds the waves that cannot issue because of this pure op: those that want its pipe, and if it
 * takes several slots, also those that want the scheduler's other common pipes. */
static HD_ALWAYS_INLINE void hd_hold_rivals(hd_cu *cu, const hd_cu_wave *wave,
                                            const hd_timed_op *op, uint64_t rivals, hd_cycle now)
{
    hd_issue_unit *issue = &cu->issue;
    uint64_t others =
        issue->wants[HD_UNIT_INT] | issue->wants[HD_UNIT_FP32] | issue->wants[HD_UNIT_BRANCH];
    rivals |= others & -(uint64_t)(op->weight > 1);
    hd_hold_waves(cu, rivals & issue->schedulers[wave->scheduler].waves, now, op->hold_cycles);
}

/* Issues the wave's next op on its pipe, which has been free since `pipe_free`. `detailed` is a
 * constant, so what it guards is compiled out of the plain loop. Returns true if the op has touched
 * nothing but its wave and its scheduler's pipes. */
static HD_ALWAYS_INLINE bool hd_issue_unprofiled(hd_cu *cu, size_t slot, size_t pipe,
                                                 hd_cycle pipe_free, hd_cycle now, bool detailed)
{
    hd_issue_unit *issue = &cu->issue;
    hd_cu_wave *wave = cu->waves[slot];
    uint32_t pc = wave->pc;
    const hd_timed_op *op = &wave->ops[pc];
    uint64_t bit = hd_bit(slot), *rivals = &issue->wants[pipe / HD_MAX_SCHEDULERS];
    issue->pipe_free[pipe] = now + op->interval;
    issue->ready &= ~bit;
    *rivals &= ~bit;
    /* The pipe is known sooner than the op, which makes a mispredicted branch cheaper. */
    if (HD_UNLIKELY(pipe >= hd_first_pipe(HD_UNIT_SHARED) || !op->pure)) {
        hd_charge_stalls(wave, pipe, pipe_free, now);
        if (op->weight > 1)
            hd_take_slots(cu, wave, now + (detailed ? op->wave_cycles : op->weight));
        if (detailed && op->is_amd)
            hd_cu_issue_amd(cu, wave, wave->next);
        else
            hd_cu_issue_impure(cu, wave, wave->next);
        return false;
    }
    hd_charge_stalls(wave, 0, pipe_free, now);
    hd_cycle next = now + op->wave_cycles;
    if (!detailed) {
        wave->last_issue = next - 1;
        hd_cycle *slots_free = &issue->slots_free[wave->scheduler];
        *slots_free = hd_max(*slots_free, next & -(uint64_t)(op->weight > 1));
    } else if (HD_UNLIKELY(op->weight > 1)) {
        hd_take_slots(cu, wave, next);
    }

    hd_ready_time done = hd_ready_at(now, 0) + op->delay;
    hd_split *split = wave->next;
    split->pc = ++pc;
    if (HD_UNLIKELY(pc >= wave->watch_pc || (detailed && pc >= wave->fetch_watch))) {
        hd_scoreboard_write(&wave->board, op->result, split->lanes, done, now);
        if (detailed && op->is_amd) {
            split->ready = hd_ready_at(next, HD_STALL_DEPENDENCY);
            hd_issue_reschedule(cu, wave);
        } else {
            hd_cu_move_on(cu, wave, split);
        }
        return false;
    }
    wave->pc = pc;
    wave->board.ready[op->result] = done;
    hd_ready_time ready =
        hd_max(hd_scoreboard_all(&wave->board, op + 1), hd_ready_at(next, HD_STALL_DEPENDENCY));
    wave->ready = ready;
    if (detailed && op[1].is_amd) /* so that being rescheduled cannot let it issue sooner */
        split->ready = hd_ready_at(next, HD_STALL_DEPENDENCY);
    hd_want_pipe(cu, wave, slot, op + 1);
    if (!detailed)
        hd_hold_rivals(cu, wave, op, *rivals, now);
    wave->bucket = hd_wheel_add_if_known(&issue->wheel, bit, now, ready);
    return true;
}

static HD_ALWAYS_INLINE void hd_issue(hd_cu *cu, unsigned slot, unsigned pipe, hd_cycle now,
                                      bool detailed)
{
    if (detailed && HD_UNLIKELY(cu->hooks))
        hd_cu_observe_issue(cu, cu->waves[slot], cu->waves[slot]->next);
    if (detailed && HD_UNLIKELY(cu->profile))
        hd_cu_issue_profiled(cu, slot, pipe);
    else
        hd_issue_unprofiled(cu, slot, pipe, cu->issue.pipe_free[pipe], now, detailed);
}

/* Like hd_issue, for a scheduler's first choice, which other ops may be co-issued with. */
static HD_ALWAYS_INLINE void hd_issue_primary(hd_cu *cu, unsigned slot, unsigned pipe, hd_cycle now,
                                              bool detailed)
{
    hd_cu_wave *wave = cu->waves[slot];
    if (detailed && cu->issue.coissue && wave->ops[wave->next->pc].pure)
        hd_cu_coissue(cu, wave, pipe);
    else
        hd_issue(cu, slot, pipe, now, detailed);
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

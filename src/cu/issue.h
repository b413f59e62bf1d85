/* issue.h: one cycle's issue, inlined into the plain loop of issue.c and the one of cluster.c.
 *
 * Issuing a pure op does its timing alone. The arithmetic is put off until the split reaches an op
 * that needs values, and then runs in one go: the wave's registers come into the host's cache once
 * for the stretch, and the host's branch predictor sees one wave's code rather than a shuffle of
 * many. No one can tell, since those ops touch nothing but their own lanes' registers. */
#pragma once

#include "cu/units.h"

void hd_cu_issue_impure(hd_cu *cu, hd_cu_wave *wave, hd_split *split);
/* After an op that leaves the splits as they were, but for this one's pc. */
void hd_cu_move_on(hd_cu *cu, hd_cu_wave *wave, hd_split *split);

static HD_ALWAYS_INLINE void hd_await(hd_cu *cu, hd_cu_wave *wave, unsigned slot,
                                      const hd_timed_op *op, hd_stamp ready)
{
    uint64_t bit = hd_bit(slot);
    unsigned pipe = op->pipe + (wave->scheduler & op->scheduler_mask);
    cu->wants[hd_pipe_unit(cu->pipe_of[slot])] &= ~bit;
    cu->wants[hd_pipe_unit(pipe)] |= bit;
    cu->pipe_of[slot] = pipe;
    wave->ready = ready;
    if (ready & HD_UNKNOWN)
        return;
    if (HD_UNLIKELY(hd_stamp_cycle(ready) <= cu->now))
        cu->ready |= bit;
    else
        wave->spoke = hd_wheel_add(&cu->wheel, bit, cu->now, hd_stamp_cycle(ready));
}

/* Charges the cycles since the wave's last issue. pipe_free is no later than now. */
static HD_ALWAYS_INLINE void hd_charge_stalls(hd_cu_wave *wave, unsigned pipe, hd_cycle pipe_free,
                                              hd_cycle now)
{
    hd_cycle ready = hd_stamp_cycle(wave->ready);
    hd_cycle possible = hd_max(ready, pipe_free);
    wave->counters[hd_stamp_reason(wave->ready)] += ready - wave->last_issue - 1;
    wave->counters[pipe < hd_first_pipe(HD_UNIT_SHARED) ? HD_STALL_PIPE : HD_STALL_MEMORY_PIPE] +=
        possible - ready;
    wave->counters[HD_STALL_NOT_SELECTED] += now - possible;
    wave->last_issue = now;
}

/* An op that stands for several instructions takes that many slots of its wave and its scheduler.
 * The scheduler's own pipes are closed for that long, which spares the plain op a test. */
static inline void hd_take_slots(hd_cu *cu, hd_cu_wave *wave, hd_cycle end)
{
    wave->last_issue = end - 1;
    for (hd_unit unit = 0; unit < HD_UNIT_SHARED; unit++) {
        hd_cycle *free = &cu->pipe_free[hd_first_pipe(unit) + wave->scheduler];
        *free = hd_max(*free, end);
    }
}

/* `detailed` is a constant, so the plain loop has no trace of what it guards. */
static HD_ALWAYS_INLINE void hd_issue_unwatched(hd_cu *cu, unsigned slot, unsigned pipe,
                                                hd_cycle now, bool detailed)
{
    hd_cu_wave *wave = cu->waves[slot];
    hd_split *split = wave->next;
    const hd_timed_op *op = &wave->ops[split->pc];
    hd_charge_stalls(wave, pipe, cu->pipe_free[pipe], now);
    cu->pipe_free[pipe] = now + op->interval;
    cu->ready &= ~hd_bit(slot);
    hd_cycle next = now + op->weight;
    if (HD_UNLIKELY(op->weight > 1))
        hd_take_slots(cu, wave, next);
    if (HD_UNLIKELY(!op->pure)) {
        hd_cu_issue_impure(cu, wave, split);
        return;
    }

    hd_stamp done = hd_stamp_at(now, 0) + op->delay;
    if (HD_UNLIKELY(++split->pc == split->stop_pc || wave->board.by_lane ||
                    (detailed && split->pc >= wave->fetch_watch))) {
        hd_scoreboard_write(&wave->board, op->result, split->lanes, done, now);
        hd_cu_move_on(cu, wave, split);
        return;
    }
    wave->board.ready[op->result] = done;
    op++;
    hd_await(cu, wave, slot, op,
             hd_max(hd_scoreboard_all(&wave->board, op), hd_stamp_at(next, HD_STALL_DEPENDENCY)));
}

static HD_ALWAYS_INLINE void hd_issue(hd_cu *cu, unsigned slot, unsigned pipe, hd_cycle now,
                                      bool detailed)
{
    if (detailed && HD_UNLIKELY(cu->profile))
        hd_cu_issue_profiled(cu, slot, pipe);
    else
        hd_issue_unwatched(cu, slot, pipe, now, detailed);
}

/* The same for a scheduler's pick, which others may join. */
static HD_ALWAYS_INLINE void hd_issue_primary(hd_cu *cu, unsigned slot, unsigned pipe, hd_cycle now,
                                              bool detailed)
{
    hd_cu_wave *wave = cu->waves[slot];
    if (detailed && cu->coissue && wave->ops[wave->next->pc].pure)
        hd_cu_coissue(cu, wave, pipe);
    else
        hd_issue(cu, slot, pipe, now, detailed);
}

/* The waves that want that pipe of the unit, if it is busy; else none. */
static HD_ALWAYS_INLINE uint64_t hd_held_up(const hd_cu *cu, hd_unit unit, unsigned pipe,
                                            hd_cycle now)
{
    return cu->wants[unit] & -(uint64_t)(cu->pipe_free[hd_first_pipe(unit) + pipe] > now);
}

/* The ready waves that do not wait for the load-store pipe. */
static HD_ALWAYS_INLINE uint64_t hd_eager(const hd_cu *cu, hd_cycle now)
{
    return cu->ready &
           ~(hd_held_up(cu, HD_UNIT_SHARED, 0, now) | hd_held_up(cu, HD_UNIT_GLOBAL, 0, now));
}

/* A bit for each scheduler that has some of the waves. */
static HD_ALWAYS_INLINE unsigned hd_schedulers_of(const hd_cu *cu, uint64_t waves)
{
    enum { USUAL = 4 };
    if (HD_LIKELY(cu->scheduler_count == USUAL)) {
        for (unsigned half = HD_MAX_WAVES / 2; half >= USUAL; half /= 2)
            waves |= waves >> half;
        return waves & hd_low_bits(USUAL);
    }
    unsigned schedulers = 0;
    for (unsigned index = 0; index < cu->scheduler_count; index++)
        schedulers |= (unsigned)((waves & cu->schedulers[index].waves) != 0) << index;
    return schedulers;
}

/* Lets one scheduler issue. Returns the next cycle in which one of these waves might. */
static HD_ALWAYS_INLINE hd_cycle hd_take_turn(hd_cu *cu, unsigned index, uint64_t waves,
                                              hd_cycle now, bool detailed)
{
    hd_scheduler *scheduler = &cu->schedulers[index];
    hd_cycle retry = HD_NEVER;
    /* The two busiest units are looked at without a branch, which the host would mispredict. */
    uint64_t able = waves & ~(hd_held_up(cu, HD_UNIT_INT, index, now) |
                              hd_held_up(cu, HD_UNIT_FP32, index, now));
    for (uint64_t left = able; left;) {
        unsigned slot = hd_cu_pick(cu, scheduler, left, detailed);
        unsigned pipe = cu->pipe_of[slot];
        if (HD_LIKELY(cu->pipe_free[pipe] <= now)) {
            scheduler->last = hd_bit(slot);
            hd_issue_primary(cu, slot, pipe, now, detailed);
            return now + 1;
        }
        retry = hd_min(retry, cu->pipe_free[pipe]);
        left &= ~cu->wants[hd_pipe_unit(pipe)];
    }
    for (hd_unit unit = HD_UNIT_INT; unit <= HD_UNIT_FP32; unit++)
        retry = hd_min(retry, waves & cu->wants[unit] ? cu->pipe_free[hd_first_pipe(unit) + index]
                                                      : HD_NEVER);
    return retry;
}

/* Lets each scheduler issue, from first_scheduler round. Returns the next cycle in which a wave
 * that is ready now might. */
static HD_ALWAYS_INLINE hd_cycle hd_issue_cycle(hd_cu *cu, hd_cycle now, bool detailed)
{
    hd_cycle retry = HD_NEVER;
    unsigned count = cu->scheduler_count, first = cu->first_scheduler;
    unsigned to_come = ((1U << count) - 1) << first; /* of two rounds */
    for (;;) {
        uint64_t eager = hd_eager(cu, now);
        unsigned turns = hd_schedulers_of(cu, eager);
        turns = (turns | turns << count) & to_come;
        if (!turns)
            break;
        unsigned turn = hd_first_bit(turns), index = turn < count ? turn : turn - count;
        to_come &= ~1U << turn;
        retry = hd_min(retry,
                       hd_take_turn(cu, index, eager & cu->schedulers[index].waves, now, detailed));
    }
    for (hd_unit unit = HD_UNIT_SHARED; unit <= HD_UNIT_GLOBAL; unit++)
        retry = hd_min(retry,
                       cu->ready & cu->wants[unit] ? cu->pipe_free[hd_first_pipe(unit)] : HD_NEVER);
    return cu->ready ? hd_max(retry, now + 1) : HD_NEVER;
}

static HD_ALWAYS_INLINE void hd_wake_waves(hd_cu *cu, hd_cycle now)
{
    uint64_t woken = hd_wheel_turn(&cu->wheel, now);
    cu->ready |= woken;
    if (HD_UNLIKELY(woken & cu->wheel.early)) {
        HD_FOR_EACH_BIT (slot, woken & cu->wheel.early)
            hd_cu_reschedule(cu, cu->waves[slot]);
    }
}

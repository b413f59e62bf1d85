/* issue.h: what the other units may ask of the issue unit, which runs the CU's cycle loop. They
 * write to a wave's scoreboard when its results will be ready, and then have it rescheduled. */
#pragma once

#include "gpu/cu/lsu/lsu.h"

void hd_issue_init(hd_cu *cu, hd_policy_set *policies, hd_simd simd);

/* Simulates a plain CU from `now` to before `end`. Returns the next cycle with work. */
static inline hd_cycle hd_issue_run_plain(hd_cu *cu, hd_cycle now, hd_cycle end)
{
    return cu->issue.plain_loop(cu, now, end);
}

/* Works out afresh when the wave can issue. */
void hd_issue_reschedule(hd_cu *cu, hd_cu_wave *wave);
/* Reschedules a wave whose splits have changed, and retires the wave if it has ended. */
void hd_issue_settle(hd_cu *cu, hd_cu_wave *wave);
/* Executes and counts the pure ops that the split has issued. See issue_op.h for why they lag. */
void hd_issue_catch_up(hd_cu_wave *wave, hd_split *split);
/* Gives a new wave its place in its scheduler's order. */
void hd_issue_add_wave(hd_cu *cu, hd_cu_wave *wave);
/* Puts a spinner last in that order, so that it does not starve others. */
void hd_issue_make_youngest(hd_cu *cu, const hd_cu_wave *wave);

/* Whether a plug-in has left the wave ready for longer than gpu.patience_cycles. */
bool hd_issue_is_held_back(const hd_cu *cu, unsigned slot);

static inline uint64_t hd_issue_slots_of(const hd_cu *cu, unsigned sub_core)
{
    return cu->issue.schedulers[sub_core].waves;
}

/* Returns the mask of the waves that will issue soon even if no message arrives. */
uint64_t hd_issue_upcoming_waves(const hd_cu *cu);
/* The same for a detailed CU, without those that are unlikely to issue before `end`. */
uint64_t hd_issue_likely_waves(const hd_cu *cu, hd_cycle end);
/* Prefetches, for the host, the CU from the issue unit's timetable up to the offset `end`. */
static inline void hd_issue_host_prefetch(const hd_cu *cu, size_t end)
{
    hd_host_prefetch(&cu->issue.timetable, end - offsetof(hd_cu, issue.timetable));
}
/* Prefetches, for the host, what only a detailed CU's issue slots use. */
static inline void hd_issue_host_prefetch_slots(const hd_cu *cu)
{
    hd_host_prefetch(cu->issue.memory_units,
                     sizeof cu->issue.memory_units + sizeof cu->issue.simd_busy);
    hd_host_prefetch(&cu->issue.ready,
                     offsetof(hd_issue_unit, timetable) - offsetof(hd_issue_unit, ready));
}
/* Picks a sub-core with waves in *waves. Removes all of its waves, and returns the oldest. */
static inline unsigned hd_issue_take_oldest(const hd_cu *cu, uint64_t *waves)
{
    uint64_t rivals =
        *waves & cu->issue.schedulers[cu->waves[hd_first_bit(*waves)]->scheduler].waves;
    *waves &= ~rivals;
    return hd_oldest(&cu->issue.ages, rivals);
}

static inline void hd_issue_hold_pipe(hd_cu *cu, const hd_cu_wave *wave, hd_unit unit, hd_cycle end)
{
    cu->issue.pipe_free[hd_first_pipe(unit) + wave->scheduler] = end;
    cu->issue.timetable.changed_pipes |= hd_bit(hd_first_pipe(unit) + wave->scheduler);
}

void hd_issue_open_detailed_pipes(hd_cu *cu, hd_cycle earliest);

static HD_ALWAYS_INLINE void hd_update_load_store(hd_issue_unit *issue)
{
    uint64_t bytes = 0;
    for (hd_unit unit = HD_UNIT_SHARED; unit <= HD_UNIT_GLOBAL; unit++)
        bytes |= hd_byte_of(&issue->timetable, issue->pipe_free[hd_first_pipe(unit)]) << 8 * unit;
    issue->timetable.load_store = bytes;
}

/* Call this whenever the time at which the load-store unit takes more work may have changed. */
static inline void hd_issue_open_pipes(hd_cu *cu, hd_cycle earliest)
{
    if (HD_UNLIKELY(cu->detailed)) {
        hd_issue_open_detailed_pipes(cu, earliest);
        return;
    }
    hd_cycle open = hd_lsu_opens(cu, earliest);
    cu->issue.pipe_free[hd_first_pipe(HD_UNIT_SHARED)] = open;
    hd_cycle global = open | -(uint64_t)hd_lsu_is_blocked(cu);
    cu->issue.pipe_free[hd_first_pipe(HD_UNIT_GLOBAL)] = global;
    hd_update_load_store(&cu->issue);
}

static HD_ALWAYS_INLINE void hd_results_at(hd_cu *cu, hd_cu_wave *wave, const hd_op *op,
                                           hd_lanes lanes, hd_ready_time time)
{
    for (int i = 0; i < op->result_count; i++)
        hd_scoreboard_write(&wave->board, hd_entry_of(wave->timed, op->operands[i]), lanes, time,
                            cu->now);
}

/* Blocks or unblocks a scoreboard entry that stands for a condition, not a register. */
static inline void hd_block_entry(hd_cu *cu, hd_cu_wave *wave, uint32_t entry, bool blocked,
                                  hd_cycle ready)
{
    if (blocked) {
        hd_scoreboard_begin_load(&wave->board, entry, UINT64_MAX);
    } else if (hd_scoreboard_loading(&wave->board, entry)) {
        hd_scoreboard_end_load(&wave->board, entry, UINT64_MAX);
        hd_scoreboard_write(&wave->board, entry, UINT64_MAX, hd_ready_at(ready, HD_STALL_MEMORY),
                            cu->now);
    }
}

static inline hd_ready_time hd_split_ready(const hd_cu_wave *wave, const hd_split *split)
{
    return hd_max(hd_scoreboard_check(&wave->board, &wave->ops[split->pc], split->lanes),
                  split->ready);
}

/* tallies.h: how a profiled CU counts the costs of each op that it issues. The stalls add up to the
 * counters of hd_charge_stalls. */
#pragma once

#include "exec/amd.h"
#include "gpu/cu/issue/issue_op.h"

/* causes.c: these two return the op that the wave's wait, or its wait for a pipe, is charged to. */
uint32_t hd_cause_of_wait(const hd_cu *cu, const hd_cu_wave *wave, uint32_t pc);
uint32_t hd_holder_of_pipe(const hd_cu *cu, const hd_cu_wave *wave, uint32_t pc, hd_cycle middle);
void hd_note_impure_cause(hd_cu *cu, const hd_cu_wave *wave, uint32_t pc);
bool hd_make_room_for_writers(hd_cu *cu, const hd_cu_wave *wave); /* false on no memory */

/* The calling thread's tallies for the wave's kernel, by pc, or NULL if it is not tallied. */
static inline hd_op_tally *hd_tallies_of(const hd_cu *cu, const hd_cu_wave *wave)
{
    hd_op_tally *all = cu->profile->tallies[wave->kernel];
    return all ? all + (size_t)cu->outbox->shard * wave->wave.code->program->op_count : NULL;
}

/* Adds the counters that only an op's own unit knows, times `factor`. `own` may be NULL. */
static HD_ALWAYS_INLINE void hd_tally_counters(hd_op_tally *own, const uint64_t *counters,
                                               uint64_t factor)
{
    if (!own)
        return;
    own->divergences += factor * counters[HD_DIVERGENT_BRANCHES];
    own->shared_accesses += factor * counters[HD_SHARED_ACCESSES];
    own->shared_passes += factor * counters[HD_SHARED_PASSES];
}

/* Returns the last op that wrote the entry and can cause such a stall, or else `pc`. */
static HD_ALWAYS_INLINE uint32_t hd_writer_of(const hd_cu_wave *wave,
                                              const hd_wave_writers *writers, uint32_t entry,
                                              hd_counter reason, uint32_t pc)
{
    if (HD_UNLIKELY(entry >= wave->timed->first_order_entry || entry >= writers->count))
        return pc;
    const hd_writers *last = &writers->items[entry];
    uint32_t writer = reason == HD_STALL_DEPENDENCY ? last->arithmetic : last->memory;
    return writer < wave->wave.code->program->op_count ? writer : pc;
}

/* Most waits are for the operand that has set wave->ready. That is found without a branch, since
 * the host could not predict which it is, or whether the wave has waited at all. */
static HD_ALWAYS_INLINE void hd_tally_wait(const hd_cu *cu, const hd_cu_wave *wave,
                                           const hd_timed_op *op, uint32_t pc, hd_op_tally *tallies)
{
    hd_cycle waited = hd_ready_cycle(wave->ready) - wave->slots_end;
    hd_counter reason = hd_ready_reason(wave->ready);
    uint32_t entry = 0;
#pragma GCC unroll 4
    for (uint32_t i = HD_INLINE_WAITS; i-- > 0;)
        entry = __builtin_expect_with_probability(wave->board.ready[op->waits[i]] == wave->ready, 1,
                                                  0.5)
                    ? op->waits[i]
                    : entry;
    bool is_hard = (!entry | wave->board.by_lane | (reason > HD_STALL_MEMORY)) & (waited != 0);
    uint32_t cause =
        HD_UNLIKELY(is_hard || op->is_amd)
            ? hd_cause_of_wait(cu, wave, pc)
            : hd_writer_of(wave, &cu->profile->writers[wave->wave.slot], entry, reason, pc);
    tallies[cause].stalls[reason] += waited;
}

/* Counts the op, and records it as a possible cause of later stalls. `own` may be NULL. */
static HD_ALWAYS_INLINE void hd_tally_op(hd_cu *cu, const hd_cu_wave *wave, const hd_split *split,
                                         const hd_timed_op *op, hd_op_tally *own)
{
    uint32_t pc = split->pc;
    unsigned lanes = hd_count_bits(hd_issued_lanes(&wave->wave, split));
    hd_activity_issue_one(&cu->profile->activity[wave->kernel], cu->config,
                          &wave->timed->labels[pc], lanes);
    if (HD_LIKELY(own != NULL)) {
        own->issues++;
        own->lanes += lanes;
    }
    hd_wave_writers *writers = &cu->profile->writers[wave->wave.slot];
    if (HD_UNLIKELY(writers->count < wave->board.entries) && !hd_make_room_for_writers(cu, wave))
        return;
    if (op->pure)
        writers->items[op->result].arithmetic = pc;
    else
        hd_note_impure_cause(cu, wave, pc);
}

/* Call this just before the wave's next op issues on a pipe that has been free since `pipe_free`.
 * Returns the op's tally, for hd_tally_counters. */
static HD_ALWAYS_INLINE hd_op_tally *hd_tally_issue(hd_cu *cu, const hd_cu_wave *wave,
                                                    const hd_timed_op *op, hd_cycle pipe_free)
{
    uint32_t pc = wave->next->pc;
    hd_op_tally *tallies = hd_tallies_of(cu, wave), *own = tallies ? &tallies[pc] : NULL;
    if (HD_LIKELY(tallies != NULL)) {
        hd_cycle ready = hd_ready_cycle(wave->ready), possible = hd_max(ready, pipe_free);
        hd_tally_wait(cu, wave, op, pc, tallies);
        if (op->pipe < hd_first_pipe(HD_UNIT_SHARED))
            own->stalls[HD_STALL_PIPE] += possible - ready;
        else if (possible > ready)
            tallies[hd_holder_of_pipe(cu, wave, pc, (ready + cu->now) / 2)]
                .stalls[HD_STALL_MEMORY_PIPE] += possible - ready;
        own->stalls[HD_STALL_NOT_SELECTED] += cu->now - possible;
    }
    hd_tally_op(cu, wave, wave->next, op, own);
    return own;
}

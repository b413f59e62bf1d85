/* tallies.h: where a profiled CU counts the costs of a wave's ops. */
#pragma once

#include "gpu/cu/issue/issue_op.h"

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

/* Like hd_issue_unprofiled, but it tallies the issue if the constant `profiled` says so. */
static HD_ALWAYS_INLINE bool hd_issue_tallied(hd_cu *cu, size_t slot, size_t pipe, hd_cycle pipe_free, hd_cycle now,
                                              bool detailed, bool profiled)
{
    const uint64_t *counters = cu->waves[slot]->counters;
    hd_op_tally *own = profiled ? hd_cu_profile_issue(cu, cu->waves[slot], pipe) : NULL;
    hd_tally_counters(own, counters, -1);
    bool is_local = hd_issue_unprofiled(cu, slot, pipe, pipe_free, now, detailed);
    hd_tally_counters(own, counters, 1);
    return is_local;
}

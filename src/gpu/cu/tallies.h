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

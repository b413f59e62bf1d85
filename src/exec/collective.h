/* collective.h: shuffles, votes, matches and reductions. Their members may stand in different
 * splits, even at different pcs; members that have exited are not waited for. */
#pragma once

#include "exec/wave.h"

/* The lane that a lane of a shuffle reads. If that is out of range, its own number plus 32. */
static HD_ALWAYS_INLINE uint32_t hd_shuffled_lane(hd_opcode code, uint32_t own, uint32_t b,
                                                  uint32_t segment)
{
    int lane = (int)own, delta = (int)(b & 31), fixed = (int)(segment >> 8 & 31);
    int limit = (lane & fixed) | ((int)(segment & 31) & ~fixed);
    int from = (lane & fixed) | (delta & ~fixed);
    if (code != HD_OP_SHFL_IDX)
        from = code == HD_OP_SHFL_BFLY ? lane ^ delta
                                       : lane + (code == HD_OP_SHFL_UP ? -delta : delta);
    bool valid = code == HD_OP_SHFL_UP ? from >= limit : from <= limit;
    return valid ? (uint32_t)from : own + HD_WARP_LANES;
}

/* Runs the split's op if it holds all the members, and returns true. The pc does not move. */
bool hd_collective_try(const hd_wave *wave, const hd_split *split);

/* Runs the ops of the gathering splits that are now complete, and resumes them with the stamp. */
void hd_collective_resolve(hd_wave *wave, uint64_t stamp);

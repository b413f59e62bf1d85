/* state_ops.h: the ops that involve time or the wave itself, and what a wave is waiting for. */
#pragma once

#include "exec/access.h"
#include "exec/wave.h"

/* For clock, timer and activemask, which give every lane of a warp the same result. */
static inline void hd_split_read_state(const hd_wave *wave, const hd_split *split, hd_lanes active,
                                       uint64_t time)
{
    const hd_op *op = hd_split_op(wave, split);
    unsigned bytes = op->operands[0].class == HD_CLASS_WORD ? 4 : 8;
    for (unsigned warp = 0; warp < wave->warps; warp++) {
        void *row = hd_row(&wave->banks[warp], wave->code->steps[split->pc].result);
        uint32_t lanes = hd_warp_lanes(active, warp);
        HD_FOR_EACH_BIT (lane, lanes)
            hd_set_lane(row, lane, bytes, op->code == HD_OP_ACTIVEMASK ? lanes : time);
    }
}

/* How long a sleep op takes: the most that any lane asks for. */
static inline uint64_t hd_split_sleep_ns(const hd_wave *wave, const hd_split *split,
                                         hd_lanes active)
{
    enum { LONGEST_SLEEP_NS = 1000000 }; /* the PTX manual's limit for nanosleep */
    hd_ref source = wave->code->steps[split->pc].sources[0];
    uint64_t ns = 0;
    HD_FOR_EACH_BIT (lane, active) {
        const uint32_t *row = hd_row(&wave->banks[lane / HD_WARP_LANES], source);
        ns = hd_max(ns, row[lane % HD_WARP_LANES]);
    }
    return hd_min(ns, LONGEST_SLEEP_NS);
}

/* The lanes that wait for other lanes, at a barrier or a .sync op. */
static inline hd_lanes hd_wave_blocked(const hd_wave *wave)
{
    hd_lanes blocked = 0;
    for (const hd_split *split = wave->splits; split < wave->splits + wave->split_count; split++) {
        if (split->state == HD_SPLIT_GATHERING || split->state == HD_SPLIT_AT_BARRIER)
            blocked |= split->lanes;
    }
    return blocked;
}

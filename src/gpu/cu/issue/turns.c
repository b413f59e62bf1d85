#include "gpu/cu/issue/turns.h"

/* Whether the split waits for something that another split may have to do. */
static bool is_asleep(const hd_cu *cu, const hd_split *split)
{
    hd_counter reason = hd_ready_reason(split->ready);
    return split->ready & HD_UNKNOWN || (hd_ready_cycle(split->ready) > cu->now &&
                                         reason > HD_STALL_BARRIER && reason != HD_STALL_FETCH);
}

static bool keeps_turn(const hd_cu *cu, const hd_turn *turn, const hd_split *split)
{
    return split->state == HD_SPLIT_RUNNING && !turn->is_offered && !is_asleep(cu, split);
}

hd_split *hd_split_in_turn(const hd_cu *cu, hd_cu_wave *wave)
{
    hd_turn *turn = &wave->turn;
    if (!wave->board.by_lane)
        *turn = (hd_turn){.lanes = UINT64_MAX, .started = cu->now};
    hd_split *next = NULL, *end = wave->wave.splits + wave->wave.split_count;
    if (wave->next < end && wave->next->lanes == turn->lanes && keeps_turn(cu, turn, wave->next))
        return wave->next; /* as the search would find */
    for (hd_split *split = wave->wave.splits; split < end; split++) {
        if (split->state != HD_SPLIT_RUNNING)
            continue;
        if (split->lanes & turn->lanes && keeps_turn(cu, turn, split)) {
            turn->lanes = split->lanes;
            return split;
        }
        next = !next || split->ready < next->ready ? split : next;
    }
    if (!next)
        return NULL;
    if (!(next->lanes & turn->lanes)) /* its instructions are fetched as after a branch */
        next->ready =
            hd_max(next->ready, hd_ready_at(cu->now + cu->config->latency_branch, HD_STALL_BRANCH));
    *turn = (hd_turn){.lanes = next->lanes, .started = cu->now};
    return next;
}

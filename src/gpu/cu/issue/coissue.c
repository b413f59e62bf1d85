/* coissue.c: a divergent instruction leaves sets of SIMD lanes idle, and this fills them with pure
 * ops of other waves or splits. The scheduler's own choice is the primary, and all the ops together
 * are a composite. It holds the pipe for the longest of their intervals; otherwise each is timed as
 * if it had issued alone. */
#include <inttypes.h>

#include "exec/amd.h"
#include "gpu/cu/fetch/fetch.h"
#include "gpu/cu/issue/issue_op.h"
#include "gpu/cu/issue/lane_sets.h"

#define DEBUG_PREFIX "SIMD_SETS: cycle %" PRIu64 ", core %u, sched %u: "

typedef struct {
    hd_cu *cu;
    hd_cu_wave *primary;
    hd_unit unit;
    hd_lane_sets free;
    uint32_t count;
    hd_coissue_candidate candidates[HD_MAX_COISSUE_CANDIDATES];
} composite;

static hd_unit unit_of(const hd_cu_wave *wave, const hd_split *split)
{
    return hd_split_op(&wave->wave, split)->unit;
}

/* An instruction of AMD code with no active lane still takes a set. */
static hd_lanes lanes_of(const hd_cu_wave *wave, const hd_split *split)
{
    hd_lanes lanes = hd_issued_lanes(&wave->wave, split);
    return lanes ? lanes : 1;
}

static hd_lane_sets sets_for(const hd_config *config, hd_lanes lanes)
{
    return hd_sets_needed(lanes, config->cu_lanes / config->coissue_sets,
                          config->coissue_placement == HD_COISSUE_IN_PLACE);
}

static void offer(composite *c, const hd_cu_wave *wave, const hd_split *split)
{
    if (!wave->ops[split->pc].pure || unit_of(wave, split) != c->unit) {
        c->primary->counters[HD_COISSUE_WRONG_UNIT]++;
        return;
    }
    hd_lanes lanes = lanes_of(wave, split);
    c->candidates[c->count++] = (hd_coissue_candidate){.lanes = lanes,
                                                       .needs = sets_for(c->cu->config, lanes),
                                                       .wave = wave->wave.slot,
                                                       .split = split - wave->wave.splits,
                                                       .intra = wave == c->primary};
}

static void offer_other_waves(composite *c)
{
    hd_cu *cu = c->cu;
    const hd_scheduler *scheduler = &cu->issue.schedulers[c->primary->scheduler];
    uint64_t others = cu->resident & scheduler->waves & ~hd_bit(c->primary->wave.slot);
    HD_FOR_EACH_BIT (slot, others & ~cu->issue.ready) /* count waves with a running split */
        c->primary->counters[HD_COISSUE_NOT_READY] += cu->waves[slot]->ready != UINT64_MAX;
    for (uint64_t ready = others & cu->issue.ready; ready;) {
        unsigned slot = cu->issue.policy == HD_SCHEDULER_LRR ? hd_next_wave(scheduler->last, ready)
                                                             : hd_oldest(&cu->issue.ages, ready);
        ready &= ~hd_bit(slot);
        offer(c, cu->waves[slot], cu->waves[slot]->next);
    }
}

static void offer_other_splits(composite *c)
{
    hd_cu *cu = c->cu;
    const hd_cu_wave *wave = c->primary;
    for (unsigned i = 0; i < wave->wave.split_count; i++) {
        const hd_split *split = &wave->wave.splits[i];
        if (split == wave->next || split->state != HD_SPLIT_RUNNING)
            continue;
        if (hd_ready_cycle(hd_split_ready(wave, split)) > cu->now ||
            (cu->fetcher && !hd_fetch_has(cu, wave, split->pc)))
            wave->counters[HD_COISSUE_NOT_READY]++;
        else
            offer(c, wave, split);
    }
}

static HD_NOINLINE void report_pick(const composite *c, const hd_coissue_candidate *pick)
{
    hd_cu *cu = c->cu;
    unsigned scheduler = c->primary->scheduler;
    if (pick->intra)
        hd_trace_add_bare(
            &cu->trace, cu->now, cu->index, scheduler,
            DEBUG_PREFIX "INTRA-WARP warp %u split %u CO-ISSUED with primary split (%u sets)",
            cu->now, cu->index, scheduler, pick->wave, pick->split, pick->needs.count);
    else
        hd_trace_add_bare(&cu->trace, cu->now, cu->index, scheduler,
                          DEBUG_PREFIX "warp %u CO-ISSUED with primary warp %u (%u sets)", cu->now,
                          cu->index, scheduler, pick->wave, c->primary->wave.slot,
                          pick->needs.count);
}

static uint32_t rank(const composite *c, uint8_t *order)
{
    hd_instance *instance = c->cu->issue.coissue;
    const hd_coissue_policy *policy = instance->policy;
    hd_coissue_view view = {c->free, c->candidates, c->count, c->primary->wave.slot, c->cu->now};
    memset(order, UINT8_MAX, c->count); /* so that entries the policy leaves unset are invalid */
    uint32_t ranked = policy->choose(&instance->owner, &view, order);
    if (ranked > c->count) {
        hd_instance_blame(instance, "chose %u candidates of %u", ranked, c->count);
        return 0;
    }
    bool seen[HD_MAX_COISSUE_CANDIDATES] = {false};
    for (uint32_t i = 0; i < ranked; i++) {
        if (hd_checked_position(instance, order[i], c->count) != order[i] || seen[order[i]]) {
            hd_instance_blame(instance, "chose candidate %u twice", order[i]);
            return 0;
        }
        seen[order[i]] = true;
    }
    return ranked;
}

/* Chooses the ops to co-issue. Leaves them at the front of `order`, and returns their number. */
static uint32_t choose(composite *c, uint8_t *order)
{
    hd_cu *cu = c->cu;
    const hd_coissue_policy *policy = cu->issue.coissue->policy;
    if (cu->config->coissue_debug)
        hd_trace_add_bare(&cu->trace, cu->now, cu->index, c->primary->scheduler,
                          DEBUG_PREFIX "%u sets available after primary warp %u", cu->now,
                          cu->index, c->primary->scheduler, c->free.count, c->primary->wave.slot);
    if (policy->pools & HD_COISSUE_INTER)
        offer_other_waves(c);
    if (policy->pools & HD_COISSUE_INTRA)
        offer_other_splits(c);
    if (!c->count)
        return 0;

    uint32_t ranked = rank(c, order);
    uint32_t picks = 0;
    for (uint32_t i = 0; i < ranked; i++) {
        const hd_coissue_candidate *candidate = &c->candidates[order[i]];
        if (!hd_take_sets(&c->free, candidate->needs)) {
            c->primary->counters[HD_COISSUE_NO_SPACE]++;
            continue;
        }
        order[picks++] = order[i];
        if (cu->config->coissue_debug)
            report_pick(c, candidate);
    }
    return picks;
}

/* Issues another split of the primary's wave, which is rescheduled when the primary issues. Returns
 * true if the split has reached its reconvergence point. */
static bool issue_split(hd_cu *cu, hd_cu_wave *wave, hd_split *split)
{
    if (HD_UNLIKELY(cu->hooks))
        hd_cu_observe_issue(cu, wave, split);
    if (HD_UNLIKELY(cu->profile))
        hd_cu_profile_op(cu, wave, split);
    const hd_timed_op *op = &wave->ops[split->pc++];
    hd_scoreboard_write(&wave->board, op->result, split->lanes, hd_ready_at(cu->now, 0) + op->delay,
                        cu->now);
    split->ready = hd_ready_at(cu->now + 1, HD_STALL_DEPENDENCY);
    if (split->pc == split->stop_pc)
        hd_issue_catch_up(wave, split);
    return split->pc == split->stop_pc;
}

static void issue_members(composite *c, const uint8_t *picks, uint32_t count, unsigned pipe)
{
    hd_cu *cu = c->cu;
    hd_cycle was_free = cu->issue.pipe_free[pipe];
    uint32_t interval = c->primary->ops[c->primary->next->pc].interval;
    bool at_join = false;
    for (uint32_t i = 0; i < count; i++) {
        const hd_coissue_candidate *pick = &c->candidates[picks[i]];
        hd_cu_wave *wave = cu->waves[pick->wave];
        hd_split *split = &wave->wave.splits[pick->split];
        interval = hd_max(interval, wave->ops[split->pc].interval);
        wave->counters[pick->intra ? HD_COISSUE_INTRA_PICKS : HD_COISSUE_INTER_PICKS]++;
        c->primary->counters[HD_COISSUE_LANES] += hd_count_bits(pick->lanes);
        if (cu->config->cu_issue_period)
            wave->counters[HD_BIN(ALL_LANES, hd_count_bits(pick->lanes))]++;
        if (pick->intra) {
            at_join |= issue_split(cu, wave, split);
        } else {
            hd_issue(cu, pick->wave, pipe, cu->now);
            cu->issue.pipe_free[pipe] = was_free;
        }
    }
    hd_issue(cu, c->primary->wave.slot, pipe, cu->now);
    cu->issue.pipe_free[pipe] = hd_max(cu->issue.pipe_free[pipe], cu->now + interval);
    if (at_join)
        hd_issue_settle(cu, c->primary);
}

void hd_cu_coissue(hd_cu *cu, hd_cu_wave *primary, unsigned pipe)
{
    const hd_config *config = cu->config;
    composite c;
    c.cu = cu;
    c.primary = primary;
    c.unit = unit_of(primary, primary->next);
    c.count = 0;
    c.free = sets_for(config, hd_low_bits(config->cu_lanes));
    hd_take_sets(&c.free, sets_for(config, lanes_of(primary, primary->next)));
    uint8_t order[HD_MAX_COISSUE_CANDIDATES];
    uint32_t picks = c.free.count ? choose(&c, order) : 0;

    uint64_t *counters = primary->counters;
    uint32_t sets = config->coissue_sets - c.free.count;
    counters[HD_COISSUE_SLOTS]++;
    counters[HD_COISSUE_COMPOSITES] += picks > 0;
    counters[HD_COISSUE_LANES] += hd_count_bits(hd_issued_lanes(&primary->wave, primary->next));
    counters[HD_COISSUE_SETS] += sets;
    counters[HD_BIN(SETS_USED, sets)]++;
    issue_members(&c, order, picks, pipe);
}

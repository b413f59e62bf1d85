/* issue.c: works out when a wave can issue, and hands each op that is not pure to its unit. */
#include "exec/traffic.h"
#include "gpu/cu/blocks.h"
#include "gpu/cu/fetch/fetch.h"
#include "gpu/cu/fetch/icache.h"
#include "gpu/cu/issue/issue_op.h"
#include "gpu/cu/issue/turns.h"
#include "gpu/cu/tensor/tensor.h"

static bool awaits_own_load(const hd_cu_wave *wave, const hd_split *split)
{
    const hd_timed_op *op = &wave->ops[split->pc];
    for (uint32_t i = 0; i < HD_INLINE_WAITS + (uint32_t)op->more_count; i++) {
        uint32_t entry = hd_wait_at(op, i);
        if (entry < wave->timed->first_order_entry &&
            hd_scoreboard_loading(&wave->board, entry) & split->lanes)
            return true;
    }
    return false;
}

/* With cu.memory_order=drained, a split that spins on memory could for ever hold up the accesses of
 * the split that it waits for. So a starved split may replace wave->next, unless that has waited
 * even longer. `ready` is when wave->next can issue; returns when the chosen split can. */
static HD_NOINLINE hd_ready_time prefer_starved(const hd_cu *cu, hd_cu_wave *wave,
                                                hd_ready_time ready)
{
    hd_split *starved = NULL;
    for (unsigned i = 0; i < wave->wave.split_count; i++) {
        hd_split *split = &wave->wave.splits[i];
        if (split->state == HD_SPLIT_RUNNING && hd_cu_is_starved(cu, split->ready) &&
            (!starved || split->ready < starved->ready) && !wave->ops[split->pc].pure &&
            !awaits_own_load(wave, split))
            starved = split;
    }
    if (!starved || (!(ready & HD_UNKNOWN) && wave->next->ready < starved->ready))
        return ready;
    wave->next = starved;
    return hd_split_ready(wave, starved);
}

static HD_NOINLINE hd_ready_time choose_split(hd_cu *cu, hd_cu_wave *wave)
{
    hd_split *first = wave->wave.splits, *end = first + wave->wave.split_count;
    hd_split *in_turn = hd_takes_turns(cu) ? hd_split_in_turn(cu, wave) : NULL;
    if (in_turn) {
        first = in_turn;
        end = in_turn + 1;
    }
    hd_scoreboard_set_by_lane(&wave->board, wave->wave.split_count > 1);
    hd_ready_time soonest = UINT64_MAX;
    for (hd_split *split = first; split < end; split++) {
        if (split->state != HD_SPLIT_RUNNING)
            continue;
        hd_icache_await(cu, wave, split);
        hd_ready_time ready = hd_split_ready(wave, split);
        if (ready < soonest) {
            soonest = ready;
            wave->next = split;
        }
    }
    if (HD_UNLIKELY(wave->board.by_lane) && cu->config->cu_memory_order)
        soonest = prefer_starved(cu, wave, soonest);
    if (HD_UNLIKELY(cu->fetcher) && soonest != UINT64_MAX)
        soonest = hd_fetch_await(cu, wave, soonest);
    return soonest;
}

/* Tells a CU that is not plain of the wave's new time. */
static HD_NOINLINE void move_in_wheel(hd_cu *cu, hd_cu_wave *wave)
{
    unsigned slot = wave->wave.slot;
    cu->issue.ready &= ~hd_bit(slot);
    hd_wheel_remove(&cu->issue.wheel, hd_bit(slot), wave->bucket);
    if (wave->ready & HD_UNKNOWN)
        return;
    cu->issue.wants[hd_pipe_unit(cu->issue.pipe_of[slot])] &= ~hd_bit(slot);
    hd_want_pipe(cu, wave, slot, &wave->ops[wave->next->pc]);
    hd_cycle due = hd_ready_cycle(wave->ready);
    if (due <= cu->now)
        cu->issue.ready |= hd_bit(slot);
    else
        wave->bucket = hd_wheel_add(&cu->issue.wheel, hd_bit(slot), cu->now, due);
}

static HD_ALWAYS_INLINE void reschedule(hd_cu *cu, hd_cu_wave *wave)
{
    hd_split *only = wave->wave.splits;
    hd_ready_time soonest = 0;
    if (HD_LIKELY(wave->wave.split_count == 1 && only->state == HD_SPLIT_RUNNING)) {
        wave->board.by_lane = false;
        wave->next = only;
        hd_icache_await(cu, wave, only);
        soonest = hd_max(hd_scoreboard_all(&wave->board, &wave->ops[only->pc]), only->ready);
        if (HD_UNLIKELY(cu->fetcher))
            soonest = hd_fetch_await(cu, wave, soonest);
    } else if (wave->wave.split_count <= 1) {
        wave->board.by_lane = false;
        soonest = UINT64_MAX;
    } else {
        soonest = choose_split(cu, wave);
    }
    wave->ready = hd_max(soonest, hd_ready_at(wave->slots_end, HD_STALL_DEPENDENCY));
    if (HD_LIKELY(soonest != UINT64_MAX)) {
        const hd_split *next = wave->next;
        uint32_t watch_pc = hd_min(next->stop_pc > next->pc ? next->stop_pc : HD_NO_PC,
                                   cu->fetcher ? HD_NO_PC : wave->fetch_watch);
        wave->watch_pc = wave->board.by_lane ? 0 : watch_pc;
        cu->issue.timetable.places[wave->place].op = &wave->ops[next->pc];
    }
    if (HD_LIKELY(cu->issue.plain_loop))
        cu->issue.timetable.changed_waves |= hd_bit(wave->place);
    else
        move_in_wheel(cu, wave);
}

void hd_issue_reschedule(hd_cu *cu, hd_cu_wave *wave)
{
    reschedule(cu, wave);
}

void hd_issue_settle(hd_cu *cu, hd_cu_wave *wave)
{
    const hd_wave *lanes = &wave->wave;
    uint32_t joins = lanes->used_joins;
    if (joins || lanes->split_count > 1 || !lanes->live) {
        hd_wave_settle(&wave->wave);
        if (HD_UNLIKELY(cu->fetcher) && joins & ~lanes->used_joins)
            hd_fetch_flush(cu, wave);
        if (wave->board.by_lane && lanes->split_count == 1 && hd_takes_turns(cu))
            hd_split_in_turn(cu, wave); /* the last path, too, starts only now */
    }
    hd_issue_reschedule(cu, wave);
    if (lanes->live)
        return;
    hd_cu_traffic *traffic = hd_traffic_of(lanes->block->grid, cu->index);
    if (traffic)
        hd_traffic_end_wave(traffic, &wave->wave);
    if (!wave->loads)
        hd_blocks_retire_wave(cu, wave);
}

static HD_ALWAYS_INLINE void catch_up(hd_cu_wave *wave, hd_split *split, uint32_t other_ops)
{
    hd_count_issued_ops(wave, split, other_ops, hd_count_bits(split->lanes));
    if (split->pc == split->done_pc)
        return;
    const hd_lane_build *build = wave->wave.code->lanes;
    if (HD_LIKELY(hd_warp_lanes(split->lanes, 0)))
        build->run(&wave->wave, 0, hd_warp_lanes(split->lanes, 0), split->done_pc, split->pc);
    if (HD_UNLIKELY(hd_warp_lanes(split->lanes, 1)))
        build->run(&wave->wave, 1, hd_warp_lanes(split->lanes, 1), split->done_pc, split->pc);
    split->done_pc = split->pc;
}

void hd_issue_catch_up(hd_cu_wave *wave, hd_split *split)
{
    if (HD_UNLIKELY(wave->ops->is_amd))
        hd_issue_catch_up_amd(wave, split);
    else
        catch_up(wave, split, 0);
}

static HD_ALWAYS_INLINE void move_on(hd_cu *cu, hd_cu_wave *wave, hd_split *split)
{
    split->ready = hd_ready_at(cu->now + 1, HD_STALL_DEPENDENCY);
    if (HD_LIKELY(split->pc != split->stop_pc)) {
        reschedule(cu, wave);
        return;
    }
    hd_issue_catch_up(wave, split);
    hd_issue_settle(cu, wave);
}

void hd_cu_move_on(hd_cu *cu, hd_cu_wave *wave, hd_split *split)
{
    move_on(cu, wave, split);
}

void hd_cu_end_pure(hd_cu *cu, hd_cu_wave *wave, const hd_timed_op *op)
{
    hd_split *split = wave->next;
    split->pc++;
    if (op->weight > 1)
        hd_take_slots(cu, wave, cu->now + op->wave_cycles);
    hd_scoreboard_write(&wave->board, op->result, split->lanes, hd_ready_at(cu->now, 0) + op->delay,
                        cu->now);
    if (!op->is_amd) {
        move_on(cu, wave, split);
        return;
    }
    split->ready = hd_ready_at(cu->now + op->wave_cycles, HD_STALL_DEPENDENCY);
    hd_issue_reschedule(cu, wave);
}

/* Takes the split past a memory op. Most waves can go on as they do after a pure op. */
static HD_ALWAYS_INLINE void end_access(hd_cu *cu, hd_cu_wave *wave, hd_split *split,
                                        const hd_timed_op *op)
{
    uint32_t pc = op->next_pc;
    if (HD_UNLIKELY(pc >= wave->watch_pc || !cu->issue.plain_loop)) {
        hd_split_jump(split, split->pc + 1);
        hd_cu_move_on(cu, wave, split);
        return;
    }
    hd_split_jump(split, pc);
    split->ready = hd_ready_at(cu->now + 1, HD_STALL_DEPENDENCY);
    wave->ready = hd_max(hd_scoreboard_inline(wave->board.ready, op + 1),
                         hd_ready_at(wave->slots_end, HD_STALL_DEPENDENCY));
    cu->issue.timetable.places[wave->place].op = op + 1;
    cu->issue.timetable.changed_waves |= hd_bit(wave->place);
}

HD_NOINLINE void hd_cu_issue_impure(hd_cu *cu, hd_cu_wave *wave, const hd_timed_op *op)
{
    hd_split *split = wave->next;
    const uint32_t *first_row = wave->wave.code->row_order.first;
    if (HD_UNLIKELY(first_row != NULL))
        hd_host_prefetch_rows(wave, first_row[split->done_pc] + HD_ROWS_AHEAD,
                              first_row[split->pc + 1] + HD_ROWS_AHEAD);
    catch_up(wave, split, 1);
    const hd_step *step = &wave->wave.code->steps[split->pc];
    hd_lanes active = hd_split_active(&wave->wave, split);
    cu->effects.progressed |= op->progresses;

    if (hd_is_lane_access(step->route, step->aligned)) {
        hd_lsu_issue(cu, wave, split->pc, active);
        end_access(cu, wave, split, op);
    } else if (step->route == HD_ROUTE_BRANCH) {
        hd_cu_branch(cu, wave, split, active);
        return;
    } else if (!step->aligned) {
        hd_cu_control(cu, wave, split, active);
    } else {
        hd_tensor_issue(cu, wave, split);
    }
    if (op->uses_lsu) {
        /* Several sub-cores may join the plain pipe's queue in one cycle, which keeps it fair. */
        hd_issue_open_pipes(
            cu, cu->now + (cu->detailed && (hd_lsu_has_queues(cu) || cu->config->cu_issue_period)));
        /* The next scheduler goes first next time, so that none is starved of the shared pipe. */
        cu->issue.first_scheduler =
            wave->scheduler + 1U < cu->issue.scheduler_count ? wave->scheduler + 1 : 0;
    }
}

uint64_t hd_issue_upcoming_waves(const hd_cu *cu)
{
    uint64_t waves = cu->issue.ready;
    if (cu->issue.plain_loop) {
        unsigned count = cu->issue.scheduler_count, width = HD_MAX_WAVES / count;
        for (unsigned i = 0; i < count; i++)
            waves |= hd_slots_of(cu->issue.awake >> i * width & hd_low_bits(width), i, count);
        return waves;
    }
    HD_FOR_EACH_BIT (bucket, cu->issue.wheel.occupied)
        waves |= cu->issue.wheel.waves[bucket];
    return hd_lsu_is_blocked(cu) ? waves & ~cu->issue.wants[HD_UNIT_GLOBAL] : waves;
}

/* mbarriers.c: an op on an mbarrier takes shared memory's pipe like any access. A sleeping split is
 * due in no cycle, so it costs nothing until its phase completes or the CU's alarm rings. */
#include "gpu/cu/mbarriers.h"

#include "exec/traffic.h"
#include "gpu/cu/alarms.h"
#include "gpu/cu/cluster/cluster.h"
#include "gpu/cu/issue/issue.h"
#include "gpu/cu/lsu/spaces.h"

static hd_ready_time wake_at(hd_cycle cycle)
{
    return hd_ready_at(cycle, HD_STALL_MBARRIER);
}

/* An alarm that outlived its sleepers would make an idle CU seem busy, so the last one cancels it.
 */
static void reschedule(hd_cu *cu, uint64_t woken)
{
    HD_FOR_EACH_BIT (slot, woken) {
        const hd_wave *wave = &cu->waves[slot]->wave;
        if (!(wave->block->timed_sleepers >> wave->first_warp & 1))
            cu->timed_sleepers &= ~hd_bit(slot);
        hd_issue_reschedule(cu, cu->waves[slot]);
    }
    if (woken && !cu->timed_sleepers)
        hd_cu_cancel_alarm(cu, HD_ALARM_SLEEPERS);
}

void hd_cu_signal_mbarrier(hd_cu *cu, hd_block *block, uint32_t at, hd_mbarrier_signal signal,
                           hd_cycle visible, const hd_fault *origin)
{
    hd_fault now = *origin;
    now.cycle = cu->now;
    hd_ready_time ready = wake_at(visible + cu->config->cu_wake_cycles);
    reschedule(cu, hd_signal_mbarrier(block, at, signal, ready, &cu->effects, &now));
}

void hd_cu_time_out_sleepers(hd_cu *cu)
{
    uint64_t next = UINT64_MAX, woken = 0;
    HD_FOR_EACH_BIT (slot, cu->timed_sleepers)
        woken |= hd_time_out_sleepers(cu->waves[slot]->wave.block, wake_at(cu->now),
                                      wake_at(cu->now), &next);
    HD_FOR_EACH_BIT (slot, woken)
        cu->waves[slot]->counters[HD_MBARRIER_TIMEOUTS]++;
    reschedule(cu, woken);
    if (next != UINT64_MAX)
        hd_cu_set_alarm(cu, HD_ALARM_SLEEPERS, hd_ready_cycle(next));
}

/* Returns when a warp's access is done. */
static hd_cycle time_access(hd_cu *cu, hd_cu_wave *wave, const hd_part *part, uint32_t passes)
{
    wave->counters[HD_SHARED_ACCESSES]++;
    return hd_lsu_time_shared(cu, wave, part->pc, passes,
                              sizeof(hd_mbarrier) * hd_count_bits(part->lanes));
}

static void send(const hd_mbarrier_op *op, uint32_t address, hd_mbarrier_signal signal,
                 const hd_fault *origin)
{
    hd_cluster_signal(op->executor, op->part.wave->block, address, signal, origin);
}

static void run_part(hd_cu *cu, hd_cu_wave *wave, hd_part part)
{
    uint32_t lanes = hd_count_bits(part.lanes);
    uint32_t passes = hd_mbarrier_passes(&part);
    hd_cycle done = time_access(cu, wave, &part, passes);
    hd_cu_traffic *traffic = hd_traffic_of(wave->wave.block->grid, cu->index);
    if (traffic)
        traffic->counts.passes += passes;
    /* The lanes' updates are applied in turn, which holds the pipe but delays no result. */
    hd_lsu_book_shared(cu, (lanes - 1) * cu->config->cu_mbarrier_cycles / HD_WARP_LANES);
    hd_mbarrier_op op = {
        part, &cu->effects, cu->now, wake_at(done + cu->config->cu_wake_cycles), send, cu};
    wave->counters[HD_MBARRIER_ARRIVALS] += hd_mbarrier_arrives(&part) ? lanes : 0;
    HD_CU_TRACE(cu, SYNC, "wave %u pc %u: %s", wave->wave.slot, part.pc,
                hd_op_table[part.op->code].name);
    reschedule(cu, hd_run_mbarrier_op(&op));
    hd_results_at(cu, wave, part.op, hd_wave_lanes(part.lanes, part.warp),
                  hd_ready_at(done, HD_STALL_SHARED));
}

void hd_cu_mbarrier_op(hd_cu *cu, hd_cu_wave *wave, const hd_control_op *op)
{
    for (unsigned warp = 0; warp < wave->wave.warps; warp++) {
        uint32_t lanes = hd_warp_lanes(op->active, warp);
        if (lanes)
            run_part(cu, wave, hd_part_of(&wave->wave, op->split->pc, warp, lanes));
    }
    hd_split_jump(op->split, op->split->pc + 1);
}

void hd_cu_mbarrier_wait(hd_cu *cu, hd_cu_wave *wave, const hd_control_op *op)
{
    hd_split *split = op->split;
    unsigned warp = hd_first_bit(op->active) / HD_WARP_LANES;
    hd_part part = hd_part_of(&wave->wave, split->pc, warp, hd_warp_lanes(op->active, warp));
    hd_cycle done = time_access(cu, wave, &part, hd_mbarrier_passes(&part));
    hd_cycle deadline =
        done + hd_try_wait_cycles(op, cu->config->cu_try_wait_cycles, cu->config->gpu_clock_mhz);
    if (!hd_run_mbarrier_wait(op, wake_at(deadline))) {
        hd_results_at(cu, wave, part.op, op->active, hd_ready_at(done, HD_STALL_SHARED));
        hd_split_jump(split, split->pc + 1);
        return;
    }
    /* However soon the phase completes, the answer comes no sooner than a test's would. */
    hd_results_at(cu, wave, part.op, op->active, wake_at(done));
    wave->counters[HD_MBARRIER_SLEEPS]++;
    HD_CU_TRACE(cu, SYNC, "wave %u pc %u: sleeps on an mbarrier", wave->wave.slot, split->pc);
    if (split->state == HD_SPLIT_AWAITING) {
        cu->timed_sleepers |= hd_bit(wave->wave.slot);
        hd_cu_set_alarm(cu, HD_ALARM_SLEEPERS, deadline);
    }
}

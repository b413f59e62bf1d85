/* control.c: the timing of everything that is neither arithmetic nor a memory access. */
#include "exec/collective.h"
#include "exec/control_ops.h"
#include "exec/register_pool.h"
#include "gpu/cu/cluster/cluster.h"
#include "gpu/cu/dependency.h"
#include "gpu/cu/fetch/fetch.h"
#include "gpu/cu/issue/issue_op.h"
#include "gpu/cu/issue/turns.h"
#include "gpu/cu/lsu/tma/tma.h"
#include "gpu/cu/mbarriers.h"
#include "gpu/cu/tensor/tensor.h"

/* When the op after a branch that is not taken can issue. */
static hd_ready_time after_branch(const hd_cu *cu)
{
    return hd_ready_at(cu->now + cu->config->cu_branch_cycles, HD_STALL_DEPENDENCY);
}

/* Times a branch; the caller then executes it. A wave that spins becomes the youngest, so that the
 * wave that it waits for is picked first. */
static HD_ALWAYS_INLINE void time_branch(hd_cu *cu, hd_cu_wave *wave, hd_split *split,
                                         hd_lanes taken)
{
    split->ready = taken ? hd_ready_at(cu->now, 0) + wave->ops[split->pc].delay : after_branch(cu);
    if (HD_UNLIKELY(cu->fetcher) && taken)
        hd_fetch_flush(cu, wave);
    bool spins = taken && hd_split_op(&wave->wave, split)->flags &
                              (HD_FLAG_CLOSES_WAIT_LOOP | HD_FLAG_POLLS);
    if (spins)
        hd_issue_make_youngest(cu, wave);
    if (HD_UNLIKELY(wave->board.by_lane) && taken)
        hd_offer_turn(cu, wave, spins);
    wave->counters[HD_BRANCHES]++;
}

static uint64_t exit_lanes(hd_cu *cu, hd_cu_wave *wave, const hd_control_op *op)
{
    uint64_t woken =
        hd_run_exit(op, hd_ready_at(cu->now + cu->config->latency_barrier, HD_STALL_BARRIER));
    if (!wave->wave.live) {
        wave->counters[HD_WAVE_CYCLES] += cu->now - wave->started;
        cu->per_kernel[wave->kernel].live_waves--;
        cu->per_kernel[wave->kernel].start_sum -= wave->started;
    }
    if (HD_UNLIKELY(wave->wave.code->program->uses_cluster_barrier))
        woken |= hd_cluster_update_barrier(cu, wave->wave.block);
    if (HD_UNLIKELY(wave->wave.code->program->uses_tensor_memory) && !wave->wave.block->live_warps)
        woken |= hd_tmem_serve_blocks(cu);
    return woken;
}

/* Arrives at a barrier, and returns the waves woken. Arrivals queue: a CU takes one at a time. */
static uint64_t arrive(hd_cu *cu, hd_cu_wave *wave, const hd_control_op *op, hd_ready_time done)
{
    uint32_t pc = op->split->pc;
    hd_cycle start = hd_max(cu->now, cu->issue.barrier_free);
    if (hd_split_op(op->wave, op->split)->code == HD_OP_BAR_ARRIVE) /* only its waiters see this */
        done += hd_ready_at(cu->config->cu_arrive_cycles, 0);
    cu->effects.stopped = false;
    uint64_t woken = hd_run_barrier(op, done + hd_ready_at(start - cu->now, 0));
    if (cu->effects.stopped)
        return 0;
    wave->counters[HD_BARRIER_ARRIVALS]++;
    HD_TRACE(&cu->trace, SYNC, cu->now, cu->index, "wave %u pc %u: arrives at a barrier",
             wave->wave.slot, pc);
    cu->issue.barrier_free = start + cu->config->cu_barrier_cycles;
    return woken;
}

static void run_collective(hd_cu *cu, hd_cu_wave *wave, hd_split *split, hd_lanes active,
                           hd_ready_time done)
{
    const hd_op *op = hd_split_op(&wave->wave, split);
    if (hd_op_table[op->code].unit == HD_UNIT_SHARED) {
        uint32_t passes = wave->ops[split->pc].interval * wave->wave.warps;
        done += hd_ready_at(hd_lsu_book_shared(cu, passes) - cu->now, 0);
    }
    if (hd_collective_try(&wave->wave, split, active)) {
        hd_results_at(cu, wave, op, split->lanes, done);
        hd_split_resume(split, op->result_count ? split->ready : done);
    } else {
        hd_collective_wait(&wave->wave, split, active,
                           hd_ready_at(hd_ready_cycle(done), HD_STALL_BARRIER));
    }
}

/* Returns the waves that the op has woken. */
static uint64_t dispatch(hd_cu *cu, hd_cu_wave *wave, hd_split *split, hd_lanes active)
{
    const hd_step *step = &wave->wave.code->steps[split->pc];
    hd_control_op op = {&wave->wave, split, active, &cu->effects, cu->now};
    hd_ready_time done = hd_ready_at(cu->now, 0) + wave->ops[split->pc].delay;
    if (step->route == HD_ROUTE_EXIT)
        split->ready = after_branch(cu);
    if (!active && step->route != HD_ROUTE_INDIRECT) {
        hd_split_jump(split, split->pc + 1);
        return 0;
    }
    switch ((hd_route)step->route) {
    case HD_ROUTE_INDIRECT:
        time_branch(cu, wave, split, active);
        wave->counters[HD_DIVERGENT_BRANCHES] += hd_run_indirect_branch(&op);
        break;
    case HD_ROUTE_EXIT:
        return exit_lanes(cu, wave, &op);
    case HD_ROUTE_BARRIER:
        return arrive(cu, wave, &op, done);
    case HD_ROUTE_WARPGROUP:
        return hd_tensor_issue_group(cu, wave, &op);
    case HD_ROUTE_TENSOR_MEMORY:
        return hd_tensor_issue_tmem_op(cu, wave, &op);
    case HD_ROUTE_TRAP:
        hd_run_trap(&op);
        break;
    case HD_ROUTE_SLEEP:
        hd_split_resume(split,
                        hd_ready_at(cu->now + 1 + hd_sleep_cycles(&op, cu->config->gpu_clock_mhz),
                                    HD_STALL_SLEEP));
        break;
    case HD_ROUTE_STATE:
        hd_run_state_read(&op, cu->config->gpu_clock_mhz);
        hd_results_at(cu, wave, step->op, active, done);
        break;
    case HD_ROUTE_COLLECTIVE:
        run_collective(cu, wave, split, active, done);
        break;
    case HD_ROUTE_COPY_COMMIT:
        hd_lsu_commit_copies(cu, wave);
        hd_split_jump(split, split->pc + 1);
        break;
    case HD_ROUTE_COPY_WAIT: /* the scoreboard has done the waiting */
        hd_split_jump(split, split->pc + 1);
        break;
    case HD_ROUTE_MBARRIER:
        hd_cu_mbarrier_op(cu, wave, &op);
        break;
    case HD_ROUTE_MBARRIER_WAIT:
        hd_cu_mbarrier_wait(cu, wave, &op);
        break;
    case HD_ROUTE_REGISTERS:
        return hd_run_set_registers(&op, done);
    case HD_ROUTE_CLUSTER:
        return hd_cluster_issue(cu, wave, &op);
    case HD_ROUTE_BULK:
        hd_tma_issue(cu, wave, &op);
        break;
    case HD_ROUTE_DEPENDENCY:
        hd_cu_grid_dependency(&op, done);
        break;
    case HD_ROUTE_FENCE:
    case HD_ROUTE_SERVICE:
        hd_lsu_fence(cu, wave, split);
        break;
    case HD_ROUTE_PURE: /* issue.c sends these elsewhere */
    case HD_ROUTE_BRANCH:
    case HD_ROUTE_MATRIX:
    case HD_ROUTE_AMD:
    case HD_MEMORY_ROUTES:
        __builtin_unreachable();
    }
    return 0;
}

void hd_cu_branch(hd_cu *cu, hd_cu_wave *wave, hd_split *split, hd_lanes taken)
{
    time_branch(cu, wave, split, taken);
    wave->counters[HD_DIVERGENT_BRANCHES] +=
        hd_wave_branch(&wave->wave, split, taken, cu->config->cu_rejoin_patience);
    if (wave->wave.split_count == 1 && split->pc != split->stop_pc)
        hd_issue_reschedule(cu, wave);
    else
        hd_issue_settle(cu, wave);
}

void hd_cu_control(hd_cu *cu, hd_cu_wave *wave, hd_split *split, hd_lanes active)
{
    split->ready = hd_ready_at(cu->now + 1, HD_STALL_DEPENDENCY);
    uint64_t woken = dispatch(cu, wave, split, active);
    HD_FOR_EACH_BIT (slot, woken | hd_bit(wave->wave.slot))
        hd_issue_settle(cu, cu->waves[slot]);
}

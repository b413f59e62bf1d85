#include "exec/control_ops.h"

#include "exec/amd.h"

enum { POLL_IMPATIENCE = 1024 }; /* a polling loop may want a lock that waiting lanes hold */

/* Code from before sm_70 cannot gather lanes that have run ahead, since on those GPUs none do. So
 * its lanes are released from a join only when the wave would otherwise hang. */
enum { LOCKSTEP_PATIENCE = 1 << 28 };

void hd_raise_in(const hd_control_op *op, hd_status status, hd_lanes lanes)
{
    hd_fault fault = hd_fault_at(status, op->wave, hd_first_bit(lanes), op->split->pc);
    fault.cycle = op->now;
    hd_raise(op->effects, fault);
}

void hd_run_trap(const hd_control_op *op)
{
    bool is_multimem = hd_split_op(op->wave, op->split)->mods.variant == HD_TRAP_MULTIMEM;
    hd_lanes lanes = op->active & hd_issued_lanes(op->wave, op->split); /* EXEC may be empty */
    hd_fault fault = hd_fault_at(is_multimem ? HD_ERR_ILLEGAL_ADDRESS : HD_ERR_TRAP, op->wave,
                                 hd_first_bit(lanes ? lanes : op->active), op->split->pc);
    fault.cycle = op->now;
    if (is_multimem)
        fault.cause = "illegal address: a multimem instruction needs the address of a multicast "
                      "object, and a system with one GPU has none";
    hd_raise(op->effects, fault);
}

bool hd_wave_branch(hd_wave *wave, hd_split *split, hd_lanes taken, uint32_t patience)
{
    const hd_op *op = hd_split_op(wave, split);
    uint32_t pc = split->pc;
    bool diverges = taken && taken != split->lanes;
    if (HD_UNLIKELY(op->flags & HD_FLAG_CLOSES_WAIT_LOOP)) {
        wave->iterated_twice |= wave->iterated_once & taken;
        wave->iterated_once |= taken;
        if (op->flags & HD_FLAG_AWAITS_MBARRIER)
            wave->retrying |= wave->failed_wait & taken;
    }
    if (diverges) {
        hd_wave_open_join(wave, split, op->rejoin);
        hd_split_jump(hd_wave_peel(wave, split, taken), op->target);
    }
    hd_split_jump(split, taken && !diverges ? op->target : pc + 1);

    if (wave->used_joins && wave->at_joins && taken && op->target <= pc) {
        wave->impatience += op->flags & HD_FLAG_POLLS ? POLL_IMPATIENCE : 1;
        if (wave->code->program->assumes_lockstep)
            patience = LOCKSTEP_PATIENCE;
        if (wave->impatience >= patience) {
            wave->impatience = 0;
            hd_wave_release_joins(wave);
        }
    }
    return diverges;
}

static uint32_t first_source(const hd_wave *wave, const hd_step *step, unsigned lane)
{
    const uint32_t *row = hd_row(&wave->banks[lane / HD_WARP_LANES], step->sources[0]);
    return row[lane % HD_WARP_LANES];
}

bool hd_run_indirect_branch(const hd_control_op *op)
{
    hd_wave *wave = op->wave;
    hd_split *split = op->split;
    const hd_step *step = &wave->code->steps[split->pc];
    hd_lanes taken = op->active, wild = 0;
    HD_FOR_EACH_BIT (lane, taken)
        wild |= (hd_lanes)(first_source(wave, step, lane) >= wave->code->program->op_count) << lane;
    if (wild) {
        hd_raise_in(op, HD_ERR_ILLEGAL_INSTRUCTION, wild);
        return false;
    }

    /* Lanes that go together now may still return from a recursive call at different times. */
    hd_wave_open_join(wave, split, hd_split_op(wave, split)->rejoin);
    uint32_t last_target = split->pc + 1;
    bool diverged = false;
    while (taken) {
        uint32_t target = first_source(wave, step, hd_first_bit(taken));
        hd_lanes together = 0;
        HD_FOR_EACH_BIT (lane, taken)
            together |= (hd_lanes)(first_source(wave, step, lane) == target) << lane;
        taken &= ~together;
        if (together == split->lanes) {
            last_target = target;
            break;
        }
        diverged = true;
        hd_split_jump(hd_wave_peel(wave, split, together), target);
    }
    hd_split_jump(split, last_target);
    return diverged;
}

void hd_run_state_read(const hd_control_op *op, uint32_t clock_mhz)
{
    const hd_step *step = &op->wave->code->steps[op->split->pc];
    uint64_t time = step->op->code == HD_OP_TIMER ? op->now * 1000 / clock_mhz : op->now;
    for (unsigned warp = 0; warp < op->wave->warps; warp++) {
        void *row = hd_row(&op->wave->banks[warp], step->result);
        uint32_t lanes = hd_warp_lanes(op->active, warp);
        HD_FOR_EACH_BIT (lane, lanes)
            hd_set_lane(row, lane, step->result_class == HD_CLASS_WORD ? 4 : 8,
                        step->op->code == HD_OP_ACTIVEMASK ? lanes : time);
    }
    hd_split_jump(op->split, op->split->pc + 1);
}

hd_cycle hd_sleep_cycles(const hd_control_op *op, uint32_t clock_mhz)
{
    enum { LONGEST_SLEEP_NS = 1000000 }; /* the PTX manual's limit for nanosleep */
    const hd_step *step = &op->wave->code->steps[op->split->pc];
    uint64_t ns = 0;
    HD_FOR_EACH_BIT (lane, op->active)
        ns = hd_max(ns, first_source(op->wave, step, lane));
    return hd_min(ns, LONGEST_SLEEP_NS) * clock_mhz / 1000;
}

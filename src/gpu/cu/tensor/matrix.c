/* matrix.c: issues the ops that a whole warp does as one, and times the tensor unit. */
#include "exec/matrix.h"
#include "gpu/cu/issue/issue_op.h"
#include "gpu/cu/tensor/tensor.h"

static uint32_t tensor_cycles(const hd_config *config, const hd_product *product)
{
    hd_mma mma = product->mma;
    if (mma.a == HD_ELEMENT_F64)
        return hd_ceil_div(product->products, config->tensor_f64_fmas);
    uint32_t cycles = hd_ceil_div(product->products * hd_mma_bits(mma) / 16, config->tensor_fmas);
    return mma.d == HD_ELEMENT_F32 && !mma.scales ? cycles * config->tensor_f32_slowdown : cycles;
}

/* `multiply` and `transpose` each execute an op, and return when its results are ready. */

static hd_ready_time multiply(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, unsigned warp,
                              hd_cycle *pipe_free)
{
    const hd_product *product = hd_matrix_multiply(&wave->wave, pc, warp);
    uint32_t cycles = tensor_cycles(cu->config, product);
    wave->counters[HD_TENSOR_INSTRUCTIONS]++;
    wave->counters[HD_TENSOR_FMAS] += product->products;
    wave->counters[HD_TENSOR_CYCLES] += cycles;
    *pipe_free += cycles;
    return hd_ready_at(*pipe_free + cu->config->tensor_latency, HD_STALL_DEPENDENCY);
}

static hd_ready_time transpose(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, unsigned warp)
{
    const hd_timed_op *timed = &wave->ops[pc];
    hd_part part = hd_part_of(&wave->wave, pc, warp, UINT32_MAX);
    hd_matrix_transpose(&part);
    return hd_ready_at(hd_lsu_book_shared(cu, timed->interval), 0) + timed->delay;
}

static void run(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, hd_lanes lanes)
{
    const hd_step *step = &wave->wave.code->steps[pc];
    hd_cycle tensor_free = cu->now;
    for (unsigned warp = 0; lanes; warp++, lanes >>= HD_WARP_LANES) {
        uint32_t active = hd_step_lanes(step, &wave->wave.banks[warp], (uint32_t)lanes);
        if (!active)
            continue;
        if (step->route == HD_ROUTE_SHARED_OP) {
            hd_lsu_shared_op(cu, wave, pc, warp, active);
            continue;
        }
        hd_ready_time ready = 0;
        if (step->op->code == HD_OP_TMEM_LD || step->op->code == HD_OP_TMEM_ST)
            ready = hd_tmem_issue_access(cu, wave, pc, warp, &tensor_free);
        else if (step->op->code == HD_OP_MOVM)
            ready = transpose(cu, wave, pc, warp);
        else
            ready = multiply(cu, wave, pc, warp, &tensor_free);
        hd_results_at(cu, wave, step->op, hd_wave_lanes(active, warp), ready);
    }
    if (tensor_free > cu->now)
        hd_issue_hold_pipe(cu, wave, HD_UNIT_TENSOR, tensor_free);
}

void hd_tensor_host_prefetch(const hd_cu_wave *wave, uint32_t pc)
{
    enum { MOST_ENTRIES = 64 };
    uint32_t first = wave->wave.code->row_order.first[pc];
    hd_host_prefetch_rows(wave, first, first + HD_ROWS_AHEAD);
    /* The scoreboard ends with the entries of the 64-bit registers and of the copies. */
    const hd_timed_code *timed = wave->timed;
    uint32_t last = hd_min(timed->entries - timed->first_entry[HD_CLASS_DOUBLE], MOST_ENTRIES);
    hd_host_prefetch(wave->board.ready + timed->entries - last, last * sizeof(hd_ready_time));
    if (hd_has_copies(timed)) {
        hd_host_prefetch(wave->copies, HD_TWO_HOST_LINES);
        hd_host_prefetch(hd_loading_lanes(&wave->board) + timed->first_copy_entry,
                         HD_TWO_HOST_LINES);
    }
}

/* If the op at pc is an ldmatrix, prefetches its lines for the host while other waves issue. */
static void host_prefetch_tiles(const hd_wave *wave, uint32_t pc)
{
    const hd_step *step = &wave->code->steps[pc];
    if (step->route != HD_ROUTE_SHARED_OP)
        return;
    const uint32_t *addresses = hd_row(wave->banks, step->sources[0]);
    uint32_t offset = hd_shared_displacement(wave->block, step->op->offset);
    uint32_t size = wave->block->grid->shared_bytes;
    const uint8_t *shared = wave->block->shared;
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane++)
        __builtin_prefetch(shared + hd_min(addresses[lane] + offset, size));
}

void hd_tensor_issue(hd_cu *cu, hd_cu_wave *wave, hd_split *split)
{
    uint32_t pc = split->pc;
    const hd_step *step = &wave->wave.code->steps[pc];
    bool orders = step->op->unit == HD_UNIT_BRANCH;              /* a fence, a commit or a wait */
    if (HD_LIKELY(split->lanes == wave->wave.live && !orders)) { /* no lanes to wait for */
        run(cu, wave, pc, split->lanes);
        host_prefetch_tiles(&wave->wave, pc + 1);
        hd_split_jump(split, pc + 1);
        hd_cu_move_on(cu, wave, split);
        return;
    }
    hd_lanes here = hd_matrix_gather(&wave->wave, split);
    hd_ready_time ready = hd_ready_at(cu->now + 1, HD_STALL_DEPENDENCY);
    if (here && !orders)
        run(cu, wave, pc, here);
    else if (here & hd_split_active(&wave->wave, split))
        ready = hd_tensor_order_products(cu, wave, step->op);
    hd_matrix_resume(&wave->wave, here, ready);
    hd_issue_settle(cu, wave);
}

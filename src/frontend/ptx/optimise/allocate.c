/* allocate.c: linear-scan register allocation (Poletto and Sarkar, 1999), with no spilling: there
 * are as many registers as needed, but each costs room in the host's caches for every wave.
 *
 * Op i reads at time 2i and writes at 2i + 1, so a result may take the register of a source that
 * dies there. The register freed last is used first, which makes most moves vanish.
 *
 * The temporaries (see hd_operand) are also numbered among themselves, by a second scan. */
#include "base/bits.h"
#include "frontend/flow/flow.h"
#include "frontend/ptx/optimise/passes.h"

/* A loaded value that is never read keeps its register for this many ops. Otherwise the next op to
 * write that register would have to wait for the load. */
enum { LOAD_SHADOW = 32 };

typedef struct {
    uint32_t start, end;
    bool used;
} interval;

static void cover(interval *span, uint32_t time)
{
    span->start = span->used ? (uint32_t)hd_min(span->start, time) : time;
    span->end = (uint32_t)hd_max(span->end, time);
    span->used = true;
}

static void cover_op(const hd_ir_function *f, interval *intervals, uint32_t at,
                     const hd_liveness *live_after)
{
    hd_ir_op *op = &f->ops.items[at];
    for (unsigned k = 0; k <= op->source_count; k++)
        if (hd_is_register(*hd_ir_input(op, k)))
            cover(&intervals[hd_ir_input(op, k)->index], 2 * at);
    for (unsigned k = 0; k < op->result_count; k++) {
        if (!hd_is_register(op->operands[k]))
            continue;
        uint32_t reg = op->operands[k].index;
        cover(&intervals[reg], 2 * at + 1);
        if ((hd_ir_traits(op) & HD_READS) && !hd_is_live(live_after, reg))
            cover(&intervals[reg], 2 * (uint32_t)hd_min(at + LOAD_SHADOW, f->ops.count - 1) + 1);
    }
}

static interval *find_intervals(hd_ir_function *f)
{
    interval *intervals = HD_NEW(&f->lowering->scratch, interval, f->register_count);
    hd_liveness live = hd_live_walk(f);
    while (hd_live_step(&live)) {
        bool ends_block = live.at + 1 == live.flow.first_op[live.next_block];
        for (uint32_t i = 0; ends_block && i < live.count; i++)
            cover(&intervals[live.members[i]], 2 * live.at + 1);
        cover_op(f, intervals, live.at, &live);
        f->pressure = (uint32_t)hd_max(f->pressure, live.words);
    }
    for (uint32_t block = 0; block < live.flow.block_count; block++) {
        for (hd_span s = hd_list(&live.live_in, block); s.at < s.end; s.at++) {
            cover(&intervals[*s.at], 2 * live.flow.first_op[block]);
            f->lowering->program->reads_unwritten |= block == 0;
        }
    }
    return intervals;
}

/* Returns a number in its class for each virtual register that is used. `counts` are by class. */
static uint32_t *assign(hd_ir_function *f, const interval *intervals, const uint8_t *classes,
                        uint32_t *counts)
{
    hd_scratch *scratch = &f->lowering->scratch;
    hd_edges starts = {0}, ends = {0};
    for (uint32_t reg = 0; reg < f->register_count; reg++) {
        if (intervals[reg].used) {
            HD_PUSH(scratch, &starts, (hd_edge){intervals[reg].start, reg});
            HD_PUSH(scratch, &ends, (hd_edge){intervals[reg].end, reg});
        }
    }
    const uint32_t times = 2 * (uint32_t)f->ops.count;
    hd_lists starting = hd_group(scratch, times, &starts), ending = hd_group(scratch, times, &ends);
    uint32_t *numbers = HD_NEW(scratch, uint32_t, f->register_count);
    hd_indices unused[HD_CLASS_COUNT] = {{0}};
    for (uint32_t time = 0; time < times; time++) {
        for (hd_span s = hd_list(&starting, time); s.at < s.end; s.at++) {
            hd_indices *spare = &unused[classes[*s.at]];
            numbers[*s.at] = spare->count ? spare->items[--spare->count] : counts[classes[*s.at]]++;
        }
        for (hd_span s = hd_list(&ending, time); s.at < s.end; s.at++)
            HD_PUSH(scratch, &unused[classes[*s.at]], numbers[*s.at]);
    }
    return numbers;
}

/* Returns, for each op, the last time at which a temporary that it writes may be read: by
 * the op that ends its run if that reads at issue, and otherwise just before. */
static uint32_t *find_run_ends(hd_ir_function *f)
{
    uint32_t *ends = HD_NEW(&f->lowering->scratch, uint32_t, f->ops.count);
    for (uint32_t at = f->ops.count, end = 0; at-- > 0;) {
        const hd_ir_op *op = &f->ops.items[at];
        ends[at] = hd_ir_is_pure(op) ? end : 0;
        if (!hd_ir_is_pure(op))
            end = op->code < HD_OP_COUNT && hd_op_reads_at_issue(op->code) ? 2 * at : 2 * at - 1;
    }
    return ends;
}

/* Leaves only the temporaries' intervals in use, for the second scan. The values of a copy stay in
 * their registers, since the copy may vanish. */
static void keep_temporaries(hd_ir_function *f, interval *intervals)
{
    for (const hd_ir_op *op = f->ops.items; op < f->ops.items + f->ops.count; op++) {
        const hd_operand *values = op->operands;
        if (hd_ir_is_copy(op) && hd_is_register(values[0]) && hd_is_register(values[1]))
            intervals[values[0].index].used = intervals[values[1].index].used = false;
    }
    const uint32_t *run_ends = find_run_ends(f);
    for (interval *span = intervals; span < intervals + f->register_count; span++) {
        bool begins_with_write = span->start % 2;
        span->used = span->used && begins_with_write && span->end <= run_ends[span->start / 2];
    }
}

_Static_assert(HD_MAX_REGISTERS < UINT16_MAX, "hd_operand.temporary has room for any number");

void hd_allocate_registers(hd_ir_function *f)
{
    const uint8_t *classes = hd_find_classes(f);
    interval *intervals = find_intervals(f);
    const uint32_t *numbers = assign(f, intervals, classes, f->registers);
    keep_temporaries(f, intervals);
    uint32_t counts[HD_CLASS_COUNT] = {0}, *most = f->lowering->program->temporaries;
    const uint32_t *temporaries = assign(f, intervals, classes, counts);
    for (hd_class class = 0; class < HD_CLASS_COUNT; class ++)
        most[class] = (uint32_t)hd_max(most[class], counts[class]);

    for (hd_ir_op *op = f->ops.items; op < f->ops.items + f->ops.count; op++) {
        for (int k = 0, count = op->result_count + op->source_count; k <= count; k++) {
            hd_operand *reg = k < count ? &op->operands[k] : &op->guard;
            if (!hd_is_register(*reg))
                continue;
            reg->temporary = intervals[reg->index].used ? temporaries[reg->index] + 1 : 0;
            reg->index = numbers[reg->index];
        }
        if (hd_ir_is_copy(op) && hd_same_register(op->operands[0], op->operands[1]))
            hd_ir_remove(op);
    }
}

/* interpret.c: runs a block's waves, each for as long as it can go. Like exec/lanes, it is compiled
 * once for each vector width. */
#define XXH_INLINE_ALL /* so that it too has this width, which changes none of its results */
#include <xxhash.h>

#include "exec/barrier.h"
#include "exec/branch.h"
#include "exec/lane_build.h"
#include "functional/lanes/transfer.h"

/* The wave at hand. */
typedef struct {
    hd_ff_worker *worker;
    hd_ff_block *block;
    hd_wave *wave;
    const hd_ff_op *ops;
    const hd_program *program;
    char *banks[HD_MAX_WARPS][HD_FF_BANK_COUNT];
} runner;

static HD_ALWAYS_INLINE void compute(void *result, const hd_ff_op *op, char *const *banks)
{
    op->alu(result, hd_ff_source(op, banks, 0), hd_ff_source(op, banks, 1),
            hd_ff_source(op, banks, 2), NULL, &op->step->mods);
}

static HD_ALWAYS_INLINE void compute_for_some(hd_mover m)
{
    HD_ROW_ALIGNED uint64_t scratch[HD_WARP_LANES];
    void *result = m.banks[HD_BANK_FRAME] + m.op->result;
    compute(m.whole ? result : scratch, m.op, m.banks);
    if (m.whole)
        return;
    if (m.op->step->result_class == HD_CLASS_WORD)
        hd_merge_words(result, (uint32_t *)scratch, m.lanes);
    else if (m.op->step->result_class == HD_CLASS_DOUBLE)
        hd_merge_doubles(result, scratch, m.lanes);
    else
        hd_merge_predicate(result, *(uint32_t *)scratch, m.lanes);
}

/* What an op of one kind does to a warp's active lanes. Returns false after a fault. */
typedef bool handler(const runner *r, const hd_ff_op *op, unsigned warp, uint32_t lanes,
                     bool whole);
#define HANDLER(name)                                                                \
    static HD_NOINLINE bool name(const runner *r, const hd_ff_op *op, unsigned warp, \
                                 uint32_t lanes, __attribute__((unused)) bool whole)
#define MOVER ((hd_mover){op, r->banks[warp], lanes, whole})

HANDLER(run_pure)
{
    uint32_t pc = op - r->ops;
    r->wave->code->lanes->run(r->wave, warp, lanes, pc, pc + 1);
    return true;
}

HANDLER(run_access)
{
    hd_part part = hd_part_of(r->wave, op - r->ops, warp, lanes);
    hd_ff_access(r->worker, &part);
    return !r->worker->stopped;
}

static bool run_nothing(const runner *r, const hd_ff_op *op, unsigned warp, uint32_t lanes,
                        bool whole)
{
    (void)r, (void)op, (void)warp, (void)lanes, (void)whole;
    return true;
}

#define OR_SLOWLY(attempt) return (attempt) || run_access(r, op, warp, lanes, whole)
#define AS_HANDLERS(id, type, count)                                                  \
    static const hd_shape shape_##id = {sizeof(type), count};                         \
    HANDLER(load_global_##id)                                                         \
    {                                                                                 \
        OR_SLOWLY(hd_try_load_global(MOVER, shape_##id, &r->worker->sites[op->site],  \
                                     &r->worker->writes));                            \
    }                                                                                 \
    HANDLER(store_global_##id)                                                        \
    {                                                                                 \
        OR_SLOWLY(hd_try_store_global(MOVER, shape_##id, &r->worker->sites[op->site], \
                                      &r->worker->writes));                           \
    }                                                                                 \
    HANDLER(load_shared_##id)                                                         \
    {                                                                                 \
        OR_SLOWLY(hd_try_load_shared(MOVER, shape_##id, &r->block->block));           \
    }                                                                                 \
    HANDLER(store_shared_##id)                                                        \
    {                                                                                 \
        r->worker->tally.progressed = true;                                           \
        OR_SLOWLY(hd_try_store_shared(MOVER, shape_##id, &r->block->block));          \
    }
HD_FF_SHAPES(AS_HANDLERS)

#define AS_ROWS(id, ...)                                                       \
    [HD_FF_LDG_##id] = load_global_##id, [HD_FF_STG_##id] = store_global_##id, \
    [HD_FF_LDS_##id] = load_shared_##id, [HD_FF_STS_##id] = store_shared_##id,
static handler *const handlers[] = {[HD_FF_PURE] = run_pure,
                                    [HD_FF_ACCESS] = run_access,
                                    [HD_FF_NOTHING] = run_nothing,
                                    HD_FF_SHAPES(AS_ROWS)};

static HD_ALWAYS_INLINE uint32_t guarded_lanes(const hd_ff_op *op, char *const *banks,
                                               uint32_t lanes)
{
    return op->guarded ? hd_step_lanes(op->step, (const hd_banks *)banks, lanes) : lanes;
}

/* Runs the ops from `op` up to `end` on some lanes of a warp. Returns false after a fault. */
static HD_ALWAYS_INLINE bool run_stretch(const runner *r, unsigned warp, uint32_t lanes,
                                         const hd_ff_op *op, const hd_ff_op *end)
{
    char *const *banks = r->banks[warp];
    char *frame = banks[HD_BANK_FRAME];
    uint32_t live = hd_warp_lanes(r->wave->live, warp);
    unsigned plain = lanes == live ? HD_FF_PLAIN : HD_FF_CONTROL;
    for (; op < end; op++) {
        if (HD_LIKELY(op->kind == plain)) {
            compute(frame + op->result, op, banks);
            continue;
        }
        uint32_t active = guarded_lanes(op, banks, lanes);
        if (!active)
            continue;
        if (op->kind <= HD_FF_GUARDED)
            compute_for_some((hd_mover){op, banks, active, active == live});
        else if (HD_UNLIKELY(!handlers[op->kind](r, op, warp, active, active == live)))
            return false;
    }
    return true;
}

static HD_ALWAYS_INLINE void count(const runner *r, uint32_t first, uint32_t end, hd_lanes lanes)
{
    hd_ff_worker *worker = r->worker;
    uint64_t instructions = hd_instructions_between(r->program, first, end);
    worker->spent += end - first;
    worker->tally.warp_instructions += instructions;
    worker->tally.thread_instructions += instructions * hd_count_bits(lanes);
    worker->issue_steps[first]++;
    worker->issue_steps[end]--;
}

/* All of the wave's lanes exit at once, and nobody waits for them. */
static HD_ALWAYS_INLINE void end_wave(const runner *r, unsigned warps)
{
    hd_wave *wave = r->wave;
    wave->live = 0;
    wave->split_count = 0;
    wave->used_joins = 0;
    r->block->block.live_warps &= ~(uint32_t)(hd_low_bits(warps) << wave->first_warp);
    r->worker->tally.progressed = true;
}

static HD_ALWAYS_INLINE bool has_time(const hd_ff_worker *worker)
{
    return hd_ff_spent(worker) < worker->deadline;
}

/* Runs a split until the wave's splits change. Returns false if the wave should give way. `warps`
 * is a constant. */
static HD_ALWAYS_INLINE bool run_split(const runner *r, hd_split *split, unsigned warps)
{
    hd_wave *wave = r->wave;
    hd_lanes lanes = split->lanes;
    for (uint32_t pc = split->pc;;) {
        uint32_t end = r->ops[pc].end;
        bool joins = split->stop_pc - pc <= end - pc;
        end = joins ? split->stop_pc : end;
        const hd_ff_op *last = &r->ops[end];
        count(r, pc, end + !joins, lanes);
        hd_lanes active = 0;
        for (unsigned warp = 0; warp < warps; warp++) {
            uint32_t own = hd_warp_lanes(lanes, warp);
            if ((warps == 1 || own) && !run_stretch(r, warp, own, &r->ops[pc], last))
                return false;
            active |= hd_wave_lanes(guarded_lanes(last, r->banks[warp], own), warp);
        }
        hd_split_jump(split, end);
        if (joins) {
            hd_wave_settle(wave);
            return true;
        }
        r->worker->tally.progressed |= last->progresses;
        if (last->kind == HD_FF_EXIT && active == wave->live && !r->block->block.used_barriers) {
            end_wave(r, warps);
            return true;
        }
        bool is_simple = last->kind != HD_FF_CONTROL && !active;
        bool is_taken = last->kind == HD_FF_BRANCH && active == lanes && !wave->at_joins;
        if (!is_simple && !is_taken)
            return hd_ff_control(r->worker, r->block, wave, split) && has_time(r->worker);
        pc = is_taken ? last->target : end + 1;
        if (HD_UNLIKELY(wave->split_count > 1 || (is_taken && !has_time(r->worker)))) {
            hd_split_jump(split, pc);
            hd_wave_settle(wave);
            return has_time(r->worker);
        }
    }
}

static hd_split *first_running(const hd_wave *wave)
{
    for (hd_split *split = wave->splits; split < wave->splits + wave->split_count; split++) {
        if (split->state == HD_SPLIT_RUNNING)
            return split;
    }
    return NULL;
}

/* Another split will go first next time, since it may hold what this one waits for. */
static void give_way(hd_wave *wave)
{
    hd_split *split = first_running(wave), *last = wave->splits + wave->split_count - 1;
    if (!split || split == last)
        return;
    hd_split yielding = *split;
    memmove(split, split + 1, (size_t)(last - split) * sizeof *split);
    *last = yielding;
}

static HD_ALWAYS_INLINE void run_wave(runner *r, unsigned number, unsigned warps)
{
    hd_wave *wave = r->wave = &r->block->waves[number].wave;
    for (unsigned warp = 0; warp < warps; warp++) {
        r->banks[warp][HD_BANK_FRAME] = wave->banks[warp].base[HD_BANK_FRAME];
        r->banks[warp][HD_FF_BANK_THREAD] =
            (char *)r->block->block.grid->thread_ids[wave->first_warp + warp];
    }
    for (hd_split *split = NULL; (split = first_running(wave));) {
        if (!run_split(r, split, warps)) {
            give_way(wave);
            return;
        }
    }
    r->block->ready &= ~(1U << number);
}

static HD_ALWAYS_INLINE void run_waves(hd_ff_worker *worker, hd_ff_block *block, unsigned warps)
{
    const hd_ff_kernel *kernel = worker->kernel;
    runner r;
    r.worker = worker;
    r.block = block;
    r.ops = kernel->code->ops;
    r.program = kernel->grid.code->program;
    for (unsigned warp = 0; warp < warps; warp++) {
        r.banks[warp][HD_BANK_LITERAL] = kernel->grid.code->literals;
        r.banks[warp][HD_BANK_UNIFORM] = kernel->grid.uniforms;
        r.banks[warp][HD_FF_BANK_BLOCK] = (char *)block->index_rows;
    }
    for (uint64_t able = 0; (able = block->ready & ~block->resting) && has_time(worker);) {
        uint64_t later = able >> block->cursor << block->cursor;
        unsigned number = hd_first_bit(later ? later : able);
        block->cursor = number + 1;
        run_wave(&r, number, warps);
        if (HD_UNLIKELY(worker->stopped))
            return;
    }
}

static void run_block(hd_ff_worker *worker, hd_ff_block *block)
{
    HD_FOR_EACH_BIT (axis, worker->kernel->code->block_ids) {
        uint32_t index = block->block.index[axis];
        HD_FOR_EACH_LANE (lane)
            block->index_rows[axis][lane] = index;
    }
    if (worker->context->wave_lanes == HD_WARP_LANES)
        run_waves(worker, block, 1);
    else
        run_waves(worker, block, HD_MAX_WARPS);
}

static void fold(uint64_t digest[2], const void *bytes, size_t count)
{
    XXH128_hash_t part = XXH3_128bits(bytes, count);
    const uint64_t both[] = {digest[0], digest[1], part.low64, part.high64};
    XXH128_hash_t all = XXH3_128bits(both, sizeof both);
    digest[0] = all.low64;
    digest[1] = all.high64;
}

const hd_ff_build HD_SIMD(hd_ff_build) = {run_block, fold};

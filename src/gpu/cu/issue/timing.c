#include "gpu/cu/issue/timing.h"

#include <string.h>

#include "base/bits.h"
#include "base/error.h"
#include "gpu/cu/issue/timetable.h"
#include "isa/amd.h"

typedef struct {
    uint32_t latency, interval;
} class_times;

static class_times times_of(const hd_op *op, const hd_config *config)
{
    hd_opcode code = op->code;
#define AS_TIMES(id, key, ...) [HD_TIMING_##id] = {config->latency_##key, config->interval_##key},
    const class_times times[HD_TIMING_COUNT] = {[HD_TIMING_MEMORY] = {1, 1},
                                                HD_TIMING_OPTIONS(AS_TIMES)};
#undef AS_TIMES
    if (!op->weight) /* it is no instruction, and takes as little time as an op can */
        return (class_times){1, 1};
    class_times own = times[hd_op_table[code].timing];
    if (code > HD_OP_LDG && hd_op_table[code].timing == HD_TIMING_FP32 &&
        op->mods.type == HD_TYPE_F64)
        own = times[HD_TIMING_FP64]; /* AMD code has ops that serve both widths */
    /* The reciprocal of a constant divisor is about half the work, and waits for no operand. */
    if (hd_op_table[code].timing == HD_TIMING_IDIV &&
        hd_op_sources(op)[1].kind == HD_OPERAND_LITERAL)
        own = (class_times){hd_ceil_div(own.latency, 2), hd_ceil_div(own.interval, 2)};
    if (hd_op_table[code].timing == HD_TIMING_INT && op->unit == HD_UNIT_INT && op->result_count &&
        op->operands[0].class != HD_CLASS_PRED)
        own.interval *= 1U + op->depth; /* each instruction of its chain takes the pipe */
    if (code == HD_OP_DSQRT)
        own.interval += own.interval / 3;
    if (hd_op_table[code].timing == HD_TIMING_BIT && code != HD_OP_POPC)
        own.latency = hd_max(own.latency, config->latency_sfu);
    return own;
}

static hd_counter reason_of(const hd_op_info *info)
{
    if (info->timing == HD_TIMING_BRANCH)
        return HD_STALL_BRANCH;
    if (info->unit == HD_UNIT_BRANCH)
        return HD_STALL_BARRIER;
    return info->unit == HD_UNIT_SHARED ? HD_STALL_SHARED : HD_STALL_DEPENDENCY;
}

static uint32_t add_wait(uint16_t *waits, uint32_t count, const hd_timed_code *timed,
                         hd_operand reg)
{
    if (reg.kind != HD_OPERAND_REGISTER)
        return count;
    uint16_t entry = hd_entry_of(timed, reg);
    for (uint32_t i = 0; i < count; i++) {
        if (waits[i] == entry)
            return count;
    }
    waits[count] = entry;
    return count + 1;
}

/* The scoreboard entry for copies that the op waits for, or 0. A commit waits for space in the
 * queue too, which does no harm. */
static uint32_t copy_entry_of(const hd_timed_code *timed, const hd_op *op)
{
    hd_route route = hd_op_table[op->code].route;
    if (route == HD_ROUTE_COPY_WAIT)
        return timed->first_copy_entry + op->mods.variant;
    bool queues =
        route == HD_ROUTE_COPY || route == HD_ROUTE_COPY_ARRIVE || route == HD_ROUTE_COPY_COMMIT;
    return queues ? timed->first_copy_entry + HD_COPY_GROUPS : 0;
}

/* For cu.memory_order = drained: the kinds of earlier access that the op waits for, as bits. */
static unsigned orders_of(const hd_op *op)
{
    enum { LOADS = 1, STORES = 2, BOTH = LOADS | STORES };
    const hd_op_info *info = &hd_op_table[op->code];
    if (info->route == HD_ROUTE_BARRIER || info->route == HD_ROUTE_EXIT)
        return BOTH << HD_GLOBAL_ORDER | BOTH << HD_SHARED_ORDER;
    unsigned kinds = (info->traits & HD_READS ? STORES : 0) |
                     (info->traits & HD_WRITES && info->route != HD_ROUTE_COPY ? LOADS : 0);
    if (hd_op_is_flat(op->code))
        return kinds << HD_GLOBAL_ORDER | kinds << HD_SHARED_ORDER;
    return kinds << (info->unit == HD_UNIT_SHARED ? HD_SHARED_ORDER : HD_GLOBAL_ORDER);
}

static bool list_waits(hd_timed_op *timed_op, const hd_op *op, const hd_timed_code *timed,
                       bool is_amd, hd_arena *arena)
{
    uint16_t waits[2 * UINT8_MAX + 3 + HD_ORDER_ENTRIES] = {0};
    uint32_t count = add_wait(waits, 0, timed, op->guard);
    /* The two halves of a register are loaded independently. */
    bool loads_half = is_amd && hd_op_table[op->code].route == HD_ROUTE_LOAD &&
                      op->mods.variant & (HD_AMD_LOW_HALF | HD_AMD_HIGH_HALF);
    for (int i = op->result_count + op->source_count - 1; i >= loads_half; i--) {
        uint32_t before = count;
        count = add_wait(waits, count, timed, op->operands[i]);
        timed_op->reads_result = count == before;
    }
    if (timed_op > timed->ops && op[-1].flags & HD_FLAG_HOLDS_WARP)
        count = add_wait(waits, count, timed, op[-1].operands[0]);
    bool is_ordered = !is_amd && timed->first_order_entry < timed->first_copy_entry;
    HD_FOR_EACH_BIT (order, is_ordered ? orders_of(op) : 0)
        waits[count++] = timed->first_order_entry + order;
    waits[count] = copy_entry_of(timed, op);
    count += waits[count] != 0;
    memcpy(timed_op->waits, waits, sizeof timed_op->waits);
    if (count <= HD_INLINE_WAITS)
        return true;

    timed_op->more_count = count - HD_INLINE_WAITS;
    uint16_t *more = HD_ARENA_NEW(arena, uint16_t, timed_op->more_count);
    if (more)
        memcpy(more, waits + HD_INLINE_WAITS, timed_op->more_count * sizeof *more);
    timed_op->more_waits = more;
    return more != NULL;
}

/* Returns NULL on no memory. */
static const uint16_t *list_results(const hd_op *op, const hd_timed_code *timed, hd_arena *arena)
{
    uint16_t *entries = HD_ARENA_NEW(arena, uint16_t, op->result_count);
    for (int i = 0; entries && i < op->result_count; i++)
        entries[i] = hd_entry_of(timed, op->operands[i]);
    return entries;
}

static void number_entries(hd_timed_code *timed, const hd_program *program, const hd_config *config)
{
    timed->entries = 1;
    for (int class = 0; class < HD_CLASS_COUNT; class ++) {
        timed->first_entry[class] = timed->entries;
        timed->entries += program->registers[class];
    }
    timed->first_order_entry = timed->entries;
    timed->entries += config->cu_memory_order ? HD_ORDER_ENTRIES : 0;
    timed->first_copy_entry = timed->entries;
    for (uint32_t pc = 0; pc < program->op_count; pc++) {
        if (copy_entry_of(timed, &program->ops[pc]))
            timed->entries = timed->first_copy_entry + HD_COPY_GROUPS + 1;
        if (program->ops[pc].code == HD_OP_COPY_WAIT)
            timed->copy_depths |= 1U << program->ops[pc].mods.variant;
    }
}

/* With cu.issue_period, a SIMD has one issue slot for all its ops, which uses its integer pipe's
 * number. */
static unsigned pipe_of(const hd_op *op, const hd_config *config)
{
    hd_unit unit = op->unit;
    if (!config->cu_issue_period || unit == HD_UNIT_TENSOR)
        return hd_first_pipe(unit);
    if (hd_op_is_flat(op->code))
        return HD_FLAT_PIPE;
    return hd_first_pipe(unit < HD_UNIT_SHARED ? HD_UNIT_INT : unit);
}

static bool is_own_unit(hd_unit unit, const hd_config *config)
{
    if (unit == HD_UNIT_FP64 && !config->cu_issue_period)
        return config->cu_f64_pipe == HD_F64_PIPE_OWN;
    return unit < HD_UNIT_SHARED;
}

static uint64_t busy_cycles_of(const hd_op *op, uint32_t interval, const hd_config *config)
{
    uint64_t busy = 0;
    for (hd_unit unit = 0; unit < HD_UNIT_SHARED; unit++) {
        uint64_t cycles = hd_max(unit == op->unit ? interval : 0,
                                 op->weight > 1 && is_own_unit(unit, config) ? op->weight : 0);
        busy |= hd_min(cycles, HD_LATEST_BYTE - HD_TABLE_SPAN) << 8 * unit;
    }
    return busy;
}

typedef enum { USE_PLAIN, USE_GUARD, USE_MEMORY } use;

/* Returns an op's latency, longer if its result is next used as a guard or by a memory op, since
 * those are read earlier in the pipeline. Like ptxas, this goes by the order of the listing. Call
 * it on each op from the last; `uses` has how later ops first read each register. */
static uint32_t latency_for_use(uint32_t latency, const hd_op *op, const hd_timed_code *timed,
                                uint8_t *uses, const hd_config *config)
{
    uint32_t longest = latency;
    for (int i = 0; i < op->result_count; i++) {
        uint8_t *next = &uses[hd_entry_of(timed, op->operands[i])];
        if (*next != USE_PLAIN)
            longest = hd_max(longest, *next == USE_GUARD ? latency + config->cu_guard_latency
                                                         : config->cu_address_latency);
        *next = USE_PLAIN;
    }
    use as_source = hd_op_table[op->code].kind == HD_KIND_MEMORY ? USE_MEMORY : USE_PLAIN;
    for (int i = 0; i < op->source_count; i++) {
        hd_operand source = hd_op_sources(op)[i];
        if (source.kind == HD_OPERAND_REGISTER && source.class != HD_CLASS_PRED)
            uses[hd_entry_of(timed, source)] = as_source;
    }
    if (op->guard.kind == HD_OPERAND_REGISTER)
        uses[hd_entry_of(timed, op->guard)] = USE_GUARD;
    return hd_op_is_pure(op->code) ? longest : latency;
}

bool hd_check_runs_amd_code(const hd_config *config, hd_error *err)
{
    return (config->cu_lanes == HD_AMD_LANES && hd_queues_accesses(config)) ||
           hd_fail(err, HD_ERR_UNSUPPORTED,
                   "AMD machine code needs a GPU with cu.lanes = 64 and a global.pipeline, such as "
                   "--gpu mi210");
}

/* A wave of AMD code issues at most once a period. The scalar unit serves each SIMD that often too,
 * beside the SIMD's vector ops. Scalar registers need no scoreboard, since a result is ready for
 * the wave's next instruction, and s_waitcnt waits for loads. */
static void time_amd_op(hd_timed_op *timed_op, const hd_op *op, const hd_config *config)
{
    timed_op->is_amd = true;
    timed_op->wave_cycles = hd_min(hd_max(config->cu_issue_period, 1), UINT8_MAX);
    if (timed_op->pure && !op->result_count)
        timed_op->delay = 0; /* it is written to entry 0 */
    timed_op->pure &= !(op->flags & HD_FLAG_WRITES_EXEC);
    if (op->unit == HD_UNIT_SCALAR) {
        timed_op->pipe = hd_first_pipe(HD_UNIT_SCALAR);
        timed_op->interval = hd_max(config->cu_issue_period, 1);
    } else if (hd_op_is_flat(op->code) && op->mods.variant & HD_AMD_BUFFER) {
        timed_op->pipe = hd_first_pipe(HD_UNIT_GLOBAL);
    }
}

/* Returns what follows from the op alone. Its `results` are NULL on no memory. */
static hd_timed_op describe(const hd_op *op, class_times times, const hd_timed_code *timed,
                            const hd_config *config, hd_arena *arena)
{
    const hd_op_info *info = &hd_op_table[op->code];
    bool is_own = is_own_unit(op->unit, config);
    return (hd_timed_op){
        .result = op->result_count ? hd_entry_of(timed, op->operands[0]) : 0,
        .interval = times.interval,
        .pipe = pipe_of(op, config),
        .scheduler_mask = is_own ? HD_MAX_SCHEDULERS - 1 : 0,
        .delay = hd_ready_at(times.latency + op->depth * config->latency_int, reason_of(info)),
        .pure = hd_op_is_pure(op->code),
        .busy = busy_cycles_of(op, times.interval, config),
        .slots_read = is_own ? HD_SCHEDULER_TIME : HD_ZERO_TIME,
        .slots_written = op->weight > 1 && is_own ? HD_SCHEDULER_TIME : HD_UNREAD_TIME,
        .uses_lsu = info->unit >= HD_UNIT_SHARED,
        .loads_shared_words = info->route == HD_ROUTE_LOAD && info->space == HD_SPACE_SHARED &&
                              hd_type_table[op->mods.type].bytes == sizeof(uint32_t) &&
                              config->shared_banks * sizeof(uint32_t) >= HD_LINE_BYTES,
        .progresses = !(op->flags & HD_FLAG_IN_WAIT_LOOP),
        .results = list_results(op, timed, arena),
        .weight = hd_max(op->weight, 1),
        .wave_cycles = hd_max(op->weight, 1),
        .stores = info->traits & HD_WRITES || info->route == HD_ROUTE_FENCE,
    };
}

/* Tells an op, for the plain loop, about the one that follows it. */
static void link_to_next(hd_timed_op *op, uint32_t pc)
{
    bool is_simple = !op[1].more_count && (!op->pure || op->scheduler_mask || op->weight == 1);
    op->next_unit = hd_pipe_unit(op[1].pipe);
    op->next_pc = is_simple ? pc + 1 : HD_NO_PC;
}

bool hd_timed_code_init(hd_timed_code *timed, const hd_program *program, uint64_t address,
                        const hd_config *config, hd_arena *arena)
{
    *timed = (hd_timed_code){.ops = HD_ARENA_NEW(arena, hd_timed_op, program->op_count),
                             .address = address,
                             .next_jump = HD_ARENA_NEW(arena, uint32_t, program->op_count)};
    number_entries(timed, program, config);
    uint16_t *every_entry = HD_ARENA_NEW(arena, uint16_t, timed->entries);
    timed->labels = hd_program_labels(program, arena);
    uint8_t *uses = HD_ARENA_NEW(arena, uint8_t, timed->entries);
    timed->pure_run = HD_ARENA_NEW(arena, uint8_t, program->op_count + 1);
    if (!uses || !timed->pure_run || !timed->ops || !timed->next_jump || !timed->labels ||
        !every_entry)
        return false;
    for (uint32_t entry = 0; entry < timed->entries; entry++)
        every_entry[entry] = entry;

    for (uint32_t pc = program->op_count, jump = pc; pc-- > 0;) {
        const hd_op *op = &program->ops[pc];
        const hd_op_info *info = &hd_op_table[op->code];
        class_times times = times_of(op, config);
        times.latency = latency_for_use(times.latency, op, timed, uses, config);
        hd_timed_op *timed_op = &timed->ops[pc];
        *timed_op = describe(op, times, timed, config, arena);
        if (!timed_op->results)
            return false;
        if (pc + 1 < program->op_count)
            link_to_next(timed_op, pc);
        if (program->amd)
            time_amd_op(timed_op, op, config);
        timed->pure_run[pc] = timed_op->pure ? hd_min(timed->pure_run[pc + 1] + 1, UINT8_MAX) : 0;
        timed->next_jump[pc] = jump = info->traits & HD_JUMPS ? pc : jump;
        if (op->code == HD_OP_FENCE) { /* a fence waits for all of its lanes' earlier loads */
            timed_op->more_count = timed->first_copy_entry;
            timed_op->more_waits = every_entry;
        } else if (!list_waits(timed_op, op, timed, program->amd, arena)) {
            return false;
        }
    }
    return true;
}

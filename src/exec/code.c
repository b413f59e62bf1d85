#include "exec/code.h"

#include <stdlib.h>

#include "base/error.h"
#include "exec/lane_build.h"
#include "isa/amd.h"

/* The rows of one bank, laid out in order of first use. */
typedef struct {
    uint32_t (*ends)[HD_CLASS_COUNT]; /* by index and class; 0 until the row is placed */
    uint32_t bytes, rows;
} bank_layout;

typedef struct {
    const uint32_t *class_start;
    const uint32_t *temporary_start; /* by class; NULL if temporaries stay in the frame */
    bank_layout literals, uniforms;
} layout;

static uint32_t padded_bytes(hd_class class)
{
    return hd_round_up(hd_row_bytes(class), HD_HOST_LINE);
}

static uint32_t place_row(bank_layout *bank, hd_operand operand)
{
    uint32_t *end = &bank->ends[operand.index][operand.class];
    if (!*end) {
        *end = bank->bytes += padded_bytes(operand.class);
        bank->rows++;
    }
    return *end - padded_bytes(operand.class);
}

static hd_ref resolve(layout *places, hd_operand operand)
{
    switch (operand.kind) {
    case HD_OPERAND_REGISTER:
        if (operand.temporary && places->temporary_start)
            return (places->temporary_start[operand.class] +
                    (operand.temporary - 1U) * hd_row_bytes(operand.class)) |
                   HD_BANK_TEMPORARY;
        return places->class_start[operand.class] + operand.index * hd_row_bytes(operand.class);
    case HD_OPERAND_LITERAL:
        return place_row(&places->literals, operand) | HD_BANK_LITERAL;
    case HD_OPERAND_UNIFORM:
        return place_row(&places->uniforms, operand) | HD_BANK_UNIFORM;
    case HD_OPERAND_SCALAR:
        return operand.index * (uint32_t)sizeof(uint32_t) | HD_BANK_SCALAR;
    default:
        return 0;
    }
}

static bool is_in_frame(const hd_step *step, int operand)
{
    return step->op->operands[operand].kind == HD_OPERAND_REGISTER &&
           step->operands[operand] % HD_BANK_COUNT == HD_BANK_FRAME;
}

static uint64_t frame_parts_of(const hd_code *code, const hd_step *step)
{
    uint64_t parts = 0;
    for (int i = 0; i < step->op->result_count + step->op->source_count; i++) {
        hd_operand operand = step->op->operands[i];
        uint32_t first = step->operands[i], last = first + hd_row_bytes(operand.class) - 1;
        if (is_in_frame(step, i))
            parts |= hd_bit(first / code->frame_part_bytes) | hd_bit(last / code->frame_part_bytes);
    }
    return parts;
}

/* Fills each step's frame_ahead, assuming that backward branches are taken. */
static void find_frames_ahead(hd_code *code, uint64_t *own)
{
    enum { OPS_AHEAD = 8 };
    uint32_t count = code->program->op_count;
    code->frame_part_bytes =
        hd_round_up(hd_ceil_div(code->frame_bytes + 1, 64), 2 * (size_t)HD_HOST_LINE);
    for (uint32_t pc = 0; pc < count; pc++)
        own[pc] = frame_parts_of(code, &code->steps[pc]);
    for (uint32_t pc = 0; pc < count; pc++) {
        for (uint32_t at = pc, left = OPS_AHEAD; at < count && left; left--) {
            const hd_step *step = &code->steps[at];
            code->steps[pc].frame_ahead |= own[at];
            bool jumps =
                step->route == HD_ROUTE_BRANCH && (!step->guarded || step->op->target <= at);
            at = jumps ? step->op->target : at + 1;
        }
    }
}

static void add_row(hd_row_order *order, uint32_t *count, uint32_t offset)
{
    enum { RECENT_ROWS = 24 };
    for (uint32_t i = *count - hd_min(*count, RECENT_ROWS); i < *count; i++) {
        if (order->offsets[i] == offset)
            return;
    }
    order->offsets[(*count)++] = offset;
}

static bool find_row_order(hd_code *code, hd_arena *arena)
{
    const hd_program *program = code->program;
    const uint32_t word_bytes = hd_row_bytes(HD_CLASS_WORD);
    size_t most = HD_ROWS_AHEAD;
    for (uint32_t pc = 0; pc < program->op_count; pc++)
        most += 2 * ((size_t)program->ops[pc].result_count + program->ops[pc].source_count);
    hd_row_order *order = &code->row_order;
    order->offsets = HD_ARENA_NEW(arena, uint32_t, most);
    order->first = HD_ARENA_NEW(arena, uint32_t, program->op_count + 1);
    if (!order->offsets || !order->first)
        return false;
    for (uint32_t pc = 0, count = 0; pc < program->op_count; order->first[++pc] = count) {
        const hd_op *op = &program->ops[pc];
        for (int i = 0; i < op->result_count + op->source_count; i++) {
            hd_operand operand = op->operands[i];
            uint32_t rows = hd_row_bytes(operand.class) / word_bytes;
            for (uint32_t row = 0; is_in_frame(&code->steps[pc], i) && row < rows; row++)
                add_row(order, &count, code->steps[pc].operands[i] + row * word_bytes);
        }
    }
    return true;
}

static bool make_product(hd_code *code, uint32_t pc, hd_arena *arena)
{
    const hd_program *program = code->program;
    if (!code->products)
        code->products = HD_ARENA_NEW(arena, hd_product, program->op_count);
    if (!code->products)
        return false;
    hd_mma mma = {.bits = program->literals[hd_op_sources(&program->ops[pc])->index]};
    code->products[pc] = (hd_product){code->lanes->select_mma(mma), mma, hd_mma_products(mma)};
    return true;
}

static bool decode_op(hd_step *step, const hd_op *op, layout *places, hd_arena *arena)
{
    hd_ref *refs = HD_ARENA_NEW(arena, hd_ref, op->result_count + op->source_count);
    if (!refs)
        return false;
    for (int i = 0; i < op->result_count + op->source_count; i++)
        refs[i] = resolve(places, op->operands[i]);

    *step = (hd_step){
        .result = op->result_count ? refs[0] : 0,
        .result_class = op->result_count ? op->operands[0].class : 0,
        .guard = resolve(places, op->guard),
        .guard_flip = op->flags & HD_FLAG_GUARD_NEGATED ? UINT32_MAX : 0,
        .guarded = op->guard.kind != HD_OPERAND_NONE,
        .aligned = hd_op_table[op->code].traits & HD_ALIGNED,
        .route = hd_op_table[op->code].route,
        .space = hd_op_table[op->code].space,
        .mods = op->mods,
        .operands = refs,
        .op = op,
    };
    for (int i = 0; i < op->source_count && i < HD_STEP_SOURCES; i++)
        step->sources[i] = refs[op->result_count + i];
    bool starts_temporary = step->result % HD_BANK_COUNT == HD_BANK_TEMPORARY && !step->guarded;
    step->kept_lanes = starts_temporary ? 0 : UINT32_MAX;
    return true;
}

static bool refuse(const hd_program *program, const hd_op *op, hd_error *err)
{
    return hd_fail(err, HD_ERR_UNSUPPORTED, "%s:%u: in kernel %s: this form of %s is not supported",
                   program->files[op->place.ptx_file], op->place.ptx_line, program->name,
                   hd_op_table[op->code].name);
}

static bool make_step(hd_code *code, uint32_t pc, layout *places, hd_arena *arena, hd_error *err)
{
    const hd_op *op = &code->program->ops[pc];
    hd_step *step = &code->steps[pc];
    if (!decode_op(step, op, places, arena))
        return hd_out_of_memory(err);
    code->reads_constants |= step->space == HD_SPACE_CONSTANT;
    if (op->code == HD_OP_MMA)
        return make_product(code, pc, arena) || hd_out_of_memory(err);
    if (hd_op_table[op->code].kind != HD_KIND_ALU || code->program->amd)
        return true;
    step->alu = code->lanes->select_alu(op->code, &op->mods);
    return step->alu || refuse(code->program, op, err);
}

static bool make_parts(hd_code *code, layout *places, hd_arena *arena, hd_error *err)
{
    const hd_amd_program *amd = code->program->amd;
    uint32_t count = amd->first_part[code->program->op_count];
    code->first_part = amd->first_part;
    code->parts = HD_ARENA_NEW(arena, hd_step, count + 1);
    if (!code->parts)
        return hd_out_of_memory(err);
    for (uint32_t i = 0; i < count; i++) {
        const hd_op *part = &amd->parts[i];
        hd_step *step = &code->parts[i];
        if (!decode_op(step, part, places, arena))
            return hd_out_of_memory(err);
        step->is_wave_op = hd_op_table[part->code].kind != HD_KIND_ALU;
        if (step->is_wave_op)
            step->wave_op = code->lanes->select_wave_op(part->code, &part->mods);
        else
            step->alu = code->lanes->select_alu(part->code, &part->mods);
        if (step->is_wave_op ? !step->wave_op : !step->alu)
            return refuse(code->program, part, err);
    }
    return true;
}

static bool make_rows(hd_code *code, const layout *places, hd_arena *arena)
{
    const hd_program *program = code->program;
    code->literals = hd_arena_aligned(arena, places->literals.bytes);
    code->uniform_rows = HD_ARENA_NEW(arena, hd_uniform_row, places->uniforms.rows);
    code->uniform_bytes = places->uniforms.bytes;
    if (!code->literals || !code->uniform_rows)
        return false;
    for (hd_class class = 0; class < HD_CLASS_COUNT; class ++) {
        for (uint32_t i = 0; i < program->literal_count; i++) {
            uint32_t end = places->literals.ends[i][class];
            if (end)
                hd_fill_row(code->literals + end - padded_bytes(class), class,
                            program->literals[i]);
        }
        for (uint32_t i = 0; i < program->uniform_count; i++) {
            uint32_t end = places->uniforms.ends[i][class];
            if (end)
                code->uniform_rows[code->uniform_row_count++] =
                    (hd_uniform_row){program->uniforms[i], class, end - padded_bytes(class)};
        }
    }
    return true;
}

/* Lays out so many rows of each class, and returns their bytes. */
static uint32_t lay_out(const uint32_t *rows, uint32_t *starts)
{
    uint32_t bytes = 0;
    for (hd_class class = 0; class < HD_CLASS_COUNT; class ++) {
        starts[class] = bytes;
        bytes += hd_round_up((uint64_t)rows[class] * hd_row_bytes(class), HD_HOST_LINE);
    }
    return bytes;
}

/* An op that a whole warp runs as one reads the lanes that have exited too. Arithmetic leaves
 * values there that depend on what each register held before. */
static bool can_see_exited_lanes(const hd_program *program)
{
    for (uint32_t pc = 0; pc < program->op_count; pc++) {
        if (hd_op_table[program->ops[pc].code].traits & HD_ALIGNED)
            return true;
    }
    return false;
}

bool hd_code_init(hd_code *code, const hd_program *program, const hd_lane_build *lanes,
                  hd_temporaries temporaries, hd_arena *arena, hd_error *err)
{
    *code = (hd_code){.program = program, .lanes = lanes};
    layout places = {
        .literals.ends = calloc(program->literal_count + 1, sizeof *places.literals.ends),
        .class_start = code->class_start,
        .uniforms.ends = calloc(program->uniform_count + 1, sizeof *places.uniforms.ends),
    };
    code->frame_bytes = lay_out(program->registers, code->class_start);
    uint32_t temporary_start[HD_CLASS_COUNT];
    if (temporaries == HD_TEMPORARIES_APART && !can_see_exited_lanes(program)) {
        code->temporary_bytes = lay_out(program->temporaries, temporary_start);
        places.temporary_start = temporary_start;
    }
    code->steps = HD_ARENA_NEW(arena, hd_step, program->op_count);
    uint64_t *parts = calloc(program->op_count + 1, sizeof *parts);

    bool ok = (code->steps && parts && places.literals.ends && places.uniforms.ends) ||
              hd_out_of_memory(err);
    for (uint32_t pc = 0; ok && pc < program->op_count; pc++)
        ok = make_step(code, pc, &places, arena, err);
    ok = ok && (!program->amd || make_parts(code, &places, arena, err));
    ok = ok && (make_rows(code, &places, arena) || hd_out_of_memory(err));
    ok = ok && (!code->products || find_row_order(code, arena) || hd_out_of_memory(err));
    if (ok)
        find_frames_ahead(code, parts);
    free(parts);
    free(places.literals.ends);
    free(places.uniforms.ends);
    return ok;
}

void hd_fill_row(void *row, hd_class class, uint64_t value)
{
    if (class == HD_CLASS_PRED)
        *(uint32_t *)row = value ? UINT32_MAX : 0;
    for (unsigned lane = 0; class == HD_CLASS_WORD && lane < HD_WARP_LANES; lane++)
        ((uint32_t *)row)[lane] = (uint32_t)value;
    for (unsigned lane = 0; class == HD_CLASS_DOUBLE && lane < HD_WARP_LANES; lane++)
        ((uint64_t *)row)[lane] = value;
}

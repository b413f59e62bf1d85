#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "frontend/amdgcn/builder_state.h"
#include "isa/amdgcn/print.h"

enum { MOST_LANE_OPERANDS = 5 };

static const hd_operand exec_mask = {
    .kind = HD_OPERAND_SCALAR, .class = HD_CLASS_PRED, .index = HD_AMD_EXEC};

static void check_memory(hd_amd_builder *b, bool had_memory)
{
    b->out_of_memory |= !had_memory;
    b->failed |= !had_memory;
}

bool hd_amd_refuse(hd_amd_builder *b, const char *format, ...)
{
    if (b->failed)
        return false;
    b->failed = true;
    char cause[200], message[sizeof cause + sizeof(hd_amd_text) + 32];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    snprintf(message, sizeof message, "cannot simulate %s: %s",
             hd_amd_disassemble(&b->at->instruction).text, cause);
    const char *kept = hd_arena_text(&b->program->arena, message, strlen(message));
    check_memory(b, kept && HD_ARRAY_PUSH(&b->refusals, kept));
    return false;
}

uint32_t hd_amd_mode(const hd_amd_builder *b)
{
    return b->mode;
}

/* Operands */

static hd_operand vector_register(uint32_t index, hd_class class)
{
    return (hd_operand){.kind = HD_OPERAND_REGISTER, .class = class, .index = index};
}

static bool is_architectural(hd_operand operand)
{
    return hd_is_register(operand) && operand.index < HD_AMD_FIRST_TEMPORARY;
}

static bool is_pair(hd_operand operand)
{
    return is_architectural(operand) && operand.class == HD_CLASS_DOUBLE;
}

hd_operand hd_amd_literal(hd_amd_builder *b, hd_class class, uint64_t bits)
{
    if (class == HD_CLASS_PRED && bits &&
        bits != UINT64_MAX) { /* a literal is alike in all lanes */
        hd_operand mask = hd_amd_scalar_temporary(b, HD_CLASS_PRED);
        hd_amd_set_scalar(b, mask, bits);
        return mask;
    }
    bits = class == HD_CLASS_WORD ? (uint32_t)bits : bits;
    if (!hd_hash_map_get_number(&b->literal_numbers, bits))
        check_memory(b, HD_ARRAY_PUSH(&b->literals, bits) &&
                            hd_hash_map_put_number(&b->literal_numbers, bits, b->literals.count));
    uint32_t number = hd_hash_map_get_number(&b->literal_numbers, bits);
    return (hd_operand){.kind = HD_OPERAND_LITERAL, .class = class, .index = number - 1};
}

hd_operand hd_amd_uniform(hd_amd_builder *b, hd_uniform_kind kind, uint32_t at)
{
    check_memory(b, HD_ARRAY_PUSH(&b->uniforms, (hd_uniform){kind, HD_TYPE_U32, at}));
    return (hd_operand){
        .kind = HD_OPERAND_UNIFORM, .class = HD_CLASS_WORD, .index = b->uniforms.count - 1};
}

hd_operand hd_amd_temporary(hd_amd_builder *b, hd_class class)
{
    if (class == HD_CLASS_PRED)
        return hd_amd_scalar_temporary(b, class);
    uint32_t index = b->temporaries[class]++;
    b->most_temporaries[class] = hd_max(b->most_temporaries[class], index + 1);
    return vector_register(HD_AMD_FIRST_TEMPORARY + index, class);
}

hd_operand hd_amd_scalar_temporary(hd_amd_builder *b, hd_class class)
{
    uint32_t index = HD_AMD_FIRST_SCALAR_TEMPORARY + 2 * b->scalar_temporaries++;
    if (index + 2 > HD_AMD_SCALARS)
        index = hd_amd_refuse(b, "it needs too many temporary registers");
    return hd_amd_scalar_operand(index, class);
}

void hd_amd_set_scalar(hd_amd_builder *b, hd_operand scalar, uint64_t value)
{
    bool is_word = scalar.class == HD_CLASS_WORD;
    hd_operand literal = hd_amd_literal(b, is_word ? HD_CLASS_WORD : HD_CLASS_DOUBLE, value);
    hd_amd_wave_op(b, is_word ? HD_OP_AMD_SMOV : HD_OP_AMD_SMOV64, HD_PLAIN, 1,
                   HD_OPERANDS(scalar, literal));
}

/* Returns vccz, execz or scc. */
static hd_operand condition(hd_amd_builder *b, unsigned code, hd_class class)
{
    hd_operand scc = hd_amd_scalar_operand(HD_AMD_SCC_REGISTER, HD_CLASS_WORD);
    hd_operand value = hd_amd_scalar_temporary(b, class);
    hd_operand low = hd_amd_scalar_operand(value.index, HD_CLASS_WORD);
    hd_amd_set_scalar(b, value, 0);
    hd_operand pair =
        hd_amd_scalar_operand(code == HD_AMD_SRC_VCCZ ? HD_AMD_VCC : HD_AMD_EXEC, HD_CLASS_DOUBLE);
    if (code == HD_AMD_SRC_SCC)
        hd_amd_wave_op(b, HD_OP_AMD_SMOV, HD_PLAIN, 1, HD_OPERANDS(low, scc));
    else
        hd_amd_wave_op(b, HD_OP_AMD_IS_ZERO, HD_PLAIN, 1, HD_OPERANDS(low, pair));
    return value;
}

static hd_operand special_source(hd_amd_builder *b, unsigned code, unsigned first, hd_class class)
{
    if (code >= HD_AMD_SRC_VCCZ)
        return first ? hd_amd_literal(b, class, 0) : condition(b, code, class);
    if (code < HD_AMD_SRC_SHARED_BASE || code > HD_AMD_SRC_PRIVATE_LIMIT)
        hd_amd_refuse(b, "its source %u is not supported", code);
    uint64_t base =
        code < HD_AMD_SRC_PRIVATE_BASE ? HD_AMD_SHARED_APERTURE : HD_AMD_PRIVATE_APERTURE;
    bool is_limit = code == HD_AMD_SRC_SHARED_LIMIT || code == HD_AMD_SRC_PRIVATE_LIMIT;
    return hd_amd_literal(b, class, (base + (is_limit ? UINT32_MAX : 0)) >> (first ? 32 : 0));
}

hd_operand hd_amd_operand_at(hd_amd_builder *b, hd_amd_operand operand, unsigned first,
                             hd_class class)
{
    uint32_t index = operand.index + first, end = index + (class == HD_CLASS_WORD ? 1 : 2);
    switch ((hd_amd_operand_kind)operand.kind) {
    case HD_AMD_SCALAR:
        if (end > HD_AMD_SCALAR_REGISTERS)
            break;
        return hd_amd_scalar_operand(index, class);
    case HD_AMD_VECTOR:
        if (end > HD_AMD_FIRST_AGPR || class == HD_CLASS_PRED)
            break;
        b->vgprs = hd_max(b->vgprs, end);
        return vector_register(index, class);
    case HD_AMD_ACCUMULATOR:
        if (end > HD_AMD_FIRST_AGPR || class == HD_CLASS_PRED)
            break;
        b->agprs = hd_max(b->agprs, end);
        return vector_register(HD_AMD_FIRST_AGPR + index, class);
    case HD_AMD_CONSTANT:
        return hd_amd_literal(b, class, operand.value >> first % 2 * 32);
    case HD_AMD_SPECIAL:
        return special_source(b, operand.index, first, class);
    case HD_AMD_ABSENT:
        return hd_amd_literal(b, class, 0);
    }
    hd_amd_refuse(b, "it names a register that does not exist");
    return hd_amd_literal(b, class, 0);
}

/* Parts */

/* Makes an op, with each pair of VGPRs as two operands. */
static hd_op make_op(hd_amd_builder *b, hd_opcode code, hd_mods mods, unsigned results,
                     const hd_operand *operands, size_t count)
{
    hd_op op = {.code = code,
                .mods = mods,
                .unit = hd_op_table[code].unit,
                .rejoin = HD_NO_PC,
                .place = b->at->place};
    size_t total = count;
    for (size_t i = 0; i < count; i++)
        total += is_pair(operands[i]);
    hd_operand *next = op.operands = HD_ARENA_NEW(&b->program->arena, hd_operand, total + 1);
    check_memory(b, next != NULL);
    if (total > HD_AMD_MOST_OPERANDS)
        hd_amd_refuse(b, "it has too many operands");
    for (size_t i = 0; i < count && !b->failed; i++) {
        hd_operand operand = operands[i];
        if (i < results && !hd_is_register(operand) && operand.kind != HD_OPERAND_SCALAR)
            hd_amd_refuse(b, "its result is not a register");
        if (is_pair(operand)) {
            *next++ = vector_register(operand.index, HD_CLASS_WORD);
            *next++ = vector_register(operand.index + 1, HD_CLASS_WORD);
        } else {
            *next++ = operand;
        }
        *(i < results ? &op.result_count : &op.source_count) += 1 + is_pair(operand);
    }
    return op;
}

static void add_part(hd_amd_builder *b, hd_op part)
{
    check_memory(b, HD_ARRAY_PUSH(&b->parts, part));
    bool is_plumbing = part.code >= HD_OP_AMD_SPLAT && part.code <= HD_OP_AMD_UNPACK;
    if (b->failed || b->main_is_chosen || (is_plumbing && b->main_part != HD_NO_INDEX))
        return;
    if (b->main_part == HD_NO_INDEX ||
        hd_op_table[b->parts.items[b->main_part].code].timing == HD_TIMING_INT)
        b->main_part = b->parts.count - 1;
}

void hd_amd_main_part(hd_amd_builder *b)
{
    if (b->failed || b->parts.count == b->open_part)
        return;
    b->main_part = b->parts.count - 1;
    b->main_part -=
        b->main_part > b->open_part && b->parts.items[b->main_part].code == HD_OP_AMD_UNPACK;
    b->main_is_chosen = true;
}

void hd_amd_wave_op(hd_amd_builder *b, hd_opcode code, hd_mods mods, unsigned results,
                    const hd_operand *operands, size_t count)
{
    hd_op part = make_op(b, code, mods, results, operands, count);
    for (unsigned i = 0; i < part.source_count; i++) {
        hd_operand *source = &part.operands[part.result_count + i];
        if (source->kind == HD_OPERAND_LITERAL && source->class == HD_CLASS_PRED)
            source->class = HD_CLASS_DOUBLE; /* it is read as a pair */
    }
    add_part(b, part);
}

hd_operand hd_amd_as_row(hd_amd_builder *b, hd_operand source)
{
    if (source.class == HD_CLASS_PRED || (source.kind != HD_OPERAND_SCALAR && !is_pair(source)))
        return source;
    hd_opcode splat = source.class == HD_CLASS_WORD ? HD_OP_AMD_SPLAT : HD_OP_AMD_SPLAT64;
    hd_operand row = hd_amd_temporary(b, source.class);
    hd_amd_wave_op(b, is_pair(source) ? HD_OP_AMD_PACK : splat, HD_PLAIN, 1,
                   HD_OPERANDS(row, source));
    return row;
}

void hd_amd_lane_op(hd_amd_builder *b, hd_opcode code, hd_mods mods, const hd_operand *operands,
                    size_t count)
{
    hd_operand result = operands[0], rows[MOST_LANE_OPERANDS];
    if (count > MOST_LANE_OPERANDS ||
        (result.kind == HD_OPERAND_SCALAR && result.class != HD_CLASS_PRED)) {
        hd_amd_refuse(b, "its operands do not suit %s", hd_op_table[code].name);
        return;
    }
    /* The rows that are made here die with this op, so the next one can use them again. */
    uint32_t words = b->temporaries[HD_CLASS_WORD], doubles = b->temporaries[HD_CLASS_DOUBLE];
    for (size_t i = 1; i < count; i++)
        rows[i] = hd_amd_as_row(b, operands[i]);
    b->temporaries[HD_CLASS_WORD] = words;
    b->temporaries[HD_CLASS_DOUBLE] = doubles;
    rows[0] = is_pair(result) ? hd_amd_temporary(b, HD_CLASS_DOUBLE) : result;
    b->temporaries[HD_CLASS_DOUBLE] = doubles;

    hd_op part = make_op(b, code, mods, 1, rows, count);
    if (is_architectural(rows[0]))
        part.guard = exec_mask;
    add_part(b, part);
    if (is_pair(result))
        hd_amd_wave_op(b, HD_OP_AMD_UNPACK, HD_PLAIN, 1, HD_OPERANDS(result, rows[0]));
}

/* Ops */

static bool writes_exec(const hd_op *part)
{
    for (unsigned i = 0; i < part->result_count; i++) {
        hd_operand result = part->operands[i];
        if (result.kind == HD_OPERAND_SCALAR && result.index <= HD_AMD_EXEC + 1 &&
            result.index + (result.class != HD_CLASS_WORD) >= HD_AMD_EXEC)
            return true;
    }
    return false;
}

hd_op *hd_amd_add_op(hd_amd_builder *b, hd_opcode code, hd_mods mods, unsigned results,
                     const hd_operand *operands, size_t count)
{
    hd_op op = make_op(b, code, mods, results, operands, count);
    if (b->failed)
        return &b->discarded;
    op.weight = b->ops.count == b->first_op;
    for (size_t i = b->open_part; i < b->parts.count; i++)
        op.flags |= writes_exec(&b->parts.items[i]) ? HD_FLAG_WRITES_EXEC : 0;
    check_memory(b, HD_ARRAY_PUSH(&b->ops, op) && HD_ARRAY_PUSH(&b->offsets, b->at->offset) &&
                        HD_ARRAY_PUSH(&b->first_part, b->open_part));
    b->open_part = b->parts.count;
    b->main_part = HD_NO_INDEX;
    b->main_is_chosen = false;
    return b->failed ? &b->discarded : &b->ops.items[b->ops.count - 1];
}

/* Appends the VGPRs and AGPRs that the open parts write, or those that they read. */
static size_t list_registers(const hd_amd_builder *b, bool results, hd_operand *list, size_t count)
{
    uint64_t listed[HD_AMD_FIRST_TEMPORARY / 64] = {0};
    for (const hd_op *part = b->parts.items + b->open_part; part < b->parts.items + b->parts.count;
         part++) {
        const hd_operand *operands = results ? part->operands : hd_op_sources(part);
        for (unsigned i = 0; i < (results ? part->result_count : part->source_count); i++) {
            uint32_t index = operands[i].index;
            if (!is_architectural(operands[i]) || listed[index / 64] >> index % 64 & 1 ||
                count == HD_AMD_MOST_OPERANDS)
                continue;
            listed[index / 64] |= hd_bit(index % 64);
            list[count++] = operands[i];
        }
    }
    return count;
}

void hd_amd_add_summary(hd_amd_builder *b)
{
    if (b->parts.count == b->open_part)
        hd_amd_wave_op(b, HD_OP_AMD_NOP, HD_PLAIN, 0, NULL, 0);
    if (b->failed)
        return;
    hd_operand operands[HD_AMD_MOST_OPERANDS];
    size_t results = list_registers(b, true, operands, 0);
    size_t count = list_registers(b, false, operands, results);
    hd_op main = b->parts.items[b->main_part];
    hd_op *op = hd_amd_add_op(b, main.code, main.mods, results, operands, count);
    if (b->at->instruction.format <= HD_AMD_SMEM)
        op->unit = HD_UNIT_SCALAR;
}

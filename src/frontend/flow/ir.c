/* ir.c: making and editing ops. */
#include "frontend/flow/ir.h"

#include "frontend/flow/graph.h"

void hd_lowering_fail(hd_lowering *l, hd_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    l->bailout.error = (hd_error){.status = status};
    hd_error_vappend(&l->bailout.error, format, arguments);
    va_end(arguments);
    hd_bail_out(&l->bailout);
}

hd_operand hd_ir_register(hd_ir_function *f, hd_class class)
{
    return (hd_operand){
        .kind = HD_OPERAND_REGISTER, .class = (uint8_t) class, .index = f->register_count++};
}

hd_operand hd_ir_literal(hd_lowering *l, hd_class class, uint64_t bits)
{
    if (class != HD_CLASS_DOUBLE)
        bits = class == HD_CLASS_PRED ? bits != 0 : (uint32_t)bits;
    HD_PUSH(&l->lasting, &l->literals, bits);
    return (hd_operand){.kind = HD_OPERAND_LITERAL,
                        .class = (uint8_t) class,
                        .index = (uint32_t)l->literals.count - 1};
}

bool hd_ir_is_literal(const hd_lowering *l, hd_operand operand, uint64_t *bits)
{
    if (operand.kind != HD_OPERAND_LITERAL)
        return false;
    *bits = l->literals.items[operand.index];
    return true;
}

hd_operand hd_ir_uniform(hd_lowering *l, hd_uniform_kind kind, hd_type type, uint32_t at)
{
    HD_PUSH(&l->lasting, &l->uniforms, (hd_uniform){(uint8_t)kind, (uint8_t)type, at});
    return (hd_operand){.kind = HD_OPERAND_UNIFORM,
                        .class = hd_type_table[type].bytes == 8 ? HD_CLASS_DOUBLE : HD_CLASS_WORD,
                        .index = (uint32_t)l->uniforms.count - 1};
}

bool hd_ir_is_known(const hd_lowering *l, hd_operand operand, uint32_t rank, uint64_t *bits)
{
    if (operand.kind != HD_OPERAND_UNIFORM || !hd_depends_on_rank(l->uniforms.items[operand.index]))
        return hd_ir_is_literal(l, operand, bits);
    *bits = hd_value_at_rank(l->uniforms.items[operand.index], rank);
    return true;
}

static size_t most_results(unsigned code, hd_mods mods)
{
    size_t count = 0;
    if (code < HD_OP_COUNT)
        for (const char *letter = hd_op_table[code].signature; *letter != '='; letter++)
            count += *letter == 'v' ? mods.count : *letter != '?';
    return count;
}

hd_ir_op hd_ir_make(hd_lowering *l, unsigned code, hd_mods mods, const hd_operand *operands,
                    size_t count)
{
    hd_ir_op op = {.code = (uint16_t)code, .mods = mods, .rejoin = HD_NO_INDEX};
    op.operands = HD_NEW(&l->lasting, hd_operand, count);
    size_t results = most_results(code, mods);
    for (size_t i = 0; i < count; i++) {
        if (operands[i].kind == HD_OPERAND_NONE)
            continue;
        op.operands[op.result_count + op.source_count] = operands[i];
        op.result_count += i < results;
        op.source_count += i >= results;
    }
    return op;
}

void hd_ir_rewrite(hd_lowering *l, hd_ir_op *op, hd_opcode code, hd_mods mods,
                   const hd_operand *sources, size_t count)
{
    hd_operand *operands = HD_NEW(&l->lasting, hd_operand, 1 + count);
    operands[0] = op->operands[0];
    memcpy(operands + 1, sources, count * sizeof *sources);
    op->code = (uint16_t)code;
    op->mods = mods;
    op->operands = operands;
    op->source_count = (uint8_t)count;
    op->offset = 0;
    op->notes = 0;
}

hd_opcode hd_move_opcode(hd_class class)
{
    static const hd_opcode moves[HD_CLASS_COUNT] = {
        [HD_CLASS_PRED] = HD_OP_PMOV, [HD_CLASS_WORD] = HD_OP_MOV, [HD_CLASS_DOUBLE] = HD_OP_MOV64};
    return moves[class];
}

hd_class hd_class_of_letter(char letter, hd_mods mods)
{
    if (letter == 'p')
        return HD_CLASS_PRED;
    if (letter == 'w' || letter == 'd')
        return letter == 'd' ? HD_CLASS_DOUBLE : HD_CLASS_WORD;
    hd_type type = letter == 'f' ? mods.from : mods.type;
    return hd_type_table[type].bytes == 8 ? HD_CLASS_DOUBLE : HD_CLASS_WORD;
}

uint32_t hd_ir_traits(const hd_ir_op *op)
{
    if (op->code < HD_OP_COUNT)
        return hd_op_table[op->code].traits;
    if (op->code == HD_IR_SWITCH || op->code == HD_IR_RETURN)
        return HD_JUMPS;
    return op->code == HD_IR_REMOVED ? 0 : HD_ORDERS;
}

bool hd_ir_is_copy(const hd_ir_op *op)
{
    return op->result_count == 1 && op->code == hd_move_opcode(op->operands[0].class) &&
           !op->mods.negate;
}

bool hd_ir_has_fixed(const hd_ir_op *op)
{
    for (int i = 0; i < op->result_count + op->source_count; i++)
        if (op->operands[i].kind == HD_OPERAND_FIXED)
            return true;
    return false;
}

bool hd_ir_has_effect(const hd_ir_op *op)
{
    return (hd_ir_traits(op) & ~(uint32_t)HD_READS) || (op->notes & HD_NOTE_STRONG) ||
           (op->result_count && op->operands[0].kind == HD_OPERAND_FIXED);
}

bool hd_ir_has_op(const hd_ir_function *f, hd_opcode code)
{
    for (size_t at = 0; at < f->ops.count; at++)
        if (f->ops.items[at].code == code)
            return true;
    return false;
}

void hd_ir_insert(hd_ir_function *f, const hd_insertions *insertions)
{
    if (!insertions->count)
        return;
    hd_scratch *scratch = &f->lowering->scratch;
    hd_edges places = {0};
    for (uint32_t i = 0; i < insertions->count; i++)
        HD_PUSH(scratch, &places,
                (hd_edge){2 * insertions->items[i].beside + insertions->items[i].after, i});
    hd_lists sides = hd_group(scratch, 2 * (uint32_t)f->ops.count, &places);

    hd_ir_op *ops = HD_NEW(&f->lowering->lasting, hd_ir_op, f->ops.count + insertions->count);
    size_t count = 0;
    for (uint32_t side = 0; side < sides.count; side++) {
        for (hd_span s = hd_list(&sides, side); s.at < s.end; s.at++)
            ops[count++] = insertions->items[*s.at].op;
        if (side % 2 == 0)
            ops[count++] = f->ops.items[side / 2];
    }
    f->ops.items = ops;
    f->ops.count = f->ops.capacity = count;
}

void hd_ir_compact(hd_ir_function *f)
{
    size_t kept = 0;
    for (size_t i = 0; i < f->ops.count; i++)
        if (f->ops.items[i].code != HD_IR_REMOVED)
            f->ops.items[kept++] = f->ops.items[i];
    f->ops.count = kept;
}

/* assemble.c: lays the routines out as one program, and expands the pseudo-ops.
 *
 * The kernel comes first, then the functions. If any call goes through a pointer, the program ends
 * with a jump table that has one branch for each function number. An invalid pointer gets the
 * number after the last, so it jumps past the program and faults at the call. There are two passes:
 * the first computes the pcs, and the second writes the ops. */
#include "frontend/ptx/optimise/passes.h"

typedef struct {
    uint32_t *of_op, *of_label;
} routine_pcs;

typedef struct {
    hd_call_graph *calls;
    hd_lowering *lowering;
    hd_program *program;
    bool writing; /* true in the second pass, which writes the ops */
    uint32_t pc, table;
    hd_place start; /* the kernel's source location */
    routine_pcs *pcs;
    const hd_routine *routine; /* the one being laid out */
    HD_ARRAY(uint64_t) literals;
    HD_ARRAY(hd_uniform) uniforms;
    hd_hash_map literal_indices, uniform_indices, fixed_indices;
} assembler;

/* Copies items to the program's arena. With no items, the memory is zeroed. */
static void *copy_to_program(const assembler *a, const void *items, size_t count, size_t size)
{
    void *copy = hd_arena_alloc(&a->program->arena, count, size);
    if (!copy)
        hd_bail_out_of_memory(&a->lowering->bailout);
    return items && count ? memcpy(copy, items, count * size) : copy;
}

static uint32_t literal_index(assembler *a, uint64_t bits)
{
    uint32_t index = hd_intern(&a->lowering->scratch, &a->literal_indices, bits, a->literals.count);
    if (index == a->literals.count)
        HD_PUSH(&a->lowering->scratch, &a->literals, bits);
    return index;
}

static uint32_t uniform_index(assembler *a, hd_uniform uniform)
{
    uint64_t key = (uint64_t)uniform.kind << 40 | (uint64_t)uniform.type << 32 | uniform.at;
    uint32_t index = hd_intern(&a->lowering->scratch, &a->uniform_indices, key, a->uniforms.count);
    if (index == a->uniforms.count)
        HD_PUSH(&a->lowering->scratch, &a->uniforms, uniform);
    return index;
}

/* Maps a calling-convention register to a real one, allocated above all others at first use. */
static uint32_t fixed_index(assembler *a, uint32_t fixed)
{
    uint32_t *count = &a->program->registers[HD_CLASS_WORD];
    uint32_t index = hd_intern(&a->lowering->scratch, &a->fixed_indices, fixed, *count);
    *count += index == *count;
    return index;
}

static hd_operand final_operand(assembler *a, hd_operand operand)
{
    if (operand.kind == HD_OPERAND_REGISTER)
        operand.index += a->routine->first_register[operand.class];
    else if (operand.kind == HD_OPERAND_LITERAL)
        operand.index = literal_index(a, a->lowering->literals.items[operand.index]);
    else if (operand.kind == HD_OPERAND_UNIFORM)
        operand.index = uniform_index(a, a->lowering->uniforms.items[operand.index]);
    else if (operand.kind == HD_OPERAND_FIXED)
        operand = (hd_operand){.kind = HD_OPERAND_REGISTER,
                               .class = HD_CLASS_WORD,
                               .index = fixed_index(a, operand.index)};
    return operand;
}

/* Appends an op to the program. Its target and rejoin must already be pcs. */
static void put(assembler *a, const hd_ir_op *op)
{
    uint32_t pc = a->pc++;
    if (!a->writing)
        return;
    size_t count = (size_t)op->result_count + op->source_count;
    hd_operand *operands = copy_to_program(a, op->operands, count, sizeof *operands);
    for (size_t i = 0; i < count; i++)
        operands[i] = final_operand(a, operands[i]);
    a->program->ops[pc] = (hd_op){.code = op->code,
                                  .mods = op->mods,
                                  .flags = op->flags,
                                  .result_count = op->result_count,
                                  .source_count = op->source_count,
                                  .unit = op->unit,
                                  .weight = op->weight,
                                  .depth = op->depth,
                                  .guard = final_operand(a, op->guard),
                                  .operands = operands,
                                  .offset = op->offset,
                                  .target = op->target,
                                  .rejoin = op->rejoin,
                                  .place = op->place};
    a->program->weight_before[pc + 1] = a->program->weight_before[pc] + op->weight;
}

/* Appends one of the machine ops that the pseudo-op `whole` expands to. */
static void put_part(assembler *a, const hd_ir_op *whole, hd_opcode code, uint32_t target,
                     const hd_operand *operands, size_t count)
{
    hd_ir_op op = hd_ir_make(a->lowering, code, HD_PLAIN, operands, count);
    op.flags = whole->flags & HD_FLAG_IN_WAIT_LOOP;
    op.unit = (uint8_t)hd_op_table[code].unit;
    op.weight = 1;
    op.target = target;
    op.rejoin = hd_op_table[code].traits & HD_JUMPS ? whole->rejoin : HD_NO_PC;
    op.place = whole->place;
    put(a, &op);
}

static hd_operand word(const assembler *a, uint32_t bits)
{
    return hd_ir_literal(a->lowering, HD_CLASS_WORD, bits);
}

static void jump_into_table(assembler *a, const hd_ir_op *op, uint32_t table)
{
    const hd_operand pc = hd_fixed(HD_FIXED_JUMP);
    put_part(a, op, HD_OP_IADD, 0, HD_OPERANDS(pc, op->operands[0], word(a, table)));
    put_part(a, op, HD_OP_BRX, 0, HD_OPERANDS(pc));
}

static void put_fault(assembler *a, const hd_ir_op *op)
{
    put_part(a, op, HD_OP_BRX, 0, HD_OPERANDS(word(a, a->program->op_count)));
}

static void put_switch(assembler *a, const hd_ir_op *op, const routine_pcs *pcs)
{
    jump_into_table(a, op, a->pc + 2);
    for (uint32_t i = 0; i < op->case_count; i++)
        put_part(a, op, HD_OP_BRA, pcs->of_label[op->cases[i]], NULL, 0);
    put_fault(a, op);
}

static uint32_t entry_of(const assembler *a, uint32_t routine)
{
    return a->pcs[routine].of_label[0];
}

/* Lanes at different depths of a recursion meet at the same pcs, and diverge again as they return.
 * So a call into a recursion is an indirect branch, which always pushes a reconvergence point: all
 * the lanes meet there when the outermost call returns. */
static void put_call(assembler *a, hd_ir_op op, uint32_t return_pc)
{
    const hd_routine *callee = &a->calls->routines.items[op.target];
    op.rejoin = return_pc;
    put_part(a, &op, HD_OP_MOV, 0, HD_OPERANDS(hd_fixed(HD_FIXED_LINK), word(a, return_pc)));
    if (op.source_count)
        jump_into_table(a, &op, a->table);
    else if (callee->recursive && callee->component != a->routine->component)
        put_part(a, &op, HD_OP_BRX, 0, HD_OPERANDS(word(a, entry_of(a, op.target))));
    else
        put_part(a, &op, HD_OP_BRA, entry_of(a, op.target), NULL, 0);
}

static void put_routine(assembler *a, uint32_t index)
{
    a->routine = &a->calls->routines.items[index];
    const hd_ir_function *f = a->routine->code;
    const routine_pcs *pcs = &a->pcs[index];
    for (uint32_t i = 0; i < f->ops.count; i++) {
        hd_ir_op op = f->ops.items[i];
        bool can_diverge = op.code == HD_OP_BRA || op.code == HD_IR_SWITCH;
        op.rejoin = can_diverge && op.rejoin != HD_NO_INDEX ? pcs->of_op[op.rejoin] : HD_NO_PC;
        pcs->of_op[i] = a->pc;
        if (op.code == HD_IR_LABEL) {
            pcs->of_label[op.target] = a->pc;
        } else if (op.code == HD_IR_SWITCH) {
            put_switch(a, &op, pcs);
        } else if (op.code == HD_IR_CALL) {
            put_call(a, op, pcs->of_op[i + 1]);
        } else if (op.code == HD_IR_RETURN) {
            put_part(a, &op, HD_OP_BRX, 0, op.operands, 1);
        } else if (op.code != HD_IR_REMOVED) {
            op.target = op.code == HD_OP_BRA ? pcs->of_label[op.target] : 0;
            put(a, &op);
        }
    }
}

static void put_function_table(assembler *a, const hd_ir_op *start)
{
    const hd_linked_ptx *linked = a->calls->linked;
    a->table = a->pc;
    for (uint32_t number = 0; number < linked->numbered_count; number++) {
        uint32_t routine = hd_find_routine(a->calls, &linked->symbols[linked->numbered[number]]);
        if (routine != HD_NO_INDEX && routine != 0 && a->calls->routines.items[routine].code)
            put_part(a, start, HD_OP_BRA, entry_of(a, routine), NULL, 0);
        else
            put_fault(a, start);
    }
}

static void put_program(assembler *a)
{
    const hd_ir_op start = {.rejoin = HD_NO_PC, .place = a->start};
    a->routine = &a->calls->routines.items[0];
    a->pc = 0;
    if (a->program->needs_stack)
        put_part(a, &start, HD_OP_MOV, 0,
                 HD_OPERANDS(hd_fixed(HD_FIXED_STACK), word(a, a->program->local_bytes)));
    for (uint32_t i = 0; i < a->calls->routines.count; i++)
        if (a->calls->routines.items[i].code)
            put_routine(a, i);
    if (a->calls->has_pointer_calls)
        put_function_table(a, &start);
}

/* Finds a module by its name's pointer, not its text, since two modules may have equal names. */
static uint32_t module_of(const hd_linked_ptx *linked, const char *name)
{
    uint32_t module = 0;
    while (module < linked->code.object_count && linked->modules[module].ptx->file.name != name)
        module++;
    return module;
}

void hd_assemble(hd_call_graph *calls)
{
    hd_lowering *l = calls->lowering;
    hd_program *program = l->program;
    assembler a = {.calls = calls, .lowering = l, .program = program};
    a.start = calls->routines.items[0].code->ops.items[0].place;
    a.pcs = HD_NEW(&l->scratch, routine_pcs, calls->routines.count);
    for (size_t i = 0; i < calls->routines.count; i++) {
        const hd_ir_function *f = calls->routines.items[i].code;
        if (f)
            a.pcs[i] = (routine_pcs){HD_NEW(&l->scratch, uint32_t, f->ops.count),
                                     HD_NEW(&l->scratch, uint32_t, f->label_count)};
    }
    put_program(&a);
    program->op_count = a.pc;
    program->ops = copy_to_program(&a, NULL, a.pc, sizeof(hd_op));
    program->weight_before = copy_to_program(&a, NULL, (size_t)a.pc + 1, sizeof(uint32_t));
    a.writing = true;
    put_program(&a);

    program->literals = copy_to_program(&a, a.literals.items, a.literals.count, sizeof(uint64_t));
    program->literal_count = (uint32_t)a.literals.count;
    program->uniforms = copy_to_program(&a, a.uniforms.items, a.uniforms.count, sizeof(hd_uniform));
    program->uniform_count = (uint32_t)a.uniforms.count;
    program->files = (const char **)copy_to_program(&a, NULL, l->files.count, sizeof(const char *));
    program->file_count = (uint32_t)l->files.count;
    program->file_modules = copy_to_program(&a, NULL, l->files.count, sizeof(uint32_t));
    for (size_t i = 0; i < l->files.count; i++) {
        program->files[i] =
            copy_to_program(&a, l->files.items[i], strlen(l->files.items[i]) + 1, 1);
        program->file_modules[i] = module_of(calls->linked, l->files.items[i]);
    }
}

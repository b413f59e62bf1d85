/* caller_saves.c: a callee normally has its own registers, above its caller's. That is impossible
 * in a recursion, so there the caller saves its live registers on the stack around the call. */
#include "frontend/flow/flow.h"
#include "frontend/ptx/optimise/passes.h"
#include "frontend/ptx/select/selection.h"

typedef struct {
    hd_ir_function *f;
    hd_insertions insertions;
    uint32_t call;
    bool after;
} writer;

static void add(writer *w, hd_opcode code, hd_mods mods, uint32_t offset,
                const hd_operand *operands, size_t count)
{
    hd_lowering *l = w->f->lowering;
    if (++l->op_count > HD_MAX_OPS)
        hd_lowering_fail(l, HD_ERR_UNSUPPORTED, "it has more than %d ops", HD_MAX_OPS);
    hd_ir_op op = hd_ir_make(l, code, mods, operands, count);
    op.offset = (int32_t)offset;
    op.place = w->f->ops.items[w->call].place;
    HD_PUSH(&l->scratch, &w->insertions, (hd_insertion){w->call, w->after, op});
}

static hd_operand word(const writer *w, uint32_t bits)
{
    return hd_ir_literal(w->f->lowering, HD_CLASS_WORD, bits);
}

static hd_mods one_of(hd_class class)
{
    return (hd_mods){.type = class == HD_CLASS_DOUBLE ? HD_TYPE_U64 : HD_TYPE_U32, .count = 1};
}

static void save(writer *w, hd_operand reg, uint32_t offset)
{
    hd_operand value = reg.class == HD_CLASS_PRED ? hd_ir_register(w->f, HD_CLASS_WORD) : reg;
    if (reg.class == HD_CLASS_PRED)
        add(w, HD_OP_SEL, HD_PLAIN, 0, HD_OPERANDS(value, word(w, 1), word(w, 0), reg));
    add(w, HD_OP_STL, one_of(value.class), offset, HD_OPERANDS(hd_fixed(HD_FIXED_STACK), value));
}

static void restore(writer *w, hd_operand reg, uint32_t offset)
{
    hd_operand value = reg.class == HD_CLASS_PRED ? hd_ir_register(w->f, HD_CLASS_WORD) : reg;
    add(w, HD_OP_LDL, one_of(value.class), offset, HD_OPERANDS(value, hd_fixed(HD_FIXED_STACK)));
    if (reg.class == HD_CLASS_PRED)
        add(w, HD_OP_ISETP, (hd_mods){.type = HD_TYPE_U32, .variant = HD_CMP_NE}, 0,
            HD_OPERANDS(reg, value, word(w, 0)));
}

/* Calls `transfer` with a stack offset for each live register, widest first so that none needs
 * padding. Returns the bytes that they take. */
static uint32_t each_slot(writer *w, const hd_liveness *live,
                          void (*transfer)(writer *, hd_operand, uint32_t))
{
    uint32_t bytes = 0;
    for (uint8_t class = HD_CLASS_COUNT; class -- > 0;) {
        for (uint32_t i = 0; i < live->count; i++) {
            if (live->classes[live->members[i]] != class)
                continue;
            transfer(w,
                     (hd_operand){
                         .kind = HD_OPERAND_REGISTER, .class = class, .index = live->members[i]},
                     bytes);
            bytes += class == HD_CLASS_DOUBLE ? 8 : 4;
        }
    }
    return (uint32_t)hd_round_up(bytes, HD_STACK_ALIGNMENT);
}

static void surround(writer *w, uint32_t call, const hd_liveness *live)
{
    const hd_operand top = hd_fixed(HD_FIXED_STACK);
    w->call = call;
    w->after = false;
    uint32_t bytes = each_slot(w, live, save);
    add(w, HD_OP_IADD, HD_PLAIN, 0, HD_OPERANDS(top, top, word(w, bytes)));
    w->after = true;
    add(w, HD_OP_IADD, HD_PLAIN, 0, HD_OPERANDS(top, top, word(w, -bytes)));
    each_slot(w, live, restore);
}

void hd_save_across_calls(hd_ir_function *f, const hd_call_graph *calls, uint32_t routine)
{
    const hd_routine *routines = calls->routines.items;
    if (!routines[routine].recursive)
        return;
    writer w = {.f = f};
    for (hd_liveness live = hd_live_walk(f); hd_live_step(&live);)
        if (live.op->code == HD_IR_CALL &&
            routines[live.op->target].component == routines[routine].component)
            surround(&w, live.at, &live);
    hd_ir_insert(f, &w.insertions);
}

/* narrow.c: machine code holds a 64-bit value as two words, and drops the work on a half that is
 * zero or unused. These rules do the same for the cases that addresses give rise to. */
#include "frontend/ptx/optimise/definitions.h"
#include "frontend/ptx/optimise/passes.h"

/* Rewrites "extend(x) & mask" as "extend(x & mask)" when x and the mask fit in 32 bits. */
static void narrow_mask(const hd_walk *walk, hd_ir_op *op)
{
    const hd_ir_op *extension = hd_definition(walk, hd_ir_sources(op)[0]);
    uint64_t mask = 0;
    if (!extension || extension->code != HD_OP_I2I || extension->mods.saturate ||
        hd_type_table[extension->mods.from].bytes != 4 ||
        !hd_ir_is_literal(walk->lowering, hd_ir_sources(op)[1], &mask) || mask > UINT32_MAX)
        return;
    hd_operand word = hd_ir_register(walk->f, HD_CLASS_WORD);
    hd_walk_insert(walk, op, false,
                   hd_ir_make(walk->lowering, HD_OP_AND, HD_PLAIN,
                              HD_OPERANDS(word, hd_ir_sources(extension)[0],
                                          hd_ir_literal(walk->lowering, HD_CLASS_WORD, mask))));
    HD_REWRITE(walk, op, HD_OP_I2I, ((hd_mods){.type = HD_TYPE_U64, .from = HD_TYPE_U32}), word);
}

/* If a value is written once, its low word is extracted once, just after that write. */
static void share_low_word(const hd_walk *walk, hd_ir_op *op)
{
    hd_operand whole = hd_ir_sources(op)[0];
    if (!hd_is_register(whole) || walk->only[whole.index] == HD_NO_INDEX ||
        walk->uses[whole.index] < 2)
        return;
    uint32_t *low = &walk->marks[whole.index];
    hd_operand word = {.kind = HD_OPERAND_REGISTER, .class = HD_CLASS_WORD, .index = *low};
    if (*low == HD_NO_INDEX) {
        word = hd_ir_register(walk->f, HD_CLASS_WORD);
        *low = word.index;
        hd_walk_insert(walk, &walk->f->ops.items[walk->only[whole.index]], true,
                       hd_ir_make(walk->lowering, HD_OP_LOW, HD_PLAIN, HD_OPERANDS(word, whole)));
    }
    HD_REWRITE(walk, op, HD_OP_MOV, HD_PLAIN, word);
}

static void narrow(const hd_walk *walk, hd_ir_op *op)
{
    if (op->code == HD_OP_AND64)
        narrow_mask(walk, op);
    else if (op->code == HD_OP_LOW)
        share_low_word(walk, op);
}

void hd_narrow(hd_ir_function *f)
{
    hd_walk_ops(f, narrow);
}

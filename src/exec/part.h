/* part.h: one warp's part of one op, and where its operands lie. */
#pragma once

#include "exec/access.h"
#include "exec/wave.h"

typedef struct {
    const hd_wave *wave;
    const hd_op *op;
    uint32_t pc, warp, lanes;
} hd_part;

static inline hd_part hd_part_of(const hd_wave *wave, uint32_t pc, unsigned warp, uint32_t lanes)
{
    return (hd_part){wave, &wave->code->program->ops[pc], pc, warp, lanes};
}

/* Operands count from the first result. */
static inline void *hd_part_row(const hd_part *part, unsigned operand)
{
    const hd_wave *wave = part->wave;
    return hd_row(&wave->banks[part->warp], wave->code->steps[part->pc].operands[operand]);
}

static inline void *hd_part_source(const hd_part *part, unsigned source)
{
    return hd_part_row(part, part->op->result_count + source);
}

static inline bool hd_op_is_atomic(hd_opcode code)
{
    return code == HD_OP_ATOMG || code == HD_OP_ATOMS || code == HD_OP_ATOM || code == HD_OP_SURED;
}

/* The registers that a load, a store or an atomic moves, of memory or of a surface. An atomic's
 * rows are its operand and what a compare-and-swap stores. */
static inline hd_elements hd_part_elements(const hd_part *part)
{
    const hd_op *op = part->op;
    bool is_atomic = hd_op_is_atomic(op->code);
    hd_elements data = {.type = op->mods.type, .count = is_atomic ? 1 : op->mods.count};
    data.bytes = data.count * hd_type_table[data.type].bytes;
    if (is_atomic) {
        unsigned last = op->source_count - 1U;
        data.rows[0] = hd_part_source(part, last - (op->mods.atomic == HD_ATOMIC_CAS));
        data.rows[1] = hd_part_source(part, last);
        return data;
    }
    for (unsigned i = 0; i < data.count; i++)
        data.rows[i] = hd_part_row(part, op->result_count ? i : op->source_count - data.count + i);
    return data;
}

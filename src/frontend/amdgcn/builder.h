/* builder.h: what instruction selection calls to turn one AMD instruction into parts (isa/amd.h).
 * The builder makes operands fit: it spreads scalars over the lanes, packs and unpacks pairs of
 * VGPRs, and applies EXEC. No call fails. A refused instruction faults when a wave reaches it. */
#pragma once

#include "base/error.h"
#include "frontend/flow/ir.h"
#include "isa/amd.h"

typedef struct hd_amd_builder hd_amd_builder;

/* Converts an operand of any kind, from its dword `first` on. A DOUBLE takes two dwords, and so
 * does a PRED, which is a lane mask. */
hd_operand hd_amd_operand_at(hd_amd_builder *b, hd_amd_operand operand, unsigned first,
                             hd_class class);
hd_operand hd_amd_literal(hd_amd_builder *b, hd_class class, uint64_t bits);
static inline hd_operand hd_amd_constant(hd_amd_builder *b, uint32_t bits)
{
    return hd_amd_literal(b, HD_CLASS_WORD, bits);
}
static inline hd_operand hd_amd_scalar_operand(unsigned index, hd_class class)
{
    return (hd_operand){.kind = HD_OPERAND_SCALAR, .class = class, .index = index};
}

/* These last until the instruction ends. The first has a value for each lane, in all 64 lanes
 * whatever EXEC is, except that a lane mask is ANDed with EXEC as usual. */
hd_operand hd_amd_temporary(hd_amd_builder *b, hd_class class);
hd_operand hd_amd_scalar_temporary(hd_amd_builder *b, hd_class class);

/* Returns a WORD or DOUBLE source as one row of lanes, for a wave op that wants it so. */
hd_operand hd_amd_as_row(hd_amd_builder *b, hd_operand source);

/* Adds a lane op: its result, then its sources. Write HD_OPERANDS(...) for the last two. */
void hd_amd_lane_op(hd_amd_builder *b, hd_opcode code, hd_mods mods, const hd_operand *operands,
                    size_t count);
/* Adds a wave op: `results` results, then its sources. Operands reach it as they are, except that a
 * pair of VGPRs becomes two WORD operands, and a PRED should be read as a pair of scalars. Its
 * signature in the op table is only a comment. */
void hd_amd_wave_op(hd_amd_builder *b, hd_opcode code, hd_mods mods, unsigned results,
                    const hd_operand *operands, size_t count);

/* Makes the part that was just added the one whose row in the op table times and labels the
 * instruction. By default that is the first part that is not of timing class INT, or else the last.
 * Scalar instructions are timed by the scalar unit, whatever their parts. */
void hd_amd_main_part(hd_amd_builder *b);

uint32_t hd_amd_mode(const hd_amd_builder *b); /* the MODE register, at this instruction */

/* Refuses the instruction. The message gets its name and address. Returns false. */
bool hd_amd_refuse(hd_amd_builder *b, const char *format, ...) HD_PRINTF(2, 3);

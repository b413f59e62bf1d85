/* alu.h: the arithmetic of ALU ops, a warp at a time. It is written once, in lanes/, and
 * compiled for each vector width; all builds give the same bits. */
#pragma once

#include "isa/program.h"

/* Computes all 32 lanes, whatever they hold, without trapping; the caller keeps the active ones.
 * A w or d operand is a row of 32 values, aligned to 64 bytes. A predicate is one uint32_t, a bit
 * a lane. result may be one of the sources. Sources that the op lacks point anywhere.
 * The thread must have the default floating-point environment, and gets it back. */
typedef void hd_alu_fn(void *result, const void *a, const void *b, const void *c, const void *d,
                       const hd_mods *mods);

/* Some warps whose rows lie at even steps: so many bytes apart for the result and each source. */
typedef struct {
    size_t result, a, b, c;
    size_t warps; /* at least one */
} hd_batch;

/* The same for each warp of a batch, for an op with up to three sources. */
typedef void hd_batch_fn(void *result, const void *a, const void *b, const void *c,
                         const hd_batch *batch, const hd_mods *mods);

/* Returns the fastest function for an opcode and its modifiers, or NULL if there is none. */
typedef hd_alu_fn *hd_alu_selector(hd_opcode code, const hd_mods *mods);
hd_alu_selector hd_alu_select_portable, hd_alu_select_avx2, hd_alu_select_avx512;

/* Only cheap and common forms have one; otherwise NULL. */
typedef hd_batch_fn *hd_batch_selector(hd_opcode code, const hd_mods *mods);
hd_batch_selector hd_batch_select_portable, hd_batch_select_avx2, hd_batch_select_avx512;

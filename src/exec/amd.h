/* amd.h: the registers of a wave of AMD code, as its wave ops see them (see isa/amd.h). */
#pragma once

#include "exec/wave.h"
#include "isa/amd.h"

/* Returns the function of a wave op, or NULL if the opcode is not one of the selector's. */
typedef hd_wave_fn *hd_wave_selector(hd_opcode code, const hd_mods *mods);

/* What a wave of AMD code has beyond its vector registers. It starts as zeros. */
typedef struct {
    uint32_t scalars[HD_AMD_SCALARS];
    uint32_t scratch_stride; /* see amd_scratch.h */
    /* For hd_amd_branch, while it looks for a loop that repeats itself. */
    uint64_t scalar_hash, vector_hash;
    uint32_t probed_pc, probes_left;
    uint8_t comparisons;
} hd_amd_wave;

/* Gives the registers of a wave, which are zero, the values that its kernel's descriptor asks for.
 */
void hd_amd_start_wave(hd_wave *wave);

static inline hd_amd_wave *hd_amd_wave_of(const hd_wave *wave)
{
    return (hd_amd_wave *)wave->banks[0].base[HD_BANK_SCALAR];
}

/* Returns all of the wave's scalar registers. */
static inline uint32_t *hd_amd_scalars(const hd_wave *wave)
{
    return hd_amd_wave_of(wave)->scalars;
}

static inline uint64_t hd_amd_pair(const uint32_t *low)
{
    return low[0] | (uint64_t)low[1] << 32;
}

static inline void hd_amd_set_pair(uint32_t *low, uint64_t value)
{
    low[0] = (uint32_t)value;
    low[1] = (uint32_t)(value >> 32);
}

static inline hd_lanes hd_amd_exec(const hd_wave *wave)
{
    return hd_amd_pair(hd_amd_scalars(wave) + HD_AMD_EXEC);
}

/* Returns the lanes for which a split's next op issues, in code of either kind. */
static inline hd_lanes hd_issued_lanes(const hd_wave *wave, const hd_split *split)
{
    return HD_UNLIKELY(wave->code->parts != NULL) ? hd_amd_exec(wave) : split->lanes;
}

/* Returns the lanes that pass an op's guard. They need not be lanes that the launch has threads
 * for: code may switch on the others, to keep scalars in them. */
static inline hd_lanes hd_amd_active(const hd_wave *wave, const hd_step *step)
{
    return step->guarded ? hd_amd_pair(hd_row(wave->banks, step->guard)) : wave->live;
}

/* Operands are numbered results first, then sources. This returns a scalar register, a pair of
 * them, or a literal of either size. */
static inline uint32_t *hd_amd_scalar(const hd_wave *wave, const hd_step *step, unsigned operand)
{
    return hd_row(wave->banks, step->operands[operand]);
}

/* Returns the 32 lanes of a vector register or a literal that lie in one half of the wave. */
static inline void *hd_amd_row(const hd_wave *wave, const hd_step *step, unsigned operand,
                               unsigned half)
{
    return hd_row(&wave->banks[half], step->operands[operand]);
}

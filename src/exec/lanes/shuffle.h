/* shuffle.h: the two steps of a shuffle, for all lanes at once. */
#pragma once

#include <string.h>

#include "exec/collective.h"
#include "exec/lanes/simd.h"

static HD_ALWAYS_INLINE void hd_find_sources_of(hd_opcode code, uint32_t *from,
                                                const uint32_t *deltas, const uint32_t *segments)
{
    HD_FOR_EACH_LANE (lane)
        from[lane] = hd_shuffled_lane(code, lane, deltas[lane], segments[lane]);
}

/* Gives each lane its hd_shuffled_lane. Each opcode has a loop of its own. */
static HD_ALWAYS_INLINE void hd_find_source_lanes(hd_opcode code, uint32_t *from,
                                                  const uint32_t *deltas, const uint32_t *segments)
{
    if (code == HD_OP_SHFL_DOWN)
        hd_find_sources_of(HD_OP_SHFL_DOWN, from, deltas, segments);
    else if (code == HD_OP_SHFL_BFLY)
        hd_find_sources_of(HD_OP_SHFL_BFLY, from, deltas, segments);
    else if (code == HD_OP_SHFL_UP)
        hd_find_sources_of(HD_OP_SHFL_UP, from, deltas, segments);
    else
        hd_find_sources_of(HD_OP_SHFL_IDX, from, deltas, segments);
}

/* Sets to[lane] = values[from[lane] % 32]. `to` may be `values`. */
static HD_ALWAYS_INLINE void hd_permute_lanes(uint32_t *to, const uint32_t *values,
                                              const uint32_t *from)
{
#if defined(__AVX512F__)
    __m512i low = _mm512_loadu_si512(values), high = _mm512_loadu_si512(values + 16);
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane += 16)
        _mm512_storeu_si512(to + lane,
                            _mm512_permutex2var_epi32(low, _mm512_loadu_si512(from + lane), high));
#elif defined(__AVX2__)
    __m256 parts[4];
    for (size_t part = 0; part < HD_COUNT_OF(parts); part++)
        parts[part] = _mm256_loadu_ps((const float *)values + 8 * part);
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane += 8) {
        __m256i index = _mm256_loadu_si256((const __m256i *)(from + lane));
        __m256 odd = _mm256_castsi256_ps(_mm256_slli_epi32(index, 28)), halves[2];
        for (size_t half = 0; half < 2; half++)
            halves[half] =
                _mm256_blendv_ps(_mm256_permutevar8x32_ps(parts[2 * half], index),
                                 _mm256_permutevar8x32_ps(parts[2 * half + 1], index), odd);
        __m256 upper = _mm256_castsi256_ps(_mm256_slli_epi32(index, 27));
        _mm256_storeu_ps((float *)to + lane, _mm256_blendv_ps(halves[0], halves[1], upper));
    }
#else
    uint32_t copy[HD_WARP_LANES];
    memcpy(copy, values, sizeof copy);
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane++)
        to[lane] = copy[from[lane] % HD_WARP_LANES];
#endif
}

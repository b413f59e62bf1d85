/* bytes.h: a vector of bytes as wide as this build's, and the few operations on it that compilers
 * do not offer. C's own &, | and ~ work on it too. */
#pragma once

#include <string.h>

#include "exec/lanes/simd.h"

#if defined(__AVX512F__)
#define HD_VECTOR_BYTES 64
#define HD_INTRINSIC(name) _mm512_##name
typedef __m512i hd_native_bytes;
#elif defined(__AVX2__)
#define HD_VECTOR_BYTES 32
#define HD_INTRINSIC(name) _mm256_##name
typedef __m256i hd_native_bytes;
#elif defined(__SSE4_1__)
#include <smmintrin.h>
#define HD_VECTOR_BYTES 16
#define HD_INTRINSIC(name) _mm_##name
typedef __m128i hd_native_bytes;
#else
#define HD_VECTOR_BYTES 16
#endif

typedef uint8_t hd_bytes __attribute__((vector_size(HD_VECTOR_BYTES)));

enum { HD_TABLE_BYTES = 16 };

static HD_ALWAYS_INLINE hd_bytes hd_bytes_at(const uint8_t *memory)
{
    hd_bytes bytes;
    memcpy(&bytes, memory, sizeof bytes);
    return bytes;
}

static HD_ALWAYS_INLINE hd_bytes hd_repeat_byte(uint8_t byte)
{
    return (hd_bytes){0} + byte;
}

static HD_ALWAYS_INLINE hd_bytes hd_repeat_eight(uint64_t bytes)
{
    typedef uint64_t eights __attribute__((vector_size(HD_VECTOR_BYTES)));
    return (hd_bytes)((eights){0} + bytes);
}

/* Defines a function of two vectors by its x86 instruction, and by what it gives in byte i. */
#if defined(HD_INTRINSIC)
#define HD_BYTEWISE(name, instruction, value)                                               \
    static HD_ALWAYS_INLINE hd_bytes name(hd_bytes a, hd_bytes b)                           \
    {                                                                                       \
        return (hd_bytes)HD_INTRINSIC(instruction)((hd_native_bytes)a, (hd_native_bytes)b); \
    }
#else
#define HD_BYTEWISE(name, instruction, value)                     \
    static HD_ALWAYS_INLINE hd_bytes name(hd_bytes a, hd_bytes b) \
    {                                                             \
        hd_bytes result;                                          \
        for (unsigned i = 0; i < HD_VECTOR_BYTES; i++)            \
            result[i] = (value);                                  \
        return result;                                            \
    }
#endif

HD_BYTEWISE(hd_bytes_max, max_epu8, hd_max(a[i], b[i]))
HD_BYTEWISE(hd_bytes_subtract, subs_epu8, hd_max(a[i], b[i]) - b[i]) /* it stops at 0 */
/* Each HD_TABLE_BYTES of `a` are a table for the same bytes of `b`. An index from 128 up gives 0.
 */
HD_BYTEWISE(hd_bytes_look_up, shuffle_epi8, b[i] < 128 ? a[b[i] % HD_TABLE_BYTES] : 0)

/* Returns the bytes of `b` where the mask is 255, and those of `a` where it is 0. */
static HD_ALWAYS_INLINE hd_bytes hd_bytes_blend(hd_bytes a, hd_bytes b, hd_bytes mask)
{
#if defined(HD_INTRINSIC) && !defined(__AVX512F__)
    return (hd_bytes)HD_INTRINSIC(blendv_epi8)((hd_native_bytes)a, (hd_native_bytes)b,
                                               (hd_native_bytes)mask);
#else
    return (a & ~mask) | (b & mask);
#endif
}

/* Returns a bit for each byte of `a` that is at most the same byte of `b`. */
static HD_ALWAYS_INLINE uint64_t hd_bytes_at_most(hd_bytes a, hd_bytes b)
{
#if defined(__AVX512F__)
    return _mm512_cmple_epu8_mask((__m512i)a, (__m512i)b);
#elif defined(HD_INTRINSIC)
    return (uint32_t)HD_INTRINSIC(movemask_epi8)((hd_native_bytes)(hd_bytes_max(a, b) == b));
#else
    uint64_t bits = 0;
    for (unsigned i = 0; i < HD_VECTOR_BYTES; i++)
        bits |= (uint64_t)(a[i] <= b[i]) << i;
    return bits;
#endif
}

/* Returns the least byte of so many vectors. */
static HD_ALWAYS_INLINE uint8_t hd_least_byte(const hd_bytes *vectors, size_t count)
{
#if defined(HD_INTRINSIC)
    const __m128i *parts = (const __m128i *)vectors;
    __m128i least = parts[0];
#pragma GCC unroll 4
    for (size_t i = 1; i < count * sizeof *vectors / sizeof *parts; i++)
        least = _mm_min_epu8(least, parts[i]);
    return (uint8_t)_mm_cvtsi128_si32(
        _mm_minpos_epu16(_mm_min_epu8(least, _mm_srli_epi16(least, 8))));
#else
    uint8_t least = UINT8_MAX;
    for (size_t i = 0; i < count * sizeof *vectors; i++)
        least = hd_min(least, ((const uint8_t *)vectors)[i]);
    return least;
#endif
}

/* transfer.c: moves a warp's data between its registers and memory. */
#include "exec/lanes/build.h"
#include "exec/lanes/permute.h"
#include "exec/lanes/shuffle.h"
#include "exec/lanes/vector.h"
#include "exec/local_memory.h"

/* A full warp gets a loop without bit searches, which the compiler unrolls. */
#define FOR_ACTIVE_LANES(lane, lanes, statement)                                     \
    do {                                                                             \
        if ((lanes) == UINT32_MAX) {                                                 \
            _Pragma("GCC unroll 32") /* NOLINTNEXTLINE */                            \
                for (unsigned lane = 0; (lane) < HD_WARP_LANES; (lane)++) statement; \
        } else {                                                                     \
            HD_FOR_EACH_BIT (lane, lanes)                                            \
                statement;                                                           \
        }                                                                            \
    } while (0)

/* Returns a lane's offset. An address vector holds uint32_t offsets, and a line's are uint8_t. */
static HD_ALWAYS_INLINE size_t offset_of(const void *at, bool in_line, size_t lane)
{
    return in_line ? ((const uint8_t *)at)[lane] : ((const uint32_t *)at)[lane];
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define GATHER(register_type, memory_type)          \
    FOR_ACTIVE_LANES(lane, lanes,                   \
                     ((register_type *)row)[lane] = \
                         (register_type) *          \
                         (const memory_type *)(memory + offset_of(at, in_line, lane)))
#define SCATTER(register_type, memory_type)                                    \
    FOR_ACTIVE_LANES(lane, lanes,                                              \
                     *(memory_type *)(memory + offset_of(at, in_line, lane)) = \
                         (memory_type)((const register_type *)row)[lane])
/* NOLINTEND(bugprone-macro-parentheses) */

static HD_ALWAYS_INLINE void gather(void *restrict row, const uint8_t *restrict memory,
                                    const void *restrict at, bool in_line, uint32_t lanes,
                                    const hd_type_info *type)
{
    if (type->bytes == 4)
        GATHER(uint32_t, uint32_t);
    else if (type->bytes == 8)
        GATHER(uint64_t, uint64_t);
    else if (type->bytes == 2 && type->is_signed)
        GATHER(int32_t, int16_t);
    else if (type->bytes == 2)
        GATHER(uint32_t, uint16_t);
    else if (type->is_signed)
        GATHER(int32_t, int8_t);
    else
        GATHER(uint32_t, uint8_t);
}

static HD_ALWAYS_INLINE void scatter(const void *restrict row, uint8_t *restrict memory,
                                     const void *restrict at, bool in_line, uint32_t lanes,
                                     unsigned bytes)
{
    if (bytes == 4)
        SCATTER(uint32_t, uint32_t);
    else if (bytes == 8)
        SCATTER(uint64_t, uint64_t);
    else if (bytes == 2)
        SCATTER(uint32_t, uint16_t);
    else
        SCATTER(uint32_t, uint8_t);
}

static HD_ALWAYS_INLINE bool is_four_whole_rows(const hd_elements *elements, uint32_t lanes)
{
    return elements->bytes == HD_MAX_ACCESS_BYTES && elements->count == HD_QUAD_LANES &&
           lanes == UINT32_MAX;
}

static HD_NOINLINE void gather_vector(const hd_elements *to, const uint8_t *memory,
                                      const uint32_t *at, uint32_t lanes)
{
    const hd_type_info *type = &hd_type_table[to->type];
    if (is_four_whole_rows(to, lanes)) {
        hd_load_four_words(to->rows, memory, at);
        return;
    }
    for (size_t i = 0; i < to->count; i++)
        gather(to->rows[i], memory + i * type->bytes, at, false, lanes, type);
}

static HD_NOINLINE void gather_line(const hd_elements *to, const uint8_t *line, const uint8_t *at,
                                    uint32_t lanes)
{
    const hd_type_info *type = &hd_type_table[to->type];
    for (size_t i = 0; i < to->count; i++)
        gather(to->rows[i], line + i * type->bytes, at, true, lanes, type);
}

static HD_ALWAYS_INLINE void copy_run(void *to, const void *from, size_t bytes)
{
    if (bytes == HD_LINE_BYTES)
        memcpy(to, from, HD_LINE_BYTES); /* a constant size is inlined */
    else
        memcpy(to, from, bytes);
}

/* Whether an access to consecutive addresses can be one memcpy to or from the register row. */
static HD_ALWAYS_INLINE bool is_one_run(const hd_elements *elements, uint32_t lanes)
{
    return elements->count == 1 && elements->bytes >= 4 && hd_is_one_run(lanes);
}

static HD_ALWAYS_INLINE char *first_register(const hd_elements *elements, uint32_t lanes)
{
    return (char *)elements->rows[0] + (size_t)hd_first_bit(lanes) * elements->bytes;
}

static HD_ALWAYS_INLINE size_t run_bytes(const hd_elements *elements, uint32_t lanes)
{
    return (size_t)hd_count_bits(lanes) * elements->bytes;
}

static HD_ALWAYS_INLINE bool has_words(const hd_elements *elements)
{
    return elements->bytes == elements->count * sizeof(uint32_t);
}

void HD_SIMD(hd_load)(const hd_elements *to, const uint8_t *memory, const hd_address_vector *vector,
                      uint32_t lanes)
{
    if (vector->pattern == HD_PATTERN_DENSE && is_one_run(to, lanes)) {
        copy_run(first_register(to, lanes), memory + vector->at[hd_first_bit(lanes)],
                 run_bytes(to, lanes));
    } else if (vector->pattern == HD_PATTERN_SAME && lanes == UINT32_MAX && has_words(to)) {
        const uint32_t *words = (const uint32_t *)(memory + vector->least);
        for (unsigned i = 0; i < to->count; i++) {
            uint32_t *row = to->rows[i], value = words[i];
            HD_FOR_EACH_LANE (lane)
                row[lane] = value;
        }
    } else if (!has_words(to) || !hd_permute_vector(to, memory, vector, lanes)) {
        gather_vector(to, memory, vector->at, lanes);
    }
}

bool HD_SIMD(hd_try_load_near)(const hd_step *step, const hd_banks *banks, const hd_block *block)
{
    const uint32_t *addresses = hd_row(banks, step->sources[0]);
    uint32_t first = addresses[0] + (uint32_t)hd_shared_displacement(block, step->op->offset);
    uint32_t count = step->mods.count, bytes = count * sizeof(uint32_t);
    if (first & (bytes - 1) || (uint64_t)first + HD_LINE_BYTES > block->grid->shared_bytes)
        return false;
    HD_ROW_ALIGNED uint32_t words[HD_WARP_LANES];
    HD_ROW_ALIGNED int32_t strays[HD_WARP_LANES];
    HD_FOR_EACH_LANE (lane) {
        uint32_t distance = addresses[lane] - addresses[0];
        strays[lane] = -((distance & ~(HD_LINE_BYTES - bytes)) != 0);
        words[lane] = distance / sizeof(uint32_t);
    }
    if (hd_mask_from_flags(strays))
        return false;
    /* A vector's later words are read as whole lines too, perhaps into HD_SPARE_SHARED_BYTES. */
    for (uint32_t i = 0; i < count; i++)
        hd_permute_lanes(hd_row(banks, step->operands[i]),
                         (const uint32_t *)(block->shared + first) + i, words);
    return true;
}

void HD_SIMD(hd_store)(const hd_elements *from, uint8_t *memory, const hd_address_vector *vector,
                       uint32_t lanes)
{
    if (vector->pattern == HD_PATTERN_DENSE && is_one_run(from, lanes)) {
        copy_run(memory + vector->at[hd_first_bit(lanes)], first_register(from, lanes),
                 run_bytes(from, lanes));
        return;
    }
    if (is_four_whole_rows(from, lanes)) {
        hd_store_four_words(from->rows, memory, vector->at);
        return;
    }
    size_t bytes = hd_type_table[from->type].bytes;
    for (size_t i = 0; i < from->count; i++)
        scatter(from->rows[i], memory + i * bytes, vector->at, false, lanes, bytes);
}

/* Moves one element of at most a word. `at` is NULL if every lane has its own word of one row. */
static HD_ALWAYS_INLINE void move_narrow(bool loads, void *row, uint8_t *memory, const uint32_t *at,
                                         uint32_t lanes, const hd_type_info *type)
{
    if (!at)
        hd_merge_words(loads ? row : (void *)memory, loads ? (void *)memory : row, lanes);
    else if (loads)
        gather(row, memory, at, false, lanes, type);
    else
        scatter(row, memory, at, false, lanes, type->bytes);
}

/* Moves an element of two words, which lie in different rows of local memory. */
static void move_halves(bool loads, uint64_t *row, uint8_t *memory, size_t pitch,
                        const uint32_t *at, uint32_t lanes)
{
    HD_ROW_ALIGNED uint32_t halves[2][HD_WARP_LANES];
    HD_FOR_EACH_LANE (lane) {
        halves[0][lane] = (uint32_t)row[lane];
        halves[1][lane] = (uint32_t)(row[lane] >> 32);
    }
    for (size_t half = 0; half < 2; half++)
        move_narrow(loads, halves[half], memory + half * pitch, at, lanes,
                    &hd_type_table[HD_TYPE_U32]);
    if (!loads)
        return;
    HD_FOR_EACH_LANE (lane)
        row[lane] = halves[0][lane] | (uint64_t)halves[1][lane] << 32;
}

void HD_SIMD(hd_move_local)(bool loads, const hd_elements *data, uint8_t *rows, uint32_t pitch,
                            const hd_address_vector *vector, uint32_t lanes)
{
    const hd_type_info *type = &hd_type_table[data->type];
    HD_ROW_ALIGNED uint32_t offsets[HD_WARP_LANES];
    const uint32_t *at = NULL;
    if (vector->pattern == HD_PATTERN_SAME && type->bytes >= sizeof(uint32_t)) {
        rows += hd_local_offset(vector->least, 0, pitch);
    } else {
        HD_FOR_EACH_LANE (lane)
            offsets[lane] = hd_local_offset(vector->at[lane], lane, pitch);
        at = offsets;
    }
    for (uint32_t i = 0; i < data->count; i++) {
        uint8_t *memory = rows + hd_local_offset(i * type->bytes, 0, pitch);
        if (type->bytes == sizeof(uint64_t))
            move_halves(loads, data->rows[i], memory, pitch, at, lanes);
        else
            move_narrow(loads, data->rows[i], memory, at, lanes, type);
    }
}

void HD_SIMD(hd_load_line)(const hd_elements *to, const uint8_t *line, const hd_offsets *offsets,
                           uint32_t lanes, uint32_t sectors)
{
    if (hd_permute_line(to, line, offsets, lanes, sectors))
        return;
    if (offsets->dense && is_one_run(to, lanes))
        copy_run(first_register(to, lanes), line + offsets->at[hd_first_bit(lanes)],
                 run_bytes(to, lanes));
    else
        gather_line(to, line, offsets->at, lanes);
}

#if defined(__AVX512F__)
/* Marks whole words without a loop over the lanes, whose length the host could not predict. */
static HD_ALWAYS_INLINE bool mark_words(uint64_t *written, const hd_offsets *offsets,
                                        uint32_t lanes, unsigned bytes)
{
    if (bytes < sizeof(uint32_t))
        return false;
    __m512i own = _mm512_set1_epi32((1 << bytes / sizeof(uint32_t)) - 1), all = {0};
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane += 16) {
        __m512i at = _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)(offsets->at + lane)));
        all |= _mm512_maskz_sllv_epi32((__mmask16)(lanes >> lane), own, _mm512_srli_epi32(at, 2));
    }
    uint32_t words = (uint32_t)_mm512_reduce_or_epi32(all);
    for (unsigned half = 0; half < 2; half++)
        written[half] = _mm512_movepi8_mask(_mm512_movm_epi32((__mmask16)(words >> 16 * half)));
    return true;
}
#else
#define mark_words(written, offsets, lanes, bytes) false
#endif

static void mark_written(uint64_t *written, const hd_offsets *offsets, uint32_t lanes,
                         unsigned bytes)
{
    if (!offsets->dense && mark_words(written, offsets, lanes, bytes))
        return;
    uint64_t low = 0, high = 0;
    if (offsets->dense) {
        uint32_t first = offsets->at[hd_first_bit(lanes)];
        uint32_t end = offsets->at[hd_last_bit(lanes)] + bytes;
        low = hd_low_bits(end) & ~hd_low_bits(first);
        high = hd_low_bits(hd_max(end, 64) - 64) & ~hd_low_bits(hd_max(first, 64) - 64);
    } else {
        HD_FOR_EACH_BIT (lane, lanes) {
            uint64_t bits = hd_low_bits(bytes) << offsets->at[lane] % 64;
            uint64_t is_high = -(uint64_t)(offsets->at[lane] / 64);
            low |= bits & ~is_high;
            high |= bits & is_high;
        }
    }
    written[0] = low;
    written[1] = high;
}

void HD_SIMD(hd_store_line)(const hd_elements *from, uint8_t *line, const hd_offsets *offsets,
                            uint32_t lanes, uint64_t written[HD_LINE_BYTES / 64])
{
    mark_written(written, offsets, lanes, from->bytes);
    if (!line)
        return;
    memset(line, 0, HD_LINE_BYTES);
    if (offsets->dense && is_one_run(from, lanes)) {
        copy_run(line + offsets->at[hd_first_bit(lanes)], first_register(from, lanes),
                 run_bytes(from, lanes));
        return;
    }
    size_t bytes = hd_type_table[from->type].bytes;
    for (size_t i = 0; i < from->count; i++)
        scatter(from->rows[i], line + i * bytes, offsets->at, true, lanes, bytes);
}

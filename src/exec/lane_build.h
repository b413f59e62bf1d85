/* lane_build.h: the functions that work on all lanes of a warp at once. There is one set for each
 * vector width, built from lanes/; they differ only in speed. `lanes` is never empty. */
#pragma once

#include "exec/access.h"
#include "exec/descriptor.h"
#include "exec/tensor_product.h"
#include "exec/textures.h"
#include "exec/wave.h"
#include "heddle/heddle.h"
#include "isa/warpgroup_ops.h"

/* The operands of an mma op: D's registers, the literal hd_mma, and then the other sources. */
typedef struct {
    const hd_ref *operands;
    const hd_banks *banks;
    size_t c, a, b, metadata; /* the index of each one's first register */
} hd_mma_rows;

static HD_ALWAYS_INLINE hd_mma_rows hd_mma_rows_of(hd_mma mma, const hd_ref *operands,
                                                   const hd_banks *banks)
{
    size_t c = hd_mma_sum_count(mma, mma.d) + 1, a = c + hd_mma_sum_count(mma, mma.c);
    size_t b = a + hd_mma_a_count(mma);
    return (hd_mma_rows){operands, banks, c, a, b, b + hd_mma_b_count(mma)};
}

static HD_ALWAYS_INLINE void *hd_mma_row(const hd_mma_rows *rows, size_t operand)
{
    return hd_row(rows->banks, rows->operands[operand]);
}

/* The same for a wgmma op, whose C is its D, and whose B is not in registers. */
static inline hd_mma_rows hd_wgmma_rows_of(hd_mma mma, const hd_ref *operands,
                                           const hd_banks *banks)
{
    size_t sources = hd_mma_sum_count(mma, mma.d);
    return (hd_mma_rows){operands, banks, .a = sources + HD_WGMMA_A_TILES,
                         .metadata = sources + HD_WGMMA_METADATA};
}

/* The size of a matrix in shared memory, in tiles along m or n and along k. `deep` is even. */
typedef struct {
    unsigned across, deep;
    bool is_mn_major;
} hd_tiling;

/* The operands of a warpgroup's product. The lines are checked addresses, from find_lines. */
typedef struct {
    const uint8_t *shared;
    bool adds; /* if not, D = A B */
    hd_mma_rows warps[HD_GROUP_WARPS];
    uint32_t a_lines[HD_GROUP_WARPS * HD_SHARE_TILES * HD_SHARE_TILES * HD_TILE_LINES];
    uint32_t b_lines[HD_MOST_N_TILES * 2 * HD_SHARE_TILES * HD_TILE_LINES];
} hd_group_operands;

struct hd_lane_build {
    hd_alu_selector *select_alu;
    hd_batch_selector *select_batch;

    /* Runs the pure ops in [pc, end) on some lanes of one of the wave's warps. */
    void (*run)(const hd_wave *wave, unsigned warp, uint32_t lanes, uint32_t pc, uint32_t end);
    /* For AMD code: picks the function of a wave op; runs the parts of the ops in [pc, end). */
    hd_wave_fn *(*select_wave_op)(hd_opcode code, const hd_mods *mods);
    void (*run_amd)(const hd_wave *wave, uint32_t pc, uint32_t end);

    /* Adds offset to 32-bit addresses, and finds their bounds and pattern. Returns false if one is
     * misaligned. */
    bool (*scan_addresses)(const uint32_t *addresses, int32_t offset, uint32_t lanes,
                           unsigned bytes, hd_address_vector *vector);

    /* Adds offset to global addresses and groups them by line. Returns false if one is misaligned
     * or outside global memory. */
    bool (*coalesce)(const uint64_t *addresses, int32_t offset, uint32_t lanes, unsigned bytes,
                     hd_lines *lines);

    /* Does the same for local memory, whose lanes the caches see interleaved in cells, so that the
     * 32 copies of one variable are adjacent. The warp's memory is `start` bytes into the region.
     */
    void (*coalesce_local)(const hd_address_vector *vector, uint64_t start, uint32_t lanes,
                           unsigned cell_bytes, hd_lines *lines);

    /* Returns the most lines of an access that is not dense which use any one word of a line. */
    uint32_t (*line_conflicts)(const hd_lines *lines, uint32_t lanes);

    /* Returns the most distinct addresses on any one bank. `banks` is a power of two up to 64. */
    uint32_t (*conflicts)(const hd_address_vector *vector, unsigned bytes, unsigned banks);

    /* Returns the lanes of a cp.async that want all their bytes, and not from the parameters. */
    uint32_t (*whole_copies)(const uint64_t *addresses, int32_t offset, const uint32_t *wanted,
                             unsigned bytes);

    /* These move data between registers and memory. `lanes` may be a subset of the lanes that the
     * vector was made for. If several lanes store to one address, the highest lane wins. */
    void (*load)(const hd_elements *to, const uint8_t *memory, const hd_address_vector *vector,
                 uint32_t lanes);
    void (*store)(const hd_elements *from, uint8_t *memory, const hd_address_vector *vector,
                  uint32_t lanes);
    /* Does a whole warp's load of words from shared memory, if all lie in the HD_LINE_BYTES from
     * the first lane's. Otherwise it loads nothing, and returns false. */
    bool (*try_load_near)(const hd_step *step, const hd_banks *banks, const hd_block *block);

    /* Loads or stores local memory, in which each word of a warp is a row, `pitch` bytes apart. */
    void (*move_local)(bool loads, const hd_elements *data, uint8_t *rows, uint32_t pitch,
                       const hd_address_vector *vector, uint32_t lanes);

    /* These move data to or from one line of global memory; `sectors` are the sectors that the
     * lanes read. A store sets a bit of `written` for each byte, and zeroes the line's other bytes.
     * If `line` is NULL, it only sets the bits. */
    void (*load_line)(const hd_elements *to, const uint8_t *line, const hd_offsets *offsets,
                      uint32_t lanes, uint32_t sectors);
    void (*store_line)(const hd_elements *from, uint8_t *line, const hd_offsets *offsets,
                       uint32_t lanes, uint64_t written[HD_LINE_BYTES / 64]);

    /* Does a shuffle for `lanes`, and returns those whose source lane was in range. */
    uint32_t (*shuffle)(hd_opcode code, uint32_t *result, const uint32_t *values,
                        const uint32_t *deltas, const uint32_t *segments, uint32_t lanes);
    /* Does a match.any for `lanes`, of values in two halves. Each lane is compared with those of
     * its member mask that are `present`. */
    void (*match)(uint32_t *result, const uint32_t *low, const uint32_t *high,
                  const uint32_t *members, uint32_t present, uint32_t lanes);

    /* The matrix ops. They work on all lanes, and a result may share its row with a source. */
    hd_mma_fn *(*select_mma)(hd_mma mma);
    void (*transpose)(void *to, const void *from); /* a tile of 16-bit elements */
    /* Does an ldmatrix. `at` has the checked address of each line of its tiles. */
    void (*load_tiles)(const hd_step *step, char *frame, const uint8_t *memory, const uint32_t *at);
    /* Finds those addresses too, and leaves them in `at`. Returns false, having loaded nothing, if
     * the op has a pitch, or a line is misaligned or outside the block's shared memory. */
    bool (*try_load_tiles)(const hd_step *step, const hd_banks *banks, const hd_block *block,
                           uint32_t *at);
    /* Returns the passes through the banks that so many tiles take, one tile at a time. */
    uint32_t (*tile_passes)(const uint32_t *at, unsigned tiles, unsigned banks);

    /* Whether the chosen bits of every lane of a row are those of `value`. */
    bool (*is_uniform)(const uint64_t *row, uint64_t value, uint64_t bits);
    /* Lists the address of each line of each tile of a matrix, k first. Returns the highest. */
    uint32_t (*find_lines)(hd_descriptor descriptor, hd_tiling tiling, uint32_t *at);
    void (*multiply_group)(hd_mma mma, const hd_group_operands *group);

    /* Puts cell c of row r at cells[c * pitch + r], and may write up to 31 more rows. Returns the
     * highest address of a line, and reads nothing if that line ends past `readable`. */
    uint32_t (*read_shared_matrix)(const hd_shared_matrix *matrix, const uint8_t *shared,
                                   uint32_t readable, uint32_t *cells, size_t pitch);
    void (*multiply_in_tmem)(const hd_tmem_product *product);

    /* A tex op calls find_taps to choose the texels (taps) to blend, loads them, and then calls
     * filter. `sources` are the operands after the handle; `count` comes from hd_lookup_taps. */
    void (*find_taps)(const hd_texture *texture, hd_lookup lookup, const void *const *sources,
                      uint32_t lanes, hd_tap *taps);
    void (*filter)(const hd_texture *texture, hd_lookup lookup, const hd_tap *taps, unsigned count,
                   uint32_t lanes, void *const *results);
};

/* simd must be available on this host. */
const hd_lane_build *hd_lane_build_for(hd_simd simd);

/* code.h: a program decoded for running: each operand is an offset, and each ALU op a function.
 * Ownership: the program must outlive it. Immutable once made, so any thread may read it. */
#pragma once

#include "exec/alu.h"
#include "heddle/error.h"

typedef struct hd_lane_build hd_lane_build;
typedef struct hd_step hd_step;
typedef struct hd_wave hd_wave;

/* Every operand is a row, with a value for each of the 32 lanes, so an op needs no variants for
 * immediates. A bank is an array of rows: a warp's registers (its frame), the code's literals, or
 * the launch's uniforms (values such as parameters, which all threads share).
 *
 * AMD code also has a bank of scalar registers, 4 bytes each. For a wave's second warp it starts
 * one register later, so that each warp finds its own half of a 64-bit lane mask as a predicate.
 *
 * Other code may have a bank of temporaries (see hd_operand) in its place. An executor that runs
 * each run of pure ops together with the op that ends it can let many waves share that bank, which
 * then stays in the host's cache. */
typedef enum {
    HD_BANK_FRAME,
    HD_BANK_LITERAL,
    HD_BANK_UNIFORM,
    HD_BANK_SCALAR,
    HD_BANK_COUNT,
    HD_BANK_TEMPORARY = HD_BANK_SCALAR
} hd_bank;

/* Refers to a row: its byte offset in its bank, with the hd_bank in the low two bits. */
typedef uint32_t hd_ref;

typedef struct {
    char *base[HD_BANK_COUNT];
} hd_banks;

static inline void *hd_row(const hd_banks *banks, hd_ref ref)
{
    return banks->base[ref & 3] + (ref & ~3U);
}

static inline uint32_t hd_row_bytes(hd_class class)
{
    return class == HD_CLASS_PRED ? 4 : HD_WARP_LANES * (class == HD_CLASS_WORD ? 4 : 8);
}

/* Runs an mma op on a whole warp. `operands` are its results and then its sources, as in hd_op. */
typedef void hd_mma_fn(hd_mma mma, const hd_ref *operands, const hd_banks *banks);

/* What an mma op needs that other ops do not. */
typedef struct {
    hd_mma_fn *run;
    hd_mma mma;
    uint32_t products; /* hd_mma_products */
} hd_product;

/* Runs a part of an AMD instruction that works on the whole wave at once. It applies EXEC itself.
 */
typedef void hd_wave_fn(const hd_wave *wave, const hd_step *step);

enum { HD_STEP_SOURCES = 4 };

/* One op, decoded into the form that the interpreter's inner loop reads. */
struct hd_step {
    union {
        hd_alu_fn *alu; /* NULL unless it is an ALU op */
        hd_wave_fn *wave_op;
    };
    hd_ref result, sources[HD_STEP_SOURCES], guard; /* first result and sources; 0 if absent */
    uint32_t guard_flip;
    uint32_t kept_lanes; /* all, or none if what idle lanes have in the result is dead */
    bool guarded;
    bool aligned; /* the op has the trait HD_ALIGNED: a whole warp runs it as one */
    uint8_t result_class;
    uint8_t route, space; /* copied from the op table, to save two loads */
    hd_mods mods;
    bool is_wave_op;
    const hd_ref *operands; /* every result and then every source, as in hd_op */
    const hd_op *op;
    /* For host prefetching: a bit for each part of the registers that the next few ops use. */
    uint64_t frame_ahead;
};

typedef struct {
    hd_uniform uniform;
    hd_class class;
    uint32_t offset;
} hd_uniform_row;

/* For host prefetching: the rows of the frame in the order in which the ops name them, without
 * close repeats. A tensor kernel's registers are too many for frame_ahead, and for the host's
 * caches. HD_ROWS_AHEAD entries of padding follow the last op's. */
enum { HD_ROWS_AHEAD = 16 };
typedef struct {
    uint32_t *offsets;
    uint32_t *first; /* by pc, op_count included: an index into offsets */
} hd_row_order;

typedef struct {
    const hd_program *program;
    const hd_lane_build *lanes;
    hd_step *steps;         /* by pc */
    hd_product *products;   /* by pc; NULL if the program has no mma op */
    hd_row_order row_order; /* only if it has products */
    char *literals;
    hd_uniform_row *uniform_rows;
    uint32_t uniform_row_count, uniform_bytes;
    uint32_t class_start[HD_CLASS_COUNT];  /* where each class of registers is in a frame */
    uint32_t frame_bytes, temporary_bytes; /* of one warp */
    uint32_t frame_part_bytes; /* bytes per bit of frame_ahead; at least frame_bytes / 64 */
    bool reads_constants;
    hd_step *parts;             /* of AMD instructions, or NULL */
    const uint32_t *first_part; /* by pc, op_count included */
} hd_code;

typedef enum { HD_TEMPORARIES_IN_FRAME, HD_TEMPORARIES_APART } hd_temporaries;

/* Decodes the program into `code`, allocating from the arena. */
bool hd_code_init(hd_code *code, const hd_program *program, const hd_lane_build *lanes,
                  hd_temporaries temporaries, hd_arena *arena, hd_error *err);

/* Gives all lanes of a row one value. */
void hd_fill_row(void *row, hd_class class, uint64_t value);

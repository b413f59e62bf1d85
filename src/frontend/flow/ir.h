/* ir.h: the intermediate representation of one function, between instruction selection and
 * assembly. It is a list of machine ops over virtual registers, with labels and a few pseudo-ops.
 * It is not in SSA form. Registers of all classes share one numbering.
 * Ownership: everything lies in the hd_lowering's arenas (scratch.h). */
#pragma once

#include "frontend/flow/scratch.h"
#include "isa/program.h"

/* Limits on a kernel together with its callees. A kernel that exceeds one is refused. */
enum {
    HD_MAX_OPS = 1 << 22,
    HD_MAX_VIRTUAL_REGISTERS = 1 << 23,
    HD_MAX_LIVE_PAIRS = 1 << 26, /* registers live into a block, summed over a function's blocks */
    HD_MAX_PARAM_BYTES = 1 << 16,
    HD_MAX_SPACE_BYTES = 1 << 30, /* of shared, local or constant variables */
};

/* Pseudo-ops, which assembly expands or drops. */
enum {
    HD_IR_REMOVED = HD_OP_COUNT, /* a deleted op; hd_ir_compact drops it */
    HD_IR_LABEL,                 /* target is its number */
    HD_IR_SWITCH,                /* goes to the label cases[source 0] */
    HD_IR_CALL,   /* target is a routine; source 0, if there is one, is a function's number */
    HD_IR_RETURN, /* returns to the pc in source 0 */
};

/* An extra operand kind: a 32-bit register of the calling convention, shared by all functions. No
 * pass moves or removes an op that has such an operand, or propagates values through it. */
enum { HD_OPERAND_FIXED = HD_OPERAND_SCALAR + 1 };
enum {
    HD_FIXED_JUMP,     /* holds the target pc of a computed jump */
    HD_FIXED_LINK,     /* holds the return address at a function's entry */
    HD_FIXED_STACK,    /* the first free byte of the stack */
    HD_FIXED_TRANSFER, /* the first of the registers that pass arguments or results */
};

enum {
    HD_NOTE_STRONG = 1 << 0,    /* volatile, scoped or atomic: never removed or moved */
    HD_NOTE_READ_ONLY = 1 << 1, /* a load of memory that the kernel does not write */
    HD_NOTE_NO_UNROLL = 1 << 2, /* on a label: do not unroll the loop that starts here */
    HD_NOTE_ABSORBED = 1 << 3,  /* another op's instruction does its work, so it costs nothing */
    HD_NOTE_ONE_HALF = 1 << 4,  /* a 64-bit op of which real code computes only one word */
    HD_NOTE_FITS_WORD = 1 << 5, /* a 64-bit op whose high word is known to be zero */
};

/* Fields without a comment are those of hd_op. */
typedef struct {
    uint16_t code; /* an hd_opcode, or an HD_IR_ pseudo-op */
    hd_mods mods;
    uint8_t flags, notes;
    uint8_t result_count, source_count;
    uint8_t unit, weight, depth; /* 0 until costs are estimated, unless a pass knows better */
    uint32_t fresh;              /* bit i: result i is dead in the lanes whose guard is false */
    hd_operand guard;
    hd_operand *operands;
    int32_t offset;
    uint32_t target; /* of a branch: a label */
    uint32_t rejoin; /* an index into the function's ops */
    uint32_t case_count, *cases;
    hd_place place;
} hd_ir_op;

/* The state of lowering one kernel, which all its functions share. */
typedef struct {
    hd_bailout bailout;
    hd_scratch lasting; /* freed when the kernel is done */
    hd_scratch scratch; /* freed after each pass */
    hd_program *program;
    uint32_t generation;         /* whose machine code to imitate: 80 for sm_80; 0 for the oldest */
    HD_ARRAY(uint64_t) literals; /* may hold duplicates, which assembly drops */
    HD_ARRAY(hd_uniform) uniforms;
    HD_ARRAY(const char *) files;
    hd_hash_map file_indices;
    size_t op_count; /* ops that instruction selection has emitted so far */
} hd_lowering;

typedef struct {
    hd_lowering *lowering;
    HD_ARRAY(hd_ir_op) ops; /* the first is label 0, to which nothing branches */
    bool is_kernel, on_stack;
    bool no_contraction; /* never fuse a multiply and an add, as with -fmad=false */
    uint32_t register_count, label_count;
    uint32_t frame_end, frame_alignment; /* in bytes, of the frame that holds its local variables */
    uint32_t registers[HD_CLASS_COUNT];  /* registers used in each class, set by allocation */
    uint32_t pressure;                   /* the most 32-bit words live at once, set by allocation */
} hd_ir_function;

/* Bails out with an error that names no source line. */
_Noreturn void hd_lowering_fail(hd_lowering *l, hd_status status, const char *format, ...)
    HD_PRINTF(3, 4);

static inline void hd_note_ignored(hd_lowering *l, hd_ignored_request request)
{
    l->program->ignored |= 1U << request;
}

/* Operands */

hd_operand hd_ir_register(hd_ir_function *f, hd_class class); /* makes a new virtual register */
hd_operand hd_ir_literal(hd_lowering *l, hd_class class, uint64_t bits);
bool hd_ir_is_literal(const hd_lowering *l, hd_operand operand, uint64_t *bits);
hd_operand hd_ir_uniform(hd_lowering *l, hd_uniform_kind kind, hd_type type, uint32_t at);
/* Whether the operand is a literal or a fixed shared address. Gives its value in that rank. */
bool hd_ir_is_known(const hd_lowering *l, hd_operand operand, uint32_t rank, uint64_t *bits);

static inline bool hd_ir_is_pure(const hd_ir_op *op)
{
    return op->code < HD_OP_COUNT && hd_op_is_pure(op->code);
}

static inline hd_operand hd_fixed(uint32_t index)
{
    return (hd_operand){.kind = HD_OPERAND_FIXED, .class = HD_CLASS_WORD, .index = index};
}

static inline uint8_t hd_words_in(hd_class class)
{
    return class == HD_CLASS_DOUBLE ? 2 : class == HD_CLASS_WORD;
}

static inline bool hd_is_register(hd_operand operand)
{
    return operand.kind == HD_OPERAND_REGISTER;
}

static inline bool hd_same_register(hd_operand a, hd_operand b)
{
    return hd_is_register(a) && hd_is_register(b) && a.index == b.index;
}

/* Ops */

#define HD_OPERANDS(...) \
    (const hd_operand[]){__VA_ARGS__}, sizeof((hd_operand[]){__VA_ARGS__}) / sizeof(hd_operand)
#define HD_PLAIN ((hd_mods){0})
#define HD_NO_OPERAND ((hd_operand){0})

/* Makes an op with no guard and no source location. The opcode's signature says how many operands
 * are results. Operands of kind HD_OPERAND_NONE are dropped. */
hd_ir_op hd_ir_make(hd_lowering *l, unsigned code, hd_mods mods, const hd_operand *operands,
                    size_t count);
/* Replaces the opcode, modifiers and sources of an op that has one result, keeping the result. */
void hd_ir_rewrite(hd_lowering *l, hd_ir_op *op, hd_opcode code, hd_mods mods,
                   const hd_operand *sources, size_t count);
hd_opcode hd_move_opcode(hd_class class);
hd_class hd_class_of_letter(char letter, hd_mods mods); /* decodes a letter of an op signature */

uint32_t hd_ir_traits(const hd_ir_op *op);
bool hd_ir_is_copy(const hd_ir_op *op); /* whether it is a move that negates nothing */
bool hd_ir_has_fixed(const hd_ir_op *op);
bool hd_ir_has_effect(const hd_ir_op *op); /* whether it does more than write its results */

/* Returns the memory space that the op accesses if its route is `route`, else HD_SPACE_NONE. */
static inline hd_space hd_ir_space(const hd_ir_op *op, hd_route route)
{
    bool matches = op->code < HD_OP_COUNT && hd_op_table[op->code].route == route;
    return matches ? hd_op_table[op->code].space : HD_SPACE_NONE;
}

static inline hd_operand *hd_ir_sources(const hd_ir_op *op)
{
    return op->operands + op->result_count;
}

/* Returns how many of the op's sources a pass may replace. Any others are tied to its results:
 * they must stay in the same registers. */
static inline unsigned hd_ir_free_sources(const hd_ir_op *op)
{
    return op->code == HD_OP_WGMMA ? HD_WGMMA_SUMS : op->source_count;
}

/* Input i of an op: its sources first, then its guard at i == source_count. */
static inline hd_operand *hd_ir_input(hd_ir_op *op, unsigned i)
{
    return i < op->source_count ? &hd_ir_sources(op)[i] : &op->guard;
}

static inline bool hd_ir_is_guarded(const hd_ir_op *op)
{
    return op->guard.kind != HD_OPERAND_NONE;
}

/* Returns a result's bit of hd_ir_op.fresh. Those past the 32nd have none, so are never fresh. */
static inline uint32_t hd_fresh_bit(size_t result)
{
    return result < 32 ? UINT32_C(1) << result : 0;
}

/* Whether writing result i ends the life of the register's old value. */
static inline bool hd_ir_kills(const hd_ir_op *op, unsigned i)
{
    return !hd_ir_is_guarded(op) || (op->fresh & hd_fresh_bit(i));
}

static inline void hd_ir_remove(hd_ir_op *op)
{
    *op = (hd_ir_op){.code = HD_IR_REMOVED};
}

/* Functions */

typedef struct {
    uint32_t beside; /* index of the existing op that the new one goes before or after */
    bool after;
    hd_ir_op op;
} hd_insertion;

typedef HD_ARRAY(hd_insertion) hd_insertions;

bool hd_ir_has_op(const hd_ir_function *f, hd_opcode code);
/* Inserts the ops. Those that go to the same position keep their order in the list. */
void hd_ir_insert(hd_ir_function *f, const hd_insertions *insertions);
void hd_ir_compact(hd_ir_function *f); /* drops the ops marked HD_IR_REMOVED */

/* ops.h: the machine ops. The timing model sees these and never PTX.
 *
 * Columns: id, name, signature, unit, timing class, kind of operands, class, traits. A signature is
 * "results=sources", one letter an operand: p a predicate, w a 32-bit register, d a 64-bit one, and
 *   t  w or d, as mods.type needs      f  w or d, as mods.from needs
 *   v  mods.count operands of class t  ?  after a letter: the operand may be left out
 *   m  any number of sources of class t
 * Values narrower than 32 bits lie in the low bits of a w. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "isa/alu_ops.h"
#include "isa/classes.h"
#include "isa/matrix_ops.h"
#include "isa/texture_ops.h"
#include "isa/timing.h"

enum {
    HD_READS = 1 << 0,    /* reads memory */
    HD_WRITES = 1 << 1,   /* writes memory */
    HD_ORDERS = 1 << 2,   /* no memory op, and no other op with this trait, may move across it */
    HD_JUMPS = 1 << 3,    /* ends a basic block */
    HD_GATHERS = 1 << 4,  /* waits for the lanes in its first source, a member mask */
    HD_ALIGNED = 1 << 5,  /* waits for the rest of its warp, which runs it as one */
    HD_TEXTURED = 1 << 6, /* goes through the texture unit */
};

enum { HD_OP_BYTES = 4 };    /* as an instruction cache sees one */
enum { HD_COPY_GROUPS = 8 }; /* a wait leaves fewer than this unfinished */

/* clang-format off */
/* An access is at source 0 plus op.offset, of mods.count elements of mods.type: 1 to 16 bytes,
 * a power of two, naturally aligned. Narrow loads extend as mods.type says. An atomic has one
 * element and does mods.atomic; a compare-and-swap has the expected value, then the new one. */
#define HD_MEMORY_OPS(X) \
    X(LDG,   "ldg",   "v=d",     GLOBAL, MEMORY, TYPED, OTHER, HD_READS) \
    X(STG,   "stg",   "=dv",     GLOBAL, MEMORY, TYPED, OTHER, HD_WRITES) \
    X(ATOMG, "atomg", "t?=dtt?", GLOBAL, MEMORY, TYPED, OTHER, HD_READS | HD_WRITES) \
    X(LDS,   "lds",   "v=w",     SHARED, MEMORY, TYPED, OTHER, HD_READS) \
    X(STS,   "sts",   "=wv",     SHARED, MEMORY, TYPED, OTHER, HD_WRITES) \
    X(ATOMS, "atoms", "t?=wtt?", SHARED, MEMORY, TYPED, OTHER, HD_READS | HD_WRITES) \
    X(LDL,   "ldl",   "v=w",     GLOBAL, MEMORY, TYPED, OTHER, HD_READS)  /* the thread's local memory */ \
    X(STL,   "stl",   "=wv",     GLOBAL, MEMORY, TYPED, OTHER, HD_WRITES) \
    X(LDC,   "ldc",   "v=w",     SHARED, MEMORY, TYPED, OTHER, 0)         /* an offset in the constant bank */ \
    X(LDP,   "ldp",   "v=w",     SHARED, MEMORY, TYPED, OTHER, 0)         /* an offset in the parameters */ \
    X(LD,    "ld",    "v=d",     GLOBAL, MEMORY, TYPED, OTHER, HD_READS)  /* generic: see address.h */ \
    X(ST,    "st",    "=dv",     GLOBAL, MEMORY, TYPED, OTHER, HD_WRITES) \
    X(ATOM,  "atom",  "t?=dtt?", GLOBAL, MEMORY, TYPED, OTHER, HD_READS | HD_WRITES) \
    /* Starts to copy to the shared address in source 1. It reads only as many bytes as source 2
     * says, and zeroes the rest. */ \
    X(COPY,  "copy",  "=dww",    GLOBAL, MEMORY, NONE,  OTHER, HD_READS | HD_WRITES) \
    /* Arrives at the mbarrier when the wave's earlier copies are done. */ \
    X(COPY_ARRIVE, "copy.arrive", "=w", SHARED, MEMORY, NONE,  OTHER, HD_ORDERS) \
    /* Does what mods.order says (release, acquire or both) at mods.scope. */ \
    X(FENCE, "fence", "=",       GLOBAL, MEMORY, NONE,  OTHER, HD_ORDERS)

#define HD_CONTROL_OPS(X) \
    /* Lanes that pass the guard go to op.target. Lanes that part meet again at op.rejoin. */ \
    X(BRA,        "bra",        "=",      BRANCH, BRANCH,  NONE, OTHER, HD_JUMPS) \
    /* Each lane goes to the pc in its source; one past the program is a fault. */ \
    X(BRX,        "brx",        "=w",     BRANCH, BRANCH,  NONE, OTHER, HD_JUMPS) \
    X(EXIT,       "exit",       "=",      BRANCH, BRANCH,  NONE, OTHER, HD_JUMPS) \
    X(TRAP,       "trap",       "=",      BRANCH, BRANCH,  NONE, OTHER, HD_JUMPS) \
    X(SLEEP,      "sleep",      "=w",     BRANCH, BRANCH,  NONE, OTHER, HD_ORDERS) /* nanoseconds */ \
    /* Barrier number; threads expected, or 0 for all that have not exited. */ \
    X(BAR_SYNC,   "bar.sync",   "=ww",    BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    X(BAR_ARRIVE, "bar.arrive", "=ww",    BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    X(BAR_POPC,   "bar.popc",   "w=wwp",  BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    X(BAR_AND,    "bar.and",    "p=wwp",  BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    X(BAR_OR,     "bar.or",     "p=wwp",  BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    /* Closes a group of copies; waits until at most mods.variant groups are unfinished. */ \
    X(COPY_COMMIT, "copy.commit", "=",    BRANCH, INT,     NONE, OTHER, HD_ORDERS) \
    X(COPY_WAIT,  "copy.wait",  "=",      BRANCH, INT,     NONE, OTHER, HD_ORDERS) \
    /* The hd_special in mods.variant. */ \
    X(S2R,        "s2r",        "w=",     INT,    SPECIAL, INT,  INT,   0) \
    X(CLOCK,      "clock",      "d=",     INT,    INT,     INT,  INT,   HD_ORDERS) /* cycles */ \
    X(TIMER,      "timer",      "d=",     INT,    SPECIAL, INT,  INT,   HD_ORDERS) /* nanoseconds */ \
    /* The hd_service in mods.variant. Unused sources are 0; every service returns a d. */ \
    X(SERVICE,    "service",    "d=dddd", GLOBAL, MEMORY,  NONE, OTHER, HD_ORDERS)

/* These work across the 32 lanes of a warp, as their PTX namesakes do. */
#define HD_WARP_OPS(X) \
    X(ACTIVEMASK,  "activemask",  "w=",       INT,    INT,     INT,  OTHER, HD_ORDERS) \
    X(WARP_SYNC,   "warp.sync",   "=w",       BRANCH, VOTE,    NONE, OTHER, HD_ORDERS | HD_GATHERS) \
    X(SHFL_UP,     "shfl.up",     "wp?=wwww", SHARED, SHUFFLE, INT,  OTHER, HD_GATHERS) /* mask, a, b, c */ \
    X(SHFL_DOWN,   "shfl.down",   "wp?=wwww", SHARED, SHUFFLE, INT,  OTHER, HD_GATHERS) \
    X(SHFL_BFLY,   "shfl.bfly",   "wp?=wwww", SHARED, SHUFFLE, INT,  OTHER, HD_GATHERS) \
    X(SHFL_IDX,    "shfl.idx",    "wp?=wwww", SHARED, SHUFFLE, INT,  OTHER, HD_GATHERS) \
    X(VOTE_ALL,    "vote.all",    "p=wp",     INT,    VOTE,    INT,  OTHER, HD_GATHERS) \
    X(VOTE_ANY,    "vote.any",    "p=wp",     INT,    VOTE,    INT,  OTHER, HD_GATHERS) \
    X(VOTE_UNI,    "vote.uni",    "p=wp",     INT,    VOTE,    INT,  OTHER, HD_GATHERS) \
    X(VOTE_BALLOT, "vote.ballot", "w=wp",     INT,    VOTE,    INT,  OTHER, HD_GATHERS) \
    X(MATCH_ANY,   "match.any",   "w=wt",     SHARED, SHUFFLE, INT,  OTHER, HD_GATHERS) \
    X(MATCH_ALL,   "match.all",   "wp?=wt",   SHARED, SHUFFLE, INT,  OTHER, HD_GATHERS) \
    /* Folds the members' values with mods.atomic on mods.type. */ \
    X(REDUX,       "redux",       "w=ww",     SHARED, SHUFFLE, INT,  OTHER, HD_GATHERS)
/* clang-format on */

#define HD_OPS(X)    \
    HD_ALU_OPS(X)    \
    HD_MEMORY_OPS(X) \
    HD_TEXTURE_OPS(X) HD_CONTROL_OPS(X) HD_WARP_OPS(X) HD_MATRIX_MEMORY_OPS(X) HD_MATRIX_OPS(X)

#define AS_ENUM(id, ...) HD_OP_##id,
typedef enum { HD_OPS(AS_ENUM) HD_OP_COUNT } hd_opcode;
#undef AS_ENUM

typedef enum { HD_KIND_ALU, HD_KIND_MEMORY, HD_KIND_CONTROL, HD_KIND_WARP } hd_op_kind;

typedef struct {
    const char *name, *signature;
    hd_op_kind kind; /* by the list that it is in; see ops.c */
    hd_unit unit;
    hd_timing timing;
    hd_operands_kind operands;
    hd_op_class class;
    uint32_t traits;
} hd_op_info;

extern const hd_op_info hd_op_table[HD_OP_COUNT];

/* Whether its addresses are generic. */
static inline bool hd_op_is_flat(hd_opcode code)
{
    return code == HD_OP_LD || code == HD_OP_ST || code == HD_OP_ATOM;
}

/* ops.h: the machine ops. The timing model sees these and never PTX.
 *
 * The columns are id, name, signature, route, space, unit, timing class, kind of operands, class
 * and traits. ALU ops have no route or space column, since they are all pure. A signature is
 * "results=sources", one letter an operand: p a predicate, w a 32-bit register, d a 64-bit one, and
 *   t  w or d, as mods.type needs      f  w or d, as mods.from needs
 *   v  mods.count operands of class t  ?  after a letter: the operand may be left out
 *   m  any number of sources of class t
 * Values narrower than 32 bits lie in the low bits of a w. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "isa/alu_ops.h"
#include "isa/amd_ops.h"
#include "isa/bulk_ops.h"
#include "isa/classes.h"
#include "isa/cluster.h"
#include "isa/matrix_ops.h"
#include "isa/mbarrier.h"
#include "isa/tensor_memory_ops.h"
#include "isa/texture_ops.h"
#include "isa/timing.h"
#include "isa/warpgroup_ops.h"

/* What kind of work an op is. The timed and the functional executor each switch on it with no
 * default, so a route that one of them forgets does not compile. */
#pragma GCC diagnostic error "-Wswitch"
typedef enum {
    HD_ROUTE_PURE, /* it touches only its own lanes' registers, so it may be run late */
    HD_ROUTE_BRANCH,
    HD_ROUTE_INDIRECT,
    HD_ROUTE_EXIT,
    HD_ROUTE_TRAP,
    HD_ROUTE_SLEEP,
    HD_ROUTE_BARRIER,
    HD_ROUTE_STATE,      /* it reads a clock or the mask of active lanes */
    HD_ROUTE_COLLECTIVE, /* a shuffle, vote, match, reduction or warp barrier */
    HD_ROUTE_MATRIX,
    HD_ROUTE_WARPGROUP,     /* a matrix product that four warps do as one */
    HD_ROUTE_TENSOR_MEMORY, /* it allocates that, or gives its tensor units a command */
    HD_ROUTE_FENCE,
    HD_ROUTE_SERVICE,
    HD_ROUTE_DEPENDENCY, /* on an earlier launch, or of a later one */
    HD_ROUTE_COPY_COMMIT,
    HD_ROUTE_COPY_WAIT,
    HD_ROUTE_MBARRIER, /* it changes an mbarrier, and never waits */
    HD_ROUTE_MBARRIER_WAIT,
    HD_ROUTE_REGISTERS, /* setmaxnreg */
    HD_ROUTE_BULK,      /* an op of the copy engine */
    HD_ROUTE_CLUSTER,   /* the cluster's barrier, st.async or red.async */
    HD_ROUTE_AMD,       /* an op of HD_AMD_CONTROL_OPS */
    /* The routes from here on go to the load-store unit. */
    HD_ROUTE_SHARED_OP, /* it has a function of its own in exec/shared_ops.c */
    HD_ROUTE_COPY,
    HD_ROUTE_COPY_ARRIVE,
    HD_ROUTE_LOOKUP, /* in a texture */
    HD_ROUTE_QUERY,  /* of a texture's properties */
    /* These three move registers to or from the op's space. */
    HD_ROUTE_LOAD,
    HD_ROUTE_STORE,
    HD_ROUTE_ATOMIC,
} hd_route;

/* Case labels, for a switch that handles only the other half of the routes. */
#define HD_NON_MEMORY_ROUTES HD_ROUTE_PURE... HD_ROUTE_SHARED_OP - 1
#define HD_MEMORY_ROUTES HD_ROUTE_SHARED_OP... HD_ROUTE_ATOMIC

/* The address space that an op's first address lies in. */
typedef enum {
    HD_SPACE_NONE,
    HD_SPACE_GLOBAL,
    HD_SPACE_SHARED,
    HD_SPACE_LOCAL,
    HD_SPACE_CONSTANT,
    HD_SPACE_PARAM,
    HD_SPACE_GENERIC, /* each lane's address decides: see address.h */
    HD_SPACE_TEXTURE, /* a texture or a surface, named by a handle */
} hd_space;

/* Traits. A row leaves out those that its route and space imply, which ops.c adds. */
enum {
    HD_READS = 1 << 0,    /* reads memory that a kernel can change */
    HD_WRITES = 1 << 1,   /* writes memory */
    HD_ORDERS = 1 << 2,   /* no memory op, and no other op with this trait, may move across it */
    HD_JUMPS = 1 << 3,    /* ends a basic block */
    HD_GATHERS = 1 << 4,  /* waits for the lanes in its first source, a member mask */
    HD_ALIGNED = 1 << 5,  /* waits for the rest of its warp, which runs it as one */
    HD_TEXTURED = 1 << 6, /* goes through the texture unit */
    HD_UNSEEN = 1 << 7,   /* the op orders or jumps, but no other thread can tell that it ran */
    HD_VARIES = 1 << 8,   /* its result can change while its sources and memory do not */
};

/* mods.variant of a fence of the cluster that takes as long as one of the GPU, as ptxas makes it.
 */
enum { HD_FENCE_FULL_COST = 1 };
enum { HD_TRAP_MULTIMEM = 1 }; /* mods.variant of a trap that stands for a multimem instruction */

enum { HD_OP_BYTES = 4 };    /* the size of an op in the instruction caches */
enum { HD_COPY_GROUPS = 8 }; /* a copy.wait leaves fewer cp.async groups than this unfinished */

/* clang-format off */
/* An access is at source 0 plus op.offset, of mods.count elements of mods.type: 1 to 16 bytes,
 * a power of two, naturally aligned. Narrow loads extend as mods.type says. An atomic does
 * mods.atomic, on one element or, if it has 128 bits, on two. A compare-and-swap has the expected
 * value, then the new one. */
#define HD_MEMORY_OPS(X) \
    X(LDG,         "ldg",         "v=d",     LOAD,        GLOBAL,   GLOBAL, MEMORY, TYPED, OTHER, 0) \
    X(STG,         "stg",         "=dv",     STORE,       GLOBAL,   GLOBAL, MEMORY, TYPED, OTHER, 0) \
    X(ATOMG,       "atomg",       "v?=dvv?", ATOMIC,      GLOBAL,   GLOBAL, MEMORY, TYPED, OTHER, 0) \
    X(LDS,         "lds",         "v=w",     LOAD,        SHARED,   SHARED, MEMORY, TYPED, OTHER, 0) \
    X(STS,         "sts",         "=wv",     STORE,       SHARED,   SHARED, MEMORY, TYPED, OTHER, 0) \
    X(ATOMS,       "atoms",       "v?=wvv?", ATOMIC,      SHARED,   SHARED, MEMORY, TYPED, OTHER, 0) \
    X(LDL,         "ldl",         "v=w",     LOAD,        LOCAL,    GLOBAL, MEMORY, TYPED, OTHER, 0) \
    X(STL,         "stl",         "=wv",     STORE,       LOCAL,    GLOBAL, MEMORY, TYPED, OTHER, 0) \
    X(LDC,         "ldc",         "v=w",     LOAD,        CONSTANT, SHARED, MEMORY, TYPED, OTHER, 0) \
    X(LDP,         "ldp",         "v=w",     LOAD,        PARAM,    SHARED, MEMORY, TYPED, OTHER, 0) \
    X(LD,          "ld",          "v=d",     LOAD,        GENERIC,  GLOBAL, MEMORY, TYPED, OTHER, 0) \
    X(ST,          "st",          "=dv",     STORE,       GENERIC,  GLOBAL, MEMORY, TYPED, OTHER, 0) \
    X(ATOM,        "atom",        "v?=dvv?", ATOMIC,      GENERIC,  GLOBAL, MEMORY, TYPED, OTHER, 0) \
    /* Starts to copy to the shared address in source 1. It reads only as many bytes as source 2
     * says, and zeroes the rest. */ \
    X(COPY,        "copy",        "=dww",    COPY,        GLOBAL,   GLOBAL, MEMORY, NONE,  OTHER, HD_READS | HD_WRITES) \
    /* Arrives at the mbarrier when the wave's earlier copies are done. */ \
    X(COPY_ARRIVE, "copy.arrive", "=w",      COPY_ARRIVE, SHARED,   SHARED, MEMORY, NONE,  OTHER, HD_ORDERS) \
    /* Does what mods.order says (release, acquire or both) at mods.scope. */ \
    X(FENCE,       "fence",       "=",       FENCE,       NONE,     GLOBAL, MEMORY, NONE,  OTHER, HD_ORDERS | HD_UNSEEN) \
    /* Orders a thread's plain accesses with its asynchronous ones. It waits for no other CU. */ \
    X(PROXY_FENCE, "fence.proxy", "=",       FENCE,       NONE,     SHARED, MEMORY, NONE,  OTHER, HD_ORDERS | HD_UNSEEN)

/* Each of these acts on its block's shared memory when it issues. Its meaning is the function
 * run_<id> in exec/shared_ops.c, and neither executor knows it by name. */
#define HD_SHARED_OPS(X) \
    /* mods.count tiles (see matrix_ops.h). Lane 8i + j has the address of line j of tile i. With a
     * second source, a pitch, it has only the start of a matrix whose lines are that far apart. */ \
    X(LDSM, "ldsm", "v=ww?", SHARED_OP, SHARED, SHARED, MEMORY, INT, OTHER, HD_ALIGNED | HD_READS) \
    X(STSM, "stsm", "=wv",   SHARED_OP, SHARED, SHARED, MEMORY, INT, OTHER, HD_ALIGNED | HD_WRITES) \
    /* Each lane zeroes as many bytes as its second source says, a multiple of 8. */ \
    X(STSB, "stsb", "=wd",   SHARED_OP, SHARED, SHARED, MEMORY, INT, OTHER, HD_WRITES)

#define HD_CONTROL_OPS(X) \
    /* Lanes that pass the guard go to op.target. Lanes that part meet again at op.rejoin. */ \
    X(BRA,         "bra",         "=",      BRANCH,      NONE, BRANCH, BRANCH,  NONE, OTHER, HD_JUMPS | HD_UNSEEN) \
    /* Each lane goes to the pc in its source; one past the program is a fault. */ \
    X(BRX,         "brx",         "=w",     INDIRECT,    NONE, BRANCH, BRANCH,  NONE, OTHER, HD_JUMPS) \
    X(EXIT,        "exit",        "=",      EXIT,        NONE, BRANCH, BRANCH,  NONE, OTHER, HD_JUMPS) \
    X(TRAP,        "trap",        "=",      TRAP,        NONE, BRANCH, BRANCH,  NONE, OTHER, HD_JUMPS) \
    X(SLEEP,       "sleep",       "=w",     SLEEP,       NONE, BRANCH, BRANCH,  NONE, OTHER, HD_ORDERS | HD_UNSEEN) /* nanoseconds */ \
    /* Barrier number; threads expected, or 0 for all that have not exited. */ \
    X(BAR_SYNC,    "bar.sync",    "=ww",    BARRIER,     NONE, BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    X(BAR_ARRIVE,  "bar.arrive",  "=ww",    BARRIER,     NONE, BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    X(BAR_POPC,    "bar.popc",    "w=wwp",  BARRIER,     NONE, BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    X(BAR_AND,     "bar.and",     "p=wwp",  BARRIER,     NONE, BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    X(BAR_OR,      "bar.or",      "p=wwp",  BARRIER,     NONE, BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    /* Closes a group of copies; waits until at most mods.variant groups are unfinished. */ \
    X(COPY_COMMIT, "copy.commit", "=",      COPY_COMMIT, NONE, BRANCH, INT,     NONE, OTHER, HD_ORDERS) \
    X(COPY_WAIT,   "copy.wait",   "=",      COPY_WAIT,   NONE, BRANCH, INT,     NONE, OTHER, HD_ORDERS) \
    /* These set the warp's registers to mods.variant times HD_REGISTER_UNIT. */ \
    X(REGS_INC,    "regs.inc",    "=",      REGISTERS,   NONE, BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    X(REGS_DEC,    "regs.dec",    "=",      REGISTERS,   NONE, BRANCH, BARRIER, NONE, OTHER, HD_ORDERS) \
    /* Lets dependent launches start; waits until the launch's prerequisites have ended. */ \
    X(GRID_TRIGGER, "grid.trigger", "=",    DEPENDENCY,  NONE, BRANCH, INT,     NONE, OTHER, HD_ORDERS) \
    X(GRID_WAIT,   "grid.wait",   "=",      DEPENDENCY,  NONE, BRANCH, INT,     NONE, OTHER, HD_ORDERS) \
    /* The hd_special in mods.variant. */ \
    X(S2R,         "s2r",         "w=",     PURE,        NONE, INT,    SPECIAL, INT,  INT,   0) \
    X(CLOCK,       "clock",       "d=",     STATE,       NONE, INT,    INT,     INT,  INT,   HD_ORDERS | HD_UNSEEN | HD_VARIES) /* cycles */ \
    X(TIMER,       "timer",       "d=",     STATE,       NONE, INT,    SPECIAL, INT,  INT,   HD_ORDERS | HD_UNSEEN | HD_VARIES) /* nanoseconds */ \
    /* The hd_service in mods.variant. Unused sources are 0; every service returns a d. */ \
    X(SERVICE,     "service",     "d=dddd", SERVICE,     NONE, GLOBAL, MEMORY,  NONE, OTHER, HD_ORDERS | HD_VARIES)

/* These work across the 32 lanes of a warp, as their PTX namesakes do. */
#define HD_WARP_OPS(X) \
    X(ACTIVEMASK,  "activemask",  "w=",       STATE,      NONE, INT,    INT,     INT,  OTHER, HD_ORDERS | HD_VARIES) \
    X(WARP_SYNC,   "warp.sync",   "=w",       COLLECTIVE, NONE, BRANCH, VOTE,    NONE, OTHER, HD_ORDERS) \
    X(SHFL_UP,     "shfl.up",     "wp?=wwww", COLLECTIVE, NONE, SHARED, SHUFFLE, INT,  OTHER, 0) /* mask, a, b, c */ \
    X(SHFL_DOWN,   "shfl.down",   "wp?=wwww", COLLECTIVE, NONE, SHARED, SHUFFLE, INT,  OTHER, 0) \
    X(SHFL_BFLY,   "shfl.bfly",   "wp?=wwww", COLLECTIVE, NONE, SHARED, SHUFFLE, INT,  OTHER, 0) \
    X(SHFL_IDX,    "shfl.idx",    "wp?=wwww", COLLECTIVE, NONE, SHARED, SHUFFLE, INT,  OTHER, 0) \
    X(VOTE_ALL,    "vote.all",    "p=wp",     COLLECTIVE, NONE, INT,    VOTE,    INT,  OTHER, 0) \
    X(VOTE_ANY,    "vote.any",    "p=wp",     COLLECTIVE, NONE, INT,    VOTE,    INT,  OTHER, 0) \
    X(VOTE_UNI,    "vote.uni",    "p=wp",     COLLECTIVE, NONE, INT,    VOTE,    INT,  OTHER, 0) \
    X(VOTE_BALLOT, "vote.ballot", "w=wp",     COLLECTIVE, NONE, INT,    VOTE,    INT,  OTHER, 0) \
    X(MATCH_ANY,   "match.any",   "w=wt",     COLLECTIVE, NONE, SHARED, SHUFFLE, INT,  OTHER, 0) \
    X(MATCH_ALL,   "match.all",   "wp?=wt",   COLLECTIVE, NONE, SHARED, SHUFFLE, INT,  OTHER, 0) \
    /* Whether the lane is the lowest member, and which lane that is. */ \
    X(ELECT,       "elect",       "pw?=w",    COLLECTIVE, NONE, INT,    VOTE,    INT,  OTHER, 0) \
    /* Folds the members' values with mods.atomic on mods.type. */ \
    X(REDUX,       "redux",       "w=ww",     COLLECTIVE, NONE, SHARED, SHUFFLE, INT,  OTHER, 0)

#define HD_OPS(X) \
    HD_ALU_OPS(X) \
    HD_MEMORY_OPS(X) \
    HD_TEXTURE_OPS(X) \
    HD_CONTROL_OPS(X) \
    HD_WARP_OPS(X) \
    HD_SHARED_OPS(X) \
    HD_MBARRIER_OPS(X) \
    HD_BULK_OPS(X) \
    HD_CLUSTER_OPS(X) \
    HD_AMD_LANE_OPS(X) \
    HD_AMD_WAVE_OPS(X) \
    HD_AMD_PLUMBING_OPS(X) \
    HD_AMD_CONTROL_OPS(X) \
    HD_AMD_MATRIX_OPS(X) \
    HD_TENSOR_MEMORY_OPS(X) \
    HD_MATRIX_OPS(X) \
    HD_WARPGROUP_OPS(X)
/* clang-format on */

#define AS_ENUM(id, ...) HD_OP_##id,
typedef enum { HD_OPS(AS_ENUM) HD_OP_COUNT } hd_opcode;
#undef AS_ENUM

typedef enum { HD_KIND_ALU, HD_KIND_MEMORY, HD_KIND_CONTROL, HD_KIND_WARP } hd_op_kind;

typedef struct {
    const char *name, *signature;
    hd_op_kind kind; /* by the list that it is in; see ops.c */
    hd_route route;
    hd_space space;
    hd_unit unit;
    hd_timing timing;
    hd_operands_kind operands;
    hd_op_class class;
    uint32_t traits;
} hd_op_info;

extern const hd_op_info hd_op_table[HD_OP_COUNT];

/* Whether each lane of such an op accesses memory by itself. */
static inline bool hd_is_lane_access(hd_route route, bool is_aligned)
{
    return route >= HD_ROUTE_SHARED_OP && !is_aligned;
}

/* Whether an op that is not pure has done with its sources and its guard once it has issued. */
static inline bool hd_op_reads_at_issue(hd_opcode code)
{
    const hd_op_info *info = &hd_op_table[code];
    return info->route == HD_ROUTE_BRANCH || info->route == HD_ROUTE_EXIT ||
           hd_is_lane_access(info->route, info->traits & HD_ALIGNED);
}

static inline bool hd_op_is_pure(hd_opcode code)
{
    return hd_op_table[code].route == HD_ROUTE_PURE;
}

static inline bool hd_op_is_atomic(hd_opcode code)
{
    return hd_op_table[code].route == HD_ROUTE_ATOMIC;
}

/* "Flat" is AMD's word for a generic address. */
static inline bool hd_op_is_flat(hd_opcode code)
{
    return hd_op_table[code].space == HD_SPACE_GENERIC;
}

/* program.h: a kernel as machine ops, with every function that it calls. Immutable once made. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "heddle/launch_attributes.h"
#include "isa/address.h"
#include "isa/ignored.h"
#include "isa/modifiers.h"
#include "isa/ops.h"

enum { HD_WARP_LANES = 32, HD_BARRIERS = 16, HD_MAX_REGISTERS = 60000 /* over all classes */ };

/* The shared memory that a driver reserves for libraries such as cooperative groups. It lies after
 * a block's own, aligned. Occupancy counts it only on GPUs that reserve it for every block. */
enum { HD_RESERVED_SHARED_BYTES = 1024, HD_RESERVED_SHARED_ALIGNMENT = 16 };

/* Each class is a register file of its own, so a 64-bit value is one vector of 64-bit lanes. */
typedef enum { HD_CLASS_PRED, HD_CLASS_WORD, HD_CLASS_DOUBLE, HD_CLASS_COUNT } hd_class;

typedef enum {
    HD_OPERAND_NONE,
    HD_OPERAND_REGISTER, /* index counts within the class */
    HD_OPERAND_LITERAL,  /* index into program.literals; a predicate is true if not 0 */
    HD_OPERAND_UNIFORM,  /* index into program.uniforms; never a predicate */
    HD_OPERAND_SCALAR,   /* AMD code's scalar registers: one, a pair, or a pair as a lane mask */
} hd_operand_kind;

typedef struct {
    uint8_t kind;  /* hd_operand_kind */
    uint8_t class; /* hd_class */
    /* 0 unless the register holds a temporary: a value that is made by a run of pure ops, and is
     * dead after the op that ends the run. Then it is one more than the temporary's number in its
     * class. The temporary may be kept apart from the wave's registers. */
    uint16_t temporary;
    uint32_t index;
} hd_operand;

/* A value that is fixed for a launch. As in hardware, using one costs no instruction. */
typedef enum {
    HD_UNIFORM_PARAM,    /* `type` at byte `at` of the parameters, extended as the type says */
    HD_UNIFORM_CONSTANT, /* likewise in the constant bank */
    HD_UNIFORM_NTID,     /* `at` is the dimension */
    HD_UNIFORM_NCTAID,
    HD_UNIFORM_NSMID,
    HD_UNIFORM_NWARPID,
    HD_UNIFORM_GRIDID,
    HD_UNIFORM_DYNAMIC_SHARED_BYTES,
    HD_UNIFORM_OWN_SHARED_BYTES,   /* static and dynamic */
    HD_UNIFORM_TOTAL_SHARED_BYTES, /* the same, in whole allocation units */
    HD_UNIFORM_ENVREG,             /* `at` is its number */
    HD_UNIFORM_NCLUSTERID,
    HD_UNIFORM_CLUSTER_NCTAID,
    HD_UNIFORM_CLUSTER_NCTARANK,
    HD_UNIFORM_IS_EXPLICIT_CLUSTER,
    HD_UNIFORM_ALL_SHARED_BYTES,
    /* The address of byte `at` of the block's shared memory, and the same as a generic address.
     * Only these two differ between blocks. */
    HD_UNIFORM_SHARED_ADDRESS,
    HD_UNIFORM_GENERIC_SHARED_ADDRESS,
} hd_uniform_kind;

typedef struct {
    uint8_t kind; /* hd_uniform_kind */
    uint8_t type; /* hd_type */
    uint32_t at;
} hd_uniform;

static inline bool hd_depends_on_rank(hd_uniform uniform)
{
    return uniform.kind == HD_UNIFORM_SHARED_ADDRESS ||
           uniform.kind == HD_UNIFORM_GENERIC_SHARED_ADDRESS;
}

/* Returns the value of such a uniform in the block of that rank. */
static inline uint64_t hd_value_at_rank(hd_uniform uniform, uint32_t rank)
{
    uint64_t window = uniform.kind == HD_UNIFORM_SHARED_ADDRESS ? 0 : HD_SHARED_WINDOW;
    return window + (uint32_t)((rank << HD_RANK_SHIFT) + uniform.at);
}

typedef enum {
    HD_SPECIAL_TID_X,
    HD_SPECIAL_TID_Y,
    HD_SPECIAL_TID_Z,
    HD_SPECIAL_CTAID_X,
    HD_SPECIAL_CTAID_Y,
    HD_SPECIAL_CTAID_Z,
    HD_SPECIAL_LANEID,
    HD_SPECIAL_WARPID,
    HD_SPECIAL_SMID,
    HD_SPECIAL_LANEMASK_EQ,
    HD_SPECIAL_LANEMASK_LT,
    HD_SPECIAL_LANEMASK_LE,
    HD_SPECIAL_LANEMASK_GT,
    HD_SPECIAL_LANEMASK_GE,
    HD_SPECIAL_CLUSTERID_X,
    HD_SPECIAL_CLUSTERID_Y,
    HD_SPECIAL_CLUSTERID_Z,
    HD_SPECIAL_CLUSTER_CTAID_X,
    HD_SPECIAL_CLUSTER_CTAID_Y,
    HD_SPECIAL_CLUSTER_CTAID_Z,
    HD_SPECIAL_CLUSTER_CTARANK,
} hd_special;

/* The functions that PTX declares and the driver supplies, with their sources. */
typedef enum {
    HD_SERVICE_PRINTF,   /* format, arguments */
    HD_SERVICE_ASSERT,   /* message, file, line, function */
    HD_SERVICE_MALLOC,   /* bytes, alignment or 0 */
    HD_SERVICE_FREE,     /* address */
    HD_SERVICE_HOSTCALL, /* none: AMD code rings the doorbell of its hostcall buffer */
} hd_service;

enum {
    HD_FLAG_GUARD_NEGATED = 1 << 0,
    /* The op lies in a wait loop, at any depth: a loop that cannot end unless memory changes,
     * since no test that leaves it depends on a clock or on a register carried between iterations.
     */
    HD_FLAG_IN_WAIT_LOOP = 1 << 1,
    HD_FLAG_CLOSES_WAIT_LOOP = 1 << 2, /* a branch back to the head of a wait loop */
    /* A backward branch of a loop that may be waiting for another thread: one whose exit depends
     * on an atomic or on a load with a scope. */
    HD_FLAG_POLLS = 1 << 3,
    HD_FLAG_HOLDS_WARP = 1 << 4, /* it stands for code with a branch: the next op waits */
    /* The one test of an mbarrier in a wait loop that does nothing else that other threads could
     * see or change, or a branch that closes such a loop. */
    HD_FLAG_AWAITS_MBARRIER = 1 << 5,
};

#define HD_NO_PC UINT32_MAX

typedef struct {
    uint32_t ptx_file, ptx_line;       /* files index program.files */
    uint32_t source_file, source_line; /* the line is 0 without line information */
} hd_place;

typedef struct {
    hd_opcode code;
    hd_mods mods;
    uint8_t flags;
    uint8_t result_count, source_count;
    uint8_t unit;         /* the hd_unit whose pipe it takes: mostly that of the op table */
    uint8_t weight;       /* the instructions of a real GPU that it stands for, if any */
    uint8_t depth;        /* how many of those instructions each add an integer op's latency */
    hd_operand guard;     /* a predicate register, or none */
    hd_operand *operands; /* the results, which are registers, then the sources */
    int32_t offset;       /* added to an address */
    uint32_t target;      /* a pc: an index into program.ops */
    uint32_t rejoin;      /* the post-dominator, or HD_NO_PC if that is the kernel's end */
    hd_place place;
} hd_op;

static inline const hd_operand *hd_op_sources(const hd_op *op)
{
    return op->operands + op->result_count;
}

typedef struct {
    uint32_t offset, bytes;
} hd_param;

/* A shared variable, for reports. It reaches to the next one, and the last to the end. */
typedef struct {
    const char *name;
    uint32_t address;
} hd_shared_name;

enum { HD_REGISTER_UNIT = 8 }; /* a thread is given registers in multiples of this */

typedef struct hd_amd_program hd_amd_program;

typedef struct {
    hd_arena arena; /* owns everything below */
    const char *name;
    const char **files;
    uint32_t *file_modules; /* by file: its index among the module's code objects, if it is one */

    hd_op *ops;              /* no path runs past the last */
    uint32_t *weight_before; /* by pc, op_count included: the summed weight of all earlier ops */
    uint64_t *literals;
    hd_uniform *uniforms;
    hd_param *params;
    uint32_t op_count, literal_count, uniform_count, param_count, file_count;

    uint32_t registers[HD_CLASS_COUNT];
    uint32_t temporaries[HD_CLASS_COUNT]; /* see hd_operand */
    bool reads_unwritten;                 /* some path reads a register before writing it */
    uint32_t hardware_registers;          /* an estimate of what ptxas would use, at most 255 */
    uint8_t register_limit;    /* the most that PTX directives and ptxas's options allow */
    uint8_t fixed_registers;   /* that limit, if they name it or the blocks on a CU; else 0 */
    uint16_t launch_registers; /* what each thread starts with, if it runs setmaxnreg; else 0 */
    uint8_t barriers;          /* the highest barrier number that the kernel may use, plus one */
    bool default_load_ca;      /* it was compiled with -dlcm=ca */
    uint32_t ignored;          /* a bit for each hd_ignored_request */

    uint32_t param_bytes;
    uint32_t shared_bytes;        /* static; dynamic shared memory starts here, suitably aligned */
    hd_shared_name *shared_names; /* in order of address */
    uint32_t shared_name_count;
    bool uses_reserved_shared;
    bool takes_param_address; /* it may make a generic or global address of a parameter */
    bool assumes_lockstep;    /* it has a shuffle or vote without .sync, from before sm_70 */
    uint32_t local_bytes;     /* per thread, without the stack */
    bool needs_stack;         /* the kernel recurses: a stack grows upwards from local_bytes */
    uint64_t constant_bank;   /* its global address */
    uint32_t constant_bytes;
    uint32_t max_threads;       /* from .maxntid or .reqntid; 0 if free */
    uint32_t required_block[3]; /* from .reqntid; 0 if free */
    hd_cluster_rules cluster;   /* from its cluster directives */
    bool uses_cluster_barrier, uses_tensor_memory;
    bool ranks_addresses; /* its shared addresses carry their block's rank (isa/cluster.h) */
    uint32_t target;      /* 80 for sm_80 */
    hd_amd_program *amd;  /* NULL unless it is AMD machine code (amd.h) */
} hd_program;

/* Returns how many real instructions the ops in [first, end) stand for. */
static inline uint32_t hd_instructions_between(const hd_program *program, uint32_t first,
                                               uint32_t end)
{
    return program->weight_before[end] - program->weight_before[first];
}

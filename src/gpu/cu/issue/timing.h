/* timing.h: what the scheduler needs to know of each op, worked out once for a kernel and a GPU. */
#pragma once

#include "base/cycle.h"
#include "config/options.h"
#include "isa/labels.h"
#include "stats/counters.h"

/* A cycle, with the stall reason for waiting until it in the low bits. The maximum of several thus
 * tells both when an op can issue and what held it up. */
typedef uint64_t hd_ready_time;

enum { HD_REASON_BITS = 4, HD_MAX_SCHEDULERS = 8, HD_INLINE_WAITS = 4 };
_Static_assert(HD_STALL_COUNT <= 1 << HD_REASON_BITS, "every stall reason must fit");

/* An hd_ready_time whose cycle is not known yet has the higher of these bits, or both. */
#define HD_UNKNOWN (UINT64_C(3) << 62)
enum { HD_KNOWN_CYCLE_BITS = 62 - HD_REASON_BITS };

static inline hd_ready_time hd_ready_at(hd_cycle cycle, hd_counter reason)
{
    return cycle << HD_REASON_BITS | reason;
}

static inline hd_cycle hd_ready_cycle(hd_ready_time time)
{
    return time >> HD_REASON_BITS;
}

static inline hd_counter hd_ready_reason(hd_ready_time time)
{
    return (hd_counter)(time & ((1 << HD_REASON_BITS) - 1));
}

/* In the plain loop, a pure op of several slots does not mark each of its scheduler's own pipes as
 * busy. It sets one time for the scheduler, which ops on those pipes read. To spare the host a
 * branch, other ops read a time that stays 0, and write one that nothing reads. */
enum {
    HD_SCHEDULER_TIME = 0,
    HD_ZERO_TIME = 4,
    HD_UNREAD_TIME = 8,
    HD_SLOT_TIMES = 12 /* each of those has a time for each of up to four schedulers */
};

/* The timing of one op. Registers are named by scoreboard entry; entry 0 is always ready. */
typedef struct {
    uint16_t waits[HD_INLINE_WAITS]; /* the op's guard, sources and results, padded with entry 0 */
    uint16_t more_count;
    uint16_t result; /* the entry of the op's first result */
    uint16_t interval;
    uint8_t pipe, scheduler_mask; /* it uses pipe + (scheduler & scheduler_mask) */
    uint32_t delay;               /* its latency and stall reason, as an hd_ready_time to add */
    bool pure;
    bool is_amd : 1;
    bool stores : 1;       /* the op is a store, an atomic or a fence */
    bool reads_result : 1; /* it also reads its first result, as a source or as its guard */
    uint8_t weight;        /* the issue slots that it takes */
    uint8_t wave_cycles;   /* until its wave can issue again: its weight, or in AMD code a period */
    const uint16_t *more_waits;
    const uint16_t *results;   /* the entry of each */
    bool loads_shared_words;   /* and lanes within HD_LINE_BYTES of each other cannot conflict */
    bool uses_lsu, progresses; /* the second: it lies in no wait loop */
    /* The rest is for the plain loop. */
    uint64_t busy; /* a byte for each unit: the cycles for which it takes its scheduler's pipe */
    uint8_t slots_read, slots_written;
    uint8_t next_unit; /* that of the next op */
    uint32_t next_pc;  /* HD_NO_PC if the loop must leave it to hd_cu_end_pure to go on */
} hd_timed_op;

/* `index` counts the inline entries, and then the others. */
static inline uint32_t hd_wait_at(const hd_timed_op *op, uint32_t index)
{
    return index < HD_INLINE_WAITS ? op->waits[index] : op->more_waits[index - HD_INLINE_WAITS];
}

/* Scoreboard entries for cu.memory_order=drained. Each memory space has two: the first is busy
 * while loads are in flight, and the second while stores are. */
enum { HD_GLOBAL_ORDER = 0, HD_SHARED_ORDER = 2, HD_ORDER_ENTRIES = 4 };

/* With cu.issue_period, an op with generic addresses needs both memory pipes. */
enum { HD_FLAT_PIPE = HD_UNIT_GLOBAL * HD_MAX_SCHEDULERS + 1 };

typedef struct {
    hd_timed_op *ops; /* by pc */
    uint32_t first_entry[HD_CLASS_COUNT];
    /* The registers' entries are followed, if needed, by those for memory order and cp.async. */
    uint32_t first_order_entry, first_copy_entry;
    uint32_t entries;
    uint32_t copy_depths;    /* a bit for each N that the program has a wait_group N for */
    uint64_t address;        /* of the first op */
    uint32_t *next_jump;     /* by pc: the first op from there on that may jump */
    uint8_t *pure_run;       /* by pc: how many ops from there on are pure, at most 255 */
    const hd_labels *labels; /* by pc */
} hd_timed_code;

/* Returns false unless the GPU has the parts that AMD code needs. */
bool hd_check_runs_amd_code(const hd_config *config, hd_error *err);

/* Works out the timing of every op of the program. Returns false on no memory. */
bool hd_timed_code_init(hd_timed_code *timed, const hd_program *program, uint64_t address,
                        const hd_config *config, hd_arena *arena);

static inline bool hd_has_copies(const hd_timed_code *timed)
{
    return timed->entries > timed->first_copy_entry;
}

static inline uint32_t hd_entry_of(const hd_timed_code *timed, hd_operand reg)
{
    return timed->first_entry[reg.class] + reg.index;
}

static inline unsigned hd_first_pipe(hd_unit unit)
{
    return unit * HD_MAX_SCHEDULERS;
}

static inline hd_unit hd_pipe_unit(unsigned pipe)
{
    return (hd_unit)(pipe / HD_MAX_SCHEDULERS);
}

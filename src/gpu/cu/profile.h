/* profile.h: what a CU records for the profile: the cost of each op, and when each block ran. None
 * of it changes a result. The plain loop has a copy for profiled CUs, so others pay nothing.
 * Ownership: the caller owns the hd_cu_profile, so it outlives a CU that is replaced. Threads: as
 * for the CU. */
#pragma once

#include "gpu/cu/issue/scheduler.h"
#include "gpu/cu/lsu/state.h"

typedef struct {
    /* A wait for a result, a memory pipe, a branch, a barrier or a fence is charged to the op that
     * caused it, and any other stall to the op that could not issue. */
    uint64_t stalls[HD_STALL_COUNT];
    uint64_t issues, lanes;
    uint64_t divergences;
    uint64_t shared_accesses, shared_passes;
    uint64_t l1_passes;
    uint64_t requests;               /* global and local accesses, by the warp */
    uint64_t sectors, least_sectors; /* of global accesses: touched, and the fewest possible */
} hd_op_tally;

/* Blocks of one launch that followed each other in one of the CU's block slots. */
typedef struct {
    uint64_t launch; /* the grid's id */
    hd_cycle start, end;
    uint32_t index[3]; /* the block index of the span's first block */
    uint32_t blocks, slot;
} hd_block_span;

/* The pcs that last wrote a register. */
typedef struct {
    uint32_t arithmetic, memory; /* the last writer of each kind of pipe */
} hd_writers;

typedef HD_ARRAY(hd_writers) hd_wave_writers; /* by scoreboard entry */

enum { HD_PIPE_HISTORY = 256 };

/* A ring of the last ops that a memory pipe took. Cycles and launches have their low 32 bits. */
typedef struct {
    uint64_t count;
    uint32_t cycles[HD_PIPE_HISTORY];
    struct {
        uint32_t launch, pc;
    } ops[HD_PIPE_HISTORY];
} hd_pipe_history;

typedef struct {
    /* By kernel slot: the tallies of thread 0 by pc, then those of thread 1, and so on. Sums do not
     * depend on which thread stepped which CU. NULL for a kernel that is not tallied. */
    hd_op_tally *const *tallies;
    hd_wave_writers writers[HD_MAX_WAVES];
    uint32_t last_jump[HD_MAX_WAVES];
    hd_op_activity activity[HD_MAX_KERNELS];
    hd_pipe_history pipes[2]; /* the load-store pipe, and the local one if it is separate */

    /* The first single_spans spans hold one block each. In the next single_spans spans, the blocks
     * that follow each other in a slot are merged. Later blocks are dropped. */
    size_t single_spans;
    HD_ARRAY(hd_block_span) spans;
    uint32_t open_span[HD_MAX_WAVES]; /* by block slot: the index of its latest span, plus 1 */
    uint64_t dropped_blocks;
} hd_cu_profile;

void hd_cu_start_profile(hd_cu *cu, hd_cu_profile *profile);
void hd_cu_profile_release(hd_cu_profile *profile);

/* Adds what the kernel has done here before `now`, the time of resident waves included. */
void hd_cu_read_profile(const hd_cu *cu, unsigned kernel, hd_cycle now, hd_activity *activity);

/* The units call these if the CU has a profile. */
void hd_cu_issue_profiled(hd_cu *cu, unsigned slot, unsigned pipe); /* in the place of hd_issue */
void hd_cu_profile_op(hd_cu *cu, const hd_cu_wave *wave, const hd_split *split); /* as it issues */
void hd_cu_profile_access(hd_cu *cu, const hd_coalesced *coalesced);
void hd_cu_profile_block(hd_cu *cu, const hd_cu_wave *wave); /* as its last wave retires */

void hd_cu_profile_host_prefetch(const hd_cu *cu, bool follows_pointers);

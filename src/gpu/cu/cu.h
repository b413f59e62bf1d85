/* cu.h: one compute unit, as the rest of the simulator sees it. It touches only the state and the
 * rings of its own TPC, the group of CUs that share an instruction cache or a TLB.
 * Threads: one at a time, which may change between windows. Stepping and its prefetching happen
 * during a window. Make all other calls at a boundary, when no thread is stepping. */
#pragma once

#include "base/trace.h"
#include "exec/address_space.h"
#include "exec/service.h"
#include "exec/strays.h"
#include "exec/textures.h"
#include "exec/wave.h"
#include "gpu/cu/issue/timing.h"
#include "gpu/policy/policy_set.h"
#include "gpu/power/activity.h"
#include "gpu/tlb/page_counts.h"
#include "msg/fabric.h"

typedef struct hd_cu hd_cu;

/* A running kernel, as every CU sees it. */
typedef struct {
    hd_grid grid;
    const hd_timed_code *timed;
    uint64_t carve_bytes;          /* the shared memory that it reserves in each CU */
    const hd_address_space *space; /* NULL unless several programs share the GPU */
    bool misses_code; /* its fetches can miss in the instruction cache of fetch/icache.h */
} hd_cu_kernel;

/* Returns hd_cu_kernel.misses_code for a launch. `has_run` says that it is not the kernel's first.
 */
bool hd_icache_can_miss(const hd_config *config, const hd_program *program, bool has_run);

/* What a CU refers to. All of it outlives the CU, and changes only at boundaries. */
typedef struct {
    const hd_config *config;
    hd_simd simd;
    const hd_fabric *fabric;
    const hd_allocations *allocations;
    const hd_textures *textures;
    const hd_cu_kernel *kernels; /* by slot */
    hd_cu *const *cus;           /* by index; NULL until made, which happens in order */
    hd_policy_set *policies;
} hd_cu_context;

/* The CU lives in the arena. Returns NULL on no memory. */
hd_cu *hd_cu_create(uint32_t index, hd_cu_context context, hd_arena *arena);
/* Frees the memory that the CU holds outside the arena. */
void hd_cu_release(hd_cu *cu);

/* For memory.perfect=l1: has the memory stage apply a request in no time. */
typedef struct {
    void (*serve)(void *context, hd_packet *packet, hd_cycle now);
    void *context;
} hd_perfect_memory;

/* Gives the CU its hooks (gpu/policy/hooks.h), unless it has them. False on no memory. */
bool hd_cu_add_hooks(hd_cu *cu, hd_policy_set *policy_set, hd_perfect_memory memory);
void hd_cu_tap(hd_cu *cu, const hd_observer_policy *policy, hd_policy_owner *owner);

/* Returns the CUs per TPC, a power of two; or 0 for plain CUs, which use hd_cu_step instead. */
uint32_t hd_tpc_cus(const hd_config *config);

/* Collects the inbox and prefetches the CU's state on the host. Before each step, call every stage
 * from 0 up. Each stage prefetches what the next reads, so do other work between them. */
enum { HD_CU_STAGES = 6 };
void hd_cu_collect_and_prefetch(hd_cu *cu, unsigned stage, hd_cycle end, bool has_inbox);

/* Simulates a plain CU's cycles before `end`, and returns the next in which it has work. Memory for
 * new waves comes from the arena, which must last as long as the CU. */
hd_cycle hd_cu_step(hd_cu *cu, hd_cycle end, hd_outbox *outbox, hd_arena *arena);

/* Like hd_cu_step, for the other CUs of a TPC. Sets next[i] for each CU. */
void hd_tpc_step(hd_cu *const *cus, uint32_t count, hd_cycle end, hd_outbox *outbox,
                 hd_arena *arena, hd_cycle *next);

static inline size_t hd_cu_counter_count(const hd_config *config)
{
    return hd_is_detailed(config) ? (size_t)HD_TALLY_COUNT : (size_t)HD_COMMON_COUNTER_COUNT;
}

uint64_t *hd_cu_counters(hd_cu *cu, unsigned kernel);

/* Adds a finished kernel's instruction mix to its counters, and resets its activity for power. */
void hd_cu_end_kernel(hd_cu *cu, unsigned kernel);

/* With power on: adds to *activity what the kernel has done on this CU before `now`. */
void hd_cu_read_activity(const hd_cu *cu, unsigned kernel, hd_cycle now, hd_activity *activity);
/* Returns the number of cycles before `now` in which the CU held any block. */
hd_cycle hd_cu_active_cycles(const hd_cu *cu, hd_cycle now);

hd_trace *hd_cu_trace(hd_cu *cu);

/* Starts to count the accesses to each page. The CU must have a TLB. */
hd_page_counts *hd_cu_count_pages(hd_cu *cu);
const hd_page_counts *hd_cu_page_counts(const hd_cu *cu); /* NULL unless pages are counted */

/* Brings the counters of unfinished waves up to date, for a run that is cut short. */
void hd_cu_finalize_stats(hd_cu *cu, hd_cycle now);

/* Returns the CU's fault, or NULL if it has none. A CU that has faulted does nothing more. */
const hd_fault *hd_cu_fault(const hd_cu *cu);
/* Returns the cycle in which a CU that has faulted stopped. */
hd_cycle hd_cu_stop_cycle(const hd_cu *cu);

/* Returns the record of the out-of-bounds accesses that the CU has tolerated. The caller zeroes the
 * record after reading it. */
hd_strays *hd_cu_strays(hd_cu *cu);

/* Calls the server for every thread that waits for the host, as in printf. Returns the CU's next
 * cycle with work. */
hd_cycle hd_cu_serve(hd_cu *cu, hd_cycle now, hd_server *server, void *context);

typedef enum {
    HD_CU_EMPTY,
    HD_CU_MOVING, /* the CU has done more than spin since the last check, or may yet */
    HD_CU_STUCK,  /* only a change to memory can help: its lanes are blocked or in wait loops */
} hd_cu_progress;

/* For deadlock detection. `changed` says that another part of the GPU has made progress, so any
 * spinning lane may yet leave its loop. */
hd_cu_progress hd_cu_check_progress(hd_cu *cu, bool changed);

/* A wave that a scheduler has held back for long counts as stuck. If there is one, this blames the
 * scheduler and returns true. */
bool hd_cu_blame_scheduler(hd_cu *cu);

/* The wave in that slot, or NULL if it is empty. The slot is below the option cu.waves. */
const hd_wave *hd_cu_wave_at(const hd_cu *cu, unsigned slot);

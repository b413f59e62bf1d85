/* state.h: the simulated system behind hd_sim: one clock, one address space, the streams, the
 * host's threads and an array of devices. module.h and stream.h have the other handles' objects.
 * Threads: one at a time: the caller of a public function, or during a run its leader. */
#pragma once

#include "base/error.h"
#include "heddle/host.h"
#include "heddle/results.h"
#include "measure/power_meter.h"
#include "measure/profiler.h"
#include "parallel/thread_policy.h"
#include "sim/hostcall.h"
#include "sim/labels.h"
#include "sim/module.h"
#include "sim/observer.h"
#include "sim/stream.h"

typedef struct {
    uint64_t id;
    hd_cycle held; /* the cycles that it ended with; later samples may revise an estimate */
    hd_kernel_result result;
} hd_numbered_result;

typedef struct {
    uint64_t address; /* 0 until a kernel first calls malloc */
    hd_heap room;
    hd_allocations blocks;
} hd_device_heap;

typedef struct {
    hd_cycle next_check;
    uint32_t stuck_checks; /* how many checks in a row have found the GPU stuck */
    bool host_wrote;       /* a command has run since the last check */
    enum { HD_WATCHING, HD_NOTING_READS, HD_PROVED_STUCK } stage;
    hd_memory_reads reads; /* what the wait loops read, once the GPU is proved stuck */
} hd_watchdog;

typedef struct {
    hd_need need;              /* of the streams that wait for words; valid while there are any */
    hd_cycle last_command_end; /* of any command that may have written to memory */
    hd_cycle last_host_release;
} hd_word_waits;

/* What each GPU of the system has to itself. */
typedef struct {
    hd_gpu gpu;
    hd_stream *stream_of[HD_MAX_KERNELS]; /* by kernel slot, for those in gpu.running */
    hd_cycle link_free[HD_LINK_COUNT];    /* when each copy link is next free */
    hd_meter *meter;                      /* NULL until a kernel starts with power on */
    hd_profiler *profiler;                /* NULL unless a profile is being gathered */
} hd_device;

typedef struct hd_dumps hd_dumps;

/* Calls that cannot name a device yet, such as the reports', use devices[0]. */
enum { HD_DEVICE_COUNT = 1 };

#define HD_FOR_EACH_DEVICE(device, sim)                        \
    for (__auto_type device = &(sim)->devices[0]; /* NOLINT */ \
         (device) < (sim)->devices + HD_DEVICE_COUNT; (device)++)

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads' lines apart */
struct hd_sim {
    hd_device own_devices[HD_DEVICE_COUNT];
    hd_device *devices; /* its own, unless it is a tenant of another simulator: see tenants.h */
    const hd_address_space *space; /* NULL unless it is a tenant */
    hd_config config;
    hd_device_memory memory;
    hd_thread_policy threads; /* it starts a new cache line: every thread reads what is above */
    hd_host_options host;     /* with nothing left automatic */
    hd_arena arena;
    hd_module *modules;
    uint32_t target;
    uint32_t told_capability; /* see hd_sim_set_capability; or 0 */
    uint64_t code_bytes;      /* of all kernels so far */
    uint64_t limits[HD_LIMIT_HEAP_BYTES + 1];
    hd_device_heap heap;
    hd_hostcall hostcall;
    uint64_t workspace; /* the address that grid.sync() uses; 0 until a cooperative launch */

    hd_cycle now;           /* always a boundary */
    hd_cycle pause_at;      /* a run pauses at the first boundary it visits from this cycle; or 0 */
    uint64_t pause_results; /* a run also pauses once there are this many results; or 0 */
    hd_goal goal;           /* of the run under way */
    hd_need need;           /* what the last run paused for */
    hd_observer *observer;  /* or NULL */
    bool lists_states;      /* a replay hashes each wave's registers */
    uint32_t own_calls;     /* above 0 while the simulator calls its own API: see HD_TELL */
    uint32_t tenants;       /* how many of its tenants have yet to end */
    hd_error failure;
    hd_watchdog watchdog;
    hd_paging *paging; /* NULL unless uvm.mode is paged */
    FILE *trace_file;  /* NULL unless tracing */
    hd_trace_lines trace_lines;
    hd_dumps *dumps; /* NULL until a trace or a series is started: see dumps.h */

    hd_stream *newest_stream, *busy_streams;
    uint32_t streams_made;
    uint64_t commands_queued, commands_pending;
    uint64_t dependent_commands; /* those pending that have a programmatic dependency */
    hd_schedule schedule;
    hd_marks whole_gpu_marks; /* those not yet reached */
    hd_gates gates;
    hd_word_waits words;
    hd_cycle commands_due; /* the next boundary at which a command may be able to move */

    hd_label_table labels;
    uint64_t launches, unfinished_launches;
    hd_launch_filter launch_filter;
    hd_fast_forward fast_forward;

    HD_ARRAY(hd_numbered_result) results;
    HD_ARRAY(hd_warning) warnings;
    hd_run_status status; /* the worst so far */
    hd_cycle busy_cycles, busy_since, busy_until;
    uint64_t warp_instructions, thread_instructions;
    uint64_t host_nanoseconds;
};

static inline hd_cycle hd_next_boundary(const hd_sim *sim, hd_cycle cycle)
{
    return hd_round_up(cycle, sim->config.icnt_latency);
}

static inline hd_device *hd_device_of(const hd_stream *stream)
{
    return &stream->sim->devices[stream->device];
}

/* Returns the slots of the kernels that a tenant has running on the GPU that it shares. */
static inline uint64_t hd_own_slots(const hd_sim *sim)
{
    uint64_t own = 0;
    HD_FOR_EACH_BIT (slot, sim->devices[0].gpu.running)
        own |= sim->devices[0].stream_of[slot]->sim == sim ? hd_bit(slot) : 0;
    return own;
}

static inline bool hd_any_timed(const hd_sim *sim)
{
    if (HD_UNLIKELY(sim->space != NULL))
        return hd_own_slots(sim) != 0;
    uint64_t running = 0;
    HD_FOR_EACH_DEVICE (device, sim)
        running |= device->gpu.running;
    return running != 0;
}

static inline bool hd_any_running(const hd_sim *sim)
{
    return hd_any_timed(sim) || sim->fast_forward.running;
}

/* Whether the present cycle counts towards the total: a timed or estimated kernel is running. */
static inline bool hd_is_busy(const hd_sim *sim)
{
    return hd_any_timed(sim) || sim->fast_forward.estimated;
}

/* A tenant pauses at every boundary, since it never moves the clock. */
static inline bool hd_sim_is_at_pause(const hd_sim *sim)
{
    return sim->space || (sim->pause_at && sim->now >= sim->pause_at) ||
           (sim->pause_results && sim->results.count >= sim->pause_results);
}

/* sim.c: implements hd_alloc and hd_map. Mapped memory with no pointer gets bytes of the
 * simulator's own, which kernels may still name by the host address. */
uint64_t hd_sim_allocate(hd_sim *sim, hd_named_allocation wanted, hd_error *err);

/* results.c */
/* Keeps a launch's result and its counters, and returns the copy. Returns NULL on no memory. */
const hd_kernel_result *hd_results_add(hd_sim *sim, hd_numbered_result numbered,
                                       const hd_counters *counters);
hd_numbered_result *hd_results_find(const hd_sim *sim, uint64_t id); /* NULL until it has ended */
/* Call these just before a timed or estimated launch starts running, and just after it stops. */
void hd_busy_begin(hd_sim *sim);
void hd_busy_end(hd_sim *sim, hd_cycle end);
hd_cycle hd_busy_cycles(const hd_sim *sim);
uint64_t hd_timed_instructions_under_way(const hd_sim *sim);

/* status.c */
/* Adds `count` to the single warning of this kind, which keeps the first text that it was given. */
void hd_warn_by_kind(hd_sim *sim, const char *kind, const char *text, uint64_t count);
/* Sets the run's status before queued work is dropped. sim->failure, if set, is the cause. */
void hd_status_note_abandon(hd_sim *sim);

/* reset.c */
/* Replaces every GPU with a new one, made for `threads` host threads. False on no memory. */
bool hd_replace_gpus(hd_sim *sim, uint32_t threads);
void hd_reset_limits(hd_sim *sim);
void hd_release_own_memory(hd_sim *sim); /* the kernels' heap, workspace and hostcall buffer */

/* instruments.c: these are about the stream's first command. */
bool hd_instruments_start_kernel(hd_stream *stream, unsigned slot); /* False on no memory. */
void hd_instruments_note_transfer(const hd_stream *stream);

/* watchdog.c */
void hd_watchdog_reset(hd_sim *sim);
/* Tells the watchdog that something other than a kernel may have written to memory. */
void hd_watchdog_note_write(hd_sim *sim);
/* Call it at watchdog.next_check. Returns true, with watchdog.reads set, if the GPU is stuck. */
bool hd_watchdog_finds_stuck(hd_sim *sim);

/* host_memory.c: each slice, and functional mode, has an hd_host_watch, which notices a kernel
 * that rereads memory that the host can write. These work on all of them. */
bool hd_host_watches_start(hd_sim *sim, hd_kernel *kernel); /* False on no memory. */
void hd_host_watches_forget(hd_sim *sim);
void hd_host_watches_report(hd_sim *sim); /* warns if the host has raced a kernel */
hd_memory_reads hd_host_watches_take_reads(hd_sim *sim);

/* debug.c: writes what has been traced. It may set sim->failure. */
void hd_write_traces(hd_sim *sim);

/* services.c: an hd_server whose context is the simulator. It may set sim->failure. */
hd_server hd_serve_thread;
/* These are malloc and free in kernels. The first use makes the heap, of the size of its limit but
 * at least least_heap_bytes. As on a GPU, a request that cannot be met returns 0. */
uint64_t hd_device_heap_allocate(hd_sim *sim, uint64_t bytes, uint64_t alignment,
                                 uint64_t least_heap_bytes);
void hd_device_heap_free(hd_sim *sim, uint64_t address);

/* diagnose.c. hd_report_strays warns of `strays` and of the stray accesses that the CUs hold; call
 * it before any of their grids ends. The other two set sim->failure. */
void hd_report_strays(hd_sim *sim, hd_strays strays);
void hd_diagnose_fault(hd_sim *sim, const hd_fault *fault);
void hd_diagnose_deadlock(hd_sim *sim);

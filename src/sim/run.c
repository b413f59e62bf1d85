/* run.c: the outer loop. It goes from boundary to boundary (see gpu/gpu.h), skipping those at which
 * nothing is due. Everything that involves the host or more than one component happens here. */
#include <unistd.h>

#include "base/clock.h"
#include "base/conventions.h"
#include "sim/dumps.h"
#include "sim/huge_pages.h"

enum { BOUNDARIES_PER_CLOCK_READ = 16, WORD_POLL_MICROSECONDS = 50 };

typedef struct {
    hd_sim *sim;
    bool has_kernels; /* a run of only copies stays on the caller's thread */
    bool late, moved, ended;
    bool awaits_host; /* the clock has stood still for a word that the host can write */
    uint32_t count;   /* boundaries passed since the host's clock was last read */
    uint64_t last_nanosecond;
    hd_run_result result;
} run;

/* Returns the earliest of the CUs' faults, or NULL. In a tie, the lowest CU's comes first. */
static const hd_fault *first_fault(const hd_gpu *gpu)
{
    const hd_fault *first = NULL;
    HD_FOR_EACH_MEMBER (cu, &gpu->needs_host, 0, gpu->config->gpu_cus) {
        const hd_fault *fault = hd_cu_fault(gpu->cus[cu]);
        if (fault && (!first || fault->cycle < first->cycle))
            first = fault;
    }
    return first;
}

static hd_need need_of_words(const hd_sim *sim)
{
    return sim->schedule.word_waiters ? sim->words.need : HD_NEEDS_NOTHING;
}

/* The GPU is stuck. That is a deadlock unless the caller could still change the memory that its
 * warps read, or release a stream whose later work might change it. */
static void handle_stuck_gpu(hd_sim *sim)
{
    hd_memory_reads reads = sim->watchdog.reads;
    hd_caller caller = sim->goal.caller;
    bool behind_host = reads.global && need_of_words(sim) == HD_NEEDS_HOST_MEMORY;
    if (hd_gpu_blame_waiting(&sim->devices[0].gpu, sim->now))
        hd_policy_set_explain(&sim->devices[0].gpu.policies, &sim->failure);
    else if ((reads.host_line || behind_host) && caller != HD_CALLER_ABSENT)
        sim->need = HD_NEEDS_HOST_MEMORY;
    else if (reads.global && caller != HD_CALLER_ABSENT &&
             (caller != HD_CALLER_WAITS || sim->gates.holding))
        sim->need = HD_NEEDS_DEVICE_MEMORY;
    else
        hd_diagnose_deadlock(sim);
}

/* Returns the simulator that launched a running grid: `sim`, or one of its tenants. */
static hd_sim *launcher_of(hd_sim *sim, const hd_grid *grid)
{
    const hd_device *device = &sim->devices[0];
    if (!sim->tenants || !grid)
        return sim;
    return device->stream_of[(const hd_cu_kernel *)grid - device->gpu.kernels]->sim;
}

static uint64_t serve(void *sim, const hd_wave *wave, unsigned lane, uint32_t pc,
                      const uint64_t *arguments)
{
    return hd_serve_thread(launcher_of(sim, wave->block->grid), wave, lane, pc, arguments);
}

/* Ends the kernels that are done, and deals with the CUs that have faulted or want a service. */
static void handle_device(hd_sim *sim, hd_device *device)
{
    hd_gpu *gpu = &device->gpu;
    HD_FOR_EACH_BIT (slot, gpu->dispatcher.done) {
        if (device->stream_of[slot]->first->kernel.prerequisites.count) /* it ends when they have */
            gpu->dispatcher.kernels[slot].end = HD_NEVER;
    }
    HD_FOR_EACH_BIT (slot, gpu->dispatcher.done) {
        if (gpu->dispatcher.kernels[slot].end != HD_NEVER)
            hd_launch_end(device->stream_of[slot], slot, gpu->dispatcher.kernels[slot].end, true);
    }

    if (gpu->policies.seen_reports)
        hd_policy_set_collect_reports(&gpu->policies);
    const hd_fault *fault = first_fault(gpu);
    if (gpu->policies.offended)
        hd_policy_set_explain(&gpu->policies, &sim->failure);
    else if (fault)
        hd_diagnose_fault(launcher_of(sim, fault->grid), fault);
    else
        hd_gpu_serve(gpu, sim->now, serve, sim);
}

static void handle_boundary(hd_sim *sim)
{
    if (sim->dumps)
        hd_dumps_reach_boundary(sim);
    HD_FOR_EACH_DEVICE (device, sim) {
        if (!sim->space) /* a tenant's landlord has done it */
            handle_device(sim, device);
    }
    if (sim->fast_forward.running && sim->fast_forward.due <= sim->now)
        hd_fast_forward_step(sim);
    if (sim->dependent_commands && !sim->failure.status)
        hd_dependencies_advance(sim);
    if (sim->trace_file)
        hd_write_traces(sim);
    if (sim->failure.status)
        return;
    if (sim->commands_due <= sim->now || sim->schedule.needs_rebuild)
        hd_commands_advance(sim);
    if (sim->launch_filter.focus.max_cycles || sim->launch_filter.focus.max_instructions)
        hd_check_limits(sim);
    if (!sim->failure.status && hd_any_running(sim) && sim->watchdog.next_check <= sim->now &&
        hd_watchdog_finds_stuck(sim))
        handle_stuck_gpu(sim);
}

void hd_sim_advance(hd_sim *sim, hd_cycle end)
{
    if (sim->dumps)
        hd_dumps_will_advance(sim, end);
    HD_FOR_EACH_DEVICE (device, sim)
        hd_gpu_advance(&device->gpu, &sim->threads.workers, end);
}

/* Whether the host has work, or may have, at every boundary. */
static bool attends_every_boundary(const hd_sim *sim)
{
    const hd_device *device = &sim->devices[0];
    HD_FOR_EACH_BIT (slot, device->gpu.running) {
        if (device->stream_of[slot]->first->kernel.launch.kernel->has_service)
            return true;
    }
    return (sim->observer && !sim->observer->next_look) || sim->dumps || sim->paging ||
           sim->trace_file || sim->dependent_commands || sim->schedule.word_waiters ||
           sim->pause_at || sim->launch_filter.focus.max_instructions || sim->config.plugins.count;
}

/* Returns the last boundary up to which the GPU may run without the host, given when the host is
 * next due. Without the watchdog, a deadlock shows only by a boundary at which nothing happens. */
static hd_cycle horizon_of(const hd_sim *sim, hd_cycle due)
{
    const hd_device *device = &sim->devices[0];
    if (HD_DEVICE_COUNT > 1 || !device->gpu.running || sim->watchdog.next_check == HD_NEVER ||
        attends_every_boundary(sim))
        return sim->now;
    if (device->meter)
        due = hd_min(due, hd_meter_next_sample(device->meter));
    if (device->profiler)
        due = hd_min(due, hd_profiler_next_sample(device->profiler));
    if (sim->observer)
        due = hd_min(due, sim->observer->next_look(sim->observer) - sim->config.icnt_latency);
    return hd_max(due, sim->now);
}

/* Steps the GPUs to the clock, which is at a boundary, or on towards `due` if windows can overlap.
 * If a CU has faulted, returns how many more windows are to follow; otherwise 0. */
static uint32_t step_to_boundary(run *current, hd_cycle due)
{
    hd_sim *sim = current->sim;
    HD_FOR_EACH_DEVICE (device, sim) {
        if (device->meter)
            hd_meter_sample(device->meter, &device->gpu, sim->now);
        if (device->profiler)
            hd_profiler_sample(device->profiler, sim->now);
    }
    hd_cycle first = sim->now, horizon = horizon_of(sim, due);
    uint32_t after_fault = 0;
    if (horizon > first) {
        sim->now = hd_gpu_advance_freely(&sim->devices[0].gpu, &sim->threads.workers, first,
                                         horizon, &after_fault);
        current->count += (sim->now - first) / sim->config.icnt_latency;
    } else if (sim->observer) {
        sim->observer->advance(sim->observer);
    } else {
        hd_sim_advance(sim, first);
    }
    HD_FOR_EACH_DEVICE (device, sim) {
        if (first_fault(&device->gpu))
            return HD_WINDOWS_AFTER_FAULT - after_fault;
    }
    return 0;
}

/* Moves the clock, and the GPUs, to the next boundary at which something may be due. */
static void advance(run *current)
{
    hd_sim *sim = current->sim;
    hd_cycle latency = sim->config.icnt_latency;
    hd_cycle due = hd_min(hd_min(sim->commands_due, sim->goal.last_cycle),
                          hd_any_running(sim) ? sim->watchdog.next_check : HD_NEVER);
    due = hd_min(due, hd_focus_due(sim));
    if (sim->paging)
        due = hd_min(due, hd_paging_next_event(sim));
    hd_cycle event = HD_NEVER;
    HD_FOR_EACH_DEVICE (device, sim)
        event = hd_min(event, hd_gpu_next_event(&device->gpu));
    if (event < due) {
        sim->now =
            event < sim->now + latency ? sim->now + latency : hd_next_boundary(sim, event + 1);
        for (uint32_t left = step_to_boundary(current, due); left; left--) {
            sim->now += latency;
            step_to_boundary(current, sim->now);
        }
    } else if (due != HD_NEVER) {
        sim->now = due;
    } else if (sim->goal.caller != HD_CALLER_ABSENT && need_of_words(sim) == HD_NEEDS_HOST_MEMORY) {
        usleep(WORD_POLL_MICROSECONDS); /* another thread of the caller may yet write the word */
        current->awaits_host = true;
    } else {
        hd_diagnose_deadlock(sim);
    }
}

static bool is_at_goal(const hd_sim *sim)
{
    return (!sim->busy_streams && !sim->tenants) ||
           (sim->goal.mark && sim->goal.mark->cycle != HD_NEVER) ||
           (sim->goal.stream && !sim->goal.stream->first);
}

/* Whether the run stops so that the caller can do something. */
static bool needs_caller(hd_sim *sim)
{
    if (sim->goal.caller == HD_CALLER_ABSENT)
        return false;
    if (!hd_any_running(sim) && sim->commands_due == HD_NEVER)
        sim->need = sim->gates.holding ? HD_NEEDS_GATE : need_of_words(sim);
    if (sim->need && (sim->goal.caller == HD_CALLER_HELPS || sim->gates.holding))
        return true;
    sim->need = HD_NEEDS_NOTHING;
    return sim->gates.untaken;
}

/* Counts a boundary, and returns the host's time after every few of them; otherwise 0. */
static uint64_t read_clock_if_due(run *current)
{
    if (++current->count < BOUNDARIES_PER_CLOCK_READ)
        return 0;
    current->count = 0;
    return hd_host_nanoseconds();
}

/* Returns true if the run has ended, and false if it is to go on under another leader. */
static bool run_boundaries(run *current)
{
    hd_sim *sim = current->sim;
    while (!sim->failure.status) {
        if (sim->paging)
            hd_paging_begin_boundary(sim);
        handle_boundary(sim);
        if (sim->paging)
            hd_paging_end_boundary(sim);
        if (sim->observer && sim->observer->attended)
            sim->observer->attended(sim->observer);
        if (sim->failure.status)
            break;
        /* This comes after the observer's turn, so that a recorder dates a write of the host's that
         * it finds to this boundary, at which a replay will then see it too. */
        if (sim->schedule.word_waiters && hd_words_poll(sim))
            continue;
        if (is_at_goal(sim)) {
            current->result = HD_RUN_DONE;
            break;
        }
        uint64_t now = read_clock_if_due(current);
        current->late |= now >= current->last_nanosecond;
        /* A time-out pauses only just after the clock moves, so a cycle identifies the pause. */
        if (needs_caller(sim) || sim->now >= sim->goal.last_cycle || hd_sim_is_at_pause(sim) ||
            (current->late && (current->moved || current->awaits_host))) {
            current->result = HD_RUN_PAUSED;
            break;
        }
        hd_cycle before = sim->now;
        current->awaits_host = false;
        advance(current);
        current->moved = sim->now != before;
        if (current->has_kernels && hd_thread_policy_review(&sim->threads, now))
            return false;
    }
    return true;
}

static void run_on_leader(void *context, uint32_t thread)
{
    (void)thread;
    run *current = context;
    hd_timer_enter(&current->sim->threads.workers, true);
    current->ended = run_boundaries(current);
    hd_timer_charge(&current->sim->threads.workers, false);
}

hd_run_result hd_sim_pursue(hd_sim *sim, uint32_t host_ms, hd_error *err)
{
    uint64_t began = hd_host_nanoseconds(), starting = sim->threads.start_ns;
    run current = {
        .sim = sim,
        .has_kernels =
            (sim->unfinished_launches || sim->tenants) && !sim->space && !sim->failure.status,
        .moved = true,
        .last_nanosecond = host_ms ? began + (uint64_t)host_ms * 1000000 : UINT64_MAX,
        .result = HD_RUN_FAILED,
    };
    hd_review_huge_pages(sim);
    sim->own_calls++;
    sim->need = HD_NEEDS_NOTHING;
    hd_timer_enter(&sim->threads.workers, false);
    if (!current.has_kernels) {
        run_on_leader(&current, 0);
    } else if (hd_thread_policy_begin(&sim->threads, &sim->failure)) {
        while (!current.ended)
            hd_thread_policy_run(&sim->threads, run_on_leader, &current);
        hd_thread_policy_end(&sim->threads);
    }
    sim->host_nanoseconds += hd_host_nanoseconds() - began - (sim->threads.start_ns - starting);

    if (current.result == HD_RUN_FAILED) {
        hd_sim_abandon(sim);
        if (err)
            *err = sim->failure;
    }
    sim->own_calls--;
    return current.result;
}

static hd_run_result run_for(hd_caller caller, hd_sim *sim, hd_run_goal goal, hd_error *err)
{
    sim->goal = (hd_goal){
        .mark = goal.mark,
        .last_cycle = goal.cycles ? hd_next_boundary(sim, sim->now + hd_min(goal.cycles, INT64_MAX))
                                  : HD_NEVER,
        .caller = caller,
    };
    hd_paging_begin_own_accesses(sim);
    hd_paging_take_touches(sim);
    HD_TELL(sim, .kind = HD_CALL_WILL_RUN);
    hd_run_result result = hd_sim_pursue(sim, goal.host_ms, err);
    HD_TELL(sim, .kind = HD_CALL_RAN, .value = result);
    hd_paging_end_own_accesses(sim);
    return result;
}

hd_run_result hd_sim_run(hd_sim *sim, hd_run_goal goal, hd_error *err)
{
    return run_for(goal.cycles ? HD_CALLER_POLLS : HD_CALLER_WAITS, sim, goal, err);
}

hd_run_result hd_sim_run_until_need(hd_sim *sim, hd_run_goal goal, hd_error *err)
{
    return run_for(HD_CALLER_HELPS, sim, goal, err);
}

uint64_t hd_sim_cycle(const hd_sim *sim)
{
    return sim->now;
}

void hd_sim_set_capability(hd_sim *sim, uint32_t capability)
{
    sim->told_capability = capability;
    HD_TELL(sim, .kind = HD_CALL_CAPABILITY, .value = capability);
}

bool hd_sim_idle(const hd_sim *sim)
{
    return !sim->busy_streams;
}

static void abandon_kernels(hd_device *device, hd_cycle now)
{
    hd_gpu *gpu = &device->gpu;
    hd_meter_read(device->meter, gpu, now);
    HD_FOR_EACH_BIT (slot, device->profiler ? gpu->running : 0)
        hd_profiler_end_kernel(device->profiler, slot, now, now);
    for (uint32_t cu = 0; gpu->running && cu < gpu->config->gpu_cus; cu++)
        hd_cu_finalize_stats(gpu->cus[cu], now);
    HD_FOR_EACH_BIT (slot, gpu->running)
        hd_launch_end(device->stream_of[slot], slot, now, false);
}

void hd_sim_abandon(hd_sim *sim)
{
    HD_TELL(sim, .kind = HD_CALL_ABANDON);
    sim->own_calls++;
    hd_status_note_abandon(sim);
    if (!sim->failure.status)
        hd_error_set(&sim->failure, HD_ERR_ARGUMENT, "the simulation has been abandoned");
    fenv_t callers = hd_enter_default_arithmetic(); /* cut-short kernels' power is computed */
    HD_FOR_EACH_DEVICE (device, sim)
        abandon_kernels(device, sim->now);
    hd_fast_forward_abandon(sim);
    hd_paging_abandon(sim);
    fesetenv(&callers);
    hd_commands_drop_all(sim);
    sim->own_calls--;
}

/* fast_forward.c: runs untimed kernels in functional mode, in rounds. A round happens at a
 * boundary, like a copy, so timed kernels may run beside it. The clock advances by less than the
 * work would take; an estimated launch also holds its stream until its estimate has passed. */
#include "base/clock.h"
#include "functional/dependencies.h"
#include "sim/children/family.h"
#include "sim/state.h"

enum { LEAST_SHAREABLE_NS = 50000 }; /* a shorter round is no reason to start the thread pool */

/* Returns the link in the list of fast-forwarded streams that leads, or would lead, to `stream`. */
static hd_stream **link_to(const hd_stream *stream)
{
    hd_stream **link = &stream->sim->fast_forward.first;
    while (*link && *link != stream && (*link)->number <= stream->number)
        link = &(*link)->next_forwarded;
    return link;
}

bool hd_fast_forward_prepare(hd_sim *sim, hd_kernel *kernel)
{
    if (!sim->fast_forward.mode)
        sim->fast_forward.mode = hd_functional_create((hd_ff_context){
            .memory = &sim->memory,
            .host_watch = &sim->fast_forward.host_watch,
            .simd = sim->host.simd,
            .threads = sim->host.threads,
            .wave_lanes = sim->config.cu_lanes,
            .rejoin_patience = sim->config.cu_rejoin_patience,
            .clock_mhz = sim->config.gpu_clock_mhz,
        });
    return sim->fast_forward.mode &&
           (kernel->untimed.ops ||
            (hd_code_init(&kernel->untimed_code, kernel->program, kernel->code.lanes,
                          HD_TEMPORARIES_IN_FRAME, &kernel->arena, NULL) &&
             hd_ff_code_init(&kernel->untimed, &kernel->untimed_code,
                             sim->launch_filter.sampler.interval != 0, &kernel->arena)));
}

bool hd_fast_forward_start(hd_stream *stream, hd_grid grid)
{
    hd_sim *sim = stream->sim;
    hd_fast_forward *fast_forward = &sim->fast_forward;
    hd_queued_launch *queued = &stream->first->kernel;
    grid.code = &queued->launch.kernel->untimed_code;
    if (hd_fast_forward_prepare(sim, queued->launch.kernel))
        queued->focus.kernel =
            hd_ff_start(fast_forward->mode, grid, &queued->launch.kernel->untimed,
                        hd_blocks_per_cu(&sim->config, queued->needs));
    if (!queued->focus.kernel)
        return false;
    hd_stream **link = link_to(stream);
    stream->next_forwarded = *link;
    *link = stream;
    if (queued->focus.timing == HD_ESTIMATED) {
        hd_busy_begin(sim);
        fast_forward->estimated++;
    }
    queued->focus.due = hd_next_boundary(sim, sim->now + hd_max(queued->overhead, 1));
    const hd_lone_launch *lone = hd_lone_launch_of(stream);
    if (lone && lone->is_skipped)
        queued->focus.due = sim->now + lone->memo.last_round;
    fast_forward->due =
        hd_min(fast_forward->running++ ? fast_forward->due : HD_NEVER, queued->focus.due);
    return true;
}

static void end_launch(hd_stream *stream, bool finished)
{
    hd_sim *sim = stream->sim;
    hd_queued_launch *queued = &stream->first->kernel;
    hd_launch_focus *launch = &queued->focus;
    hd_counters counters = {0};
    hd_kernel_result result = hd_launch_result(stream, hd_ff_grid(launch->kernel), finished);
    result.digest = hd_ff_end(launch->kernel, &counters);
    launch->kernel = NULL;
    const hd_lone_launch *lone = hd_lone_launch_of(stream);
    if (lone && lone->is_skipped && launch->done) {
        result.digest = lone->memo.digest;
        counters = lone->memo.counters;
    }
    *link_to(stream) = stream->next_forwarded;
    sim->fast_forward.running--;
    if (launch->timing == HD_ESTIMATED) {
        result.cycles = finished ? launch->estimate.cycles : sim->now - queued->start;
        result.spread_cycles = finished ? launch->estimate.spread : result.cycles;
        sim->fast_forward.estimated--;
        hd_busy_end(sim, queued->start + result.cycles);
    }
    hd_launch_finish(stream, result, &counters);
}

static void run_on_all(void *pool, void (*task)(void *, uint32_t), void *argument)
{
    hd_thread_pool_run(pool, &(hd_task){task, NULL, NULL, argument, hd_thread_pool_size(pool)});
}

/* Runs a round of the launch's kernel. `lone` may be NULL. */
static hd_ff_outcome execute_round(hd_stream *stream, hd_lone_launch *lone)
{
    hd_sim *sim = stream->sim;
    const hd_queued_launch *queued = &stream->first->kernel;
    hd_thread_pool *pool = sim->threads.workers.pool;
    hd_ff_host host = {.now = sim->now,
                       .threads = pool ? hd_thread_pool_size(pool) : 1,
                       .share = run_on_all,
                       .thread_pool = pool,
                       .server = hd_serve_thread,
                       .server_context = sim,
                       .review = lone && lone->is_reviewed ? &lone->review : NULL};
    if (hd_any_timed(sim)) /* neither mode sees the other's writes */
        hd_host_watches_forget(sim);
    uint64_t began = hd_host_nanoseconds();
    hd_ff_outcome outcome = hd_ff_round(queued->focus.kernel, &host);
    uint64_t cost = (hd_host_nanoseconds() - began) * host.threads;
    sim->threads.workers.shareable_ns += cost >= LEAST_SHAREABLE_NS ? cost : 0;
    if (outcome.strays.count)
        hd_report_strays(sim, outcome.strays);
    if (outcome.fault.status && !sim->failure.status)
        hd_diagnose_fault(sim, &outcome.fault);
    if (lone) {
        lone->is_disturbed |= outcome.strays.count != 0;
        lone->memo.last_round = sim->now - queued->start;
        lone->memo.until = outcome.until - queued->start;
    }
    return outcome;
}

/* Estimates a launch that has done its work. */
static hd_estimate estimate_launch(hd_stream *stream, const hd_lone_launch *lone)
{
    hd_sim *sim = stream->sim;
    const hd_queued_launch *queued = &stream->first->kernel;
    const hd_launch_focus *launch = &queued->focus;
    uint64_t instructions = lone && lone->is_skipped
                                ? lone->memo.counters.of[HD_WARP_INSTRUCTIONS]
                                : hd_ff_progress_of(launch->kernel).warp_instructions;
    hd_estimate estimate = {0};
    if (lone && lone->is_flush) {
        estimate.cycles = hd_estimate_flush(stream, instructions, &estimate.spread);
        return estimate;
    }
    hd_observation work = {queued->id, instructions, 0, launch->ticket.pressures};
    estimate = hd_sampling_guess(&sim->launch_filter.sampler, launch->ticket.key, work);
    estimate.cycles -= hd_overhead_saved(sim, queued->overhead);
    return estimate;
}

/* Plans the launch's next round or, if its work is done, its end. Neither comes before `until`. */
static void plan_next(hd_stream *stream, const hd_lone_launch *lone, hd_cycle until)
{
    hd_queued_launch *queued = &stream->first->kernel;
    hd_launch_focus *launch = &queued->focus;
    if (queued->family) /* as if it were timed, so that its children keep up with it */
        until = hd_max(until, queued->family->calls_end);
    if (launch->done && queued->prerequisites.count) {
        until = HD_NEVER;
    } else if (launch->done && launch->timing == HD_ESTIMATED) {
        launch->estimate = estimate_launch(stream, lone);
        until = hd_max(until, queued->start + launch->estimate.cycles + 1);
    }
    launch->due = until == HD_NEVER ? HD_NEVER : hd_next_boundary(stream->sim, until);
}

static void run_round(hd_stream *stream)
{
    hd_sim *sim = stream->sim;
    hd_queued_launch *queued = &stream->first->kernel;
    hd_launch_focus *launch = &queued->focus;
    hd_lone_launch *lone = hd_lone_launch_of(stream);
    hd_ff_outcome outcome = {.finished = true, .changed = true};
    if (lone && lone->is_skipped)
        outcome.until = queued->start + lone->memo.until;
    else
        outcome = execute_round(stream, lone);
    sim->fast_forward.changed |= outcome.changed;
    launch->done = outcome.finished;
    if (launch->done)
        hd_focus_read_traffic(stream, hd_ff_grid(launch->kernel), NULL);
    plan_next(stream, lone, outcome.until);
}

void hd_fast_forward_step(hd_sim *sim)
{
    sim->fast_forward.due = HD_NEVER;
    HD_FOR_EACH_FORWARDED (stream, sim) {
        hd_queued_launch *queued = &stream->first->kernel;
        if (queued->focus.due <= sim->now && queued->focus.done) {
            end_launch(stream, true);
            continue;
        }
        if (queued->focus.due <= sim->now && !sim->failure.status)
            run_round(stream);
        sim->fast_forward.due = hd_min(sim->fast_forward.due, queued->focus.due);
    }
}

void hd_fast_forward_release(hd_stream *stream, hd_cycle from)
{
    hd_fast_forward *fast_forward = &stream->sim->fast_forward;
    hd_launch_focus *launch = &stream->first->kernel.focus;
    hd_ff_end_grid_waits(launch->kernel);
    plan_next(stream, NULL, hd_min(launch->due, from));
    fast_forward->due = hd_min(fast_forward->due, launch->due);
}

void hd_fast_forward_move(const hd_stream *from, hd_stream *to)
{
    *link_to(from) = to;
    to->next_forwarded = from->next_forwarded;
}

void hd_fast_forward_abandon(hd_sim *sim)
{
    HD_FOR_EACH_FORWARDED (stream, sim) {
        const hd_launch_focus *launch = &stream->first->kernel.focus;
        end_launch(stream, launch->done && launch->timing == HD_UNTIMED);
    }
}

bool hd_fast_forward_is_stuck(hd_sim *sim, bool changed)
{
    bool stuck = true;
    HD_FOR_EACH_FORWARDED (stream, sim) {
        const hd_launch_focus *launch = &stream->first->kernel.focus;
        stuck &= hd_ff_is_stuck(launch->kernel, changed) &&
                 (!launch->done || stream->first->kernel.prerequisites.count);
    }
    return stuck;
}

#include "engine/pace.h"

#include <fenv.h>
#include <sched.h>
#include <stdlib.h>

#include "base/clock.h"
#include "engine/host_meter.h"
#include "engine/placement.h"

/* Nanoseconds. The first two are of shareable work. */
enum {
    WORTH_A_HAND_OFF = 300000, /* which is two threads' waking */
    WORTH_A_TEAM = 3000000,
    WORTH_A_THREAD = 20000, /* of a chore */
    WATCH = 30000000,       /* several of the system's time slices */
    FIRST_REST = 4 * WATCH,
    LONGEST_REST = 64 * WATCH,
};

/* A team that runs at less than this percentage of one thread's speed, at best, is left. */
enum { LEAST_GAIN_PERCENT = 130 };

void hd_pace_release(hd_pace *pace, const hd_gpu *gpu)
{
    if (gpu->crew.meter)
        hd_witness_destroy(gpu->crew.meter->witness);
    hd_team_destroy(pace->team);
    hd_team_destroy(pace->starting);
    free(pace->own_binding);
}

static void adopt(hd_pace *pace, hd_gpu *gpu, hd_team *team)
{
    pace->team = team;
    if (team)
        hd_gpu_deal(gpu, hd_team_size(team));
}

void hd_pace_renew(hd_pace *pace, hd_gpu *gpu)
{
    pace->shareable_before = 0;
    adopt(pace, gpu, pace->team);
}

void hd_pace_describe(const hd_pace *pace, hd_host_info *info)
{
    if (pace->team) {
        info->options.threads = hd_team_size(pace->team);
        info->bindings = hd_team_bindings(pace->team);
    } else if (pace->own_binding) {
        info->options.threads = 1;
        info->bindings = (const char *const *)&pace->own_binding;
    }
}

static bool start_now(hd_pace *pace, hd_gpu *gpu, hd_error *err)
{
    uint64_t began = hd_host_nanoseconds();
    if (gpu->crew.meter)
        hd_host_meter_charge(gpu->crew.meter, HD_PART_BOUNDARIES);
    if (!gpu->crew.projecting || hd_host_meter_prepare(gpu->crew.meter, err))
        adopt(pace, gpu, hd_team_create(gpu->host.threads, err));
    if (gpu->crew.meter)
        hd_host_meter_enter(gpu->crew.meter, false);
    pace->start_ns += hd_host_nanoseconds() - began;
    return pace->team != NULL;
}

/* The simulation goes on meanwhile, and also if it fails. */
static void start_if_worthwhile(hd_pace *pace, hd_gpu *gpu)
{
    if (pace->refused || gpu->host.threads == 1 || gpu->crew.shareable_ns < WORTH_A_TEAM)
        return;
    if (!pace->starting)
        pace->starting = hd_team_start(gpu->host.threads, NULL);
    if (pace->starting && !hd_team_has_started(pace->starting)) {
        sched_yield(); /* a new thread may wait for this core for a whole time slice */
        return;
    }
    adopt(pace, gpu, hd_team_await(pace->starting, NULL));
    pace->starting = NULL;
    pace->refused = !pace->team;
}

bool hd_pace_begin(hd_pace *pace, hd_gpu *gpu, hd_error *err)
{
    pace->shareable_before = gpu->crew.shareable_ns;
    if (!pace->automatic)
        return pace->team || start_now(pace, gpu, err);
    if (!pace->own_binding)
        pace->own_binding = hd_describe_binding();
    return true;
}

static bool is_short(const hd_pace *pace, const hd_gpu *gpu)
{
    return gpu->crew.shareable_ns - pace->shareable_before < WORTH_A_HAND_OFF;
}

void hd_pace_end(hd_pace *pace, const hd_gpu *gpu)
{
    pace->last_was_short = is_short(pace, gpu);
}

/* The leader runs, or spins, unless another process has its core or keeps it waiting for long. */
static void watch_team(hd_pace *pace, const hd_gpu *gpu, uint64_t now)
{
    pace->watched_ns += now - pace->watched_until;
    pace->watched_until = now;
    if (pace->watched_ns < WATCH)
        return;
    uint64_t cpu = hd_thread_nanoseconds();
    uint64_t gain = (cpu - pace->leader_ns) * hd_max(gpu->crew.deal.threads, 2);
    if (gain * 100 < pace->watched_ns * LEAST_GAIN_PERCENT) {
        pace->rest_ns = hd_min(hd_max(2 * pace->rest_ns, FIRST_REST), LONGEST_REST);
        pace->rest_until = now + pace->rest_ns;
    } else {
        pace->rest_ns /= 2;
    }
    pace->watched_ns = 0;
    pace->leader_ns = cpu;
}

static bool wants_team(const hd_pace *pace, const hd_gpu *gpu)
{
    return pace->team && !pace->rest_until && !(pace->last_was_short && is_short(pace, gpu));
}

bool hd_pace_review(hd_pace *pace, hd_gpu *gpu, uint64_t now)
{
    if (!pace->team)
        start_if_worthwhile(pace, gpu);
    if (now && pace->on_team) {
        hd_gpu_settle(gpu, pace->team);
        if (pace->automatic)
            watch_team(pace, gpu, now);
    }
    if (now >= pace->rest_until)
        pace->rest_until = 0;
    return wants_team(pace, gpu) != pace->on_team;
}

void hd_pace_lead(hd_pace *pace, hd_gpu *gpu, hd_task *task, void *context)
{
    if (wants_team(pace, gpu)) {
        pace->on_team = true;
        pace->watched_until = hd_host_nanoseconds();
        hd_team_lead(pace->team, task, context);
        pace->watched_ns += hd_host_nanoseconds() - pace->watched_until;
        pace->on_team = false;
        if (gpu->crew.meter) {
            hd_host_meter_enter(gpu->crew.meter, true);
            hd_host_meter_charge(gpu->crew.meter, HD_PART_BOUNDARIES);
        }
        return;
    }
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    task(context, 0);
    fesetenv(&callers);
}

typedef struct {
    const hd_chore *chore;
    hd_team *team;
    hd_host_meter *meter;
    uint32_t threads;
    _Atomic uint32_t taken;
} shared_chore;

static void take_parts(void *context, uint32_t thread)
{
    (void)thread;
    shared_chore *shared = context;
    for (uint32_t part; (part = shared->taken++) < shared->chore->parts;)
        shared->chore->work(shared->chore->context, part);
}

static void take_parts_for(void *context, uint32_t thread, uint32_t other)
{
    (void)other;
    take_parts(context, thread);
}

static hd_host_part part_of(const hd_chore *chore)
{
    return chore->is_copy ? HD_PART_COPIES : HD_PART_BOUNDARIES;
}

static void project_chore(const shared_chore *shared)
{
    const hd_chore *chore = shared->chore;
    uint64_t times[HD_MOST_PARTS], clock = hd_host_nanoseconds();
    for (uint32_t part = 0; part < chore->parts; part++) {
        chore->work(chore->context, part);
        uint64_t began = clock;
        clock = hd_host_nanoseconds();
        times[part] = clock - began;
    }
    hd_host_meter_parts(shared->meter, part_of(chore), times, chore->parts, shared->threads);
}

static void lead_chore(void *context, uint32_t thread)
{
    (void)thread;
    shared_chore *shared = context;
    if (shared->meter && shared->meter->projected_threads) {
        hd_host_meter_enter(shared->meter, true);
        hd_host_meter_charge(shared->meter, part_of(shared->chore));
        project_chore(shared);
        return;
    }
    hd_team_run(shared->team,
                &(hd_errand){take_parts, take_parts_for, NULL, shared, shared->threads});
}

uint32_t hd_threads_for_chore(uint64_t cost_ns, uint32_t most)
{
    return hd_max(hd_min(cost_ns / WORTH_A_THREAD, most), 1);
}

static uint32_t threads_for(hd_pace *pace, hd_gpu *gpu, const hd_chore *chore)
{
    uint32_t worth =
        hd_threads_for_chore(chore->cost_ns, hd_min(chore->parts, chore->most_threads));
    if (worth < 2 || (!pace->on_team && chore->cost_ns < WORTH_A_HAND_OFF))
        return 1;
    gpu->crew.shareable_ns += chore->cost_ns;
    if (!pace->team && pace->automatic)
        start_if_worthwhile(pace, gpu);
    else if (!pace->team && gpu->crew.size > 1)
        start_now(pace, gpu, NULL); /* if that fails, so will the first launch */
    return pace->team && !pace->rest_until ? hd_min(worth, gpu->crew.size) : 1;
}

void hd_pace_share(hd_pace *pace, hd_gpu *gpu, const hd_chore *chore)
{
    hd_host_meter *meter = gpu->crew.meter;
    if (meter)
        hd_host_meter_charge(meter, HD_PART_BOUNDARIES);
    uint32_t threads = threads_for(pace, gpu, chore);
    shared_chore shared = {chore, pace->team, meter, threads, 0};
    if (threads == 1) {
        take_parts(&shared, 0);
    } else if (pace->on_team) {
        lead_chore(&shared, 0);
    } else {
        hd_team_lead(pace->team, lead_chore, &shared);
        if (meter)
            hd_host_meter_enter(meter, true);
    }
    if (meter)
        hd_host_meter_charge(meter, part_of(chore));
}

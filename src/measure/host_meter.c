#include "measure/host_meter.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "measure/jitter_probe.h"
#include "measure/projection.h"
#include "parallel/thread_policy.h"

/* A lap is the time between two of the meter's readings of the clock. One that is shorter than this
 * cannot include a time slice of another process. */
enum { SUSPECT_LAP_NS = 200000, READINGS = 64 };

/* Times are in nanoseconds. */
typedef struct {
    hd_host_timer timer;
    uint32_t projected_threads; /* 0 if it only measures */
    hd_thread_pool_costs pool;
    hd_jitter_probe *probe; /* may be NULL */
    uint64_t reading;       /* what it costs to read the clock */
    uint64_t clock;         /* the end of the last lap */
    uint64_t absent;        /* wall time minus this thread's CPU time, when last compared */
    uint64_t last_shared;   /* the meter's total when the followers last had work */
    uint64_t windows, busy[HD_PART_WAITING], busiest, boundaries, copies;
    uint64_t last_window;                 /* in a projection: all the work of the last window */
    uint64_t own;                         /* see hd_host_times */
    hd_costs stretch[HD_LONGEST_STRETCH]; /* in a projection: the times of each window */
} hd_host_meter;

static void enter(hd_host_timer *timer, bool resumed)
{
    hd_host_meter *meter = (hd_host_meter *)timer;
    uint64_t now = hd_host_nanoseconds();
    meter->absent = now - hd_thread_nanoseconds();
    if (!resumed)
        meter->clock = now;
    else if (meter->pool.wake) /* any longer delay was a wait for a core */
        meter->clock = hd_max(meter->clock, now - 2 * meter->pool.wake);
}

/* In a projection, returns how much of the lap other processes took. Left in, that would be
 * mistaken for serial work. */
static uint64_t lost_in(hd_host_meter *meter, uint64_t lap)
{
    if (!meter->projected_threads || lap < SUSPECT_LAP_NS)
        return 0;
    uint64_t before = meter->absent;
    meter->absent = hd_host_nanoseconds() - hd_thread_nanoseconds();
    return hd_min(meter->absent - hd_min(before, meter->absent), lap);
}

static uint64_t end_lap(hd_host_meter *meter)
{
    uint64_t began = meter->clock;
    meter->clock = hd_host_nanoseconds();
    return meter->clock - began;
}

static uint64_t less(uint64_t time, uint64_t part)
{
    return time - hd_min(time, part);
}

static uint64_t total_of(const hd_host_meter *meter)
{
    return meter->windows + meter->boundaries + meter->copies;
}

static void charge(hd_host_timer *timer, bool is_copy)
{
    hd_host_meter *meter = (hd_host_meter *)timer;
    uint64_t lap = less(end_lap(meter), meter->reading);
    lap -= lost_in(meter, lap);
    hd_jitter_probe_take(meter->probe);
    *(is_copy ? &meter->copies : &meter->boundaries) += lap;
    meter->own += lap;
}

/* What it costs to wake the followers, if they have had time to fall asleep. */
static uint64_t waking(const hd_host_meter *meter, uint32_t threads)
{
    uint64_t time = 0;
    for (uint32_t span = 1; span < threads; span *= HD_FAN_OUT)
        time += meter->pool.wake;
    return total_of(meter) - meter->last_shared > HD_WAKEFUL_NS ? time : 0;
}

/* Subtracts `lost` from the longest times, since another process's time slice inflates one step. */
static void take_from_longest(uint64_t *const *times, uint32_t count, uint64_t lost)
{
    for (uint32_t turn = 0; count && lost && turn < count; turn++) {
        uint64_t *longest = times[0];
        for (uint32_t i = 1; i < count; i++)
            longest = *times[i] > *longest ? times[i] : longest;
        uint64_t taken = hd_min(less(*longest, 1), lost);
        *longest -= taken;
        lost -= taken;
    }
}

/* If the longest time exceeds the next by about as long as the jitter probe was stopped, then all
 * cores were stopped. Subtracts that stop from the time, and returns it. */
static uint64_t take_common_stop(uint64_t *const *times, uint32_t count, uint64_t stop)
{
    uint64_t *longest = times[0], second = 0;
    for (uint32_t i = 1; stop && i < count; i++) {
        second = hd_max(second, hd_min(*times[i], *longest));
        longest = *times[i] > *longest ? times[i] : longest;
    }
    uint64_t excess = *longest - second;
    uint64_t taken = count > 1 && 2 * excess >= stop ? hd_min(excess, stop) : 0;
    *longest -= taken;
    return taken;
}

/* Makes the times add up to the lap, less the meter's own cost and other processes' turns. What lay
 * between the steps, or stopped all cores, is shared evenly among them. Returns their sum. */
static uint64_t correct_times(hd_host_meter *meter, uint64_t lap)
{
    hd_costs *costs = &meter->timer.times;
    uint64_t *times[1 + HD_COMPONENT_KINDS * HD_SET_CAPACITY], sum = costs->serial;
    uint32_t count = 0;
    times[count++] = &costs->serial;
    for (hd_component_kind kind = 0; kind < HD_COMPONENT_KINDS; kind++) {
        for (uint32_t i = 0; i < costs->counts[kind]; i++) {
            sum += costs->of[kind][i];
            if (costs->of[kind][i])
                times[count++] = &costs->of[kind][i];
        }
    }
    uint64_t lost = lost_in(meter, lap), between = less(lap, sum);
    take_from_longest(times, count, less(lost, between));
    between = less(less(between, lost), (2 + HD_COMPONENT_KINDS) * meter->reading);
    between += take_common_stop(times, count, hd_jitter_probe_take(meter->probe));
    sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += *times[i] = less(*times[i] + between / count, meter->reading) + 1;
    return sum;
}

/* Ends a lap that was spent on the meter's own work, or on other processes' meanwhile. */
static void skip_lap(hd_host_meter *meter)
{
    lost_in(meter, end_lap(meter));
    hd_jitter_probe_take(meter->probe);
}

/* Adds the timer's times to the totals and to what the workers learn from, and clears them. */
static void take_times(hd_host_meter *meter, hd_workers *workers)
{
    static const hd_host_part parts[] = {
        [HD_SHARDED] = HD_PART_SLICES, [HD_UNSHARDED] = HD_PART_CUS};
    hd_costs *times = &meter->timer.times;
    meter->busy[HD_PART_SERIAL_STAGE] += times->serial;
    workers->costs.serial += workers->learning ? times->serial : 0;
    for (hd_component_kind kind = 0; kind < HD_COMPONENT_KINDS; kind++) {
        for (uint32_t i = 0; i < times->counts[kind]; i++) {
            meter->busy[parts[kind]] += times->of[kind][i];
            workers->costs.of[kind][i] += workers->learning ? times->of[kind][i] : 0;
        }
    }
    hd_costs_clear(times);
}

static void end_window(hd_host_timer *timer, hd_workers *workers, uint32_t window)
{
    hd_host_meter *meter = (hd_host_meter *)timer;
    meter->own += meter->last_window = correct_times(meter, end_lap(meter));
    hd_costs *kept = &meter->stretch[window];
    kept->serial = timer->times.serial;
    for (hd_component_kind kind = 0; kind < HD_COMPONENT_KINDS; kind++) {
        kept->counts[kind] = timer->times.counts[kind];
        memcpy(kept->of[kind], timer->times.of[kind], kept->counts[kind] * sizeof **kept->of);
    }
    take_times(meter, workers);
    skip_lap(meter);
}

static uint64_t end_stretch(hd_host_timer *timer, hd_workers *workers, uint32_t windows)
{
    hd_host_meter *meter = (hd_host_meter *)timer;
    hd_projected_stretch stretch = {meter->last_window, meter->last_window};
    if (!meter->projected_threads) {
        stretch.length = end_lap(meter);
        stretch.busiest = hd_max(workers->each[0].busy_ns, workers->each[0].busiest_ns);
        take_times(meter, workers);
    } else if (hd_workers_share(workers)) {
        stretch = hd_project_stretch(&workers->partition, meter->stretch, windows,
                                     workers->most_windows, &meter->pool);
        stretch.length += waking(meter, workers->threads);
        meter->last_shared = total_of(meter) + stretch.length;
    }
    meter->windows += stretch.length;
    meter->busiest += stretch.busiest;
    skip_lap(meter);
    return stretch.length;
}

static void project_loop(hd_host_timer *timer, const hd_parallel_loop *loop, uint32_t threads)
{
    hd_host_meter *meter = (hd_host_meter *)timer;
    enter(timer, true);
    charge(timer, loop->is_copy);
    uint64_t times[HD_MOST_PARTS], *each[HD_MOST_PARTS], clock = hd_host_nanoseconds();
    for (uint32_t part = 0; part < loop->parts; part++) {
        loop->work(loop->context, part);
        uint64_t began = clock;
        clock = hd_host_nanoseconds();
        times[part] = clock - began;
        each[part] = &times[part];
    }
    take_from_longest(each, loop->parts, lost_in(meter, end_lap(meter)));
    for (uint32_t part = 0; part < loop->parts; part++)
        meter->own += times[part];
    *(loop->is_copy ? &meter->copies : &meter->boundaries) +=
        hd_project_parts(times, loop->parts, threads, meter->pool.barrier) + waking(meter, threads);
    meter->last_shared = total_of(meter);
    end_lap(meter);
}

static uint64_t cost_of_reading(void)
{
    uint64_t least = UINT64_MAX;
    for (uint32_t batch = 0; batch < READINGS; batch++) {
        uint64_t began = hd_host_nanoseconds(), now = began;
        for (uint32_t i = 0; i < READINGS; i++)
            now = hd_host_nanoseconds();
        least = hd_min(least, (now - began) / READINGS);
    }
    return least;
}

bool hd_host_meter_attach(hd_workers *workers, uint32_t projected_threads, hd_error *err)
{
    hd_thread_pool_costs pool = {0};
    if (projected_threads && !hd_measure_thread_pool_costs(&pool, err))
        return false;
    hd_host_meter *meter = calloc(1, sizeof *meter);
    if (!meter)
        return hd_out_of_memory(err);
    meter->timer =
        (hd_host_timer){enter, charge, end_window, end_stretch, project_loop, workers->costs};
    meter->projected_threads = projected_threads;
    meter->pool = pool;
    meter->reading = cost_of_reading();
    meter->probe = projected_threads ? hd_jitter_probe_create() : NULL;
    workers->timer = &meter->timer;
    workers->projecting = projected_threads != 0;
    return true;
}

void hd_host_meter_destroy(hd_host_timer *timer)
{
    if (timer)
        hd_jitter_probe_destroy(((hd_host_meter *)timer)->probe);
    free(timer);
}

hd_host_times hd_host_meter_read(const hd_host_timer *timer, uint32_t threads)
{
    const hd_host_meter *meter = (const hd_host_meter *)timer;
    threads = meter->projected_threads ? meter->projected_threads : threads;
    uint64_t busy = 0;
    hd_host_times times = {.threads = threads, .projected = meter->projected_threads != 0};
    for (hd_host_part part = 0; part < HD_PART_WAITING; part++) {
        times.seconds[part] = (double)meter->busy[part] * 1e-9 / threads;
        busy += meter->busy[part];
    }
    times.seconds[HD_PART_WAITING] = (double)less(meter->windows, busy / threads) * 1e-9;
    times.seconds[HD_PART_BOUNDARIES] = (double)meter->boundaries * 1e-9;
    times.seconds[HD_PART_COPIES] = (double)meter->copies * 1e-9;
    times.imbalance = (double)less(meter->busiest * threads, busy) / (double)hd_max(busy, 1);
    if (times.projected) {
        const hd_thread_pool_costs *pool = &meter->pool;
        times.own_seconds = (double)meter->own * 1e-9;
        times.start_seconds =
            (double)(pool->start_first + less(threads, 2) * pool->start_each) * 1e-9;
        times.barrier_seconds = (double)pool->barrier * 1e-9;
    }
    return times;
}

/* stretch.c: the protocol by which threads step a stretch of windows, two of them at a time.
 *
 * - The serial stage steps window w once all unsharded components have finished w - 1.
 * - The leader opens w + 1 once the serial stage and all sharded components have finished w.
 * - A queue's components may be taken for an open window once they have all finished the last.
 *
 * So a thread may be a whole window ahead of the slowest. The leader looks for its two duties
 * between its own steps. tests/protocol/stretch.pml is a model of this file, and
 * measure/projection.c plays its rules. Keep the three alike. */
#include <string.h>

#include "base/clock.h"
#include "parallel/workers.h"

static hd_frontier read_frontier(const hd_workers *workers)
{
    return (hd_frontier){.bits = atomic_load(&workers->frontier.value)};
}

static bool has_moved(const hd_workers *workers, hd_frontier seen)
{
    return read_frontier(workers).bits != seen.bits;
}

static bool steps_kind(const hd_workers *workers, hd_component_kind kind)
{
    return workers->parts >> kind & 1;
}

/* Queues */

/* How many components have yet to be taken, up to the end of the lap. */
static uint64_t untaken(const hd_queue *queue, uint64_t lap, uint64_t taken)
{
    uint64_t all = (lap + 1) * (queue->end - queue->first);
    return all - hd_min(taken, all);
}

bool hd_queue_take(hd_queue *queue, uint64_t lap, uint32_t reserve, uint32_t *first, uint32_t *end)
{
    if (atomic_load_explicit(&queue->finished, memory_order_acquire) <
        lap * (queue->end - queue->first))
        return false;
    uint64_t taken = atomic_load_explicit(&queue->taken, memory_order_relaxed);
    for (uint32_t left; (left = untaken(queue, lap, taken)) > reserve;) {
        uint32_t portion = hd_queue_portion(left);
        if (atomic_compare_exchange_weak_explicit(&queue->taken, &taken, taken + portion,
                                                  memory_order_relaxed, memory_order_relaxed)) {
            *first = queue->end - left;
            *end = *first + portion;
            return true;
        }
    }
    return false;
}

/* Only the unsharded queue can be held up by its lap before. */
static bool is_held_up(const hd_workers *workers, uint32_t thread, hd_frontier seen)
{
    const hd_queue *queue = &workers->each[thread].queues[HD_UNSHARDED];
    return steps_kind(workers, HD_UNSHARDED) &&
           untaken(queue, workers->first_laps[HD_UNSHARDED] + seen.window,
                   atomic_load_explicit(&queue->taken, memory_order_relaxed));
}

/* Reads the frontier, and clears the thread's outputs for the windows that are new to it. */
static hd_frontier catch_up(hd_workers *workers, uint32_t thread)
{
    hd_frontier seen = read_frontier(workers);
    for (uint32_t *next = &workers->each[thread].cleared; *next <= seen.window; ++*next)
        workers->model->clear_output(workers->model->context, *next, thread);
    return seen;
}

/* The leader's duties */

/* If all components of the kind have finished the window, empties their tally and returns true. */
static bool take_tally(hd_workers *workers, hd_component_kind kind, uint32_t window)
{
    hd_tally *tally = &workers->tallies[kind][window % 2];
    if (atomic_load_explicit(&tally->finished, memory_order_acquire) < workers->model->counts[kind])
        return false;
    workers->stepped += atomic_load_explicit(&tally->stepped, memory_order_relaxed);
    *tally = (hd_tally){0};
    return true;
}

static void charge_serial_stage(hd_workers *workers, uint64_t began)
{
    uint64_t time = began ? hd_host_nanoseconds() - began : 0;
    if (time) {
        workers->times->serial += time;
        workers->each[0].busy_ns += time;
    }
}

static void step_serial_stage(hd_workers *workers)
{
    uint64_t began = workers->times ? hd_host_nanoseconds() : 0;
    workers->model->step_serial_stage(workers->model->context, workers->serial_windows++);
    charge_serial_stage(workers, began);
}

static bool try_serial_stage(hd_workers *workers, hd_frontier seen)
{
    if (workers->serial_windows > seen.window ||
        (seen.window && !take_tally(workers, HD_UNSHARDED, seen.window - 1)))
        return false;
    step_serial_stage(workers);
    return true;
}

/* Opens the next window, or makes this one the last: if the model says so, or if the work has
 * become too little to share. */
static bool try_to_open(hd_workers *workers, hd_frontier seen)
{
    if (seen.is_last || workers->serial_windows <= seen.window ||
        !take_tally(workers, HD_SHARDED, seen.window))
        return false;
    uint64_t began = workers->times ? hd_host_nanoseconds() : 0;
    bool is_worthwhile = !seen.window || hd_threads_worth(workers->stepped * workers->component_ns,
                                                          workers->stepped) > 1;
    workers->stepped = 0;
    if (is_worthwhile && workers->model->open_window(workers->model->context, seen.window + 1))
        seen.is_last = ++seen.window + 1U == workers->most_windows;
    else
        seen.is_last = true;
    hd_futex_flag_set(&workers->frontier, seen.bits);
    catch_up(workers, 0);
    charge_serial_stage(workers, began);
    return true;
}

/* Returns whether there was anything to do. */
static bool lead(hd_workers *workers)
{
    hd_frontier seen = read_frontier(workers);
    bool stepped = try_serial_stage(workers, seen);
    return try_to_open(workers, seen) || stepped;
}

/* Stepping */

/* Returns the time at the step's end. One thread at a time steps a component, so its entry in
 * `times` needs no lock. */
static uint64_t step_timed(const hd_workers *workers, hd_work_list *list, uint64_t began)
{
    uint32_t component = list->due[list->stepped];
    if (workers->projecting && workers->threads > 1)
        list->acting_as = hd_partition_thread_of(&workers->partition, list->kind, component);
    workers->model->step[list->kind](workers->model->context, list);
    uint64_t ended = hd_host_nanoseconds();
    workers->times->of[list->kind][component] += ended - began;
    workers->each[list->thread].busy_ns += ended - began;
    return ended;
}

/* `clock` is the time at the end of the last step, or 0 if that is not known. */
static inline void step_next(const hd_workers *workers, hd_work_list *list, uint64_t *clock)
{
    if (HD_UNLIKELY(workers->times != NULL))
        *clock = step_timed(workers, list, *clock ? *clock : hd_host_nanoseconds());
    else
        workers->model->step[list->kind](workers->model->context, list);
    list->stepped++;
}

static void start_list(hd_work_list *list, uint32_t thread, hd_visit visit)
{
    list->kind = visit.kind;
    list->window = visit.window;
    list->thread = list->acting_as = thread;
    list->count = list->stepped = 0;
    memset(list->prefetched, 0, sizeof list->prefetched);
}

/* Tells the leader of components that have finished a window, unless nothing can follow it. */
static void publish(hd_workers *workers, const hd_work_list *list, hd_queue *queue, uint32_t count)
{
    bool is_awaited = list->window + 1 < workers->most_windows;
    if (is_awaited)
        workers->model->publish_output(workers->model->context, list);
    if (queue)
        atomic_fetch_add_explicit(&queue->finished, count, memory_order_release);
    if (!is_awaited)
        return;
    hd_tally *tally = &workers->tallies[list->kind][list->window % 2];
    atomic_fetch_add_explicit(&tally->stepped, list->count, memory_order_relaxed);
    atomic_fetch_add_explicit(&tally->finished, count, memory_order_release);
}

/* Steps all components of a kind, on the leader. */
static void step_all(hd_workers *workers, hd_visit visit)
{
    const hd_model *model = workers->model;
    hd_work_list list;
    start_list(&list, 0, visit);
    model->list_due(model->context, &list, 0, model->counts[visit.kind]);
    for (uint64_t clock = 0; list.stepped < list.count;)
        step_next(workers, &list, &clock);
    publish(workers, &list, NULL, model->counts[visit.kind]);
}

/* Steps what can be taken from a queue, and returns whether there was anything. */
static bool step_queue(hd_workers *workers, uint32_t thread, hd_queue *queue, hd_visit visit)
{
    const hd_model *model = workers->model;
    hd_work_list list;
    start_list(&list, thread, visit);
    uint32_t taken = 0, first, end;
    for (uint64_t clock = 0;;) {
        while (list.count - list.stepped < HD_PREFETCH_DISTANCE &&
               hd_queue_take(queue, workers->first_laps[visit.kind] + visit.window,
                             list.count > list.stepped ? hd_steal_reserve(workers->threads) : 0,
                             &first, &end)) {
            model->list_due(model->context, &list, first, end);
            taken += end - first;
        }
        if (list.stepped == list.count)
            break;
        if (thread == 0 && lead(workers))
            clock = 0;
        step_next(workers, &list, &clock);
    }
    if (taken)
        publish(workers, &list, queue, taken);
    return taken;
}

/* Steps what can be taken from the queues of `other`, and returns whether there was anything. */
static bool step_queues(hd_workers *workers, uint32_t thread, uint32_t other, hd_frontier seen)
{
    hd_visit visits[HD_MOST_VISITS];
    bool found = false;
    for (uint32_t i = 0, count = hd_plan_visits(seen, visits); i < count; i++) {
        if (steps_kind(workers, visits[i].kind) &&
            (visits[i].kind == HD_UNSHARDED || hd_max(thread, other) < workers->shards))
            found |= step_queue(workers, thread, &workers->each[other].queues[visits[i].kind],
                                visits[i]);
    }
    return found;
}

/* Prefetch the neighbours' queues before stealing from them. Their owners write to them while this
 * thread steps what it stole, so prefetch again after each success. */
static void steal_from_neighbours(hd_workers *workers, uint32_t thread, hd_frontier seen)
{
    uint32_t threads = workers->threads, turns = hd_min(HD_NEIGHBOURS, threads - 1);
    bool stale = true;
    for (uint32_t turn = 0; turn < turns && !has_moved(workers, seen); turn++) {
        for (uint32_t later = turn + 1; stale && later < turns; later++)
            hd_host_prefetch(workers->each[hd_neighbour(thread, later, threads)].queues, 1);
        stale = step_queues(workers, thread, hd_neighbour(thread, turn, threads), seen);
    }
}

static bool has_duties(const hd_workers *workers, uint32_t thread, hd_frontier seen)
{
    return thread == 0 && (!seen.is_last || workers->serial_windows <= seen.window);
}

/* Polls until the frontier moves, or neither the queues of `other` nor the leader's duties have
 * anything left. What it waits for is a step that another thread has in hand, or will soon take. */
static void finish_queues(hd_workers *workers, uint32_t thread, uint32_t other, hd_frontier seen)
{
    hd_backoff backoff = {0};
    while (!has_moved(workers, seen) &&
           (is_held_up(workers, other, seen) || has_duties(workers, thread, seen))) {
        if ((thread == 0 && lead(workers)) || step_queues(workers, thread, other, seen))
            backoff = (hd_backoff){0};
        else
            hd_back_off(&backoff, workers->wait_style);
    }
}

static void start_work(hd_workers *workers, uint32_t thread)
{
    hd_worker *worker = &workers->each[thread];
    worker->busy_ns = worker->busiest_ns = worker->cleared = 0;
}

static void work(void *context, uint32_t thread)
{
    hd_workers *workers = context;
    start_work(workers, thread);
    for (;;) {
        hd_frontier seen = catch_up(workers, thread);
        if (thread == 0)
            lead(workers);
        step_queues(workers, thread, thread, seen);
        steal_from_neighbours(workers, thread, seen);
        finish_queues(workers, thread, thread, seen);
        if (seen.is_last)
            return;
        hd_futex_flag_wait(&workers->frontier, seen.bits, workers->wait_style);
    }
}

static void stand_in(void *context, uint32_t thread, uint32_t other)
{
    hd_frontier last = read_frontier(context);
    step_queues(context, thread, other, last);
    finish_queues(context, thread, other, last);
}

static void gather(void *context, uint32_t thread, uint32_t other)
{
    const hd_workers *workers = context;
    workers->model->merge_output(workers->model->context, read_frontier(workers).window, thread,
                                 other);
    hd_worker *to = &workers->each[thread], *from = &workers->each[other];
    if (workers->timer)
        to->busiest_ns = hd_max(to->busiest_ns, hd_max(from->busy_ns, from->busiest_ns));
}

/* The leader does all the work, one window after another, and decides as it would with threads. */
static void work_alone(hd_workers *workers)
{
    start_work(workers, 0);
    for (uint32_t window = 0; window <= read_frontier(workers).window; window++) {
        hd_frontier seen = catch_up(workers, 0);
        try_serial_stage(workers, seen);
        for (hd_component_kind kind = 0; kind < HD_COMPONENT_KINDS; kind++) {
            if (steps_kind(workers, kind))
                step_all(workers, (hd_visit){kind, window});
        }
        try_to_open(workers, seen);
        if (workers->projecting)
            workers->timer->end_window(workers->timer, workers, window);
    }
}

uint32_t hd_workers_step_stretch(hd_workers *workers, uint32_t most_windows, unsigned parts)
{
    /* Writing an unchanged value would evict its line from every follower's cache. */
    most_windows = hd_min(most_windows, HD_LONGEST_STRETCH);
    if (workers->most_windows != most_windows)
        workers->most_windows = most_windows;
    if (workers->parts != parts)
        workers->parts = parts;
    hd_frontier first = {.is_last = most_windows == 1};
    if (has_moved(workers, first))
        atomic_store(&workers->frontier.value, first.bits);
    workers->serial_windows = !(parts & HD_SERIAL_PART);
    workers->stepped = 0;

    bool is_shared = hd_workers_share(workers) && !workers->projecting;
    if (is_shared) {
        workers->wait_style = hd_thread_pool_wait_style(workers->pool);
        hd_thread_pool_run(workers->pool,
                           &(hd_task){work, stand_in, gather, workers, workers->threads});
    } else {
        work_alone(workers);
    }
    uint32_t windows = read_frontier(workers).window + 1U;
    for (hd_component_kind kind = 0; is_shared && kind < HD_COMPONENT_KINDS; kind++)
        workers->first_laps[kind] += steps_kind(workers, kind) ? windows : 0;
    if (most_windows > 1)
        workers->tallies[HD_UNSHARDED][(windows - 1) % 2] = (hd_tally){0};
    return windows;
}

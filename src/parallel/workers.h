/* workers.h: steps a model through a stretch of windows on several threads, with work stealing.
 * Each thread has a range of each kind of component, and steals from its neighbours when those are
 * done. Some stretches are timed, and the ranges and the number of threads follow those times.
 * Nothing here can change a result: see model.h.
 * Threads: only the leader, the thread that runs the simulation's outer loop, may call in. */
#pragma once

#include "base/arena.h"
#include "parallel/futex_flag.h"
#include "parallel/partition.h"
#include "parallel/thread_pool.h"

/* A thread's range of components, which any thread may take from. It is gone through once in each
 * shared window. That is a lap, and the counts are over all laps so far. */
typedef struct {
    _Atomic uint64_t taken, finished;
    uint32_t first, end;
} hd_queue;

typedef struct {
    _Alignas(HD_HOST_LINE) hd_queue queues[HD_COMPONENT_KINDS];
    /* In a timed stretch: the thread's own work, and the most of any thread merged into it. */
    _Alignas(HD_HOST_LINE) uint64_t busy_ns;
    uint64_t busiest_ns;
    uint32_t cleared; /* its outputs are ready for the windows below this */
} hd_worker;

/* How far a stretch has come: its newest open window, and whether that is known to be the last. */
typedef union {
    struct {
        uint16_t window, is_last;
    };
    uint32_t bits;
} hd_frontier;

/* How many components of one kind have finished a window, and how many of those had work. */
typedef struct {
    _Alignas(HD_HOST_LINE) _Atomic uint32_t finished;
    _Atomic uint32_t stepped;
} hd_tally;

enum { HD_SERIAL_PART = 1 << HD_COMPONENT_KINDS, HD_ALL_PARTS = 2 * HD_SERIAL_PART - 1 };

typedef struct hd_workers hd_workers;
struct hd_parallel_loop;

/* An instrument that accounts for all of the host's time: see measure/host_meter.h. */
typedef struct hd_host_timer hd_host_timer;
struct hd_host_timer {
    /* The leader has begun a run, or (`resumed`) the run has just moved to another thread. */
    void (*enter)(hd_host_timer *self, bool resumed);
    /* The time since the last call was spent outside windows, on a copy or on something else. */
    void (*charge)(hd_host_timer *self, bool is_copy);
    /* In a projection: the leader has stepped one window of the stretch, and filled in `times`. */
    void (*end_window)(hd_host_timer *self, hd_workers *workers, uint32_t window);
    /* The stretch has ended. Returns its measured or projected length. */
    uint64_t (*end_stretch)(hd_host_timer *self, hd_workers *workers, uint32_t windows);
    /* Runs the loop on this thread, and charges the time that it would take on `threads`. */
    void (*project_loop)(hd_host_timer *self, const struct hd_parallel_loop *loop,
                         uint32_t threads);
    hd_costs times;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads' lines apart */
struct hd_workers {
    /* What the threads read during a stretch. */
    _Alignas(HD_HOST_LINE) hd_worker *each;
    const hd_model *model;
    uint64_t first_laps[HD_COMPONENT_KINDS]; /* the queues' laps in the stretch's first window */
    unsigned parts;           /* what it steps: a bit for each kind, and HD_SERIAL_PART */
    uint32_t threads, shards; /* how many take part in the stretch */
    uint32_t most_windows;
    hd_wait_style wait_style;
    hd_costs *times;      /* where its steps are timed; NULL if they are not */
    hd_host_timer *timer; /* NULL unless every window is to be timed */
    bool projecting;      /* work is planned for many threads, but the leader does it all */

    hd_futex_flag frontier;                  /* an hd_frontier, which only the leader writes */
    hd_tally tallies[HD_COMPONENT_KINDS][2]; /* by the window's parity; zero between stretches */

    /* Only the leader thread uses the rest. */
    _Alignas(HD_HOST_LINE) hd_thread_pool *pool; /* NULL unless the leader is its thread 0 */
    uint32_t size, most_threads;                 /* the threads now, and the upper limit */
    uint64_t began_ns, spent_ns; /* in the planned stretch or phases; 0 if they are not timed */
    uint32_t active_components;  /* at the start of this stretch */
    uint32_t serial_windows;     /* how many windows the serial stage has done in this stretch */
    uint32_t stepped;            /* the components that had work in the last window to be tallied */
    int32_t until_timing;        /* windows until a stretch is timed */
    bool learning;               /* this stretch's times go into `costs` */
    uint32_t numa_threads;       /* the thread count at the last NUMA placement */
    uint32_t timings_per_partition;
    uint32_t timed_windows, timed_components; /* windows in `costs`, and their active components */
    uint64_t component_ns; /* what an active component has lately cost in a window */
    uint64_t last_cost_ns; /* of the last window, if it had too few threads; else 0 */
    uint64_t shareable_ns; /* all the work so far that was worth more than one thread */
    hd_costs costs;
    hd_partition partition;
};

/* Prepares for up to `threads` threads and models of this size. Returns false on no memory. */
bool hd_workers_init(hd_workers *workers, uint32_t threads, const hd_model *model, hd_arena *arena);

/* Divides the components among `size` threads, once the pool's real size is known. */
void hd_workers_resize(hd_workers *workers, uint32_t size);

/* Chooses the threads for the next stretch, and sets `threads` and `shards`. */
void hd_workers_plan(hd_workers *workers, uint32_t active_components, bool on_pool);

/* Steps the planned stretch, and returns how many windows it had. Only a stretch that threads share
 * has more than one. The last one's output is merged into thread 0's. */
uint32_t hd_workers_run(hd_workers *workers, uint32_t most_windows);

/* In the place of hd_workers_run, the caller may step one part of the model at a time, as far as it
 * knows to be safe. Each such phase is a stretch of one window that leaves out the other parts.
 * `windows` says how far the phases have taken the model. */
void hd_workers_run_phase(hd_workers *workers, unsigned part);
void hd_workers_end_phases(hd_workers *workers, uint32_t windows);

/* Their steps: stepping, which is in stretch.c, and learning from `costs`. */
uint32_t hd_workers_step_stretch(hd_workers *workers, uint32_t most_windows, unsigned parts);
void hd_workers_learn(hd_workers *workers, uint32_t active_components, uint32_t windows);

/* Whether more threads than the leader take part in the stretch. */
static inline bool hd_workers_share(const hd_workers *workers)
{
    return workers->threads > 1 && workers->parts != HD_SERIAL_PART;
}

/* These pass the call on to the timer, if there is one. */
static inline void hd_timer_enter(const hd_workers *workers, bool resumed)
{
    if (workers->timer)
        workers->timer->enter(workers->timer, resumed);
}

static inline void hd_timer_charge(const hd_workers *workers, bool is_copy)
{
    if (workers->timer)
        workers->timer->charge(workers->timer, is_copy);
}

/* Takes the next few components of a lap, [*first, *end). It fails if no more than `reserve` are
 * left, or if the lap before is not finished. */
bool hd_queue_take(hd_queue *queue, uint64_t lap, uint32_t reserve, uint32_t *first, uint32_t *end);

/* One of a thread's queues, in one window. */
typedef struct {
    hd_component_kind kind;
    uint32_t window;
} hd_visit;

enum { HD_MOST_VISITS = 3 };

/* Lists the order in which a thread goes through a pair of queues, and returns how many visits that
 * makes. What holds up the next window comes first. In the last window the sharded components come
 * last, since their short steps even out the threads' finishing times. */
static inline uint32_t hd_plan_visits(hd_frontier frontier, hd_visit *visits)
{
    uint32_t count = 0;
    if (frontier.window)
        visits[count++] = (hd_visit){HD_UNSHARDED, frontier.window - 1};
    visits[count++] = (hd_visit){frontier.is_last ? HD_UNSHARDED : HD_SHARDED, frontier.window};
    visits[count++] = (hd_visit){frontier.is_last ? HD_SHARDED : HD_UNSHARDED, frontier.window};
    return count;
}

/* A thread that has run out of work tries to steal from at most this many others. */
enum { HD_NEIGHBOURS = 16 };

/* Returns how many components a thread with work in hand leaves in a queue, for others to steal. */
static inline uint32_t hd_steal_reserve(uint32_t threads)
{
    return hd_min(threads, HD_NEIGHBOURS);
}

/* Returns the turn'th thread to steal from: nearest first, on both sides. turn < threads - 1. */
static inline uint32_t hd_neighbour(uint32_t thread, uint32_t turn, uint32_t threads)
{
    uint32_t distance = turn / 2 + 1;
    return (thread + (turn % 2 ? distance : threads - distance)) % threads;
}

/* How many of the components that are left in a queue are taken at once. */
static inline uint32_t hd_queue_portion(uint32_t left)
{
    return left / 16 + 1;
}

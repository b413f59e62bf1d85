/* pace.h: whose thread leads a run. It begins on the caller's, where there is no hand-off to pay
 * for, and moves to the team once it has had enough work that could be shared. With automatic
 * threads the team is started only then, and is left for a while if other processes have its cores.
 * Threads: whichever leads the run. */
#pragma once

#include "engine/gpu.h"
#include "heddle/results.h"

typedef struct {
    hd_team *team;     /* NULL until it is ready */
    hd_team *starting; /* or NULL */
    bool automatic;    /* the threads' number */
    bool refused;      /* an automatic team has failed to start */
    bool on_team;
    bool last_was_short;                /* the last run of kernels was not worth a hand-off */
    uint64_t shareable_before;          /* the crew's, when this run began */
    uint64_t start_ns;                  /* spent waiting for the team to start */
    uint64_t watched_ns, watched_until; /* on the team, since the last look at it */
    uint64_t leader_ns;                 /* its CPU time then */
    uint64_t rest_until, rest_ns;
    char *own_binding; /* the caller's CPUs, while there is no team */
} hd_pace;

void hd_pace_release(hd_pace *pace, const hd_gpu *gpu); /* ends every thread */

/* After the GPU has been made anew. */
void hd_pace_renew(hd_pace *pace, hd_gpu *gpu);

/* Of the threads that have simulated. */
void hd_pace_describe(const hd_pace *pace, hd_host_info *info);

/* A run that has kernels to do begins, and ends. False if the threads that were asked for cannot be
 * had. */
bool hd_pace_begin(hd_pace *pace, hd_gpu *gpu, hd_error *err);
void hd_pace_end(hd_pace *pace, const hd_gpu *gpu);

/* Has the right thread lead the task, in the default floating-point environment. */
void hd_pace_lead(hd_pace *pace, hd_gpu *gpu, hd_task *task, void *context);

/* Between boundaries: whether the task should return, to be led again by another thread. `now` is
 * the host's time, or 0 if that has not just been read. */
bool hd_pace_review(hd_pace *pace, hd_gpu *gpu, uint64_t now);

/* Work at a boundary that comes in independent parts. */
typedef struct {
    void (*work)(void *context, uint32_t part);
    void *context;
    uint32_t parts;
    uint32_t most_threads;
    uint64_t cost_ns; /* a guess, of all parts */
    bool is_copy;
} hd_chore;

enum { HD_MOST_PARTS = 256 };

/* How many threads, of at most so many, that cost is worth. */
uint32_t hd_threads_for_chore(uint64_t cost_ns, uint32_t most);

/* Does it, on as many threads as it is worth. */
void hd_pace_share(hd_pace *pace, hd_gpu *gpu, const hd_chore *chore);

static inline hd_team *hd_pace_team(const hd_pace *pace)
{
    return pace->on_team ? pace->team : NULL;
}

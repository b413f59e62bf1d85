/* team.h: the simulator's own threads: one long-lived OpenMP team, started from a thread of ours so
 * that the program's OpenMP, affinity, signals and rounding mode are left alone. Several threads
 * are pinned; a lone one is left to the operating system. */
#pragma once

#include <stdint.h>

#include "heddle/error.h"

typedef struct hd_team hd_team;
typedef void hd_task(void *context, uint32_t thread);
typedef void hd_pair_task(void *context, uint32_t thread, uint32_t other);

typedef struct {
    hd_task *work;
    /* Does what is left of another thread's work. With it, nobody waits for a thread that has not
     * begun: one that sleeps, or whose core another process has. May be NULL. */
    hd_pair_task *stand_in;
    /* Takes over the results of a thread that has worked, and those that it took. May be NULL. */
    hd_pair_task *gather;
    void *context;
    uint64_t threads; /* the first so many take part */
} hd_errand;

/* OpenMP may grant fewer threads than wanted. Returns NULL on failure. */
hd_team *hd_team_create(uint32_t wanted, hd_error *err);
void hd_team_destroy(hd_team *team); /* NULL is allowed */

uint32_t hd_team_size(const hd_team *team);
const char *const *hd_team_bindings(const hd_team *team);

/* From outside: has thread 0 run the task, and sleeps until it is done. */
void hd_team_lead(hd_team *team, hd_task *task, void *context);

/* From thread 0: returns when all the work is done, and gathered there. */
void hd_team_run(hd_team *team, const hd_errand *errand);

/* From thread 0: has every thread run the task, and returns when all are done. */
void hd_team_share(hd_team *team, hd_task *task, void *context);

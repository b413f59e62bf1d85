/* scaling.h: where the host's time goes, and where it would go on more threads than the host has.
 */
#pragma once

#include "heddle/heddle.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The parts of the time inside hd_sim_run. The first four are means over the threads. */
typedef enum {
    HD_PART_CUS,
    HD_PART_SERIAL_STAGE,
    HD_PART_SLICES,
    HD_PART_WAITING,    /* at the end of a window, or left out of one */
    HD_PART_BOUNDARIES, /* all else, kernels that are not timed included */
    HD_PART_COPIES,
    HD_PART_COUNT,
} hd_host_part;

/* As in the JSON: "cus", "serial_stage" and so on. NULL past the last. */
HD_API const char *hd_host_part_name(hd_host_part part);

typedef struct {
    uint32_t threads;
    bool projected;
    double seconds[HD_PART_COUNT];
    double imbalance;       /* how much longer a window's busiest thread works than the mean one */
    double own_seconds;     /* of a projection: the same work on the one thread that did it */
    double start_seconds;   /* likewise: starting the threads, which is not among the parts */
    double barrier_seconds; /* likewise: an empty window on two threads of this host */
} hd_host_times;

/* Times every owner in every window, which slows a simulation by a few percent and changes no
 * result. Call it before the first run. Unless `projected_threads` is 0, the simulator must have
 * one thread, and the times are those that it projects for so many, with the memory stage that it
 * was created with: ask for HD_MEMORY_SHARDED. */
HD_API bool hd_sim_time_host(hd_sim *sim, uint32_t projected_threads, hd_error *err);

/* Returns false if the host is not being timed. */
HD_API bool hd_sim_host_times(const hd_sim *sim, hd_host_times *times);

#ifdef __cplusplus
}
#endif

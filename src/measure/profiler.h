/* profiler.h: gathers one GPU's profile, for the HTML page, the timeline and the analysis. It
 * changes no result, and its memory is bounded.
 * Ownership: the caller owns the result of create. Threads: the leader, at the boundary `now`. */
#pragma once

#include "base/archive.h"
#include "measure/kernel_profile.h"

/* Whatever exceeds one of these limits is only counted, and the reports say so. */
enum {
    HD_PROFILED_KERNELS = 4096,
    HD_PROFILED_OPS = 1 << 20, /* summed over all profiled kernels */
    HD_PROFILED_BLOCKS = 1 << 18,
    HD_PROFILED_TRANSFERS = 1 << 18,
};

typedef struct {
    hd_cycle start, end;
    uint64_t bytes;
    uint32_t stream;
    const char *kind; /* such as "copy to device" */
} hd_transfer_span;

typedef struct {
    hd_kernel_profile *kernel; /* NULL past the limits */
    hd_time_series_builder builder;
} hd_watched_launch;

typedef struct {
    const hd_gpu *gpu;
    HD_ARRAY(hd_kernel_profile *) kernels;
    uint64_t op_count;
    struct {
        const char *name; /* each hd_kernel has a copy of its own, which is never freed */
        hd_kernel_profile *profile;
    } recent[256];

    uint64_t watched; /* the kernel slots whose launches started after the profile did */
    hd_watched_launch launches[HD_MAX_KERNELS];
    hd_op_tally *tallies[HD_MAX_KERNELS];
    hd_activity ended; /* the summed activity of the watched launches that have ended */
    hd_time_series_builder run;

    HD_ARRAY(hd_transfer_span) transfers;
    uint64_t dropped_transfers;
    uint32_t cu_count;
    hd_cu_profile cus[];
} hd_profiler;

/* NULL on no memory. */
hd_profiler *hd_profiler_create(hd_gpu *gpu, hd_cycle now);
void hd_profiler_destroy(hd_profiler *profiler); /* NULL is allowed */
/* Connects the profiler to the GPU's CUs. Call it again if the GPU is replaced. */
void hd_profiler_attach(hd_profiler *profiler, hd_gpu *gpu);

/* Takes the samples that fall before `now`. Call it before the GPU is stepped to there. */
void hd_profiler_sample(hd_profiler *profiler, hd_cycle now);
/* Returns the cycle up to which the GPU may be stepped without another such call. */
hd_cycle hd_profiler_next_sample(const hd_profiler *profiler);
/* Starts to watch a launch. Call it before the slot joins gpu->running. False on no memory. */
bool hd_profiler_start_kernel(hd_profiler *profiler, unsigned slot,
                              const hd_profiled_kernel *kernel, hd_cycle now);
/* Ends a launch's profile, before its statistics are finalized. A second call does no harm. */
void hd_profiler_end_kernel(hd_profiler *profiler, unsigned slot, hd_cycle end, hd_cycle now);
void hd_profiler_add_transfer(hd_profiler *profiler, hd_transfer_span span);

/* The time series of all watched launches together, from the start of the profile to now. */
void hd_profiler_run_series(const hd_profiler *profiler, hd_cycle now, hd_time_series *series);

/* Restored names go into the arena. */
void hd_serialize_profiler(hd_archive *archive, hd_profiler *profiler, hd_arena *names);

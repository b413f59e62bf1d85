#include "measure/profiler.h"

#include <stdlib.h>
#include <string.h>

#include "measure/power_meter.h"

hd_profiler *hd_profiler_create(hd_gpu *gpu, hd_cycle now)
{
    uint32_t cus = gpu->config->gpu_cus;
    hd_profiler *profiler = calloc(1, sizeof *profiler + cus * sizeof *profiler->cus);
    if (!profiler)
        return NULL;
    profiler->cu_count = cus;
    for (uint32_t cu = 0; cu < cus; cu++) {
        profiler->cus[cu].tallies = profiler->tallies;
        profiler->cus[cu].single_spans = HD_PROFILED_BLOCKS / cus;
    }
    hd_time_series_start(&profiler->run, gpu->config, now);
    hd_profiler_attach(profiler, gpu);
    return profiler;
}

void hd_profiler_attach(hd_profiler *profiler, hd_gpu *gpu)
{
    profiler->gpu = gpu;
    for (uint32_t cu = 0; cu < profiler->cu_count; cu++)
        hd_cu_start_profile(gpu->cus[cu], &profiler->cus[cu]);
}

void hd_profiler_destroy(hd_profiler *profiler)
{
    if (!profiler)
        return;
    for (size_t i = 0; i < profiler->kernels.count; i++)
        hd_kernel_profile_destroy(profiler->kernels.items[i]);
    for (uint32_t cu = 0; cu < profiler->cu_count; cu++)
        hd_cu_profile_release(&profiler->cus[cu]);
    free((void *)profiler->kernels.items);
    free(profiler->transfers.items);
    free(profiler);
}

/* Over time */

static hd_activity read_run(const hd_profiler *profiler, hd_cycle now)
{
    hd_activity read = profiler->ended;
    HD_FOR_EACH_BIT (slot, profiler->watched)
        hd_add_kernel_activity(profiler->gpu, slot, now, hd_cu_read_profile, &read);
    return read;
}

static void sample_run(const hd_profiler *profiler, hd_cycle now, hd_time_series_builder *builder)
{
    while (builder->due < now) {
        hd_activity read = read_run(profiler, builder->due);
        hd_time_series_take(builder, profiler->gpu->config, &read);
    }
}

void hd_profiler_sample(hd_profiler *profiler, hd_cycle now)
{
    sample_run(profiler, now, &profiler->run);
    HD_FOR_EACH_BIT (slot, profiler->watched) {
        hd_time_series_builder *builder = &profiler->launches[slot].builder;
        hd_kernel_profile *kernel = profiler->launches[slot].kernel;
        while (builder->due < now) {
            if (kernel)
                hd_unit_profile_sample(&kernel->units, profiler->gpu, slot, builder->due,
                                       builder->interval);
            hd_activity read = {0};
            hd_add_kernel_activity(profiler->gpu, slot, builder->due, hd_cu_read_profile, &read);
            hd_time_series_take(builder, profiler->gpu->config, &read);
        }
    }
}

hd_cycle hd_profiler_next_sample(const hd_profiler *profiler)
{
    hd_cycle due = profiler->run.due;
    HD_FOR_EACH_BIT (slot, profiler->watched)
        due = hd_min(due, profiler->launches[slot].builder.due);
    return due;
}

void hd_profiler_run_series(const hd_profiler *profiler, hd_cycle now, hd_time_series *series)
{
    hd_time_series_builder builder = profiler->run;
    sample_run(profiler, now, &builder);
    hd_activity read = read_run(profiler, now);
    hd_time_series_finish(&builder, profiler->gpu->config, &read, now);
    *series = builder.series;
}

/* Launches */

/* Finds or makes the profile of the kernel. *found is NULL past the limits. False on no memory. */
static bool find_profile(hd_profiler *profiler, const hd_profiled_kernel *kernel,
                         hd_kernel_profile **found)
{
    hd_digest identity = hd_kernel_identity(kernel);
    for (size_t i = 0; i < profiler->kernels.count; i++) {
        *found = profiler->kernels.items[i];
        if (memcmp(&(*found)->identity, &identity, sizeof identity) == 0)
            return true;
    }
    *found = NULL;
    if (profiler->kernels.count == HD_PROFILED_KERNELS ||
        profiler->op_count + kernel->program->op_count > HD_PROFILED_OPS)
        return true;
    if (!HD_ARRAY_RESERVE(&profiler->kernels, profiler->kernels.count + 1))
        return false;
    *found = hd_kernel_profile_create(kernel, profiler->gpu);
    profiler->op_count += kernel->program->op_count;
    return *found && HD_ARRAY_PUSH(&profiler->kernels, *found);
}

bool hd_profiler_start_kernel(hd_profiler *profiler, unsigned slot,
                              const hd_profiled_kernel *kernel, hd_cycle now)
{
    hd_profiler_sample(profiler, now);
    size_t place = (uintptr_t)kernel->name / sizeof(max_align_t) % HD_COUNT_OF(profiler->recent);
    if (profiler->recent[place].name != kernel->name &&
        !find_profile(profiler, kernel, &profiler->recent[place].profile)) {
        profiler->recent[place].name = NULL;
        return false;
    }
    profiler->recent[place].name = kernel->name;
    hd_watched_launch *launch = &profiler->launches[slot];
    launch->kernel = profiler->recent[place].profile;
    profiler->tallies[slot] = launch->kernel ? launch->kernel->tallies : NULL;
    profiler->watched |= hd_bit(slot);
    hd_time_series_start(&launch->builder, profiler->gpu->config, now);
    return true;
}

static void keep_longest(const hd_profiler *profiler, unsigned slot, hd_cycle now)
{
    const hd_watched_launch *launch = &profiler->launches[slot];
    const hd_dispatch_kernel *dispatched = &profiler->gpu->dispatcher.kernels[slot];
    hd_kernel_profile *kernel = launch->kernel;
    if (kernel->launches &&
        hd_time_series_cycles(&launch->builder.series) <= hd_time_series_cycles(&kernel->longest))
        return;
    kernel->longest = launch->builder.series;
    kernel->shape.needs = dispatched->needs;
    kernel->shape.blocks = dispatched->blocks;
    kernel->shape.cluster_blocks = dispatched->cluster_blocks;
    hd_unit_profile_count(&kernel->units, profiler->gpu, slot, now);
}

void hd_profiler_end_kernel(hd_profiler *profiler, unsigned slot, hd_cycle end, hd_cycle now)
{
    hd_profiler_sample(profiler, now);
    if (profiler->watched >> slot & 1) {
        hd_watched_launch *launch = &profiler->launches[slot];
        hd_activity read = {0};
        hd_add_kernel_activity(profiler->gpu, slot, now, hd_cu_read_profile, &read);
        hd_activity_add_counters(&profiler->ended, read.counters, HD_COUNTER_COUNT);
        hd_activity_add_ops(&profiler->ended, &read.ops);
        hd_time_series_finish(&launch->builder, profiler->gpu->config, &read, end);
        if (launch->kernel) {
            keep_longest(profiler, slot, now);
            launch->kernel->launches++;
        }
    }
    HD_FOR_EACH_MEMBER (cu, &profiler->gpu->dispatcher.kernels[slot].cus, 0, profiler->cu_count)
        profiler->cus[cu].activity[slot] = (hd_op_activity){0};
    profiler->tallies[slot] = NULL;
    profiler->watched &= ~hd_bit(slot);
}

void hd_profiler_add_transfer(hd_profiler *profiler, hd_transfer_span span)
{
    profiler->dropped_transfers += profiler->transfers.count == HD_PROFILED_TRANSFERS ||
                                   !HD_ARRAY_PUSH(&profiler->transfers, span);
}

/* keep_profile.c: the profile so far, in an archive, so that a resumed run reports all of it. */
#include <stdlib.h>

#include "engine/keep.h"

static void keep_file(hd_archive *archive, hd_profiled_file *file, hd_arena *arena)
{
    hd_excerpt *ptx = &file->ptx;
    HD_KEEP(archive, file, HD_APART(file->path), HD_APART(ptx->lines));
    hd_keep_text(archive, &file->path, arena);
    if (!hd_keep_made(archive, &ptx->lines, ptx->count * sizeof *ptx->lines, arena))
        return;
    for (size_t i = 0; i < ptx->count; i++) {
        hd_excerpt_line *line = (hd_excerpt_line *)&ptx->lines[i];
        HD_KEEP(archive, line, HD_APART(line->text));
        hd_keep_text(archive, &line->text, arena);
    }
}

/* The sums of all threads come back as the first's. */
static void keep_tallies(hd_archive *archive, hd_kernel_profile *kernel, uint32_t threads)
{
    if (archive->restoring) {
        kernel->threads = threads;
        kernel->tallies = calloc((size_t)threads * kernel->op_count + 1, sizeof *kernel->tallies);
    }
    if (!hd_archive_made(archive, kernel->tallies != NULL))
        return;
    hd_keep_place(archive, kernel->tallies, 1);
    for (uint32_t pc = 0; pc < kernel->op_count; pc++) {
        hd_op_tally sum = hd_kernel_profile_tally(kernel, pc);
        hd_keep_bytes(archive, archive->restoring ? &kernel->tallies[pc] : &sum, sizeof sum);
    }
}

static void keep_kernel(hd_archive *archive, hd_sim *sim, hd_kernel_profile *kernel)
{
    hd_arena *arena = &kernel->arena;
    HD_KEEP(archive, kernel, HD_APART(kernel->arena), HD_APART(kernel->name),
            HD_APART(kernel->threads), HD_APART(kernel->ops), HD_APART(kernel->files),
            HD_APART(kernel->tallies));
    hd_keep_text(archive, &kernel->name, &sim->arena);
    hd_keep_owned(archive, &kernel->ops, kernel->op_count * sizeof *kernel->ops, arena);
    keep_tallies(archive, kernel, sim->gpu.host.threads);
    if (!hd_keep_made(archive, &kernel->files, kernel->file_count * sizeof *kernel->files, arena))
        return;
    for (uint32_t i = 0; i < kernel->file_count; i++)
        keep_file(archive, &kernel->files[i], arena);
}

static void keep_cu_profile(hd_archive *archive, hd_cu_profile *profile)
{
    HD_KEEP(archive, profile, HD_APART(profile->tallies), HD_APART(profile->writers),
            HD_APART(profile->spans));
    for (unsigned slot = 0; slot < HD_MAX_WAVES; slot++)
        HD_KEEP_ARRAY(archive, &profile->writers[slot]);
    HD_KEEP_ARRAY(archive, &profile->spans);
}

static void keep_profiler(hd_archive *archive, hd_sim *sim, hd_profiler *profiler)
{
    HD_KEEP(archive, profiler, HD_APART(profiler->kernels), HD_APART(profiler->recent),
            HD_APART(profiler->launches), HD_LINK(profiler->tallies),
            HD_APART(profiler->transfers));
    HD_KEEP_LENGTH(archive, &profiler->kernels);
    for (size_t i = 0; i < profiler->kernels.count; i++) {
        if (hd_keep_made(archive, &profiler->kernels.items[i], sizeof(hd_kernel_profile), NULL))
            keep_kernel(archive, sim, profiler->kernels.items[i]);
    }
    HD_FOR_EACH_BIT (slot, profiler->watched) {
        hd_watched_launch *launch = &profiler->launches[slot];
        HD_KEEP(archive, launch, HD_LINK(launch->kernel));
    }
    HD_KEEP_LENGTH(archive, &profiler->transfers);
    for (size_t i = 0; i < profiler->transfers.count; i++) {
        hd_transfer_span *span = &profiler->transfers.items[i];
        HD_KEEP(archive, span, HD_APART(span->kind));
        hd_keep_text(archive, &span->kind, &sim->arena);
    }
    for (uint32_t cu = 0; cu < profiler->cu_count; cu++)
        keep_cu_profile(archive, &profiler->cus[cu]);
}

void hd_keep_profile(hd_archive *archive, hd_sim *sim)
{
    if (hd_keep_number(archive, sim->profiler != NULL)) {
        if (hd_sim_gather_profile(sim, &archive->error))
            keep_profiler(archive, sim, sim->profiler);
    } else if (sim->profiler) { /* it begins here */
        hd_course_start(&sim->profiler->run, &sim->config, sim->now);
    }
}

#include "functional/keep.h"

#include "base/pages.h"
#include "exec/keep.h"
#include "functional/state.h"

/* The threads' tallies go as one, since another number of threads may take them up. */
static void keep_issue_steps(hd_archive *archive, hd_ff_kernel *kernel)
{
    uint32_t threads = kernel->mode->context.threads;
    size_t pitch = kernel->step_pitch;
    if (archive->restoring &&
        !hd_archive_made(archive, (kernel->issue_steps = hd_zeroed_lines(
                                       threads * pitch * sizeof *kernel->issue_steps))))
        return;
    for (size_t i = pitch; i < threads * pitch; i++) {
        kernel->issue_steps[i % pitch] += kernel->issue_steps[i];
        kernel->issue_steps[i] = 0;
    }
    hd_keep_bytes(archive, kernel->issue_steps, pitch * sizeof *kernel->issue_steps);
}

static void keep_block(hd_archive *archive, const hd_ff_kernel *kernel, hd_ff_block *block)
{
    HD_KEEP(archive, block, HD_BLOCK_LINKS(block->block), HD_APART(block->next),
            HD_APART(block->bytes));
    for (hd_ff_wave *wave = block->waves; wave < block->waves + kernel->waves; wave++)
        HD_KEEP(archive, wave, HD_WAVE_LINKS(wave->wave));
    hd_keep(archive, (char *)block + kernel->shared_start,
            kernel->block_bytes - kernel->shared_start);
    if (archive->restoring)
        block->bytes = kernel->block_bytes;
}

void hd_keep_ff_kernel(hd_archive *archive, hd_ff_kernel **owner, hd_functional *mode)
{
    if (!hd_keep_made(archive, owner, sizeof **owner, NULL))
        return;
    hd_ff_kernel *kernel = *owner;
    kernel->mode = mode;
    HD_KEEP(archive, kernel, HD_APART(kernel->mode), HD_APART(kernel->grid), HD_LINK(kernel->code),
            HD_APART(kernel->units), HD_APART(kernel->issue_steps));
    hd_keep_grid(archive, &kernel->grid);
    keep_issue_steps(archive, kernel);
    if (!hd_keep_made(archive, &kernel->units, kernel->unit_count * sizeof *kernel->units, NULL))
        return;
    for (hd_ff_unit *unit = kernel->units; unit < kernel->units + kernel->unit_count; unit++) {
        HD_KEEP(archive, unit, HD_APART(unit->oldest));
        for (hd_ff_block **link = &unit->oldest;
             hd_keep_made(archive, link, kernel->block_bytes, NULL); link = &(*link)->next)
            keep_block(archive, kernel, *link);
    }
}

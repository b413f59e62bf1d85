#include "memory/warmth.h"

static void install(hd_warmth *warmth, hd_l2 l2)
{
    uint64_t room = (uint64_t)l2.config->l2_size_kib * (1024 / HD_LINE_BYTES);
    uint64_t lines = 0;
    for (uint32_t i = 0; i < warmth->count; i++)
        lines += warmth->runs[i].count;
    uint64_t overwritten = lines - hd_min(lines, room);
    for (const hd_warm_run *run = warmth->runs; run < warmth->runs + warmth->count; run++) {
        uint32_t skipped = hd_min(overwritten, run->count);
        overwritten -= skipped;
        for (uint32_t i = skipped; i < run->count; i++) {
            hd_dealt home = hd_fabric_home(l2.fabric, run->first + i);
            hd_slice_warm(l2.slices[home.bucket], home.round);
        }
    }
    warmth->count = 0;
}

void hd_warmth_add(hd_warmth *warmth, hd_l2 l2, uint64_t address, uint64_t bytes)
{
    if (l2.config->l2_copies == HD_COPIES_BYPASS)
        return;
    uint32_t first = hd_line_of(address), end = hd_line_of(address + bytes - 1) + 1;
    if (warmth->count) {
        hd_warm_run *last = &warmth->runs[warmth->count - 1];
        if (first - last->first <= last->count && end - last->first >= last->count) {
            last->count = end - last->first;
            return;
        }
    }
    if (warmth->count == HD_WARM_RUNS)
        install(warmth, l2);
    warmth->runs[warmth->count++] = (hd_warm_run){first, end - first};
}

void hd_warmth_start_kernel(hd_warmth *warmth, hd_l2 l2, bool alone)
{
    if (!alone || l2.config->l2_flush == HD_FLUSH_NEVER) {
        install(warmth, l2);
        return;
    }
    warmth->count = 0;
    for (uint32_t slice = 0; slice < l2.config->l2_slices; slice++)
        hd_slice_flush(l2.slices[slice]);
}

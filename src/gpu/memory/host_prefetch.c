/* host_prefetch.c: collects a slice's inbox, and brings the state that its step will touch back
 * into the host's caches. Missing on it one line after another would take several times as long as
 * the step. Only hd_slice_collect_inbox affects results. */
#include "gpu/memory/hooks.h"

void hd_slice_prefetch_sets(const hd_slice *slice, uint32_t number, uint32_t cu)
{
    const hd_tags *tags = &slice->tags;
    uint32_t set = hd_home_set(slice, number, cu), sides = slice->side_sets;
    hd_host_prefetch_set(tags, set);
    if (sides) /* the line's copy is in the same set of the other side */
        hd_host_prefetch_set(tags, set < sides ? set + sides : set - sides);
    for (uint32_t i = 0; slice->chiplets > 1 && i < slice->chiplets; i++)
        hd_host_prefetch(hd_tags_keys(tags, set - set % slice->chiplets + i), 1);
    if (slice->llc)
        hd_host_prefetch_set(&slice->llc->tags, hd_tags_set(&slice->llc->tags, number));
}

static void host_prefetch_queues(hd_slice *slice, uint32_t batches)
{
    for (uint32_t i = 0; i < batches; i++) {
        hd_request_batch batch = hd_peek_batch(&slice->fabric->forwards[slice->index], i);
        hd_host_prefetch(slice->fabric->forwarded + batch.first, batch.count * sizeof(hd_message));
    }
    const hd_dram *dram = &slice->dram;
    hd_host_prefetch(slice->per_kernel[slice->accepting].counters + HD_L2_READ_HITS,
                     3 * (size_t)HD_HOST_LINE);
    if (dram->busy_banks || (batches && slice->fills_done != slice->fills_started)) {
        hd_host_prefetch(dram->pool.returned, 2 * (size_t)HD_HOST_LINE);
        hd_host_prefetch(&slice->fills[slice->fills_started & slice->fill_mask],
                         2 * (size_t)HD_HOST_LINE);
        hd_host_prefetch(dram->heads, sizeof *dram->heads);
        hd_host_prefetch(dram->banks, slice->config->dram_banks * sizeof *dram->banks);
        hd_host_prefetch(dram->entries, hd_min(dram->pool.fresh, 64) * sizeof *dram->entries);
    }
    hd_host_prefetch(&slice->fills[slice->fills_done & slice->fill_mask], 2 * (size_t)HD_HOST_LINE);
}

/* Whether a way of the L2 is filled before `end`. */
static bool is_due(const hd_l2_fill *fill, hd_cycle end)
{
    return fill->due < end && !(fill->pos & HD_BYPASSING_FETCH);
}

static void host_prefetch_headers(hd_slice *slice, uint32_t batches, hd_cycle end)
{
    uint32_t waiting = hd_min(slice->queued - slice->accepted, HD_QUEUE_LISTS);
    for (uint32_t i = 0; i < waiting; i++)
        hd_host_prefetch_to_write(hd_slice_request(slice, i));
    const hd_fabric *fabric = slice->fabric;
    for (uint32_t i = 0; i < batches; i++) {
        hd_request_batch batch = hd_peek_batch(&fabric->forwards[slice->index], i);
        const hd_message *first = fabric->forwarded + batch.first;
        for (const hd_message *message = first; message < first + batch.count; message++)
            hd_host_prefetch_to_write(hd_fabric_packet(fabric, message->cu, message->packet));
    }
    for (uint32_t i = slice->fills_done; i != slice->fills_started; i++) {
        const hd_l2_fill *fill = &slice->fills[i & slice->fill_mask];
        if (!is_due(fill, end))
            break;
        hd_host_prefetch(hd_slice_line(slice, fill->pos), 1);
        hd_host_prefetch(&hd_slice_extra(slice, fill->pos)->waiters, 1);
    }
}

/* When many CUs wait for each line, as in a GEMM, this follows the lists of the next fills side by
 * side, so that the host's misses overlap. */
static void host_prefetch_waiters(hd_slice *slice, hd_cycle end)
{
    enum { MOST_LISTS = 32 };
    const hd_packet *heads[MOST_LISTS];
    uint32_t count = 0;
    for (uint32_t i = slice->fills_done; i != slice->fills_started && count < MOST_LISTS; i++) {
        const hd_l2_fill *fill = &slice->fills[i & slice->fill_mask];
        if (!is_due(fill, end))
            break;
        heads[count++] = hd_slice_extra(slice, fill->pos)->waiters;
    }
    for (uint32_t kept = 0; count; count = kept, kept = 0) {
        for (uint32_t i = 0; i < count; i++) {
            if (heads[i] && heads[i]->next)
                hd_host_prefetch_to_write(heads[kept++] = heads[i]->next);
        }
    }
}

static void host_prefetch_lines(hd_slice *slice, hd_cycle end)
{
    uint32_t waiting = hd_min(slice->queued - slice->accepted, HD_QUEUE_LISTS / 2);
    for (uint32_t i = 0; i < waiting; i++)
        hd_slice_prefetch_request(slice, hd_slice_request(slice, i));
    for (uint32_t i = slice->fills_done; i != slice->fills_started; i++) {
        const hd_l2_fill *fill = &slice->fills[i & slice->fill_mask];
        if (!is_due(fill, end))
            break;
        hd_host_prefetch_to_write(hd_slice_extra(slice, fill->pos)->waiters);
    }
}

void hd_slice_collect_and_prefetch(hd_slice *slice, unsigned stage, hd_cycle end, bool has_inbox)
{
    if (stage == 0) {
        hd_host_prefetch(slice, sizeof *slice);
        return;
    }
    uint32_t batches = has_inbox ? hd_ring_count(&slice->fabric->forwards[slice->index]) : 0;
    if (stage == 1) {
        host_prefetch_queues(slice, batches);
    } else if (stage == 2) {
        host_prefetch_headers(slice, batches, end);
    } else {
        if (has_inbox)
            hd_slice_collect_inbox(slice);
        host_prefetch_lines(slice, end);
        if (slice->fills_are_shared)
            host_prefetch_waiters(slice, end);
    }
}

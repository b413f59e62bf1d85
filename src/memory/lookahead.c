/* lookahead.c: a slice's state has left the host's caches by its next step. Fetched one line after
 * another, it would take several times as long as the step. Nothing here changes a result. */
#include "memory/slice_state.h"

static void preload_queues(hd_slice *slice, hd_ring *mail)
{
    if (mail)
        hd_preload_messages(mail);
    const hd_dram *dram = &slice->dram;
    if (dram->busy_banks)
        hd_preload(dram->banks, slice->config->dram_banks * sizeof *dram->banks);
    hd_preload(&slice->fills[slice->fills_done & slice->fill_mask], 2 * (size_t)HD_HOST_LINE);
}

static void preload_headers(hd_slice *slice, hd_ring *mail, hd_cycle end)
{
    uint32_t waiting = hd_min(slice->queued - slice->accepted, HD_QUEUE_STRANDS);
    for (uint32_t i = 0; i < waiting; i++)
        hd_preload_to_write(hd_slice_request(slice, i));
    for (uint32_t i = 0, count = mail ? hd_ring_count(mail) : 0; i < count; i++) {
        const hd_message *message = hd_peek(mail, i);
        hd_preload_to_write(hd_fabric_packet(slice->fabric, message->cu, message->packet));
    }
    for (uint32_t i = slice->fills_done; i != slice->fills_started; i++) {
        const hd_l2_fill *fill = &slice->fills[i & slice->fill_mask];
        if (fill->due >= end)
            break;
        hd_preload(hd_slice_line(slice, fill->spot), 1);
        hd_preload(&hd_slice_rest(slice, fill->spot)->waiters, 1);
    }
}

static void preload_lines(hd_slice *slice, hd_cycle end)
{
    uint32_t waiting = hd_min(slice->queued - slice->accepted, HD_QUEUE_STRANDS / 2);
    for (uint32_t i = 0; i < waiting; i++)
        hd_slice_preload(slice, hd_slice_request(slice, i));
    for (uint32_t i = slice->fills_done; i != slice->fills_started; i++) {
        const hd_l2_fill *fill = &slice->fills[i & slice->fill_mask];
        if (fill->due >= end)
            break;
        hd_preload_to_write(hd_slice_rest(slice, fill->spot)->waiters);
    }
}

void hd_slice_look_ahead(hd_slice *slice, unsigned stage, hd_cycle end, bool has_mail)
{
    if (stage == 0) {
        hd_preload(slice, sizeof *slice);
        return;
    }
    hd_ring *mail = has_mail ? &slice->fabric->forwards[slice->index] : NULL;
    if (stage == 1) {
        preload_queues(slice, mail);
    } else if (stage == 2) {
        preload_headers(slice, mail, end);
    } else {
        if (mail)
            hd_slice_collect_mail(slice);
        preload_lines(slice, end);
    }
}

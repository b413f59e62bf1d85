/* lookahead.c: a slice's state has left the host's caches by its next step. Fetched one line after
 * another, it would take several times as long as the step. The mail is collected on the way;
 * nothing else here changes a result. */
#include "memory/slice_state.h"

static void preload_queues(hd_slice *slice, hd_request_batch mail)
{
    hd_preload(slice->fabric->forwarded + mail.first, mail.count * sizeof(hd_message));
    const hd_dram *dram = &slice->dram;
    if (dram->busy_banks) {
        hd_preload(dram->banks, slice->config->dram_banks * sizeof *dram->banks);
        hd_preload(dram->entries, hd_min(dram->pool.fresh, 64) * sizeof *dram->entries);
    }
    hd_preload(&slice->fills[slice->fills_done & slice->fill_mask], 2 * (size_t)HD_HOST_LINE);
}

static void preload_headers(hd_slice *slice, hd_request_batch mail, hd_cycle end)
{
    uint32_t waiting = hd_min(slice->queued - slice->accepted, HD_QUEUE_STRANDS);
    for (uint32_t i = 0; i < waiting; i++)
        hd_preload_to_write(hd_slice_request(slice, i));
    for (uint32_t i = 0; i < mail.count; i++) {
        const hd_message *message = &slice->fabric->forwarded[mail.first + i];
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
    hd_request_batch mail =
        has_mail ? hd_peek_batch(&slice->fabric->forwards[slice->index]) : (hd_request_batch){0};
    if (stage == 1) {
        preload_queues(slice, mail);
    } else if (stage == 2) {
        preload_headers(slice, mail, end);
    } else {
        if (has_mail)
            hd_slice_collect_mail(slice);
        preload_lines(slice, end);
    }
}

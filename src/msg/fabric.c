#include "msg/fabric.h"

static hd_ring *make_rings(size_t count, size_t least_capacity, size_t item_bytes, hd_arena *arena)
{
    size_t capacity = hd_next_power_of_two(least_capacity);
    /* A spare host cache line between rings keeps their ends in different host cache sets. */
    size_t stride = capacity * item_bytes + HD_HOST_LINE;
    hd_ring *rings = HD_ARENA_NEW(arena, hd_ring, count);
    char *messages = hd_arena_alloc(arena, count, stride);
    if (!rings || !messages)
        return NULL;
    for (size_t i = 0; i < count; i++)
        hd_ring_init(&rings[i], messages + i * stride, capacity);
    return rings;
}

hd_fabric_shape hd_fabric_shape_of(const hd_config *config, uint32_t shards)
{
    bool scattered = config->tlb_mode && config->tlb_frames == HD_FRAMES_SCATTERED;
    /* Unanswered lookups sent between two boundaries have been handled two boundaries later. */
    uint32_t translations = 2 * HD_MAX_LOOKUPS + 3 * hd_most_unanswered(config);
    /* An earlier GPU runs bulk copies only if it reports a later capability than its own. */
    enum { TMA_CAPABILITY = 90, SPARE_TMA_PACKETS = 8 };
    uint32_t tma_packets =
        config->gpu_capability >= TMA_CAPABILITY ? config->tma_requests : SPARE_TMA_PACKETS;
    return (hd_fabric_shape){
        .cus = config->gpu_cus,
        .slices = config->l2_slices,
        .shards = shards,
        .credits = config->icnt_credits + (config->fetch_mode ? config->cu_waves : 0) + tma_packets,
        .tma_packets = tma_packets,
        .completions =
            config->cu_blocks + (config->gpu_block_fences ? config->cu_waves : 0) + HD_MAX_CANCELS,
        .translations = config->tlb_mode ? translations : 0,
        .latency = config->icnt_latency,
        .flit_bytes = config->icnt_flit_bytes,
        .page_shift = scattered ? hd_page_shift(config) : 0,
    };
}

bool hd_fabric_init(hd_fabric *fabric, hd_fabric_shape shape, hd_arena *arena)
{
    size_t cus = shape.cus;
    /* A CU sends at most one HD_MSG_RELEASED per unread block end, plus one per kernel. */
    size_t requests = shape.credits + 2 * (size_t)shape.completions + HD_MAX_KERNELS;
    *fabric = (hd_fabric){
        .shape = shape,
        .used_shards = shape.shards,
        .requests = make_rings(cus, requests, sizeof(hd_message), arena),
        .replies =
            make_rings(cus * shape.shards, hd_most_replies(shape), sizeof(hd_message), arena),
        .forwards = make_rings(shape.slices, HD_HOST_LINE / sizeof(hd_request_batch),
                               sizeof(hd_request_batch), arena),
        .forwarded = HD_ARENA_NEW(arena, hd_message, HD_BATCH_BUFFERS * hd_most_in_window(shape)),
        .translations = make_rings(cus, shape.translations, sizeof(hd_translation), arena),
        .packets = HD_ARENA_NEW(arena, hd_packet, cus * shape.credits),
        .cluster_starts = HD_ARENA_NEW(arena, hd_cluster_start, shape.latency),
    };
    for (uint32_t bytes = 0; bytes < HD_COUNT_OF(fabric->flits); bytes++)
        fabric->flits[bytes] = hd_max(hd_ceil_div(bytes, shape.flit_bytes), 1);
    return fabric->requests && fabric->replies && fabric->forwards && fabric->forwarded &&
           fabric->translations && fabric->packets && fabric->cluster_starts;
}

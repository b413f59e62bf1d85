/* host_prefetch.c: collects a CU's inbox, and brings the state that its step will touch back into
 * the host's caches. Missing on it one line after another would take several times as long as the
 * step. Only hd_port_collect affects results. */
#include "gpu/cu/lsu/tma/host_prefetch.h"
#include "exec/amd.h"
#include "gpu/cu/blocks.h"
#include "gpu/cu/cluster/host_prefetch.h"
#include "gpu/cu/fetch/fetch.h"
#include "gpu/cu/issue/issue.h"
#include "gpu/cu/port.h"
#include "gpu/cu/tensor/tensor.h"

static void host_prefetch_inbox(const hd_cu *cu, bool has_inbox)
{
    for (uint32_t shard = 0; has_inbox && shard < cu->fabric->used_shards; shard++)
        hd_host_prefetch_messages(hd_fabric_replies(cu->fabric, cu->index, shard));
    uint32_t count = 0;
    hd_host_prefetch(hd_port_inbox(cu, &count), HD_TWO_HOST_LINES);
}

static void host_prefetch_wave(const hd_cu *cu, const hd_cu_wave *wave)
{
    hd_host_prefetch(wave, cu->detailed ? sizeof *wave : HD_CU_WAVE_HOT_BYTES);
    hd_host_prefetch((const char *)wave + HD_CU_WAVE_BYTES, sizeof(hd_split));
}

/* Returns the slot of a kernel that starts a block before `end`, or HD_MAX_KERNELS. */
static uint8_t upcoming_kernel(const hd_cu *cu, hd_cycle end)
{
    uint32_t count = 0;
    const hd_message *inbox = hd_port_inbox(cu, &count);
    for (uint32_t i = 0; i < count && inbox[i].arrival < end; i++) {
        if (inbox[i].kind == HD_MSG_START_BLOCK)
            return inbox[i].kernel;
    }
    return HD_MAX_KERNELS;
}

/* A wave that will issue only pure ops in the step, of which it gets about `share`, needs just its
 * scoreboard. */
static void host_prefetch_registers(const hd_cu_wave *wave, uint64_t share)
{
    enum { FEW_ENTRIES = 48, ENTRIES_PER_OP = 16 };
    const hd_code *code = wave->wave.code;
    uint32_t pc = hd_min(wave->wave.splits->done_pc, code->program->op_count - 1);
    size_t board_bytes =
        hd_min(wave->board.entries, FEW_ENTRIES + ENTRIES_PER_OP * share) * sizeof(hd_ready_time);
    hd_host_prefetch(wave->board.ready, board_bytes);
    if (wave->board.uses_loading && wave->loads)
        hd_host_prefetch(hd_loading_lanes(&wave->board), board_bytes);
    if (wave->board.by_lane)
        hd_host_prefetch(hd_written_lanes(&wave->board), board_bytes);
    else if (wave->timed->pure_run[hd_min(wave->wave.splits->pc, code->program->op_count)] >
             2 * share)
        return;
    hd_host_prefetch(hd_block_of(wave), HD_TWO_HOST_LINES);
    if (wave->wave.used_joins) { /* its joins follow its splits */
        hd_host_prefetch((const char *)wave + HD_CU_WAVE_HOT_BYTES,
                         HD_CU_WAVE_BYTES - HD_CU_WAVE_HOT_BYTES);
        hd_host_prefetch(wave->wave.splits + (size_t)wave->wave.warps * HD_WARP_LANES, 1);
    }
    hd_host_prefetch(&wave->issue_steps[pc], HD_TWO_HOST_LINES);

    if (HD_UNLIKELY(code->products != NULL)) {
        hd_tensor_host_prefetch(wave, pc);
        return;
    }
    const char *frame = wave->wave.banks[0].base[HD_BANK_FRAME];
    size_t part_bytes = code->frame_part_bytes;
    HD_FOR_EACH_BIT (part, code->steps[pc].frame_ahead)
        hd_host_prefetch(frame + part * part_bytes, HD_TWO_HOST_LINES);
}

static void host_prefetch_shared(const hd_cu *cu, const hd_cu_wave *wave)
{
    enum { MOST_BYTES = 4096 }; /* of a larger one, a step touches too little */
    uint32_t bytes = cu->kernels[wave->kernel].grid.shared_bytes;
    if (bytes <= MOST_BYTES)
        hd_host_prefetch((const char *)hd_block_of(wave) + HD_CU_BLOCK_BYTES, bytes);
}

/* A wave of AMD code issues only a few instructions in a step, so its registers are wanted only if
 * one of those will run the deferred arithmetic. */
static void host_prefetch_amd_wave(const hd_cu *cu, const hd_cu_wave *wave)
{
    enum { MOST_ENTRIES = 64, OPS_IN_A_STEP = 4, LOW_SCALARS = 32 };
    const hd_split *split = wave->wave.splits;
    const hd_code *code = wave->wave.code;
    size_t board_bytes = hd_min(wave->board.entries, MOST_ENTRIES) * sizeof(hd_ready_time);
    hd_host_prefetch(wave->board.ready, board_bytes);
    if (cu->fetcher)
        hd_fetch_host_prefetch_buffer(cu, wave->wave.slot);
    if (!wave->wave.live || wave->timed->pure_run[split->pc] > OPS_IN_A_STEP)
        return;
    if (wave->loads)
        hd_host_prefetch(hd_loading_lanes(&wave->board), board_bytes);
    hd_host_prefetch(wave->waits, HD_TWO_HOST_LINES);
    hd_host_prefetch(&wave->issue_steps[split->done_pc], HD_TWO_HOST_LINES);
    hd_host_prefetch(hd_amd_scalars(&wave->wave), LOW_SCALARS * sizeof(uint32_t));
    hd_host_prefetch(hd_amd_scalars(&wave->wave) + HD_AMD_VCC,
                     (HD_AMD_FIRST_SCALAR_TEMPORARY + 8 - HD_AMD_VCC) * sizeof(uint32_t) + 1);
    HD_FOR_EACH_BIT (part, code->steps[split->done_pc].frame_ahead) {
        for (unsigned half = 0; half < HD_MAX_WARPS; half++)
            hd_host_prefetch(wave->wave.banks[half].base[HD_BANK_FRAME] +
                                 part * code->frame_part_bytes,
                             HD_TWO_HOST_LINES);
    }
}

static void host_prefetch_operands(const hd_cu *cu, hd_cycle end)
{
    enum { MOST_TEMPORARY_BYTES = 2048 };
    uint64_t waves = cu->upcoming_waves, blocks_seen = 0;
    if (!waves)
        return;
    const hd_cu_wave *first = cu->waves[hd_first_bit(waves)];
    hd_host_prefetch(first->counters, HD_ICNT_FLITS * sizeof(uint64_t));
    hd_host_prefetch(first->wave.banks->base[HD_BANK_TEMPORARY],
                     hd_min(first->wave.code->temporary_bytes, MOST_TEMPORARY_BYTES));
    uint64_t share =
        hd_min(end - cu->now, UINT8_MAX) * cu->config->cu_schedulers / hd_count_bits(waves);
    HD_FOR_EACH_BIT (slot, waves) {
        const hd_cu_wave *wave = cu->waves[slot];
        if (HD_UNLIKELY(cu->detailed) && wave->waits) {
            host_prefetch_amd_wave(cu, wave);
            continue;
        }
        host_prefetch_registers(wave, share);
        if (!(blocks_seen >> wave->block & 1))
            host_prefetch_shared(cu, wave);
        blocks_seen |= hd_bit(wave->block);
    }
}

static void host_prefetch_detailed_counters(const uint64_t *counters)
{
    const unsigned busiest[] = {
        HD_SIMD_ISSUES,          HD_WAX_BLOCKS,         HD_LDS_INSTRUCTIONS,
        HD_FETCHES_DROPPED,      HD_ALL_LANES_LAST_BIN, HD_GLOBAL_LANES_LAST_BIN,
        HD_LOCAL_LANES_LAST_BIN, HD_LDS_PASSES_BINS,    HD_FETCHED_OPS_BINS};
    for (size_t i = 0; i < HD_COUNT_OF(busiest); i++)
        hd_host_prefetch(counters + busiest[i], 1);
}

/* What a detailed CU adds to each stage, after the plain one's. */
static HD_NOINLINE void host_prefetch_details(hd_cu *cu, unsigned stage, hd_cycle end)
{
    if (stage == 1) {
        hd_issue_host_prefetch_slots(cu);
        if (cu->fetcher)
            hd_host_prefetch(cu->fetcher, 1);
    }
    if (stage <= 3)
        hd_lsu_host_prefetch_queues(cu, stage, end);
    if (stage > 4 && cu->upcoming_waves)
        host_prefetch_detailed_counters(cu->waves[hd_first_bit(cu->upcoming_waves)]->counters);
}

void hd_cu_collect_and_prefetch(hd_cu *cu, unsigned stage, hd_cycle end, bool has_inbox)
{
    switch (stage) {
    case 0:
        hd_issue_host_prefetch(cu, offsetof(hd_cu, lsu) + HD_LSU_HOT_BYTES);
        break;
    case 1:
        host_prefetch_inbox(cu, has_inbox);
        break;
    case 2:
        if (has_inbox)
            hd_port_collect(cu);
        hd_lsu_host_prefetch_replies(cu, end);
        if (HD_UNLIKELY(hd_lsu_has_tma(cu)))
            hd_tma_host_prefetch_engine(cu);
        break;
    case 3:
        hd_lsu_host_prefetch_loads(cu);
        hd_lsu_host_prefetch_tags(cu);
        cu->upcoming_start = upcoming_kernel(cu, end);
        if (cu->upcoming_start < HD_MAX_KERNELS)
            hd_host_prefetch(&cu->blocks, offsetof(hd_blocks, block_buffers[HD_MAX_BLOCKS / 4]));
        if (HD_UNLIKELY(hd_lsu_has_tma(cu)))
            hd_tma_host_prefetch_replies(cu, end);
        break;
    case 4:
        cu->upcoming_waves =
            HD_UNLIKELY(cu->detailed)
                ? hd_issue_likely_waves(cu, end) | hd_lsu_host_prefetch_queues(cu, stage, end)
                : hd_issue_upcoming_waves(cu);
        cu->upcoming_waves = (cu->upcoming_waves | hd_lsu_host_prefetch_waiters(cu)) & cu->resident;
        HD_FOR_EACH_BIT (slot, cu->upcoming_waves)
            host_prefetch_wave(cu, cu->waves[slot]);
        if (cu->upcoming_start < HD_MAX_KERNELS)
            hd_blocks_host_prefetch_start(cu, cu->upcoming_start);
        break;
    default:
        hd_lsu_host_prefetch_results(cu);
        if (HD_UNLIKELY(hd_lsu_has_tma(cu)))
            hd_tma_host_prefetch_destinations(cu, end);
        host_prefetch_operands(cu, end);
    }
    if (stage && stage <= 3 && HD_UNLIKELY(hd_port_next_peer(cu) < end))
        hd_cluster_host_prefetch(cu, stage, end);
    if (stage > 3 && HD_UNLIKELY(cu->profile))
        hd_cu_profile_host_prefetch(cu, stage == HD_CU_STAGES - 1);
    if (stage && HD_UNLIKELY(cu->detailed))
        host_prefetch_details(cu, stage, end);
}

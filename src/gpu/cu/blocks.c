#include "gpu/cu/blocks.h"
#include "base/pages.h"
#include "exec/cluster.h"
#include "exec/tensor_memory.h"
#include "gpu/cu/fetch/fetch.h"
#include "gpu/cu/fetch/icache.h"
#include "gpu/cu/issue/issue.h"
#include "gpu/cu/port.h"
#include "gpu/cu/sub_cores.h"

void hd_blocks_advise_host(const hd_slot_buffer *buffer)
{
    enum { MOSTLY_STACK_BYTES = 512 << 10 }; /* more than registers or shared memory ever take */
    if (buffer->memory && buffer->bytes >= MOSTLY_STACK_BYTES)
        hd_pages_will_use_little(buffer->memory, buffer->bytes);
}

/* Grows the buffer if need be. The old memory stays in the arena, so growth is geometric to bound
 * the waste. */
static void *reserve(hd_cu *cu, hd_slot_buffer *buffer, size_t bytes)
{
    if (buffer->bytes < bytes) {
        buffer->bytes = hd_max(bytes, buffer->bytes + buffer->bytes / 2);
        buffer->memory = hd_arena_alloc(cu->arena, buffer->bytes, 1);
        hd_blocks_advise_host(buffer);
    }
    if (!buffer->memory)
        hd_cu_out_of_memory(cu);
    return buffer->memory;
}

static hd_cu_block *block_at(const hd_cu *cu, unsigned slot)
{
    return cu->blocks.block_buffers[slot].memory;
}

/* The splits come straight after the wave, so they can be prefetched with it. Then come its
 * registers, and then its scoreboard. */
static size_t board_offset(const hd_cu *cu, const hd_grid *grid)
{
    return HD_CU_WAVE_BYTES + hd_wave_bytes(grid, cu->config->cu_lanes / HD_WARP_LANES);
}

void hd_blocks_host_prefetch_start(const hd_cu *cu, unsigned kernel)
{
    enum { MOST_BYTES = 768 };
    const hd_cu_kernel *running = &cu->kernels[kernel];
    const hd_slot_buffer *code_lines = &cu->per_kernel[kernel].code_lines;
    hd_host_prefetch(code_lines->memory, hd_min(code_lines->bytes, MOST_BYTES));
    const hd_cu_block *block =
        ~cu->blocks.used ? block_at(cu, hd_first_bit(~cu->blocks.used)) : NULL;
    if (block)
        hd_host_prefetch(block, 2 * (size_t)HD_TWO_HOST_LINES);
    size_t board_start = board_offset(cu, &running->grid);
    size_t board_bytes = hd_min(running->timed->entries * sizeof(hd_ready_time), MOST_BYTES);
    uint64_t slots = ~cu->resident & hd_low_bits(cu->config->cu_waves);
    for (uint32_t left = 2 * running->grid.warps; left && slots; left--, slots &= slots - 1) {
        const hd_slot_buffer *buffer = &cu->blocks.wave_buffers[hd_first_bit(slots)];
        if (buffer->bytes <= board_start)
            continue;
        hd_host_prefetch(buffer->memory, HD_CU_WAVE_BYTES + sizeof(hd_split));
        hd_host_prefetch((const char *)buffer->memory + board_start, board_bytes);
    }
}

static void start_wave(hd_cu *cu, unsigned kernel, unsigned block_slot, unsigned first_warp,
                       unsigned slot)
{
    const hd_cu_kernel *running = &cu->kernels[kernel];
    unsigned warps = cu->config->cu_lanes / HD_WARP_LANES;
    size_t board_start = board_offset(cu, &running->grid);
    size_t board_end = board_start + hd_scoreboard_bytes(running->timed->entries);
    size_t copy_bytes = hd_has_copies(running->timed) ? sizeof(hd_copy_queue) : 0;
    size_t wait_bytes = running->grid.code->parts ? sizeof(hd_wait_counters) : 0;
    hd_cu_wave *wave =
        reserve(cu, &cu->blocks.wave_buffers[slot], board_end + copy_bytes + wait_bytes);
    if (!wave)
        return;

    *wave = (hd_cu_wave){
        .ops = running->timed->ops,
        .slots_end = cu->now + 1,
        .counters = hd_cu_count(cu, kernel),
        .fetch_watch = running->misses_code ? 0 : UINT32_MAX,
        .kernel = kernel,
        .block = block_slot,
        .scheduler = slot % cu->config->cu_schedulers,
        .place = hd_place_of(slot, cu->config->cu_schedulers),
        .issue_steps = cu->per_kernel[kernel].issue_steps.memory,
        .metering_cu = cu->config->power_enabled ? cu : NULL,
        .timed = running->timed,
        .started = cu->now,
    };
    if (copy_bytes)
        wave->copies = memset((char *)wave + board_end, 0, offsetof(hd_copy_queue, ring));
    if (wait_bytes)
        wave->waits = memset((char *)wave + board_end + copy_bytes, 0, wait_bytes);
    hd_cu_block *block = block_at(cu, block_slot);
    hd_scoreboard_init(&wave->board, running->timed->entries, (char *)wave + board_start);
    hd_wave_start(&wave->wave, &block->block, first_warp, warps, slot,
                  (char *)wave + HD_CU_WAVE_BYTES);
    size_t temporary_bytes = running->grid.code->temporary_bytes;
    for (unsigned warp = 0; temporary_bytes && warp < warps; warp++)
        wave->wave.banks[warp].base[HD_BANK_TEMPORARY] =
            (char *)cu->per_kernel[kernel].temporaries.memory + warp * temporary_bytes;
    wave->exec_lanes = hd_count_bits(wave->wave.live);
    hd_cycle first_issue = hd_max(cu->now, cu->blocks.launch_free);
    cu->blocks.launch_free = first_issue + cu->config->gpu_wave_interval;
    wave->wave.splits[0].ready = hd_ready_at(first_issue, HD_STALL_DEPENDENCY);
    block->waves++;
    cu->per_kernel[kernel].live_waves++;
    cu->per_kernel[kernel].start_sum += cu->now;
    wave->counters[HD_WAVES]++;
    cu->waves[slot] = wave;
    cu->resident |= hd_bit(slot);
    HD_CU_TRACE(cu, DISPATCH, "wave %u starts on sub-core %u with %u lanes", slot, wave->scheduler,
                hd_count_bits(wave->wave.live));
    hd_issue_add_wave(cu, wave);
    if (cu->fetcher)
        hd_fetch_flush(cu, wave);
    hd_issue_reschedule(cu, wave);
}

/* Gets the CU ready for its first block of a kernel. Returns false on no memory. */
static bool start_kernel(hd_cu *cu, unsigned kernel, uint32_t number)
{
    const hd_cu_kernel *running = &cu->kernels[kernel];
    number -= number % hd_max(running->grid.cluster_blocks, 1); /* a cluster starts as one */
    if (number < cu->config->gpu_cus)
        cu->blocks.launch_free = hd_max(cu->blocks.launch_free,
                                        cu->now + (hd_cycle)number * cu->config->gpu_cu_interval);
    if (!cu->blocks.active) /* so that a kernel alone on the GPU always starts alike */
        cu->blocks.next_sub_core = 0;
    size_t temporary_bytes = (size_t)running->grid.code->temporary_bytes * HD_MAX_WARPS;
    if (temporary_bytes && !reserve(cu, &cu->per_kernel[kernel].temporaries, temporary_bytes))
        return false;
    if (!running->misses_code)
        return true;
    void *lines = reserve(cu, &cu->per_kernel[kernel].code_lines, hd_icache_bytes(running));
    if (lines)
        memset(lines, 0, hd_icache_bytes(running));
    return lines != NULL;
}

hd_block *hd_blocks_start(hd_cu *cu, unsigned kernel, uint32_t number)
{
    const hd_grid *grid = &cu->kernels[kernel].grid;
    hd_kernel_state *state = &cu->per_kernel[kernel];
    if (state->grid_id != grid->id || cu->config->gpu_block_fences == HD_BLOCK_FENCES_BOTH) {
        hd_lsu_acquire(cu, cu->kernels[kernel].carve_bytes, state->grid_id != grid->id);
        state->counters[HD_ACQUIRES]++;
        HD_CU_TRACE(cu, SYNC, "block %u acquires", number);
    }
    if (state->grid_id != grid->id && !start_kernel(cu, kernel, number))
        return NULL;
    state->grid_id = grid->id;
    if (!state->blocks++)
        state->active_since = cu->now;
    if (!cu->blocks.active++)
        cu->blocks.active_since = cu->now;
    state->counters[HD_BLOCKS]++;
    cu->effects.progressed = true;

    unsigned slot = hd_first_bit(~cu->blocks.used);
    hd_cu_block *block = reserve(cu, &cu->blocks.block_buffers[slot],
                                 HD_CU_BLOCK_BYTES + hd_block_memory_bytes(grid));
    size_t step_bytes = (grid->code->program->op_count + 1) * sizeof(uint64_t);
    if (!reserve(cu, &state->issue_steps, step_bytes) || !block)
        return NULL;
    cu->blocks.used |= hd_bit(slot);
    block->waves = 0;
    block->age = cu->blocks.started++;
    hd_block_start(&block->block, grid, number, cu->index, (uint8_t *)block + HD_CU_BLOCK_BYTES);
    hd_cluster_join(&block->block, number);
    unsigned wave_warps = cu->config->cu_lanes / HD_WARP_LANES;
    unsigned turn = hd_first_sub_core(cu, hd_ceil_div(grid->warps, wave_warps));
    for (unsigned warp = 0; warp < grid->warps; warp += wave_warps)
        start_wave(cu, kernel, slot, warp, hd_free_wave_slot(cu, turn++));
    return &block->block;
}

static hd_release *release_number(hd_cu *cu, uint32_t number)
{
    return &cu->blocks.releases[number % HD_MAX_BLOCKS];
}

/* With gpu.block_fences, a block's last wave keeps its slot until the block's release has been
 * answered, and only then does the dispatcher hear that the block is complete. The L1 writes
 * through, so a release has nothing to flush: it waits for the CU's earlier stores. */
static void start_release(hd_cu *cu, const hd_cu_wave *wave)
{
    *release_number(cu, cu->blocks.releases_sent++) =
        (hd_release){.awaited_stores = hd_lsu_stores_sent(cu),
                     .due = cu->now + cu->config->global_request_latency,
                     .slot = wave->wave.slot,
                     .block = wave->block,
                     .kernel = wave->kernel};
    cu->blocks.releasing |= hd_bit(wave->wave.slot);
    wave->counters[HD_RELEASES]++;
    HD_CU_TRACE(cu, SYNC, "wave %u sends its block's release", wave->wave.slot);
}

hd_cycle hd_blocks_step(hd_cu *cu)
{
    hd_blocks *blocks = &cu->blocks;
    for (; blocks->releases_drained != blocks->releases_sent; blocks->releases_drained++) {
        hd_release *release = release_number(cu, blocks->releases_drained);
        if (!hd_lsu_stores_answered(cu, release->awaited_stores))
            break;
        release->due = hd_max(release->due, cu->now) + cu->config->gpu_release_cycles;
    }
    for (; blocks->releases_answered != blocks->releases_drained; blocks->releases_answered++) {
        const hd_release *release = release_number(cu, blocks->releases_answered);
        if (release->due > cu->now)
            return release->due;
        cu->blocks.releasing &= ~hd_bit(release->slot);
        cu->blocks.used &= ~hd_bit(release->block);
        HD_CU_TRACE(cu, SYNC, "the release of wave %u is answered", release->slot);
        hd_message completion = {
            .kind = HD_MSG_BLOCK_RETURNED, .kernel = release->kernel, .blocks = 1};
        hd_port_send(cu, completion, cu->now, 1);
    }
    return HD_NEVER;
}

/* Tells the dispatcher what has been freed. A block's resources are free as soon as it ends, but it
 * counts as complete only when all of its kernel's stores from this CU have been answered. */
static void report(hd_cu *cu, unsigned kernel, hd_message_kind kind)
{
    hd_kernel_state *state = &cu->per_kernel[kernel];
    uint32_t released = state->stores ? 0 : state->unreleased;
    state->unreleased -= released;
    state->counters[HD_RELEASES] += released;
    hd_port_send(cu, (hd_message){.kind = kind, .kernel = kernel, .blocks = released}, cu->now, 1);
}

void hd_blocks_retire_wave(hd_cu *cu, hd_cu_wave *wave)
{
    cu->resident &= ~hd_bit(wave->wave.slot);
    HD_CU_TRACE(cu, DISPATCH, "wave %u ends", wave->wave.slot);
    bool last = !--hd_block_of(wave)->waves;
    hd_kernel_state *state = &cu->per_kernel[wave->kernel];
    if (last && HD_UNLIKELY(cu->profile))
        hd_cu_profile_block(cu, wave);
    if (last && !--state->blocks)
        state->counters[HD_ACTIVE_CYCLES] += cu->now - state->active_since;
    if (last && !--cu->blocks.active)
        cu->blocks.active_cycles += cu->now - cu->blocks.active_since;
    if (cu->config->gpu_block_fences) {
        report(cu, wave->kernel, last ? HD_MSG_BLOCK_RETURNING : HD_MSG_WAVE_ENDED);
        if (last)
            start_release(cu, wave);
    } else if (last) {
        cu->blocks.used &= ~hd_bit(wave->block);
        state->unreleased++;
        report(cu, wave->kernel, HD_MSG_BLOCK_ENDED);
    }
}

void hd_blocks_store_done(hd_cu *cu, unsigned kernel)
{
    hd_kernel_state *state = &cu->per_kernel[kernel];
    if (!--state->stores && state->unreleased)
        report(cu, kernel, HD_MSG_RELEASED);
}

hd_cycle hd_cu_active_cycles(const hd_cu *cu, hd_cycle now)
{
    return cu->blocks.active_cycles + (cu->blocks.active ? now - cu->blocks.active_since : 0);
}

#include "gpu/cu/serialize.h"

#include "exec/serialize.h"
#include "gpu/cu/blocks.h"
#include "gpu/cu/cluster/network.h"
#include "gpu/cu/hooks.h"
#include "gpu/policy/serialize.h"

void hd_serialize_timed_code(hd_archive *archive, const hd_timed_code *timed, uint32_t op_count)
{
    hd_serialize_place(archive, timed->ops, op_count * sizeof *timed->ops);
}

/* Allocates the buffer when restoring. Returns false if it is empty. */
static bool make_buffer(hd_archive *archive, hd_slot_buffer *buffer, hd_arena *arena)
{
    buffer->bytes = hd_serialize_number(archive, buffer->bytes);
    if (!hd_serialize_made(archive, &buffer->memory, buffer->bytes, arena))
        return false;
    if (archive->restoring)
        hd_blocks_advise_host(buffer);
    return true;
}

/* Serializes the buffer but for its header, which the caller does. Returns NULL if it is empty. */
static void *serialize_buffer(hd_archive *archive, hd_slot_buffer *buffer, size_t header_bytes,
                              hd_arena *arena)
{
    if (!make_buffer(archive, buffer, arena))
        return NULL;
    hd_serialize_bytes(archive, (char *)buffer->memory + header_bytes,
                       buffer->bytes - header_bytes);
    return buffer->memory;
}

static void serialize_residents(hd_archive *archive, hd_cu *cu, hd_arena *arena)
{
    HD_FOR_EACH_BIT (slot, cu->resident) {
        hd_slot_buffer *buffer = &cu->blocks.wave_buffers[slot];
        if (!make_buffer(archive, buffer, arena))
            continue;
        hd_cu_wave *wave = buffer->memory;
        hd_serialize_wave_memory(archive, &wave->wave, (char *)(wave + 1),
                                 buffer->bytes - sizeof *wave);
        HD_SERIALIZE(archive, wave, HD_POINTER(wave->ops), HD_POINTER(wave->next),
                     HD_POINTER(wave->counters), HD_POINTER(wave->board.ready),
                     HD_WAVE_POINTERS(wave->wave), HD_POINTER(wave->issue_steps),
                     HD_POINTER(wave->metering_cu), HD_POINTER(wave->timed),
                     HD_POINTER(wave->copies), HD_POINTER(wave->waits));
    }
    HD_FOR_EACH_BIT (slot, cu->blocks.used) {
        hd_cu_block *block =
            serialize_buffer(archive, &cu->blocks.block_buffers[slot], sizeof *block, arena);
        if (block)
            HD_SERIALIZE(archive, block, HD_BLOCK_POINTERS(block->block));
    }
}

static void serialize_kernel_state(hd_archive *archive, const hd_cu *cu, hd_kernel_state *state,
                                   hd_arena *arena)
{
    HD_SERIALIZE(archive, state, HD_SKIP(state->counters), HD_SKIP(state->issue_steps),
                 HD_SKIP(state->code_lines), HD_SKIP(state->temporaries), HD_SKIP(state->activity));
    HD_SERIALIZE_ITEMS(archive, state->counters, hd_cu_counter_count(cu->config));
    HD_SERIALIZE_ITEMS(archive, state->activity, state->activity != NULL);
    serialize_buffer(archive, &state->issue_steps, 0, arena);
    serialize_buffer(archive, &state->code_lines, 0, arena);
    make_buffer(archive, &state->temporaries, arena); /* its values are dead between steps */
}

void hd_serialize_cu(hd_archive *archive, hd_cu *cu, hd_arena *arena)
{
    HD_SERIALIZE(archive, cu, HD_DANGLING_POINTER(cu->waves),
                 HD_POINTER(cu->effects.strays.first.grid),
                 /* These are unset: a stray access has no cause, and a fault ends the run */
                 HD_SKIP(cu->effects.strays.first.cause), HD_SKIP(cu->effects.fault),
                 /* Set at creation, or specific to the host */
                 HD_SKIP(cu->config), HD_SKIP(cu->lanes), HD_SKIP(cu->fabric),
                 HD_SKIP(cu->allocations), HD_SKIP(cu->textures), HD_SKIP(cu->kernels),
                 HD_SKIP(cu->peers), HD_ISSUE_POINTERS(cu->issue), HD_SKIP(cu->outbox),
                 HD_SKIP(cu->arena), HD_SKIP(cu->trace), HD_SKIP(cu->profile),
                 /* Serialized below */
                 HD_SKIP(cu->per_kernel), HD_SKIP(cu->blocks.wave_buffers),
                 HD_SKIP(cu->blocks.block_buffers), HD_SKIP(cu->port.inbox), HD_SKIP(cu->lsu),
                 HD_SKIP(cu->fetcher), HD_SKIP(cu->hooks), HD_SKIP(cu->cluster));
    HD_SERIALIZE_ITEMS(archive, cu->port.inbox, cu->port.end);
    for (uint32_t kernel = 0; kernel < cu->config->gpu_concurrent_kernels; kernel++)
        serialize_kernel_state(archive, cu, &cu->per_kernel[kernel], arena);
    serialize_residents(archive, cu, arena);
    hd_serialize_lsu(archive, cu, arena);
    hd_serialize_network(archive, cu);
    if (cu->hooks)
        hd_serialize_hooks(archive, &cu->hooks->common);
    if (cu->fetcher)
        hd_serialize_fetcher(archive, cu);
}

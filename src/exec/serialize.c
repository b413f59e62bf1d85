#include "exec/serialize.h"

#include "exec/traffic.h"

#include "base/serialize.h"
#include "exec/amd.h"
#include "exec/local_memory.h"
#include "exec/strays.h"

void hd_serialize_code(hd_archive *archive, const hd_code *code)
{
    hd_serialize_place(archive, code->literals, 1); /* pointers lead only to their start */
}

void hd_serialize_wave_memory(hd_archive *archive, const hd_wave *wave, char *memory, size_t bytes)
{
    size_t gap = bytes, gap_end = bytes;
    if (!archive->restoring && wave->block->grid->local_bytes) {
        size_t start = (size_t)((char *)wave->local - memory);
        size_t lanes = (size_t)wave->warps * HD_WARP_LANES;
        gap = start + lanes * (wave->code->parts ? hd_amd_wave_of(wave)->scratch_stride
                                                 : *hd_local_reach(wave));
        gap_end = start + lanes * wave->block->grid->local_bytes;
    }
    gap = hd_serialize_number(archive, gap);
    gap_end = hd_serialize_number(archive, gap_end);
    hd_serialize_bytes(archive, memory, gap);
    hd_serialize_bytes(archive, memory + gap_end, bytes - gap_end);
}

/* Returns the size of the grid's one allocation, from its uniforms to the end of its constants. */
static size_t copied_bytes(const hd_grid *grid)
{
    size_t constant_bytes = grid->code->reads_constants ? grid->code->program->constant_bytes : 0;
    return (size_t)((char *)grid->constants - grid->uniforms) + hd_allotted_bytes(constant_bytes);
}

void hd_serialize_grid(hd_archive *archive, hd_grid *grid)
{
    size_t bytes = hd_serialize_number(archive, archive->restoring ? 0 : copied_bytes(grid));
    HD_SERIALIZE(archive, grid, HD_POINTER(grid->code), HD_TAIL_POINTER(grid->params),
                 HD_SKIP(grid->uniforms), HD_TAIL_POINTER(grid->constants),
                 HD_POINTER(grid->thread_ids), HD_SKIP(grid->traffic));
    hd_serialize_owned(archive, &grid->uniforms, bytes, NULL);
    if (!hd_serialize_made(archive, &grid->traffic, grid->cus * sizeof *grid->traffic, NULL))
        return;
    for (hd_cu_traffic *cu = grid->traffic; cu < grid->traffic + grid->cus; cu++) {
        cu->banks = (uint32_t)hd_serialize_number(archive, cu->banks);
        cu->used = hd_serialize_number(archive, cu->used);
        if (cu->used)
            hd_serialize_bytes(archive, &cu->counts, sizeof cu->counts);
    }
}

void hd_serialize_textures(hd_archive *archive, hd_textures *table)
{
    HD_SERIALIZE(archive, table, HD_SKIP(table->slots), HD_SKIP(table->free_handles));
    hd_serialize_range_tree(archive, &table->free_handles.holes);
    HD_SERIALIZE_LENGTH(archive, &table->slots);
    for (size_t i = 0; i < table->slots.count; i++) {
        hd_texture_slot *slot = &table->slots.items[i];
        HD_SERIALIZE(archive, slot, HD_SKIP(slot->texture));
        hd_serialize_owned(archive, &slot->texture, sizeof *slot->texture, NULL);
    }
}

#include "exec/allocations.h"

#include <string.h>

#include "base/bits.h"
#include "isa/address.h"

size_t hd_allocations_rank(const hd_allocations *table, uint64_t address)
{
    size_t low = 0;
    size_t high = table->sorted.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->sorted.items[middle].block.address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool hd_allocations_add(hd_allocations *table, hd_named_allocation added)
{
    if (!HD_ARRAY_RESERVE(&table->sorted, table->sorted.count + 1))
        return false;
    size_t rank = hd_allocations_rank(table, added.block.address);
    hd_named_allocation *place = &table->sorted.items[rank];
    memmove(place + 1, place, (table->sorted.count++ - rank) * sizeof *place);
    *place = added;
    return true;
}

bool hd_allocations_remove(hd_allocations *table, uint64_t address, hd_allocation *removed)
{
    size_t rank = hd_allocations_rank(table, address);
    hd_named_allocation *place = rank ? &table->sorted.items[rank - 1] : NULL;
    if (!place || place->block.address != address)
        return false;
    *removed = place->block;
    memmove(place, place + 1, (table->sorted.count-- - rank) * sizeof *place);
    table->frees++;
    return true;
}

const hd_named_allocation *hd_allocations_find(const hd_allocations *table, uint64_t address)
{
    const hd_named_allocation *nearest = hd_allocations_nearest(table, address);
    return nearest && address - nearest->block.address < nearest->block.bytes ? nearest : NULL;
}

const hd_named_allocation *hd_allocations_nearest(const hd_allocations *table, uint64_t address)
{
    size_t rank = hd_allocations_rank(table, address);
    const hd_named_allocation *below = rank ? &table->sorted.items[rank - 1] : NULL;
    const hd_named_allocation *above =
        rank < table->sorted.count ? &table->sorted.items[rank] : NULL;
    if (!below || !above)
        return below ? below : above;
    uint64_t below_end = below->block.address + below->block.bytes;
    return address < below_end || address - below_end < above->block.address - address ? below
                                                                                       : above;
}

uint64_t hd_allocations_from_host(const hd_allocations *table, uint64_t address)
{
    for (size_t i = hd_allocations_rank(table, HD_MAPPED_BASE); i < table->sorted.count; i++) {
        const hd_allocation *block = &table->sorted.items[i].block;
        uint64_t offset = address - table->sorted.items[i].host_address;
        if (offset < block->bytes)
            return block->address + offset;
    }
    return address;
}

hd_range hd_allocations_reach(const hd_allocations *table, uint64_t address)
{
    size_t rank = hd_allocations_rank(table, address);
    for (size_t i = rank ? rank - 1 : 0; i <= rank && i < table->sorted.count; i++) {
        const hd_allocation *block = &table->sorted.items[i].block;
        /* Beside mapped memory lies the rest of the host's, which is never in reach. */
        uint64_t granule = block->kind == HD_ALLOC_MAPPED ? 1 : table->granule;
        hd_range reach = {block->address / granule * granule,
                          hd_round_up(block->address + block->bytes, granule)};
        if (address >= reach.first && address < reach.end)
            return reach;
    }
    return (hd_range){0, 0};
}

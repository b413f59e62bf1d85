#include "memory/device_memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/error.h"
#include "base/pages.h"

enum {
    ALIGNMENT = 512,
    GUARD_BYTES = 512, /* after each allocation, so that a small overrun reaches no other */
};

static void init_region(hd_memory_region *region, uint64_t base, uint64_t bytes)
{
    *region = (hd_memory_region){.base = base, .bytes = bytes};
    hd_heap_give(&region->heap, (hd_range){base + HD_GPU_PAGE_BYTES, base + bytes});
}

void hd_device_memory_init(hd_device_memory *memory, const hd_config *config)
{
    uint64_t capacity = (uint64_t)config->gpu_memory_mib << 20;
    *memory = (hd_device_memory){
        .allocations.granule = config->gpu_bounds == HD_BOUNDS_PAGE ? HD_GPU_PAGE_BYTES : 1,
        .free_bytes = capacity,
    };
    /* More addresses than bytes, so that guards and holes do not use up the GPU's memory. */
    uint64_t addresses =
        hd_round_up(2 * capacity, HD_GPU_PAGE_BYTES) + 2 * (uint64_t)HD_GPU_PAGE_BYTES;
    init_region(&memory->device, HD_DEVICE_BASE,
                hd_min(addresses, HD_HOST_VISIBLE_BASE - HD_DEVICE_BASE));
    init_region(&memory->host_visible, HD_HOST_VISIBLE_BASE, HD_MAPPED_BASE - HD_HOST_VISIBLE_BASE);
    init_region(&memory->mapped, HD_MAPPED_BASE, HD_LOCAL_TRAFFIC_BASE - HD_MAPPED_BASE);
}

void hd_device_memory_release(hd_device_memory *memory)
{
    hd_memory_region *regions[] = {&memory->device, &memory->host_visible, &memory->mapped};
    for (size_t i = 0; i < HD_COUNT_OF(regions); i++) {
        hd_pages_release(regions[i]->host, regions[i]->bytes);
        free(regions[i]->heap.holes.items);
    }
    free(memory->allocations.sorted.items);
    hd_textures_release(&memory->textures);
    *memory = (hd_device_memory){0};
}

static hd_memory_region *region_for(hd_device_memory *memory, hd_alloc_kind kind)
{
    if (kind == HD_ALLOC_DEVICE)
        return &memory->device;
    return kind == HD_ALLOC_MAPPED ? &memory->mapped : &memory->host_visible;
}

static bool back_region(hd_memory_region *region, hd_alloc_kind kind, hd_error *err)
{
    if (region->host || kind == HD_ALLOC_MAPPED)
        return true;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): host and device must agree on these addresses */
    void *at = kind == HD_ALLOC_DEVICE ? NULL : (void *)(uintptr_t)region->base;
    region->host = hd_pages_reserve(at, region->bytes, true);
    return region->host || hd_fail(err, HD_ERR_HOST,
                                   "cannot reserve %" PRIu64 " MiB of address space for %s memory",
                                   region->bytes >> 20, at ? "managed and pinned" : "device");
}

static uint64_t charged_bytes(const hd_allocation *block)
{
    bool on_gpu = block->kind == HD_ALLOC_DEVICE || block->kind == HD_ALLOC_MANAGED;
    return on_gpu ? hd_round_up(block->bytes, ALIGNMENT) : 0;
}

/* Mapped memory keeps its place within a line, so that the host's alignment holds on the device. */
static uint64_t lead_bytes(const hd_allocation *block)
{
    return block->kind == HD_ALLOC_MAPPED ? (uintptr_t)block->host % HD_LINE_BYTES : 0;
}

static uint64_t footprint(const hd_allocation *block)
{
    return hd_round_up(lead_bytes(block) + block->bytes, ALIGNMENT) + GUARD_BYTES;
}

bool hd_device_memory_allocate(hd_device_memory *memory, hd_named_allocation *wanted,
                               uint64_t alignment, hd_error *err)
{
    hd_allocation *block = &wanted->block;
    hd_memory_region *region = region_for(memory, block->kind);
    if (!back_region(region, block->kind, err))
        return false;

    uint64_t start = 0;
    if (block->bytes < region->bytes && charged_bytes(block) <= memory->free_bytes)
        start = hd_heap_take(&region->heap, footprint(block), hd_max(alignment, ALIGNMENT));
    if (!start)
        return hd_fail(err, HD_ERR_DEVICE_MEMORY,
                       "cannot allocate %" PRIu64 " bytes: the GPU has %" PRIu64
                       " free (see gpu.memory_mib)",
                       block->bytes, memory->free_bytes);
    region->reached = hd_max(region->reached, start + footprint(block) - region->base);
    block->address = start + lead_bytes(block);
    if (block->kind != HD_ALLOC_MAPPED)
        block->host = region->host + (start - region->base);
    else
        wanted->host_address = (uintptr_t)block->host;
    if (!hd_allocations_add(&memory->allocations, *wanted))
        return hd_out_of_memory(err);
    memory->free_bytes -= charged_bytes(block);
    return true;
}

/* The bytes before a freed block in its first page, if the page now holds nothing. Clearing those
 * too gives the page back to the host, which a long run of queued frees would otherwise fill. */
static uint64_t free_lead_of_page(const hd_allocations *table, const hd_allocation *block)
{
    uint64_t lead = block->address % HD_GPU_PAGE_BYTES;
    size_t rank = hd_allocations_rank(table, block->address);
    const hd_allocation *below = rank ? &table->sorted.items[rank - 1].block : NULL;
    bool shared = below && below->address + below->bytes > block->address - lead;
    return shared || lead + footprint(block) < HD_GPU_PAGE_BYTES ? 0 : lead;
}

bool hd_device_memory_free(hd_device_memory *memory, uint64_t address, hd_error *err)
{
    hd_allocation block;
    if (!hd_allocations_remove(&memory->allocations, address, &block))
        return hd_fail(err, HD_ERR_NOT_FOUND, "no allocation starts at 0x%" PRIx64, address);
    uint64_t start = address - lead_bytes(&block);
    uint64_t before =
        block.kind == HD_ALLOC_MAPPED ? 0 : free_lead_of_page(&memory->allocations, &block);
    if (block.kind != HD_ALLOC_MAPPED)
        hd_pages_clear((uint8_t *)block.host - before, before + footprint(&block));
    if (block.kind != HD_ALLOC_DEVICE && memory->mirror)
        memory->mirror->clear(memory->mirror,
                              (hd_range){start - before, start + footprint(&block)});
    hd_heap_give(&region_for(memory, block.kind)->heap,
                 (hd_range){start, start + footprint(&block)});
    memory->free_bytes += charged_bytes(&block);
    return true;
}

uint8_t *hd_device_memory_range(const hd_device_memory *memory, uint64_t address, uint64_t bytes)
{
    const hd_named_allocation *found = hd_allocations_find(&memory->allocations, address);
    if (!found || bytes > found->block.bytes - (address - found->block.address))
        return NULL;
    return (uint8_t *)found->block.host + (address - found->block.address);
}

bool hd_device_memory_read(const hd_device_memory *memory, uint64_t address, void *to,
                           uint64_t bytes)
{
    if (!hd_device_memory_range(memory, address, bytes))
        return false;
    for (uint64_t done = 0; done < bytes;) {
        uint64_t offset = (address + done) % HD_LINE_BYTES;
        uint64_t part = hd_min(bytes - done, HD_LINE_BYTES - offset);
        memcpy((uint8_t *)to + done,
               hd_device_memory_line(memory, hd_line_of(address + done)) + offset, part);
        done += part;
    }
    return true;
}

static uint8_t *host_line(const hd_device_memory *memory, uint64_t address)
{
    if (address >= HD_LOCAL_TRAFFIC_BASE)
        return NULL;
    if (address < HD_MAPPED_BASE)
        return memory->host_visible.host + (address - HD_HOST_VISIBLE_BASE);
    size_t rank = hd_allocations_rank(&memory->allocations, address + HD_LINE_BYTES - 1);
    const hd_allocation *block = rank ? &memory->allocations.sorted.items[rank - 1].block : NULL;
    if (!block || address >= block->address + block->bytes)
        return NULL; /* unmapped since the CU checked it */
    return (uint8_t *)block->host + (int64_t)(address - block->address);
}

uint8_t *hd_device_memory_far_line(const hd_device_memory *memory, uint32_t line)
{
    uint64_t address = hd_line_address(line);
    uint8_t *bytes = host_line(memory, address);
    return bytes && memory->mirror ? memory->mirror->line(memory->mirror, address) : bytes;
}

const uint8_t *hd_device_memory_far_hint(const hd_device_memory *memory, uint32_t line)
{
    uint64_t address = hd_line_address(line);
    const uint8_t *bytes = host_line(memory, address);
    if (bytes && memory->mirror)
        memory->mirror->preload(memory->mirror, address);
    return bytes;
}

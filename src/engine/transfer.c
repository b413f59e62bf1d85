/* transfer.c: copies and fills. They take time on a link of their own, and move their bytes all at
 * once when they end. They do not compete with kernels for DRAM. */
#include <inttypes.h>

#include "engine/state.h"

typedef struct {
    hd_box box;
    bool on_device;
} place;

static bool is_empty(hd_extent extent)
{
    return !extent.bytes || !extent.rows || !extent.slices;
}

bool hd_span_of(hd_region region, hd_extent extent, uint64_t *span)
{
    uint64_t rows = 0;
    uint64_t slices = 0;
    return !__builtin_mul_overflow(extent.rows - 1, region.row_pitch, &rows) &&
           !__builtin_mul_overflow(extent.slices - 1, region.slice_pitch, &slices) &&
           !__builtin_add_overflow(rows, slices, span) &&
           !__builtin_add_overflow(*span, extent.bytes, span);
}

static bool locate(const hd_sim *sim, hd_region region, hd_extent extent, place *found,
                   hd_error *err)
{
    uint64_t span = 0;
    if (!hd_span_of(region, extent, &span) || span > INT64_MAX ||
        (extent.rows > 1 && region.row_pitch < extent.bytes) ||
        (extent.slices > 1 && region.slice_pitch / extent.rows < extent.bytes))
        return hd_fail(err, HD_ERR_ARGUMENT, "the extent does not fit the region's pitches");
    *found = (place){.box = {region.host, region.row_pitch, region.slice_pitch}};
    if (region.host)
        return true;

    found->box.first = hd_device_memory_range(&sim->memory, region.address, span);
    if (!found->box.first)
        return hd_fail(err, HD_ERR_ARGUMENT,
                       "%" PRIu64 " bytes at 0x%" PRIx64 " do not lie in one allocation", span,
                       region.address);
    hd_alloc_kind kind = hd_allocations_find(&sim->memory.allocations, region.address)->block.kind;
    found->on_device = kind == HD_ALLOC_DEVICE || kind == HD_ALLOC_MANAGED;
    return true;
}

static uint64_t total_bytes(hd_extent extent)
{
    return extent.bytes * extent.rows * extent.slices;
}

static hd_cycle duration_of(const hd_config *config, hd_link link, uint64_t bytes)
{
    uint64_t dram_mb_s =
        (uint64_t)config->l2_slices * config->dram_bus_bits / 8 * 2 * config->dram_clock_mhz;
    uint64_t mb_s = link == HD_LINK_ON_DEVICE ? dram_mb_s : config->gpu_host_link_mb_s;
    return config->gpu_copy_cycles + hd_ceil_div(bytes * config->gpu_clock_mhz, mb_s);
}

bool hd_stream_copy(hd_stream *stream, hd_region to, hd_region from, hd_extent extent,
                    bool snapshot, hd_error *err)
{
    place target;
    place source;
    if (is_empty(extent))
        return true;
    if (!locate(stream->sim, to, extent, &target, err) ||
        !locate(stream->sim, from, extent, &source, err))
        return false;
    uint64_t bytes = total_bytes(extent);
    snapshot = snapshot && from.host;
    hd_command *command = hd_command_create(HD_DO_TRANSFER, snapshot ? bytes : 0, err);
    if (!command)
        return false;
    if (snapshot) {
        hd_box packed = {command->payload, extent.bytes, extent.bytes * extent.rows};
        hd_transfer_do(&(hd_transfer){.to = packed, .from = source.box, .extent = extent});
        source.box = packed;
    }

    hd_link link = target.on_device ? HD_LINK_TO_DEVICE : HD_LINK_TO_HOST;
    if (target.on_device && source.on_device) {
        link = HD_LINK_ON_DEVICE;
        bytes *= 2; /* read, then written */
    }
    command->transfer = (hd_transfer){.to = target.box,
                                      .from = source.box,
                                      .address = target.on_device ? to.address : 0,
                                      .extent = extent,
                                      .link = link,
                                      .duration = duration_of(&stream->sim->config, link, bytes)};
    hd_stream_append(stream, command);
    return true;
}

bool hd_stream_fill(hd_stream *stream, hd_region to, hd_extent extent, uint32_t pattern,
                    uint32_t pattern_bytes, hd_error *err)
{
    place target;
    if (!hd_is_power_of_two(pattern_bytes) || pattern_bytes > sizeof pattern ||
        extent.bytes % pattern_bytes)
        return hd_fail(err, HD_ERR_ARGUMENT,
                       "a row must be a whole number of patterns of 1, 2 or 4 bytes");
    if (is_empty(extent))
        return true;
    if (!locate(stream->sim, to, extent, &target, err))
        return false;
    hd_command *command = hd_command_create(HD_DO_TRANSFER, 0, err);
    if (!command)
        return false;
    hd_link link = target.on_device ? HD_LINK_ON_DEVICE : HD_LINK_TO_HOST;
    command->transfer =
        (hd_transfer){.to = target.box,
                      .address = target.on_device ? to.address : 0,
                      .extent = extent,
                      .pattern = pattern,
                      .pattern_bytes = pattern_bytes,
                      .link = link,
                      .duration = duration_of(&stream->sim->config, link, total_bytes(extent))};
    hd_stream_append(stream, command);
    return true;
}

static uint8_t *row_of(hd_box box, uint64_t row, uint64_t slice)
{
    return box.first + row * box.row_pitch + slice * box.slice_pitch;
}

static void fill_row(uint8_t *row, const hd_transfer *fill)
{
    if (fill->pattern_bytes == 1) {
        memset(row, (uint8_t)fill->pattern, fill->extent.bytes);
        return;
    }
    memcpy(row, &fill->pattern, fill->pattern_bytes);
    for (uint64_t done = fill->pattern_bytes; done < fill->extent.bytes; done *= 2)
        memcpy(row + done, row, hd_min(done, fill->extent.bytes - done));
}

void hd_transfer_do(const hd_transfer *transfer)
{
    for (uint64_t slice = 0; slice < transfer->extent.slices; slice++) {
        for (uint64_t row = 0; row < transfer->extent.rows; row++) {
            uint8_t *to = row_of(transfer->to, row, slice);
            if (transfer->from.first)
                memmove(to, row_of(transfer->from, row, slice), transfer->extent.bytes);
            else
                fill_row(to, transfer);
        }
    }
}

void hd_transfer_warm(hd_sim *sim, const hd_transfer *transfer)
{
    for (uint64_t slice = 0; transfer->address && slice < transfer->extent.slices; slice++) {
        for (uint64_t row = 0; row < transfer->extent.rows; row++) {
            uint64_t offset = row_of(transfer->to, row, slice) - transfer->to.first;
            hd_warmth_add(&sim->gpu.warmth, hd_gpu_l2(&sim->gpu), transfer->address + offset,
                          transfer->extent.bytes);
        }
    }
}

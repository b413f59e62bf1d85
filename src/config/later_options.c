/* later_options.c: the options that the oldest files of version 1 lack, each with its value for a
 * GPU that has no such mechanism. */
#include "config/later_options.h"

#include "base/bits.h"

enum { WHOLE_GPU_OPTIONS = 100 }; /* a file with fewer lists its differences from the defaults */

static const struct {
    const char *key, *off;
} later[] = {
    {"gpu.cold_code_cycles", "0"},
    {"gpu.block_cycles", "0"},
    {"gpu.wave_interval", "0"},
    {"cu.f64_pipe", "own"},
    {"cu.guard_latency", "0"},
    {"cu.address_latency", "0"},
    {"cu.branch_cycles", "1"},
    {"cu.barrier_cycles", "0"},
    {"cu.fence_cycles", "0"},
    {"shared.dedicated_kib", "1024"},
    {"shared.conflict_latency", "0"},
    {"shared.interval", "0"},
    {"l1.miss_order", "any"},
    {"l1.tags", "1"},
    {"l1.pass_cycles", "1"},
    {"l1.interval", "0"},
    {"constant.interval", "1"},
    {"icnt.store_bytes", "0"},
    {"l2.read_bytes", "128"},
    {"l2.write_bytes", "128"},
    {"l2.far_latency", "0"},
    {"l2.copies", "bypass"},
    {"l2.flush", "never"},
    {"dram.refresh", "off"},
};

bool hd_settle_later_options(hd_config *config, const int lines[HD_OPTION_COUNT], hd_error *err)
{
    size_t given = 0, indices[HD_COUNT_OF(later)];
    for (size_t i = 0; i < HD_OPTION_COUNT; i++)
        given += lines[i] != 0;
    if (given < WHOLE_GPU_OPTIONS)
        return true;
    for (size_t i = 0; i < HD_COUNT_OF(later); i++) {
        if (!hd_option_find(config, later[i].key, &indices[i], err))
            return false;
        if (lines[indices[i]])
            return true;
    }
    for (size_t i = 0; i < HD_COUNT_OF(later); i++)
        if (!hd_option_parse(&hd_options[indices[i]], config, later[i].off, err))
            return false;
    return true;
}

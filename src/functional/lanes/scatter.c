/* scatter.c: stores whose lanes are not all side by side. They go by runs of those that are, such
 * as the rows of a tile. */
#include "functional/lanes/transfer.h"

void HD_SIMD(hd_ff_store_runs)(hd_writes *writes, unsigned span, const hd_ff_site *site,
                               const uint32_t *at, uint32_t lanes, const uint8_t *packed,
                               unsigned bytes)
{
    HD_ROW_ALIGNED uint32_t before[HD_WARP_LANES] = {0};
    memcpy(before + 1, at, (HD_WARP_LANES - 1) * sizeof *at);
    uint64_t following = lanes & lanes << 1 & HD_LANES_WHERE(at[lane] == before[lane] + bytes);
    HD_FOR_EACH_BIT (first, lanes & ~following) {
        unsigned count = 1 + hd_first_bit(~(following >> (first + 1)));
        hd_writes_add(writes, span, site->first + at[first], site->home + at[first],
                      packed + first * bytes, count * bytes);
    }
}

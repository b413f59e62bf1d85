/* profile.c: a CU's profile of its accesses and blocks. issue/causes.c has that of its issues. */
#include "gpu/cu/profile.h"

#include <stdlib.h>

#include "gpu/cu/issue/tallies.h"

_Static_assert((int)HD_MAX_BLOCKS <= (int)HD_MAX_WAVES, "open_span has room for each block slot");

void hd_cu_start_profile(hd_cu *cu, hd_cu_profile *profile)
{
    cu->profile = profile;
}

void hd_cu_profile_release(hd_cu_profile *profile)
{
    for (unsigned slot = 0; slot < HD_MAX_WAVES; slot++)
        free(profile->writers[slot].items);
    free(profile->spans.items);
}

/* How many distinct addresses the lanes of one line have. */
static uint32_t places_in(const hd_offsets *offsets, uint32_t lanes)
{
    if (offsets->dense || !(lanes & (lanes - 1)))
        return hd_count_bits(lanes);
    uint64_t low = 0, high = 0;
    HD_FOR_EACH_BIT (lane, lanes) {
        uint64_t bit = hd_bit(offsets->at[lane] % 64),
                 is_high = -(uint64_t)(offsets->at[lane] / 64);
        low |= bit & ~is_high;
        high |= bit & is_high;
    }
    return hd_count_bits(low) + hd_count_bits(high);
}

void hd_cu_profile_access(hd_cu *cu, const hd_coalesced *coalesced)
{
    const hd_access *access = &coalesced->access;
    hd_op_tally *tallies = hd_tallies_of(cu, access->wave);
    if (!tallies)
        return;
    tallies[access->pc].l1_passes += coalesced->lines.count - coalesced->joining;
    if (hd_op_table[access->op->code].traits & HD_TEXTURED)
        return;
    tallies[access->pc].requests++;
    /* Accesses are aligned, so two lanes have the same bytes or none in common. */
    uint64_t places = 0;
    for (uint32_t i = 0; i < coalesced->lines.count; i++) {
        places += places_in(&coalesced->lines.offsets, coalesced->lines.lines[i].lanes);
        tallies[access->pc].sectors += hd_sector_count(coalesced->lines.lines[i].sectors);
    }
    uint64_t bytes = access->only_timed ? hd_max(access->data.bytes, 4) : access->data.bytes;
    tallies[access->pc].least_sectors += hd_ceil_div(places * bytes, HD_SECTOR_BYTES);
}

void hd_cu_profile_block(hd_cu *cu, const hd_cu_wave *wave)
{
    hd_cu_profile *profile = cu->profile;
    const hd_block *block = wave->wave.block;
    uint32_t open = profile->open_span[wave->block];
    if (open > profile->single_spans && profile->spans.items[open - 1].launch == block->grid->id) {
        profile->spans.items[open - 1].end = cu->now;
        profile->spans.items[open - 1].blocks++;
        return;
    }
    hd_block_span span = {.launch = block->grid->id,
                          .start = hd_min(wave->started, cu->now),
                          .end = cu->now,
                          .index = {block->index[0], block->index[1], block->index[2]},
                          .blocks = 1,
                          .slot = wave->block};
    bool kept =
        profile->spans.count < 2 * profile->single_spans && HD_ARRAY_PUSH(&profile->spans, span);
    profile->open_span[wave->block] = kept ? profile->spans.count : 0;
    profile->dropped_blocks += !kept;
}

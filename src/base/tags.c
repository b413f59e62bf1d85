#include "base/tags.h"

#include <string.h>

bool hd_tags_init_noted(hd_tags *tags, uint32_t lines, uint32_t ways, size_t note_bytes,
                        hd_arena *arena)
{
    *tags = (hd_tags){.sets = lines / ways, .ways = ways};
    tags->ranks_at = hd_round_up(ways, HD_KEYS_AT_ONCE) * sizeof(uint32_t);
    tags->notes_at = tags->ranks_at + hd_round_up(ways, HD_RANKS_AT_ONCE);
    tags->set_bytes = hd_round_up(tags->notes_at + ways * note_bytes, HD_HOST_LINE);
    tags->bytes = hd_arena_alloc(arena, tags->sets, tags->set_bytes);
    return tags->bytes != NULL;
}

void hd_tags_clear(hd_tags *tags)
{
    if (tags->used)
        memset(tags->bytes, 0, (size_t)tags->sets * tags->set_bytes);
    tags->used = false;
}

/* l1.h: the sectored L1 data cache. It holds data, and may be stale. A line is allocated when it
 * misses; for each sector on its way, it notes which packet brings it. A fill whose note has gone
 * is neither installed nor joined, which is how stores, atomics and acquires overtake it. */
#pragma once

#include "msg/message.h"
#include "policy/replacer.h"

enum { HD_NO_FILL = 0 };

typedef struct {
    uint16_t fills[HD_SECTORS]; /* a packet's index plus one */
    uint16_t valid;
} hd_l1_line;

typedef struct {
    hd_tags tags;
    hd_replacer *replacer; /* NULL for LRU */
    hd_l1_line *lines;
    uint8_t (*data)[HD_LINE_BYTES];
} hd_l1;

static inline bool hd_l1_init(hd_l1 *l1, uint32_t kib, uint32_t ways, hd_arena *arena)
{
    if (!hd_tags_init(&l1->tags, kib * 1024 / HD_LINE_BYTES, ways, arena))
        return false;
    l1->lines = HD_ARENA_NEW(arena, hd_l1_line, hd_tags_slots(&l1->tags));
    l1->data = hd_arena_alloc(arena, hd_tags_slots(&l1->tags), HD_LINE_BYTES);
    return l1->lines && l1->data;
}

/* Empties it, and leaves it the sets that a kernel's shared memory does not take. */
void hd_l1_carve(hd_l1 *l1, const hd_config *config, uint64_t shared_bytes);

/* Returns the line's slot, or HD_NO_SLOT. */
static inline uint32_t hd_l1_find(const hd_l1 *l1, uint32_t line)
{
    uint32_t set = hd_tags_set(&l1->tags, line);
    uint32_t way = hd_tags_find(&l1->tags, set, line);
    return way == HD_NO_SLOT ? HD_NO_SLOT : hd_tags_slot(&l1->tags, set, way);
}

uint32_t hd_l1_use_by_policy(hd_l1 *l1, uint32_t line);

/* Finds or allocates the line, and makes it the most recently used. */
static HD_ALWAYS_INLINE uint32_t hd_l1_use(hd_l1 *l1, uint32_t line)
{
    if (HD_UNLIKELY(l1->replacer))
        return hd_l1_use_by_policy(l1, line);
    uint32_t set = hd_tags_set(&l1->tags, line);
    uint32_t way = hd_tags_find(&l1->tags, set, line);
    if (way == HD_NO_SLOT) {
        way = hd_tags_victim(&l1->tags, set);
        l1->lines[hd_tags_slot(&l1->tags, set, way)] = (hd_l1_line){0};
    }
    hd_tags_use(&l1->tags, set, way, line);
    return hd_tags_slot(&l1->tags, set, way);
}

static inline void hd_l1_note_fills(hd_l1_line *line, uint32_t sectors, uint16_t fill)
{
    for (unsigned sector = 0; sector < HD_SECTORS; sector++)
        line->fills[sector] = sectors >> sector & 1 ? fill : line->fills[sector];
}

/* The sectors that the given fill brings. */
static inline uint32_t hd_l1_sectors_of(const hd_l1_line *line, uint16_t fill)
{
    uint32_t sectors = 0;
    for (unsigned sector = 0; sector < HD_SECTORS; sector++)
        sectors |= (uint32_t)(line->fills[sector] == fill) << sector;
    return sectors;
}

static inline void hd_l1_evict(hd_l1 *l1, uint32_t line, uint32_t sectors)
{
    uint32_t slot = hd_l1_find(l1, line);
    if (slot == HD_NO_SLOT)
        return;
    l1->lines[slot].valid &= ~sectors;
    hd_l1_note_fills(&l1->lines[slot], sectors, HD_NO_FILL);
}

/* Applies a store to the sectors that are here, and returns those. It allocates nothing. */
static inline uint32_t hd_l1_update(hd_l1 *l1, const hd_packet *store)
{
    uint32_t slot = hd_l1_find(l1, store->line);
    if (slot == HD_NO_SLOT)
        return 0;
    if (l1->lines[slot].valid & store->sectors)
        hd_packet_store(store, l1->data[slot]);
    hd_l1_note_fills(&l1->lines[slot], store->sectors, HD_NO_FILL);
    return l1->lines[slot].valid;
}

static inline void hd_l1_fill(hd_l1 *l1, uint32_t slot, const hd_packet *reply)
{
    hd_l1_line *line = &l1->lines[slot];
    uint32_t sectors = hd_l1_sectors_of(line, reply->index + 1);
    hd_copy_sectors(l1->data[slot], reply->data, sectors);
    line->valid |= sectors;
    hd_l1_note_fills(line, sectors, HD_NO_FILL);
}

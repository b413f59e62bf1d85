/* keep.h: launches, waves and textures in an archive. */
#pragma once

#include "base/archive.h"
#include "exec/textures.h"
#include "exec/wave.h"

/* The members to list for a wave and a block, which are parts of larger structs. The memory that
 * hd_wave_start and hd_block_start were given is plain. */
#define HD_WAVE_LINKS(wave)                                                                     \
    HD_LINK((wave).splits), HD_LINK((wave).code), HD_LINK((wave).banks), HD_LINK((wave).block), \
        HD_LINK((wave).joins), HD_TAIL((wave).local)
#define HD_BLOCK_LINKS(block) \
    HD_LINK((block).grid), HD_TAIL((block).shared), HD_STALE((block).waves)

/* Code is made anew, so this only lets links point into it. */
void hd_keep_code(hd_archive *archive, const hd_code *code);

void hd_keep_grid(hd_archive *archive, hd_grid *grid); /* one that has started */
void hd_keep_textures(hd_archive *archive, hd_textures *table);

/* effect.h: what a request does to its line of memory, apart from any timing. */
#pragma once

#include "base/hash.h"
#include "msg/message.h"

void hd_take_write(hd_packet *packet, uint8_t *line, hd_cycle now, hd_batched_hash *hash,
                   bool *changed);

/* Does the request, and leaves the reply's data in the packet. A store or atomic enters the hash
 * with its cycle. *changed is set if a byte changes. line is NULL for local traffic. */
static HD_ALWAYS_INLINE void hd_take_effect(hd_packet *packet, uint8_t *line, hd_cycle now,
                                            hd_batched_hash *hash, bool *changed)
{
    if (line && packet->kind == HD_REQUEST_LOAD)
        hd_copy_sectors(packet->data, line, packet->sectors);
    else if (line)
        hd_take_write(packet, line, now, hash, changed);
}

#include "memory/effect.h"

#include "exec/access.h"
#include "exec/atomic.h"

/* What is hashed starts with this. */
typedef struct {
    uint64_t cycle;
    uint32_t line;
    uint8_t kind, atomic, type, count;
} heading;

_Static_assert(sizeof(heading) + HD_WARP_LANES + HD_LINE_BYTES <= HD_MOST_ITEM_BYTES, "room");

static uint8_t *append(uint8_t *record, const void *bytes, size_t count)
{
    memcpy(record, bytes, count);
    return record + count;
}

static void store(const hd_packet *packet, uint8_t *line, hd_cycle now, hd_batched_hash *hash,
                  bool *changed)
{
    uint8_t *start = hd_batched_room(hash);
    uint8_t *end =
        append(start, &(heading){now, packet->line, HD_REQUEST_STORE, 0, 0, 0}, sizeof(heading));
    end = append(end, packet->written, sizeof packet->written);
    HD_FOR_EACH_BIT (sector, packet->sectors)
        end = append(end, packet->data + sector * HD_SECTOR_BYTES, HD_SECTOR_BYTES);
    hd_batched_add(hash, (size_t)(end - start));

    for (unsigned byte = 0; !*changed && byte < HD_LINE_BYTES; byte++)
        *changed = packet->written[byte / 64] >> byte % 64 & 1 && line[byte] != packet->data[byte];
    hd_packet_store(packet, line);
}

static void update(hd_packet *packet, uint8_t *line, hd_cycle now, hd_batched_hash *hash,
                   bool *changed)
{
    heading head = {now,          packet->line,   HD_REQUEST_ATOMIC, packet->atomic,
                    packet->type, packet->updates};
    uint8_t *start = hd_batched_room(hash), *end = append(start, &head, sizeof head);
    end = append(end, packet->offsets, packet->updates);
    end = append(end, packet->data, (size_t)packet->updates * packet->cell_bytes);
    hd_batched_add(hash, (size_t)(end - start));

    unsigned bytes = hd_type_table[packet->type].bytes;
    for (size_t i = 0; i < packet->updates; i++) {
        uint8_t *cell = packet->data + i * packet->cell_bytes;
        uint8_t *target = line + packet->offsets[i];
        uint64_t old = hd_get_bytes(target, bytes);
        uint64_t value =
            hd_atomic_result(packet->atomic, packet->type, true, old, hd_get_bytes(cell, bytes),
                             hd_get_bytes(cell + packet->cell_bytes - bytes, bytes));
        if (value != old) { /* a failed swap must not overwrite what the host has just stored */
            hd_put_bytes(target, bytes, value);
            *changed = true;
        }
        hd_put_bytes(cell, bytes, old);
    }
}

void hd_take_write(hd_packet *packet, uint8_t *line, hd_cycle now, hd_batched_hash *hash,
                   bool *changed)
{
    if (packet->kind == HD_REQUEST_STORE)
        store(packet, line, now, hash, changed);
    else
        update(packet, line, now, hash, changed);
}

/* pool.c: data is cut where its own content says (a gear hash, as in Xia et al., FastCDC, USENIX
 * ATC 2016), so a stretch that repeats is cut alike wherever in a buffer it lies. */
#include "replay/pool.h"

#include <stdlib.h>

#include "base/bits.h"
#include "replay/format.h"

enum {
    SHORTEST_PIECE = 6 << 10, /* the search for a cut skips so much, which makes it cheap */
    CUT_BITS = 11,            /* and then goes on for 2 KiB, on average */
    LONGEST_PIECE = 32 << 10,
    SHORTEST_INDEXED = 64, /* zstd does better with less */
    FIRST_SLOTS = 1 << 10,
};

typedef struct {
    uint64_t offset, length, repeats;
} piece;

static uint64_t next_cut(const hd_data_pool *pool, const uint8_t *bytes, uint64_t count)
{
    uint64_t end = hd_min(count, LONGEST_PIECE), hash = UINT64_MAX;
    for (uint64_t at = SHORTEST_PIECE; at < end; at++) {
        hash = 2 * hash + pool->gears[bytes[at]];
        if (HD_UNLIKELY(hash < hd_bit(64 - CUT_BITS)))
            return at;
    }
    return end;
}

static hd_pool_slot *slot_for(hd_pool_slot *slots, size_t capacity, hd_wide_hash hash)
{
    for (size_t i = hash.low;; i++) {
        hd_pool_slot *slot = &slots[i & (capacity - 1)];
        if (!slot->end || (slot->hash.low == hash.low && slot->hash.high == hash.high))
            return slot;
    }
}

static bool make_room(hd_data_pool *pool)
{
    if (2 * pool->count < pool->capacity)
        return true;
    size_t capacity = hd_max(2 * pool->capacity, FIRST_SLOTS);
    hd_pool_slot *slots = calloc(capacity, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < pool->capacity; i++)
        if (pool->slots[i].end)
            *slot_for(slots, capacity, pool->slots[i].hash) = pool->slots[i];
    free(pool->slots);
    pool->slots = slots;
    pool->capacity = capacity;
    return true;
}

/* Returns where the bytes lie in the stream. With no memory for the index they are stored again. */
static uint64_t store_piece(hd_data_pool *pool, hd_writer *writer, const uint8_t *bytes,
                            uint64_t count)
{
    uint64_t offset = hd_writer_size(writer, HD_DATA_STREAM);
    if (count >= SHORTEST_INDEXED && make_room(pool)) {
        hd_wide_hash hash = hd_hash_bytes_wide(bytes, count);
        hd_pool_slot *slot = slot_for(pool->slots, pool->capacity, hash);
        if (slot->end)
            return slot->end - count;
        *slot = (hd_pool_slot){hash, offset + count};
        pool->count++;
    }
    hd_writer_put(writer, HD_DATA_STREAM, bytes, count);
    return offset;
}

void hd_data_pool_store(hd_data_pool *pool, hd_writer *writer, hd_record *record, const void *bytes,
                        uint64_t count)
{
    for (unsigned i = 0; !pool->gears[UINT8_MAX]; i++)
        pool->gears[i] = hd_hash_bytes(&i, sizeof i, 0);
    hd_record_add(record, count);
    piece last = {0};
    for (uint64_t done = 0; done < count && !hd_writer_failure(writer);) {
        const uint8_t *rest = (const uint8_t *)bytes + done;
        piece next = {.length = next_cut(pool, rest, count - done), .repeats = 1};
        next.offset = store_piece(pool, writer, rest, next.length);
        done += next.length;
        if (next.offset == last.offset && next.length == last.length) {
            last.repeats++;
        } else if (last.repeats == 1 && next.offset == last.offset + last.length) {
            last.length += next.length;
        } else {
            if (last.length)
                HD_RECORD_ADD(record, last.offset, last.length, last.repeats);
            last = next;
        }
    }
    if (last.length)
        HD_RECORD_ADD(record, last.offset, last.length, last.repeats);
}

hd_data_cursor hd_data_open(hd_reader *reader, hd_record *record)
{
    return (hd_data_cursor){.reader = reader, .record = record, .left = hd_record_take(record)};
}

bool hd_data_read(hd_data_cursor *cursor, void *bytes, uint64_t count, hd_error *err)
{
    if (count > cursor->left)
        return hd_reader_corrupt(cursor->reader, err, "a call has less data than it needs");
    cursor->left -= count;
    for (uint8_t *next = bytes; count;) {
        if (!cursor->repeats) {
            cursor->offset = hd_record_take(cursor->record);
            cursor->length = hd_record_take(cursor->record);
            cursor->repeats = hd_record_take(cursor->record);
            if (!cursor->length || !cursor->repeats)
                return hd_reader_corrupt(cursor->reader, err, "a call's data has an empty piece");
        }
        uint64_t part = hd_min(count, cursor->length - cursor->done);
        if (!hd_reader_get(cursor->reader, HD_DATA_STREAM, cursor->offset + cursor->done, next,
                           part, err))
            return false;
        next += part;
        count -= part;
        cursor->done = (cursor->done + part) % cursor->length;
        cursor->repeats -= !cursor->done;
    }
    return true;
}

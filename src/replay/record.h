/* record.h: the unit of a recording's streams: a kind, and fields that are numbers or texts. A
 * field that cannot be added or taken marks the record as broken, so that callers check once. */
#pragma once

#include "base/array.h"
#include "replay/container.h"

enum { HD_MOST_RECORD_BYTES = 32 << 20 };

typedef HD_ARRAY(uint8_t) hd_bytes;

/* A zeroed one is empty; free(fields.items) ends it. */
typedef struct {
    uint64_t kind;
    hd_bytes fields;
    size_t taken;
    bool broken;
} hd_record;

typedef struct {
    const char *start; /* in the record; does not end in NUL */
    size_t length;
} hd_record_text;

/* Empties it, and returns it. */
hd_record *hd_record_start(hd_record *record, uint64_t kind);
void hd_record_add(hd_record *record, uint64_t number);
void hd_record_add_all(hd_record *record, const uint64_t *numbers, size_t count);
void hd_record_add_text(hd_record *record, const void *text, size_t length);

#define HD_RECORD_ADD(record, ...)                             \
    hd_record_add_all(record, (const uint64_t[]){__VA_ARGS__}, \
                      sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* Appends it to a stream, or with `held` to those bytes. A broken one spoils the file. */
void hd_record_write(const hd_record *record, hd_writer *writer, unsigned stream, hd_bytes *held);

/* Reads the record at *offset, and moves that past it. */
bool hd_record_read(hd_record *record, hd_reader *reader, unsigned stream, uint64_t *offset,
                    hd_error *err);

/* Past the end these give 0 and an empty text. */
uint64_t hd_record_take(hd_record *record);
hd_record_text hd_record_take_text(hd_record *record);
/* A copy that ends in NUL, for the caller to free. NULL, with the record broken, on no memory. */
char *hd_record_take_string(hd_record *record);

static inline bool hd_record_has_more(const hd_record *record)
{
    return !record->broken && record->taken < record->fields.count;
}

/* source_file.h: reading the source files that PTX names. A recording may come from someone else,
 * and the page may go back to them, so only what looks like source is read. */
#pragma once

#include "base/arena.h"

enum { HD_MOST_SOURCE_BYTES = 8 << 20 };

typedef struct {
    const char *text; /* NULL if it was not read */
    size_t length;
    const char *refusal; /* why not, as "it is not a regular file" */
} hd_source_file;

hd_source_file hd_read_source_file(const char *path, hd_arena *arena);

#include "base/excerpt.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/bits.h"

static int by_number(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

bool hd_excerpt_take(hd_excerpt *excerpt, const char *text, size_t length, uint32_t *wanted,
                     size_t wanted_count, uint32_t reach, hd_arena *arena)
{
    qsort(wanted, wanted_count, sizeof *wanted, by_number);
    HD_ARRAY(hd_excerpt_line) lines = {0};
    bool ok = true;
    size_t next = 0;
    for (uint64_t at = 0, number = 1; ok && at < length && next < wanted_count; number++) {
        const char *newline = memchr(text + at, '\n', length - at);
        size_t end = newline ? (size_t)(newline - text) : length;
        if (number + reach >= wanted[next]) {
            size_t bytes = end - at - (end > at && text[end - 1] == '\r');
            char *copy = hd_arena_text(arena, text + at, hd_min(bytes, HD_EXCERPT_LINE_BYTES));
            ok = copy && HD_ARRAY_PUSH(&lines, (hd_excerpt_line){number, copy});
        }
        while (next < wanted_count && (uint64_t)wanted[next] + reach <= number)
            next++;
        at = end + 1;
    }
    hd_excerpt_line *kept = ok ? HD_ARENA_NEW(arena, hd_excerpt_line, lines.count + 1) : NULL;
    if (kept && lines.count)
        memcpy(kept, lines.items, lines.count * sizeof *kept);
    *excerpt = (hd_excerpt){kept, kept ? lines.count : 0};
    free(lines.items);
    return kept != NULL;
}

static int against_line(const void *key, const void *line)
{
    uint32_t a = *(const uint32_t *)key, b = ((const hd_excerpt_line *)line)->number;
    return (a > b) - (a < b);
}

const char *hd_excerpt_find(const hd_excerpt *excerpt, uint32_t number)
{
    const hd_excerpt_line *found = excerpt->count ? bsearch(&number, excerpt->lines, excerpt->count,
                                                            sizeof *found, against_line)
                                                  : NULL;
    return found ? found->text : NULL;
}

/* pages.h: zeroed memory in the host's units. Pages come straight from the kernel, and cost nothing
 * until they are touched. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { HD_HUGE_PAGE_BYTES = 2 << 20 };

/* Returns NULL on failure. If at is set, the memory lies exactly there. Huge pages save faults
 * and TLB misses, but take 2 MiB for each byte touched alone. */
void *hd_pages_reserve(void *at, size_t bytes, bool huge);
void hd_pages_release(void *pages, size_t bytes); /* NULL is allowed */

/* Zeroes any range of reserved memory, giving large ones back to the kernel. */
void hd_pages_clear(void *start, size_t bytes);

/* Whole cache lines, which share none with anything else, for free() to free. NULL on no memory. */
void *hd_zeroed_lines(size_t bytes);

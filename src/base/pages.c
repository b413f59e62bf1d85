#include "base/pages.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/bits.h"

static size_t to_huge_page(const void *pointer)
{
    return -(uintptr_t)pointer % HD_HUGE_PAGE_BYTES;
}

static char *map(void *at, size_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *pages = mmap(at, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (pages == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
        return NULL;
    if (at && pages != at) {
        munmap(pages, bytes);
        return NULL;
    }
    return pages;
}

static char *map_aligned(size_t bytes)
{
    char *pages = map(NULL, bytes + HD_HUGE_PAGE_BYTES);
    if (!pages)
        return NULL;
    size_t head = to_huge_page(pages);
    if (head)
        munmap(pages, head);
    munmap(pages + head + bytes, HD_HUGE_PAGE_BYTES - head);
    return pages + head;
}

void *hd_pages_reserve(void *at, size_t bytes, bool huge)
{
    bytes = hd_round_up(bytes, HD_HUGE_PAGE_BYTES);
    char *pages = at ? map(at, bytes) : map_aligned(bytes);
    if (pages) /* only advice, so failure is benign */
        madvise(pages, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return pages;
}

void hd_pages_release(void *pages, size_t bytes)
{
    if (pages)
        munmap(pages, hd_round_up(bytes, HD_HUGE_PAGE_BYTES));
}

void hd_pages_clear(void *start, size_t bytes)
{
    char *first = start;
    size_t head = hd_min(to_huge_page(first), bytes);
    size_t whole = (bytes - head) / HD_HUGE_PAGE_BYTES * HD_HUGE_PAGE_BYTES;
    if (whole && madvise(first + head, whole, MADV_DONTNEED) != 0)
        whole = 0;
    memset(first, 0, head);
    memset(first + head + whole, 0, bytes - head - whole);
}

void *hd_zeroed_lines(size_t bytes)
{
    bytes = hd_round_up(bytes, HD_HOST_LINE);
    void *memory = aligned_alloc(HD_HOST_LINE, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

/* debug.h: watching a simulator at work. None of this changes a result, and what it shows is the
 * same on any number of threads. Call these before the first hd_sim_run. */
#pragma once

#include <stdio.h>

#include "heddle/heddle.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    HD_TRACE_PORTS,
    HD_TRACE_TLB,
    HD_TRACE_PREFETCH,
    HD_TRACE_LDS,
    HD_TRACE_SYNC,
    HD_TRACE_DISPATCH,
} hd_trace_category;

/* As "tlb". NULL past the last. */
HD_API const char *hd_trace_category_name(unsigned category);

typedef struct {
    uint32_t categories; /* bit n for the category n */
    uint32_t first_cu, last_cu;
    uint64_t first_cycle, last_cycle;
} hd_trace_filter;

/* Writes a line for each event that passes the filter, in order of cycle. The caller owns out,
 * which must stay open while the simulator runs. The lines of coissue.debug, which otherwise go to
 * stderr, follow it and its ranges. */
HD_API void hd_sim_trace(hd_sim *sim, hd_trace_filter filter, FILE *out);

/* Gathers what hd_report_html and hd_report_timeline need, of the launches that start from now on.
 * The simulation is slower for it. Fails only on no memory. */
HD_API bool hd_sim_gather_profile(hd_sim *sim, hd_error *err);

/* Has each CU count its accesses to each page. Fails unless translation is on. */
HD_API bool hd_sim_count_pages(hd_sim *sim, hd_error *err);

typedef struct {
    uint64_t address; /* virtual, of the page's first byte */
    uint64_t wave_accesses, lane_accesses;
} hd_page_count;

/* Returns a CU's counts in order of address, for the caller to free, or NULL on failure. */
HD_API hd_page_count *hd_sim_page_counts(const hd_sim *sim, uint32_t cu, size_t *count,
                                         hd_error *err);

#ifdef __cplusplus
}
#endif

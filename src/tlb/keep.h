/* keep.h: a TLB and page counts in an archive. */
#pragma once

#include "base/archive.h"
#include "tlb/page_counts.h"
#include "tlb/tlb.h"

/* The members to list for a request, which its maker keeps. */
#define HD_TLB_REQUEST_LINKS(request) HD_LINK((request).next), HD_LINK((request).counters)

void hd_keep_tlb(hd_archive *archive, hd_tlb *tlb);
void hd_keep_page_counts(hd_archive *archive, hd_page_counts *table);

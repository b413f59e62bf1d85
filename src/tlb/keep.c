#include "tlb/keep.h"

#include "base/keep.h"

void hd_keep_tlb(hd_archive *archive, hd_tlb *tlb)
{
    HD_KEEP(archive, tlb, HD_APART(tlb->shape), HD_LINK(tlb->waiting), HD_APART(tlb->tags),
            HD_APART(tlb->prefetched), HD_APART(tlb->pages), HD_APART(tlb->slots));
    hd_keep_tags(archive, &tlb->tags);
    hd_keep_tags(archive, &tlb->pages);
    HD_KEEP_ITEMS(archive, tlb->prefetched, tlb->shape.entries);
    for (hd_tlb_slot *slot = tlb->slots; slot < tlb->slots + HD_MAX_LOOKUPS; slot++)
        HD_KEEP(archive, slot, HD_LINK(slot->members));
}

void hd_keep_page_counts(hd_archive *archive, hd_page_counts *table)
{
    HD_KEEP(archive, table, HD_APART(table->cells));
    hd_keep_owned(archive, &table->cells, table->capacity * sizeof *table->cells, NULL);
}

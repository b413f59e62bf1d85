/* run.c: runs a sequence of pure ops on one warp. */
#include "exec/cluster.h"
#include "exec/lanes/build.h"

static void fill_words(uint32_t *row, uint32_t value)
{
    HD_FOR_EACH_LANE (lane)
        row[lane] = value;
}

/* Bit 0, 1 or 2 of `parts` selects the lanes below each lane, the lane itself, or those above. */
static void fill_lane_masks(uint32_t *row, unsigned parts)
{
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane++) {
        uint32_t own = 1U << lane;
        uint32_t below = own - 1;
        row[lane] =
            (parts & 1 ? below : 0) | (parts & 2 ? own : 0) | (parts & 4 ? ~(below | own) : 0);
    }
}

static void read_special(uint32_t *row, const hd_wave *wave, unsigned warp, hd_special special)
{
    static const uint8_t mask_parts[] = {[HD_SPECIAL_LANEMASK_EQ] = 2,
                                         [HD_SPECIAL_LANEMASK_LT] = 1,
                                         [HD_SPECIAL_LANEMASK_LE] = 3,
                                         [HD_SPECIAL_LANEMASK_GT] = 4,
                                         [HD_SPECIAL_LANEMASK_GE] = 6};
    const hd_block *block = wave->block;
    switch (special) {
    case HD_SPECIAL_TID_X:
    case HD_SPECIAL_TID_Y:
    case HD_SPECIAL_TID_Z:
        memcpy(row, block->grid->thread_ids[wave->first_warp + warp][special - HD_SPECIAL_TID_X],
               HD_WARP_LANES * sizeof *row);
        break;
    case HD_SPECIAL_CTAID_X:
    case HD_SPECIAL_CTAID_Y:
    case HD_SPECIAL_CTAID_Z:
        fill_words(row, block->index[special - HD_SPECIAL_CTAID_X]);
        break;
    case HD_SPECIAL_LANEID:
        HD_FOR_EACH_LANE (lane)
            row[lane] = lane;
        break;
    case HD_SPECIAL_WARPID:
        fill_words(row, wave->slot * wave->warps + warp);
        break;
    case HD_SPECIAL_SMID:
        fill_words(row, block->cu);
        break;
    case HD_SPECIAL_CLUSTERID_X ... HD_SPECIAL_CLUSTER_CTARANK:
        fill_words(row, hd_cluster_special(block, special));
        break;
    default:
        fill_lane_masks(row, mask_parts[special]);
    }
}

static HD_ALWAYS_INLINE void compute(void *result, const hd_step *step, const hd_banks *banks,
                                     const hd_wave *wave, unsigned warp)
{
    if (HD_UNLIKELY(!step->alu)) {
        read_special(result, wave, warp, step->mods.variant);
        return;
    }
    step->alu(result, hd_row(banks, step->sources[0]), hd_row(banks, step->sources[1]),
              hd_row(banks, step->sources[2]), hd_row(banks, step->sources[3]), &step->mods);
}

void HD_SIMD(hd_run)(const hd_wave *wave, unsigned warp, uint32_t lanes, uint32_t pc, uint32_t end)
{
    const hd_banks *banks = &wave->banks[warp];
    /* Exited lanes may be overwritten, so a partial warp needs no masked write. */
    uint32_t live = hd_warp_lanes(wave->live, warp);
    const hd_step *last = wave->code->steps + end;

    for (const hd_step *step = wave->code->steps + pc; step < last; step++) {
        uint32_t active = hd_step_lanes(step, banks, lanes);
        void *result = hd_row(banks, step->result);
        if (HD_LIKELY(!(live & step->kept_lanes & ~active))) {
            compute(result, step, banks, wave, warp);
        } else if (active) {
            HD_ROW_ALIGNED uint64_t scratch[HD_WARP_LANES];
            compute(scratch, step, banks, wave, warp);
            if (step->result_class == HD_CLASS_WORD)
                hd_merge_words(result, (uint32_t *)scratch, active);
            else if (step->result_class == HD_CLASS_DOUBLE)
                hd_merge_doubles(result, scratch, active);
            else
                hd_merge_predicate(result, *(uint32_t *)scratch, active);
        }
    }
}

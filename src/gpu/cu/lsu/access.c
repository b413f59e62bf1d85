/* access.c: issues a memory op, by sending each warp's lanes to the unit for their space. */
#include "exec/traffic.h"
#include "gpu/cu/lsu/spaces.h"

/* Sends a load, store or atomic to the unit for its memory space. Surfaces do not come here. */
static HD_ALWAYS_INLINE void access_space(hd_cu *cu, hd_access *access, const hd_step *step)
{
    _Static_assert(HD_ROUTE_STORE - HD_ROUTE_LOAD == HD_REQUEST_STORE &&
                       HD_ROUTE_ATOMIC - HD_ROUTE_LOAD == HD_REQUEST_ATOMIC,
                   "in the same order");
    const hd_banks *banks = &access->wave->wave.banks[access->warp];
    access->kind = step->route - HD_ROUTE_LOAD;
    if (step->route == HD_ROUTE_ATOMIC && step->op->result_count)
        access->result = hd_row(banks, step->result);
    hd_find_elements(&access->data, step, banks);
    const void *addresses = hd_row(banks, step->sources[0]);
    if (step->space == HD_SPACE_GLOBAL || step->space == HD_SPACE_GENERIC)
        hd_lsu_access_global(cu, access, addresses);
    else if (step->space == HD_SPACE_SHARED)
        hd_access_shared(cu, access, addresses);
    else if (step->space == HD_SPACE_LOCAL)
        hd_lsu_access_local(cu, access, addresses);
    else
        hd_lsu_access_constant(cu, access, addresses, step->space == HD_SPACE_PARAM);
}

static HD_NOINLINE void access_otherwise(hd_cu *cu, hd_access *access, const hd_step *step)
{
    switch ((hd_route)step->route) {
    case HD_ROUTE_SHARED_OP:
        hd_lsu_shared_op(cu, access->wave, access->pc, access->warp, access->lanes);
        break;
    case HD_ROUTE_COPY:
    case HD_ROUTE_COPY_ARRIVE:
        hd_lsu_copy(cu, access, step);
        break;
    case HD_ROUTE_LOOKUP:
    case HD_ROUTE_QUERY:
    case HD_ROUTE_LOAD: /* these three come here only for a surface */
    case HD_ROUTE_STORE:
    case HD_ROUTE_ATOMIC:
        hd_lsu_texture(cu, access);
        break;
    case HD_NON_MEMORY_ROUTES:
        __builtin_unreachable();
    }
}

static HD_NOINLINE void access_warp(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, unsigned warp,
                                    uint32_t lanes)
{
    const hd_step *step = &wave->wave.code->steps[pc];
    hd_access own, *access = step->space == HD_SPACE_GLOBAL ? &cu->lsu.staging->access : &own;
    *access = (hd_access){.wave = wave,
                          .op = step->op,
                          .pc = pc,
                          .lanes = lanes,
                          .warp = warp,
                          .kernel = wave->kernel};
    if (HD_LIKELY(step->route >= HD_ROUTE_LOAD && step->space != HD_SPACE_TEXTURE))
        access_space(cu, access, step);
    else
        access_otherwise(cu, access, step);
}

static HD_NOINLINE void count_traffic(const hd_wave *wave, uint32_t pc, hd_lanes active)
{
    for (unsigned warp = 0; active; warp++, active >>= HD_WARP_LANES) {
        hd_part part = hd_part_of(wave, pc, warp, (uint32_t)active);
        if (part.lanes)
            hd_traffic_add(hd_traffic_of(wave->block->grid, wave->block->cu), &part);
    }
}

static HD_NOINLINE void access_wave(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, hd_lanes active)
{
    if (HD_UNLIKELY(cu->kernels[wave->kernel].grid.traffic != NULL))
        count_traffic(&wave->wave, pc, active);
    cu->lsu.spaces_used = 0;
    for (unsigned warp = 0; active; warp++, active >>= HD_WARP_LANES) {
        if ((uint32_t)active)
            access_warp(cu, wave, pc, warp, (uint32_t)active);
    }
    if (cu->lsu.lds)
        hd_lds_end_access(cu, wave);
    if (cu->lsu.pipeline && cu->lsu.spaces_used & HD_USED_GLOBAL) {
        hd_pipeline_enqueue(cu);
        hd_lsu_step(cu);
    }
}

/* The commonest shared access: a whole warp's load from nearby words, which takes one pass. */
static HD_NOINLINE void load_shared(hd_cu *cu, hd_cu_wave *wave, uint32_t pc)
{
    const hd_step *step = &wave->wave.code->steps[pc];
    if (!cu->lanes->try_load_near(step, wave->wave.banks, wave->wave.block)) {
        access_warp(cu, wave, pc, 0, UINT32_MAX);
        return;
    }
    wave->counters[HD_SHARED_ACCESSES]++;
    hd_end_shared_access(cu, wave, pc, step->op, UINT32_MAX, 1,
                         step->mods.count * sizeof(uint32_t));
}

void hd_lsu_issue(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, hd_lanes active)
{
    if (HD_UNLIKELY(cu->detailed || active - 1 >= UINT32_MAX ||
                    cu->kernels[wave->kernel].grid.traffic))
        access_wave(cu, wave, pc, active);
    else if (wave->ops[pc].loads_shared_words && active == UINT32_MAX)
        load_shared(cu, wave, pc);
    else
        access_warp(cu, wave, pc, 0, (uint32_t)active);
}

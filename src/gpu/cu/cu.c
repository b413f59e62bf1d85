/* cu.c: creating a CU, recording its fault, and inspecting it between windows. */
#include <stdlib.h>

#include "gpu/cu/alarms.h"
#include "gpu/cu/blocks.h"
#include "gpu/cu/fetch/fetch.h"
#include "gpu/cu/issue/issue.h"
#include "gpu/cu/port.h"

static bool make_kernel_states(hd_cu *cu, hd_arena *arena)
{
    size_t kernels = cu->config->gpu_concurrent_kernels, count = hd_cu_counter_count(cu->config);
    uint64_t *counters = HD_ARENA_NEW(arena, uint64_t, kernels * count);
    cu->per_kernel = HD_ARENA_NEW(arena, hd_kernel_state, kernels);
    bool metered = cu->config->power_enabled;
    hd_op_activity *activity = metered ? HD_ARENA_NEW(arena, hd_op_activity, kernels) : NULL;
    if (!counters || !cu->per_kernel || (metered && !activity))
        return false;
    for (size_t kernel = 0; kernel < kernels; kernel++) {
        cu->per_kernel[kernel].counters = counters + kernel * count;
        cu->per_kernel[kernel].activity = metered ? activity + kernel : NULL;
    }
    return true;
}

hd_cu *hd_cu_create(uint32_t index, hd_cu_context context, hd_arena *arena)
{
    hd_cu *cu = hd_arena_aligned(arena, sizeof *cu);
    if (!cu)
        return NULL;
    cu->index = index;
    cu->config = context.config;
    cu->lanes = hd_lane_build_for(context.simd);
    cu->fabric = context.fabric;
    cu->allocations = context.allocations;
    cu->textures = context.textures;
    cu->kernels = context.kernels;
    cu->peers = context.cus;
    cu->detailed = hd_is_detailed(context.config);
    cu->page_shift = hd_page_shift(context.config);
    cu->next = cu->next_event = cu->next_alarm = cu->stopped = HD_NEVER;
    for (hd_alarm alarm = 0; alarm < HD_ALARM_COUNT; alarm++)
        cu->alarms[alarm] = HD_NEVER;
    hd_issue_init(cu, context.policies, context.simd);
    bool made = make_kernel_states(cu, arena) && hd_port_init(cu, arena) &&
                hd_lsu_init(cu, context.policies, arena) &&
                (!cu->config->fetch_mode || hd_fetch_init(cu, arena));
    return made ? cu : NULL;
}

void hd_cu_release(hd_cu *cu)
{
    hd_page_counts_release(hd_cu_page_counts(cu));
    free(cu->trace.lines.items);
}

hd_cycle hd_cu_step(hd_cu *cu, hd_cycle end, hd_outbox *outbox, hd_arena *arena)
{
    cu->outbox = outbox;
    cu->arena = arena;
    hd_cu_find_next_event(cu);
    if (HD_LIKELY(!cu->effects.fault.status))
        cu->next = hd_issue_run_plain(cu, hd_min(cu->next, cu->next_event), end);
    return hd_cu_report_fault(cu) ? HD_NEVER : cu->next;
}

uint64_t *hd_cu_counters(hd_cu *cu, unsigned kernel)
{
    return hd_cu_count(cu, kernel);
}

hd_trace *hd_cu_trace(hd_cu *cu)
{
    return &cu->trace;
}

void hd_cu_finalize_stats(hd_cu *cu, hd_cycle now)
{
    HD_FOR_EACH_BIT (slot, cu->resident) {
        hd_cu_wave *wave = cu->waves[slot];
        for (unsigned i = 0; i < wave->wave.split_count; i++)
            hd_issue_catch_up(wave, &wave->wave.splits[i]);
    }
    for (unsigned kernel = 0; kernel < cu->config->gpu_concurrent_kernels; kernel++) {
        hd_kernel_state *state = &cu->per_kernel[kernel];
        state->counters[HD_WAVE_CYCLES] += hd_live_wave_cycles(state, now);
        if (state->blocks)
            state->counters[HD_ACTIVE_CYCLES] += now - state->active_since;
    }
}

void hd_cu_out_of_memory(hd_cu *cu)
{
    hd_raise(&cu->effects, (hd_fault){.status = HD_ERR_HOST, .cycle = cu->now});
    hd_cu_report_fault(cu);
}

const hd_fault *hd_cu_fault(const hd_cu *cu)
{
    return cu->effects.fault.status ? &cu->effects.fault : NULL;
}

hd_cycle hd_cu_stop_cycle(const hd_cu *cu)
{
    return cu->stopped;
}

hd_strays *hd_cu_strays(hd_cu *cu)
{
    return &cu->effects.strays;
}

hd_cu_progress hd_cu_check_progress(hd_cu *cu, bool changed)
{
    bool progressed = cu->effects.progressed;
    cu->effects.progressed = false;
    bool stuck = !hd_blocks_releasing(cu) && !cu->async_work;
    HD_FOR_EACH_BIT (slot, cu->resident) {
        hd_wave *wave = &cu->waves[slot]->wave;
        stuck &= (hd_wave_is_stuck(wave, progressed || changed) && wave->live) ||
                 hd_issue_is_held_back(cu, slot);
    }
    if (!hd_lsu_stays_stuck(cu, stuck && !progressed))
        return HD_CU_MOVING;
    return cu->resident ? HD_CU_STUCK : HD_CU_EMPTY;
}

const hd_wave *hd_cu_wave_at(const hd_cu *cu, unsigned slot)
{
    return cu->resident >> slot & 1 ? &cu->waves[slot]->wave : NULL;
}

/* activity.c: counts of what the CU has issued: the instruction mix, and the activity for power. */
#include "exec/amd.h"
#include "exec/mix.h"
#include "gpu/cu/reading.h"
#include "gpu/cu/state.h"

/* Adds the kernel's instruction mix to `counters`. Returns how many issue_steps it has used. */
static size_t add_mix(const hd_cu *cu, unsigned kernel, uint64_t *counters)
{
    const hd_kernel_state *state = &cu->per_kernel[kernel];
    /* The kernel may have blocks that have not arrived. */
    if (state->grid_id != cu->kernels[kernel].grid.id || !state->issue_steps.memory)
        return 0;

    const hd_labels *labels = cu->kernels[kernel].timed->labels;
    uint32_t ops = cu->kernels[kernel].grid.code->program->op_count;
    const uint64_t *steps = state->issue_steps.memory;
    uint64_t issues = 0;
    for (uint32_t pc = 0; pc < ops; pc++) {
        issues += steps[pc];
        if (issues)
            hd_count_mix(counters, labels[pc], issues);
    }
    return (size_t)ops + 1;
}

void hd_cu_end_kernel(hd_cu *cu, unsigned kernel)
{
    hd_kernel_state *state = &cu->per_kernel[kernel];
    if (state->activity)
        *state->activity = (hd_op_activity){0};
    size_t steps = add_mix(cu, kernel, state->counters);
    if (steps)
        memset(state->issue_steps.memory, 0, steps * sizeof(uint64_t));
}

void hd_cu_read_counted(const hd_cu *cu, unsigned kernel, uint64_t *counters)
{
    size_t count = hd_min(hd_cu_counter_count(cu->config), HD_COUNTER_COUNT);
    for (size_t i = 0; i < count; i++)
        counters[i] += cu->per_kernel[kernel].counters[i];
    add_mix(cu, kernel, counters);
}

static void add_deferred_ops(const hd_cu_wave *wave, const hd_split *split, uint64_t *counters)
{
    uint64_t issued = hd_instructions_between(wave->wave.code->program, split->done_pc, split->pc);
    counters[HD_WARP_INSTRUCTIONS] += issued;
    counters[HD_THREAD_INSTRUCTIONS] += issued * hd_count_bits(hd_issued_lanes(&wave->wave, split));
    for (uint32_t pc = split->done_pc; pc < split->pc; pc++)
        hd_count_mix(counters, wave->timed->labels[pc], 1);
}

void hd_cu_add_uncounted(const hd_cu *cu, unsigned kernel, hd_cycle now, uint64_t *counters)
{
    const hd_kernel_state *state = &cu->per_kernel[kernel];
    counters[HD_ACTIVE_CYCLES] += state->blocks ? now - state->active_since : 0;
    counters[HD_WAVE_CYCLES] += hd_live_wave_cycles(state, now);
    HD_FOR_EACH_BIT (slot, cu->resident) {
        const hd_cu_wave *wave = cu->waves[slot];
        if (wave->kernel != kernel)
            continue;
        for (unsigned i = 0; i < wave->wave.split_count; i++)
            add_deferred_ops(wave, &wave->wave.splits[i], counters);
    }
}

static void count_ops(hd_op_activity *ops, const hd_cu_wave *wave, const hd_split *split,
                      uint32_t end)
{
    const hd_labels *labels = wave->timed->labels;
    hd_activity_issue(ops, wave->metering_cu->config, labels + split->done_pc, labels + end,
                      hd_count_bits(hd_issued_lanes(&wave->wave, split)));
}

void hd_cu_meter_ops(const hd_cu_wave *wave, const hd_split *split, uint32_t end)
{
    count_ops(wave->metering_cu->per_kernel[wave->kernel].activity, wave, split, end);
}

static void read_counters(const hd_cu *cu, const hd_kernel_state *state, hd_cycle now,
                          hd_activity *activity)
{
    hd_activity_add_counters(activity, state->counters, hd_cu_counter_count(cu->config));
    activity->counters[HD_ACTIVE_CYCLES] += state->blocks ? now - state->active_since : 0;
}

/* Pure ops that have issued but not yet executed are counted here without executing them. Executing
 * them now would let splits merge sooner than they do with power off. */
void hd_cu_read_activity(const hd_cu *cu, unsigned kernel, hd_cycle now, hd_activity *activity)
{
    read_counters(cu, &cu->per_kernel[kernel], now, activity);
    hd_activity_add_ops(activity, cu->per_kernel[kernel].activity);
    HD_FOR_EACH_BIT (slot, cu->resident) {
        const hd_cu_wave *wave = cu->waves[slot];
        for (unsigned i = 0; wave->kernel == kernel && i < wave->wave.split_count; i++)
            count_ops(&activity->ops, wave, &wave->wave.splits[i], wave->wave.splits[i].pc);
    }
}

void hd_cu_read_profile(const hd_cu *cu, unsigned kernel, hd_cycle now, hd_activity *activity)
{
    read_counters(cu, &cu->per_kernel[kernel], now, activity);
    hd_activity_add_ops(activity, &cu->profile->activity[kernel]);
    activity->counters[HD_WAVE_CYCLES] += hd_live_wave_cycles(&cu->per_kernel[kernel], now);
}

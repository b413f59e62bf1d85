#include "gpu/stride.h"

_Static_assert((int)HD_LONGEST_STRIDE <= (int)HD_BATCH_BUFFERS, "the slices lag that far");
_Static_assert(HD_LONGEST_STRIDE - 1 <= HD_WINDOWS_AFTER_FAULT, "a fault cannot be foreseen");

/* Two windows are always safe. In a stride of three the kernel may end in the second window, and
 * the CUs have then gone too far. That does no harm if they are all idle by then, so it must be the
 * only kernel, and no hook or fetch unit may have prefetches under way. The dispatcher must also
 * answer as slowly as a slice, and the shared TLBs of detailed CUs may not. */
static uint32_t stride_windows(const hd_gpu *gpu)
{
    const hd_config *config = gpu->config;
    bool is_long =
        hd_count_bits(gpu->running) == 1 && !gpu->fabric.senders && !gpu->tpc_cus &&
        hd_min(config->gpu_block_cycles, config->cluster_cancel_latency) >= config->icnt_latency;
    return is_long ? HD_LONGEST_STRIDE : HD_SHORTEST_STRIDE;
}

typedef struct {
    hd_gpu *gpu;
    hd_workers *workers;
    hd_cycle earliest;        /* of any message or event that the phases have left */
    hd_cycle serial_earliest; /* and of those that the serial stage's last phase has */
} strides;

/* Tells the components of one kind that they have been sent messages. */
static void announce(hd_components *components, const hd_set *receivers)
{
    hd_set_unite(&components->has_inbox, receivers);
    hd_set_unite(&components->active, receivers);
}

/* Runs a phase that ends at `end`, passes on what it has sent, and returns its output. */
static hd_window_output *run_phase(strides *run, unsigned part, hd_cycle end)
{
    hd_gpu *gpu = run->gpu;
    hd_window_output *output = &gpu->threads[0].outputs[0];
    gpu->start = end - gpu->host.window;
    gpu->end = end;
    hd_workers_run_phase(run->workers, part);
    if (HD_UNLIKELY(!hd_set_empty(&output->outbox.to_peers))) /* each only to itself */
        hd_gpu_forward_to_peers(gpu, output, &(hd_set){0});
    announce(&gpu->components[HD_SLICES], &output->outbox.to_slices);
    announce(&gpu->components[HD_CUS], &output->outbox.to_cus);
    hd_set_unite(&gpu->senders, &output->outbox.from_cus);
    hd_set_unite(&gpu->translating, &output->outbox.to_tlbs);
    hd_set_unite(&gpu->needs_host, &output->outbox.needs_host);
    run->earliest = hd_min(run->earliest, output->outbox.earliest);
    return output;
}

/* Steps the serial stage through the window after the boundary *now, unless the kernel has ended.
 * Returns true if it has not ended then. */
static bool step_serial_stage(strides *run, hd_cycle *now)
{
    if (run->gpu->dispatcher.done)
        return false;
    *now += run->gpu->host.window;
    run->serial_earliest = run_phase(run, HD_SERIAL_PART, *now)->outbox.earliest;
    hd_set_clear(&run->gpu->senders);
    hd_set_clear(&run->gpu->translating);
    return !run->gpu->dispatcher.done;
}

static void step_all(strides *run, hd_component_kind kind, hd_cycle end)
{
    hd_components *components = &run->gpu->components[kind];
    if (hd_set_empty(&components->active))
        return;
    const hd_window_output *output = run_phase(run, 1U << kind, end);
    hd_set_clear(&components->has_inbox);
    hd_set_clear(&components->active);
    hd_set_unite(&components->active, &output->awake[kind]);
    if (kind == HD_CUS) /* they have emptied the rings of any other shards */
        hd_fabric_use_shards(&run->gpu->fabric, run->workers->shards);
}

/* Returns how many whole windows lie between the first fault and `end`; 0 if there is no fault. */
static uint32_t windows_after_fault(const hd_gpu *gpu, hd_cycle end)
{
    hd_cycle first = end - 1;
    HD_FOR_EACH_MEMBER (cu, &gpu->needs_host, 0, gpu->config->gpu_cus)
        first = hd_min(first, hd_cu_stop_cycle(gpu->cus[cu]));
    return (end - 1 - first) / gpu->host.window;
}

hd_cycle hd_gpu_stride(hd_gpu *gpu, hd_workers *workers, hd_cycle start, uint32_t most_windows,
                       uint32_t *after_fault)
{
    strides run = {gpu, workers, HD_NEVER, HD_NEVER};
    hd_cycle window = gpu->host.window, now = start;
    for (uint32_t left = most_windows;
         left >= HD_SHORTEST_STRIDE && step_serial_stage(&run, &now);) {
        uint32_t windows = hd_min(stride_windows(gpu), left);
        hd_cycle end = now + (windows - 1) * window;
        run.earliest = run.serial_earliest;
        step_all(&run, HD_SLICES, end - window);
        step_all(&run, HD_CUS, end);
        while (now < end && step_serial_stage(&run, &now))
            continue;
        bool goes_on = hd_set_empty(&gpu->needs_host) && run.earliest < now + window;
        left = goes_on ? left - windows : 0;
    }
    /* `earliest` also covers messages that have been dealt with since, so it may be too soon. That
     * would move the clock of an idle GPU, so at a kernel's end the components are asked afresh. */
    if (gpu->dispatcher.done)
        run.earliest = run.serial_earliest;
    step_all(&run, HD_SLICES, now);
    if (gpu->dispatcher.done)
        step_all(&run, HD_CUS, now);
    hd_workers_end_phases(workers, (now - start) / window);
    gpu->next = hd_max(run.earliest, now);
    *after_fault = windows_after_fault(gpu, now);
    return now;
}

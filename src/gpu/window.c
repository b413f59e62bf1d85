/* window.c: the GPU as a model that parallel/ can step, and the loop over its windows. */
#include "gpu/cu/cluster/network.h"
#include "gpu/stride.h"

_Static_assert((int)HD_CU_STAGES <= (int)HD_PREFETCH_DISTANCE &&
                   (int)HD_SLICE_STAGES <= (int)HD_PREFETCH_DISTANCE,
               "a work list has a count for each stage of prefetching");

static hd_cycle end_of(const hd_gpu *gpu, uint32_t window)
{
    return window ? gpu->overlap.windows[window % 2].end : gpu->end;
}

static const hd_components *components_in(const hd_gpu *gpu, uint32_t window,
                                          hd_component_kind kind)
{
    return window ? &gpu->overlap.windows[window % 2].components[kind] : &gpu->components[kind];
}

static hd_window_output *output_of(const hd_gpu *gpu, uint32_t window, uint32_t thread)
{
    return &gpu->threads[thread].outputs[window % 2];
}

static void assign(hd_set *to, const hd_set *from)
{
    hd_set_clear(to);
    hd_set_unite(to, from);
}

static void note_next(hd_window_output *own, hd_component_kind kind, uint32_t component,
                      hd_cycle next)
{
    own->outbox.earliest = hd_min(own->outbox.earliest, next);
    if (next != HD_NEVER)
        hd_set_add(&own->awake[kind], component);
}

/* The CUs of a TPC are stepped together, and the first of them stands for all in a work list. */
static uint32_t group_size(const hd_gpu *gpu, hd_component_kind kind)
{
    return kind == HD_CUS && gpu->tpc_cus ? gpu->tpc_cus : 1;
}

static void list_due(void *context, hd_work_list *list, uint32_t first, uint32_t end)
{
    const hd_gpu *gpu = context;
    const hd_components *components = components_in(gpu, list->window, list->kind);
    hd_window_output *own = output_of(gpu, list->window, list->thread);
    hd_cycle window_end = end_of(gpu, list->window);
    uint32_t group = group_size(gpu, list->kind);
    end = hd_min((end + group - 1) & -group, gpu->model.counts[list->kind]);
    HD_FOR_EACH_MEMBER (i, &components->active, (first + group - 1) & -group, end) {
        if (!hd_set_has(&components->has_inbox, i) && components->each[i].next >= window_end)
            note_next(own, list->kind, i, components->each[i].next);
        else if (!list->count || list->due[list->count - 1] != (i & -group))
            list->due[list->count++] = i & -group;
    }
}

/* A software pipeline of host prefetches, in which each stage follows pointers that the one before
 * fetched. The next component goes through the last stage, the one after it through the stage
 * before, and so on. One of the stages also collects the component's inbox. */
static inline void prefetch(const hd_gpu *gpu, hd_work_list *list, hd_component_kind kind)
{
    const hd_components *components = components_in(gpu, list->window, kind);
    hd_cycle window_end = end_of(gpu, list->window);
    uint32_t stages = kind == HD_CUS ? HD_CU_STAGES : HD_SLICE_STAGES,
             group = group_size(gpu, kind);
    for (uint32_t stage = 0; stage < stages; stage++) {
        uint32_t end = hd_min(list->count, list->stepped + stages - stage);
        for (; list->prefetched[stage] < end; list->prefetched[stage]++) {
            uint32_t first = list->due[list->prefetched[stage]];
            for (uint32_t i = first; i < hd_min(first + group, gpu->model.counts[kind]); i++) {
                bool has_inbox = hd_set_has(&components->has_inbox, i);
                if (kind == HD_CUS)
                    hd_cu_collect_and_prefetch(gpu->cus[i], stage, window_end, has_inbox);
                else
                    hd_slice_collect_and_prefetch(gpu->slices[i], stage, window_end, has_inbox);
            }
        }
    }
}

static void step_cus(void *context, hd_work_list *list)
{
    const hd_gpu *gpu = context;
    const hd_components *cus = &gpu->components[HD_CUS];
    hd_window_output *own = output_of(gpu, list->window, list->thread);
    hd_cycle window_end = end_of(gpu, list->window);
    hd_arena *arena = &gpu->threads[list->acting_as].arena;
    uint32_t first = list->due[list->stepped];
    prefetch(gpu, list, HD_CUS);
    if (!gpu->tpc_cus) {
        cus->each[first].next = hd_cu_step(gpu->cus[first], window_end, &own->outbox, arena);
        note_next(own, HD_CUS, first, cus->each[first].next);
        return;
    }
    hd_cycle next[HD_SET_CAPACITY];
    uint32_t count = hd_min(gpu->tpc_cus, gpu->model.counts[HD_CUS] - first);
    hd_tpc_step(gpu->cus + first, count, window_end, &own->outbox, arena, next);
    for (uint32_t i = 0; i < count; i++)
        note_next(own, HD_CUS, first + i, cus->each[first + i].next = next[i]);
}

static void step_slice(void *context, hd_work_list *list)
{
    const hd_gpu *gpu = context;
    hd_window_output *own = output_of(gpu, list->window, list->thread);
    hd_cycle window_end = end_of(gpu, list->window);
    uint32_t slice = list->due[list->stepped];
    prefetch(gpu, list, HD_SLICES);
    own->outbox.shard = list->acting_as;
    hd_cycle next =
        HD_UNLIKELY(gpu->config->l2_prefetcher)
            ? hd_slice_step_with_prefetches(gpu->slices[slice], window_end, &own->outbox)
            : hd_slice_step(gpu->slices[slice], window_end, &own->outbox);
    own->outbox.shard = list->thread;
    note_next(own, HD_SLICES, slice, gpu->components[HD_SLICES].each[slice].next = next);
}

static void move_set(hd_set *to, hd_set *from)
{
    assign(to, from);
    hd_set_clear(from);
}

static void step_serial_stage(void *context, uint32_t window)
{
    hd_gpu *gpu = context;
    hd_outbox *outbox = &output_of(gpu, window, 0)->outbox;
    hd_crossbar *crossbar = &gpu->crossbar;
    hd_cycle end = end_of(gpu, window), start = window ? end - gpu->host.window : gpu->start;
    if (window) {
        __auto_type last = &gpu->overlap.published[(window - 1) % 2];
        move_set(&gpu->senders, &last->from_cus);
        move_set(&gpu->translating, &last->to_tlbs);
        move_set(&gpu->needs_host, &last->needs_host);
    }
    hd_cycle next = hd_crossbar_step(crossbar, start, end, &gpu->senders, outbox);
    outbox->earliest = hd_min(outbox->earliest, next);
    hd_dispatcher_step(&gpu->dispatcher, end, crossbar->completions, crossbar->completion_count,
                       outbox);
    if (gpu->tlbs) {
        next = hd_shared_tlbs_step(gpu->tlbs, end, &gpu->translating, outbox);
        outbox->earliest = hd_min(outbox->earliest, next);
    }
}

#define FOR_EACH_SET(X) \
    X(outbox.to_peers)  \
    X(outbox.from_cus)  \
    X(outbox.to_slices) \
    X(outbox.to_cus) X(outbox.to_tlbs) X(outbox.needs_host) X(awake[HD_SLICES]) X(awake[HD_CUS])

static void clear_output(void *context, uint32_t window, uint32_t thread)
{
    hd_window_output *own = output_of(context, window, thread);
#define CLEAR(set) hd_set_clear(&own->set);
    FOR_EACH_SET(CLEAR)
    own->outbox.earliest = HD_NEVER;
}

static void merge_output(void *context, uint32_t window, uint32_t thread, uint32_t other)
{
    hd_window_output *to = output_of(context, window, thread);
    const hd_window_output *from = output_of(context, window, other);
#define PREFETCH(set) hd_host_prefetch(&from->set, 1);
    FOR_EACH_SET(PREFETCH)
#define UNITE(set) hd_set_unite(&to->set, &from->set);
    FOR_EACH_SET(UNITE)
    to->outbox.earliest = hd_min(to->outbox.earliest, from->outbox.earliest);
}

HD_NOINLINE void hd_gpu_forward_to_peers(const hd_gpu *gpu, hd_window_output *output,
                                         hd_set *receivers)
{
    HD_FOR_EACH_MEMBER (cu, &output->outbox.to_peers, 0, gpu->config->gpu_cus)
        hd_network_forward(gpu->cus[cu], receivers);
    hd_set_clear(&output->outbox.to_peers);
    HD_FOR_EACH_MEMBER (cu, receivers, 0, gpu->config->gpu_cus) {
        hd_cycle *next = &gpu->components[HD_CUS].each[cu].next;
        *next = hd_min(*next, hd_network_announce(gpu->cus[cu]));
        output->outbox.earliest = hd_min(output->outbox.earliest, *next);
        if (hd_cu_fault(gpu->cus[cu]))
            hd_set_add(&output->outbox.needs_host, cu);
    }
    hd_set_unite(&output->awake[HD_CUS], receivers);
}

static void unite_atomically(hd_set *set, const hd_set *other)
{
    HD_FOR_EACH_BIT (word, other->used)
        __atomic_fetch_or(&set->words[word], other->words[word], __ATOMIC_RELAXED);
    if (other->used)
        __atomic_fetch_or(&set->used, other->used, __ATOMIC_RELAXED);
}

static void publish_output(void *context, const hd_work_list *list)
{
    hd_gpu *gpu = context;
    hd_window_output *own = output_of(gpu, list->window, list->thread);
    __auto_type published = &gpu->overlap.published[list->window % 2];
    if (list->kind == HD_SLICES) {
        unite_atomically(&published->to_cus, &own->outbox.to_cus);
        return;
    }
    if (HD_UNLIKELY(!hd_set_empty(&own->outbox.to_peers))) /* without clusters, each to itself */
        hd_gpu_forward_to_peers(gpu, own, &(hd_set){0});
    unite_atomically(&published->from_cus, &own->outbox.from_cus);
    unite_atomically(&published->to_tlbs, &own->outbox.to_tlbs);
    unite_atomically(&published->needs_host, &own->outbox.needs_host);
}

static bool open_window(void *context, uint32_t window)
{
    hd_gpu *gpu = context;
    if (gpu->dispatcher.done || !hd_set_empty(&gpu->needs_host))
        return false;
    const hd_outbox *serial = &output_of(gpu, window - 1, 0)->outbox;
    __auto_type next = &gpu->overlap.windows[window % 2];
    next->end = end_of(gpu, window - 1) + gpu->host.window;
    assign(&next->components[HD_SLICES].has_inbox, &serial->to_slices);
    move_set(&next->components[HD_CUS].has_inbox, &gpu->overlap.published[(window - 1) % 2].to_cus);
    hd_set_unite(&next->components[HD_CUS].has_inbox, &serial->to_cus);
    for (hd_component_kind kind = 0; kind < HD_COMPONENT_KINDS; kind++) {
        hd_components *components = &next->components[kind];
        components->each = gpu->components[kind].each;
        assign(&components->active, &components_in(gpu, window - 1, kind)->active);
        hd_set_unite(&components->active, &components->has_inbox);
    }
    if (gpu->tpc_cus > 1) /* a CU may wake another of its TPC */
        hd_set_fill(&next->components[HD_CUS].active, gpu->config->gpu_cus);
    return true;
}

void hd_gpu_init_model(hd_gpu *gpu)
{
    gpu->model = (hd_model){
        .context = gpu,
        .counts = {[HD_SLICES] = gpu->config->l2_slices, [HD_CUS] = gpu->config->gpu_cus},
        .most_shards = gpu->fabric.shape.shards,
        .states = {[HD_SLICES] = (void *)gpu->slices, [HD_CUS] = (void *)gpu->cus},
        .clear_output = clear_output,
        .step_serial_stage = step_serial_stage,
        .list_due = list_due,
        .step = {[HD_SLICES] = step_slice, [HD_CUS] = step_cus},
        .merge_output = merge_output,
        .publish_output = publish_output,
        .open_window = open_window,
    };
    for (uint32_t i = 0; i < gpu->host.threads; i++)
        gpu->threads[i] = (hd_gpu_thread){.outputs = {{.outbox.shard = i}, {.outbox.shard = i}},
                                          .arena.bulk = true};
}

/* Starts the window's clusters, and forwards its packets between CUs. */
static HD_NOINLINE void forward_to_clusters(hd_gpu *gpu, hd_window_output *all)
{
    hd_set receivers = {0};
    gpu->overlap.has_no_peer_packets &= !gpu->dispatcher.new_clusters;
    for (uint32_t i = 0; i < gpu->dispatcher.new_clusters; i++)
        hd_network_start_cluster(gpu->cus, &gpu->fabric.cluster_starts[i], &receivers);
    gpu->dispatcher.new_clusters = 0;
    hd_gpu_forward_to_peers(gpu, all, &receivers);
}

static HD_NOINLINE void forward_prefetches(hd_gpu *gpu)
{
    hd_components *slices = &gpu->components[HD_SLICES];
    hd_cycle arrivals[HD_SET_CAPACITY];
    uint32_t count = gpu->config->l2_slices;
    for (uint32_t i = 0; i < count; i++)
        arrivals[i] = HD_NEVER;
    for (uint32_t i = 0; i < count; i++)
        hd_slice_forward_prefetches(gpu->slices, i, arrivals);
    for (uint32_t i = 0; i < count; i++) {
        if (arrivals[i] == HD_NEVER)
            continue;
        bool is_active = hd_set_has(&slices->active, i);
        slices->each[i].next = is_active ? hd_min(slices->each[i].next, arrivals[i]) : arrivals[i];
        gpu->next = hd_min(gpu->next, arrivals[i]);
        hd_set_add(&slices->active, i);
    }
}

/* The merged output of a stretch's last window says what has work in the next. */
static void end_stretch(hd_gpu *gpu, hd_window_output *all, uint32_t shards)
{
    if (HD_UNLIKELY(gpu->dispatcher.new_clusters || !hd_set_empty(&all->outbox.to_peers)))
        forward_to_clusters(gpu, all);
    gpu->next = all->outbox.earliest;
    hd_fabric_use_shards(&gpu->fabric, shards);
    assign(&gpu->senders, &all->outbox.from_cus);
    assign(&gpu->translating, &all->outbox.to_tlbs);
    hd_set_unite(&gpu->needs_host, &all->outbox.needs_host);
    for (hd_component_kind kind = 0; kind < HD_COMPONENT_KINDS; kind++) {
        hd_components *components = &gpu->components[kind];
        assign(&components->has_inbox,
               kind == HD_CUS ? &all->outbox.to_cus : &all->outbox.to_slices);
        assign(&components->active, &components->has_inbox);
        hd_set_unite(&components->active, &all->awake[kind]);
    }
    if (HD_UNLIKELY(gpu->config->l2_prefetcher))
        forward_prefetches(gpu);
}

static void plan_stretch(hd_gpu *gpu, hd_workers *workers, hd_cycle end, uint32_t most_windows)
{
    workers->model = &gpu->model;
    gpu->start = hd_gpu_next_event(gpu);
    gpu->end = hd_min(gpu->start + gpu->host.window, end);
    hd_workers_plan(workers,
                    hd_set_count(&gpu->components[HD_SLICES].active) +
                        hd_set_count(&gpu->components[HD_CUS].active),
                    workers->pool != NULL);
    /* The later windows collect from this stretch's rings, and the first from the last one's. */
    if (most_windows > 1)
        hd_fabric_use_shards(&gpu->fabric, hd_max(gpu->fabric.used_shards, workers->shards));
}

void hd_gpu_advance(hd_gpu *gpu, hd_workers *workers, hd_cycle end)
{
    while (hd_gpu_next_event(gpu) < end) {
        plan_stretch(gpu, workers, end, 1);
        hd_workers_run(workers, 1);
        end_stretch(gpu, output_of(gpu, 0, 0), workers->shards);
    }
}

/* Whether a CU may send to another, as only clusters do. */
static bool has_peer_traffic(hd_gpu *gpu)
{
    HD_FOR_EACH_BIT (slot, gpu->running) {
        if (gpu->dispatcher.kernels[slot].cluster_blocks > 1)
            return true;
    }
    for (uint32_t cu = 0; !gpu->overlap.has_no_peer_packets && cu < gpu->config->gpu_cus; cu++) {
        if (!hd_network_is_idle(gpu->cus[cu]))
            return true;
    }
    gpu->overlap.has_no_peer_packets = true;
    return false;
}

/* A prefetcher sends from slice to slice, and with a perfect L1 the CUs reach memory. A plug-in's
 * invalid choice, or a placement policy's long wait, ends the run at the next boundary. */
static bool can_overlap(hd_gpu *gpu)
{
    const hd_config *config = gpu->config;
    return gpu->host.window == config->icnt_latency && !config->l2_prefetcher &&
           config->memory_perfect != HD_PERFECT_L1 && !config->plugins.count &&
           !gpu->dispatcher.placement && !gpu->dispatcher.done && !has_peer_traffic(gpu);
}

hd_cycle hd_gpu_advance_freely(hd_gpu *gpu, hd_workers *workers, hd_cycle end, hd_cycle horizon,
                               uint32_t *after_fault)
{
    uint32_t most = hd_min((horizon - end) / gpu->host.window + 1, HD_LONGEST_STRETCH);
    *after_fault = 0;
    if (most == 1 || hd_gpu_next_event(gpu) + gpu->host.window < end || !can_overlap(gpu)) {
        hd_gpu_advance(gpu, workers, end);
        return end;
    }
    plan_stretch(gpu, workers, end, most);
    if (workers->threads <= HD_MOST_STRIDING_THREADS)
        return hd_gpu_stride(gpu, workers, end - gpu->host.window, most, after_fault);
    uint32_t last = hd_workers_run(workers, most) - 1;
    *after_fault = hd_set_empty(&gpu->needs_host) ? 0 : 1;
    gpu->end = end_of(gpu, last);
    __auto_type unread = &gpu->overlap.published[last % 2];
    hd_set_clear(&unread->from_cus);
    hd_set_clear(&unread->to_tlbs);
    hd_set_clear(&unread->needs_host);
    hd_set_clear(&unread->to_cus);
    end_stretch(gpu, output_of(gpu, last, 0), workers->shards);
    return gpu->end;
}

/* gpu.c: making the owners, and serving them at boundaries. phase.c steps them. */
#include "engine/gpu.h"

#include <stdlib.h>

#include "engine/host_meter.h"
#include "exec/lane_build.h"

static bool make_owners(hd_gpu *gpu, const hd_device_memory *memory)
{
    const hd_config *config = gpu->config;
    hd_cu_context context = {config,
                             hd_lane_build_for(gpu->host.simd),
                             &gpu->fabric,
                             &memory->allocations,
                             &memory->textures,
                             gpu->kernels,
                             gpu->cus,
                             &gpu->policies};
    gpu->cluster_cus = hd_cluster_cus(config);
    for (uint32_t i = 0; i < config->gpu_cus; i++) {
        gpu->cus[i] = hd_cu_create(i, context, &gpu->arena);
        if (!gpu->cus[i])
            return false;
    }
    for (uint32_t i = 0; i < config->l2_slices; i++) {
        gpu->slices[i] = hd_slice_create(i, &gpu->policies, &gpu->fabric, memory);
        if (!gpu->slices[i])
            return false;
    }
    if (config->tlb_mode) {
        gpu->tlbs = hd_shared_tlbs_create(config, &gpu->fabric, &gpu->tlb_trace, &gpu->arena);
        if (!gpu->tlbs)
            return false;
    }
    return hd_crossbar_init(&gpu->crossbar, &gpu->fabric, &gpu->arena) &&
           hd_dispatcher_init(&gpu->dispatcher, &gpu->policies, &gpu->fabric) &&
           !gpu->policies.out_of_memory;
}

static hd_fabric_shape shape_for(const hd_gpu *gpu, uint32_t threads)
{
    return hd_fabric_shape_of(
        gpu->config, gpu->host.memory == HD_MEMORY_SERIAL ? 1 : hd_min(threads, HD_MOST_SHARDS));
}

bool hd_gpu_init(hd_gpu *gpu, const hd_config *config, hd_host_options host,
                 const hd_device_memory *memory)
{
    hd_arena *arena = &gpu->arena;
    arena->bulk = true;
    gpu->config = config;
    gpu->policies.config = config;
    gpu->policies.arena = arena;
    gpu->host = host;
    gpu->next = HD_NEVER;
    gpu->cus = HD_ARENA_NEW(arena, hd_cu *, config->gpu_cus);
    gpu->slices = HD_ARENA_NEW(arena, hd_slice *, config->l2_slices);
    gpu->owners[HD_SLICES].count = config->l2_slices;
    gpu->owners[HD_CUS].count = config->gpu_cus;
    for (hd_owners *owners = gpu->owners; owners < gpu->owners + HD_OWNER_KINDS; owners++) {
        owners->each = HD_ARENA_NEW(arena, hd_owner, owners->count);
        if (!owners->each)
            return false;
    }
    hd_fabric_shape shape = shape_for(gpu, host.threads);
    if (!gpu->cus || !gpu->slices || !hd_crew_init(&gpu->crew, host.threads, shape, arena) ||
        !hd_fabric_init(&gpu->fabric, shape, arena))
        return false;
    return make_owners(gpu, memory);
}

void hd_gpu_release(hd_gpu *gpu)
{
    for (uint32_t i = 0; gpu->cus && i < gpu->config->gpu_cus && gpu->cus[i]; i++)
        hd_cu_release(gpu->cus[i]);
    free(gpu->tlb_trace.lines.items);
    free(gpu->dispatcher.trace.lines.items);
    hd_crew_release(&gpu->crew);
    hd_arena_release(&gpu->arena);
}

void hd_gpu_deal(hd_gpu *gpu, uint32_t threads)
{
    if (!gpu->crew.projecting)
        hd_crew_resize(&gpu->crew, threads);
}

/* Owners of a kind are all one size, and were made one after another in a few chunks. */
static void attract(const hd_placement *placement, uint32_t thread, const void *const *owners,
                    uint32_t first, uint32_t end)
{
    for (uint32_t last = first; last + 1 < end; first = ++last) {
        uintptr_t start = (uintptr_t)owners[first], size = (uintptr_t)owners[first + 1] - start;
        while (last + 1 < end && (uintptr_t)owners[last + 1] - (uintptr_t)owners[last] == size)
            last++;
        if (last > first + 1 && size < INT32_MAX)
            hd_placement_attract(placement, thread, owners[first], (last + 1 - first) * size);
        else
            last = first;
    }
}

void hd_gpu_settle(hd_gpu *gpu, const hd_team *team)
{
    const hd_deal *deal = &gpu->crew.deal;
    const hd_placement *placement = hd_team_placement(team);
    if (!placement || gpu->crew.settled == deal->threads)
        return;
    gpu->crew.settled = deal->threads;
    const void *const *owners[] = {
        [HD_SLICES] = (const void *const *)gpu->slices, [HD_CUS] = (const void *const *)gpu->cus};
    for (uint32_t first = 0, end = 0; first < deal->threads; first = end) {
        uint32_t node = hd_placement_node(placement, first);
        while (end < deal->threads && hd_placement_node(placement, end) == node)
            end++;
        for (hd_owner_kind kind = 0; kind < HD_OWNER_KINDS; kind++)
            attract(placement, first, owners[kind], deal->starts[kind][first],
                    deal->starts[kind][end]);
    }
}

bool hd_gpu_attach_meter(hd_gpu *gpu, hd_host_meter *meter)
{
    gpu->crew.meter = meter;
    if (!meter || !meter->projected_threads)
        return true;
    hd_fabric wider;
    hd_fabric_shape shape = shape_for(gpu, meter->projected_threads);
    if (!hd_fabric_init(&wider, shape, &gpu->arena) ||
        !hd_crew_init(&gpu->crew, meter->projected_threads, shape, &gpu->arena))
        return false;
    gpu->crew.projecting = true;
    gpu->fabric.shape = shape;
    gpu->fabric.replies = wider.replies;
    return true;
}

void hd_gpu_serve(hd_gpu *gpu, hd_cycle now, hd_server *server, void *context)
{
    HD_FOR_EACH_MEMBER (i, &gpu->calling, 0, gpu->config->gpu_cus) {
        gpu->next = gpu->owners[HD_CUS].each[i].next =
            hd_cu_serve(gpu->cus[i], now, server, context);
        hd_set_add(&gpu->owners[HD_CUS].active, i);
    }
    hd_set_clear(&gpu->calling);
}

/* gpu.c: making the components, and serving them at boundaries. window.c steps them. */
#include "gpu/gpu.h"

#include <stdlib.h>

#include "exec/lane_build.h"
#include "gpu/cu/cluster/network.h"
#include "gpu/policy/hooks.h"

/* The most threads that may step slices, since every CU needs a reply ring for each of them. */
enum { MOST_SHARDS = 16 };

static void serve_at_once(void *context, hd_packet *packet, hd_cycle now)
{
    const hd_gpu *gpu = context;
    hd_slice_serve_at_once(gpu->slices[hd_fabric_home(&gpu->fabric, packet->line).bucket], packet,
                           now);
}

static bool add_hooks(hd_gpu *gpu, bool to_slices)
{
    hd_fabric *fabric = &gpu->fabric;
    if (!fabric->senders)
        fabric->senders =
            HD_ARENA_NEW(&gpu->arena, hd_sender, (size_t)fabric->shape.cus * fabric->shape.credits);
    bool made = fabric->senders != NULL;
    for (uint32_t i = 0; made && i < gpu->config->gpu_cus; i++)
        made =
            hd_cu_add_hooks(gpu->cus[i], &gpu->policies, (hd_perfect_memory){serve_at_once, gpu});
    for (uint32_t i = 0; made && to_slices && i < gpu->config->l2_slices; i++)
        made = hd_slice_add_hooks(gpu->slices[i], &gpu->policies);
    return made;
}

bool hd_gpu_tap(hd_gpu *gpu, const hd_observer_policy *policy, hd_policy_owner *cu_owners,
                hd_policy_owner *slice_owners)
{
    bool in_cus = hd_watches(policy, HD_IN_CU), in_slices = hd_watches(policy, HD_IN_SLICE);
    if (!add_hooks(gpu, in_slices))
        return false;
    for (uint32_t i = 0; in_cus && i < gpu->config->gpu_cus; i++)
        hd_cu_tap(gpu->cus[i], policy, &cu_owners[i]);
    for (uint32_t i = 0; in_slices && i < gpu->config->l2_slices; i++)
        hd_slice_tap(gpu->slices[i], policy, &slice_owners[i]);
    return true;
}

static bool make_components(hd_gpu *gpu, const hd_device_memory *memory)
{
    const hd_config *config = gpu->config;
    hd_cu_context context = {
        config,       gpu->host.simd, &gpu->fabric,  &memory->allocations, &memory->textures,
        gpu->kernels, gpu->cus,       &gpu->policies};
    gpu->tpc_cus = hd_tpc_cus(config);
    for (uint32_t i = 0; i < config->gpu_cus; i++) {
        gpu->cus[i] = hd_cu_create(i, context, &gpu->arena);
        if (!gpu->cus[i] || !hd_network_init(gpu->cus[i], &gpu->arena))
            return false;
    }
    for (uint32_t i = 0; i < config->l2_slices; i++) {
        gpu->slices[i] = hd_slice_create(i, &gpu->policies, &gpu->fabric, memory);
        if (!gpu->slices[i])
            return false;
    }
    if (hd_has_hooks(&gpu->policies, HD_IN_CU) &&
        !add_hooks(gpu, hd_has_hooks(&gpu->policies, HD_IN_SLICE)))
        return false;
    if (config->tlb_mode) {
        gpu->tlbs = hd_shared_tlbs_create(config, &gpu->fabric, &gpu->tlb_trace, &gpu->arena);
        if (!gpu->tlbs)
            return false;
    }
    return hd_crossbar_init(&gpu->crossbar, &gpu->fabric, &gpu->arena) &&
           hd_dispatcher_init(&gpu->dispatcher, &gpu->policies, &gpu->fabric) &&
           !gpu->policies.out_of_memory;
}

bool hd_gpu_init(hd_gpu *gpu, const hd_config *config, hd_host_options host,
                 const hd_device_memory *memory)
{
    hd_arena *arena = &gpu->arena;
    if (!hd_arena_start_bulk(arena))
        return false;
    gpu->config = config;
    gpu->memory = memory;
    gpu->policies.config = config;
    gpu->policies.arena = arena;
    for (unsigned slot = 0; slot < HD_MAX_KERNELS; slot++) {
        gpu->policies.kernels[slot].grid = &gpu->kernels[slot].grid;
        gpu->policies.kernels[slot].space = &gpu->kernels[slot].space;
    }
    gpu->host = host;
    gpu->next = HD_NEVER;
    gpu->cus = HD_ARENA_NEW(arena, hd_cu *, config->gpu_cus);
    gpu->slices = HD_ARENA_NEW(arena, hd_slice *, config->l2_slices);
    hd_components *cus = &gpu->components[HD_CUS], *slices = &gpu->components[HD_SLICES];
    cus->each = HD_ARENA_NEW(arena, hd_component_clock, config->gpu_cus);
    slices->each = HD_ARENA_NEW(arena, hd_component_clock, config->l2_slices);
    gpu->threads = HD_ARENA_NEW(arena, hd_gpu_thread, host.threads);
    uint32_t shards = host.memory == HD_MEMORY_SERIAL ? 1 : hd_min(host.threads, MOST_SHARDS);
    if (!gpu->cus || !gpu->slices || !cus->each || !slices->each || !gpu->threads ||
        !hd_fabric_init(&gpu->fabric, hd_fabric_shape_of(config, shards), arena))
        return false;
    hd_gpu_init_model(gpu);
    return make_components(gpu, memory);
}

void hd_gpu_release(hd_gpu *gpu)
{
    for (uint32_t i = 0; gpu->cus && i < gpu->config->gpu_cus && gpu->cus[i]; i++) {
        hd_network_release(gpu->cus[i]);
        hd_cu_release(gpu->cus[i]);
    }
    for (uint32_t i = 0; gpu->slices && i < gpu->config->l2_slices && gpu->slices[i]; i++)
        hd_slice_release(gpu->slices[i]);
    free(gpu->tlb_trace.lines.items);
    free(gpu->dispatcher.trace.lines.items);
    for (uint32_t i = 0; gpu->threads && i < gpu->host.threads; i++)
        hd_arena_release(&gpu->threads[i].arena);
    hd_arena_release(&gpu->arena);
}

bool hd_gpu_blame_waiting(hd_gpu *gpu, hd_cycle now)
{
    for (uint32_t cu = 0; cu < gpu->config->gpu_cus; cu++) {
        if (hd_cu_blame_scheduler(gpu->cus[cu]))
            return true;
    }
    bool overdue = hd_placement_is_overdue(&gpu->dispatcher, now);
    if (overdue)
        hd_instance_blame_waiting(gpu->dispatcher.placement, "a block",
                                  gpu->dispatcher.waiting_since);
    return overdue;
}

void hd_gpu_serve(hd_gpu *gpu, hd_cycle now, hd_server *server, void *context)
{
    HD_FOR_EACH_MEMBER (i, &gpu->needs_host, 0, gpu->config->gpu_cus) {
        gpu->next = gpu->components[HD_CUS].each[i].next =
            hd_cu_serve(gpu->cus[i], now, server, context);
        hd_set_add(&gpu->components[HD_CUS].active, i);
    }
    hd_set_clear(&gpu->needs_host);
}

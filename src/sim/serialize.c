#include "sim/serialize.h"

#include "base/serialize.h"
#include "exec/serialize.h"
#include "gpu/cu/serialize.h"
#include "gpu/memory/serialize.h"
#include "gpu/policy/serialize.h"
#include "gpu/power/history.h"
#include "gpu/tlb/serialize.h"
#include "msg/serialize.h"

static void serialize_dispatcher(hd_archive *archive, hd_dispatcher *dispatcher)
{
    HD_SERIALIZE(archive, dispatcher, HD_SKIP(dispatcher->config), HD_SKIP(dispatcher->fabric),
                 HD_SKIP(dispatcher->free), HD_SKIP(dispatcher->kernels),
                 HD_SKIP(dispatcher->placement), HD_SKIP(dispatcher->candidates),
                 HD_SKIP(dispatcher->tenancy), HD_SKIP(dispatcher->trace));
    HD_SERIALIZE_ITEMS(archive, dispatcher->free, dispatcher->config->gpu_cus);
    HD_SERIALIZE_ITEMS(archive, dispatcher->kernels, dispatcher->config->gpu_concurrent_kernels);
}

/* Only a GPU with hooks has these, and a resumed run may have added or dropped a trace's hooks. */
static void serialize_senders(hd_archive *archive, const hd_fabric *fabric)
{
    if (!hd_serialize_number(archive, fabric->senders != NULL))
        return;
    for (size_t i = 0; i < (size_t)fabric->shape.cus * fabric->shape.credits; i++) {
        hd_sender unwanted = {0}, *sender = fabric->senders ? &fabric->senders[i] : &unwanted;
        HD_SERIALIZE_ITEMS(archive, sender, 1);
    }
}

static void serialize_gpu(hd_archive *archive, hd_gpu *gpu)
{
    const hd_config *config = gpu->config;
    HD_SERIALIZE(archive, gpu,
                 /* Set at creation, or specific to the host */
                 HD_SKIP(gpu->config), HD_SKIP(gpu->host), HD_SKIP(gpu->arena),
                 HD_SKIP(gpu->threads), HD_SKIP(gpu->model), HD_SKIP(gpu->tpc_cus),
                 HD_SKIP(gpu->tlb_trace), HD_SKIP(gpu->memory), HD_SKIP(gpu->overlap),
                 /* Serialized below */
                 HD_SKIP(gpu->kernels), HD_SKIP(gpu->components[HD_SLICES].each),
                 HD_SKIP(gpu->components[HD_CUS].each), HD_SKIP(gpu->fabric),
                 HD_SKIP(gpu->crossbar), HD_SKIP(gpu->dispatcher), HD_SKIP(gpu->policies),
                 HD_SKIP(gpu->cus), HD_SKIP(gpu->slices), HD_SKIP(gpu->tlbs));
    HD_FOR_EACH_BIT (slot, gpu->running) {
        hd_cu_kernel *kernel = &gpu->kernels[slot];
        HD_SERIALIZE(archive, kernel, HD_SKIP(kernel->grid), HD_SKIP(kernel->space),
                     HD_POINTER(kernel->timed));
        hd_serialize_grid(archive, &kernel->grid);
    }
    for (hd_component_kind kind = 0; kind < HD_COMPONENT_KINDS; kind++)
        HD_SERIALIZE_ITEMS(archive, gpu->components[kind].each, gpu->model.counts[kind]);
    hd_serialize_fabric(archive, &gpu->fabric);
    serialize_senders(archive, &gpu->fabric);
    hd_serialize_crossbar(archive, &gpu->crossbar);
    serialize_dispatcher(archive, &gpu->dispatcher);
    hd_serialize_policy_set(archive, &gpu->policies);
    for (uint32_t cu = 0; cu < config->gpu_cus; cu++)
        hd_serialize_cu(archive, gpu->cus[cu], &gpu->arena);
    for (uint32_t slice = 0; slice < config->l2_slices; slice++)
        hd_serialize_slice(archive, gpu->slices[slice]);
    if (gpu->tlbs)
        hd_serialize_shared_tlbs(archive, gpu->tlbs);
}

static void serialize_page_counts(hd_archive *archive, hd_gpu *gpu)
{
    bool counts = hd_cu_page_counts(gpu->cus[0]) != NULL;
    bool counted = hd_serialize_number(archive, counts);
    if (counts && !counted)
        hd_archive_fail(archive, HD_ERR_ARGUMENT, "the checkpoint was made without page counts");
    for (uint32_t cu = 0; counted && cu < gpu->config->gpu_cus; cu++)
        hd_serialize_page_counts(archive, hd_cu_count_pages(gpu->cus[cu]));
}

static void serialize_device(hd_archive *archive, hd_sim *sim, hd_device *device)
{
    HD_SERIALIZE(archive, device, HD_SKIP(device->gpu), HD_DANGLING_POINTER(device->stream_of),
                 HD_SKIP(device->meter), HD_SKIP(device->profiler));
    hd_serialize_meter(archive, &device->meter, &sim->arena);
    if (hd_serialize_number(archive, device->profiler != NULL)) {
        if (hd_sim_gather_profile(sim, &archive->error))
            hd_serialize_profiler(archive, device->profiler, &sim->arena);
    } else if (device->profiler) { /* the checkpoint has no profile, so the profile begins here */
        hd_time_series_start(&device->profiler->run, &sim->config, sim->now);
    }
    serialize_page_counts(archive, &device->gpu);
    if (!sim->failure.status) /* a failed GPU cannot run until a reset replaces it */
        serialize_gpu(archive, &device->gpu);
}

void hd_serialize_sim(hd_archive *archive, hd_sim *sim)
{
    hd_serialize_allocator(archive, &sim->memory);
    hd_serialize_launch_filter(archive, sim); /* it decides how untimed code is made */
    hd_serialize_modules(archive, sim); /* early, since lowering them anew changes the simulator */
    hd_serialize_contents(archive, &sim->memory);
    HD_SERIALIZE(archive, sim, HD_POINTER(sim->busy_streams), HD_POINTER(sim->fast_forward.first),
                 /* Set at creation, or specific to the host */
                 HD_SKIP(sim->config), HD_SKIP(sim->threads), HD_SKIP(sim->host),
                 HD_SKIP(sim->fast_forward.mode), HD_SKIP(sim->arena), HD_SKIP(sim->trace_file),
                 HD_SKIP(sim->trace_lines), HD_SKIP(sim->pause_at), HD_SKIP(sim->pause_results),
                 HD_SKIP(sim->goal), HD_SKIP(sim->observer), HD_SKIP(sim->lists_states),
                 HD_SKIP(sim->dumps),
                 /* Serialized above and below */
                 HD_SKIP(sim->memory), HD_SKIP(sim->modules), HD_SKIP(sim->heap.room),
                 HD_SKIP(sim->heap.blocks), HD_SKIP(sim->newest_stream), HD_SKIP(sim->results),
                 HD_SKIP(sim->launch_filter), HD_SKIP(sim->labels), HD_SKIP(sim->warnings),
                 HD_SKIP(sim->schedule), HD_SKIP(sim->whole_gpu_marks), HD_SKIP(sim->gates.reached),
                 HD_SKIP(sim->devices), HD_SKIP(sim->own_devices), HD_SKIP(sim->space),
                 HD_SKIP(sim->hostcall.pieces), HD_SKIP(sim->paging));
    HD_SERIALIZE_ARRAY(archive, &sim->hostcall.pieces);
    hd_serialize_range_tree(archive, &sim->heap.room.holes);
    hd_serialize_allocations(archive, &sim->heap.blocks);
    hd_serialize_streams(archive, sim);
    hd_serialize_results(archive, sim);
    HD_SERIALIZE_ARRAY(archive, &sim->warnings);
    HD_FOR_EACH_DEVICE (device, sim)
        serialize_device(archive, sim, device);
    hd_serialize_paging(archive, sim);
}

/* serialize_work.c: saves or restores the modules, the streams and their commands. */
#include "base/serialize.h"
#include "exec/serialize.h"
#include "functional/serialize.h"
#include "gpu/cu/serialize.h"
#include "sim/children/family.h"
#include "sim/serialize.h"

/* Modules */

typedef struct {
    hd_module *module;
    size_t placed; /* how many variables have been placed so far */
} reloading;

/* Gives a reloaded variable the allocation that it had when the checkpoint was saved. */
static bool place_again(void *context, const char *name, uint64_t bytes, uint64_t alignment,
                        bool managed, hd_allocation *placed, hd_error *err)
{
    (void)bytes, (void)alignment;
    reloading *progress = context;
    hd_device_memory *memory = &progress->module->sim->memory;
    uint64_t address = progress->module->variables.items[progress->placed++];
    hd_named_allocation *named =
        (hd_named_allocation *)hd_allocations_find(&memory->allocations, address);
    if (!named)
        return hd_fail(err, HD_ERR_NOT_FOUND, "the variable %s has been freed", name);
    named->name = name;
    *placed = named->block;
    placed->host = managed ? hd_virtual_pointer(address)
                           : memory->device.host + (address - memory->device.base);
    return true;
}

/* Kernels are lowered again in their original order, so their functions get the same numbers. */
static void serialize_kernel(hd_archive *archive, hd_module *module, size_t index)
{
    hd_sim *sim = module->sim;
    hd_kernel *kernel = archive->restoring ? NULL : module->kernels.items[index];
    const char *name = kernel ? kernel->name : NULL;
    hd_serialize_text(archive, &name, &sim->arena);
    uint64_t address = hd_serialize_number(archive, kernel ? kernel->timed.address : 0);
    if (archive->restoring && hd_archive_ok(archive)) {
        sim->code_bytes = address - HD_CODE_BASE;
        kernel = hd_module_kernel(module, name, &archive->error);
    }
    if (!kernel)
        return;
    HD_SERIALIZE(archive, kernel, HD_SKIP(kernel->sim), HD_SKIP(kernel->module),
                 HD_SKIP(kernel->name), HD_SKIP(kernel->program), HD_SKIP(kernel->arena),
                 HD_SKIP(kernel->code), HD_SKIP(kernel->timed), HD_SKIP(kernel->untimed_code),
                 HD_SKIP(kernel->untimed));
    if (hd_serialize_number(archive, kernel->untimed.ops != NULL) &&
        hd_archive_made(archive, hd_fast_forward_prepare(sim, kernel)))
        hd_serialize_code(archive, &kernel->untimed_code);
    const hd_program *program = kernel->program;
    hd_serialize_place(archive, program->ops, program->op_count * sizeof *program->ops);
    hd_serialize_code(archive, &kernel->code);
    hd_serialize_timed_code(archive, &kernel->timed, program->op_count);
}

void hd_serialize_modules(hd_archive *archive, hd_sim *sim)
{
    for (hd_module **owner = &sim->modules; hd_serialize_made(archive, owner, sizeof **owner, NULL);
         owner = &(*owner)->next) {
        hd_module *module = *owner;
        module->sim = sim;
        module->link = owner;
        HD_SERIALIZE(archive, module, HD_SKIP(module->sim), HD_SKIP(module->next),
                     HD_SKIP(module->link), HD_SKIP(module->code), HD_SKIP(module->kernel_indices),
                     HD_SKIP(module->kernels), HD_SKIP(module->variables),
                     HD_SKIP(module->launch_pool.room));
        hd_serialize_range_tree(archive, &module->launch_pool.room.holes);
        HD_SERIALIZE_ARRAY(archive, &module->variables);
        hd_serialize_loaded_code(archive, &module->code,
                                 (hd_variable_allocator){&(reloading){module, 0}, place_again});
        size_t kernels = hd_serialize_number(archive, module->kernels.count);
        for (size_t i = 0; i < kernels; i++)
            serialize_kernel(archive, module, i);
    }
}

/* Streams */

void hd_serialize_mark(hd_archive *archive, hd_mark **mark)
{
    if (hd_serialize_shared(archive, mark, sizeof **mark))
        HD_SERIALIZE(archive, *mark, HD_SKIP((*mark)->references), HD_POINTER((*mark)->sim),
                     HD_POINTER((*mark)->stream), HD_SKIP((*mark)->waiters),
                     HD_POINTER((*mark)->argument));
    if (archive->restoring && *mark)
        (*mark)->references++;
}

static void serialize_command(hd_archive *archive, hd_command *command, hd_functional *mode)
{
    switch ((hd_command_kind)hd_serialize_number(archive, command->kind)) {
    case HD_DO_LAUNCH:
        HD_SERIALIZE(archive, command, HD_SKIP(command->next), HD_SKIP(command->watch),
                     HD_POINTER(command->kernel.launch.kernel),
                     HD_SKIP(command->kernel.launch.params), HD_SKIP(command->kernel.focus.kernel),
                     HD_SKIP(command->kernel.family));
        hd_serialize_family(archive, &command->kernel.family);
        hd_serialize_ff_kernel(archive, &command->kernel.focus.kernel, mode);
        break;
    case HD_DO_TRANSFER:
        HD_SERIALIZE(archive, command, HD_SKIP(command->next), HD_SKIP(command->watch),
                     HD_POINTER(command->transfer.to.first),
                     HD_POINTER(command->transfer.from.first));
        break;
    case HD_DO_CALL:
        HD_SERIALIZE(archive, command, HD_SKIP(command->next), HD_SKIP(command->watch),
                     HD_POINTER(command->call));
        break;
    case HD_DO_WORD:
    case HD_DO_PREFETCH:
        HD_SERIALIZE(archive, command, HD_SKIP(command->next), HD_SKIP(command->watch));
        break;
    case HD_DO_MARK:
    case HD_DO_AWAIT:
        HD_SERIALIZE(archive, command, HD_SKIP(command->next), HD_SKIP(command->watch),
                     HD_SKIP(command->mark));
        hd_serialize_mark(archive, &command->mark);
        break;
    }
    hd_serialize_bytes(archive, command->payload, command->payload_bytes);
}

static void serialize_commands(hd_archive *archive, hd_stream *stream)
{
    for (hd_command **owner = &stream->first;; owner = &(*owner)->next) {
        size_t payload_bytes = hd_serialize_number(archive, *owner ? (*owner)->payload_bytes : 0);
        if (!hd_serialize_made(archive, owner, sizeof **owner + payload_bytes, NULL))
            return;
        serialize_command(archive, *owner, stream->sim->fast_forward.mode);
    }
}

static void serialize_marks(hd_archive *archive, hd_marks *marks, size_t first)
{
    HD_SERIALIZE_LENGTH(archive, marks);
    for (size_t i = first; i < marks->count; i++)
        hd_serialize_mark(archive, &marks->items[i]);
}

static void serialize_labels(hd_archive *archive, hd_label_table *labels, hd_arena *arena)
{
    HD_SERIALIZE(archive, labels, HD_SKIP(labels->texts), HD_SKIP(labels->by_text),
                 HD_SKIP(labels->ranges));
    HD_SERIALIZE_LENGTH(archive, &labels->texts);
    for (size_t i = 0; i < labels->texts.count; i++) {
        const char **text = &labels->texts.items[i];
        hd_serialize_text(archive, text, arena);
        if (archive->restoring && *text)
            hd_archive_made(archive, hd_name_set(&labels->by_text, hd_text_of(*text), i + 1));
    }
    HD_SERIALIZE_ARRAY(archive, &labels->ranges);
}

void hd_serialize_streams(hd_archive *archive, hd_sim *sim)
{
    serialize_labels(archive, &sim->labels, &sim->arena);
    for (hd_stream **owner = &sim->newest_stream;
         hd_serialize_made(archive, owner, sizeof **owner, NULL); owner = &(*owner)->older) {
        hd_stream *stream = *owner;
        stream->sim = sim;
        HD_SERIALIZE(archive, stream, HD_SKIP(stream->sim), HD_SKIP(stream->first),
                     HD_DANGLING_POINTER(stream->last), HD_DANGLING_POINTER(stream->next_busy),
                     HD_DANGLING_POINTER(stream->previous_busy),
                     HD_DANGLING_POINTER(stream->next_forwarded), HD_SKIP(stream->heap),
                     HD_SKIP(stream->older), HD_POINTER(stream->newer), HD_POINTER(stream->family));
        serialize_commands(archive, stream);
    }
    sim->schedule.needs_rebuild |= archive->restoring;
    serialize_marks(archive, &sim->whole_gpu_marks, 0);
    serialize_marks(archive, &sim->gates.reached, sim->gates.first);
}

void hd_sim_forget_work(hd_sim *sim)
{
    for (hd_stream *stream = sim->newest_stream; stream; stream = stream->older) {
        while (stream->first)
            hd_stream_drop_first(stream);
    }
    HD_FOR_EACH_DEVICE (device, sim) {
        HD_FOR_EACH_BIT (slot, device->gpu.running)
            hd_grid_end(&device->gpu.kernels[slot].grid);
        device->gpu.running = 0;
    }
    sim->fast_forward.running = 0;
    sim->fast_forward.first = NULL;
}

/* module.c: modules, and the kernels that have been lowered from them. */
#include <stdlib.h>

#include "exec/lane_build.h"
#include "heddle/kernel.h"
#include "isa/amd.h"
#include "sim/state.h"
#include "sim/units.h"

static bool allocate_variable(void *context, const char *name, uint64_t bytes, uint64_t alignment,
                              bool managed, hd_allocation *placed, hd_error *err)
{
    hd_module *module = context;
    hd_named_allocation wanted = {
        .block = {.kind = managed ? HD_ALLOC_MANAGED : HD_ALLOC_DEVICE, .bytes = hd_max(bytes, 1)},
        .name = name,
    };
    if (!HD_ARRAY_RESERVE(&module->variables, module->variables.count + 1))
        return hd_out_of_memory(err);
    if (!hd_device_memory_allocate(&module->sim->memory, &wanted, alignment, err))
        return false;
    module->variables.items[module->variables.count++] = wanted.block.address;
    *placed = wanted.block;
    return true;
}

static void destroy_module(hd_module *module);

hd_module *hd_module_load(hd_sim *sim, const hd_ptx_source *sources, size_t count, hd_error *err)
{
    hd_module *module = calloc(1, sizeof *module);
    if (!module) {
        hd_out_of_memory(err);
        return NULL;
    }
    HD_TELL(sim, .kind = HD_CALL_WILL_ALLOCATE);
    module->sim = sim;
    module->next = sim->modules;
    module->link = &sim->modules;
    if (module->next)
        module->next->link = &module->next;
    sim->modules = module;
    module->code =
        hd_load_code(sources, count, (hd_variable_allocator){module, allocate_variable}, err);
    if (!module->code) {
        destroy_module(module);
        return NULL;
    }
    sim->target = hd_max(sim->target, module->code->target);
    HD_TELL(sim, .kind = HD_CALL_LOAD, .module = module, .sources = sources, .value = count);
    return module;
}

static void destroy_kernel(hd_kernel *kernel)
{
    if (!kernel)
        return;
    hd_arena_release(&kernel->arena);
    hd_program_destroy(kernel->program);
    free(kernel);
}

static void destroy_module(hd_module *module)
{
    *module->link = module->next;
    if (module->next)
        module->next->link = module->link;

    for (size_t i = 0; i < module->kernels.count; i++)
        destroy_kernel(module->kernels.items[i]);
    for (size_t i = 0; i < module->variables.count; i++)
        hd_device_memory_free(&module->sim->memory, module->variables.items[i], NULL);
    hd_unload_code(module->code);
    hd_name_map_release(&module->kernel_indices);
    free(module->kernels.items);
    free(module->variables.items);
    free(module);
}

void hd_module_unload(hd_module *module)
{
    if (!module)
        return;
    HD_TELL(module->sim, .kind = HD_CALL_UNLOAD, .module = module);
    destroy_module(module);
}

uint64_t hd_module_variable(hd_module *module, const char *name, uint64_t *bytes, hd_error *err)
{
    uint64_t address = 0;
    uint64_t size = 0;
    if (!module->code->frontend->find_variable(module->code, name, &address, &size))
        return hd_fail(err, HD_ERR_NOT_FOUND, "the module has no variable %s", name);
    if (bytes)
        *bytes = size;
    return address;
}

const char *hd_module_next_kernel(const hd_module *module, size_t *at, size_t *length)
{
    return module->code->frontend->next_kernel(module->code, at, length);
}

/* Assigns a kernel's code address. Only the caches see it, so it does no harm that it wraps. */
static uint64_t place_code(hd_sim *sim, uint32_t ops)
{
    enum { ALIGNMENT = 256 };
    uint64_t address = HD_CODE_BASE + sim->code_bytes % HD_CODE_BYTES;
    sim->code_bytes += hd_round_up((uint64_t)ops * HD_OP_BYTES, ALIGNMENT);
    return address;
}

static bool calls(const hd_program *program, hd_service service)
{
    for (uint32_t pc = 0; pc < program->op_count; pc++)
        if (program->ops[pc].code == HD_OP_SERVICE && program->ops[pc].mods.variant == service)
            return true;
    return false;
}

/* A replay on another GPU gets here, but a live program's host layer has chosen code that fits. */
static bool check_target(const hd_config *config, const hd_program *program, hd_error *err)
{
    return !program->amd || config->gpu_target == HD_TARGET_GFX900 + program->amd->target ||
           hd_fail(err, HD_ERR_UNSUPPORTED,
                   "kernel %s is code for %s, so it needs a GPU whose gpu.target is that",
                   program->name, hd_amd_target_names[program->amd->target]);
}

/* A plug-in, or a listing of states, can read any register of a wave at any time. */
static hd_temporaries timed_temporaries(const hd_sim *sim)
{
    return sim->config.plugins.count || sim->lists_states ? HD_TEMPORARIES_IN_FRAME
                                                          : HD_TEMPORARIES_APART;
}

static bool prepare_kernel(hd_kernel *kernel, hd_module *module, const char *name, hd_error *err)
{
    hd_sim *sim = kernel->sim = module->sim;
    kernel->module = module;
    module->code->capability = sim->config.gpu_capability;
    kernel->program = module->code->frontend->make_program(module->code, name, err);
    if (!kernel->program || !hd_check_units(kernel->program, sim->config.gpu_capability, err) ||
        !check_target(&sim->config, kernel->program, err) ||
        (kernel->program->amd && !hd_check_runs_amd_code(&sim->config, err)) ||
        !hd_code_init(&kernel->code, kernel->program, hd_lane_build_for(sim->host.simd),
                      timed_temporaries(sim), &kernel->arena, err))
        return false;
    kernel->registers = kernel->program->hardware_registers;
    kernel->has_hostcall = calls(kernel->program, HD_SERVICE_HOSTCALL);
    for (uint32_t pc = 0; pc < kernel->program->op_count; pc++) {
        kernel->has_trigger |= kernel->program->ops[pc].code == HD_OP_GRID_TRIGGER;
        kernel->has_service |= kernel->program->ops[pc].code == HD_OP_SERVICE;
    }
    uint64_t address = place_code(sim, kernel->program->op_count);
    kernel->name = hd_arena_text(&sim->arena, name, strlen(name));
    return (kernel->name &&
            hd_timed_code_init(&kernel->timed, kernel->program, address, &sim->config,
                               &kernel->arena) &&
            HD_ARRAY_RESERVE(&module->kernels, module->kernels.count + 1) &&
            hd_name_set(&module->kernel_indices, hd_text_of(kernel->name), module->kernels.count) &&
            HD_ARRAY_PUSH(&module->kernels, kernel)) ||
           hd_out_of_memory(err);
}

hd_kernel *hd_module_kernel(hd_module *module, const char *name, hd_error *err)
{
    uint32_t known = hd_name_find(&module->kernel_indices, hd_text_of(name));
    if (known != HD_NO_INDEX)
        return module->kernels.items[known];
    hd_kernel *kernel = calloc(1, sizeof *kernel);
    if (kernel ? prepare_kernel(kernel, module, name, err) : hd_out_of_memory(err)) {
        HD_TELL(module->sim, .kind = HD_CALL_LOWER, .module = module, .kernel = kernel);
        return kernel;
    }
    destroy_kernel(kernel);
    return NULL;
}

hd_code_object hd_kernel_file_text(const hd_kernel *kernel, uint32_t file)
{
    const hd_loaded_code *code = kernel->module->code;
    if (code->frontend->disassemble && file == 0)
        return code->frontend->disassemble(kernel->module->code, kernel->program);
    uint32_t object = kernel->program->file_modules[file];
    return object < code->object_count ? code->objects[object] : (hd_code_object){0};
}

hd_store_reach hd_kernel_store_reach(const hd_kernel *kernel)
{
    hd_store_reach reach = HD_STORES_NOTHING;
    for (uint32_t pc = 0; pc < kernel->program->op_count; pc++) {
        const hd_op_info *op = &hd_op_table[kernel->program->ops[pc].code];
        if (op->route == HD_ROUTE_BULK && op->traits & HD_WRITES) /* it may go either way */
            return HD_STORES_GLOBAL;
        if (op->route != HD_ROUTE_STORE && op->route != HD_ROUTE_ATOMIC)
            continue;
        if (op->space != HD_SPACE_SHARED && op->space != HD_SPACE_LOCAL)
            return HD_STORES_GLOBAL;
        reach = HD_STORES_TEMPORARY;
    }
    return reach;
}

hd_kernel_info hd_kernel_describe(const hd_kernel *kernel)
{
    const hd_program *program = kernel->program;
    const hd_config *config = &kernel->sim->config;
    uint64_t waves =
        hd_min(config->cu_waves,
               config->cu_registers / hd_max(hd_wave_registers(config, kernel->registers), 1));
    uint64_t bound = program->max_threads ? program->max_threads : HD_MAX_BLOCK_THREADS;
    return (hd_kernel_info){
        .name = kernel->name,
        .param_count = program->param_count,
        .registers = kernel->registers,
        .shared_bytes = program->shared_bytes,
        .local_bytes = program->local_bytes,
        .constant_bytes = program->constant_bytes,
        .max_threads = hd_min(hd_min(waves * config->cu_lanes, HD_MAX_BLOCK_THREADS), bound),
        .target = program->target,
        .register_limit = program->launch_registers ? hd_min(program->launch_registers, UINT8_MAX)
                                                    : program->register_limit,
        .default_load_ca = program->default_load_ca,
        .calls_printf = calls(program, HD_SERVICE_PRINTF),
        .calls_malloc = calls(program, HD_SERVICE_MALLOC) || calls(program, HD_SERVICE_FREE),
    };
}

bool hd_kernel_param(const hd_kernel *kernel, uint32_t index, uint32_t *offset, uint32_t *bytes)
{
    if (index >= kernel->program->param_count)
        return false;
    *offset = kernel->program->params[index].offset;
    *bytes = kernel->program->params[index].bytes;
    return true;
}

void hd_kernel_set_registers(hd_kernel *kernel, uint32_t registers)
{
    kernel->registers = registers;
    HD_TELL(kernel->sim, .kind = HD_CALL_REGISTERS, .kernel = kernel);
}

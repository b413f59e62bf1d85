/* diagnose.c: puts faults and deadlocks into words. */
#include <inttypes.h>

#include "engine/state.h"

enum { MOST_WAITS_LISTED = 8, LONGEST_NAME = 300 };

static void append_place(hd_error *err, const hd_program *program, uint32_t pc)
{
    hd_place place = program->ops[pc].place;
    if (place.source_line)
        hd_error_append(err, "%s:%u, ", program->files[place.source_file], place.source_line);
    hd_error_append(err, "%s:%u", program->files[place.ptx_file], place.ptx_line);
}

static void append_thread(hd_error *err, const hd_fault *fault)
{
    const uint32_t *size = fault->grid->block;
    const hd_program *program = fault->grid->code->program;
    hd_error_append(err, "\n  in kernel %.*s, block (%u,%u,%u), thread (%u,%u,%u)\n  at ",
                    LONGEST_NAME, program->name, fault->block[0], fault->block[1], fault->block[2],
                    fault->thread % size[0], fault->thread / size[0] % size[1],
                    fault->thread / size[0] / size[1]);
    append_place(err, program, fault->pc);
}

static void append_nearest(hd_error *err, const hd_allocations *table, uint64_t address)
{
    const hd_named_allocation *nearest = hd_allocations_nearest(table, address);
    if (!nearest) {
        hd_error_append(err, "\n  nothing is allocated");
        return;
    }
    const hd_allocation *block = &nearest->block;
    uint64_t end = block->address + block->bytes;
    if (address < block->address)
        hd_error_append(err, "\n  it is %" PRIu64 " bytes before", block->address - address);
    else if (address >= end)
        hd_error_append(err, "\n  it is %" PRIu64 " bytes past the end of", address - end);
    else
        hd_error_append(err, "\n  it is %" PRIu64 " bytes into", address - block->address);
    hd_error_append(err, " the nearest allocation: %" PRIu64 " bytes at 0x%" PRIx64, block->bytes,
                    block->address);
    if (nearest->name)
        hd_error_append(err, " (%.*s)", LONGEST_NAME, nearest->name);
}

typedef struct {
    const char *name;
    uint64_t base, bytes;
} space;

/* Its name is NULL for global memory. */
static space space_of(const hd_fault *fault, const hd_op *op)
{
    const hd_grid *grid = fault->grid;
    const hd_program *program = grid->code->program;
    const space windows[] = {{"shared", HD_SHARED_WINDOW, grid->shared_bytes},
                             {"local", HD_LOCAL_WINDOW, grid->local_bytes},
                             {"parameter", HD_PARAM_WINDOW, program->param_bytes}};
    if (op->code == HD_OP_LDC)
        return (space){"constant", 0, program->constant_bytes};
    for (size_t i = 0; i < HD_COUNT_OF(windows); i++) {
        if (fault->address - windows[i].base < HD_WINDOW_BYTES)
            return windows[i];
    }
    return (space){0};
}

static void describe_access(hd_sim *sim, const hd_fault *fault, const hd_op *op)
{
    hd_error *err = &sim->failure;
    uint32_t traits = hd_op_table[op->code].traits;
    const char *verb = "read";
    if (op->code == HD_OP_COPY)
        verb = "asynchronous copy";
    else if (traits & HD_WRITES)
        verb = traits & HD_READS ? "atomic update" : "write";
    space where = space_of(fault, op);
    hd_error_set(err, fault->status, "%s address: a %u-byte %s of %s memory at 0x%" PRIx64 " is %s",
                 fault->status == HD_ERR_MISALIGNED ? "misaligned" : "illegal", fault->bytes, verb,
                 where.name ? where.name : "global", fault->address - where.base,
                 fault->status == HD_ERR_MISALIGNED ? "not aligned to its size" : "out of bounds");
    append_thread(err, fault);
    if (!where.name)
        append_nearest(err, &sim->memory.allocations, fault->address);
    else
        hd_error_append(err, "\n  there are %" PRIu64 " bytes of %s memory", where.bytes,
                        where.name);
    hd_allocations by_page = sim->memory.allocations;
    by_page.granule = HD_GPU_PAGE_BYTES;
    if (fault->status == HD_ERR_ILLEGAL_ADDRESS && !where.name &&
        hd_allocations_reach(&by_page, fault->address).end &&
        sim->config.gpu_bounds == HD_BOUNDS_EXACT)
        hd_error_append(err, "\n  hardware may let this pass; so does --set gpu.bounds=page");
    if (where.base == HD_LOCAL_WINDOW && fault->grid->code->program->needs_stack)
        hd_error_append(err, ", of which %u are the stack (twice cudaLimitStackSize)",
                        fault->grid->stack_bytes);
}

void hd_diagnose_fault(hd_sim *sim, const hd_fault *fault)
{
    hd_error *err = &sim->failure;
    if (!fault->grid) {
        hd_out_of_memory(err);
        return;
    }
    const hd_op *op = &fault->grid->code->program->ops[fault->pc];
    if (op->code != HD_OP_SERVICE && !fault->cause &&
        (fault->status == HD_ERR_ILLEGAL_ADDRESS || fault->status == HD_ERR_MISALIGNED)) {
        describe_access(sim, fault, op);
        return;
    }
    if (fault->cause)
        hd_error_set(err, fault->status, "%s", fault->cause);
    else if (op->code == HD_OP_TRAP)
        hd_error_set(err, fault->status, "the kernel trapped");
    else if (op->code == HD_OP_BRX)
        hd_error_set(err, fault->status, "an indirect branch or call has no valid target");
    else if (op->code != HD_OP_SERVICE) /* a service has said what was wrong */
        hd_error_set(err, fault->status,
                     "a barrier's number must be below %d, and its thread count a multiple of %d",
                     HD_BARRIERS, HD_WARP_LANES);
    append_thread(err, fault);
}

static void append_wait(hd_error *err, const hd_wave *wave, const hd_split *split)
{
    const hd_block *block = wave->block;
    unsigned warp = hd_first_bit(split->lanes) / HD_WARP_LANES;
    hd_error_append(err, "\n  block (%u,%u,%u) warp %u lanes 0x%08x ", block->index[0],
                    block->index[1], block->index[2], wave->first_warp + warp,
                    hd_warp_lanes(split->lanes, warp));
    const hd_barrier *barrier = &block->barriers[split->barrier];
    if (split->state == HD_SPLIT_AT_BARRIER)
        hd_error_append(err, "wait at barrier %u, which %u of %u warps have reached",
                        split->barrier,
                        block->used_barriers >> split->barrier & 1 ? barrier->warps : 0,
                        block->used_barriers >> split->barrier & 1 && barrier->expected
                            ? barrier->expected
                            : hd_count_bits(block->live_warps));
    else if (split->state == HD_SPLIT_GATHERING)
        hd_error_append(err, "wait in %s for other lanes of its mask",
                        hd_op_table[hd_split_op(wave, split)->code].name);
    else
        hd_error_append(err, "spin in a loop that only a change to memory could end");
    hd_error_append(err, ", at ");
    append_place(err, wave->code->program, split->pc);
}

/* One line for each place at which lanes wait, so that a thousand alike do not hide the odd one. */
typedef struct {
    const hd_wave *wave;
    const hd_split *split;
    uint64_t others;
} wait_group;

static void group_wait(wait_group *groups, const hd_wave *wave, const hd_split *split)
{
    for (wait_group *group = groups; group < groups + MOST_WAITS_LISTED; group++) {
        if (!group->wave) {
            *group = (wait_group){wave, split, 0};
            return;
        }
        const hd_split *first = group->split;
        if (group->wave->code == wave->code && first->state == split->state &&
            (split->state == HD_SPLIT_RUNNING ||
             (first->pc == split->pc && first->barrier == split->barrier))) {
            group->others++;
            return;
        }
    }
}

static void group_waits(void *groups, const hd_wave *wave)
{
    for (unsigned i = 0; wave && i < wave->split_count; i++)
        group_wait(groups, wave, &wave->splits[i]);
}

void hd_diagnose_deadlock(hd_sim *sim)
{
    hd_error *err = &sim->failure;
    wait_group groups[MOST_WAITS_LISTED] = {{0}};
    for (uint32_t cu = 0; cu < sim->config.gpu_cus; cu++) {
        for (uint32_t slot = 0; slot < sim->config.cu_waves; slot++)
            group_waits(groups, hd_cu_wave_at(sim->gpu.cus[cu], slot));
    }
    bool unplaced = sim->gpu.dispatcher.unplaced;
    HD_FOR_EACH_FORWARDED(stream, sim)
    {
        hd_ff_visit_waves(stream->first->kernel.focus.kernel, group_waits, groups);
        unplaced |= hd_ff_progress_of(stream->first->kernel.focus.kernel).blocks_unstarted != 0;
    }
    hd_error_set(err, HD_ERR_DEADLOCK, "deadlock: no warp can make progress at cycle %" PRIu64,
                 sim->now);
    for (size_t i = 0; i < MOST_WAITS_LISTED && groups[i].wave; i++) {
        if (!i || groups[i].wave->code != groups[i - 1].wave->code)
            hd_error_append(err, "\n  in kernel %.*s:", LONGEST_NAME,
                            groups[i].wave->code->program->name);
        append_wait(err, groups[i].wave, groups[i].split);
        if (groups[i].others)
            hd_error_append(err, " (and %" PRIu64 " more alike)", groups[i].others);
    }
    if (unplaced)
        hd_error_append(err, "\n  other blocks cannot start until one of these ends");
    const hd_allocations *table = &sim->memory.allocations;
    if (hd_allocations_rank(table, HD_HOST_VISIBLE_BASE) < table->sorted.count)
        hd_error_append(err, "\n  if they wait for the host to write, set gpu.watchdog_cycles=0");
}

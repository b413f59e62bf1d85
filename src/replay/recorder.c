/* recorder.c: starts and ends a recording, and writes each public call as a step. */
#include "replay/recorder.h"

#include <stdlib.h>

#include "heddle/replay.h"

#define WRITE_STEP(recorder, kind, ...) \
    (HD_RECORD_ADD(hd_recorder_begin(recorder, kind), __VA_ARGS__), hd_recorder_write(recorder))

bool hd_recorder_managed(hd_recorder *recorder, bool done)
{
    hd_error cause;
    if (!done) {
        hd_error_set(&cause, HD_ERR_HOST,
                     "cannot record: the host is out of memory or of address space");
        hd_writer_spoil(recorder->outcome.writer, &cause);
    }
    return done;
}

static void add_allocation(hd_recorder *recorder, uint64_t address)
{
    const hd_named_allocation *named =
        hd_allocations_find(&recorder->sim->memory.allocations, address);
    WRITE_STEP(recorder, HD_STEP_ALLOCATE, named->block.kind, address, named->block.bytes,
               named->host_address, named->own_page_bytes / HD_HOST_PAGE_BYTES);
    hd_recorder_follow(recorder, address);
}

static void add_free(hd_recorder *recorder, uint64_t address)
{
    hd_allocation block;
    if (!hd_find_allocation(recorder->sim, address, &block) || block.address != address)
        return;
    WRITE_STEP(recorder, HD_STEP_FREE, address);
    hd_recorder_forget(recorder, address);
}

static void add_module(hd_recorder *recorder, const hd_call *call)
{
    hd_module *module = call->module;
    hd_record *step = hd_recorder_begin(recorder, HD_STEP_LOAD);
    hd_record_add(step, call->value);
    for (const hd_ptx_source *source = call->sources; source < call->sources + call->value;
         source++) {
        const char *name = source->name ? basename(source->name) : ""; /* hide private folders */
        hd_record_add_text(step, name, strlen(name));
        hd_data_pool_store(&recorder->pool, recorder->outcome.writer, step, source->text,
                           source->length);
    }
    hd_record_add_all(step, module->variables.items, module->variables.count);
    hd_recorder_write(recorder);
    module->tag = recorder->modules++;
    for (size_t i = 0; i < module->variables.count; i++)
        hd_recorder_follow(recorder, module->variables.items[i]);
}

static void add_kernel(hd_recorder *recorder, const hd_module *module, hd_kernel *kernel)
{
    hd_record *step = hd_recorder_begin(recorder, HD_STEP_LOWER);
    hd_record_add(step, module->tag);
    hd_record_add_text(step, kernel->name, strlen(kernel->name));
    hd_recorder_write(recorder);
    kernel->tag = recorder->kernels++;
}

static void add_texture(hd_recorder *recorder, uint64_t handle)
{
    const hd_texture *texture = hd_textures_find(&recorder->sim->memory.textures, handle);
    hd_record *step = hd_recorder_begin(recorder, HD_STEP_TEXTURE);
    hd_record_add(step, handle);
    hd_record_add_texture(step, texture);
    hd_recorder_write(recorder);
    hd_recorder_expose(recorder, texture->texels.levels[0].address);
}

/* Adds a launch's optional fields, as far as the last group of them that it needs. */
static void add_attributes(hd_record *step, const hd_launch *launch,
                           const hd_launch_attributes *attributes)
{
    const uint32_t *cluster = attributes->cluster;
    bool is_hopper = cluster[0] || attributes->overlaps;
    bool is_described = attributes->label || attributes->source != HD_FROM_STREAM || is_hopper;
    if (launch->has_priority || launch->has_carveout || is_described)
        HD_RECORD_ADD(step, launch->has_priority, (uint32_t)launch->priority, launch->has_carveout,
                      launch->carveout_percent);
    if (is_described)
        HD_RECORD_ADD(step, attributes->label, attributes->source);
    if (is_hopper)
        HD_RECORD_ADD(step, cluster[0], cluster[1], cluster[2], attributes->allows_large_clusters,
                      attributes->overlaps);
}

static void add_launch(hd_recorder *recorder, const hd_stream *stream)
{
    const hd_command *command = stream->last;
    const hd_launch *launch = &command->kernel.launch;
    hd_record *step = hd_recorder_begin(recorder, HD_STEP_LAUNCH);
    const hd_cluster_rules *rules = &launch->kernel->program->cluster;
    HD_RECORD_ADD(step, stream->number, launch->kernel->tag);
    for (int axis = 0; axis < 3; axis++) /* the grid as the caller gave it */
        hd_record_add(step, launch->grid[axis] /
                                (rules->grid_counts_clusters ? rules->required[axis] : 1));
    HD_RECORD_ADD(step, launch->block[0], launch->block[1], launch->block[2],
                  launch->dynamic_shared_bytes, launch->cooperative);
    hd_record_add_text(step, command->payload, command->payload_bytes);
    add_attributes(step, launch, &command->kernel.attributes);
    hd_recorder_write(recorder);

    uint64_t word;
    for (size_t at = 0; recorder->shadow && at + sizeof word <= command->payload_bytes;
         at += sizeof word) {
        memcpy(&word, command->payload + at, sizeof word);
        hd_recorder_expose(recorder, word);
    }
    recorder->scan_wanted = true;
}

static void add_word(hd_recorder *recorder, const hd_stream *stream)
{
    const hd_word_op *op = &stream->last->word.op;
    WRITE_STEP(recorder, HD_STEP_WORD, stream->number, op->action, op->address, op->bytes,
               op->value);
    hd_recorder_expose(recorder, op->address);
    recorder->scan_wanted = true;
}

/* A replay with uvm.mode = paged may have only the host's writes to say where the pages are. */
static void add_prefetch(hd_recorder *recorder, const hd_stream *stream)
{
    const hd_queued_prefetch *prefetch = &stream->last->prefetch;
    hd_recorder_end_epoch(recorder);
    if (recorder->shadow && !hd_sim_watches_touches(recorder->sim))
        hd_recorder_scan_used(recorder, prefetch->range);
    HD_RECORD_ADD(hd_record_start(&recorder->step, HD_STEP_PREFETCH), stream->number,
                  prefetch->range.first, prefetch->range.end - prefetch->range.first,
                  prefetch->to_gpu);
    hd_recorder_write(recorder);
}

static void add_numbers(hd_recorder *recorder, hd_step_kind kind, const hd_call *call)
{
    hd_record_add_all(hd_recorder_begin(recorder, kind), call->numbers, call->value);
    hd_recorder_write(recorder);
}

/* Gives a mark its number in the recording. Numbers are reused, since every poll makes a mark. */
static bool number_mark(hd_recorder *recorder, hd_mark *mark, uint32_t stream)
{
    if (recorder->free_marks.count) {
        mark->tag = recorder->free_marks.items[--recorder->free_marks.count];
    } else {
        mark->tag = recorder->marks.count;
        if (!hd_recorder_managed(recorder, HD_ARRAY_PUSH(&recorder->marks, (hd_mark_account){0})))
            return false;
    }
    recorder->marks.items[mark->tag] = (hd_mark_account){stream, recorder->commands};
    return true;
}

static void add_mark(hd_recorder *recorder, const hd_stream *stream)
{
    hd_mark *mark = stream->last->mark;
    if (!number_mark(recorder, mark, stream->number))
        return;
    if (mark->gate) {
        WRITE_STEP(recorder, HD_STEP_GATE, stream->number, mark->tag);
        recorder->calls_queued++;
    } else {
        hd_recorder_hold(recorder, HD_STEP_MARK, (uint64_t[]){stream->number, mark->tag}, 2);
    }
}

static void add_kernel_settings(hd_recorder *recorder, const hd_kernel *kernel)
{
    const hd_child_settings *settings = &kernel->child_settings;
    hd_record *step = hd_recorder_begin(recorder, HD_STEP_REGISTERS);
    HD_RECORD_ADD(step, kernel->tag, kernel->registers);
    if (kernel->has_child_settings)
        HD_RECORD_ADD(step, settings->pending_launches, settings->printf_bytes,
                      settings->cache_preference, settings->max_dynamic_shared_bytes,
                      settings->preferred_carveout + 1, settings->carveout + 1,
                      settings->capability);
    hd_recorder_write(recorder);
}

static void add_command(hd_recorder *recorder, const hd_stream *stream)
{
    recorder->streams.items[stream->number].last = ++recorder->commands;
    switch (stream->last->kind) {
    case HD_DO_LAUNCH:
        add_launch(recorder, stream);
        break;
    case HD_DO_TRANSFER:
        hd_recorder_add_transfer(recorder, stream);
        break;
    case HD_DO_WORD:
        add_word(recorder, stream);
        break;
    case HD_DO_PREFETCH:
        add_prefetch(recorder, stream);
        break;
    case HD_DO_CALL:
        stream->last->tag = WRITE_STEP(recorder, HD_STEP_CALL, stream->number);
        recorder->calls_queued++;
        break;
    default:
        add_mark(recorder, stream);
        break;
    }
}

static void add_ending(hd_recorder *recorder, hd_step_kind kind)
{
    recorder->outcome.cut_short =
        kind == HD_STEP_ABANDON && (recorder->outcome.cut_short || recorder->sim->busy_streams);
    hd_recorder_begin(recorder, kind);
    hd_recorder_write(recorder);
    recorder->all_known = recorder->commands;
    recorder->calls_queued = 0;
}

static void add_warning(hd_recorder *recorder, const hd_warning *warning)
{
    hd_record *step = hd_recorder_begin(recorder, HD_STEP_WARN);
    hd_record_add_text(step, warning->kind, strlen(warning->kind));
    hd_record_add_text(step, warning->text, strlen(warning->text));
    hd_recorder_write(recorder);
}

static void add_label(hd_recorder *recorder, const char *text)
{
    hd_record_add_text(hd_recorder_begin(recorder, HD_STEP_LABEL), text, strlen(text));
    hd_recorder_write(recorder);
}

static void add_range(hd_recorder *recorder, hd_range_info range)
{
    hd_record *step = hd_recorder_begin(recorder, HD_STEP_RANGE);
    hd_record_add(step, range.parent);
    hd_record_add_text(step, range.name, strlen(range.name));
    hd_recorder_write(recorder);
}

static void add_stream_call(hd_recorder *recorder, const hd_call *call)
{
    switch (call->kind) {
    case HD_CALL_STREAM:
        hd_recorder_managed(recorder, HD_ARRAY_PUSH(&recorder->streams, (hd_stream_account){0}));
        WRITE_STEP(recorder, HD_STEP_STREAM, (uint32_t)call->stream->priority);
        break;
    case HD_CALL_STREAM_DESTROY:
        WRITE_STEP(recorder, HD_STEP_STREAM_DESTROY, call->stream->number);
        break;
    case HD_CALL_QUEUE:
        add_command(recorder, call->stream);
        break;
    case HD_CALL_AWAIT:
        recorder->streams.items[call->stream->number].last = ++recorder->commands;
        hd_recorder_hold(recorder, HD_STEP_AWAIT,
                         (uint64_t[]){call->stream->number, call->mark->tag, call->value},
                         call->value ? 3 : 2);
        break;
    case HD_CALL_MARK_ALL:
        if (number_mark(recorder, (hd_mark *)call->mark, HD_EVERY_STREAM))
            hd_recorder_hold(recorder, HD_STEP_MARK_ALL, &call->mark->tag, 1);
        break;
    case HD_CALL_GATE_TAKE:
        hd_recorder_take_gate(recorder, call->mark);
        break;
    case HD_CALL_GATE_OPEN:
        hd_recorder_open_gate(recorder, call->mark);
        break;
    case HD_CALL_MARK_RELEASE:
        hd_recorder_managed(recorder, HD_ARRAY_PUSH(&recorder->free_marks, call->mark->tag));
        hd_recorder_hold(recorder, HD_STEP_MARK_RELEASE, &call->mark->tag, 1);
        break;
    case HD_CALL_SAW_MARK:
        hd_recorder_saw_mark(recorder, call->mark);
        break;
    case HD_CALL_SAW_IDLE:
        hd_recorder_saw_idle(recorder, call->stream);
        break;
    case HD_CALL_WILL_RUN:
        hd_recorder_will_run(recorder);
        break;
    default:
        hd_recorder_ran(recorder, (hd_run_result)call->value);
        break;
    }
}

static void add_call(hd_recorder *recorder, const hd_call *call)
{
    switch (call->kind) {
    case HD_CALL_LIMIT:
        WRITE_STEP(recorder, HD_STEP_LIMIT, call->value, recorder->sim->limits[call->value]);
        break;
    case HD_CALL_WILL_ALLOCATE:
        hd_recorder_end_epoch(recorder);
        break;
    case HD_CALL_ALLOCATE:
        add_allocation(recorder, call->value);
        break;
    case HD_CALL_LOAD:
        add_module(recorder, call);
        break;
    case HD_CALL_FREE:
        add_free(recorder, call->value);
        break;
    case HD_CALL_UNLOAD:
        WRITE_STEP(recorder, HD_STEP_UNLOAD, call->module->tag);
        break;
    case HD_CALL_LOWER:
        add_kernel(recorder, call->module, call->kernel);
        break;
    case HD_CALL_REGISTERS:
        add_kernel_settings(recorder, call->kernel);
        break;
    case HD_CALL_TEXTURE:
        add_texture(recorder, call->value);
        break;
    case HD_CALL_TEXTURE_DESTROY:
        WRITE_STEP(recorder, HD_STEP_TEXTURE_DESTROY, call->value);
        break;
    case HD_CALL_ABANDON:
    case HD_CALL_RESET:
        add_ending(recorder, call->kind == HD_CALL_RESET ? HD_STEP_RESET : HD_STEP_ABANDON);
        break;
    case HD_CALL_PROFILE:
        WRITE_STEP(recorder, HD_STEP_PROFILE, call->value);
        break;
    case HD_CALL_WARN:
        add_warning(recorder, hd_sim_warning(recorder->sim, call->value));
        break;
    case HD_CALL_STATUS:
        WRITE_STEP(recorder, HD_STEP_STATUS, call->value);
        break;
    case HD_CALL_MAPPING:
        add_numbers(recorder, HD_STEP_MAPPING, call);
        break;
    case HD_CALL_ADVISE:
        add_numbers(recorder, HD_STEP_ADVISE, call);
        break;
    case HD_CALL_TOUCH:
        add_numbers(recorder, HD_STEP_TOUCH, call);
        break;
    case HD_CALL_CAPABILITY:
        WRITE_STEP(recorder, HD_STEP_CAPABILITY, call->value);
        break;
    case HD_CALL_LABEL:
        add_label(recorder, hd_sim_label(recorder->sim, call->value));
        break;
    case HD_CALL_RANGE:
        add_range(recorder, hd_sim_range(recorder->sim, call->value));
        break;
    case HD_CALL_SET_RANGE:
        hd_recorder_hold(recorder, HD_STEP_SET_RANGE, &call->value, 1);
        break;
    default:
        add_stream_call(recorder, call);
        break;
    }
}

static void leave(hd_recorder *recorder)
{
    recorder->sim->observer = NULL;
    hd_shadow_destroy(recorder->shadow);
    hd_outcome_release(&recorder->outcome);
    hd_hash_map_release(&recorder->pool.by_hash);
    void *owned[] = {recorder->pool.pieces.items, recorder->step.fields.items,
                     recorder->streams.items,     recorder->marks.items,
                     recorder->free_marks.items,  recorder->held.items,
                     recorder->exposed.items,     recorder};
    for (size_t i = 0; i < HD_COUNT_OF(owned); i++)
        free(owned[i]);
}

/* After a recording has failed, its tables may be incomplete, so later calls are ignored. */
static void called(hd_observer *observer, const hd_call *call)
{
    hd_recorder *recorder = (hd_recorder *)observer;
    if (call->kind == HD_CALL_DESTROY)
        leave(recorder);
    else if (!hd_writer_failure(recorder->outcome.writer))
        add_call(recorder, call);
    else {
        hd_shadow_destroy(recorder->shadow);
        recorder->shadow = NULL;
    }
}

static void advance(hd_observer *observer)
{
    hd_recorder *recorder = (hd_recorder *)observer;
    hd_sim_advance(recorder->sim, recorder->sim->now);
    hd_outcome_add_window(&recorder->outcome, recorder->sim);
}

static void print(hd_observer *observer, const char *text, size_t length)
{
    hd_printed_add(&((hd_recorder *)observer)->printed, text, length);
    fwrite(text, 1, length, stdout);
}

bool hd_sim_record(hd_sim *sim, const char *path, hd_error *err)
{
    if (!hd_sim_is_new(sim))
        return hd_fail(err, HD_ERR_ARGUMENT, "only a new simulator can be recorded");
    hd_recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder)
        return hd_out_of_memory(err);
    recorder->observer = (hd_observer){called,  hd_recorder_call_host, hd_recorder_transfer,
                                       advance, hd_recorder_attended,  print,
                                       NULL};
    recorder->sim = sim;
    if (!hd_outcome_open(&recorder->outcome, sim, path, err)) {
        leave(recorder);
        return false;
    }
    sim->observer = &recorder->observer;
    for (size_t limit = 0; limit < HD_COUNT_OF(sim->limits); limit++)
        WRITE_STEP(recorder, HD_STEP_LIMIT, limit, sim->limits[limit]);
    if (hd_sim_watches_touches(sim)) /* an empty touch says that the recording has them all */
        WRITE_STEP(recorder, HD_STEP_TOUCH, 0, 0, 0);
    return true;
}

bool hd_sim_end_recording(hd_sim *sim, const char *path, hd_error *err)
{
    if (!sim->observer || sim->observer->called != called)
        return true;
    hd_recorder *recorder = (hd_recorder *)sim->observer;
    hd_recorder_end_epoch(recorder);
    recorder->outcome.cut_short |= sim->busy_streams != NULL;
    bool written = hd_outcome_commit(&recorder->outcome, sim, recorder->printed, path, err);
    leave(recorder);
    return written;
}

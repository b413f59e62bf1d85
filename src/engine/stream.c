/* stream.c: streams as queues of commands, and marks. */
#include <stdlib.h>

#include "engine/state.h"

hd_stream *hd_stream_create(hd_sim *sim, int priority, hd_error *err)
{
    hd_stream *stream = malloc(sizeof *stream);
    if (!stream) {
        hd_out_of_memory(err);
        return NULL;
    }
    *stream = (hd_stream){.sim = sim,
                          .older = sim->newest_stream,
                          .number = sim->streams_made++,
                          .priority = priority};
    if (stream->older)
        stream->older->newer = stream;
    HD_TELL(sim, .kind = HD_CALL_STREAM, .stream = stream);
    return sim->newest_stream = stream;
}

void hd_stream_free(hd_stream *stream)
{
    *(stream->newer ? &stream->newer->older : &stream->sim->newest_stream) = stream->older;
    if (stream->older)
        stream->older->newer = stream->newer;
    free(stream);
}

void hd_stream_destroy(hd_stream *stream)
{
    if (!stream)
        return;
    HD_TELL(stream->sim, .kind = HD_CALL_STREAM_DESTROY, .stream = stream);
    stream->destroyed = true;
    if (!stream->first)
        hd_stream_free(stream);
}

bool hd_stream_idle(const hd_stream *stream)
{
    if (!stream->first)
        HD_TELL(stream->sim, .kind = HD_CALL_SAW_IDLE, .stream = stream);
    return !stream->first;
}

hd_command *hd_command_create(hd_command_kind kind, uint64_t payload_bytes, hd_error *err)
{
    hd_command *command = malloc(sizeof *command + payload_bytes);
    if (!command) {
        hd_out_of_memory(err);
        return NULL;
    }
    memset(command, 0, sizeof *command);
    command->kind = kind;
    command->payload_bytes = payload_bytes;
    return command;
}

static void link_command(hd_stream *stream, hd_command *command)
{
    hd_sim *sim = stream->sim;
    if (stream->first) {
        stream->last = stream->last->next = command;
        return;
    }
    stream->first = stream->last = command;
    hd_stream **link = &sim->busy_streams;
    while (*link && (*link)->number < stream->number)
        link = &(*link)->next_busy;
    stream->next_busy = *link;
    *link = stream;
    sim->commands_due = sim->now;
}

void hd_stream_append(hd_stream *stream, hd_command *command)
{
    link_command(stream, command);
    if (command->kind != HD_DO_AWAIT)
        HD_TELL(stream->sim, .kind = HD_CALL_QUEUE, .stream = stream);
}

static void drop_reference(hd_mark *mark)
{
    if (!--mark->references)
        free(mark);
}

void hd_stream_drop_first(hd_stream *stream)
{
    hd_command *command = stream->first;
    stream->first = command->next;
    if (command->kind == HD_DO_MARK || command->kind == HD_DO_AWAIT)
        drop_reference(command->mark);
    if (command->kind == HD_DO_LAUNCH)
        hd_ff_discard(command->kernel.focus.kernel); /* left by a restore that failed */
    stream->sim->unfinished_launches -= command->kind == HD_DO_LAUNCH;
    free(command);
}

bool hd_stream_call(hd_stream *stream, void (*function)(void *), void *argument, hd_error *err)
{
    hd_command *command = hd_command_create(HD_DO_CALL, 0, err);
    if (!command)
        return false;
    command->call.function = function;
    command->call.argument = argument;
    hd_stream_append(stream, command);
    return true;
}

static bool append_with_mark(hd_stream *stream, hd_command_kind kind, hd_mark *mark, hd_error *err)
{
    hd_command *command = hd_command_create(kind, 0, err);
    if (!command)
        return false;
    command->mark = mark;
    mark->references++;
    hd_stream_append(stream, command);
    return true;
}

hd_mark *hd_stream_mark(hd_stream *stream, hd_error *err)
{
    hd_mark *mark = malloc(sizeof *mark);
    if (!mark) {
        hd_out_of_memory(err);
        return NULL;
    }
    *mark = (hd_mark){.sim = stream->sim, .cycle = HD_NEVER, .references = 1};
    if (append_with_mark(stream, HD_DO_MARK, mark, err))
        return mark;
    free(mark);
    return NULL;
}

void hd_mark_release(hd_mark *mark)
{
    if (!mark)
        return;
    if (mark->sim) /* which it lacks after a restore has failed */
        HD_TELL(mark->sim, .kind = HD_CALL_MARK_RELEASE, .mark = mark);
    drop_reference(mark);
}

bool hd_mark_reached(const hd_mark *mark, uint64_t *cycle)
{
    if (mark->cycle == HD_NEVER)
        return false;
    if (cycle)
        *cycle = mark->cycle;
    HD_TELL(mark->sim, .kind = HD_CALL_SAW_MARK, .mark = mark);
    return true;
}

bool hd_stream_await(hd_stream *stream, hd_mark *mark, hd_error *err)
{
    if (mark->cycle == HD_NEVER && !append_with_mark(stream, HD_DO_AWAIT, mark, err))
        return false;
    HD_TELL(stream->sim, .kind = HD_CALL_AWAIT, .stream = stream, .mark = mark);
    return true;
}

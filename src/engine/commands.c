/* commands.c: moves the streams along. This happens only at boundaries, so a command may touch any
 * memory, and the order of streams alone decides who goes first. */
#include "base/conventions.h"
#include "engine/state.h"

static bool advance_transfer(hd_sim *sim, hd_command *command)
{
    hd_transfer *transfer = &command->transfer;
    if (!command->started) {
        command->started = true;
        hd_cycle *link_free = &sim->link_free[transfer->link];
        *link_free = hd_max(*link_free, sim->now) + transfer->duration;
        transfer->end = hd_next_boundary(sim, *link_free);
    }
    if (transfer->end > sim->now) {
        sim->commands_due = hd_min(sim->commands_due, transfer->end);
        return false;
    }
    if (sim->observer)
        sim->observer->transfer(sim->observer, command);
    else
        hd_transfer_share(sim, transfer);
    hd_transfer_warm(sim, transfer);
    return true;
}

/* The function runs on the thread that simulates, and may change its rounding mode. */
static bool call_host(hd_sim *sim, hd_command *command)
{
    fenv_t own = hd_enter_default_arithmetic();
    bool called = true;
    if (sim->observer)
        called = sim->observer->call_host(sim->observer, command);
    else
        command->call.function(command->call.argument);
    fesetenv(&own);
    return called;
}

/* Returns true when the stream's first command is done. */
static bool advance_first(hd_sim *sim, hd_stream *stream)
{
    hd_command *command = stream->first;
    switch (command->kind) {
    case HD_DO_LAUNCH:
        if (!command->started)
            command->started = hd_launch_try_start(stream);
        return command->finished;
    case HD_DO_TRANSFER:
        if (!advance_transfer(sim, command))
            return false;
        hd_profile_transfer(stream);
        return true;
    case HD_DO_CALL:
        return call_host(sim, command);
    case HD_DO_MARK:
        command->mark->cycle = sim->now;
        return true;
    case HD_DO_AWAIT:
        return hd_mark_reached(command->mark, NULL);
    }
    return false;
}

/* The stream at *link has run dry. */
static void retire_stream(hd_stream **link)
{
    hd_stream *stream = *link;
    *link = stream->next_busy;
    if (stream->destroyed)
        hd_stream_free(stream);
}

void hd_commands_advance(hd_sim *sim)
{
    sim->commands_due = HD_NEVER;
    for (bool marked = true; marked;) { /* an earlier stream may await a later one's mark */
        marked = false;
        for (hd_stream **link = &sim->busy_streams; *link;) {
            hd_stream *stream = *link;
            while (stream->first && advance_first(sim, stream)) {
                marked |= stream->first->kind == HD_DO_MARK;
                sim->watchdog.host_wrote |= stream->first->kind != HD_DO_MARK;
                hd_stream_drop_first(stream);
            }
            if (stream->first)
                link = &stream->next_busy;
            else
                retire_stream(link);
        }
    }
}

void hd_commands_drop_all(hd_sim *sim)
{
    while (sim->busy_streams) {
        while (sim->busy_streams->first)
            hd_stream_drop_first(sim->busy_streams);
        retire_stream(&sim->busy_streams);
    }
}

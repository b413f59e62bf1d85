/* replayer.c: plays a recording's steps in order. On the recorded GPU each wait ends at its
 * recorded cycle. On another GPU it ends when its goal is met, and host functions are kept in the
 * recorded order, since the host's writes and the addresses of its allocations depend on that
 * order. */
#include "replay/replayer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

enum { STEPS_PER_CLOCK_READ = 64 };

bool hd_replay_malformed(hd_replay *replay, const char *what)
{
    return hd_reader_corrupt(replay->recording->reader, &replay->error,
                             "the step at byte %" PRIu64 " %s", replay->step_offset, what);
}

bool hd_replay_refused(hd_replay *replay)
{
    hd_error cause = replay->error;
    return hd_fail(&replay->error, cause.status, "%s: cannot replay a call%s: %s",
                   HD_PRINTABLE(512, replay->recording->path),
                   replay->same_gpu ? "" : " on this GPU", cause.message);
}

void *hd_take_handle(void *const *items, size_t count, hd_record *step)
{
    uint64_t number = hd_record_take(step);
    void *handle = !step->broken && number < count ? items[number] : NULL;
    step->broken = !handle;
    return handle;
}

/* ---- Waits */

static bool is_wait(uint64_t kind)
{
    return kind >= HD_STEP_WAIT && kind <= HD_STEP_FAIL;
}

static bool waits_for_mark(hd_replay_wait wait)
{
    return wait.kind != HD_STEP_SAW_IDLE && wait.kind != HD_STEP_WAIT_CALL && wait.subject;
}

/* Sets the simulator's goal, the condition at which it stops running, from the current wait. */
static void aim(hd_replay *replay)
{
    hd_sim *sim = replay->sim;
    hd_replay_wait wait = replay->progress.wait;
    sim->goal = (hd_goal){
        .mark = waits_for_mark(wait) ? replay->marks.items[wait.subject - 1] : NULL,
        .stream = wait.kind == HD_STEP_SAW_IDLE ? replay->streams.items[wait.subject] : NULL,
        .last_cycle = wait.last_cycle,
        .caller = wait.kind == HD_STEP_PAUSE ? HD_CALLER_POLLS : HD_CALLER_ABSENT,
    };
    if (replay->progress.holding)
        hd_commands_retry_calls(sim);
    replay->progress.holding = false;
}

static bool begin_wait(hd_replay *replay, hd_record *step)
{
    const hd_sim *sim = replay->sim;
    hd_replay_wait wait = {(hd_step_kind)step->kind, .last_cycle = HD_NEVER};
    bool is_sight = wait.kind == HD_STEP_SAW_MARK || wait.kind == HD_STEP_SAW_IDLE;
    wait.subject = hd_record_take(step) + (wait.kind == HD_STEP_SAW_MARK);
    if (!is_sight)
        hd_record_take(step); /* skip the "host polled" flag: the polls have steps of their own */
    if (wait.kind == HD_STEP_PAUSE)
        wait.last_cycle =
            hd_next_boundary(sim, sim->now + hd_min(hd_record_take(step), HD_LONGEST_PAUSE));
    if (wait.kind == HD_STEP_FAIL)
        wait.failure = (hd_status)hd_record_take(step);

    bool is_met = false;
    if (waits_for_mark(wait)) {
        const hd_mark *mark =
            wait.subject <= replay->marks.count ? replay->marks.items[wait.subject - 1] : NULL;
        step->broken |= !mark;
        is_met = mark && mark->cycle != HD_NEVER;
    } else if (wait.kind == HD_STEP_SAW_IDLE) {
        const hd_stream *stream =
            wait.subject < replay->streams.count ? replay->streams.items[wait.subject] : NULL;
        step->broken |= !stream;
        is_met = stream && !stream->first;
    }
    /* Inside a host function even a wait that is already met is kept, since it ends the function's
     * steps. */
    if (!step->broken && (!is_sight || !is_met || replay->in_host_call))
        replay->progress.wait = wait;
    return true;
}

static bool play_step(hd_replay *replay)
{
    hd_record *step = &replay->step;
    replay->step_offset = replay->progress.next;
    if (!hd_record_read(step, replay->recording->reader, HD_STEPS_STREAM, &replay->progress.next,
                        &replay->error))
        return false;
    hd_step_player *player = is_wait(step->kind) ? begin_wait : hd_player_of(step->kind);
    if (!player)
        return hd_fail(&replay->error, HD_ERR_UNSUPPORTED,
                       "%s has a step of kind %" PRIu64 ", which this Heddle does not know; it is "
                       "from release %s",
                       HD_PRINTABLE(1024, replay->recording->path), step->kind,
                       HD_PRINTABLE(32, replay->recording->release));
    bool is_memory = step->kind >= HD_STEP_ALLOCATE && step->kind <= HD_STEP_WRITE;
    if (replay->in_host_call && !is_memory && step->kind != HD_STEP_SUPPLY && !is_wait(step->kind))
        return hd_replay_malformed(replay, "cannot be part of a host function");
    bool played = player(replay, step);
    return step->broken
               ? hd_replay_malformed(replay, "lacks a field, or names something that is not there")
               : played;
}

/* Stands in for a host function by playing the steps that it made, up to the next wait. */
static bool call_host(hd_observer *observer, hd_command *command)
{
    hd_replay *replay = (hd_replay *)observer;
    hd_replay_wait *wait = &replay->progress.wait;
    hd_sim *sim = replay->sim;
    if (wait->kind == HD_STEP_FAIL) /* the recorded run never got this far */
        return true;
    if (wait->kind != HD_STEP_WAIT_CALL || wait->subject != command->tag) {
        replay->progress.holding = true;
        if (wait->kind == HD_STEP_PAUSE) /* the host would not have gone on polling */
            wait->last_cycle = sim->goal.last_cycle = sim->now;
        return false;
    }
    wait->kind = 0;
    replay->in_host_call = true;
    while (!wait->kind && play_step(replay))
        continue;
    replay->in_host_call = false;
    if (replay->error.status)
        sim->failure = replay->error;
    else
        aim(replay);
    return true;
}

static void end_wait(hd_replay *replay, hd_run_result result)
{
    hd_replay_progress *progress = &replay->progress;
    const hd_error *failure = &replay->sim->failure;
    if (failure->status == HD_ERR_LIMIT && progress->wait.failure != HD_ERR_LIMIT) {
        progress->ended = !replay->error.status;
        progress->fault = *failure;
    } else if (progress->wait.kind == HD_STEP_FAIL && result != HD_RUN_FAILED) {
        if (progress->wait.failure != HD_ERR_LIMIT)
            hd_replay_note_difference(replay,
                                      "the end of a wait, which failed in the recorded run");
    } else if (progress->wait.kind == HD_STEP_FAIL && failure->status == progress->wait.failure &&
               !progress->failure_explained) {
        progress->failure_explained = true;
        progress->fault = *failure;
    }
    progress->wait.kind = 0;
}

/* Runs the simulator towards the current wait's goal. Returns false if it paused before that. */
static bool go_on_waiting(hd_replay *replay, uint32_t host_ms)
{
    hd_sim *sim = replay->sim;
    hd_run_result result = HD_RUN_PAUSED;
    aim(replay);
    do
        result = hd_sim_pursue(sim, host_ms, NULL);
    while (result == HD_RUN_PAUSED && sim->need > HD_NEEDS_GATE && !host_ms &&
           sim->now < sim->goal.last_cycle && !sim->gates.untaken && !hd_sim_is_at_pause(sim));
    /* On another GPU a gate may come before its turn. The host would not have gone on polling. */
    bool is_at_gate = replay->progress.wait.kind == HD_STEP_PAUSE &&
                      (sim->gates.untaken || sim->need == HD_NEEDS_GATE);
    if (result == HD_RUN_PAUSED && sim->now < replay->progress.wait.last_cycle && !is_at_gate)
        return false;
    end_wait(replay, result);
    return true;
}

/* Fails the replay on a fault that the recording does not explain. On another GPU a fault may come
 * before the wait that recorded it, so this is checked only at a reset and at the end. */
bool hd_replay_check_failure(hd_replay *replay)
{
    if (replay->sim->failure.status && !replay->progress.failure_explained)
        replay->error = replay->sim->failure;
    return !replay->error.status;
}

hd_run_result hd_replay_run(hd_replay *replay, uint32_t host_ms, hd_error *err)
{
    hd_replay_progress *progress = &replay->progress;
    uint64_t end = hd_reader_size(replay->recording->reader, HD_STEPS_STREAM);
    uint64_t deadline = hd_host_nanoseconds() + (uint64_t)host_ms * 1000000;
    for (uint32_t count = 1; !replay->error.status && !progress->ended; count++) {
        if (progress->wait.kind) {
            if (!go_on_waiting(replay, host_ms))
                return HD_RUN_PAUSED;
            count = 0;
        } else if (progress->next < end) {
            play_step(replay);
        } else {
            progress->ended = hd_replay_check_failure(replay);
        }
        bool paused = hd_sim_is_at_pause(replay->sim);
        if (!replay->error.status && !progress->ended && count % STEPS_PER_CLOCK_READ == 0 &&
            (paused || (host_ms && hd_host_nanoseconds() >= deadline)))
            return HD_RUN_PAUSED;
    }
    if (replay->error.status && err)
        *err = replay->error;
    return replay->error.status ? HD_RUN_FAILED : HD_RUN_DONE;
}

/* ---- Watching */

static void advance(hd_observer *observer)
{
    hd_replay *replay = (hd_replay *)observer;
    hd_sim *sim = replay->sim;
    hd_cycle first = sim->now - sim->config.icnt_latency, wanted = replay->options.cycle;
    bool by_cycle = replay->options.by_cycle && wanted >= first && wanted < sim->now;
    for (hd_cycle end = by_cycle ? first + 1 : sim->now; end <= sim->now; end++) {
        hd_sim_advance(sim, end);
        if (replay->states.out)
            hd_state_log_add(&replay->states, sim, end - 1);
    }
    hd_outcome_add_window(&replay->outcome, sim);
    hd_replay_compare_sample(replay);
}

static hd_cycle next_look(const hd_observer *observer)
{
    const hd_replay *replay = (const hd_replay *)observer;
    if (replay->states.out || replay->outcome.writer)
        return replay->sim->now;
    const hd_entry *sample = hd_replay_next_sample(replay);
    return sample ? sample->key : HD_NEVER;
}

static void print(hd_observer *observer, const char *text, size_t length)
{
    hd_replay *replay = (hd_replay *)observer;
    hd_printed_add(&replay->progress.printed, text, length);
    if (replay->options.printed)
        fwrite(text, 1, length, replay->options.printed);
}

static void ignore(hd_observer *observer, const hd_call *call)
{
    (void)observer, (void)call;
}

/* ---- Starting and ending */

hd_replay *hd_replay_start(hd_recording *recording, hd_sim *sim, const hd_replay_options *options,
                           hd_error *err)
{
    if (!hd_sim_is_new(sim)) {
        hd_error_set(err, HD_ERR_ARGUMENT, "a replay needs a new simulator");
        return NULL;
    }
    hd_replay *replay = calloc(1, sizeof *replay);
    if (!replay) {
        hd_out_of_memory(err);
        return NULL;
    }
    replay->observer =
        (hd_observer){ignore, call_host, hd_replay_transfer, advance, NULL, print, next_look};
    replay->sim = sim;
    replay->recording = recording;
    replay->same_gpu = hd_recording_has_gpu(recording, &sim->config);
    replay->is_exact = replay->same_gpu && recording->info.model_version == HD_MODEL_VERSION &&
                       hd_replay_has_same_focus(replay);
    hd_replay_hook_atomics(replay);
    hd_paging_stop_watching(sim);
    if (options)
        replay->options = *options;
    sim->observer = &replay->observer;
    FILE *states = replay->options.states;
    sim->lists_states = states != NULL;
    if ((!states || hd_state_log_start(&replay->states, sim, states) || hd_out_of_memory(err)) &&
        (!replay->options.record ||
         hd_outcome_open(&replay->outcome, sim, replay->options.record, err)))
        return replay;
    hd_replay_destroy(replay);
    return NULL;
}

void hd_replay_destroy(hd_replay *replay)
{
    if (!replay)
        return;
    if (replay->sim->busy_streams)
        hd_sim_abandon(replay->sim);
    replay->sim->observer = NULL;
    hd_replay_unhook_atomics(replay);
    for (size_t i = 0; i < replay->marks.count; i++)
        hd_mark_release(replay->marks.items[i]);
    hd_outcome_release(&replay->outcome);
    void *owned[] = {(void *)replay->modules.items, (void *)replay->kernels.items,
                     (void *)replay->streams.items, (void *)replay->marks.items,
                     replay->states.last,           replay->step.fields.items,
                     replay->spare.fields.items,    replay};
    for (size_t i = 0; i < HD_COUNT_OF(owned); i++)
        free(owned[i]);
}

static bool copy_stream(hd_replay *replay, unsigned stream, hd_error *err)
{
    hd_reader *reader = replay->recording->reader;
    uint8_t bytes[16 << 10];
    for (uint64_t at = 0, size = hd_reader_size(reader, stream); at < size; at += sizeof bytes) {
        size_t count = hd_min(sizeof bytes, size - at);
        if (!hd_reader_get(reader, stream, at, bytes, count, err))
            return false;
        hd_writer_put(replay->outcome.writer, stream, bytes, count);
    }
    return true;
}

bool hd_replay_save(hd_replay *replay, hd_error *err)
{
    if (!replay->outcome.writer || !replay->progress.ended)
        return hd_fail(err, HD_ERR_ARGUMENT,
                       "only a whole replay that was given a path can be saved");
    replay->outcome.cut_short =
        replay->recording->info.cut_short || replay->progress.fault.status == HD_ERR_LIMIT;
    return copy_stream(replay, HD_STEPS_STREAM, err) && copy_stream(replay, HD_DATA_STREAM, err) &&
           hd_outcome_commit(&replay->outcome, replay->sim, replay->progress.printed, NULL, err);
}

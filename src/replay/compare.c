/* compare.c: checks a replay against its recording: the data that the host got, and the digests. */
#include <inttypes.h>

#include "base/text.h"
#include "replay/replayer.h"

void hd_replay_note_difference(hd_replay *replay, const char *what)
{
    hd_replay_progress *progress = &replay->progress;
    if (!progress->data_differences++)
        snprintf(progress->data_difference, sizeof progress->data_difference, "%.255s", what);
}

void hd_replay_compare_data(hd_replay *replay, uint64_t step, uint64_t hash, const char *what, ...)
{
    hd_outcome_add_returned(&replay->outcome, step, hash);
    const hd_entry *recorded = hd_entry_find(&replay->recording->returned, step);
    replay->progress.data_checks += recorded != NULL;
    if (!recorded || recorded->value == hash)
        return;
    hd_error words = {0};
    va_list arguments;
    va_start(arguments, what);
    hd_error_vappend(&words, what, arguments);
    va_end(arguments);
    size_t done = hd_sim_result_count(replay->sim);
    if (done)
        hd_error_append(&words, " after launch %zu (%s)", done - 1,
                        HD_PRINTABLE(100, hd_sim_result(replay->sim, done - 1)->name));
    hd_replay_note_difference(replay, words.message);
}

const hd_entry *hd_replay_next_sample(const hd_replay *replay)
{
    return replay->same_gpu && !replay->progress.samples.parted
               ? hd_entry_from(&replay->recording->samples, replay->sim->now)
               : NULL;
}

void hd_replay_compare_sample(hd_replay *replay)
{
    const hd_sim *sim = replay->sim;
    hd_replay_progress *progress = &replay->progress;
    const hd_entry *sample = hd_replay_next_sample(replay);
    uint64_t offset = sample ? sample->value : 0;
    hd_record *record = &replay->spare;
    if (!sample || sample->key != sim->now ||
        !hd_record_read(record, replay->recording->reader, HD_OUTCOME_STREAM, &offset, NULL))
        return;
    hd_record_take(record);
    for (uint32_t component = 0; component < hd_component_count(sim); component++)
        if (hd_record_take(record) != hd_sampled_tally(sim, component) &&
            !progress->samples.components++)
            progress->samples.component = component;
    *(progress->samples.components ? &progress->samples.parted : &progress->samples.agreed) =
        sim->now;
}

static bool describe_first_kernel(hd_replay *replay, hd_error *words, hd_error *err)
{
    const hd_recording *recording = replay->recording;
    hd_record *record = &replay->spare;
    size_t count = hd_sim_result_count(replay->sim);
    uint64_t offset = recording->kernels_offset;
    for (size_t i = 0; i < hd_min(count, recording->info.launches); i++) {
        do { /* skip other kinds of record, which a later release may add */
            if (!hd_record_read(record, recording->reader, HD_OUTCOME_STREAM, &offset, err))
                return false;
        } while (record->kind != HD_OUTCOME_KERNEL);
        const hd_kernel_result *result = hd_sim_result(replay->sim, i);
        uint64_t start = hd_record_take(record), cycles = hd_record_take(record);
        bool same_time = start == result->start_cycle && cycles == result->cycles;
        if (same_time && hd_record_take(record) == hd_short_digest(result))
            continue;
        hd_error_append(words,
                        "launch %zu (%s) is the first that differs: it took %" PRIu64
                        " cycles from cycle %" PRIu64,
                        i, HD_PRINTABLE(200, result->name), result->cycles, result->start_cycle);
        if (same_time)
            hd_error_append(words, " as recorded, but with other counters or stores");
        else
            hd_error_append(words, ", and was recorded with %" PRIu64 " from %" PRIu64, cycles,
                            start);
        return true;
    }
    hd_error_append(words,
                    "%zu launches ended by cycle %" PRIu64 ", and %" PRIu64 " by cycle %" PRIu64
                    " were recorded",
                    count, replay->sim->now, recording->info.launches,
                    recording->info.elapsed_cycles);
    return true;
}

static bool describe_parting(hd_replay *replay, hd_replay_verdict *verdict, hd_error *err)
{
    hd_error words = {0};
    if (!describe_first_kernel(replay, &words, err))
        return false;
    const hd_replay_progress *progress = &replay->progress;
    if (verdict->same_model && verdict->same_focus && progress->samples.parted) {
        hd_error_append(&words,
                        ".\nThe recorded samples part in cycles %" PRIu64 " to %" PRIu64 ", at %s",
                        progress->samples.agreed, progress->samples.parted - 1,
                        hd_name_component(replay->sim, progress->samples.component).text);
        if (progress->samples.components > 1)
            hd_error_append(&words, " and %u more", progress->samples.components - 1);
    }
    snprintf(verdict->timing_difference, sizeof verdict->timing_difference, "%.1000s",
             words.message);
    return true;
}

bool hd_replay_has_same_focus(hd_replay *replay)
{
    hd_record *own = hd_record_start(&replay->step, 0),
              *recorded = hd_record_start(&replay->spare, 0);
    hd_record_add_focus(own, hd_sim_focus(replay->sim));
    hd_record_add_focus(recorded, &replay->recording->info.focus);
    return !own->broken && own->fields.count == recorded->fields.count &&
           memcmp(own->fields.items, recorded->fields.items, own->fields.count) == 0;
}

bool hd_replay_compare(hd_replay *replay, hd_replay_verdict *verdict, hd_error *err)
{
    const hd_recording *recording = replay->recording;
    const hd_replay_progress *progress = &replay->progress;
    if (!progress->ended)
        return hd_fail(err, HD_ERR_ARGUMENT, "a replay can be compared only at its end");
    hd_printed own = progress->printed, recorded = recording->printed;
    bool same_digest = !strcmp(hd_sim_totals(replay->sim).digest.hex, recording->info.digest.hex);
    /* How much a run had printed when it was stopped depends on its timing. */
    bool prints = (own.lines || recorded.lines) &&
                  (same_digest || (!recording->info.cut_short && !progress->fault.status));
    bool misprints = prints && (own.lines != recorded.lines || own.sum != recorded.sum);
    *verdict = (hd_replay_verdict){
        .same_model = recording->info.model_version == HD_MODEL_VERSION,
        .same_gpu = replay->same_gpu,
        .same_focus = hd_replay_has_same_focus(replay),
        .same_digest = same_digest,
        .data_checks = progress->data_checks + prints,
        .data_differences = progress->data_differences + misprints,
        .fault = progress->fault,
    };
    snprintf(verdict->data_difference, sizeof verdict->data_difference, "%s",
             misprints && !progress->data_differences ? "what kernels printed"
                                                      : progress->data_difference);
    return verdict->same_digest || describe_parting(replay, verdict, err);
}

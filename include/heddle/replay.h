/* replay.h: recording all that is asked of a simulator, and asking it of another.
 * See docs/replay.md, and docs/recording-format.md for the file. */
#pragma once

#include <stdio.h>

#include "heddle/focus.h"
#include "heddle/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Two builds with one model version give the same cycles, counters and digests. */
HD_API uint32_t hd_model_version(void);

/* Recording */

/* Records a new simulator, whose focus has been set. The file appears at hd_sim_end_recording; if
 * the simulator is destroyed first, it never does. Writes to device memory through
 * hd_allocation.host are not seen. */
HD_API bool hd_sim_record(hd_sim *sim, const char *path, hd_error *err);
/* Gives the recording its name: the first path or, unless it is NULL, this one in the same folder.
 * Fails if any part could not be written; an earlier file is then as it was. Either way the
 * simulator goes on unrecorded. With no recording under way it does nothing. */
HD_API bool hd_sim_end_recording(hd_sim *sim, const char *path, hd_error *err);

/* Reading a recording. One thread at a time may use it and its replays. */

typedef struct hd_recording hd_recording;

/* Refuses a file that is truncated, corrupt or of a later format. NULL on failure. */
HD_API hd_recording *hd_recording_open(const char *path, hd_error *err);
HD_API void hd_recording_close(hd_recording *recording); /* NULL is allowed */

typedef struct {
    const char *release; /* of the Heddle that made it */
    uint32_t model_version;
    const char *gpu;
    hd_focus focus;
    hd_digest digest;
    uint64_t launches, elapsed_cycles;
    bool cut_short; /* work was still queued when it ended */
} hd_recording_info;

/* The recording owns it. */
HD_API const hd_recording_info *hd_recording_describe(const hd_recording *recording);

/* The GPU that was recorded, for the caller to own. A recording names its plug-ins and never loads
 * one, so this fails unless they are among those given. NULL on failure. */
HD_API hd_config *hd_recording_config(const hd_recording *recording,
                                      const hd_plugin *const *plugins, size_t count, hd_error *err);

/* Replaying */

typedef struct hd_replay hd_replay;

typedef struct {
    FILE *printed;      /* gets the kernels' printf; may be NULL */
    const char *record; /* for hd_replay_save; may be NULL */
    /* If set, gets a line for each owner whose state has changed, every icnt.latency cycles. With
     * by_cycle, the span that holds `cycle` gets its lines after each of its cycles. */
    FILE *states;
    bool by_cycle;
    uint64_t cycle;
} hd_replay_options;

/* sim is new, and may be any GPU with any focus. It and the recording must outlive the replay.
 * options may be NULL. Returns NULL on failure. */
HD_API hd_replay *hd_replay_start(hd_recording *recording, hd_sim *sim,
                                  const hd_replay_options *options, hd_error *err);
HD_API void hd_replay_destroy(hd_replay *replay); /* NULL is allowed; queued work is abandoned */

/* Goes on to the recording's end, or pauses after about host_ms, unless that is 0. A kernel's fault
 * that the recording has too is no failure. Nor is a limit of the focus, which ends the replay. */
HD_API hd_run_result hd_replay_run(hd_replay *replay, uint32_t host_ms, hd_error *err);

/* At the end: writes the options' `record`, a recording of the same calls on this simulator. */
HD_API bool hd_replay_save(hd_replay *replay, hd_error *err);

typedef struct {
    bool same_model, same_gpu, same_focus; /* with all three, the digests must agree */
    bool same_digest;
    uint64_t data_checks, data_differences; /* of what the host got: copies, its memory, printf */
    char data_difference[256];              /* the first, in words; or empty */
    char timing_difference[1024];           /* where the digests part, as well as the file tells */
    hd_error fault;                         /* the last fault or limit that was no failure */
} hd_replay_verdict;

/* At the end: how the replay compares with its recording. */
HD_API bool hd_replay_compare(hd_replay *replay, hd_replay_verdict *verdict, hd_error *err);

#ifdef __cplusplus
}
#endif

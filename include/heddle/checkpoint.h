/* checkpoint.h: saving a replay that has paused, and going on with it in another process, with any
 * host options. See docs/checkpoints.md. */
#pragma once

#include "heddle/replay.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    HD_RESUME_FAILED,   /* the replay and its simulator can only be destroyed */
    HD_RESUME_ABSENT,   /* there is no such file, so the replay starts at the beginning */
    HD_RESUME_OUTDATED, /* likewise, since other code made the file; err says which */
    HD_RESUME_DONE,
} hd_resume_result;

/* For a replay that has not run yet. It also makes sure that checkpoints can be written to path.
 * It fails on a file that is damaged, of a later format, or of another recording, GPU or focus. */
HD_API hd_resume_result hd_replay_resume(hd_replay *replay, const char *path, hd_error *err);

/* Flushes what kernels have printed, and replaces the file. If that fails, an earlier file is as it
 * was, and the replay can go on. */
HD_API bool hd_replay_checkpoint(hd_replay *replay, const char *path, hd_error *err);

/* Has hd_replay_run pause as soon as the GPU's clock has reached `cycle`, or so many launches have
 * ended. 0: never. To pause changes no result. */
HD_API void hd_replay_pause_at(hd_replay *replay, uint64_t cycle, uint64_t launches);

#ifdef __cplusplus
}
#endif

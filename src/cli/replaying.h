/* replaying.h: what the commands that read a recording share. */
#pragma once

#include "cli/options.h"
#include "heddle/replay.h"

/* The recording's GPU, or that of --gpu, with --plugin and --set applied. The caller owns it.
 * Returns NULL on failure. */
hd_config *hd_replay_config(const hd_arguments *arguments, const hd_recording *recording,
                            hd_error *err);

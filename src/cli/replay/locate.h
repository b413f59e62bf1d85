/* locate.h: finds where two replays of a recording part. Each runs in a process of its own, and may
 * be another build's; they print their owners' states, and the first lines that differ say where.
 */
#pragma once

#include "cli/options.h"

typedef struct {
    const char *heddle; /* a path, or a name to find on PATH */
    hd_host_options host;
} hd_contestant;

typedef enum { HD_LOCATE_FAILED, HD_LOCATE_SAME, HD_LOCATE_DIFFERENT } hd_locate_result;

/* Prints the place, if there is one. The recording is the arguments' operand. */
hd_locate_result hd_locate(const hd_arguments *arguments, const hd_contestant two[2],
                           hd_error *err);

/* perform.h: a sweep from its plan to its table. */
#pragma once

#include "cli/sweep/sweep.h"

/* The plan and the options are set. Prints its own failures, and returns the exit status. */
int hd_sweep_perform(hd_sweep *sweep, const char *out, bool on_slurm);

/* output.h: what the user sees of a simulation: the progress line and the final report. */
#pragma once

#include "cuda/channel.h"

/* A line on stderr that is rewritten in place. It shows only on a terminal. */
typedef struct {
    bool enabled, showing;
    uint64_t due_ms;
} hd_progress_line;

hd_progress_line hd_progress_line_start(const hd_run_settings *settings);
/* Draws the line, if it is time to. */
void hd_progress_line_update(hd_progress_line *line, const hd_sim *sim);
void hd_progress_line_clear(hd_progress_line *line);

/* Turns on the traces, page counts and recording that the settings ask for. */
bool hd_watch(hd_sim *sim, const hd_run_settings *settings, hd_error *err);

/* Writes the summary and the files that the settings ask for. Says why, if it fails. */
bool hd_write_results(hd_sim *sim, const hd_run_settings *settings);

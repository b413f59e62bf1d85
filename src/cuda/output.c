/* output.c: the progress line and the final report. */
#include "cuda/output.h"

#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/bits.h"
#include "cuda/gpgpusim.h"
#include "heddle/replay.h"
#include "heddle/report.h"

enum { REDRAW_MS = 200, DEFAULT_COLUMNS = 80, MOST_COLUMNS = 256 };

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

hd_progress_line hd_progress_line_start(const hd_run_settings *settings)
{
    return (hd_progress_line){.enabled =
                                  !settings->quiet && !settings->traces && isatty(STDERR_FILENO),
                              .due_ms = now_ms() + REDRAW_MS};
}

void hd_progress_line_update(hd_progress_line *line, const hd_sim *sim)
{
    if (!line->enabled || now_ms() < line->due_ms)
        return;
    struct winsize size;
    bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    char text[MOST_COLUMNS];
    hd_report_progress(sim, text, hd_min(sized ? size.ws_col : DEFAULT_COLUMNS, sizeof text));
    dprintf(STDERR_FILENO, "\r%s\033[K\r", text);
    line->showing = true;
    line->due_ms = now_ms() + REDRAW_MS;
}

void hd_progress_line_clear(hd_progress_line *line)
{
    if (line->showing)
        dprintf(STDERR_FILENO, "\r\033[K");
    line->showing = false;
}

bool hd_watch(hd_sim *sim, const hd_run_settings *settings, hd_error *err)
{
    if (settings->has_focus && !hd_sim_set_focus(sim, &settings->focus, err))
        return false;
    if (settings->traces)
        hd_sim_trace(sim, settings->trace, stderr);
    if ((settings->html[0] || settings->timeline[0]) && !hd_sim_gather_profile(sim, err))
        return false;
    return (!settings->page_counts[0] || hd_sim_count_pages(sim, err)) &&
           (!settings->record[0] || hd_sim_record(sim, settings->record, err));
}

bool hd_write_results(hd_sim *sim, const hd_run_settings *settings)
{
    hd_error err;
    bool written =
        (settings->gpgpusim_stats ? hd_gpgpusim_print_end(sim, &err)
                                  : settings->quiet || hd_report_summary(sim, stderr, &err)) &&
        (!settings->json[0] || hd_report_json(sim, settings->json, &err)) &&
        (!settings->csv[0] || hd_report_csv(sim, settings->csv, &err)) &&
        (!settings->html[0] || hd_report_html(sim, settings->html, &err)) &&
        (!settings->timeline[0] || hd_report_timeline(sim, settings->timeline, &err)) &&
        (!settings->page_counts[0] || hd_report_page_counts(sim, settings->page_counts, &err));
    fflush(stderr);
    if (!written)
        hd_say("%s", err.message);
    bool recorded = hd_sim_end_recording(sim, settings->record, &err);
    if (!recorded)
        hd_say("%s", err.message);
    return written && recorded;
}

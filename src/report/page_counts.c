/* page_counts.c: a file of page access counts for each CU. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "config/options.h"
#include "heddle/debug.h"
#include "heddle/report.h"

static bool write_counts(const char *path, const hd_page_count *rows, size_t count, hd_error *err)
{
    hd_output output;
    if (!hd_output_open(&output, path, err))
        return false;
    fputs("page, wavefront accesses, workitem accesses\n", output.file);
    for (const hd_page_count *row = rows; row < rows + count; row++)
        fprintf(output.file, "%" PRIx64 ",%" PRIu64 ",%" PRIu64 "\n", row->address,
                row->wave_accesses, row->lane_accesses);
    return hd_output_commit(&output, err);
}

bool hd_report_page_counts(const hd_sim *sim, const char *folder, hd_error *err)
{
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return hd_fail(err, HD_ERR_HOST, "cannot make the folder '%s': %s",
                       HD_PRINTABLE(1024, folder), strerror(errno));
    bool ok = true;
    for (uint32_t cu = 0; ok && cu < hd_sim_config(sim)->gpu_cus; cu++) {
        char path[PATH_MAX + sizeof "/cu1023.csv"];
        snprintf(path, sizeof path, "%s/cu%" PRIu32 ".csv", folder, cu);
        size_t count = 0;
        hd_page_count *rows = hd_sim_page_counts(sim, cu, &count, err);
        ok = rows && write_counts(path, rows, count, err);
        free(rows);
    }
    return ok;
}

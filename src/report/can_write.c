/* can_write.c: the check of a report's path before a long run. */
#include "heddle/report.h"

#include "base/output.h"

bool hd_report_can_write(const char *path, hd_error *err)
{
    return hd_output_can_write(path, err);
}

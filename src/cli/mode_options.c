/* mode_options.c: the options that say what is timed. */
#include <strings.h>

#include "cli/options.h"

HD_FLAG_HANDLER(check_mode)
{
    unsigned position;
    if (strcasecmp(value, "functional") == 0)
        return hd_fail(err, HD_ERR_UNSUPPORTED, "--mode functional is not implemented");
    return hd_read_choice(self, value, &position, err);
}

static const hd_flag flags[] = {
    {"--mode", "timing", check_mode, "Simulate cycle by cycle (the only mode)"},
    {0},
};

const hd_flag_group hd_mode_options = {"What is timed", flags};

/* later_options.h: keeps the meaning of a file that describes a whole GPU without knowing of some
 * mechanisms. Left at their defaults, they would give that GPU the delays of a V100. */
#pragma once

#include "config/table.h"

/* For a file with no base. `lines` says where it sets each of hd_options, or 0. If it sets many,
 * and none of the later ones, their mechanisms are turned off. */
bool hd_settle_later_options(hd_config *config, const int lines[HD_OPTION_COUNT], hd_error *err);

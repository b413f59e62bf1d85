/* gpgpusim.h: importing a GPGPU-Sim config. See docs/gpgpusim.md. */
#pragma once

#include "config/options.h"

/* Sets the options that the text has a say in, and writes to report, which may be NULL, what became
 * of each of its own. Errors start with config->name and the line. */
bool hd_gpgpusim_import(hd_config *config, const char *text, size_t length, FILE *report,
                        hd_error *err);

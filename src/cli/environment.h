/* environment.h: making the programs that this process starts load the stand-in libraries. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "heddle/error.h"

/* The path of this executable. */
bool hd_own_path(char path[PATH_MAX], hd_error *err);

/* Adds to LD_PRELOAD and LD_AUDIT. From the executable, the libraries are in ../lib/heddle, or in
 * a build tree in ../lib. */
bool hd_preload_libraries(hd_error *err);

/* Refuses a CUDA program that is linked with -static, since it loads no library.
 * program is looked for as execvp would. */
bool hd_check_loadable(const char *program, hd_error *err);

/* Looks for a name without a slash in PATH, as a shell does. */
bool hd_find_program(const char *program, char path[PATH_MAX]);

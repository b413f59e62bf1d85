/* options.h: the groups of options that several commands take. */
#pragma once

#include "cli/arguments.h"

extern const hd_flag_group hd_gpu_options;     /* --gpu, --set and --plugin */
extern const hd_flag_group hd_mode_options;    /* what is timed */
extern const hd_flag_group hd_output_options;  /* what is written */
extern const hd_flag_group hd_record_options;  /* --record */
extern const hd_flag_group hd_host_flags;      /* how the host does the work */
extern const hd_flag_group hd_method_flags;    /* the same but --threads */
extern const hd_flag_group hd_program_options; /* of a live program */

/* What every command that runs one simulation takes. */
#define HD_SIMULATION_OPTIONS \
    &hd_gpu_options, &hd_mode_options, &hd_output_options, &hd_record_options, &hd_host_flags

/* The GPU that --gpu, --plugin and --set describe. The caller owns it. Returns NULL on failure. */
hd_config *hd_arguments_config(const hd_arguments *arguments, hd_error *err);

/* What --plugin does, for a command that takes no other option of the GPU. */
bool hd_add_plugin(hd_arguments *arguments, const hd_flag *self, const char *value, hd_error *err);

/* Applies each --set to a config. */
bool hd_arguments_assign(const hd_arguments *arguments, hd_config *config, hd_error *err);

/* Lists the options and counters of each --plugin. */
bool hd_arguments_plugin_help(const hd_arguments *arguments, FILE *out, hd_error *err);

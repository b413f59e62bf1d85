/* commands.c: what the subcommands share. */
#include "cli/commands.h"

#include "cuda/output.h"
#include "heddle/report.h"

#define AS_ROW(name) &hd_command_##name,
const hd_command *const hd_commands[] = {HD_COMMANDS(AS_ROW) NULL};
#undef AS_ROW

int hd_command_failed(const hd_error *err)
{
    hd_say("%s", err->message);
    return HD_EXIT_FAILURE;
}

int hd_command_printed(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    hd_say("cannot write to the standard output");
    return HD_EXIT_FAILURE;
}

hd_sim *hd_command_simulator_of(const hd_config *config, const hd_run_settings *settings,
                                hd_error *err)
{
    const char *const files[] = {settings->json, settings->csv, settings->html, settings->timeline};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (files[i][0] && !hd_report_can_write(files[i], err))
            return NULL;
    }
    hd_sim *sim = hd_sim_create(config, &settings->host, err);
    if (sim && !hd_watch(sim, settings, err)) {
        hd_sim_destroy(sim);
        return NULL;
    }
    return sim;
}

hd_sim *hd_command_simulator(const hd_arguments *arguments, hd_error *err)
{
    hd_config *config = hd_arguments_config(arguments, err);
    hd_sim *sim = config ? hd_command_simulator_of(config, &arguments->settings, err) : NULL;
    hd_config_destroy(config);
    return sim;
}

#include "cli/replaying.h"

HD_FLAG_HANDLER(set_record)
{
    return hd_read_path(self, value, arguments->settings.record, err);
}

static const hd_flag flags[] = {
    {"--record", "FILE", set_record, "Write a recording, for heddle replay and verify"},
    {0},
};

const hd_flag_group hd_record_options = {"Recording", flags};

hd_config *hd_replay_config(const hd_arguments *arguments, const hd_recording *recording,
                            hd_error *err)
{
    if (arguments->gpu)
        return hd_arguments_config(arguments, err);
    const hd_plugin *plugins[HD_MAX_PLUGINS];
    if (!hd_load_plugin_files(&arguments->plugins, plugins, err))
        return NULL;
    hd_config *config = hd_recording_config(recording, plugins, arguments->plugins.count, err);
    if (config && !hd_arguments_assign(arguments, config, err)) {
        hd_config_destroy(config);
        return NULL;
    }
    return config;
}

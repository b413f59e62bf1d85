/* gpus.c: the commands that show the presets, and the values of a GPU's options. */
#include <stdlib.h>

#include "cli/commands.h"

static uint32_t value_of(const hd_config *config, const char *key)
{
    uint32_t value = 0;
    hd_config_get(config, key, &value);
    return value;
}

static double dram_gb_s(const hd_config *config)
{
    double bits = (double)value_of(config, "l2.slices") * value_of(config, "dram.bus_bits");
    return bits / 8 * 2 * value_of(config, "dram.clock_mhz") / 1000;
}

static int list_gpus(const hd_arguments *arguments)
{
    (void)arguments;
    printf("%-9s %4s %5s %7s %10s  %s\n", "name", "CUs", "MHz", "L2 KiB", "DRAM GB/s", "models");
    const char *name = NULL, *summary = NULL;
    for (size_t i = 0; (name = hd_config_preset(i, &summary)); i++) {
        hd_error err;
        hd_config *config = hd_config_create(name, &err);
        if (!config)
            return hd_command_failed(&err);
        printf("%-9s %4u %5u %7u %10.0f  %s\n", name, value_of(config, "gpu.cus"),
               value_of(config, "gpu.clock_mhz"), value_of(config, "l2.size_kib"),
               dram_gb_s(config), summary);
        hd_config_destroy(config);
    }
    return hd_command_printed(EXIT_SUCCESS);
}

static int print_config(const hd_arguments *arguments)
{
    hd_error err;
    hd_config *config = hd_arguments_config(arguments, &err);
    bool valid = config && hd_config_check(config, &err);
    if (valid)
        hd_config_write(config, stdout);
    hd_config_destroy(config);
    return valid ? hd_command_printed(EXIT_SUCCESS) : hd_command_failed(&err);
}

const hd_command hd_command_gpus = {
    .name = "gpus", .usage = "", .help = "List the presets, for --gpu", .perform = list_gpus};

const hd_command hd_command_config = {
    .name = "config",
    .usage = "[OPTIONS]",
    .help = "Print the value of every option of a GPU",
    .notes = "The output is a config file, which --gpu reads.",
    .options = HD_GROUPS(&hd_gpu_options),
    .perform = print_config,
};

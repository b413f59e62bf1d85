/* pages.c: the commands that print a page of the reference. */
#include <stdlib.h>

#include "cli/commands.h"
#include "heddle/report.h"

#define PAGE(page, text)                                   \
    static int print_##page(const hd_arguments *arguments) \
    {                                                      \
        (void)arguments;                                   \
        hd_report_##page(stdout);                          \
        return hd_command_printed(EXIT_SUCCESS);           \
    }                                                      \
    const hd_command hd_command_##page = {                 \
        .name = #page, .usage = "", .help = (text), .perform = print_##page};

PAGE(options, "List the GPU's options, for --set")
PAGE(counters, "List the counters")
PAGE(instructions, "List the PTX that is supported")

#include "report/run_power.h"

#include "report/coverage.h"

hd_run_power hd_power_of_run(const hd_sim *sim)
{
    hd_run_power run = {0};
    for (size_t i = 0, count = hd_sim_result_count(sim); i < count; i++) {
        const hd_kernel_power *power = hd_sim_result(sim, i)->power;
        if (!power)
            continue;
        run.joules += power->total.joules;
        for (size_t component = 0; component < HD_COMPONENT_COUNT; component++)
            run.components[component] += power->components[component].joules;
    }
    double cycles = (double)hd_sim_totals(sim).cycles * hd_coverage_of(sim).timed_share;
    run.watts = cycles > 0 ? run.joules / hd_seconds_of(hd_sim_config(sim), cycles) : 0;
    return run;
}

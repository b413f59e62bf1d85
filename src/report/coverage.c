#include "report/coverage.h"

hd_coverage hd_coverage_of(const hd_sim *sim)
{
    hd_coverage coverage = {.timed_share = 1};
    double summed = 0, timed = 0, spread = 0;
    for (size_t i = 0, count = hd_sim_result_count(sim); i < count; i++) {
        const hd_kernel_result *result = hd_sim_result(sim, i);
        coverage.launches[result->timing]++;
        summed += (double)result->cycles;
        timed += result->timing == HD_TIMED ? (double)result->cycles : 0;
        spread += (double)result->spread_cycles;
    }
    if (summed > timed) { /* launches may overlap, so the total is not their sum */
        coverage.spread_cycles = (uint64_t)(spread / summed * (double)hd_sim_totals(sim).cycles);
        coverage.timed_share = timed / summed;
    }
    return coverage;
}

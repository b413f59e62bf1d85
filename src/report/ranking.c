#include "report/ranking.h"

#include "report/groups.h"

static void add_launch(hd_kernel_sum *sum, const hd_kernel_result *result)
{
    sum->launches++;
    sum->cycles += result->cycles;
    sum->joules += result->power ? result->power->total.joules : 0;
    sum->warp_instructions += result->timing == HD_UNTIMED ? 0 : result->warp_instructions;
    sum->timed_launches += result->timing == HD_TIMED;
    sum->estimated_launches += result->timing == HD_ESTIMATED;
    sum->timed_cycles += result->timing == HD_TIMED ? result->cycles : 0;
    for (size_t counter = 0; counter < HD_COUNTER_COUNT; counter++)
        sum->counters.of[counter] += hd_kernel_counter(result, counter);
}

bool hd_rank_kernels(const hd_sim *sim, hd_ranking *ranking)
{
    hd_arena arena = {0};
    hd_launch_groups groups;
    bool grouped = hd_group_launches(sim, &arena, &groups);
    *ranking =
        (hd_ranking){.kernels = groups.count, .ranked = hd_min(groups.count, HD_RANKED_KERNELS)};
    for (size_t rank = 0; rank < groups.count; rank++) {
        const hd_launch_group *group = &groups.groups[rank];
        hd_kernel_sum *sum = &ranking->rest;
        if (rank < HD_RANKED_KERNELS) {
            sum = &ranking->longest[rank];
            sum->name = group->launches->result->name;
        }
        for (size_t i = 0; i < group->count; i++)
            add_launch(sum, group->launches[i].result);
    }
    hd_arena_release(&arena);
    return grouped;
}

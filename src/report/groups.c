#include "report/groups.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const hd_grouped_launch *a, const hd_grouped_launch *b)
{
    return a->result->name == b->result->name ? 0 : strcmp(a->result->name, b->result->name);
}

static int by_name(const void *left, const void *right)
{
    const hd_grouped_launch *a = left, *b = right;
    int order = compare_names(a, b);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

static int by_cost(const void *left, const void *right)
{
    const hd_launch_group *a = left, *b = right;
    if (a->cycles != b->cycles)
        return a->cycles > b->cycles ? -1 : 1;
    if (a->warp_instructions != b->warp_instructions)
        return a->warp_instructions > b->warp_instructions ? -1 : 1;
    return compare_names(a->launches, b->launches);
}

bool hd_group_launches(const hd_sim *sim, hd_arena *arena, hd_launch_groups *groups)
{
    size_t count = hd_sim_result_count(sim);
    hd_grouped_launch *launches = HD_ARENA_NEW(arena, hd_grouped_launch, count);
    *groups = (hd_launch_groups){.groups = HD_ARENA_NEW(arena, hd_launch_group, count)};
    if (!launches || !groups->groups)
        return false;
    for (size_t i = 0; i < count; i++)
        launches[i] = (hd_grouped_launch){hd_sim_result(sim, i), i};
    qsort(launches, count, sizeof *launches, by_name);
    for (const hd_grouped_launch *launch = launches; launch < launches + count; launch++) {
        if (!groups->count || compare_names(launch - 1, launch) != 0)
            groups->groups[groups->count++].launches = launch;
        hd_launch_group *group = &groups->groups[groups->count - 1];
        group->count++;
        group->cycles += launch->result->cycles;
        group->warp_instructions += launch->result->warp_instructions;
    }
    qsort(groups->groups, groups->count, sizeof *groups->groups, by_cost);
    return true;
}

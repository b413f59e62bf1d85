/* ranking.c: sorts launches by name, sums each run of equal names, and keeps the longest. */
#include "report/ranking.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const hd_kernel_result *result;
} launch;

static int by_name(const void *left, const void *right)
{
    const char *a = ((const launch *)left)->result->name;
    const char *b = ((const launch *)right)->result->name;
    return a == b ? 0 : strcmp(a, b);
}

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

static bool goes_before(const hd_kernel_sum *a, const hd_kernel_sum *b)
{
    if (a->cycles != b->cycles)
        return a->cycles > b->cycles;
    return a->counters.of[HD_WARP_INSTRUCTIONS] > b->counters.of[HD_WARP_INSTRUCTIONS];
}

/* One pass of insertion: whatever falls off the end joins the rest. */
static void rank(hd_ranking *ranking, hd_kernel_sum sum)
{
    ranking->kernels++;
    bool placed = false;
    for (size_t place = 0; place < ranking->ranked; place++) {
        hd_kernel_sum holder = ranking->longest[place];
        placed = placed || goes_before(&sum, &holder);
        if (placed) {
            ranking->longest[place] = sum;
            sum = holder;
        }
    }
    if (ranking->ranked < HD_RANKED_KERNELS) {
        ranking->longest[ranking->ranked++] = sum;
        return;
    }
    ranking->rest.launches += sum.launches;
    ranking->rest.cycles += sum.cycles;
    ranking->rest.timed_launches += sum.timed_launches;
    ranking->rest.estimated_launches += sum.estimated_launches;
    ranking->rest.timed_cycles += sum.timed_cycles;
    ranking->rest.joules += sum.joules;
    ranking->rest.warp_instructions += sum.warp_instructions;
    hd_counters_drain(&ranking->rest.counters, sum.counters.of, HD_COUNTER_COUNT);
}

bool hd_rank_kernels(const hd_sim *sim, hd_ranking *ranking)
{
    *ranking = (hd_ranking){0};
    size_t count = hd_sim_result_count(sim);
    launch *launches = calloc(count + 1, sizeof *launches);
    if (!launches)
        return false;
    for (size_t i = 0; i < count; i++)
        launches[i].result = hd_sim_result(sim, i);
    qsort(launches, count, sizeof *launches, by_name);

    for (size_t first = 0, next = 0; first < count; first = next) {
        hd_kernel_sum sum = {.name = launches[first].result->name};
        while (next < count && by_name(&launches[first], &launches[next]) == 0)
            add_launch(&sum, launches[next++].result);
        rank(ranking, sum);
    }
    free(launches);
    return true;
}

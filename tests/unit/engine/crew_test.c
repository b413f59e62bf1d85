/* How threads share a phase: the deal, the queues and the team's tree. */
#include "engine/crew.h"
#include "engine/team.h"
#include "unit.h"

static void a_deal_evens_out_the_time(void **state)
{
    (void)state;
    static hd_costs costs = {.counts = {4, 30}, .serial = 9000};
    static hd_deal deal;
    for (uint32_t slice = 0; slice < 4; slice++)
        costs.of[HD_SLICES][slice] = 249;
    for (uint32_t cu = 0; cu < 30; cu++)
        costs.of[HD_CUS][cu] = cu < 10 ? 499 : 99;
    hd_deal_out(&deal, &costs, 3, 2);
    /* The first is busy enough. The second has the slices, and each of the two takes 4,000. */
    assert_int_equal(hd_deal_load(&deal, &costs, 0), 9000);
    assert_int_equal(deal.starts[HD_SLICES][2], 4);
    assert_int_equal(deal.starts[HD_CUS][2], 6);
    assert_int_equal(hd_deal_thread_of(&deal, HD_CUS, 5), 1);
    assert_int_equal(hd_deal_thread_of(&deal, HD_CUS, 6), 2);
    assert_int_equal(hd_deal_load(&deal, &costs, 1), 4000);
    assert_int_equal(hd_deal_load(&deal, &costs, 2), 4000);
}

enum { MOST_THREADS = 21, OWNERS_EACH = 9, PHASES = 40 };

typedef struct {
    hd_team *team;
    hd_errand errand;
    uint64_t phase;
    hd_queue queues[MOST_THREADS];
    uint32_t steps[MOST_THREADS * OWNERS_EACH];
    uint32_t counted[MOST_THREADS];
    uint32_t total;
} chores;

static void do_chores(void *context, uint32_t thread, uint32_t other)
{
    chores *all = context;
    for (uint32_t first, end; hd_queue_take(&all->queues[other], all->phase, 0, &first, &end);) {
        all->counted[thread] += end - first;
        while (first < end)
            all->steps[first++]++;
    }
}

static void do_own_chores(void *context, uint32_t thread)
{
    chores *all = context;
    all->counted[thread] = 0;
    do_chores(all, thread, thread);
    do_chores(all, thread, hd_neighbour(thread, 0, all->errand.threads));
}

static void add_counts(void *context, uint32_t thread, uint32_t other)
{
    chores *all = context;
    all->counted[thread] += all->counted[other];
}

static void lead_phases(void *context, uint32_t thread)
{
    chores *all = context;
    for (all->phase = 1; all->phase <= PHASES; all->phase++) {
        hd_team_run(all->team, &all->errand);
        all->total += all->counted[thread];
    }
}

static void each_owner_is_stepped_once_whoever_turns_up(void **state)
{
    (void)state;
    static const uint32_t sizes[] = {2, 5, MOST_THREADS};
    for (size_t i = 0; i < 2 * HD_COUNT_OF(sizes); i++) {
        uint32_t threads = sizes[i / 2];
        chores all = {.team = hd_team_create(MOST_THREADS, NULL)};
        all.errand =
            (hd_errand){do_own_chores, i % 2 ? do_chores : NULL, add_counts, &all, threads};
        for (uint32_t thread = 0; thread < threads; thread++) {
            all.queues[thread].first = thread * OWNERS_EACH;
            all.queues[thread].end = (thread + 1) * OWNERS_EACH;
        }
        hd_team_lead(all.team, lead_phases, &all);
        hd_team_destroy(all.team);
        assert_int_equal(all.total, PHASES * threads * OWNERS_EACH);
        for (uint32_t owner = 0; owner < threads * OWNERS_EACH; owner++)
            assert_int_equal(all.steps[owner], PHASES);
    }
}

static void a_phase_gets_as_many_threads_as_its_work_is_worth(void **state)
{
    (void)state;
    static hd_crew crew;
    hd_arena arena = {.bulk = true};
    assert_true(
        hd_crew_init(&crew, 16, (hd_fabric_shape){.cus = 80, .slices = 8, .shards = 4}, &arena));
    hd_crew_plan(&crew, 2, true);
    assert_int_equal(crew.threads, 1);

    /* Phases of 12 microseconds, and then of 240. */
    static const uint32_t cu_ns[] = {150, 3000}, threads[] = {6, 16}, shards[] = {4, 4};
    for (size_t i = 0; i < HD_COUNT_OF(cu_ns); i++) {
        for (uint32_t phase = 0; phase < 64; phase++) {
            for (uint32_t cu = 0; cu < 80; cu++)
                crew.costs.of[HD_CUS][cu] += cu_ns[i];
            hd_crew_learn(&crew, 80);
        }
        hd_crew_plan(&crew, 80, true);
        assert_int_equal(crew.threads, threads[i]);
        assert_int_equal(crew.shards, shards[i]);
    }
    hd_arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deal_evens_out_the_time),
        cmocka_unit_test(each_owner_is_stepped_once_whoever_turns_up),
        cmocka_unit_test(a_phase_gets_as_many_threads_as_its_work_is_worth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

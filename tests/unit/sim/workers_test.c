/* How threads share windows: the partition, the queues, the overlap and the thread pool's tree. The
 * thread sanitizer runs this too. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "parallel/thread_pool.h"
#include "parallel/workers.h"
#include "unit.h"

static void a_partition_evens_out_the_time(void **state)
{
    (void)state;
    static hd_costs costs = {.counts = {4, 30}, .serial = 9000};
    static hd_partition partition;
    for (uint32_t slice = 0; slice < 4; slice++)
        costs.of[HD_SHARDED][slice] = 249;
    for (uint32_t cu = 0; cu < 30; cu++)
        costs.of[HD_UNSHARDED][cu] = cu < 10 ? 499 : 99;
    hd_partition_evenly(&partition, &costs, 3, 2);
    /* The first is busy enough. The second has the slices, and each of the two takes 4,000. */
    assert_int_equal(hd_partition_load(&partition, &costs, 0), 9000);
    assert_int_equal(partition.starts[HD_SHARDED][2], 4);
    assert_int_equal(partition.starts[HD_UNSHARDED][2], 6);
    assert_int_equal(hd_partition_thread_of(&partition, HD_UNSHARDED, 5), 1);
    assert_int_equal(hd_partition_thread_of(&partition, HD_UNSHARDED, 6), 2);
    assert_int_equal(hd_partition_load(&partition, &costs, 1), 4000);
    assert_int_equal(hd_partition_load(&partition, &costs, 2), 4000);
}

enum { MOST_THREADS = 21, SHARDED = 12, UNSHARDED = 70, STRETCHES = 24, LONGEST = 6 };
enum { WINDOWS = STRETCHES * LONGEST };

/* A model that checks each step against what the step may rely on. Its data are plain, so that the
 * thread sanitizer sees any order that the protocol fails to give. Windows count over all
 * stretches.
 */
typedef struct {
    hd_workers workers;
    hd_model model;
    uint32_t first_window, refused; /* of this stretch; and the window that it will not open */
    uint32_t serial_steps, steps[HD_COMPONENT_KINDS][UNSHARDED];
    uint32_t serial_sent[WINDOWS], sent[HD_COMPONENT_KINDS][WINDOWS][UNSHARDED];
    uint32_t outputs[MOST_THREADS][2], seeds[MOST_THREADS];
    _Atomic uint32_t errors;
} toy;

static void dawdle(toy *self, uint32_t thread)
{
    uint32_t chance = (uint32_t)rand_r(&self->seeds[thread]) % 1024;
    if (chance < 2)
        usleep(700); /* long enough for others to fall asleep */
    else if (chance < 16)
        sched_yield();
}

static void hear(toy *self, hd_component_kind kind, uint32_t window)
{
    for (uint32_t i = 0; window && i < self->model.counts[kind]; i++)
        self->errors += self->sent[kind][window - 1][i] != 1;
}

static void clear_toy(void *context, uint32_t window, uint32_t thread)
{
    ((toy *)context)->outputs[thread][window % 2] = 0;
    dawdle(context, thread);
}

static void step_toys_serial_stage(void *context, uint32_t window)
{
    toy *self = context;
    window += self->first_window;
    dawdle(self, 0);
    self->errors += self->serial_steps++ != window;
    hear(self, HD_UNSHARDED, window);
    self->serial_sent[window]++;
}

static void list_toys(void *context, hd_work_list *list, uint32_t first, uint32_t end)
{
    dawdle(context, list->thread);
    while (first < end)
        list->due[list->count++] = first++;
}

static void step_toy(void *context, hd_work_list *list)
{
    toy *self = context;
    uint32_t component = list->due[list->stepped], window = self->first_window + list->window;
    dawdle(self, list->thread);
    self->errors += self->steps[list->kind][component]++ != window;
    self->errors += list->kind == HD_SHARDED && list->thread >= self->model.most_shards;
    self->errors += window && self->serial_sent[window - 1] != 1;
    if (list->kind == HD_UNSHARDED)
        hear(self, HD_SHARDED, window);
    self->sent[list->kind][window][component]++;
    self->outputs[list->thread][list->window % 2]++;
}

static void merge_toy(void *context, uint32_t window, uint32_t thread, uint32_t other)
{
    toy *self = context;
    self->outputs[thread][window % 2] += self->outputs[other][window % 2];
}

static void publish_toy(void *context, const hd_work_list *list)
{
    dawdle(context, list->thread);
}

static bool open_toy(void *context, uint32_t window)
{
    dawdle(context, 0);
    return window != ((toy *)context)->refused;
}

static void lead_stretches(void *context, uint32_t thread)
{
    toy *self = context;
    for (uint32_t i = 0; i < STRETCHES; i++) {
        uint32_t most = 1 + i % LONGEST;
        self->refused = 1 + (uint32_t)rand_r(&self->seeds[thread]) % 8;
        self->workers.component_ns = 100000; /* so that all threads are worth using */
        hd_workers_plan(&self->workers, SHARDED + UNSHARDED, true);
        uint32_t windows = hd_workers_run(&self->workers, most);
        self->errors += windows != hd_min(most, self->refused);
        self->errors += self->outputs[0][(windows - 1) % 2] != SHARDED + UNSHARDED;
        self->first_window += windows;
    }
}

/* Steps each part by itself, one window at a time. */
static void lead_phases(void *context, uint32_t thread)
{
    (void)thread;
    toy *self = context;
    for (uint32_t i = 0; i < STRETCHES; i++) {
        uint32_t windows = 1 + i % LONGEST;
        self->workers.component_ns = 100000;
        hd_workers_plan(&self->workers, SHARDED + UNSHARDED, true);
        for (uint32_t end = self->first_window + windows; self->first_window < end;
             self->first_window++) {
            hd_workers_run_phase(&self->workers, HD_SERIAL_PART);
            for (hd_component_kind kind = 0; kind < HD_COMPONENT_KINDS; kind++) {
                hd_workers_run_phase(&self->workers, 1U << kind);
                self->errors += self->outputs[0][0] != self->model.counts[kind];
            }
        }
        hd_workers_end_phases(&self->workers, windows);
    }
}

static void expect_order(void (*lead)(void *context, uint32_t thread))
{
    static const uint32_t sizes[] = {2, 3, 5, MOST_THREADS};
    static toy self;
    for (size_t i = 0; i < HD_COUNT_OF(sizes); i++) {
        hd_arena arena = {.bulk = true};
        memset(&self, 0, sizeof self);
        self.model = (hd_model){.context = &self,
                                .counts = {[HD_SHARDED] = SHARDED, [HD_UNSHARDED] = UNSHARDED},
                                .most_shards = 4,
                                .clear_output = clear_toy,
                                .step_serial_stage = step_toys_serial_stage,
                                .list_due = list_toys,
                                .step = {step_toy, step_toy},
                                .merge_output = merge_toy,
                                .publish_output = publish_toy,
                                .open_window = open_toy};
        for (uint32_t thread = 0; thread < MOST_THREADS; thread++)
            self.seeds[thread] = thread;
        assert_true(hd_workers_init(&self.workers, sizes[i], &self.model, &arena));
        assert_non_null(self.workers.pool = hd_thread_pool_create(sizes[i], NULL));
        hd_thread_pool_run_on_leader(self.workers.pool, lead, &self);
        hd_thread_pool_destroy(self.workers.pool);
        hd_arena_release(&arena);
        assert_int_equal(self.errors, 0);
        assert_int_equal(self.serial_steps, self.first_window);
        for (hd_component_kind kind = 0; kind < HD_COMPONENT_KINDS; kind++) {
            for (uint32_t component = 0; component < self.model.counts[kind]; component++)
                assert_int_equal(self.steps[kind][component], self.first_window);
        }
    }
}

static void overlapping_windows_keep_their_order_whoever_is_delayed(void **state)
{
    (void)state;
    expect_order(lead_stretches);
}

static void a_phase_steps_its_own_part_once(void **state)
{
    (void)state;
    expect_order(lead_phases);
}

static void a_window_gets_as_many_threads_as_its_work_is_worth(void **state)
{
    (void)state;
    static hd_workers workers;
    hd_arena arena = {.bulk = true};
    static const hd_model model = {.counts = {8, 80}, .most_shards = 4};
    assert_true(hd_workers_init(&workers, 16, &model, &arena));
    hd_workers_plan(&workers, 2, true);
    assert_int_equal(workers.threads, 1);

    /* Phases of 12 microseconds, and then of 240. */
    static const uint32_t cu_ns[] = {150, 3000}, threads[] = {6, 16}, shards[] = {4, 4};
    for (size_t i = 0; i < HD_COUNT_OF(cu_ns); i++) {
        for (uint32_t window = 0; window < 64; window++) {
            for (uint32_t cu = 0; cu < 80; cu++)
                workers.costs.of[HD_UNSHARDED][cu] += cu_ns[i];
            hd_workers_learn(&workers, 80, 1);
        }
        hd_workers_plan(&workers, 80, true);
        assert_int_equal(workers.threads, threads[i]);
        assert_int_equal(workers.shards, shards[i]);
    }
    hd_arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_partition_evens_out_the_time),
        cmocka_unit_test(overlapping_windows_keep_their_order_whoever_is_delayed),
        cmocka_unit_test(a_phase_steps_its_own_part_once),
        cmocka_unit_test(a_window_gets_as_many_threads_as_its_work_is_worth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

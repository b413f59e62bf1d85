/* What a plug-in sees of issues and accesses, what it may do about them, and how it can fail. */
#include <stdio.h>

#include "base/bits.h"
#include "rig.h"

typedef enum {
    WATCH,
    BYPASS,
    PREFETCH,
    FLIP,
    PAUSE, /* the scheduler and the placement wait for a while */
    SCHEDULE_NEVER,
    SCHEDULE_ONE_WAVE,
    SCHEDULE_UNFAIRLY, /* it never waits, and never picks a wave of the last block */
    PLACE_NEVER,
    PLACE_ONE_BLOCK,
    BAD_COST,
    BAD_COUNT,
    BAD_REGISTER,
    BAD_BIT,
    BAD_WAIT,
} behaviour;

static const hd_plugin_option options[] = {{"does", 0, 0, BAD_WAIT, "What to do"}, {0}};
static const hd_plugin_real_option reals[] = {{"scale", 1, 0.01, 4, "Of the bytes moved"}, {0}};

/* Each of the first few has the name of the counter that it should equal. */
/* clang-format off */
#define COUNTERS(X) \
    X(INSTRUCTIONS, "cu.warp_instructions") X(L1_LINES, "l1.lines") X(L1_HITS, "l1.hits") \
    X(L1_MERGES, "l1.merges") X(L1_WRITE_HITS, "l1.write_hits") X(L2_HITS, "l2.read_hits") \
    X(L2_MISSES, "l2.read_misses") X(L2_WRITES, "l2.writes") X(READ_BYTES, "dram.read_bytes") \
    X(WRITE_BYTES, "dram.write_bytes") X(L1_PREFETCHES, "l1.prefetches") \
    X(L2_PREFETCHES, "l2.prefetches")
/* clang-format on */
#define AS_ENUM(id, name) id,
#define AS_NAME(id, name) name,
enum { COUNTERS(AS_ENUM) WRONG, CHECKED, REPORTS, ENDS, COUNTER_COUNT };
static const char *const twins[] = {COUNTERS(AS_NAME)};
static hd_counter_info counters[COUNTER_COUNT + 1];
static uint64_t rig_address;

enum { BLOCKS = 32, THREADS = 128, LAST_WAVE_IN_BLOCK = 3, PAUSE_CYCLES = 5000 };

typedef struct {
    uint64_t issues, chosen;
} shared_counts;

static void expect(hd_policy_owner *self, bool fact)
{
    self->counters[CHECKED]++;
    self->counters[WRONG] += !fact;
}

/* Until the kernel stores to it, word i of the rig holds i. */
static void check_data(hd_policy_owner *self, const hd_line_view *view)
{
    HD_FOR_EACH_BIT (sector, view->kind == HD_LINE_STORE ? 0 : view->data_sectors) {
        uint32_t word = 0, index = (view->address - rig_address) / 4 + (size_t)sector * 8;
        memcpy(&word, view->data + (size_t)sector * HD_SECTOR_BYTES, sizeof word);
        expect(self, word == index || word == index + RIG_WORDS);
    }
}

static void see_issue(hd_policy_owner *self, const hd_issue_view *view)
{
    self->counters[INSTRUCTIONS] += view->instructions;
    *self->report = view->cycle;
    shared_counts *cu = self->shared;
    expect(self, !cu->chosen || cu->chosen == ++cu->issues);
    behaviour does = self->options[0];
    if (strcmp(view->op, "stg") != 0 || view->operand(view, 1).file == HD_FILE_NONE)
        return;
    hd_register value = view->operand(view, 1);
    uint32_t thread = (view->origin.block * 4 + view->origin.wave_in_block) * 32 + 5;
    expect(self, view->read(view, value, 5) == thread + RIG_WORDS);
    if (does == BAD_REGISTER)
        view->read(view, (hd_register){HD_FILE_WORD, view->registers[HD_FILE_WORD]}, 0);
    if (does == BAD_BIT || (does == FLIP && thread == 37))
        view->flip(view, value, 5, does == FLIP ? 31 : 32);
}

static void see_line(hd_policy_owner *self, const hd_line_view *view)
{
    uint64_t *sums = self->counters, hits = hd_count_bits(view->hits);
    uint64_t sectors = hd_count_bits(view->sectors);
    bool loads = view->kind == HD_LINE_LOAD, stores = view->kind == HD_LINE_STORE;
    if (view->level == HD_LEVEL_DRAM) {
        sums[stores ? WRITE_BYTES : READ_BYTES] += view->bytes;
    } else if (view->kind == HD_LINE_PREFETCH) {
        sums[view->level == HD_LEVEL_L1 ? L1_PREFETCHES : L2_PREFETCHES] += sectors;
    } else if (view->level == HD_LEVEL_L2) {
        sums[L2_WRITES] += stores ? sectors : 0;
        sums[L2_HITS] += loads ? hits : 0;
        sums[L2_MISSES] += loads ? sectors - hits : 0;
        expect(self, view->origin.wave_in_block <= LAST_WAVE_IN_BLOCK &&
                         (view->origin.pc > 0) ==
                             (view->address - rig_address < sizeof(uint32_t[RIG_WORDS])));
    } else if (view->kind != HD_LINE_FILL) {
        sums[L1_LINES]++;
        sums[loads ? L1_HITS : L1_WRITE_HITS] += hits;
        sums[L1_MERGES] += hd_count_bits(view->merges);
        expect(self,
               view->origin.cu == self->index && strcmp(view->origin.kernel.name, "test") == 0);
    }
    check_data(self, view);
}

static bool bypass(hd_policy_owner *self, const hd_line_view *view)
{
    return self->options[0] == BYPASS && view->address / HD_LINE_BYTES % 2;
}

static hd_cost cost(hd_policy_owner *self, const hd_line_view *view, hd_data_path path,
                    hd_cost usual)
{
    (void)view;
    (void)path;
    uint32_t bytes = (uint32_t)(usual.bytes * self->reals[0]);
    return (hd_cost){self->options[0] == BAD_COST ? 0 : bytes, self->reals[0] > 1 ? bytes % 97 : 0};
}

/* Only the first of these addresses may be fetched. */
static unsigned prefetch(hd_policy_owner *self, const hd_line_view *view, uint64_t *addresses)
{
    addresses[0] = view->address + HD_LINE_BYTES;
    addresses[1] = 0;
    addresses[2] = view->address + (UINT64_C(1) << 39);
    return self->options[0] == BAD_COUNT ? HD_MAX_PREFETCHES + 1
                                         : 3 * (self->options[0] == PREFETCH);
}

static unsigned schedule(hd_policy_owner *self, const hd_scheduler_view *view)
{
    behaviour does = self->options[0];
    uint64_t again = view->ready & view->last;
    unsigned slot = hd_oldest_wave(view->older, again ? again : view->ready);
    if (does == SCHEDULE_NEVER ||
        (does == SCHEDULE_ONE_WAVE && view->identify(view, slot).wave_in_block))
        return hd_wait(100);
    HD_FOR_EACH_BIT (other, does == SCHEDULE_UNFAIRLY ? view->ready : 0)
        slot = view->identify(view, other).block < BLOCKS - 1 ? other : slot;
    if (does == SCHEDULE_UNFAIRLY && view->identify(view, slot).block == BLOCKS - 1)
        return hd_wait(1);
    if (does == BAD_WAIT || (does == PAUSE && view->cycle < 4 * (uint64_t)PAUSE_CYCLES))
        return hd_wait(does == PAUSE ? 7 : 0);
    ((shared_counts *)self->shared)->chosen++;
    return slot;
}

static unsigned place(hd_policy_owner *self, const hd_placement_view *view)
{
    behaviour does = self->options[0];
    expect(self, view->needs.waves * 32 <= 128 && strcmp(view->kernel.name, "test") == 0);
    if (does == PLACE_NEVER || (does == PLACE_ONE_BLOCK && view->block) ||
        (does == PAUSE && view->cycle < 2 * (uint64_t)PAUSE_CYCLES))
        return hd_wait(100);
    uint32_t choice = view->block % view->count, cu = view->candidates[choice].cu;
    expect(self, view->reports[cu] < view->cycle);
    self->counters[REPORTS] += view->reports[cu] > 0;
    return choice;
}

static unsigned evict(hd_policy_owner *self, const hd_replacement_view *view, uint64_t ways)
{
    expect(self, view->access && view->access->address - rig_address < sizeof(uint32_t[RIG_WORDS]));
    return hd_first_bit(ways);
}

static void end_launch(hd_policy_owner *self, const void *policy, hd_kernel_facts kernel,
                       bool is_last)
{
    expect(self, policy && strcmp(kernel.name, "test") == 0);
    self->counters[ENDS] += is_last;
}

static const hd_plugin mine = {
    .version = HD_PLUGIN_VERSION,
    .name = "mine",
    .options = options,
    .real_options = reals,
    .counters = counters,
    .shared_bytes = sizeof(shared_counts),
    .scheduler = &(const hd_scheduler_policy){.choose = schedule},
    .placement = &(const hd_placement_policy){.choose = place},
    .end_launch = end_launch,
    .replacement = &(const hd_replacement_policy){.choose = evict},
    .cache = &(const hd_cache_policy){.bypass = bypass, .cost = cost},
    .cache_prefetcher = &(const hd_cache_prefetcher){.choose = prefetch},
    .observer =
        &(const hd_observer_policy){
            .issue = see_issue, .l1 = see_line, .l2 = see_line, .dram = see_line},
};

/* Each thread reads eight scattered words twice and its own, and then raises its own. */
static const char scatter[] =
    "mov.u32 r3, 0; mov.u32 r6, 0; LOOP: and.b32 r2, r3, 7; mad.lo.u32 r2, r2, 4099, gid;"
    "mul.lo.u32 r2, r2, 3; and.b32 r4, r2, 65535; mad.wide.u32 d0, r4, 4, data;"
    "ld.global.u32 r5, [d0]; or.b32 r6, r6, r5; add.u32 r3, r3, 1; setp.lt.u32 p1, r3, 16;"
    "@p1 bra LOOP; ld.global.u32 r7, [mine]; shr.u32 r6, r6, 20; add.u32 r7, r7, r6;"
    "add.u32 r7, r7, 65536; st.global.u32 [mine], r7;";

/* Every wave waits for the last one of the grid. */
static const char await_last[] =
    "setp.eq.u32 p0, gid, 4095; @p0 st.volatile.global.u32 [data], 7;"
    "SPIN: ld.volatile.global.u32 r1, [data]; setp.ne.u32 p1, r1, 7; @p1 bra SPIN;";

#define ALL_POLICIES "l1.policy=mine l2.policy=mine l1.prefetcher=mine l2.prefetcher=mine "

static void open_with(rig *r, const char *gpu, const char *settings, behaviour does,
                      hd_host_options host)
{
    char text[512];
    snprintf(text, sizeof text,
             "%s gpu.cus=4 cu.lanes=32 l1.size_kib=32 l2.slices=3 l2.size_kib=48 "
             "gpu.patience_cycles=30000 gpu.watchdog_cycles=4096 mine.does=%d %s",
             gpu, does, settings);
    rig_open_with(r, &mine, text, host);
    rig_address = r->address;
    for (uint32_t i = 0; i < RIG_WORDS; i++)
        r->words[i] = i;
}

/* Runs `scatter` on one thread and on three, and checks its results and what the plug-in saw. */
static uint64_t run_checked(const char *gpu, const char *settings, behaviour does,
                            const char *counter)
{
    rig r[2];
    open_with(&r[0], gpu, settings, does, (hd_host_options){.threads = 1, .window = 3});
    open_with(&r[1], gpu, settings, does, (hd_host_options){.threads = 3});
    for (int i = 0; i < 2; i++)
        rig_run(&r[i], scatter, BLOCKS, THREADS);
    const hd_kernel_result *result = rig_result(&r[0]);
    assert_string_equal(result->digest.hex, rig_result(&r[1])->digest.hex);
    for (uint32_t i = 0; i < BLOCKS * THREADS; i++)
        assert_int_equal(r[0].words[i], (i + RIG_WORDS) ^ (does == FLIP && i == 37 ? 1U << 31 : 0));
    for (size_t i = 0; i < HD_COUNT_OF(twins); i++) {
        if (result->plugin_counters[i] != rig_counter(&r[0], twins[i]))
            fail_msg("with %s %s, the observer has another %s", gpu, settings, twins[i]);
    }
    assert_true(result->plugin_counters[CHECKED] > 0);
    assert_int_equal(result->plugin_counters[ENDS], 1);
    if (does != FLIP) /* others may read the flipped word */
        assert_int_equal(result->plugin_counters[WRONG], 0);
    uint64_t value = counter ? rig_counter(&r[0], counter) : result->cycles;
    rig_close(&r[0]);
    rig_close(&r[1]);
    return value;
}

static const char *const hierarchies[] = {
    "", "l2.far_latency=50", "llc.size_kib=96 chiplet.count=2",
    "tlb.mode=timed tlb.page_kib=4 tlb.frames=scattered gpu.block_fences=release"};

static void hooks_that_only_watch_change_no_cycle(void **state)
{
    (void)state;
    for (size_t i = 0; i < HD_COUNT_OF(hierarchies); i++) {
        char text[256];
        snprintf(text, sizeof text, "%s gpu.cus=4 l1.size_kib=32 l2.slices=3 l2.size_kib=48",
                 hierarchies[i]);
        rig plain;
        rig_open(&plain, text, (hd_host_options){0});
        rig_run(&plain, scatter, BLOCKS, THREADS);
        assert_int_equal(run_checked(hierarchies[i], ALL_POLICIES, WATCH, NULL),
                         rig_result(&plain)->cycles);
        rig_close(&plain);
    }
}

static void policies_change_timing_and_never_results(void **state)
{
    (void)state;
    for (size_t i = 0; i < HD_COUNT_OF(hierarchies); i++) {
        const char *gpu = hierarchies[i];
        assert_true(run_checked(gpu, "l1.policy=mine", BYPASS, "l1.bypasses") > 0);
        assert_true(run_checked(gpu, "l2.policy=mine", BYPASS, "l2.bypasses") > 0);
        assert_true(run_checked(gpu, "l1.prefetcher=mine", PREFETCH, "l1.prefetches_used") > 0);
        assert_true(run_checked(gpu, "l2.prefetcher=mine", PREFETCH, "l2.prefetches") > 0);
        assert_true(run_checked(gpu, ALL_POLICIES "mine.scale=3.5", WATCH, NULL) >
                    run_checked(gpu, ALL_POLICIES "mine.scale=0.25", WATCH, NULL));
        assert_int_equal(run_checked(gpu, "memory.perfect=l2", WATCH, "dram.read_bytes"), 0);
        assert_int_equal(run_checked(gpu, "memory.perfect=l1", WATCH, "icnt.requests"), 0);
    }
}

static void a_replacement_policy_sees_the_access_and_a_placement_its_cus_reports(void **state)
{
    (void)state;
    run_checked("", "l1.replacement=mine l2.replacement=mine l1.prefetcher=mine l2.prefetcher=mine",
                PREFETCH, NULL);
    rig r;
    open_with(&r, "", "gpu.placement=mine cu.blocks=2", WATCH, (hd_host_options){0});
    rig_run(&r, scatter, BLOCKS, THREADS);
    assert_int_equal(rig_result(&r)->plugin_counters[REPORTS], BLOCKS - 4 * 2);
    rig_close(&r);
}

static void kernels_that_overlap_each_get_their_own_counts(void **state)
{
    (void)state;
    rig r;
    open_with(&r, "", "", WATCH, (hd_host_options){0});
    rig_queue(&r, hd_stream_create(r.sim, 0, &r.error), scatter, 2, THREADS);
    rig_run(&r, "ld.global.u32 r1, [mine]; setp.eq.u32 p0, r1, 1 << 30; @p0 trap;", 3, THREADS);
    const hd_kernel_result *first = hd_sim_result(r.sim, 0), *second = hd_sim_result(r.sim, 1);
    assert_true(second->start_cycle + second->cycles < first->start_cycle + first->cycles);
    assert_int_equal(first->plugin_counters[INSTRUCTIONS], first->warp_instructions);
    assert_int_equal(second->plugin_counters[INSTRUCTIONS], second->warp_instructions);
    rig_close(&r);
}

static void a_flip_changes_one_bit_of_one_result(void **state)
{
    (void)state;
    run_checked("", "", FLIP, NULL);
}

static void a_scheduler_and_a_placement_may_wait(void **state)
{
    (void)state;
    assert_true(run_checked("", "gpu.placement=mine", PAUSE, NULL) > 2 * (uint64_t)PAUSE_CYCLES);
    assert_true(run_checked("", "cu.scheduler=mine", PAUSE, NULL) > 4 * (uint64_t)PAUSE_CYCLES);
    assert_true(run_checked("gcn", "cu.scheduler=mine", PAUSE, NULL) > 4 * (uint64_t)PAUSE_CYCLES);
}

static void a_bad_answer_or_an_endless_wait_names_the_plugin(void **state)
{
    (void)state;
    static const struct {
        behaviour does;
        const char *settings, *kernel, *message;
    } cases[] = {
        {SCHEDULE_NEVER, "cu.scheduler=mine", scatter, "cu.scheduler=mine, in CU 0, has held back"},
        {SCHEDULE_ONE_WAVE, "cu.scheduler=mine", await_last,
         "cu.scheduler=mine, in CU 0, has held back"},
        {SCHEDULE_UNFAIRLY, "cu.scheduler=mine", await_last, "has held back a wave"},
        {PLACE_NEVER, "gpu.placement=mine", scatter,
         "gpu.placement=mine, in the GPU, has held back"},
        {PLACE_ONE_BLOCK, "gpu.placement=mine", await_last,
         "gpu.placement=mine, in the GPU, has held back"},
        {BAD_WAIT, "cu.scheduler=mine", scatter, "cu.scheduler=mine, in CU 0, asked to wait for 0"},
        {BAD_COST, "l2.policy=mine", scatter, "gave a cost of 0 bytes"},
        {BAD_COUNT, "l1.prefetcher=mine", scatter, "l1.prefetcher=mine, in CU 0, asked for 17"},
        {BAD_REGISTER, "", scatter, "which the wave does not have"},
        {BAD_BIT, "", scatter, "flipped bit 32 of a register that has 32"},
    };
    for (size_t i = 0; i < HD_COUNT_OF(cases); i++) {
        rig r;
        open_with(&r, "", cases[i].settings, cases[i].does, (hd_host_options){.threads = 1});
        rig_expect_fault(&r, cases[i].kernel, BLOCKS, THREADS, HD_ERR_CONFIG);
        assert_contains(r.error.message, cases[i].message);
        assert_contains(r.error.message, "mine, in ");
        rig_close(&r);
    }
}

static void a_limit_on_waves_starves_no_barrier_and_no_spin(void **state)
{
    (void)state;
    static const char *const limits[] = {"cu.active_waves=1", "gcn cu.active_waves=1",
                                         "cu.active_waves=1 cu.scheduler=lrr", "cu.scheduler=ccws"};
    for (size_t i = 0; i < HD_COUNT_OF(limits); i++) {
        char text[128];
        snprintf(text, sizeof text, "%s gpu.cus=4", limits[i]);
        rig r;
        rig_open(&r, text, (hd_host_options){0});
        rig_run(&r, await_last, BLOCKS, THREADS);
        rig_run(&r, "bar.sync 0; st.global.u32 [mine], gid; bar.sync 0;", 4, 1024);
        assert_int_equal(r.words[4095], 4095);
        rig_close(&r);
    }
}

/* PTX leaves this undefined. But a plug-in moves the temporaries, and that must not show.
 */
static void a_product_finds_the_same_in_lanes_that_have_exited(void **state)
{
    (void)state;
    const char *body =
        "setp.gt.u32 p0, tid, 23; @p0 exit; ld.global.u32 r1, [mine];"
        "mul.lo.u32 r2, tid, 3; mul.lo.u32 r3, r1, 7; mad.lo.u32 r2, r3, r1, r2;"
        "and.b32 r2, r2, 255; mad.wide.u32 d0, r2, 4, data; ld.global.u32 r1, [d0+1024];"
        "mad.lo.u32 r2, r1, 9, 1; and.b32 r2, r2, 255; mad.wide.u32 d0, r2, 4, data;"
        "mad.lo.u32 r3, r1, 5, 7; and.b32 r3, r3, 255; mad.wide.u32 d1, r3, 4, data;"
        "ld.global.u32 r5, [d0+1024]; ld.global.u32 r6, [d1+1024];"
        "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {r7,r8}, {r5}, {r6}, {0,0};"
        "add.u32 r7, r7, r8; st.global.u32 [mine], r7;";
    rig without, with;
    rig_open(&without, "gpu.capability=80", (hd_host_options){0});
    rig_open_with(&with, &mine, "gpu.capability=80", (hd_host_options){0});
    for (uint32_t i = 0; i < 512; i++)
        without.words[i] = with.words[i] = i * i * 2654435761U + 3;
    rig_run(&without, body, 1, 32);
    rig_run(&with, body, 1, 32);
    assert_memory_equal(without.words, with.words, 32 * sizeof(uint32_t));
    rig_close(&without);
    rig_close(&with);
}

int main(void)
{
    static char names[COUNTER_COUNT][8];
    for (int i = 0; i < COUNTER_COUNT; i++) {
        snprintf(names[i], sizeof names[i], "c%d", i);
        counters[i] = (hd_counter_info){names[i], "", ""};
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hooks_that_only_watch_change_no_cycle),
        cmocka_unit_test(policies_change_timing_and_never_results),
        cmocka_unit_test(a_replacement_policy_sees_the_access_and_a_placement_its_cus_reports),
        cmocka_unit_test(kernels_that_overlap_each_get_their_own_counts),
        cmocka_unit_test(a_flip_changes_one_bit_of_one_result),
        cmocka_unit_test(a_scheduler_and_a_placement_may_wait),
        cmocka_unit_test(a_bad_answer_or_an_endless_wait_names_the_plugin),
        cmocka_unit_test(a_limit_on_waves_starves_no_barrier_and_no_spin),
        cmocka_unit_test(a_product_finds_the_same_in_lanes_that_have_exited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

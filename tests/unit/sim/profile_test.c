/* The profile: what it charges to which line, and that it adds up and changes nothing. */
#include "sim/rig.h"

#include <stdio.h>

#include "sim/instruments.h"

static void open_profiled(rig *r, const char *settings, hd_host_options host)
{
    rig_open(r, settings, host);
    assert_true(hd_sim_gather_profile(r->sim, NULL));
}

static const hd_profiler *profiler_of(const rig *r)
{
    return hd_sim_profiler(r->sim, NULL);
}

/* Of the first kernel's ops whose PTX line has the text. */
static hd_op_tally tally_of(const rig *r, const char *text)
{
    const hd_kernel_profile *profile = profiler_of(r)->kernels.items[0];
    hd_op_tally sum = {0};
    for (uint32_t pc = 0; pc < profile->op_count; pc++) {
        const hd_op *op = &profile->ops[pc].op;
        const hd_excerpt *ptx = &profile->files[op->place.ptx_file].ptx;
        hd_op_tally tally = hd_kernel_profile_tally(profile, pc);
        tally.issues *= op->weight;
        for (size_t i = 0; i < ptx->count; i++) {
            if (ptx->lines[i].number == op->place.ptx_line && strstr(ptx->lines[i].text, text))
                hd_op_tally_add(&sum, &tally);
        }
    }
    return sum;
}

static void a_wait_is_charged_to_the_op_that_caused_it(void **state)
{
    (void)state;
    rig r;
    open_profiled(&r, "", (hd_host_options){0});
    rig_run(&r,
            "ld.global.f32 f0, [mine];\n sin.approx.f32 f1, f0;\n st.shared.f32 [tile], f1;\n"
            "bar.sync 0;\n ld.shared.f32 f2, [tile+4];\n st.global.f32 [mine], f2;",
            1, 32);
    assert_true(rig_counter(&r, "stall.memory") > 100 && rig_counter(&r, "stall.barrier") > 10);
    assert_int_equal(tally_of(&r, "ld.global").stalls[HD_STALL_MEMORY],
                     rig_counter(&r, "stall.memory"));
    assert_int_equal(tally_of(&r, "ld.shared").stalls[HD_STALL_SHARED],
                     rig_counter(&r, "stall.shared"));
    assert_int_equal(tally_of(&r, "bar.sync").stalls[HD_STALL_BARRIER],
                     rig_counter(&r, "stall.barrier"));
    assert_true(tally_of(&r, "sin.").stalls[HD_STALL_DEPENDENCY] > 10);
    rig_close(&r);
}

static void a_wait_for_the_memory_pipe_is_charged_to_the_op_that_held_it(void **state)
{
    (void)state;
    rig r;
    open_profiled(&r, "", (hd_host_options){0});
    rig_run(&r,
            "and.b32 r1, tid, 31; shl.b32 r1, r1, 7; mov.u32 r2, tile; add.u32 r1, r1, r2;\n"
            "st.volatile.shared.u32 [r1], tid; // 32 passes\n"
            "st.volatile.shared.u32 [tile], tid; // one pass\n",
            1, 1024);
    assert_true(tally_of(&r, "32 passes").stalls[HD_STALL_MEMORY_PIPE] >
                10 * tally_of(&r, "one pass").stalls[HD_STALL_MEMORY_PIPE]);
    assert_int_equal(tally_of(&r, "32 passes").shared_passes, 32 * 32);
    assert_int_equal(tally_of(&r, "one pass").shared_passes, 32);
    rig_close(&r);
}

static void check_sectors(rig *r)
{
    assert_true(hd_sim_gather_profile(r->sim, NULL));
    rig_run(r,
            "mad.wide.u32 d0, gid, 64, data; ld.global.u32 r1, [d0]; // strided\n"
            "ld.global.u32 r2, [data+4]; // one word\n"
            "add.u32 r1, r1, r2; st.global.u32 [mine+8192], r1; // dense\n",
            1, 64);
    assert_int_equal(tally_of(r, "strided").sectors, 64);
    assert_int_equal(tally_of(r, "strided").least_sectors, 64 * 4 / 32);
    assert_int_equal(tally_of(r, "one word").sectors, 2);
    assert_int_equal(tally_of(r, "one word").least_sectors, 2);
    assert_int_equal(tally_of(r, "dense").sectors, 8);
    assert_int_equal(tally_of(r, "dense").least_sectors, 8);
}

static void sectors_are_held_against_those_that_the_bytes_would_fill(void **state)
{
    (void)state;
    rig_on_both_widths("", check_sectors);
}

static const char mixed[] = "and.b32 r1, gid, 7; mov.u32 r2, 0; mov.u32 r5, tile;\n"
                            "AGAIN: mad.lo.u32 r3, gid, 97, r2; and.b32 r3, r3, 1023;\n"
                            "mad.wide.u32 d0, r3, 4, data; ld.global.u32 r4, [d0];\n"
                            "mad.lo.u32 r3, r3, 4, r5; atom.shared.add.u32 r3, [r3], r4;\n"
                            "add.u32 r2, r2, 1; setp.le.u32 p0, r2, r1; @p0 bra AGAIN;\n"
                            "bar.sync 0; membar.gl; st.global.u32 [mine+8192], r3;";

static void run_mixed(rig *r)
{
    rig_queue(r, hd_stream_create(r->sim, 0, NULL), mixed, 20, 96);
    rig_run(r, mixed, 30, 128);
}

static uint64_t counted(const rig *r, hd_counter counter)
{
    return hd_kernel_counter(hd_sim_result(r->sim, 0), counter) +
           hd_kernel_counter(hd_sim_result(r->sim, 1), counter);
}

static void check_sums(const rig *r)
{
    assert_int_equal(profiler_of(r)->kernels.count, 1); /* though it was loaded twice */
    hd_op_tally all = tally_of(r, "");
    for (hd_counter reason = 0; reason < (hd_counter)HD_STALL_COUNT; reason++)
        assert_int_equal(all.stalls[reason], counted(r, reason));
    assert_int_equal(all.issues, counted(r, HD_WARP_INSTRUCTIONS));
    assert_int_equal(all.shared_passes, counted(r, HD_SHARED_PASSES));
    assert_int_equal(tally_of(r, "bra AGAIN").divergences, counted(r, HD_DIVERGENT_BRANCHES));
    assert_true(all.divergences > 0);

    hd_time_series time_series;
    hd_profiler_run_series(hd_sim_profiler(r->sim, NULL), hd_sim_cycle(r->sim), &time_series);
    const hd_time_series_sample *last = &time_series.samples[time_series.count - 1];
    assert_int_equal(last->instructions, counted(r, HD_WARP_INSTRUCTIONS));
    assert_int_equal(last->wave_cycles, counted(r, HD_WAVE_CYCLES));
    for (const hd_time_series_sample *sample = time_series.samples; sample < last; sample++)
        assert_true(sample[1].cycle > sample->cycle && sample[1].joules > sample->joules &&
                    sample[1].wave_cycles >= sample->wave_cycles);
}

static void check_alike(const rig *a, const rig *b)
{
    const hd_kernel_profile *one = profiler_of(a)->kernels.items[0];
    const hd_kernel_profile *other = profiler_of(b)->kernels.items[0];
    for (uint32_t pc = 0; pc < one->op_count; pc++) {
        hd_op_tally mine = hd_kernel_profile_tally(one, pc);
        hd_op_tally theirs = hd_kernel_profile_tally(other, pc);
        assert_memory_equal(&mine, &theirs, sizeof mine);
    }
    assert_int_equal(one->longest.count, other->longest.count);
    assert_memory_equal(one->longest.samples, other->longest.samples,
                        one->longest.count * sizeof *one->longest.samples);
}

static void it_adds_up_changes_no_digest_and_is_the_same_on_any_host(void **state)
{
    (void)state;
    static const char *const settings[] = {
        "gpu.cus=12",
        "gcn gpu.cus=12",
        "gpu.cus=12 coissue.policy=intra-inter",
        "gpu.cus=2 cu.schedulers=1 cu.scheduler=oldest l1.miss_order=any l1.ways=1 icnt.credits=3",
        "gpu.cus=2 cu.schedulers=3 cu.scheduler=lrr cu.lanes=64 latency.int=1 interval.int=1",
        "gpu.cus=2 cu.schedulers=8 cu.memory_queue=0 l1.ways=64 latency.int=90 interval.int=3"};
    for (size_t i = 0; i < HD_COUNT_OF(settings); i++) {
        rig plain, profiled, threaded;
        rig_open(&plain, settings[i], (hd_host_options){0});
        open_profiled(&profiled, settings[i], (hd_host_options){0});
        open_profiled(&threaded, settings[i], (hd_host_options){.threads = 3, .window = 23});
        run_mixed(&plain);
        run_mixed(&profiled);
        run_mixed(&threaded);
        assert_string_equal(hd_sim_totals(profiled.sim).digest.hex,
                            hd_sim_totals(plain.sim).digest.hex);
        check_sums(&profiled);
        check_alike(&profiled, &threaded);
        rig_close(&plain);
        rig_close(&profiled);
        rig_close(&threaded);
    }
}

static void a_long_launch_has_a_bounded_time_series_with_the_energy_of_the_power_model(void **state)
{
    (void)state;
    rig r;
    open_profiled(&r, "power.enabled=true", (hd_host_options){0});
    rig_run(&r, "nanosleep.u32 300000; st.global.u32 [mine], tid;", 8, 32);
    const hd_time_series *time_series = &profiler_of(&r)->kernels.items[0]->longest;
    assert_in_range(time_series->count, HD_TIME_SERIES_SAMPLES / 2, HD_TIME_SERIES_SAMPLES + 1);
    assert_int_equal(hd_time_series_cycles(time_series), rig_result(&r)->cycles);
    double ratio =
        time_series->samples[time_series->count - 1].joules / rig_result(&r)->power->total.joules;
    assert_true(ratio > 0.99 && ratio < 1.01);
    rig_close(&r);
}

static void blocks_past_the_limits_are_merged_and_then_counted(void **state)
{
    (void)state;
    enum { SINGLE = 4, LAUNCHES = 4, BLOCKS = 10 };
    rig r;
    open_profiled(&r, "gpu.cus=1 cu.blocks=2", (hd_host_options){0});
    hd_cu_profile *cu = (hd_cu_profile *)profiler_of(&r)->cus;
    cu->single_spans = SINGLE;
    for (int launch = 0; launch < LAUNCHES; launch++)
        rig_run(&r, "nanosleep.u32 1000;", BLOCKS, 32);
    /* Two slots: the first two launches take the room for merged spans, and the others find none.
     */
    assert_int_equal(cu->spans.count, 2 * SINGLE);
    assert_int_equal(cu->dropped_blocks, 2 * BLOCKS);
    uint64_t blocks = 0;
    for (size_t i = 0; i < cu->spans.count; i++) {
        assert_true((cu->spans.items[i].blocks == 1) == (i < SINGLE));
        blocks += cu->spans.items[i].blocks;
    }
    assert_int_equal(blocks, 2 * BLOCKS);
    rig_close(&r);
}

static void it_goes_on_after_a_fault_and_a_reset(void **state)
{
    (void)state;
    rig r;
    open_profiled(&r, "", (hd_host_options){0});
    rig_expect_fault(&r, "ld.global.u32 r1, [mine]; st.global.u32 [mine], r1; trap;", 4, 32,
                     HD_ERR_TRAP);
    assert_true(hd_sim_reset(r.sim, NULL));
    rig_run(&r, "st.global.u32 [mine], tid;", 4, 32);
    hd_time_series time_series;
    hd_profiler_run_series(hd_sim_profiler(r.sim, NULL), hd_sim_cycle(r.sim), &time_series);
    assert_int_equal(time_series.samples[time_series.count - 1].wave_cycles,
                     counted(&r, HD_WAVE_CYCLES));
    assert_int_equal(hd_kernel_profile_tally(profiler_of(&r)->kernels.items[1], 0).issues, 4);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_is_charged_to_the_op_that_caused_it),
        cmocka_unit_test(a_wait_for_the_memory_pipe_is_charged_to_the_op_that_held_it),
        cmocka_unit_test(sectors_are_held_against_those_that_the_bytes_would_fill),
        cmocka_unit_test(it_adds_up_changes_no_digest_and_is_the_same_on_any_host),
        cmocka_unit_test(
            a_long_launch_has_a_bounded_time_series_with_the_energy_of_the_power_model),
        cmocka_unit_test(blocks_past_the_limits_are_merged_and_then_counted),
        cmocka_unit_test(it_goes_on_after_a_fault_and_a_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Threads that step CUs through several windows at once must agree with one that does not. The
 * thread sanitizer runs this too. */
#include <stdio.h>

#include "base/bits.h"
#include "heddle/host.h"
#include "sim/rig.h"
#include "sim/sm90_rig.h"

static const hd_host_options hosts[] = {
    {.threads = 1, .window = 1}, {.threads = 1}, {.threads = 3}};

/* Runs two launches whose warps race on memory. Block 5 sleeps, and then runs `last`. The sleep
 * moves the kernel's end, or its fault, through the windows of a stride. */
static void expect_agreement(const char *settings, bool two_streams, unsigned nanoseconds,
                             const char *last, hd_run_result outcome)
{
    char body[512];
    snprintf(body, sizeof body,
             "atom.global.add.u32 r1, [data], 1; mov.u32 r2, 4;"
             "loop: and.b32 r3, r1, 1023; mad.wide.u32 d0, r3, 4, data;"
             "ld.global.u32 r4, [d0+1024]; mad.lo.u32 r1, r1, 13, r4; st.global.u32 [d0+1028], r1;"
             "sub.u32 r2, r2, 1; setp.ne.u32 p0, r2, 0; @p0 bra loop;"
             "mov.u32 r0, %%ctaid.x; setp.ne.u32 p1, r0, 5; @p1 ret; nanosleep.u32 %u; %s",
             nanoseconds, last);
    hd_digest digests[HD_COUNT_OF(hosts)];
    uint64_t clocks[HD_COUNT_OF(hosts)];
    for (size_t i = 0; i < HD_COUNT_OF(hosts); i++) {
        rig r;
        rig_open(&r, settings, hosts[i]);
        rig_queue(&r, r.stream, body, 8 + (outcome == HD_RUN_FAILED ? 24 : 0), 64);
        rig_queue(&r, two_streams ? hd_stream_create(r.sim, -1, NULL) : r.stream, body, 12, 64);
        assert_int_equal(hd_sim_run(r.sim, (hd_run_goal){0}, &r.error), outcome);
        digests[i] = hd_sim_totals(r.sim).digest;
        clocks[i] = hd_sim_cycle(r.sim);
        rig_close(&r);
        assert_string_equal(digests[i].hex, digests[0].hex);
        assert_int_equal(clocks[i], clocks[0]);
    }
}

/* The first of these takes strides of three windows, and the others of two. */
static void expect_agreement_in_any_window(const char *last, hd_run_result outcome)
{
    for (unsigned nanoseconds = 1000; nanoseconds < 1200; nanoseconds += 20) {
        expect_agreement("gpu.cus=4 cu.blocks=2", false, nanoseconds, last, outcome);
        expect_agreement("gpu.cus=12 cu.blocks=2", true, nanoseconds, last, outcome);
        expect_agreement("gcn gpu.cus=8", false, nanoseconds, last, outcome);
        expect_agreement("gpu.cus=4 l1.prefetcher=next_line", false, nanoseconds, last, outcome);
    }
}

static void a_kernel_may_end_in_any_window(void **state)
{
    (void)state;
    expect_agreement_in_any_window("", HD_RUN_DONE);
}

static void a_cu_may_fault_in_any_window(void **state)
{
    (void)state;
    expect_agreement_in_any_window("trap;", HD_RUN_FAILED);
}

/* Without the watchdog there are no strides. The kernel cancels nothing, so a short latency for
 * that only shortens them. */
static void a_packet_to_the_same_cu_arrives_within_a_stride(void **state)
{
    (void)state;
    const char *settings[] = {"gpu.capability=90 gpu.watchdog_cycles=0",
                              "gpu.capability=90 cluster.cancel_latency=1", "gpu.capability=90"};
    uint64_t cycles[HD_COUNT_OF(settings)];
    for (size_t i = 0; i < HD_COUNT_OF(settings); i++) {
        sm90_kernel kernel = {
            "mbarrier.init.shared.b64 [full], 1; mov.u32 r1, 0;"
            "mapa.shared::cluster.u32 r6, tile, 0; mapa.shared::cluster.u32 r7, full, 0;"
            "again: mbarrier.arrive.expect_tx.shared.b64 d0, [full], 4; add.u32 r1, r1, 1;"
            "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [r6], r1, [r7];"
            "wait: mbarrier.try_wait.shared.b64 p0, [full], d0; @!p0 bra wait;"
            "setp.lt.u32 p0, r1, 8; @p0 bra again; ld.shared.u32 r2, [tile]; st.global.u32 [data], "
            "r2;",
            1, ".reqnctapercluster 1", settings[i], .blocks = 1};
        rig r;
        assert_true(sm90_run(&r, kernel, false));
        assert_int_equal(r.words[0], 8);
        cycles[i] = rig_result(&r)->cycles;
        rig_close(&r);
        assert_int_equal(cycles[i], cycles[0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_may_end_in_any_window),
        cmocka_unit_test(a_cu_may_fault_in_any_window),
        cmocka_unit_test(a_packet_to_the_same_cu_arrives_within_a_stride),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The plain cycle loop must do what the detailed one does, which visits every scheduler in every
 * cycle with work. A limit on active waves that none reaches selects the detailed loop. */
#include <stdio.h>

#include "base/bits.h"
#include "exec/simd.h"
#include "sim/rig.h"

/* It uses every kind of pipe, and has waves of different lengths. */
static const char mixed[] =
    "atom.global.add.u32 r1, [data], 1; shr.u32 r2, gid, 5; and.b32 r2, r2, 3;"
    "loop: mul.lo.u32 r3, r1, 40503; and.b32 r3, r3, 2047; mad.wide.u32 d0, r3, 4, data;"
    "ld.global.u32 r4, [d0+1024]; cvt.rn.f32.u32 f0, r4; sin.approx.f32 f1, f0;"
    "fma.rn.f32 f1, f1, f0, f1; cvt.f64.f32 d1, f1; fma.rn.f64 d1, d1, d1, d1;"
    "cvt.rzi.u32.f64 r4, d1; shfl.sync.bfly.b32 r4, r4, 1, 31, -1; add.u32 r1, r1, r4;"
    "and.b32 r5, r3, 992; mov.u32 r6, tile; add.u32 r6, r6, r5; st.shared.u32 [r6], r1;"
    "ld.shared.u32 r7, [r6+32]; st.global.u32 [d0+1028], r7;"
    "setp.ne.u32 p0, r2, 0; sub.u32 r2, r2, 1; @p0 bra loop;"
    "bar.sync 0; st.global.u32 [mine+65536], r1;";

static hd_digest digest_of(const char *settings, const char *more, hd_simd simd)
{
    char all[512];
    snprintf(all, sizeof all, "gpu.cus=2 %s %s", settings, more);
    rig r;
    rig_open(&r, all, (hd_host_options){.threads = 1, .simd = simd});
    rig_run(&r, mixed, 20, 256);
    hd_digest digest = hd_sim_totals(r.sim).digest;
    rig_close(&r);
    return digest;
}

static void expect_agreement(const char *settings)
{
    hd_digest detailed = digest_of(settings, "cu.active_waves=64", HD_SIMD_PORTABLE);
    static const hd_simd widths[] = {HD_SIMD_PORTABLE, HD_SIMD_AVX2, HD_SIMD_AVX512};
    for (size_t i = 0; i < HD_COUNT_OF(widths); i++) {
        if (hd_simd_available(widths[i]) &&
            strcmp(digest_of(settings, "", widths[i]).hex, detailed.hex) != 0)
            fail_msg("%s differs on %s", hd_simd_name(widths[i]), settings);
    }
}

static void they_agree_with_any_schedulers(void **state)
{
    (void)state;
    static const char *const policies[] = {"grr", "lrr", "gto", "oldest"};
    for (size_t i = 0; i < HD_COUNT_OF(policies); i++) {
        for (unsigned count = 1; count <= 4; count *= 2) {
            char settings[64];
            snprintf(settings, sizeof settings, "cu.scheduler=%s cu.schedulers=%u", policies[i],
                     count);
            expect_agreement(settings);
        }
    }
}

static void they_agree_when_queues_are_short_and_pipes_shared(void **state)
{
    (void)state;
    expect_agreement("l1.miss_order=any l1.ways=1 icnt.credits=3 cu.loads=2");
    expect_agreement("cu.lanes=64 latency.int=1 interval.int=1");
    expect_agreement("cu.memory_queue=0 cu.f64_pipe=shared");
}

/* The plain loop keeps times in bytes. */
static void they_agree_on_waits_that_no_byte_can_hold(void **state)
{
    (void)state;
    expect_agreement("latency.int=300 icnt.latency=200");
    expect_agreement("interval.fp64=500 interval.sfu=260 cu.f64_pipe=shared");
    expect_agreement("interval.int=130 l1.pass_cycles=300");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_agree_with_any_schedulers),
        cmocka_unit_test(they_agree_when_queues_are_short_and_pipes_shared),
        cmocka_unit_test(they_agree_on_waits_that_no_byte_can_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "replay/studio.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENTRY(name, body)                                                                       \
    ".visible .entry " name "(.param .u64 a, .param .u64 b, .param .u32 c) {\n"                 \
    ".reg .b32 i, v, x, n; .reg .b64 to, from, d; .reg .pred p; .local .align 8 .b8 list[8];\n" \
    "ld.param.u64 to, [a]; ld.param.u64 from, [b]; ld.param.u32 v, [c];\n"                      \
    "mov.u32 i, %ctaid.x; mov.u32 n, %ntid.x; mov.u32 x, %tid.x; mad.lo.u32 i, i, n, x;\n"      \
    "mad.wide.u32 to, i, 4, to; mad.wide.u32 from, i, 4, from;\n" body "\nret;\n}\n"

/* clang-format off */
static const char ptx[] =
    ".version 8.0\n.target sm_70\n.address_size 64\n"
    ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 l);\n"
    ".global .align 1 .b8 format[4] = {37, 117, 10, 0};\n"
    ENTRY("mix", "and.b32 n, v, 63; LAP: sub.u32 n, n, 1; setp.gt.s32 p, n, 0; @p bra LAP;\n"
                 "ld.u32 x, [from]; mad.lo.u32 x, x, 3, v; setp.le.s32 p, n, 0; @p st.u32 [to], x;")
    ENTRY("clock", "mov.u32 x, %clock; st.u32 [to], x;")
    ENTRY("handshake", "mov.u32 n, 0; NEXT: add.u32 n, n, 1; WAIT: ld.volatile.u32 x, [from]; setp.ne.u32 p, x, n;\n"
                       "@p bra WAIT; st.volatile.u32 [to], n;\n"
                       "setp.lt.u32 p, n, v; @p bra NEXT;")
    ENTRY("print", "mov.u32 x, %clock; mul.lo.u32 x, x, v; st.local.u32 [list], x;\n"
                   "{ .param .b64 f; .param .b64 l; .param .b32 r; cvta.global.u64 d, format;\n"
                   "st.param.b64 [f], d; cvta.local.u64 d, list; st.param.b64 [l], d;\n"
                   "call (r), vprintf, (f, l); }");
/* clang-format on */

int studio_set_up(void **state)
{
    studio *s = *state = calloc(1, sizeof *s);
    if (!s)
        return -1;
    snprintf(s->folder, sizeof s->folder, "/tmp/heddle-test-XXXXXX");
    if (!mkdtemp(s->folder))
        return -1;
    snprintf(s->path, sizeof s->path, "%s/run.rec", s->folder);
    return 0;
}

int studio_tear_down(void **state)
{
    studio *s = *state;
    hd_sim_destroy(s->sim);
    unlink(s->path);
    int status = rmdir(s->folder);
    free(s);
    return status;
}

static hd_sim *create_simulator(studio *s, const char *settings, hd_host_options host)
{
    hd_focus focus = {.functional = strncmp(settings, "functional ", strlen("functional ")) == 0};
    settings += focus.functional ? strlen("functional ") : 0;
    hd_config *config = hd_config_create(NULL, &s->error);
    MUST(s, config && hd_config_set(config, "gpu.cus", "4", &s->error) &&
                hd_config_set(config, "l2.slices", "2", &s->error) &&
                hd_config_set(config, "l2.size_kib", "64", &s->error));
    char key[64], value[64];
    for (int used = 0; sscanf(settings, " %63[^=]=%63s%n", key, value, &used) == 2;
         settings += used)
        MUST(s, hd_config_set(config, key, value, &s->error));
    hd_sim *sim = hd_sim_create(config, &host, &s->error);
    hd_config_destroy(config);
    MUST(s, sim && hd_sim_set_focus(sim, &focus, &s->error));
    return sim;
}

void studio_open(studio *s, const char *settings, uint32_t threads)
{
    static const char *const names[KERNEL_COUNT] = {"mix", "clock", "handshake", "print"};
    s->sim = create_simulator(s, settings, (hd_host_options){.threads = threads});
    MUST(s, hd_sim_record(s->sim, s->path, &s->error));
    hd_module *module =
        hd_module_load(s->sim, &(hd_ptx_source){"studio", ptx, sizeof ptx - 1}, 1, &s->error);
    MUST(s, module);
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        MUST(s, s->kernels[i] = hd_module_kernel(module, names[i], &s->error));
    for (int i = 0; i < 3; i++)
        MUST(s, s->streams[i] = hd_stream_create(s->sim, -i, &s->error));
}

void studio_close(studio *s)
{
    s->digest = hd_sim_totals(s->sim).digest;
    MUST(s, hd_sim_end_recording(s->sim, NULL, &s->error));
    hd_sim_destroy(s->sim);
    s->sim = NULL;
}

uint64_t studio_alloc(studio *s, hd_alloc_kind kind, uint64_t bytes)
{
    uint64_t address = hd_alloc(s->sim, kind, bytes, &s->error);
    MUST(s, address);
    return address;
}

uint32_t *studio_words(const studio *s, uint64_t address)
{
    hd_allocation block = {0};
    assert_true(hd_find_allocation(s->sim, address, &block) && block.kind != HD_ALLOC_DEVICE);
    return (uint32_t *)((char *)block.host + (address - block.address));
}

void studio_launch(studio *s, unsigned stream, studio_kernel kernel, uint64_t to, uint64_t from,
                   uint32_t value, uint32_t words)
{
    uint32_t threads = words < 64 ? words : 64;
    hd_launch launch = {s->kernels[kernel],
                        {words / threads, 1, 1},
                        {threads, 1, 1},
                        .params = (void *[]){&to, &from, &value}};
    MUST(s, hd_stream_launch(s->streams[stream], &launch, &s->error));
}

void studio_copy(studio *s, unsigned stream, hd_region to, hd_region from, uint64_t bytes)
{
    MUST(s,
         hd_stream_copy(s->streams[stream], to, from, (hd_extent){bytes, 1, 1}, false, &s->error));
}

void studio_wait(studio *s, unsigned stream)
{
    hd_mark *mark = hd_stream_mark(s->streams[stream], &s->error);
    MUST(s, mark && hd_sim_run(s->sim, (hd_run_goal){.mark = mark}, &s->error) == HD_RUN_DONE);
    hd_mark_release(mark);
}

void studio_wait_for_all(studio *s)
{
    MUST(s, hd_sim_run(s->sim, (hd_run_goal){0}, &s->error) == HD_RUN_DONE);
}

static hd_sim *create_recorded_simulator(studio *s, const hd_recording *recording,
                                         hd_host_options host)
{
    hd_config *config = hd_recording_config(recording, NULL, 0, &s->error);
    hd_sim *sim = config ? hd_sim_create(config, &host, &s->error) : NULL;
    hd_config_destroy(config);
    MUST(s, !sim || hd_sim_set_focus(sim, &hd_recording_describe(recording)->focus, &s->error));
    return sim;
}

bool studio_try_replay(studio *s, const char *settings, hd_host_options host, replayed *result)
{
    *result = (replayed){0};
    host.threads += !host.threads;
    hd_recording *recording = hd_recording_open(s->path, &s->error);
    if (!recording)
        return false;
    hd_sim *sim = settings ? create_simulator(s, settings, host)
                           : create_recorded_simulator(s, recording, host);
    hd_replay *replay = sim ? hd_replay_start(recording, sim, NULL, &s->error) : NULL;
    hd_run_result end = replay ? HD_RUN_PAUSED : HD_RUN_FAILED;
    while (end == HD_RUN_PAUSED)
        end = hd_replay_run(replay, 1, &s->error);
    bool done = end == HD_RUN_DONE && hd_replay_compare(replay, &result->verdict, &s->error);
    if (done)
        result->digest = hd_sim_totals(sim).digest;
    hd_replay_destroy(replay);
    hd_sim_destroy(sim);
    hd_recording_close(recording);
    return done;
}

replayed studio_replay(studio *s, const char *settings, hd_host_options host)
{
    replayed result;
    MUST(s, studio_try_replay(s, settings, host, &result));
    return result;
}

uint64_t studio_expect_exact(studio *s, hd_host_options host)
{
    replayed result = studio_replay(s, NULL, host);
    assert_string_equal(result.verdict.data_difference, "");
    assert_string_equal(result.digest.hex, s->digest.hex);
    assert_true(result.verdict.same_digest && result.verdict.same_gpu && result.verdict.same_focus);
    return result.verdict.data_checks;
}

uint64_t studio_file_bytes(const studio *s)
{
    struct stat status;
    assert_int_equal(stat(s->path, &status), 0);
    return (uint64_t)status.st_size;
}

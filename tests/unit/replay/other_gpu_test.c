/* On another GPU a replay is what the program would have been there, and says when it cannot be. */
#include "replay/studio.h"

enum { WORDS = 1024, BYTES = 4 * WORDS, FAR = 2 << 20 };

#define USUAL "gpu.launch_cycles=2000"
#define FASTER "gpu.launch_cycles=100 gpu.copy_cycles=100 gpu.cus=8"
#define SLOWER "gpu.launch_cycles=9000 gpu.copy_cycles=100 gpu.cus=1 dram.latency=900"

static void fill(uint32_t *words, uint32_t first)
{
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = first + i;
}

static void polls(studio *s)
{
    uint64_t data = studio_alloc(s, HD_ALLOC_MANAGED, BYTES);
    for (uint32_t round = 1; round <= 3; round++) {
        fill(studio_words(s, data), round);
        studio_launch(s, 0, MIX, data, data, 63, WORDS);
        for (hd_run_result result = HD_RUN_PAUSED; result == HD_RUN_PAUSED;) {
            hd_mark *mark = hd_stream_mark(s->streams[0], &s->error);
            result = hd_sim_run(s->sim, (hd_run_goal){.mark = mark, .cycles = 256}, &s->error);
            hd_mark_release(mark);
        }
    }
}

/* While the host waits for a copy, another stream's kernels get as far as the GPU lets them. */
static void overlaps(studio *s)
{
    uint64_t pinned = studio_alloc(s, HD_ALLOC_PINNED, (uint64_t)8 * FAR);
    uint64_t device = studio_alloc(s, HD_ALLOC_DEVICE, FAR);
    for (uint64_t i = 0; i < 6; i++)
        fill(studio_words(s, pinned + i * FAR), 7 * (uint32_t)i + 1);
    for (uint64_t i = 0; i < 6; i++)
        studio_launch(s, 1, MIX, pinned + i * FAR + BYTES, pinned + i * FAR, 5, WORDS);
    studio_copy(s, 0, (hd_region){.address = device},
                (hd_region){.address = pinned + (uint64_t)7 * FAR}, 60000);
    studio_wait(s, 0);
    studio_wait_for_all(s);
}

static void refill(void *words)
{
    fill(words, ((uint32_t *)words)[0] + 100);
}

static void calls_back(studio *s)
{
    uint64_t pinned = studio_alloc(s, HD_ALLOC_PINNED, BYTES);
    uint64_t device = studio_alloc(s, HD_ALLOC_DEVICE, BYTES);
    hd_region staged = {.host = studio_words(s, pinned)}, on_device = {.address = device};
    for (int round = 0; round < 3; round++) {
        MUST(s, hd_stream_call(s->streams[0], refill, staged.host, &s->error));
        studio_copy(s, 0, on_device, staged, BYTES);
        studio_launch(s, 0, MIX, device, device, 9, WORDS);
        studio_copy(s, 0, staged, on_device, BYTES);
    }
    while (hd_sim_run(s->sim, (hd_run_goal){.cycles = 512}, &s->error) == HD_RUN_PAUSED)
        continue;
}

static void a_replay_equals_the_live_run_on_that_gpu(void **state)
{
    studio *s = *state;
    void (*const programs[])(studio *) = {polls, overlaps, calls_back};
    const char *const others[] = {FASTER, SLOWER, "functional "};
    for (size_t i = 0; i < 9; i++) {
        studio_open(s, others[i % 3], 1);
        programs[i / 3](s);
        studio_close(s);
        hd_digest live = s->digest;

        studio_open(s, USUAL, 1);
        programs[i / 3](s);
        studio_close(s);
        replayed result = studio_replay(s, others[i % 3], (hd_host_options){0});
        assert_string_not_equal(live.hex, s->digest.hex);
        assert_string_equal(result.verdict.data_difference, "");
        assert_string_equal(result.digest.hex, live.hex);
        assert_true(result.verdict.data_checks > 0 && !result.verdict.same_gpu);
    }
}

/* The host learns from a mark that a kernel has ended, and only then writes over its input. */
static void what_the_host_saw_done_is_waited_for(void **state)
{
    studio *s = *state;
    studio_open(s, FASTER, 1);
    uint64_t data = studio_alloc(s, HD_ALLOC_MANAGED, (uint64_t)2 * BYTES);
    uint64_t device = studio_alloc(s, HD_ALLOC_DEVICE, FAR);
    fill(studio_words(s, data), 1);
    studio_launch(s, 1, MIX, device, data, 5, WORDS);
    hd_mark *mark = hd_stream_mark(s->streams[1], &s->error);
    uint32_t out[WORDS];
    for (int i = 0; i < 8; i++)
        studio_copy(s, 0, (hd_region){.host = out}, (hd_region){.address = device + BYTES}, BYTES);
    studio_wait(s, 0);
    assert_true(hd_mark_reached(mark, NULL));
    hd_mark_release(mark);
    fill(studio_words(s, data), 2);
    studio_launch(s, 1, MIX, data + BYTES, data, 5, WORDS);
    studio_copy(s, 1, (hd_region){.host = out}, (hd_region){.address = device}, BYTES);
    studio_wait_for_all(s);
    assert_int_equal(out[0], 3 * 1 + 5);
    studio_close(s);
    assert_string_equal(studio_replay(s, SLOWER, (hd_host_options){0}).verdict.data_difference, "");
}

static void data_that_differ_are_named(void **state)
{
    studio *s = *state;
    const char *const names[] = {"a copy of 4 bytes", "what kernels stored",
                                 "what kernels printed"};
    for (int way = 0; way < 3; way++) {
        studio_open(s, USUAL, 1);
        uint64_t word = studio_alloc(s, way == 1 ? HD_ALLOC_MANAGED : HD_ALLOC_DEVICE, 4);
        uint32_t out;
        studio_launch(s, 0, way == 2 ? PRINT : CLOCK, word, 0, 1, 1);
        if (way == 0)
            studio_copy(s, 0, (hd_region){.host = &out}, (hd_region){.address = word}, sizeof out);
        studio_wait_for_all(s);
        studio_close(s);
        assert_int_equal(studio_expect_exact(s, (hd_host_options){0}), 1);
        hd_replay_verdict verdict = studio_replay(s, SLOWER, (hd_host_options){0}).verdict;
        assert_int_equal(verdict.data_differences, 1);
        assert_contains(verdict.data_difference, names[way]);
    }
}

static void a_gpu_that_is_too_small_is_refused(void **state)
{
    studio *s = *state;
    studio_open(s, "", 1);
    studio_alloc(s, HD_ALLOC_DEVICE, 1 << 30);
    studio_close(s);
    assert_false(studio_try_replay(s, "gpu.memory_mib=512", (hd_host_options){0}, &(replayed){0}));
    assert_contains(s->error.message, "cannot replay a call on this GPU: cannot allocate");
}

static void a_replay_that_is_recorded_up_to_a_limit_is_cut_short(void **state)
{
    studio *s = *state;
    studio_open(s, USUAL, 1);
    studio_launch(s, 0, PRINT, 0, 0, 0, 1);
    studio_wait_for_all(s);
    studio_close(s);

    hd_recording *recording = hd_recording_open(s->path, &s->error);
    hd_config *config = hd_recording_config(recording, NULL, 0, &s->error);
    hd_sim *sim = hd_sim_create(config, NULL, &s->error);
    MUST(s, hd_sim_set_focus(sim, &(hd_focus){.max_cycles = 1}, &s->error));
    hd_replay *replay =
        hd_replay_start(recording, sim, &(hd_replay_options){.record = s->path}, &s->error);
    MUST(s, hd_replay_run(replay, 0, &s->error) == HD_RUN_DONE);
    MUST(s, hd_replay_save(replay, &s->error));
    hd_replay_destroy(replay);
    hd_sim_destroy(sim);
    hd_config_destroy(config);
    hd_recording_close(recording);
    /* Without the limit it prints more, which is no difference. */
    assert_string_equal(studio_replay(s, USUAL, (hd_host_options){0}).verdict.data_difference, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STUDIO_TEST(a_replay_equals_the_live_run_on_that_gpu),
        STUDIO_TEST(what_the_host_saw_done_is_waited_for),
        STUDIO_TEST(data_that_differ_are_named),
        STUDIO_TEST(a_gpu_that_is_too_small_is_refused),
        STUDIO_TEST(a_replay_that_is_recorded_up_to_a_limit_is_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

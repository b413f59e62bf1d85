/* recording_fuzz.c: any bytes as a recording, opened and replayed for a moment. Seed it with
 * tests/recordings. Its mutator keeps most checksums sound, so that the rest of the reader is
 * reached. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "replay/chunk.h"
#include "replay/recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

enum { MOST_ALLOCATED = 8 << 20, SLICES = 2, SLICE_MS = 2 };

typedef struct {
    int descriptor;
    char path[32];
} scratch;

static scratch scratch_with(const uint8_t *data, size_t size)
{
    scratch file = {memfd_create("recording", 0), ""};
    snprintf(file.path, sizeof file.path, "/dev/fd/%d", file.descriptor);
    if (write(file.descriptor, data, size) != (ssize_t)size)
        abort();
    return file;
}

static void reseal(uint8_t *data, size_t size)
{
    hd_file_header first;
    hd_chunk_header chunk;
    if (size < sizeof first)
        return;
    uint64_t checksum = hd_first_checksum(memcpy(&first, data, sizeof first));
    for (size_t at = sizeof first; size - at >= sizeof chunk; at += chunk.stored_bytes) {
        uint8_t *header = data + at;
        memcpy(&chunk, header, sizeof chunk);
        at += sizeof chunk;
        if (chunk.stored_bytes > size - at)
            return;
        checksum = hd_chunk_checksum(chunk, data + at, checksum);
        memcpy(header, &checksum, sizeof checksum);
    }
}

/* Returns 0 if the data is no container. */
static size_t mutate_stream(uint8_t *data, size_t size, size_t room, unsigned chosen)
{
    static uint8_t bytes[HD_CHUNK_BYTES];
    scratch before = scratch_with(data, size), after = scratch_with(data, 0);
    hd_reader *reader = hd_reader_open(&hd_recording_kind, before.path, NULL);
    hd_writer *writer = reader ? hd_writer_open(&hd_recording_kind, after.path, NULL) : NULL;
    for (unsigned stream = 0; writer && stream < HD_CONTAINER_STREAMS; stream++) {
        size_t count = hd_min(hd_reader_size(reader, stream), sizeof bytes - 64);
        if (hd_reader_get(reader, stream, 0, bytes, count, NULL))
            hd_writer_put(writer, stream, bytes,
                          stream == chosen ? LLVMFuzzerMutate(bytes, count, count + 64) : count);
    }
    ssize_t written =
        writer && hd_writer_commit(writer, NULL) ? pread(after.descriptor, data, room, 0) : 0;
    hd_reader_close(reader);
    close(before.descriptor);
    close(after.descriptor);
    return written > 0 ? (size_t)written : 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    unsigned way = seed % 16;
    size_t mutated = way < 13 ? mutate_stream(data, size, room,
                                              way < HD_CONTAINER_STREAMS ? way : HD_STEPS_STREAM)
                              : 0;
    if (mutated)
        return mutated;
    size = LLVMFuzzerMutate(data, size, room);
    if (way != 15)
        reseal(data, size);
    return size;
}

/* A recording may use as much memory as a program may, which the fuzzer would take for a fault. */
static bool is_modest(hd_recording *recording)
{
    hd_record step = {0};
    uint64_t total = 0;
    for (uint64_t at = 0; hd_record_read(&step, recording->reader, HD_STEPS_STREAM, &at, NULL);) {
        hd_record_take(&step);
        hd_record_take(&step);
        if (step.kind == HD_STEP_ALLOCATE)
            total += hd_min(hd_record_take(&step), MOST_ALLOCATED);
    }
    free(step.fields.items);
    return total < MOST_ALLOCATED;
}

static void replay_briefly(hd_recording *recording, const hd_config *config)
{
    hd_error err = {0};
    hd_replay_verdict verdict;
    hd_sim *sim = hd_sim_create(config, &(hd_host_options){.threads = 1}, NULL);
    if (sim)
        hd_sim_set_focus(sim, &recording->info.focus, NULL);
    hd_replay *replay = sim ? hd_replay_start(recording, sim, NULL, NULL) : NULL;
    hd_run_result result = HD_RUN_PAUSED;
    for (int slice = 0; replay && result == HD_RUN_PAUSED && slice < SLICES; slice++)
        result = hd_replay_run(replay, SLICE_MS, &err);
    if ((result == HD_RUN_FAILED) != (err.status != HD_OK))
        abort();
    if (result == HD_RUN_DONE)
        hd_replay_compare(replay, &verdict, &err);
    hd_replay_destroy(replay);
    hd_sim_destroy(sim);
}

/* The same for every input, and quick to make: huge pages would take most of the time. */
static const hd_config *small_gpu(void)
{
    static const char *const small[][2] = {
        {"gpu.cus", "2"},      {"gpu.memory_mib", "64"},     {"l2.slices", "2"},
        {"l2.size_kib", "64"}, {"gpu.launch_cycles", "100"}, {"gpu.copy_cycles", "100"}};
    static hd_config *config;
    if (config)
        return config;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    config = hd_config_create(NULL, NULL);
    for (size_t i = 0; i < HD_COUNT_OF(small); i++)
        if (!config || !hd_config_set(config, small[i][0], small[i][1], NULL))
            abort();
    return config;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    hd_error err = {0};
    scratch file = scratch_with(data, size);
    hd_recording *recording = hd_recording_open(file.path, &err);
    close(file.descriptor);
    if (!recording != (err.status != HD_OK))
        abort();
    if (recording && is_modest(recording))
        replay_briefly(recording, small_gpu());
    hd_recording_close(recording);
    return 0;
}

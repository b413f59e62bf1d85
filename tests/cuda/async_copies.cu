// cp.async in all its forms, and mbarriers. Expected values follow the PTX manual.
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline_primitives.h>

#include "check.h"

constexpr int kThreads = 96;

__device__ u32 shared_address(const void *pointer) { return (u32)__cvta_generic_to_shared(pointer); }

// Thread t reads t % 17 of its 16 bytes. The last reads the source's very last bytes.
__global__ void partial(const unsigned char *in, uint4 *out) {
    __shared__ uint4 tile[2][kThreads];
    const u32 t = threadIdx.x, bytes = t % 17;
    tile[0][t] = tile[1][t] = make_uint4(~0u, ~0u, ~0u, ~0u);
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(&tile[0][t])),
                 "l"(bytes ? in + 16 * t : nullptr), "r"(bytes) : "memory");
    asm volatile("{ .reg .pred skip; setp.ne.u32 skip, %2, 0; cp.async.ca.shared.global [%0], [%1], 8, skip; }"
                 ::"r"(shared_address(&tile[1][t])), "l"(in + 8 * t), "r"(t & 1) : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
    out[t] = tile[0][t];
    out[kThreads + t] = tile[1][t];
}

// More copies in flight than a wave's queue holds, in groups that differ between lanes.
constexpr int kSteps = 100;
__global__ void deep(const u32 *in, u32 *out) {
    __shared__ u32 tile[kSteps][kThreads];
    const u32 t = threadIdx.x;
    u32 sum = 0;
    for (int i = 0; i < kSteps; i++) {
        __pipeline_memcpy_async(&tile[i][t], &in[(i * kThreads + t) * 32], 4);
        if (t % 3 == 0 || i % 2) __pipeline_commit();
        if (i >= 80) {
            __pipeline_wait_prior(2);
            sum = sum * 3 + tile[i - 6][t];
        }
    }
    __pipeline_wait_prior(0);
    out[t] = sum + tile[kSteps - 1][t];
}

// The copy takes time, but only the wait pays for it.
__global__ void overlap(const u32 *in, s64 *cycles) {
    __shared__ u32 word;
    const s64 start = clock64();
    __pipeline_memcpy_async(&word, in, 4);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    const s64 issued = clock64();
    __pipeline_wait_prior(0);
    cycles[1] = clock64() - issued;
    cycles[0] = issued - start;
}

// Each round, everyone reads what another warp copied. The last warp drops out after round 1.
constexpr int kRounds = 5;
__global__ void phases(const u32 *in, u32 *out, u32 *pending) {
    __shared__ __mbarrier_t full, lone;
    __shared__ u32 tile[kRounds][kThreads];
    const u32 t = threadIdx.x;
    if (t == 0) {
        __mbarrier_init(&full, kThreads);
        __mbarrier_init(&lone, 9);
        u64 state;
        asm volatile("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 3;" : "=l"(state) : "r"(shared_address(&lone)));
        asm volatile("mbarrier.arrive.noComplete.b64 %0, [%1], %2;" : "=l"(state) : "l"(&lone), "r"(t + 2));
        asm volatile("mbarrier.pending_count.b64 %0, %1;" : "=r"(pending[0]) : "l"(state));
        pending[1] = __mbarrier_test_wait(&lone, state);
        __mbarrier_inval(&lone);
    }
    __syncthreads();
    for (int round = 0; round < kRounds; round++) {
        __pipeline_memcpy_async(&tile[round][t], &in[(round * kThreads + t) * 32], 4);
        if (t >= 64 && round == 1) {
            __pipeline_arrive_on(&full);
            __mbarrier_arrive_and_drop(&full);
            return;
        }
        if (round % 2) {
            asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(&full)) : "memory");
            for (u32 done = 0; !done;)
                asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                             : "=r"(done) : "r"(shared_address(&full)), "r"(round & 1) : "memory");
        } else {
            __pipeline_arrive_on(&full);
            const __mbarrier_token_t token = __mbarrier_arrive(&full);
            while (!__mbarrier_test_wait(&full, token)) {}
        }
        out[round * kThreads + t] = tile[round][(t + 32) % 64];
    }
}

// With an argument, it also checks what holds only for a timed kernel.
int main(int argc, char **) {
    vector<unsigned char> bytes(16 * (kThreads - 1) + (kThreads - 1) % 17);
    for (size_t i = 0; i < bytes.size(); i++) bytes[i] = i % 251 + 1;
    auto *tiles = poisoned<unsigned char>(2 * 16 * kThreads);
    partial<<<1, kThreads>>>(upload(bytes), (uint4 *)tiles);
    RAN();
    const auto got = download(tiles, 2 * 16 * kThreads);
    for (int i = 0; i < 16 * kThreads; i++) {
        const int t = i / 16, at = i % 16;
        same("zero fill", i, got[i], at < t % 17 ? bytes[i] : 0);
        same("ignored source", i, got[16 * kThreads + i], at >= 8 ? 0xff : t & 1 ? 0 : bytes[8 * t + at]);
    }

    vector<u32> words(kSteps * kThreads * 32);
    for (size_t i = 0; i < words.size(); i++) words[i] = i * 2654435761u + 1;
    const auto word = [&](int step, int t) { return words[(step * kThreads + t) * 32]; };
    u32 *in = upload(words), *out = poisoned<u32>(kRounds * kThreads), *pending = poisoned<u32>(2);
    s64 *cycles = poisoned<s64>(2);
    overlap<<<1, 1>>>(in, cycles);
    RAN();
    if (argc > 1) same("the wait is the longer", 0, download(cycles, 2)[1] > 2 * download(cycles, 2)[0], true);

    phases<<<1, kThreads>>>(in, out, pending);
    RAN();
    const auto seen = download(out, kRounds * kThreads);
    for (int i = 0; i < kRounds * 64; i++)
        same("phase", i, seen[i / 64 * kThreads + i % 64], word(i / 64, (i + 32) % 64));
    same("pending before the arrival", 0, download(pending, 2)[0], 6);
    same("an unfinished phase", 0, download(pending, 2)[1], false);

    deep<<<1, kThreads>>>(in, out);
    RAN();
    const auto sums = download(out, kThreads);
    for (int t = 0; t < kThreads; t++) {
        u32 sum = 0;
        for (int i = 80; i < kSteps; i++) sum = sum * 3 + word(i - 6, t);
        same("deep", t, sums[t], sum + word(kSteps - 1, t));
    }
    return verdict();
}

// Microbenchmarks of one SM: its units, shared and constant memory, barriers, atomics and fences.
// Most are a chain of steps, each of which waits for the one before. One warp then shows a step's
// latency, and a full block the rate of the unit.

#include <cuda_fp16.h>
#include <mma.h>

#include "micro.h"

constexpr int kSteps = 128;  // in a lap, which hide the cost of the loop
constexpr int kMostThreads = 1024;

// Each step leaves a 1 as it is, though the compiler cannot know that.
#define STEP(Name, Type, ...)                                                     \
  struct Name {                                                                   \
    using Value = Type;                                                           \
    static __device__ void step(Value& x, Value one, Value zero) { __VA_ARGS__; } \
  }

STEP(IntAdd, int, asm volatile("add.s32 %0, %0, %1;" : "+r"(x) : "r"(zero)));
STEP(IntMad, int, asm volatile("mad.lo.s32 %0, %0, %1, %2;" : "+r"(x) : "r"(one), "r"(zero)));
STEP(PopCount, int, asm volatile("popc.b32 %0, %0;" : "+r"(x)));
STEP(Shuffle, int, x = __shfl_sync(~0U, x, threadIdx.x + 1));
STEP(Barrier, int, __syncthreads());
STEP(HalfFma, __half, x = __hfma(x, one, zero));
STEP(FloatFma, float, x = fmaf(x, one, zero));
STEP(Special, float, asm volatile("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x)));
STEP(DoubleFma, double, x = fma(x, one, zero));
STEP(DoubleDivide, double, x = one / x + zero);
STEP(DoubleRoot, double, x = sqrt(x) + zero);

template <typename Step>
__global__ void chain(int laps, long long* cycles, const float* seeds, float* results) {
  using Value = typename Step::Value;
  const Value one = seeds[threadIdx.x], zero = seeds[threadIdx.x] - 1;
  Value x = one;
  timeLaps(laps, cycles, [&] {
#pragma unroll
    for (int i = 0; i < kSteps; ++i) Step::step(x, one, zero);
  });
  results[threadIdx.x] = x;
}

// Products of 16x16x16 that add zero to a sum of 1.
__global__ void products(int laps, long long* cycles, const float* seeds, float* results) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  fragment<matrix_b, 16, 16, 16, __half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(a, seeds[threadIdx.x]);
  fill_fragment(b, seeds[threadIdx.x] - 1);
  fill_fragment(sum, seeds[threadIdx.x]);
  timeLaps(laps, cycles, [&] {
#pragma unroll 16
    for (int i = 0; i < kSteps; ++i) mma_sync(sum, a, b, sum);
  });
  results[threadIdx.x] = sum.x[0];
}

using Chain = void (*)(int, long long*, const float*, float*);

template <Chain kKernel>
double stepCycles(int threads) {
  DeviceArray<float> seeds(threads, {1.0F}), results(threads);
  const double lap = cyclesPerLap(1, [&](int laps, long long* cycles) {
    kKernel<<<1, threads>>>(laps, cycles, seeds.data(), results.data());
  });
  expectNear("result", threads - 1, results.download().back(), 1, 1e-6);
  return lap / kSteps;
}

template <Chain kKernel, int kOpsPerLane = 1>
double stepRate(int threads) {
  return kOpsPerLane * threads / stepCycles<kKernel>(threads);
}

// Lane i reads word i * stride, which holds its own address. With 32 banks that takes
// gcd(stride, 32) passes; a stride of 0 is a broadcast and takes one.
constexpr int kMostStride = 33;

template <int kChains>
__global__ void chaseShared(int laps, long long* cycles, int stride, int* moved) {
  __shared__ unsigned words[kWarp * kMostStride];
  unsigned* word = &words[threadIdx.x % kWarp * stride];
  const unsigned first = *word = static_cast<unsigned>(__cvta_generic_to_shared(word));
  unsigned at[kChains];
  for (unsigned& address : at) address = first;
  timeLaps(laps, cycles, [&] {
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      asm volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(at[i % kChains]));
    }
  });
  int differences = 0;
  for (unsigned address : at) differences += address != first;
  moved[threadIdx.x] = differences;
}

template <int kChains, int kWarps>
double sharedCycles(int stride) {
  DeviceArray<int> moved(kWarps * kWarp);
  const double lap = cyclesPerLap(1, [&](int laps, long long* cycles) {
    chaseShared<kChains><<<1, kWarps * kWarp>>>(laps, cycles, stride, moved.data());
  });
  expectEqual("moved", stride, moved.download().back(), 0);
  return lap / (kSteps * kWarps);
}

// The same by index, so that each step also works out an address.
__global__ void chaseIndices(int laps, long long* cycles, const float* seeds, float* results) {
  __shared__ int next[kMostThreads];
  int at = next[threadIdx.x] = threadIdx.x;
  timeLaps(laps, cycles, [&] {
#pragma unroll
    for (int i = 0; i < kSteps; ++i) at = next[at];
  });
  results[threadIdx.x] = seeds[threadIdx.x] + at - threadIdx.x;
}

// Each line of 64 bytes holds the offset of the next.
constexpr int kConstantLine = 64, kConstantBytes = 32 << 10;
__constant__ int constantChain[kConstantBytes / sizeof(int)];

__global__ void chaseConstant(int laps, long long* cycles, int* last) {
  int at = threadIdx.x;
  timeLaps(laps, cycles, [&] {
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      at = *reinterpret_cast<const int*>(reinterpret_cast<const char*>(constantChain) + at);
    }
  });
  *last = at;
}

double constantLatency(int kib) {
  constexpr int kLaps = kConstantBytes / kConstantLine / kSteps;
  const int bytes = kib << 10;
  std::vector<int> next(bytes / sizeof(int));
  for (int at = 0; at < bytes; at += kConstantLine)
    next[at / sizeof(int)] = (at + kConstantLine) % bytes;
  CHECK(cudaMemcpyToSymbol(constantChain, next.data(), bytes));
  DeviceArray<int> last(1);
  const double lap = cyclesPerLap(kLaps, [&](int laps, long long* cycles) {
    chaseConstant<<<1, 1>>>(laps, cycles, last.data());
  });
  expectEqual("last", kib, last.download()[0], 2 * kConstantBytes % bytes);
  return lap / kSteps;
}

// Every step adds 1 to a counter in global memory.
#define UPDATE(Name, Type, stride, ...)                                    \
  struct Name {                                                            \
    using Value = Type;                                                    \
    static constexpr int kStride = stride; /* between threads' counters */ \
    static __device__ void step(Value*& counter) { __VA_ARGS__; }          \
  }

UPDATE(AddToOne, float, 0, atomicAdd(counter, 1.0F));
UPDATE(AddToEach, int, 1, atomicAdd(counter, 1));
UPDATE(AddAndWait, unsigned, 1, counter += atomicAdd(counter, 1U) >> 31);
UPDATE(Plain, int, 1, *counter += 1; asm volatile("" ::: "memory"));
UPDATE(Fenced, int, 1, Plain::step(counter); __threadfence());

constexpr int kUpdates = 32;

template <typename Update>
__global__ void update(int laps, long long* cycles, typename Update::Value* counters) {
  typename Update::Value* counter = counters + threadIdx.x * Update::kStride;
  timeLaps(laps, cycles, [&] {
#pragma unroll
    for (int i = 0; i < kUpdates; ++i) Update::step(counter);
  });
}

template <typename Update>
double updateCycles(int threads) {
  const int laps = ceilDiv(kMostThreads, threads) + 1;  // enough to fill the queues on the way
  DeviceArray<typename Update::Value> counters(threads);
  counters.zero();
  const double lap = cyclesPerLap(laps, [&](int count, long long* cycles) {
    update<Update><<<1, threads>>>(count, cycles, counters.data());
  });
  expectEqual("counter", threads, counters.download()[0],
              4 * laps * kUpdates * (Update::kStride ? 1 : threads));
  return lap / kUpdates;
}

double fenceCycles(int threads) {
  return updateCycles<Fenced>(threads) - updateCycles<Plain>(threads);
}

#define LATENCY(name, kernel) \
  { name, "threads", 1, kMostThreads, "cycles", stepCycles<kernel> }
#define UNIT(name, Step)                                                            \
  LATENCY(name, chain<Step>), {                                                     \
    name "_rate", "threads", 1, kMostThreads, "ops/cycle/SM", stepRate<chain<Step>> \
  }

const Benchmark kBenchmarks[] = {
    UNIT("int", IntAdd),
    UNIT("imul", IntMad),
    UNIT("popc", PopCount),
    UNIT("fp16", HalfFma),
    UNIT("fp32", FloatFma),
    UNIT("sfu", Special),
    UNIT("fp64", DoubleFma),
    UNIT("ddiv", DoubleDivide),
    UNIT("dsqrt", DoubleRoot),
    LATENCY("shuffle", chain<Shuffle>),
    LATENCY("barrier", chain<Barrier>),
    {"wmma", "threads", kWarp, kMostThreads, "cycles", stepCycles<products>},
    {"wmma_rate", "threads", kWarp, kMostThreads, "FMAs/cycle/SM",
     stepRate<products, 16 * 16 * 16 / kWarp>},
    {"shared", "stride", 0, kMostStride, "cycles", sharedCycles<1, 1>},
    LATENCY("shared_by_index", chaseIndices),
    {"shared_interval", "stride", 0, kMostStride, "cycles/load", sharedCycles<16, 32>},
    {"constant", "KiB", 1, kConstantBytes >> 10, "cycles", constantLatency},
    {"atomic", "threads", 1, kMostThreads, "cycles", updateCycles<AddAndWait>},
    {"atomic_one", "threads", 1, kMostThreads, "cycles", updateCycles<AddToOne>},
    {"atomic_each", "threads", 1, kMostThreads, "cycles", updateCycles<AddToEach>},
    {"fence", "threads", 1, kMostThreads, "cycles", fenceCycles},
};

int main(int argc, char** argv) { return runBenchmarks(kBenchmarks, argc, argv); }

// Thousands of launches, in the patterns that sampling must cope with. `./dev perf sampling` runs
// it as `launches PATTERN [COUNT]`.

#include <algorithm>
#include <string>
#include <utility>

#include "../workload.h"

// Their header is an optional part of the toolkit.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

constexpr int kSide = 256;
constexpr int kCells = kSide * kSide;
constexpr int kBlockSize = 256;

// Integers, so that the host can repeat any number of steps exactly.
__host__ __device__ unsigned blurred(const unsigned* in, int x, int y) {
  const int i = y * kSide + x;
  if (x == 0 || y == 0 || x == kSide - 1 || y == kSide - 1) return in[i];
  return in[i - 1] + in[i + 1] + in[i - kSide] + in[i + kSide] - 3 * in[i];
}

__global__ void blur(unsigned* out, const unsigned* in) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * kSide + x] = blurred(in, x, y);
}

// Adds `terms` rows of ones to each sum.
__global__ void accumulate(unsigned* sums, const unsigned* ones, int terms) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned sum = sums[i];
#pragma unroll 1
  for (int term = 0; term < terms; ++term) sum += ones[(i + term * kSide) % kCells];
  sums[i] = sum;
}

__global__ void total(unsigned* result, const unsigned* values) {
  __shared__ unsigned partial[kBlockSize];
  partial[threadIdx.x] = values[blockIdx.x * kBlockSize + threadIdx.x];
  for (int half = kBlockSize / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(result, partial[0]);
}

// One kernel that swaps two buffers.
void steady(int count) {
  Random random;
  std::vector<unsigned> initial(kCells);
  for (unsigned& cell : initial) cell = random.next();
  DeviceArray<unsigned> a(initial), b(kCells);
  DeviceArray<unsigned>*current = &a, *next = &b;
  std::vector<unsigned> before;
  for (int step = 0; step < count; ++step) {
    if (step == count - 1) before = current->download();
    blur<<<dim3(kSide / 32, kSide / 8), dim3(32, 8)>>>(next->data(), current->data());
    std::swap(current, next);
  }
  const std::vector<unsigned> got = current->download();
  for (int i = 0; i < kCells; ++i) {
    expectEqual("cells", i, got[i], blurred(before.data(), i % kSide, i / kSide));
  }
}

struct Pattern {
  const char* name;
  int (*terms)(int launch, int count);
  int buffers;     // that the launches take in turn
  int streams;     // likewise
  int totalEvery;  // launches, of which one sums a buffer; 0 for never
};

constexpr Pattern kPatterns[] = {
    {"pair", [](int, int) { return 1; }, 1, 1, 2},
    {"rare", [](int, int) { return 1; }, 1, 1, 100},
    {"drift", [](int launch, int count) { return 1 + 12 * launch / count; }, 1, 1, 0},
    {"phases", [](int launch, int count) { return 5 * launch < 3 * count ? 1 : 8; }, 1, 1, 0},
    {"spikes", [](int launch, int) { return launch % 10 == 9 ? 16 : 1; }, 1, 1, 0},
    {"random", [](int launch, int) { return 1 + int(launch * 2654435761u >> 29); }, 1, 1, 0},
    {"ring", [](int, int) { return 1; }, 12, 1, 0},
    {"sweep", [](int, int) { return 1; }, 64, 1, 0},
    {"streams", [](int, int) { return 2; }, 4, 4, 0},
};

void follow(const Pattern& pattern, int count) {
  DeviceArray<unsigned> ones(kCells, std::vector<unsigned>(kCells, 1));
  DeviceArray<unsigned> sums(size_t{kCells} * pattern.buffers), result(1);
  sums.zero();
  result.zero();
  std::vector<cudaStream_t> streams(pattern.streams);
  for (cudaStream_t& stream : streams) CHECK(cudaStreamCreate(&stream));

  std::vector<unsigned> want(pattern.buffers);
  unsigned wantResult = 0;
  for (int launch = 0; launch < count; ++launch) {
    if (launch == count / 4) CHECK(cudaProfilerStart());
    if (launch == count / 2) CHECK(cudaProfilerStop());
    const int buffer = launch % pattern.buffers;
    const cudaStream_t stream = streams[launch % pattern.streams];
    unsigned* own = sums.data() + size_t{kCells} * buffer;
    if (pattern.totalEvery && (launch + 1) % pattern.totalEvery == 0) {
      total<<<kCells / kBlockSize, kBlockSize, 0, stream>>>(result.data(), own);
      wantResult += want[buffer] * kCells;
    } else {
      const int terms = pattern.terms(launch, count);
      accumulate<<<kCells / kBlockSize, kBlockSize, 0, stream>>>(own, ones.data(), terms);
      want[buffer] += terms;
    }
  }
  const std::vector<unsigned> got = sums.download();
  for (size_t i = 0; i < got.size(); ++i) expectEqual("sums", i, got[i], want[i / kCells]);
  expectEqual("result", 0, result.download()[0], wantResult);
}

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "steady";
  const int count = argc > 2 ? std::atoi(argv[2]) : 2000;
  const Pattern* pattern = std::find_if(std::begin(kPatterns), std::end(kPatterns),
                                        [&](const Pattern& row) { return name == row.name; });
  if (count < 1 || (name != "steady" && pattern == std::end(kPatterns))) {
    fail("usage: %s [PATTERN [COUNT]]", argv[0]);
  }
  name == "steady" ? steady(count) : follow(*pattern, count);
  CHECK(cudaGetLastError());
  return pass();
}

// Kernels too small to share among threads: one, or thousands that are queued or each waited for.

#include <cstdio>
#include <cstring>

__global__ void count(int* counts) { counts[blockIdx.x * blockDim.x + threadIdx.x]++; }

int main(int argc, char** argv) {
  constexpr int kBlocks = 4, kThreads = 64;
  const char* way = argc == 2 ? argv[1] : "";
  const bool once = !strcmp(way, "once"), synchronised = !strcmp(way, "synchronised");
  if (!once && !synchronised && strcmp(way, "queued")) {
    fprintf(stderr, "usage: %s once|queued|synchronised\n", argv[0]);
    return 2;
  }
  const int launches = once ? 1 : 5000;
  int *counts, last = 0;
  cudaMalloc(&counts, kBlocks * kThreads * sizeof(int));
  cudaMemset(counts, 0, kBlocks * kThreads * sizeof(int));
  for (int i = 0; i < launches; ++i) {
    count<<<kBlocks, kThreads>>>(counts);
    if (synchronised) cudaDeviceSynchronize();
  }
  cudaMemcpy(&last, counts + kBlocks * kThreads - 1, sizeof last, cudaMemcpyDeviceToHost);
  puts(last == launches ? "PASS" : "FAIL");
  return last != launches;
}

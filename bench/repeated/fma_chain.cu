// One warp and a long chain of dependent FMAs: what a cycle costs when the GPU is nearly idle.

#include <cstdio>

constexpr int kSteps = 4'000'000; // a float counts exactly that far

__global__ void chain(float* out, float one) {
  float x = 0;
#pragma unroll 64
  for (int i = 0; i < kSteps; ++i) x = fmaf(x, one, one);
  out[threadIdx.x] = x;
}

int main() {
  constexpr int kWarp = 32;
  float *out, last = 0;
  cudaMalloc(&out, kWarp * sizeof(float));
  chain<<<1, kWarp>>>(out, 1);
  cudaMemcpy(&last, out + kWarp - 1, sizeof last, cudaMemcpyDeviceToHost);
  puts(last == kSteps ? "PASS" : "FAIL");
  return last != kSteps;
}

// Kernels with one known flaw or bound each, on two streams, and then 3,000 tiny launches. The comments
// that end some lines are what tests/e2e/test_reports.py finds them by.
#include <stdio.h>

struct script {};
constexpr int kBlocks = 160, kThreads = 128;

template <class T> __global__ void flawed(float *out, const float *in, T) {
    __shared__ float tile[32 * kThreads / 4];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = __ldg(in + 8 * i);  // strided </table><script>document.title = "it ran"</script>
    tile[threadIdx.x * 8] = value;    // conflicting
    __syncthreads();
    while (++i % 4)                       // divergent
        value = value * tile[i % 4 * 8] + 1;
    out[blockIdx.x * blockDim.x + threadIdx.x] = value;  // dense
}

__global__ void multiply(double *out, double factor, int laps) {
    double value = threadIdx.x;
    for (int lap = 0; lap < laps; lap++) value = value * factor + factor;
    out[threadIdx.x] = value;
}

#line 1 "=<script>alert(\'1\')<&>.cu"
__global__ void tiny(float *out) { *out += 1; }

int main() {
    float *in, *out;
    cudaStream_t other;
    cudaMalloc(&in, 8 * kBlocks * kThreads * sizeof *in);
    cudaMalloc(&out, kBlocks * kThreads * sizeof *out);
    cudaMemset(out, 0, 4096);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    flawed<<<kBlocks, kThreads>>>(out, in, script());
    flawed<<<kBlocks, kThreads, 0, other>>>(out, in, script());
    cudaDeviceSynchronize();
    multiply<<<80, 512>>>((double *)in, 0.5, 512);
    for (int launch = 0; launch < 3000; launch++) tiny<<<1, 1>>>(out);
    float sum;
    puts(cudaMemcpy(&sum, out, sizeof sum, cudaMemcpyDeviceToHost) == cudaSuccess ? "PASS" : "FAIL");
}

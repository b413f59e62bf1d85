// The driver API, call by call, against its manual; and its state shared with the runtime's.
#include <string>
#include <thread>

#include "driver_check.h"

#define HEAD ".version 7.0\n.target sm_70\n.address_size 64\n"

// out[i] = i * factor + bias, for the thread's i. The parameters have a gap after the first.
#define SCALE(declarations, step) HEAD declarations                                            \
    ".visible .entry scale(.param .u32 factor, .param .u64 out) {\n"                           \
    "  .reg .b32 i, n, t, v; .reg .b64 p; .shared .align 4 .b8 tile[96];\n"                    \
    "  mov.u32 i, %ctaid.x; mov.u32 n, %ntid.x; mov.u32 t, %tid.x; mad.lo.u32 i, i, n, t;\n"   \
    "  ld.param.u32 v, [factor]; mul.lo.u32 v, v, i; st.volatile.shared.u32 [tile], v;\n" step \
    "  ld.param.u64 p, [out]; mad.wide.u32 p, i, 4, p; st.global.u32 [p], v; ret;\n}\n"

static const char whole[] =
    SCALE(".visible .global .u32 bias = 7;\n.visible .global .attribute(.managed) .u32 seen = 9;\n",
          "  ld.global.u32 t, [bias]; add.u32 v, v, t;\n");
static const char caller[] =
    SCALE(".extern .func (.param .b32 y) biased(.param .b32 x);\n",
          "  { .param .b32 x; .param .b32 y; st.param.b32 [x], v; call (y), biased, (x);\n"
          "    ld.param.b32 v, [y]; }\n");
static const char callee[] =
    HEAD ".visible .func (.param .b32 y) biased(.param .b32 x) {\n"
         "  .reg .b32 v; ld.param.b32 v, [x]; add.u32 v, v, 100; st.param.b32 [y], v; ret;\n}\n";

__global__ void negate(int *values) { values[threadIdx.x] = -values[threadIdx.x]; }

__global__ void sample(CUtexObject fractions, CUtexObject words, float *out) {
    out[0] = tex2D<float2>(fractions, 2.5f, 1.5f).y;
    out[1] = tex1Dfetch<int>(words, 3);
}

enum { N = 64 };

static void expect_scaled(int line, CUdeviceptr out, u32 factor, u32 bias) {
    vector<u32> got = fetch<u32>(out, N);
    for (u32 i = 0; i < N; i++) same("scaled at line", line, got[i], i * factor + bias);
}

static void run_scale(int line, CUfunction scale, u32 factor, u32 bias) {
    CUdeviceptr out;
    OK(cuMemAlloc(&out, 4 * N));
    void *parameters[] = {&factor, &out};
    OK(cuLaunchKernel(scale, 2, 1, 1, N / 2, 1, 1, 0, 0, parameters, nullptr));
    expect_scaled(line, out, factor, bias);
    OK(cuMemFree(out));
}

static CUcontext current() {
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    return context;
}

static int device_attribute(CUdevice_attribute attribute) {
    int value;
    OK(cuDeviceGetAttribute(&value, attribute, 0));
    return value;
}

static void before_a_context() {
    int count, version;
    const char *text;
    CUdevice device;
    CUdeviceptr address;
    OK(cuDriverGetVersion(&version));
    IS(version >= CUDA_VERSION / 1000 * 1000, true);
    OK(cuGetErrorName(CUDA_ERROR_INVALID_HANDLE, &text));
    IS(strcmp(text, "CUDA_ERROR_INVALID_HANDLE"), 0);
    OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
    IS(strcmp(text, "out of memory"), 0);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuGetErrorString((CUresult)9, &text));
    IS(text, nullptr);
    GIVES(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGetCount(&count));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuInit(1));
    OK(cuInit(0));
    OK(cuDeviceGetCount(&count));
    IS(count, 1);
    GIVES(CUDA_ERROR_INVALID_DEVICE, cuDeviceGet(&device, 1));
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc(&address, 4));
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxSynchronize());
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxPopCurrent(nullptr));
    IS(current(), nullptr);
}

static CUcontext new_context(unsigned flags) {
    CUcontext context;
#if CUDA_VERSION >= 13000
    OK(cuCtxCreate(&context, nullptr, flags, 0));
#else
    OK(cuCtxCreate(&context, flags, 0));
#endif
    return context;
}

static void contexts() {
    size_t before, after, total;
    unsigned flags;
    int active;
    CUdeviceptr address;
    CUmodule module;
    CUfunction scale;
    CUcontext outer = new_context(0), popped, owner;
    OK(cuMemGetInfo(&before, &total));
    CUcontext inner = new_context(CU_CTX_SCHED_YIELD);
    OK(cuCtxGetFlags(&flags));
    IS(flags, CU_CTX_SCHED_YIELD);
    OK(cuMemAlloc(&address, 1 << 20));
    OK(cuModuleLoadData(&module, whole));
    OK(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, address));
    IS(owner, inner);
    OK(cuCtxPopCurrent(&popped));
    IS(popped, inner);
    IS(current(), outer);
    std::thread([&] {
        IS(current(), nullptr);
        OK(cuCtxPushCurrent(inner));
        OK(cuModuleGetFunction(&scale, module, "scale"));
        run_scale(__LINE__, scale, 2, 7);
    }).join();

    OK(cuCtxPushCurrent(inner));
    OK(cuCtxPushCurrent(inner));
    OK(cuCtxDestroy(inner));
    GIVES(CUDA_ERROR_CONTEXT_IS_DESTROYED, cuMemAlloc(&address, 4));
    OK(cuCtxPopCurrent(nullptr));
    OK(cuMemGetInfo(&after, &total));
    IS(after, before);
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuModuleGetFunction(&scale, module, "scale"));
    OK(cuCtxDestroy(outer));
    IS(current(), nullptr);

    CUcontext primary = use_primary_context();
    OK(cuMemAlloc(&address, 4));
    OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    IS(active, 1);
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxDestroy(primary));
    OK(cuDevicePrimaryCtxRelease(0));
    OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    IS(active, 0);
    IS(use_primary_context(), primary);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree(address));
    OK(cuMemAlloc(&address, 4));
    OK(cuDevicePrimaryCtxReset(0));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree(address));
}

static void pointers() {
    CUdeviceptr device, managed, start, mapped;
    size_t bytes;
    void *pinned, *host;
    unsigned type = 9, is_managed = 0;
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemAlloc(&device, 0));
    GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&device, 1ull << 50));
    OK(cuMemAlloc(&device, 1000));
    OK(cuMemAllocManaged(&managed, 64, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemAllocHost(&pinned, 64));
    OK(cuMemGetAddressRange(&start, &bytes, device + 999));
    IS(start, device);
    IS(bytes, 1000);
    OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)pinned));
    IS(type, CU_MEMORYTYPE_HOST);
    GIVES(CUDA_ERROR_INVALID_VALUE,
          cuPointerGetAttribute(&host, CU_POINTER_ATTRIBUTE_HOST_POINTER, device));
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *answers[] = {&type, &is_managed, &host};
    OK(cuPointerGetAttributes(3, asked, answers, managed + 8));
    IS(type, CU_MEMORYTYPE_DEVICE);
    IS(is_managed, 1);
    IS(host, managed + 8);

    static u32 own[1024];
    GIVES(CUDA_ERROR_INVALID_VALUE, cuPointerGetAttribute(&type, asked[0], (CUdeviceptr)own));
    OK(cuPointerGetAttributes(3, asked, answers, (CUdeviceptr)own));
    IS(type | is_managed | (u64)host, 0);
    OK(cuMemHostRegister(own, sizeof own, CU_MEMHOSTREGISTER_DEVICEMAP));
    OK(cuMemHostGetDevicePointer(&mapped, own + 2, 0));
    OK(cuMemsetD32(mapped, 0xabcdef01, 1));
    IS(own[2], 0xabcdef01);
    OK(cuMemHostUnregister(own));
    OK(cuMemFreeHost(pinned));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyHtoD(device, own, 1001));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD16(device + 1, 0, 1));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree(device + 4));
}

static void boxes() {
    enum { WIDTH = 12, ROWS = 4, SLICES = 2 };
    CUdeviceptr box;
    size_t pitch;
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemAllocPitch(&box, &pitch, WIDTH, ROWS, 3));
    OK(cuMemAllocPitch(&box, &pitch, WIDTH, ROWS * SLICES, 4));
    vector<unsigned char> want(pitch * ROWS * SLICES, 0x11), source(WIDTH * ROWS * SLICES);
    for (size_t i = 0; i < source.size(); i++) source[i] = 100 + i;
    OK(cuMemsetD8(box, 0x11, want.size()));
    OK(cuMemsetD2D16Async(box + 2, pitch, 0x2233, 3, 2, 0));
    for (int row = 0; row < 2; row++)
        for (int x = 0; x < 6; x++) want[row * pitch + 2 + x] = x % 2 ? 0x22 : 0x33;

    CUDA_MEMCPY3D in = {};
    in.srcMemoryType = CU_MEMORYTYPE_HOST, in.srcHost = source.data();
    in.srcPitch = WIDTH, in.srcHeight = ROWS, in.srcXInBytes = 1, in.srcY = 1;
    in.dstMemoryType = CU_MEMORYTYPE_DEVICE, in.dstDevice = box;
    in.dstPitch = pitch, in.dstHeight = ROWS, in.dstXInBytes = 4, in.dstY = 2;
    in.WidthInBytes = 5, in.Height = 2, in.Depth = SLICES;
    OK(cuMemcpy3D(&in));
    for (int z = 0; z < SLICES; z++)
        for (int y = 0; y < 2; y++)
            memcpy(&want[(z * ROWS + y + 2) * pitch + 4], &source[(z * ROWS + y + 1) * WIDTH + 1], 5);
    IS(fetch<unsigned char>(box, want.size()) == want, true);

    unsigned char corner[2][3];
    CUDA_MEMCPY2D out = {};
    out.srcMemoryType = CU_MEMORYTYPE_UNIFIED, out.srcDevice = box, out.srcPitch = pitch;
    out.srcXInBytes = 3, out.srcY = 1, out.WidthInBytes = 3, out.Height = 2;
    out.dstMemoryType = CU_MEMORYTYPE_HOST, out.dstHost = corner, out.dstPitch = 3;
    OK(cuMemcpy2D(&out));
    for (int y = 0; y < 2; y++) IS(memcmp(corner[y], &want[(y + 1) * pitch + 3], 3), 0);
    out.dstPitch = 2;
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpy2D(&out));
}

static void launches(CUfunction scale) {
    CUdeviceptr out;
    CUstream stream;
    CUevent start, end;
    OK(cuMemAlloc(&out, 4 * N));
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&start, 0));
    OK(cuEventCreate(&end, 0));
    struct { u32 factor; CUdeviceptr out; } packed = {5, out};
    size_t bytes = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     CU_LAUNCH_PARAM_END};
    void *parameters[] = {&packed.factor, &out};
    bool called = false;
    float milliseconds;
    OK(cuEventRecord(start, stream));
    OK(cuLaunchKernel(scale, 1, 1, 1, N, 1, 1, 0, stream, nullptr, extra));
    OK(cuLaunchHostFunc(stream, [](void *flag) { *(bool *)flag = true; }, &called));
    OK(cuEventRecord(end, stream));
    OK(cuEventSynchronize(end));
    OK(cuStreamQuery(stream));
    OK(cuEventElapsedTime(&milliseconds, start, end));
    IS(called && milliseconds > 0, true);
    expect_scaled(__LINE__, out, 5, 7);
    packed.factor = 6;
    OK(cuLaunchCooperativeKernel(scale, 2, 1, 1, N / 2, 1, 1, 0, 0, parameters));
    expect_scaled(__LINE__, out, 6, 7);

    GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(scale, 1, 1, 1, N, 1, 1, 0, 0, parameters, extra));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(scale, 1, 1, 1, 2048, 1, 1, 0, 0, parameters, 0));
    bytes--;
    GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(scale, 1, 1, 1, N, 1, 1, 0, 0, nullptr, extra));
    OK(cuStreamDestroy(stream));
    GIVES(CUDA_ERROR_INVALID_HANDLE,
          cuLaunchKernel(scale, 1, 1, 1, N, 1, 1, 0, stream, parameters, nullptr));
}

static CUgraphExec captured;

// A launch and a copy as nodes, changed after they are instantiated; then the same by capture.
static void graphs(CUfunction scale) {
    CUdeviceptr first, second;
    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode launch, copy;
    CUstream stream;
    OK(cuStreamCreate(&stream, 0));
    OK(cuMemAllocAsync(&first, 4 * N, stream));
    OK(cuMemAlloc(&second, 4 * N));
    struct { u32 factor; CUdeviceptr out; } packed = {9, first};
    size_t bytes = sizeof packed, count;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     CU_LAUNCH_PARAM_END};
    CUDA_KERNEL_NODE_PARAMS kernel = {scale, 1, 1, 1, N, 1, 1, 0, nullptr, extra}, read_kernel;
    CUDA_MEMCPY3D box = {}, read_box;
    box.srcMemoryType = box.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    box.srcDevice = first, box.dstDevice = second;
    box.WidthInBytes = 4 * N, box.Height = box.Depth = 1;
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&launch, graph, nullptr, 0, &kernel));
    OK(cuGraphAddMemcpyNode(&copy, graph, &launch, 1, &box, current()));
    OK(cuGraphKernelNodeGetParams(launch, &read_kernel));
    OK(cuGraphMemcpyNodeGetParams(copy, &read_box));
    IS(read_kernel.func == scale && *(u32 *)read_kernel.kernelParams[0] == 9, true);
    IS(read_box.dstDevice == second && read_box.WidthInBytes == 4 * N, true);
    CUgraphNode twin;
    CUkernelNodeAttrValue urgent = {}, copied = {};
    urgent.priority = -1;
    OK(cuGraphAddKernelNode(&twin, graph, nullptr, 0, &kernel));
    OK(cuGraphKernelNodeSetAttribute(launch, CU_KERNEL_NODE_ATTRIBUTE_PRIORITY, &urgent));
    OK(cuGraphKernelNodeCopyAttributes(twin, launch));
    OK(cuGraphKernelNodeGetAttribute(twin, CU_KERNEL_NODE_ATTRIBUTE_PRIORITY, &copied));
    IS(copied.priority == -1, true);
    OK(cuGraphDestroyNode(twin));
    OK(cuGraphInstantiate(&exec, graph, 0));
    packed.factor = 10;
    OK(cuGraphExecKernelNodeSetParams(exec, launch, &kernel));
    OK(cuGraphLaunch(exec, stream));
    expect_scaled(__LINE__, second, 10, 7);

    packed.factor = 11;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuLaunchKernel(scale, 1, 1, 1, N, 1, 1, 0, stream, nullptr, extra));
    OK(cuMemcpyDtoDAsync(second, first, 4 * N, stream));
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphGetNodes(graph, nullptr, &count));
    IS(count, 2);
    OK(cuGraphInstantiate(&exec, graph, 0));
    expect_scaled(__LINE__, second, 10, 7);
    OK(cuGraphLaunch(exec, stream));
    expect_scaled(__LINE__, second, 11, 7);
    captured = exec;
}

static void occupancy(CUfunction scale) {
    int value, grid, block, blocks;
    int cus = device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    int threads = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    OK(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, scale));
    IS(value, 96);
    OK(cuFuncSetAttribute(scale, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000));
    OK(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, scale));
    IS(value, 60000);
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, scale, 256, 0));
    IS(blocks, threads / 256);
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, scale, nullptr, 0, 300));
    IS(block, 256);
    IS(grid, cus * blocks);
    // Only blocks of up to 128 threads get the shared memory that they ask for.
    OK(cuOccupancyMaxPotentialBlockSize(
        &grid, &block, scale, [](int size) -> size_t { return size > 128 ? 1 << 20 : 0; }, 0, 0));
    IS(block, 128);
}

static void modules() {
    CUmodule module, owner;
    CUfunction scale, again;
    CUdeviceptr bias;
    size_t bytes;
    std::string text = whole;
    OK(cuModuleLoadData(&module, text.c_str()));
    text.assign(text.size(), '?');
    OK(cuModuleGetFunction(&scale, module, "scale"));
    OK(cuModuleGetFunction(&again, module, "scale"));
    IS(again, scale);
    OK(cuFuncGetModule(&owner, scale));
    IS(owner, module);
    GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&again, module, "bias"));
    GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetGlobal(&bias, &bytes, module, "scale"));
    launches(scale);
    graphs(scale);
    occupancy(scale);
    OK(cuModuleGetGlobal(&bias, &bytes, module, "bias"));
    IS(bytes, 4);
    OK(cuMemsetD32(bias, 40, 1));
    run_scale(__LINE__, scale, 3, 40);
    OK(cuModuleUnload(module));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuModuleUnload(module));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuGraphLaunch(captured, 0));
    GIVES(CUDA_ERROR_FILE_NOT_FOUND, cuModuleLoad(&module, "/no such folder/code.ptx"));

    char log[200];
    CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_ERROR_LOG_BUFFER};
    void *values[] = {(void *)sizeof log, log};
    GIVES(CUDA_ERROR_INVALID_PTX, cuModuleLoadDataEx(&module, HEAD "nonsense;", 2, keys, values));
    IS(strstr(log, ":4") != nullptr, true);
    IS(values[0], strlen(log));
}

static void links() {
    CUlinkState link;
    CUmodule module;
    CUfunction scale;
    void *code;
    size_t bytes;
    char log[200];
    CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    OK(cuLinkCreate(0, nullptr, nullptr, &link));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)caller, sizeof caller, "a.ptx", 0, 0, 0));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)callee, strlen(callee), nullptr, 0, 0, 0));
    OK(cuLinkComplete(link, &code, &bytes));
    vector<char> kept((char *)code, (char *)code + bytes);
    OK(cuLinkDestroy(link));
    OK(cuModuleLoadData(&module, kept.data()));
    OK(cuModuleGetFunction(&scale, module, "scale"));
    run_scale(__LINE__, scale, 4, 100);
    unsigned count;
    CUfunction listed[2] = {};
    OK(cuModuleGetFunctionCount(&count, module));
    OK(cuModuleEnumerateFunctions(listed, 2, module));
    IS(count == 1 && listed[0] == scale && !listed[1], true);

    OK(cuLinkCreate(2, keys, values, &link));
    for (const char *name : {"first.ptx", "second.ptx"})
        OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)callee, sizeof callee, name, 0, 0, 0));
    GIVES(CUDA_ERROR_INVALID_PTX, cuLinkComplete(link, &code, &bytes));
    IS(strstr(log, "first.ptx") && strstr(log, "second.ptx") && strstr(log, "biased"), true);
    OK(cuLinkDestroy(link));
}

static void lookups() {
    void *address;
    CUdriverProcAddressQueryResult found;
    CUdeviceptr memory;
    OK(cuGetProcAddress("cuMemAlloc", &address, 12000, 0, &found));
    IS(found, CU_GET_PROC_ADDRESS_SUCCESS);
    OK(((decltype(&cuMemAlloc))address)(&memory, 4));
    OK(cuMemFree(memory));
    OK(cuGetProcAddress("cuMemAllo", &address, 12000, 0, &found));
    IS(found, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    OK(cuGetProcAddress("cuMemAllocAsync", &address, 11000, 0, &found));
    IS(found, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    IS(address, nullptr);

    unsigned long long meant, named;
    OK(cuGetProcAddress("cuStreamGetId", &address, 12000,
                        CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, nullptr));
    OK(((decltype(&cuStreamGetId))address)(0, &meant));
    OK(cuStreamGetId(CU_STREAM_PER_THREAD, &named));
    IS(meant, named);
    OK(cuStreamGetId(0, &named));
    IS(meant != named, true);
}

// Places in an array are in bytes, and small integers are read as fractions unless a flag says not.
static void textures() {
    CUarray array;
    CUDA_ARRAY_DESCRIPTOR shape = {4, 2, CU_AD_FORMAT_UNSIGNED_INT8, 2}, read_shape;
    unsigned char texels[2][2] = {{1, 2}, {3, 255}}, row[8], pair[2] = {8, 9};
    OK(cuArrayCreate(&array, &shape));
    OK(cuArrayGetDescriptor(&read_shape, array));
    IS(memcmp(&read_shape, &shape, sizeof shape), 0);
    CUDA_MEMCPY2D in = {};
    in.srcMemoryType = CU_MEMORYTYPE_HOST, in.srcHost = texels, in.srcPitch = 2;
    in.dstMemoryType = CU_MEMORYTYPE_ARRAY, in.dstArray = array, in.dstXInBytes = 4;
    in.WidthInBytes = 2, in.Height = 2;
    OK(cuMemcpy2D(&in));
    OK(cuMemcpyHtoA(array, 2, pair, 2));
    OK(cuMemcpyAtoH(row, array, 2, 4));
    IS(memcmp(row, "\x08\x09\x01\x02", 4), 0);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyHtoA(array, 1, pair, 2));

    CUtexObject fractions, words;
    CUDA_RESOURCE_DESC memory = {CU_RESOURCE_TYPE_ARRAY};
    CUDA_TEXTURE_DESC how = {};
    memory.res.array.hArray = array;
    OK(cuTexObjectCreate(&fractions, &memory, &how, nullptr));
    memory.resType = CU_RESOURCE_TYPE_LINEAR;
    memory.res.linear = {(CUdeviceptr)upload<int>({5, 6, 7, -8}), CU_AD_FORMAT_SIGNED_INT32, 1, 16};
    OK(cuTexObjectCreate(&words, &memory, &how, nullptr));
    float *out = poisoned<float>(2);
    sample<<<1, 1>>>(fractions, words, out);
    IS(download(out, 2) == (vector<float>{1, -8}), true);
    OK(cuTexObjectDestroy(fractions));
    OK(cuArrayDestroy(array));
}

static void with_the_runtime() {
    CUcontext primary = current();
    std::thread([&] {
        CK(cudaFree(nullptr));
        IS(current(), primary);
    }).join();

    cudaDeviceProp properties;
    char name[256];
    size_t bytes;
    CK(cudaGetDeviceProperties(&properties, 0));
    OK(cuDeviceGetName(name, sizeof name, 0));
    OK(cuDeviceTotalMem(&bytes, 0));
    IS(strcmp(name, properties.name), 0);
    IS(bytes, properties.totalGlobalMem);

    CUlibrary library;
    CUkernel kernel;
    cudaFunction_t function;
    CUdeviceptr seen;
    void *address;
    OK(cuLibraryLoadData(&library, whole, 0, 0, 0, 0, 0, 0));
    CK(cudaDeviceReset());  // a library outlives it
    OK(cuLibraryGetKernel(&kernel, library, "scale"));
    OK(cuLibraryGetManaged(&seen, nullptr, library, "seen"));
    IS(*(u32 *)seen, 9);
    GIVES(CUDA_ERROR_NOT_FOUND, cuLibraryGetManaged(&seen, nullptr, library, "bias"));
    u32 factor = 8, *out = poisoned<u32>(N);
    void *parameters[] = {&factor, &out};
    CK(cudaLaunchKernel((const void *)kernel, 1, N, parameters, 0, 0));
    CK(cudaGetFuncBySymbol(&function, (const void *)negate));
    CK(cudaGetDriverEntryPointByVersion("cuLaunchKernel", &address, 12000, cudaEnableDefault));
    OK(((decltype(&cuLaunchKernel))address)(function, 1, 1, 1, N, 1, 1, 0, 0, parameters + 1, 0));
    expect_scaled(__LINE__, (CUdeviceptr)out, -8, -7);

    CUfunction scale;
    OK(cuKernelGetFunction(&scale, kernel));
    out = nullptr;
    OK(cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, 0, parameters, nullptr));
    GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());
    GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemAlloc(&seen, 4));
    STATUS(cudaErrorIllegalAddress, cudaGetLastError());
}

int main(int argc, char **) {
    if (argc > 1) {
        use_primary_context();
        GIVES(CUDA_ERROR_NOT_SUPPORTED, cuGreenCtxDestroy(nullptr));
        return 0;
    }
    before_a_context();
    contexts();
    pointers();
    boxes();
    modules();
    links();
    lookups();
    CK(cudaGetLastError());  // the driver's failures have left no trace
    textures();
    with_the_runtime();
    return verdict();
}

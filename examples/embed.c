/* embed.c: a program with a simulator inside it. A kernel squares 64 numbers. */
#include <heddle/heddle.h>
#include <heddle/results.h>
#include <stdlib.h>

static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".visible .entry square(.param .u64 data) {\n"
                          "  .reg .u32 %i, %x; .reg .u64 %at;\n"
                          "  ld.param.u64 %at, [data];\n"
                          "  mov.u32 %i, %tid.x;\n"
                          "  mad.wide.u32 %at, %i, 4, %at;\n"
                          "  ld.global.u32 %x, [%at];\n"
                          "  mul.lo.u32 %x, %x, %x;\n"
                          "  st.global.u32 [%at], %x;\n"
                          "  ret;\n}\n";

static bool square(hd_sim *sim, uint32_t numbers[64], hd_error *err)
{
    hd_module *module = hd_module_load(sim, &(hd_ptx_source){"ptx", ptx, sizeof ptx - 1}, 1, err);
    hd_kernel *kernel = module ? hd_module_kernel(module, "square", err) : NULL;
    hd_stream *stream = kernel ? hd_stream_create(sim, 0, err) : NULL;
    hd_extent size = {.bytes = 64 * sizeof *numbers, .rows = 1, .slices = 1};
    hd_region host = {.host = numbers};
    hd_region device = {.address = stream ? hd_alloc(sim, HD_ALLOC_DEVICE, size.bytes, err) : 0};
    hd_launch launch = {kernel, {1, 1, 1}, {64, 1, 1}, .params = (void *[]){&device.address}};
    return device.address && hd_stream_copy(stream, device, host, size, false, err) &&
           hd_stream_launch(stream, &launch, err) &&
           hd_stream_copy(stream, host, device, size, false, err) &&
           hd_sim_run(sim, (hd_run_goal){0}, err) == HD_RUN_DONE;
}

int main(int argc, char **argv)
{
    uint32_t numbers[64];
    for (uint32_t i = 0; i < 64; i++)
        numbers[i] = i;

    hd_error err;
    hd_config *config = hd_config_create(argc > 1 ? argv[1] : "v100", &err);
    bool set = config && hd_config_set(config, "gpu.cus", "4", &err);
    hd_sim *sim = set ? hd_sim_create(config, NULL, &err) : NULL;
    bool done = sim && square(sim, numbers, &err);
    if (done)
        printf("63 squared is %u, after %llu cycles\n", numbers[63],
               (unsigned long long)hd_sim_result(sim, 0)->cycles);
    else
        fprintf(stderr, "%s\n", err.message);
    hd_sim_destroy(sim);
    hd_config_destroy(config);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

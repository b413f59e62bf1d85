#include "exec/simd.h"

bool hd_simd_available(hd_simd simd)
{
#if defined(HD_AVX_LANES)
    __builtin_cpu_init();
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi2");
    if (simd == HD_SIMD_AVX2)
        return avx2;
    if (simd == HD_SIMD_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
#endif
    return simd == HD_SIMD_PORTABLE;
}

hd_simd hd_simd_widest(void)
{
    hd_simd simd = HD_SIMD_AVX512;
    while (!hd_simd_available(simd))
        simd--;
    return simd;
}

const char *hd_simd_name(hd_simd simd)
{
    static const char *const names[] = {[HD_SIMD_AUTO] = "auto",
                                        [HD_SIMD_PORTABLE] = "portable",
                                        [HD_SIMD_AVX2] = "avx2",
                                        [HD_SIMD_AVX512] = "avx512"};
    return names[simd];
}

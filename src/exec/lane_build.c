#include "exec/lane_build.h"

extern const hd_lane_build hd_lanes_portable, hd_lanes_avx2, hd_lanes_avx512;

const hd_lane_build *hd_lane_build_for(hd_simd simd)
{
    static const hd_lane_build *const builds[HD_SIMD_AVX512 + 1] = {
        [HD_SIMD_PORTABLE] = &hd_lanes_portable,
#if defined(HD_AVX_LANES)
        [HD_SIMD_AVX2] = &hd_lanes_avx2,
        [HD_SIMD_AVX512] = &hd_lanes_avx512,
#endif
    };
    return builds[simd];
}

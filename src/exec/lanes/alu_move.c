/* alu_move.c: moves, selections, packing and the logic of predicates. */
#include "exec/lanes/alu_lanes.h"

/* clang-format off */
HD_LANES(MOV,    u32, u32)            { return a; }
HD_LANES(MOV64,  u64, u64)            { return a; }
HD_LANES(SEL,    u32, u32, u32, pred) { return c ? a : b; }
HD_LANES(SEL64,  u64, u64, u64, pred) { return c ? a : b; }
HD_LANES(PACK32, u32, u32, u32)       { return (a & 0xffff) | b << 16; }
HD_LANES(PACK64, u64, u32, u32)       { return a | (uint64_t)b << 32; }
HD_LANES(LOW,    u32, u64)            { return (uint32_t)a; }
HD_LANES(HIGH,   u32, u64)            { return (uint32_t)(a >> 32); }

HD_WARP(PMOV) { *(uint32_t *)result = hd_predicate(a, 0, m); }
HD_WARP(PAND) { *(uint32_t *)result = hd_predicate(a, 0, m) & hd_predicate(b, 1, m); }
HD_WARP(POR)  { *(uint32_t *)result = hd_predicate(a, 0, m) | hd_predicate(b, 1, m); }
HD_WARP(PXOR) { *(uint32_t *)result = hd_predicate(a, 0, m) ^ hd_predicate(b, 1, m); }
/* clang-format on */

/* clang-format off */
#define FAST(X) \
    X(MOV,  any, ) X(MOV64, any, ) X(SEL, any, ) X(LOW, any, ) \
    X(PMOV, any, ) X(PAND,  any, ) X(POR, any, )
/* clang-format on */
HD_DEFINE_BATCHED_FORMS(move, HD_MOVE_OPS, FAST);

/* build.h: this vector width's functions for hd_lane_build. lane_build.h documents them. */
#pragma once

#include "exec/lane_build.h"
#include "exec/lanes/simd.h"

void HD_SIMD(hd_run)(const hd_wave *wave, unsigned warp, uint32_t lanes, uint32_t pc, uint32_t end);
bool HD_SIMD(hd_scan_addresses)(const uint32_t *addresses, int32_t offset, uint32_t lanes,
                                unsigned bytes, hd_address_vector *vector);
bool HD_SIMD(hd_coalesce)(const uint64_t *addresses, int32_t offset, uint32_t lanes, unsigned bytes,
                          hd_lines *lines);
void HD_SIMD(hd_coalesce_local)(const hd_address_vector *vector, uint64_t start, uint32_t lanes,
                                unsigned cell_bytes, hd_lines *lines);
uint32_t HD_SIMD(hd_line_conflicts)(const hd_lines *lines, uint32_t lanes);
uint32_t HD_SIMD(hd_conflicts)(const hd_address_vector *vector, unsigned bytes, unsigned banks);
uint32_t HD_SIMD(hd_whole_copies)(const uint64_t *addresses, int32_t offset, const uint32_t *wanted,
                                  unsigned bytes);
void HD_SIMD(hd_load)(const hd_elements *to, const uint8_t *memory, const hd_address_vector *vector,
                      uint32_t lanes);
void HD_SIMD(hd_store)(const hd_elements *from, uint8_t *memory, const hd_address_vector *vector,
                       uint32_t lanes);
bool HD_SIMD(hd_try_load_near)(const hd_step *step, const hd_banks *banks, const hd_block *block);
void HD_SIMD(hd_move_local)(bool loads, const hd_elements *data, uint8_t *rows, uint32_t pitch,
                            const hd_address_vector *vector, uint32_t lanes);
uint32_t HD_SIMD(hd_shuffle)(hd_opcode code, uint32_t *result, const uint32_t *values,
                             const uint32_t *deltas, const uint32_t *segments, uint32_t lanes);
void HD_SIMD(hd_match)(uint32_t *result, const uint32_t *low, const uint32_t *high,
                       const uint32_t *members, uint32_t present, uint32_t lanes);
void HD_SIMD(hd_load_line)(const hd_elements *to, const uint8_t *line, const hd_offsets *offsets,
                           uint32_t lanes, uint32_t sectors);
void HD_SIMD(hd_store_line)(const hd_elements *from, uint8_t *line, const hd_offsets *offsets,
                            uint32_t lanes, uint64_t written[HD_LINE_BYTES / 64]);
hd_mma_fn *HD_SIMD(hd_mma_select)(hd_mma mma);
hd_mma_fn HD_SIMD(hd_multiply_quads), HD_SIMD(hd_multiply_scaled);
void HD_SIMD(hd_load_tiles)(const hd_step *step, char *frame, const uint8_t *memory,
                            const uint32_t *at);
void HD_SIMD(hd_load_byte_tiles)(const hd_step *step, char *frame, const uint8_t *memory,
                                 const uint32_t *at);
bool HD_SIMD(hd_try_load_tiles)(const hd_step *step, const hd_banks *banks, const hd_block *block,
                                uint32_t *at);
uint32_t HD_SIMD(hd_tile_passes)(const uint32_t *at, unsigned tiles, unsigned banks);
void HD_SIMD(hd_transpose)(void *to, const void *from);
bool HD_SIMD(hd_is_uniform)(const uint64_t *row, uint64_t value, uint64_t bits);
uint32_t HD_SIMD(hd_find_lines)(hd_descriptor descriptor, hd_tiling tiling, uint32_t *at);
void HD_SIMD(hd_multiply_group)(hd_mma mma, const hd_group_operands *group);
uint32_t HD_SIMD(hd_read_shared_matrix)(const hd_shared_matrix *matrix, const uint8_t *shared,
                                        uint32_t readable, uint32_t *cells, size_t pitch);
void HD_SIMD(hd_multiply_in_tmem)(const hd_tmem_product *product);
void HD_SIMD(hd_find_taps)(const hd_texture *texture, hd_lookup lookup, const void *const *sources,
                           uint32_t lanes, hd_tap *taps);
void HD_SIMD(hd_filter)(const hd_texture *texture, hd_lookup lookup, const hd_tap *taps,
                        unsigned count, uint32_t lanes, void *const *results);

/* spaces.h: the timing of shared, local and constant memory, and of the parameters. Their bytes
 * belong to the CU, so exec/memory_ops.h moves them at issue. Shared accesses are common, so their
 * path is inlined into access.c. */
#pragma once

#include "gpu/cu/lsu/internal.h"

enum { HD_ATOMIC_PASSES = 2 }; /* a read, then a write */

void hd_lsu_access_local(hd_cu *cu, const hd_access *access, const uint32_t *addresses);
/* Sends a local access that has been done through the caches, for its time alone. */
void hd_lsu_time_local(hd_cu *cu, const hd_access *access, const hd_address_vector *vector);
void hd_lsu_access_constant(hd_cu *cu, const hd_access *access, const uint32_t *addresses,
                            bool params);

/* For cu.memory_order = drained: makes the wave's later accesses wait for the one at pc. */
void hd_lsu_keep_shared_order(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, hd_cycle done);
/* Times a shared-memory access that moves `bytes` over all lanes. Returns when it is done. */
hd_cycle hd_lsu_time_shared(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, uint32_t passes,
                            uint32_t bytes);

static HD_ALWAYS_INLINE void hd_access_ready_at(hd_cu *cu, const hd_access *access, hd_cycle ready)
{
    hd_results_at(cu, access->wave, access->op, hd_wave_lanes(access->lanes, access->warp),
                  hd_ready_at(ready, HD_STALL_SHARED));
}

static HD_ALWAYS_INLINE hd_cycle hd_pass_through_banks(hd_cu *cu, const hd_cu_wave *wave,
                                                       uint32_t passes)
{
    const hd_config *config = cu->config;
    hd_cycle *sub_core_free = &cu->lsu.sub_core_free[wave->scheduler];
    hd_cycle sent = hd_max(cu->now, *sub_core_free);
    *sub_core_free = sent + config->shared_interval;
    return hd_max(sent, hd_lsu_book_shared(cu, passes * config->l1_pass_cycles)) +
           (hd_cycle)(passes - 1) * (config->l1_pass_cycles + config->shared_conflict_latency) +
           config->shared_latency;
}

static HD_ALWAYS_INLINE hd_cycle hd_time_shared(hd_cu *cu, hd_cu_wave *wave, uint32_t pc,
                                                uint32_t passes, uint32_t bytes)
{
    hd_cycle done = HD_UNLIKELY(cu->lsu.lds) ? hd_lds_serve(cu, wave, pc, passes, bytes)
                                             : hd_pass_through_banks(cu, wave, passes);
    wave->counters[HD_SHARED_PASSES] += passes;
    if (HD_UNLIKELY(cu->config->cu_memory_order))
        hd_lsu_keep_shared_order(cu, wave, pc, done);
    HD_TRACE(&cu->trace, LDS, cu->now, cu->index, "wave %u pc %u: %u passes, done after %u",
             wave->wave.slot, pc, passes, (unsigned)(done - cu->now));
    return done;
}

/* Times an access of `bytes` for each lane that takes so many passes, and makes its results ready.
 */
static HD_ALWAYS_INLINE void hd_end_shared_access(hd_cu *cu, hd_cu_wave *wave, uint32_t pc,
                                                  const hd_op *op, hd_lanes lanes, uint32_t passes,
                                                  unsigned bytes)
{
    /* Registers take 8 bytes a lane in a pass, even if all lanes read one address. */
    hd_cycle done = hd_time_shared(cu, wave, pc, hd_max(passes, bytes / sizeof(uint64_t)), 0);
    hd_results_at(cu, wave, op, lanes, hd_ready_at(done, HD_STALL_SHARED));
}

/* Does and times an access to the block's own shared memory, whose addresses have been checked. */
static HD_ALWAYS_INLINE void hd_access_own_shared(hd_cu *cu, const hd_access *access,
                                                  const hd_address_vector *vector)
{
    const hd_block *block = access->wave->wave.block;
    uint32_t passes = 0;
    if (access->kind == HD_REQUEST_ATOMIC)
        passes = HD_ATOMIC_PASSES * hd_update_shared(hd_memory_op_of(cu, access), &access->data,
                                                     vector, cu->config->shared_banks);
    else
        hd_move_elements(cu->lanes, access->kind == HD_REQUEST_LOAD, &access->data, block->shared,
                         vector, access->lanes, &cu->effects);
    access->wave->counters[HD_SHARED_ACCESSES]++;
    cu->lsu.spaces_used |= HD_USED_SHARED;
    if (HD_UNLIKELY(cu->lsu.lds)) {
        hd_lds_add_warp(cu, access, vector);
        return;
    }
    if (!passes)
        passes = cu->lanes->conflicts(vector, access->data.bytes, cu->config->shared_banks);
    hd_end_shared_access(cu, access->wave, access->pc, access->op,
                         hd_wave_lanes(access->lanes, access->warp), passes, access->data.bytes);
}

/* The path for other blocks' shared memory, for stray accesses and for faults. */
void hd_lsu_access_shared_slowly(hd_cu *cu, const hd_access *access, const uint32_t *addresses);

static HD_ALWAYS_INLINE void hd_access_shared(hd_cu *cu, const hd_access *access,
                                              const uint32_t *addresses)
{
    hd_address_vector vector;
    const hd_block *block = access->wave->wave.block;
    int32_t offset = hd_shared_displacement(block, access->op->offset);
    if (HD_LIKELY(hd_addresses_fit(cu->lanes, addresses, offset, access->lanes, access->data.bytes,
                                   block->grid->shared_bytes, &vector)))
        hd_access_own_shared(cu, access, &vector);
    else
        hd_lsu_access_shared_slowly(cu, access, addresses);
}

/* access.c: checks a memory instruction's addresses and sends it to its space. The spaces whose
 * bytes belong to the CU (shared, local, constant, parameters) are served here. */
#include "cu/units.h"
#include "exec/atomic.h"

enum { ATOMIC_PASS_CYCLES = 2 }; /* a read, then a write */

static const hd_grid *grid_of(const hd_access *access)
{
    return access->wave->wave.block->grid;
}

static bool is_misaligned(const hd_access *access, uint64_t address)
{
    return address & (access->data.bytes - 1U);
}

static void refuse(hd_cu *cu, const hd_access *access, unsigned lane, uint64_t address)
{
    hd_status status = is_misaligned(access, address) ? HD_ERR_MISALIGNED : HD_ERR_ILLEGAL_ADDRESS;
    if (cu->fault.status)
        return;
    hd_cu_raise(cu, status, &access->wave->wave, access->warp * HD_WARP_LANES + lane, access->pc,
                address);
    cu->fault.bytes = access->data.bytes;
}

static HD_ALWAYS_INLINE void results_at(hd_cu *cu, const hd_access *access, hd_cycle ready)
{
    hd_cu_results_at(cu, access->wave, access->op, hd_wave_lanes(access->lanes, access->warp),
                     hd_stamp_at(ready, HD_STALL_SHARED));
}

static HD_NOINLINE void refuse_outside(hd_cu *cu, const hd_access *access, uint64_t window,
                                       uint64_t size, const hd_spread *spread)
{
    HD_FOR_EACH_BIT (lane, access->lanes) {
        if (is_misaligned(access, spread->at[lane]) ||
            (uint64_t)spread->at[lane] + access->data.bytes > size)
            refuse(cu, access, lane, window + spread->at[lane]);
    }
}

/* Checks 32-bit addresses against a space of the given size. */
static HD_ALWAYS_INLINE bool survey(hd_cu *cu, const hd_access *access, const uint32_t *addresses,
                                    int32_t offset, uint64_t window, uint64_t size,
                                    hd_spread *spread)
{
    unsigned bytes = access->data.bytes;
    if (HD_LIKELY(cu->lanes->survey(addresses, offset, access->lanes, bytes, spread) &&
                  (uint64_t)spread->most + bytes <= size))
        return true;
    refuse_outside(cu, access, window, size, spread);
    return false;
}

bool hd_cu_survey_shared(hd_cu *cu, const hd_access *access, const uint32_t *addresses,
                         int32_t offset, hd_spread *spread)
{
    return survey(cu, access, addresses, offset, HD_SHARED_WINDOW, grid_of(access)->shared_bytes,
                  spread);
}

static HD_ALWAYS_INLINE void transfer(hd_cu *cu, const hd_access *access, uint8_t *memory,
                                      const hd_spread *spread)
{
    if (access->kind == HD_REQUEST_LOAD) {
        cu->lanes->load(&access->data, memory, spread, access->lanes);
    } else {
        cu->lanes->store(&access->data, memory, spread, access->lanes);
        cu->progressed = true;
    }
}

/* Updates in lane order, and returns the most that fell on one bank. `counts` is a constant: the
 * atomic is an addition of words, as most are. */
static HD_ALWAYS_INLINE uint32_t update_lanes(hd_cu *cu, const hd_access *access, uint8_t *memory,
                                              const hd_spread *spread, bool counts)
{
    const hd_mods *mods = &access->op->mods;
    unsigned bytes = counts ? 4 : access->data.bytes;
    const void *operands = access->data.rows[0];
    void *result = access->result;
    uint32_t last_bank = cu->config->shared_banks - 1;
    uint8_t depth[64] = {0};
    uint64_t changes = 0;
    HD_FOR_EACH_BIT (lane, access->lanes) {
        uint32_t at = spread->at[lane];
        uint64_t old = hd_get_bytes(memory + at, bytes),
                 operand = hd_get_lane(operands, lane, bytes);
        uint64_t value = counts ? (uint32_t)(old + operand)
                                : hd_atomic_result(mods->atomic, mods->type, false, old, operand,
                                                   hd_get_lane(access->data.rows[1], lane, bytes));
        hd_put_bytes(memory + at, bytes, value);
        if (result)
            hd_set_lane(result, lane, bytes, old);
        changes |= value ^ old;
        depth[at / 4 & last_bank]++;
    }
    cu->progressed |= changes != 0;
    uint8_t deepest = 0;
    for (size_t bank = 0; bank < sizeof depth; bank++)
        deepest = depth[bank] > deepest ? depth[bank] : deepest;
    return deepest;
}

static HD_NOINLINE uint32_t update_shared(hd_cu *cu, const hd_access *access, uint8_t *memory,
                                          const hd_spread *spread)
{
    const hd_mods *mods = &access->op->mods;
    if (mods->atomic == HD_ATOMIC_ADD && access->data.bytes == 4 &&
        !hd_type_table[mods->type].is_float)
        return update_lanes(cu, access, memory, spread, true);
    return update_lanes(cu, access, memory, spread, false);
}

static void keep_order(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, hd_cycle done)
{
    uint32_t traits = hd_op_table[wave->wave.code->program->ops[pc].code].traits;
    for (unsigned stores = 0; stores < 2; stores++) {
        if (traits & (stores ? HD_WRITES : HD_READS))
            hd_scoreboard_write(&wave->board,
                                wave->timed->first_order_entry + HD_SHARED_ORDER + stores,
                                UINT64_MAX, hd_stamp_at(done, HD_STALL_SHARED), cu->now);
    }
}

static HD_ALWAYS_INLINE hd_cycle pass_through_banks(hd_cu *cu, const hd_cu_wave *wave,
                                                    uint32_t passes)
{
    const hd_config *config = cu->config;
    hd_cycle *sub_core_free = &cu->sub_core_free[wave->scheduler];
    hd_cycle sent = hd_max(cu->now, *sub_core_free);
    *sub_core_free = sent + config->shared_interval;
    return hd_max(sent, hd_cu_book_shared(cu, passes * config->l1_pass_cycles)) +
           (hd_cycle)(passes - 1) * (config->l1_pass_cycles + config->shared_conflict_latency) +
           config->shared_latency;
}

static HD_ALWAYS_INLINE hd_cycle time_shared(hd_cu *cu, hd_cu_wave *wave, uint32_t pc,
                                             uint32_t passes, uint32_t bytes)
{
    hd_cycle done = HD_UNLIKELY(cu->lds) ? hd_cu_lds_serve(cu, wave, pc, passes, bytes)
                                         : pass_through_banks(cu, wave, passes);
    wave->counters[HD_SHARED_PASSES] += passes;
    if (HD_UNLIKELY(cu->config->cu_memory_order))
        keep_order(cu, wave, pc, done);
    HD_TRACE(&cu->trace, LDS, cu->now, cu->index, "wave %u pc %u: %u passes, done after %u",
             wave->wave.slot, pc, passes, (unsigned)(done - cu->now));
    return done;
}

hd_cycle hd_cu_shared_access(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, uint32_t passes,
                             uint32_t bytes)
{
    return time_shared(cu, wave, pc, passes, bytes);
}

static HD_ALWAYS_INLINE void access_shared(hd_cu *cu, const hd_access *access,
                                           const uint32_t *addresses)
{
    const hd_block *block = access->wave->wave.block;
    hd_spread spread;
    if (!survey(cu, access, addresses, access->op->offset, HD_SHARED_WINDOW,
                block->grid->shared_bytes, &spread))
        return;
    uint32_t passes = 0;
    if (access->kind == HD_REQUEST_ATOMIC)
        passes = ATOMIC_PASS_CYCLES * update_shared(cu, access, block->shared, &spread);
    else
        transfer(cu, access, block->shared, &spread);
    access->wave->counters[HD_SHARED_ACCESSES]++;
    cu->spaces_used |= HD_USED_SHARED;
    if (HD_UNLIKELY(cu->lds)) {
        hd_cu_lds_add_warp(cu, access, &spread);
        return;
    }
    if (!passes)
        passes = cu->lanes->conflicts(&spread, access->data.bytes, cu->config->shared_banks);
    /* Registers take 8 bytes a lane in a pass, even if all lanes read one address. */
    passes = hd_max(passes, access->data.bytes / sizeof(uint64_t));
    results_at(cu, access, time_shared(cu, access->wave, access->pc, passes, 0));
}

/* The constant cache serves one address at a time. Parameters are read through it too. */
static HD_NOINLINE void access_constant(hd_cu *cu, const hd_access *access,
                                        const uint32_t *addresses, bool params)
{
    const hd_grid *grid = grid_of(access);
    const hd_program *program = grid->code->program;
    hd_spread spread;
    if (!survey(cu, access, addresses, access->op->offset, params ? HD_PARAM_WINDOW : 0,
                params ? program->param_bytes : program->constant_bytes, &spread))
        return;
    cu->lanes->load(&access->data, params ? grid->params : grid->constants, &spread, access->lanes);

    uint32_t passes = 0;
    uint32_t misses = 0;
    for (uint32_t lanes = access->lanes; lanes; passes++) {
        uint32_t address = spread.at[hd_first_bit(lanes)];
        if (spread.pattern == HD_PATTERN_SAME)
            lanes = 0;
        HD_FOR_EACH_BIT (lane, lanes)
            lanes &= ~((uint32_t)(spread.at[lane] == address) << lane);

        hd_tags *cache = &cu->constant_cache;
        uint32_t line = address / HD_CONSTANT_LINE_BYTES;
        uint32_t key = (line * HD_MAX_KERNELS + access->kernel) * 2 + params + 1;
        uint32_t set = hd_tags_set(cache, line);
        uint32_t way = hd_tags_find(cache, set, key);
        misses += way == HD_NO_SLOT;
        hd_tags_use(cache, set, way == HD_NO_SLOT ? hd_tags_victim(cache, set) : way, key);
    }
    access->wave->counters[HD_CONSTANT_HITS] += passes - misses;
    access->wave->counters[HD_CONSTANT_MISSES] += misses;
    uint32_t latency = misses ? cu->config->constant_miss_latency : cu->config->constant_latency;
    uint32_t interval = cu->config->constant_interval;
    cu->constant_free = hd_max(cu->now, cu->constant_free) + (hd_cycle)passes * interval;
    results_at(cu, access, cu->constant_free - interval + latency);
}

/* The caches see a warp's local memory interleaved, so that one variable of all lanes is dense. */
static void time_local(hd_cu *cu, const hd_access *access, const hd_spread *spread)
{
    const uint64_t region_bytes = HD_CODE_BASE - HD_LOCAL_TRAFFIC_BASE;
    uint64_t warp = ((uint64_t)cu->index * HD_MAX_WAVES + access->wave->wave.slot) * HD_MAX_WARPS +
                    access->warp;
    uint64_t start = warp * grid_of(access)->local_bytes * HD_WARP_LANES;
    uint64_t cell = hd_max(access->data.bytes, 4);
    uint64_t addresses[HD_WARP_LANES];
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane++) {
        uint64_t offset = (spread->at[lane] & ~(cell - 1)) * HD_WARP_LANES + lane * cell;
        addresses[lane] = HD_LOCAL_TRAFFIC_BASE + (start + offset) % region_bytes;
    }
    hd_job *job = cu->next_job;
    cu->lanes->coalesce(addresses, 0, access->lanes, cell, &job->lines);
    job->access = *access;
    job->access.only_timed = true;
    access->wave->counters[HD_LOCAL_ACCESSES]++;
    hd_cu_start_job(cu, job);
}

static HD_NOINLINE void access_local(hd_cu *cu, const hd_access *access, const uint32_t *addresses)
{
    size_t thread_bytes = grid_of(access)->local_bytes;
    hd_spread spread;
    if (!survey(cu, access, addresses, access->op->offset, HD_LOCAL_WINDOW,
                access->kind == HD_REQUEST_ATOMIC ? 0 : thread_bytes, &spread))
        return;
    time_local(cu, access, &spread);
    spread.pattern = HD_PATTERN_ANY;
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane++)
        spread.at[lane] += lane * thread_bytes;
    transfer(cu, access, access->wave->wave.local + thread_bytes * HD_WARP_LANES * access->warp,
             &spread);
}

/* Checks the lanes of a line one by one, and remembers the allocation for the next time. */
static HD_NOINLINE bool check_lanes(hd_cu *cu, const hd_job *job, const hd_line_access *line,
                                    hd_reach *hint)
{
    hd_range reach = {0, 0};
    HD_FOR_EACH_BIT (lane, line->lanes) {
        uint64_t address = hd_line_address(line->line) + job->lines.offsets.at[lane];
        if (address < reach.first || address >= reach.end)
            reach = hd_allocations_reach(cu->allocations, address);
        bool is_copy = job->access.op->code == HD_OP_COPY;
        if (address + (is_copy ? job->access.copy->bytes[lane] : job->access.data.bytes) >
            reach.end) {
            refuse(cu, &job->access, lane, address);
            return false;
        }
    }
    uint64_t first = hd_ceil_div(reach.first, HD_LINE_BYTES);
    *hint =
        (hd_reach){(uint32_t)first, (uint32_t)(hd_max(reach.end / HD_LINE_BYTES, first) - first)};
    return true;
}

/* Returns false, having done nothing, if an address is misaligned or not a global one. */
static HD_ALWAYS_INLINE bool try_global(hd_cu *cu, const hd_access *access,
                                        const uint64_t *addresses)
{
    hd_job *job = cu->next_job;
    if (!cu->lanes->coalesce(addresses, access->op->offset, access->lanes, access->data.bytes,
                             &job->lines))
        return false;
    if (access != &job->access)
        job->access = *access;

    if (HD_UNLIKELY(cu->frees_seen != cu->allocations->frees)) {
        cu->frees_seen = cu->allocations->frees;
        memset(cu->reach, 0, sizeof cu->reach);
    }
    hd_reach *hint = &cu->reach[access->pc % HD_REACH_HINTS];
    for (uint32_t i = 0; i < job->lines.count; i++) {
        const hd_line_access *line = &job->lines.lines[i];
        if (HD_UNLIKELY(line->line - hint->first >= hint->count) &&
            !check_lanes(cu, job, line, hint))
            return true;
    }
    _Static_assert(HD_GLOBAL_LOADS + HD_REQUEST_ATOMIC == HD_GLOBAL_ATOMICS, "in the same order");
    access->wave->counters[HD_GLOBAL_LOADS + access->kind]++;
    hd_cu_start_job(cu, job);
    return true;
}

/* Mapped memory also answers to the host's addresses. The caches see only its global ones, which
 * do not change from run to run. */
static HD_NOINLINE void access_stray(hd_cu *cu, const hd_access *access, const uint64_t *addresses)
{
    uint64_t offset = (uint64_t)access->op->offset, global[HD_WARP_LANES];
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane++)
        global[lane] = hd_allocations_from_host(cu->allocations, addresses[lane] + offset) - offset;
    if (try_global(cu, access, global))
        return;
    HD_FOR_EACH_BIT (lane, access->lanes) {
        uint64_t address = global[lane] + offset;
        if (is_misaligned(access, address) || address < HD_DEVICE_BASE || address >= HD_GLOBAL_END)
            refuse(cu, access, lane, address);
    }
}

void hd_cu_access_global(hd_cu *cu, const hd_access *access, const uint64_t *addresses)
{
    if (!try_global(cu, access, addresses))
        access_stray(cu, access, addresses);
}

/* Makes `part` the lanes whose addresses lie in the window, and takes them from `rest`. */
static bool take_window(hd_access *part, hd_access *rest, const uint64_t *addresses,
                        uint64_t window)
{
    part->lanes = 0;
    HD_FOR_EACH_BIT (lane, rest->lanes) {
        uint64_t address = addresses[lane] + (uint64_t)rest->op->offset;
        part->lanes |= (uint32_t)(address - window < HD_WINDOW_BYTES) << lane;
    }
    rest->lanes &= ~part->lanes;
    return part->lanes != 0;
}

static HD_NOINLINE void access_generic(hd_cu *cu, const hd_access *access,
                                       const uint64_t *addresses)
{
    if (try_global(cu, access, addresses))
        return;
    uint32_t offsets[HD_WARP_LANES];
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane++)
        offsets[lane] = (uint32_t)addresses[lane];
    hd_access part = *access;
    hd_access rest = *access;
    if (take_window(&part, &rest, addresses, HD_SHARED_WINDOW))
        access_shared(cu, &part, offsets);
    if (take_window(&part, &rest, addresses, HD_LOCAL_WINDOW))
        access_local(cu, &part, offsets);
    if (access->kind == HD_REQUEST_LOAD && take_window(&part, &rest, addresses, HD_PARAM_WINDOW))
        access_constant(cu, &part, offsets, true);
    if (rest.lanes)
        hd_cu_access_global(cu, &rest, addresses);
}

static HD_ALWAYS_INLINE void find_registers(hd_access *access, const hd_step *step,
                                            const hd_banks *banks)
{
    const hd_op *op = access->op;
    hd_elements *data = &access->data;
    unsigned count = 1;
    if (step->moves == (HD_STEP_READS | HD_STEP_WRITES)) {
        access->kind = HD_REQUEST_ATOMIC;
        access->result = op->result_count ? hd_row(banks, step->result) : NULL;
        data->rows[0] = hd_row(banks, step->sources[1]);
        data->rows[1] = hd_row(banks, step->sources[op->source_count - 1]);
    } else {
        bool stores = step->moves == HD_STEP_WRITES;
        access->kind = stores ? HD_REQUEST_STORE : HD_REQUEST_LOAD;
        count = step->mods.count;
        for (unsigned i = 0; i < count; i++)
            data->rows[i] = hd_row(banks, step->operands[stores + i]);
    }
    data->type = step->mods.type;
    data->count = count;
    data->bytes = count * hd_type_table[step->mods.type].bytes;
}

static HD_ALWAYS_INLINE void access_warp(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, unsigned warp,
                                         uint32_t lanes)
{
    const hd_step *step = &wave->wave.code->steps[pc];
    hd_access own, *access = step->route == HD_ROUTE_GLOBAL ? &cu->next_job->access : &own;
    *access = (hd_access){.wave = wave,
                          .op = step->op,
                          .pc = pc,
                          .lanes = lanes,
                          .warp = warp,
                          .kernel = wave->kernel};
    if (HD_UNLIKELY(step->route < HD_ROUTE_GLOBAL)) {
        if (step->route == HD_ROUTE_COPY)
            hd_cu_copy(cu, access, step);
        else
            hd_cu_texture(cu, access);
        return;
    }
    find_registers(access, step, &wave->wave.banks[warp]);
    const void *addresses = hd_row(&wave->wave.banks[warp], step->sources[0]);
    if (step->route == HD_ROUTE_GLOBAL)
        hd_cu_access_global(cu, access, addresses);
    else if (step->route == HD_ROUTE_SHARED)
        access_shared(cu, access, addresses);
    else if (step->route == HD_ROUTE_LOCAL)
        access_local(cu, access, addresses);
    else if (step->route == HD_ROUTE_GENERIC)
        access_generic(cu, access, addresses);
    else
        access_constant(cu, access, addresses, step->route == HD_ROUTE_PARAM);
}

void hd_cu_access(hd_cu *cu, hd_cu_wave *wave, uint32_t pc, hd_lanes active)
{
    cu->spaces_used = 0;
    for (unsigned warp = 0; active; warp++, active >>= HD_WARP_LANES) {
        if ((uint32_t)active)
            access_warp(cu, wave, pc, warp, (uint32_t)active);
    }
    if (HD_LIKELY(!cu->detailed))
        return;
    if (cu->lds)
        hd_cu_lds_end_access(cu, wave);
    if (cu->pipeline && cu->spaces_used & HD_USED_GLOBAL) {
        hd_cu_queue_flight(cu);
        hd_cu_step_pipeline(cu);
    }
}

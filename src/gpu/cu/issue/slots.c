/* slots.c: issue with cu.issue_period. Each SIMD and each memory pipe has an issue slot and picks
 * for itself, and a memory op also holds the bus from the registers to its pipe. */
#include "gpu/cu/issue/issue_op.h"
#include "isa/amd.h"

static HD_ALWAYS_INLINE bool waited_for_register(const hd_cu_wave *wave, const hd_timed_op *op)
{
    if (hd_ready_reason(wave->ready) > HD_STALL_MEMORY ||
        hd_ready_cycle(wave->ready) < wave->slots_end + (op->is_amd ? op->wave_cycles : 1))
        return false;
    if (op->is_amd) /* or else s_waitcnt or s_nop has held it */
        return hd_scoreboard_all(&wave->board, op) == wave->ready;
    for (uint32_t entry = wave->timed->first_order_entry; !op->pure && entry < wave->board.entries;
         entry++) {
        if (wave->board.ready[entry] == wave->ready)
            return false;
    }
    return true;
}

static HD_ALWAYS_INLINE uint32_t lanes_issued(const hd_cu_wave *wave, const hd_timed_op *op)
{
    return op->is_amd ? wave->exec_lanes : hd_count_bits(wave->next->lanes);
}

static HD_ALWAYS_INLINE void count_issue(const hd_cu_wave *wave, const hd_timed_op *op,
                                         hd_counter issues)
{
    uint64_t *counters = wave->counters;
    counters[issues]++;
    counters[HD_BIN(ALL_LANES, lanes_issued(wave, op))]++;
    if (waited_for_register(wave, op)) {
        bool overwrites = !op->reads_result && wave->board.ready[op->result] == wave->ready;
        counters[overwrites ? HD_WAX_BLOCKS : HD_RAW_BLOCKS]++;
    }
}

/* Marks a unit busy for `length` cycles from now, and counts those in which it was not already. */
static void count_busy(uint64_t *cycles, hd_cycle *busy_until, hd_cycle now, uint32_t length)
{
    hd_cycle end = hd_max(*busy_until, now + length);
    *cycles += end - hd_max(*busy_until, now);
    *busy_until = end;
}

/* Issues one of the SIMD's ready waves, if it can. Returns when it is worth trying again. */

static HD_ALWAYS_INLINE hd_cycle issue_on_simd(hd_cu *cu, unsigned simd, uint64_t ready)
{
    hd_cycle now = cu->now;
    hd_cycle *slot_free = &cu->issue.pipe_free[hd_first_pipe(HD_UNIT_INT) + simd];
    if (*slot_free > now)
        return *slot_free;
    hd_cycle tensor_free = cu->issue.pipe_free[hd_first_pipe(HD_UNIT_TENSOR) + simd];
    if (tensor_free > now && !(ready &= ~cu->issue.wants[HD_UNIT_TENSOR]))
        return tensor_free;

    unsigned slot = hd_cu_pick(cu, &cu->issue.schedulers[simd], ready);
    if (slot == HD_MAX_WAVES)
        return hd_min(cu->issue.retry, tensor_free > now ? tensor_free : HD_NEVER);
    const hd_cu_wave *wave = cu->waves[slot];
    const hd_timed_op *op = &wave->ops[wave->next->pc];
    uint32_t period = cu->config->cu_issue_period;
    count_issue(wave, op, HD_SIMD_ISSUES);
    cu->issue.schedulers[simd].last = hd_bit(slot);
    unsigned pipe = cu->issue.pipe_of[slot];
    hd_issue_primary(cu, slot, pipe, now);
    /* With co-issue, the pipe has been booked for the longest of the ops. */
    uint32_t interval = op->pure ? cu->issue.pipe_free[pipe] - now : op->interval;
    count_busy(&wave->counters[HD_SIMD_BUSY_CYCLES], &cu->issue.simd_busy[simd], now,
               hd_max(period, interval));
    return *slot_free = now + (op->is_amd ? hd_max(period, interval) : period);
}

/* The same for the scalar unit's slot, which only AMD code uses. */
static HD_ALWAYS_INLINE hd_cycle issue_scalar(hd_cu *cu, unsigned simd, uint64_t ready)
{
    unsigned pipe = hd_first_pipe(HD_UNIT_SCALAR) + simd;
    if (cu->issue.pipe_free[pipe] <= cu->now) {
        unsigned slot = hd_cu_pick(cu, &cu->issue.schedulers[simd], ready);
        if (slot == HD_MAX_WAVES)
            return cu->issue.retry;
        cu->waves[slot]->counters[HD_SCALAR_ISSUES]++;
        cu->issue.schedulers[simd].last = hd_bit(slot);
        hd_issue(cu, slot, pipe, cu->now);
    }
    return cu->issue.pipe_free[pipe];
}

static void hold(hd_cu *cu, uint64_t *counters, bool local, uint32_t cycles)
{
    count_busy(&counters[local ? HD_LOCAL_BUSY_CYCLES : HD_GLOBAL_BUSY_CYCLES],
               &cu->issue.memory_units[local].free, cu->now, cycles);
}

/* A flat op, one with generic addresses, takes both issue slots, and the bus of each space that its
 * addresses turn out to be in. */
static void book_buses(hd_cu *cu, uint64_t *counters, const hd_timed_op *op, bool local)
{
    const hd_config *config = cu->config;
    uint32_t period = config->cu_issue_period;
    uint32_t bus = hd_max(period, op->stores ? config->bus_store_cycles : config->bus_load_cycles);
    if (op->pipe != HD_FLAT_PIPE) {
        hold(cu, counters, local, bus);
        return;
    }
    hold(cu, counters, true, hd_lsu_spaces_used(cu) & HD_USED_SHARED ? bus : period);
    hold(cu, counters, false, hd_lsu_spaces_used(cu) == HD_USED_SHARED ? period : bus);
}

/* A flat op needs both memory pipes at once, and two busy pipes may never come free together. Once
 * such an op has starved, the global pipe is left idle until the local one is free too. */
static bool starves_flat_op(const hd_cu *cu, uint64_t ready)
{
    HD_FOR_EACH_BIT (slot, cu->issue.pipe_free[HD_FLAT_PIPE] > cu->now ? ready : 0) {
        if (cu->issue.pipe_of[slot] == HD_FLAT_PIPE && hd_cu_is_starved(cu, cu->waves[slot]->ready))
            return true;
    }
    return false;
}

static hd_cycle issue_on_pipe(hd_cu *cu, bool local, uint64_t ready)
{
    hd_cycle now = cu->now;
    hd_cycle open = cu->issue.pipe_free[hd_first_pipe(local ? HD_UNIT_SHARED : HD_UNIT_GLOBAL)];
    if (open > now)
        return open;
    if (!local && starves_flat_op(cu, ready))
        return cu->issue.pipe_free[HD_FLAT_PIPE];
    hd_scheduler *scheduler = &cu->issue.memory_units[local].scheduler;
    while (ready) {
        unsigned slot = hd_cu_pick(cu, scheduler, ready);
        if (slot == HD_MAX_WAVES)
            return hd_min(cu->issue.retry, cu->issue.pipe_free[HD_FLAT_PIPE] > now
                                               ? cu->issue.pipe_free[HD_FLAT_PIPE]
                                               : HD_NEVER);
        ready &= ~hd_bit(slot);
        if (cu->issue.pipe_free[cu->issue.pipe_of[slot]] > now)
            continue;
        const hd_cu_wave *wave = cu->waves[slot];
        const hd_timed_op *op = &wave->ops[wave->next->pc];
        uint64_t *counters = wave->counters;
        uint32_t lanes = lanes_issued(wave, op);
        count_issue(wave, op, local ? HD_LOCAL_ISSUES : HD_GLOBAL_ISSUES);
        counters[local ? HD_BIN(LOCAL_LANES, lanes) : HD_BIN(GLOBAL_LANES, lanes)]++;
        scheduler->last = hd_bit(slot);
        hd_issue(cu, slot, cu->issue.pipe_of[slot], now);
        book_buses(cu, counters, op, local);
        hd_issue_open_pipes(cu, now);
        return now + 1;
    }
    return cu->issue.pipe_free[HD_FLAT_PIPE];
}

hd_cycle hd_cu_issue_by_slots(hd_cu *cu)
{
    hd_cycle retry = HD_NEVER;
    for (unsigned simd = 0; simd < cu->issue.scheduler_count; simd++) {
        uint64_t ready = cu->issue.ready & cu->issue.schedulers[simd].waves &
                         ~(cu->issue.wants[HD_UNIT_SHARED] | cu->issue.wants[HD_UNIT_GLOBAL]);
        if (!ready)
            continue;
        uint64_t scalar = ready & cu->issue.wants[HD_UNIT_SCALAR];
        if (ready != scalar)
            retry = hd_min(retry, issue_on_simd(cu, simd, ready & ~scalar));
        if (scalar)
            retry = hd_min(retry, issue_scalar(cu, simd, scalar));
    }
    /* The global pipe picks first, or a stream of LDS ops would starve ops that need both pipes. */
    if (cu->issue.ready & cu->issue.wants[HD_UNIT_GLOBAL])
        retry = hd_min(retry,
                       issue_on_pipe(cu, false, cu->issue.ready & cu->issue.wants[HD_UNIT_GLOBAL]));
    if (cu->issue.ready & cu->issue.wants[HD_UNIT_SHARED])
        retry = hd_min(retry,
                       issue_on_pipe(cu, true, cu->issue.ready & cu->issue.wants[HD_UNIT_SHARED]));
    return cu->issue.ready ? retry : HD_NEVER;
}

void hd_issue_open_detailed_pipes(hd_cu *cu, hd_cycle earliest)
{
    if (cu->config->cu_issue_period)
        earliest = cu->now; /* the issue slots already allow only one op a cycle */
    hd_cycle global = hd_max(hd_lsu_global_opens(cu, earliest), cu->issue.memory_units[false].free);
    hd_cycle local = hd_max(hd_lsu_shared_opens(cu, earliest), cu->issue.memory_units[true].free);
    cu->issue.pipe_free[hd_first_pipe(HD_UNIT_GLOBAL)] = global;
    cu->issue.pipe_free[hd_first_pipe(HD_UNIT_SHARED)] = local;
    cu->issue.pipe_free[HD_FLAT_PIPE] = hd_max(global, local);
}

/* Returns the oldest of the waves on each SIMD. */
static uint64_t oldest_on_each(const hd_cu *cu, uint64_t waves)
{
    uint64_t oldest = 0;
    for (unsigned simd = 0; waves && simd < cu->issue.scheduler_count; simd++) {
        uint64_t own = waves & cu->issue.schedulers[simd].waves;
        oldest |= own ? hd_bit(hd_oldest(&cu->issue.ages, own)) : 0;
    }
    return oldest;
}

/* An issue slot takes few ops in a step, and most policies give them to old waves. */
uint64_t hd_issue_likely_waves(const hd_cu *cu, hd_cycle end)
{
    if (!cu->config->cu_issue_period)
        return hd_issue_upcoming_waves(cu);
    const hd_issue_unit *issue = &cu->issue;
    uint64_t waves = issue->ready & issue->wants[HD_UNIT_SCALAR];
    HD_FOR_EACH_BIT (bucket, issue->wheel.occupied) {
        hd_cycle due = cu->now + 1 + (bucket - cu->now - 1) % HD_WHEEL_BUCKETS;
        waves |= due < end ? issue->wheel.waves[bucket] & ~issue->wheel.early : 0;
    }
    waves |= oldest_on_each(cu, issue->ready & issue->wants[HD_UNIT_INT]);
    for (hd_unit unit = HD_UNIT_SHARED; unit <= HD_UNIT_GLOBAL; unit++) {
        uint64_t ready = issue->ready & issue->wants[unit];
        if (ready && issue->pipe_free[hd_first_pipe(unit)] < end)
            waves |= hd_bit(hd_oldest(&issue->ages, ready));
    }
    return waves;
}

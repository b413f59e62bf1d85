/* causes.c: tallies each issue of a profiled CU, and finds the ops that its stalls are charged to.
 * The tallies add up to the counters of hd_charge_stalls. */
#include "exec/amd.h"
#include "gpu/cu/issue/issue_op.h"
#include "gpu/cu/tallies.h"

static const hd_program *program_of(const hd_cu_wave *wave)
{
    return wave->wave.code->program;
}

static HD_NOINLINE bool make_room_for_writers(hd_cu *cu, const hd_cu_wave *wave)
{
    hd_wave_writers *writers = &cu->profile->writers[wave->wave.slot];
    while (writers->count < wave->board.entries) {
        if (!HD_ARRAY_PUSH(writers, (hd_writers){HD_NO_PC, HD_NO_PC})) {
            hd_cu_out_of_memory(cu);
            return false;
        }
    }
    return true;
}

static HD_NOINLINE void note_results(hd_cu *cu, const hd_cu_wave *wave, uint32_t pc)
{
    const hd_op *op = &program_of(wave)->ops[pc];
    const hd_op_info *info = &hd_op_table[op->code];
    if (info->traits & HD_JUMPS)
        cu->profile->last_jump[wave->wave.slot] = pc;
    for (int i = 0; i < op->result_count; i++) {
        uint32_t entry = hd_entry_of(wave->timed, op->operands[i]);
        hd_writers *writers = &cu->profile->writers[wave->wave.slot].items[entry];
        *(info->unit >= HD_UNIT_SHARED ? &writers->memory : &writers->arithmetic) = pc;
    }
}

/* Notes an entry that was ready later than `latest`, for the same reason. It does not branch, since
 * the host could not predict which operand came last. */
static HD_ALWAYS_INLINE void keep_latest(const hd_scoreboard *board, uint32_t entry,
                                         hd_counter reason, hd_ready_time *latest, uint32_t *found)
{
    hd_ready_time ready = board->ready[entry] & ~HD_UNKNOWN;
    ready &= -(uint64_t)(hd_ready_reason(ready) == reason);
    *found ^= (*found ^ entry) & -(uint32_t)(ready > *latest);
    *latest = hd_max(*latest, ready);
}

/* Returns the op whose result the op at `pc` waited longest for, or else `pc` itself. */
static HD_ALWAYS_INLINE uint32_t producer_of(const hd_cu *cu, const hd_cu_wave *wave, uint32_t pc,
                                             hd_counter reason)
{
    const hd_timed_op *op = &wave->ops[pc];
    const hd_wave_writers *writers = &cu->profile->writers[wave->wave.slot];
    hd_ready_time latest = hd_ready_at(wave->slots_end, 0);
    uint32_t entry = UINT32_MAX;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < HD_INLINE_WAITS; i++)
        keep_latest(&wave->board, op->waits[i], reason, &latest, &entry);
    for (uint32_t i = 0; i < op->more_count; i++)
        keep_latest(&wave->board, op->more_waits[i], reason, &latest, &entry);
    if (entry >= hd_min(wave->timed->first_order_entry, writers->count))
        return pc;
    const hd_writers *last = &writers->items[entry];
    uint32_t producer = reason == HD_STALL_DEPENDENCY ? last->arithmetic : last->memory;
    return producer < program_of(wave)->op_count ? producer : pc;
}

static HD_NOINLINE uint32_t cause_of_wait(const hd_cu *cu, const hd_cu_wave *wave, uint32_t pc)
{
    hd_counter reason = hd_ready_reason(wave->ready);
    switch (reason) {
    case HD_STALL_SHARED:
    case HD_STALL_MEMORY:
        return pc && wave->waits && program_of(wave)->ops[pc - 1].code == HD_OP_AMD_WAIT
                   ? wave->waits->awaited_pc
                   : producer_of(cu, wave, pc, reason);
    case HD_STALL_BRANCH:
        return hd_min(cu->profile->last_jump[wave->wave.slot], program_of(wave)->op_count - 1);
    case HD_STALL_BARRIER:
    case HD_STALL_MBARRIER:
    case HD_STALL_FENCE:
    case HD_STALL_SLEEP: /* the split has already moved past the op that stalled it */
        return pc && !wave->ops[pc - 1].pure ? pc - 1 : pc;
    default:
        return pc;
    }
}

static hd_pipe_history *history_of(const hd_cu *cu, const hd_op *op)
{
    bool is_apart = cu->config->shared_unit || cu->config->cu_issue_period;
    return &cu->profile->pipes[is_apart && op->unit == HD_UNIT_SHARED];
}

/* The op that held the pipe half-way through the wave's wait, or else the waiting one. Over many
 * waits, each op is thus charged in proportion to the time for which it kept others out. */
static HD_NOINLINE uint32_t holder_of_pipe(const hd_cu *cu, const hd_cu_wave *wave, uint32_t pc,
                                           hd_cycle middle)
{
    const hd_pipe_history *history = history_of(cu, &program_of(wave)->ops[pc]);
    if (!history->count)
        return pc;
    enum { GROUP = 32 }; /* a group's cycles are compared at once, from the newest group back */
    uint32_t later = 0;
    uint64_t group = (history->count - 1) / GROUP;
    for (unsigned seen = 0; seen < HD_PIPE_HISTORY / GROUP; seen++, group--) {
        const uint32_t *cycles = history->cycles + group * GROUP % HD_PIPE_HISTORY;
        for (unsigned i = 0; i < GROUP; i++)
            later += (int32_t)(cycles[i] - (uint32_t)middle) > 0;
        if ((int32_t)(cycles[0] - (uint32_t)middle) <= 0)
            break;
    }
    later = hd_min(later, hd_min(history->count, HD_PIPE_HISTORY) - 1);
    size_t place = (history->count - 1 - later) % HD_PIPE_HISTORY;
    bool is_ours = history->ops[place].launch == (uint32_t)wave->wave.block->grid->id;
    return is_ours ? history->ops[place].pc : pc;
}

/* Shared-memory accesses that overtake a blocked global one are left out, since the blocked one is
 * what other waves wait for. */
static HD_NOINLINE void note_pipe(hd_cu *cu, const hd_cu_wave *wave, uint32_t pc)
{
    const hd_op *op = &program_of(wave)->ops[pc];
    hd_pipe_history *history = history_of(cu, op);
    if (op->unit == HD_UNIT_SHARED && history == cu->profile->pipes && hd_lsu_is_blocked(cu))
        return;
    size_t place = history->count++ % HD_PIPE_HISTORY;
    history->cycles[place] = (uint32_t)cu->now;
    history->ops[place].launch = (uint32_t)wave->wave.block->grid->id;
    history->ops[place].pc = pc;
}

/* Counts the op, and records it as a possible cause of later stalls. `own` may be NULL. */
static HD_ALWAYS_INLINE void note_issue(hd_cu *cu, const hd_cu_wave *wave, const hd_split *split,
                                        hd_op_tally *own)
{
    uint32_t pc = split->pc;
    const hd_timed_op *op = &wave->ops[pc];
    unsigned lanes = hd_count_bits(op->is_amd ? hd_issued_lanes(&wave->wave, split) : split->lanes);
    hd_activity_issue_one(&cu->profile->activity[wave->kernel], cu->config,
                          &wave->timed->labels[pc], lanes);
    if (own) {
        own->issues++;
        own->lanes += lanes;
    }
    hd_wave_writers *writers = &cu->profile->writers[wave->wave.slot];
    if (HD_UNLIKELY(writers->count < wave->board.entries) && !make_room_for_writers(cu, wave))
        return;
    if (op->pure) {
        writers->items[op->result].arithmetic = pc;
        return;
    }
    note_results(cu, wave, pc);
    if (program_of(wave)->ops[pc].unit >= HD_UNIT_SHARED)
        note_pipe(cu, wave, pc);
}

void hd_cu_profile_op(hd_cu *cu, const hd_cu_wave *wave, const hd_split *split)
{
    hd_op_tally *tallies = hd_tallies_of(cu, wave);
    note_issue(cu, wave, split, tallies ? &tallies[split->pc] : NULL);
}

static HD_ALWAYS_INLINE void charge_stalls(const hd_cu *cu, const hd_cu_wave *wave, size_t pipe,
                                           hd_op_tally *tallies)
{
    uint32_t pc = wave->next->pc;
    hd_cycle ready = hd_ready_cycle(wave->ready), waited = ready - wave->slots_end;
    hd_cycle possible = hd_max(ready, hd_pipe_free(&cu->issue, pipe));
    hd_counter reason = hd_ready_reason(wave->ready);
    if (waited && reason == HD_STALL_DEPENDENCY)
        tallies[producer_of(cu, wave, pc, HD_STALL_DEPENDENCY)].stalls[reason] += waited;
    else if (waited)
        tallies[cause_of_wait(cu, wave, pc)].stalls[reason] += waited;
    if (pipe < hd_first_pipe(HD_UNIT_SHARED) || wave->ops[pc].pure)
        tallies[pc].stalls[HD_STALL_PIPE] += possible - ready;
    else if (possible > ready)
        tallies[holder_of_pipe(cu, wave, pc, (ready + cu->now) / 2)].stalls[HD_STALL_MEMORY_PIPE] +=
            possible - ready;
    tallies[pc].stalls[HD_STALL_NOT_SELECTED] += cu->now - possible;
}

hd_op_tally *hd_cu_profile_issue(hd_cu *cu, const hd_cu_wave *wave, size_t pipe)
{
    hd_op_tally *tallies = hd_tallies_of(cu, wave);
    hd_op_tally *own = tallies ? &tallies[wave->next->pc] : NULL;
    if (HD_LIKELY(tallies != NULL))
        charge_stalls(cu, wave, pipe, tallies);
    note_issue(cu, wave, wave->next, own);
    return wave->ops[wave->next->pc].pure ? NULL : own;
}

void hd_cu_profile_host_prefetch(const hd_cu *cu)
{
    enum { MOST_ENTRIES = 48 };
    hd_host_prefetch(cu->profile->activity, sizeof *cu->profile->activity);
    HD_FOR_EACH_BIT (slot, cu->upcoming_waves) {
        const hd_wave_writers *writers = &cu->profile->writers[slot];
        if (writers->count)
            hd_host_prefetch(writers->items,
                             hd_min(writers->count, MOST_ENTRIES) * sizeof *writers->items);
    }
}

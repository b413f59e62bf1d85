/* causes.c: what tallies.h does not inline of finding the ops that stalls are charged to. */
#include "gpu/cu/issue/tallies.h"

static const hd_program *program_of(const hd_cu_wave *wave)
{
    return wave->wave.code->program;
}

bool hd_make_room_for_writers(hd_cu *cu, const hd_cu_wave *wave)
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

static void note_results(hd_cu *cu, const hd_cu_wave *wave, uint32_t pc)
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

/* Returns the entry that the op waited longest for, of those with that stall reason, or UINT32_MAX.
 */
static uint32_t latest_entry(const hd_cu_wave *wave, const hd_timed_op *op, hd_counter reason)
{
    hd_ready_time latest = hd_ready_at(wave->slots_end, 0);
    uint32_t found = UINT32_MAX;
    for (uint32_t i = 0; i < HD_INLINE_WAITS + (uint32_t)op->more_count; i++) {
        uint32_t entry = hd_wait_at(op, i);
        hd_ready_time ready = wave->board.ready[entry] & ~HD_UNKNOWN;
        if (hd_ready_reason(ready) == reason && ready > latest) {
            latest = ready;
            found = entry;
        }
    }
    return found;
}

/* Returns the op whose result the op at `pc` waited longest for, or else `pc` itself. */
static uint32_t producer_of(const hd_cu *cu, const hd_cu_wave *wave, uint32_t pc, hd_counter reason)
{
    const hd_wave_writers *writers = &cu->profile->writers[wave->wave.slot];
    uint32_t entry = latest_entry(wave, &wave->ops[pc], reason);
    return hd_writer_of(wave, writers, entry, reason, pc);
}

uint32_t hd_cause_of_wait(const hd_cu *cu, const hd_cu_wave *wave, uint32_t pc)
{
    hd_counter reason = hd_ready_reason(wave->ready);
    switch (reason) {
    case HD_STALL_DEPENDENCY:
        return producer_of(cu, wave, pc, reason);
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
uint32_t hd_holder_of_pipe(const hd_cu *cu, const hd_cu_wave *wave, uint32_t pc, hd_cycle middle)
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
static void note_pipe(hd_cu *cu, const hd_cu_wave *wave, uint32_t pc)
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

void hd_note_impure_cause(hd_cu *cu, const hd_cu_wave *wave, uint32_t pc)
{
    note_results(cu, wave, pc);
    if (program_of(wave)->ops[pc].unit >= HD_UNIT_SHARED)
        note_pipe(cu, wave, pc);
}

void hd_cu_profile_op(hd_cu *cu, const hd_cu_wave *wave, const hd_split *split)
{
    hd_op_tally *tallies = hd_tallies_of(cu, wave);
    hd_tally_op(cu, wave, split, &wave->ops[split->pc], tallies ? &tallies[split->pc] : NULL);
}

void hd_cu_profile_host_prefetch(const hd_cu *cu, bool follows_pointers)
{
    enum { MOST_ENTRIES = 48 };
    if (!follows_pointers) {
        hd_host_prefetch(cu->profile, offsetof(hd_cu_profile, activity[1]));
        return;
    }
    HD_FOR_EACH_BIT (slot, cu->upcoming_waves) {
        const hd_wave_writers *writers = &cu->profile->writers[slot];
        hd_host_prefetch(writers->items,
                         hd_min(writers->count, MOST_ENTRIES) * sizeof *writers->items);
    }
}

void hd_cu_issue_profiled(hd_cu *cu, unsigned slot, unsigned pipe)
{
    const hd_cu_wave *wave = cu->waves[slot];
    hd_op_tally *own =
        hd_tally_issue(cu, wave, &wave->ops[wave->next->pc], cu->issue.pipe_free[pipe]);
    hd_tally_counters(own, wave->counters, -1);
    hd_issue_unprofiled(cu, slot, pipe, cu->now);
    hd_tally_counters(own, wave->counters, 1);
}

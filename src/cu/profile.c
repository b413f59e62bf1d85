/* profile.c: charges each issue to an op. It looks at what the issue added to the kernel's
 * counters, so the tallies add up to those whatever the rules for counting are. */
#include "cu/profile.h"

#include <stdlib.h>

#include "cu/issue.h"

_Static_assert((int)HD_MAX_BLOCKS <= (int)HD_MAX_WAVES, "open_span has room for each block slot");

void hd_cu_start_profile(hd_cu *cu, hd_cu_profile *profile)
{
    cu->profile = profile;
}

void hd_cu_profile_release(hd_cu_profile *profile)
{
    for (unsigned slot = 0; slot < HD_MAX_WAVES; slot++)
        free(profile->writers[slot].items);
    free(profile->spans.items);
}

static const hd_program *program_of(const hd_cu_wave *wave)
{
    return wave->wave.code->program;
}

/* This thread's, by pc, or NULL. */
static hd_op_tally *tallies_of(const hd_cu *cu, const hd_cu_wave *wave)
{
    hd_op_tally *all = cu->profile->tallies[wave->kernel];
    return all ? all + (size_t)cu->post->shard * program_of(wave)->op_count : NULL;
}

static bool make_room_for_writers(hd_cu *cu, const hd_cu_wave *wave)
{
    hd_wave_writers *writers = &cu->profile->writers[wave->wave.slot];
    while (writers->count < wave->board.entries) {
        if (!HD_ARRAY_PUSH(writers, (hd_writers){HD_NO_PC, HD_NO_PC})) {
            hd_cu_raise(cu, HD_ERR_HOST, NULL, 0, 0, 0);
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

/* The op that wrote the register which the op at pc waited longest for, or else that op itself. */
static uint32_t producer_of(const hd_cu *cu, const hd_cu_wave *wave, uint32_t pc, hd_counter reason)
{
    const hd_timed_op *op = &wave->ops[pc];
    const hd_wave_writers *writers = &cu->profile->writers[wave->wave.slot];
    hd_stamp latest = hd_stamp_at(wave->last_issue + 1, 0);
    uint32_t producer = pc;
    for (uint32_t i = 0; i < HD_INLINE_WAITS + (uint32_t)op->more_count; i++) {
        uint32_t entry = i < HD_INLINE_WAITS ? op->waits[i] : op->more_waits[i - HD_INLINE_WAITS];
        hd_stamp stamp = wave->board.ready[entry] & ~HD_UNKNOWN;
        if (stamp <= latest || hd_stamp_reason(stamp) != reason)
            continue;
        latest = stamp;
        if (entry >= hd_min(wave->timed->first_order_entry, writers->count))
            producer = pc;
        else if (reason == HD_STALL_DEPENDENCY)
            producer = writers->items[entry].arithmetic;
        else
            producer = writers->items[entry].memory;
    }
    return producer < program_of(wave)->op_count ? producer : pc;
}

static uint32_t cause_of_wait(const hd_cu *cu, const hd_cu_wave *wave, uint32_t pc)
{
    hd_counter reason = hd_stamp_reason(wave->ready);
    if (hd_stamp_cycle(wave->ready) <= wave->last_issue + 1)
        return pc;
    switch (reason) {
    case HD_STALL_DEPENDENCY:
    case HD_STALL_SHARED:
    case HD_STALL_MEMORY:
        return producer_of(cu, wave, pc, reason);
    case HD_STALL_BRANCH:
        return hd_min(cu->profile->last_jump[wave->wave.slot], program_of(wave)->op_count - 1);
    case HD_STALL_BARRIER:
    case HD_STALL_FENCE:
    case HD_STALL_SLEEP: /* the split has gone on from the op that held it */
        return pc && !wave->ops[pc - 1].pure ? pc - 1 : pc;
    default:
        return pc;
    }
}

void hd_cu_profile_op(hd_cu *cu, const hd_cu_wave *wave, const hd_split *split)
{
    unsigned lanes = hd_count_bits(split->lanes);
    const hd_labels *labels = &wave->timed->labels[split->pc];
    hd_activity_issue(&cu->profile->activity[wave->kernel], cu->config, labels, labels + 1, lanes);
    hd_op_tally *tallies = tallies_of(cu, wave);
    if (!tallies || !make_room_for_writers(cu, wave))
        return;
    tallies[split->pc].issues++;
    tallies[split->pc].lanes += lanes;
    note_results(cu, wave, split->pc);
}

void hd_cu_issue_profiled(hd_cu *cu, unsigned slot, unsigned pipe)
{
    const hd_cu_wave *wave = cu->waves[slot];
    hd_op_tally *tallies = tallies_of(cu, wave), unused = {0};
    uint32_t pc = wave->next->pc;
    hd_counter reason = hd_stamp_reason(wave->ready);
    hd_op_tally *own = tallies ? &tallies[pc] : &unused;
    hd_op_tally *cause = tallies ? &tallies[cause_of_wait(cu, wave, pc)] : &unused;
    hd_cu_profile_op(cu, wave, wave->next);

    const uint64_t *counters = wave->counters;
    uint64_t stalls[HD_STALL_COUNT];
    memcpy(stalls, counters, sizeof stalls);
    own->divergences -= counters[HD_DIVERGENT_BRANCHES];
    own->shared_accesses -= counters[HD_SHARED_ACCESSES];
    own->shared_passes -= counters[HD_SHARED_PASSES];
    hd_issue_unwatched(cu, slot, pipe, cu->now, true);
    own->divergences += counters[HD_DIVERGENT_BRANCHES];
    own->shared_accesses += counters[HD_SHARED_ACCESSES];
    own->shared_passes += counters[HD_SHARED_PASSES];
    for (unsigned i = 0; i < HD_STALL_COUNT; i++)
        (i == reason ? cause : own)->stalls[i] += counters[i] - stalls[i];
}

void hd_cu_profile_job(hd_cu *cu, const hd_job *job)
{
    const hd_access *access = &job->access;
    hd_op_tally *tallies = tallies_of(cu, access->wave);
    if (!tallies)
        return;
    tallies[access->pc].l1_passes += job->lines.count - job->joining;
    if (hd_op_table[access->op->code].traits & HD_TEXTURED)
        return;
    /* Accesses are aligned, so two lanes have the same bytes or none in common. */
    uint64_t places = 0;
    for (uint32_t i = 0; i < job->lines.count; i++) {
        uint64_t starts[HD_LINE_BYTES / 64] = {0};
        HD_FOR_EACH_BIT (lane, job->lines.lines[i].lanes)
            starts[job->spread.at[lane] / 64] |= hd_bit(job->spread.at[lane] % 64);
        for (size_t part = 0; part < HD_COUNT_OF(starts); part++)
            places += hd_count_bits(starts[part]);
        tallies[access->pc].sectors += hd_sector_count(job->lines.lines[i].sectors);
    }
    uint64_t bytes = access->only_timed ? hd_max(access->data.bytes, 4) : access->data.bytes;
    tallies[access->pc].least_sectors += hd_ceil_div(places * bytes, HD_SECTOR_BYTES);
}

void hd_cu_profile_block(hd_cu *cu, const hd_cu_wave *wave)
{
    hd_cu_profile *profile = cu->profile;
    const hd_block *block = wave->wave.block;
    uint32_t open = profile->open_span[wave->block];
    if (open > profile->single_spans && profile->spans.items[open - 1].launch == block->grid->id) {
        profile->spans.items[open - 1].end = cu->now;
        profile->spans.items[open - 1].blocks++;
        return;
    }
    hd_block_span span = {.launch = block->grid->id,
                          .start = hd_min(wave->started, cu->now),
                          .end = cu->now,
                          .index = {block->index[0], block->index[1], block->index[2]},
                          .blocks = 1,
                          .slot = wave->block};
    bool kept =
        profile->spans.count < 2 * profile->single_spans && HD_ARRAY_PUSH(&profile->spans, span);
    profile->open_span[wave->block] = kept ? profile->spans.count : 0;
    profile->dropped_blocks += !kept;
}

void hd_cu_read_profile(const hd_cu *cu, unsigned kernel, hd_cycle now, hd_activity *activity)
{
    const hd_cu_share *share = &cu->shares[kernel];
    hd_activity_add_counters(activity, share->counters, hd_cu_counter_count(cu->config));
    hd_activity_add_ops(activity, &cu->profile->activity[kernel]);
    if (!share->blocks)
        return;
    activity->counters[HD_ACTIVE_CYCLES] += now - share->active_since;
    HD_FOR_EACH_BIT (slot, cu->resident) {
        const hd_cu_wave *wave = cu->waves[slot];
        if (wave->kernel == kernel && wave->wave.live)
            activity->counters[HD_WAVE_CYCLES] += now - hd_min(wave->started, now);
    }
}

#include "exec/wave.h"
#include "exec/amd_control.h"
#include "exec/local_memory.h"
#include "exec/strays.h"

#include <string.h>

static size_t control_bytes(unsigned warps)
{
    size_t splits = (size_t)warps * HD_WARP_LANES * sizeof(hd_split);
    return hd_round_up(splits + HD_MAX_JOINS * sizeof(hd_join), HD_HOST_LINE);
}

static size_t local_header_bytes(const hd_grid *grid)
{
    return grid->local_bytes ? HD_LOCAL_HEADER_BYTES : 0;
}

static size_t local_bytes(const hd_grid *grid, unsigned warps)
{
    return local_header_bytes(grid) + (size_t)warps * HD_WARP_LANES * grid->local_bytes;
}

static size_t scalar_bytes(const hd_code *code)
{
    return code->parts ? hd_round_up(sizeof(hd_amd_wave), HD_HOST_LINE) : 0;
}

size_t hd_wave_bytes(const hd_grid *grid, unsigned warps)
{
    return control_bytes(warps) + scalar_bytes(grid->code) +
           (size_t)warps * grid->code->frame_bytes + local_bytes(grid, warps);
}

void hd_block_start(hd_block *block, const hd_grid *grid, uint32_t number, uint32_t cu,
                    uint8_t *shared)
{
    block->grid = grid;
    for (int axis = 0; axis < 3; axis++) {
        block->index[axis] = number % grid->grid[axis];
        number /= grid->grid[axis];
    }
    block->cu = cu;
    block->shared = shared;
    block->shared_base = 0;
    block->live_warps = 0;
    block->used_barriers = 0;
    block->has_triggered = false;
    block->sleepers = block->timed_sleepers = 0;
    if (grid->code->program->launch_registers)
        memset(block->register_units, 0, sizeof block->register_units);
    block->tmem = (hd_tmem_state){0};
    block->issued = 0;
    if (grid->shared_bytes)
        memset(shared, 0, hd_shared_buffer_bytes(grid->shared_bytes));
}

void hd_wave_start(hd_wave *wave, hd_block *block, unsigned first_warp, unsigned warps,
                   unsigned slot, char *memory)
{
    const hd_grid *grid = block->grid;
    const hd_code *code = grid->code;
    unsigned lanes = warps * HD_WARP_LANES;
    char *scalars = memory + control_bytes(warps), *frames = scalars + scalar_bytes(code);
    char *uniforms = hd_grid_uniforms(grid, block->shared_base >> HD_RANK_SHIFT);
    size_t frame_bytes = (size_t)warps * code->frame_bytes;
    *wave = (hd_wave){
        .splits = (hd_split *)memory,
        .split_count = 1,
        .warps = warps,
        .first_warp = first_warp,
        .slot = slot,
        .code = code,
        .live = hd_low_bits(hd_min(lanes, grid->threads - first_warp * HD_WARP_LANES)),
        .block = block,
        .joins = (hd_join *)((hd_split *)memory + lanes),
        .local = (uint8_t *)frames + frame_bytes + local_header_bytes(grid),
    };
    wave->splits[0] = (hd_split){.lanes = wave->live, .stop_pc = HD_NO_PC, .join = HD_NO_JOIN};
    for (unsigned warp = 0; warp < warps; warp++) {
        wave->banks[warp] =
            (hd_banks){{frames + (size_t)warp * code->frame_bytes, code->literals, uniforms}};
        if (hd_warp_lanes(wave->live, warp)) {
            block->live_warps |= 1U << (first_warp + warp);
            block->waves[first_warp + warp] = wave;
        }
    }
    if (code->program->reads_unwritten)
        memset(frames, 0, frame_bytes);
    if (grid->local_bytes)
        memset(wave->local - HD_LOCAL_HEADER_BYTES, 0, HD_LOCAL_HEADER_BYTES);
    if (HD_UNLIKELY(code->parts != NULL)) {
        memset(scalars, 0, sizeof(hd_amd_wave));
        for (unsigned warp = 0; warp < warps; warp++)
            wave->banks[warp].base[HD_BANK_SCALAR] = scalars + warp * sizeof(uint32_t);
        hd_amd_start_wave(wave);
    }
}

hd_split *hd_wave_peel(hd_wave *wave, hd_split *split, hd_lanes lanes)
{
    hd_split *peeled = &wave->splits[wave->split_count++];
    *peeled = *split;
    peeled->lanes = lanes;
    split->lanes &= ~lanes;
    return peeled;
}

void hd_wave_open_join(hd_wave *wave, hd_split *split, uint32_t pc)
{
    uint64_t free_joins = hd_low_bits(HD_MAX_JOINS) & ~(uint64_t)wave->used_joins;
    if (pc == HD_NO_PC || pc == split->stop_pc || !free_joins)
        return;
    unsigned join = hd_first_bit(free_joins);
    wave->used_joins |= hd_bit(join);
    wave->joins[join] = (hd_join){.expected = split->lanes, .pc = pc, .parent = split->join};
    split->join = join;
    split->stop_pc = pc;
}

void hd_wave_exit(hd_wave *wave, hd_split *split, hd_lanes lanes)
{
    split->lanes &= ~lanes;
    wave->live &= ~lanes;
    HD_FOR_EACH_BIT (join, wave->used_joins)
        wave->joins[join].expected &= ~lanes;
}

/* Sends on the lanes that have arrived, and closes the join if no more are to come. */
static void leave_join(hd_wave *wave, unsigned index)
{
    hd_join *join = &wave->joins[index];
    if (join->arrived) {
        wave->splits[wave->split_count++] = (hd_split){
            .lanes = join->arrived,
            .ready = join->ready,
            .pc = join->pc,
            .done_pc = join->pc,
            .stop_pc = join->parent == HD_NO_JOIN ? HD_NO_PC : wave->joins[join->parent].pc,
            .join = join->parent,
        };
    }
    wave->at_joins &= ~join->arrived;
    join->expected &= ~join->arrived;
    join->arrived = 0;
    if (!join->expected)
        wave->used_joins &= ~hd_bit(index);
}

void hd_wave_release_joins(hd_wave *wave)
{
    HD_FOR_EACH_BIT (join, wave->used_joins)
        leave_join(wave, join);
}

static bool stand_together(const hd_split *a, const hd_split *b)
{
    return a->pc == b->pc && a->join == b->join && a->state == HD_SPLIT_RUNNING &&
           b->state == HD_SPLIT_RUNNING && a->done_pc == a->pc && b->done_pc == b->pc;
}

/* Returns true if the split's lanes have gone to a join or to one of the first `kept` splits. */
static bool absorb(hd_wave *wave, const hd_split *split, unsigned kept)
{
    if (split->pc == split->stop_pc && split->state == HD_SPLIT_RUNNING) {
        hd_join *join = &wave->joins[split->join];
        join->arrived |= split->lanes;
        join->ready = hd_max(join->ready, split->ready);
        wave->at_joins |= split->lanes;
        return true;
    }
    for (hd_split *other = wave->splits; other < wave->splits + kept; other++) {
        if (stand_together(split, other)) {
            other->lanes |= split->lanes;
            other->ready = hd_max(other->ready, split->ready);
            return true;
        }
    }
    return false;
}

/* Returns true if some split can move without help from other lanes. */
static bool tidy_splits(hd_wave *wave)
{
    unsigned kept = 0;
    bool moving = false;
    for (unsigned i = 0; i < wave->split_count; i++) {
        const hd_split *split = &wave->splits[i];
        if (!split->lanes || absorb(wave, split, kept))
            continue;
        moving |= split->state == HD_SPLIT_RUNNING || split->state == HD_SPLIT_HELD ||
                  split->state == HD_SPLIT_AWAITING;
        wave->splits[kept++] = *split;
    }
    wave->split_count = kept;
    return moving;
}

void hd_wave_settle(hd_wave *wave)
{
    unsigned settled = 0;
    do {
        bool moving = tidy_splits(wave);
        settled = wave->split_count;
        HD_FOR_EACH_BIT (join, wave->used_joins) {
            if (wave->joins[join].arrived == wave->joins[join].expected)
                leave_join(wave, join);
        }
        if (!moving && wave->split_count == settled)
            hd_wave_release_joins(wave);
    } while (wave->split_count != settled);
    if (!wave->used_joins || !wave->at_joins)
        wave->impatience = 0;
}

bool hd_wave_is_stuck(hd_wave *wave, bool changed)
{
    if (changed)
        wave->iterated_once = wave->iterated_twice = 0;
    if (wave->code->parts)
        hd_amd_probe_loops(wave, !changed);
    hd_lanes waiting = wave->iterated_twice;
    for (const hd_split *split = wave->splits; split < wave->splits + wave->split_count; split++) {
        if (split->state == HD_SPLIT_GATHERING || split->state == HD_SPLIT_AT_BARRIER ||
            split->state == HD_SPLIT_BLOCKED)
            waiting |= split->lanes;
    }
    return !(wave->live & ~waiting);
}

/* global.c: takes a coalesced access through the L1, line by line, and sends what must go to the
 * L2. If credits or MSHRs have run out, a line is left untouched, to be retried. */
#include "exec/wide_atomic.h"
#include "gpu/cu/lsu/l1_banks.h"
#include "gpu/cu/lsu/l1_quads.h"
#include "gpu/cu/lsu/requests.h"

void hd_lsu_begin_results(const hd_access *access)
{
    hd_cu_wave *wave = access->wave;
    wave->loads++;
    for (int i = 0; i < access->op->result_count; i++)
        hd_scoreboard_begin_load(&wave->board, wave->ops[access->pc].results[i],
                                 hd_wave_lanes(access->lanes, access->warp));
}

void hd_lsu_end_results(hd_cu *cu, const hd_access *access, hd_cycle ready)
{
    hd_cu_wave *wave = access->wave;
    hd_lanes lanes = hd_wave_lanes(access->lanes, access->warp);
    wave->loads--;
    for (int i = 0; i < access->op->result_count; i++)
        hd_scoreboard_land(&wave->board, wave->ops[access->pc].results[i], lanes,
                           hd_ready_at(ready, HD_STALL_MEMORY), cu->now);
    if (HD_UNLIKELY(!access->op->result_count)) {
        if (access->op->code == HD_OP_TEX)
            hd_lsu_tap_done(cu, access->op, ready);
        else
            hd_lsu_copy_done(cu, wave, access->copy, ready);
    }
}

void hd_lsu_after_load(hd_cu *cu, hd_cu_wave *wave)
{
    if (!wave->wave.live && !wave->loads)
        hd_blocks_retire_wave(cu, wave);
    else if (wave->ready & HD_UNKNOWN || wave->board.by_lane)
        hd_issue_reschedule(cu, wave);
}

static void finish(hd_cu *cu, const hd_access *access, hd_cycle ready)
{
    if (HD_UNLIKELY(access->instr)) {
        hd_pipeline_part_done(cu, access->instr, ready);
    } else if (hd_has_results(access)) {
        hd_lsu_end_results(cu, access, ready);
        hd_lsu_after_load(cu, access->wave);
    }
}

void hd_lsu_finish_load(hd_cu *cu, uint16_t index)
{
    bool queued = cu->config->l1_miss_order == HD_MISS_ORDER_FIFO;
    if (queued && index != cu->lsu.oldest_miss)
        return;
    hd_cycle ready = 0;
    do {
        const hd_load *load = &cu->lsu.loads[index];
        ready = hd_max(load->ready, ready + 1);
        finish(cu, &load->access, ready);
        hd_index_pool_return(&cu->lsu.load_pool, index);
        index = cu->lsu.oldest_miss = cu->lsu.misses[index].younger;
    } while (index != HD_NONE && !cu->lsu.misses[index].outstanding);
}

static HD_NOINLINE uint32_t lanes_in_some(const hd_coalesced *coalesced, uint32_t lanes,
                                          uint32_t sectors)
{
    if (coalesced->access.piece) /* a lane may reach into two sectors */
        return lanes;
    uint32_t inside = 0;
    HD_FOR_EACH_BIT (lane, lanes)
        inside |= (sectors >> coalesced->lines.offsets.at[lane] / HD_SECTOR_BYTES & 1) << lane;
    return inside;
}

static HD_ALWAYS_INLINE uint32_t lanes_in(const hd_coalesced *coalesced, const hd_line_access *line,
                                          uint32_t sectors)
{
    return HD_LIKELY(sectors == line->sectors) ? line->lanes
                                               : lanes_in_some(coalesced, line->lanes, sectors);
}

static HD_ALWAYS_INLINE bool can_fetch(hd_cu *cu, const hd_coalesced *coalesced)
{
    return (HD_LIKELY(cu->lsu.free_mshrs) || hd_lsu_refused(cu, coalesced, HD_L1_RETRIES)) &&
           hd_can_send(cu, coalesced);
}

static uint16_t fetch(hd_cu *cu, hd_coalesced *coalesced, const hd_line_access *line,
                      uint32_t sectors)
{
    hd_packet *packet = hd_new_packet(cu, coalesced, line->line, sectors,
                                      lanes_in(coalesced, line, sectors & line->sectors));
    uint16_t index = packet->index;
    cu->lsu.free_mshrs--;
    hd_send_line(cu, packet, 0);
    return index;
}

static bool load_past_l1(hd_cu *cu, hd_coalesced *coalesced, const hd_line_access *line)
{
    if (!hd_can_wait(cu, coalesced) || !can_fetch(cu, coalesced))
        return false;
    hd_l1_evict(&cu->lsu.l1, line->line, line->sectors);
    hd_cu_count(cu, coalesced->access.kernel)[HD_L1_MISSES] += hd_sector_count(line->sectors);
    fetch(cu, coalesced, line, line->sectors);
    return true;
}

static HD_ALWAYS_INLINE bool miss(hd_cu *cu, hd_coalesced *coalesced, const hd_line_access *line,
                                  hd_tag_pos pos, uint32_t missing)
{
    uint32_t pending = missing & hd_l1_line_at(&cu->lsu.l1, pos)->pending,
             absent = missing & ~pending;
    if (!hd_can_wait(cu, coalesced) || (absent && !can_fetch(cu, coalesced)))
        return false;
    uint64_t *counters = hd_cu_count(cu, coalesced->access.kernel);
    counters[HD_L1_MISSES] += hd_sector_count(missing);
    counters[HD_L1_MERGES] += hd_sector_count(pending);

    while (pending) {
        uint16_t packet = hd_l1_fills(&cu->lsu.l1, pos)[hd_first_bit(pending)];
        uint32_t sectors = pending & hd_l1_sectors_of(&cu->lsu.l1, pos, packet);
        hd_join_packet(cu, coalesced, packet, lanes_in(coalesced, line, sectors));
        pending &= ~sectors;
    }
    if (absent) {
        if (HD_UNLIKELY(cu->config->l1_line_bytes > HD_SECTOR_BYTES))
            absent = hd_l1_whole_lines(&cu->lsu.l1, pos, absent, cu->config->l1_line_bytes);
        uint16_t packet = fetch(cu, coalesced, line, absent);
        cu->lsu.requests[packet].l1_pos = pos;
        hd_l1_note_fill(&cu->lsu.l1, pos, absent, packet);
    }
    return true;
}

static HD_ALWAYS_INLINE void hit(hd_cu *cu, hd_coalesced *coalesced, const hd_line_access *line,
                                 const uint8_t *data, uint32_t sectors)
{
    hd_cu_count(cu, coalesced->access.kernel)[HD_L1_HITS] += hd_sector_count(sectors);
    coalesced->ready =
        hd_max(coalesced->ready, hd_max(cu->now, cu->lsu.free) + cu->config->l1_latency);
    hd_lsu_land(cu, &coalesced->access, data, &coalesced->lines.offsets,
                lanes_in(coalesced, line, sectors), sectors);
}

static HD_ALWAYS_INLINE bool load_line(hd_cu *cu, hd_coalesced *coalesced,
                                       const hd_line_access *line)
{
    const hd_access *access = &coalesced->access;
    if (HD_UNLIKELY(hd_scope_leaves_cu(&cu->kernels[access->kernel].grid, access->op->mods.scope) &&
                    !access->only_timed))
        return load_past_l1(cu, coalesced, line);

    hd_tag_pos pos = hd_l1_use(&cu->lsu.l1, line->line);
    uint32_t hits = line->sectors & hd_l1_line_at(&cu->lsu.l1, pos)->valid;
    if (hits != line->sectors && !miss(cu, coalesced, line, pos, line->sectors & ~hits))
        return false;
    if (hits)
        hit(cu, coalesced, line, hd_l1_data(&cu->lsu.l1, pos), hits);
    return true;
}

/* Stores write through. Local ones always allocate, since they are read back soon. */
static bool store_line(hd_cu *cu, hd_coalesced *coalesced, const hd_line_access *line)
{
    if (!hd_can_send(cu, coalesced))
        return false;
    const hd_access *access = &coalesced->access;
    const hd_offsets *offsets = &coalesced->lines.offsets;
    hd_packet *packet = hd_new_packet(cu, coalesced, line->line, line->sectors, 0);
    uint32_t present = 0;
    if (access->only_timed) {
        hd_elements cells = {.bytes = hd_max(access->data.bytes, 4)};
        cu->lanes->store_line(&cells, NULL, offsets, line->lanes, packet->written);
        hd_l1_line *cached = hd_l1_line_at(&cu->lsu.l1, hd_l1_use(&cu->lsu.l1, line->line));
        present = cached->valid;
        cached->valid |= line->sectors;
    } else {
        if (HD_UNLIKELY(access->piece))
            hd_lsu_pack_piece(access, packet, offsets, line->lanes);
        else
            cu->lanes->store_line(&access->data, packet->data, offsets, line->lanes,
                                  packet->written);
        if (HD_UNLIKELY(cu->config->l1_write_allocate))
            hd_l1_use(&cu->lsu.l1, line->line);
        present = hd_l1_update(&cu->lsu.l1, packet);
    }
    hd_cu_count(cu, access->kernel)[HD_L1_WRITE_HITS] += hd_sector_count(present & line->sectors);
    hd_send_write(cu, packet, hd_sector_count(line->sectors) * HD_SECTOR_BYTES);
    return true;
}

/* Sends one packet of a line's atomic updates, and removes the lanes sent from line->lanes. */
static bool update_line(hd_cu *cu, hd_coalesced *coalesced, hd_line_access *line)
{
    const hd_access *access = &coalesced->access;
    if ((hd_has_results(access) && !hd_can_wait(cu, coalesced)) || !hd_can_send(cu, coalesced))
        return false;
    unsigned bytes = access->data.bytes;
    hd_atomic atomic = access->op->mods.atomic;
    bool swaps = atomic == HD_ATOMIC_CAS || atomic == HD_ATOMIC_WIDE_CAS;
    hd_packet *packet =
        hd_new_packet(cu, coalesced, line->line, 0, hd_has_results(access) ? line->lanes : 0);
    packet->atomic = atomic;
    packet->type = access->data.type;
    packet->cell_bytes = swaps ? 2 * bytes : bytes;

    uint32_t lanes = 0;
    size_t count = 0;
    HD_FOR_EACH_BIT (lane, line->lanes) {
        if ((count + 1) * packet->cell_bytes > sizeof packet->data)
            break;
        uint8_t *cell = packet->data + count * packet->cell_bytes;
        if (HD_UNLIKELY(hd_is_wide(atomic)))
            hd_pack_wide(atomic, &access->data, lane, cell);
        else
            hd_put_bytes(cell, bytes, hd_get_lane(access->data.rows[0], lane, bytes));
        if (atomic == HD_ATOMIC_CAS)
            hd_put_bytes(cell + bytes, bytes, hd_get_lane(access->data.rows[1], lane, bytes));
        packet->offsets[count++] = coalesced->lines.offsets.at[lane];
        packet->sectors |= 1U << coalesced->lines.offsets.at[lane] / HD_SECTOR_BYTES;
        lanes |= 1U << lane;
    }
    packet->updates = count;
    line->lanes &= ~lanes;
    hd_l1_evict(&cu->lsu.l1, line->line, packet->sectors);
    cu->lsu.requests[packet->index].sender.lanes = lanes;
    hd_send_write(cu, packet, count * packet->cell_bytes);
    return true;
}

static HD_ALWAYS_INLINE void book_pass(hd_cu *cu, hd_coalesced *coalesced)
{
    hd_cycle booked = hd_max(cu->now, cu->lsu.free) + cu->config->l1_pass_cycles;
    cu->lsu.free = coalesced->joining ? cu->lsu.free : booked;
    coalesced->joining -= coalesced->joining > 0;
}

static bool write_line(hd_cu *cu, hd_coalesced *coalesced, hd_line_access *line)
{
    do {
        if (!(coalesced->access.kind == HD_REQUEST_STORE ? store_line(cu, coalesced, line)
                                                         : update_line(cu, coalesced, line)))
            return false;
        book_pass(cu, coalesced);
    } while (coalesced->access.kind == HD_REQUEST_ATOMIC && line->lanes);
    return true;
}

static HD_ALWAYS_INLINE bool try_line(hd_cu *cu, hd_coalesced *coalesced, hd_line_access *line)
{
    if (coalesced->access.kind != HD_REQUEST_LOAD)
        return write_line(cu, coalesced, line);
    if (!load_line(cu, coalesced, line))
        return false;
    book_pass(cu, coalesced);
    return true;
}

bool hd_lsu_pass_line(hd_cu *cu, hd_coalesced *coalesced, hd_line_access *line, bool bypasses)
{
    if (!bypasses)
        return try_line(cu, coalesced, line);
    if (!load_past_l1(cu, coalesced, line))
        return false;
    book_pass(cu, coalesced);
    return true;
}

void hd_lsu_hit_line(hd_cu *cu, hd_coalesced *coalesced, const hd_line_access *line,
                     const uint8_t *data)
{
    hit(cu, coalesced, line, data, line->sectors);
    book_pass(cu, coalesced);
}

/* With coalescer.addressing = quads, a load or a store takes its time before its first line, and
 * then one pass for all its lines. */
static HD_NOINLINE void book_quads(hd_cu *cu, hd_coalesced *coalesced)
{
    uint32_t pass = cu->config->l1_pass_cycles;
    coalesced->awaits_quads = false;
    coalesced->joining = coalesced->lines.count - 1;
    uint32_t cycles = hd_max(hd_l1_quad_cycles(coalesced), pass);
    cu->lsu.free = hd_max(cu->now, cu->lsu.free) + cycles - pass;
}

bool hd_lsu_try_line(hd_cu *cu, hd_coalesced *coalesced, hd_line_access *line)
{
    if (coalesced->awaits_quads)
        book_quads(cu, coalesced);
    return HD_UNLIKELY(cu->hooks) ? hd_lsu_try_hooked_line(cu, coalesced, line)
                                  : try_line(cu, coalesced, line);
}

void hd_lsu_end_access(hd_cu *cu, hd_coalesced *coalesced)
{
    if (coalesced->load != HD_NONE)
        hd_lsu_release_load(cu, coalesced->load, coalesced->ready);
    else
        finish(cu, &coalesced->access, coalesced->ready);
}

/* Takes the remaining lines through the L1. Returns false if one of them has to wait. */
static bool advance(hd_cu *cu, hd_coalesced *coalesced)
{
    for (; coalesced->next_line < coalesced->lines.count; coalesced->next_line++) {
        hd_line_access *line = &coalesced->lines.lines[coalesced->next_line];
        if (!(HD_UNLIKELY(cu->hooks) ? hd_lsu_try_hooked_line(cu, coalesced, line)
                                     : try_line(cu, coalesced, line)))
            return false;
    }
    hd_lsu_end_access(cu, coalesced);
    return true;
}

/* Copies a waiting store's data, since the wave runs on and may overwrite the registers. */
static void copy_data(hd_coalesced *coalesced)
{
    hd_elements *data = &coalesced->access.data;
    size_t row_bytes =
        hd_row_bytes(hd_type_table[data->type].bytes == 8 ? HD_CLASS_DOUBLE : HD_CLASS_WORD);
    unsigned rows = coalesced->access.kind == HD_REQUEST_ATOMIC ? 2 * data->count : data->count;
    for (unsigned i = 0; i < rows; i++)
        data->rows[i] =
            memcpy((char *)coalesced->kept_data + i * row_bytes, data->rows[i], row_bytes);
}

static void plan_passes(const hd_cu *cu, hd_coalesced *coalesced)
{
    uint32_t passes = hd_l1_passes(coalesced, cu->config->l1_tags);
    uint32_t fewest =
        hd_ceil_div((uint64_t)coalesced->access.data.bytes * HD_WARP_LANES, HD_LINE_BYTES);
    coalesced->joining = coalesced->lines.count - passes;
    coalesced->access.wave->counters[HD_L1_CONFLICTS] += passes - hd_min(passes, fewest);
}

void hd_lsu_start_access(hd_cu *cu, hd_coalesced *coalesced)
{
    for (uint32_t i = 0; i < coalesced->lines.count; i++)
        hd_host_prefetch_to_write(hd_tags_keys(
            &cu->lsu.l1.tags, hd_tags_set(&cu->lsu.l1.tags, coalesced->lines.lines[i].line)));
    hd_cycle *sub_core_free = &cu->lsu.sub_core_free[coalesced->access.wave->scheduler];
    hd_cycle sent = hd_max(cu->now, *sub_core_free);
    *sub_core_free = sent + cu->config->l1_interval;
    coalesced->ready = sent > cu->now ? sent + cu->config->l1_latency : 0;
    coalesced->next_line = 0;
    coalesced->load = HD_NONE;
    coalesced->joining = 0;
    if (coalesced->lines.count > 1 && coalesced->access.kind == HD_REQUEST_LOAD &&
        !cu->config->coalescer_addressing)
        plan_passes(cu, coalesced);
    cu->lsu.l1.recent_lines += coalesced->lines.count;
    coalesced->access.wave->counters[HD_L1_LINES] += coalesced->lines.count;
    if (HD_UNLIKELY(cu->profile))
        hd_cu_profile_access(cu, coalesced);
    if (HD_UNLIKELY(cu->hooks))
        coalesced->sender = hd_sender_of(coalesced->access.wave, coalesced->access.pc);
    if (hd_has_results(&coalesced->access))
        hd_lsu_begin_results(&coalesced->access);
    cu->lsu.spaces_used |= HD_USED_GLOBAL;
    if (HD_LIKELY(!cu->lsu.pipeline && !cu->lsu.blocked_count && advance(cu, coalesced)))
        return;
    if (coalesced->access.kind != HD_REQUEST_LOAD)
        copy_data(coalesced);
    if (cu->lsu.pipeline) {
        coalesced->awaits_quads =
            cu->config->coalescer_addressing && coalesced->access.kind != HD_REQUEST_ATOMIC;
        hd_pipeline_add_access(cu, coalesced);
        return;
    }
    cu->lsu.blocked_count++;
    cu->lsu.staging++;
    cu->per_kernel[coalesced->access.kernel].stores += coalesced->access.kind != HD_REQUEST_LOAD;
}

void hd_lsu_retry_blocked(hd_cu *cu)
{
    while (cu->lsu.blocked_count) {
        hd_coalesced *coalesced = &cu->lsu.blocked[cu->lsu.first_blocked];
        if (!advance(cu, coalesced))
            break;
        if (coalesced->access.kind != HD_REQUEST_LOAD)
            hd_blocks_store_done(cu, coalesced->access.kernel);
        cu->lsu.first_blocked = --cu->lsu.blocked_count ? cu->lsu.first_blocked + 1 : 0;
    }
    cu->lsu.staging = &cu->lsu.blocked[cu->lsu.first_blocked + cu->lsu.blocked_count];
    if (cu->lsu.texture_unit.waiting)
        hd_lsu_start_taps(cu);
    hd_issue_open_pipes(cu, cu->now + 1);
}

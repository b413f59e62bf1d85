/* global.c: takes a coalesced access through the L1, line by line, and sends what must go to the
 * L2. Each line is either done whole or, if something has run out, not begun. */
#include <inttypes.h>

#include "cu/l1_banks.h"
#include "cu/units.h"

static void begin_results(const hd_access *access)
{
    hd_cu_wave *wave = access->wave;
    wave->loads++;
    for (int i = 0; i < access->op->result_count; i++)
        hd_scoreboard_begin_load(&wave->board, hd_entry_of(wave->timed, access->op->operands[i]),
                                 hd_wave_lanes(access->lanes, access->warp));
}

void hd_cu_end_results(hd_cu *cu, const hd_access *access, hd_cycle ready)
{
    hd_cu_wave *wave = access->wave;
    hd_lanes lanes = hd_wave_lanes(access->lanes, access->warp);
    wave->loads--;
    for (int i = 0; i < access->op->result_count; i++)
        hd_scoreboard_end_load(&wave->board, hd_entry_of(wave->timed, access->op->operands[i]),
                               lanes);
    hd_cu_results_at(cu, wave, access->op, lanes, hd_stamp_at(ready, HD_STALL_MEMORY));
    if (HD_UNLIKELY(!access->op->result_count)) {
        if (access->op->code == HD_OP_TEX)
            hd_cu_tap_done(cu, access->op, ready);
        else
            hd_cu_copy_done(cu, wave, access->copy, ready);
    }
}

void hd_cu_after_load(hd_cu *cu, hd_cu_wave *wave)
{
    if (!wave->wave.live && !wave->loads)
        hd_cu_retire(cu, wave);
    else if (wave->ready & HD_UNKNOWN || wave->board.by_lane)
        hd_cu_reschedule(cu, wave);
}

static void finish(hd_cu *cu, const hd_access *access, hd_cycle ready)
{
    if (HD_UNLIKELY(access->flight)) {
        hd_cu_flight_part_done(cu, access->flight, ready);
    } else if (hd_has_results(access)) {
        hd_cu_end_results(cu, access, ready);
        hd_cu_after_load(cu, access->wave);
    }
}

void hd_cu_release_load(hd_cu *cu, uint16_t index, hd_cycle ready)
{
    hd_load *load = &cu->loads[index];
    load->ready = hd_max(load->ready, ready);
    if (--load->outstanding)
        return;
    finish(cu, &load->access, load->ready);
    hd_pool_return(&cu->load_pool, index);
}

static bool have(hd_cu *cu, const hd_job *job, bool enough, hd_counter retries)
{
    if (HD_LIKELY(enough))
        return true;
    hd_cu_count(cu, job->access.kernel)[retries]++;
    HD_TRACE(&cu->trace, PORTS, cu->now, cu->index, "pc %" PRIu32 ": refused for lack of %s",
             job->access.pc, retries == HD_ICNT_RETRIES ? "a credit" : "an MSHR");
    return false;
}

static bool can_send(hd_cu *cu, const hd_job *job)
{
    return have(cu, job, cu->credits.room > 0, HD_ICNT_RETRIES);
}

static bool can_wait(hd_cu *cu, const hd_job *job)
{
    bool has_load = job->load != HD_NONE || cu->load_pool.room;
    return have(cu, job, has_load && cu->waiter_pool.room >= HD_SECTORS, HD_L1_RETRIES);
}

static void wait_for(hd_cu *cu, hd_job *job, uint16_t packet, uint32_t lanes)
{
    if (job->load == HD_NONE) {
        job->load = hd_pool_take(&cu->load_pool);
        cu->loads[job->load] =
            (hd_load){.access = job->access, .outstanding = 1, .spread = job->spread};
    }
    cu->loads[job->load].outstanding++;
    uint16_t waiter = hd_pool_take(&cu->waiter_pool);
    cu->waiters[waiter] = (hd_waiter){lanes, job->load, cu->requests[packet].first_waiter};
    cu->requests[packet].first_waiter = waiter;
}

static hd_packet *new_packet(hd_cu *cu, const hd_job *job, uint32_t line, uint32_t sectors)
{
    uint16_t index = hd_pool_take(&cu->credits);
    cu->requests[index].l1_slot = HD_NO_SLOT;
    cu->requests[index].first_waiter = HD_NONE;
    cu->requests[index].pc = job->access.pc;
    cu->requests[index].flight = job->access.flight;
    hd_packet *packet = hd_fabric_packet(cu->fabric, cu->index, index);
    packet->line = line;
    packet->kind = job->access.kind;
    packet->kernel = job->access.kernel;
    packet->sectors = sectors;
    packet->wants_data = hd_has_results(&job->access);
    packet->cu = cu->index;
    packet->index = index;
    return packet;
}

void hd_cu_send_packet(hd_cu *cu, const hd_packet *packet, uint32_t data_bytes, hd_cycle earliest)
{
    hd_message message = {.kind = HD_MSG_PACKET,
                          .slice = hd_fabric_home(cu->fabric, packet->line).bucket,
                          .packet = packet->index,
                          .flits = hd_fabric_flits(cu->fabric, data_bytes)};
    uint64_t *counters = hd_cu_count(cu, packet->kernel);
    counters[HD_ICNT_REQUESTS]++;
    counters[HD_ICNT_FLITS] += message.flits;
    uint32_t cycles = message.flits, width = cu->config->icnt_store_bytes;
    if (data_bytes && width)
        cycles = hd_max(cycles, 1 + (data_bytes + width - 1) / width);
    hd_cu_send(cu, message, earliest, cycles);
}

static HD_NOINLINE void trace_packet(hd_cu *cu, const hd_packet *packet)
{
    static const char *const verbs[] = {[HD_REQUEST_LOAD] = "loads",
                                        [HD_REQUEST_STORE] = "stores",
                                        [HD_REQUEST_ATOMIC] = "updates"};
    const hd_request *request = &cu->requests[packet->index];
    char sequence[32] = "";
    if (request->flight)
        snprintf(sequence, sizeof sequence, " seq %" PRIu64,
                 hd_cu_flight_sequence(cu, request->flight));
    hd_trace_add(&cu->trace, HD_TRACE_PORTS, cu->now, cu->index,
                 "pc %" PRIu32 "%s: packet %u %s %" PRIx64 ", sectors %x", request->pc, sequence,
                 packet->index, verbs[packet->kind], hd_line_address(packet->line),
                 packet->sectors);
}

/* The line leaves after its cycle in the pipe, which is booked once it is done. */
static void send_packet(hd_cu *cu, const hd_packet *packet, uint32_t data_bytes)
{
    if (packet->kind != HD_REQUEST_LOAD) {
        cu->shares[packet->kernel].stores++;
        hd_cu_store_sent(cu, packet->index);
        if (HD_UNLIKELY(cu->requests[packet->index].flight))
            hd_cu_hold_flight(cu, cu->requests[packet->index].flight);
    }
    if (hd_traces(&cu->trace, HD_TRACE_PORTS))
        trace_packet(cu, packet);
    hd_cu_send_packet(cu, packet, data_bytes, hd_max(cu->now, cu->lsu_free) + 1);
}

static uint32_t lanes_in(const hd_job *job, const hd_line_access *line, uint32_t sectors)
{
    if (HD_LIKELY(sectors == line->sectors))
        return line->lanes;
    uint32_t lanes = 0;
    HD_FOR_EACH_BIT (lane, line->lanes)
        lanes |= (sectors >> job->spread.at[lane] / HD_SECTOR_BYTES & 1) << lane;
    return lanes;
}

static bool can_fetch(hd_cu *cu, const hd_job *job)
{
    return have(cu, job, cu->free_mshrs > 0, HD_L1_RETRIES) && can_send(cu, job);
}

static uint16_t fetch(hd_cu *cu, hd_job *job, const hd_line_access *line, uint32_t sectors)
{
    hd_packet *packet = new_packet(cu, job, line->line, sectors);
    uint16_t index = packet->index;
    cu->free_mshrs--;
    wait_for(cu, job, index, lanes_in(job, line, sectors));
    send_packet(cu, packet, 0);
    return index;
}

static bool load_past_l1(hd_cu *cu, hd_job *job, const hd_line_access *line)
{
    if (!can_wait(cu, job) || !can_fetch(cu, job))
        return false;
    hd_l1_evict(&cu->l1, line->line, line->sectors);
    hd_cu_count(cu, job->access.kernel)[HD_L1_MISSES] += hd_sector_count(line->sectors);
    fetch(cu, job, line, line->sectors);
    return true;
}

static bool miss(hd_cu *cu, hd_job *job, const hd_line_access *line, uint32_t slot,
                 uint32_t missing)
{
    hd_l1_line *cached = &cu->l1.lines[slot];
    uint32_t absent = missing & hd_l1_sectors_of(cached, HD_NO_FILL);
    if (!can_wait(cu, job) || (absent && !can_fetch(cu, job)))
        return false;
    uint64_t *counters = hd_cu_count(cu, job->access.kernel);
    counters[HD_L1_MISSES] += hd_sector_count(missing);
    counters[HD_L1_MERGES] += hd_sector_count(missing & ~absent);

    for (uint32_t pending = missing & ~absent; pending;) {
        uint16_t fill = cached->fills[hd_first_bit(pending)];
        uint32_t sectors = pending & hd_l1_sectors_of(cached, fill);
        wait_for(cu, job, fill - 1, lanes_in(job, line, sectors));
        pending &= ~sectors;
    }
    if (absent) {
        uint16_t packet = fetch(cu, job, line, absent);
        cu->requests[packet].l1_slot = slot;
        hd_l1_note_fills(cached, absent, packet + 1);
    }
    return true;
}

static bool load_line(hd_cu *cu, hd_job *job, const hd_line_access *line)
{
    const hd_access *access = &job->access;
    if (access->op->mods.scope >= HD_SCOPE_GPU && !access->only_timed)
        return load_past_l1(cu, job, line);

    uint32_t slot = hd_l1_use(&cu->l1, line->line);
    uint32_t hits = line->sectors & cu->l1.lines[slot].valid;
    if (hits != line->sectors && !miss(cu, job, line, slot, line->sectors & ~hits))
        return false;
    if (!hits)
        return true;
    hd_cu_count(cu, access->kernel)[HD_L1_HITS] += hd_sector_count(hits);
    job->ready = hd_max(cu->now, cu->lsu_free) + cu->config->l1_latency;
    hd_cu_land(cu, access, cu->l1.data[slot], &job->spread, lanes_in(job, line, hits));
    return true;
}

static void mark_written(hd_packet *packet, const hd_job *job, uint32_t lanes, unsigned bytes)
{
    uint64_t low = 0;
    uint64_t high = 0;
    if (job->spread.pattern == HD_PATTERN_DENSE) {
        uint32_t first = job->spread.at[hd_first_bit(lanes)];
        uint32_t end = job->spread.at[hd_last_bit(lanes)] + bytes;
        low = hd_low_bits(end) & ~hd_low_bits(first);
        high = hd_low_bits(hd_max(end, 64) - 64) & ~hd_low_bits(hd_max(first, 64) - 64);
    } else {
        HD_FOR_EACH_BIT (lane, lanes) {
            uint64_t bits = hd_low_bits(bytes) << job->spread.at[lane] % 64;
            low |= job->spread.at[lane] < 64 ? bits : 0;
            high |= job->spread.at[lane] < 64 ? 0 : bits;
        }
    }
    packet->written[0] = low;
    packet->written[1] = high;
}

/* Stores write through. Only local ones allocate, since they are read back soon. */
static bool store_line(hd_cu *cu, hd_job *job, const hd_line_access *line)
{
    if (!can_send(cu, job))
        return false;
    const hd_access *access = &job->access;
    hd_packet *packet = new_packet(cu, job, line->line, line->sectors);
    uint32_t present = 0;
    if (access->only_timed) {
        mark_written(packet, job, line->lanes, hd_max(access->data.bytes, 4));
        hd_l1_line *cached = &cu->l1.lines[hd_l1_use(&cu->l1, line->line)];
        present = cached->valid;
        cached->valid |= line->sectors;
    } else {
        mark_written(packet, job, line->lanes, access->data.bytes);
        if ((packet->written[0] & packet->written[1]) != UINT64_MAX)
            memset(packet->data, 0, sizeof packet->data); /* the digest covers whole sectors */
        cu->lanes->store(&access->data, packet->data, &job->spread, line->lanes);
        present = hd_l1_update(&cu->l1, packet);
    }
    hd_cu_count(cu, access->kernel)[HD_L1_WRITE_HITS] += hd_sector_count(present & line->sectors);
    send_packet(cu, packet, hd_sector_count(line->sectors) * HD_SECTOR_BYTES);
    return true;
}

/* Sends as many of the line's updates as a packet holds, and takes their lanes from the line. */
static bool update_line(hd_cu *cu, hd_job *job, hd_line_access *line)
{
    const hd_access *access = &job->access;
    if ((hd_has_results(access) && !can_wait(cu, job)) || !can_send(cu, job))
        return false;
    unsigned bytes = access->data.bytes;
    bool swaps = access->op->mods.atomic == HD_ATOMIC_CAS;
    hd_packet *packet = new_packet(cu, job, line->line, 0);
    packet->atomic = access->op->mods.atomic;
    packet->type = access->data.type;
    packet->cell_bytes = swaps ? 2 * bytes : bytes;

    uint32_t lanes = 0;
    size_t count = 0;
    HD_FOR_EACH_BIT (lane, line->lanes) {
        if ((count + 1) * packet->cell_bytes > sizeof packet->data)
            break;
        uint8_t *cell = packet->data + count * packet->cell_bytes;
        hd_put_bytes(cell, bytes, hd_get_lane(access->data.rows[0], lane, bytes));
        if (swaps)
            hd_put_bytes(cell + bytes, bytes, hd_get_lane(access->data.rows[1], lane, bytes));
        packet->offsets[count++] = job->spread.at[lane];
        packet->sectors |= 1U << job->spread.at[lane] / HD_SECTOR_BYTES;
        lanes |= 1U << lane;
    }
    packet->updates = count;
    line->lanes &= ~lanes;
    hd_l1_evict(&cu->l1, line->line, packet->sectors);
    if (hd_has_results(access))
        wait_for(cu, job, packet->index, lanes);
    send_packet(cu, packet, count * packet->cell_bytes);
    return true;
}

bool hd_cu_try_line(hd_cu *cu, hd_job *job, hd_line_access *line)
{
    do {
        bool done = false;
        if (job->access.kind == HD_REQUEST_LOAD)
            done = load_line(cu, job, line);
        else
            done = job->access.kind == HD_REQUEST_STORE ? store_line(cu, job, line)
                                                        : update_line(cu, job, line);
        if (!done)
            return false;
        if (job->joining)
            job->joining--;
        else
            cu->lsu_free = hd_max(cu->now, cu->lsu_free) + cu->config->l1_pass_cycles;
    } while (job->access.kind == HD_REQUEST_ATOMIC && line->lanes);
    return true;
}

void hd_cu_end_job(hd_cu *cu, hd_job *job)
{
    if (job->load != HD_NONE)
        hd_cu_release_load(cu, job->load, job->ready);
    else
        finish(cu, &job->access, job->ready);
}

/* Returns true when the job is done. */
static bool advance(hd_cu *cu, hd_job *job)
{
    for (; job->next_line < job->lines.count; job->next_line++) {
        if (!hd_cu_try_line(cu, job, &job->lines.lines[job->next_line]))
            return false;
    }
    hd_cu_end_job(cu, job);
    return true;
}

/* The wave goes on while its store waits, and may overwrite the registers. */
static void keep_data(hd_job *job)
{
    hd_elements *data = &job->access.data;
    size_t row_bytes =
        hd_row_bytes(hd_type_table[data->type].bytes == 8 ? HD_CLASS_DOUBLE : HD_CLASS_WORD);
    unsigned rows = job->access.kind == HD_REQUEST_ATOMIC ? 2 : data->count;
    for (unsigned i = 0; i < rows; i++)
        data->rows[i] = memcpy((char *)job->kept_data + i * row_bytes, data->rows[i], row_bytes);
}

void hd_cu_start_job(hd_cu *cu, hd_job *job)
{
    job->ready = 0;
    job->next_line = 0;
    job->load = HD_NONE;
    job->joining = 0;
    if (job->lines.count > 1 && job->access.kind == HD_REQUEST_LOAD)
        job->joining = job->lines.count - hd_l1_passes(job, cu->config->l1_tags);
    job->access.wave->counters[HD_L1_LINES] += job->lines.count;
    if (HD_UNLIKELY(cu->profile))
        hd_cu_profile_job(cu, job);
    if (hd_has_results(&job->access))
        begin_results(&job->access);
    cu->spaces_used |= HD_USED_GLOBAL;
    if (HD_LIKELY(!cu->pipeline && !cu->job_count && advance(cu, job)))
        return;
    if (job->access.kind != HD_REQUEST_LOAD)
        keep_data(job);
    if (cu->pipeline) {
        hd_cu_queue_job(cu, job);
        return;
    }
    cu->job_count++;
    cu->next_job++;
    cu->shares[job->access.kernel].stores += job->access.kind != HD_REQUEST_LOAD;
}

void hd_cu_retry_jobs(hd_cu *cu)
{
    while (cu->job_count) {
        hd_job *job = &cu->jobs[cu->first_job];
        if (!advance(cu, job))
            break;
        if (job->access.kind != HD_REQUEST_LOAD)
            hd_cu_store_done(cu, job->access.kernel);
        cu->first_job = --cu->job_count ? cu->first_job + 1 : 0;
    }
    cu->next_job = &cu->jobs[cu->first_job + cu->job_count];
    if (cu->texture_unit.waiting)
        hd_cu_start_taps(cu);
    hd_cu_open_pipes(cu, cu->now + 1);
}

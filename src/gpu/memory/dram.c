#include "gpu/memory/dram.h"

#include "isa/address.h"

enum {
    FRACTION = 256, /* bus times are in 256ths of a core cycle */
    NO_ENTRY = UINT16_MAX,
    PATIENCE_QUEUES = 4, /* the bus turns round for a request overtaken by this many full queues */
    MOST_BANKS = 64,
    MOST_AGE = 1 << 24, /* in requests; it keeps a bank's score within 31 bits */
};

#define NO_ROW UINT32_MAX

/* Refreshes are staggered across channels, and with per-bank refresh across banks. */
static hd_cycle first_refresh(const hd_config *config, uint32_t channel, uint32_t bank)
{
    if (config->dram_refresh == HD_REFRESH_OFF)
        return HD_NEVER;
    uint32_t turn = config->dram_refresh == HD_REFRESH_PER_BANK ? bank : 0;
    hd_cycle interval = config->dram_refresh_interval;
    return interval -
           (interval * turn / config->dram_banks + interval * channel / config->l2_slices) %
               interval;
}

bool hd_dram_init(hd_dram *dram, hd_policy_set *policy_set, uint32_t index)
{
    const hd_config *config = policy_set->config;
    hd_arena *arena = policy_set->arena;
    uint64_t bits_per_us = (uint64_t)config->dram_bus_bits * 2 * config->dram_clock_mhz;
    *dram = (hd_dram){
        .next_issue = HD_NEVER,
        .config = config,
        .sector_time = hd_ceil_div((uint64_t)HD_SECTOR_BYTES * 8 * config->gpu_clock_mhz * FRACTION,
                                   bits_per_us),
        .entries = HD_ARENA_NEW(arena, hd_dram_entry, config->dram_queue),
        .banks = HD_ARENA_NEW(arena, hd_dram_bank, config->dram_banks),
        .heads = HD_ARENA_NEW(arena, hd_dram_heads, hd_dram_head_count(config)),
        .scheduler = hd_policy_set_start(policy_set, HD_ROLE_DRAM, index),
    };
    if (dram->scheduler)
        dram->candidates = HD_ARENA_NEW(arena, hd_dram_candidate, config->dram_queue);
    if (config->l2_policy)
        dram->costs = HD_ARENA_NEW(arena, hd_cost, config->dram_queue);
    if ((dram->scheduler && !dram->candidates) || (config->l2_policy && !dram->costs) ||
        !dram->entries || !dram->banks || !dram->heads ||
        !hd_index_pool_init(&dram->pool, config->dram_queue, arena))
        return false;
    for (uint32_t bank = 0; bank < config->dram_banks; bank++)
        dram->banks[bank] = (hd_dram_bank){
            .refresh_due = first_refresh(config, index, bank), .row = NO_ROW, .first = NO_ENTRY};
    return true;
}

/* When the bank's latest refresh was due. At least one must have come due. */
static hd_cycle last_refresh(const hd_config *config, const hd_dram_bank *bank, hd_cycle now)
{
    return now - (now - bank->refresh_due) % config->dram_refresh_interval;
}

/* Opens the row after the last refresh that has come due. */
static HD_NOINLINE void open_after_refresh(const hd_config *config, hd_dram_bank *bank,
                                           hd_cycle now)
{
    hd_cycle began = last_refresh(config, bank, now);
    bank->refresh_due = began + config->dram_refresh_interval;
    if (config->dram_refresh == HD_REFRESH_PER_BANK) /* it waits until the bank is free */
        began = hd_max(began, bank->last_used);
    bank->opened = hd_max(now, began + config->dram_refresh_cycles);
    bank->ready = bank->opened + config->dram_activate;
}

/* Makes the entry its bank's first, and opens its row. Returns true on a row hit. */
static HD_ALWAYS_INLINE bool promote(const hd_dram *dram, hd_dram_bank *bank, uint16_t index,
                                     hd_cycle now)
{
    const hd_dram_entry *entry = &dram->entries[index];
    bank->first = index;
    if (HD_UNLIKELY(now >= bank->refresh_due)) {
        bank->row = entry->row;
        open_after_refresh(dram->config, bank, now);
        return false;
    }
    if (entry->row == bank->row) {
        bank->ready = hd_max(bank->ready, now);
        return true;
    }
    const hd_config *config = dram->config;
    hd_cycle closing = hd_max(hd_max(now, bank->last_used), bank->opened + config->dram_row_open);
    bank->row = entry->row;
    bank->opened = closing + config->dram_precharge;
    bank->ready = bank->opened + config->dram_activate;
    return false;
}

static uint32_t direction_of(bool write)
{
    return 1U + write;
}

/* Call this whenever a bank's first request has changed. */
static HD_ALWAYS_INLINE void note_head(const hd_dram *dram, unsigned index)
{
    const hd_dram_bank *bank = &dram->banks[index];
    hd_dram_heads *heads = &dram->heads[index / HD_BANKS_AT_ONCE];
    index %= HD_BANKS_AT_ONCE;
    heads->ready[index] = bank->ready;
    heads->direction[index] = 0;
    if (bank->first == NO_ENTRY)
        return;
    heads->number[index] = dram->entries[bank->first].number;
    heads->direction[index] = direction_of(dram->entries[bank->first].request.write);
}

/* Queues the entry behind the last request for its row and returns true, or else at the end. */
static bool queue_by_row(hd_dram *dram, hd_dram_bank *bank, uint16_t index)
{
    hd_dram_entry *entry = &dram->entries[index];
    hd_dram_entry *before = &dram->entries[bank->last];
    if (before->row != entry->row)
        before = &dram->entries[bank->first];
    while (before->next != NO_ENTRY &&
           (before->row != entry->row || dram->entries[before->next].row == entry->row))
        before = &dram->entries[before->next];
    if (before->next == NO_ENTRY)
        bank->last = index;
    entry->next = before->next;
    before->next = index;
    return before->row == entry->row;
}

static HD_NOINLINE bool queue_last(hd_dram *dram, const hd_dram_bank *bank, uint16_t index)
{
    hd_dram_entry *last = &dram->entries[bank->first];
    while (last->next != NO_ENTRY)
        last = &dram->entries[last->next];
    last->next = index;
    return false;
}

bool hd_dram_add_entry(hd_dram *dram, uint16_t index, hd_cycle now)
{
    hd_dram_entry *entry = &dram->entries[index];
    hd_interleaved place = hd_dram_place(dram->config, entry->request.line);
    hd_dram_bank *bank = &dram->banks[place.bucket];
    entry->row = place.round;
    entry->number = dram->arrivals++;
    entry->next = NO_ENTRY;
    if (bank->first != NO_ENTRY)
        return HD_UNLIKELY(dram->scheduler) ? queue_last(dram, bank, index)
                                            : queue_by_row(dram, bank, index);

    bank->last = index;
    bool hit = entry->request.row_hit = promote(dram, bank, index, now);
    note_head(dram, place.bucket);
    dram->busy_banks |= hd_bit(place.bucket);
    dram->next_issue = hd_min(dram->next_issue, hd_max(bank->ready, dram->bus_free / FRACTION));
    return hit;
}

/* Chooses the bank that gets the bus, and finds when the first of the others is ready. The inner
 * loop has masks in place of branches, so that the compiler turns it into vector code. */
static unsigned choose_bank(const hd_dram *dram, hd_cycle now, hd_cycle *others_ready)
{
    if (hd_is_power_of_two(dram->busy_banks)) {
        *others_ready = HD_NEVER;
        return hd_first_bit(dram->busy_banks);
    }
    uint32_t patience = PATIENCE_QUEUES * dram->config->dram_queue;
    uint32_t arrivals = dram->arrivals, direction = direction_of(dram->writing);
    int32_t best = 0, shortest_wait = INT32_MAX, ready_banks = 0;
    const hd_dram_heads *heads = dram->heads;
    for (uint32_t first = 0; first < dram->config->dram_banks; first += HD_BANKS_AT_ONCE, heads++) {
        for (uint32_t i = 0; i < HD_BANKS_AT_ONCE; i++) {
            int32_t wait = (int32_t)(heads->ready[i] - (uint32_t)now);
            int32_t busy = -(heads->direction[i] != 0), waits = -(wait > 0) & busy;
            int32_t ready = busy ^ waits;
            uint32_t age = arrivals - heads->number[i];
            age = age < MOST_AGE ? age : MOST_AGE;
            age += patience & -(uint32_t)(heads->direction[i] == direction);
            int32_t score = (int32_t)(age * MOST_BANKS + first + i) & ready;
            best = score > best ? score : best;
            wait = (wait | ~waits) & INT32_MAX;
            shortest_wait = wait < shortest_wait ? wait : shortest_wait;
            ready_banks -= ready;
        }
    }
    if (ready_banks > 1)
        *others_ready = now;
    else
        *others_ready = shortest_wait == INT32_MAX ? HD_NEVER : now + shortest_wait;
    return best % MOST_BANKS;
}

static hd_dram_candidate candidate(const hd_dram *dram, unsigned bank, uint16_t index)
{
    const hd_dram_entry *entry = &dram->entries[index];
    return (hd_dram_candidate){.bank = bank,
                               .row = entry->row,
                               .age = dram->arrivals - entry->number - 1,
                               .sectors = hd_sector_count(entry->request.sectors),
                               .write = entry->request.write,
                               .row_open = entry->row == dram->banks[bank].row};
}

static unsigned ask_policy(const hd_dram *dram, uint32_t count, bool for_bus, hd_cycle now)
{
    const hd_dram_policy *policy = dram->scheduler->policy;
    hd_dram_view view = {now, dram->candidates, count, for_bus, dram->writing};
    return hd_checked_position(dram->scheduler, policy->choose(&dram->scheduler->owner, &view),
                               count);
}

static HD_NOINLINE unsigned ask_for_bus(hd_dram *dram, hd_cycle now)
{
    uint32_t count = 0;
    HD_FOR_EACH_BIT (bank, dram->busy_banks) {
        if (dram->banks[bank].ready > now)
            continue;
        hd_dram_candidate added = candidate(dram, bank, dram->banks[bank].first);
        uint32_t place = count++;
        for (; place && dram->candidates[place - 1].age < added.age; place--)
            dram->candidates[place] = dram->candidates[place - 1];
        dram->candidates[place] = added;
    }
    return dram->candidates[ask_policy(dram, count, true, now)].bank;
}

/* Moves the policy's choice to the front of the bank's list, which starts at first. */
static HD_NOINLINE uint16_t ask_for_bank(hd_dram *dram, unsigned bank, uint16_t first, hd_cycle now)
{
    uint32_t count = 0;
    for (uint16_t index = first; index != NO_ENTRY; index = dram->entries[index].next)
        dram->candidates[count++] = candidate(dram, bank, index);
    uint16_t *link = &first;
    for (unsigned skipped = ask_policy(dram, count, false, now); skipped; skipped--)
        link = &dram->entries[*link].next;
    uint16_t chosen = *link;
    hd_dram_entry *entry = &dram->entries[chosen];
    *link = entry->next;
    entry->next = first;
    entry->request.row_hit = entry->row == dram->banks[bank].row;
    return chosen;
}

hd_dram_request hd_dram_issue(hd_dram *dram, hd_cycle *done)
{
    hd_cycle now = dram->next_issue;
    hd_cycle next_ready = HD_NEVER;
    unsigned chosen = choose_bank(dram, now, &next_ready);
    if (HD_UNLIKELY(dram->scheduler))
        chosen = ask_for_bus(dram, now);
    hd_dram_bank *bank = &dram->banks[chosen];
    hd_dram_entry entry = dram->entries[bank->first];
    hd_index_pool_return(&dram->pool, bank->first);

    /* An all-bank refresh stops the bus, even for rows that were opened before it. */
    if (HD_UNLIKELY(now >= bank->refresh_due) &&
        dram->config->dram_refresh == HD_REFRESH_ALL_BANKS) {
        hd_cycle over = last_refresh(dram->config, bank, now) + dram->config->dram_refresh_cycles;
        dram->bus_free = hd_max(dram->bus_free, over * FRACTION);
    }
    if (entry.request.write != dram->writing)
        dram->bus_free += (uint64_t)dram->config->dram_turnaround * FRACTION;
    dram->writing = entry.request.write;
    uint64_t duration = hd_sector_count(entry.request.sectors) * dram->sector_time;
    hd_cycle latency = dram->config->dram_latency;
    if (HD_UNLIKELY(dram->costs)) {
        duration = dram->costs[bank->first].bytes * dram->sector_time / HD_SECTOR_BYTES;
        latency += dram->costs[bank->first].cycles;
    }
    dram->bus_free = hd_max(dram->bus_free, now * FRACTION) + hd_max(duration, FRACTION);
    bank->last_used = dram->bus_free / FRACTION;
    *done = bank->last_used + latency;

    if (entry.next == NO_ENTRY) {
        bank->first = NO_ENTRY;
        dram->busy_banks &= ~hd_bit(chosen);
    } else {
        if (HD_UNLIKELY(dram->scheduler))
            entry.next = ask_for_bank(dram, chosen, entry.next, now);
        promote(dram, bank, entry.next, now);
        next_ready = hd_min(next_ready, bank->ready);
    }
    note_head(dram, chosen);
    dram->next_issue = hd_max(next_ready, dram->bus_free / FRACTION);
    return entry.request;
}

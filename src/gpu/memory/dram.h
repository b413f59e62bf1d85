/* dram.h: one DRAM channel: banks with an open row each, and a data bus. It models only time.
 *
 * Each bank serves row hits first, and otherwise opens the row of its oldest request at once, so
 * that banks overlap. The bus takes the oldest request whose row is open, and keeps its direction
 * while it can. That is FR-FCFS; another policy makes those two choices instead. A refresh is not
 * an event: a bank accounts for it when it is next used.
 * Threads: only the thread that steps its slice may call in. */
#pragma once

#include "base/cycle.h"
#include "base/index_pool.h"
#include "base/interleave.h"
#include "gpu/policy/policy_set.h"

typedef struct {
    uint32_t line; /* numbered within the channel */
    uint32_t tag;  /* for the caller's use; returned unchanged */
    uint8_t sectors;
    bool write;
    uint8_t kernel; /* also for the caller's use */
    bool row_hit;   /* valid only under a DRAM policy, once the request has issued */
} hd_dram_request;  /* hd_dram_enqueue copies it member by member */

typedef struct {
    hd_dram_request request;
    uint32_t row;
    uint32_t number; /* in order of arrival */
    uint16_t next;
} hd_dram_entry;

typedef struct {
    hd_cycle ready; /* when the open row can be used */
    hd_cycle opened, last_used;
    hd_cycle refresh_due; /* the first refresh that it has not accounted for */
    uint32_t row;
    uint16_t first, last; /* the bank's list of requests; `last` is not kept under a policy */
} hd_dram_bank;

enum { HD_BANKS_AT_ONCE = 16 };

/* What choosing a bank needs to know of each bank's first request, laid out for vector code. */
typedef struct {
    uint32_t ready[HD_BANKS_AT_ONCE]; /* the low bits of hd_dram_bank.ready */
    uint32_t number[HD_BANKS_AT_ONCE];
    uint32_t direction[HD_BANKS_AT_ONCE]; /* 0 if there is no request, 1 to read and 2 to write */
} hd_dram_heads;

typedef struct {
    hd_cycle next_issue; /* HD_NEVER when the queue is empty */
    const hd_config *config;
    uint64_t busy_banks;
    uint64_t bus_free, sector_time; /* in fractions of a cycle */
    bool writing;
    uint32_t arrivals;
    hd_index_pool pool;
    hd_dram_entry *entries;
    hd_dram_bank *banks;
    hd_dram_heads *heads;
    hd_instance *scheduler; /* NULL for frfcfs */
    hd_dram_candidate *candidates;
    hd_cost *costs; /* by entry; NULL without l2.policy */
} hd_dram;

static inline uint32_t hd_dram_head_count(const hd_config *config)
{
    return hd_ceil_div(config->dram_banks, HD_BANKS_AT_ONCE);
}

bool hd_dram_init(hd_dram *dram, hd_policy_set *policy_set, uint32_t index);

static inline uint32_t hd_dram_room(const hd_dram *dram)
{
    return dram->pool.room;
}

/* Returns a line's bank (`bucket`) and its row there (`round`). */
static inline hd_interleaved hd_dram_place(const hd_config *config, uint32_t line)
{
    return hd_interleave(line >> hd_first_bit(config->dram_row_bytes / HD_LINE_BYTES),
                         config->dram_banks);
}

/* With l2.policy, call this before each hd_dram_enqueue. */
static inline void hd_dram_price_next(hd_dram *dram, hd_cost cost)
{
    if (dram->costs)
        dram->costs[hd_index_pool_peek(&dram->pool)] = cost;
}

/* hd_dram_enqueue's second half, for an entry that has its request. */
bool hd_dram_add_entry(hd_dram *dram, uint16_t index, hd_cycle now);

/* Queues a request; there must be room. Returns true if the request will find its row open. Under a
 * DRAM policy that is not known until the request issues. */
static HD_ALWAYS_INLINE bool hd_dram_enqueue(hd_dram *dram, hd_dram_request request, hd_cycle now)
{
    uint16_t index = hd_index_pool_take(&dram->pool);
    /* Copying the whole would stall the host, whose stores to the parts are still on their way. */
    hd_dram_request *kept = &dram->entries[index].request;
    kept->line = request.line;
    kept->tag = request.tag;
    kept->sectors = request.sectors;
    kept->write = request.write;
    kept->kernel = request.kernel;
    return hd_dram_add_entry(dram, index, now);
}

/* Starts a transfer; call it in cycle next_issue. *done is when a read's data reach the L2, and is
 * never earlier than that of the call before, unless costs add cycles. */
hd_dram_request hd_dram_issue(hd_dram *dram, hd_cycle *done);

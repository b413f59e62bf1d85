/* scoreboard.h: when each of a wave's registers can be used.
 *
 * Entries carry lane masks, so that splits do not wait for each other's writes. In the usual case
 * of a wave with one split, by_lane is false and the written lanes are not kept up to date. */
#pragma once

#include <string.h>

#include "exec/wave.h"
#include "gpu/cu/issue/timing.h"

/* An entry has both bits of HD_UNKNOWN if exactly the first warp's 32 lanes await a load, and only
 * this one if hd_loading_lanes says which do. The usual load thus does not touch that array. */
#define HD_SOME_LOADING (UINT64_C(1) << 63)

typedef struct {
    hd_ready_time *ready; /* by entry; it is unknown while any lane awaits a load */
    uint32_t entries;
    bool by_lane;
    bool uses_loading; /* for host prefetching: some load has needed hd_loading_lanes */
} hd_scoreboard;

static inline size_t hd_scoreboard_bytes(uint32_t entries)
{
    return entries * (sizeof(hd_ready_time) + 2 * sizeof(hd_lanes));
}

/* Two more arrays by entry follow `ready`. Read this one with hd_scoreboard_loading. */
static inline hd_lanes *hd_loading_lanes(const hd_scoreboard *board)
{
    return board->ready + board->entries;
}

/* This one has the lanes to which `ready` applies. */
static inline hd_lanes *hd_written_lanes(const hd_scoreboard *board)
{
    return board->ready + 2 * (size_t)board->entries;
}

static inline void hd_scoreboard_init(hd_scoreboard *board, uint32_t entries, void *memory)
{
    *board = (hd_scoreboard){.ready = memset(memory, 0, entries * sizeof *board->ready),
                             .entries = entries};
}

static inline void hd_scoreboard_set_by_lane(hd_scoreboard *board, bool by_lane)
{
    if (by_lane && !board->by_lane)
        memset(hd_written_lanes(board), 0xff, board->entries * sizeof(hd_lanes));
    board->by_lane = by_lane;
}

/* Like hd_scoreboard_all, for an op whose more_count is 0. */
static HD_ALWAYS_INLINE hd_ready_time hd_scoreboard_inline(const hd_ready_time *ready,
                                                           const hd_timed_op *op)
{
    return hd_max(hd_max(ready[op->waits[0]], ready[op->waits[1]]),
                  hd_max(ready[op->waits[2]], ready[op->waits[3]]));
}

/* Returns when all the registers that the op reads or writes are ready in every lane. */
static HD_ALWAYS_INLINE hd_ready_time hd_scoreboard_all(const hd_scoreboard *board,
                                                        const hd_timed_op *op)
{
    const hd_ready_time *ready = board->ready;
    hd_ready_time time = hd_scoreboard_inline(ready, op);
    if (HD_UNLIKELY(op->more_count)) {
        for (uint32_t i = 0; i < op->more_count; i++)
            time = hd_max(time, ready[op->more_waits[i]]);
    }
    return time;
}

/* Returns the lanes of the entry that await a load. */
static inline hd_lanes hd_scoreboard_loading(const hd_scoreboard *board, uint32_t entry)
{
    hd_ready_time time = board->ready[entry];
    if (!(time & HD_UNKNOWN))
        return 0;
    return (time & HD_UNKNOWN) == HD_SOME_LOADING ? hd_loading_lanes(board)[entry] : UINT32_MAX;
}

/* Returns when the entry is ready in those of the lanes that await no load. */
static HD_ALWAYS_INLINE hd_ready_time hd_scoreboard_known(const hd_scoreboard *board,
                                                          uint32_t entry, hd_lanes lanes)
{
    return board->ready[entry] & (hd_written_lanes(board)[entry] & lanes ? ~HD_UNKNOWN : 0);
}

static inline hd_ready_time hd_scoreboard_check(const hd_scoreboard *board, const hd_timed_op *op,
                                                hd_lanes lanes)
{
    hd_ready_time time = hd_scoreboard_all(board, op);
    if (!board->by_lane)
        return time;
    bool any_loading = time & HD_UNKNOWN;
    time = 0;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < HD_INLINE_WAITS; i++)
        time = hd_max(time, hd_scoreboard_known(board, op->waits[i], lanes));
    hd_lanes loading = 0;
    for (uint32_t i = 0; any_loading && i < HD_INLINE_WAITS; i++)
        loading |= hd_scoreboard_loading(board, op->waits[i]);
    for (uint32_t i = 0; i < op->more_count; i++) {
        time = hd_max(time, hd_scoreboard_known(board, op->more_waits[i], lanes));
        loading |= hd_scoreboard_loading(board, op->more_waits[i]);
    }
    return loading & lanes ? HD_UNKNOWN : time;
}

static inline void hd_scoreboard_write(hd_scoreboard *board, uint32_t entry, hd_lanes lanes,
                                       hd_ready_time time, hd_cycle now)
{
    hd_ready_time earlier = board->ready[entry] & ~HD_UNKNOWN;
    if (board->by_lane)
        hd_written_lanes(board)[entry] =
            lanes | (hd_ready_cycle(earlier) > now ? hd_written_lanes(board)[entry] : 0);
    board->ready[entry] = hd_max(earlier, time) | (board->ready[entry] & HD_UNKNOWN);
}

static inline void hd_scoreboard_begin_load(hd_scoreboard *board, uint32_t entry, hd_lanes lanes)
{
    if (lanes == UINT32_MAX && !(board->ready[entry] & HD_UNKNOWN)) {
        board->ready[entry] |= HD_UNKNOWN;
        return;
    }
    hd_loading_lanes(board)[entry] = hd_scoreboard_loading(board, entry) | lanes;
    board->ready[entry] = (board->ready[entry] & ~HD_UNKNOWN) | HD_SOME_LOADING;
    board->uses_loading = true;
}

static inline void hd_scoreboard_end_load(hd_scoreboard *board, uint32_t entry, hd_lanes lanes)
{
    hd_lanes left = hd_scoreboard_loading(board, entry) & ~lanes;
    if (left)
        hd_loading_lanes(board)[entry] = left;
    board->ready[entry] = (board->ready[entry] & ~HD_UNKNOWN) | (left ? HD_SOME_LOADING : 0);
}

/* Ends the load of some lanes, whose values are ready at `time`. */
static HD_ALWAYS_INLINE void hd_scoreboard_land(hd_scoreboard *board, uint32_t entry,
                                                hd_lanes lanes, hd_ready_time time, hd_cycle now)
{
    hd_ready_time *ready = &board->ready[entry];
    if (HD_LIKELY(lanes == UINT32_MAX && *ready >= HD_UNKNOWN && !board->by_lane)) {
        *ready = hd_max(*ready & ~HD_UNKNOWN, time);
        return;
    }
    hd_scoreboard_end_load(board, entry, lanes);
    hd_scoreboard_write(board, entry, lanes, time, now);
}

/* timetable.h: how a plain CU knows which waves can issue. A byte for each wave says when its
 * operands are ready, and a byte for each pipe when it is free. A few vector instructions thus find
 * all the waves that can issue, or the next cycle in which one can.
 *
 * The bytes only summarise hd_cu_wave.ready and the pipes' times. Code outside the loop of
 * lanes/plain.c changes those, and notes here what it has changed.
 *
 * Waves are in the order of their *places*: all of scheduler 0's, then all of scheduler 1's, and so
 * on. Each 16 places have a copy of their scheduler's pipes, by unit. */
#pragma once

#include "gpu/cu/issue/scheduler.h"
#include "gpu/cu/resident.h"

enum { HD_PLACES_PER_TABLE = 16 };
#define HD_FIRST_PLACES UINT64_C(0x0001000100010001) /* the first place of each table */

/* A byte counts cycles from `origin`, which moves on before the clock is HD_TABLE_SPAN past it. A
 * pipe that is busy for longer than a byte can say is looked at again when it seems free. */
enum { HD_TABLE_SPAN = 128, HD_LATEST_BYTE = 254, HD_NEVER_BYTE = 255 };

typedef struct {
    const hd_timed_op *op; /* the wave's next */
    hd_cu_wave *wave;
} hd_wave_place;

typedef struct {
    _Alignas(HD_HOST_LINE) uint8_t operands[HD_MAX_WAVES];
    uint8_t units[HD_MAX_WAVES]; /* the hd_unit of each wave's next op */
    uint8_t pipes[HD_MAX_WAVES];
    hd_cycle origin;
    uint64_t early;         /* the places that wake early, as in wheel.h */
    uint64_t last;          /* with the usual scheduler: the place at which each last issued */
    uint64_t changed_waves; /* by place */
    uint64_t changed_pipes; /* but for the load-store pipes, whose bytes are set in place: */
    uint64_t load_store;    /* by unit */
    hd_wave_place places[HD_MAX_WAVES];
} hd_timetable;

static inline uint64_t hd_byte_of(const hd_timetable *table, hd_cycle cycle)
{
    return hd_min(hd_max(cycle, table->origin) - table->origin, HD_LATEST_BYTE) +
           (cycle == HD_NEVER);
}

/* Whether so many schedulers can each have whole tables of pipes. */
static inline bool hd_timetable_suits(uint32_t schedulers)
{
    return HD_MAX_WAVES % (HD_PLACES_PER_TABLE * schedulers) == 0;
}

static inline unsigned hd_place_of(unsigned slot, unsigned schedulers)
{
    return slot % schedulers * (HD_MAX_WAVES / schedulers) + slot / schedulers;
}

/* Turns a mask of one scheduler's places, counted from its first, into a mask of slots. */
static HD_ALWAYS_INLINE uint64_t hd_slots_of(uint64_t places, unsigned scheduler, unsigned count)
{
    for (unsigned stride = 1; stride < count; stride *= 2) { /* each pass doubles the gaps */
        places = (places | places << 16) & UINT64_C(0x0000ffff0000ffff);
        places = (places | places << 8) & UINT64_C(0x00ff00ff00ff00ff);
        places = (places | places << 4) & UINT64_C(0x0f0f0f0f0f0f0f0f);
        places = (places | places << 2) & UINT64_C(0x3333333333333333);
        places = (places | places << 1) & UINT64_C(0x5555555555555555);
    }
    return places << scheduler;
}

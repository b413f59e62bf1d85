/* times.h: the bytes of issue/timetable.h, while a loop holds them in the host's registers. */
#pragma once

#include "gpu/cu/issue/issue_op.h"
#include "gpu/cu/issue/lanes/bytes.h"

enum {
    HD_VECTORS = HD_MAX_WAVES / HD_VECTOR_BYTES,
    HD_NO_UNIT = 128 /* its pipe is always free */
};

#define HD_FOR_EACH_VECTOR(i) \
    _Pragma("GCC unroll 4") for (size_t i = 0; (i) < HD_VECTORS; (i)++) /* NOLINT */

typedef struct {
    hd_bytes operands[HD_VECTORS], units[HD_VECTORS], pipes[HD_VECTORS];
    hd_bytes now; /* the current cycle, in every byte */
} hd_times;

static HD_ALWAYS_INLINE hd_times hd_times_load(const hd_timetable *table, hd_cycle now)
{
    hd_bytes others = hd_repeat_eight(hd_low_bits(8 * (size_t)HD_UNIT_SHARED));
    hd_times times = {.now = hd_repeat_byte(now - table->origin)};
    HD_FOR_EACH_VECTOR (i) {
        times.operands[i] = ((const hd_bytes *)table->operands)[i];
        times.units[i] = ((const hd_bytes *)table->units)[i];
        times.pipes[i] =
            (((const hd_bytes *)table->pipes)[i] & others) | hd_repeat_eight(table->load_store);
    }
    return times;
}

static HD_ALWAYS_INLINE void hd_times_save(const hd_times *times, hd_timetable *table)
{
    HD_FOR_EACH_VECTOR (i) {
        ((hd_bytes *)table->operands)[i] = times->operands[i];
        ((hd_bytes *)table->units)[i] = times->units[i];
        ((hd_bytes *)table->pipes)[i] = times->pipes[i];
    }
}

/* Makes `now` the origin of a table that is not in registers. */
static inline void hd_move_origin(hd_issue_unit *issue, hd_cycle now)
{
    hd_timetable *table = &issue->timetable;
    hd_bytes passed = hd_repeat_byte(hd_min(now - table->origin, HD_LATEST_BYTE));
    hd_bytes *const arrays[] = {(hd_bytes *)table->operands, (hd_bytes *)table->pipes};
    for (size_t array = 0; array < HD_COUNT_OF(arrays); array++) {
        HD_FOR_EACH_VECTOR (i) {
            hd_bytes *bytes = &arrays[array][i];
            *bytes = hd_bytes_subtract(*bytes, passed) | (hd_bytes)(*bytes == HD_NEVER_BYTE);
        }
    }
    table->origin = now;
    hd_update_load_store(issue);
}

/* Returns when each wave of one vector can issue. */
static HD_ALWAYS_INLINE hd_bytes hd_times_of(const hd_times *times, size_t i)
{
    return hd_bytes_max(times->operands[i], hd_bytes_look_up(times->pipes[i], times->units[i]));
}

/* Returns the places of the waves that can issue by the time in every byte of `when`. */
static HD_ALWAYS_INLINE uint64_t hd_times_due(const hd_times *times, hd_bytes when)
{
    uint64_t places = 0;
    HD_FOR_EACH_VECTOR (i)
        places |= hd_bytes_at_most(hd_times_of(times, i), when) << i * HD_VECTOR_BYTES;
    return places;
}

/* Returns the first cycle in which a wave may be able to issue, which may have passed. */
static HD_ALWAYS_INLINE hd_cycle hd_times_first(const hd_times *times, const hd_timetable *table)
{
    hd_bytes each[HD_VECTORS];
    HD_FOR_EACH_VECTOR (i)
        each[i] = hd_times_of(times, i);
    uint8_t least = hd_least_byte(each, HD_VECTORS);
    return (table->origin + least) | -(uint64_t)(least == HD_NEVER_BYTE);
}

static HD_ALWAYS_INLINE void hd_set_place(hd_bytes *vectors, size_t place, uint8_t value)
{
#if defined(__AVX512F__)
    *vectors = (hd_bytes)_mm512_mask_set1_epi8((__m512i)*vectors, hd_bit(place), (char)value);
#else /* a mask for any place is a slice of this table */
    static const uint8_t middle[2 * HD_MAX_WAVES] = {[HD_MAX_WAVES] = UINT8_MAX};
    HD_FOR_EACH_VECTOR (i) {
        hd_bytes mask = hd_bytes_at(middle + (HD_MAX_WAVES + i * HD_VECTOR_BYTES) - place);
        vectors[i] = hd_bytes_blend(vectors[i], hd_repeat_byte(value), mask);
    }
#endif
}

/* Notes when the operands of a wave are ready, which is no earlier than the origin. The place must
 * not be among the early ones. */
static HD_ALWAYS_INLINE void hd_times_set_wave(hd_times *times, hd_timetable *table, size_t place,
                                               hd_cycle ready, uint8_t unit, hd_cycle now)
{
    /* One test finds a time that is known, but too far ahead. */
    if (HD_UNLIKELY(!((ready - now - HD_WHEEL_BUCKETS) >> HD_KNOWN_CYCLE_BITS))) {
        table->early |= hd_bit(place);
        ready = now + HD_WHEEL_BUCKETS - 1;
        unit = HD_NO_UNIT;
    }
    hd_set_place(times->operands, place, hd_min(ready - table->origin, HD_NEVER_BYTE));
    hd_set_place(times->units, place, unit);
}

/* Books the pipes that an op takes, for the scheduler that has these places. */
static HD_ALWAYS_INLINE void hd_times_book(hd_times *times, const hd_timed_op *op, size_t first,
                                           size_t width)
{
    hd_bytes free = hd_repeat_eight(op->busy) + times->now;
#if defined(__AVX512F__)
    __m512i pipes = (__m512i)times->pipes[0];
    times->pipes[0] =
        (hd_bytes)_mm512_mask_max_epu8(pipes, hd_low_bits(width) << first, pipes, (__m512i)free);
#else /* as in hd_set_place */
    static const uint8_t middle[2 * HD_MAX_WAVES] = {
        [HD_MAX_WAVES... HD_MAX_WAVES + HD_PLACES_PER_TABLE - 1] = UINT8_MAX};
    for (size_t at = first; at < first + width; at += HD_PLACES_PER_TABLE) {
        HD_FOR_EACH_VECTOR (i) {
            hd_bytes own = hd_bytes_at(middle + (HD_MAX_WAVES + i * HD_VECTOR_BYTES) - at);
            times->pipes[i] = hd_bytes_max(times->pipes[i], free & own);
        }
    }
#endif
}

/* wheel.h: a timing wheel that wakes waves, so that a stalled wave costs nothing per cycle.
 * Its owner must turn it in every cycle that hd_wheel_next names. */
#pragma once

#include "base/bits.h"
#include "base/cycle.h"

enum { HD_WHEEL_BUCKETS = 64 };

typedef struct {
    uint64_t occupied; /* buckets that may hold a wave */
    uint64_t early;    /* waves due beyond the wheel's range, which wake early */
    uint64_t waves[HD_WHEEL_BUCKETS];
} hd_wheel;

/* Schedules a wave, given as its slot's bit, to wake at `due` > now. Returns its bucket. */
static HD_ALWAYS_INLINE uint8_t hd_wheel_add(hd_wheel *wheel, uint64_t wave, hd_cycle now,
                                             hd_cycle due)
{
    if (HD_UNLIKELY(due - now >= HD_WHEEL_BUCKETS)) {
        wheel->early |= wave;
        due = now + HD_WHEEL_BUCKETS - 1;
    }
    uint8_t bucket = due % HD_WHEEL_BUCKETS;
    wheel->waves[bucket] |= wave;
    wheel->occupied |= hd_bit(bucket);
    return bucket;
}

/* Cancels the wave's wake-up. It does no harm if the wave is not in the bucket. */
static inline void hd_wheel_remove(hd_wheel *wheel, uint64_t wave, uint8_t bucket)
{
    wheel->waves[bucket] &= ~wave;
    wheel->early &= ~wave;
}

/* Returns the waves that wake now. */
static HD_ALWAYS_INLINE uint64_t hd_wheel_turn(hd_wheel *wheel, hd_cycle now)
{
    uint64_t woken = wheel->waves[now % HD_WHEEL_BUCKETS];
    wheel->waves[now % HD_WHEEL_BUCKETS] = 0;
    wheel->occupied &= ~hd_bit(now % HD_WHEEL_BUCKETS);
    return woken;
}

/* The first cycle after now in which a wave may wake. */
static HD_ALWAYS_INLINE hd_cycle hd_wheel_next(const hd_wheel *wheel, hd_cycle now)
{
    unsigned turn = (now + 1) % HD_WHEEL_BUCKETS;
    uint64_t ahead = wheel->occupied >> turn | wheel->occupied << (-turn % HD_WHEEL_BUCKETS);
    return ahead ? now + 1 + hd_first_bit(ahead) : HD_NEVER;
}

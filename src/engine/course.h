/* course.h: the course of a launch, or of a run, over time. It has a bounded number of samples:
 * when they run out, every other one goes and the interval doubles. */
#pragma once

#include "base/cycle.h"
#include "power/activity.h"

enum { HD_COURSE_SAMPLES = 256 };

/* Sums up to the cycle. */
typedef struct {
    hd_cycle cycle;
    uint64_t instructions, wave_cycles, l2_bytes, dram_bytes;
    double joules; /* of the whole GPU, had it done nothing else */
} hd_course_sample;

typedef struct {
    uint32_t count; /* the first is at the start, and all zero */
    hd_course_sample samples[HD_COURSE_SAMPLES + 1];
} hd_course;

static inline hd_cycle hd_course_cycles(const hd_course *course)
{
    return course->count ? course->samples[course->count - 1].cycle - course->samples[0].cycle : 0;
}

typedef struct {
    hd_cycle due, interval;
    hd_activity read;       /* at the last sample */
    hd_op_activity typical; /* of the last interval that issued any */
    hd_course course;
} hd_course_keeper;

/* `now` is a boundary, and so is every cycle at which a sample is due. */
void hd_course_start(hd_course_keeper *keeper, const hd_config *config, hd_cycle now);
/* `read` is all that has happened from the start to keeper->due. */
void hd_course_take(hd_course_keeper *keeper, const hd_config *config, const hd_activity *read);
void hd_course_finish(hd_course_keeper *keeper, const hd_config *config, const hd_activity *read,
                      hd_cycle end);

/* What the L2 read, wrote and updated, from a kernel's counters. */
uint64_t hd_l2_bytes(const uint64_t *counters);

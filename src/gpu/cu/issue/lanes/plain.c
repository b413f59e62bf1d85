/* plain.c: the cycle loop of a plain CU, where much of the host's time goes. It visits only cycles
 * in which something happens, and only schedulers that have something to issue. It must give the
 * same results as the simpler loop of detailed.c.
 *
 * Each cycle's picks depend on the last one's ops, so the host is limited by the length of that
 * chain as much as by its instructions. */
#include "gpu/cu/alarms.h"
#include "gpu/cu/issue/lanes/times.h"
#include "gpu/cu/issue/tallies.h"

enum { USUAL_SCHEDULERS = 4 };

/* What tells the copies of the loop apart. In the usual copy all of it is constant. */
typedef struct {
    unsigned schedulers;
    hd_scheduler_kind policy;
    bool is_watched; /* it may have a profile or hooks */
} variant;

static HD_ALWAYS_INLINE bool picks_at_once(variant loop)
{
    return loop.schedulers == USUAL_SCHEDULERS && loop.policy == HD_SCHEDULER_GRR;
}

static HD_NOINLINE void update_pipes(hd_issue_unit *issue)
{
    hd_timetable *table = &issue->timetable;
    HD_FOR_EACH_BIT (pipe, table->changed_pipes) {
        bool is_own = issue->own_pipes >> pipe & 1;
        size_t scheduler = pipe % HD_MAX_SCHEDULERS;
        size_t width = HD_MAX_WAVES / (is_own ? issue->scheduler_count : 1),
               first = scheduler * width;
        hd_cycle free =
            hd_max(issue->pipe_free[pipe],
                   issue->slots_free[scheduler + (is_own ? HD_SCHEDULER_TIME : HD_ZERO_TIME)]);
        for (size_t at = first; at < first + width; at += HD_PLACES_PER_TABLE)
            hd_set_place((hd_bytes *)table->pipes, at + hd_pipe_unit(pipe),
                         hd_byte_of(table, free));
    }
    table->changed_pipes = 0;
    hd_update_load_store(issue);
}

/* Loads the times after code outside this file has run, and brings them up to date. After a
 * fault, it makes this cycle the last before *end. */
static HD_ALWAYS_INLINE hd_times take_changes(hd_cu *cu, hd_cycle now, hd_cycle *end)
{
    hd_issue_unit *issue = &cu->issue;
    hd_timetable *table = &issue->timetable;
    if (HD_UNLIKELY(cu->effects.fault.status))
        *end = now;
    if (HD_UNLIKELY(table->changed_pipes))
        update_pipes(issue);
    hd_times times = hd_times_load(table, now);
    table->early &= ~table->changed_waves;
    HD_FOR_EACH_BIT (place, table->changed_waves) {
        const hd_wave_place *changed = &table->places[place];
        hd_times_set_wave(&times, table, place, hd_max(hd_ready_cycle(changed->wave->ready), now),
                          hd_pipe_unit(changed->op->pipe), now);
    }
    table->changed_waves = 0;
    return times;
}

/* Returns the first place of each table that has any of `places`. */
static HD_ALWAYS_INLINE uint64_t tables_with(uint64_t places)
{
    const uint64_t lower = HD_FIRST_PLACES * hd_low_bits(HD_PLACES_PER_TABLE - 1);
    return (((places & lower) + lower) | places) >> (HD_PLACES_PER_TABLE - 1) & HD_FIRST_PLACES;
}

static HD_ALWAYS_INLINE uint64_t whole_tables(uint64_t firsts)
{
    return (firsts << HD_PLACES_PER_TABLE) - firsts;
}

/* Returns the place that each scheduler picks of those that are due. */
static HD_ALWAYS_INLINE uint64_t pick(const hd_issue_unit *issue, uint64_t due, variant loop)
{
    if (picks_at_once(loop)) { /* hd_pick, in the four quarters of a word */
        uint64_t preferred = due & ~(issue->timetable.last - HD_FIRST_PLACES);
        uint64_t able = preferred | (due & ~whole_tables(tables_with(preferred)));
        return able & ~(able - tables_with(due));
    }
    uint64_t picks = 0;
    for (size_t width = HD_MAX_WAVES / loop.schedulers; due;) {
        size_t first = hd_first_bit(due) & -width, scheduler = first / width;
        uint64_t able = due & hd_low_bits(width) << first;
        unsigned slot = hd_pick(loop.policy, &issue->schedulers[scheduler], &issue->ages,
                                hd_slots_of(able >> first, scheduler, loop.schedulers));
        picks |= hd_bit(first + slot / loop.schedulers);
        due &= ~able;
    }
    return picks;
}

/* Has the schedulers remember that they have issued these picks. */
static HD_ALWAYS_INLINE void remember(hd_issue_unit *issue, uint64_t picks, variant loop)
{
    if (picks_at_once(loop))
        issue->timetable.last = picks | (issue->timetable.last & ~whole_tables(tables_with(picks)));
}

typedef enum { ISSUED_ALONE, ISSUED_WITH_EFFECTS, PIPE_WAS_BUSY } outcome;

/* Issues a wave's next op. Unless it returns ISSUED_ALONE, it has saved the times. */
static HD_ALWAYS_INLINE outcome issue_one(hd_cu *cu, hd_times *times, size_t place, hd_cycle now,
                                          variant loop)
{
    hd_issue_unit *issue = &cu->issue;
    hd_timetable *table = &issue->timetable;
    size_t width = HD_MAX_WAVES / loop.schedulers, scheduler = place / width;
    hd_cu_wave *wave = table->places[place].wave;
    const hd_timed_op *op = table->places[place].op;
    size_t pipe = op->pipe + (scheduler & op->scheduler_mask);
    hd_cycle *slots_free = issue->slots_free + scheduler;
    hd_cycle free = hd_max(issue->pipe_free[pipe], slots_free[op->slots_read]);
    if (HD_UNLIKELY(free > now)) {
        table->changed_pipes |= hd_bit(pipe);
        hd_times_save(times, table);
        return PIPE_WAS_BUSY;
    }
    if (!picks_at_once(loop))
        issue->schedulers[scheduler].last = hd_bit(wave->wave.slot);
    if (loop.is_watched && cu->hooks)
        hd_cu_observe_issue(cu, wave, wave->next);
    hd_op_tally *own = loop.is_watched && cu->profile ? hd_tally_issue(cu, wave, op, free) : NULL;
    hd_times_book(times, op, place & -width, width);
    issue->pipe_free[pipe] = now + op->interval;
    if (HD_UNLIKELY(!op->pure)) {
        hd_times_save(times, table);
        hd_tally_counters(own, wave->counters, -1);
        hd_issue_impure(cu, wave, op, free, false);
        hd_tally_counters(own, wave->counters, 1);
        return ISSUED_WITH_EFFECTS;
    }
    slots_free[op->slots_written] = now + op->wave_cycles;
    hd_ready_time ready = 0;
    if (HD_UNLIKELY(!hd_issue_pure(wave, op, free, now, false, &ready))) {
        hd_times_save(times, table);
        hd_cu_end_pure(cu, wave, op);
        return ISSUED_WITH_EFFECTS;
    }
    table->places[place].op = op + 1;
    hd_times_set_wave(times, table, place, hd_ready_cycle(ready), op->next_unit, now);
    return ISSUED_ALONE;
}

static HD_ALWAYS_INLINE uint64_t rotate_right(uint64_t bits, size_t count)
{
    return bits >> count % HD_MAX_WAVES | bits << -count % HD_MAX_WAVES;
}

/* Lets each scheduler issue one of the waves that are due, starting with first_scheduler. `turns`
 * is rotated so that its places come first. */
static HD_ALWAYS_INLINE void issue_cycle(hd_cu *cu, hd_times *times, uint64_t due, hd_cycle now,
                                         hd_cycle *end, variant loop)
{
    hd_issue_unit *issue = &cu->issue;
    size_t width = HD_MAX_WAVES / loop.schedulers, rotation = issue->first_scheduler * width;
    uint64_t picks = pick(issue, due, loop), turns = rotate_right(picks, rotation);
    do {
        size_t turn = hd_first_bit(turns);
        outcome result = issue_one(cu, times, (turn + rotation) % HD_MAX_WAVES, now, loop);
        turns &= turns - 1;
        if (HD_LIKELY(result == ISSUED_ALONE))
            continue;
        /* That may have changed who is due. If so, the schedulers that are left pick again. */
        *times = take_changes(cu, now, end);
        uint64_t left = result == PIPE_WAS_BUSY ? UINT64_MAX : ~hd_low_bits(width);
        left = rotate_right(left << (turn & -width), -rotation);
        uint64_t still_due = hd_times_due(times, times->now) & left;
        if (HD_UNLIKELY(still_due != (due & left))) {
            due = still_due;
            uint64_t others = pick(issue, due, loop);
            picks = (picks & ~left) | others;
            turns = rotate_right(others, rotation);
        }
    } while (turns);
    remember(issue, picks, loop);
}

static HD_NOINLINE void wake_early(hd_cu *cu, uint64_t places)
{
    uint64_t slots = 0;
    HD_FOR_EACH_BIT (place, places)
        slots |= hd_bit(cu->issue.timetable.places[place].wave->wave.slot);
    HD_FOR_EACH_BIT (slot, slots)
        hd_issue_reschedule(cu, cu->waves[slot]);
}

/* Runs the events of the cycles before `end`, in which no wave is due, until one of them changes
 * that. The first is in this cycle. Returns the cycle of the last. */
static HD_ALWAYS_INLINE hd_cycle run_events(hd_cu *cu, hd_cycle now, hd_cycle end)
{
    const hd_timetable *table = &cu->issue.timetable;
    for (uint64_t load_store = table->load_store;; now = cu->now = cu->next_event) {
        hd_cu_run_events(cu, now);
        if ((cu->next_event >= end) | table->changed_waves | table->changed_pipes |
            (table->load_store ^ load_store) | cu->effects.fault.status)
            return now;
    }
}

/* Simulates from `now`, which is in the table's span, to before `end`, which is no later than the
 * span's end. Returns the next cycle with work. */
static HD_ALWAYS_INLINE hd_cycle run_span(hd_cu *cu, hd_cycle now, hd_cycle end, variant loop)
{
    hd_timetable *table = &cu->issue.timetable;
    hd_times times = hd_times_load(table, now);
    do {
        uint64_t due = hd_times_due(&times, times.now);
        if (!due || cu->next_event <= now || HD_UNLIKELY(due & table->early)) {
            hd_cycle first = hd_max(hd_times_first(&times, table), now);
            now = hd_min(first, cu->next_event);
            if (now >= end)
                break;
            times.now = hd_repeat_byte(now - table->origin);
            due = hd_times_due(&times, times.now);
            if (cu->next_event <= now || HD_UNLIKELY(due & table->early)) {
                cu->now = now;
                hd_times_save(&times, table);
                if (HD_UNLIKELY(due & table->early))
                    wake_early(cu, due & table->early);
                if (cu->next_event <= now)
                    now = run_events(cu, now, hd_min(first, end));
                times = take_changes(cu, now, &end);
                due = hd_times_due(&times, times.now);
            }
        }
        cu->now = now;
        if (due)
            issue_cycle(cu, &times, due, now, &end, loop);
        now++;
        times.now += 1;
    } while (now < end);
    hd_times_save(&times, table);
    cu->issue.awake = hd_times_due(&times, hd_repeat_byte(HD_LATEST_BYTE));
    return hd_max(hd_min(hd_times_first(&times, table), cu->next_event), now);
}

static HD_NOINLINE hd_cycle HD_SIMD(run_usual_span)(hd_cu *cu, hd_cycle now, hd_cycle end)
{
    return run_span(cu, now, end, (variant){USUAL_SCHEDULERS, HD_SCHEDULER_GRR, false});
}

static HD_NOINLINE hd_cycle HD_SIMD(run_unusual_span)(hd_cu *cu, hd_cycle now, hd_cycle end)
{
    const hd_issue_unit *issue = &cu->issue;
    if (issue->scheduler_count != USUAL_SCHEDULERS)
        return run_span(cu, now, end, (variant){issue->scheduler_count, issue->policy, true});
    if (issue->policy == HD_SCHEDULER_GRR)
        return run_span(cu, now, end, (variant){USUAL_SCHEDULERS, HD_SCHEDULER_GRR, true});
    return run_span(cu, now, end, (variant){USUAL_SCHEDULERS, issue->policy, true});
}

hd_cycle HD_SIMD(hd_plain_cycles)(hd_cu *cu, hd_cycle now, hd_cycle end)
{
    hd_issue_unit *issue = &cu->issue;
    if (HD_UNLIKELY(issue->timetable.changed_waves)) { /* by the host, at a boundary */
        hd_move_origin(issue, cu->now);
        hd_times times = take_changes(cu, cu->now, &end);
        hd_times_save(&times, &issue->timetable);
    }
    bool is_usual = picks_at_once((variant){issue->scheduler_count, issue->policy, false}) &&
                    !cu->profile && !cu->hooks;
    while (now < end && HD_LIKELY(!cu->effects.fault.status)) {
        hd_move_origin(issue, now);
        hd_cycle span_end = hd_min(end, now + HD_TABLE_SPAN);
        now = is_usual ? HD_SIMD(run_usual_span)(cu, now, span_end)
                       : HD_SIMD(run_unusual_span)(cu, now, span_end);
    }
    return now;
}

/* plain.c: the cycle loop of a plain CU, where most of the host's time goes. It visits only cycles
 * in which something can happen, and only schedulers that may have something to issue. It must give
 * the same results as the simpler loop of detailed.c. */
#include "gpu/cu/alarms.h"
#include "gpu/cu/tallies.h"

enum { USUAL_SCHEDULERS = 4 };

/* The ready waves that are not held, and do not wait for the load-store pipe. */
static HD_ALWAYS_INLINE uint64_t candidate_waves(const hd_issue_unit *issue, hd_cycle now)
{
    uint64_t shut_out = issue->held;
    shut_out |= issue->wants[HD_UNIT_GLOBAL] &
                -(uint64_t)(issue->pipe_free[hd_first_pipe(HD_UNIT_GLOBAL)] > now);
    shut_out |= issue->wants[HD_UNIT_SHARED] &
                -(uint64_t)(issue->pipe_free[hd_first_pipe(HD_UNIT_SHARED)] > now);
    return issue->ready & ~shut_out;
}

/* Returns a bit for each scheduler that owns any of the waves. The bits appear twice in a row, so
 * that a run of `count` bits can start at any scheduler. */
static HD_ALWAYS_INLINE uint32_t turns_of(const hd_cu *cu, uint64_t waves, unsigned count)
{
    uint32_t turns = 0;
    if (count == USUAL_SCHEDULERS) {
        turns = (uint32_t)(waves | waves >> 32);
        turns |= turns >> 16;
        turns |= turns >> 8;
        turns = (turns | turns >> 4) & hd_low_bits(USUAL_SCHEDULERS);
    } else {
        for (unsigned index = 0; index < count; index++)
            turns |= (uint32_t)((waves & cu->issue.schedulers[index].waves) != 0) << index;
    }
    return turns | turns << count;
}

/* Removes from `able` the waves that want this pipe, which is busy, and returns the rest. */
static HD_ALWAYS_INLINE uint64_t pass_over(hd_cu *cu, uint64_t able, size_t pipe, hd_cycle free, hd_cycle now)
{
    uint64_t rivals = able & cu->issue.wants[pipe / HD_MAX_SCHEDULERS];
    if (pipe < hd_first_pipe(HD_UNIT_SHARED))
        hd_hold_waves(cu, rivals, now, free - now);
    return able & ~rivals;
}

/* Lets each scheduler issue one of the candidates, starting with first_scheduler. */
static HD_ALWAYS_INLINE void issue_cycle(hd_cu *cu, hd_cycle now, uint64_t candidates,
                                         unsigned count, hd_scheduler_kind policy, bool profiled)
{
    uint32_t round = (uint32_t)hd_low_bits(count) << cu->issue.first_scheduler;
    for (uint32_t turns = turns_of(cu, candidates, count) & round; turns;) {
        size_t turn = hd_first_bit(turns);
        hd_scheduler *scheduler = &cu->issue.schedulers[turn % count];
        uint64_t able = candidates & scheduler->waves;
        turns &= turns - 1;
        size_t slot = 0, pipe = 0;
        hd_cycle free = 0;
        do {
            slot = hd_pick(policy, scheduler, &cu->issue.ages, able);
            pipe = cu->issue.pipe_of[slot];
            free = hd_pipe_free(&cu->issue, pipe);
        } while (HD_UNLIKELY(free > now) && (able = pass_over(cu, able, pipe, free, now)));
        if (HD_UNLIKELY(!able))
            continue;
        scheduler->last = hd_bit(slot);
        if (HD_UNLIKELY(!hd_issue_tallied(cu, slot, pipe, free, now, false, profiled))) {
            candidates = candidate_waves(&cu->issue, now);
            turns = turns_of(cu, candidates, count) & round & ~1U << turn;
        }
    }
}

/* Returns the earliest cycle at which the pipe of any ready wave is free. */
static hd_cycle first_free_pipe(const hd_cu *cu)
{
    hd_cycle first = HD_NEVER;
    for (uint64_t waves = cu->issue.ready; waves;) {
        unsigned slot = hd_first_bit(waves), pipe = cu->issue.pipe_of[slot];
        uint64_t alike = cu->issue.wants[hd_pipe_unit(pipe)];
        first = hd_min(first, hd_pipe_free(&cu->issue, pipe));
        if (hd_pipe_unit(pipe) < HD_UNIT_SHARED)
            alike &= cu->issue.schedulers[slot % cu->issue.scheduler_count].waves;
        waves &= ~alike;
    }
    return first;
}

/* Simulates the cycles before `end`, with `count` schedulers. Returns the next cycle with work. */
static HD_ALWAYS_INLINE hd_cycle run_cycles(hd_cu *cu, hd_cycle now, hd_cycle end, unsigned count,
                                            hd_scheduler_kind policy, bool profiled)
{
    hd_issue_unit *issue = &cu->issue;
    issue->held = 0;
    while (now < end && HD_LIKELY(!cu->effects.fault.status)) {
        cu->now = now;
        issue->held &= ~issue->releases[now % HD_HOLD_CYCLES];
        issue->releases[now % HD_HOLD_CYCLES] = 0;
        hd_wake_waves(cu, now);
        if (cu->next_event <= now)
            hd_cu_run_events(cu, now);
        uint64_t candidates = candidate_waves(issue, now);
        if (candidates)
            issue_cycle(cu, now, candidates, count, policy, profiled);
        if (issue->ready &
            (candidates ? UINT64_MAX : issue->releases[(now + 1) % HD_HOLD_CYCLES])) {
            now++;
            continue;
        }
        hd_cycle next = hd_min(cu->next_event, hd_wheel_next(&issue->wheel, now));
        if (issue->ready && next > now + 1)
            next = hd_min(next, hd_max(first_free_pipe(cu), now + 1));
        issue->held = next == now + 1 ? issue->held : 0; /* releases may be skipped */
        now = next;
    }
    return now;
}

static HD_NOINLINE hd_cycle run_profiled_cycles(hd_cu *cu, hd_cycle now, hd_cycle end)
{
    hd_cu_profile_host_prefetch(cu);
    return cu->issue.scheduler_count == USUAL_SCHEDULERS
               ? run_cycles(cu, now, end, USUAL_SCHEDULERS, cu->issue.policy, true)
               : run_cycles(cu, now, end, cu->issue.scheduler_count, cu->issue.policy, true);
}

static HD_NOINLINE hd_cycle run_unusual_cycles(hd_cu *cu, hd_cycle now, hd_cycle end)
{
    if (cu->profile)
        return run_profiled_cycles(cu, now, end);
    return cu->issue.scheduler_count == USUAL_SCHEDULERS
               ? run_cycles(cu, now, end, USUAL_SCHEDULERS, cu->issue.policy, false)
               : run_cycles(cu, now, end, cu->issue.scheduler_count, cu->issue.policy, false);
}

hd_cycle hd_cu_step(hd_cu *cu, hd_cycle end, hd_outbox *outbox, hd_arena *arena)
{
    cu->outbox = outbox;
    cu->arena = arena;
    hd_cu_find_next_event(cu);
    hd_cycle now = hd_min(cu->next, cu->next_event);
    cu->next = cu->issue.scheduler_count == USUAL_SCHEDULERS &&
                       cu->issue.policy == HD_SCHEDULER_GRR && !cu->profile
                   ? run_cycles(cu, now, end, USUAL_SCHEDULERS, HD_SCHEDULER_GRR, false)
                   : run_unusual_cycles(cu, now, end);
    return hd_cu_report_fault(cu) ? HD_NEVER : cu->next;
}

/* detailed.c: the cycle loop of detailed CUs. Those that share an instruction cache or a TLB affect
 * each other sooner than any message could, so they go through each cycle together, in order. */
#include "gpu/cu/alarms.h"
#include "gpu/cu/blocks.h"
#include "gpu/cu/fetch/fetch.h"
#include "gpu/cu/issue/issue_op.h"

uint32_t hd_tpc_cus(const hd_config *config)
{
    if (!hd_is_detailed(config))
        return !hd_timetable_suits(config->cu_schedulers);
    return hd_max(config->fetch_mode ? config->fetch_cus : 1,
                  config->tlb_mode ? config->tlb_l1_cus : 1);
}

/* Lets each scheduler issue. Returns the next cycle in which a wave that is ready now might. */
static hd_cycle issue_by_turns(hd_cu *cu, hd_cycle now)
{
    hd_cycle retry = HD_NEVER;
    unsigned index = cu->issue.first_scheduler;
    for (unsigned left = cu->issue.scheduler_count; left; left--) {
        hd_scheduler *scheduler = &cu->issue.schedulers[index];
        index = index + 1 < cu->issue.scheduler_count ? index + 1 : 0;
        for (uint64_t ready = cu->issue.ready & scheduler->waves; ready;) {
            unsigned slot = hd_cu_pick(cu, scheduler, ready);
            if (slot == HD_MAX_WAVES) {
                retry = hd_min(retry, cu->issue.retry);
                break;
            }
            unsigned pipe = cu->issue.pipe_of[slot];
            if (cu->issue.pipe_free[pipe] <= now) {
                scheduler->last = hd_bit(slot);
                hd_issue_primary(cu, slot, pipe, now);
                retry = now + 1;
                break;
            }
            retry = hd_min(retry, cu->issue.pipe_free[pipe]);
            ready &= ~cu->issue.wants[hd_pipe_unit(pipe)];
        }
    }
    return cu->issue.ready ? retry : HD_NEVER;
}

static hd_cycle issue(hd_cu *cu, hd_cycle now)
{
    return cu->config->cu_issue_period ? hd_cu_issue_by_slots(cu) : issue_by_turns(cu, now);
}

/* Like hd_wake_waves. Only a reschedule changes when a wave of AMD code is ready, so one that wakes
 * early can sleep on without one. */
static HD_ALWAYS_INLINE void wake_waves(hd_cu *cu, hd_cycle now)
{
    hd_wheel *wheel = &cu->issue.wheel;
    HD_FOR_EACH_BIT (slot, wheel->waves[now % HD_WHEEL_BUCKETS] & wheel->early) {
        hd_cu_wave *wave = cu->waves[slot];
        if (!wave->ops->is_amd)
            continue;
        hd_wheel_remove(wheel, hd_bit(slot), wave->bucket);
        wave->bucket = hd_wheel_add(wheel, hd_bit(slot), now, hd_ready_cycle(wave->ready));
    }
    hd_wake_waves(cu, now);
}

static void run_cycle(hd_cu *cu, hd_cycle now)
{
    wake_waves(cu, now);
    if (cu->next_event <= now)
        hd_cu_run_events(cu, now);
    if (hd_lsu_next_event(cu) <= now)
        hd_lsu_step(cu);
    hd_cycle next = cu->issue.ready ? issue(cu, now) : HD_NEVER;
    if (hd_fetch_is_wanted(cu)) {
        hd_fetch_step(cu);
        next = hd_fetch_is_wanted(cu) ? now + 1 : next;
    }
    if (hd_blocks_releasing(cu))
        next = hd_min(next, hd_blocks_step(cu));
    next = hd_min(next, hd_min(cu->next_event, hd_lsu_next_event(cu)));
    cu->next = hd_min(next, hd_wheel_next(&cu->issue.wheel, now));
}

void hd_tpc_step(hd_cu *const *cus, uint32_t count, hd_cycle end, hd_outbox *outbox,
                 hd_arena *arena, hd_cycle *next)
{
    hd_cycle now = HD_NEVER;
    for (uint32_t i = 0; i < count; i++) {
        hd_cu *cu = cus[i];
        cu->outbox = outbox;
        cu->arena = arena;
        hd_cu_find_next_event(cu);
        cu->next = cu->effects.fault.status ? HD_NEVER : hd_min(cu->next, cu->next_event);
        now = hd_min(now, cu->next);
    }
    while (now < end) {
        for (uint32_t i = 0; i < count; i++)
            cus[i]->now = now;
        for (uint32_t i = 0; i < count; i++) {
            if (cus[i]->next == now)
                run_cycle(cus[i], now);
        }
        now = HD_NEVER;
        for (uint32_t i = 0; i < count; i++) {
            if (hd_cu_report_fault(cus[i]))
                cus[i]->next = HD_NEVER;
            now = hd_min(now, cus[i]->next);
        }
    }
    for (uint32_t i = 0; i < count; i++)
        next[i] = cus[i]->next;
}

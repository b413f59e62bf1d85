/* watchdog.c: finds deadlocks by proof, not by time-out: every lane is blocked, or has gone round a
 * wait loop with no byte of memory changing, and no copy or block is on its way. A kernel that is
 * merely slow is never stopped. */
#include "engine/state.h"

enum {
    FEWEST_HOPS = 64,  /* between looks, so that looking costs little */
    STUCK_LOOKS = 2,   /* in a row */
    POLLED_LOOKS = 64, /* a host that polls may mean to set the flag itself */
};

static void plan_next_look(hd_sim *sim)
{
    hd_cycle interval =
        hd_max(sim->config.gpu_watchdog_cycles, (hd_cycle)FEWEST_HOPS * sim->config.icnt_latency);
    sim->watchdog.next_look =
        sim->config.gpu_watchdog_cycles ? hd_next_boundary(sim, sim->now + interval) : HD_NEVER;
}

void hd_watchdog_reset(hd_sim *sim)
{
    sim->watchdog.stuck_looks = 0;
    plan_next_look(sim);
}

bool hd_watchdog_finds_deadlock(hd_sim *sim, bool polling)
{
    hd_gpu *gpu = &sim->gpu;
    bool changed = sim->watchdog.host_wrote || sim->forwarding.changed;
    sim->watchdog.host_wrote = sim->forwarding.changed = false;
    for (uint32_t slice = 0; slice < sim->config.l2_slices; slice++)
        changed |= hd_slice_changed(gpu->slices[slice]);

    bool stuck = !changed && sim->commands_due == HD_NEVER && gpu->dispatcher.next == HD_NEVER;
    bool occupied = sim->forwarding.running;
    stuck &= hd_forward_is_stuck(sim, changed);
    for (uint32_t cu = 0; cu < sim->config.gpu_cus; cu++) {
        hd_cu_outlook outlook = hd_cu_look(gpu->cus[cu], changed);
        stuck &= outlook != HD_CU_MOVING;
        occupied |= outlook == HD_CU_STUCK;
    }
    sim->watchdog.stuck_looks = stuck && occupied ? sim->watchdog.stuck_looks + 1 : 0;
    plan_next_look(sim);
    return sim->watchdog.stuck_looks >= (polling ? POLLED_LOOKS : STUCK_LOOKS);
}

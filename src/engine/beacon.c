#include "engine/beacon.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SPINS = 400, YIELDS = 500 }; /* about 10 and 300 microseconds */

void hd_beacon_set(hd_beacon *beacon, uint32_t value)
{
    atomic_store(&beacon->value, value);
    if (atomic_load(&beacon->sleepers))
        syscall(SYS_futex, &beacon->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

uint32_t hd_beacon_outwait(hd_beacon *beacon, uint32_t value, hd_wait_style style)
{
    const unsigned first_tries[] = {
        [HD_WAIT_SPIN] = 0, [HD_WAIT_YIELD] = SPINS, [HD_WAIT_SLEEP] = SPINS + YIELDS};
    for (unsigned tries = first_tries[style];; tries++) {
        uint32_t seen = atomic_load(&beacon->value);
        if (seen != value)
            return seen;
        if (tries < SPINS) {
            relax();
        } else if (tries < SPINS + YIELDS) {
            sched_yield();
        } else {
            atomic_fetch_add(&beacon->sleepers, 1);
            syscall(SYS_futex, &beacon->value, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
            atomic_fetch_sub(&beacon->sleepers, 1);
        }
    }
}

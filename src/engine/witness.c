#include "engine/witness.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/pages.h"
#include "engine/beacon.h"
#include "engine/team.h"

/* A longer one is another process's turn on that core alone. */
enum { SHORTEST_STOP_NS = 5000, LONGEST_STOP_NS = 200000 };
enum { PAUSES = 16 }; /* between looks */

struct hd_witness {
    _Alignas(HD_HOST_LINE) _Atomic uint64_t stopped;
    atomic_bool dismissed;
    pthread_t thread;
};

static void *watch(void *argument)
{
    hd_witness *witness = argument;
    for (uint64_t before = hd_host_nanoseconds(), now; !witness->dismissed; before = now) {
        for (uint32_t i = 0; i < PAUSES; i++)
            hd_relax();
        now = hd_host_nanoseconds();
        if (now - before >= SHORTEST_STOP_NS && now - before <= LONGEST_STOP_NS)
            witness->stopped += now - before;
    }
    return NULL;
}

hd_witness *hd_witness_create(void)
{
    hd_witness *witness = hd_usable_cpus() > 1 ? hd_zeroed_lines(sizeof *witness) : NULL;
    if (!witness)
        return NULL;
    if (hd_start_thread(&witness->thread, watch, witness, NULL))
        return witness;
    free(witness);
    return NULL;
}

void hd_witness_destroy(hd_witness *witness)
{
    if (!witness)
        return;
    witness->dismissed = true;
    pthread_join(witness->thread, NULL);
    free(witness);
}

uint64_t hd_witness_take(hd_witness *witness)
{
    return witness && witness->stopped ? atomic_exchange(&witness->stopped, 0) : 0;
}

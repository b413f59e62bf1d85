/* fingerprint.h: hashes of each owner's state, which show where two simulations part. They are
 * taken from outside, while the GPU stands still, so a run that takes none pays nothing. */
#pragma once

#include "engine/state.h"

/* Owners are numbered: the CUs, the slices, and the serial stage. */
static inline uint32_t hd_owner_count(const hd_sim *sim)
{
    return sim->config.gpu_cus + sim->config.l2_slices + 1;
}

typedef struct {
    char text[32];
} hd_owner_name;

hd_owner_name hd_name_owner(const hd_sim *sim, uint32_t owner);

/* Of what the owner has counted, and a slice stored, for the running kernels. It costs little. */
uint64_t hd_owner_tally(const hd_sim *sim, uint32_t owner);

/* Follows each owner's share of each kernel, registers and tags included. */
typedef struct {
    FILE *out;
    uint64_t *last; /* by owner and kernel slot; the caller frees it */
} hd_state_log;

/* Writes the first line. False on no memory. */
bool hd_state_log_start(hd_state_log *log, const hd_sim *sim, FILE *out);
/* Writes a line for each share that has changed. `cycle` is the last one simulated. */
void hd_state_log_add(hd_state_log *log, const hd_sim *sim, hd_cycle cycle);

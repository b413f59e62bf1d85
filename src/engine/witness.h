/* witness.h: a thread on another core that only watches the clock. Timer ticks and a hypervisor
 * stop all cores at once, so they cost many threads the same share of their time as they cost one;
 * but in one thread's times they look like work that the others would wait for. The witness tells a
 * projection which is which. */
#pragma once

#include <stdint.h>

typedef struct hd_witness hd_witness;

/* NULL if there is no second CPU, or on failure. The other two take NULL. */
hd_witness *hd_witness_create(void);
void hd_witness_destroy(hd_witness *witness);

/* The nanoseconds for which it has been stopped briefly since the last call. */
uint64_t hd_witness_take(hd_witness *witness);

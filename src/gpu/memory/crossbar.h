/* crossbar.h: the interconnect from the CUs to the slices, which is resolved serially. It orders
 * the CUs' messages by arrival and then by a priority that rotates with the cycle, and passes each
 * request to its slice's port. It reads only headers. Threads: one at a time. */
#pragma once

#include "msg/fabric.h"

typedef struct {
    const hd_fabric *fabric;
    hd_set senders;      /* CUs whose request rings may hold messages */
    hd_cycle *port_free; /* by slice */
    hd_message *buckets; /* for each cycle of a window, room for a message from each CU */
    uint32_t *bucket_sizes;
    hd_request_batch *batches; /* by slice; empty between steps */
    uint32_t buffer;           /* which part of fabric->forwarded is filled next */
    /* After a step: the messages for the dispatcher, in order. */
    hd_message *completions;
    uint32_t completion_count;
} hd_crossbar;

bool hd_crossbar_init(hd_crossbar *crossbar, const hd_fabric *fabric, hd_arena *arena);

/* Routes the messages that arrive in the window [start, end); none may arrive earlier. `senders`
 * are the CUs that have sent since the last step. Returns the next arrival that it knows of. */
hd_cycle hd_crossbar_step(hd_crossbar *crossbar, hd_cycle start, hd_cycle end,
                          const hd_set *senders, hd_outbox *outbox);

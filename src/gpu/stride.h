/* stride.h: how a few threads step each CU through two or three windows at once.
 *
 * A request takes L cycles to the crossbar, L more to its slice and L back, so nothing that a CU
 * does can come back to it within 3 L. Stepping the stages in the order of that journey gives the
 * same results as three windows, and brings a CU's state into the host's caches once, not three
 * times. But the other threads are idle while the serial stage runs, so many do better without.
 * Threads: only the leader may call in, and only at a boundary. */
#pragma once

#include "gpu/gpu.h"

enum { HD_SHORTEST_STRIDE = 2, HD_LONGEST_STRIDE = 3, HD_MOST_STRIDING_THREADS = 4 };

/* Takes strides from the boundary `start`, through at most `most_windows`, with the threads that
 * the workers have planned. Returns the boundary reached. It stops, and sets *after_fault, as
 * hd_gpu_advance_freely does. */
hd_cycle hd_gpu_stride(hd_gpu *gpu, hd_workers *workers, hd_cycle start, uint32_t most_windows,
                       uint32_t *after_fault);

/* window.c: moves the packets that CUs have sent to CUs into their inboxes. It adds the receivers
 * to *receivers, which may have members already. */
void hd_gpu_forward_to_peers(const hd_gpu *gpu, hd_window_output *output, hd_set *receivers);

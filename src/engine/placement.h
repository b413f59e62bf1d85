/* placement.h: which CPU each thread gets, inside the set that the process was given. */
#pragma once

#include <stdint.h>

#include "base/cpus.h"
#include "heddle/error.h"

typedef struct hd_placement hd_placement;

/* Plans for the calling thread's CPUs: whole cores first, then their sibling threads. The caller
 * owns the result. Returns NULL on failure. */
hd_placement *hd_placement_create(hd_error *err);
void hd_placement_destroy(hd_placement *placement); /* NULL is allowed */

/* Pins the calling thread. Past the last CPU the plan starts again. Any thread may call it. */
void hd_placement_bind(const hd_placement *placement, uint32_t thread);

/* The calling thread's CPUs, as the kernel reports them: "0-3,8". The caller frees it. NULL on
 * failure. */
char *hd_describe_binding(void);

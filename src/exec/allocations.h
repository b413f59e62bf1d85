/* allocations.h: which global addresses exist. It changes only while the GPU stands still, so any
 * thread may read it. */
#pragma once

#include "base/array.h"
#include "heddle/heddle.h"

typedef struct {
    hd_allocation block;
    const char *name;      /* of a module's variable, else NULL */
    uint64_t host_address; /* of mapped memory, as the program knew it */
    bool exposed;          /* a recorder scans it */
} hd_named_allocation;

typedef struct {
    HD_ARRAY(hd_named_allocation) sorted; /* by address */
    uint64_t
        granule;    /* an access may touch any aligned stretch this long that is partly allocated */
    uint64_t frees; /* so far; what was looked up before a free is out of date */
} hd_allocations;

/* Addresses in [first, end). */
typedef struct {
    uint64_t first, end;
} hd_range;

/* How many allocations start at or below the address. */
size_t hd_allocations_rank(const hd_allocations *table, uint64_t address);

/* Returns false on no memory. */
bool hd_allocations_add(hd_allocations *table, hd_named_allocation added);

/* Returns false if no allocation starts at the address. */
bool hd_allocations_remove(hd_allocations *table, uint64_t address, hd_allocation *removed);

/* The allocation that holds the address, or NULL. */
const hd_named_allocation *hd_allocations_find(const hd_allocations *table, uint64_t address);

/* The one that holds it or else lies closest, or NULL if there is none. */
const hd_named_allocation *hd_allocations_nearest(const hd_allocations *table, uint64_t address);

/* The global address of a host address that is in mapped memory. Any other is returned as it is. */
uint64_t hd_allocations_from_host(const hd_allocations *table, uint64_t address);

/* A range around the address that kernels may access; empty if they may not access the address. */
hd_range hd_allocations_reach(const hd_allocations *table, uint64_t address);

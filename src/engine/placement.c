#include "engine/placement.h"

#include <hwloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/error.h"

enum { MOST_CPUS = 8192 };

struct hd_placement {
    hwloc_topology_t topology;
    uint32_t count;
    hwloc_obj_t cpus[];
};

/* This needs no topology, which takes milliseconds to load. NULL on failure. */
static hwloc_bitmap_t own_cpus(void)
{
    unsigned long words[MOST_CPUS / (8 * sizeof(unsigned long))] = {0};
    if (sched_getaffinity(0, sizeof words, (cpu_set_t *)words) != 0)
        return NULL;
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (cpus)
        hwloc_bitmap_from_ulongs(cpus, HD_COUNT_OF(words), words);
    return cpus;
}

static bool load_topology(hwloc_topology_t *topology)
{
    if (hwloc_topology_init(topology) != 0)
        return false;
    /* Only cores matter. The x86 backend would also move this thread over every CPU. */
    hwloc_topology_set_all_types_filter(*topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(*topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_components(*topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(*topology) == 0)
        return true;
    hwloc_topology_destroy(*topology);
    return false;
}

/* How many allowed CPUs of the same core come before this one. */
static uint32_t sibling_rank(hwloc_obj_t cpu, hwloc_const_bitmap_t allowed)
{
    uint32_t rank = 0;
    while (cpu->parent->type == HWLOC_OBJ_CORE && cpu->prev_sibling) {
        cpu = cpu->prev_sibling;
        rank += hwloc_bitmap_isset(allowed, cpu->os_index);
    }
    return rank;
}

static void list_cpus(hd_placement *placement, hwloc_const_bitmap_t allowed)
{
    for (uint32_t rank = 0, before = UINT32_MAX; placement->count != before; rank++) {
        before = placement->count;
        hwloc_obj_t cpu = NULL;
        while ((cpu = hwloc_get_next_obj_by_type(placement->topology, HWLOC_OBJ_PU, cpu))) {
            if (hwloc_bitmap_isset(allowed, cpu->os_index) && sibling_rank(cpu, allowed) == rank)
                placement->cpus[placement->count++] = cpu;
        }
    }
}

hd_placement *hd_placement_create(hd_error *err)
{
    hwloc_bitmap_t allowed = own_cpus();
    hd_placement *placement =
        allowed ? calloc(1, sizeof *placement + hwloc_bitmap_weight(allowed) * sizeof(hwloc_obj_t))
                : NULL;
    if (placement && load_topology(&placement->topology)) {
        list_cpus(placement, allowed);
    } else {
        hd_error_set(err, HD_ERR_HOST, "hwloc cannot read this host's CPUs; try --threads 1");
        free(placement);
        placement = NULL;
    }
    hwloc_bitmap_free(allowed);
    return placement;
}

void hd_placement_destroy(hd_placement *placement)
{
    if (placement)
        hwloc_topology_destroy(placement->topology);
    free(placement);
}

void hd_placement_bind(const hd_placement *placement, uint32_t thread)
{
    /* Failure is benign: the thread runs unpinned, and its binding is reported as it is. */
    if (placement->count)
        hwloc_set_cpubind(placement->topology, placement->cpus[thread % placement->count]->cpuset,
                          HWLOC_CPUBIND_THREAD);
}

char *hd_describe_binding(void)
{
    hwloc_bitmap_t cpus = own_cpus();
    char *text = NULL;
    if (cpus && hwloc_bitmap_list_asprintf(&text, cpus) < 0)
        text = NULL;
    hwloc_bitmap_free(cpus);
    return text;
}

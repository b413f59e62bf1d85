/* cpus.c: the affinity mask and the cgroup's quota. */
#include "base/cpus.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bits.h"

enum { MOST_CPUS = 8192 };

static uint64_t cgroup_cpus(void)
{
    char line[64] = "";
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    char *rest = NULL;
    uint64_t quota = strtoull(line, &rest, 10); /* 0 for "max" */
    uint64_t period = strtoull(rest, NULL, 10);
    return quota && period ? hd_max(quota / period, 1) : MOST_CPUS;
}

uint32_t hd_usable_cpus(void)
{
    cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE];
    int count = sched_getaffinity(0, sizeof cpus, cpus) == 0 ? CPU_COUNT_S(sizeof cpus, cpus) : 1;
    return hd_min(count, cgroup_cpus());
}

/* cpus.h: how much of the host this process has. */
#pragma once

#include <stdint.h>

/* The CPUs that the calling thread may use, or fewer if its cgroup grants less time than that. */
uint32_t hd_usable_cpus(void);

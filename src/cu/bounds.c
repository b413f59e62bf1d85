/* bounds.c: makes a job of a global access whose addresses all lie in allocations. */
#include "cu/units.h"

/* Checks the lanes of a line one by one, and remembers the allocation for the next time. */
static HD_NOINLINE bool check_lanes(hd_cu *cu, const hd_job *job, const hd_line_access *line,
                                    hd_reach *hint)
{
    hd_range reach = {0, 0};
    HD_FOR_EACH_BIT (lane, line->lanes) {
        uint64_t address = hd_line_address(line->line) + job->lines.offsets.at[lane];
        if (address < reach.first || address >= reach.end)
            reach = hd_allocations_reach(cu->allocations, address);
        bool is_copy = job->access.op->code == HD_OP_COPY;
        if (address + (is_copy ? job->access.copy->bytes[lane] : job->access.data.bytes) >
            reach.end) {
            hd_cu_refuse(cu, &job->access, lane, address);
            return false;
        }
    }
    uint64_t first = hd_ceil_div(reach.first, HD_LINE_BYTES);
    *hint =
        (hd_reach){(uint32_t)first, (uint32_t)(hd_max(reach.end / HD_LINE_BYTES, first) - first)};
    return true;
}

static HD_ALWAYS_INLINE bool try_global(hd_cu *cu, const hd_access *access,
                                        const uint64_t *addresses)
{
    hd_job *job = cu->next_job;
    if (!cu->lanes->coalesce(addresses, access->op->offset, access->lanes, access->data.bytes,
                             &job->lines))
        return false;
    if (access != &job->access)
        job->access = *access;

    if (HD_UNLIKELY(cu->frees_seen != cu->allocations->frees)) {
        cu->frees_seen = cu->allocations->frees;
        memset(cu->reach, 0, sizeof cu->reach);
    }
    hd_reach *hint = &cu->reach[access->pc % HD_REACH_HINTS];
    for (uint32_t i = 0; i < job->lines.count; i++) {
        const hd_line_access *line = &job->lines.lines[i];
        if (HD_UNLIKELY(line->line - hint->first >= hint->count) &&
            !check_lanes(cu, job, line, hint))
            return true;
    }
    _Static_assert(HD_GLOBAL_LOADS + HD_REQUEST_ATOMIC == HD_GLOBAL_ATOMICS, "in the same order");
    access->wave->counters[HD_GLOBAL_LOADS + access->kind]++;
    hd_cu_start_job(cu, job);
    return true;
}

bool hd_cu_try_global(hd_cu *cu, const hd_access *access, const uint64_t *addresses)
{
    return try_global(cu, access, addresses);
}

/* Mapped memory also answers to the host's addresses. The caches see only its global ones, which
 * do not change from run to run. */
static HD_NOINLINE void access_stray(hd_cu *cu, const hd_access *access, const uint64_t *addresses)
{
    uint64_t offset = (uint64_t)access->op->offset, global[HD_WARP_LANES];
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane++)
        global[lane] = hd_allocations_from_host(cu->allocations, addresses[lane] + offset) - offset;
    if (hd_cu_try_global(cu, access, global))
        return;
    HD_FOR_EACH_BIT (lane, access->lanes) {
        uint64_t address = global[lane] + offset;
        if (hd_is_misaligned(access, address) || address < HD_DEVICE_BASE ||
            address >= HD_GLOBAL_END)
            hd_cu_refuse(cu, access, lane, address);
    }
}

void hd_cu_access_global(hd_cu *cu, const hd_access *access, const uint64_t *addresses)
{
    if (!try_global(cu, access, addresses))
        access_stray(cu, access, addresses);
}

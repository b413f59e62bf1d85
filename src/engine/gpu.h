/* gpu.h: the owners (CUs, slices, the serial stage), and the phases that advance them together.
 *
 * No message takes less than L = icnt.latency cycles, so within a window of up to L cycles no owner
 * can hear from another, and all may be stepped at once, in any order, by any threads. Windows
 * never cross a multiple of L, a boundary. At a boundary the GPU stands still and anyone may look.
 */
#pragma once

#include "cu/cu.h"
#include "engine/crew.h"
#include "engine/dispatch.h"
#include "engine/team.h"
#include "memory/crossbar.h"
#include "memory/shared_tlbs.h"
#include "memory/warmth.h"

typedef struct {
    _Alignas(HD_HOST_LINE) hd_cycle next; /* its next event, its mail aside */
    uint64_t spent_ns;                    /* in this phase, if that is timed */
} hd_owner;

/* The CUs, or the slices. */
typedef struct {
    hd_owner *each;
    uint32_t count;
    hd_set mailed; /* in the last phase */
    hd_set active; /* mailed, or with an event to come */
} hd_owners;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads' lines apart */
typedef struct {
    const hd_config *config;
    hd_host_options host;
    hd_arena arena;
    hd_fabric fabric;
    hd_cu **cus;
    hd_slice **slices;
    hd_cu_kernel kernels[HD_MAX_KERNELS];
    uint32_t cluster_cus; /* that are stepped together; 0 for plain CUs */

    /* What the threads read during a phase. */
    _Alignas(HD_HOST_LINE) hd_cycle start;
    hd_cycle end;
    hd_owners owners[HD_OWNER_KINDS];
    hd_crew crew;

    /* Thread 0's. */
    _Alignas(HD_HOST_LINE) hd_crossbar crossbar;
    hd_dispatcher dispatcher;
    hd_shared_tlbs *tlbs; /* NULL without translation */
    hd_trace tlb_trace;
    hd_cycle next;               /* the first event or arrival anywhere, the dispatcher aside */
    hd_set senders, translating; /* CUs that sent in the last phase: requests; translations */
    hd_set calling;              /* CUs that have faulted or want a service */
    hd_roster policies;
    hd_warmth warmth;
} hd_gpu;

/* gpu is zeroed, and nothing in host is automatic. config and memory outlive it. Release it even
 * if this fails, which means no memory. */
bool hd_gpu_init(hd_gpu *gpu, const hd_config *config, hd_host_options host,
                 const hd_device_memory *memory);
void hd_gpu_release(hd_gpu *gpu);

/* Shares the owners out evenly among so many threads, at most host.threads. */
void hd_gpu_deal(hd_gpu *gpu, uint32_t threads);

/* Moves the owners' state to the NUMA nodes of their threads, if the deal has changed much. */
void hd_gpu_settle(hd_gpu *gpu, const hd_team *team);

/* Before any phase. False on no memory. */
bool hd_gpu_attach_meter(hd_gpu *gpu, hd_host_meter *meter);

static inline hd_l2 hd_gpu_l2(const hd_gpu *gpu)
{
    return (hd_l2){gpu->config, &gpu->fabric, gpu->slices};
}

static inline hd_cycle hd_gpu_next_event(const hd_gpu *gpu)
{
    return hd_min(gpu->next, gpu->dispatcher.next);
}

/* Simulates up to the boundary `end`, which is the first after the next event. Call it on the
 * team's thread 0, or with no team. */
void hd_gpu_advance(hd_gpu *gpu, hd_team *team, hd_cycle end);

/* At a boundary: serves the calling CUs, in order. */
void hd_gpu_serve(hd_gpu *gpu, hd_cycle now, hd_server *server, void *context);

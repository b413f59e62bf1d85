/* hooks.h: the policies and observers that are told of one cache's accesses, and the checking of
 * their answers. A cache with none has no hooks, and pays nothing for them.
 * Threads: only the thread that steps the cache may call in. */
#pragma once

#include "base/tags.h"
#include "exec/allocations.h"
#include "gpu/policy/policy_set.h"
#include "msg/fabric.h"

typedef struct {
    const hd_observer_policy *policy;
    hd_policy_owner *owner;
    hd_instance *instance; /* NULL for a tap: an observer of Heddle's own, which no result shows */
} hd_watcher;

static inline hd_policy_owner *hd_watcher_for(const hd_watcher *watcher, hd_kernel_facts kernel)
{
    return watcher->instance ? hd_owner_for(watcher->instance, (int)kernel.slot) : watcher->owner;
}

typedef struct {
    hd_policy_set *policy_set;
    hd_instance *policy, *prefetcher; /* either may be NULL */
    uint8_t *unused; /* with a prefetcher, by way: prefetched sectors that nothing has read yet */
    uint32_t way_count;
    uint32_t watcher_count;
    hd_watcher watchers[HD_PLUGIN_NUMBERS + 1];
} hd_hooks;

/* Whether the observer, which may be NULL, wants any event of that kind of unit. */
bool hd_watches(const hd_observer_policy *observer, hd_owner_kind unit);
/* Whether the config by itself gives hooks to that kind of unit. */
bool hd_has_hooks(const hd_policy_set *policy_set, hd_owner_kind unit);

/* Starts the config's policies and observers for a CU's L1 or a slice. False on no memory. */
bool hd_hooks_init(hd_hooks *hooks, hd_policy_set *policy_set, hd_owner_kind unit, uint32_t index,
                   const hd_tags *tags);
/* Sets the one tap, in the place of any earlier one. */
void hd_hooks_tap(hd_hooks *hooks, const hd_observer_policy *policy, hd_policy_owner *owner);

static inline hd_issuer hd_sender_issuer(const hd_policy_set *policy_set, hd_sender sender,
                                         uint32_t cu, unsigned kernel)
{
    return (hd_issuer){.kernel = hd_kernel_facts_of(policy_set, kernel),
                       .cu = cu,
                       .wave = sender.is_wave ? sender.wave : HD_NO_WAVE,
                       .block = sender.block,
                       .wave_in_block = sender.wave_in_block,
                       .pc = sender.pc};
}

static inline hd_issuer hd_packet_issuer(const hd_policy_set *policy_set, const hd_fabric *fabric,
                                         const hd_packet *packet)
{
    return hd_sender_issuer(policy_set, *hd_fabric_sender(fabric, packet), packet->cu,
                            packet->kernel);
}

/* Shows the access to the observers of its level. */
void hd_hooks_show(const hd_hooks *hooks, const hd_line_view *view);

/* These three give the answer of a cache with no policy, if there is none or its answer is bad. */
bool hd_hooks_bypass(const hd_hooks *hooks, const hd_line_view *view);
hd_cost hd_hooks_cost(const hd_hooks *hooks, const hd_line_view *view, hd_data_path path,
                      uint32_t bytes);

/* Writes the lines to prefetch that are allowed, and returns how many. */
unsigned hd_hooks_prefetches(const hd_hooks *hooks, const hd_line_view *view,
                             const hd_allocations *allocations, unsigned kernel,
                             uint32_t lines[HD_MAX_PREFETCHES]);

/* A set as it was before an access, from which to tell what the access has displaced. */
typedef struct {
    uint32_t set, key;
    uint32_t way; /* the key's, or HD_NO_SLOT */
    uint32_t keys[HD_MAX_WAYS];
} hd_set_before;

void hd_look_before(hd_set_before *before, const hd_tags *tags, uint32_t set, uint32_t key);
/* Sets view->way. Returns the key that has been displaced, or 0. */
uint32_t hd_hooks_look_after(hd_hooks *hooks, const hd_set_before *before, const hd_tags *tags,
                             hd_line_view *view);

/* Notes a prefetch, or the use of earlier ones. Returns how many sectors it adds to the counter of
 * prefetches, or to that of used prefetches. */
uint32_t hd_hooks_count_prefetches(hd_hooks *hooks, const hd_line_view *view);

#include "gpu/policy/hooks.h"

#include <inttypes.h>

#include "config/plugins.h"

bool hd_watches(const hd_observer_policy *observer, hd_owner_kind unit)
{
    return observer &&
           (unit == HD_IN_CU ? observer->issue || observer->l1 : observer->l2 || observer->dram);
}

bool hd_has_hooks(const hd_policy_set *policy_set, hd_owner_kind unit)
{
    const hd_config *config = policy_set->config;
    bool has =
        config->memory_perfect || (unit == HD_IN_CU ? config->l1_policy || config->l1_prefetcher
                                                    : config->l2_policy || config->l2_prefetcher);
    has |= hd_chosen_plugin(config, unit == HD_IN_CU ? HD_ROLE_L1 : HD_ROLE_L2) >= 0;
    for (unsigned plugin = 0; plugin < HD_PLUGIN_NUMBERS; plugin++)
        has |= hd_watches(hd_policy_set_observer(policy_set, plugin), unit);
    /* A CU's hooks say who has sent each packet. */
    return has || (unit == HD_IN_CU && hd_has_hooks(policy_set, HD_IN_SLICE));
}

bool hd_hooks_init(hd_hooks *hooks, hd_policy_set *policy_set, hd_owner_kind unit, uint32_t index,
                   const hd_tags *tags)
{
    bool is_l1 = unit == HD_IN_CU;
    *hooks = (hd_hooks){.policy_set = policy_set, .way_count = hd_tags_slots(tags)};
    hooks->policy =
        hd_policy_set_start(policy_set, is_l1 ? HD_ROLE_L1_POLICY : HD_ROLE_L2_POLICY, index);
    hooks->prefetcher = hd_policy_set_start(
        policy_set, is_l1 ? HD_ROLE_L1_PREFETCHER : HD_ROLE_L2_PREFETCHER, index);
    for (unsigned plugin = 0; plugin < HD_PLUGIN_NUMBERS; plugin++) {
        if (!hd_watches(hd_policy_set_observer(policy_set, plugin), unit))
            continue;
        hd_instance *instance = hd_policy_set_start_observer(policy_set, plugin, unit, index);
        if (instance)
            hooks->watchers[hooks->watcher_count++] =
                (hd_watcher){instance->policy, &instance->owner, instance};
    }
    if (hooks->prefetcher)
        hooks->unused = HD_ARENA_NEW(policy_set->arena, uint8_t, hooks->way_count);
    return !policy_set->out_of_memory && (!hooks->prefetcher || hooks->unused);
}

void hd_hooks_tap(hd_hooks *hooks, const hd_observer_policy *policy, hd_policy_owner *owner)
{
    hooks->watcher_count -=
        hooks->watcher_count && !hooks->watchers[hooks->watcher_count - 1].instance;
    hooks->watchers[hooks->watcher_count++] = (hd_watcher){policy, owner, NULL};
}

static hd_policy_owner *owner_for(hd_instance *instance, const hd_line_view *view)
{
    return hd_owner_for(instance, (int)view->origin.kernel.slot);
}

void hd_hooks_show(const hd_hooks *hooks, const hd_line_view *view)
{
    for (uint32_t i = 0; i < hooks->watcher_count; i++) {
        const hd_observer_policy *policy = hooks->watchers[i].policy;
        __typeof__(policy->l1) call = view->level == HD_LEVEL_L1   ? policy->l1
                                      : view->level == HD_LEVEL_L2 ? policy->l2
                                                                   : policy->dram;
        if (call)
            call(hd_watcher_for(&hooks->watchers[i], view->origin.kernel), view);
    }
}

bool hd_hooks_bypass(const hd_hooks *hooks, const hd_line_view *view)
{
    const hd_cache_policy *policy = hooks->policy ? hooks->policy->policy : NULL;
    return policy && policy->bypass && policy->bypass(owner_for(hooks->policy, view), view);
}

hd_cost hd_hooks_cost(const hd_hooks *hooks, const hd_line_view *view, hd_data_path path,
                      uint32_t bytes)
{
    const hd_cache_policy *policy = hooks->policy ? hooks->policy->policy : NULL;
    hd_cost usual = {bytes, 0};
    if (!policy || !policy->cost)
        return usual;
    hd_cost cost = policy->cost(owner_for(hooks->policy, view), view, path, usual);
    if (cost.bytes && cost.bytes <= HD_MAX_MOVED_BYTES && cost.cycles <= HD_MAX_ADDED_CYCLES)
        return cost;
    hd_instance_blame(hooks->policy,
                      "gave a cost of %" PRIu32 " bytes and %" PRIu32
                      " cycles, but the limits are 1 to %d bytes and %d cycles",
                      cost.bytes, cost.cycles, HD_MAX_MOVED_BYTES, HD_MAX_ADDED_CYCLES);
    return usual;
}

unsigned hd_hooks_prefetches(const hd_hooks *hooks, const hd_line_view *view,
                             const hd_allocations *allocations, unsigned kernel,
                             uint32_t lines[HD_MAX_PREFETCHES])
{
    if (!hooks->prefetcher)
        return 0;
    const hd_cache_prefetcher *policy = hooks->prefetcher->policy;
    uint64_t addresses[4 * HD_MAX_PREFETCHES]; /* with room for a policy that overruns a little */
    unsigned count = policy->choose(owner_for(hooks->prefetcher, view), view, addresses), kept = 0;
    if (count > HD_MAX_PREFETCHES) {
        hd_instance_blame(hooks->prefetcher, "asked for %u prefetches, but the most is %d", count,
                          HD_MAX_PREFETCHES);
        return 0;
    }
    const hd_address_space *space = *hooks->policy_set->kernels[kernel].space;
    uint64_t first = hd_program_address(space, view->address), moved = view->address - first;
    hd_range line = {first, first + HD_LINE_BYTES};
    allocations = space ? &space->memory->allocations : allocations;
    const hd_named_allocation *named = count ? hd_allocations_within(allocations, line) : NULL;
    const hd_config *config = hooks->policy_set->config;
    uint64_t page = config->tlb_mode ? config->tlb_page_kib * UINT64_C(1024) : UINT64_MAX;
    if (config->uvm_mode == HD_UVM_PAGED && named && named->block.kind != HD_ALLOC_DEVICE)
        page = hd_min(page, config->uvm_page_kib * UINT64_C(1024));
    for (unsigned i = 0; named && i < count; i++) {
        hd_range reach = hd_allocation_range(named);
        if (addresses[i] >= reach.first + moved && addresses[i] < reach.end + moved &&
            addresses[i] / page == view->address / page)
            lines[kept++] = hd_line_of(addresses[i]);
    }
    return kept;
}

void hd_look_before(hd_set_before *before, const hd_tags *tags, uint32_t set, uint32_t key)
{
    before->set = set;
    before->key = key;
    before->way = hd_tags_find(tags, set, key);
    if (before->way == HD_NO_SLOT)
        memcpy(before->keys, hd_tags_keys(tags, set), tags->ways * sizeof *before->keys);
}

uint32_t hd_hooks_look_after(hd_hooks *hooks, const hd_set_before *before, const hd_tags *tags,
                             hd_line_view *view)
{
    uint32_t way = hd_tags_find(tags, before->set, before->key);
    view->way = way == HD_NO_SLOT ? HD_NO_WAY : hd_tags_slot(tags, before->set, way);
    if (way == HD_NO_SLOT || before->way != HD_NO_SLOT)
        return 0;
    if (hooks->unused)
        hooks->unused[view->way] = 0;
    return before->keys[way];
}

uint32_t hd_hooks_count_prefetches(hd_hooks *hooks, const hd_line_view *view)
{
    if (!hooks->unused || view->way == HD_NO_WAY)
        return 0;
    uint8_t *unused = &hooks->unused[view->way];
    if (view->kind == HD_LINE_PREFETCH) {
        *unused |= view->sectors;
        return hd_sector_count(view->sectors);
    }
    uint32_t used = view->kind == HD_LINE_STORE ? 0 : *unused & (view->hits | view->merges);
    *unused &= ~view->sectors;
    return hd_sector_count(used);
}

#include "gpu/cu/hooks.h"
#include "gpu/cu/lsu/lsu.h"

bool hd_cu_add_hooks(hd_cu *cu, hd_policy_set *policy_set, hd_perfect_memory memory)
{
    if (cu->hooks)
        return true;
    hd_cu_hooks *hooks = HD_ARENA_NEW(policy_set->arena, hd_cu_hooks, 1);
    if (!hooks ||
        !hd_hooks_init(&hooks->common, policy_set, HD_IN_CU, cu->index, &hd_lsu_l1(cu)->tags))
        return false;
    hooks->memory = memory;
    hd_replacer_follow(hd_lsu_l1(cu)->replacer, &hooks->access);
    for (uint32_t i = 0; i < hooks->common.watcher_count; i++)
        hooks->watches_issues |= hooks->common.watchers[i].policy->issue != NULL;
    cu->hooks = hooks;
    return true;
}

void hd_cu_tap(hd_cu *cu, const hd_observer_policy *policy, hd_policy_owner *owner)
{
    hd_hooks_tap(&cu->hooks->common, policy, owner);
    cu->hooks->watches_issues |= policy->issue != NULL;
}

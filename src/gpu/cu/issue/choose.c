/* choose.c: the warp schedulers' state, the limit on active waves, and asking a policy that
 * scheduler.h does not inline. */
#include "exec/amd.h"
#include "gpu/cu/issue/issue_op.h"

typedef struct {
    hd_scheduler_view view;
    const hd_cu *cu;
    const hd_policy_set *policy_set;
} question;

void hd_issue_init(hd_cu *cu, hd_policy_set *policies, hd_simd simd)
{
    static hd_cycle_loop *const plain_loops[HD_SIMD_AVX512 + 1] = {
        [HD_SIMD_PORTABLE] = hd_plain_cycles_portable,
#if defined(HD_AVX_LANES)
        [HD_SIMD_AVX2] = hd_plain_cycles_avx2,
        [HD_SIMD_AVX512] = hd_plain_cycles_avx512,
#endif
    };
    const hd_config *config = cu->config;
    cu->issue.plain_loop = hd_tpc_cus(config) ? NULL : plain_loops[simd];
    cu->issue.timetable.last = HD_FIRST_PLACES;
    memset(cu->issue.timetable.operands, HD_NEVER_BYTE, sizeof cu->issue.timetable.operands);
    cu->issue.policy = config->cu_scheduler;
    cu->issue.asks = config->cu_scheduler > HD_SCHEDULER_OLDEST || config->cu_active_waves;
    cu->issue.scheduler_count = config->cu_schedulers;
    for (unsigned slot = 0; slot < HD_MAX_WAVES; slot++)
        cu->issue.schedulers[slot % cu->issue.scheduler_count].waves |= hd_bit(slot);
    cu->issue.own_pipes = hd_low_bits(hd_first_pipe(HD_UNIT_SHARED));
    if (config->cu_f64_pipe != HD_F64_PIPE_OWN)
        cu->issue.own_pipes &= ~hd_bit(hd_first_pipe(HD_UNIT_FP64));
    hd_ages_init(&cu->issue.ages, config->cu_issue_period ? 1 : cu->issue.scheduler_count);
    size_t pipes = config->cu_issue_period ? HD_COUNT_OF(cu->issue.memory_units) : 0;
    for (size_t i = 0; i < cu->issue.scheduler_count + pipes; i++)
        cu->issue.choosers[i] = hd_policy_set_start(policies, HD_ROLE_SCHEDULER, cu->index);
    cu->issue.coissue = hd_policy_set_start(policies, HD_ROLE_COISSUE, cu->index);
}

static uint64_t rivals_of(const hd_cu *cu, const hd_cu_wave *wave)
{
    return cu->config->cu_issue_period ? UINT64_MAX : cu->issue.schedulers[wave->scheduler].waves;
}

void hd_issue_make_youngest(hd_cu *cu, const hd_cu_wave *wave)
{
    hd_scheduler *scheduler = &cu->issue.schedulers[wave->scheduler];
    uint64_t others = ~hd_bit(wave->wave.slot);
    uint64_t rivals = rivals_of(cu, wave);
    hd_make_youngest(&cu->issue.ages, rivals, wave->wave.slot);
    if (HD_UNLIKELY(cu->issue.policy > HD_SCHEDULER_OLDEST)) {
        cu->issue.older[wave->wave.slot] = rivals & cu->resident & others;
        HD_FOR_EACH_BIT (other, cu->issue.older[wave->wave.slot])
            cu->issue.older[other] &= others;
    }
    /* Only a greedy policy forgets the wave. Round-robin would start again at slot 0. */
    if (!hd_is_greedy_by_age(cu->issue.policy) && cu->issue.policy != HD_SCHEDULER_CCWS)
        return;
    scheduler->last &= others;
    if (!cu->detailed)
        return;
    cu->issue.memory_units[0].scheduler.last &= others;
    cu->issue.memory_units[1].scheduler.last &= others;
}

void hd_issue_add_wave(hd_cu *cu, hd_cu_wave *wave)
{
    cu->issue.timetable.places[wave->place].wave = wave;
    hd_issue_make_youngest(cu, wave);
    if (cu->issue.policy == HD_SCHEDULER_GTY)
        hd_youngest_to_oldest(&cu->issue.ages, rivals_of(cu, wave), wave->wave.slot);
}

static hd_instance *chooser_of(const hd_cu *cu, const hd_scheduler *scheduler)
{
    if (scheduler->waves)
        return cu->issue.choosers[scheduler - cu->issue.schedulers];
    return cu->issue
        .choosers[cu->issue.scheduler_count + (scheduler == &cu->issue.memory_units[1].scheduler)];
}

static bool is_blocked(const hd_cu_wave *wave)
{
    return wave->ready == UINT64_MAX; /* it has no split that is running */
}

static hd_wave_facts describe(const hd_scheduler_view *view, unsigned slot)
{
    if (slot >= HD_MAX_WAVES || !(view->waves >> slot & 1))
        return (hd_wave_facts){0};
    const question *asked = (const question *)view;
    const hd_cu_wave *wave = asked->cu->waves[slot];
    hd_wave_facts facts = {.started = wave->started, .block = wave->block, .loads = wave->loads};
    if (wave->wave.live) {
        const hd_split *split = is_blocked(wave) ? wave->wave.splits : wave->next;
        const hd_op_info *info = &hd_op_table[hd_split_op(&wave->wave, split)->code];
        facts.lanes = hd_issued_lanes(&wave->wave, split);
        facts.pc = split->pc;
        facts.wants_memory = wave->ops[split->pc].pipe >= hd_first_pipe(HD_UNIT_SHARED);
        facts.wants_load = info->unit == HD_UNIT_GLOBAL &&
                           (info->route == HD_ROUTE_LOAD || info->route == HD_ROUTE_LOOKUP ||
                            info->route == HD_ROUTE_COPY);
    }
    return facts;
}

static hd_issuer identify(const hd_scheduler_view *view, unsigned slot)
{
    const question *asked = (const question *)view;
    if (slot >= HD_MAX_WAVES || !(view->waves >> slot & 1))
        return (hd_issuer){.kernel.name = "", .wave = HD_NO_WAVE};
    return hd_issuer_of(asked->cu->waves[slot], describe(view, slot).pc, asked->policy_set);
}

static void find_stalled(const hd_cu *cu, hd_scheduler_view *view)
{
    uint64_t reasons = hd_bit(HD_STALL_MEMORY) | hd_bit(HD_STALL_BARRIER) | hd_bit(HD_STALL_FENCE);
    HD_FOR_EACH_BIT (slot, view->waves & ~cu->issue.ready) {
        hd_ready_time ready = cu->waves[slot]->ready;
        if (ready & HD_UNKNOWN || reasons >> hd_ready_reason(ready) & 1)
            view->stalled |= hd_bit(slot);
        view->blocked |= (uint64_t)is_blocked(cu->waves[slot]) << slot;
    }
}

/* Returns those of the waves that cu.active_waves lets issue. */
static uint64_t active_among(const hd_cu *cu, uint64_t waves)
{
    uint64_t active = 0;
    for (unsigned index = 0; index < cu->issue.scheduler_count; index++) {
        uint64_t left = cu->issue.schedulers[index].waves & cu->resident;
        for (uint32_t room = cu->config->cu_active_waves; room && left & waves;) {
            unsigned slot = hd_oldest(&cu->issue.ages, left);
            left &= ~hd_bit(slot);
            active |= hd_bit(slot);
            room -= !is_blocked(cu->waves[slot]);
        }
    }
    return active & waves;
}

/* The scheduler that is offered the wave in that slot. */
static const hd_scheduler *scheduler_of(const hd_cu *cu, unsigned slot)
{
    hd_unit unit = hd_pipe_unit(cu->issue.pipe_of[slot]);
    return cu->config->cu_issue_period && unit >= HD_UNIT_SHARED
               ? &cu->issue.memory_units[unit == HD_UNIT_SHARED].scheduler
               : &cu->issue.schedulers[cu->waves[slot]->scheduler];
}

bool hd_issue_is_held_back(const hd_cu *cu, unsigned slot)
{
    bool is_plugged = cu->issue.choosers[0] && cu->issue.choosers[0]->plugin;
    return is_plugged && cu->issue.policy != HD_SCHEDULER_CCWS && cu->issue.ready >> slot & 1 &&
           cu->issue.pipe_free[cu->issue.pipe_of[slot]] != HD_NEVER &&
           hd_ready_cycle(cu->waves[slot]->ready) + cu->config->gpu_patience_cycles < cu->now;
}

bool hd_cu_blame_scheduler(hd_cu *cu)
{
    HD_FOR_EACH_BIT (slot, cu->resident) {
        if (!hd_issue_is_held_back(cu, slot))
            continue;
        hd_instance_blame_waiting(chooser_of(cu, scheduler_of(cu, slot)), "a wave",
                                  hd_ready_cycle(cu->waves[slot]->ready));
        return true;
    }
    return false;
}

static unsigned ask_policy(hd_cu *cu, const hd_scheduler *scheduler, uint64_t able)
{
    hd_instance *chooser = chooser_of(cu, scheduler);
    uint64_t slots = scheduler->waves ? scheduler->waves : UINT64_MAX;
    question asked = {{.cycle = cu->now,
                       .ready = able,
                       .slots = slots & hd_low_bits(cu->config->cu_waves),
                       .waves = slots & cu->resident,
                       .last = scheduler->last,
                       .older = cu->issue.older,
                       .describe = describe,
                       .identify = identify},
                      cu,
                      chooser->policy_set};
    find_stalled(cu, &asked.view);
    const hd_scheduler_policy *policy = chooser->policy;
    unsigned choice = policy->choose(&chooser->owner, &asked.view);
    uint32_t cycles = hd_checked_wait(chooser, choice);
    if (!cycles)
        return hd_checked_member(chooser, choice, able, "wave");
    cu->issue.retry = hd_min(cu->issue.retry, cu->now + cycles);
    return HD_MAX_WAVES;
}

unsigned hd_cu_ask_scheduler(hd_cu *cu, const hd_scheduler *scheduler, uint64_t ready)
{
    cu->issue.retry = HD_NEVER;
    ready = cu->config->cu_active_waves ? active_among(cu, ready) : ready;
    uint64_t able = 0;
    HD_FOR_EACH_BIT (slot, ready) {
        hd_cycle free = cu->issue.pipe_free[cu->issue.pipe_of[slot]];
        able |= (uint64_t)(free <= cu->now) << slot;
        cu->issue.retry = hd_min(cu->issue.retry, free <= cu->now ? HD_NEVER : free);
    }
    if (!able)
        return ready ? hd_first_bit(ready) : HD_MAX_WAVES;
    return cu->issue.policy > HD_SCHEDULER_OLDEST
               ? ask_policy(cu, scheduler, able)
               : hd_pick(cu->issue.policy, scheduler, &cu->issue.ages, able);
}

/* phase.c: advancing every owner by one window. */
#include "base/clock.h"
#include "engine/gpu.h"
#include "engine/host_meter.h"

_Static_assert((int)HD_SLICE_STAGES <= (int)HD_LOOKAHEAD, "the longer of the two");

/* One thread's way through some slices or some CUs. A cluster goes by its first CU. */
typedef struct {
    hd_gpu *gpu;
    hd_worker *worker;
    hd_arena *arena;
    hd_owner_kind kind;
    uint32_t group; /* owners that are stepped together */
    uint32_t count, stepped;
    uint32_t staged[HD_LOOKAHEAD]; /* how many have been through each stage of preloading */
    uint16_t due[HD_SET_CAPACITY];
} sweep;

static void note_next(hd_worker *worker, hd_owner_kind kind, uint32_t owner, hd_cycle next)
{
    worker->post.earliest = hd_min(worker->post.earliest, next);
    if (next != HD_NEVER)
        hd_set_add(&worker->awake[kind], owner);
}

static void list_due(sweep *work, uint32_t first, uint32_t end)
{
    const hd_owners *owners = &work->gpu->owners[work->kind];
    uint32_t group = work->group;
    HD_FOR_EACH_MEMBER (i, &owners->active, (first + group - 1) & -group,
                        hd_min((end + group - 1) & -group, owners->count)) {
        if (!hd_set_has(&owners->mailed, i) && owners->each[i].next >= work->gpu->end)
            note_next(work->worker, work->kind, i, owners->each[i].next);
        else if (!work->count || work->due[work->count - 1] != (i & -group))
            work->due[work->count++] = i & -group;
    }
}

/* The next owner goes through its last stage, the one after it through the stage before, and so on.
 */
static void look_ahead(sweep *work)
{
    const hd_gpu *gpu = work->gpu;
    const hd_owners *owners = &gpu->owners[work->kind];
    unsigned stages = work->kind == HD_CUS ? HD_CU_STAGES : HD_SLICE_STAGES;
    for (unsigned stage = 0; stage < stages; stage++) {
        uint32_t end = hd_min(work->count, work->stepped + stages - stage);
        for (; work->staged[stage] < end; work->staged[stage]++) {
            uint32_t first = work->due[work->staged[stage]];
            for (uint32_t i = first; i < hd_min(first + work->group, owners->count); i++) {
                bool mailed = hd_set_has(&owners->mailed, i);
                if (work->kind == HD_CUS)
                    hd_cu_look_ahead(gpu->cus[i], stage, gpu->end, mailed);
                else
                    hd_slice_look_ahead(gpu->slices[i], stage, gpu->end, mailed);
            }
        }
    }
}

static void step_cluster(hd_gpu *gpu, hd_worker *worker, hd_arena *arena, uint32_t first)
{
    hd_owners *owners = &gpu->owners[HD_CUS];
    hd_cycle next[HD_SET_CAPACITY];
    uint32_t count = hd_min(gpu->cluster_cus, owners->count - first);
    hd_cluster_step(gpu->cus + first, count, gpu->end, &worker->post, arena, next);
    for (uint32_t i = 0; i < count; i++)
        note_next(worker, HD_CUS, first + i, owners->each[first + i].next = next[i]);
}

static void step_next(sweep *work)
{
    hd_gpu *gpu = work->gpu;
    hd_worker *worker = work->worker;
    hd_owner_kind kind = work->kind;
    uint32_t index = work->due[work->stepped];
    look_ahead(work);
    if (kind == HD_CUS && gpu->cluster_cus) {
        step_cluster(gpu, worker, work->arena, index);
        return;
    }
    hd_owners *owners = &gpu->owners[kind];
    hd_cycle next = kind == HD_CUS
                        ? hd_cu_step(gpu->cus[index], gpu->end, &worker->post, work->arena)
                        : hd_slice_step(gpu->slices[index], gpu->end, &worker->post);
    note_next(worker, kind, index, owners->each[index].next = next);
}

/* Returns the time at its end. */
static uint64_t step_timed(sweep *work, uint64_t began)
{
    hd_gpu *gpu = work->gpu;
    hd_post *post = &work->worker->post;
    uint32_t index = work->due[work->stepped], own_shard = post->shard;
    if (gpu->crew.projecting && gpu->crew.threads > 1) { /* the rings and pages that it would use */
        uint32_t thread = hd_deal_thread_of(&gpu->crew.deal, work->kind, index);
        work->arena = &gpu->crew.workers[thread].arena;
        post->shard = work->kind == HD_SLICES ? thread : own_shard;
    }
    step_next(work);
    post->shard = own_shard;
    uint64_t ended = hd_host_nanoseconds();
    work->worker->busy_ns += gpu->owners[work->kind].each[index].spent_ns = ended - began;
    return ended;
}

/* Steps what is left in the queue; with none, all the owners of that kind. Returns how many. */
static uint32_t step_queue(hd_gpu *gpu, uint32_t thread, hd_owner_kind kind, hd_queue *queue)
{
    sweep work;
    work.gpu = gpu;
    work.worker = &gpu->crew.workers[thread];
    work.arena = &work.worker->arena;
    work.kind = kind;
    work.group = kind == HD_CUS && gpu->cluster_cus ? gpu->cluster_cus : 1;
    work.count = work.stepped = 0;
    memset(work.staged, 0, sizeof work.staged);
    assert(gpu->crew.workers);
    if (!queue)
        list_due(&work, 0, gpu->owners[kind].count);

    uint64_t clock = 0;
    for (uint32_t first, end;; work.stepped++) {
        while (queue && work.count - work.stepped < HD_LOOKAHEAD &&
               hd_queue_take(queue, gpu->crew.phase,
                             work.count > work.stepped ? hd_spared(gpu->crew.threads) : 0, &first,
                             &end))
            list_due(&work, first, end);
        if (work.stepped == work.count)
            return work.count;
        if (HD_UNLIKELY(gpu->crew.timed))
            clock = step_timed(&work, clock ? clock : hd_host_nanoseconds());
        else
            step_next(&work);
    }
}

static void step_serial_stage(hd_gpu *gpu, hd_post *post)
{
    uint64_t began = gpu->crew.timed ? hd_host_nanoseconds() : 0;
    hd_crossbar *crossbar = &gpu->crossbar;
    hd_cycle next = hd_crossbar_step(crossbar, gpu->start, gpu->end, &gpu->senders, post);
    post->earliest = hd_min(post->earliest, next);
    hd_dispatcher_step(&gpu->dispatcher, gpu->end, crossbar->notices, crossbar->notice_count, post);
    if (gpu->tlbs) {
        next = hd_shared_tlbs_step(gpu->tlbs, gpu->end, &gpu->translating, post);
        post->earliest = hd_min(post->earliest, next);
    }
    if (began)
        gpu->crew.workers[0].busy_ns = gpu->crew.serial_ns = hd_host_nanoseconds() - began;
}

#define FOR_EACH_SET(X) \
    X(post.from_cus)    \
    X(post.to_slices)   \
    X(post.to_cus) X(post.to_tlbs) X(post.calling) X(awake[HD_SLICES]) X(awake[HD_CUS])

/* Slices come last, since their short steps even out the threads' ends. */
static bool step_queues(hd_gpu *gpu, uint32_t thread, uint32_t other)
{
    hd_queue *queues = gpu->crew.workers[other].queues;
    uint32_t stepped = step_queue(gpu, thread, HD_CUS, &queues[HD_CUS]);
    if (thread < gpu->crew.shards && other < gpu->crew.shards)
        stepped += step_queue(gpu, thread, HD_SLICES, &queues[HD_SLICES]);
    return stepped > 0;
}

static void stand_in(void *context, uint32_t thread, uint32_t other)
{
    step_queues(context, thread, other);
}

/* It sends for all their queues at once, and again whenever work has made those stale. */
static void help_neighbours(hd_gpu *gpu, uint32_t thread)
{
    uint32_t threads = gpu->crew.threads, turns = hd_min(HD_NEIGHBOURS, threads - 1);
    bool stale = true;
    for (uint32_t turn = 0; turn < turns; turn++) {
        for (uint32_t later = turn + 1; stale && later < turns; later++)
            hd_preload(gpu->crew.workers[hd_neighbour(thread, later, threads)].queues, 1);
        stale = step_queues(gpu, thread, hd_neighbour(thread, turn, threads));
    }
}

static void work(void *context, uint32_t thread)
{
    hd_gpu *gpu = context;
    hd_worker *worker = &gpu->crew.workers[thread];
#define CLEAR(set) hd_set_clear(&worker->set);
    FOR_EACH_SET(CLEAR)
#undef CLEAR
    worker->post.earliest = HD_NEVER;
    worker->busy_ns = worker->busiest_ns = 0;
    if (thread == 0)
        step_serial_stage(gpu, &worker->post);

    uint32_t threads = gpu->crew.threads;
    if (threads == 1 || gpu->crew.projecting) {
        step_queue(gpu, 0, HD_SLICES, NULL);
        step_queue(gpu, 0, HD_CUS, NULL);
        return;
    }
    step_queues(gpu, thread, thread);
    help_neighbours(gpu, thread);
}

static void gather(void *context, uint32_t thread, uint32_t other)
{
    const hd_gpu *gpu = context;
    hd_worker *to = &gpu->crew.workers[thread];
    const hd_worker *from = &gpu->crew.workers[other];
#define PRELOAD(set) hd_preload(&from->set, 1);
    FOR_EACH_SET(PRELOAD)
#undef PRELOAD
#define UNITE(set) hd_set_unite(&to->set, &from->set);
    FOR_EACH_SET(UNITE)
#undef UNITE
    to->post.earliest = hd_min(to->post.earliest, from->post.earliest);
    to->busiest_ns = hd_max(to->busiest_ns, hd_max(from->busy_ns, from->busiest_ns));
}

static void add_times(const hd_gpu *gpu, hd_costs *costs)
{
    costs->serial += gpu->crew.serial_ns;
    for (hd_owner_kind kind = 0; kind < HD_OWNER_KINDS; kind++) {
        const hd_owners *owners = &gpu->owners[kind];
        uint32_t group = kind == HD_CUS && gpu->cluster_cus ? gpu->cluster_cus : 1;
        HD_FOR_EACH_MEMBER (i, &owners->active, 0, owners->count) {
            hd_owner *owner = &owners->each[i & -group];
            costs->of[kind][i & -group] += owner->spent_ns;
            owner->spent_ns = 0;
        }
    }
}

static void use_times(hd_gpu *gpu, uint32_t active, bool on_team)
{
    hd_crew *crew = &gpu->crew;
    hd_host_meter *meter = crew->meter;
    if (meter) {
        uint64_t lap = hd_host_meter_lap(meter);
        add_times(gpu, &meter->times);
        uint64_t length = hd_host_meter_phase(meter, crew, lap);
        if (on_team && hd_crew_could_grow(crew, active))
            hd_crew_note_length(crew, length);
    } else {
        add_times(gpu, &crew->costs);
    }
    if (crew->learning)
        hd_crew_learn(crew, active);
}

static void take_stock(hd_owners *owners, const hd_set *mailed, const hd_set *awake)
{
    hd_set_clear(&owners->mailed);
    hd_set_clear(&owners->active);
    hd_set_unite(&owners->mailed, mailed);
    hd_set_unite(&owners->active, mailed);
    hd_set_unite(&owners->active, awake);
}

static void end_phase(hd_gpu *gpu)
{
    const hd_worker *all = &gpu->crew.workers[0];
    gpu->next = all->post.earliest;
    hd_fabric_use_shards(&gpu->fabric, gpu->crew.shards);
    hd_set_clear(&gpu->senders);
    hd_set_clear(&gpu->translating);
    hd_set_unite(&gpu->senders, &all->post.from_cus);
    hd_set_unite(&gpu->translating, &all->post.to_tlbs);
    hd_set_unite(&gpu->calling, &all->post.calling);
    take_stock(&gpu->owners[HD_SLICES], &all->post.to_slices, &all->awake[HD_SLICES]);
    take_stock(&gpu->owners[HD_CUS], &all->post.to_cus, &all->awake[HD_CUS]);
}

void hd_gpu_advance(hd_gpu *gpu, hd_team *team, hd_cycle end)
{
    hd_crew *crew = &gpu->crew;
    while (hd_gpu_next_event(gpu) < end) {
        gpu->start = hd_gpu_next_event(gpu);
        gpu->end = hd_min(gpu->start + gpu->host.window, end);
        uint32_t active = hd_set_count(&gpu->owners[HD_SLICES].active) +
                          hd_set_count(&gpu->owners[HD_CUS].active);
        hd_crew_plan(crew, active, team != NULL);
        if (crew->meter)
            hd_host_meter_charge(crew->meter, HD_PART_BOUNDARIES);
        uint64_t began =
            !crew->meter && hd_crew_could_grow(crew, active) ? hd_host_nanoseconds() : 0;
        if (crew->threads == 1 || crew->projecting)
            work(gpu, 0);
        else
            hd_team_run(team, &(hd_errand){work, stand_in, gather, gpu, crew->threads});
        if (began)
            hd_crew_note_length(crew, hd_host_nanoseconds() - began);
        if (crew->timed)
            use_times(gpu, active, team != NULL);
        end_phase(gpu);
    }
}

/* requests.c: the timing of requests to other blocks' shared memory. Each gets a reply, and its
 * kernel cannot end before that. */
#include "gpu/cu/cluster/internal.h"
#include "gpu/cu/lsu/internal.h"
#include "gpu/cu/mbarriers.h"

/* The headers that are longer than HD_PEER_HEADER_BYTES, as they hold addresses. With the 21 bytes
 * a cycle that bulk copies reach on an H200, these give its measured rates of loads and stores. */
enum { LOAD_HEADER_BYTES = 40, STORE_HEADER_BYTES = 16 };

enum { QUEUE_CYCLES = 64 }; /* the port's backlog at which the load-store unit stalls */

/* Batches. A release waits for the LSU's list of unanswered stores, so requests join that list. It
 * has few records for them, so when those run out the newest stands for further requests too. */

static uint16_t record_of(const hd_cu *cu, unsigned batch)
{
    return cu->config->icnt_credits + hd_pipeline_requests(cu->config) + batch;
}

static unsigned join_batch(hd_cu *cu)
{
    hd_cluster_unit *unit = cu->cluster;
    if (unit->open_batches != hd_low_bits(HD_REMOTE_BATCHES)) {
        unit->newest_batch = hd_first_bit(~unit->open_batches);
        unit->open_batches |= 1U << unit->newest_batch;
        hd_lsu_store_sent(cu, record_of(cu, unit->newest_batch));
    }
    unit->unanswered[unit->newest_batch]++;
    return unit->newest_batch;
}

static void leave_batch(hd_cu *cu, unsigned batch)
{
    if (batch == HD_NO_BATCH || --cu->cluster->unanswered[batch])
        return;
    cu->cluster->open_batches &= ~(1U << batch);
    hd_lsu_store_answered(cu, record_of(cu, batch));
}

/* Sending */

/* Fills in the header of a packet whose request has been made. */
static void address_request(hd_cu *cu, const hd_block *block, hd_peer_packet *packet)
{
    const hd_remote *request = &packet->remote;
    hd_peer_address(packet, cu, block, request->rank, HD_PEER_REQUEST);
    packet->size = offsetof(hd_peer_packet, remote.at) +
                   hd_max(hd_count_bits(request->lanes), 1) * sizeof *request->at;
    /* No fence waits for a bulk copy, but a block's own release does. */
    bool is_ordered = request->kind != HD_REMOTE_COPY || cu->config->gpu_block_fences;
    packet->batch = is_ordered ? join_batch(cu) : HD_NO_BATCH;
    cu->per_kernel[packet->kernel].stores++;
}

/* Sends a thread's request, which takes a pass through the load-store unit. */
static void send_from_lsu(hd_cu *cu, hd_peer_packet *packet, uint32_t wire_bytes)
{
    hd_cycle port_free = hd_peer_send(cu, packet, wire_bytes);
    hd_cycle pipe_free = hd_lsu_book_shared(cu, 1) + 1;
    if (port_free > pipe_free + QUEUE_CYCLES)
        hd_lsu_book_shared(cu, port_free - pipe_free - QUEUE_CYCLES);
}

void hd_cluster_access(hd_cu *cu, hd_cu_wave *wave, hd_remote_access *access)
{
    _Static_assert(HD_CLUSTER_LOADS + HD_REMOTE_STORE == HD_CLUSTER_STORES &&
                       HD_CLUSTER_LOADS + HD_REMOTE_ATOMIC == HD_CLUSTER_ATOMICS,
                   "in the same order");
    const hd_part *part = &access->op.part;
    hd_peer_packet packet;
    const hd_remote *request = &packet.remote;
    do {
        hd_remote_take(access, &packet.remote);
        address_request(cu, wave->wave.block, &packet);
        packet.has_results = part->op->result_count != 0;
        packet.wave = wave->wave.slot;
        packet.warp = part->warp;
        if (packet.has_results)
            hd_lsu_begin_results(&(hd_access){.wave = wave,
                                              .op = part->op,
                                              .pc = part->pc,
                                              .lanes = request->lanes,
                                              .warp = part->warp});
        send_from_lsu(cu, &packet,
                      request->kind == HD_REMOTE_LOAD ? LOAD_HEADER_BYTES
                                                      : STORE_HEADER_BYTES + request->bytes);
    } while (part->lanes);
    wave->counters[HD_CLUSTER_LOADS + request->kind]++;
}

void hd_peer_issue_async(hd_cu *cu, hd_cu_wave *wave, const hd_control_op *op)
{
    for (unsigned warp = 0; warp < op->wave->warps; warp++) {
        hd_part part = hd_part_of(op->wave, op->split->pc, warp, hd_warp_lanes(op->active, warp));
        hd_remote_access access;
        if (part.lanes &&
            hd_remote_start_async((hd_memory_op){part, 0, &cu->effects, cu->allocations, cu->now},
                                  &access))
            hd_cluster_access(cu, wave, &access);
    }
    hd_split_jump(op->split, op->split->pc + 1);
}

void hd_cluster_signal(hd_cu *cu, const hd_block *block, uint32_t address,
                       hd_mbarrier_signal signal, const hd_fault *origin)
{
    hd_peer_packet packet;
    if (!hd_remote_signal(&packet.remote, address, signal, origin, &cu->effects))
        return;
    address_request(cu, block, &packet);
    hd_cu_count(cu, packet.kernel)[HD_CLUSTER_SIGNALS]++;
    send_from_lsu(cu, &packet, STORE_HEADER_BYTES);
}

hd_cycle hd_cluster_copy(hd_cu *cu, const hd_block *block, const hd_remote_copy *copy,
                         const hd_fault *origin)
{
    hd_peer_packet packet;
    hd_cycle port_free = cu->now;
    if (!hd_remote_piece(&packet.remote, copy, origin, &cu->effects))
        return port_free;
    cu->effects.progressed = true;
    HD_FOR_EACH_BIT (rank, copy->ranks) {
        packet.remote.rank = rank;
        address_request(cu, block, &packet);
        if (copy->multicast) {
            hd_cu_count(cu, packet.kernel)[HD_CLUSTER_MULTICAST_BYTES] += copy->bytes;
            hd_peer_multicast(cu, &packet);
        } else {
            port_free = hd_peer_send(cu, &packet, copy->bytes);
        }
    }
    return port_free;
}

/* Serving, and the reply */

void hd_peer_serve(hd_cu *cu, hd_peer_packet *packet)
{
    hd_remote *request = &packet->remote;
    hd_block *owner = hd_peer_block(cu, packet);
    hd_fault origin = hd_remote_origin(request, &cu->kernels[packet->kernel].grid, cu->now);
    hd_cycle done = hd_lsu_book_shared(cu, request->kind == HD_REMOTE_ATOMIC ? 2 : 1) + 1;
    if (hd_remote_serve(request, owner, &origin, cu->allocations, &cu->effects))
        hd_cu_signal_mbarrier(cu, owner, request->mbarrier, request->signal, done, &origin);

    packet->kind = HD_PEER_REPLY;
    packet->to = packet->home;
    packet->size =
        packet->has_results ? HD_PEER_SIZE(remote.data) : offsetof(hd_peer_packet, remote);
    uint32_t data_bytes =
        packet->has_results ? hd_count_bits(request->lanes) * request->lane_bytes : 0;
    if (packet->wire_bytes)
        hd_peer_send(cu, packet, HD_PEER_HEADER_BYTES + data_bytes);
    else
        hd_peer_multicast(cu, packet);
}

static void land(hd_cu *cu, const hd_peer_packet *packet)
{
    hd_cu_wave *wave = cu->waves[packet->wave];
    const hd_remote *reply = &packet->remote;
    hd_part part = hd_part_of(&wave->wave, reply->pc, packet->warp, reply->lanes);
    hd_cycle ready = cu->now + cu->config->shared_latency;
    hd_remote_land(reply, &part);
    hd_lsu_end_results(
        cu,
        &(hd_access){
            .wave = wave, .op = part.op, .pc = part.pc, .lanes = part.lanes, .warp = part.warp},
        cu->now);
    hd_results_at(cu, wave, part.op, hd_wave_lanes(part.lanes, part.warp),
                  hd_ready_at(ready, HD_STALL_CLUSTER));
    hd_lsu_after_load(cu, wave);
}

void hd_peer_take_reply(hd_cu *cu, const hd_peer_packet *packet)
{
    if (packet->has_results)
        land(cu, packet);
    leave_batch(cu, packet->batch);
    hd_blocks_store_done(cu, packet->kernel);
}

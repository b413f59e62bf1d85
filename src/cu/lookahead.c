/* lookahead.c: a CU's state has left the host's caches by its next step. Fetched one line after
 * another, it would take several times as long as the step. Nothing here changes a result. */
#include "cu/units.h"

/* Those that will issue soon without any mail. */
static uint64_t stirring_waves(const hd_cu *cu)
{
    uint64_t waves = cu->ready;
    HD_FOR_EACH_BIT (spoke, cu->wheel.occupied)
        waves |= cu->wheel.waves[spoke];
    return waves & cu->resident;
}

static void preload_wave(const hd_cu_wave *wave)
{
    hd_preload(wave, offsetof(hd_cu_wave, started));
    hd_preload((const char *)wave + HD_CU_WAVE_BYTES, sizeof(hd_split));
}

static void preload_registers(const hd_cu_wave *wave)
{
    enum { MOST_ENTRIES = 48 };
    const hd_code *code = wave->wave.code;
    uint32_t pc = hd_min(wave->wave.splits->done_pc, code->program->op_count - 1);
    uint32_t entries = hd_min(wave->board.entries, MOST_ENTRIES);
    hd_preload(wave->board.ready, entries * sizeof(hd_stamp));
    hd_preload(&wave->issue_steps[pc], 2 * (size_t)HD_HOST_LINE);
    if (wave->wave.used_joins)
        hd_preload(wave->wave.joins, 1);

    const char *frame = wave->wave.banks[0].base[HD_BANK_FRAME];
    size_t part_bytes = code->frame_part_bytes;
    HD_FOR_EACH_BIT (part, code->steps[pc].frame_ahead)
        hd_preload(frame + part * part_bytes, 2 * (size_t)HD_HOST_LINE);
}

/* The end of the messages that will be delivered before that cycle, or of a few more. */
static const hd_message *end_of_due(const hd_cu *cu, hd_cycle end)
{
    const hd_message *message = cu->inbox + cu->inbox_first;
    const hd_message *last = cu->inbox + hd_min(cu->inbox_end, cu->inbox_first + HD_WHEEL_SPOKES);
    while (message < last && message->arrival < end)
        message++;
    return message;
}

#define FOR_EACH_REPLY(message, cu, end)                                           \
    for (const hd_message *message = (cu)->inbox + (cu)->inbox_first, /* NOLINT */ \
             *message##_end = end_of_due(cu, end);                                 \
         (message) < message##_end; (message)++)                                   \
        if ((message)->kind == HD_MSG_PACKET && (message)->packet < (cu)->config->icnt_credits)

static void preload_mail(const hd_cu *cu, bool has_mail)
{
    for (uint32_t shard = 0; has_mail && shard < cu->fabric->shape.shards; shard++)
        hd_preload_messages(hd_fabric_replies(cu->fabric, cu->index, shard));
    hd_preload(cu->inbox + cu->inbox_first, 2 * (size_t)HD_HOST_LINE);
}

static void preload_replies(const hd_cu *cu, hd_cycle end)
{
    FOR_EACH_REPLY(message, cu, end)
    {
        hd_preload(&cu->requests[message->packet], 1);
        hd_preload_to_write(hd_fabric_packet(cu->fabric, cu->index, message->packet));
    }
}

/* Returns the waves that they are for. */
static uint64_t preload_landings(const hd_cu *cu, hd_cycle end)
{
    uint64_t waves = 0;
    FOR_EACH_REPLY(message, cu, end)
    {
        const hd_request *request = &cu->requests[message->packet];
        const hd_packet *packet = hd_fabric_packet(cu->fabric, cu->index, message->packet);
        if (request->sender.load == HD_NONE)
            continue;
        waves |= hd_bit(request->wave);
        hd_preload(&cu->loads[request->sender.load], sizeof(hd_load));
        hd_preload_sectors(packet->data, packet->sectors);
        if (request->sender.next != HD_NONE)
            hd_preload(&cu->waiters[request->sender.next], 1);
        if (request->l1_spot == HD_NO_SLOT)
            continue;
        hd_preload(hd_l1_line_at(&cu->l1, request->l1_spot), 1);
        hd_preload(hd_l1_fills(&cu->l1, request->l1_spot), 1);
        hd_preload_sectors(hd_l1_data(&cu->l1, request->l1_spot), packet->sectors);
    }
    return waves;
}

static void preload_results(const hd_cu *cu, hd_cycle end)
{
    FOR_EACH_REPLY(message, cu, end)
    {
        const hd_waiter *sender = &cu->requests[message->packet].sender;
        if (sender->load == HD_NONE)
            continue;
        const hd_access *access = &cu->loads[sender->load].access;
        hd_preload(access->data.rows[0], 2 * (size_t)HD_HOST_LINE);
        hd_preload(&access->wave->board.loading[access->wave->ops[access->pc].result], 1);
        if (sender->next != HD_NONE)
            hd_preload(&cu->loads[cu->waiters[sender->next].load], sizeof(hd_load));
    }
}

void hd_cu_look_ahead(hd_cu *cu, unsigned stage, hd_cycle end, bool has_mail)
{
    if (stage == 0) {
        hd_preload(cu, offsetof(hd_cu, jobs[0].lines.lines[4]));
    } else if (stage == 1) {
        preload_mail(cu, has_mail);
    } else if (stage == 2) {
        if (has_mail)
            hd_cu_collect_mail(cu);
        preload_replies(cu, end);
    } else if (stage == 3) {
        cu->foreseen = (stirring_waves(cu) | preload_landings(cu, end)) & cu->resident;
        HD_FOR_EACH_BIT (slot, cu->foreseen) {
            preload_wave(cu->waves[slot]);
        }
    } else {
        preload_results(cu, end);
        if (cu->foreseen)
            hd_preload(cu->waves[hd_first_bit(cu->foreseen)]->counters,
                       HD_ICNT_FLITS * sizeof(uint64_t));
        HD_FOR_EACH_BIT (slot, cu->foreseen)
            preload_registers(cu->waves[slot]);
    }
}

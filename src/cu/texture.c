/* texture.c: the texture unit. A fetch becomes one global load for each of its taps, and is
 * filtered when the last has its texels. A surface access becomes one global access. */
#include "cu/keep.h"
#include "cu/units.h"

enum { FORM_SOURCE, HANDLE_SOURCE, FIRST_COORDINATE, BLENDED_AT_ONCE = 4 };

/* The lanes of a tex op that use one texture. */
struct hd_fetch {
    hd_op load;       /* what its taps do. It has no results, and leads back here. */
    hd_access access; /* the tex op's own */
    const hd_texture *texture;
    hd_lookup lookup;
    hd_fetch *next; /* of those with taps to start, or of those that are free */
    hd_fetch *older;
    hd_cycle ready;
    uint32_t tap_count;
    uint32_t unstarted;   /* a bit for each tap */
    uint32_t outstanding; /* taps, started or not */
    hd_tap taps[];
};

static void *row_of(const hd_access *access, unsigned operand)
{
    const hd_wave *wave = &access->wave->wave;
    return hd_row(&wave->banks[access->warp], wave->code->steps[access->pc].operands[operand]);
}

static void *source_of(const hd_access *access, unsigned source)
{
    return row_of(access, access->op->result_count + source);
}

static uint32_t form_of(const hd_access *access)
{
    return *(const uint32_t *)source_of(access, FORM_SOURCE);
}

static void refuse(hd_cu *cu, const hd_access *access, unsigned lane, const char *cause)
{
    if (cu->fault.status)
        return;
    hd_cu_raise(cu, HD_ERR_ILLEGAL_ADDRESS, &access->wave->wave,
                access->warp * HD_WARP_LANES + lane, access->pc, 0);
    cu->fault.cause = cause;
}

/* NULL after a fault. */
static const hd_texture *texture_of(hd_cu *cu, const hd_access *access, unsigned lane)
{
    const uint64_t *handles = source_of(access, HANDLE_SOURCE);
    const hd_texture *texture = hd_textures_find(cu->textures, handles[lane]);
    if (!texture)
        refuse(cu, access, lane,
               "the texture or surface object was never created, or was destroyed");
    return texture;
}

/* These accesses have counters of their own, so they are not counted as global ones too. */
static void start_access(hd_cu *cu, const hd_access *access, const uint64_t *addresses)
{
    uint64_t *counter = &access->wave->counters[HD_GLOBAL_LOADS + access->kind];
    uint64_t before = *counter;
    hd_cu_access_global(cu, access, addresses);
    *counter = before;
}

static void results_at(hd_cu *cu, const hd_access *access, uint32_t lanes, hd_cycle ready)
{
    hd_cu_results_at(cu, access->wave, access->op, hd_wave_lanes(lanes, access->warp),
                     hd_stamp_at(ready, HD_STALL_MEMORY));
}

/* For lanes that need nothing of memory. */
static void answer_at_once(hd_cu *cu, const hd_access *access, uint32_t lanes)
{
    results_at(cu, access, lanes, hd_cu_book_shared(cu, 1) + cu->config->l1_latency);
}

/* Fetches */

static size_t fetch_bytes(size_t tap_count)
{
    return sizeof(hd_fetch) + tap_count * sizeof(hd_tap);
}

static hd_fetch *take_fetch(hd_cu *cu, unsigned tap_count)
{
    hd_fetch **spare = &cu->texture_unit.spare[hd_first_bit(tap_count)];
    hd_fetch *fetch = *spare;
    if (fetch) {
        *spare = fetch->next;
    } else if ((fetch = hd_arena_aligned(cu->arena, fetch_bytes(tap_count)))) {
        fetch->older = cu->texture_unit.newest;
        cu->texture_unit.newest = fetch;
    } else {
        hd_cu_raise(cu, HD_ERR_HOST, NULL, 0, 0, 0);
    }
    return fetch;
}

static void finish(hd_cu *cu, hd_fetch *fetch)
{
    const hd_access *access = &fetch->access;
    hd_cu_wave *wave = access->wave;
    void *results[HD_TEXEL_CHANNELS];
    for (unsigned i = 0; i < HD_TEXEL_CHANNELS; i++) {
        results[i] = row_of(access, i);
        hd_scoreboard_end_load(&wave->board, hd_entry_of(wave->timed, access->op->operands[i]),
                               hd_wave_lanes(access->lanes, access->warp));
    }
    cu->lanes->filter(fetch->texture, fetch->lookup, fetch->taps, fetch->tap_count, access->lanes,
                      results);
    wave->loads--;

    hd_texture_unit *unit = &cu->texture_unit;
    hd_cycle passes = hd_ceil_div(fetch->tap_count, BLENDED_AT_ONCE);
    unit->free = hd_max(unit->free, fetch->ready) + passes * cu->config->texture_interval;
    results_at(cu, access, access->lanes, unit->free + cu->config->texture_latency);
    fetch->next = unit->spare[hd_first_bit(fetch->tap_count)];
    unit->spare[hd_first_bit(fetch->tap_count)] = fetch;
}

void hd_cu_tap_done(hd_cu *cu, const hd_op *load, hd_cycle ready)
{
    hd_fetch *fetch = (hd_fetch *)load;
    fetch->ready = hd_max(fetch->ready, ready);
    if (--fetch->outstanding == 0)
        finish(cu, fetch);
}

static void start_tap(hd_cu *cu, hd_fetch *fetch, hd_tap *tap)
{
    static const hd_type types[2][3] = {{HD_TYPE_U8, HD_TYPE_U16, HD_TYPE_U32},
                                        {HD_TYPE_S8, HD_TYPE_S16, HD_TYPE_U32}};
    hd_texel_format format = fetch->texture->texels.format;
    hd_access access = fetch->access;
    access.op = &fetch->load;
    access.lanes = tap->lanes;
    access.kind = HD_REQUEST_LOAD;
    access.data = (hd_elements){
        .rows = {tap->channels[0], tap->channels[1], tap->channels[2], tap->channels[3]},
        .type = types[format.kind == HD_TEXEL_SIGNED][format.channel_bytes / 2],
        .count = format.channels,
        .bytes = hd_texel_bytes(format)};
    start_access(cu, &access, tap->addresses);
}

void hd_cu_start_taps(hd_cu *cu)
{
    hd_texture_unit *unit = &cu->texture_unit;
    while (unit->waiting && (cu->pipeline ? hd_cu_queue_has_room(cu) : !cu->job_count)) {
        hd_fetch *fetch = unit->waiting;
        hd_tap *tap = &fetch->taps[hd_first_bit(fetch->unstarted)];
        fetch->unstarted &= fetch->unstarted - 1;
        if (!fetch->unstarted)
            unit->waiting = fetch->next;
        start_tap(cu, fetch, tap);
        if (cu->pipeline)
            hd_cu_queue_flight(cu);
    }
}

static void start_fetch(hd_cu *cu, const hd_access *access, const hd_texture *texture)
{
    hd_lookup lookup = {.bits = form_of(access)};
    unsigned tap_count = hd_lookup_taps(texture, lookup);
    hd_fetch *fetch = take_fetch(cu, tap_count);
    if (!fetch)
        return;
    *fetch = (hd_fetch){.load.code = HD_OP_TEX,
                        .access = *access,
                        .texture = texture,
                        .lookup = lookup,
                        .older = fetch->older,
                        .ready = cu->now + cu->config->l1_latency,
                        .tap_count = tap_count};
    const void *sources[HD_MAX_LOOKUP_SOURCES];
    for (unsigned i = FIRST_COORDINATE; i < access->op->source_count; i++)
        sources[i - FIRST_COORDINATE] = source_of(access, i);
    cu->lanes->find_taps(texture, lookup, sources, access->lanes, fetch->taps);
    for (unsigned tap = 0; tap < tap_count; tap++)
        fetch->unstarted |= (uint32_t)(fetch->taps[tap].lanes != 0) << tap;
    fetch->outstanding = hd_count_bits(fetch->unstarted);

    hd_cu_wave *wave = access->wave;
    wave->loads++;
    for (unsigned i = 0; i < HD_TEXEL_CHANNELS; i++)
        hd_scoreboard_begin_load(&wave->board, hd_entry_of(wave->timed, access->op->operands[i]),
                                 hd_wave_lanes(access->lanes, access->warp));
    if (!fetch->outstanding) {
        finish(cu, fetch);
        return;
    }
    hd_fetch **last = &cu->texture_unit.waiting;
    while (*last)
        last = &(*last)->next;
    *last = fetch;
    hd_cu_start_taps(cu);
}

static void fetch_texels(hd_cu *cu, hd_access *access)
{
    const uint64_t *handles = source_of(access, HANDLE_SOURCE);
    bool differ = hd_op_sources(access->op)[HANDLE_SOURCE].kind == HD_OPERAND_REGISTER;
    access->wave->counters[HD_TEXTURE_FETCHES]++;
    for (uint32_t left = access->lanes; left; left &= ~access->lanes) {
        unsigned first = hd_first_bit(left);
        const hd_texture *texture = texture_of(cu, access, first);
        if (!texture)
            return;
        access->lanes = left;
        HD_FOR_EACH_BIT (lane, differ ? left : 0)
            access->lanes &= ~((uint32_t)(handles[lane] != handles[first]) << lane);
        start_fetch(cu, access, texture);
    }
}

static void query(hd_cu *cu, const hd_access *access)
{
    const uint32_t *levels = source_of(access, FIRST_COORDINATE);
    uint32_t *answers = row_of(access, 0);
    HD_FOR_EACH_BIT (lane, access->lanes) {
        const hd_texture *texture = texture_of(cu, access, lane);
        if (texture)
            answers[lane] = hd_texture_answer(texture, form_of(access), levels[lane]);
    }
    answer_at_once(cu, access, access->lanes);
}

/* Surfaces */

/* Returns the lanes that lie outside their surfaces. */
static uint32_t place_on_surface(hd_cu *cu, const hd_access *access, uint64_t *addresses)
{
    const int32_t *x = source_of(access, FIRST_COORDINATE);
    const int32_t *y = source_of(access, FIRST_COORDINATE + 1);
    const int32_t *z = source_of(access, FIRST_COORDINATE + 2);
    hd_surface_mode mode = form_of(access);
    uint32_t outside = 0;
    HD_FOR_EACH_BIT (lane, access->lanes) {
        const hd_texture *surface = texture_of(cu, access, lane);
        if (surface)
            addresses[lane] =
                hd_surface_address(&surface->texels, (const int32_t[]){x[lane], y[lane], z[lane]},
                                   access->data.bytes, mode == HD_SURFACE_CLAMP);
        outside |= (uint32_t)!addresses[lane] << lane;
    }
    if (outside && mode == HD_SURFACE_TRAP)
        refuse(cu, access, hd_first_bit(outside), "an access lies outside its surface");
    return outside;
}

static void access_surface(hd_cu *cu, hd_access *access)
{
    const hd_op *op = access->op;
    hd_elements *data = &access->data;
    unsigned element_bytes = hd_type_table[op->mods.type].bytes;
    *data = (hd_elements){
        .type = op->mods.type, .count = op->mods.count, .bytes = op->mods.count * element_bytes};
    for (unsigned i = 0; i < data->count; i++)
        data->rows[i] = op->result_count ? row_of(access, i)
                                         : source_of(access, op->source_count - data->count + i);
    access->kind = op->result_count ? HD_REQUEST_LOAD : HD_REQUEST_STORE;
    if (op->code == HD_OP_SURED) {
        access->kind = HD_REQUEST_ATOMIC;
        data->rows[1] = data->rows[0];
    }
    access->wave->counters[HD_SURFACE_ACCESSES]++;

    uint64_t addresses[HD_WARP_LANES] = {0};
    uint32_t outside = place_on_surface(cu, access, addresses);
    for (unsigned i = 0; i < op->result_count; i++) {
        HD_FOR_EACH_BIT (lane, outside)
            hd_set_lane(data->rows[i], lane, element_bytes, 0);
    }
    if (outside)
        answer_at_once(cu, access, outside);
    access->lanes &= ~outside;
    if (access->lanes)
        start_access(cu, access, addresses);
}

void hd_cu_texture(hd_cu *cu, hd_access *access)
{
    if (access->op->code == HD_OP_TEX)
        fetch_texels(cu, access);
    else if (access->op->code == HD_OP_TXQ)
        query(cu, access);
    else
        access_surface(cu, access);
}

void hd_keep_texture_unit(hd_archive *archive, hd_cu *cu, hd_arena *arena)
{
    hd_texture_unit *unit = &cu->texture_unit;
    HD_KEEP(archive, unit, HD_LINK(unit->waiting), HD_LINK(unit->spare), HD_APART(unit->newest));
    for (hd_fetch **owner = &unit->newest;; owner = &(*owner)->older) {
        size_t taps = hd_keep_number(archive, *owner ? (*owner)->tap_count : 0);
        if (!hd_keep_made(archive, owner, fetch_bytes(taps), arena))
            return;
        hd_fetch *fetch = *owner;
        HD_KEEP(archive, fetch, HD_ACCESS_LINKS(fetch->access), HD_LINK(fetch->texture),
                HD_LINK(fetch->next), HD_APART(fetch->older));
        HD_KEEP_ITEMS(archive, fetch->taps, taps);
    }
}

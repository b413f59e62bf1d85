#include "exec/collective.h"

#include "exec/access.h"
#include "exec/atomic.h"

enum { MEMBERS_SOURCE, VALUE_SOURCE, LANE_SOURCE, SEGMENT_SOURCE };

/* One split's share of one warp. */
typedef struct {
    const hd_op *op;
    const hd_step *step;
    const hd_banks *banks;
    uint32_t lanes;
} party;

/* What all parties bring. It is copied first, since a result may overwrite a source. */
typedef struct {
    uint32_t present;
    uint32_t low[HD_WARP_LANES], high[HD_WARP_LANES];
    uint32_t votes;
} offering;

static party party_of(const hd_wave *wave, const hd_split *split, unsigned warp)
{
    const hd_step *step = &wave->code->steps[split->pc];
    const hd_banks *banks = &wave->banks[warp];
    return (party){hd_split_op(wave, split), step, banks,
                   hd_step_lanes(step, banks, hd_warp_lanes(split->lanes, warp))};
}

static const uint32_t *source(const party *p, unsigned index)
{
    return hd_row(p->banks, p->step->sources[index]);
}

static bool is_uniform(const party *p, unsigned index)
{
    return hd_op_sources(p->op)[index].kind != HD_OPERAND_REGISTER;
}

static hd_lanes members_of(const hd_wave *wave, const hd_split *split)
{
    hd_lanes members = 0;
    for (unsigned warp = 0; warp < wave->warps; warp++) {
        party p = party_of(wave, split, warp);
        const uint32_t *masks = source(&p, MEMBERS_SOURCE);
        HD_FOR_EACH_BIT (lane, is_uniform(&p, MEMBERS_SOURCE) ? p.lanes & -p.lanes : p.lanes)
            members |= hd_wave_lanes(masks[lane], warp);
    }
    return members & wave->live;
}

static void offer(offering *all, const party *p)
{
    all->present |= p->lanes;
    if (p->op->source_count <= VALUE_SOURCE)
        return;
    const uint32_t *values = source(p, VALUE_SOURCE);
    hd_class class = hd_op_sources(p->op)[VALUE_SOURCE].class;
    if (class == HD_CLASS_PRED) {
        all->votes |= p->lanes & (p->op->mods.negate >> VALUE_SOURCE & 1 ? ~*values : *values);
    } else if (class == HD_CLASS_WORD && p->lanes == UINT32_MAX) {
        memcpy(all->low, values, sizeof all->low);
    } else {
        HD_FOR_EACH_BIT (lane, p->lanes) {
            uint64_t value = hd_get_lane(values, lane, class == HD_CLASS_WORD ? 4 : 8);
            all->low[lane] = (uint32_t)value;
            all->high[lane] = (uint32_t)(value >> 32);
        }
    }
}

/* Returns the lanes whose source was in range, if the op asks. A lane that takes no part is read as
 * zero. */
static HD_ALWAYS_INLINE uint32_t shuffle(const offering *all, const party *p, hd_opcode code,
                                         uint32_t *result)
{
    const uint32_t *deltas = source(p, LANE_SOURCE);
    const uint32_t *segments = source(p, SEGMENT_SOURCE);
    uint32_t from[HD_WARP_LANES];
    for (uint32_t lane = 0; lane < HD_WARP_LANES; lane++)
        from[lane] = hd_shuffled_lane(code, lane, deltas[lane], segments[lane]);
    HD_FOR_EACH_BIT (lane, p->lanes)
        result[lane] = all->low[from[lane] % HD_WARP_LANES];
    uint32_t in_range = 0;
    HD_FOR_EACH_BIT (lane, p->op->result_count > 1 ? p->lanes : 0)
        in_range |= (uint32_t)(from[lane] < HD_WARP_LANES) << lane;
    return in_range;
}

static uint32_t lanes_like(const offering *all, unsigned like, uint32_t members)
{
    uint32_t alike = 0;
    for (unsigned lane = 0; lane < HD_WARP_LANES; lane++)
        alike |= (uint32_t)(all->low[lane] == all->low[like] && all->high[lane] == all->high[like])
                 << lane;
    return alike & members;
}

static uint32_t fold(const offering *all, const hd_mods *mods, uint32_t members)
{
    uint64_t total = all->low[hd_first_bit(members)];
    HD_FOR_EACH_BIT (lane, members & (members - 1))
        total = hd_atomic_result(mods->atomic, mods->type, false, total, all->low[lane], 0);
    return (uint32_t)total;
}

/* One lane's result of anything but a shuffle. A predicate result is true if not zero. */
static uint32_t tally(const offering *all, const hd_op *op, unsigned lane, uint32_t members)
{
    uint32_t yes = all->votes & members;
    switch (op->code) {
    case HD_OP_VOTE_ALL:
        return yes == members;
    case HD_OP_VOTE_UNI:
        return yes == members || !yes;
    case HD_OP_MATCH_ANY:
        return lanes_like(all, lane, members);
    case HD_OP_MATCH_ALL:
        return lanes_like(all, lane, members) == members ? members : 0;
    case HD_OP_REDUX:
        return fold(all, &op->mods, members);
    default:
        return yes;
    }
}

/* Writes a word result, if there is one, and returns the predicate result. */
static uint32_t tally_all(const offering *all, const party *p, uint32_t *result)
{
    const uint32_t *masks = source(p, MEMBERS_SOURCE);
    uint32_t truths = 0;
    uint32_t known_members = 0;
    uint32_t value = 0;
    HD_FOR_EACH_BIT (lane, p->lanes) {
        uint32_t members = (masks[lane] & all->present) | 1U << lane;
        if (members != known_members || p->op->code == HD_OP_MATCH_ANY)
            value = tally(all, p->op, lane, members);
        known_members = members;
        truths |= (uint32_t)(value != 0) << lane;
        if (p->step->result_class == HD_CLASS_WORD)
            result[lane] = value;
    }
    return truths;
}

static void take_results(const offering *all, const party *p)
{
    if (!p->op->result_count)
        return;
    uint32_t *result = hd_row(p->banks, p->step->result);
    uint32_t truths = 0;
    switch (p->op->code) {
    case HD_OP_SHFL_UP:
        truths = shuffle(all, p, HD_OP_SHFL_UP, result);
        break;
    case HD_OP_SHFL_DOWN:
        truths = shuffle(all, p, HD_OP_SHFL_DOWN, result);
        break;
    case HD_OP_SHFL_BFLY:
        truths = shuffle(all, p, HD_OP_SHFL_BFLY, result);
        break;
    case HD_OP_SHFL_IDX:
        truths = shuffle(all, p, HD_OP_SHFL_IDX, result);
        break;
    default:
        truths = tally_all(all, p, result);
    }
    unsigned last = p->op->result_count - 1;
    if (p->op->operands[last].class == HD_CLASS_PRED)
        hd_merge_predicate(hd_row(p->banks, p->step->operands[last]), truths, p->lanes);
}

/* group is a mask of splits. */
static void run_group(const hd_wave *wave, uint64_t group)
{
    for (unsigned warp = 0; warp < wave->warps; warp++) {
        offering all = {0};
        HD_FOR_EACH_BIT (split, group) {
            party p = party_of(wave, &wave->splits[split], warp);
            offer(&all, &p);
        }
        HD_FOR_EACH_BIT (split, group) {
            party p = party_of(wave, &wave->splits[split], warp);
            take_results(&all, &p);
        }
    }
}

bool hd_collective_try(const hd_wave *wave, const hd_split *split)
{
    if (split->lanes != wave->live && (members_of(wave, split) & ~split->lanes))
        return false;
    run_group(wave, hd_bit(split - wave->splits));
    return true;
}

/* The gathering splits that hold the first one's members, theirs, and so on; 0 if some are absent.
 */
static uint64_t find_group(const hd_wave *wave, unsigned first)
{
    hd_opcode code = hd_split_op(wave, &wave->splits[first])->code;
    hd_lanes wanted = wave->splits[first].lanes;
    hd_lanes present = 0;
    uint64_t group = 0;
    while (wanted & ~present) {
        uint64_t before = group;
        for (unsigned i = 0; i < wave->split_count; i++) {
            const hd_split *split = &wave->splits[i];
            if (split->state != HD_SPLIT_GATHERING || !(split->lanes & wanted & ~present) ||
                hd_split_op(wave, split)->code != code)
                continue;
            group |= hd_bit(i);
            present |= split->lanes;
            wanted |= members_of(wave, split);
        }
        if (group == before)
            return 0;
    }
    return group;
}

void hd_collective_resolve(hd_wave *wave, uint64_t stamp)
{
    for (unsigned i = 0; i < wave->split_count; i++) {
        bool gathers =
            wave->splits[i].state == HD_SPLIT_GATHERING &&
            !(hd_op_table[hd_split_op(wave, &wave->splits[i])->code].traits & HD_ALIGNED);
        uint64_t group = gathers ? find_group(wave, i) : 0;
        if (!group)
            continue;
        run_group(wave, group);
        HD_FOR_EACH_BIT (split, group)
            hd_split_resume(&wave->splits[split], stamp);
    }
}

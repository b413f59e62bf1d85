/* reuse.c: global value numbering of integers. A value is a node plus a constant, and a node is a
 * sum of multiples of other nodes, an op on other values, or an unknown. An op whose node is in a
 * register already becomes a copy of that register, or an addition to it. Addresses that differ by
 * a constant thus come to share one base, however the PTX computed them. */
#include "base/bits.h"
#include "frontend/flow/flow.h"
#include "frontend/ptx/optimise/definitions.h"
#include "frontend/ptx/optimise/passes.h"

enum { MOST_TERMS = 4, NOTHING = 0 /* the node of an empty sum */ };
enum { FARTHEST = 200 }; /* in ops; ptxas would rather compute a value again than hold it longer */
enum { SUM = HD_OP_COUNT, UNIFORM, UNKNOWN }; /* the codes of nodes that are not ops */

/* A node plus a number, or within a sum, a node times a number. */
typedef struct {
    uint64_t node, number;
} value;

/* It has no padding, so it can be hashed and compared as bytes. */
typedef struct {
    uint16_t code;
    uint8_t class, count;
    uint8_t mods[20];
    value parts[MOST_TERMS];
} expression;

_Static_assert(sizeof(hd_mods) <= sizeof((expression){0}.mods), "the modifiers fit");

typedef struct {
    expression is;
    uint32_t holder; /* the op whose result is this node plus `excess`, or 0 */
    uint64_t excess;
} node;

typedef struct {
    value value;
    uint32_t written; /* the op that gave it this value, or the label after which it had it */
    bool is_set;
} contents;

typedef struct {
    hd_ir_function *f;
    hd_flow flow;
    hd_search dominators; /* a search of the dominator tree */
    const uint32_t *only;
    contents *registers;
    HD_ARRAY(node) nodes;
    hd_hash_map by_hash;
    uint32_t label; /* the last one passed */
} numbering;

static uint64_t new_node(numbering *n, const expression *e)
{
    HD_PUSH(&n->f->lowering->scratch, &n->nodes, (node){.is = *e});
    return n->nodes.count - 1;
}

static uint64_t node_of(numbering *n, const expression *e)
{
    uint64_t words[sizeof *e / sizeof(uint64_t)], hash = 0;
    memcpy(words, e, sizeof words);
    for (size_t i = 0; i < HD_COUNT_OF(words); i++)
        hash = (hash ^ hash >> 29 ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t known = hd_intern(&n->f->lowering->scratch, &n->by_hash, hash >> 1, n->nodes.count);
    bool is_same = known < n->nodes.count && memcmp(&n->nodes.items[known].is, e, sizeof *e) == 0;
    return is_same ? known : new_node(n, e);
}

static value unknown(numbering *n)
{
    return (value){new_node(n, &(expression){.code = UNKNOWN}), 0};
}

/* What a register with several writers held is forgotten at each label. */
static value value_of(numbering *n, hd_operand operand)
{
    uint64_t bits = 0;
    if (hd_ir_is_literal(n->f->lowering, operand, &bits))
        return (value){NOTHING, bits};
    if (operand.kind == HD_OPERAND_UNIFORM) {
        hd_uniform u = n->f->lowering->uniforms.items[operand.index];
        expression e = {UNIFORM, operand.class, .mods = {u.kind, u.type}, .parts = {{0, u.at}}};
        return (value){node_of(n, &e), 0};
    }
    contents *c = &n->registers[operand.index];
    if (!c->is_set || (n->only[operand.index] == HD_NO_INDEX && c->written < n->label))
        *c = (contents){unknown(n), n->label, true};
    return c->value;
}

/* Sums */

typedef struct {
    value terms[3 * MOST_TERMS]; /* in order of node */
    unsigned count;
    uint64_t constant;
} sum;

static void add_term(sum *s, uint64_t atom, uint64_t factor)
{
    unsigned k = 0;
    while (k < s->count && s->terms[k].node < atom)
        k++;
    if (k == s->count || s->terms[k].node != atom) {
        memmove(&s->terms[k + 1], &s->terms[k], (s->count++ - k) * sizeof *s->terms);
        s->terms[k] = (value){atom, 0};
    }
    s->terms[k].number += factor;
}

static void add(const numbering *n, sum *s, value v, uint64_t factor)
{
    const expression *e = &n->nodes.items[v.node].is;
    s->constant += v.number * factor;
    if (e->code != SUM)
        add_term(s, v.node, factor);
    for (unsigned k = 0; e->code == SUM && k < e->count; k++)
        add_term(s, e->parts[k].node, e->parts[k].number * factor);
}

static uint64_t mask_of(hd_class class)
{
    return class == HD_CLASS_DOUBLE ? UINT64_MAX : UINT32_MAX;
}

/* Returns false if the sum has too many terms. */
static bool value_of_sum(numbering *n, const sum *s, hd_class class, value *v)
{
    expression e = {.code = SUM, .class = (uint8_t) class};
    for (unsigned k = 0; k < s->count; k++) {
        uint64_t factor = s->terms[k].number & mask_of(class);
        if (factor && e.count == MOST_TERMS)
            return false;
        if (factor)
            e.parts[e.count++] = (value){s->terms[k].node, factor};
    }
    bool is_trivial = e.count == 0 || (e.count == 1 && e.parts[0].number == 1);
    *v = (value){is_trivial ? e.parts[0].node : node_of(n, &e), s->constant & mask_of(class)};
    return true;
}

static value value_of_op(numbering *n, const hd_ir_op *op, const value *v, unsigned count)
{
    expression e = {.code = op->code, .count = (uint8_t)count};
    memcpy(e.mods, &op->mods, sizeof op->mods);
    memcpy(e.parts, v, count * sizeof *v);
    return (value){node_of(n, &e), 0};
}

/* Writes an op as a sum of its sources v, if it is one. */
static bool as_sum(numbering *n, const hd_ir_op *op, const value *v, sum *s)
{
    uint64_t factors[3] = {1, 1, 1};
    value terms[3] = {v[0], v[1], v[2]};
    switch (op->mods.saturate ? HD_OP_COUNT : op->code) {
    case HD_OP_MOV:
    case HD_OP_MOV64:
    case HD_OP_IADD:
    case HD_OP_IADD64:
        break;
    case HD_OP_IADD3:
        for (unsigned k = 0; k < 3; k++)
            factors[k] = op->mods.negate >> k & 1 ? UINT64_MAX : 1;
        break;
    case HD_OP_ISUB:
    case HD_OP_ISUB64:
        factors[1] = UINT64_MAX;
        break;
    case HD_OP_SHL:
    case HD_OP_SHL64:
    case HD_OP_LEA:
    case HD_OP_LEA64:
        if (v[1].node != NOTHING || v[1].number >= 32)
            return false;
        factors[0] = hd_bit(v[1].number);
        terms[1] = (value){0};
        break;
    case HD_OP_IMAD:
    case HD_OP_IMAD64:
    case HD_OP_IMAD_WIDE:
        if (op->code != HD_OP_IMAD_WIDE && v[1].node == NOTHING)
            factors[0] = v[1].number;
        else
            terms[0] = value_of_op(n, op, v, 2);
        terms[1] = (value){0};
        break;
    default:
        return false;
    }
    for (unsigned k = 0; k < 3; k++)
        add(n, s, terms[k], factors[k]);
    return true;
}

/* Reuse */

static bool computes_integer(const hd_ir_op *op)
{
    return hd_ir_is_pure(op) && hd_op_table[op->code].operands == HD_OPERANDS_INT &&
           op->result_count == 1 && op->source_count <= MOST_TERMS &&
           op->operands[0].class != HD_CLASS_PRED && !hd_ir_is_guarded(op) && !hd_ir_has_fixed(op);
}

static value evaluate(numbering *n, const hd_ir_op *op)
{
    value sources[MOST_TERMS] = {{0}}, result;
    for (unsigned k = 0; k < op->source_count; k++)
        sources[k] = value_of(n, hd_ir_sources(op)[k]);
    sum s = {0};
    if (as_sum(n, op, sources, &s) && value_of_sum(n, &s, op->operands[0].class, &result))
        return result;
    return value_of_op(n, op, sources, op->source_count);
}

/* Whether the result of op `holder` is sure to be in its register still at op `at`. */
static bool is_available(const numbering *n, uint32_t holder, uint32_t at)
{
    if (!holder || at - holder > FARTHEST)
        return false;
    uint32_t reg = n->f->ops.items[holder].operands[0].index;
    if (holder > n->label)
        return n->registers[reg].written == holder;
    return n->only[reg] == holder &&
           hd_is_ancestor(&n->dominators, n->flow.block_of_op[holder], n->flow.block_of_op[at]);
}

static void reuse(numbering *n, uint32_t at, value v)
{
    hd_lowering *l = n->f->lowering;
    hd_ir_op *op = &n->f->ops.items[at];
    node *known = &n->nodes.items[v.node];
    if (v.node == NOTHING || hd_ir_is_copy(op))
        return;
    if (!is_available(n, known->holder, at)) {
        known->holder = at;
        known->excess = v.number;
        return;
    }
    hd_operand held = n->f->ops.items[known->holder].operands[0];
    uint64_t difference = (v.number - known->excess) & mask_of(held.class);
    hd_opcode addition = held.class == HD_CLASS_DOUBLE ? HD_OP_IADD64 : HD_OP_IADD;
    if (n->only[op->operands[0].index] != at)
        return;
    if (difference == 0)
        hd_ir_rewrite(l, op, hd_move_opcode(held.class), HD_PLAIN, HD_OPERANDS(held));
    else if (op->code != addition || hd_ir_sources(op)[1].kind != HD_OPERAND_LITERAL)
        hd_ir_rewrite(l, op, addition, HD_PLAIN,
                      HD_OPERANDS(held, hd_ir_literal(l, held.class, difference)));
}

static hd_search search_dominators(hd_scratch *scratch, const hd_flow *flow)
{
    hd_graph reversed = {.next = flow->graph.previous, .previous = flow->graph.next};
    const uint32_t *parents = hd_post_dominators(scratch, &reversed, 0);
    hd_edges edges = {0};
    for (uint32_t block = 1; block < flow->block_count; block++)
        if (parents[block] != HD_NO_INDEX)
            HD_PUSH(scratch, &edges, (hd_edge){parents[block], block});
    hd_lists children = hd_group(scratch, flow->block_count, &edges);
    return hd_search_from(scratch, &children, 0);
}

void hd_reuse_values(hd_ir_function *f)
{
    hd_scratch *scratch = &f->lowering->scratch;
    numbering n = {.f = f,
                   .flow = hd_find_flow(f),
                   .only = hd_find_only_writers(f, f->register_count),
                   .registers = HD_NEW(scratch, contents, f->register_count)};
    n.dominators = search_dominators(scratch, &n.flow);
    new_node(&n, &(expression){.code = SUM});
    for (uint32_t at = 0; at < f->ops.count; at++) {
        hd_ir_op *op = &f->ops.items[at];
        n.label = op->code == HD_IR_LABEL ? at : n.label;
        if (computes_integer(op)) {
            value v = evaluate(&n, op);
            reuse(&n, at, v);
            n.registers[op->operands[0].index] = (contents){v, at, true};
            continue;
        }
        for (unsigned k = 0; k < op->result_count; k++)
            if (hd_is_register(op->operands[k]))
                n.registers[op->operands[k].index] = (contents){0};
    }
}

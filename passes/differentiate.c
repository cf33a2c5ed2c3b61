/* The forward and the reverse sweep, over the nodes that lie between the variables and the results.
 * Those are the only ones that get a derivative, or are refused for want of one. */
#include "passes/differentiate_internal.h"
#include "passes/view.h"

#include <stdlib.h>

typedef struct part {
    ir_value value;
    int axis;
    int64_t start;
} part;

/* The cotangent of one value, so far. */
typedef struct total {
    cotangent sum;
    LIST(part) parts;
    bool is_leaf; /* a variable that depends on no other, or a view of one */
} total;

struct sweep {
    ir_builder *b;
    const ir_node *const *nodes;
    int n_nodes;
    int first, end; /* the ids of their values */
    bool *active;   /* these go by id less `first` */
    total *totals;
    /* It transposes what a rule built. That may use the rule's own operator, on a tangent; such a
     * use is transposed as it was expanded, since its rule would lead to yet another. */
    bool within_rule;
};

void diff_define(ir_builder *b, const ir_derivative *derivative, int n_operands,
                 const ir_value *operands, int n_results, ir_value *results)
{
    ir_value *all = diff_new_values(b, n_results + n_operands);
    for (int i = 0; i < n_results + n_operands; i++)
        all[i] = i < n_results ? results[i] : operands[i - n_results];
    ir_node node = {IR_DERIVED, n_results + n_operands, n_results, .attrs.derivative = derivative};
    ir_copy_node(b, &node, all, results);
}

static void hand_on(ir_builder *b, const ir_node *node, const ir_value *given, ir_value *found)
{
    (void)b;
    (void)node;
    *found = *given;
}

ir_value diff_like(ir_builder *b, ir_value x, ir_value twin)
{
    static const ir_derivative identity = {.forward = hand_on};
    diff_define(b, &identity, twin != NULL, &twin, 1, &x);
    return x;
}

ir_value diff_variable(ir_builder *b, ir_value x)
{
    return diff_like(b, x, x);
}

/* Finding the nodes. */

static bool is_looked_through(const ir_node *node, bool within_rule)
{
    return within_rule && node->op == IR_DERIVED && !node->attrs.derivative->backward &&
           node->attrs.derivative->forward != hand_on;
}

/* An IR_DERIVED does not differentiate the operands that it hands on. */
static int first_operand(const ir_node *node, bool within_rule)
{
    return node->op == IR_DERIVED && !is_looked_through(node, within_rule) ? node->n_results : 0;
}

/* Marks go by id less `first`. */
static void mark_dependents(const ir_node *const *nodes, int count, int first, bool within_rule,
                            bool *marks)
{
    for (int i = 0; i < count; i++) {
        const ir_node *node = nodes[i];
        bool depends = false;
        for (int j = first_operand(node, within_rule); j < node->n_operands; j++)
            depends |= node->operands[j]->id >= first && marks[node->operands[j]->id - first];
        for (int j = 0; j < node->n_results && depends; j++)
            marks[node->results[j].id - first] |= ir_is_float(node->results[j].type.dtype);
    }
}

static void mark_sources(const ir_node *const *nodes, int count, int first, bool within_rule,
                         bool *marks)
{
    for (int i = count - 1; i >= 0; i--) {
        const ir_node *node = nodes[i];
        bool needed = false;
        for (int j = 0; j < node->n_results; j++)
            needed |= marks[node->results[j].id - first];
        for (int j = first_operand(node, within_rule); j < node->n_operands && needed; j++)
            if (node->operands[j]->id >= first)
                marks[node->operands[j]->id - first] |= ir_is_float(node->operands[j]->type.dtype);
    }
}

void diff_mark_dependents(const ir_graph *g, bool *marks)
{
    mark_dependents(g->nodes.at, g->nodes.count, 0, false, marks);
}

void diff_mark_sources(const ir_graph *g, bool *marks)
{
    mark_sources(g->nodes.at, g->nodes.count, 0, false, marks);
}

int diff_position(const ir_builder *b, ir_value x)
{
    const ir_graph *g = ir_graph_so_far(b);
    int position = g->nodes.count - 1;
    while (g->nodes.at[position] != x->node)
        position--;
    return position;
}

/* The first poisoned one, or NULL. Some may be NULL. */
static ir_value find_poison(int count, const ir_value *values)
{
    for (int i = 0; i < count; i++)
        if (values[i] && ir_is_poison(values[i]))
            return values[i];
    return NULL;
}

/* If any of the values is poisoned, so is all of `found`. */
static bool spreads_poison(diff_values values, int count, ir_value *found)
{
    ir_value poison = find_poison(values.count, values.at);
    for (int i = 0; i < count && poison; i++)
        found[i] = poison;
    return poison != NULL;
}

static bool *mark_values(const sweep *s, diff_values values)
{
    bool *marks = NEW_ARRAY(&ir_builder_context(s->b)->arena, bool, s->end - s->first);
    for (int i = 0; i < values.count; i++)
        if (values.at[i]->id >= s->first)
            marks[values.at[i]->id - s->first] = ir_is_float(values.at[i]->type.dtype);
    return marks;
}

/* There is one of xs at least. */
static sweep begin_sweep(ir_builder *b, diff_values xs, diff_values ys, bool within_rule)
{
    const ir_graph *g = ir_graph_so_far(b);
    ir_value earliest = xs.at[0];
    for (int i = 1; i < xs.count; i++)
        earliest = xs.at[i]->id < earliest->id ? xs.at[i] : earliest;
    int position = diff_position(b, earliest);
    sweep s = {.b = b,
               .nodes = g->nodes.at + position,
               .n_nodes = g->nodes.count - position,
               .first = earliest->node->results->id,
               .end = g->n_values,
               .within_rule = within_rule};
    s.active = mark_values(&s, xs);
    bool *needed = mark_values(&s, ys);
    mark_dependents(s.nodes, s.n_nodes, s.first, within_rule, s.active);
    mark_sources(s.nodes, s.n_nodes, s.first, within_rule, needed);
    for (int i = 0; i < s.end - s.first; i++)
        s.active[i] &= needed[i];
    return s;
}

bool sweep_wants(const sweep *s, ir_value x)
{
    return x->node && x->id >= s->first && x->id < s->end && s->active[x->id - s->first];
}

/* Forward mode. */

static ir_value refuse_custom(ir_builder *b, const ir_node *node)
{
    return ir_poison(b, "the function '%s' has no derivative; give it one, or add a StopGradient",
                     node->attrs.custom.function);
}

/* A rule that has only a backward map: the transpose of that. */
static void transpose_backward_map(ir_builder *b, const ir_node *node, const ir_value *tangents,
                                   ir_value *found)
{
    int n_operands = node->n_operands - node->n_results, count = 0;
    ir_value *unknowns = diff_new_values(b, node->n_results);
    ir_value *images = diff_new_values(b, n_operands), *seeds = diff_new_values(b, n_operands);
    for (int i = 0; i < node->n_results; i++)
        unknowns[i] = diff_unknown(b, &node->results[i].type);
    node->attrs.derivative->backward(b, node, unknowns, images);
    for (int i = 0; i < n_operands; i++) {
        if (images[i] && tangents[i]) {
            images[count] = images[i];
            seeds[count++] = tangents[i];
        }
    }
    diff_vjp(b, (diff_values){count, images}, seeds, (diff_values){node->n_results, unknowns},
             found);
}

static void push_forward(ir_builder *b, const ir_node *node, const ir_value *tangents,
                         ir_value *found)
{
    if (node->op == IR_IF)
        diff_if_forward(b, node, tangents, found);
    else if (node->op == IR_WHILE)
        diff_while_forward(b, node, tangents, found);
    else if (node->op == IR_CUSTOM)
        *found = refuse_custom(b, node);
    else if (node->op != IR_DERIVED)
        *found = diff_linearize(b, node, tangents);
    else if (node->attrs.derivative->forward)
        node->attrs.derivative->forward(b, node, tangents + node->n_results, found);
    else
        transpose_backward_map(b, node, tangents + node->n_results, found);
}

/* Adds to `tangents`, which go by id. Gives poison if it fails, and otherwise NULL. */
static ir_value forward_node(const sweep *s, const ir_node *node, ir_value *tangents)
{
    bool wanted = false, moves = false;
    for (int i = 0; i < node->n_results; i++)
        wanted |= sweep_wants(s, &node->results[i]);
    if (!wanted)
        return NULL;
    ir_value *given = diff_new_values(s->b, node->n_operands);
    ir_value *found = diff_new_values(s->b, node->n_results);
    for (int i = first_operand(node, false); i < node->n_operands; i++) {
        ir_value x = node->operands[i];
        given[i] = sweep_wants(s, x) ? tangents[x->id - s->first] : NULL;
        moves |= given[i] != NULL;
    }
    if (!moves)
        return NULL;
    ir_set_origin(s->b, node->origin);
    push_forward(s->b, node, given, found);
    ir_value *own = &tangents[node->results->id - s->first];
    for (int i = 0; i < node->n_results; i++)
        own[i] = diff_sum(s->b, own[i], found[i]);
    return find_poison(node->n_results, own);
}

void diff_jvp(ir_builder *b, diff_values xs, const ir_value *tangents, diff_values ys,
              ir_value *found)
{
    if (xs.count == 0 || spreads_poison(xs, ys.count, found) ||
        spreads_poison(ys, ys.count, found) ||
        spreads_poison((diff_values){xs.count, tangents}, ys.count, found))
        return;
    const ir_origin *origin = ir_get_origin(b);
    sweep s = begin_sweep(b, xs, ys, false);
    ir_value *all = diff_new_values(b, s.end - s.first), poison = NULL;
    for (int i = 0; i < xs.count; i++)
        all[xs.at[i]->id - s.first] = diff_sum(b, all[xs.at[i]->id - s.first], tangents[i]);
    for (int i = 0; i < s.n_nodes && !poison; i++)
        poison = forward_node(&s, s.nodes[i], all);
    ir_set_origin(b, origin);
    for (int i = 0; i < ys.count; i++)
        found[i] = poison ? poison : sweep_wants(&s, ys.at[i]) ? all[ys.at[i]->id - s.first] : NULL;
}

/* Adding up cotangents. */

static ir_value apply_mask(ir_builder *b, cotangent ct)
{
    if (!ct.mask)
        return ct.value;
    return ir_select(b, ct.mask, ct.value, ir_scalar(b, ct.value->type.dtype, 0));
}

void sweep_add(sweep *s, ir_value x, cotangent term)
{
    if (!term.value || !sweep_wants(s, x))
        return;
    cotangent *sum = &s->totals[x->id - s->first].sum;
    if (!sum->value)
        *sum = term;
    else if (sum->mask == term.mask)
        sum->value = ir_add(s->b, sum->value, term.value);
    else
        *sum = (cotangent){ir_add(s->b, apply_mask(s->b, *sum), apply_mask(s->b, term)), NULL};
}

void sweep_add_part(sweep *s, ir_value x, ir_value value, int axis, int64_t start)
{
    PUSH(&ir_builder_context(s->b)->arena, s->totals[x->id - s->first].parts,
         (part){value, axis, start});
}

static int compare_parts(const void *left, const void *right)
{
    const part *p = left, *q = right;
    if (p->axis != q->axis)
        return p->axis - q->axis;
    return p->start != q->start ? (p->start < q->start ? -1 : 1) : p->value->id - q->value->id;
}

/* Takes parts that do not overlap, from the first on, and lays them side by side. */
static ir_value join_parts(ir_builder *b, const ir_type *type, total *t)
{
    ir_context *cx = ir_builder_context(b);
    LIST(ir_value) row = {0};
    int axis = t->parts.at[0].axis, left = 0;
    int64_t end = 0;
    ir_type gap = *type;
    for (int i = 0; i < t->parts.count; i++) {
        part p = t->parts.at[i];
        if (p.axis != axis || p.start < end) {
            t->parts.at[left++] = p;
            continue;
        }
        gap.shape.at[axis] = dim_const(cx, p.start - end);
        PUSH(&cx->arena, row, ir_zeros(b, &gap));
        PUSH(&cx->arena, row, p.value);
        end = p.start + p.value->type.shape.at[axis]->constant;
    }
    gap.shape.at[axis] = dim_addi(type->shape.at[axis], -end);
    PUSH(&cx->arena, row, ir_zeros(b, &gap));
    t->parts.count = left;
    return ir_concat(b, row.count, row.at, axis);
}

static cotangent cotangent_of(sweep *s, ir_value x)
{
    if (!sweep_wants(s, x))
        return (cotangent){0};
    total *t = &s->totals[x->id - s->first];
    if (t->parts.count > 1)
        qsort(t->parts.at, (size_t)t->parts.count, sizeof(part), compare_parts);
    while (t->parts.count > 0)
        sweep_add(s, x, (cotangent){join_parts(s->b, &x->type, t), NULL});
    return t->sum;
}

ir_value sweep_take(sweep *s, ir_value x)
{
    cotangent *sum = &s->totals[x->id - s->first].sum, taken = *sum;
    *sum = (cotangent){0};
    return apply_mask(s->b, taken);
}

/* Reverse mode. Its steps give poison if they fail, and otherwise NULL. */

static ir_value reverse(sweep *s);

static sweep begin_reverse(ir_builder *b, diff_values xs, diff_values ys, bool within_rule)
{
    sweep s = begin_sweep(b, xs, ys, within_rule);
    s.totals = NEW_ARRAY(&ir_builder_context(b)->arena, total, s.end - s.first);
    return s;
}

/* Linearizes the node, and transposes the outcome. */
static ir_value pull_through_tangents(sweep *s, const ir_node *node, const cotangent *given)
{
    ir_builder *b = s->b;
    ir_value *unknowns = diff_new_values(b, node->n_operands);
    ir_value *xs = diff_new_values(b, node->n_operands);
    ir_value *found = diff_new_values(b, node->n_results);
    ir_value *ys = diff_new_values(b, node->n_results);
    int n_xs = 0, n_ys = 0;
    for (int i = first_operand(node, false); i < node->n_operands; i++)
        if (sweep_wants(s, node->operands[i]))
            xs[n_xs++] = unknowns[i] = diff_unknown(b, &node->operands[i]->type);
    push_forward(b, node, unknowns, found);
    ir_value poison = find_poison(n_xs, xs);
    poison = poison ? poison : find_poison(node->n_results, found);
    if (poison)
        return poison;
    for (int i = 0; i < node->n_results; i++)
        if (found[i])
            ys[n_ys++] = found[i];

    sweep inner = begin_reverse(b, (diff_values){n_xs, xs}, (diff_values){n_ys, ys}, true);
    for (int i = 0; i < node->n_results; i++)
        if (found[i])
            sweep_add(&inner, found[i], given[i]);
    poison = reverse(&inner);
    for (int i = 0; i < node->n_operands && !poison; i++)
        if (unknowns[i])
            sweep_add(s, node->operands[i], cotangent_of(&inner, unknowns[i]));
    return poison;
}

/* For the nodes that have a backward rule of their own. */
static ir_value pull_by_rule(sweep *s, const ir_node *node, const cotangent *given)
{
    ir_builder *b = s->b;
    ir_value *plain = diff_new_values(b, node->n_results);
    ir_value *found = diff_new_values(b, node->n_operands);
    bool *wanted = NEW_ARRAY(&ir_builder_context(b)->arena, bool, node->n_operands);
    for (int i = 0; i < node->n_results; i++)
        plain[i] = apply_mask(b, given[i]);
    for (int i = 0; i < node->n_operands; i++)
        wanted[i] = sweep_wants(s, node->operands[i]);
    if (node->op == IR_DERIVED)
        node->attrs.derivative->backward(b, node, plain, found + node->n_results);
    else
        (node->op == IR_IF ? diff_if_backward : diff_while_backward)(b, node, plain, wanted, found);
    for (int i = 0; i < node->n_operands; i++)
        sweep_add(s, node->operands[i], (cotangent){found[i], NULL});
    return find_poison(node->n_operands, found);
}

static bool leads_on(const sweep *s, const ir_node *node)
{
    bool found = false;
    for (int i = first_operand(node, s->within_rule); i < node->n_operands; i++)
        found |= sweep_wants(s, node->operands[i]);
    return found;
}

static ir_value reverse_node(sweep *s, const ir_node *node)
{
    if (!leads_on(s, node))
        return NULL;
    bool moves = false;
    ir_set_origin(s->b, node->origin);
    cotangent *given = NEW_ARRAY(&ir_builder_context(s->b)->arena, cotangent, node->n_results);
    for (int i = 0; i < node->n_results; i++) {
        given[i] = cotangent_of(s, &node->results[i]);
        if (given[i].value && ir_is_poison(given[i].value))
            return given[i].value;
        moves |= given[i].value != NULL;
    }
    const ir_derivative *own = node->op == IR_DERIVED ? node->attrs.derivative : NULL;
    if (!moves)
        return NULL;
    if (own && (own->forward == hand_on || is_looked_through(node, s->within_rule))) {
        for (int i = 0; i < node->n_results; i++)
            sweep_add(s, node->operands[first_operand(node, s->within_rule) + i], given[i]);
        return NULL;
    }
    if (ir_body_count(node) || (own && own->backward))
        return pull_by_rule(s, node, given);
    return diff_transpose(s->b, s, node, *given) ? NULL : pull_through_tangents(s, node, given);
}

/* Whether the node is a view of a value that nothing lies behind, as the broadcast of a bias is. */
static bool views_a_leaf(const sweep *s, const ir_node *node)
{
    if (!is_view(node->results) || !sweep_wants(s, node->results))
        return false;
    return s->totals[node->operands[0]->id - s->first].is_leaf;
}

/* The sum for a bias waits until after its product, which stores the cotangent in a plain loop;
 * coming first, it would have to make that in the loops of a reduction. */
static ir_value reverse(sweep *s)
{
    const ir_origin *origin = ir_get_origin(s->b);
    for (int i = 0; i < s->n_nodes; i++)
        s->totals[s->nodes[i]->results->id - s->first].is_leaf =
            !leads_on(s, s->nodes[i]) || views_a_leaf(s, s->nodes[i]);
    ir_value poison = NULL;
    for (int i = s->n_nodes - 1, waiting = i; i >= 0 && !poison; i--) {
        const ir_node *node = s->nodes[i];
        poison = views_a_leaf(s, node) ? NULL : reverse_node(s, node);
        bool due = i == 0 || node->op == IR_CONV || node->op == IR_DOT;
        for (; due && waiting >= i && !poison; waiting--)
            poison = views_a_leaf(s, s->nodes[waiting]) ? reverse_node(s, s->nodes[waiting]) : NULL;
    }
    ir_set_origin(s->b, origin);
    return poison;
}

void diff_vjp(ir_builder *b, diff_values ys, const ir_value *cotangents, diff_values xs,
              ir_value *found)
{
    if (xs.count == 0 || spreads_poison(xs, xs.count, found) || spreads_poison(ys, xs.count, found))
        return;
    sweep s = begin_reverse(b, xs, ys, false);
    for (int i = 0; i < xs.count; i++)
        sweep_add(&s, xs.at[i], (cotangent){found[i], NULL});
    for (int i = 0; i < ys.count; i++)
        sweep_add(&s, ys.at[i], (cotangent){cotangents[i], NULL});
    ir_value poison = reverse(&s);
    for (int i = 0; i < xs.count; i++)
        if (poison || sweep_wants(&s, xs.at[i]))
            found[i] = poison ? poison : apply_mask(b, cotangent_of(&s, xs.at[i]));
}

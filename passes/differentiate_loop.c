/* Loops in reverse mode. One trip and its transpose are built as a single graph, which is then cut
 * in two: the loop runs again, writing what is dear to compute on tapes, and a second loop reads
 * those backwards. diff_finish lets the first take the place of the original. */
#include "passes/differentiate_internal.h"
#include "passes/view.h"

enum {
    /* An elementwise value that costs more instructions than this goes on a tape. */
    MAX_RECOMPUTED_COST = 2,
    /* Conditions that are joined to the test of the counter. */
    MAX_CONJUNCTS = 8,
};

typedef struct reversal {
    ir_builder *b;
    const ir_node *node;
    const ir_graph *body;
    int n_carried, n_inputs;
    const int *references; /* in the body */
    int counter;           /* the carried value that counts the trips */
    dim length;            /* the most that there can be */
    /* The inputs whose cotangents the second loop carries: for a fixed one, the sum so far. */
    LIST(int) active;
    /* (inputs.., those cotangents..) -> (go, carried.., the cotangents one trip earlier..) */
    const ir_graph *trip;
    LIST(ir_value) taped;    /* values of `trip` */
    const ir_value *results; /* of the first loop: carried.., tapes.. */
} reversal;

static ir_value input(const ir_graph *g, int i)
{
    return g->inputs.at[i].value;
}

static ir_value output(const ir_graph *g, int i)
{
    return g->outputs.at[i].value;
}

/* The number of trips. */

static bool is_known_as(ir_builder *b, ir_value x, int64_t value)
{
    const dim *known = x->type.shape.rank == 0 ? ir_known_dims(b, x) : NULL;
    return known && dim_is(*known, value);
}

static bool counts_trips(const reversal *r, int i)
{
    const ir_node *next = output(r->body, 1 + i)->node;
    return next->op == IR_ADD && next->results->type.dtype == IR_I64 &&
           next->operands[0] == input(r->body, i) && is_known_as(r->b, next->operands[1], 1) &&
           is_known_as(r->b, r->node->operands[1 + i], 0);
}

/* What is known of a value of the body before the loop starts, or NULL. */
static dim known_outside(const reversal *r, ir_value x)
{
    for (int i = r->n_carried; i < r->n_inputs; i++)
        if (x == input(r->body, i))
            x = r->node->operands[1 + i];
    const dim *known = ir_known_dims(r->b, x);
    return known && (*known)->moment < r->body->first_found ? *known : NULL;
}

/* Looks for `counter + 1 < length` among the conditions for going on. */
static bool find_length(reversal *r)
{
    ir_value tests[MAX_CONJUNCTS] = {output(r->body, 0)};
    for (int k = 0, count = 1; k < count; k++) {
        const ir_node *test = tests[k]->node;
        for (int j = 0; j < 2 && test->op == IR_AND && count < MAX_CONJUNCTS; j++)
            tests[count++] = test->operands[j];
        for (int i = 0; i < r->n_carried && test->op == IR_LT; i++) {
            bool counts = test->operands[0] == output(r->body, 1 + i) && counts_trips(r, i);
            dim length = counts ? known_outside(r, test->operands[1]) : NULL;
            if (length && length->lo <= DIM_SYMBOL_LIMIT) {
                r->counter = i;
                r->length = dim_max(length, dim_const(length->cx, 1));
                return true;
            }
        }
    }
    return false;
}

/* One trip. */

static void find_active_inputs(reversal *r, const ir_value *cotangents, const bool *wanted)
{
    const ir_graph *g = r->body;
    bool *moves = arena_copy(&g->cx->arena, wanted + 1, sizeof(bool) * (size_t)r->n_inputs);
    bool *needed = NEW_ARRAY(&g->cx->arena, bool, g->n_values);
    diff_mark_carried(r->node, moves);
    for (int i = 0; i < r->n_carried; i++)
        needed[input(g, i)->id] = cotangents[i] != NULL;
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = 0; i < r->n_carried; i++) {
            grew |= needed[input(g, i)->id] && !needed[output(g, 1 + i)->id];
            needed[output(g, 1 + i)->id] |= needed[input(g, i)->id];
        }
        diff_mark_sources(g, needed);
    }
    for (int i = 0; i < r->n_inputs; i++)
        if (moves[i] && needed[input(g, i)->id])
            PUSH(&g->cx->arena, r->active, i);
}

/* Whether a carried value only takes one row in each trip, like a scan's output. Its cotangent can
 * then stay as it is, where clearing that row would mean a copy of them all. */
static bool is_stack(const reversal *r, int i)
{
    const ir_node *next = i < r->n_carried ? output(r->body, 1 + i)->node : NULL;
    if (!next || next->op != IR_SCATTER || next->attrs.combine != IR_REPLACE ||
        next->n_operands != 3 || next->operands[0] != input(r->body, i) ||
        next->operands[2] != input(r->body, r->counter))
        return false;
    return r->references[input(r->body, i)->id] == 1;
}

static const ir_graph *build_trip(const reversal *r)
{
    closure c = closure_open(r->b);
    int count = r->active.count, n_ys = 0, n = r->n_carried;
    ir_value *values = diff_new_values(c.b, r->body->n_values);
    ir_value *xs = diff_new_values(c.b, count), *given = diff_new_values(c.b, count);
    ir_value *ys = diff_new_values(c.b, count), *seeds = diff_new_values(c.b, count);
    ir_value *results = diff_new_values(c.b, 1 + n + count), *found = results + 1 + n;
    for (int i = 0; i < r->n_inputs; i++)
        values[input(r->body, i)->id] = closure_parameter(&c, r->node->operands[1 + i]);
    for (int k = 0; k < count; k++)
        given[k] = closure_parameter(&c, r->node->operands[1 + r->active.at[k]]);
    const ir_value *next = ir_replay(c.b, r->body, values);
    for (int k = 0; k < count; k++) {
        int i = r->active.at[k];
        bool stacks = is_stack(r, i);
        xs[k] = values[input(r->body, i)->id];
        found[k] = i >= n || stacks ? given[k] : NULL;
        if (i >= n)
            continue;
        ys[n_ys] = stacks ? values[output(r->body, 1 + i)->node->operands[1]->id] : next[1 + i];
        seeds[n_ys++] = stacks
                            ? ir_gather(c.b, given[k], 1, &values[input(r->body, r->counter)->id])
                            : given[k];
    }
    diff_vjp(c.b, (diff_values){n_ys, ys}, seeds, (diff_values){count, xs}, found);
    for (int k = 0; k < count; k++)
        found[k] = diff_or_zeros(c.b, found[k], &xs[k]->type);
    for (int i = 0; i <= n; i++)
        results[i] = next[i];
    return closure_close(&c, 1 + n + count, results);
}

/* The cut. */

/* Marks, by id, all that depends on the inputs from `first` to before `end`. */
static const bool *dependents(const ir_graph *g, int first, int end)
{
    bool *marks = NEW_ARRAY(&g->cx->arena, bool, g->n_values);
    for (int i = first; i < end; i++)
        marks[input(g, i)->id] = true;
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        for (int j = 0; j < node->n_operands; j++)
            for (int k = 0; k < node->n_results && marks[node->operands[j]->id]; k++)
                marks[node->results[k].id] = true;
    }
    return marks;
}

/* Reading a row of a carried value again would put all of that on a tape. */
static bool is_worth_taping(const reversal *r, ir_value x, const bool *varies)
{
    const ir_node *node = x->node;
    if (node->op == IR_PARAM)
        return varies[x->id] && x != input(r->trip, r->counter);
    if (!varies[x->id] || node->op == IR_MEASURE ||
        ir_shape_moment(&x->type.shape) >= r->trip->first_found ||
        x->type.shape.rank == IR_MAX_RANK)
        return false;
    if (node->op == IR_GATHER)
        return varies[node->operands[0]->id];
    if (ir_ops[node->op].class == IR_CLASS_ELEMENTWISE)
        return ir_ops[node->op].cost > MAX_RECOMPUTED_COST;
    return !is_view(x) && node->op != IR_DERIVED && node->op != IR_PAD && node->op != IR_CONCAT;
}

/* What the cotangents need of the first loop, walking back until it is worth a tape. */
static void choose_taped_values(reversal *r)
{
    const ir_graph *g = r->trip;
    const bool *varies = dependents(g, 0, r->n_carried);
    const bool *backward = dependents(g, r->n_inputs, g->inputs.count);
    bool *needed = NEW_ARRAY(&g->cx->arena, bool, g->n_values);
    for (int i = 1 + r->n_carried; i < g->outputs.count; i++)
        needed[output(g, i)->id] = true;
    for (int i = g->nodes.count - 1; i >= 0; i--) {
        const ir_node *node = g->nodes.at[i];
        bool runs = node->op == IR_MEASURE;
        for (ir_value x = node->results; x < node->results + node->n_results; x++) {
            bool taped = needed[x->id] && !backward[x->id] && is_worth_taping(r, x, varies);
            if (taped)
                PUSH(&g->cx->arena, r->taped, x);
            runs |= needed[x->id] && !taped;
        }
        for (int j = 0; j < node->n_operands && runs; j++)
            needed[node->operands[j]->id] = true;
    }
}

/* Builds the trip again. Inputs that have no value feed only what the caller leaves unused. */
static const ir_value *replay_trip(ir_builder *b, const ir_graph *trip, ir_value *values)
{
    for (int i = 0; i < trip->inputs.count; i++)
        if (!values[input(trip, i)->id])
            values[input(trip, i)->id] = diff_unknown(b, &input(trip, i)->type);
    return ir_replay(b, trip, values);
}

static ir_value blank_tape(const reversal *r, ir_value x)
{
    ir_value row = ir_merge_axes(r->b, ir_zeros(r->b, &x->type), 0, 0);
    ir_shape shape = row->type.shape;
    shape.at[0] = r->length;
    return ir_broadcast(r->b, row, &shape);
}

static const ir_value *run_with_tapes(const reversal *r)
{
    closure c = closure_open(r->b);
    int n = r->n_carried, count = n + r->taped.count;
    ir_value *values = diff_new_values(c.b, r->trip->n_values);
    ir_value *next = diff_new_values(c.b, 1 + count), *results = diff_new_values(c.b, count);
    for (int i = 0; i < n; i++)
        values[input(r->trip, i)->id] = closure_parameter(&c, r->node->operands[1 + i]);
    for (int k = 0; k < r->taped.count; k++)
        next[1 + n + k] = closure_parameter(&c, blank_tape(r, r->taped.at[k]));
    for (int i = n; i < r->n_inputs; i++)
        values[input(r->trip, i)->id] = closure_parameter(&c, r->node->operands[1 + i]);
    const ir_value *outputs = replay_trip(c.b, r->trip, values);
    for (int i = 0; i <= n; i++)
        next[i] = outputs[i];
    for (int k = 0; k < r->taped.count; k++)
        next[1 + n + k] = ir_scatter(c.b, IR_REPLACE, next[1 + n + k], values[r->taped.at[k]->id],
                                     1, &values[input(r->trip, r->counter)->id]);
    ir_set_extends(c.b, r->body);
    const ir_graph *body = closure_close(&c, 1 + count, next);
    ir_while(r->b, r->node->operands[0], body, c.arguments.at, count, results);
    return results;
}

static void step_back(closure *body, ir_value done, ir_value *cotangents, const void *user)
{
    const reversal *r = user;
    ir_builder *b = body->b;
    ir_value *values = diff_new_values(b, r->trip->n_values);
    ir_value left = ir_sub(b, closure_import(body, r->results[r->counter]), done);
    ir_value trip = ir_sub(b, left, ir_scalar(b, IR_I64, 1));
    values[input(r->trip, r->counter)->id] = trip;
    for (int i = r->n_carried; i < r->n_inputs; i++)
        values[input(r->trip, i)->id] = closure_import(body, r->node->operands[1 + i]);
    for (int k = 0; k < r->active.count; k++)
        values[input(r->trip, r->n_inputs + k)->id] = cotangents[k];
    for (int k = 0; k < r->taped.count; k++)
        values[r->taped.at[k]->id] =
            ir_gather(b, closure_import(body, r->results[r->n_carried + k]), 1, &trip);
    const ir_value *outputs = replay_trip(b, r->trip, values);
    for (int k = 0; k < r->active.count; k++)
        cotangents[k] = outputs[1 + r->n_carried + k];
}

/* A stack's first value survives only in the rows that no trip reached. */
static ir_value unwritten_rows(const reversal *r, ir_value ct)
{
    ir_value written =
        ir_binary(r->b, IR_LT, ir_iota(r->b, &ct->type.shape, 0), r->results[r->counter]);
    return ir_select(r->b, written, ir_scalar(r->b, ct->type.dtype, 0), ct);
}

static const ir_value *results_of(const ir_builder *b, const ir_node *node)
{
    ir_value *results = diff_new_values(b, node->n_results);
    for (int i = 0; i < node->n_results; i++)
        results[i] = &node->results[i];
    return results;
}

void diff_while_backward(ir_builder *b, const ir_node *node, const ir_value *cotangents,
                         const bool *wanted, ir_value *found)
{
    reversal r = {b, node, node->attrs.bodies[0], node->n_results,
                  .n_inputs = node->n_operands - 1};
    r.references = ir_count_references(r.body);
    find_active_inputs(&r, cotangents, wanted);
    if (r.active.count == 0)
        return;
    if (!find_length(&r)) {
        found[0] =
            ir_poison(b, "a gradient must keep every trip of this loop, but their number has "
                         "no known bound; give 'M' as a constant or a dimension, or use Jvp");
        return;
    }
    if (!(r.trip = build_trip(&r))) {
        found[0] = ir_failure(b);
        return;
    }
    choose_taped_values(&r);
    r.results = r.taped.count ? run_with_tapes(&r) : results_of(b, node);

    ir_value *carried = diff_new_values(b, r.active.count);
    for (int k = 0; k < r.active.count; k++) {
        int i = r.active.at[k];
        carried[k] =
            diff_or_zeros(b, i < r.n_carried ? cotangents[i] : NULL, &input(r.body, i)->type);
    }
    diff_run_loop(b, &(counted_loop){r.length, r.results[r.counter], r.active.count, step_back, &r},
                  carried);
    for (int k = 0; k < r.active.count; k++)
        found[1 + r.active.at[k]] =
            is_stack(&r, r.active.at[k]) ? unwritten_rows(&r, carried[k]) : carried[k];
}

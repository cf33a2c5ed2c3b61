/* If and Loop. */
#include "frontend/ops/body.h"
#include "frontend/ops/sequence.h"

static int output_count(const resolved_graph *graph)
{
    return graph->source->outputs.count;
}

typedef LIST(ir_value) value_list;

typedef struct open_branch {
    op_call body;
    ir_value *results;
    value_list flat; /* what leaves the body, where a sequence is its elements */
} open_branch;

static open_branch begin_branch(op_call *c, const resolved_graph *graph)
{
    open_branch side = {.body = op_open_body(c), .results = op_values(c, output_count(graph))};
    op_inline_any(&side.body, graph, NULL, side.results);
    for (int i = 0; i < c->n_out; i++) {
        const op_sequence *s = op_as_sequence(side.results[i]);
        for (int k = 0; k < (s ? s->count : 1); k++)
            PUSH(&c->cx->arena, side.flat, s ? s->items[k] : side.results[i]);
    }
    return side;
}

typedef struct padded_axis {
    int result, axis;
} padded_axis;

typedef LIST(padded_axis) padded_axes;

/* Also gives the extent that it had, as one more result. */
static void pad_result(open_branch *side, padded_axis at, dim room)
{
    op_call *c = &side->body;
    ir_value x = side->flat.at[at.result];
    dim own = extent(x, at.axis);
    side->flat.at[at.result] =
        op_pad_axis(c, x, like(c, x, 0), at.axis, fixed(c, 0), dim_sub(room, own));
    PUSH(&c->cx->arena, side->flat, op_dim_value(c, own, IR_I64));
}

/* An extent that a branch finds in its data, after the moment `outside`, cannot leave it. So both
 * branches pad that axis to a bound. */
static padded_axes pad_found_extents(op_call *c, open_branch sides[2], int outside)
{
    padded_axes padded = {0};
    for (int i = 0, count = sides[0].flat.count; i < count; i++) {
        ir_value x = sides[0].flat.at[i], y = sides[1].flat.at[i];
        for (int axis = 0; axis < MIN(rank(x), rank(y)); axis++) {
            if (MAX(extent(x, axis)->moment, extent(y, axis)->moment) <= outside)
                continue;
            dim room =
                dim_max(dim_bound(extent(x, axis), outside), dim_bound(extent(y, axis), outside));
            pad_result(&sides[0], (padded_axis){i, axis}, room);
            pad_result(&sides[1], (padded_axis){i, axis}, room);
            PUSH(&c->cx->arena, padded, (padded_axis){i, axis});
        }
    }
    return padded;
}

/* The flat results of whichever side the condition picks. */
static ir_value *join_branches(op_call *c, ir_value condition, open_branch sides[2], int outside)
{
    padded_axes padded = pad_found_extents(c, sides, outside);
    int count = sides[0].flat.count;
    for (int i = 0; i < count; i++)
        op_require(c, is_complex(sides[0].flat.at[i]) == is_complex(sides[1].flat.at[i]),
                   "a result is complex in one branch and real in the other; add a Cast");
    const ir_graph *if_true = op_close_body(&sides[0].body, count, sides[0].flat.at);
    const ir_graph *if_false = op_close_body(&sides[1].body, count, sides[1].flat.at);
    ir_value *flat = op_values(c, count), *extents = flat + count - padded.count;
    part_list parts = split_parts(c->b, count, sides[0].flat.at);
    if (count > 0)
        ir_if(c->b, condition, if_true, if_false, sides[0].body.imports->arguments.at, parts.count,
              parts.at);
    join_parts(c->b, count, sides[0].flat.at, parts.at, flat);
    for (int i = 0; i < padded.count; i++) {
        ir_value *x = &flat[padded.at[i].result];
        dim n = op_measure(c, extents[i], extent(*x, padded.at[i].axis), "count");
        *x = slice(c, *x, padded.at[i].axis, fixed(c, 0), n);
    }
    return flat;
}

/* Takes from *flat a result that is like `kind`. */
static ir_value branch_result(op_call *c, ir_value kind, ir_value **flat)
{
    const op_sequence *x = op_as_sequence(kind);
    if (!x)
        return op_checked(c, *(*flat)++);
    op_sequence *s = op_new_sequence(c, x->count);
    s->absent = x->absent;
    for (int i = 0; i < s->count; i++)
        s->items[i] = op_checked(c, *(*flat)++);
    return &s->handle;
}

static bool is_same_kind(ir_value if_true, ir_value if_false)
{
    const op_sequence *x = op_as_sequence(if_true), *y = op_as_sequence(if_false);
    return x && y ? x->count == y->count && x->absent == y->absent : x == y;
}

static void branch_at_run_time(op_call *c, ir_value condition, const resolved_graph *then_graph,
                               const resolved_graph *else_graph)
{
    int outside = dim_latest_moment(c->cx);
    open_branch sides[2];
    sides[0] = begin_branch(c, then_graph);
    sides[1] = begin_branch(c, else_graph);
    for (int i = 0; i < c->n_out; i++)
        op_require(c, is_same_kind(sides[0].results[i], sides[1].results[i]),
                   "result %d is a sequence or an optional value, whose length or presence depends "
                   "on the branch; give both branches the same, or bind the condition with --const",
                   i);
    ir_value *flat = join_branches(c, condition, sides, outside);
    for (int i = 0; i < c->n_out; i++)
        c->out[i] = branch_result(c, sides[0].results[i], &flat);
}

/* When the condition is known, the other branch need not even have valid shapes. */
static ir_value branch(op_call *c)
{
    ir_value condition = op_scalar(c, 0);
    const resolved_graph *then_graph = op_graph(c, "then_branch", 0, c->n_out);
    const resolved_graph *else_graph = op_graph(c, "else_branch", 0, c->n_out);
    int truth = op_known_truth(c, condition);
    if (truth >= 0) {
        const resolved_graph *taken = truth ? then_graph : else_graph;
        c->out = op_values(c, output_count(taken));
        op_inline_any(c, taken, NULL, c->out);
        return c->out[0];
    }
    /* Should the branches not agree, a condition on shapes is settled by fixing those. */
    bool wanted_shapes = c->site->expander->wanted_shapes;
    c->site->expander->wanted_shapes |= ir_known_dims(c->b, condition) != NULL;
    branch_at_run_time(c, condition, then_graph, else_graph);
    c->site->expander->wanted_shapes = wanted_shapes;
    return c->out[0];
}

typedef struct loop_node {
    op_loop loop;
    const resolved_graph *graph;
} loop_node;

/* Exporters may declare a scalar of the loop's as [1]. */
static ir_value as_declared(op_call *c, ir_value scalar, const model_port *port)
{
    return port->has_shape && port->rank == 1 ? op_unsqueeze(c, scalar, 0) : scalar;
}

static void loop_step(op_call *body, const ir_value *in, ir_value *out, const void *user)
{
    const loop_node *node = user;
    const model_graph *g = node->graph->source;
    ir_value *inputs = op_values(body, g->inputs.count),
             *outputs = op_values(body, g->outputs.count);
    for (int i = 0; i < g->inputs.count; i++)
        inputs[i] = i < STEP_CARRIED ? as_declared(body, in[i], &g->inputs.at[i]) : in[i];
    op_inline(body, node->graph, inputs, outputs);
    for (int i = 0; i <= node->loop.n_carried + node->loop.n_emitted; i++)
        out[i] = outputs[i];
    out[NEXT_GO] = reshape(body, out[NEXT_GO], (ir_shape){0});
}

/* A loop that carries a sequence runs at compile time, a trip's nodes after the last one's. */
static ir_value unrolled_loop(op_call *c)
{
    int n_carried = c->n_in - 2, n_emitted = MAX(c->n_out - n_carried, 0), trip = 0;
    const resolved_graph *graph = op_graph(c, "body", c->n_in, 1 + n_carried + n_emitted);
    const model_port *ports = graph->source->inputs.at;
    int64_t trips = c->in[0] ? op_fixed(c, op_known_dim(c, 0)) : INT64_MAX;
    bool conditional = c->in[1];
    ir_value *state = op_values(c, c->n_in), *outputs = op_values(c, output_count(graph));
    value_list *emitted = NEW_ARRAY(&c->cx->arena, value_list, n_emitted);
    for (int i = STEP_CARRIED; i < c->n_in; i++)
        state[i] = c->in[i];
    for (; trip < trips && (!conditional || op_known_floats(c, 1).at[0] != 0); trip++) {
        op_require(c, trip < OP_MAX_UNROLL, "a loop that carries a sequence has at most %d trips",
                   OP_MAX_UNROLL);
        state[STEP_TRIP] = as_declared(c, ir_scalar(c->b, IR_I64, trip), &ports[STEP_TRIP]);
        state[STEP_GO] = as_declared(c, ir_scalar(c->b, IR_BOOL, 1), &ports[STEP_GO]);
        op_inline_any(c, graph, state, outputs);
        op_require_tensor(c, graph, outputs, NEXT_GO);
        c->in[1] = reshape(c, outputs[NEXT_GO], (ir_shape){0});
        for (int i = 0; i < n_carried; i++)
            state[STEP_CARRIED + i] = outputs[NEXT_CARRIED + i];
        for (int i = 0; i < n_emitted; i++) {
            op_require_tensor(c, graph, outputs, NEXT_CARRIED + n_carried + i);
            PUSH(&c->cx->arena, emitted[i], outputs[NEXT_CARRIED + n_carried + i]);
        }
    }
    op_require(c, trip > 0 || n_emitted == 0,
               "the loop has no trip to give its scan outputs a shape");
    for (int i = 0; i < c->n_out; i++)
        c->out[i] = i < n_carried ? state[STEP_CARRIED + i]
                                  : op_stack(c, trip, emitted[i - n_carried].at, 0);
    return c->out[0];
}

static ir_value loop(op_call *c)
{
    int n_carried = c->n_in - 2;
    op_require(c, c->in[0] || c->in[1], "the loop never ends; give 'M' or 'cond'");
    if (c->in[1])
        c->in[1] = op_scalar(c, 1);
    for (int i = STEP_CARRIED; i < c->n_in; i++)
        if (op_as_sequence(c->in[i]))
            return unrolled_loop(c);
    loop_node node = {
        .loop = {.n_carried = n_carried,
                 .n_emitted = MAX(c->n_out - n_carried, 0),
                 .carried = c->in + 2},
        .graph = op_graph(c, "body", c->n_in, 1 + MAX(c->n_out, n_carried)),
    };
    node.loop.step = loop_step;
    node.loop.user = &node;
    node.loop.trips = c->in[0] ? convert(c, op_scalar(c, 0), IR_I64) : NULL;
    node.loop.go = c->in[1] ? convert(c, op_scalar(c, 1), IR_BOOL) : NULL;
    if (node.loop.n_emitted > 0) {
        op_require(c, c->in[0], "scan outputs need a trip count for their size; give 'M'");
        node.loop.length = dim_max(op_known_dim(c, 0), fixed(c, 0));
        if (node.loop.go && op_known_truth(c, node.loop.go) == 0)
            node.loop.length = fixed(c, 0);
    }
    const ir_value *results = op_run_loop(c, &node.loop);
    for (int i = 0; i < c->n_out; i++)
        c->out[i] = results[i];
    return c->out[0];
}

static const op_row rows[] = {
    {"If", "cond#", "then_branch! else_branch!", ANY_COUNT, AS_GIVEN, branch, 0},
    {"Loop", "M?# cond?# v_initial?*@", "body!", ANY_COUNT, AS_GIVEN, loop, 0},
    {"Scan", "first?~ initial_state_and_scan_inputs?*~",
     "body! directions num_scan_inputs! scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     ANY_COUNT, AS_GIVEN, op_scan, 0},
};

OP_FAMILY(op_control, "Control flow");

/* If and Loop. */
#include "frontend/ops/body.h"
#include "frontend/ops/sequence.h"

static ir_value *new_values(op_call *c, int count)
{
    return NEW_ARRAY(&c->cx->arena, ir_value, count);
}

static int output_count(const resolved_graph *graph)
{
    return graph->source->outputs.count;
}

/* 1 or 0 for a scalar that is known, and otherwise -1. */
static int known_truth(op_call *c, ir_value x)
{
    const ir_tensor *known = ir_known_tensor(c->b, x);
    return known ? ir_tensor_get(known, 0) != 0 : -1;
}

typedef LIST(ir_value) value_list;

/* A sequence among the results leaves the body as its elements. */
static const ir_graph *branch_body(op_call *body, const resolved_graph *graph, ir_value *results)
{
    op_inline_any(body, graph, NULL, results);
    value_list flat = {0};
    for (int i = 0; i < body->n_out; i++) {
        const op_sequence *s = op_as_sequence(results[i]);
        for (int k = 0; k < (s ? s->count : 1); k++)
            PUSH(&body->cx->arena, flat, s ? s->items[k] : results[i]);
    }
    return op_close_body(body, flat.count, flat.at);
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
    op_call then_body = op_open_body(c), else_body = op_open_body(c);
    ir_value *then_results = new_values(c, output_count(then_graph));
    ir_value *else_results = new_values(c, output_count(else_graph));
    const ir_graph *if_true = branch_body(&then_body, then_graph, then_results);
    const ir_graph *if_false = branch_body(&else_body, else_graph, else_results);
    for (int i = 0; i < c->n_out; i++)
        op_require(c, is_same_kind(then_results[i], else_results[i]),
                   "result %d is a sequence or an optional value, whose length or presence depends "
                   "on the branch; give both branches the same, or bind the condition with --const",
                   i);
    int count = if_true->outputs.count;
    ir_value *flat = new_values(c, count);
    if (count > 0)
        ir_if(c->b, condition, if_true, if_false, then_body.imports->arguments.at, count, flat);
    for (int i = 0; i < c->n_out; i++)
        c->out[i] = branch_result(c, then_results[i], &flat);
}

/* When the condition is known, the other branch need not even have valid shapes. */
static ir_value branch(op_call *c)
{
    ir_value condition = op_scalar(c, 0);
    const resolved_graph *then_graph = op_graph(c, "then_branch", 0, c->n_out);
    const resolved_graph *else_graph = op_graph(c, "else_branch", 0, c->n_out);
    int truth = known_truth(c, condition);
    if (truth >= 0) {
        const resolved_graph *taken = truth ? then_graph : else_graph;
        c->out = new_values(c, output_count(taken));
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
    bool conditional;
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
    ir_value *inputs = new_values(body, g->inputs.count),
             *outputs = new_values(body, g->outputs.count);
    for (int i = 0; i < g->inputs.count; i++)
        inputs[i] = i < STEP_CARRIED ? as_declared(body, in[i], &g->inputs.at[i]) : in[i];
    op_inline(body, node->graph, inputs, outputs);
    for (int i = 0; i <= node->loop.n_carried + node->loop.n_emitted; i++)
        out[i] = outputs[i];
    out[NEXT_GO] = reshape(body, out[NEXT_GO], (ir_shape){0});
    if (node->conditional && node->loop.n_emitted > 0)
        op_require(body, known_truth(body, out[NEXT_GO]) == 1,
                   "the body may stop the loop early, so the size of its scan outputs depends on "
                   "the data; carry a buffer of fixed size instead");
}

/* A loop that carries a sequence runs at compile time, a trip's nodes after the last one's. */
static ir_value unrolled_loop(op_call *c)
{
    int n_carried = c->n_in - 2, n_emitted = MAX(c->n_out - n_carried, 0), trip = 0;
    const resolved_graph *graph = op_graph(c, "body", c->n_in, 1 + n_carried + n_emitted);
    const model_port *ports = graph->source->inputs.at;
    int64_t trips = c->in[0] ? op_fixed(c, op_known_dim(c, 0)) : INT64_MAX;
    bool conditional = c->in[1];
    ir_value *state = new_values(c, c->n_in), *outputs = new_values(c, output_count(graph));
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
        .conditional = c->in[1] != NULL,
    };
    node.loop.step = loop_step;
    node.loop.user = &node;
    node.loop.trips = c->in[0] ? convert(c, op_scalar(c, 0), IR_I64) : NULL;
    node.loop.go = c->in[1] ? convert(c, op_scalar(c, 1), IR_BOOL) : NULL;
    if (node.loop.n_emitted > 0) {
        op_require(c, c->in[0], "scan outputs need a trip count for their size; give 'M'");
        node.loop.length = dim_max(op_known_dim(c, 0), fixed(c, 0));
        if (c->in[1] && op_known_floats(c, 1).at[0] == 0)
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
    {"Scan", "first? initial_state_and_scan_inputs?*",
     "body! directions num_scan_inputs! scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     ANY_COUNT, AS_GIVEN, op_scan, 0},
};

OP_FAMILY(op_control, "Control flow");

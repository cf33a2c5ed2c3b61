/* If, Loop and Scan. */
#include "frontend/ops/body.h"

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

static const ir_graph *branch_body(op_call *body, const resolved_graph *graph)
{
    ir_value *results = new_values(body, output_count(graph));
    op_inline(body, graph, NULL, results);
    return op_close_body(body, body->n_out, results);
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
        op_inline(c, taken, NULL, c->out);
        return c->out[0];
    }
    /* Should the branches not agree, a condition on shapes is settled by fixing those. */
    bool wanted_shapes = c->site->expander->wanted_shapes;
    c->site->expander->wanted_shapes |= ir_known_dims(c->b, condition) != NULL;
    op_call then_body = op_open_body(c), else_body = op_open_body(c);
    const ir_graph *if_true = branch_body(&then_body, then_graph);
    const ir_graph *if_false = branch_body(&else_body, else_graph);
    ir_if(c->b, condition, if_true, if_false, then_body.imports->arguments.at, c->n_out, c->out);
    op_checked(c, c->out[0]);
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

static ir_value loop(op_call *c)
{
    int n_carried = c->n_in - 2;
    op_require(c, c->in[0] || c->in[1], "the loop never ends; give 'M' or 'cond'");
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

typedef struct scan_node {
    op_loop loop;
    const resolved_graph *graph;
    int n_scanned;
    ir_value *scanned; /* each in the order of the trips, along its first axis */
} scan_node;

static void scan_step(op_call *body, const ir_value *in, ir_value *out, const void *user)
{
    const scan_node *node = user;
    int n_carried = node->loop.n_carried;
    ir_value *inputs = new_values(body, n_carried + node->n_scanned);
    ir_value *outputs = new_values(body, output_count(node->graph));
    for (int i = 0; i < n_carried; i++)
        inputs[i] = in[STEP_CARRIED + i];
    for (int i = 0; i < node->n_scanned; i++)
        inputs[n_carried + i] = op_import_entry(body, node->scanned[i], in[STEP_TRIP]);
    op_inline(body, node->graph, inputs, outputs);
    for (int i = 0; i < n_carried + node->loop.n_emitted; i++)
        out[NEXT_CARRIED + i] = outputs[i];
}

/* Entry i of a list that is all zeros when absent. */
static int64_t entry(op_call *c, const char *name, int i)
{
    int_list list = op_ints(c, name);
    op_require(c, list.count == 0 || i < list.count, "attribute '%s' has too few elements", name);
    return list.count ? list.at[i] : 0;
}

static ir_value scan(op_call *c)
{
    op_require(c, c->opset >= 9, "Scan of opset 8 is not supported; convert the model to opset 9");
    int64_t n_scanned = op_positive(c, "num_scan_inputs", 1);
    op_require(c, n_scanned <= c->n_in, "'num_scan_inputs' is more than the %d operands", c->n_in);
    int n_carried = c->n_in - (int)n_scanned;
    scan_node node = {
        .loop = {.n_carried = n_carried,
                 .n_emitted = MAX(c->n_out - n_carried, 0),
                 .carried = c->in},
        .graph = op_graph(c, "body", c->n_in, MAX(c->n_out, n_carried)),
        .n_scanned = (int)n_scanned,
        .scanned = new_values(c, (int)n_scanned),
    };
    for (int i = 0; i < n_scanned; i++) {
        ir_value x = c->in[n_carried + i];
        x = op_move_axis(c, x, op_axis(c, entry(c, "scan_input_axes", i), rank(x)), 0);
        node.scanned[i] = entry(c, "scan_input_directions", i) ? op_flip(c, x, 0) : x;
        node.loop.length = extent(node.scanned[0], 0);
        require_eq(c, extent(x, 0), node.loop.length, "the scanned axes must agree");
    }
    node.loop.trips = op_dim_value(c, node.loop.length, IR_I64);
    node.loop.step = scan_step;
    node.loop.user = &node;
    const ir_value *results = op_run_loop(c, &node.loop);
    for (int i = 0; i < c->n_out; i++) {
        ir_value y = results[i];
        if (i >= n_carried) {
            y = entry(c, "scan_output_directions", i - n_carried) ? op_flip(c, y, 0) : y;
            y = op_move_axis(c, y, 0,
                             op_axis(c, entry(c, "scan_output_axes", i - n_carried), rank(y)));
        }
        c->out[i] = y;
    }
    return c->out[0];
}

static const op_row rows[] = {
    {"If", "cond#", "then_branch! else_branch!", ANY_COUNT, AS_GIVEN, branch, 0},
    {"Loop", "M?# cond?# v_initial?*", "body!", ANY_COUNT, AS_GIVEN, loop, 0},
    {"Scan", "initial_state_and_scan_inputs*",
     "body! num_scan_inputs! scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     ANY_COUNT, AS_GIVEN, scan, 0},
};

OP_FAMILY(op_control, "Control flow");

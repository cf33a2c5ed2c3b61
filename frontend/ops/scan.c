/* Scan. At opset 8 every operand also has a batch axis, which a second loop runs over. */
#include "frontend/ops/body.h"

typedef struct scan_node {
    const resolved_graph *graph;
    int n_carried, n_scanned, n_emitted;
    ir_value *operands; /* the scanned ones are scanned along their first axis */
    ir_value valid;     /* opset 8: how many steps count, or NULL for all */
} scan_node;

/* Entry i of a list that is all zeros when absent. */
static int64_t entry(op_call *c, const char *name, int i)
{
    int_list list = op_ints(c, name);
    op_require(c, list.count == 0 || i < list.count, "attribute '%s' has too few elements", name);
    return list.count ? list.at[i] : 0;
}

static ir_value scanned_entry(op_call *body, const scan_node *node, int i, ir_value trip)
{
    ir_value x = node->operands[node->n_carried + i];
    if (entry(body, body->opset < 9 ? "directions" : "scan_input_directions", i)) {
        ir_value n =
            node->valid ? op_import(body, node->valid) : op_dim_value(body, extent(x, 0), IR_I64);
        trip = with(body, IR_SUB, sub(body, n, trip), 1);
    }
    return op_import_entry(body, x, trip);
}

static void scan_step(op_call *body, const ir_value *in, ir_value *out, const void *user)
{
    const scan_node *node = user;
    int n_carried = node->n_carried;
    ir_value *inputs = op_values(body, n_carried + node->n_scanned);
    ir_value *outputs = op_values(body, node->graph->source->outputs.count);
    for (int i = 0; i < n_carried; i++)
        inputs[i] = in[STEP_CARRIED + i];
    for (int i = 0; i < node->n_scanned; i++)
        inputs[n_carried + i] = scanned_entry(body, node, i, in[STEP_TRIP]);
    op_inline(body, node->graph, inputs, outputs);
    ir_value counts = node->valid ? less(body, in[STEP_TRIP], op_import(body, node->valid)) : NULL;
    for (int i = 0; i < n_carried + node->n_emitted; i++) {
        ir_value idle = i < n_carried ? inputs[i] : like(body, outputs[i], 0);
        out[NEXT_CARRIED + i] = counts ? where(body, counts, outputs[i], idle) : outputs[i];
    }
}

/* The first extent of the operands from `first` on. */
static dim common_length(op_call *c, const scan_node *node, int first)
{
    dim length = NULL;
    for (int i = first; i < node->n_carried + node->n_scanned; i++) {
        ir_value x = node->operands[i];
        op_require(c, rank(x) > 0, "an operand has no axis to scan along");
        length = length ? length : extent(x, 0);
        require_eq(c, extent(x, 0), length, "the scanned axes must agree");
    }
    return length;
}

static const ir_value *run_scan(op_call *c, const scan_node *node)
{
    dim length = common_length(c, node, node->n_carried);
    op_loop loop = {.length = length,
                    .n_carried = node->n_carried,
                    .n_emitted = node->n_emitted,
                    .carried = node->operands,
                    .step = scan_step,
                    .user = node};
    return op_run_loop(c, &loop);
}

static void batch_step(op_call *body, const ir_value *in, ir_value *out, const void *user)
{
    const scan_node *all = user;
    scan_node one = *all;
    one.operands = op_values(body, all->n_carried + all->n_scanned);
    for (int i = 0; i < all->n_carried + all->n_scanned; i++)
        one.operands[i] = op_import_entry(body, all->operands[i], in[STEP_TRIP]);
    one.valid = all->valid ? op_import_entry(body, all->valid, in[STEP_TRIP]) : NULL;
    op_call inner = op_enter(body);
    const ir_value *results = run_scan(&inner, &one);
    for (int i = 0; i < one.n_carried + one.n_emitted; i++)
        out[NEXT_CARRIED + i] = results[i];
}

static const ir_value *scan_batches(op_call *c, scan_node *node)
{
    dim batch = common_length(c, node, 0);
    if (c->in[0])
        node->valid = broadcast(c, convert(c, op_ranked(c, 0, 1, 1), IR_I64), SHAPE(batch));
    op_loop loop = {.length = batch,
                    .n_emitted = node->n_carried + node->n_emitted,
                    .step = batch_step,
                    .user = node};
    return op_run_loop(c, &loop);
}

static void check_version(op_call *c)
{
    static const char *const later[] = {"scan_input_axes", "scan_input_directions",
                                        "scan_output_axes", "scan_output_directions"};
    for (int i = 0; i < COUNT_OF(later); i++)
        op_require(c, c->opset >= 9 || !op_attr(c, later[i]), "attribute '%s' needs opset 9",
                   later[i]);
    op_require(c, c->opset < 9 || !op_attr(c, "directions"),
               "attribute 'directions' is 'scan_input_directions' since opset 9; rename it");
    op_require(c, c->opset < 9 || c->in[0], "the first operand is missing; give it");
}

ir_value op_scan(op_call *c)
{
    check_version(c);
    int batched = c->opset < 9, count = c->n_in - batched;
    int64_t n_scanned = op_positive(c, "num_scan_inputs", 1);
    op_require(c, n_scanned <= count, "'num_scan_inputs' is more than the %d operands", count);
    int n_carried = count - (int)n_scanned;
    scan_node node = {.graph = op_graph(c, "body", count, MAX(c->n_out, n_carried)),
                      .n_carried = n_carried,
                      .n_scanned = (int)n_scanned,
                      .n_emitted = MAX(c->n_out - n_carried, 0),
                      .operands = c->in + batched};
    for (int i = 0; i < n_scanned; i++) {
        ir_value *x = &node.operands[n_carried + i];
        *x = op_move_axis(c, *x, op_axis(c, entry(c, "scan_input_axes", i), rank(*x)), 0);
    }
    const ir_value *results = batched ? scan_batches(c, &node) : run_scan(c, &node);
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

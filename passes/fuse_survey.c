/* Fusion's first sweep: each reduction's epilogue, and what each value costs to compute. */
#include "passes/fuse_internal.h"

#include "ir/pass_only.h"
#include "passes/view.h"

#include <math.h>

enum {
    /* Nodes that the search for an epilogue looks through. */
    EPILOGUE_REACH = 256,
    /* Its instructions are written out for each point of a tile. */
    MAX_EPILOGUE_COST = 110,
};

double likely_elements(const fuser *f, ir_value x)
{
    return fmax(dim_estimate(ir_shape_count(f->cx, &x->type.shape)), 1);
}

int short_reduction_length(const ir_node *node)
{
    int64_t length = 1;
    for (int axis = 0; axis < node->operands[0]->type.shape.rank; axis++) {
        dim extent = node->operands[0]->type.shape.at[axis];
        if (node->attrs.axes >> axis & 1)
            length *= dim_is_const(extent) ? MIN(extent->constant, SHORT_AXIS + 1) : SHORT_AXIS + 1;
    }
    return length <= SHORT_AXIS ? (int)length : 0;
}

bool is_short_reduction(const ir_node *node)
{
    return node->op == IR_REDUCE && short_reduction_length(node) > 0;
}

bool is_long_reduction(const ir_node *node)
{
    return ir_ops[node->op].class == IR_CLASS_REDUCTION && node->op != IR_SCAN &&
           !is_short_reduction(node);
}

bool is_elementwise(const ir_node *node)
{
    return ir_ops[node->op].class == IR_CLASS_ELEMENTWISE;
}

bool lies_in_weights(ir_context *cx, const ir_node *node)
{
    constant_view view;
    return node->op == IR_CONST ||
           (node->op == IR_COPY && find_constant_view(cx, node->operands[0], &view));
}

/* A reduction's epilogue is the longest run of elementwise work that leads only to one value. That
 * value is stored, so the reduction is computed once, with the epilogue on its accumulators. */
static void find_epilogue(fuser *f, int position, int *member_of)
{
    const ir_graph *g = f->result.graph;
    int last = position, cost = 0, open = f->references[g->nodes.at[position]->results[0].id];
    member_of[g->nodes.at[position]->results[0].id] = position;
    for (int i = position + 1; i < MIN(g->nodes.count, position + EPILOGUE_REACH); i++) {
        const ir_node *node = g->nodes.at[i];
        int joins = 0;
        for (int j = 0; j < node->n_operands; j++)
            joins += member_of[node->operands[j]->id] == position;
        if (!joins)
            continue;
        ir_value x = node->results;
        cost += ir_ops[node->op].cost;
        if (!(is_elementwise(node) || is_view(x)) || node->op == IR_BROADCAST ||
            cost > MAX_EPILOGUE_COST || f->facts[x->id].epilogue)
            break;
        open -= joins;
        if (open == 0 && (!is_view(x) || f->result.homes[x->id].array))
            last = i;
        open += f->references[x->id];
        member_of[x->id] = position;
    }
    for (int i = position; i <= last; i++)
        if (member_of[g->nodes.at[i]->results[0].id] == position)
            f->facts[g->nodes.at[i]->results[0].id].epilogue = true;
    f->facts[g->nodes.at[last]->results[0].id].stored = true;
}

static void weigh(fuser *f, const ir_node *node)
{
    facts *own = &f->facts[node->results[0].id];
    if (own->stored || !(is_elementwise(node) || is_view(node->results))) {
        for (int r = 0; r < node->n_results; r++)
            f->facts[node->results[r].id].sources =
                node->op == IR_IOTA ? 0 : likely_elements(f, &node->results[r]);
        return;
    }
    own->cost = is_elementwise(node) ? ir_ops[node->op].cost : 0;
    for (int i = 0; i < node->n_operands; i++) {
        own->cost += f->facts[node->operands[i]->id].cost;
        own->sources += f->facts[node->operands[i]->id].sources;
    }
}

static bool is_packed(const fuser *f, const ir_node *node)
{
    if (node->op == IR_COPY || !ir_is_constant(node->results))
        return lies_in_weights(f->cx, node);
    bool packed = false;
    for (int i = 0; i < node->n_operands; i++)
        packed |= f->facts[node->operands[i]->id].packed;
    return packed && (is_elementwise(node) || is_view(node->results) || node->op == IR_SPREAD);
}

void survey_graph(fuser *f)
{
    const ir_graph *g = f->result.graph;
    int *member_of = NEW_ARRAY(&f->cx->arena, int, g->n_values);
    for (int i = 0; i < g->n_values; i++)
        member_of[i] = -1;
    for (int i = g->nodes.count - 1; i >= 0; i--)
        if (is_long_reduction(g->nodes.at[i]))
            find_epilogue(f, i, member_of);
    for (int i = 0; i < g->nodes.count; i++) {
        weigh(f, g->nodes.at[i]);
        f->facts[g->nodes.at[i]->results->id].packed = is_packed(f, g->nodes.at[i]);
    }
}

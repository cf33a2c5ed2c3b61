/* Layouts spread forwards from the products, whose register tiles want contiguous columns. */
#include "passes/layout.h"

#include "ir/pass_only.h"
#include "passes/array.h"
#include "passes/contraction.h"
#include "passes/state.h"
#include "passes/view.h"

enum {
    /* Fewer columns than this leave most of a vector idle, and another axis is vectorized. */
    MIN_COLUMNS = 5,
    MIN_ROW_LENGTH = 32,
    /* Copying an operand at run time repays itself when this many rows reuse it... */
    MIN_ROWS_TO_TRANSPOSE = 4,
    /* ...and copying it into panels when this many do, and it is too large to stay in L1. */
    MIN_ROWS_TO_PACK = 24,
    MIN_BYTES_TO_PACK = 128 << 10,
};

static int last_long_axis(const ir_shape *shape)
{
    int axis = shape->rank - 1;
    while (axis >= 0 && dim_is(shape->at[axis], 1))
        axis--;
    return axis;
}

static double extent_of(ir_value x, int axis)
{
    return dim_estimate(x->type.shape.at[axis]);
}

/* The axis that counts the same neighbours after the reshape. */
static int reshaped_axis(ir_context *cx, const ir_shape *from, int axis, const ir_shape *to)
{
    dim behind = dim_product(cx, from->rank - axis - 1, &from->at[axis + 1]);
    for (int i = to->rank - 1; i >= 0; i--)
        if (!dim_is(to->at[i], 1) && dim_product(cx, to->rank - i - 1, &to->at[i + 1]) == behind)
            return i;
    return last_long_axis(to);
}

/* An operand that was broadcast has less say than one that is read in full. */
static int operands_axis(const ir_node *node, const int *inner)
{
    int found = ANY_AXIS, last = last_long_axis(&node->results[0].type.shape);
    for (int i = 0; i < node->n_operands; i++) {
        int axis = inner[node->operands[i]->id];
        if (axis != ANY_AXIS && (found == ANY_AXIS || found == last))
            found = axis;
    }
    return found;
}

/* A depthwise convolution can vectorize along long rows, if that is how its input lies already. */
static bool runs_along_rows(const ir_node *conv, int inner)
{
    int last = conv->results->type.shape.rank - 1;
    return inner == last && dim_is(conv->operands[1]->type.shape.at[1], 1) &&
           conv->attrs.groups > 1 && conv->attrs.window.stride[last] == 1 &&
           extent_of(conv->results, last) >= MIN_ROW_LENGTH;
}

static int inner_axis(ir_context *cx, const ir_node *node, ir_value x, const int *inner)
{
    const ir_shape *shape = &x->type.shape;
    int followed = node->n_operands ? inner[node->operands[0]->id] : ANY_AXIS;
    switch (node->op) {
    case IR_CONST:
    case IR_DIMS:
    case IR_IOTA:
    case IR_BROADCAST: return ANY_AXIS;
    case IR_PARAM:
    case IR_SORT:
    case IR_DOT:
    case IR_IF:
    case IR_CUSTOM:
    case IR_WHILE: return last_long_axis(shape);
    case IR_CONV:
        if (runs_along_rows(node, followed))
            return followed;
        return extent_of(x, 1) >= MIN_COLUMNS ? 1 : last_long_axis(shape);
    case IR_COPY: return node->attrs.perm[shape->rank - 1];
    case IR_GATHER:
        /* An axis that no index selects is read as it lies. */
        if (followed < node->n_operands - 1)
            return last_long_axis(shape);
        return followed + shape->rank - node->operands[0]->type.shape.rank;
    case IR_SCATTER: return followed;
    case IR_RESHAPE:
        if (followed == ANY_AXIS)
            return ANY_AXIS;
        return reshaped_axis(cx, &node->operands[0]->type.shape, followed, shape);
    case IR_TRANSPOSE:
        for (int axis = 0; axis < shape->rank; axis++)
            if (node->attrs.perm[axis] == followed)
                return axis;
        return ANY_AXIS;
    default: return operands_axis(node, inner);
    }
}

const int *choose_inner_axes(const ir_graph *g)
{
    int *inner = NEW_ARRAY(&g->cx->arena, int, g->n_values);
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        for (int r = 0; r < node->n_results; r++) {
            ir_value x = &node->results[r];
            int axis = inner_axis(g->cx, node, x, inner);
            bool vanished = axis != ANY_AXIS && dim_is(x->type.shape.at[axis], 1);
            inner[x->id] = vanished ? last_long_axis(&x->type.shape) : axis;
        }
    }
    return inner;
}

/* The rewriter sees nodes but not the body that they are in, so axes are looked up by value. */
static void record_inner_axes(const ir_graph *g, map *axes)
{
    const int *inner = choose_inner_axes(g);
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        for (int r = 0; r < node->n_results; r++) {
            ir_value x = &node->results[r];
            *map_slot(&g->cx->arena, axes, &x, sizeof(ir_value)) = (void *)&inner[x->id];
        }
        for (int body = 0; body < ir_body_count(node); body++)
            record_inner_axes(node->attrs.bodies[body], axes);
    }
}

static int known_inner_axis(const map *axes, ir_value x)
{
    int inner = *(const int *)map_get(axes, &x, sizeof(ir_value));
    return inner == ANY_AXIS ? last_long_axis(&x->type.shape) : inner;
}

static bool runs_along(const map *axes, ir_value x, int axis)
{
    return axis == known_inner_axis(axes, x);
}

static ir_value copy(ir_builder *b, ir_value x, const layout *l)
{
    constant_view view;
    if (viewed_constant(x) && !find_constant_view(ir_builder_context(b), x, &view)) {
        const ir_tensor *evaluated = ir_known_tensor(b, x);
        x = evaluated ? ir_constant(b, evaluated) : x;
    }
    return ir_copy(b, x, l->order, l->panel, l->outer);
}

/* A panel of the product's own dtype is one cache line wide, which every vector width divides. */
static int panel_columns(ir_value x)
{
    return PLAN_ALIGNMENT / ir_dtypes[x->type.dtype].size;
}

/* How one operand of a product is to lie. */
typedef struct packing {
    ir_value (*apply)(ir_builder *b, ir_value x, const struct packing *p);
    int panel;      /* columns, or 0 */
    int inner;      /* of a matrix */
    int64_t groups; /* of filters */
} packing;

static bool is_widening(const ir_node *node)
{
    switch (node->op) {
    case IR_CONVERT:
    case IR_SUB:
    case IR_MUL:
    case IR_AND:
    case IR_OR:
    case IR_SHL:
    case IR_SHR:
    case IR_SCALE_PAIRS: return true;
    default: return false;
    }
}

/* Narrow weights are packed as they are, beneath the arithmetic that widens them. NULL where x is
 * made in any other way. */
static ir_value pack_beneath(ir_builder *b, ir_value x, const packing *p, int reach)
{
    const ir_node *node = under_views(x)->node;
    if (x->node->op == IR_BROADCAST)
        return x;
    if (node->op == IR_CONST)
        return p->apply(b, x, p);
    if (!reach || !(is_widening(node) || x->node->op == IR_SPREAD))
        return NULL;
    ir_value operands[2] = {0};
    for (int i = 0; i < node->n_operands; i++)
        if (!(operands[i] = pack_beneath(b, with_views_of(b, x, node->operands[i]), p, reach - 1)))
            return NULL;
    return ir_reapply(b, node, operands);
}

static ir_value pack(ir_builder *b, ir_value x, const packing *p)
{
    enum { LONGEST_WIDENING = 8 };
    ir_value packed = ir_is_constant(x) && x->node->op != IR_BROADCAST
                          ? pack_beneath(b, x, p, LONGEST_WIDENING)
                          : NULL;
    return packed ? packed : p->apply(b, x, p);
}

static bool is_weights(ir_value x)
{
    const ir_node *node = under_views(x)->node;
    return node->op == IR_CONST || (ir_is_constant(x) && is_widening(node));
}

static ir_value arrange_matrix(ir_builder *b, ir_value x, const packing *p)
{
    layout l = layout_with_inner(x->type.shape.rank, p->inner);
    l.panel = p->panel;
    l.outer = x->type.shape.rank - 2;
    return copy(b, x, &l);
}

static ir_value copy_matrix(ir_builder *b, ir_value x, int inner, bool in_panels)
{
    packing p = {arrange_matrix, in_panels ? panel_columns(x) : 0, .inner = inner};
    return ir_broadcast(b, pack(b, without_batch(x), &p), &x->type.shape);
}

static ir_value lay_out_dot(ir_builder *b, const ir_node *node, ir_value x, ir_value y,
                            const map *axes)
{
    ir_context *cx = ir_builder_context(b);
    int last = x->type.shape.rank - 1;
    ir_value matrix = without_batch(node->operands[1]);
    double count = dim_estimate(ir_shape_count(cx, &matrix->type.shape));
    double rows = extent_of(x, last - 1) * dim_estimate(ir_shape_count(cx, &y->type.shape)) / count;
    double bytes = extent_of(y, last - 1) * extent_of(y, last) * ir_dtypes[y->type.dtype].size;
    if (extent_of(y, last) < MIN_COLUMNS) {
        if (is_weights(x) && extent_of(x, last - 1) >= MIN_COLUMNS)
            x = copy_matrix(b, x, last - 1, true);
        else if (is_weights(y))
            y = copy_matrix(b, y, last - 1, false);
    } else if (is_weights(y) || (rows >= MIN_ROWS_TO_PACK && bytes >= MIN_BYTES_TO_PACK)) {
        y = copy_matrix(b, y, last, true);
    } else if (rows >= MIN_ROWS_TO_TRANSPOSE && !runs_along(axes, matrix, last)) {
        y = copy_matrix(b, y, last, false);
    }
    return ir_product(b, IR_DOT, x, y, &node->attrs);
}

/* [O, C, K..] becomes [groups][O / panel][K..][C][panel], the order that the tile reads it in. */
static ir_value arrange_filters(ir_builder *b, ir_value w, const packing *p)
{
    int64_t groups = p->groups;
    const ir_shape *shape = &w->type.shape;
    dim per_group = dim_divi(shape->at[0], groups);
    bool depthwise = dim_is(shape->at[1], 1) && dim_is(per_group, 1);
    ir_shape grouped = {shape->rank + 1, {dim_const(per_group->cx, depthwise ? 1 : groups)}};
    if (grouped.rank > IR_MAX_RANK)
        return w;
    grouped.at[1] = depthwise ? shape->at[0] : per_group;
    for (int axis = 1; axis < shape->rank; axis++)
        grouped.at[axis + 1] = shape->at[axis];
    bool wide = dim_estimate(grouped.at[1]) >= MIN_COLUMNS;
    layout l = {.panel = wide ? p->panel : 0, .outer = 1};
    int n = 1;
    if (!wide)
        l.order[n++] = 1;
    for (int axis = 3; axis < grouped.rank; axis++)
        l.order[n++] = axis;
    l.order[n++] = 2;
    if (wide)
        l.order[n] = 1;
    return ir_reshape(b, copy(b, ir_reshape(b, w, &grouped), &l), shape);
}

/* A copy beneath the padding is written straight into it. */
static ir_value copy_channels_last(ir_builder *b, ir_value x)
{
    layout l = layout_with_inner(x->type.shape.rank, 1);
    const ir_node *pad = x->node;
    if (pad->op != IR_PAD)
        return copy(b, x, &l);
    dim after[IR_MAX_RANK];
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        after[axis] = dim_sub(dim_sub(x->type.shape.at[axis], pad->attrs.before[axis]),
                              pad->operands[0]->type.shape.at[axis]);
    return ir_pad(b, copy(b, pad->operands[0], &l), pad->operands[1], pad->attrs.before, after);
}

static ir_value lay_out_conv(ir_builder *b, const ir_node *node, ir_value x, ir_value w,
                             const map *axes)
{
    /* A dense convolution reads x one scalar at a time, in any layout. */
    int64_t groups = node->attrs.groups;
    bool reads_vectors =
        groups > 1 ? runs_along(axes, node->results, 1) : extent_of(w, 0) < MIN_COLUMNS;
    if (reads_vectors && extent_of(x, 1) >= MIN_COLUMNS && !runs_along(axes, node->operands[0], 1))
        x = copy_channels_last(b, x);
    w = pack(b, w, &(packing){arrange_filters, panel_columns(w), .groups = groups});
    return ir_product(b, IR_CONV, x, w, &node->attrs);
}

/* Words cost nothing where their fields lie side by side in aligned memory. Otherwise they are
 * made once. */
static ir_value lay_out_join(ir_builder *b, const ir_node *node, ir_value x, const map *axes)
{
    int axis = node->attrs.axis;
    layout l = layout_with_inner(x->type.shape.rank, known_inner_axis(axes, node->operands[0]));
    if (!runs_along(axes, node->operands[0], axis))
        return copy(b, ir_join(b, x, axis), &l);
    return under_views(x)->node->op == IR_PARAM ? ir_join(b, copy(b, x, &l), axis) : NULL;
}

static ir_value lay_out(ir_builder *b, const ir_node *node, const ir_value *operands, void *axes)
{
    if (node->op == IR_JOIN)
        return lay_out_join(b, node, operands[0], axes);
    if (node->op != IR_DOT && node->op != IR_CONV)
        return NULL;
    if (dim_estimate(ir_shape_count(ir_builder_context(b), &operands[1]->type.shape)) < 1 ||
        (node->op == IR_DOT && reads_cache(operands[1])))
        return NULL;
    return (node->op == IR_DOT ? lay_out_dot : lay_out_conv)(b, node, operands[0], operands[1],
                                                             axes);
}

const ir_graph *lay_out_operands(const ir_graph *g)
{
    map axes = {0};
    record_inner_axes(g, &axes);
    return ir_rewrite(g, lay_out, &axes);
}

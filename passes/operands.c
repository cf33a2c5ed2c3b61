/* A register tile wants contiguous columns, in the order that it reads them. */
#include "passes/operands.h"

#include "ir/pass_only.h"
#include "passes/array.h"
#include "passes/contraction.h"
#include "passes/layout.h"
#include "passes/state.h"
#include "passes/view.h"

enum {
    /* Copying an operand at run time repays itself when this many rows reuse it... */
    MIN_ROWS_TO_TRANSPOSE = 4,
    /* ...and copying it into panels when this many do and it is too large to stay in L1, or when
     * a quarter as many do and it is too large for L2. */
    MIN_ROWS_TO_PACK = 96,
    MIN_ROWS_TO_PACK_FAR = MIN_ROWS_TO_PACK / 4,
    MIN_BYTES_TO_PACK = 128 << 10,
    FAR_BYTES = 1 << 20,
};

/* The rewriter sees nodes but not the body that they are in, so axes are looked up by value. */
static void record_inner_axes(const ir_graph *g, map *axes)
{
    const int *inner = choose_inner_axes(g);
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        for (int r = 0; r < node->n_results; r++) {
            ir_value x = &node->results[r];
            map_address_put(&g->cx->arena, axes, x, &inner[x->id]);
        }
        for (int body = 0; body < ir_body_count(node); body++)
            record_inner_axes(node->attrs.bodies[body], axes);
    }
}

static int known_inner_axis(const map *axes, ir_value x)
{
    int inner = *(const int *)map_address_get(axes, x);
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
    bool reused = rows >= (bytes >= FAR_BYTES ? MIN_ROWS_TO_PACK_FAR : MIN_ROWS_TO_PACK);
    if (extent_of(y, last) < MIN_COLUMNS) {
        if (is_weights(x) && extent_of(x, last - 1) >= MIN_COLUMNS)
            x = copy_matrix(b, x, last - 1, true);
        else if (is_weights(y))
            y = copy_matrix(b, y, last - 1, false);
    } else if (is_weights(y) || (reused && bytes >= MIN_BYTES_TO_PACK)) {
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
    /* Filters that are computed with their own axis innermost are read as they lie. */
    if (ir_is_constant(w) || extent_of(w, 0) < MIN_COLUMNS ||
        !runs_along(axes, node->operands[1], 0))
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

static bool has_layout(const ir_node *node)
{
    return node->op == IR_JOIN || node->op == IR_DOT || node->op == IR_CONV;
}

static ir_value lay_out(ir_builder *b, const ir_node *node, const ir_value *operands, void *axes)
{
    if (!has_layout(node))
        return NULL;
    if (node->op == IR_JOIN)
        return lay_out_join(b, node, operands[0], axes);
    if (dim_estimate(ir_shape_count(ir_builder_context(b), &operands[1]->type.shape)) < 1 ||
        (node->op == IR_DOT && reads_cache(operands[1])))
        return NULL;
    return (node->op == IR_DOT ? lay_out_dot : lay_out_conv)(b, node, operands[0], operands[1],
                                                             axes);
}

const ir_graph *lay_out_operands(const ir_graph *g)
{
    if (!ir_any_node(g, has_layout))
        return g;
    map axes = {0};
    record_inner_axes(g, &axes);
    return ir_rewrite(g, lay_out, &axes);
}

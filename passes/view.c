/* Views as arithmetic on indices. */
#include "passes/view.h"

#include "ir/pass_only.h"

bool is_view(ir_value x)
{
    return ir_ops[x->node->op].class == IR_CLASS_VIEW;
}

point point_of_loops(const ir_shape *shape)
{
    point p = {{0}};
    for (int axis = 0; axis < shape->rank; axis++)
        p.at[axis] = dim_index(axis, shape->at[axis]);
    return p;
}

dim point_flatten(ir_context *cx, const point *p, const ir_shape *shape, int first, int end)
{
    dim flat = dim_const(cx, 0);
    for (int axis = first; axis < end; axis++)
        flat = dim_add(dim_mul(flat, shape->at[axis]), p->at[axis]);
    return flat;
}

static void unflatten(dim flat, const ir_shape *shape, int first, int end, point *p)
{
    dim stride = dim_const(flat->cx, 1), within = flat;
    for (int axis = end - 1; axis >= first; axis--) {
        stride = dim_mul(stride, shape->at[axis]);
        dim outer = axis == first ? dim_const(flat->cx, 0) : dim_div(flat, stride);
        p->at[axis] = dim_sub(within, dim_mul(outer, shape->at[axis]));
        within = outer;
    }
}

/* Finds the shortest runs of axes, ending at the given ones, that have as many elements. */
static void match_axes(ir_context *cx, const ir_shape *a, int *a_axis, const ir_shape *b,
                       int *b_axis)
{
    for (int i = *a_axis - 1; i > 0; i--)
        for (int j = *b_axis - 1; j > 0; j--)
            if (dim_product(cx, *a_axis - i, &a->at[i]) ==
                dim_product(cx, *b_axis - j, &b->at[j])) {
                *a_axis = i;
                *b_axis = j;
                return;
            }
    *a_axis = *b_axis = 0;
}

/* Run by run, so that axes which the reshape leaves alone keep their plain indices. */
static point reshape_source(ir_context *cx, const ir_shape *from, const ir_shape *to,
                            const point *p)
{
    point source = {{0}};
    for (int from_end = from->rank, to_end = to->rank; from_end > 0;) {
        int from_first = from_end, to_first = to_end;
        match_axes(cx, from, &from_first, to, &to_first);
        unflatten(point_flatten(cx, p, to, to_first, to_end), from, from_first, from_end, &source);
        from_end = from_first;
        to_end = to_first;
    }
    return source;
}

point view_source(ir_context *cx, const ir_node *view, const point *p)
{
    const ir_shape *from = &view->operands[0]->type.shape, *to = &view->results[0].type.shape;
    const ir_attrs *attrs = &view->attrs;
    point source = {{0}};
    for (int axis = 0; axis < from->rank; axis++) {
        dim at = p->at[axis];
        switch (view->op) {
        case IR_RESHAPE: return reshape_source(cx, from, to, p);
        case IR_TRANSPOSE: source.at[attrs->perm[axis]] = at; break;
        case IR_BROADCAST:
            source.at[axis] = dim_is(from->at[axis], 1) ? dim_const(cx, 0) : at;
            break;
        case IR_SLICE:
            source.at[axis] = dim_add(attrs->start[axis], dim_muli(at, attrs->step[axis]));
            break;
        case IR_NO_VIEW: break;
        }
    }
    return source;
}

/* Longer chains than this are not worth following: no exporter writes one. */
enum { MAX_VIEW_CHAIN = 32 };

ir_value under_views(ir_value x)
{
    for (int i = 0; i < MAX_VIEW_CHAIN && is_view(x); i++)
        x = x->node->operands[0];
    return x;
}

static ir_value reapply_views(ir_builder *b, ir_value x, ir_value end, ir_value other)
{
    if (x == end)
        return other;
    ir_value inner = reapply_views(b, x->node->operands[0], end, other);
    return ir_reapply(b, x->node, &inner);
}

ir_value with_views_of(ir_builder *b, ir_value x, ir_value other)
{
    return reapply_views(b, x, under_views(x), other);
}

/* The loop variables that decide which element lies under x's views at p. */
static uint64_t slots_under_views(ir_value x, point p)
{
    for (ir_value end = under_views(x); x != end; x = x->node->operands[0])
        p = view_source(x->type.shape.at[0]->cx, x->node, &p);
    uint64_t slots = 0;
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        slots |= p.at[axis]->slots;
    return slots;
}

unsigned long_axes(ir_value x)
{
    unsigned axes = 0;
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        axes |= (unsigned)!dim_is(x->type.shape.at[axis], 1) << axis;
    return axes;
}

unsigned varying_axes(ir_value x)
{
    /* An axis that is never longer than 1 has no variable for an index, but may be empty. */
    unsigned axes = (unsigned)slots_under_views(x, point_of_loops(&x->type.shape));
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        axes |= (unsigned)(x->type.shape.at[axis]->hi <= 1) << axis;
    return axes & long_axes(x);
}

ir_value without_repeats(ir_builder *b, ir_value x)
{
    ir_context *cx = ir_builder_context(b);
    unsigned repeated = long_axes(x) & ~varying_axes(x);
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        if (repeated >> axis & 1)
            x = ir_slice_axis(b, x, axis, dim_const(cx, 0), 1, dim_const(cx, 1));
    return x;
}

bool repeats_in_blocks(ir_value x, int axis, int64_t block)
{
    dim extent = x->type.shape.at[axis],
        within = dim_index(IR_MAX_RANK, dim_const(extent->cx, block));
    point p = point_of_loops(&x->type.shape);
    p.at[axis] = dim_add(dim_muli(dim_index(axis, dim_divi(extent, block)), block), within);
    return !(slots_under_views(x, p) & within->slots);
}

const ir_tensor *viewed_constant(ir_value x)
{
    const ir_node *base = under_views(x)->node;
    return base->op == IR_CONST ? &base->attrs.tensor : NULL;
}

bool is_stored_constant(ir_value x)
{
    while (is_view(x) && x->node->op != IR_BROADCAST)
        x = x->node->operands[0];
    return x->node->op == IR_CONST;
}

bool find_constant_view(ir_context *cx, ir_value x, constant_view *view)
{
    *view = (constant_view){.tensor = viewed_constant(x)};
    if (!view->tensor)
        return false;
    const ir_shape *shape = &x->type.shape;
    /* Packing writes a broadcast out. A large one is left to folding, which has a budget. */
    enum { MOST_REPEATED = 1 << 12 };
    if (ir_shape_count(cx, shape)->lo > MAX(ir_tensor_count(view->tensor), MOST_REPEATED))
        return false;
    point p = point_of_loops(shape);
    for (; is_view(x); x = x->node->operands[0])
        p = view_source(cx, x->node, &p);
    dim rest = point_flatten(cx, &p, &x->type.shape, 0, x->type.shape.rank);
    for (int axis = 0; axis < shape->rank; axis++) {
        dim stride = dim_stride(rest, axis);
        if (!stride || !dim_is_const(stride) || !dim_is_const(shape->at[axis]))
            return false;
        view->strides[axis] = stride->constant;
        rest = dim_sub(rest, dim_mul(stride, dim_index(axis, shape->at[axis])));
    }
    view->offset = rest->constant;
    return dim_is_const(rest);
}

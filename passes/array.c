/* Strides from layouts. */
#include "passes/array.h"

/* Addresses this far apart fall in one set of an L1 cache, so a tile that walks many rows with such
 * a stride evicts its own lines. One more line between the rows spreads them out. */
enum { CACHE_WAY_BYTES = 4096, FEWEST_WAYS = 8 };

layout layout_with_inner(int rank, int inner)
{
    layout l = {0};
    int n = 0;
    for (int axis = 0; axis < rank; axis++)
        if (axis != inner)
            l.order[n++] = axis;
    if (n < rank)
        l.order[n] = inner;
    return l;
}

layout layout_row_major(int rank)
{
    layout l = layout_with_inner(rank, rank - 1);
    l.dense = true;
    return l;
}

layout layout_of_copy(const ir_node *copy)
{
    const ir_attrs *attrs = &copy->attrs;
    layout l = {.panel = attrs->panel, .outer = attrs->axis, .dense = attrs->panel > 0};
    for (int i = 0; i < copy->results[0].type.shape.rank; i++)
        l.order[i] = attrs->perm[i];
    return l;
}

strides layout_strides(ir_context *cx, const layout *l, const ir_type *type)
{
    int size = ir_dtypes[type->dtype].size, rank = type->shape.rank;
    strides s = {.total = dim_const(cx, 1)};
    for (int i = rank - 1; i >= 0; i--) {
        dim extent = type->shape.at[l->order[i]];
        bool crowded = dim_is_const(s.total) && s.total->constant > 0 &&
                       s.total->constant % (CACHE_WAY_BYTES / size) == 0;
        if (crowded && !l->dense && extent->hi > FEWEST_WAYS / 2)
            s.total = dim_addi(s.total, PLAN_ALIGNMENT / size);
        s.of[l->order[i]] = s.total;
        s.total = l->panel && i == rank - 1 ? dim_const(cx, l->panel) : dim_mul(s.total, extent);
        if (l->panel && i == l->outer) {
            s.panel = s.total;
            s.total = dim_mul(s.total, dim_ceil_divi(type->shape.at[l->order[rank - 1]], l->panel));
        }
    }
    return s;
}

location location_create(ir_context *cx, int id, const ir_type *type, layout l)
{
    location whole = {NEW(&cx->arena, array), {0}};
    *whole.array = (array){.id = id, .type = *type, .layout = l, .place = PLAN_WORKSPACE};
    for (int axis = 0; axis < type->shape.rank; axis++)
        whole.start[axis] = dim_const(cx, 0);
    return whole;
}

bool location_equal(const location *a, const location *b)
{
    bool equal = a->array == b->array;
    for (int axis = 0; equal && a->array && axis < a->array->type.shape.rank; axis++)
        equal = a->start[axis] == b->start[axis];
    return equal;
}

dim array_bytes(ir_context *cx, const array *a)
{
    return dim_muli(layout_strides(cx, &a->layout, &a->type).total, ir_dtypes[a->type.dtype].size);
}

/* An extent can be negative where its guard is in a branch that is not taken. */
dim whole_lines(dim bytes)
{
    return dim_muli(dim_ceil_divi(dim_max(bytes, dim_const(bytes->cx, 0)), PLAN_ALIGNMENT),
                    PLAN_ALIGNMENT);
}

/* The builder's operations: each brings its operands to the exact shapes that its primitive takes,
 * and leaves what it cannot mend for the typing rule to put into words. */
#include "ir/emit.h"

#include <string.h>

static const char *text(ir_builder *b, const ir_shape *shape)
{
    return ir_shape_text(b->cx, shape);
}

static bool any_poison(int count, const ir_value *values)
{
    for (int i = 0; i < count; i++)
        if (ir_is_poison(values[i]))
            return true;
    return false;
}

ir_value ir_constant(ir_builder *b, const ir_tensor *t)
{
    return ir_emit(b, IR_CONST, 0, NULL, &(ir_attrs){.tensor = *t}, NULL);
}

ir_value ir_scalar_bits(ir_builder *b, ir_dtype dtype, ir_bits bits)
{
    ir_tensor t = {.dtype = dtype, .data = NEW(&b->cx->arena, ir_bits)};
    ir_tensor_set(&t, 0, bits);
    return ir_constant(b, &t);
}

ir_value ir_scalar(ir_builder *b, ir_dtype dtype, double value)
{
    return ir_scalar_bits(b, dtype, ir_bits_from_double(dtype, value));
}

ir_value ir_dims(ir_builder *b, const ir_type *type, const dim *elements)
{
    ir_tensor t = ir_tensor_of_type(type);
    if (!ir_shape_is_static(&type->shape))
        return ir_emit(b, IR_DIMS, 0, NULL, NULL, type);
    if (!ir_tensor_allocate(b->cx, b->origin, &t))
        return &b->poison;
    int64_t count = ir_tensor_count(&t);
    for (int64_t i = 0; i < count; i++) {
        if (!dim_is_const(elements[i])) {
            ir_attrs attrs = {.dims = arena_copy(&b->cx->arena, elements, sizeof(dim) * count)};
            return ir_emit(b, IR_DIMS, 0, NULL, &attrs, type);
        }
        ir_tensor_set(&t, i, ir_bits_from_int(t.dtype, elements[i]->constant));
    }
    return ir_constant(b, &t);
}

ir_value ir_iota(ir_builder *b, const ir_shape *shape, int axis)
{
    return ir_emit(b, IR_IOTA, 0, NULL, &(ir_attrs){.axis = axis}, &(ir_type){IR_I64, *shape});
}

static ir_value emit_view(ir_builder *b, ir_op op, ir_value x, const ir_attrs *attrs,
                          const ir_shape *shape)
{
    return ir_emit(b, op, 1, &x, attrs, &(ir_type){x->type.dtype, *shape});
}

ir_value ir_reshape(ir_builder *b, ir_value x, const ir_shape *shape)
{
    return emit_view(b, IR_RESHAPE, x, NULL, shape);
}

ir_value ir_transpose(ir_builder *b, ir_value x, const int *perm)
{
    ir_attrs attrs = {0};
    for (int i = 0; i < x->type.shape.rank; i++)
        attrs.perm[i] = perm[i];
    return ir_emit(b, IR_TRANSPOSE, 1, &x, &attrs, NULL);
}

ir_value ir_copy(ir_builder *b, ir_value x, const int *order, int panel, int outer)
{
    ir_attrs attrs = {.axis = outer, .panel = panel};
    for (int i = 0; i < x->type.shape.rank; i++)
        attrs.perm[i] = order[i];
    return ir_emit(b, IR_COPY, 1, &x, &attrs, NULL);
}

ir_value ir_slice(ir_builder *b, ir_value x, const dim *start, const int64_t *step,
                  const ir_shape *shape)
{
    ir_attrs attrs = {0};
    for (int i = 0; i < MIN(x->type.shape.rank, shape->rank); i++) {
        /* One spelling for equal slices: a step that is never taken is 1. */
        attrs.start[i] = start[i];
        attrs.step[i] = shape->at[i]->hi <= 1 && step[i] != 0 ? 1 : step[i];
    }
    return emit_view(b, IR_SLICE, x, &attrs, shape);
}

static ir_attrs whole_slice(ir_context *cx)
{
    ir_attrs attrs = {0};
    for (int i = 0; i < IR_MAX_RANK; i++) {
        attrs.start[i] = dim_const(cx, 0);
        attrs.step[i] = 1;
    }
    return attrs;
}

ir_value ir_slice_axis(ir_builder *b, ir_value x, int axis, dim start, int64_t step, dim extent)
{
    ir_shape shape = x->type.shape;
    if (ir_is_poison(x))
        return x;
    if (axis < 0 || axis >= shape.rank)
        return ir_poison(b, "shape %s has no axis %d", text(b, &shape), axis);
    ir_attrs attrs = whole_slice(b->cx);
    attrs.start[axis] = start;
    attrs.step[axis] = step;
    shape.at[axis] = extent;
    return ir_slice(b, x, attrs.start, attrs.step, &shape);
}

/* A slice, since a kernel can read through one whatever the extents; a reshape between extents that
 * only a guard makes equal would need a copy. */
static ir_value trim(ir_builder *b, ir_value x, const ir_shape *shape)
{
    if (ir_shape_equal(&x->type.shape, shape))
        return x;
    ir_attrs attrs = whole_slice(b->cx);
    return emit_view(b, IR_SLICE, x, &attrs, shape);
}

static bool may_equal(dim x, dim y)
{
    return x == y || !(dim_proves_lt(x, y) || dim_proves_lt(y, x));
}

/* Where the shapes cannot be equal, x comes back as it is. */
ir_value ir_conform(ir_builder *b, ir_value x, const ir_shape *shape)
{
    const ir_shape *own = &x->type.shape;
    if (ir_is_poison(x) || own->rank != shape->rank)
        return x;
    for (int i = 0; i < own->rank; i++)
        if (!may_equal(own->at[i], shape->at[i]))
            return x;
    for (int i = 0; i < own->rank; i++)
        if (own->at[i] != shape->at[i])
            ir_require_eq(b, own->at[i], shape->at[i], "axis %d of shape %s must have extent %s", i,
                          text(b, own), dim_text(shape->at[i]));
    return trim(b, x, shape);
}

static int intricacy(dim d)
{
    return dim_is_const(d) ? 0 : d->kind == DIM_SYMBOL ? 1 : 2;
}

/* Of two extents that are required equal, the one to go on with. */
static dim plainer(dim x, dim y)
{
    if (intricacy(x) != intricacy(y))
        return intricacy(x) < intricacy(y) ? x : y;
    return x->id < y->id ? x : y;
}

static ir_value conform_axis(ir_builder *b, ir_value x, int axis, dim extent)
{
    ir_shape shape = x->type.shape;
    shape.at[axis] = extent;
    return ir_conform(b, x, &shape);
}

static ir_shape with_rank(ir_context *cx, const ir_shape *shape, int rank)
{
    ir_shape longer = {.rank = rank};
    for (int i = 0, added = rank - shape->rank; i < rank; i++)
        longer.at[i] = i < added ? dim_const(cx, 1) : shape->at[i - added];
    return longer;
}

ir_value ir_broadcast(ir_builder *b, ir_value x, const ir_shape *shape)
{
    const ir_shape *own = &x->type.shape;
    if (ir_is_poison(x) || ir_shape_equal(own, shape))
        return x;
    if (shape->rank < own->rank || shape->rank > IR_MAX_RANK)
        return emit_view(b, IR_BROADCAST, x, NULL, shape);
    ir_shape aligned = with_rank(b->cx, own, shape->rank), trimmed = aligned;
    for (int i = 0; i < shape->rank; i++) {
        if (dim_is(aligned.at[i], 1) || aligned.at[i] == shape->at[i])
            continue;
        if (!ir_require_eq(b, aligned.at[i], shape->at[i], "shape %s does not broadcast to %s",
                           text(b, own), text(b, shape)))
            return &b->poison;
        trimmed.at[i] = shape->at[i];
    }
    return emit_view(b, IR_BROADCAST, trim(b, ir_reshape(b, x, &aligned), &trimmed), NULL, shape);
}

bool ir_broadcast_shapes(ir_builder *b, const ir_shape *x, const ir_shape *y, ir_shape *result)
{
    int rank = MAX(x->rank, y->rank);
    ir_shape both = with_rank(b->cx, x, rank), other = with_rank(b->cx, y, rank);
    for (int i = 0; i < rank; i++) {
        dim p = both.at[i], q = other.at[i];
        if (p == q || dim_is(q, 1))
            continue;
        if (!dim_is(p, 1) &&
            !ir_require_eq(b, p, q, "shapes %s and %s do not broadcast: %s and %s must be equal",
                           text(b, x), text(b, y), dim_text(p), dim_text(q)))
            return false;
        both.at[i] = dim_is(p, 1) ? q : plainer(p, q);
    }
    *result = both;
    return true;
}

static bool broadcast_together(ir_builder *b, int count, ir_value *values)
{
    ir_shape shape = {0};
    if (any_poison(count, values))
        return false;
    for (int i = 0; i < count; i++)
        if (!ir_broadcast_shapes(b, &shape, &values[i]->type.shape, &shape))
            return false;
    for (int i = 0; i < count; i++)
        values[i] = ir_broadcast(b, values[i], &shape);
    return true;
}

static ir_value elementwise(ir_builder *b, ir_op op, int count, ir_value *operands)
{
    return broadcast_together(b, count, operands) ? ir_emit(b, op, count, operands, NULL, NULL)
                                                  : &b->poison;
}

ir_value ir_unary(ir_builder *b, ir_op op, ir_value x)
{
    return elementwise(b, op, 1, &x);
}

ir_value ir_binary(ir_builder *b, ir_op op, ir_value x, ir_value y)
{
    return elementwise(b, op, 2, (ir_value[]){x, y});
}

ir_value ir_ternary(ir_builder *b, ir_op op, ir_value x, ir_value y, ir_value z)
{
    return elementwise(b, op, 3, (ir_value[]){x, y, z});
}

ir_value ir_convert(ir_builder *b, ir_value x, ir_dtype dtype)
{
    return ir_emit(b, IR_CONVERT, 1, &x, NULL, &(ir_type){.dtype = dtype});
}

ir_value ir_bitcast(ir_builder *b, ir_value x, ir_dtype dtype)
{
    return ir_emit(b, IR_BITCAST, 1, &x, NULL, &(ir_type){.dtype = dtype});
}

ir_value ir_pad(ir_builder *b, ir_value x, ir_value fill, const dim *before, const dim *after)
{
    ir_type type = x->type;
    ir_attrs attrs = {0};
    for (int i = 0; i < type.shape.rank; i++) {
        attrs.before[i] = before[i];
        type.shape.at[i] = dim_add(dim_add(type.shape.at[i], before[i]), after[i]);
    }
    if (ir_shape_is_unit(&fill->type.shape))
        fill = ir_reshape(b, fill, &(ir_shape){0});
    return ir_emit(b, IR_PAD, 2, (ir_value[]){x, fill}, &attrs, &type);
}

ir_value ir_concat(ir_builder *b, int count, const ir_value *parts, int axis)
{
    ir_value *fitted = arena_copy(&b->cx->arena, parts, sizeof *parts * (size_t)count);
    if (count > 0 && !any_poison(count, parts) && axis >= 0 && axis < parts[0]->type.shape.rank) {
        ir_shape shape = parts[0]->type.shape;
        for (int i = 1; i < count; i++)
            for (int j = 0; j < shape.rank; j++)
                if (may_equal(shape.at[j], parts[i]->type.shape.at[j]))
                    shape.at[j] = plainer(shape.at[j], parts[i]->type.shape.at[j]);
        for (int i = 0; i < count; i++) {
            shape.at[axis] = parts[i]->type.shape.at[axis];
            fitted[i] = ir_conform(b, parts[i], &shape);
        }
    }
    return ir_emit(b, IR_CONCAT, count, fitted, &(ir_attrs){.axis = axis}, NULL);
}

static ir_value as_index(ir_builder *b, ir_value index)
{
    /* A u64 past the largest i64 is out of range, not negative. */
    if (index->type.dtype == IR_U64)
        index = ir_binary(b, IR_MIN, index, ir_scalar_bits(b, IR_U64, INT64_MAX));
    return ir_is_integer(index->type.dtype) ? ir_convert(b, index, IR_I64) : index;
}

/* Puts the indices, as the primitives take them, into `fitted`. */
static bool fit_indices(ir_builder *b, ir_value x, int count, const ir_value *indices,
                        ir_value *fitted)
{
    if (ir_is_poison(x))
        return false;
    if (count < 1 || count > x->type.shape.rank) {
        ir_poison(b, "shape %s cannot be indexed on %d axes", text(b, &x->type.shape), count);
        return false;
    }
    for (int i = 0; i < count; i++)
        fitted[i] = as_index(b, indices[i]);
    return broadcast_together(b, count, fitted);
}

ir_value ir_gather(ir_builder *b, ir_value x, int count, const ir_value *indices)
{
    ir_value operands[1 + IR_MAX_RANK] = {x};
    if (!fit_indices(b, x, count, indices, operands + 1))
        return &b->poison;
    return ir_emit(b, IR_GATHER, 1 + count, operands, NULL, NULL);
}

ir_value ir_scatter(ir_builder *b, ir_op combine, ir_value x, ir_value updates, int count,
                    const ir_value *indices)
{
    ir_value operands[2 + IR_MAX_RANK] = {x, updates};
    if (!fit_indices(b, x, count, indices, operands + 2))
        return &b->poison;
    ir_shape picked = operands[2]->type.shape;
    int rest = x->type.shape.rank - count;
    if (picked.rank + rest <= IR_MAX_RANK && !any_poison(count, operands + 2)) {
        memcpy(picked.at + picked.rank, x->type.shape.at + count, sizeof(dim) * (size_t)rest);
        picked.rank += rest;
        operands[1] = ir_broadcast(b, updates, &picked);
    }
    return ir_emit(b, IR_SCATTER, 2 + count, operands, &(ir_attrs){.combine = combine}, NULL);
}

ir_value ir_reduce(ir_builder *b, ir_op combine, ir_value x, unsigned axes)
{
    return ir_emit(b, IR_REDUCE, 1, &x, &(ir_attrs){.combine = combine, .axes = axes}, NULL);
}

ir_value ir_scan(ir_builder *b, ir_op combine, ir_value x, int axis)
{
    return ir_emit(b, IR_SCAN, 1, &x, &(ir_attrs){.combine = combine, .axis = axis}, NULL);
}

static ir_value as_matrices(ir_builder *b, ir_value x, ir_shape batch)
{
    const ir_shape *own = &x->type.shape;
    batch.at[batch.rank++] = own->at[MAX(own->rank - 2, 0)];
    batch.at[batch.rank++] = own->at[MAX(own->rank - 1, 0)];
    return ir_broadcast(b, x, &batch);
}

ir_value ir_product(ir_builder *b, ir_op op, ir_value x, ir_value y, const ir_attrs *attrs)
{
    return ir_emit(b, op, 2, (ir_value[]){x, y}, attrs, NULL);
}

ir_value ir_dot(ir_builder *b, ir_value x, ir_value y)
{
    ir_shape p = x->type.shape, q = y->type.shape, batch;
    if (p.rank >= 2 && q.rank >= 2 && may_equal(p.at[p.rank - 1], q.at[q.rank - 2])) {
        dim depth = plainer(p.at[p.rank - 1], q.at[q.rank - 2]);
        x = conform_axis(b, x, p.rank - 1, depth);
        y = conform_axis(b, y, q.rank - 2, depth);
        p.rank -= 2;
        q.rank -= 2;
        if (!ir_broadcast_shapes(b, &p, &q, &batch))
            return &b->poison;
        x = as_matrices(b, x, batch);
        y = as_matrices(b, y, batch);
    }
    return ir_product(b, IR_DOT, x, y, NULL);
}

ir_value ir_conv(ir_builder *b, ir_value x, ir_value w, const ir_window *window, int64_t groups)
{
    const ir_shape *kernel = &w->type.shape;
    ir_attrs attrs = {.groups = groups, .window = *window};
    for (int i = 0; i < kernel->rank; i++) {
        attrs.window.size[i] = i < 2 ? 1 : kernel->at[i]->constant;
        if (i < 2)
            attrs.window.stride[i] = attrs.window.dilation[i] = 1;
    }
    if (kernel->rank >= 2 && groups >= 1 && groups <= IR_MAX_STEP)
        x = conform_axis(b, x, 1, dim_muli(kernel->at[1], groups));
    return ir_product(b, IR_CONV, x, w, &attrs);
}

ir_value ir_reduce_window(ir_builder *b, ir_op combine, ir_value x, const ir_window *window)
{
    return ir_emit(b, IR_WINDOW, 1, &x, &(ir_attrs){.combine = combine, .window = *window}, NULL);
}

dim ir_measure(ir_builder *b, ir_value x, dim limit, const char *name)
{
    dim zero = dim_const(b->cx, 0);
    x = ir_convert(b, ir_reshape(b, x, &(ir_shape){0}), IR_I64);
    if (ir_is_poison(x) || limit->hi <= 0)
        return zero;
    const dim *known = ir_known_dims(b, x);
    if (known)
        return dim_max(dim_min(*known, limit), zero);
    const void *key[] = {x, limit};
    dim *symbol = (dim *)map_slot(&b->cx->arena, &b->measured, key, sizeof key);
    if (!*symbol) {
        *symbol = dim_found_symbol(name, dim_max(limit, zero));
        ir_emit(b, IR_MEASURE, 1, &x, &(ir_attrs){.symbol = *symbol}, NULL);
    }
    return *symbol;
}

/* The pair that a complex value is, and its ways into and out of memory. */
#include "frontend/ops/complex.h"

typedef struct pair {
    struct ir_result handle;
    ir_value real, imaginary;
    ir_value interleaved; /* what the parts were taken from, if anything */
} pair;

static const ir_node handles_node;

bool is_complex(ir_value x)
{
    return x && x->node == &handles_node;
}

static pair *new_pair(ir_builder *b, ir_value real, ir_value imaginary)
{
    pair *z = NEW(&ir_builder_context(b)->arena, pair);
    z->handle.node = &handles_node;
    z->handle.type = (ir_type){real->type.dtype == IR_F64 ? IR_C128 : IR_C64, real->type.shape};
    z->real = real;
    z->imaginary = imaginary;
    return z;
}

ir_value complex_of(ir_builder *b, ir_value real, ir_value imaginary)
{
    if (ir_is_poison(real) || ir_is_poison(imaginary))
        return ir_is_poison(real) ? real : imaginary;
    ir_dtype dtype = real->type.dtype;
    if ((dtype != IR_F32 && dtype != IR_F64) || imaginary->type.dtype != dtype)
        return ir_poison(b,
                         "the parts of a complex number must be both f32 or both f64, not %s and "
                         "%s; add a Cast",
                         ir_dtypes[dtype].name, ir_dtypes[imaginary->type.dtype].name);
    ir_shape shape;
    if (!ir_broadcast_shapes(b, &real->type.shape, &imaginary->type.shape, &shape))
        return ir_poison(b, "the parts of a complex number must broadcast together");
    real = ir_broadcast(b, real, &shape);
    imaginary = ir_broadcast(b, imaginary, &shape);
    return ir_is_poison(real) ? real : &new_pair(b, real, imaginary)->handle;
}

ir_value real_part(ir_value x)
{
    return is_complex(x) ? ((const pair *)x)->real : x;
}

ir_value imaginary_part(ir_builder *b, ir_value x)
{
    if (is_complex(x))
        return ((const pair *)x)->imaginary;
    return ir_broadcast(b, ir_scalar(b, x->type.dtype, 0), &x->type.shape);
}

static ir_value too_many_axes(ir_builder *b)
{
    return ir_poison(b, "a complex tensor in memory has at most %d axes; merge some",
                     IR_MAX_RANK - 1);
}

bool is_interleaved(ir_value x)
{
    return is_complex(x) && ((const pair *)x)->interleaved;
}

ir_value interleave(ir_builder *b, ir_value x)
{
    if (!is_complex(x))
        return x;
    const pair *z = (const pair *)x;
    if (z->interleaved)
        return z->interleaved;
    ir_shape shape = x->type.shape;
    if (shape.rank == IR_MAX_RANK)
        return too_many_axes(b);
    shape.at[shape.rank++] = dim_const(ir_builder_context(b), 1);
    ir_value parts[] = {ir_reshape(b, z->real, &shape), ir_reshape(b, z->imaginary, &shape)};
    return ir_concat(b, 2, parts, shape.rank - 1);
}

static ir_value part_of(ir_builder *b, ir_value parts, int which)
{
    ir_context *cx = ir_builder_context(b);
    ir_shape shape = parts->type.shape;
    shape.rank--;
    return ir_reshape(
        b, ir_slice_axis(b, parts, shape.rank, dim_const(cx, which), 1, dim_const(cx, 1)), &shape);
}

ir_value deinterleave(ir_builder *b, ir_value parts)
{
    if (ir_is_poison(parts))
        return parts;
    pair *z = new_pair(b, part_of(b, parts, 0), part_of(b, parts, 1));
    z->interleaved = parts;
    return &z->handle;
}

ir_value any_input(ir_builder *b, const char *name, const ir_type *type)
{
    if (!ir_is_complex(type->dtype))
        return ir_input(b, name, type);
    if (type->shape.rank == IR_MAX_RANK)
        return too_many_axes(b);
    ir_type parts = {ir_part_dtype(type->dtype), type->shape};
    parts.shape.at[parts.shape.rank++] = dim_const(ir_builder_context(b), 2);
    return deinterleave(b, ir_input(b, name, &parts));
}

ir_value any_constant(ir_builder *b, const ir_tensor *t)
{
    ir_tensor parts = ir_tensor_parts(t);
    ir_value x = ir_constant(b, &parts);
    return ir_is_complex(t->dtype) ? deinterleave(b, x) : x;
}

part_list split_parts(ir_builder *b, int count, const ir_value *values)
{
    arena *a = &ir_builder_context(b)->arena;
    part_list parts = {0};
    for (int i = 0; i < count; i++) {
        PUSH(a, parts, real_part(values[i]));
        if (is_complex(values[i]))
            PUSH(a, parts, imaginary_part(b, values[i]));
    }
    return parts;
}

void join_parts(ir_builder *b, int count, const ir_value *kinds, const ir_value *parts,
                ir_value *values)
{
    for (int i = 0; i < count; i++) {
        ir_value first = *parts++;
        values[i] = is_complex(kinds[i]) ? complex_of(b, first, *parts++) : first;
    }
}

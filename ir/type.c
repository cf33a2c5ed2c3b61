/* The table of element types, and questions about shapes. */
#include "ir/type.h"

const ir_dtype_row ir_dtypes[IR_PORT_DTYPE_COUNT] = {
    [IR_BOOL] = {"bool", 1, IR_KIND_BOOL},     [IR_I8] = {"i8", 1, IR_KIND_SIGNED},
    [IR_I16] = {"i16", 2, IR_KIND_SIGNED},     [IR_I32] = {"i32", 4, IR_KIND_SIGNED},
    [IR_I64] = {"i64", 8, IR_KIND_SIGNED},     [IR_U8] = {"u8", 1, IR_KIND_UNSIGNED},
    [IR_U16] = {"u16", 2, IR_KIND_UNSIGNED},   [IR_U32] = {"u32", 4, IR_KIND_UNSIGNED},
    [IR_U64] = {"u64", 8, IR_KIND_UNSIGNED},   [IR_F16] = {"f16", 2, IR_KIND_FLOAT},
    [IR_BF16] = {"bf16", 2, IR_KIND_FLOAT},    [IR_F32] = {"f32", 4, IR_KIND_FLOAT},
    [IR_F64] = {"f64", 8, IR_KIND_FLOAT},      [IR_C64] = {"c64", 8, IR_KIND_COMPLEX},
    [IR_C128] = {"c128", 16, IR_KIND_COMPLEX},
};

bool ir_is_float(ir_dtype dtype)
{
    return ir_dtypes[dtype].kind == IR_KIND_FLOAT;
}

bool ir_is_integer(ir_dtype dtype)
{
    return ir_dtypes[dtype].kind == IR_KIND_SIGNED || ir_dtypes[dtype].kind == IR_KIND_UNSIGNED;
}

bool ir_is_signed(ir_dtype dtype)
{
    return ir_dtypes[dtype].kind == IR_KIND_SIGNED;
}

bool ir_is_half(ir_dtype dtype)
{
    return dtype == IR_F16 || dtype == IR_BF16;
}

bool ir_is_complex(ir_dtype dtype)
{
    return dtype == IR_C64 || dtype == IR_C128;
}

ir_dtype ir_part_dtype(ir_dtype dtype)
{
    return dtype == IR_C64 ? IR_F32 : dtype == IR_C128 ? IR_F64 : dtype;
}

ir_type ir_type_of_pairs(const ir_type *parts)
{
    ir_type type = {parts->dtype == IR_F64 ? IR_C128 : IR_C64, parts->shape};
    type.shape.rank--;
    return type;
}

dim ir_shape_count(ir_context *cx, const ir_shape *shape)
{
    return dim_product(cx, shape->rank, shape->at);
}

bool ir_shape_is_static(const ir_shape *shape)
{
    for (int i = 0; i < shape->rank; i++)
        if (!dim_is_const(shape->at[i]))
            return false;
    return true;
}

int ir_shape_moment(const ir_shape *shape)
{
    int moment = DIM_GIVEN;
    for (int i = 0; i < shape->rank; i++)
        moment = MAX(moment, shape->at[i]->moment);
    return moment;
}

ir_shape ir_shape_bound(const ir_shape *shape, int moment)
{
    ir_shape bound = *shape;
    for (int i = 0; i < shape->rank; i++)
        bound.at[i] = dim_bound(shape->at[i], moment);
    return bound;
}

bool ir_shape_is_unit(const ir_shape *shape)
{
    for (int i = 0; i < shape->rank; i++)
        if (!dim_is(shape->at[i], 1))
            return false;
    return true;
}

bool ir_shape_is_empty(const ir_shape *shape)
{
    for (int i = 0; i < shape->rank; i++)
        if (dim_is(shape->at[i], 0))
            return true;
    return false;
}

bool ir_shape_equal(const ir_shape *a, const ir_shape *b)
{
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->at[i] != b->at[i])
            return false;
    return true;
}

bool ir_type_equal(const ir_type *a, const ir_type *b)
{
    return a->dtype == b->dtype && ir_shape_equal(&a->shape, &b->shape);
}

const char *ir_shape_text(ir_context *cx, const ir_shape *shape)
{
    const char *text = "";
    for (int i = 0; i < shape->rank; i++)
        text = arena_printf(&cx->arena, "%s%s%s", text, i ? ", " : "", dim_text(shape->at[i]));
    return arena_printf(&cx->arena, "[%s]", text);
}

const char *ir_type_text(ir_context *cx, const ir_type *type)
{
    return arena_printf(&cx->arena, "%s%s", ir_dtypes[type->dtype].name,
                        ir_shape_text(cx, &type->shape));
}

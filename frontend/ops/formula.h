/* The words that expansions are written in. None returns a poisoned value. */
#ifndef FRONTEND_OPS_FORMULA_H
#define FRONTEND_OPS_FORMULA_H

#include "frontend/ops/call.h"

#define SHAPE(...) ((ir_shape){COUNT_OF(((dim[]){__VA_ARGS__})), {__VA_ARGS__}})

#define dtype(x) ((x)->type.dtype)
#define rank(x) ((x)->type.shape.rank)
#define extent(x, axis) ((x)->type.shape.at[axis])
#define last_extent(x) extent(x, rank(x) - 1)
#define element_count(c, x) ir_shape_count((c)->cx, &(x)->type.shape)
#define fixed(c, value) dim_const((c)->cx, value)
#define has_axis(set, axis) (((set) >> (axis)) & 1U)
/* The set of axes first, first + 1, .. of x. */
#define axes_from(x, first) ((1U << rank(x)) - (1U << (first)))

/* The builder's primitives, which here take complex values too: primitives.c. */
ir_value op_constant(op_call *c, const ir_tensor *t);
ir_value op_unary(op_call *c, ir_op op, ir_value x);
ir_value op_binary(op_call *c, ir_op op, ir_value x, ir_value y);
ir_value op_select(op_call *c, ir_value condition, ir_value x, ir_value y);
ir_value op_convert(op_call *c, ir_value x, ir_dtype to);
ir_value op_reduce(op_call *c, ir_op combine, ir_value x, unsigned axes);
ir_value op_accumulate(op_call *c, ir_op combine, ir_value x, int axis);
ir_value op_dot(op_call *c, ir_value x, ir_value y);
ir_value reshape(op_call *c, ir_value x, ir_shape shape);
ir_value broadcast(op_call *c, ir_value x, ir_shape shape);
ir_value op_transpose(op_call *c, ir_value x, const int *perm);
ir_value op_move_axis(op_call *c, ir_value x, int from, int to);
ir_value op_flip(op_call *c, ir_value x, int axis);
ir_value op_slice(op_call *c, ir_value x, int axis, dim start, int64_t step, dim length);
ir_value op_pad(op_call *c, ir_value x, ir_value fill, const dim *before, const dim *after);
ir_value op_concat(op_call *c, int count, const ir_value *values, int axis);
ir_value op_gather(op_call *c, ir_value x, int count, const ir_value *indices);
ir_value op_scatter(op_call *c, ir_op combine, ir_value x, ir_value updates, int count,
                    const ir_value *indices);
ir_value op_complex(op_call *c, ir_value real, ir_value imaginary);
ir_value op_conjugate(op_call *c, ir_value x);

#define unary(c, op, x) op_unary(c, op, x)
#define binary(c, op, x, y) op_binary(c, op, x, y)
#define add(c, x, y) binary(c, IR_ADD, x, y)
#define sub(c, x, y) binary(c, IR_SUB, x, y)
#define mul(c, x, y) binary(c, IR_MUL, x, y)
#define divide(c, x, y) binary(c, IR_DIV, x, y)
#define less(c, x, y) binary(c, IR_LT, x, y)
#define equal(c, x, y) binary(c, IR_EQ, x, y)
#define where(c, condition, x, y) op_select(c, condition, x, y)
#define convert(c, x, to) op_convert(c, x, to)
#define reduce(c, combine, x, axes) op_reduce(c, combine, x, axes)
#define dot(c, x, y) op_dot(c, x, y)
#define concat(c, count, parts, axis) op_concat(c, count, parts, axis)
#define slice(c, x, axis, start, length) op_slice(c, x, axis, start, 1, length)

/* A scalar of x's dtype, or of its parts'. */
static inline ir_value like(op_call *c, ir_value x, double value)
{
    return ir_scalar(c->b, ir_part_dtype(dtype(x)), value);
}

/* x op value */
static inline ir_value with(op_call *c, ir_op op, ir_value x, double value)
{
    return binary(c, op, x, like(c, x, value));
}

/* x * factor, where a factor of 1 costs nothing. */
static inline ir_value scaled(op_call *c, ir_value x, double factor)
{
    return factor == 1 ? x : with(c, IR_MUL, x, factor);
}

static inline ir_value square(op_call *c, ir_value x)
{
    return mul(c, x, x);
}

static inline ir_value inverse(op_call *c, ir_value x)
{
    return divide(c, like(c, x, 1), x);
}

/* NaN stays NaN. */
static inline ir_value clamp(op_call *c, ir_value x, double lo, double hi)
{
    return with(c, IR_MIN, with(c, IR_MAX, x, lo), hi);
}

/* f16 and bf16 as f32. */
static inline ir_value widen(op_call *c, ir_value x)
{
    return ir_is_half(dtype(x)) ? convert(c, x, IR_F32) : x;
}

/* An integer as an f64. */
static inline ir_value as_float(op_call *c, ir_value x)
{
    return ir_is_float(dtype(x)) ? x : convert(c, x, IR_F64);
}

static inline ir_value is_nan(op_call *c, ir_value x)
{
    return unary(c, IR_NOT, equal(c, x, x));
}

/* A sum of no terms yet is NULL. */
static inline ir_value add_term(op_call *c, ir_value sum, ir_value term)
{
    return sum ? add(c, sum, term) : term;
}

/* Checked now if possible, and otherwise when the model is called. */
static inline void require_le(op_call *c, dim x, dim y, const char *rule)
{
    if (!dim_proves_le(x, y) &&
        !ir_require_le(c->b, x, y, "%s, but %s > %s", rule, dim_text(x), dim_text(y)))
        op_abandon(c);
}

static inline void require_eq(op_call *c, dim x, dim y, const char *rule)
{
    if (x != y &&
        !ir_require_eq(c->b, x, y, "%s, but %s is not %s", rule, dim_text(x), dim_text(y)))
        op_abandon(c);
}

/* Shapes and views: formula.c. */
void op_check_rank(op_call *c, int rank);
void op_insert_extent(op_call *c, ir_shape *shape, int axis, dim extent);
/* The product of the extents in a set of axes. */
dim op_count(op_call *c, ir_value x, unsigned axes);
/* x as a constant if it can be known now, even where folding would not store one so large. */
ir_value op_stored(op_call *c, ir_value x);
ir_value op_dim_value(op_call *c, dim value, ir_dtype to);
/* The reverse: a count in the data as a dim of at most `limit`. Its name is that of the node's
 * first result, and then `what`. */
dim op_measure(op_call *c, ir_value count, dim limit, const char *what);
/* 0, 1, .. n - 1 as i64, along one axis of a tensor of that rank. */
ir_value op_positions(op_call *c, dim n, int axis, int rank);
/* The elements of v along one axis of a tensor of that rank. */
ir_value op_along(op_call *c, ir_value v, int axis, int rank);
/* The same for a vector that must have one element for each channel of x. */
ir_value op_per_channel(op_call *c, ir_value v, ir_value x);
ir_value op_unsqueeze(op_call *c, ir_value x, int axis);
ir_value op_squeeze(op_call *c, ir_value x, unsigned axes);
/* x, stored in the order of its axes. */
ir_value op_row_major(op_call *c, ir_value x);
/* Axis 1 moved to the end, in memory too, so that a gather of pixels reads whole vectors. */
ir_value op_channels_last(op_call *c, ir_value x);
/* One axis as two, of which the first has extent `outer`. */
ir_value op_split_axis(op_call *c, ir_value x, int axis, dim outer);
ir_value op_merge_axes(op_call *c, ir_value x, int first, int count);
/* Each element `times` times in a row. */
ir_value op_repeat(op_call *c, ir_value x, int axis, dim times);
/* x at one index, without that axis. */
ir_value op_pick(op_call *c, ir_value x, int axis, int64_t index);
/* Adds `fill` at the ends of each axis; a negative amount crops. */
ir_value op_pad_or_crop(op_call *c, ir_value x, ir_value fill, const dim *before, const dim *after);
ir_value op_pad_axis(op_call *c, ir_value x, ir_value fill, int axis, dim before, dim after);

/* Formulas that one family lends to others. Reduced axes stay, with extent 1. */
ir_value op_power(op_call *c, ir_value x, double exponent);
ir_value op_relu(op_call *c, ir_value x);
/* x, or `below` where x is negative. */
ir_value op_if_negative(op_call *c, ir_value x, ir_value below);
/* alpha * x + beta, held to [0, 1]. */
ir_value op_ramp(op_call *c, ir_value x, double alpha, double beta);
/* Either bound may be NULL. */
ir_value op_clip(op_call *c, ir_value x, ir_value lo, ir_value hi);
/* The p-th root of a sum of powers. As a norm, it is flat where that is 0. */
ir_value op_norm_root(op_call *c, ir_value sum, double p);
ir_value op_softplus(op_call *c, ir_value x);
ir_value op_mean(op_call *c, ir_value x, unsigned axes);
ir_value op_first_extreme(op_call *c, ir_op combine, ir_value x, int axis);
ir_value op_softmax(op_call *c, ir_value x, unsigned axes);
ir_value op_log_softmax(op_call *c, ir_value x, unsigned axes);
ir_value op_matmul(op_call *c, ir_value x, ir_value y);
#define OP_CONV_ATTRIBUTES "auto_pad dilations group kernel_shape pads strides"
/* With the node's OP_CONV_ATTRIBUTES. `bias` may be NULL. */
ir_value op_convolve(op_call *c, ir_value x, ir_value w, ir_value bias);
/* Along a new axis. */
ir_value op_stack(op_call *c, int count, const ir_value *items, int axis);
/* As ONNX's Gather and GatherElements. */
ir_value op_take(op_call *c, ir_value x, int axis, ir_value indices);
ir_value op_take_elements(op_call *c, ir_value x, int axis, ir_value indices);
/* Where a position that is negative counts from the end. */
dim op_from_end(dim position, dim n);

/* What unary and binary do with complex values: complex_functions.c. */
ir_value op_complex_modulus(op_call *c, ir_value z);
ir_value op_complex_quotient(op_call *c, ir_value x, ir_value y);
ir_value op_complex_exp(op_call *c, ir_value z);
ir_value op_complex_log(op_call *c, ir_value z);
ir_value op_complex_sqrt(op_call *c, ir_value z);

/* Expansions that are not in the file of their row. */
ir_value op_columns_to_image(op_call *c);
ir_value op_deform_conv(op_call *c);
ir_value op_dequantize_packed(op_call *c);
ir_value op_einsum(op_call *c);
ir_value op_linear_attention(op_call *c);
ir_value op_log(op_call *c);
ir_value op_max_roi_pool(op_call *c);
ir_value op_resize(op_call *c);
ir_value op_roi_align(op_call *c);
ir_value op_scan(op_call *c);

#endif

/* The builder's primitives, for real and complex values alike. Most are linear, and so are done to
 * each part in turn. A real operand beside a complex one has an imaginary part of zero. */
#include "frontend/ops/formula.h"
#include "ir/axes.h"

#define imaginary(x) imaginary_part(c->b, x)
/* Gives `call`, in which part(x) stands for x if `any_complex` is false, and otherwise once for its
 * real part and once for its imaginary one. */
#define RETURN_BY_PARTS(any_complex, call)                                                         \
    ir_value result[2] = {NULL, NULL};                                                             \
    for (int second = 0; second <= (any_complex); second++)                                        \
        result[second] = op_checked(c, call);                                                      \
    return result[1] ? op_complex(c, result[0], result[1]) : result[0]
#define part(x) (second ? imaginary(x) : real_part(x))

ir_value op_constant(op_call *c, const ir_tensor *t)
{
    return op_checked(c, any_constant(c->b, t));
}

ir_value op_complex(op_call *c, ir_value real, ir_value imaginary)
{
    return op_checked(c, complex_of(c->b, real, imaginary));
}

ir_value op_conjugate(op_call *c, ir_value x)
{
    return is_complex(x) ? op_complex(c, real_part(x), unary(c, IR_NEG, imaginary(x))) : x;
}

static void require_linear(op_call *c, ir_op combine, ir_value x)
{
    op_require(c, !is_complex(x) || combine == IR_ADD || combine == IR_REPLACE,
               "complex values cannot be joined by '%s', but only added", ir_ops[combine].name);
}

static _Noreturn void refuse(op_call *c, ir_op op)
{
    op_fail(c, "'%s' does not take complex values; use Real, Imag or Abs", ir_ops[op].name);
}

ir_value op_unary(op_call *c, ir_op op, ir_value x)
{
    if (!is_complex(x))
        return op_checked(c, ir_unary(c->b, op, x));
    switch (op) {
    case IR_NEG: return op_complex(c, unary(c, op, real_part(x)), unary(c, op, imaginary(x)));
    case IR_ABS: return op_complex_modulus(c, x);
    case IR_EXP: return op_complex_exp(c, x);
    case IR_LOG: return op_complex_log(c, x);
    case IR_SQRT: return op_complex_sqrt(c, x);
    default: refuse(c, op);
    }
}

static ir_value real_product(op_call *c, ir_op op, ir_value x, ir_value y)
{
    return op_checked(c, op == IR_DOT ? ir_dot(c->b, x, y) : ir_mul(c->b, x, y));
}

/* IR_MUL or IR_DOT. A real factor has no part of zeros here, which would turn infinity into NaN. */
static ir_value product(op_call *c, ir_op op, ir_value x, ir_value y)
{
    if (is_complex(x) && is_complex(y)) {
        ir_value a = real_part(x), b = imaginary(x), u = real_part(y), v = imaginary(y);
        ir_value au = real_product(c, op, a, u), bv = real_product(c, op, b, v);
        ir_value av = real_product(c, op, a, v), bu = real_product(c, op, b, u);
        ir_value real = sub(c, au, bv);
        return op_complex(c, real, add(c, av, bu));
    }
    RETURN_BY_PARTS(is_complex(x) || is_complex(y),
                    real_product(c, op, is_complex(x) ? part(x) : x, is_complex(y) ? part(y) : y));
}

static void require_one_precision(op_call *c, ir_value x, ir_value y)
{
    op_require(
        c, !(is_complex(x) || is_complex(y)) || ir_part_dtype(dtype(x)) == ir_part_dtype(dtype(y)),
        "the operands are %s and %s, which do not mix; add a Cast", ir_dtypes[dtype(x)].name,
        ir_dtypes[dtype(y)].name);
}

ir_value op_binary(op_call *c, ir_op op, ir_value x, ir_value y)
{
    if (!is_complex(x) && !is_complex(y))
        return op_checked(c, ir_binary(c->b, op, x, y));
    require_one_precision(c, x, y);
    if (op == IR_MUL)
        return product(c, op, x, y);
    if (op == IR_DIV && is_complex(y))
        return op_complex_quotient(c, x, y);
    if (op != IR_ADD && op != IR_SUB && op != IR_DIV && op != IR_EQ)
        refuse(c, op);
    ir_value first = binary(c, op, real_part(x), real_part(y));
    ir_value second = binary(c, op, imaginary(x), op == IR_DIV ? y : imaginary(y));
    return op == IR_EQ ? binary(c, IR_AND, first, second) : op_complex(c, first, second);
}

ir_value op_dot(op_call *c, ir_value x, ir_value y)
{
    require_one_precision(c, x, y);
    return product(c, IR_DOT, x, y);
}

ir_value op_select(op_call *c, ir_value condition, ir_value x, ir_value y)
{
    require_one_precision(c, x, y);
    RETURN_BY_PARTS(is_complex(x) || is_complex(y), ir_select(c->b, condition, part(x), part(y)));
}

ir_value op_convert(op_call *c, ir_value x, ir_dtype to)
{
    if (is_complex(x) && to == IR_BOOL)
        return unary(c, IR_NOT, with(c, IR_EQ, x, 0));
    op_require(c, !is_complex(x) || ir_is_complex(to),
               "%s cannot hold a complex value; use Real, Imag or Abs", ir_dtypes[to].name);
    RETURN_BY_PARTS(ir_is_complex(to), ir_convert(c->b, part(x), ir_part_dtype(to)));
}

ir_value op_reduce(op_call *c, ir_op combine, ir_value x, unsigned axes)
{
    require_linear(c, combine, x);
    RETURN_BY_PARTS(is_complex(x), ir_reduce(c->b, combine, part(x), axes));
}

ir_value op_accumulate(op_call *c, ir_op combine, ir_value x, int axis)
{
    require_linear(c, combine, x);
    RETURN_BY_PARTS(is_complex(x), ir_scan(c->b, combine, part(x), axis));
}

ir_value reshape(op_call *c, ir_value x, ir_shape shape)
{
    /* Parts that lie interleaved already can be given to the caller as they are. */
    if (is_interleaved(x) && shape.rank < IR_MAX_RANK) {
        shape.at[shape.rank++] = fixed(c, 2);
        return deinterleave(c->b, reshape(c, interleave(c->b, x), shape));
    }
    RETURN_BY_PARTS(is_complex(x), ir_reshape(c->b, part(x), &shape));
}

ir_value broadcast(op_call *c, ir_value x, ir_shape shape)
{
    RETURN_BY_PARTS(is_complex(x), ir_broadcast(c->b, part(x), &shape));
}

ir_value op_transpose(op_call *c, ir_value x, const int *perm)
{
    RETURN_BY_PARTS(is_complex(x), ir_transpose(c->b, part(x), perm));
}

ir_value op_move_axis(op_call *c, ir_value x, int from, int to)
{
    if (from == to)
        return op_checked(c, x);
    RETURN_BY_PARTS(is_complex(x), ir_move_axis(c->b, part(x), from, to));
}

ir_value op_flip(op_call *c, ir_value x, int axis)
{
    RETURN_BY_PARTS(is_complex(x), ir_flip(c->b, part(x), axis));
}

ir_value op_slice(op_call *c, ir_value x, int axis, dim start, int64_t step, dim length)
{
    RETURN_BY_PARTS(is_complex(x), ir_slice_axis(c->b, part(x), axis, start, step, length));
}

ir_value op_pad(op_call *c, ir_value x, ir_value fill, const dim *before, const dim *after)
{
    RETURN_BY_PARTS(is_complex(x) || is_complex(fill),
                    ir_pad(c->b, part(x), part(fill), before, after));
}

static const ir_value *each_part(op_call *c, int count, const ir_value *values, int second)
{
    ir_value *parts = op_values(c, count);
    for (int i = 0; i < count; i++)
        parts[i] = part(values[i]);
    return parts;
}

ir_value op_concat(op_call *c, int count, const ir_value *values, int axis)
{
    bool any_complex = false;
    for (int i = 0; i < count; i++)
        any_complex |= is_complex(values[i]);
    RETURN_BY_PARTS(any_complex, ir_concat(c->b, count, each_part(c, count, values, second), axis));
}

ir_value op_gather(op_call *c, ir_value x, int count, const ir_value *indices)
{
    RETURN_BY_PARTS(is_complex(x), ir_gather(c->b, part(x), count, indices));
}

ir_value op_scatter(op_call *c, ir_op combine, ir_value x, ir_value updates, int count,
                    const ir_value *indices)
{
    require_linear(c, combine, is_complex(x) ? x : updates);
    RETURN_BY_PARTS(is_complex(x) || is_complex(updates),
                    ir_scatter(c->b, combine, part(x), part(updates), count, indices));
}

/* The notation in which formulas are written, and the formulas' names. Only ir/formula*.c include
 * it. Operands share a dtype, and a name that ends in `k` takes a constant as its last one. */
#ifndef IR_FORMULA_NOTATION_H
#define IR_FORMULA_NOTATION_H

#include "ir/formula.h"

typedef ir_term term;

term formula_exp(term x);
term formula_exp_of_sum(term high, term low);
term formula_expm1(term x);
term formula_logistic(term x);
term formula_tanh(term x);
term formula_erf(term x);
term formula_log(term x);
term formula_log1p(term x);
term formula_pow(term x, term y);
term formula_sin(term x);
term formula_cos(term x);
term formula_atan(term x);

/* Constants of the dtype of `like`: by their bits, and by their value. */
static inline term pattern(term like, ir_bits bits)
{
    return like.machine->constant(like.machine, like.dtype, bits);
}

static inline term number(term like, double value)
{
    return pattern(like, ir_bits_from_double(like.dtype, value));
}

#define BINARY_TERM(name, op, result, constant_type, constant)                                     \
    static inline term name(term x, term y)                                                        \
    {                                                                                              \
        return x.machine->apply(op, result, (term[]){x, y});                                       \
    }                                                                                              \
    static inline term name##k(term x, constant_type k)                                            \
    {                                                                                              \
        return name(x, constant(x, k));                                                            \
    }

BINARY_TERM(add, IR_ADD, x.dtype, double, number)
BINARY_TERM(sub, IR_SUB, x.dtype, double, number)
BINARY_TERM(mul, IR_MUL, x.dtype, double, number)
BINARY_TERM(divide, IR_DIV, x.dtype, double, number)
BINARY_TERM(rem, IR_REM, x.dtype, double, number)
BINARY_TERM(max, IR_MAX, x.dtype, double, number)
BINARY_TERM(min, IR_MIN, x.dtype, double, number)
BINARY_TERM(eq, IR_EQ, IR_BOOL, double, number)
BINARY_TERM(lt, IR_LT, IR_BOOL, double, number)
BINARY_TERM(le, IR_LE, IR_BOOL, double, number)
BINARY_TERM(bit_and, IR_AND, x.dtype, ir_bits, pattern)
BINARY_TERM(bit_or, IR_OR, x.dtype, ir_bits, pattern)
BINARY_TERM(bit_xor, IR_XOR, x.dtype, ir_bits, pattern)
BINARY_TERM(shl, IR_SHL, x.dtype, ir_bits, pattern)
BINARY_TERM(shr, IR_SHR, x.dtype, ir_bits, pattern)

static inline term gtk(term x, double k)
{
    return lt(number(x, k), x);
}

static inline term unary(ir_op op, term x)
{
    return x.machine->apply(op, x.dtype, &x);
}

static inline term neg(term x)
{
    return unary(IR_NEG, x);
}

static inline term magnitude(term x)
{
    return unary(IR_ABS, x);
}

static inline term is_nan(term x)
{
    return unary(IR_NOT, eq(x, x));
}

/* x * y + z. A formula must stay accurate whether or not the product is rounded. */
static inline term mul_add(term x, term y, term z)
{
    return x.machine->apply(IR_FMA, x.dtype, (term[]){x, y, z});
}

static inline term choose(term condition, term x, term y)
{
    return x.machine->apply(IR_SELECT, x.dtype, (term[]){condition, x, y});
}

static inline term convert(term x, ir_dtype dtype)
{
    return x.dtype == dtype ? x : x.machine->apply(IR_CONVERT, dtype, &x);
}

static inline term bitcast(term x, ir_dtype dtype)
{
    return x.machine->apply(IR_BITCAST, dtype, &x);
}

/* From here on, x is an f32 or an f64. */
static inline bool is_single(term x)
{
    return x.dtype == IR_F32;
}

static inline int fraction_bits(term x)
{
    return is_single(x) ? 23 : 52;
}

static inline int exponent_bias(term x)
{
    return is_single(x) ? 127 : 1023;
}

/* 2^fraction_bits: from here up, every float is whole. */
static inline double first_whole(term x)
{
    return is_single(x) ? 0x1p23 : 0x1p52;
}

static inline ir_bits fraction_mask(term x)
{
    return ((ir_bits)1 << fraction_bits(x)) - 1;
}

static inline term bits_of(term x)
{
    return bitcast(x, is_single(x) ? IR_U32 : IR_U64);
}

static inline term float_of(term bits)
{
    return bitcast(bits, bits.dtype == IR_U32 ? IR_F32 : IR_F64);
}

/* y, whose sign bit is clear, with that of x. */
static inline term with_sign_of(term x, term y)
{
    return float_of(bit_or(bits_of(y), bit_and(bits_of(x), bits_of(number(x, -0.0)))));
}

/* NaN passes through. */
static inline term clamp(term x, double low, double high)
{
    return mink(maxk(x, low), high);
}

/* The whole number nearest to a product, which must be below a quarter of first_whole. */
typedef struct nearest {
    term value;
    term bits; /* the low ones hold value + offset, as an integer */
} nearest;

static inline nearest nearest_whole(term x, double factor, int offset)
{
    term shift = number(x, 1.5 * first_whole(x) + offset);
    term sum = mul_add(x, number(x, factor), shift);
    return (nearest){sub(sum, shift), bits_of(sum)};
}

/* Coefficients, from the constant term up. */
typedef struct polynomial {
    int count;
    const double *at;
} polynomial;

#define POLYNOMIAL(array) ((polynomial){COUNT_OF(array), array})
/* The table name_f32 or name_f64, whichever suits x. */
#define FITTED(name, x) (is_single(x) ? POLYNOMIAL(name##_f32) : POLYNOMIAL(name##_f64))

/* outer * p(inner * x). The factors are powers of two, and go into the coefficients for free. */
static inline term scaled_horner(double outer, polynomial p, double inner, term x)
{
    term constant = number(x, outer * p.at[0]);
    if (p.count == 1)
        return constant;
    polynomial rest = {p.count - 1, p.at + 1};
    return mul_add(scaled_horner(outer * inner, rest, inner, x), x, constant);
}

static inline term horner(polynomial p, term x)
{
    return scaled_horner(1, p, 1, x);
}

/* ln 2 in two parts. The first is short, so that its product with any exponent is exact. */
static inline double ln2_high(term x)
{
    return is_single(x) ? 0x1.62e4p-1 : 0x1.62e42fefa38p-1;
}

static inline double ln2_low(term x)
{
    return is_single(x) ? 0x1.7f7d1cp-20 : 0x1.ef35793c7673p-45;
}

#endif

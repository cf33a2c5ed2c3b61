/* Elementwise arithmetic, comparisons, logic and casts. */
#include "frontend/ops/derivatives.h"

#include <math.h>

/* Up to here a chain of products is both faster than pow and about as accurate. */
static const double LARGEST_UNROLLED_EXPONENT = 4;
/* Past these, e^-x is lost beside e^x, and 1 beside x^2, even in f64. */
static const double LARGE_FOR_EXP = 20, LARGE_FOR_SQUARE = 1e9;
/* A larger power of any integer but 0, 1 and -1 overflows. */
enum { EXPONENT_BITS = 6 };

static ir_value primitive(op_call *c)
{
    return unary(c, c->variant, c->in[0]);
}

static ir_value fold(op_call *c)
{
    ir_value y = c->in[0];
    for (int i = 1; i < c->n_in; i++)
        y = binary(c, c->variant, y, c->in[i]);
    return y;
}

static ir_value swapped(op_call *c)
{
    return binary(c, c->variant, c->in[1], c->in[0]);
}

static ir_value mean(op_call *c)
{
    return with(c, IR_DIV, fold(c), c->n_in);
}

static ir_value reciprocal(op_call *c)
{
    return inverse(c, c->in[0]);
}

/* Zeros and NaN are their own sign. */
static ir_value sign_of(op_call *c, ir_value x)
{
    ir_value not_positive = where(c, with(c, IR_LT, x, 0), like(c, x, -1), x);
    return where(c, less(c, like(c, x, 0), x), like(c, x, 1), not_positive);
}

static ir_value sign(op_call *c)
{
    return op_stop_gradient(c, sign_of(c, c->in[0]));
}

static ir_value mod(op_call *c)
{
    ir_value y = c->in[1], r = binary(c, IR_REM, c->in[0], y);
    if (op_flag(c, "fmod", false))
        return r;
    ir_value y_negative = with(c, IR_LT, y, 0);
    ir_value signs_differ = binary(c, IR_XOR, with(c, IR_LT, r, 0), y_negative);
    ir_value zero = where(c, y_negative, like(c, y, -0.0), like(c, y, 0));
    ir_value exact = with(c, IR_EQ, r, 0), moved = where(c, signs_differ, add(c, r, y), r);
    return op_differentiate_as(c, where(c, exact, zero, moved), where(c, exact, r, moved));
}

/* x to a power of at least 1. */
static ir_value whole_power(op_call *c, ir_value x, int n)
{
    if (n == 1)
        return x;
    ir_value even = square(c, whole_power(c, x, n / 2));
    return n % 2 ? mul(c, even, x) : even;
}

ir_value op_power(op_call *c, ir_value x, double exponent)
{
    double size = fabs(exponent);
    if (size == 0 || size > LARGEST_UNROLLED_EXPONENT || 2 * size != trunc(2 * size))
        return with(c, IR_POW, x, exponent);
    int whole = (int)size;
    ir_value y = NULL;
    if (whole == size) {
        y = whole_power(c, x, whole);
    } else {
        /* Unlike sqrt, pow takes -0 as 0 and -inf as inf. */
        ir_value base =
            where(c, with(c, IR_EQ, x, -INFINITY), like(c, x, INFINITY), with(c, IR_ADD, x, 0));
        y = unary(c, IR_SQRT, base);
        /* The product rule would give 0 * inf at 0. */
        if (whole)
            y = op_differentiate_as(c, mul(c, whole_power(c, base, whole), y),
                                    with(c, IR_POW, x, size));
    }
    return exponent < 0 ? inverse(c, y) : y;
}

/* By squaring. An exponent too large to matter keeps only its parity. */
static ir_value integer_power(op_call *c, ir_value x, ir_value n)
{
    x = where(c, with(c, IR_LT, n, 0), inverse(c, x), x);
    ir_value largest = with(c, IR_ADD, with(c, IR_AND, n, 1), (1 << EXPONENT_BITS) - 2);
    n = binary(c, IR_MIN, unary(c, IR_ABS, n), largest);
    ir_value y = like(c, x, 1);
    for (int bit = 0; bit < EXPONENT_BITS; bit++, x = square(c, x))
        y = where(c, convert(c, with(c, IR_AND, n, 1 << bit), IR_BOOL), mul(c, y, x), y);
    return y;
}

static ir_value power(op_call *c)
{
    ir_value x = c->in[0], n = c->in[1];
    bool uniform = dim_is(element_count(c, n), 1) && rank(n) <= rank(x);
    const ir_tensor *known = uniform ? ir_known_tensor(c->b, n) : NULL;
    double exponent = known ? ir_tensor_number(known, 0) : 0;
    if (ir_is_float(dtype(x)))
        return known ? op_power(c, x, exponent) : binary(c, IR_POW, x, convert(c, n, dtype(x)));
    if (exponent == 2)
        return square(c, x);
    if (!ir_is_float(dtype(n)))
        return integer_power(c, x, convert(c, n, IR_I64));
    return convert(c, binary(c, IR_POW, convert(c, x, IR_F64), convert(c, n, IR_F64)), dtype(x));
}

static ir_value tangent(op_call *c)
{
    return divide(c, unary(c, IR_SIN, c->in[0]), unary(c, IR_COS, c->in[0]));
}

static ir_value cosine_of_sine(op_call *c, ir_value x)
{
    ir_value one = like(c, x, 1);
    return unary(c, IR_SQRT, mul(c, sub(c, one, x), add(c, one, x)));
}

static void asin_tangent(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    *found = divide(c, *given, cosine_of_sine(c, c->in[0]));
}

static ir_value arc_sine(op_call *c)
{
    ir_value x = c->in[0];
    return op_with_derivative(c, unary(c, IR_ATAN, divide(c, x, cosine_of_sine(c, x))), x,
                              asin_tangent);
}

static ir_value arc_cosine(op_call *c)
{
    ir_value x = c->in[0], one = like(c, x, 1);
    ir_value half_tangent = unary(c, IR_SQRT, divide(c, sub(c, one, x), add(c, one, x)));
    return op_differentiate_as(c, scaled(c, unary(c, IR_ATAN, half_tangent), 2),
                               unary(c, IR_NEG, arc_sine(c)));
}

/* e^x / 2, which is finite a little further than e^x. */
static ir_value half_exp(op_call *c, ir_value x)
{
    ir_value root = unary(c, IR_EXP, scaled(c, x, 0.5));
    return mul(c, scaled(c, root, 0.5), root);
}

static ir_value hyperbolic_cosine(op_call *c);

/* These formulas work on |x|, which would lose their derivatives at 0. */
static void sinh_tangent(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    *found = mul(c, *given, hyperbolic_cosine(c));
}

static ir_value hyperbolic_sine(op_call *c)
{
    ir_value a = unary(c, IR_ABS, c->in[0]), t = unary(c, IR_EXPM1, a);
    ir_value small = scaled(c, add(c, t, divide(c, t, with(c, IR_ADD, t, 1))), 0.5);
    ir_value size = where(c, with(c, IR_LT, a, LARGE_FOR_EXP), small, half_exp(c, a));
    return op_with_derivative(c, mul(c, sign_of(c, c->in[0]), size), c->in[0], sinh_tangent);
}

static void cosh_tangent(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    *found = mul(c, *given, hyperbolic_sine(c));
}

static ir_value hyperbolic_cosine(op_call *c)
{
    ir_value half = half_exp(c, unary(c, IR_ABS, c->in[0]));
    ir_value y = add(c, half, divide(c, like(c, half, 0.25), half));
    return op_with_derivative(c, y, c->in[0], cosh_tangent);
}

/* log(1 + t) for moderate x, and log(2x) beyond. */
static ir_value area(op_call *c, ir_value x, ir_value t)
{
    ir_value large = with(c, IR_ADD, unary(c, IR_LOG, x), M_LN2);
    return where(c, with(c, IR_LT, x, LARGE_FOR_SQUARE), unary(c, IR_LOG1P, t), large);
}

static void asinh_tangent(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    *found = divide(c, *given, unary(c, IR_SQRT, with(c, IR_ADD, square(c, c->in[0]), 1)));
}

static ir_value area_sine(op_call *c)
{
    ir_value a = unary(c, IR_ABS, c->in[0]), aa = square(c, a);
    ir_value root = unary(c, IR_SQRT, with(c, IR_ADD, aa, 1));
    ir_value t = add(c, a, divide(c, aa, with(c, IR_ADD, root, 1)));
    return op_with_derivative(c, mul(c, sign_of(c, c->in[0]), area(c, a, t)), c->in[0],
                              asinh_tangent);
}

static ir_value area_cosine(op_call *c)
{
    ir_value x = c->in[0], t = with(c, IR_SUB, x, 1);
    ir_value root = mul(c, unary(c, IR_SQRT, t), unary(c, IR_SQRT, with(c, IR_ADD, x, 1)));
    return area(c, x, add(c, t, root));
}

static ir_value area_tangent(op_call *c)
{
    ir_value x = c->in[0];
    return scaled(c, sub(c, unary(c, IR_LOG1P, x), unary(c, IR_LOG1P, unary(c, IR_NEG, x))), 0.5);
}

/* On a bound, x keeps the whole derivative. */
ir_value op_clip(op_call *c, ir_value x, ir_value lo, ir_value hi)
{
    if (lo)
        x = op_differentiate_as(c, binary(c, IR_MAX, x, lo), where(c, less(c, x, lo), lo, x));
    if (hi)
        x = op_differentiate_as(c, binary(c, IR_MIN, x, hi), where(c, less(c, hi, x), hi, x));
    return x;
}

static ir_value clip(op_call *c)
{
    return op_clip(c, c->in[0], c->in[1] ? op_scalar(c, 1) : NULL,
                   c->in[2] ? op_scalar(c, 2) : NULL);
}

static ir_value test_for_nan(op_call *c)
{
    return is_nan(c, c->in[0]);
}

/* Nothing equals NaN. */
static ir_value is_inf(op_call *c)
{
    double low = op_flag(c, "detect_negative", true) ? -INFINITY : NAN;
    double high = op_flag(c, "detect_positive", true) ? INFINITY : NAN;
    return binary(c, IR_OR, with(c, IR_EQ, c->in[0], low), with(c, IR_EQ, c->in[0], high));
}

static ir_value bit_shift(op_call *c)
{
    return binary(c, OP_CHOICE(c, "direction", "LEFT", "RIGHT") ? IR_SHR : IR_SHL, c->in[0],
                  c->in[1]);
}

static ir_value choose(op_call *c)
{
    return where(c, c->in[0], c->in[1], c->in[2]);
}

/* saturate and round_mode apply only to 8-bit floats, which are refused. */
static ir_value cast(op_call *c)
{
    return convert(c, c->in[0], op_any_dtype(c, "to", IR_PORT_DTYPE_COUNT));
}

static ir_value cast_like(op_call *c)
{
    return convert(c, c->in[0], dtype(c->in[1]));
}

static ir_value bit_cast(op_call *c)
{
    ir_value x = c->in[0];
    ir_dtype to = op_dtype(c, "to", IR_PORT_DTYPE_COUNT);
    bool bytes = ir_dtypes[to].size == 1 && ir_dtypes[dtype(x)].size == 1;
    return bytes ? convert(c, x, to) : ir_bitcast(c->b, x, to);
}

static const op_row rows[] = {
    {"Abs", "X~", "", 1, AS_GIVEN, primitive, IR_ABS},
    {"Acos", "input", "", 1, FLOATS, arc_cosine, 0},
    {"Acosh", "input", "", 1, FLOATS, area_cosine, 0},
    {"Add", "A~ B~", "", 1, AS_GIVEN, fold, IR_ADD},
    {"And", "A B", "", 1, AS_GIVEN, fold, IR_AND},
    {"Asin", "input", "", 1, FLOATS, arc_sine, 0},
    {"Asinh", "input", "", 1, FLOATS, area_sine, 0},
    {"Atan", "input", "", 1, FLOATS, primitive, IR_ATAN},
    {"Atanh", "input", "", 1, FLOATS, area_tangent, 0},
    {"BitCast", "input", "to!", 1, AS_GIVEN, bit_cast, 0},
    {"BitShift", "X Y", "direction!", 1, AS_GIVEN, bit_shift, 0},
    {"BitwiseAnd", "A B", "", 1, AS_GIVEN, fold, IR_AND},
    {"BitwiseNot", "X", "", 1, AS_GIVEN, primitive, IR_NOT},
    {"BitwiseOr", "A B", "", 1, AS_GIVEN, fold, IR_OR},
    {"BitwiseXor", "A B", "", 1, AS_GIVEN, fold, IR_XOR},
    {"Cast", "input~", "to! saturate round_mode", 1, AS_GIVEN, cast, 0},
    {"CastLike", "input#~ target_type~", "saturate round_mode", 1, AS_GIVEN, cast_like, 0},
    {"Ceil", "X", "", 1, FLOATS, primitive, IR_CEIL},
    {"Clip", "input min? max?", "", 1, AS_GIVEN, clip, 0},
    {"Cos", "input", "", 1, FLOATS, primitive, IR_COS},
    {"Cosh", "input", "", 1, FLOATS, hyperbolic_cosine, 0},
    {"Div", "A~ B~", "", 1, AS_GIVEN, fold, IR_DIV},
    {"Equal", "A~ B~", "", 1, AS_GIVEN, fold, IR_EQ},
    {"Erf", "input", "", 1, FLOATS, primitive, IR_ERF},
    {"Exp", "input~", "", 1, FLOATS, primitive, IR_EXP},
    {"Expm1", "input", "", 1, FLOATS, primitive, IR_EXPM1},
    {"Floor", "X", "", 1, FLOATS, primitive, IR_FLOOR},
    {"Greater", "A B", "", 1, AS_GIVEN, swapped, IR_LT},
    {"GreaterOrEqual", "A B", "", 1, AS_GIVEN, swapped, IR_LE},
    {"IsInf", "X", "detect_negative detect_positive", 1, FLOATS, is_inf, 0},
    {"IsNaN", "X", "", 1, FLOATS, test_for_nan, 0},
    {"Less", "A B", "", 1, AS_GIVEN, fold, IR_LT},
    {"LessOrEqual", "A B", "", 1, AS_GIVEN, fold, IR_LE},
    {"Log", "input~", "", 1, FLOATS, op_log, 0},
    {"Log1p", "input", "", 1, FLOATS, primitive, IR_LOG1P},
    {"Max", "data*", "", 1, AS_GIVEN, fold, IR_MAX},
    {"Mean", "data*~", "", 1, FLOATS, mean, IR_ADD},
    {"Min", "data*", "", 1, AS_GIVEN, fold, IR_MIN},
    {"Mod", "A B", "fmod", 1, NUMBERS, mod, 0},
    {"Mul", "A~ B~", "", 1, AS_GIVEN, fold, IR_MUL},
    {"Neg", "X~", "", 1, AS_GIVEN, primitive, IR_NEG},
    {"Not", "X", "", 1, AS_GIVEN, primitive, IR_NOT},
    {"Or", "A B", "", 1, AS_GIVEN, fold, IR_OR},
    {"Pow", "X Y", "", 1, NUMBERS, power, 0},
    {"Reciprocal", "X~", "", 1, FLOATS, reciprocal, 0},
    {"Round", "X", "", 1, FLOATS, primitive, IR_ROUND},
    {"Sign", "input", "", 1, NUMBERS, sign, 0},
    {"Sin", "input", "", 1, FLOATS, primitive, IR_SIN},
    {"Sinh", "input", "", 1, FLOATS, hyperbolic_sine, 0},
    {"Sqrt", "X~", "", 1, FLOATS, primitive, IR_SQRT},
    {"Sub", "A~ B~", "", 1, AS_GIVEN, fold, IR_SUB},
    {"Sum", "data*~", "", 1, NUMBERS, fold, IR_ADD},
    {"Tan", "input", "", 1, FLOATS, tangent, 0},
    {"Where", "condition# X~ Y~", "", 1, AS_GIVEN, choose, 0},
    {"Xor", "A B", "", 1, AS_GIVEN, fold, IR_XOR},
};

OP_FAMILY(op_arithmetic, "Arithmetic, logic and casts");

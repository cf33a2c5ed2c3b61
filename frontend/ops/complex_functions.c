/* The functions of a complex number that are not linear, and the operators that make one or take it
 * apart. None overflows or underflows long before its result does. */
#include "frontend/ops/complex_derivative.h"

#include <math.h>

#define imaginary(x) imaginary_part(c->b, x)

static ir_value magnitude(op_call *c, ir_value x)
{
    return unary(c, IR_ABS, x);
}

static ir_value is_infinite(op_call *c, ir_value x)
{
    return with(c, IR_EQ, magnitude(c, x), INFINITY);
}

/* x, but `stand_in` where the condition holds. */
static ir_value unless(op_call *c, ir_value condition, double stand_in, ir_value x)
{
    return where(c, condition, like(c, x, stand_in), x);
}

/* 1 or -1, by the sign bit, which picks the side of a branch cut. */
static ir_value sign_of(op_call *c, ir_value x)
{
    return unless(c, with(c, IR_LT, add(c, x, inverse(c, x)), 0), -1, like(c, x, 1));
}

typedef struct ordered_parts {
    ir_value steep; /* whether the imaginary part is the larger */
    ir_value large, small;
} ordered_parts;

static ordered_parts order_parts(op_call *c, ir_value z)
{
    ir_value a = real_part(z), b = imaginary(z), across = magnitude(c, a);
    ordered_parts p = {.steep = less(c, across, magnitude(c, b))};
    p.large = where(c, p.steep, b, a);
    p.small = where(c, p.steep, a, b);
    return p;
}

/* small / large, which is 0 at 0 and has no slope there. */
static ir_value slope(op_call *c, const ordered_parts *p)
{
    return divide(c, p->small, unless(c, with(c, IR_EQ, p->large, 0), INFINITY, p->large));
}

/* z times a power of four that lets its parts be squared. */
typedef struct scaled_number {
    ir_value real;
    ir_value norm;       /* the sum of the squares */
    ir_value root_scale; /* the square root of what takes it back to z */
} scaled_number;

static scaled_number scale_to_fit(op_call *c, ir_value z)
{
    double limit = dtype(real_part(z)) == IR_F64 ? 0x1p400 : 0x1p50;
    ir_value size = magnitude(c, order_parts(c, z).large);
    ir_value vast = less(c, like(c, z, limit), size), tiny = with(c, IR_LT, size, 1 / limit);
    ir_value up = unless(c, tiny, limit * limit, like(c, z, 1));
    ir_value w = mul(c, z, unless(c, vast, 1 / (limit * limit), up));
    scaled_number s = {.real = real_part(w), .norm = square(c, real_part(w))};
    s.norm = add(c, s.norm, square(c, imaginary(w)));
    s.root_scale = unless(c, vast, limit, unless(c, tiny, 1 / limit, like(c, z, 1)));
    /* An infinite part outweighs a NaN in the other. */
    s.norm = unless(c, is_infinite(c, real_part(z)), INFINITY, s.norm);
    s.norm = unless(c, is_infinite(c, imaginary(z)), INFINITY, s.norm);
    return s;
}

/* A derivative that went through the scaling would overflow or underflow in it. */
static ir_value with_slope(op_call *c, ir_value y, ir_value z, op_linear_map *forward)
{
    return op_with_complex_derivative(c, y,
                                      (op_derivative){forward, .n_operands = 1, .operands = &z});
}

/* d|z| = re(conj(z / |z|) dz), and 0 at 0. */
static void push_modulus(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    ir_value size = unless(c, with(c, IR_EQ, c->out[0], 0), INFINITY, c->out[0]);
    *found = real_part(mul(c, op_conjugate(c, divide(c, c->in[0], size)), *given));
}

ir_value op_complex_modulus(op_call *c, ir_value z)
{
    scaled_number s = scale_to_fit(c, z);
    ir_value size = mul(c, mul(c, unary(c, IR_SQRT, s.norm), s.root_scale), s.root_scale);
    return with_slope(c, size, z, push_modulus);
}

/* Smith's: divide above and below by the divisor's larger part. */
ir_value op_complex_quotient(op_call *c, ir_value x, ir_value y)
{
    ordered_parts p = order_parts(c, y);
    ir_value r = slope(c, &p), below = add(c, p.large, mul(c, p.small, r));
    ir_value u = where(c, p.steep, imaginary(x), real_part(x));
    ir_value v = where(c, p.steep, real_part(x), imaginary(x));
    ir_value real = divide(c, add(c, u, mul(c, v, r)), below);
    ir_value turned = divide(c, sub(c, v, mul(c, u, r)), below);
    return op_complex(c, real, where(c, p.steep, unary(c, IR_NEG, turned), turned));
}

static ir_value angle_of(op_call *c, ir_value z)
{
    ordered_parts p = order_parts(c, z);
    ir_value across = sign_of(c, real_part(z)), up = sign_of(c, imaginary(z));
    ir_value r = slope(c, &p), diagonal = is_infinite(c, p.small);
    diagonal = binary(c, IR_AND, diagonal, is_infinite(c, p.large));
    ir_value t = unary(c, IR_ATAN, where(c, diagonal, mul(c, across, up), r));
    ir_value flat = where(c, with(c, IR_LT, across, 0), add(c, t, scaled(c, up, M_PI)), t);
    return where(c, p.steep, sub(c, scaled(c, up, M_PI_2), t), flat);
}

ir_value op_complex_exp(op_call *c, ir_value z)
{
    ir_value size = unary(c, IR_EXP, real_part(z)), b = imaginary(z);
    ir_value real = mul(c, size, unary(c, IR_COS, b)), on_axis = with(c, IR_EQ, b, 0);
    size = unless(c, binary(c, IR_AND, on_axis, is_infinite(c, size)), 1, size);
    return op_complex(c, real, mul(c, size, unary(c, IR_SIN, b)));
}

static void push_log(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    *found = mul(c, inverse(c, c->in[0]), *given);
}

/* Near the unit circle, |z|^2 - 1 is found without forming |z|^2. */
ir_value op_complex_log(op_call *c, ir_value z)
{
    ordered_parts p = order_parts(c, z);
    scaled_number s = scale_to_fit(c, z);
    ir_value far = scaled(c, unary(c, IR_LOG, s.norm), 0.5);
    far = add(c, far, scaled(c, unary(c, IR_LOG, s.root_scale), 2));
    ir_value excess = with(c, IR_SUB, p.large, 1);
    excess = mul(c, excess, with(c, IR_ADD, p.large, 1));
    excess = add(c, excess, square(c, p.small));
    ir_value is_near = with(c, IR_LT, magnitude(c, excess), 0.5);
    ir_value near = scaled(c, unary(c, IR_LOG1P, excess), 0.5);
    ir_value real = where(c, is_near, near, far);
    return with_slope(c, op_complex(c, real, angle_of(c, z)), z, push_log);
}

static void push_sqrt(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    *found = mul(c, inverse(c, scaled(c, c->out[0], 2)), *given);
}

/* The root's larger part is sqrt((|a| + |z|) / 2), in which nothing cancels. */
ir_value op_complex_sqrt(op_call *c, ir_value z)
{
    scaled_number s = scale_to_fit(c, z);
    ir_value left = with(c, IR_LT, real_part(z), 0), b = imaginary(z), up = sign_of(c, b);
    ir_value across = magnitude(c, s.real);
    ir_value large = unary(c, IR_SQRT, scaled(c, add(c, across, unary(c, IR_SQRT, s.norm)), 0.5));
    large = unless(c, is_infinite(c, b), INFINITY, mul(c, large, s.root_scale));
    ir_value small = divide(c, b, scaled(c, unless(c, with(c, IR_EQ, large, 0), 1, large), 2));
    small = where(c, is_infinite(c, b), b, small);
    ir_value real = where(c, left, mul(c, small, up), large);
    return with_slope(c, op_complex(c, real, where(c, left, mul(c, large, up), small)), z,
                      push_sqrt);
}

static ir_value angle(op_call *c)
{
    return angle_of(c, c->in[0]);
}

static ir_value from_parts(op_call *c)
{
    return op_complex(c, c->in[0], c->in[1]);
}

static ir_value conjugate(op_call *c)
{
    return op_conjugate(c, c->in[0]);
}

static ir_value take_imaginary(op_call *c)
{
    return imaginary(c->in[0]);
}

static ir_value take_real(op_call *c)
{
    return real_part(c->in[0]);
}

static const op_row rows[] = {
    {"Angle", "X~", "", 1, FLOATS, angle, 0},
    {"Complex", "real imag", "", 1, AS_GIVEN, from_parts, 0},
    {"Conj", "X~", "", 1, AS_GIVEN, conjugate, 0},
    {"Imag", "X~", "", 1, AS_GIVEN, take_imaginary, 0},
    {"Real", "X~", "", 1, AS_GIVEN, take_real, 0},
};

OP_FAMILY(op_complex_numbers, "Complex numbers");

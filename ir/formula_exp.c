/* exp and the functions built on it. The f32 forms end most kernels of a network, so they have no
 * branch and count their instructions. Each writes x as k ln 2 + r, with k whole and r small. */
#include "ir/coefficients.h"
#include "ir/formula_notation.h"

#include <math.h>

/* exp is 0 below the first and infinite above the second. */
static double underflow_at(term x)
{
    return is_single(x) ? -104 : -746;
}

static double overflow_at(term x)
{
    return is_single(x) ? 89 : 710;
}

/* exp(-NEGLIGIBLE) is lost when added to 1, even in f64. */
enum { NEGLIGIBLE = 40 };

/* x + sign * k ln 2 */
static term add_multiple_of_ln2(term x, int sign, term k)
{
    term high = mul_add(k, number(x, sign * ln2_high(x)), x);
    return mul_add(k, number(x, sign * ln2_low(x)), high);
}

/* The float whose exponent field is k plus its offset. */
static term power_of_two(nearest k)
{
    return float_of(shlk(k.bits, fraction_bits(k.value)));
}

/* x * 2^k, for a k whose offset is twice the bias. No one float can hold every such power, so it is
 * applied in two halves. Halving k leaves its last bit at the top of the fraction. */
static term scale(term x, nearest k)
{
    if (x.machine->scale && x.machine->scale(&x, k.value))
        return x;
    term half = shlk(k.bits, fraction_bits(x) - 1);
    term first = float_of(bit_and(half, bits_of(number(x, INFINITY))));
    term second = mul_add(float_of(half), number(x, 2), neg(first));
    return mul(mul(x, first), second);
}

/* `low`, unless NULL, is a small addition to x. */
static term exponential(term x, const term *low)
{
    x = clamp(x, underflow_at(x), overflow_at(x));
    nearest k = nearest_whole(x, M_LOG2E, 2 * exponent_bias(x));
    term r = add_multiple_of_ln2(x, -1, k.value);
    if (low)
        r = add(r, *low);
    return scale(mul_add(horner(FITTED(exp, x), r), r, number(x, 1)), k);
}

term formula_exp(term x)
{
    return exponential(x, NULL);
}

term formula_exp_of_sum(term high, term low)
{
    term in_range = ltk(magnitude(high), -underflow_at(high));
    term kept = choose(in_range, low, number(low, 0));
    return exponential(high, &kept);
}

/* 2^k expm1(r) + (2^k - 1), worked out at half its size, since 2^k itself may overflow. */
term formula_expm1(term x)
{
    term inside = clamp(x, -NEGLIGIBLE, overflow_at(x));
    nearest k = nearest_whole(inside, M_LOG2E, exponent_bias(x) - 1);
    term r = add_multiple_of_ln2(inside, -1, k.value);
    term small = mul_add(mul(r, r), horner(FITTED(expm1, x), r), r);
    term half_power = power_of_two(k);
    term half = mul_add(half_power, small, subk(half_power, 0.5));
    return choose(ltk(magnitude(x), 0x1p-60), x, add(half, half));
}

/* outer * h coth(h), where h = inner * r. With c = h coth(h), exp(2h) = (c + h) / (c - h). That is
 * far more accurate than a polynomial of the same cost, where there is a division to share. */
static term h_coth_h(double outer, double inner, term r)
{
    double square = inner * inner;
    term z = mul(r, r);
    return mul_add(scaled_horner(outer * square, FITTED(coth, r), square, z), z, number(r, outer));
}

/* With x = r - k ln 2 and exp(r) = n / d, this is n / (n + 2^k d). Both parts are shrunk, so that
 * 2^k is still finite where the result is subnormal. */
term formula_logistic(term x)
{
    enum { SHRINK = 60 };
    double shrink = ldexp(1, -SHRINK);
    x = clamp(x, underflow_at(x), NEGLIGIBLE);
    nearest k = nearest_whole(x, -M_LOG2E, exponent_bias(x) - SHRINK);
    term r = add_multiple_of_ln2(x, 1, k.value);
    term c = h_coth_h(2 * shrink, 0.5, r);
    term n = mul_add(r, number(x, shrink), c);
    term d = mul_add(c, number(x, 1 / shrink), neg(r));
    return divide(n, mul_add(power_of_two(k), d, n));
}

/* With 2|x| = k ln 2 + 2h, this is (g + h) / (g + c), where g = (2^k - 1) (c + h) / 2. One part of
 * ln 2 is enough: as k grows, the result depends less and less on h. */
term formula_tanh(term x)
{
    term size = mink(magnitude(x), NEGLIGIBLE / 2.0);
    nearest k = nearest_whole(size, 2 * M_LOG2E, exponent_bias(x) - 1);
    term h = mul_add(k.value, number(x, -M_LN2 / 2), size);
    term c = h_coth_h(1, 1, h);
    term factor = subk(power_of_two(k), 0.5);
    term sum = add(c, h);
    return with_sign_of(x, divide(mul_add(factor, sum, h), mul_add(factor, sum, c)));
}

/* n / (n + q^2) cannot exceed 1, and reaches it exactly as q vanishes. GELU needs both, since it
 * multiplies what is left of 1 + erf(x) by x. */
static term erf_f32(term size)
{
    term x = mink(size, 4); /* erfc(4) is below 2^-25 */
    term n = mul(horner(POLYNOMIAL(erf_p_f32), x), x);
    term q = horner(POLYNOMIAL(erf_q_f32), x);
    return divide(n, mul_add(q, q, n));
}

static term erf_f64(term size)
{
    term x = mink(size, 6); /* erfc(6) is below 2^-54 */
    term z = mul(x, x);
    term head = mul_add(horner(POLYNOMIAL(erf_head_f64), z), x, x);
    term t = subk(divide(number(x, 1), addk(x, 2)), 0.25);
    term tail =
        mul_add(horner(POLYNOMIAL(erf_tail_f64), t), neg(formula_exp(neg(z))), number(x, 1));
    return choose(ltk(x, 1), head, tail);
}

term formula_erf(term x)
{
    return with_sign_of(x, (is_single(x) ? erf_f32 : erf_f64)(magnitude(x)));
}

/* log, log1p and pow. With x = 2^k (1 + f) and s = f / (2 + f), log(x) = k ln 2 + 2 atanh(s). */
#include "ir/coefficients.h"
#include "ir/formula_notation.h"

#include <float.h>
#include <math.h>

typedef struct decomposed {
    term k, f;
} decomposed;

/* Puts 1 + f between the square roots of 1/2 and 2. */
static decomposed decompose(term x)
{
    ir_dtype integer = is_single(x) ? IR_I32 : IR_I64;
    term subnormal = ltk(x, is_single(x) ? FLT_MIN : DBL_MIN);
    term bits = bitcast(choose(subnormal, mulk(x, first_whole(x)), x), integer);
    term exponent = shrk(sub(bits, bitcast(number(x, M_SQRT1_2), integer)), fraction_bits(x));
    term significand = bitcast(sub(bits, shlk(exponent, fraction_bits(x))), x.dtype);
    term k = convert(convert(exponent, IR_I32), x.dtype);
    return (decomposed){choose(subnormal, subk(k, fraction_bits(x)), k), subk(significand, 1)};
}

/* y where x is positive and finite, and otherwise the logarithm of x. */
static term with_log_edges(term x, term y)
{
    term below = choose(eqk(x, 0), number(x, -INFINITY), number(x, NAN));
    return choose(gtk(x, 0), choose(ltk(x, INFINITY), y, x), below);
}

/* log(x) + correction, where the correction is small. Since 2s = f - s f, the leading term is f,
 * which is exact. */
static term corrected_log(term x, term correction)
{
    decomposed d = decompose(x);
    term s = divide(d.f, addk(d.f, 2));
    term z = mul(s, s);
    term series = mul_add(horner(FITTED(atanh, x), z), z, number(x, 2.0 / 3));
    term low = mul_add(d.k, number(x, ln2_low(x)), correction);
    term rest = mul_add(s, mul_add(series, z, neg(d.f)), low);
    return with_log_edges(x, mul_add(d.k, number(x, ln2_high(x)), add(d.f, rest)));
}

term formula_log(term x)
{
    return corrected_log(x, number(x, -0.0));
}

term formula_log1p(term x)
{
    term sum = addk(x, 1);
    term lost = sub(x, subk(sum, 1));
    return choose(eqk(sum, 1), x, corrected_log(sum, divide(lost, sum)));
}

/* The sum of two f64s, good to about 100 bits. Its arithmetic does not depend on FMA. */
typedef struct pair {
    term high, low;
} pair;

/* For |a| >= |b|, or a = 0. */
static pair exact_sum(term a, term b)
{
    term high = add(a, b);
    return (pair){high, sub(b, sub(high, a))};
}

/* Into parts that are short enough to multiply exactly. */
static pair split(term x)
{
    term high = float_of(bit_andk(bits_of(x), UINT64_MAX << 27));
    return (pair){high, sub(x, high)};
}

static pair exact_product(term x, term y)
{
    pair a = split(x);
    pair b = split(y);
    term high = mul(x, y);
    term low = mul_add(a.high, b.low, mul_add(a.high, b.high, neg(high)));
    return (pair){high, mul_add(a.low, b.low, mul_add(a.low, b.high, low))};
}

static pair pair_product(pair a, pair b)
{
    pair p = exact_product(a.high, b.high);
    return (pair){p.high, mul_add(a.high, b.low, mul_add(a.low, b.high, p.low))};
}

/* For |a| >= |b|, or a = 0. */
static pair pair_sum(pair a, pair b)
{
    pair s = exact_sum(a.high, b.high);
    return exact_sum(s.high, add(s.low, add(a.low, b.low)));
}

static pair pair_quotient(term a, pair b)
{
    term high = divide(a, b.high);
    pair back = exact_product(high, b.high);
    term rest = sub(sub(sub(a, back.high), back.low), mul(high, b.low));
    return (pair){high, divide(rest, b.high)};
}

/* To about 64 bits, since pow magnifies the error by as much as 745. */
static pair precise_log(term x)
{
    decomposed d = decompose(x);
    pair s = pair_quotient(d.f, exact_sum(number(x, 2), d.f));
    pair z = pair_product(s, s);
    pair series = exact_sum(number(x, 2.0 / 3), mul(horner(POLYNOMIAL(atanh_f64), z.high), z.high));
    series.low = addk(series.low, 0x1p-53 / 3); /* what 2.0 / 3 falls short by */
    pair twice_s = {add(s.high, s.high), add(s.low, s.low)};
    pair atanh = pair_sum(twice_s, pair_product(pair_product(s, z), series));
    pair y = pair_sum((pair){mulk(d.k, ln2_high(x)), mulk(d.k, ln2_low(x))}, atanh);
    return (pair){with_log_edges(x, y.high), y.low};
}

static term positive_pow(term x, term y)
{
    if (is_single(x))
        return convert(formula_exp(mul(convert(y, IR_F64), formula_log(convert(x, IR_F64)))),
                       IR_F32);
    pair log = precise_log(x);
    pair product = exact_product(y, log.high);
    return formula_exp_of_sum(product.high, mul_add(y, log.low, product.low));
}

static term is_whole(term x)
{
    return eq(unary(IR_ROUND, x), x);
}

/* The edge cases are those of C's pow. */
term formula_pow(term x, term y)
{
    term size = magnitude(x);
    term is_one = bit_or(eqk(size, 1), eqk(y, 0));
    term even = choose(is_one, number(x, 1), positive_pow(size, y));
    term whole = choose(is_whole(mulk(y, 0.5)), even, with_sign_of(x, even));
    term has_no_root = bit_and(ltk(x, 0), gtk(x, -INFINITY));
    return choose(is_whole(y), whole, choose(has_no_root, number(x, NAN), even));
}

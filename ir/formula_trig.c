/* sin, cos and atan. The first two write |x| as a whole number of quarter turns plus a small angle,
 * always in f64: the angle can be tiny, and must still have all its digits. */
#include "ir/coefficients.h"
#include "ir/formula_notation.h"

#include <math.h>

/* Up to here, the number of quarter turns times a 33-bit part of pi/2 is exact. */
#define MODERATE 0x1p20

static const double half_pi_f32[] = {0x1.921fb544p0, 0x1.0b4611a626331p-34};
static const double half_pi_f64[] = {0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                     0x1.b839a252049c1p-104};

enum { IS_HUGE, SIZE, QUARTERS, ANGLE, REDUCTION_CARRIED };

/* Payne and Hanek's reduction works in fixed point, modulo 4. */
enum { LIMBS = 6, LIMB_BITS = 32, POINT = LIMBS * LIMB_BITS - 2, TOP_POINT = LIMB_BITS - 2 };

static term low_limb(term x)
{
    return bit_andk(x, UINT32_MAX);
}

/* x * 2/pi, least limb first. Of 2/pi it needs only a window: earlier bits make whole turns, and
 * later ones are too small to matter. */
static void multiply_by_two_over_pi(term x, term *limbs)
{
    term bits = bits_of(x);
    term significand = bit_ork(bit_andk(bits, fraction_mask(x)), fraction_mask(x) + 1);
    term end = addk(shrk(bits, fraction_bits(x)), POINT);
    end = subk(end, exponent_bias(x) + fraction_bits(x));
    term entry = dividek(addk(end, LIMB_BITS - 1), LIMB_BITS);
    term excess = sub(mulk(entry, LIMB_BITS), end);
    term carry = pattern(bits, 0);
    for (int i = 0; i < LIMBS; i++) {
        term words = x.machine->look_up(two_over_pi, COUNT_OF(two_over_pi), subk(entry, i));
        term window = low_limb(shr(words, excess));
        term sum = mul_add(window, low_limb(significand), low_limb(carry));
        carry = add(shrk(sum, LIMB_BITS), shrk(carry, LIMB_BITS));
        carry = mul_add(window, shrk(significand, LIMB_BITS), carry);
        limbs[i] = low_limb(sum);
    }
}

static term limb_value(term limb)
{
    return convert(convert(limb, IR_U32), IR_F64);
}

static void reduce_huge(term *carried)
{
    term limbs[LIMBS];
    term x = maxk(carried[SIZE], MODERATE);
    multiply_by_two_over_pi(x, limbs);
    double half = 1 << (TOP_POINT - 1);
    term top = addk(limbs[LIMBS - 1], half);
    term fraction = subk(limb_value(bit_andk(top, (1 << TOP_POINT) - 1)), half);
    for (int i = LIMBS - 2; i >= 0; i--)
        fraction = mul_add(fraction, number(x, 0x1p32), limb_value(limbs[i]));
    term huge = carried[IS_HUGE];
    carried[QUARTERS] = choose(huge, shrk(top, TOP_POINT), carried[QUARTERS]);
    carried[ANGLE] = choose(huge, mulk(fraction, ldexp(M_PI_2, -POINT)), carried[ANGLE]);
    carried[IS_HUGE] = pattern(huge, false);
}

/* sin(|x| + extra_quarters * pi/2) */
static term shifted_sine(term x, int extra_quarters)
{
    term size = convert(magnitude(x), IR_F64);
    nearest k = nearest_whole(size, M_2_PI, 0);
    polynomial parts = FITTED(half_pi, x);
    term angle = size;
    for (int i = 0; i < parts.count; i++)
        angle = mul_add(k.value, number(size, -parts.at[i]), angle);
    term huge = bit_and(gtk(size, MODERATE), ltk(size, INFINITY));
    term carried[] = {[IS_HUGE] = huge, [SIZE] = size, [QUARTERS] = k.bits, [ANGLE] = angle};
    x.machine->repeat(reduce_huge, REDUCTION_CARRIED, carried);

    term r = convert(carried[ANGLE], x.dtype);
    term quarters = addk(convert(carried[QUARTERS], bits_of(x).dtype), extra_quarters);
    term z = mul(r, r);
    term sine = mul_add(mul(horner(FITTED(sin, x), z), z), r, r);
    term cosine = mul_add(horner(FITTED(cos, x), z), z, number(x, 1));
    term y = choose(eqk(bit_andk(quarters, 1), 0), sine, cosine);
    return choose(eqk(bit_andk(quarters, 2), 0), y, neg(y));
}

term formula_sin(term x)
{
    return mul(shifted_sine(x, 0), with_sign_of(x, number(x, 1)));
}

term formula_cos(term x)
{
    return shifted_sine(x, 1);
}

/* Above 1, atan(x) = pi/2 - atan(1 / x). */
term formula_atan(term x)
{
    term size = magnitude(x);
    term above = gtk(size, 1);
    term r = choose(above, divide(number(x, 1), size), size);
    term z = mul(r, r);
    term y = mul_add(mul(horner(FITTED(atan, x), z), z), r, r);
    return with_sign_of(x, choose(above, sub(number(x, M_PI_2), y), y));
}

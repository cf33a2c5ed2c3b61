/* Which primitives have formulas, and those whose results are exact: rounding to whole numbers,
 * the remainder, and conversions to and from f16 and bf16. */
#include "ir/formula_notation.h"
#include "ir/scalar.h"

#include <math.h>

static term round_whole(ir_op op, term x)
{
    term size = magnitude(x);
    term y = with_sign_of(x, subk(addk(size, first_whole(x)), first_whole(x)));
    if (op == IR_FLOOR)
        y = choose(lt(x, y), subk(y, 1), y);
    if (op == IR_CEIL)
        y = choose(lt(y, x), with_sign_of(x, magnitude(addk(y, 1))), y);
    return choose(ltk(size, first_whole(x)), y, x);
}

/* |x| = significand * 2^(exponent - bias - fraction_bits), both as u64. */
typedef struct unpacked {
    term significand, exponent;
} unpacked;

static unpacked unpack(term x)
{
    term bits = bits_of(magnitude(x));
    term exponent = maxk(shrk(bits, fraction_bits(x)), 1);
    term significand = sub(bits, shlk(subk(exponent, 1), fraction_bits(x)));
    return (unpacked){convert(significand, IR_U64), convert(exponent, IR_U64)};
}

enum { REM_GO, REM_REST, REM_GAP, REM_DIVISOR, REM_CARRIED };

/* One step of long division, bringing down as many bits as fit above a significand in a u64. */
static void divide_further(term *carried, int spare_bits)
{
    term step = mink(carried[REM_GAP], spare_bits);
    carried[REM_REST] = rem(shl(carried[REM_REST], step), carried[REM_DIVISOR]);
    carried[REM_GAP] = sub(carried[REM_GAP], step);
    carried[REM_GO] = gtk(carried[REM_GAP], 0);
}

static void divide_further_f32(term *carried)
{
    divide_further(carried, 64 - 24);
}

static void divide_further_f64(term *carried)
{
    divide_further(carried, 64 - 53);
}

static term float_remainder(term x, term y)
{
    unpacked a = unpack(x);
    unpacked b = unpack(y);
    term gap = sub(max(a.exponent, b.exponent), b.exponent);
    term carried[] = {[REM_REST] = a.significand, [REM_GAP] = gap, [REM_DIVISOR] = b.significand};
    ir_loop_body step = is_single(x) ? divide_further_f32 : divide_further_f64;
    step(carried);
    x.machine->repeat(step, REM_CARRIED, carried);

    term unit = float_of(shlk(convert(b.exponent, bits_of(x).dtype), fraction_bits(x)));
    term rest = convert(convert(carried[REM_REST], is_single(x) ? IR_I32 : IR_I64), x.dtype);
    term result = with_sign_of(x, mul(mulk(rest, 1 / first_whole(x)), unit));
    term defined = bit_and(ltk(magnitude(x), INFINITY), gtk(magnitude(y), 0));
    return choose(defined, choose(lt(magnitude(x), magnitude(y)), x, result), number(x, NAN));
}

/* How f16 lies within f32. */
enum {
    F16_DROPPED = 23 - 10,         /* fraction bits */
    F16_REBIAS = (127 - 15) << 23, /* between the exponents */
    F16_SIGN = 0x8000,
    F16_INFINITY = 0x7c00,
    F16_NAN = 0x7e00,
    BF16_QUIET = 0x40,
};
#define F16_LEAST_NORMAL 0x1p-14

static term widen_half(term x)
{
    term bits = convert(bitcast(x, IR_U16), IR_U32);
    term top = float_of(shlk(bits, 16));
    if (x.dtype == IR_BF16)
        return top;
    term size = bit_andk(bits, F16_SIGN - 1);
    term normal = addk(shlk(size, F16_DROPPED), F16_REBIAS);
    term y = float_of(choose(ltk(size, F16_INFINITY), normal, addk(normal, F16_REBIAS)));
    /* A subnormal has been read as half the least normal number plus half its own value. */
    term subnormal = subk(add(y, y), F16_LEAST_NORMAL);
    return with_sign_of(top, choose(ltk(y, F16_LEAST_NORMAL), subnormal, y));
}

/* bits / 2^count, to nearest and ties to even. */
static term shift_rounding(term bits, int count)
{
    term odd = bit_andk(shrk(bits, count), 1);
    return shrk(add(addk(bits, (1 << (count - 1)) - 1), odd), count);
}

static term f16_bits(term x)
{
    term size = magnitude(x);
    term normal = shift_rounding(subk(bits_of(size), F16_REBIAS), F16_DROPPED);
    /* The last place of 0.5 in f32 is that of an f16 subnormal, so the sum does the rounding. */
    term subnormal = sub(bits_of(addk(size, 0.5)), bits_of(number(x, 0.5)));
    term y = choose(ltk(size, F16_LEAST_NORMAL), subnormal, mink(normal, F16_INFINITY));
    y = choose(is_nan(x), pattern(y, F16_NAN), y);
    return bit_or(y, bit_andk(shrk(bits_of(x), 16), F16_SIGN));
}

static term bf16_bits(term x)
{
    term bits = bits_of(x);
    return choose(is_nan(x), bit_ork(shrk(bits, 16), BF16_QUIET), shift_rounding(bits, 16));
}

/* An f32 that rounds to a narrower type as x itself would: x, rounded to odd. */
static term sticky_f32(term x)
{
    if (x.dtype == IR_F32 || ir_dtypes[x.dtype].size <= 2)
        return convert(x, IR_F32);
    term wide = convert(x, IR_F64);
    term narrow = convert(wide, IR_F32);
    term back = convert(narrow, IR_F64);
    term grew = lt(magnitude(wide), magnitude(back));
    term inexact = bit_or(grew, lt(magnitude(back), magnitude(wide)));
    term truncated = sub(bits_of(narrow), convert(grew, IR_U32));
    return float_of(bit_or(truncated, convert(inexact, IR_U32)));
}

static term convert_half(term x, ir_dtype to)
{
    if (x.dtype == IR_F32)
        return bitcast(convert(to == IR_F16 ? f16_bits(x) : bf16_bits(x), IR_U16), to);
    return to == IR_F32 ? widen_half(x) : convert(sticky_f32(x), to);
}

static term compute_in_f32(ir_op op, ir_dtype to, const term *operands)
{
    term wide[IR_MAX_ARITY];
    for (int i = 0; i < ir_ops[op].arity; i++)
        wide[i] = convert(operands[i], IR_F32);
    return convert(operands[0].machine->apply(op, to == IR_BOOL ? to : IR_F32, wide), to);
}

bool ir_needs_formula(ir_op op, ir_dtype from, ir_dtype to)
{
    switch (op) {
    case IR_SELECT:
    case IR_BITCAST: return false;
    case IR_CONVERT: return from != to && (ir_is_half(from) || ir_is_half(to));
    case IR_REM:
    case IR_ANY_FORMULA: return ir_is_float(from);
    default: return ir_is_half(from);
    }
}

ir_term ir_formula(ir_op op, ir_dtype to, const ir_term *operands)
{
    term x = operands[0];
    if (op == IR_CONVERT)
        return convert_half(x, to);
    if (ir_is_half(x.dtype))
        return compute_in_f32(op, to, operands);
    switch (op) {
    case IR_EXP: return formula_exp(x);
    case IR_EXPM1: return formula_expm1(x);
    case IR_LOG: return formula_log(x);
    case IR_LOG1P: return formula_log1p(x);
    case IR_TANH: return formula_tanh(x);
    case IR_LOGISTIC: return formula_logistic(x);
    case IR_ERF: return formula_erf(x);
    case IR_SIN: return formula_sin(x);
    case IR_COS: return formula_cos(x);
    case IR_ATAN: return formula_atan(x);
    case IR_POW: return formula_pow(x, operands[1]);
    case IR_FINITE_OR: return choose(ltk(magnitude(x), INFINITY), x, operands[1]);
    case IR_NO_FORMULA: break;
    }
    return op == IR_REM ? float_remainder(x, operands[1]) : round_whole(op, x);
}

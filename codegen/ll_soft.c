/* FMA and the square root, correctly rounded, for CPUs that lack them: LLVM would call libm. They
 * count on rounding to nearest. */
#include "codegen/ll_internal.h"

#include "codegen/ll_module.h"
#include "ir/scalar.h"

#include <math.h>

/* The work is in integers of any width, which stand to the left of a constant here. */
static ll_value like(ll_value x, int64_t value)
{
    return LLVMConstInt(LLVMTypeOf(x), (uint64_t)value, true);
}

static ll_value op(ll *l, LLVMOpcode code, ll_value x, ll_value y)
{
    return LLVMBuildBinOp(l->builder, code, x, y, "");
}

static ll_value opk(ll *l, LLVMOpcode code, ll_value x, int64_t k)
{
    return op(l, code, x, like(x, k));
}

static ll_value test(ll *l, LLVMIntPredicate predicate, ll_value x, ll_value y)
{
    return LLVMBuildICmp(l->builder, predicate, x, y, "");
}

static ll_value pick(ll *l, ll_value condition, ll_value x, ll_value y)
{
    return LLVMBuildSelect(l->builder, condition, x, y, "");
}

static ll_value larger(ll *l, ll_value x, ll_value y)
{
    return pick(l, test(l, LLVMIntSLT, x, y), y, x);
}

static ll_value at_most(ll *l, ll_value x, int64_t k)
{
    return pick(l, test(l, LLVMIntULT, x, like(x, k)), x, like(x, k));
}

/* x, which is not negative, in the width of `model`. */
static ll_value resize(ll *l, ll_value x, ll_value model)
{
    return LLVMBuildIntCast2(l->builder, x, LLVMTypeOf(model), false, "");
}

static ll_value leading_zeros(ll *l, ll_value x)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    ll_value arguments[] = {x, ll_constant(l, IR_BOOL, false)};
    ll_value count = ll_call_declared(l, ll_intrinsic(l, "llvm.ctlz", 1, &type), arguments);
    return resize(l, count, ll_int32(l, 0));
}

typedef struct format {
    ir_dtype dtype, bits;
    int width, fraction, bias;
} format;

static const format single = {IR_F32, IR_U32, 32, 23, 127}, twice = {IR_F64, IR_U64, 64, 52, 1023};

static int64_t infinity_bits(const format *f)
{
    return (2 * (int64_t)f->bias + 1) << f->fraction;
}

/* |x| = significand * 2^exponent. Unless x is 0, the significand's top bit is bit `fraction`. */
typedef struct parts {
    ll_value negative, significand, exponent;
    ll_value is_zero, is_finite;
} parts;

static parts take_apart(ll *l, const format *f, ll_value x)
{
    ll_value bits = ll_bitcast(l, f->dtype, f->bits, x);
    ll_value size = opk(l, LLVMLShr, opk(l, LLVMShl, bits, 1), 1);
    ll_value field = larger(l, opk(l, LLVMLShr, size, f->fraction), like(size, 1));
    ll_value digits = op(l, LLVMSub, size, opk(l, LLVMShl, opk(l, LLVMSub, field, 1), f->fraction));
    ll_value lift = opk(l, LLVMSub, leading_zeros(l, digits), f->width - 1 - f->fraction);
    ll_value exponent = op(l, LLVMSub, resize(l, field, lift), lift);
    return (parts){
        .negative = test(l, LLVMIntSLT, bits, like(bits, 0)),
        .significand = op(l, LLVMShl, digits, resize(l, lift, digits)),
        .exponent = opk(l, LLVMSub, exponent, f->bias + f->fraction),
        .is_zero = test(l, LLVMIntEQ, size, like(size, 0)),
        .is_finite = test(l, LLVMIntULT, size, like(size, infinity_bits(f))),
    };
}

static ll_value is_ordinary(ll *l, parts x)
{
    return op(l, LLVMAnd, x.is_finite, ll_not(l, x.is_zero));
}

/* Digit by digit, to one more than the result holds. A root never lies half-way. */
static void write_sqrt(ll *l, const format *f)
{
    ll_value x = ll_parameter(l, 0);
    parts p = take_apart(l, f, x);
    ll_value invalid = op(l, LLVMAnd, p.negative, ll_not(l, p.is_zero));
    ll_leave_if(l, invalid, ll_constant(l, f->dtype, ir_bits_from_double(f->dtype, NAN)));
    ll_leave_if(l, ll_not(l, is_ordinary(l, p)), x);

    ll_value power = opk(l, LLVMAdd, p.exponent, f->fraction);
    ll_value lift = resize(l, opk(l, LLVMAdd, opk(l, LLVMAnd, power, 1), 1), p.significand);
    enum { REST, ROOT, DIGIT, CARRIED };
    ll_value at[CARRIED] = {op(l, LLVMShl, p.significand, lift), like(lift, 0),
                            like(lift, INT64_C(2) << f->fraction)};
    ll_cycle cycle = ll_cycle_begin(l, CARRIED, at);
    ll_value trial = op(l, LLVMAdd, opk(l, LLVMShl, at[ROOT], 1), at[DIGIT]);
    ll_value fits = test(l, LLVMIntULE, trial, at[REST]);
    at[REST] = opk(l, LLVMShl, pick(l, fits, op(l, LLVMSub, at[REST], trial), at[REST]), 1);
    at[ROOT] = pick(l, fits, op(l, LLVMAdd, at[ROOT], at[DIGIT]), at[ROOT]);
    at[DIGIT] = opk(l, LLVMLShr, at[DIGIT], 1);
    ll_cycle_end(l, &cycle, test(l, LLVMIntNE, at[DIGIT], like(lift, 0)));

    ll_value field = resize(l, opk(l, LLVMAdd, opk(l, LLVMAShr, power, 1), f->bias - 1), lift);
    ll_value rounded = opk(l, LLVMLShr, opk(l, LLVMAdd, at[ROOT], 1), 1);
    ll_value bits = op(l, LLVMAdd, opk(l, LLVMShl, field, f->fraction), rounded);
    ll_return(l, ll_bitcast(l, f->bits, f->dtype, bits));
}

enum {
    WIDE = 128,
    /* These bring a product of significands, and one alone, just under bit 126, so that their sum
     * cannot overflow and is either exact or far larger than what it lost. */
    PRODUCT_LIFT = 20,
    ADDEND_LIFT = 72,
    LEAST_EXPONENT = -1074, /* of an f64's last place */
    GUARD_BITS = 2,
};

/* x >> count, with its last bit set if any other than 0 was lost. */
static ll_value shift_sticky(ll *l, ll_value x, ll_value count)
{
    count = resize(l, at_most(l, count, WIDE - 1), x);
    ll_value kept = op(l, LLVMLShr, x, count);
    ll_value lost = test(l, LLVMIntNE, op(l, LLVMShl, kept, count), x);
    return op(l, LLVMOr, kept, resize(l, lost, x));
}

static ll_value negate_if(ll *l, ll_value condition, ll_value x)
{
    return pick(l, condition, LLVMBuildNeg(l->builder, x, ""), x);
}

/* The bits of the f64 nearest to size * 2^exponent, for a wide size that is not 0. */
static ll_value round_wide(ll *l, ll_value size, ll_value exponent)
{
    ll_value lift = opk(l, LLVMSub, leading_zeros(l, size), 1);
    size = op(l, LLVMShl, size, resize(l, lift, size));
    exponent = op(l, LLVMSub, exponent, lift);
    ll_value last_place = larger(l, opk(l, LLVMAdd, exponent, WIDE - 2 - twice.fraction),
                                 like(exponent, LEAST_EXPONENT));
    ll_value dropped = opk(l, LLVMSub, op(l, LLVMSub, last_place, exponent), GUARD_BITS);
    ll_value digits = resize(l, shift_sticky(l, size, dropped), ll_int(l, 0));
    ll_value odd = opk(l, LLVMAnd, opk(l, LLVMLShr, digits, GUARD_BITS), 1);
    digits = opk(l, LLVMLShr, op(l, LLVMAdd, opk(l, LLVMAdd, digits, 1), odd), GUARD_BITS);
    ll_value field = at_most(l, opk(l, LLVMSub, last_place, LEAST_EXPONENT), 2 * twice.bias + 1);
    ll_value bits = opk(l, LLVMShl, resize(l, field, digits), twice.fraction);
    return at_most(l, op(l, LLVMAdd, bits, digits), infinity_bits(&twice));
}

static void write_fma_f64(ll *l)
{
    ll_value x = ll_parameter(l, 0), y = ll_parameter(l, 1), z = ll_parameter(l, 2);
    parts a = take_apart(l, &twice, x), b = take_apart(l, &twice, y), c = take_apart(l, &twice, z);
    ll_value plain = op(l, LLVMFMul, x, y);
    ll_value is_exact = ll_not(l, op(l, LLVMAnd, is_ordinary(l, a), is_ordinary(l, b)));
    ll_leave_if(l, is_exact, op(l, LLVMFAdd, plain, z));
    ll_leave_if(l, ll_not(l, c.is_finite), z);
    ll_leave_if(l, c.is_zero, plain);

    ll_value zero = LLVMConstNull(LLVMIntTypeInContext(l->context, WIDE));
    ll_value product =
        op(l, LLVMMul, resize(l, a.significand, zero), resize(l, b.significand, zero));
    ll_value addend = opk(l, LLVMShl, resize(l, c.significand, zero), ADDEND_LIFT);
    ll_value product_place = opk(l, LLVMSub, op(l, LLVMAdd, a.exponent, b.exponent), PRODUCT_LIFT);
    ll_value addend_place = opk(l, LLVMSub, c.exponent, ADDEND_LIFT);
    ll_value place = larger(l, product_place, addend_place);
    product = shift_sticky(l, opk(l, LLVMShl, product, PRODUCT_LIFT),
                           op(l, LLVMSub, place, product_place));
    addend = shift_sticky(l, addend, op(l, LLVMSub, place, addend_place));
    ll_value sum = op(l, LLVMAdd, negate_if(l, op(l, LLVMXor, a.negative, b.negative), product),
                      negate_if(l, c.negative, addend));
    ll_leave_if(l, test(l, LLVMIntEQ, sum, zero), ll_constant(l, IR_F64, 0));

    ll_value negative = test(l, LLVMIntSLT, sum, zero);
    ll_value bits = round_wide(l, negate_if(l, negative, sum), place);
    bits = op(l, LLVMOr, bits, opk(l, LLVMShl, resize(l, negative, bits), twice.width - 1));
    ll_return(l, ll_bitcast(l, IR_U64, IR_F64, bits));
}

/* The product is exact in f64. The sum is rounded to odd, so that rounding it again does no harm:
 * where it has an error, it is first cut towards zero and then given a last bit of 1. */
static ll_value fma_f32(ll *l, const ll_value *x)
{
    ll_value wide[3];
    for (int i = 0; i < COUNT_OF(wide); i++)
        wide[i] = ll_convert(l, IR_F32, IR_F64, x[i]);
    ll_value product = op(l, LLVMFMul, wide[0], wide[1]), sum = op(l, LLVMFAdd, product, wide[2]);
    ll_value added = op(l, LLVMFSub, sum, product);
    ll_value error = op(l, LLVMFAdd, op(l, LLVMFSub, product, op(l, LLVMFSub, sum, added)),
                        op(l, LLVMFSub, wide[2], added));

    /* What began as f32 is too large for this to underflow. It is NaN where the sum is infinite. */
    ll_value side = op(l, LLVMFMul, error, sum), zero = LLVMConstNull(LLVMTypeOf(side));
    ll_value overshot = ll_binary(l, IR_LT, IR_F64, side, zero);
    ll_value inexact = LLVMBuildFCmp(l->builder, LLVMRealONE, side, zero, "");
    ll_value bits = ll_bitcast(l, IR_F64, IR_U64, sum);
    bits = op(l, LLVMOr, op(l, LLVMSub, bits, resize(l, overshot, bits)), resize(l, inexact, bits));
    sum = ll_bitcast(l, IR_U64, IR_F64, bits);
    return ll_convert(l, IR_F64, IR_F32, sum);
}

static void write_routine(ll *l, ir_op which, ir_dtype dtype)
{
    if (which == IR_SQRT)
        write_sqrt(l, dtype == IR_F32 ? &single : &twice);
    else if (dtype == IR_F64)
        write_fma_f64(l);
    else
        ll_return(l, fma_f32(l, (ll_value[]){ll_parameter(l, 0), ll_parameter(l, 1),
                                             ll_parameter(l, 2)}));
}

/* A function of scalars, written once for each CPU that calls it. */
static ll_value routine(ll *l, ir_op which, ir_dtype dtype)
{
    const char *name = arena_printf(&l->cx->arena, "%s.%s.%s", l->cpu->name, ir_ops[which].name,
                                    ir_dtypes[dtype].name);
    ll_value function = LLVMGetNamedFunction(l->module, name);
    if (function)
        return function;
    ll_value caller = l->function;
    LLVMBasicBlockRef block = LLVMGetInsertBlock(l->builder);
    LLVMTypeRef scalar = ll_type(l, dtype, 1), parameters[] = {scalar, scalar, scalar};
    LLVMTypeRef type = LLVMFunctionType(scalar, parameters, (unsigned)ir_ops[which].arity, false);
    function = ll_function(l, name, type, l->cpu);
    write_routine(l, which, dtype);
    l->function = caller;
    LLVMPositionBuilderAtEnd(l->builder, block);
    return function;
}

ll_value ll_soft(ll *l, ir_op which, ir_dtype dtype, const ll_value *operands)
{
    if (which == IR_FMA && dtype == IR_F32 && l->cpu->vector_bytes != IR_NO_VECTORS)
        return fma_f32(l, operands);
    ll_value function = routine(l, which, dtype), result = operands[0];
    int lanes = ll_lanes(result);
    for (int lane = 0; lane < lanes; lane++) {
        ll_value arguments[IR_MAX_ARITY];
        for (int i = 0; i < ir_ops[which].arity; i++)
            arguments[i] = ll_extract(l, operands[i], lane);
        ll_value y = ll_call_declared(l, function, arguments);
        result =
            lanes == 1 ? y : LLVMBuildInsertElement(l->builder, result, y, ll_int(l, lane), "");
    }
    return result;
}

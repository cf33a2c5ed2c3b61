/* Elementwise primitives as instructions. None gives poison, traps or calls a library. */
#include "codegen/ll_internal.h"

#include "codegen/ll_packed.h"
#include "ir/formula.h"
#include "ir/scalar.h"

#include <math.h>
#include <tgcc/runtime.h>

/* A constant with the lanes of `like`. */
static ll_value integer(ll *l, ir_dtype dtype, ll_value like, int64_t value)
{
    return ll_splat(l, ll_constant(l, dtype, ir_bits_from_int(dtype, value)), ll_lanes(like));
}

static ll_value real(ll *l, ir_dtype dtype, ll_value like, double value)
{
    return ll_splat(l, ll_constant(l, dtype, ir_bits_from_double(dtype, value)), ll_lanes(like));
}

static ll_value choose(ll *l, ll_value condition, ll_value x, ll_value y)
{
    if (ll_is_always(condition, true))
        return x;
    return ll_is_always(condition, false) ? y : LLVMBuildSelect(l->builder, condition, x, y, "");
}

/* An intrinsic that is overloaded on the type of its first argument. */
static ll_value intrinsic(ll *l, const char *name, ll_value *x)
{
    LLVMTypeRef type = LLVMTypeOf(x[0]);
    return ll_call_declared(l, ll_intrinsic(l, name, 1, &type), x);
}

static ll_value compare_floats(ll *l, LLVMRealPredicate predicate, ll_value x, ll_value y)
{
    return LLVMBuildFCmp(l->builder, predicate, x, y, "");
}

static ll_value compare_integers(ll *l, LLVMIntPredicate predicate, ll_value x, ll_value y)
{
    return LLVMBuildICmp(l->builder, predicate, x, y, "");
}

/* NaN unless every lane is the same constant. */
static double known_value(ll_value x)
{
    ll_value constant = ll_uniform_constant(x);
    LLVMBool inexact;
    return constant ? LLVMConstRealGetDouble(constant, &inexact) : NAN;
}

/* `x beats y ? x : y` is one x86 instruction, which gives y on a tie or a NaN. That is all it takes
 * where x is a constant. A tie shows only between zeros, and must then go to a. */
static ll_value float_extreme(ll *l, LLVMRealPredicate beats, ll_value a, ll_value b)
{
    if (fabs(known_value(a)) > 0)
        return choose(l, compare_floats(l, beats, a, b), a, b);
    if (known_value(a) == 0) {
        LLVMRealPredicate holds = beats == LLVMRealOGT ? LLVMRealOGE : LLVMRealOLE;
        return choose(l, compare_floats(l, holds, a, b), a, b);
    }
    ll_value winner = choose(l, compare_floats(l, beats, b, a), b, a);
    return choose(l, compare_floats(l, LLVMRealUNO, b, b), b, winner);
}

static bool has_fpu_for(const ll *l, ir_dtype dtype)
{
    return l->cpu->fpu <= (dtype == IR_F64 ? IR_FPU_DOUBLE : IR_FPU_SINGLE);
}

static ll_value multiply_add(ll *l, ir_dtype dtype, ll_value *x)
{
    if (l->cpu->fma && has_fpu_for(l, dtype))
        return intrinsic(l, "llvm.fma", x);
    if (l->exact)
        return ll_soft(l, IR_FMA, dtype, x);
    return LLVMBuildFAdd(l->builder, LLVMBuildFMul(l->builder, x[0], x[1], ""), x[2], "");
}

static ll_value float_op(ll *l, ir_op op, ir_dtype dtype, ll_value *x)
{
    LLVMBuilderRef b = l->builder;
    switch (op) {
    case IR_ADD: return LLVMBuildFAdd(b, x[0], x[1], "");
    case IR_SUB: return LLVMBuildFSub(b, x[0], x[1], "");
    case IR_MUL: return LLVMBuildFMul(b, x[0], x[1], "");
    case IR_DIV: return LLVMBuildFDiv(b, x[0], x[1], "");
    case IR_MAX: return float_extreme(l, LLVMRealOGT, x[0], x[1]);
    case IR_MIN: return float_extreme(l, LLVMRealOLT, x[0], x[1]);
    case IR_NEG: return LLVMBuildFNeg(b, x[0], "");
    case IR_ABS: return intrinsic(l, "llvm.fabs", x);
    case IR_FMA: return multiply_add(l, dtype, x);
    case IR_SQRT:
        return has_fpu_for(l, dtype) ? intrinsic(l, "llvm.sqrt", x) : ll_soft(l, op, dtype, x);
    case IR_FLOOR: return intrinsic(l, "llvm.floor", x);
    case IR_CEIL: return intrinsic(l, "llvm.ceil", x);
    case IR_ROUND: return intrinsic(l, "llvm.roundeven", x);
    case IR_EQ: return compare_floats(l, LLVMRealOEQ, x[0], x[1]);
    case IR_LT: return compare_floats(l, LLVMRealOLT, x[0], x[1]);
    case IR_LE: return compare_floats(l, LLVMRealOLE, x[0], x[1]);
    case IR_REM: /* a formula */
    case IR_ANY_ON_FIELDS:
    case IR_ANY_ON_BITS:
    case IR_NO_ARITHMETIC: break;
    }
    return NULL;
}

/* No CPU divides vectors of integers, but up to 32 bits a quotient in f64 truncates to the same. */
static ll_value quotient_of(ll *l, ir_dtype dtype, ll_value x, ll_value y)
{
    LLVMBuilderRef b = l->builder;
    bool has_vectors = ll_lanes(x) > 1 && l->cpu->vector_bytes != IR_NO_VECTORS;
    if (!has_vectors || ir_dtypes[dtype].size > 4 || LLVMIsConstant(y))
        return LLVMBuildBinOp(b, ir_is_signed(dtype) ? LLVMSDiv : LLVMUDiv, x, y, "");
    ir_dtype wide = ir_dtypes[dtype].size == 4 ? IR_F64 : IR_F32;
    ll_value dividend = ll_convert(l, dtype, wide, x);
    ll_value ratio = LLVMBuildFDiv(b, dividend, ll_convert(l, dtype, wide, y), "");
    return LLVMBuildCast(b, ir_is_signed(dtype) ? LLVMFPToSI : LLVMFPToUI, ratio, LLVMTypeOf(x),
                         "");
}

/* The divisors that could trap, 0 and -1, are replaced by 1 and their results put right after. */
static ll_value divide(ll *l, ir_op op, ir_dtype dtype, ll_value x, ll_value y)
{
    LLVMBuilderRef b = l->builder;
    ll_value zero = integer(l, dtype, x, 0);
    ll_value by_zero = compare_integers(l, LLVMIntEQ, y, zero);
    ll_value by_minus_one = ir_is_signed(dtype)
                                ? compare_integers(l, LLVMIntEQ, y, integer(l, dtype, x, -1))
                                : integer(l, IR_BOOL, x, false);
    ll_value unsafe = LLVMBuildOr(b, by_zero, by_minus_one, "");
    ll_value divisor = choose(l, unsafe, integer(l, dtype, x, 1), y);
    ll_value quotient = quotient_of(l, dtype, x, divisor);
    if (op == IR_REM)
        return choose(l, by_zero, x,
                      LLVMBuildSub(b, x, LLVMBuildMul(b, quotient, divisor, ""), ""));
    if (!ll_is_always(by_minus_one, false))
        quotient = choose(l, by_minus_one, LLVMBuildNeg(b, x, ""), quotient);
    return choose(l, by_zero, zero, quotient);
}

static ll_value shift(ll *l, ir_op op, ir_dtype dtype, ll_value x, ll_value count)
{
    ll_value most = integer(l, dtype, x, 8 * ir_dtypes[dtype].size - 1);
    ll_value fits = compare_integers(l, LLVMIntULE, count, most);
    if (op == IR_SHR && ir_is_signed(dtype))
        return LLVMBuildAShr(l->builder, x, choose(l, fits, count, most), "");
    /* A select stops the poison of the side that it does not take. */
    ll_value shifted = LLVMBuildBinOp(l->builder, op == IR_SHL ? LLVMShl : LLVMLShr, x, count, "");
    return choose(l, fits, shifted, integer(l, dtype, x, 0));
}

static ll_value integer_op(ll *l, ir_op op, ir_dtype dtype, ll_value *x)
{
    LLVMBuilderRef b = l->builder;
    LLVMIntPredicate less = ir_is_signed(dtype) ? LLVMIntSLT : LLVMIntULT;
    switch (op) {
    case IR_ADD: return LLVMBuildAdd(b, x[0], x[1], "");
    case IR_SUB: return LLVMBuildSub(b, x[0], x[1], "");
    case IR_MUL: return LLVMBuildMul(b, x[0], x[1], "");
    case IR_DIV:
    case IR_REM: return divide(l, op, dtype, x[0], x[1]);
    case IR_MAX: return choose(l, compare_integers(l, less, x[0], x[1]), x[1], x[0]);
    case IR_MIN: return choose(l, compare_integers(l, less, x[0], x[1]), x[0], x[1]);
    case IR_NEG: return LLVMBuildNeg(b, x[0], "");
    case IR_ABS:
        return ir_is_signed(dtype)
                   ? intrinsic(l, "llvm.abs", (ll_value[]){x[0], ll_constant(l, IR_BOOL, false)})
                   : x[0];
    case IR_FMA: return LLVMBuildAdd(b, LLVMBuildMul(b, x[0], x[1], ""), x[2], "");
    case IR_ANY_ON_FIELDS: return ll_on_fields(l, op, x[0], x[1]);
    case IR_AND: return LLVMBuildAnd(b, x[0], x[1], "");
    case IR_OR: return LLVMBuildOr(b, x[0], x[1], "");
    case IR_XOR: return LLVMBuildXor(b, x[0], x[1], "");
    case IR_NOT: return LLVMBuildNot(b, x[0], "");
    case IR_SHL:
    case IR_SHR: return shift(l, op, dtype, x[0], x[1]);
    case IR_EQ: return compare_integers(l, LLVMIntEQ, x[0], x[1]);
    case IR_LT: return compare_integers(l, less, x[0], x[1]);
    case IR_LE:
        return compare_integers(l, ir_is_signed(dtype) ? LLVMIntSLE : LLVMIntULE, x[0], x[1]);
    case IR_FLOOR:
    case IR_CEIL:
    case IR_ROUND: return x[0];
    case IR_SQRT:
    case IR_NO_ARITHMETIC: break;
    }
    return NULL;
}

/* llvm.fptosi.sat means the same, but x86 takes it one lane at a time. */
static ll_value saturate(ll *l, ir_dtype from, ir_dtype to, ll_value x)
{
    uint64_t max = ir_integer_max(to);
    /* The largest float in range: `max` without the bits that a significand has no room for. */
    uint64_t max_float = max & ~(max >> (from == IR_F32 ? 24 : 53));
    ll_value high = real(l, from, x, (double)max_float);
    ll_value low = real(l, from, x, (double)ir_integer_min(to)), zero = real(l, from, x, 0);
    ll_value counts = ir_is_signed(to) ? compare_floats(l, LLVMRealORD, x, x)
                                       : compare_floats(l, LLVMRealOGT, x, zero);
    ll_value inside = choose(l, counts, x, zero);
    if (ir_is_signed(to))
        inside = float_extreme(l, LLVMRealOGT, inside, low);
    inside = float_extreme(l, LLVMRealOLT, inside, high);
    ll_value y = LLVMBuildCast(l->builder, ir_is_signed(to) ? LLVMFPToSI : LLVMFPToUI, inside,
                               ll_type(l, to, ll_lanes(x)), "");
    if (max_float == max)
        return y;
    return choose(l, compare_floats(l, LLVMRealOGT, x, high), integer(l, to, x, (int64_t)max), y);
}

static ll_value convert(ll *l, ir_dtype from, ir_dtype to, ll_value x)
{
    LLVMTypeRef type = ll_type(l, to, ll_lanes(x));
    ll_value zero = LLVMConstNull(LLVMTypeOf(x));
    if (from == to)
        return x;
    if (to == IR_BOOL)
        return ir_is_float(from) ? compare_floats(l, LLVMRealUNE, x, zero)
                                 : compare_integers(l, LLVMIntNE, x, zero);
    if (ir_is_float(from))
        return ir_is_float(to) ? LLVMBuildFPCast(l->builder, x, type, "")
                               : saturate(l, from, to, x);
    if (ir_is_float(to))
        return LLVMBuildCast(l->builder, ir_is_signed(from) ? LLVMSIToFP : LLVMUIToFP, x, type, "");
    return LLVMBuildIntCast2(l->builder, x, type, ir_is_signed(from), "");
}

static bool converts_f16(const ll *l, ir_dtype from, ir_dtype to)
{
    bool has_instructions = l->cpu->arch == IR_ARCH_AARCH64 || (l->cpu->needs & TG_CPU_X86_64_V3);
    return has_instructions && (from == IR_F16 ? to == IR_F32 : from == IR_F32 && to == IR_F16);
}

static ll_value convert_f16(ll *l, ir_dtype to, ll_value x)
{
    LLVMBuilderRef b = l->builder;
    LLVMTypeRef half = ll_vector_type(LLVMHalfTypeInContext(l->context), ll_lanes(x));
    LLVMTypeRef type = ll_type(l, to, ll_lanes(x));
    return to == IR_F16 ? LLVMBuildBitCast(b, LLVMBuildFPTrunc(b, x, half, ""), type, "")
                        : LLVMBuildFPExt(b, LLVMBuildBitCast(b, x, half, ""), type, "");
}

static bool lacks_instruction(const ll *l, ir_op op, ir_dtype from, ir_dtype to)
{
    bool rounds = ir_is_float(from) && (op == IR_FLOOR || op == IR_CEIL || op == IR_ROUND);
    return ir_needs_formula(op, from, to) || (rounds && !l->cpu->rounding);
}

ll_value ll_elementwise(ll *l, ir_op op, ir_dtype from, ir_dtype to, const ll_value *operands)
{
    ll_value x[IR_MAX_ARITY] = {0};
    int arity = ir_ops[op].arity;
    int lanes = 1;
    for (int i = 0; i < arity; i++)
        lanes = MAX(lanes, ll_lanes(operands[i]));
    for (int i = 0; i < arity; i++)
        x[i] = ll_splat(l, operands[i], lanes);
    if (op == IR_CONVERT && converts_f16(l, from, to))
        return convert_f16(l, to, x[0]);
    if (lacks_instruction(l, op, from, to))
        return ll_formula(l, op, from, to, x);
    switch (op) {
    case IR_SELECT: return choose(l, x[0], x[1], x[2]);
    case IR_CONVERT: return convert(l, from, to, x[0]);
    case IR_BITCAST: return LLVMBuildBitCast(l->builder, x[0], ll_type(l, to, lanes), "");
    default: return ir_is_float(from) ? float_op(l, op, from, x) : integer_op(l, op, from, x);
    }
}

ll_value ll_binary(ll *l, ir_op op, ir_dtype dtype, ll_value x, ll_value y)
{
    ir_dtype to = op == IR_EQ || op == IR_LT || op == IR_LE ? IR_BOOL : dtype;
    return ll_elementwise(l, op, dtype, to, (ll_value[IR_MAX_ARITY]){x, y});
}

ll_value ll_convert(ll *l, ir_dtype from, ir_dtype to, ll_value x)
{
    return ll_elementwise(l, IR_CONVERT, from, to, (ll_value[IR_MAX_ARITY]){x});
}

ll_value ll_bitcast(ll *l, ir_dtype from, ir_dtype to, ll_value x)
{
    return ll_elementwise(l, IR_BITCAST, from, to, (ll_value[IR_MAX_ARITY]){x});
}

ll_value ll_select(ll *l, ir_dtype dtype, ll_value condition, ll_value x, ll_value y)
{
    return ll_elementwise(l, IR_SELECT, dtype, dtype, (ll_value[]){condition, x, y});
}

ll_value ll_not(ll *l, ll_value condition)
{
    return LLVMBuildNot(l->builder, condition, "");
}

ll_value ll_allow_fusing(ll_value x)
{
    if (LLVMIsAInstruction(x)) {
        LLVMOpcode opcode = LLVMGetInstructionOpcode(x);
        if (opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul)
            LLVMSetFastMathFlags(x, LLVMFastMathAllowContract);
    }
    return x;
}

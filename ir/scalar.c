/* Elementwise primitives on single elements, and conversions between elements and C's numbers. */
#include "ir/scalar.h"

#include "ir/formula.h"

#include <math.h>
#include <string.h>

static unsigned width(ir_dtype dtype)
{
    return dtype == IR_BOOL ? 1 : 8 * (unsigned)ir_dtypes[dtype].size;
}

static ir_bits all_ones(ir_dtype dtype)
{
    return UINT64_MAX >> (64 - width(dtype));
}

static ir_bits top_bit(ir_dtype dtype)
{
    return (ir_bits)1 << (width(dtype) - 1);
}

int64_t ir_integer_min(ir_dtype dtype)
{
    return ir_is_signed(dtype) ? (int64_t)-top_bit(dtype) : 0;
}

uint64_t ir_integer_max(ir_dtype dtype)
{
    return all_ones(dtype) >> ir_is_signed(dtype);
}

/* An integer or a bool in 64 bits, with its sign if it has one. */
static uint64_t extend(ir_dtype dtype, ir_bits x)
{
    if (dtype == IR_BOOL)
        return x != 0;
    return ir_is_signed(dtype) ? (x ^ top_bit(dtype)) - top_bit(dtype) : x;
}

static ir_bits pack_f32(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static float unpack_f32(ir_bits bits)
{
    uint32_t low = (uint32_t)bits;
    float x;
    memcpy(&x, &low, sizeof x);
    return x;
}

/* These two take f32 and f64. */
static ir_bits pack(ir_dtype dtype, double x)
{
    ir_bits bits;
    memcpy(&bits, &x, sizeof bits);
    return dtype == IR_F32 ? pack_f32((float)x) : bits;
}

static double unpack(ir_dtype dtype, ir_bits bits)
{
    double x;
    memcpy(&x, &bits, sizeof x);
    return dtype == IR_F32 ? unpack_f32(bits) : x;
}

static ir_bits convert_float(double x, ir_dtype to)
{
    if (ir_is_float(to))
        return pack(to, x);
    if (to == IR_BOOL)
        return x != 0;
    if (isnan(x))
        return 0;
    if (x >= (double)ir_integer_max(to))
        return ir_integer_max(to);
    if (x <= (double)ir_integer_min(to))
        return (ir_bits)ir_integer_min(to) & all_ones(to);
    return (x < 0 ? (ir_bits)(int64_t)x : (ir_bits)x) & all_ones(to);
}

static ir_bits convert_integer(uint64_t x, bool has_sign, ir_dtype to)
{
    switch (to) {
    case IR_BOOL: return x != 0;
    case IR_F32: return pack_f32(has_sign ? (float)(int64_t)x : (float)x);
    case IR_F64: return pack(to, has_sign ? (double)(int64_t)x : (double)x);
    default: return x & all_ones(to);
    }
}

static ir_bits convert(ir_dtype from, ir_dtype to, ir_bits x)
{
    if (from == to && to != IR_BOOL)
        return x;
    if (ir_is_float(from))
        return convert_float(unpack(from, x), to);
    return convert_integer(extend(from, x), ir_is_signed(from), to);
}

/* A double has over twice an f32's digits, so rounding to it first changes no result but FMA's. */
static ir_bits float_op(ir_op op, ir_dtype dtype, const ir_bits *x)
{
    double a = unpack(dtype, x[0]);
    double b = ir_ops[op].arity > 1 ? unpack(dtype, x[1]) : 0;
    switch (op) {
    case IR_ADD: return pack(dtype, a + b);
    case IR_SUB: return pack(dtype, a - b);
    case IR_MUL: return pack(dtype, a * b);
    case IR_DIV: return pack(dtype, a / b);
    case IR_MAX: return b > a || isnan(b) ? x[1] : x[0];
    case IR_MIN: return b < a || isnan(b) ? x[1] : x[0];
    case IR_NEG: return x[0] ^ top_bit(dtype);
    case IR_ABS: return x[0] & ~top_bit(dtype);
    case IR_FMA:
        return dtype == IR_F32 ? pack_f32(fmaf((float)a, (float)b, unpack_f32(x[2])))
                               : pack(dtype, fma(a, b, unpack(dtype, x[2])));
    case IR_SQRT: return pack(dtype, sqrt(a));
    case IR_FLOOR: return pack(dtype, floor(a));
    case IR_CEIL: return pack(dtype, ceil(a));
    case IR_ROUND: return pack(dtype, nearbyint(a));
    case IR_EQ: return a == b;
    case IR_LT: return a < b;
    case IR_LE: return a <= b;
    case IR_REM: /* a formula */
    case IR_ANY_ON_FIELDS:
    case IR_ANY_ON_BITS:
    case IR_NO_ARITHMETIC: break;
    }
    return 0;
}

static uint64_t quotient(uint64_t a, uint64_t b, bool has_sign)
{
    if (b == 0)
        return 0;
    if (!has_sign)
        return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t shift_right(uint64_t a, uint64_t count, bool has_sign)
{
    uint64_t fill = has_sign && (int64_t)a < 0 ? UINT64_MAX : 0;
    return count < 64 ? ((a ^ fill) >> count) ^ fill : fill;
}

static uint64_t field(ir_dtype dtype, uint64_t word, int i)
{
    int bits = 8 * ir_dtypes[dtype].size;
    return extend(dtype, word >> bits * i & ((1U << bits) - 1));
}

static uint64_t multiply_fields(ir_dtype a_dtype, uint64_t a, ir_dtype b_dtype, uint64_t b)
{
    uint64_t sum = 0;
    for (int i = 0; i < ir_dtypes[IR_I32].size / ir_dtypes[a_dtype].size; i++)
        sum += field(a_dtype, a, i) * field(b_dtype, b, i);
    return sum;
}

/* In 64 bits, which the caller cuts down. */
static uint64_t integer_op(ir_op op, ir_dtype dtype, const ir_bits *x)
{
    bool has_sign = ir_is_signed(dtype);
    uint64_t a = extend(dtype, x[0]);
    uint64_t b = ir_ops[op].arity > 1 ? extend(dtype, x[1]) : 0;
    bool less = has_sign ? (int64_t)a < (int64_t)b : a < b;
    switch (op) {
    case IR_ADD: return a + b;
    case IR_SUB: return a - b;
    case IR_MUL: return a * b;
    case IR_DIV: return quotient(a, b, has_sign);
    case IR_REM: return a - quotient(a, b, has_sign) * b;
    case IR_MAX: return less ? b : a;
    case IR_MIN: return less ? a : b;
    case IR_NEG: return -a;
    case IR_ABS: return less ? -a : a;
    case IR_FMA: return a * b + extend(dtype, x[2]);
    case IR_MUL_PAIRS: return multiply_fields(IR_I16, a, IR_I16, b);
    case IR_MUL_QUADS: return multiply_fields(IR_I8, a, IR_I8, b);
    case IR_MUL_MIXED_QUADS: return multiply_fields(IR_U8, a, IR_I8, b);
    case IR_SCALE_PAIRS:
        return (field(IR_I16, a, 0) * field(IR_I16, b, 0) >> 16 & UINT16_MAX) |
               (field(IR_I16, a, 1) * field(IR_I16, b, 1) & ~(uint64_t)UINT16_MAX);
    case IR_AND: return a & b;
    case IR_OR: return a | b;
    case IR_XOR: return a ^ b;
    case IR_NOT: return ~a;
    case IR_SHL: return b < 64 ? a << b : 0;
    case IR_SHR: return shift_right(a, b, has_sign);
    case IR_EQ: return a == b;
    case IR_LT: return less;
    case IR_LE: return less || a == b;
    case IR_FLOOR:
    case IR_CEIL:
    case IR_ROUND: return a;
    case IR_SQRT:
    case IR_NO_ARITHMETIC: break;
    }
    return 0;
}

/* The machine that runs formulas one element at a time. */
typedef struct scalar_machine {
    ir_machine base;
    ir_bits (*compute)(ir_op op, ir_dtype from, ir_dtype to, const ir_bits *operands);
} scalar_machine;

static ir_term constant(const ir_machine *m, ir_dtype dtype, ir_bits bits)
{
    return (ir_term){.machine = m, .dtype = dtype, .bits = bits};
}

static ir_term apply(ir_op op, ir_dtype to, const ir_term *operands)
{
    const scalar_machine *m = (const scalar_machine *)operands[0].machine;
    int arity = ir_ops[op].arity;
    ir_bits x[IR_MAX_ARITY] = {0};
    for (int i = 0; i < arity; i++)
        x[i] = operands[i].bits;
    return constant(&m->base, to, m->compute(op, operands[arity - 1].dtype, to, x));
}

static ir_term look_up(const uint64_t *table, int count, ir_term index)
{
    (void)count;
    return constant(index.machine, IR_U64, table[index.bits]);
}

static void repeat(ir_loop_body body, int count, ir_term *carried)
{
    (void)count;
    while (carried[0].bits)
        body(carried);
}

static const scalar_machine with_fma = {{constant, apply, look_up, repeat, NULL}, ir_compute};
static const scalar_machine without_fma = {{constant, apply, look_up, repeat, NULL},
                                           ir_compute_without_fma};

static ir_bits compute(const scalar_machine *m, ir_op op, ir_dtype from, ir_dtype to,
                       const ir_bits *x)
{
    if (ir_needs_formula(op, from, to)) {
        ir_term terms[IR_MAX_ARITY];
        for (int i = 0; i < ir_ops[op].arity; i++)
            terms[i] = constant(&m->base, from, x[i]);
        return ir_formula(op, to, terms).bits;
    }
    switch (op) {
    case IR_SELECT: return convert(to, to, x[0] ? x[1] : x[2]);
    case IR_CONVERT: return convert(from, to, x[0]);
    case IR_BITCAST: return x[0];
    default:
        return ir_is_float(from) ? float_op(op, from, x) : integer_op(op, from, x) & all_ones(to);
    }
}

ir_bits ir_compute(ir_op op, ir_dtype from, ir_dtype to, const ir_bits *operands)
{
    return compute(&with_fma, op, from, to, operands);
}

ir_bits ir_compute_without_fma(ir_op op, ir_dtype from, ir_dtype to, const ir_bits *operands)
{
    if (op != IR_FMA || ir_is_half(from))
        return compute(&without_fma, op, from, to, operands);
    ir_bits product = ir_compute(IR_MUL, from, to, operands);
    return ir_compute(IR_ADD, from, to, (ir_bits[IR_MAX_ARITY]){product, operands[2]});
}

static double logistic(double x)
{
    return x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x));
}

ir_bits ir_compute_on_libm(ir_op op, ir_dtype from, ir_dtype to, const ir_bits *operands)
{
    static double (*const unary[IR_OP_COUNT])(double) = {
        [IR_EXP] = exp,   [IR_EXPM1] = expm1,       [IR_LOG] = log, [IR_LOG1P] = log1p,
        [IR_TANH] = tanh, [IR_LOGISTIC] = logistic, [IR_ERF] = erf, [IR_SIN] = sin,
        [IR_COS] = cos,   [IR_ATAN] = atan,
    };
    static double (*const binary[IR_OP_COUNT])(double, double) = {[IR_REM] = fmod, [IR_POW] = pow};
    if (!ir_is_float(from) || (!unary[op] && !binary[op]))
        return ir_compute(op, from, to, operands);
    double a = ir_bits_to_double(from, operands[0]);
    double result = unary[op] ? unary[op](a) : binary[op](a, ir_bits_to_double(from, operands[1]));
    return ir_bits_from_double(to, result);
}

static ir_bits convert_any(ir_dtype from, ir_dtype to, ir_bits x)
{
    return ir_compute(IR_CONVERT, from, to, (ir_bits[IR_MAX_ARITY]){x});
}

ir_bits ir_bits_from_double(ir_dtype dtype, double value)
{
    return ir_is_half(dtype) ? convert_any(IR_F64, dtype, pack(IR_F64, value))
                             : convert_float(value, dtype);
}

ir_bits ir_bits_from_int(ir_dtype dtype, int64_t value)
{
    return convert_any(IR_I64, dtype, (ir_bits)value);
}

double ir_bits_to_double(ir_dtype dtype, ir_bits bits)
{
    return unpack(IR_F64, convert_any(dtype, IR_F64, bits));
}

int64_t ir_bits_to_int(ir_dtype dtype, ir_bits bits)
{
    return (int64_t)convert_any(dtype, IR_I64, bits);
}

/* One instruction where the CPU has it. Otherwise the fields are widened to pairs of i16, in the
 * forms that LLVM makes one pmaddwd or pmulhw of; nothing saturates on the way. */
#include "codegen/ll_packed.h"

#include "codegen/ll_internal.h"

#include <tgcc/runtime.h>

enum { HALF_BITS = 16, BYTE_BITS = 8 };

static ll_value halves_of(ll *l, ll_value words)
{
    return LLVMBuildBitCast(l->builder, words, ll_type(l, IR_I16, 2 * ll_lanes(words)), "");
}

static ll_value multiply_halves(ll *l, ll_value x, ll_value y)
{
    return ll_binary(l, IR_MUL, IR_I32, ll_convert(l, IR_I16, IR_I32, x),
                     ll_convert(l, IR_I16, IR_I32, y));
}

static ll_value add_pairs(ll *l, ll_value products)
{
    int lanes = ll_lanes(products) / 2, *picks = NEW_ARRAY(&l->cx->arena, int, 2 * lanes);
    for (int i = 0; i < 2 * lanes; i++)
        picks[i / 2 + i % 2 * lanes] = i;
    ll_value low = ll_shuffle(l, products, NULL, lanes, picks);
    return ll_binary(l, IR_ADD, IR_I32, low, ll_shuffle(l, products, NULL, lanes, picks + lanes));
}

/* The high or the low byte of each half, widened to fill it. */
static ll_value byte_of_halves(ll *l, ll_value words, ir_dtype dtype, bool high)
{
    ll_value x = halves_of(l, words), bits = ll_constant(l, IR_I16, BYTE_BITS);
    return ll_binary(l, IR_SHR, dtype, high ? x : ll_binary(l, IR_SHL, dtype, x, bits), bits);
}

static ll_value multiply_bytes(ll *l, ir_op op, ll_value x, ll_value y, bool high)
{
    x = byte_of_halves(l, x, op == IR_MUL_QUADS ? IR_I16 : IR_U16, high);
    return add_pairs(l, multiply_halves(l, x, byte_of_halves(l, y, IR_I16, high)));
}

ll_value ll_on_fields(ll *l, ir_op op, ll_value x, ll_value y)
{
    if (op == IR_MUL_QUADS || op == IR_MUL_MIXED_QUADS) {
        ll_value low = multiply_bytes(l, op, x, y, false);
        return ll_binary(l, IR_ADD, IR_I32, low, multiply_bytes(l, op, x, y, true));
    }
    ll_value products = multiply_halves(l, halves_of(l, x), halves_of(l, y));
    if (op == IR_MUL_PAIRS)
        return add_pairs(l, products);
    ll_value tops = ll_binary(l, IR_SHR, IR_U32, products, ll_constant(l, IR_U32, HALF_BITS));
    tops = ll_convert(l, IR_U32, IR_I16, tops);
    return LLVMBuildBitCast(l->builder, tops, LLVMTypeOf(x), "");
}

/* The intrinsic that multiplies and accumulates at this width, or NULL. */
static ll_value find_instruction(ll *l, ir_op op, int lanes)
{
    int bits = 32 * lanes, widest = l->cpu->needs & TG_CPU_AVX512_VNNI ? 512 : 256;
    if (!l->cpu->byte_dot)
        return NULL;
    if (l->cpu->arch != IR_ARCH_X86_64) {
        LLVMTypeRef types[] = {ll_type(l, IR_I32, lanes), ll_type(l, IR_I8, 4 * lanes)};
        bool exists = op == IR_MUL_QUADS && (bits == 64 || bits == 128);
        return exists ? ll_intrinsic(l, "llvm.aarch64.neon.sdot", COUNT_OF(types), types) : NULL;
    }
    const char *name = arena_printf(&l->cx->arena, "llvm.x86.avx512.%s.%d",
                                    op == IR_MUL_PAIRS ? "vpdpwssd" : "vpdpbusd", bits);
    return op != IR_MUL_QUADS && bits >= 128 && bits <= widest ? ll_intrinsic(l, name, 0, NULL)
                                                               : NULL;
}

ll_value ll_add_field_products(ll *l, ir_op op, ll_value total, ll_value x, ll_value y)
{
    int lanes = ll_lanes(total);
    ll_value arguments[] = {total, ll_splat(l, x, lanes), ll_splat(l, y, lanes)};
    ll_value function = find_instruction(l, op, lanes);
    if (!function)
        return ll_binary(l, IR_ADD, IR_I32, total, ll_on_fields(l, op, arguments[1], arguments[2]));
    /* Whether they take words or fields depends on the version of LLVM. */
    for (unsigned i = 1; i < COUNT_OF(arguments); i++)
        arguments[i] =
            LLVMBuildBitCast(l->builder, arguments[i], LLVMTypeOf(LLVMGetParam(function, i)), "");
    return ll_call_declared(l, function, arguments);
}

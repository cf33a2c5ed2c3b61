/* Arithmetic on small integers that share a word. */
#include "codegen/ll_packed.h"

/* In the form that LLVM makes one pmaddwd of. */
ll_value ll_multiply_pairs(ll *l, ir_dtype dtype, const ll_value *x)
{
    int lanes = ll_lanes(x[0]), *picks = NEW_ARRAY(&l->cx->arena, int, 2 * lanes);
    ll_value halves[2];
    for (int i = 0; i < 2; i++) {
        ll_value word = ll_elementwise(l, IR_CONVERT, dtype, IR_I32, &x[i]);
        word = LLVMBuildBitCast(l->builder, word, ll_type(l, IR_I16, 2 * lanes), "");
        halves[i] = ll_elementwise(l, IR_CONVERT, IR_I16, IR_I32, &word);
    }
    ll_value products = LLVMBuildMul(l->builder, halves[0], halves[1], "");
    for (int i = 0; i < 2 * lanes; i++)
        picks[i / 2 + i % 2 * lanes] = i;
    ll_value low = ll_shuffle(l, products, NULL, lanes, picks);
    ll_value sum =
        LLVMBuildAdd(l->builder, low, ll_shuffle(l, products, NULL, lanes, picks + lanes), "");
    return ll_elementwise(l, IR_CONVERT, IR_I32, dtype, &sum);
}

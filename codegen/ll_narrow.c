/* Indices are written as i64 for every target. Where addresses have 32 bits only the low half of
 * one matters, and LLVM neither drops the rest from a loop nor turns such an index into a moving
 * pointer. So each sum, product and phi that leads to an address gets a twin of 32 bits, and what
 * is then unused is removed. */
#include "codegen/ll_internal.h"

#include "codegen/ll_module.h"

#include <llvm-c/Transforms/PassBuilder.h>

typedef struct narrower {
    ll *l;
    map twins;
} narrower;

static LLVMTypeRef element_type(ll_value x)
{
    return ll_lanes(x) == 1 ? LLVMTypeOf(x) : LLVMGetElementType(LLVMTypeOf(x));
}

static bool holds(ll *l, ll_value x, ir_dtype dtype)
{
    return element_type(x) == ll_type(l, dtype, 1);
}

/* The low half of these depends only on the low halves of their operands. */
static bool has_twin(ll_value x)
{
    LLVMOpcode code = LLVMIsAInstruction(x) ? LLVMGetInstructionOpcode(x) : LLVMRet;
    return code == LLVMAdd || code == LLVMSub || code == LLVMMul || code == LLVMPHI;
}

static ll_value low_half(narrower *n, ll_value x, ll_value user);

static void make_twin(narrower *n, ll_value x, void **twin)
{
    ll *l = n->l;
    if (!LLVMIsAPHINode(x)) {
        ll_value a = low_half(n, LLVMGetOperand(x, 0), x), b = low_half(n, LLVMGetOperand(x, 1), x);
        LLVMPositionBuilderBefore(l->builder, x);
        /* By way of a phi, the operands may have led back here. */
        if (!*twin)
            *twin = LLVMBuildBinOp(l->builder, LLVMGetInstructionOpcode(x), a, b, "");
        return;
    }
    LLVMPositionBuilderBefore(l->builder, x);
    *twin = LLVMBuildPhi(l->builder, ll_type(l, IR_I32, ll_lanes(x)), "");
    for (unsigned i = 0; i < LLVMCountIncoming(x); i++) {
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(x, i);
        ll_value value = low_half(n, LLVMGetIncomingValue(x, i), LLVMGetBasicBlockTerminator(from));
        LLVMAddIncoming(*twin, &value, &from, 1);
    }
}

/* Of an i64, for use by the instruction `user`. */
static ll_value low_half(narrower *n, ll_value x, ll_value user)
{
    ll *l = n->l;
    if (has_twin(x)) {
        void **slot = map_address_slot(&l->cx->arena, &n->twins, x);
        void **twin = *slot = *slot ? *slot : NEW(&l->cx->arena, void *);
        if (!*twin)
            make_twin(n, x, twin);
        return *twin;
    }
    if ((LLVMIsASExtInst(x) || LLVMIsAZExtInst(x)) && holds(l, LLVMGetOperand(x, 0), IR_I32))
        return LLVMGetOperand(x, 0);
    LLVMPositionBuilderBefore(l->builder, user);
    return LLVMBuildTrunc(l->builder, x, ll_type(l, IR_I32, ll_lanes(x)), "");
}

static void narrow_address(narrower *n, ll_value x)
{
    if (LLVMIsAGetElementPtrInst(x) && holds(n->l, LLVMGetOperand(x, 1), IR_I64))
        LLVMSetOperand(x, 1, low_half(n, LLVMGetOperand(x, 1), x));
}

static void narrow_truncation(narrower *n, ll_value x)
{
    ll_value wide = LLVMGetOperand(x, 0);
    if (holds(n->l, x, IR_I32) && holds(n->l, wide, IR_I64) && has_twin(wide))
        LLVMReplaceAllUsesWith(x, low_half(n, wide, x));
}

void ll_narrow_indices(ll *l)
{
    narrower n = {.l = l};
    for (ll_value f = LLVMGetFirstFunction(l->module); f; f = LLVMGetNextFunction(f))
        for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
            for (ll_value x = LLVMGetFirstInstruction(b); x; x = LLVMGetNextInstruction(x))
                (LLVMIsATruncInst(x) ? narrow_truncation : narrow_address)(&n, x);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMConsumeError(LLVMRunPasses(l->module, "adce", NULL, options));
    LLVMDisposePassBuilderOptions(options);
}

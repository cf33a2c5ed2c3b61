/* What the files that implement codegen/ll.h share. */
#ifndef CODEGEN_LL_INTERNAL_H
#define CODEGEN_LL_INTERNAL_H

#include "codegen/ll.h"

/* The declaration of an intrinsic, for the types on which it is overloaded. */
ll_value ll_intrinsic(ll *l, const char *name, int n_types, LLVMTypeRef *types);
LLVMAttributeRef ll_attribute(ll *l, const char *name, uint64_t value);
/* `element` itself for one lane. */
LLVMTypeRef ll_vector_type(LLVMTypeRef element, int lanes);
/* The constant that every lane of x holds, or NULL. */
ll_value ll_uniform_constant(ll_value x);
/* Whether a bool is known to have this value in every lane. */
bool ll_is_always(ll_value condition, bool value);

/* A primitive by its formula, on operands that have the same number of lanes. */
ll_value ll_formula(ll *l, ir_op op, ir_dtype from, ir_dtype to, const ll_value *operands);
/* IR_FMA or IR_SQRT on such operands, for a CPU without the instruction. */
ll_value ll_soft(ll *l, ir_op which, ir_dtype dtype, const ll_value *operands);
/* Makes a load or a store of an i32 atomic, as far as the CPU can. */
void ll_make_atomic(ll *l, ll_value access, LLVMAtomicOrdering ordering);

#endif

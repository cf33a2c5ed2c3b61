/* One kernel of a plan as an LLVM function. */
#ifndef CODEGEN_KERNEL_H
#define CODEGEN_KERNEL_H

#include "codegen/ll.h"
#include "passes/plan.h"

/* A kernel's frame is an array of pointers. */
enum {
    FRAME_STATUS,   /* an i32, which it sets to TG_ERROR_INDEX on an index out of range */
    FRAME_SYMBOLS,  /* an i64 for each of the context's symbols */
    FRAME_OPERANDS, /* and from here on, the start of each operand of the step */
};

/* void (void *const *frame, int64_t first, int64_t last, void *scratch): runs tasks [first, last).
 */
LLVMTypeRef kernel_function_type(ll *l);
/* Leaves l in the new function. */
ll_value emit_kernel(ll *l, const char *name, const struct kernel *k, const ir_cpu *cpu);

#endif

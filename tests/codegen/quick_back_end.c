/* LLVM's optimizing back end takes most of a trial's time, and none of tgcc's decisions
 * depend on it. So the linker sends trials through here, and most of them take the plain one. */
#include "tests/codegen/trial.h"

#include "tests/support/elements.h"

#include <llvm-c/TargetMachine.h>
#include <stdlib.h>
#include <string.h>

static bool is_quick;

void choose_back_end(uint64_t seed)
{
    const char *given = getenv("TGCC_OPTIMIZED");
    uint64_t period = given ? strtoull(given, NULL, 10) : 4, state = ~seed;
    is_quick = random_element(IR_U64, &state) % MAX(period, 1) != 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the names that --wrap uses */
typedef LLVMTargetMachineRef create_machine(LLVMTargetRef, const char *, const char *, const char *,
                                            LLVMCodeGenOptLevel, LLVMRelocMode, LLVMCodeModel);
create_machine __real_LLVMCreateTargetMachine, __wrap_LLVMCreateTargetMachine;

LLVMTargetMachineRef __wrap_LLVMCreateTargetMachine(LLVMTargetRef back_end, const char *triple,
                                                    const char *cpu, const char *features,
                                                    LLVMCodeGenOptLevel level,
                                                    LLVMRelocMode relocation, LLVMCodeModel model)
{
    return __real_LLVMCreateTargetMachine(back_end, triple, cpu, features,
                                          is_quick ? LLVMCodeGenLevelNone : level, relocation,
                                          model);
}

typedef void add_attribute(LLVMValueRef, const char *, const char *);
add_attribute __real_LLVMAddTargetDependentFunctionAttr, __wrap_LLVMAddTargetDependentFunctionAttr;

/* The plain back end spills every value, so the limit on a kernel's frame is not for it. */
void __wrap_LLVMAddTargetDependentFunctionAttr(LLVMValueRef function, const char *name,
                                               const char *value)
{
    if (!is_quick || strcmp(name, "warn-stack-size") != 0)
        __real_LLVMAddTargetDependentFunctionAttr(function, name, value);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The register that says how floats are rounded, and whether subnormals are flushed. */
#include "codegen/ll_internal.h"

#include "codegen/ll_module.h"

/* Every exception masked, and all else 0 as it is on ARM. */
enum { X86_IEEE_MODE = 0x1f80 };

static ll_value call(ll *l, const char *name, ll_value argument)
{
    return ll_call_declared(l, ll_intrinsic(l, name, 0, NULL), &argument);
}

/* x86 moves the register only to and from memory, which is what `saved` is for. */
static void save(ll *l, ll_value saved)
{
    if (l->cpu->arch == IR_ARCH_X86_64)
        call(l, "llvm.x86.sse.stmxcsr", saved);
    else if (l->cpu->arch == IR_ARCH_AARCH64)
        ll_set(l, saved, 0, call(l, "llvm.aarch64.get.fpcr", NULL));
    else
        ll_set(l, saved, 0, call(l, "llvm.arm.get.fpscr", NULL));
}

static void restore(ll *l, ll_value saved)
{
    if (l->cpu->arch == IR_ARCH_X86_64)
        call(l, "llvm.x86.sse.ldmxcsr", saved);
    else if (l->cpu->arch == IR_ARCH_AARCH64)
        call(l, "llvm.aarch64.set.fpcr", ll_get(l, saved, 0, 'l'));
    else
        call(l, "llvm.arm.set.fpscr", ll_get(l, saved, 0, 'i'));
}

ll_value ll_call_in_ieee_mode(ll *l, ll_value function, ll_value *arguments, ll_value words)
{
    if (l->cpu->fpu == IR_FPU_NONE)
        return ll_call_declared(l, function, arguments);
    ll_value callers = words, own = ll_offset(l, words, IR_I64, ll_int(l, 1));
    save(l, callers);
    ll_set(l, own, 0, ll_int(l, l->cpu->arch == IR_ARCH_X86_64 ? X86_IEEE_MODE : 0));
    restore(l, own);
    ll_value result = ll_call_declared(l, function, arguments);
    restore(l, callers);
    return result;
}

/* Compiles and runs bare functions. */
#include "tests/codegen/workbench.h"

#include "codegen/codegen.h"
#include "codegen/ll_module.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Object.h>
#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define MODULE_NAME "workbench"

static const ir_platform *platform_of(const ir_cpu *cpu)
{
    const ir_platform *platform = ir_platforms;
    while (platform->arch != cpu->arch)
        platform++;
    return platform;
}

bool workbench_covers(const ir_cpu *cpu)
{
    return ir_pointer_bytes(cpu->arch) == sizeof(void *) && !cpu->byte_dot;
}

workbench *workbench_create(const ir_cpu *cpu)
{
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
    const ir_platform *platform = platform_of(cpu);
    const char *triple = platform->llvm_triple;
    LLVMTargetRef back_end;
    assert_false(LLVMGetTargetFromTriple(triple, &back_end, NULL));
    workbench *w = calloc(1, sizeof *w);
    w->cpu = cpu;
    w->l = ll_create(&w->cx, MODULE_NAME, platform);
    w->machine = LLVMCreateTargetMachine(back_end, triple, "", "", LLVMCodeGenLevelDefault,
                                         LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMSetTarget(w->l->module, triple);
    return w;
}

void workbench_destroy(workbench *w)
{
    if (w->jit)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(w->jit));
    LLVMDisposeTargetMachine(w->machine);
    arena_free(&w->cx.arena);
    free(w);
}

static const char *function_name(workbench *w, int number)
{
    return arena_printf(&w->cx.arena, "f%d", number);
}

int workbench_begin(workbench *w)
{
    const char *name = function_name(w, w->functions);
    ll_export(ll_function(w->l, name, ll_signature(w->l, "vp"), w->cpu), false);
    return w->functions++;
}

ll_value workbench_argument(const workbench *w, int index)
{
    return ll_load_pointer(w->l, ll_parameter(w->l, 0), index);
}

static LLVMMemoryBufferRef compile(workbench *w, LLVMCodeGenFileType type)
{
    LLVMMemoryBufferRef buffer;
    char *message = NULL;
    assert_false(LLVMVerifyModule(w->l->module, LLVMPrintMessageAction, NULL));
    if (LLVMTargetMachineEmitToMemoryBuffer(w->machine, w->l->module, type, &message, &buffer))
        fail_msg("%s", message);
    return buffer;
}

static void assert_self_contained(const workbench *w, LLVMMemoryBufferRef object)
{
    LLVMBinaryRef binary = LLVMCreateBinary(object, w->l->context, NULL);
    LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
    LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(binary);
    for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol)) {
        LLVMMoveToContainingSection(section, symbol);
        if (LLVMObjectFileIsSectionIteratorAtEnd(binary, section) &&
            strcmp(LLVMGetSymbolName(symbol), MODULE_NAME) != 0)
            fail_msg("code for %s calls %s", w->cpu->name, LLVMGetSymbolName(symbol));
    }
    LLVMDisposeSymbolIterator(symbol);
    LLVMDisposeSectionIterator(section);
    LLVMDisposeBinary(binary);
}

bool workbench_load(workbench *w)
{
    LLVMMemoryBufferRef object = compile(w, LLVMObjectFile);
    assert_self_contained(w, object);
    if (!codegen_runs_here(&(ir_target){.triple = w->l->platform->triple}) ||
        (w->cpu->needs & ~tg_cpu_features())) {
        LLVMDisposeMemoryBuffer(object);
        return false;
    }
    assert_null(LLVMOrcCreateLLJIT(&w->jit, NULL));
    assert_null(LLVMOrcLLJITAddObjectFile(w->jit, LLVMOrcLLJITGetMainJITDylib(w->jit), object));
    return true;
}

workbench_function workbench_find(workbench *w, int number)
{
    LLVMOrcExecutorAddress address;
    assert_null(LLVMOrcLLJITLookup(w->jit, &address, function_name(w, number)));
    return (workbench_function)(uintptr_t)address;
}

const char *workbench_assembly(workbench *w)
{
    LLVMMemoryBufferRef buffer = compile(w, LLVMAssemblyFile);
    const char *text = arena_printf(&w->cx.arena, "%.*s", (int)LLVMGetBufferSize(buffer),
                                    LLVMGetBufferStart(buffer));
    LLVMDisposeMemoryBuffer(buffer);
    return text;
}

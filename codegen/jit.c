/* Runs a program in this process, by linking the same object that would go into a file. */
#include "codegen/object.h"

#include "codegen/custom.h"
#include "codegen/weights.h"
#include "ir/custom.h"
#include "runtime/abi.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <time.h>

static void dispose_error_text(void *text)
{
    LLVMDisposeErrorMessage(text);
}

static bool succeeded(ir_context *cx, LLVMErrorRef error)
{
    if (!error)
        return true;
    char *text = LLVMGetErrorMessage(error);
    arena_defer(&cx->arena, dispose_error_text, text);
    return ir_fail(cx, NULL, "cannot load the compiled model: %s", text);
}

/* The linker reports the cause of a failed look-up here, and would otherwise print it. */
static void keep_first_error(void *user, LLVMErrorRef error)
{
    LLVMErrorRef *first = user;
    if (*first)
        LLVMConsumeError(error);
    else
        *first = error;
}

typedef struct loader {
    LLVMOrcLLJITRef jit;
    LLVMErrorRef cause;
    arena object; /* until it is linked */
} loader;

static void dispose_loader(void *resource)
{
    loader *own = resource;
    if (own->jit)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(own->jit));
    LLVMConsumeError(own->cause);
    arena_free(&own->object);
}

static bool define_functions(const program *p, LLVMOrcLLJITRef jit)
{
    ir_context *cx = p->graph->cx;
    custom_calls calls = custom_functions(p);
    bool ok = true;
    for (int i = 0; i < calls.count; i++) {
        ir_function function = ir_find_function(cx, calls.at[i]);
        LLVMOrcCSymbolMapPair pair = {
            LLVMOrcLLJITMangleAndIntern(jit, calls.at[i]->attrs.custom.function),
            {(uintptr_t)function, {LLVMJITSymbolGenericFlagsExported, 0}}};
        LLVMErrorRef error = LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit),
                                                   LLVMOrcAbsoluteSymbols(&pair, 1));
        ok &= succeeded(cx, error) && function;
    }
    return ok;
}

static bool keep_weights_outside(compilation *c)
{
    const program *p = c->program;
    char *memory = arena_try(&p->graph->cx->arena, codegen_weights_size(p) + PLAN_ALIGNMENT);
    if (!memory)
        return ir_fail(p->graph->cx, NULL, "there is no memory for %zu MiB of weights",
                       p->weight_bytes >> 20);
    memory += -(uintptr_t)memory % PLAN_ALIGNMENT;
    codegen_write_weights(p, memory);
    c->own_weights = memory;
    return true;
}

const tg_model_info *codegen_load(const program *p, bool probes)
{
    ir_context *cx = p->graph->cx;
    if (!codegen_runs_here(p->target)) {
        ir_fail(cx, NULL, "code for %s cannot run on this machine; leave --target out",
                p->target->triple);
        return NULL;
    }
    compilation c = {.program = p, .name = "model", .product = CODEGEN_OBJECT, .probes = probes};
    bool outside = p->options.external_weights || p->weight_bytes > MAX_LINKED_WEIGHT_BYTES;
    if (outside && !keep_weights_outside(&c))
        return NULL;
    loader *own = NEW(&cx->arena, loader);
    arena_defer(&cx->arena, dispose_loader, own);
    codegen_bytes bytes;
    if (!compile_program(&c, &own->object, &bytes) ||
        !succeeded(cx, LLVMOrcCreateLLJIT(&own->jit, NULL)) || !define_functions(p, own->jit))
        return NULL;
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(own->jit),
                                            keep_first_error, (void *)&own->cause);

    LLVMMemoryBufferRef object =
        LLVMCreateMemoryBufferWithMemoryRange(bytes.data, bytes.size, "", false);
    LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(own->jit);
    LLVMOrcExecutorAddress info = 0;
    if (succeeded(cx, LLVMOrcLLJITAddObjectFile(own->jit, library, object)) &&
        succeeded(cx, LLVMOrcLLJITLookup(own->jit, &info, "model_info"))) {
        arena_free(&own->object);
        return (const tg_model_info *)(uintptr_t)info;
    }
    LLVMErrorRef cause = own->cause;
    own->cause = NULL;
    succeeded(cx, cause);
    return NULL;
}

typedef struct profile {
    struct timespec start;
    double seconds[];
} profile;

static void probe(void *data, int64_t step)
{
    profile *p = data;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (step == TGRT_PROBE_START)
        p->start = now;
    else
        p->seconds[step] += (double)(now.tv_sec - p->start.tv_sec) +
                            (double)(now.tv_nsec - p->start.tv_nsec) * 1e-9;
}

double *codegen_profile(const program *p, tg_context *context)
{
    size_t steps = (size_t)p->plans[context->variant].kernel_steps.count;
    profile *times = arena_alloc(&p->graph->cx->arena, sizeof *times + steps * sizeof(double));
    context->probe = probe;
    context->probe_data = times;
    return times->seconds;
}

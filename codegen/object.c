/* From a program to the bytes of a file. The IR is written as it should run, so LLVM's back end is
 * all that it goes through. */
#include "codegen/object.h"

#include "codegen/custom.h"
#include "codegen/unit.h"
#include "codegen/weights.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <pthread.h>
#include <string.h>

#ifdef NDEBUG
enum { VERIFY_MODULES = false };
#else
enum { VERIFY_MODULES = true };
#endif

#define REGISTER_BACK_END(name)                                                                    \
    (LLVMInitialize##name##TargetInfo(), LLVMInitialize##name##Target(),                           \
     LLVMInitialize##name##TargetMC(), LLVMInitialize##name##AsmPrinter())

static void register_back_ends(void)
{
    REGISTER_BACK_END(X86);
    REGISTER_BACK_END(AArch64);
    REGISTER_BACK_END(ARM);
}

static void dispose_message(void *message)
{
    LLVMDisposeMessage(message);
}

static void dispose_machine(void *machine)
{
    LLVMDisposeTargetMachine(machine);
}

static void dispose_buffer(void *buffer)
{
    LLVMDisposeMemoryBuffer(buffer);
}

codegen_bytes buffer_bytes(ir_context *cx, LLVMMemoryBufferRef buffer)
{
    arena_defer(&cx->arena, dispose_buffer, buffer);
    return (codegen_bytes){LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}

/* Takes the message over. */
static bool llvm_bug(ir_context *cx, char *message)
{
    arena_defer(&cx->arena, dispose_message, message);
    return ir_bug(cx, NULL, "LLVM: %s", message);
}

/* Left alone, LLVM would print a diagnostic and exit. This runs inside LLVM, which must not be
 * jumped out of, so it only keeps the first. */
static void keep_diagnostic(LLVMDiagnosticInfoRef info, void *user)
{
    char **first = user;
    if (!*first && LLVMGetDiagInfoSeverity(info) <= LLVMDSWarning)
        *first = LLVMGetDiagInfoDescription(info);
}

/* Sets the module's target too. Each function names its own CPU, so `cpu` is only what the file
 * says of itself. A Cortex-M has no loader, and keeps in flash what needs no relocation. */
static LLVMTargetMachineRef create_machine(ll *l, const ir_cpu *cpu)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_back_ends);

    char *triple = LLVMNormalizeTargetTriple(l->platform->llvm_triple), *message = NULL;
    arena_defer(&l->cx->arena, dispose_message, triple);
    LLVMTargetRef back_end;
    if (LLVMGetTargetFromTriple(triple, &back_end, &message)) {
        llvm_bug(l->cx, message);
        return NULL;
    }
    LLVMRelocMode relocation = cpu->arch == IR_ARCH_CORTEX_M ? LLVMRelocStatic : LLVMRelocPIC;
    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(back_end, triple, cpu->llvm_cpu, cpu->llvm_features,
                                LLVMCodeGenLevelDefault, relocation, LLVMCodeModelSmall);
    arena_defer(&l->cx->arena, dispose_machine, machine);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetModuleDataLayout(l->module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(l->module, triple);
    return machine;
}

static bool run_back_end(ll *l, LLVMTargetMachineRef machine, LLVMCodeGenFileType type,
                         codegen_bytes *out)
{
    ir_stage(l->cx, "generating machine code");
    LLVMMemoryBufferRef buffer = NULL;
    char *message = NULL, *diagnostic = NULL;
    LLVMContextSetDiagnosticHandler(l->context, keep_diagnostic, (void *)&diagnostic);
    bool failed = LLVMTargetMachineEmitToMemoryBuffer(machine, l->module, type, &message, &buffer);
    LLVMContextSetDiagnosticHandler(l->context, NULL, NULL);
    if (failed)
        llvm_bug(l->cx, message);
    else
        *out = buffer_bytes(l->cx, buffer);
    return diagnostic ? llvm_bug(l->cx, diagnostic) : !failed;
}

static bool verify_module(ll *l)
{
    char *message = NULL;
    if (LLVMVerifyModule(l->module, LLVMReturnStatusAction, &message))
        return llvm_bug(l->cx, message);
    LLVMDisposeMessage(message);
    return true;
}

static codegen_bytes print_module(ll *l)
{
    char *text = LLVMPrintModuleToString(l->module);
    arena_defer(&l->cx->arena, dispose_message, text);
    return (codegen_bytes){text, strlen(text)};
}

static bool links_weights(const compilation *c)
{
    return !c->weights_file && !c->own_weights;
}

static bool check_weight_bytes(const compilation *c)
{
    const program *p = c->program;
    size_t mib = p->weight_bytes >> 20;
    if (ir_pointer_bytes(p->target->cpus[0].arch) == sizeof(int32_t) &&
        codegen_weights_size(p) >= NARROW_SIZE_LIMIT)
        return ir_fail(p->graph->cx, NULL,
                       "the weights take %zu MiB, more than %s can address; narrow them with "
                       "--weights, or choose a 64-bit target",
                       mib, p->target->triple);
    return !links_weights(c) || p->weight_bytes <= MAX_LINKED_WEIGHT_BYTES ||
           ir_fail(p->graph->cx, NULL,
                   "the weights take %zu MiB, but a program can link only %zu; give "
                   "--external-weights",
                   mib, MAX_LINKED_WEIGHT_BYTES >> 20);
}

static bool is_text(codegen_product product)
{
    return product == CODEGEN_ASSEMBLY || product == CODEGEN_LLVM_IR;
}

static void write_module(ll *l, const compilation *c)
{
    unit u = {
        .l = l,
        .program = c->program,
        .name = c->name,
        .hidden = c->product != CODEGEN_SHARED_LIBRARY,
        .probes = c->probes,
    };
    if (c->weights_file)
        u.weights_header =
            ll_section(l, NULL, c->weights_file, sizeof(tgrt_weights_header), sizeof(int64_t));
    else if (c->own_weights)
        u.weights = ll_own_pointer(l, (const tgrt_weights_header *)c->own_weights + 1);
    else
        u.weights = declare_weights(l, c->program, is_text(c->product));
    emit_unit(&u);
    if (ll_pointer_bytes(l) == sizeof(int32_t))
        ll_narrow_indices(l);
}

/* An assembler takes only the instructions that the text announces. For 32-bit ARM LLVM announces
 * those of its machine, and for AArch64 none. */
static bool write_assembly(ll *l, LLVMTargetMachineRef machine, const ir_cpu *best,
                           codegen_bytes *out)
{
    static const char directive[] = "\t.arch armv8.2-a+dotprod\n";
    if (!run_back_end(l, machine, LLVMAssemblyFile, out))
        return false;
    if (best->needs & TG_CPU_ARM_DOTPROD) {
        size_t length = sizeof directive - 1;
        char *text = memcpy(arena_alloc(&l->cx->arena, length + out->size), directive, length);
        memcpy(text + length, out->data, out->size);
        *out = (codegen_bytes){text, length + out->size};
    }
    return true;
}

bool compile_program(const compilation *c, arena *storage, codegen_bytes *out)
{
    const program *p = c->program;
    ir_context *cx = p->graph->cx;
    if (!check_weight_bytes(c) || !custom_check_prefix(p, c->name))
        return false;
    int errors = cx->errors.count;
    ll *l = ll_create(cx, c->name, ir_find_platform(p->target->triple));
    l->exact = p->options.precision == PLAN_EXACT;
    const ir_cpu *best = &p->target->cpus[0];
    bool announces_best = c->product == CODEGEN_ASSEMBLY && best->arch == IR_ARCH_ARM;
    LLVMTargetMachineRef machine =
        create_machine(l, announces_best ? best : ir_baseline_cpu(p->target));
    if (!machine)
        return false;
    write_module(l, c);
    if (cx->errors.count > errors)
        return false;

    /* Unverified, since the IR is how one finds out why a module does not verify. */
    if (c->product == CODEGEN_LLVM_IR) {
        *out = print_module(l);
        return true;
    }
    if (VERIFY_MODULES && !verify_module(l))
        return false;
    if (c->product == CODEGEN_ASSEMBLY)
        return write_assembly(l, machine, best, out);
    return run_back_end(l, machine, LLVMObjectFile, out) &&
           (!links_weights(c) || insert_weights(l, p, storage, out));
}

bool codegen_emit(const program *p, const char *name, codegen_product product, const void *weights,
                  codegen_bytes *out)
{
    if (product == CODEGEN_HEADER) {
        *out = header_text(p, name);
        return true;
    }
    ir_context *cx = p->graph->cx;
    compilation c = {.program = p, .name = name, .product = product, .weights_file = weights};
    return compile_program(&c, &cx->arena, out) &&
           (product != CODEGEN_SHARED_LIBRARY || link_shared_library(cx, p->target, *out, out));
}

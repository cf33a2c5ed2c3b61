/* From a program to the bytes of a file. The IR is written as it should run, so LLVM's back end is
 * all that it goes through. */
#include "codegen/object.h"

#include "codegen/custom.h"
#include "codegen/unit.h"

#include <elf.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <pthread.h>
#include <string.h>

#define WEIGHTS_SECTION ".rodata.tg_weights"
/* Code reaches its data by 32-bit offsets; this leaves 128 MiB for the rest of the program. */
#define MAX_WEIGHT_BYTES ((size_t)1920 << 20)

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

/* Sets the module's target too. Each function names its own CPU. */
static LLVMTargetMachineRef create_machine(ll *l, const ir_target *target)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_back_ends);

    char *triple = LLVMNormalizeTargetTriple(target->triple), *message = NULL;
    arena_defer(&l->cx->arena, dispose_message, triple);
    LLVMTargetRef back_end;
    if (LLVMGetTargetFromTriple(triple, &back_end, &message)) {
        llvm_bug(l->cx, message);
        return NULL;
    }
    const ir_cpu *cpu = ir_baseline_cpu(target->cpus[0].arch);
    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(back_end, triple, cpu->llvm_cpu, cpu->llvm_features,
                                LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
    arena_defer(&l->cx->arena, dispose_machine, machine);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetModuleDataLayout(l->module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(l->module, triple);
    return machine;
}

/* LLVM takes seconds and several copies over large constants, so an object gets a stand-in, which
 * append_weights replaces. Text has to spell the weights out. */
static ll_value declare_weights(ll *l, const program *p, bool spelt_out)
{
    if (!spelt_out || !p->weight_bytes)
        return ll_section(l, WEIGHTS_SECTION, NULL, PLAN_ALIGNMENT, PLAN_ALIGNMENT);
    void *data = arena_alloc(&l->cx->arena, p->weight_bytes);
    plan_write_weights(p, data);
    return ll_section(l, WEIGHTS_SECTION, data, p->weight_bytes, PLAN_ALIGNMENT);
}

static Elf64_Shdr *find_section(char *object, const char *name)
{
    const Elf64_Ehdr *file = (const Elf64_Ehdr *)object;
    Elf64_Shdr *sections = (Elf64_Shdr *)(object + file->e_shoff);
    const char *names = object + sections[file->e_shstrndx].sh_offset;
    for (int i = 0; i < file->e_shnum; i++)
        if (strcmp(names + sections[i].sh_name, name) == 0)
            return &sections[i];
    return NULL;
}

/* Packs the weights straight into the end of the object, and moves their section there. */
static bool append_weights(const program *p, arena *storage, codegen_bytes *object)
{
    ir_context *cx = p->graph->cx;
    size_t offset = (object->size + PLAN_ALIGNMENT - 1) / PLAN_ALIGNMENT * PLAN_ALIGNMENT;
    char *whole = arena_try(storage, offset + p->weight_bytes);
    if (!whole)
        return ir_fail(cx, NULL, "there is no memory for %zu MiB of weights",
                       p->weight_bytes >> 20);
    Elf64_Shdr *section = find_section(memcpy(whole, object->data, object->size), WEIGHTS_SECTION);
    if (!section)
        return ir_bug(cx, NULL, "the object has no section for its weights");
    section->sh_offset = offset;
    section->sh_size = p->weight_bytes;
    plan_write_weights(p, whole + offset);
    *object = (codegen_bytes){whole, offset + p->weight_bytes};
    return true;
}

static bool run_back_end(ll *l, LLVMTargetMachineRef machine, LLVMCodeGenFileType type,
                         codegen_bytes *out)
{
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

bool compile_program(const program *p, const char *name, codegen_product product, bool probes,
                     arena *storage, codegen_bytes *out)
{
    ir_context *cx = p->graph->cx;
    if (p->weight_bytes > MAX_WEIGHT_BYTES)
        return ir_fail(cx, NULL,
                       "the weights take %zu MiB, but a program can link only %zu; split the model",
                       p->weight_bytes >> 20, MAX_WEIGHT_BYTES >> 20);
    if (!custom_check_prefix(p, name))
        return false;
    int errors = cx->errors.count;
    ll *l = ll_create(cx, name);
    l->exact = p->options.precision == PLAN_EXACT;
    LLVMTargetMachineRef machine = create_machine(l, p->target);
    if (!machine)
        return false;
    bool is_text = product == CODEGEN_ASSEMBLY || product == CODEGEN_LLVM_IR;
    emit_unit(&(unit){
        .l = l,
        .program = p,
        .name = name,
        .hidden = product != CODEGEN_SHARED_LIBRARY,
        .probes = probes,
        .weights = declare_weights(l, p, is_text),
    });
    if (cx->errors.count > errors)
        return false;

    /* Unverified, since the IR is how one finds out why a module does not verify. */
    if (product == CODEGEN_LLVM_IR) {
        *out = print_module(l);
        return true;
    }
    return (!VERIFY_MODULES || verify_module(l)) &&
           run_back_end(l, machine, is_text ? LLVMAssemblyFile : LLVMObjectFile, out) &&
           (is_text || append_weights(p, storage, out));
}

bool codegen_emit(const program *p, const char *name, codegen_product product, codegen_bytes *out)
{
    if (product == CODEGEN_HEADER) {
        *out = header_text(p, name);
        return true;
    }
    ir_context *cx = p->graph->cx;
    return compile_program(p, name, product, false, &cx->arena, out) &&
           (product != CODEGEN_SHARED_LIBRARY || link_shared_library(cx, p->target, *out, out));
}

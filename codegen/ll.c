/* Modules, functions, types, constants and lanes. */
#include "codegen/ll_internal.h"

#include <string.h>

static void dispose(void *resource)
{
    ll *l = resource;
    LLVMDisposeBuilder(l->builder);
    LLVMContextDispose(l->context); /* and with it the module */
}

ll *ll_create(ir_context *cx, const char *name, const ir_platform *platform)
{
    ll *l = NEW(&cx->arena, ll);
    l->cx = cx;
    l->platform = platform;
    l->context = LLVMContextCreate();
    l->module = LLVMModuleCreateWithNameInContext(name, l->context);
    l->builder = LLVMCreateBuilderInContext(l->context);
    arena_defer(&cx->arena, dispose, l);
    return l;
}

LLVMAttributeRef ll_attribute(ll *l, const char *name, uint64_t value)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    return LLVMCreateEnumAttribute(l->context, kind, value);
}

/* What lets a debugger or a profiler walk the stack, where the platform's ABI insists on it. */
static void allow_backtraces(ll *l, ll_value f)
{
    enum { AT_EVERY_INSTRUCTION = 2 };
    if (l->platform->format == IR_COFF)
        LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex,
                                ll_attribute(l, "uwtable", AT_EVERY_INSTRUCTION));
    if (l->platform->format == IR_MACH_O)
        LLVMAddTargetDependentFunctionAttr(f, "frame-pointer", "non-leaf");
}

ll_value ll_function(ll *l, const char *name, LLVMTypeRef type, const ir_cpu *cpu)
{
    ll_value f = LLVMAddFunction(l->module, name, type);
    const char *vector_bits = arena_printf(&l->cx->arena, "%d", 8 * cpu->vector_bytes);
    LLVMSetLinkage(f, LLVMInternalLinkage);
    LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, ll_attribute(l, "nounwind", 0));
    LLVMAddTargetDependentFunctionAttr(f, "target-cpu", cpu->llvm_cpu);
    if (cpu->llvm_tuning)
        LLVMAddTargetDependentFunctionAttr(f, "tune-cpu", cpu->llvm_tuning);
    allow_backtraces(l, f);
    /* Single loads beat x86's gather instruction on AMD, and on Intel with current microcode. */
    const char *own = cpu->llvm_features;
    const char *features =
        cpu->arch != IR_ARCH_X86_64
            ? own
            : arena_printf(&l->cx->arena, "+prefer-no-gather%s%s", *own ? "," : "", own);
    LLVMAddTargetDependentFunctionAttr(f, "target-features", features);
    /* Without these two, LLVM splits each 512-bit vector in half. */
    LLVMAddTargetDependentFunctionAttr(f, "prefer-vector-width", vector_bits);
    LLVMAddTargetDependentFunctionAttr(f, "min-legal-vector-width", vector_bits);
    enum { STACK_ALIGNMENT = 16 };
    /* Otherwise it spills wide vectors across cache lines. */
    if (cpu->vector_bytes > STACK_ALIGNMENT)
        LLVMAddTargetDependentFunctionAttr(f, "stackrealign", "");
    LLVMPositionBuilderAtEnd(l->builder, LLVMAppendBasicBlockInContext(l->context, f, ""));
    l->function = f;
    l->cpu = cpu;
    return f;
}

ll_value ll_call(ll *l, LLVMTypeRef type, ll_value callee, ll_value *arguments)
{
    return LLVMBuildCall2(l->builder, type, callee, arguments, LLVMCountParamTypes(type), "");
}

ll_value ll_call_declared(ll *l, ll_value function, ll_value *arguments)
{
    return ll_call(l, LLVMGlobalGetValueType(function), function, arguments);
}

ll_value ll_intrinsic(ll *l, const char *name, int n_types, LLVMTypeRef *types)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    return LLVMGetIntrinsicDeclaration(l->module, id, types, (size_t)n_types);
}

void ll_return(ll *l, ll_value result)
{
    if (result)
        LLVMBuildRet(l->builder, result);
    else
        LLVMBuildRetVoid(l->builder);
}

LLVMTypeRef ll_vector_type(LLVMTypeRef element, int lanes)
{
    return lanes == 1 ? element : LLVMVectorType(element, (unsigned)lanes);
}

static LLVMTypeRef bits_type(ll *l, ir_dtype dtype)
{
    unsigned width = dtype == IR_BOOL ? 1 : 8 * (unsigned)ir_dtypes[dtype].size;
    return LLVMIntTypeInContext(l->context, width);
}

LLVMTypeRef ll_type(ll *l, ir_dtype dtype, int lanes)
{
    switch (dtype) {
    case IR_F32: return ll_vector_type(LLVMFloatTypeInContext(l->context), lanes);
    case IR_F64: return ll_vector_type(LLVMDoubleTypeInContext(l->context), lanes);
    default: return ll_vector_type(bits_type(l, dtype), lanes);
    }
}

LLVMTypeRef ll_pointer_type(ll *l)
{
    return LLVMPointerTypeInContext(l->context, 0);
}

int ll_pointer_bytes(const ll *l)
{
    return ir_pointer_bytes(l->platform->arch);
}

int ll_lanes(ll_value x)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 1;
}

ll_value ll_constant(ll *l, ir_dtype dtype, ir_bits bits)
{
    ll_value integer = LLVMConstInt(bits_type(l, dtype), dtype == IR_BOOL ? bits != 0 : bits, 0);
    return LLVMConstBitCast(integer, ll_type(l, dtype, 1));
}

ll_value ll_int(ll *l, int64_t value)
{
    return ll_constant(l, IR_I64, (ir_bits)value);
}

ll_value ll_uniform_constant(ll_value x)
{
    if (!LLVMIsConstant(x))
        return NULL;
    int lanes = ll_lanes(x);
    ll_value first = lanes == 1 ? x : LLVMGetAggregateElement(x, 0);
    for (int i = 1; i < lanes; i++)
        if (LLVMGetAggregateElement(x, (unsigned)i) != first)
            return NULL;
    return first && (LLVMIsAConstantInt(first) || LLVMIsAConstantFP(first)) ? first : NULL;
}

bool ll_is_always(ll_value condition, bool value)
{
    ll_value constant = ll_uniform_constant(condition);
    return constant && (LLVMConstIntGetZExtValue(constant) != 0) == value;
}

ll_value ll_lane_numbers(ll *l, ir_dtype dtype, int lanes)
{
    ll_value *numbers = NEW_ARRAY(&l->cx->arena, ll_value, lanes);
    for (int i = 0; i < lanes; i++)
        numbers[i] = ll_constant(l, dtype, ir_bits_from_int(dtype, i));
    return lanes == 1 ? numbers[0] : LLVMConstVector(numbers, (unsigned)lanes);
}

/* A scalar becomes a vector of one lane. */
static ll_value as_vector(ll *l, ll_value x)
{
    if (ll_lanes(x) > 1)
        return x;
    ll_value empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(x), 1));
    return LLVMBuildInsertElement(l->builder, empty, x, ll_int(l, 0), "");
}

ll_value ll_splat(ll *l, ll_value x, int lanes)
{
    const int *first_lane = NEW_ARRAY(&l->cx->arena, int, lanes);
    return lanes == 1 || ll_lanes(x) > 1 ? x : ll_shuffle(l, x, NULL, lanes, first_lane);
}

ll_value ll_extract(ll *l, ll_value x, int lane)
{
    return ll_lanes(x) == 1 ? x : LLVMBuildExtractElement(l->builder, x, ll_int(l, lane), "");
}

ll_value ll_shuffle(ll *l, ll_value x, ll_value y, int lanes, const int *picks)
{
    if (lanes == 1)
        return picks[0] < ll_lanes(x) ? ll_extract(l, x, picks[0])
                                      : ll_extract(l, y, picks[0] - ll_lanes(x));
    ll_value *mask = NEW_ARRAY(&l->cx->arena, ll_value, lanes);
    for (int i = 0; i < lanes; i++)
        mask[i] = ll_constant(l, IR_I32, (ir_bits)picks[i]);
    ll_value first = as_vector(l, x);
    ll_value second = y ? as_vector(l, y) : LLVMGetPoison(LLVMTypeOf(first));
    return LLVMBuildShuffleVector(l->builder, first, second, LLVMConstVector(mask, (unsigned)lanes),
                                  "");
}

ll_value ll_any(ll *l, ll_value x)
{
    if (ll_lanes(x) == 1)
        return x;
    LLVMTypeRef type = LLVMIntTypeInContext(l->context, (unsigned)ll_lanes(x));
    ll_value bits = LLVMBuildBitCast(l->builder, x, type, "");
    return LLVMBuildICmp(l->builder, LLVMIntNE, bits, LLVMConstNull(type), "");
}

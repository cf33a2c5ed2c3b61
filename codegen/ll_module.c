/* Thin wrappers of LLVM-C for the code around the kernels. */
#include "codegen/ll_module.h"

#include "codegen/ll_internal.h"

#include <string.h>

static LLVMTypeRef letter_type(ll *l, char letter)
{
    switch (letter) {
    case 'p': return ll_pointer_type(l);
    case 'i': return ll_type(l, IR_I32, 1);
    case 'l': return ll_type(l, IR_I64, 1);
    case 'z': return LLVMIntTypeInContext(l->context, 8 * (unsigned)ll_pointer_bytes(l));
    default: return LLVMVoidTypeInContext(l->context);
    }
}

static LLVMTypeRef function_type(ll *l, const char *letters, bool variadic)
{
    size_t count = strlen(letters);
    LLVMTypeRef *types = NEW_ARRAY(&l->cx->arena, LLVMTypeRef, count);
    for (size_t i = 0; i < count; i++)
        types[i] = letter_type(l, letters[i]);
    return LLVMFunctionType(types[0], types + 1, (unsigned)count - 1, variadic);
}

LLVMTypeRef ll_signature(ll *l, const char *letters)
{
    return function_type(l, letters, false);
}

LLVMTypeRef ll_open_signature(ll *l, const char *letters)
{
    return function_type(l, letters, true);
}

/* A va_list begins with their address, but in System V's for x86-64 two counts come before it. */
ll_value ll_further_pointers(ll *l)
{
    enum { VA_LIST_WORDS = 4 };
    static const char name[] = "llvm.va_start";
    ll_value list = ll_stack(l, VA_LIST_WORDS);
    int n_types = LLVMIntrinsicIsOverloaded(LLVMLookupIntrinsicID(name, strlen(name)));
    ll_call_declared(l, ll_intrinsic(l, name, n_types, &(LLVMTypeRef){ll_pointer_type(l)}), &list);
    bool counts = l->platform->arch == IR_ARCH_X86_64 && l->platform->format != IR_COFF;
    return ll_get(l, list, counts ? 2 * sizeof(int32_t) : 0, 'p');
}

void ll_compile_hastily(ll *l)
{
    LLVMAddAttributeAtIndex(l->function, LLVMAttributeFunctionIndex, ll_attribute(l, "optnone", 0));
    LLVMAddAttributeAtIndex(l->function, LLVMAttributeFunctionIndex,
                            ll_attribute(l, "noinline", 0));
}

ll_bookmark ll_pause(ll *l)
{
    return (ll_bookmark){l->function, l->cpu, LLVMGetInsertBlock(l->builder)};
}

void ll_resume(ll *l, ll_bookmark place)
{
    l->function = place.function;
    l->cpu = place.cpu;
    LLVMPositionBuilderAtEnd(l->builder, place.block);
}

ll_value ll_parameter(ll *l, int index)
{
    return LLVMGetParam(l->function, (unsigned)index);
}

ll_value ll_size_parameter(ll *l, int index)
{
    return LLVMBuildZExtOrBitCast(l->builder, ll_parameter(l, index), ll_type(l, IR_U64, 1), "");
}

void ll_export(ll_value global, bool hidden)
{
    LLVMSetLinkage(global, LLVMExternalLinkage);
    LLVMSetVisibility(global, hidden ? LLVMHiddenVisibility : LLVMDefaultVisibility);
}

ll_value ll_import(ll *l, const char *name, const char *signature)
{
    ll_value known = LLVMGetNamedFunction(l->module, name);
    return known ? known : LLVMAddFunction(l->module, name, ll_signature(l, signature));
}

static ll_value constant_global(ll *l, const char *name, ll_value contents, int alignment)
{
    ll_value global = LLVMAddGlobal(l->module, LLVMTypeOf(contents), name ? name : "");
    LLVMSetInitializer(global, contents);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    LLVMSetAlignment(global, (unsigned)alignment);
    return global;
}

ll_value ll_string(ll *l, const char *text)
{
    ll_value bytes = LLVMConstStringInContext(l->context, text, (unsigned)strlen(text), false);
    return constant_global(l, NULL, bytes, 1);
}

ll_value ll_struct(ll *l, int count, ll_value *fields)
{
    return LLVMConstStructInContext(l->context, fields, (unsigned)count, false);
}

ll_value ll_record(ll *l, const char *name, int count, ll_value *fields)
{
    return constant_global(l, name, ll_struct(l, count, fields), sizeof(int64_t));
}

ll_value ll_section(ll *l, const char *section, const void *data, size_t size, int alignment)
{
    ll_value bytes = data ? LLVMConstStringInContext(l->context, data, (unsigned)size, true)
                          : LLVMConstNull(LLVMArrayType2(ll_type(l, IR_U8, 1), size));
    ll_value global = constant_global(l, "model.weights", bytes, alignment);
    if (section)
        LLVMSetSection(global, section);
    return global;
}

ll_value ll_int32(ll *l, int32_t value)
{
    return ll_constant(l, IR_I32, (uint32_t)value);
}

ll_value ll_null(ll *l)
{
    return LLVMConstPointerNull(ll_pointer_type(l));
}

ll_value ll_address(ll *l, ll_value pointer)
{
    return LLVMBuildPtrToInt(l->builder, pointer, ll_type(l, IR_I64, 1), "");
}

ll_value ll_own_pointer(ll *l, const void *memory)
{
    return LLVMConstIntToPtr(ll_constant(l, IR_U64, (uintptr_t)memory), ll_pointer_type(l));
}

ll_value ll_is_null(ll *l, ll_value pointer)
{
    return LLVMBuildIsNull(l->builder, pointer, "");
}

static ll_value field_address(ll *l, ll_value record, size_t offset)
{
    return ll_offset(l, record, IR_U8, ll_int(l, (int64_t)offset));
}

ll_value ll_get(ll *l, ll_value record, size_t offset, char letter)
{
    return LLVMBuildLoad2(l->builder, letter_type(l, letter), field_address(l, record, offset), "");
}

void ll_set(ll *l, ll_value record, size_t offset, ll_value x)
{
    LLVMBuildStore(l->builder, x, field_address(l, record, offset));
}

void ll_zero(ll *l, ll_value address, int64_t size)
{
    LLVMBuildMemSet(l->builder, address, ll_constant(l, IR_U8, 0), ll_int(l, size), 1);
}

void ll_move(ll *l, ll_value to, ll_value from, int64_t size)
{
    LLVMBuildMemCpy(l->builder, to, 1, from, 1, ll_int(l, size));
}

void ll_copy(ll *l, ll_value address, const void *data, int64_t size)
{
    ll_value bytes = LLVMConstStringInContext(l->context, data, (unsigned)size, true);
    ll_move(l, address, constant_global(l, NULL, bytes, 1), size);
}

ll_value ll_stack(ll *l, int count)
{
    LLVMTypeRef type = LLVMArrayType2(ll_type(l, IR_I64, 1), (uint64_t)count);
    return LLVMBuildAlloca(l->builder, type, "");
}

/* Without an exchange, this still refuses a call that interrupts another. */
static ll_value load_and_set(ll *l, ll_value address)
{
    ll_value before = ll_get(l, address, 0, 'i');
    ll_make_atomic(l, before, LLVMAtomicOrderingAcquire);
    ll_store_shared(l, address, 1);
    return before;
}

ll_value ll_try_lock(ll *l, ll_value address)
{
    ll_value before = l->cpu->lacks_atomics
                          ? load_and_set(l, address)
                          : LLVMBuildAtomicRMW(l->builder, LLVMAtomicRMWBinOpXchg, address,
                                               ll_int32(l, 1), LLVMAtomicOrderingAcquire, false);
    return LLVMBuildIsNotNull(l->builder, before, "");
}

void ll_unlock(ll *l, ll_value address)
{
    ll_value store = LLVMBuildStore(l->builder, ll_int32(l, 0), address);
    ll_make_atomic(l, store, LLVMAtomicOrderingRelease);
}

/* What follows goes into a block that nothing reaches, which LLVM drops. */
void ll_leave(ll *l, ll_value result)
{
    ll_return(l, result);
    LLVMPositionBuilderAtEnd(l->builder,
                             LLVMAppendBasicBlockInContext(l->context, l->function, ""));
}

void ll_leave_if(ll *l, ll_value condition, ll_value result)
{
    ll_branch branch = ll_if_begin(l, condition, LL_RARELY, 0, NULL);
    ll_leave(l, result);
    ll_if_end(l, &branch);
}

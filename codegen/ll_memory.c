/* Addresses, loads and stores: plain, masked, gathered and scattered. */
#include "codegen/ll_internal.h"

static LLVMTypeRef stored_type(ll *l, ir_dtype dtype, int lanes)
{
    return ll_type(l, dtype == IR_BOOL ? IR_U8 : dtype, lanes);
}

ll_value ll_offset(ll *l, ll_value pointer, ir_dtype dtype, ll_value elements)
{
    if (ll_lanes(elements) == 1 && LLVMIsNull(elements))
        return pointer;
    return LLVMBuildGEP2(l->builder, stored_type(l, dtype, 1), pointer, &elements, 1, "");
}

static ll_value aligned(ll_value access, ir_dtype dtype)
{
    LLVMSetAlignment(access, (unsigned)ir_dtypes[dtype].size);
    return access;
}

/* The four masked intrinsics take ([stored value,] address, [alignment,] mask [, value of the lanes
 * that are off]). From LLVM 22 on, the alignment is an attribute of the address instead. */
static ll_value masked_access(ll *l, const char *name, ll_value stored, ll_value address,
                              ir_dtype dtype, int lanes, ll_value mask)
{
    LLVMTypeRef types[] = {stored_type(l, dtype, lanes), LLVMTypeOf(address)};
    ll_value function = ll_intrinsic(l, name, COUNT_OF(types), types);
    ir_bits alignment = (ir_bits)ir_dtypes[dtype].size;
    ll_value arguments[4];
    bool takes_alignment = LLVMCountParams(function) == COUNT_OF(arguments);
    unsigned count = 0;
    if (stored)
        arguments[count++] = stored;
    arguments[count++] = address;
    LLVMAttributeIndex address_index = count; /* parameters count from 1 */
    if (takes_alignment)
        arguments[count++] = ll_constant(l, IR_I32, alignment);
    arguments[count++] = ll_splat(l, mask ? mask : ll_constant(l, IR_BOOL, true), lanes);
    if (!stored)
        arguments[count] = LLVMConstNull(types[0]);
    ll_value call = ll_call_declared(l, function, arguments);
    if (!takes_alignment)
        LLVMAddCallSiteAttribute(call, address_index, ll_attribute(l, "align", alignment));
    return call;
}

static ll_value load_stored(ll *l, ll_value address, ir_dtype dtype, int lanes, ll_value mask)
{
    LLVMTypeRef type = stored_type(l, dtype, lanes);
    if (mask && ll_is_always(mask, false))
        return LLVMConstNull(type);
    if (ll_lanes(address) > 1)
        return masked_access(l, "llvm.masked.gather", NULL, address, dtype, lanes, mask);
    if (!mask || ll_is_always(mask, true))
        return aligned(LLVMBuildLoad2(l->builder, type, address, ""), dtype);
    if (lanes > 1)
        return masked_access(l, "llvm.masked.load", NULL, address, dtype, lanes, mask);
    ll_value x = LLVMConstNull(type);
    ll_branch branch = ll_if_begin(l, mask, LL_EITHER_WAY, 1, &x);
    x = load_stored(l, address, dtype, 1, NULL);
    ll_if_end(l, &branch);
    return x;
}

ll_value ll_load(ll *l, ll_value address, ir_dtype dtype, int lanes, ll_value mask)
{
    ll_value x = load_stored(l, address, dtype, lanes, mask);
    return dtype == IR_BOOL ? ll_convert(l, IR_U8, IR_BOOL, x) : x;
}

void ll_store(ll *l, ll_value address, ir_dtype dtype, ll_value x, ll_value mask)
{
    if (mask && ll_is_always(mask, false))
        return;
    int lanes = MAX(ll_lanes(address), ll_lanes(mask && ll_lanes(x) == 1 ? mask : x));
    ll_value stored = dtype == IR_BOOL ? ll_convert(l, IR_BOOL, IR_U8, x) : x;
    stored = ll_splat(l, stored, lanes);
    if (ll_lanes(address) > 1) {
        masked_access(l, "llvm.masked.scatter", stored, address, dtype, lanes, mask);
    } else if (!mask || ll_is_always(mask, true)) {
        aligned(LLVMBuildStore(l->builder, stored, address), dtype);
    } else if (lanes > 1) {
        masked_access(l, "llvm.masked.store", stored, address, dtype, lanes, mask);
    } else {
        ll_branch branch = ll_if_begin(l, mask, LL_EITHER_WAY, 0, NULL);
        aligned(LLVMBuildStore(l->builder, stored, address), dtype);
        ll_if_end(l, &branch);
    }
}

ll_value ll_load_pointer(ll *l, ll_value array, int index)
{
    ll_value offset = ll_int(l, index);
    ll_value address = LLVMBuildGEP2(l->builder, ll_pointer_type(l), array, &offset, 1, "");
    return LLVMBuildLoad2(l->builder, ll_pointer_type(l), address, "");
}

/* A CPU without atomics has one core, on which an aligned word is never seen half written. */
void ll_make_atomic(ll *l, ll_value access, LLVMAtomicOrdering ordering)
{
    if (l->cpu->lacks_atomics)
        LLVMSetVolatile(access, true);
    else
        LLVMSetOrdering(access, ordering);
}

void ll_store_shared(ll *l, ll_value address, int32_t value)
{
    ll_value store = LLVMBuildStore(l->builder, ll_constant(l, IR_I32, (uint32_t)value), address);
    ll_make_atomic(l, aligned(store, IR_I32), LLVMAtomicOrderingMonotonic);
}

void ll_prefetch(ll *l, ll_value address)
{
    enum { FOR_READING = 0, LOCALITY_OF_L2 = 2, DATA_CACHE = 1 };
    LLVMTypeRef type = ll_pointer_type(l);
    ll_value arguments[] = {
        address,
        ll_constant(l, IR_I32, FOR_READING),
        ll_constant(l, IR_I32, LOCALITY_OF_L2),
        ll_constant(l, IR_I32, DATA_CACHE),
    };
    ll_call_declared(l, ll_intrinsic(l, "llvm.prefetch", 1, &type), arguments);
}

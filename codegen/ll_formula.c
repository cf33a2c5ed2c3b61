/* The machine on which the formulas of ir/formula.h turn into instructions. */
#include "codegen/ll_internal.h"

#include "ir/formula.h"
#include "ir/scalar.h"

#include <tgcc/runtime.h>

typedef struct emitter {
    ir_machine base;
    ll *l;
    int lanes; /* of every term */
} emitter;

static const emitter *emitter_of(ir_term x)
{
    return (const emitter *)x.machine;
}

static ir_term wrap(const emitter *e, ir_dtype dtype, ll_value x)
{
    return (ir_term){.machine = &e->base, .dtype = dtype, .handle = x};
}

static ir_term constant(const ir_machine *m, ir_dtype dtype, ir_bits bits)
{
    const emitter *e = (const emitter *)m;
    return wrap(e, dtype, ll_splat(e->l, ll_constant(e->l, dtype, bits), e->lanes));
}

static ir_term apply(ir_op op, ir_dtype to, const ir_term *operands)
{
    const emitter *e = emitter_of(operands[0]);
    int arity = ir_ops[op].arity;
    ll_value x[IR_MAX_ARITY];
    for (int i = 0; i < arity; i++)
        x[i] = operands[i].handle;
    return wrap(e, to, ll_elementwise(e->l, op, operands[arity - 1].dtype, to, x));
}

/* LLVM interns constants, so a table that is in the module already is a user of the same one. */
static ll_value table_address(ll *l, const uint64_t *table, int count)
{
    ll_value *entries = NEW_ARRAY(&l->cx->arena, ll_value, count);
    for (int i = 0; i < count; i++)
        entries[i] = ll_constant(l, IR_U64, table[i]);
    ll_value data = LLVMConstArray2(ll_type(l, IR_U64, 1), entries, (uint64_t)count);
    for (ll_value g = LLVMGetFirstGlobal(l->module); g; g = LLVMGetNextGlobal(g))
        if (LLVMGetInitializer(g) == data)
            return g;
    ll_value global = LLVMAddGlobal(l->module, LLVMTypeOf(data), "formula.table");
    LLVMSetInitializer(global, data);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

static ir_term look_up(const uint64_t *table, int count, ir_term index)
{
    const emitter *e = emitter_of(index);
    ll_value address = ll_offset(e->l, table_address(e->l, table, count), IR_U64, index.handle);
    return wrap(e, IR_U64, ll_load(e->l, address, IR_U64, e->lanes, NULL));
}

static void repeat(ir_loop_body body, int count, ir_term *carried)
{
    ll *l = emitter_of(carried[0])->l;
    ll_value values[IR_MAX_CARRIED] = {0};
    for (int i = 0; i < count; i++)
        values[i] = carried[i].handle;
    ll_branch branch = ll_if_begin(l, ll_any(l, values[0]), LL_RARELY, count, values);
    ll_cycle cycle = ll_cycle_begin(l, count, values);
    for (int i = 0; i < count; i++)
        carried[i].handle = values[i];
    body(carried);
    for (int i = 0; i < count; i++)
        values[i] = carried[i].handle;
    ll_cycle_end(l, &cycle, ll_any(l, values[0]));
    ll_if_end(l, &branch);
    for (int i = 0; i < count; i++)
        carried[i].handle = values[i];
}

/* AVX-512's vscalef, which no portable intrinsic reaches on LLVM 18. */
static bool scale(ir_term *x, ir_term k)
{
    enum { AVX512_BYTES = 64, CURRENT_ROUNDING = 4 };
    const emitter *e = emitter_of(k);
    ll *l = e->l;
    bool has_registers = l->cpu->needs & TG_CPU_X86_64_V4 && l->cpu->vector_bytes == AVX512_BYTES;
    if (!has_registers || e->lanes * ir_dtypes[k.dtype].size != AVX512_BYTES)
        return false;
    bool single = k.dtype == IR_F32;
    const char *name =
        single ? "llvm.x86.avx512.mask.scalef.ps.512" : "llvm.x86.avx512.mask.scalef.pd.512";
    ll_value all_lanes = LLVMConstAllOnes(ll_type(l, single ? IR_U16 : IR_U8, 1));
    ll_value arguments[] = {x->handle, k.handle, x->handle, all_lanes,
                            ll_constant(l, IR_I32, CURRENT_ROUNDING)};
    x->handle = ll_call_declared(l, ll_intrinsic(l, name, 0, NULL), arguments);
    return true;
}

ll_value ll_formula(ll *l, ir_op op, ir_dtype from, ir_dtype to, const ll_value *operands)
{
    emitter e = {{constant, apply, look_up, repeat, scale}, l, ll_lanes(operands[0])};
    ir_term terms[IR_MAX_ARITY];
    for (int i = 0; i < ir_ops[op].arity; i++)
        terms[i] = wrap(&e, from, operands[i]);
    return ir_formula(op, to, terms).handle;
}

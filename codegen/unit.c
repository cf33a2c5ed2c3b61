/* The order in which a module is written, and the helpers that its parts share. */
#include "codegen/unit.h"

/* LLVM's scheduler takes time quadratic in the stores of one block. There is one for each extent in
 * some functions, and for each symbol in others. */
enum { MOST_STORES = 64 };

void emit_unit(unit *u)
{
    emit_tensor_table(u);
    emit_sizes(u);
    emit_reset(u);
    emit_bodies(u);
    emit_entries(u);
    emit_info(u);
    emit_init(u);
}

ll_value unit_function_of_type(unit *u, const char *suffix, LLVMTypeRef type)
{
    const char *name = arena_printf(&u->l->cx->arena, "%s%s", u->name, suffix);
    ll_value function = ll_function(u->l, name, type, ir_baseline_cpu(u->program->target));
    if (u->l->cx->symbols.count > MOST_STORES)
        ll_compile_hastily(u->l);
    return function;
}

ll_value unit_function(unit *u, const char *suffix, const char *signature)
{
    return unit_function_of_type(u, suffix, ll_signature(u->l, signature));
}

typedef struct symbol_source {
    ll *l;
    ll_value dims;
} symbol_source;

static ll_value load_symbol(dim symbol, void *user)
{
    const symbol_source *source = user;
    return ll_get(source->l, source->dims, WORD(symbol->slot), 'l');
}

ll_dim_scope unit_scope(unit *u, ll_value dims)
{
    arena *a = &u->l->cx->arena;
    symbol_source *source = NEW(a, symbol_source);
    *source = (symbol_source){u->l, dims};
    return (ll_dim_scope){.atom = load_symbol, .user = source, .known = NEW(a, map)};
}

/* Many go to functions of their own. */
void store_dims(unit *u, ll_value words, dim_sequence values, ll_value dims)
{
    ll *l = u->l;
    if (values.count <= MOST_STORES) {
        ll_dim_scope scope = unit_scope(u, dims);
        for (int i = 0; i < values.count; i++)
            ll_set(l, words, WORD(i), ll_dim(l, values.at[i], &scope));
        return;
    }
    int length = MAX(MOST_STORES, values.count / MOST_STORES + 1);
    for (int first = 0; first < values.count; first += length) {
        ll_bookmark caller = ll_pause(l);
        ll_value part = unit_function(u, ".store", "vpp");
        ll_compile_hastily(l);
        dim_sequence own = {values.at + first, MIN(length, values.count - first)};
        store_dims(u, ll_parameter(l, 0), own, ll_parameter(l, 1));
        ll_return(l, NULL);
        ll_resume(l, caller);
        ll_call_declared(l, part,
                         (ll_value[]){ll_offset(l, words, IR_I64, ll_int(l, first)), dims});
    }
}

ll_value guard_fails(unit *u, const ir_guard *guard, const ll_dim_scope *scope)
{
    return ll_binary(u->l, IR_LT, IR_I64, ll_dim(u->l, guard->nonnegative, scope), ll_int(u->l, 0));
}

ll_value detail_text(unit *u, const ir_origin *origin, const char *message)
{
    ir_error error = {.message = message};
    if (origin)
        error.origin = (ir_origin){.node = origin->node, .op = origin->op};
    return ll_string(u->l, ir_error_text(u->l->cx, &error));
}

ll_value is_failure(ll *l, ll_value status)
{
    return ll_not(l, ll_binary(l, IR_EQ, IR_I32, status, ll_int32(l, TG_OK)));
}

void fail_call(unit *u, tg_status status, ll_value detail)
{
    CONTEXT_SET(u->l, detail, detail);
    ll_leave(u->l, ll_int32(u->l, status));
}

void fail_call_if(unit *u, ll_value condition, tg_status status, ll_value detail)
{
    ll_branch branch = ll_if_begin(u->l, condition, LL_RARELY, 0, NULL);
    fail_call(u, status, detail);
    ll_if_end(u->l, &branch);
}

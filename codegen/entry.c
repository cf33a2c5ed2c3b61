/* The ways into a model. They check all that a caller can get wrong, and reach the runtime only
 * through the context, so that the object links without it. */
#include "codegen/unit.h"

#include <string.h>

static ll_value both(ll *l, ll_value x, ll_value y)
{
    return ll_binary(l, IR_AND, IR_BOOL, x, y);
}

/* The call works on its own copy, which no output can overlap. */
static void read_dims(unit *u, ll_value dims, ll_value symbols)
{
    ll *l = u->l;
    const program *p = u->program;
    if (takes_dims(p))
        fail_call_if(u, ll_is_null(l, dims), TG_ERROR_ARGUMENT, ll_string(l, "the dimensions"));
    for (int i = 0; i < p->dims.count; i++)
        if (dim_source(p->dims.at[i]) == TG_DIM_GIVEN)
            ll_set(l, symbols, WORD(p->dims.at[i]->slot), ll_get(l, dims, WORD(i), 'l'));
}

static void write_dims(unit *u, ll_value dims, ll_value symbols)
{
    ll *l = u->l;
    const program *p = u->program;
    ll_branch branch = ll_if_begin(l, ll_not(l, ll_is_null(l, dims)), LL_EITHER_WAY, 0, NULL);
    for (int i = 0; i < p->dims.count; i++)
        if (dim_source(p->dims.at[i]) != TG_DIM_GIVEN)
            ll_set(l, dims, WORD(i), ll_get(l, symbols, WORD(p->dims.at[i]->slot), 'l'));
    ll_if_end(l, &branch);
}

/* Checks the dimensions on the way. */
static void measure_memory(unit *u, ll_value dims, ll_value memory)
{
    ll *l = u->l;
    ll_value arguments[] = {dims, CONTEXT_GET(l, variant, 'i'), memory};
    ll_value status = ll_call_declared(l, u->memory, arguments);
    if (!u->check_dims)
        return;
    ll_branch branch = ll_if_begin(l, is_failure(l, status), LL_RARELY, 0, NULL);
    fail_call(u, TG_ERROR_DIMENSION, ll_call_declared(l, u->check_dims, &dims));
    ll_if_end(l, &branch);
}

typedef struct span {
    ll_value start, end, has_bytes;
} span;

static span tensor_span(ll *l, ll_value tensors, ll_value sizes, ll_value i)
{
    ll_value place = ll_binary(l, IR_MUL, IR_I64, i, ll_int(l, ll_pointer_bytes(l)));
    ll_value start = ll_address(l, ll_get(l, ll_offset(l, tensors, IR_U8, place), 0, 'p'));
    ll_value bytes = ll_get(l, ll_offset(l, sizes, IR_I64, i), 0, 'l');
    ll_value end = ll_binary(l, IR_ADD, IR_U64, start, bytes);
    return (span){start, end, ll_binary(l, IR_LT, IR_I64, ll_int(l, 0), bytes)};
}

static ll_value spans_overlap(ll *l, span x, span y)
{
    ll_value meet = ll_binary(l, IR_LT, IR_U64, x.start, y.end);
    meet = both(l, meet, ll_binary(l, IR_LT, IR_U64, y.start, x.end));
    return both(l, meet, both(l, x.has_bytes, y.has_bytes));
}

static void blame_tensor_if(unit *u, ll_value condition, tg_status status, ll_value i)
{
    ll *l = u->l;
    ll_branch branch = ll_if_begin(l, condition, LL_RARELY, 0, NULL);
    ll_value offset = ll_binary(l, IR_MUL, IR_I64, i, ll_int(l, TENSOR_INFO_BYTES(l)));
    ll_value info = ll_offset(l, u->tensors, IR_U8, offset);
    fail_call(u, status, ll_get(l, info, offsetof(tg_tensor_info, name), 'p'));
    ll_if_end(l, &branch);
}

/* In loops, since a model with a cache per layer has thousands of pairs. */
static void check_tensors(unit *u, ll_value dims, ll_value tensors, ll_value sizes)
{
    ll *l = u->l;
    const ir_graph *g = u->program->graph;
    dim_sequence bytes = {0};
    for (int i = 0; i < tensor_count(g); i++)
        PUSH(&l->cx->arena, bytes, tensor_bytes(g, i));
    store_dims(u, sizes, bytes, dims);

    ll_loop each = ll_loop_begin(l, ll_int(l, 0), ll_int(l, tensor_count(g)), 1, 0, NULL);
    span own = tensor_span(l, tensors, sizes, each.index);
    ll_value is_null = ll_binary(l, IR_EQ, IR_U64, own.start, ll_int(l, 0));
    blame_tensor_if(u, both(l, is_null, own.has_bytes), TG_ERROR_ARGUMENT, each.index);

    ll_value is_output = ll_binary(l, IR_LE, IR_I64, ll_int(l, input_count(g)), each.index);
    ll_branch branch = ll_if_begin(l, is_output, LL_EITHER_WAY, 0, NULL);
    ll_loop earlier = ll_loop_begin(l, ll_int(l, 0), each.index, 1, 0, NULL);
    span other = tensor_span(l, tensors, sizes, earlier.index);
    blame_tensor_if(u, spans_overlap(l, own, other), TG_ERROR_OVERLAP, each.index);
    ll_loop_end(l, &earlier);
    ll_if_end(l, &branch);
    ll_loop_end(l, &each);
}

static void provide_memory(unit *u, ll_value memory)
{
    ll *l = u->l;
    ll_value workspace = ll_get(l, memory, WORD(0), 'l'), scratch = ll_get(l, memory, WORD(1), 'l');
    ll_value total = ll_binary(l, IR_MUL, IR_I64, scratch, CONTEXT_GET(l, threads, 'l'));
    total = ll_binary(l, IR_ADD, IR_I64, total, workspace);

    ll_value too_small = ll_binary(l, IR_LT, IR_I64, CONTEXT_GET(l, capacity, 'l'), total);
    ll_branch branch = ll_if_begin(l, too_small, LL_RARELY, 0, NULL);
    ll_value grow = CONTEXT_GET(l, grow, 'p');
    ll_leave_if(l, ll_is_null(l, grow), ll_int32(l, TG_ERROR_MEMORY));
    ll_value arguments[] = {ll_parameter(l, 0), total};
    ll_value status = ll_call(l, ll_signature(l, "ipl"), grow, arguments);
    ll_leave_if(l, is_failure(l, status), status);
    ll_if_end(l, &branch);

    CONTEXT_SET(l, scratch, ll_offset(l, CONTEXT_GET(l, workspace, 'p'), IR_U8, workspace));
    CONTEXT_SET(l, scratch_bytes, scratch);
}

static ll_value call_body(unit *u, ll_value dims, ll_value tensors)
{
    ll *l = u->l;
    ll_value arguments[] = {ll_parameter(l, 0), dims, tensors};
    ll_value variant = CONTEXT_GET(l, variant, 'i');
    ll_value status = ll_int32(l, TG_ERROR_CPU);
    for (int i = 0; i < u->program->target->n_cpus; i++) {
        ll_value chosen = ll_binary(l, IR_EQ, IR_I32, variant, ll_int32(l, i));
        ll_branch branch = ll_if_begin(l, chosen, LL_EITHER_WAY, 1, &status);
        status = ll_call_declared(l, u->bodies[i], arguments);
        ll_if_end(l, &branch);
    }
    return status;
}

/* The part of a call that has the context to itself, and so may return from anywhere. */
static ll_value emit_locked(unit *u)
{
    ll *l = u->l;
    ll_value function = unit_function(u, ".locked", "ippp");
    ll_value tensors = ll_parameter(l, 2);
    ll_value symbols = ll_stack(l, l->cx->symbols.count), memory = ll_stack(l, 2);
    ll_value sizes = ll_stack(l, tensor_count(u->program->graph));
    CONTEXT_SET(l, detail, ll_null(l));
    ll_leave_if(l, ll_is_null(l, tensors), ll_int32(l, TG_ERROR_ARGUMENT));
    read_dims(u, ll_parameter(l, 1), symbols);
    state_begin_call(u, symbols);
    measure_memory(u, symbols, memory);
    state_check_room(u, symbols);
    check_tensors(u, symbols, tensors, sizes);
    provide_memory(u, memory);
    state_end_call(u, symbols, call_body(u, symbols, tensors));
    write_dims(u, ll_parameter(l, 1), symbols);
    ll_return(l, ll_int32(l, TG_OK));
    return function;
}

static void emit_untyped_run(unit *u, ll_value locked)
{
    ll *l = u->l;
    u->run = unit_function(u, ".run", "ippp");
    ll_value context = ll_parameter(l, 0), modes = l->exact ? ll_stack(l, 2) : NULL;
    ll_leave_if(l, ll_is_null(l, context), ll_int32(l, TG_ERROR_ARGUMENT));
    ll_value identity = ll_address(l, CONTEXT_GET(l, identity, 'p'));
    ll_value is_ours = ll_binary(l, IR_EQ, IR_U64, identity, ll_address(l, u->run));
    ll_leave_if(l, ll_not(l, is_ours), ll_int32(l, TG_ERROR_MODEL));

    ll_value busy = ll_offset(l, context, IR_U8, ll_int(l, offsetof(tg_context, busy)));
    ll_leave_if(l, ll_try_lock(l, busy), ll_int32(l, TG_ERROR_BUSY));
    ll_value arguments[] = {context, ll_parameter(l, 1), ll_parameter(l, 2)};
    ll_value status = l->exact ? ll_call_in_ieee_mode(l, locked, arguments, modes)
                               : ll_call_declared(l, locked, arguments);
    ll_unlock(l, busy);
    ll_return(l, status);
}

/* NAME_run(context, [dims], tensors..). LLVM takes time quadratic in the number of parameters, so
 * only the first few are named. */
static void emit_typed_run(unit *u)
{
    enum { MOST_NAMED = 32 };
    ll *l = u->l;
    int count = tensor_count(u->program->graph), first = takes_dims(u->program) ? 2 : 1;
    int named = MIN(count, MOST_NAMED);
    char letters[sizeof "ipp" + MOST_NAMED] = "i";
    memset(letters + 1, 'p', (size_t)first + (size_t)named);
    LLVMTypeRef type = (named < count ? ll_open_signature : ll_signature)(l, letters);
    ll_export(unit_function_of_type(u, "_run", type), u->hidden);

    ll_value tensors = ll_stack(l, count);
    for (int i = 0; i < named; i++)
        ll_set(l, tensors, POINTER(l, i), ll_parameter(l, first + i));
    if (named < count) {
        ll_value rest = ll_offset(l, tensors, IR_U8, ll_int(l, (int64_t)POINTER(l, named)));
        ll_move(l, rest, ll_further_pointers(l), (int64_t)POINTER(l, count - named));
    }
    ll_value dims = takes_dims(u->program) ? ll_parameter(l, 1) : ll_null(l);
    ll_return(l, ll_call_declared(l, u->run, (ll_value[]){ll_parameter(l, 0), dims, tensors}));
}

void emit_entries(unit *u)
{
    emit_untyped_run(u, emit_locked(u));
    emit_typed_run(u);
}

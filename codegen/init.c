/* NAME_init and NAME_init_for, which make a context of the caller's buffer with no runtime. Both
 * take (buffer, size, &context), and then (weights, their size) if those are external. */
#include "codegen/unit.h"

enum { BUFFER, SIZE, RESULT, WEIGHTS, WEIGHTS_SIZE, MOST_PARAMETERS };

static int shared_parameters(const unit *u)
{
    return u->weights_header ? MOST_PARAMETERS : WEIGHTS;
}

static ll_value begin_init(unit *u, const char *suffix, const char *more)
{
    const char *signature =
        arena_printf(&u->l->cx->arena, "ipzp%s%s", u->weights_header ? "pz" : "", more);
    ll_value function = unit_function(u, suffix, signature);
    ll_export(function, u->hidden);
    return function;
}

static void refuse_if(ll *l, ll_value condition, tg_status status)
{
    ll_leave_if(l, condition, ll_int32(l, status));
}

static ll_value is_below(ll *l, ll_value x, int64_t bound)
{
    return ll_binary(l, IR_LT, IR_U64, x, ll_int(l, bound));
}

static void check_alignment(ll *l, ll_value pointer)
{
    ll_value excess =
        ll_binary(l, IR_AND, IR_U64, ll_address(l, pointer), ll_int(l, PLAN_ALIGNMENT - 1));
    refuse_if(l, ll_not(l, is_below(l, excess, 1)), TG_ERROR_ARGUMENT);
}

/* Only the header is read; tg_weights_from_memory is what checks the rest against it. */
static void check_weights(unit *u)
{
    ll *l = u->l;
    ll_value file = ll_parameter(l, WEIGHTS), size = ll_size_parameter(l, WEIGHTS_SIZE);
    refuse_if(l, ll_is_null(l, file), TG_ERROR_NO_WEIGHTS);
    check_alignment(l, file);
    refuse_if(l, is_below(l, size, sizeof(tgrt_weights_header)), TG_ERROR_TRUNCATED);
    ll_loop word = ll_loop_begin(l, ll_int(l, 0), ll_int(l, sizeof(tgrt_weights_header)),
                                 sizeof(int64_t), 0, NULL);
    ll_value given = ll_get(l, ll_offset(l, file, IR_U8, word.index), 0, 'l');
    ll_value own = ll_get(l, ll_offset(l, u->weights_header, IR_U8, word.index), 0, 'l');
    refuse_if(l, ll_not(l, ll_binary(l, IR_EQ, IR_U64, given, own)), TG_ERROR_WEIGHTS);
    ll_loop_end(l, &word);
    refuse_if(l, is_below(l, size, (int64_t)codegen_weights_size(u->program)), TG_ERROR_TRUNCATED);
}

/* The most capable that needs no more than `features`. Leaves if there is none, or if the buffer is
 * too small for any call of it. */
static ll_value choose_variant(unit *u, ll_value features, ll_value size)
{
    ll *l = u->l;
    const program *p = u->program;
    ll_value lacks = ll_elementwise(l, IR_NOT, IR_U64, IR_U64, &features);
    ll_value variant = ll_int32(l, -1), fits = ll_constant(l, IR_BOOL, false);
    for (int i = p->target->n_cpus - 1; i >= 0; i--) {
        const plan *own = &p->plans[i];
        ll_value needs = ll_constant(l, IR_U64, own->cpu->needs);
        ll_value runs = is_below(l, ll_binary(l, IR_AND, IR_U64, needs, lacks), 1);
        int64_t least = init_workspace_offset(p) + MAX(own->workspace_bytes->lo, 0) +
                        MAX(own->scratch_bytes->lo, 0);
        ll_value choices[] = {runs, ll_int32(l, i), variant};
        ll_value verdicts[] = {runs, ll_not(l, is_below(l, size, least)), fits};
        variant = ll_elementwise(l, IR_SELECT, IR_I32, IR_I32, choices);
        fits = ll_elementwise(l, IR_SELECT, IR_BOOL, IR_BOOL, verdicts);
    }
    refuse_if(l, ll_binary(l, IR_LT, IR_I32, variant, ll_int32(l, 0)), TG_ERROR_CPU);
    refuse_if(l, ll_not(l, fits), TG_ERROR_MEMORY);
    return variant;
}

static ll_value emit_init_for(unit *u)
{
    ll *l = u->l;
    ll_value function = begin_init(u, "_init_for", "l");
    ll_value buffer = ll_parameter(l, BUFFER), result = ll_parameter(l, RESULT);
    ll_value size = ll_size_parameter(l, SIZE);
    refuse_if(l, ll_is_null(l, result), TG_ERROR_ARGUMENT);
    ll_set(l, result, 0, ll_null(l));
    refuse_if(l, ll_is_null(l, buffer), TG_ERROR_ARGUMENT);
    check_alignment(l, buffer);
    if (u->weights_header)
        check_weights(u);
    ll_value variant = choose_variant(u, ll_parameter(l, shared_parameters(u)), size);

    int64_t offset = init_workspace_offset(u->program);
    ll_zero(l, buffer, offset);
    ll_call_declared(l, u->reset, &buffer);
    CONTEXT_SET(l, identity, u->run);
    CONTEXT_SET(l, model, u->info);
    CONTEXT_SET(l, variant, variant);
    CONTEXT_SET(l, threads, ll_int(l, 1));
    if (u->weights_header)
        CONTEXT_SET(
            l, weights,
            ll_offset(l, ll_parameter(l, WEIGHTS), IR_U8, ll_int(l, sizeof(tgrt_weights_header))));
    CONTEXT_SET(l, workspace, ll_offset(l, buffer, IR_U8, ll_int(l, offset)));
    CONTEXT_SET(l, capacity, ll_binary(l, IR_SUB, IR_I64, size, ll_int(l, offset)));
    ll_set(l, result, 0, buffer);
    ll_return(l, ll_int32(l, TG_OK));
    return function;
}

void emit_init(unit *u)
{
    ll *l = u->l;
    ll_value init_for = emit_init_for(u), arguments[MOST_PARAMETERS + 1];
    begin_init(u, "_init", "");
    for (int i = 0; i < shared_parameters(u); i++)
        arguments[i] = ll_parameter(l, i);
    arguments[shared_parameters(u)] = ll_constant(l, IR_U64, least_cpu(u->program)->needs);
    ll_return(l, ll_call_declared(l, init_for, arguments));
}

/* A call changes the lengths only once it has succeeded, so the rows that a failed one appended do
 * not count. The length of the dimension in slot i is word i of the state. */
#include "codegen/unit.h"

#include <inttypes.h>

ll_value state_address(ll *l, int64_t offset)
{
    return ll_offset(l, ll_parameter(l, 0), IR_U8, ll_int(l, TGRT_STATE_OFFSET + offset));
}

/* What lies beyond a growing state's length is never read, so only the length is reset. */
void emit_reset(unit *u)
{
    ll *l = u->l;
    const program *p = u->program;
    u->reset = unit_function(u, ".reset", "vp");
    CONTEXT_SET(l, spoilt, ll_int(l, 0));
    for (const plan_state *s = p->states.at; s < p->states.at + p->states.count; s++) {
        if (s->length)
            ll_set(l, state_address(l, 0), WORD(s->length->slot), ll_int(l, 0));
        else if (s->initial && s->bytes)
            ll_copy(l, state_address(l, s->offset), s->initial->data, s->bytes);
        else
            ll_zero(l, state_address(l, s->offset), s->bytes);
    }
    ll_return(l, NULL);
}

typedef LIST(const plan_state *) state_list;

/* The first of the states of each length. */
static state_list growing_states(const program *p)
{
    arena *a = &p->graph->cx->arena;
    state_list list = {0};
    bool *seen = NEW_ARRAY(a, bool, p->dims.count);
    for (const plan_state *s = p->states.at; s < p->states.at + p->states.count; s++)
        if (s->length && !seen[s->length->slot]) {
            seen[s->length->slot] = true;
            PUSH(a, list, s);
        }
    return list;
}

void state_begin_call(unit *u, ll_value symbols)
{
    ll *l = u->l;
    if (u->program->overwrites_state) {
        ll_value spoilt = ll_binary(l, IR_LT, IR_I64, ll_int(l, 0), CONTEXT_GET(l, spoilt, 'l'));
        ll_leave_if(l, spoilt, ll_int32(l, TG_ERROR_STATE));
    }
    state_list growing = growing_states(u->program);
    for (int i = 0; i < growing.count; i++) {
        size_t word = WORD(growing.at[i]->length->slot);
        ll_set(l, symbols, word, ll_get(l, state_address(l, 0), word, 'l'));
    }
}

void state_check_room(unit *u, ll_value symbols)
{
    ll *l = u->l;
    ll_dim_scope scope = unit_scope(u, symbols);
    state_list growing = growing_states(u->program);
    for (int i = 0; i < growing.count; i++) {
        dim length = growing.at[i]->length;
        ll_value next = ll_dim(l, growing.at[i]->next_length, &scope);
        const char *text =
            arena_printf(&l->cx->arena, "'%s' would pass %" PRId64, length->name, length->hi);
        fail_call_if(u, ll_binary(l, IR_LT, IR_I64, ll_int(l, length->hi), next), TG_ERROR_FULL,
                     ll_string(l, text));
    }
}

void state_end_call(unit *u, ll_value symbols, ll_value status)
{
    ll *l = u->l;
    ll_branch branch = ll_if_begin(l, is_failure(l, status), LL_RARELY, 0, NULL);
    CONTEXT_SET(l, spoilt, ll_int(l, u->program->overwrites_state));
    ll_leave(l, status);
    ll_if_end(l, &branch);

    /* All are computed before any is set, since one state's next may depend on another's. */
    ll_dim_scope scope = unit_scope(u, symbols);
    state_list growing = growing_states(u->program);
    ll_value *next = NEW_ARRAY(&l->cx->arena, ll_value, growing.count);
    for (int i = 0; i < growing.count; i++)
        next[i] = ll_dim(l, growing.at[i]->next_length, &scope);
    for (int i = 0; i < growing.count; i++) {
        ll_set(l, symbols, WORD(growing.at[i]->length->slot), next[i]);
        ll_set(l, state_address(l, 0), WORD(growing.at[i]->length->slot), next[i]);
    }
}

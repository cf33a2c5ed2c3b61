/* A call of the user's function, inside a function of its own that holds the arguments' arrays. */
#include "codegen/unit.h"
#include "ir/custom.h"

static const ir_shape *shape_passed(const ir_node *call, int place)
{
    return place < call->n_operands ? &call->operands[place]->type.shape
                                    : &call->attrs.custom.types[place - call->n_operands].shape;
}

ll_value emit_custom_call(unit *u, const ir_node *call)
{
    ll *l = u->l;
    int count = ir_tensors_passed(call), n_extents = 0;
    for (int i = 0; i < count; i++)
        n_extents += shape_passed(call, i)->rank;
    ll_value function = unit_function(u, ".call", "ippp");
    ll_value shapes = ll_stack(l, count), extents = ll_stack(l, n_extents + 1);
    ll_dim_scope scope = unit_scope(u, ll_parameter(l, 1));
    for (int i = 0, first = 0; i < count; i++) {
        const ir_shape *shape = shape_passed(call, i);
        ll_set(l, shapes, POINTER(l, i), ll_offset(l, extents, IR_I64, ll_int(l, first)));
        for (int axis = 0; axis < shape->rank; axis++, first++)
            ll_set(l, extents, WORD(first), ll_dim(l, shape->at[axis], &scope));
    }
    const char *name = call->attrs.custom.function;
    ll_value arguments[] = {ll_parameter(l, 2), shapes};
    ll_value status = ll_call_declared(l, ll_import(l, name, "ipp"), arguments);
    fail_call_if(u, is_failure(l, status), TG_ERROR_CUSTOM,
                 detail_text(u, call->origin, arena_printf(&l->cx->arena, "%s failed", name)));
    ll_return(l, ll_int32(l, TG_OK));
    return function;
}

/* Makes calls of the user's functions, and keeps the addresses of those that are in this process.
 */
#include "ir/custom.h"

#include "ir/emit.h"

void ir_custom(ir_builder *b, const char *function, int n_operands, const ir_value *operands,
               unsigned updated, int n_types, const ir_type *types, ir_value *results)
{
    arena *a = &b->cx->arena;
    ir_node draft = {IR_CUSTOM, n_operands, .operands = operands};
    draft.attrs.custom = (ir_call){arena_strdup(a, function), updated, n_types,
                                   arena_copy(a, types, sizeof *types * (size_t)n_types)};
    draft.n_results = ir_updated_count(&draft) + n_types;
    ir_copy_node(b, &draft, operands, results);
}

int ir_updated_count(const ir_node *call)
{
    int count = 0;
    for (unsigned rest = call->attrs.custom.updated; rest; rest &= rest - 1)
        count++;
    return count;
}

int ir_tensors_passed(const ir_node *call)
{
    return call->n_operands + call->attrs.custom.n_types;
}

int ir_place_of_result(const ir_node *call, int result)
{
    for (int i = 0; i < call->n_operands; i++)
        if ((call->attrs.custom.updated >> i & 1) && result-- == 0)
            return i;
    return call->n_operands + result;
}

void ir_provide_function(ir_context *cx, const char *name, ir_function function)
{
    map_name_put(&cx->arena, &cx->functions, name,
                 arena_copy(&cx->arena, (const void *)&function, sizeof function));
}

ir_function ir_find_function(ir_context *cx, const ir_node *call)
{
    const char *name = call->attrs.custom.function;
    const ir_function *found = (const ir_function *)map_name_get(&cx->functions, name);
    if (!found)
        ir_fail(cx, call->origin,
                "there is no function '%s' to call in this process; compile the model to an object "
                "and link it with the function, or give its address in tg_compile_options",
                name);
    return found ? *found : NULL;
}

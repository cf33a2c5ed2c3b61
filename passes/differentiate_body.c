/* Builds the bodies and loops that derivatives need. */
#include "passes/differentiate_internal.h"

closure closure_open(const ir_builder *outer)
{
    closure c = {.b = ir_builder_create(ir_builder_context(outer))};
    ir_set_origin(c.b, ir_get_origin(outer));
    return c;
}

ir_value closure_parameter(closure *c, ir_value argument)
{
    arena *a = &ir_builder_context(c->b)->arena;
    const char *name = arena_printf(a, "argument%d", c->arguments.count);
    PUSH(a, c->arguments, argument);
    return ir_input(c->b, name, &argument->type);
}

ir_value *closure_parameters(closure *c, int count, const ir_value *arguments)
{
    ir_value *parameters = diff_new_values(c->b, count);
    for (int i = 0; i < count; i++)
        parameters[i] = closure_parameter(c, arguments[i]);
    return parameters;
}

/* A broadcast is made again inside, where it takes no memory. */
ir_value closure_import(closure *c, ir_value x)
{
    if (ir_is_poison(x))
        return x;
    if (x->node->op == IR_BROADCAST && x->node->operands[0]->node->op != IR_BROADCAST)
        return ir_broadcast(c->b, closure_import(c, x->node->operands[0]), &x->type.shape);
    ir_value *inside =
        (ir_value *)map_slot(&ir_builder_context(c->b)->arena, &c->imported, &x, sizeof(ir_value));
    if (!*inside && x->node->op != IR_PARAM && ir_ops[x->node->op].class == IR_CLASS_SOURCE)
        ir_copy_node(c->b, x->node, NULL, inside);
    else if (!*inside)
        *inside = closure_parameter(c, x);
    return *inside;
}

const ir_graph *closure_close(closure *c, int count, const ir_value *results)
{
    for (int i = 0; i < count; i++)
        ir_output(c->b, arena_printf(&ir_builder_context(c->b)->arena, "result%d", i), results[i]);
    return ir_finish(c->b);
}

/* It compares with the length in any case, which is what lets the loop be reversed. */
static ir_value keeps_going(ir_builder *b, ir_value trip, dim length, ir_value trips)
{
    ir_value go = ir_binary(b, IR_LT, trip, ir_dim_value(b, length));
    return trips ? ir_binary(b, IR_AND, ir_binary(b, IR_LT, trip, trips), go) : go;
}

void diff_run_loop(ir_builder *b, const counted_loop *loop, ir_value *carried)
{
    if (dim_is(loop->length, 0))
        return;
    int count = 1 + loop->n_carried;
    closure body = closure_open(b);
    ir_value start = ir_scalar(b, IR_I64, 0), trip = closure_parameter(&body, start);
    ir_value *next = diff_new_values(b, 1 + count), *last = diff_new_values(b, count);
    for (int i = 0; i < loop->n_carried; i++)
        next[2 + i] = closure_parameter(&body, carried[i]);
    loop->step(&body, trip, next + 2, loop->user);
    next[1] = ir_add(body.b, trip, ir_scalar(body.b, IR_I64, 1));
    next[0] = keeps_going(body.b, next[1], loop->length,
                          loop->trips ? closure_import(&body, loop->trips) : NULL);
    const ir_graph *graph = closure_close(&body, 1 + count, next);
    ir_while(b, keeps_going(b, start, loop->length, loop->trips), graph, body.arguments.at, count,
             last);
    for (int i = 0; i < loop->n_carried; i++)
        carried[i] = last[1 + i];
}

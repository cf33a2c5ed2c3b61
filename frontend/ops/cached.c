/* Cached: a value that a context computes once. It becomes two states, a flag and the value, and a
 * branch on the flag that holds a copy of all the work behind the value. The original work then
 * falls away, unless something else needs it. */
#include "frontend/ops/complex.h"
#include "frontend/ops/derivatives.h"
#include "frontend/ops/extension.h"

#include <stdlib.h>

typedef struct cached_value {
    const char *name;
    ir_value next;
} cached_value;

typedef struct cached_values {
    LIST(cached_value) all;
    map results; /* from a value, and from its cached form, to its cached form */
} cached_values;

static ir_value cached_form(const cached_values *known, ir_value x)
{
    return map_address_get(&known->results, x);
}

static int earlier_first(const void *x, const void *y)
{
    return (*(const ir_node *const *)x)->results->id - (*(const ir_node *const *)y)->results->id;
}

/* The nodes behind x, as a graph that is fit only to be rewritten. Its inputs are `kept`, and what
 * every call has anyway. */
static ir_graph work_behind(op_call *c, const cached_values *known, ir_value x, ir_value kept)
{
    arena *a = &c->cx->arena;
    ir_graph g = {.cx = c->cx, .n_values = kept->id + 1};
    LIST(ir_value) queue = {0};
    map seen = {0};
    PUSH(a, g.inputs, (ir_port){.name = "kept", .value = kept});
    PUSH(a, g.outputs, (ir_port){.name = "value", .value = x});
    PUSH(a, queue, x);
    for (int i = 0; i < queue.count; i++) {
        ir_value y = queue.at[i];
        const ir_node *node = y->node;
        if (node->op == IR_PARAM || node->op == IR_MEASURE || cached_form(known, y) == y) {
            if (map_address_add(a, &seen, y))
                PUSH(a, g.inputs, (ir_port){.name = "argument", .value = y});
        } else if (map_address_add(a, &seen, node)) {
            PUSH(a, g.nodes, node);
            for (int k = 0; k < node->n_operands; k++)
                PUSH(a, queue, node->operands[k]);
        }
    }
    if (g.nodes.count)
        qsort((void *)g.nodes.at, (size_t)g.nodes.count, sizeof(const ir_node *), earlier_first);
    return g;
}

static ir_value keep_or_compute(op_call *c, const cached_values *known, ir_value x, ir_value flag,
                                ir_value kept)
{
    ir_graph compute = work_behind(c, known, x, kept), keep = compute;
    keep.nodes.count = 0;
    keep.outputs.at = &keep.inputs.at[0];
    ir_value *arguments = op_values(c, compute.inputs.count), result;
    for (int i = 0; i < compute.inputs.count; i++)
        arguments[i] = compute.inputs.at[i].value;
    ir_if(c->b, flag, ir_rewrite(&keep, NULL, NULL), ir_rewrite(&compute, NULL, NULL), arguments, 1,
          &result);
    return op_checked(c, result);
}

static ir_value cache(op_call *c, ir_value x)
{
    arena *a = &c->cx->arena;
    expander *e = c->site->expander;
    op_require(c, c->b == e->main,
               "a value inside a branch or a loop cannot be cached; compute it outside");
    e->wanted_shapes |= !ir_shape_is_static(&x->type.shape);
    op_require(c, ir_shape_is_static(&x->type.shape),
               "a cached value must have a fixed shape, and not %s; fix it with --dim",
               ir_shape_text(c->cx, &x->type.shape));
    if (x->node->op == IR_CONST)
        return op_stop_gradient(c, x);
    cached_values *known = e->cached = e->cached ? e->cached : NEW(a, cached_values);
    if (cached_form(known, x))
        return cached_form(known, x);

    const char *name = arena_printf(a, "cached%d.%s", known->all.count, c->node->origin.node);
    ir_value flag = ir_input(c->b, arena_printf(a, "%s.ready", name), &(ir_type){.dtype = IR_BOOL});
    ir_value kept = op_checked(c, ir_input(c->b, name, &x->type));
    ir_value next = keep_or_compute(c, known, x, flag, kept), result = op_stop_gradient(c, next);
    PUSH(a, known->all, (cached_value){name, next});
    map_address_put(a, &known->results, x, result);
    map_address_put(a, &known->results, result, result);
    return result;
}

ir_value op_cached(op_call *c)
{
    ir_value kept = cache(c, op_checked(c, interleave(c->b, c->in[0])));
    return is_complex(c->in[0]) ? deinterleave(c->b, kept) : kept;
}

void op_keep_cached(const expander *e)
{
    arena *a = &e->cx->arena;
    for (int i = 0; e->cached && i < e->cached->all.count; i++) {
        const cached_value *v = &e->cached->all.at[i];
        ir_output(e->main, arena_printf(a, "%s.ready.next", v->name),
                  ir_scalar(e->main, IR_BOOL, 1));
        ir_add_state(e->main, NULL);
        ir_output(e->main, arena_printf(a, "%s.next", v->name), v->next);
        ir_add_state(e->main, NULL);
    }
}

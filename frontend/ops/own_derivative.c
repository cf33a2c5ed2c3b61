/* An operator's own derivative: an IR_DERIVED whose maps take up the operator's call again. */
#include "frontend/ops/derivatives.h"
#include "passes/differentiate.h"

typedef struct own_derivative {
    ir_derivative derivative; /* first, so that a node leads back here */
    op_derivative given;
    op_call call;
    expand_site site;
} own_derivative;

typedef struct map_run {
    op_linear_map *map;
    const ir_value *given;
    ir_value *found;
    const ir_value *models; /* of the values found */
    int n_found;
    const void *user;
} map_run;

static void run_map(op_call *c, const map_run *run)
{
    run->map(c, run->given, run->found, run->user);
    for (int i = 0; i < run->n_found; i++) {
        const ir_type *type = &run->models[i]->type;
        if (!run->found[i] || !ir_is_float(type->dtype)) {
            run->found[i] = NULL;
            continue;
        }
        op_require(c, dtype(run->found[i]) == type->dtype,
                   "result %d of the derivative is %s, but must be %s", i,
                   ir_type_text(c->cx, &run->found[i]->type), ir_type_text(c->cx, type));
        run->found[i] = broadcast(c, run->found[i], type->shape);
    }
}

static bool run_map_to_end(op_call *c, const map_run *run)
{
    if (setjmp(*c->abandon) != 0)
        return false;
    run_map(c, run);
    return true;
}

static void apply_map(ir_builder *b, const ir_node *node, bool forward, const ir_value *given,
                      ir_value *found)
{
    const own_derivative *own = (const own_derivative *)node->attrs.derivative;
    jmp_buf abandon;
    expand_site site = own->site;
    op_call c = own->call;
    site.b = c.b = b;
    c.site = &site;
    c.abandon = &abandon;
    c.n_in = own->given.n_operands;
    c.n_out = own->given.n_results;
    c.in = arena_copy(&c.cx->arena, node->operands + c.n_out, sizeof(ir_value) * (size_t)c.n_in);
    c.out = op_values(&c, c.n_out);
    for (int i = 0; i < c.n_out; i++)
        c.out[i] = &node->results[i];
    map_run run = {forward ? own->given.forward : own->given.backward,
                   given,
                   found,
                   forward ? c.out : node->operands + c.n_out,
                   forward ? c.n_out : c.n_in,
                   own->given.user};
    if (!run_map_to_end(&c, &run))
        for (int i = 0; i < run.n_found; i++)
            found[i] = ir_failure(b);
}

static void apply_forward(ir_builder *b, const ir_node *node, const ir_value *given,
                          ir_value *found)
{
    apply_map(b, node, true, given, found);
}

static void apply_backward(ir_builder *b, const ir_node *node, const ir_value *given,
                           ir_value *found)
{
    apply_map(b, node, false, given, found);
}

/* A constant must stay one, since it may decide a shape. */
static bool may_move(op_call *c, ir_value x)
{
    return c->cx->differentiates && ir_is_float(dtype(x)) && !ir_is_constant(x);
}

void op_set_derivative(op_call *c, const op_derivative *derivative, ir_value *results)
{
    bool moves = false;
    for (int i = 0; i < derivative->n_operands; i++)
        moves |= may_move(c, derivative->operands[i]);
    if (!moves)
        return;
    own_derivative *own = NEW(&c->cx->arena, own_derivative);
    *own = (own_derivative){
        {derivative->forward ? apply_forward : NULL, derivative->backward ? apply_backward : NULL},
        *derivative,
        *c,
        {.expander = c->site->expander, .opset = c->site->opset},
    };
    own->call.imports = NULL;
    bool flat = !derivative->forward && !derivative->backward;
    diff_define(c->b, &own->derivative, flat ? 0 : derivative->n_operands, derivative->operands,
                derivative->n_results, results);
    op_checked(c, *results);
}

ir_value op_with_derivative(op_call *c, ir_value y, ir_value x, op_linear_map *forward)
{
    op_set_derivative(c, &(op_derivative){forward, .n_operands = 1, .n_results = 1, .operands = &x},
                      &y);
    return y;
}

ir_value op_differentiate_as(op_call *c, ir_value y, ir_value twin)
{
    return may_move(c, twin) ? op_checked(c, diff_like(c->b, y, broadcast(c, twin, y->type.shape)))
                             : y;
}

ir_value op_stop_gradient(op_call *c, ir_value x)
{
    part_list parts = split_parts(c->b, 1, &x);
    for (ir_value *part = parts.at; part < parts.at + parts.count; part++)
        *part = may_move(c, *part) ? op_checked(c, diff_like(c->b, *part, NULL)) : *part;
    join_parts(c->b, 1, &x, parts.at, &x);
    return x;
}

/* The operators that take derivatives, and the variables that they are taken with respect to. */
#include "frontend/ops/derivatives.h"

#include "frontend/ops/sequence.h"
#include "ir/axes.h"
#include "passes/differentiate.h"

/* Variables. */

enum { GRAD, VJP, JVP, HVP, JACOBIAN, STOP_GRADIENT };

/* Where an operator's variables are among its operands. Between them lie their tangents. */
static int first_variable(int variant)
{
    return variant == VJP ? 2 : 1;
}

static int variable_step(int variant)
{
    return variant == JVP || variant == HVP ? 2 : 1;
}

bool op_differentiates(const op_row *row)
{
    for (int i = 0; i < op_derivatives.count; i++)
        if (row == &op_derivatives.rows[i])
            return true;
    return false;
}

static const ir_value *own_value(const expand_site *site, const char *name)
{
    return map_name_get(&site->values, name);
}

static void make_variable(expand_site *site, const char *name)
{
    const ir_value *x = own_value(site, name);
    if (!x || !*x || op_as_sequence(*x))
        return;
    part_list parts = split_parts(site->b, 1, x);
    for (int i = 0; i < parts.count; i++)
        parts.at[i] = diff_variable(site->b, parts.at[i]);
    ir_value variable;
    join_parts(site->b, 1, x, parts.at, &variable);
    expand_define(site, name, variable);
}

map op_begin_variables(expand_site *site, const resolved_graph *graph)
{
    map variables = {0};
    for (int i = 0; i < graph->order.count && site->expander->cx->differentiates; i++) {
        const resolved_node *node = graph->order.at[i];
        if (!node->signature || !op_differentiates(node->signature->row))
            continue;
        const model_names *names = &node->source->inputs;
        int variant = node->signature->row->variant;
        for (int k = first_variable(variant); k < names->count; k += variable_step(variant)) {
            const char *name = names->at[k];
            if (map_name_add(&site->expander->cx->arena, &variables, name))
                make_variable(site, name);
        }
    }
    return variables;
}

void op_note_variables(expand_site *site, const map *variables, const model_names *defined)
{
    for (int i = 0; i < defined->count; i++)
        if (map_name_get(variables, defined->at[i]))
            make_variable(site, defined->at[i]);
}

/* The operators. */

static ir_value differentiable(op_call *c, int operand)
{
    ir_value x = c->in[operand];
    const model_names *names = &c->node->source->inputs;
    op_require(c, operand < names->count && *names->at[operand],
               "operand '%s' must be the name of a value; list it among the inputs",
               op_operand_name(c, operand));
    op_require(c, ir_is_float(ir_part_dtype(dtype(x))),
               "'%s' is %s, but only floats have derivatives", names->at[operand],
               ir_dtypes[dtype(x)].name);
    return x;
}

/* What leads from a value outside to those in a body cannot be seen from within. */
static diff_values variables(op_call *c)
{
    int first = first_variable(c->variant), step = variable_step(c->variant);
    op_require(c, (c->n_in - first) % step == 0, "each variable must be followed by its tangent");
    int count = (c->n_in - first) / step;
    ir_value *xs = op_values(c, count);
    for (int i = 0; i < count; i++) {
        xs[i] = differentiable(c, first + i * step);
        const char *name = c->node->source->inputs.at[first + i * step];
        op_require(c, own_value(c->site, name),
                   "'%s' is defined outside this body; take the derivative there, or with respect "
                   "to an Identity of it that is made and used inside",
                   name);
    }
    return (diff_values){count, xs};
}

/* The operand as a tangent or a cotangent of x. */
static ir_value direction(op_call *c, int operand, ir_value x)
{
    ir_value v = c->in[operand];
    op_require(c,
               ir_part_dtype(dtype(v)) == ir_part_dtype(dtype(x)) && is_complex(v) <= is_complex(x),
               "operand %d is %s, but goes with a value of %s; add a Cast", operand,
               ir_dtypes[dtype(v)].name, ir_dtypes[dtype(x)].name);
    return broadcast(c, convert(c, v, dtype(x)), x->type.shape);
}

static const ir_value *tangents(op_call *c, diff_values xs)
{
    ir_value *vs = op_values(c, xs.count);
    for (int i = 0; i < xs.count; i++)
        vs[i] = direction(c, 2 + 2 * i, xs.at[i]);
    return vs;
}

/* A complex value is differentiated as the pair of its parts, which is PyTorch's convention. */
static diff_values parts_of(op_call *c, diff_values values)
{
    part_list parts = split_parts(c->b, values.count, values.at);
    return (diff_values){parts.count, parts.at};
}

/* From what was found for their parts, values like `models`. */
static diff_values assemble(op_call *c, diff_values models, ir_value *found)
{
    diff_values parts = parts_of(c, models);
    ir_value *values = op_values(c, models.count);
    for (int i = 0; i < parts.count; i++)
        found[i] = op_checked(c, found[i] ? found[i] : ir_zeros(c->b, &parts.at[i]->type));
    join_parts(c->b, models.count, models.at, found, values);
    return (diff_values){models.count, values};
}

static diff_values pull_back(op_call *c, ir_value y, ir_value cotangent, diff_values xs)
{
    ir_value *found = op_values(c, 2 * xs.count);
    diff_vjp(c->b, parts_of(c, (diff_values){1, &y}), parts_of(c, (diff_values){1, &cotangent}).at,
             parts_of(c, xs), found);
    return assemble(c, xs, found);
}

static diff_values push_forward(op_call *c, diff_values xs, diff_values ys)
{
    ir_value *found = op_values(c, 2 * ys.count);
    diff_values vs = parts_of(c, (diff_values){xs.count, tangents(c, xs)});
    diff_jvp(c->b, parts_of(c, xs), vs.at, parts_of(c, ys), found);
    return assemble(c, ys, found);
}

/* Grad is Vjp with a cotangent of ones, and Hvp is the Jvp of that. */
static ir_value reverse_mode(op_call *c)
{
    ir_value y = differentiable(c, 0);
    diff_values xs = variables(c);
    op_require(c, c->n_out == xs.count, "there are %d results, but %d variables; name one for each",
               c->n_out, xs.count);
    ir_value cotangent =
        c->variant == VJP ? direction(c, 1, y) : broadcast(c, like(c, y, 1), y->type.shape);
    diff_values found = pull_back(c, y, cotangent, xs);
    found = c->variant == HVP ? push_forward(c, xs, found) : found;
    for (int i = 0; i < xs.count; i++)
        c->out[i] = found.at[i];
    return c->out[0];
}

static ir_value forward_mode(op_call *c)
{
    ir_value y = differentiable(c, 0);
    return push_forward(c, variables(c), (diff_values){1, &y}).at[0];
}

static ir_value jacobian(op_call *c)
{
    ir_value y = differentiable(c, 0);
    return diff_jacobian(c->b, y, variables(c).at[0]);
}

static ir_value stop_gradient(op_call *c)
{
    return op_stop_gradient(c, c->in[0]);
}

static const op_row rows[] = {
    {"Grad", "y x*~", "", ANY_COUNT, AS_GIVEN, reverse_mode, GRAD},
    {"Hvp", "y x_and_tangent*~", "", ANY_COUNT, AS_GIVEN, reverse_mode, HVP},
    {"Jacobian", "y x", "", 1, AS_GIVEN, jacobian, JACOBIAN},
    {"Jvp", "y~ x_and_tangent*~", "", 1, AS_GIVEN, forward_mode, JVP},
    {"StopGradient", "x~", "", 1, AS_GIVEN, stop_gradient, STOP_GRADIENT},
    {"Vjp", "y~ cotangent~ x*~", "", ANY_COUNT, AS_GIVEN, reverse_mode, VJP},
};

OP_FAMILY(op_derivatives, "Derivatives");

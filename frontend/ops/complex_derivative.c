/* An operator's own derivative where values may be complex. It is set as a derivative of the parts,
 * whose maps join those again before the operator's own maps see them. */
#include "frontend/ops/complex_derivative.h"

typedef struct whole_rule {
    op_derivative rule;
    ir_value result; /* with rule.operands, it tells which values are complex */
} whole_rule;

/* As join_parts, but NULL stands for zero. */
static ir_value *join_sparse(op_call *c, int count, const ir_value *kinds, const ir_value *parts)
{
    ir_value *values = op_values(c, count);
    for (int i = 0; i < count; i++) {
        ir_value real = *parts++, imaginary = is_complex(kinds[i]) ? *parts++ : NULL;
        values[i] = real;
        if (imaginary)
            values[i] = op_complex(c, real ? real : like(c, imaginary, 0), imaginary);
    }
    return values;
}

static void split_sparse(op_call *c, int count, const ir_value *kinds, const ir_value *values,
                         ir_value *parts)
{
    for (int i = 0; i < count; i++) {
        *parts++ = real_part(values[i]);
        if (is_complex(kinds[i]))
            *parts++ = is_complex(values[i]) ? imaginary_part(c->b, values[i]) : NULL;
    }
}

static op_call whole_call(op_call *c, const whole_rule *w)
{
    op_call whole = *c;
    whole.n_in = w->rule.n_operands;
    whole.n_out = 1;
    whole.in = join_sparse(c, whole.n_in, w->rule.operands, c->in);
    whole.out = join_sparse(c, 1, &w->result, c->out);
    return whole;
}

static void forward_by_parts(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    const whole_rule *w = user;
    op_call whole = whole_call(c, w);
    ir_value tangent = NULL;
    w->rule.forward(&whole, join_sparse(c, whole.n_in, w->rule.operands, given), &tangent,
                    w->rule.user);
    split_sparse(c, 1, &w->result, &tangent, found);
}

static void backward_by_parts(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    const whole_rule *w = user;
    op_call whole = whole_call(c, w);
    ir_value *cotangents = op_values(c, whole.n_in);
    w->rule.backward(&whole, join_sparse(c, 1, &w->result, given), cotangents, w->rule.user);
    split_sparse(c, whole.n_in, w->rule.operands, cotangents, found);
}

ir_value op_with_complex_derivative(op_call *c, ir_value y, op_derivative rule)
{
    arena *a = &c->cx->arena;
    rule.operands = arena_copy(a, rule.operands, sizeof(ir_value) * (size_t)rule.n_operands);
    part_list operands = split_parts(c->b, rule.n_operands, rule.operands);
    part_list results = split_parts(c->b, 1, &y);
    op_derivative by_parts = {
        .forward = rule.forward ? forward_by_parts : NULL,
        .backward = rule.backward ? backward_by_parts : NULL,
        .user = arena_copy(a, &(whole_rule){rule, y}, sizeof(whole_rule)),
        .n_operands = operands.count,
        .n_results = results.count,
        .operands = operands.at,
    };
    op_set_derivative(c, &by_parts, results.at);
    join_parts(c->b, 1, &y, results.at, &y);
    return y;
}

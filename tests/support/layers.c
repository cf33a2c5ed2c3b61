/* Each layer as its textbook formula. */
#include "tests/support/layers.h"

#include "tests/support/elements.h"

#include <math.h>

ir_value layer_input(network *n, const ir_shape *shape)
{
    const char *name = arena_printf(&n->cx->arena, "x%d", n->n_inputs++);
    return ir_input(n->b, name, &(ir_type){IR_F32, *shape});
}

ir_value layer_weights(network *n, const ir_shape *shape, double limit)
{
    ir_tensor t = ir_tensor_of_type(&(ir_type){IR_F32, *shape});
    ir_tensor_allocate(n->cx, NULL, &t);
    for (int64_t i = 0, count = ir_tensor_count(&t); i < count; i++)
        ir_tensor_set(&t, i, random_element_in(IR_F32, -limit, limit, &n->state));
    return ir_constant(n->b, &t);
}

ir_value layer_vector(network *n, ir_value x, int axis)
{
    ir_shape shape = x->type.shape;
    for (int i = 0; i < shape.rank; i++)
        shape.at[i] = i == axis ? shape.at[i] : dim_const(n->cx, 1);
    return layer_weights(n, &shape, 1);
}

ir_value layer_number(network *n, double value)
{
    return ir_scalar(n->b, IR_F32, value);
}

ir_value layer_relu(network *n, ir_value x)
{
    return ir_binary(n->b, IR_MAX, x, layer_number(n, 0));
}

ir_value layer_gelu(network *n, ir_value x)
{
    ir_builder *b = n->b;
    ir_value erf = ir_unary(b, IR_ERF, ir_div(b, x, layer_number(n, M_SQRT2)));
    ir_value gate = ir_add(b, erf, layer_number(n, 1));
    return ir_mul(b, ir_mul(b, x, gate), layer_number(n, 0.5));
}

ir_value layer_batch_norm(network *n, ir_value x)
{
    ir_value centred = ir_sub(n->b, x, layer_vector(n, x, 1));
    ir_value scaled = ir_mul(n->b, centred, layer_vector(n, x, 1));
    return ir_add(n->b, scaled, layer_vector(n, x, 1));
}

ir_value layer_mean(network *n, ir_value x, unsigned axes)
{
    dim count = dim_const(n->cx, 1);
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        count = axes >> axis & 1 ? dim_mul(count, x->type.shape.at[axis]) : count;
    ir_value sum = ir_reduce(n->b, IR_ADD, x, axes);
    ir_value divisor = ir_dims(n->b, &(ir_type){.dtype = IR_I64}, &count);
    return ir_div(n->b, sum, ir_convert(n->b, divisor, IR_F32));
}

ir_value layer_norm(network *n, ir_value x, unsigned axes)
{
    /* Large, so that a nearly constant row does not magnify its rounding errors. */
    const double epsilon = 0.1;
    ir_builder *b = n->b;
    ir_value centred = ir_sub(b, x, layer_mean(n, x, axes));
    ir_value variance = layer_mean(n, ir_mul(b, centred, centred), axes);
    return ir_div(b, centred, ir_unary(b, IR_SQRT, ir_add(b, variance, layer_number(n, epsilon))));
}

ir_value layer_softmax(network *n, ir_value x, int axis)
{
    ir_builder *b = n->b;
    ir_value e = ir_unary(b, IR_EXP, ir_sub(b, x, ir_reduce(b, IR_MAX, x, 1U << axis)));
    return ir_div(b, e, ir_reduce(b, IR_ADD, e, 1U << axis));
}

ir_value layer_swap(network *n, ir_value x, int axis, int other)
{
    int perm[IR_MAX_RANK];
    for (int i = 0; i < IR_MAX_RANK; i++)
        perm[i] = i == axis ? other : i == other ? axis : i;
    return ir_transpose(n->b, x, perm);
}

/* Weights for sums of `terms` products. */
static ir_value even_weights(network *n, const ir_shape *shape, dim terms)
{
    return layer_weights(n, shape, sqrt(3 / dim_estimate(terms)));
}

ir_value layer_dense(network *n, ir_value x, int64_t columns)
{
    int last = x->type.shape.rank - 1;
    ir_shape shape = {2, {x->type.shape.at[last], dim_const(n->cx, columns)}};
    ir_value y = ir_dot(n->b, x, even_weights(n, &shape, shape.at[0]));
    return ir_add(n->b, y, layer_vector(n, y, last));
}

static ir_window window_of(window_layer w)
{
    ir_window window;
    for (int axis = 0; axis < IR_MAX_RANK; axis++) {
        window.size[axis] = axis < 2 ? 1 : w.size;
        window.stride[axis] = axis < 2 ? 1 : MAX(w.stride, 1);
        window.dilation[axis] = axis < 2 ? 1 : MAX(w.dilation, 1);
    }
    return window;
}

static ir_value pad_for(network *n, ir_value x, window_layer w, double fill)
{
    int total = w.padded ? (w.size - 1) * MAX(w.dilation, 1) : 0;
    dim before[IR_MAX_RANK], after[IR_MAX_RANK];
    for (int axis = 0; axis < IR_MAX_RANK; axis++) {
        before[axis] = dim_const(n->cx, axis < 2 ? 0 : total / 2);
        after[axis] = dim_const(n->cx, axis < 2 ? 0 : total - total / 2);
    }
    return ir_pad(n->b, x, layer_number(n, fill), before, after);
}

ir_value layer_conv(network *n, ir_value x, window_layer w)
{
    int64_t groups = MAX(w.groups, 1);
    ir_shape shape = {x->type.shape.rank,
                      {dim_const(n->cx, w.filters), dim_divi(x->type.shape.at[1], groups)}};
    for (int axis = 2; axis < shape.rank; axis++)
        shape.at[axis] = dim_const(n->cx, w.size);
    ir_value filters = even_weights(n, &shape, dim_product(n->cx, shape.rank - 1, &shape.at[1]));
    ir_window window = window_of(w);
    return ir_conv(n->b, pad_for(n, x, w, 0), filters, &window, groups);
}

ir_value layer_pool(network *n, ir_value x, ir_op combine, window_layer w)
{
    ir_window window = window_of(w);
    ir_value padded = pad_for(n, x, w, combine == IR_ADD ? 0 : -1);
    ir_value y = ir_reduce_window(n->b, combine, padded, &window);
    double area = pow(w.size, x->type.shape.rank - 2);
    return combine == IR_ADD ? ir_div(n->b, y, layer_number(n, area)) : y;
}

ir_value layer_inverted(network *n, ir_value x, int64_t hidden, window_layer depthwise)
{
    int64_t channels = x->type.shape.at[1]->constant;
    depthwise.filters = depthwise.groups = hidden;
    ir_value y = layer_relu(n, layer_conv(n, x, (window_layer){1, .filters = hidden}));
    y = layer_relu(n, layer_conv(n, y, depthwise));
    y = layer_conv(n, y, (window_layer){1, .filters = channels});
    return ir_shape_equal(&x->type.shape, &y->type.shape) ? ir_add(n->b, x, y) : y;
}

ir_value layer_attention(network *n, ir_value q, ir_value k, ir_value v, bool causal)
{
    ir_builder *b = n->b;
    int last = q->type.shape.rank - 1;
    ir_value scores = ir_dot(b, q, layer_swap(n, k, last - 1, last));
    scores = ir_div(b, scores, layer_number(n, sqrt(dim_estimate(q->type.shape.at[last]))));
    if (causal) {
        ir_value row = ir_iota(b, &scores->type.shape, last - 1);
        ir_value seen = ir_binary(b, IR_LE, ir_iota(b, &scores->type.shape, last), row);
        scores = ir_select(b, seen, scores, layer_number(n, -INFINITY));
    }
    return ir_dot(b, layer_softmax(n, scores, last), v);
}

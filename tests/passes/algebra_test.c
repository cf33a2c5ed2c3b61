/* Where the passes may change the arithmetic, and where they may not. */
#include "tests/passes/plans.h"

static ir_value conv_3x3(network *n, ir_value x)
{
    return layer_conv(n, x, (window_layer){3, .padded = true, .filters = 64});
}

static ir_value strided(network *n, ir_value x)
{
    return layer_conv(n, x, (window_layer){3, .stride = 2, .filters = 64});
}

static ir_value dilated(network *n, ir_value x)
{
    return layer_conv(n, x, (window_layer){3, .dilation = 2, .filters = 64});
}

static ir_value depthwise(network *n, ir_value x)
{
    return layer_conv(n, x, (window_layer){3, .filters = 64, .groups = 64});
}

static ir_value conv_with(network *n, ir_value x, ir_value (*filters)(network *, const ir_shape *))
{
    dim channels = x->type.shape.at[1], taps = dim_const(n->cx, 3);
    ir_window window = {.stride = {1, 1, 1, 1}, .dilation = {1, 1, 1, 1}};
    return ir_conv(n->b, x, filters(n, &(ir_shape){4, {channels, channels, taps, taps}}), &window,
                   1);
}

static ir_value infinities(network *n, const ir_shape *shape)
{
    return layer_weights(n, shape, 1e300);
}

static ir_value given_filters(network *n, ir_value x)
{
    return conv_with(n, x, layer_input);
}

static ir_value infinite_filters(network *n, ir_value x)
{
    return conv_with(n, x, infinities);
}

static int64_t uses_winograd(const program *p, const plan *own)
{
    (void)p;
    return count_nests_with(own, IR_FINITE_OR) > 0;
}

PLAN_TEST(winograd_is_used_where_it_pays, uses_winograd, //
          {SUBJECT(conv_3x3, 1, 64, 56, 56), true}, {SUBJECT(conv_3x3, 1, 128, 13, 13), true},
          {SUBJECT(conv_3x3, FREE, 64, FREE, FREE), true},
          {SUBJECT(conv_3x3, 1, 3, 224, 224), false}, {SUBJECT(conv_3x3, 1, 512, 2, 2), false},
          {SUBJECT(conv_3x3, 1, 64, 1000), false}, {SUBJECT(strided, 1, 64, 56, 56), false},
          {SUBJECT(dilated, 1, 64, 56, 56), false}, {SUBJECT(depthwise, 1, 64, 56, 56), false},
          {SUBJECT(given_filters, 1, 64, 56, 56), false},
          {SUBJECT(infinite_filters, 1, 64, 56, 56), false})

static ir_value scaled(network *n, ir_value x)
{
    return ir_div(n->b, x, layer_number(n, 0.3));
}

static ir_value rounded(network *n, ir_value x)
{
    return ir_unary(n->b, IR_ROUND, scaled(n, x));
}

static ir_value truncated(network *n, ir_value x)
{
    ir_value shifted = ir_add(n->b, layer_swap(n, scaled(n, x), 0, 1), layer_number(n, 128));
    return ir_convert(n->b, shifted, IR_U8);
}

static ir_value compared(network *n, ir_value x)
{
    return ir_binary(n->b, IR_LT, scaled(n, x), layer_number(n, 10));
}

static ir_value largest_floored(network *n, ir_value x)
{
    return ir_unary(n->b, IR_FLOOR, ir_reduce(n->b, IR_MAX, scaled(n, x), 1));
}

static const ir_graph *body_of(network *n, ir_value (*build)(network *, ir_value), ir_value x)
{
    network inner = {.cx = n->cx, .b = ir_builder_create(n->cx)};
    ir_output(inner.b, "y", build(&inner, ir_input(inner.b, "x", &x->type)));
    return ir_finish(inner.b);
}

/* build(x) or relu(x) */
static ir_value perhaps(network *n, ir_value (*build)(network *, ir_value), ir_value x)
{
    ir_value condition = ir_input(n->b, "condition", &(ir_type){.dtype = IR_BOOL}), y;
    ir_if(n->b, condition, body_of(n, build, x), body_of(n, layer_relu, x), &x, 1, &y);
    return y;
}

static ir_value floored(network *n, ir_value x)
{
    return ir_unary(n->b, IR_FLOOR, x);
}

static ir_value floored_in_branch(network *n, ir_value x)
{
    return perhaps(n, floored, scaled(n, x));
}

static ir_value floored_after_branch(network *n, ir_value x)
{
    return floored(n, perhaps(n, scaled, x));
}

static int64_t divides(const program *p, const plan *own)
{
    (void)p;
    return count_nests_with(own, IR_DIV) > 0;
}

PLAN_TEST(a_division_that_is_rounded_stays_one, divides, //
          {SUBJECT(scaled, 30, 40), false}, {SUBJECT(rounded, 30, 40), true},
          {SUBJECT(truncated, 30, 40), true}, {SUBJECT(compared, 30, 40), true},
          {SUBJECT(largest_floored, 30, 40), true}, {SUBJECT(floored_in_branch, 30, 40), true},
          {SUBJECT(floored_after_branch, 30, 40), true})

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(winograd_is_used_where_it_pays),
        cmocka_unit_test(a_division_that_is_rounded_stays_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

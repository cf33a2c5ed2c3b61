/* What becomes one nest, what one pipeline, and what never reaches memory. */
#include "tests/passes/plans.h"

static ir_value dense_gelu(network *n, ir_value x)
{
    return layer_gelu(n, layer_dense(n, x, 512));
}

static ir_value residual_conv(network *n, ir_value x, int size)
{
    ir_value y = layer_conv(n, x, (window_layer){size, .stride = size, .filters = 64});
    ir_value shortcut = size == 1 ? x : layer_input(n, &y->type.shape);
    return layer_relu(n, ir_add(n->b, layer_batch_norm(n, y), shortcut));
}

static ir_value residual_1x1(network *n, ir_value x)
{
    return residual_conv(n, x, 1);
}

static ir_value residual_3x3(network *n, ir_value x)
{
    return residual_conv(n, x, 3);
}

static ir_value softmax(network *n, ir_value x)
{
    return layer_softmax(n, x, x->type.shape.rank - 1);
}

static ir_value norm(network *n, ir_value x)
{
    int last = x->type.shape.rank - 1;
    ir_value scaled = ir_mul(n->b, layer_norm(n, x, 1U << last), layer_vector(n, x, last));
    return ir_add(n->b, scaled, layer_vector(n, x, last));
}

static ir_value attention(network *n, ir_value q)
{
    ir_value k = layer_input(n, &q->type.shape);
    return layer_attention(n, q, k, layer_input(n, &q->type.shape), true);
}

static ir_value inverted_residual(network *n, ir_value x)
{
    return layer_inverted(n, x, 144, (window_layer){3, .padded = true});
}

/* The acceleration of each of the points x, which is [count, 1, 3]. */
static ir_value n_body(network *n, ir_value x)
{
    ir_builder *b = n->b;
    ir_value apart = ir_sub(b, layer_swap(n, x, 0, 1), x);
    ir_value square = ir_reduce(b, IR_ADD, ir_mul(b, apart, apart), 1U << 2);
    square = ir_add(b, square, layer_number(n, 0.01));
    ir_value cube = ir_mul(b, square, ir_unary(b, IR_SQRT, square));
    return ir_reduce(b, IR_ADD, ir_div(b, apart, cube), 1U << 1);
}

static ir_value moving_mean(network *n, ir_value x, double decay)
{
    ir_value old = ir_mul(n->b, layer_input(n, &x->type.shape), layer_number(n, decay));
    ir_value mean = ir_add(n->b, old, ir_mul(n->b, x, layer_number(n, 1 - decay)));
    ir_output(n->b, arena_printf(&n->cx->arena, "mean%d", n->n_inputs), mean);
    return mean;
}

static ir_value adam(network *n, ir_value gradient)
{
    ir_builder *b = n->b;
    ir_value m = moving_mean(n, gradient, 0.9);
    ir_value v = moving_mean(n, ir_mul(b, gradient, gradient), 0.999);
    ir_value step = ir_div(b, m, ir_add(b, ir_unary(b, IR_SQRT, v), layer_number(n, 1e-8)));
    return ir_sub(b, layer_input(n, &m->type.shape), ir_mul(b, step, layer_number(n, 1e-3)));
}

PLAN_TEST(epilogues_and_maps_are_one_nest, count_nests, //
          {SUBJECT(dense_gelu, 1, 16), 1}, {SUBJECT(dense_gelu, 128, 768), 1},
          {SUBJECT(dense_gelu, FREE, FREE, 256), 1}, {SUBJECT(residual_1x1, 1, 64, 56, 56), 1},
          {SUBJECT(residual_3x3, FREE, 32, 30, 30), 1}, {SUBJECT(adam, 1000, 1000), 1},
          {SUBJECT(adam, FREE), 1})

PLAN_TEST(rows_are_one_kernel, count_kernels, //
          {SUBJECT(softmax, 4, 10), 1}, {SUBJECT(softmax, 1, 50000), 1},
          {SUBJECT(softmax, 12, 512, 512), 1}, {SUBJECT(softmax, FREE, FREE), 1},
          {SUBJECT(norm, 1, 768), 1}, {SUBJECT(norm, 8, 512, 768), 1},
          {SUBJECT(norm, FREE, FREE, 384), 1})

/* In bytes, of the arrays that pass from one kernel to another. */
static int64_t largest_intermediate(const plan *own)
{
    double largest = 0;
    for (int i = 0; i < own->buffers.count; i++)
        if (own->buffers.at[i]->place == PLAN_WORKSPACE)
            largest = MAX(largest, dim_estimate(own->buffers.at[i]->bytes));
    return (int64_t)largest;
}

/* Scores, and pairs of points, are many times larger than the input. */
static int64_t stores_more_than_input(const program *p, const plan *own)
{
    dim count = ir_shape_count(p->graph->cx, &p->graph->inputs.at[0].value->type.shape);
    return largest_intermediate(own) > 2 * (int64_t)dim_estimate(count) * (int64_t)sizeof(float);
}

PLAN_TEST(what_is_large_stays_in_a_tile, stores_more_than_input, //
          {SUBJECT(attention, 1, 12, 512, 64), false}, {SUBJECT(attention, 2, 4, 2048, 32), false},
          {SUBJECT(attention, 1, 8, 32768, 64), false},
          {SUBJECT(attention, FREE, 8, FREE, 16), false}, {SUBJECT(n_body, 4096, 1, 3), false},
          {SUBJECT(n_body, FREE, 1, 3), false})

static int64_t chains_products(const program *p, const plan *own)
{
    (void)p;
    const kernel *last = own->kernel_steps.at[own->kernel_steps.count - 1]->kernel;
    int products = 0;
    for (const nest *n = last->stages; n < last->stages + last->n_stages; n++)
        products += nest_reduction(n) && is_contraction(nest_reduction(n));
    return products > 1 && !dim_is(last->scratch_bytes, 0);
}

PLAN_TEST(products_form_pipelines, chains_products, //
          {SUBJECT(attention, 1, 12, 512, 64), true}, {SUBJECT(attention, FREE, 8, FREE, 16), true},
          {SUBJECT(inverted_residual, 1, 24, 56, 56), true},
          {SUBJECT(inverted_residual, FREE, 24, 112, 112), true})

/* One nest writes both `shared` and a part of the concat, and the product reads both. */
static ir_value two_results(network *n, ir_value x)
{
    ir_value shared = ir_unary(n->b, IR_EXP, x);
    ir_value first = layer_relu(n, shared), parts[] = {first, layer_relu(n, x)};
    ir_value y = layer_dense(n, ir_concat(n->b, 2, parts, 1), x->type.shape.at[1]->constant);
    return ir_add(n->b, y, shared);
}

PLAN_TEST(no_nest_is_a_stage_twice, count_nests, //
          {SUBJECT(two_results, 4, 16), 3}, {SUBJECT(two_results, 4096, 32), 3})

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(epilogues_and_maps_are_one_nest),
        cmocka_unit_test(rows_are_one_kernel),
        cmocka_unit_test(products_form_pipelines),
        cmocka_unit_test(no_nest_is_a_stage_twice),
        cmocka_unit_test(what_is_large_stays_in_a_tile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

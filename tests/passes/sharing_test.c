/* Code, weights and workspace are each used again where they can be. */
#include "tests/passes/plans.h"

enum { WIDTH = 1024, LAYERS = 6, MATRIX_BYTES = WIDTH * WIDTH * sizeof(float) };

static ir_value tower(network *n, ir_value x, int layers)
{
    for (int i = 0; i < layers; i++)
        x = layer_relu(n, layer_dense(n, x, WIDTH));
    return x;
}

static ir_value low_tower(network *n, ir_value x)
{
    return tower(n, x, LAYERS);
}

static ir_value high_tower(network *n, ir_value x)
{
    return tower(n, x, 2 * LAYERS);
}

static ir_value tied_tower(network *n, ir_value x)
{
    ir_value w = layer_weights(n, &(ir_shape){2, {x->type.shape.at[1], x->type.shape.at[1]}}, 1);
    for (int i = 0; i < LAYERS; i++)
        x = ir_dot(n->b, x, w);
    return x;
}

static int64_t count_codes(const plan *own)
{
    int count = 0;
    for (int i = 0; i < own->kernel_steps.count; i++)
        count = MAX(count, own->kernel_steps.at[i]->kernel->number + 1);
    return count;
}

static void more_layers_take_no_more_code_or_workspace(void **state)
{
    (void)state;
    static const subject low = SUBJECT(low_tower, 64, WIDTH), high = SUBJECT(high_tower, 64, WIDTH);
    ir_context cx = {0};
    const program *p = plan_subject(&cx, &low, 0), *q = plan_subject(&cx, &high, 0);
    for (int i = 0; i < p->target->n_cpus; i++) {
        assert_true(count_kernels(q, &q->plans[i]) > count_kernels(p, &p->plans[i]));
        assert_int_equal(count_codes(&q->plans[i]), count_codes(&p->plans[i]));
        assert_int_equal(workspace_bytes(q, &q->plans[i]), workspace_bytes(p, &p->plans[i]));
    }
    arena_free(&cx.arena);
}

static int64_t count_matrices(const program *p, const plan *own)
{
    (void)own;
    return (int64_t)(p->weight_bytes / MATRIX_BYTES);
}

PLAN_TEST(all_cpus_read_one_copy_of_the_weights, count_matrices, //
          {SUBJECT(low_tower, 1, WIDTH), LAYERS}, {SUBJECT(low_tower, FREE, WIDTH), LAYERS},
          {SUBJECT(tied_tower, 64, WIDTH), 1})

/* A sum that could overwrite y, among products that are too large to share a kernel. */
static ir_value sum_then(network *n, ir_value x, bool transposed, bool kept)
{
    ir_value y = layer_dense(n, x, WIDTH);
    ir_value other = layer_dense(n, ir_dot(n->b, y, y), WIDTH);
    ir_value sum = ir_add(n->b, y, other);
    if (transposed)
        sum = ir_add(n->b, sum, layer_swap(n, y, 0, 1));
    return ir_dot(n->b, kept ? y : x, ir_dot(n->b, sum, sum));
}

static ir_value last_use(network *n, ir_value x)
{
    return sum_then(n, x, false, false);
}

static ir_value read_transposed(network *n, ir_value x)
{
    return sum_then(n, x, true, false);
}

static ir_value read_again(network *n, ir_value x)
{
    return sum_then(n, x, false, true);
}

static int64_t count_replaced(const program *p, const plan *own)
{
    (void)p;
    int64_t count = 0;
    for (int i = 0; i < own->buffers.count; i++) {
        const plan_buffer *b = own->buffers.at[i];
        count += b->replaces && b->replaces->offset == b->offset;
    }
    return count;
}

PLAN_TEST(a_result_overwrites_only_what_is_spent, count_replaced, //
          {SUBJECT(last_use, WIDTH, WIDTH), 1}, {SUBJECT(read_transposed, WIDTH, WIDTH), 0},
          {SUBJECT(read_again, WIDTH, WIDTH), 0})

/* Down and up again, with every width kept for the way back, as a gradient needs them. */
static ir_value hourglass(network *n, ir_value x)
{
    enum { DEPTH = 200, NARROWEST = 5 };
    ir_value kept[DEPTH];
    for (int i = 0; i < DEPTH; i++)
        x = kept[i] = layer_dense(n, x, NARROWEST + i);
    for (int i = DEPTH - 1; i >= 0; i--)
        x = ir_add(n->b, layer_dense(n, x, NARROWEST + i), kept[i]);
    return x;
}

static void any_number_of_unlike_sizes_may_be_live(void **state)
{
    (void)state;
    ir_context cx = {0};
    const program *p = plan_subject(&cx, &(subject)SUBJECT(hourglass, FREE, 8), 1);
    assert_false(dim_is_const(p->plans[0].workspace_bytes));
    arena_free(&cx.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_layers_take_no_more_code_or_workspace),
        cmocka_unit_test(all_cpus_read_one_copy_of_the_weights),
        cmocka_unit_test(a_result_overwrites_only_what_is_spent),
        cmocka_unit_test(any_number_of_unlike_sizes_may_be_live),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

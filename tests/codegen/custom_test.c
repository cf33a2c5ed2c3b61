/* Random graphs in which some operands pass through two of the user's functions. Each reverses a
 * tensor's elements, so nothing changes unless one is given the wrong memory. */
#include "ir/custom.h"
#include "tests/codegen/trial.h"

#include <stdlib.h>
#include <string.h>

/* Both take the size of an element and the rank first. */
static int64_t count_of(void *const *tensors, const int64_t *const *shapes)
{
    int64_t count = 1;
    for (int axis = 0; axis < ((const int64_t *)tensors[0])[1]; axis++)
        count *= shapes[1][axis];
    return count;
}

static int reverse_into(void *const *tensors, const int64_t *const *shapes)
{
    int64_t size = *(const int64_t *)tensors[0], count = count_of(tensors, shapes);
    for (int64_t i = 0; i < count; i++)
        memcpy((char *)tensors[2] + i * size, (const char *)tensors[1] + (count - 1 - i) * size,
               (size_t)size);
    return 0;
}

static int reverse_in_place(void *const *tensors, const int64_t *const *shapes)
{
    int64_t size = *(const int64_t *)tensors[0], count = count_of(tensors, shapes);
    for (int64_t i = 0; i < count / 2; i++) {
        char held[sizeof(int64_t)], *low = (char *)tensors[1] + i * size;
        char *high = (char *)tensors[1] + (count - 1 - i) * size;
        memcpy(held, low, (size_t)size);
        memcpy(low, high, (size_t)size);
        memcpy(high, held, (size_t)size);
    }
    return 0;
}

static ir_value reversed(ir_builder *b, ir_value x, bool in_place)
{
    int64_t facts[] = {ir_dtypes[x->type.dtype].size, x->type.shape.rank};
    ir_tensor t = {IR_I64, 1, {2}, arena_copy(&ir_builder_context(b)->arena, facts, sizeof facts)};
    ir_value operands[] = {ir_constant(b, &t), x}, y;
    ir_custom(b, in_place ? "reverse_in_place" : "reverse_into", 2, operands, in_place ? 2 : 0,
              !in_place, &x->type, &y);
    return y;
}

static ir_value reversed_twice(ir_builder *b, ir_value x, unsigned *seed)
{
    int choice = rand_r(seed) / 16 % 12;
    return choice < 4 ? reversed(b, reversed(b, x, choice & 1), choice & 2) : x;
}

static ir_value add_calls(ir_builder *b, const ir_node *node, const ir_value *operands, void *seed)
{
    ir_value *changed = NEW_ARRAY(&ir_builder_context(b)->arena, ir_value, node->n_operands), y;
    for (int i = 0; i < node->n_operands; i++)
        changed[i] = reversed_twice(b, operands[i], seed);
    ir_copy_node(b, node, changed, &y);
    return ir_is_poison(y) ? y : reversed_twice(b, y, seed);
}

static random_graph graph_with_calls(ir_context *cx, uint64_t seed)
{
    random_graph r = random_graph_create(cx, seed, true);
    ir_provide_function(cx, "reverse_into", reverse_into);
    ir_provide_function(cx, "reverse_in_place", reverse_in_place);
    r.graph = r.graph ? ir_rewrite(r.graph, add_calls, &(unsigned){(unsigned)seed}) : NULL;
    return r;
}

static void calls_get_their_tensors_wherever_they_stand(void **state)
{
    (void)state;
    try_seeds(graph_with_calls, 24, (plan_options){0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_get_their_tensors_wherever_they_stand)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

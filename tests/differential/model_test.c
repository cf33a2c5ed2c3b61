/* Random models of the whole operator set. One that fails is shrunk into the temporary folder. */
#include "frontend/ops/table.h"
#include "tests/differential/random_model.h"

#include <string.h>

typedef random_model (*model_maker)(ir_context *cx, uint64_t seed);

static const char *check_model(ir_context *cx, uint64_t seed, const ir_cpu *cpu, const void *make)
{
    random_model r = (*(const model_maker *)make)(cx, seed);
    return random_model_check(&cx->arena, &r, cpu);
}

static void shrink_model(ir_context *cx, uint64_t seed, const ir_cpu *cpu, const void *make)
{
    random_model_shrink(cx, (*(const model_maker *)make)(cx, seed), cpu,
                        random_model_stem(cx, seed));
}

static void models_match_the_interpreter(void **state)
{
    (void)state;
    check_seeds((seed_test){check_model, shrink_model, &(model_maker){random_model_create}}, 600);
}

static void corners_match_the_interpreter(void **state)
{
    (void)state;
    check_seeds((seed_test){check_model, shrink_model, &(model_maker){random_model_of_corner}},
                150);
}

static random_model exact_corner(ir_context *cx, uint64_t seed)
{
    random_model r = random_model_of_corner(cx, seed);
    r.planning = (plan_options){.precision = PLAN_EXACT};
    return r;
}

static void exact_corners_give_its_bits(void **state)
{
    (void)state;
    check_seeds((seed_test){check_model, shrink_model, &(model_maker){exact_corner}}, 50);
}

static void note_operators(arena *a, const model_graph *g, map *seen)
{
    for (const model_node *node = g->nodes.at; node < g->nodes.at + g->nodes.count; node++) {
        const char *name =
            node->domain ? arena_printf(a, "%s::%s", node->domain, node->op) : node->op;
        const op_row *row = op_find(name);
        *map_slot(a, seen, row->name, strlen(row->name)) = seen;
    }
}

/* Of those that tgcc accepts: a recipe that never works counts for nothing. */
static void every_operator_is_generated(void **state)
{
    (void)state;
    enum { MOST_SEEDS = 20000 };
    arena a = {0};
    map seen = {0};
    uint64_t seed = 0;
    for (const op_family *const *family = op_families; *family; family++) {
        for (const op_row *row = (*family)->rows; row < (*family)->rows + (*family)->count; row++) {
            for (; !map_get(&seen, row->name, strlen(row->name)); seed++) {
                if (seed == MOST_SEEDS)
                    fail_msg("no recipe makes %s; add one to operator_recipes.c", row->name);
                ir_context cx = {0};
                random_model r = random_model_of_one(&cx, seed);
                if (!cx.errors.count)
                    note_operators(&a, &r.model.graph, &seen);
                arena_free(&cx.arena);
            }
        }
    }
    arena_free(&a);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {cmocka_unit_test(corners_match_the_interpreter),
                                       cmocka_unit_test(exact_corners_give_its_bits),
                                       cmocka_unit_test(models_match_the_interpreter),
                                       cmocka_unit_test(every_operator_is_generated)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

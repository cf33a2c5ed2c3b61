/* Users' names in generated C. */
#include "codegen/c_names.h"
#include "codegen/codegen.h"

#include <setjmp.h>

#include <cmocka.h>

typedef struct name_case {
    const char *given, *expected;
} name_case;

static void check(const char *(*convert)(ir_context *, const char *), const name_case *cases,
                  int count)
{
    ir_context cx = {0};
    for (int i = 0; i < count; i++)
        assert_string_equal(convert(&cx, cases[i].given), cases[i].expected);
    arena_free(&cx.arena);
}

static void model_names(void **state)
{
    (void)state;
    static const name_case cases[] = {
        {"net", "net"},        {"3d-net", "model_3d_net"},
        {"", "model"},         {"__a..b__", "a_b"},
        {"\xc3\xa9", "model"}, {"tg_model", "model_tg_model"},
        {"TG", "model_TG"},    {"tgif", "tgif"},
        {"sem", "model_sem"},  {"model_3d_net", "model_3d_net"},
    };
    check(codegen_name, cases, COUNT_OF(cases));
}

static void identifiers(void **state)
{
    (void)state;
    static const name_case cases[] = {
        {"batch", "batch"},
        {"N", "N"},
        {"I", "I_"},
        {"class", "class_"},
        {"EOF", "EOF_"},
        {"linux", "linux_"},
        {"int64_t", "int64_t_"},
        {"tg_status", "tg_status_"},
        {"in", "in"},
    };
    check(c_identifier, cases, COUNT_OF(cases));
}

static void comments(void **state)
{
    (void)state;
    static const name_case cases[] = {
        {"2*n/4", "2*n/4"},       {"*/ x /*", "\\x2a/ x /\\x2a"},
        {"a\n\\", "a\\x0a\\x5c"}, {"?\?/", "\\x3f\\x3f/"},
        {"\xff", "\\xff"},
    };
    check(c_comment_text, cases, COUNT_OF(cases));
}

static void stems_are_unique(void **state)
{
    (void)state;
    static const name_case cases[] = {
        {"x", "x"}, {"x_2", "x_2"}, {"X", "X_2_2"}, {"x.", "x_3"}, {"?", "input"}, {"", "input_2"},
    };
    ir_context cx = {0};
    map taken = {0};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(c_unique_stem(&cx, &taken, "input", cases[i].given), cases[i].expected);
    arena_free(&cx.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(model_names),
        cmocka_unit_test(identifiers),
        cmocka_unit_test(comments),
        cmocka_unit_test(stems_are_unique),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

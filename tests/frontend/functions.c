/* Small words for tests that build models and call them in this process. */
#include "tests/frontend/functions.h"

#include "codegen/codegen.h"
#include "frontend/model.h"

#include <math.h>

tg_model *finished(tg_builder *b)
{
    tg_model *m = NULL;
    if (tg_builder_finish(b, &m) != TG_OK)
        fail_msg("%s", tg_builder_error(b));
    tg_builder_destroy(b);
    return m;
}

void expect_refusal(tg_builder *b, const char *words)
{
    tg_model *m = NULL;
    if (tg_builder_finish(b, &m) != TG_ERROR_ARGUMENT)
        fail_msg("no error says '%s'", words);
    expect_words(tg_builder_error(b), words);
    tg_builder_destroy(b);
}

tg_model *reloaded(tg_model *m, const char *path)
{
    char *error = NULL;
    tg_model *loaded = NULL;
    if (tg_model_save(m, path, &error) != TG_OK || tg_model_load(path, &loaded, &error) != TG_OK)
        fail_msg("%s", error);
    tg_model_destroy(m);
    return loaded;
}

const plan *plan_of(ir_context *cx, const tg_model *m)
{
    const ir_graph *g = model_lower(cx, &m->model, &(model_options){.grad = NULL});
    assert_non_null(g);
    const program *p =
        plan_program(g, codegen_target(cx, NULL, "native", NULL), &(plan_options){.dump = NULL});
    assert_non_null(p);
    return &p->plans[0];
}

void expect_ok(const tg_function *f, tg_status status)
{
    if (status != TG_OK)
        fail_msg("%s", tg_function_error(f));
    assert_null(tg_function_error(f));
}

void expect_failure(const tg_function *f, tg_status status, tg_status wanted, const char *words)
{
    assert_int_equal(status, wanted);
    expect_words(tg_function_error(f), words);
}

void expect_close(int count, const double *found, const double *wanted)
{
    for (int i = 0; i < count; i++)
        if (!(fabs(found[i] - wanted[i]) <= 1e-12 * (1 + fabs(wanted[i]))))
            fail_msg("value %d is %.17g, and not %.17g", i, found[i], wanted[i]);
}

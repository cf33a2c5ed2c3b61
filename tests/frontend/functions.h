/* Small words for tests that build models and call them in this process. */
#ifndef TESTS_FRONTEND_FUNCTIONS_H
#define TESTS_FRONTEND_FUNCTIONS_H

#include <tgcc/function.h>

#include "passes/plan.h"
#include "tests/frontend/scratch.h"

/* Finishes and destroys the builder, which must have no error. */
tg_model *finished(tg_builder *b);
/* The same where the error must hold `words`. */
void expect_refusal(tg_builder *b, const char *words);
/* Destroys m, and gives what comes back from saving it as `path`. */
tg_model *reloaded(tg_model *m, const char *path);
/* For this machine. It must not outlive m. */
const plan *plan_of(ir_context *cx, const tg_model *m);

void expect_ok(const tg_function *f, tg_status status);
void expect_failure(const tg_function *f, tg_status status, tg_status wanted, const char *words);
void expect_close(int count, const double *found, const double *wanted);

#define CALL(f, ...) expect_ok(f, TG_CALL(f, __VA_ARGS__))
#define EXPECT(found, ...)                                                                         \
    expect_close(COUNT_OF(((double[]){__VA_ARGS__})), found, (double[]){__VA_ARGS__})
#define VALUES(...) COUNT_OF(((tg_value[]){__VA_ARGS__})), ((tg_value[]){__VA_ARGS__})

#endif

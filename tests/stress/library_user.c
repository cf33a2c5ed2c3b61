/* Takes net.json through each part of the C API, and frees all that it got. The first call that
 * fails ends it with status 1 and the reason; a wrong result, with status 3. */
#include <tgcc/function.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 8, WRONG = 3 };

static char *error;

static bool succeeds(tg_status status, const char *reason)
{
    if (status != TG_OK)
        fprintf(stderr, "%s: %s\n", tg_status_message(status), reason ? reason : "");
    return status == TG_OK;
}

static bool step(tg_status status)
{
    bool ok = succeeds(status, error);
    free(error);
    error = NULL;
    return ok;
}

/* The weights are all 1. */
static bool call_loaded(const tg_model *m)
{
    float x[WIDTH] = {1, 2}, y[WIDTH] = {0};
    tg_jit *jit = NULL;
    tg_context *context = NULL;
    bool ok = step(tg_jit_create(m, NULL, &jit, &error)) &&
              step(tg_context_create(tg_jit_info(jit), 3, &context)) &&
              step(tg_jit_info(jit)->run(context, (int64_t[]){1}, (void *[]){x, y}));
    if (ok && y[0] != 3 * WIDTH)
        exit(WRONG);
    tg_context_destroy(context);
    tg_jit_destroy(jit);
    return ok;
}

static bool call_built(void)
{
    tg_builder *b = tg_builder_create();
    tg_open_weights(b, "net.safetensors");
    tg_value x = tg_input(b, "x", TG_F32, "n");
    tg_output(b, "y", tg_add(b, tg_sum(b, tg_square(b, x)), tg_sum(b, tg_weight(b, "w"))));
    tg_function *f = tg_function_build(b, NULL, NULL);
    float xs[] = {3, 4}, y = 0;
    tg_status status = TG_CALL(f, TG_VECTOR(xs), TG_SCALAR(y));
    bool ok = succeeds(status, tg_function_error(f));
    if (ok && y != 25 + WIDTH * WIDTH)
        exit(WRONG);
    tg_function_destroy(f);
    return ok;
}

int main(void)
{
    tg_model *m = NULL;
    tg_compile_options options = {.cpus = "native", .external_weights = 1};
    bool ok = step(tg_model_load("net.json", &m, &error)) &&
              step(tg_model_check(m, NULL, &error)) && call_loaded(m) && call_built() &&
              step(tg_compile(m, &options, "out.o", &error));
    tg_model_destroy(m);
    return !ok;
}

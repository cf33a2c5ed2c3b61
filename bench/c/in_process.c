/* The engine for a model that libtgcc compiles in this process. The job's source is "jit:FILE", to
 * call it through its untyped entry, or "function:FILE", to call it as TG_CALL does. The model has
 * fixed shapes and no state, and the job lists its tensors in order. */
#include <err.h>
#include <string.h>
#include <tgcc/function.h>

#include "bench/c/harness.h"

static tg_function *function;
static tg_array arrays[MAX_TENSORS];
static int n_arrays;

static const tg_model_info *info;
static tg_context *context;
static void *buffers[MAX_TENSORS];

static void check(tg_status status)
{
    if (status != TG_OK)
        errx(1, "%s", function ? tg_function_error(function) : tg_status_message(status));
}

static void open_function(const job *j, const tg_model *model)
{
    function = tg_function_create(model, NULL, NULL);
    check(tg_function_configure(function, &(tg_context_options){.threads = j->threads}));
    for (const tensor *t = j->tensors; t < j->tensors + j->n_tensors; t++) {
        /* No workload that it runs has another dtype. */
        tg_dtype type = t->dtype->bytes == sizeof(int64_t) ? TG_I64 : TG_F32;
        arrays[n_arrays++] = (tg_array){type, t->rank, t->shape, t->data};
    }
}

static void open_jit(const job *j, const tg_model *model)
{
    static tg_jit *jit;
    char *error = NULL;
    if (tg_jit_create(model, NULL, &jit, &error) != TG_OK)
        errx(1, "%s", error);
    info = tg_jit_info(jit);
    check(tg_context_create(info, j->threads, &context));
    for (int i = 0; i < j->n_tensors; i++)
        buffers[i] = j->tensors[i].data;
}

void engine_open(const job *j)
{
    tg_model *model = NULL;
    char *error = NULL;
    if (tg_model_load(strchr(j->source, ':') + 1, &model, &error) != TG_OK)
        errx(1, "%s", error);
    (strncmp(j->source, "jit:", strlen("jit:")) == 0 ? open_jit : open_function)(j, model);
    tg_model_destroy(model);
}

void engine_run(void)
{
    check(function ? tg_function_call(function, n_arrays, arrays)
                   : info->run(context, NULL, buffers));
}

/* Every call writes them there. */
void engine_collect(const job *j)
{
    (void)j;
}

/* The engine for any object compiled with --name model, through its untyped entry. The job's
 * source gives the free dimensions, as "batch=1,seq=77". */
#define _DEFAULT_SOURCE
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <tgcc/runtime.h>

#include "bench/c/harness.h"

enum { MAX_DIMS = 8 };

extern const tg_model_info model_info;

static tg_context *context;
static int64_t dims[MAX_DIMS];
static void *buffers[MAX_TENSORS];

static void check(tg_status status)
{
    if (status != TG_OK)
        errx(1, "%s %s", tg_status_message(status), context ? tg_context_detail(context) : "");
}

static int64_t dim_value(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *item = list; *item; item += strspn(item, ",")) {
        if (strncmp(item, name, length) == 0 && item[length] == '=')
            return atoll(item + length + 1);
        item += strcspn(item, ",");
    }
    errx(1, "no value for dimension %s", name);
}

/* The untyped entry trusts its caller about order and sizes. */
static void check_tensors(const job *j)
{
    if (j->n_tensors != model_info.n_inputs + model_info.n_outputs)
        errx(1, "the model has %d inputs and %d outputs", model_info.n_inputs,
             model_info.n_outputs);
    int64_t extents[MAX_TENSORS * MAX_RANK];
    check(model_info.shapes(dims, extents));
    const int64_t *shape = extents;
    for (int i = 0; i < j->n_tensors; i++) {
        const tensor *t = &j->tensors[i];
        const tg_tensor_info *info =
            t->is_input ? &model_info.inputs[i] : &model_info.outputs[i - model_info.n_inputs];
        if (strcmp(info->name, t->name) != 0 || info->rank != t->rank ||
            memcmp(shape, t->shape, t->rank * sizeof *shape) != 0)
            errx(1, "%s does not match the model's %s %s", t->name, info->name, info->shape_text);
        shape += t->rank;
    }
}

void engine_open(const job *j)
{
    if (model_info.n_dims > MAX_DIMS)
        errx(1, "the model has more than %d free dimensions", MAX_DIMS);
    for (int i = 0; i < model_info.n_dims; i++)
        dims[i] = dim_value(j->source, model_info.dims[i].name);
    check_tensors(j);
    for (int i = 0; i < j->n_tensors; i++)
        buffers[i] = j->tensors[i].data;
    check(tg_context_create(&model_info, j->threads, &context));
}

void engine_run(void)
{
    check(model_info.run(context, dims, buffers));
}

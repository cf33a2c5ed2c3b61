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

/* The untyped entry trusts its caller about sizes. */
static void *find_buffer(const job *j, const tg_tensor_info *info, const int64_t *shape)
{
    for (const tensor *t = j->tensors; t < j->tensors + j->n_tensors; t++)
        if (strcmp(info->name, t->name) == 0 && info->rank == t->rank &&
            memcmp(shape, t->shape, t->rank * sizeof *shape) == 0)
            return t->data;
    errx(1, "no tensor matches the model's %s %s", info->name, info->shape_text);
}

/* By name, since a tensor that was bound at compile time is no argument. */
static void bind_buffers(const job *j)
{
    int n_inputs = model_info.n_inputs, n_arguments = n_inputs + model_info.n_outputs;
    if (n_arguments > j->n_tensors)
        errx(1, "the model has %d inputs and %d outputs", n_inputs, model_info.n_outputs);
    int64_t extents[MAX_TENSORS * MAX_RANK];
    check(model_info.shapes(dims, extents));
    const int64_t *shape = extents;
    for (int i = 0; i < n_arguments; i++) {
        const tg_tensor_info *info =
            i < n_inputs ? &model_info.inputs[i] : &model_info.outputs[i - n_inputs];
        buffers[i] = find_buffer(j, info, shape);
        shape += info->rank;
    }
}

void engine_open(const job *j)
{
    if (model_info.n_dims > MAX_DIMS)
        errx(1, "the model has more than %d free dimensions", MAX_DIMS);
    for (int i = 0; i < model_info.n_dims; i++)
        dims[i] = dim_value(j->source, model_info.dims[i].name);
    bind_buffers(j);
    check(tg_context_create(&model_info, j->threads, &context));
}

void engine_run(void)
{
    check(model_info.run(context, dims, buffers));
}

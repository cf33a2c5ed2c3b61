/* The engine for any object compiled with --name model, through its untyped entry. The job's
 * source gives the free dimensions, as "batch=1,seq=77". A state starts as the job's input of its
 * name, and is streamed: only one that grows is taken back, to its first length, after each call.
 */
#define _DEFAULT_SOURCE
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <tgcc/runtime.h>

#include "bench/c/harness.h"

enum { MAX_DIMS = 8 };

extern const tg_model_info model_info;

static tg_context *context;
static int64_t dims[MAX_DIMS], first_dims[MAX_DIMS];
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

/* By name, since a tensor that was bound at compile time is no argument. */
static const tensor *find_tensor(const job *j, const char *name)
{
    for (const tensor *t = j->tensors; t < j->tensors + j->n_tensors; t++)
        if (strcmp(name, t->name) == 0)
            return t;
    errx(1, "the job has no tensor %s", name);
}

static const tg_tensor_info *argument(int i)
{
    return i < model_info.n_inputs ? &model_info.inputs[i]
                                   : &model_info.outputs[i - model_info.n_inputs];
}

/* The untyped entry trusts its caller about sizes. */
static void check_shapes(const job *j, const int64_t *at, int n_arguments)
{
    int64_t extents[MAX_TENSORS * MAX_RANK];
    check(model_info.shapes(at, extents));
    const int64_t *shape = extents;
    for (int i = 0; i < n_arguments; shape += argument(i++)->rank) {
        const tensor *t = find_tensor(j, argument(i)->name);
        if (t->rank != argument(i)->rank || memcmp(shape, t->shape, t->rank * sizeof *shape) != 0)
            errx(1, "%s does not match the model's %s", t->name, argument(i)->shape_text);
    }
}

/* An output whose extent is found in the data needs more room than the job gives it. */
static void bind_buffers(const job *j)
{
    int n_arguments = model_info.n_inputs + model_info.n_outputs;
    if (n_arguments > j->n_tensors)
        errx(1, "the model has %d inputs and %d outputs", model_info.n_inputs,
             model_info.n_outputs);
    check_shapes(j, dims, model_info.n_inputs);
    int64_t counts[MAX_TENSORS];
    check(model_info.capacities(dims, counts));
    for (int i = 0; i < n_arguments; i++) {
        const tensor *t = find_tensor(j, argument(i)->name);
        size_t bytes = counts[i] * t->dtype->bytes;
        buffers[i] = bytes > t->bytes ? malloc(bytes) : t->data;
    }
}

static void start_states(const job *j)
{
    for (int i = 0; i < model_info.n_states; i++) {
        const tensor *t = find_tensor(j, model_info.states[i].tensor.name);
        check(tg_state_write(context, i, t->data, t->bytes));
    }
}

static void rewind_states(void)
{
    for (int i = 0; i < model_info.n_states; i++)
        if (model_info.states[i].dim >= 0)
            check(tg_state_truncate(context, i, first_dims[model_info.states[i].dim]));
}

void engine_open(const job *j)
{
    if (model_info.n_dims > MAX_DIMS)
        errx(1, "the model has more than %d free dimensions", MAX_DIMS);
    for (int i = 0; i < model_info.n_dims; i++)
        if (model_info.dims[i].source != TG_DIM_FOUND)
            dims[i] = first_dims[i] = dim_value(j->source, model_info.dims[i].name);
    bind_buffers(j);
    check(tg_context_create(&model_info, j->threads, &context));
    start_states(j);
}

void engine_run(void)
{
    check(model_info.run(context, dims, buffers));
    rewind_states();
}

void engine_collect(const job *j)
{
    start_states(j);
    check(model_info.run(context, dims, buffers));
    for (int i = 0; i < model_info.n_states; i++) {
        const tensor *t = find_tensor(j, model_info.states[i].output);
        check(tg_state_read(context, i, t->data, t->bytes));
    }
    rewind_states();

    for (int i = 0; i < model_info.n_dims; i++)
        if (model_info.dims[i].source == TG_DIM_KEPT)
            dims[i] = first_dims[i];
    check_shapes(j, dims, model_info.n_inputs + model_info.n_outputs);
    for (int i = 0; i < model_info.n_outputs; i++) {
        const tensor *t = find_tensor(j, model_info.outputs[i].name);
        memmove(t->data, buffers[model_info.n_inputs + i], t->bytes);
    }
}

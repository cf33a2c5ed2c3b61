/* A tg_function's context, and its state, which follows it from one program to the next. */
#include "frontend/function.h"

#include <stdlib.h>
#include <string.h>

void function_release(function_instance *instance)
{
    tg_context_destroy(instance->context);
    cache_release(instance->entry);
    free(instance->dims);
    free((void *)instance->tensors);
    *instance = (function_instance){0};
}

static int64_t fixed_size(const tg_function *f, int symbol)
{
    return f->symbols.at[symbol].open ? -1 : f->sizes[symbol];
}

static tg_status acquire(tg_function *f, function_instance *next)
{
    tg_compile_options options = f->options;
    digest key = f->key;
    options.dims = f->ranges;
    for (int i = 0; i < f->symbols.count; i++) {
        int64_t size = fixed_size(f, i);
        digest_number(&key, size);
        if (size >= 0)
            f->ranges[options.n_dims++] = (tg_dim_range){f->symbols.at[i].name, size, size};
    }
    char *error = NULL;
    tg_status status = cache_acquire(f->cache, key, f->model, &options, &next->entry, &error);
    if (status != TG_OK)
        function_fail(f, status, "%s", error ? error : tg_status_message(status));
    free(error);
    return status;
}

static tg_status furnish(tg_function *f, function_instance *next)
{
    const tg_model_info *info = next->info = cache_info(next->entry);
    size_t n_tensors = (size_t)info->n_inputs + (size_t)info->n_outputs;
    next->dims = calloc((size_t)info->n_dims + n_tensors * (IR_MAX_RANK + 1) + 1, sizeof(int64_t));
    next->tensors = (void **)calloc(n_tensors + 1, sizeof(void *));
    if (!next->dims || !next->tensors)
        return function_fail(f, TG_ERROR_MEMORY, "out of memory");
    next->capacities = next->dims + info->n_dims;
    next->extents = next->capacities + n_tensors;
    for (int i = 0; i < info->n_dims; i++)
        next->finds_extents |= info->dims[i].source == TG_DIM_FOUND;
    tg_status status = tg_context_create_with(info, &f->context_options, &next->context);
    return status == TG_OK
               ? TG_OK
               : function_fail(f, status, "cannot make a context: %s", tg_status_message(status));
}

static bool is_same_tensor(const tg_tensor_info *x, const tg_tensor_info *y)
{
    return strcmp(x->name, y->name) == 0 && x->dtype == y->dtype && x->rank == y->rank &&
           (x->rank == 0 || memcmp(x->shape, y->shape, (size_t)x->rank * sizeof *x->shape) == 0);
}

static tg_status move_state(tg_function *f, const function_instance *next, int i)
{
    const tg_tensor_info *tensor = &f->now.info->states[i].tensor;
    if (i >= next->info->n_states || !is_same_tensor(tensor, &next->info->states[i].tensor))
        return function_fail(f, TG_ERROR_DIMENSION,
                             "state '%s' is %s, which these shapes would change; call "
                             "tg_function_reset first",
                             tensor->name, tensor->shape_text);
    size_t size = tg_state_size(f->now.context, i);
    void *data = malloc(size + 1);
    tg_status status = data ? tg_state_read(f->now.context, i, data, size) : TG_ERROR_MEMORY;
    if (status == TG_OK)
        status = tg_state_write(next->context, i, data, size);
    free(data);
    return status == TG_OK ? TG_OK
                           : function_fail(f, status, "cannot keep state '%s': %s", tensor->name,
                                           tg_status_message(status));
}

tg_status function_switch(tg_function *f)
{
    function_instance next = {0};
    tg_status status = acquire(f, &next);
    if (status == TG_OK)
        status = furnish(f, &next);
    for (int i = 0; status == TG_OK && f->has_state && i < f->now.info->n_states; i++)
        status = move_state(f, &next, i);
    if (status != TG_OK) {
        function_release(&next);
        return status;
    }
    function_release(&f->now);
    f->now = next;
    for (int i = 0; i < f->symbols.count; i++)
        f->fixed[i] = fixed_size(f, i);
    return TG_OK;
}

tg_status tg_function_configure(tg_function *f, const tg_context_options *options)
{
    tg_status status = function_begin(f);
    if (status != TG_OK)
        return status;
    if (!options)
        return function_fail(f, TG_ERROR_ARGUMENT, "the context's options are NULL");
    tg_context_options before = f->context_options;
    f->context_options = *options;
    for (int i = 0; f->now.entry && i < f->symbols.count; i++)
        f->sizes[i] = f->symbols.at[i].open ? f->sizes[i] : f->fixed[i];
    status = f->now.entry ? function_switch(f) : TG_OK;
    if (status != TG_OK)
        f->context_options = before;
    return status;
}

/* Before the first call no shapes are known, so the program that this needs leaves them open. */
static tg_status find_state(tg_function *f, const char *name, int *state)
{
    tg_status status = function_begin(f);
    if (status == TG_OK && !f->now.entry) {
        for (int i = 0; i < f->symbols.count; i++)
            f->sizes[i] = -1;
        status = function_switch(f);
    }
    if (status != TG_OK)
        return status;
    for (*state = 0; name && *state < f->now.info->n_states; ++*state)
        if (strcmp(f->now.info->states[*state].tensor.name, name) == 0)
            return TG_OK;
    return function_fail(f, TG_ERROR_ARGUMENT, "the model has no state '%s'", name ? name : "");
}

static tg_status access_state(tg_function *f, const char *name, const tg_array *array, bool writes)
{
    int i = 0;
    tg_status status = find_state(f, name, &i);
    if (status != TG_OK)
        return status;
    const tg_state_info *state = &f->now.info->states[i];
    int64_t extents[IR_MAX_RANK];
    for (int axis = 0; axis < state->tensor.rank; axis++)
        extents[axis] = state->tensor.shape[axis];
    if (state->axis >= 0)
        extents[state->axis] = writes ? -1 : tg_state_length(f->now.context, i);
    status = function_check_array(f, &state->tensor, extents, array);
    if (status != TG_OK)
        return status;
    size_t size = (size_t)MIN(function_array_count(array) * ir_dtypes[array->dtype].size, 0x1p62);
    status = writes ? tg_state_write(f->now.context, i, array->data, size)
                    : tg_state_read(f->now.context, i, array->data, size);
    f->has_state |= writes;
    return status == TG_OK
               ? TG_OK
               : function_fail(f, status, "state '%s': %s", name, tg_status_message(status));
}

tg_status tg_function_read(tg_function *f, const char *state, tg_array array)
{
    return access_state(f, state, &array, false);
}

tg_status tg_function_write(tg_function *f, const char *state, tg_array array)
{
    return access_state(f, state, &array, true);
}

tg_status tg_function_reset(tg_function *f)
{
    tg_status status = function_begin(f);
    if (status != TG_OK || !f->now.entry)
        return status;
    f->has_state = false;
    return tg_state_reset(f->now.context);
}

/* A call of a tg_function: picks the program for the inputs' shapes, and checks every array. With
 * the shapes of the call before, it takes no lock and allocates nothing. */
#include "frontend/function.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A dtype, and for each axis a separator and an int64_t. */
enum { TYPE_TEXT_SIZE = 16 + IR_MAX_RANK * 24 };

static bool is_sound(const tg_array *array)
{
    bool sound = (unsigned)array->dtype < IR_PORT_DTYPE_COUNT && array->rank >= 0 &&
                 array->rank <= IR_MAX_RANK && (array->shape || array->rank == 0);
    for (int axis = 0; sound && axis < array->rank; axis++)
        sound = array->shape[axis] >= 0;
    return sound;
}

static tg_status refuse_unsound(tg_function *f, const char *name)
{
    return function_fail(
        f, TG_ERROR_ARGUMENT,
        "the array for '%s' needs a dtype, and 0 to %d extents that are at least 0", name,
        IR_MAX_RANK);
}

double function_array_count(const tg_array *array)
{
    double count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= (double)array->shape[axis];
    return count;
}

/* "f32[2, any]" */
static const char *type_text(char *text, int dtype, int rank, const int64_t *extents)
{
    char *end = text + sprintf(text, "%s[", ir_dtypes[dtype].name);
    for (int axis = 0; axis < rank; axis++) {
        end = stpcpy(end, axis ? ", " : "");
        end += extents[axis] < 0 ? sprintf(end, "any") : sprintf(end, "%" PRId64, extents[axis]);
    }
    stpcpy(end, "]");
    return text;
}

static tg_status refuse_array(tg_function *f, const tg_tensor_info *tensor, const int64_t *extents,
                              const tg_array *array)
{
    if (!is_sound(array))
        return refuse_unsound(f, tensor->name);
    char wanted[TYPE_TEXT_SIZE], given[TYPE_TEXT_SIZE];
    return function_fail(
        f, (int)array->dtype == tensor->dtype ? TG_ERROR_DIMENSION : TG_ERROR_ARGUMENT,
        "'%s' is %s, but its array is %s", tensor->name,
        type_text(wanted, tensor->dtype, tensor->rank, extents),
        type_text(given, array->dtype, array->rank, array->shape));
}

inline tg_status function_check_array(tg_function *f, const tg_tensor_info *tensor,
                                      const int64_t *extents, const tg_array *array)
{
    bool fits = (int)array->dtype == tensor->dtype && array->rank == tensor->rank &&
                (array->shape || array->rank == 0);
    for (int axis = 0; fits && axis < array->rank; axis++)
        fits = extents[axis] < 0 ? array->shape[axis] >= 0 : extents[axis] == array->shape[axis];
    return fits ? TG_OK : refuse_array(f, tensor, extents, array);
}

static tg_status check_rank(tg_function *f, const model_port *input, const tg_array *array)
{
    if (!is_sound(array))
        return refuse_unsound(f, input->name);
    return array->rank == input->rank
               ? TG_OK
               : function_fail(f, TG_ERROR_DIMENSION, "'%s' has rank %d, but its array has rank %d",
                               input->name, input->rank, array->rank);
}

static tg_status pick_program(tg_function *f, int count, const tg_array *arrays)
{
    if (count < f->inputs.count || (count > 0 && !arrays))
        return function_fail(f, TG_ERROR_ARGUMENT,
                             "the model has %d inputs, but is given %d arrays; pass the inputs and "
                             "then the outputs",
                             f->inputs.count, arrays ? count : 0);
    bool same = f->now.entry;
    for (int i = 0; i < f->symbols.count; i++) {
        const function_symbol *s = &f->symbols.at[i];
        tg_status status = check_rank(f, f->inputs.at[s->array], &arrays[s->array]);
        if (status != TG_OK)
            return status;
        f->sizes[i] = arrays[s->array].shape[s->axis];
        same &= s->open || f->sizes[i] == f->fixed[i];
    }
    return same ? TG_OK : function_switch(f);
}

static int64_t given_size(const tg_function *f, const char *name)
{
    for (int i = 0; i < f->symbols.count; i++)
        if (strcmp(f->symbols.at[i].name, name) == 0)
            return f->sizes[i];
    return -1;
}

static tg_status find_extents(tg_function *f)
{
    const function_instance *now = &f->now;
    const tg_model_info *info = now->info;
    for (int i = 0; i < info->n_dims; i++) {
        const tg_dim_info *d = &info->dims[i];
        now->dims[i] = d->source == TG_DIM_GIVEN ? given_size(f, d->name) : 0;
        if (now->dims[i] < d->min || now->dims[i] > d->max)
            return function_fail(f, TG_ERROR_DIMENSION,
                                 "dimension '%s' is %" PRId64 ", but must lie in %" PRId64
                                 "..%" PRId64,
                                 d->name, now->dims[i], d->min, d->max);
    }
    for (int i = 0; i < info->n_states; i++)
        if (info->states[i].dim >= 0)
            now->dims[info->states[i].dim] = tg_state_length(now->context, i);
    tg_status status = info->shapes(now->dims, now->extents);
    if (status == TG_OK && now->finds_extents)
        status = info->capacities(now->dims, now->capacities);
    return status == TG_OK ? TG_OK : function_fail(f, status, "%s", tg_status_message(status));
}

/* Where some extent is found in the data, those of an output that vary only have to give room. */
static tg_status check_output(tg_function *f, int i, const int64_t *extents, const tg_array *array)
{
    const tg_tensor_info *tensor = &f->now.info->outputs[i - f->now.info->n_inputs];
    if (!f->now.finds_extents)
        return function_check_array(f, tensor, extents, array);
    tg_status status = function_check_array(f, tensor, tensor->shape, array);
    if (status != TG_OK || function_array_count(array) >= (double)f->now.capacities[i])
        return status;
    return function_fail(f, TG_ERROR_DIMENSION,
                         "the array for '%s' needs room for %" PRId64 " elements", tensor->name,
                         f->now.capacities[i]);
}

static tg_status take_arrays(tg_function *f, int count, const tg_array *arrays)
{
    const tg_model_info *info = f->now.info;
    if (count != info->n_inputs + info->n_outputs)
        return function_fail(f, TG_ERROR_ARGUMENT,
                             "the model has %d inputs and %d outputs, but is given %d arrays",
                             info->n_inputs, info->n_outputs, count);
    /* With no free dimension, those of an earlier call still hold. */
    tg_status status = f->now.knows_extents ? TG_OK : find_extents(f);
    f->now.knows_extents = status == TG_OK && info->n_dims == 0;
    const int64_t *extents = f->now.extents;
    for (int i = 0; status == TG_OK && i < count; i++) {
        status = i < info->n_inputs ? function_check_array(f, &info->inputs[i], extents, &arrays[i])
                                    : check_output(f, i, extents, &arrays[i]);
        extents += status == TG_OK ? arrays[i].rank : 0;
        f->now.tensors[i] = arrays[i].data;
    }
    return status;
}

tg_status tg_function_call(tg_function *f, int count, const tg_array *arrays)
{
    tg_status status = function_begin(f);
    if (status == TG_OK)
        status = pick_program(f, count, arrays);
    if (status == TG_OK)
        status = take_arrays(f, count, arrays);
    if (status != TG_OK)
        return status;
    f->has_state = true;
    status = f->now.info->run(f->now.context, f->now.dims, f->now.tensors);
    if (status == TG_OK)
        return TG_OK;
    const char *detail = tg_context_detail(f->now.context);
    return function_fail(f, status, "%s%s%s", tg_status_message(status), *detail ? ": " : "",
                         detail);
}

int64_t tg_function_dim(const tg_function *f, const char *name)
{
    if (!f || !name || !f->now.entry)
        return -1;
    for (int i = 0; i < f->now.info->n_dims; i++)
        if (strcmp(f->now.info->dims[i].name, name) == 0)
            return f->now.dims[i];
    return given_size(f, name);
}

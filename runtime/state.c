/* Access to a context's state. It needs only memcpy, so firmware can link it alone. */
#include "abi.h"

#include <stdbool.h>
#include <string.h>

/* A state is `runs` runs of memory, each with room for `room` entries of its growing axis. A state
 * that does not grow is one run of one entry. */
typedef struct state_view {
    char *start;
    size_t runs, room, entry_bytes;
    int64_t *length; /* NULL if it does not grow */
} state_view;

static bool find_state(const tg_context *c, int state, state_view *v)
{
    if (!c || state < 0 || state >= c->model->n_states)
        return false;
    const tg_state_info *info = &c->model->states[state];
    char *memory = (char *)c + TGRT_STATE_OFFSET;
    *v = (state_view){memory + info->offset, 1, 1, (size_t)info->bytes, NULL};
    if (info->axis < 0)
        return true;
    for (int axis = 0; axis < info->axis; axis++)
        v->runs *= (size_t)info->tensor.shape[axis];
    v->room = (size_t)info->tensor.shape[info->axis];
    v->entry_bytes = info->bytes ? (size_t)info->bytes / (v->runs * v->room) : 0;
    v->length = (int64_t *)memory + info->dim;
    return true;
}

static size_t run_bytes(const state_view *v)
{
    return (v->length ? (size_t)*v->length : 1) * v->entry_bytes;
}

static void copy_runs(const state_view *v, char *to, size_t to_stride, const char *from,
                      size_t from_stride)
{
    for (size_t i = 0; i < v->runs && run_bytes(v) > 0; i++)
        memcpy(to + i * to_stride, from + i * from_stride, run_bytes(v));
}

static tg_status enter_state(tg_context *c, int state, state_view *v)
{
    if (!find_state(c, state, v))
        return TG_ERROR_ARGUMENT;
    tg_status status = tgrt_enter(c);
    return status == TG_OK && c->spoilt ? tgrt_leave(c, TG_ERROR_STATE) : status;
}

tg_status tg_state_reset(tg_context *context)
{
    tg_status status = context ? tgrt_enter(context) : TG_ERROR_ARGUMENT;
    if (status != TG_OK)
        return status;
    context->model->reset(context);
    return tgrt_leave(context, TG_OK);
}

int64_t tg_state_length(const tg_context *context, int state)
{
    state_view v;
    return find_state(context, state, &v) && v.length ? *v.length : -1;
}

size_t tg_state_size(const tg_context *context, int state)
{
    state_view v;
    return find_state(context, state, &v) ? v.runs * run_bytes(&v) : 0;
}

tg_status tg_state_read(tg_context *context, int state, void *data, size_t size)
{
    state_view v;
    tg_status status = enter_state(context, state, &v);
    if (status != TG_OK)
        return status;
    if ((data ? size : 0) < v.runs * run_bytes(&v))
        return tgrt_leave(context, TG_ERROR_ARGUMENT);
    copy_runs(&v, data, run_bytes(&v), v.start, v.room * v.entry_bytes);
    return tgrt_leave(context, TG_OK);
}

/* Gives the state the length at which it has `size` bytes. */
static tg_status resize(const state_view *v, size_t size)
{
    size_t unit = v->runs * v->entry_bytes;
    if (!v->length || unit == 0)
        return size == unit ? TG_OK : TG_ERROR_ARGUMENT;
    if (size % unit)
        return TG_ERROR_ARGUMENT;
    if (size / unit > v->room)
        return TG_ERROR_FULL;
    *v->length = (int64_t)(size / unit);
    return TG_OK;
}

tg_status tg_state_write(tg_context *context, int state, const void *data, size_t size)
{
    state_view v;
    tg_status status = data || !size ? enter_state(context, state, &v) : TG_ERROR_ARGUMENT;
    if (status != TG_OK)
        return status;
    status = resize(&v, size);
    if (status == TG_OK && data)
        copy_runs(&v, v.start, v.room * v.entry_bytes, data, run_bytes(&v));
    return tgrt_leave(context, status);
}

tg_status tg_state_truncate(tg_context *context, int state, int64_t length)
{
    state_view v;
    tg_status status = enter_state(context, state, &v);
    if (status != TG_OK)
        return status;
    if (!v.length || length < 0 || length > *v.length)
        return tgrt_leave(context, TG_ERROR_ARGUMENT);
    *v.length = length;
    return tgrt_leave(context, TG_OK);
}

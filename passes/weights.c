/* Packing constants into their layouts. */
#include "passes/weights.h"

#include <string.h>

typedef struct axis_copy {
    int64_t extent, from, to; /* strides in bytes */
} axis_copy;

/* One strided copy. It has no padding, since it is its own key. */
typedef struct recipe {
    const char *source;
    int64_t size, rank;
    int64_t panel, panel_stride;
    axis_copy axes[IR_MAX_RANK]; /* in the order of the destination */
} recipe;

struct weight {
    recipe recipe;
    size_t offset;
};

size_t weights_add(weights *w, const constant_view *view, const array *a)
{
    int64_t size = ir_dtypes[a->type.dtype].size;
    strides to = layout_strides(w->cx, &a->layout, &a->type);
    recipe r = {.source = (const char *)view->tensor->data + view->offset * size, .size = size};
    r.rank = a->type.shape.rank;
    r.panel = a->layout.panel;
    r.panel_stride = r.panel ? to.panel->constant * size : 0;
    for (int i = 0; i < r.rank; i++) {
        int axis = a->layout.order[i];
        r.axes[i] = (axis_copy){a->type.shape.at[axis]->constant, view->strides[axis] * size,
                                to.of[axis]->constant * size};
    }
    struct weight **entry = (struct weight **)map_slot(&w->cx->arena, &w->known, &r, sizeof r);
    if (!*entry) {
        *entry = arena_copy(&w->cx->arena, &(struct weight){r, w->bytes}, sizeof **entry);
        PUSH(&w->cx->arena, w->entries, *entry);
        w->bytes += (size_t)whole_lines(dim_muli(to.total, size))->constant;
    }
    return (*entry)->offset;
}

static void copy_row(char *to, const char *from, int64_t count, int64_t stride, int64_t size)
{
    if (stride == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == sizeof(float)) /* a fixed size makes each memcpy one instruction */
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * size, from + i * stride, sizeof(float));
    else
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * size, from + i * stride, (size_t)size);
}

static void copy_columns(const recipe *r, int axis, char *to, const char *from, int64_t columns)
{
    const axis_copy *a = &r->axes[axis];
    if (axis >= r->rank - 1)
        copy_row(to, from, columns, a->from, r->size);
    else
        for (int64_t i = 0; i < a->extent; i++)
            copy_columns(r, axis + 1, to + i * a->to, from + i * a->from, columns);
}

void plan_write_weights(const program *p, void *memory)
{
    for (int i = 0; i < p->weights->entries.count; i++) {
        const recipe *r = &p->weights->entries.at[i]->recipe;
        char *to = (char *)memory + p->weights->entries.at[i]->offset;
        axis_copy last = r->rank ? r->axes[r->rank - 1] : (axis_copy){.extent = 1};
        int64_t width = r->panel ? r->panel : last.extent;
        for (int64_t column = 0; column < last.extent; column += width, to += r->panel_stride)
            copy_columns(r, 0, to, r->source + column * last.from,
                         MIN(width, last.extent - column));
    }
}

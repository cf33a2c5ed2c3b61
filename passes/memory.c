/* Buffers of fixed size are packed largest first, each at the lowest offset that is free for its
 * lifetime. Those of symbolic size cannot be compared, so they take turns in slots after that.
 * A size that the caller does not decide counts at its bound. */
#include "passes/memory.h"

#include "passes/array.h"
#include "passes/occupancy.h"

#include <math.h>
#include <stdlib.h>

typedef struct life {
    plan_buffer *buffer;
    int first, last;    /* steps, counting from 1; 0 if it is never used */
    struct life *owner; /* whose memory it has */
    dim size;
    int slot;
} life;

typedef LIST(life *) life_list;

typedef struct timeline {
    ir_context *cx;
    life *lives; /* by buffer id */
    int count, now;
} timeline;

/* What a loop takes from before its start is needed again on the next turn. */
static void keep_alive(timeline *t, const plan_step *step, int start)
{
    for (int i = 0; i < step->operands.count; i++) {
        life *l = &t->lives[step->operands.at[i].buffer->id];
        l->last = l->first <= start ? t->now : l->last;
    }
    for (int i = 0; i < COUNT_OF(step->blocks); i++)
        for (int j = 0; j < step->blocks[i].count; j++)
            keep_alive(t, step->blocks[i].at[j], start);
}

static void trace(timeline *t, const plan_block *block)
{
    for (int i = 0; i < block->count; i++) {
        const plan_step *step = block->at[i];
        int start = ++t->now;
        for (int j = 0; j < step->operands.count; j++) {
            life *l = &t->lives[step->operands.at[j].buffer->id];
            l->first = l->first ? l->first : start;
            l->last = start;
        }
        trace(t, &step->blocks[0]);
        trace(t, &step->blocks[1]);
        if (step->kind == PLAN_LOOP) {
            t->now++;
            keep_alive(t, step, start);
        }
    }
}

static timeline trace_plan(ir_context *cx, const plan *p)
{
    timeline t = {cx, NEW_ARRAY(&cx->arena, life, p->buffers.count), p->buffers.count, 0};
    for (int id = 0; id < t.count; id++)
        t.lives[id] = (life){.buffer = p->buffers.at[id],
                             .owner = &t.lives[id],
                             .size = whole_lines(dim_bound(p->buffers.at[id]->bytes, DIM_GIVEN))};
    trace(&t, &p->body);
    return t;
}

static bool in_workspace(const life *l)
{
    return l->buffer->place == PLAN_WORKSPACE;
}

static void reuse_in_place(timeline *t, const plan *p)
{
    for (int i = 0; i < p->kernel_steps.count; i++) {
        const plan_step *step = p->kernel_steps.at[i];
        for (int j = 0; j < step->operands.count; j++) {
            const plan_operand *spent = &step->operands.at[j];
            life *old = &t->lives[spent->buffer->id];
            life *next = spent->spent_by ? &t->lives[spent->spent_by->id] : NULL;
            if (next && !next->buffer->replaces && old->last == next->first) {
                next->buffer->replaces = old->buffer;
                next->owner = old->owner;
                old->owner->last = next->last;
            }
        }
    }
}

static int largest_first(const void *x, const void *y)
{
    const life *a = *(life *const *)x, *b = *(life *const *)y;
    double difference = dim_estimate(b->size) - dim_estimate(a->size);
    return difference != 0 ? (difference > 0) - (difference < 0) : a->buffer->id - b->buffer->id;
}

static life_list owners(timeline *t, bool fixed)
{
    life_list list = {0};
    for (life *l = t->lives; l < t->lives + t->count; l++)
        if (in_workspace(l) && l->owner == l && dim_is_const(l->size) == fixed)
            PUSH(&t->cx->arena, list, l);
    if (list.count)
        qsort(list.at, (size_t)list.count, sizeof(life *), largest_first);
    return list;
}

/* Takes the lowest `size` addresses that are free for all of a life. */
static int64_t take_lowest(occupancy *o, const life *l, int64_t size)
{
    claim c = {l->first, l->last, 0, size};
    c.offset = occupancy_find(o, c);
    occupancy_add(o, c);
    return c.offset;
}

static dim pack_fixed(timeline *t)
{
    life_list list = owners(t, true);
    occupancy bytes = occupancy_create(&t->cx->arena, t->now);
    int64_t total = 0;
    for (int i = 0; i < list.count; i++) {
        life *l = list.at[i];
        int64_t offset = take_lowest(&bytes, l, l->size->constant);
        l->buffer->offset = dim_const(t->cx, offset);
        total = MAX(total, offset + l->size->constant);
    }
    return dim_const(t->cx, total);
}

/* The first is likely the largest, and so most often proves to be. Long lists are halved, to keep
 * the result shallow where nothing can be proved. */
static dim largest_of(const dim *sizes, int count)
{
    enum { SHORT_LIST = 32 };
    if (count > SHORT_LIST) {
        dim early = largest_of(sizes, count / 2);
        return dim_max(early, largest_of(sizes + count / 2, count - count / 2));
    }
    dim largest = sizes[0];
    for (int i = 1; i < count; i++)
        largest = dim_max(largest, sizes[i]);
    return largest;
}

static dim pack_symbolic(timeline *t, dim end)
{
    arena *a = &t->cx->arena;
    life_list list = owners(t, false);
    dim_sequence *sizes = NEW_ARRAY(a, dim_sequence, list.count + 1);
    occupancy slots = occupancy_create(a, t->now);
    map listed = {0};
    for (int i = 0; i < list.count; i++) {
        life *l = list.at[i];
        l->slot = (int)take_lowest(&slots, l, 1);
        int key[] = {l->slot, l->size->id};
        if (map_add(a, &listed, key, sizeof key))
            PUSH(a, sizes[l->slot], l->size);
    }
    dim *offsets = NEW_ARRAY(a, dim, list.count);
    for (int slot = 0; sizes[slot].count; slot++) {
        offsets[slot] = end;
        end = dim_add(end, largest_of(sizes[slot].at, sizes[slot].count));
    }
    for (int i = 0; i < list.count; i++)
        list.at[i]->buffer->offset = offsets[list.at[i]->slot];
    return end;
}

/* Whether it takes the very place of a buffer whose last step is its first. */
static bool is_handed_on(const timeline *t, const life *l)
{
    const life *old = l->buffer->replaces ? &t->lives[l->buffer->replaces->id] : NULL;
    return old && old->last == l->first && old->buffer->offset == l->buffer->offset &&
           old->size == l->size;
}

/* At the typical sizes, and from fresh lifetimes, so that it trusts nothing that packing did. */
static bool verify(ir_context *cx, const plan *p)
{
    timeline t = trace_plan(cx, p);
    occupancy bytes = occupancy_create(&cx->arena, t.now);
    for (const life *l = t.lives; l < t.lives + t.count; l++) {
        if (!in_workspace(l))
            continue;
        claim c = {l->first + is_handed_on(&t, l), l->last,
                   dim_evaluate(l->buffer->offset, cx->typical.at),
                   dim_evaluate(l->size, cx->typical.at)};
        c.size = MIN(c.size, INT64_MAX - c.offset);
        if (occupancy_find(&bytes, c) != c.offset)
            return ir_bug(cx, NULL, "buffer %d overlaps another while both are live",
                          l->buffer->id);
        occupancy_add(&bytes, c);
    }
    return true;
}

bool plan_memory(ir_context *cx, plan *p)
{
    timeline t = trace_plan(cx, p);
    reuse_in_place(&t, p);
    p->scratch_bytes = dim_bound(p->scratch_bytes, DIM_GIVEN);
    p->workspace_bytes = pack_symbolic(&t, pack_fixed(&t));
    for (const life *l = t.lives; l < t.lives + t.count; l++)
        l->buffer->offset = l->owner->buffer->offset;
    return verify(cx, p);
}

double plan_live_bytes(ir_context *cx, const plan *p)
{
    timeline t = trace_plan(cx, p);
    double *change = NEW_ARRAY(&cx->arena, double, t.now + 2), live = 0, most = 0;
    for (const life *l = t.lives; l < t.lives + t.count; l++)
        if (in_workspace(l)) {
            change[l->first + (l->buffer->replaces != NULL)] += dim_estimate(l->size);
            change[l->last + 1] -= dim_estimate(l->size);
        }
    for (int step = 0; step <= t.now; step++) {
        live += change[step];
        most = fmax(most, live);
    }
    return most;
}

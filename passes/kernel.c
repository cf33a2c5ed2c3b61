/* From a pipeline to a kernel: loops narrow to a task's spans, and indices become addresses. */
#include "passes/kernel.h"

#include "passes/schedule.h"

#include <stdlib.h>

typedef struct scratch_tile {
    ir_type type;
    strides strides;
    dim offset; /* of the array's element 0, which may lie outside the tile; in elements */
} scratch_tile;

typedef struct forming {
    kernel_maker *maker;
    ir_context *cx;
    const pipeline *p;
    kernel *kernel;
    plan_step *step;
    dim task[IR_MAX_RANK]; /* its coordinate along each of the sink's axes */
    scratch_tile tiles[MAX_STAGES];
} forming;

static dim add_grid_loop(kernel *k, dim extent, int64_t size)
{
    dim count = dim_ceil_divi(extent, size);
    loop *l = &k->grid.at[k->grid.count];
    *l = (loop){.slot = FIRST_GRID_SLOT + k->grid.count++, .extent = count, .count = count};
    return loop_index(l);
}

/* Narrows a loop to the part of [first, first + length) that it has. `exact` says that the tasks'
 * parts neither overlap nor lie outside it. */
static void clip_loop(nest *n, loop *l, dim first, int64_t length, bool exact)
{
    ir_context *cx = first->cx;
    dim whole = l->extent, size = dim_const(cx, length), begin = dim_max(first, dim_const(cx, 0));
    dim count = dim_sub(dim_min(dim_add(first, size), whole), begin);
    if (exact && length == 1)
        count = size;
    dim extent = dim_is_const(whole) ? dim_min(size, whole) : size;
    l->last_count = exact && dim_is_const(whole) ? whole->constant % length : 0;
    nest_narrow(n, l, dim_is(whole, 1) ? dim_const(cx, 0) : begin, count, extent);
}

void divide_loop(kernel *k, nest *n, loop *l, int64_t size)
{
    clip_loop(n, l, dim_muli(add_grid_loop(k, l->extent, size), size), size, true);
}

static dim span_start(const forming *f, const span *s, int g)
{
    return dim_addi(dim_muli(f->task[g], f->p->block[g] * s->num / s->den), s->lo);
}

static void place_scratch(forming *f)
{
    kernel *k = f->kernel;
    for (int i = 0; i < f->p->n_scratch; i++) {
        const tile_array *source = &f->p->scratch[i];
        scratch_tile *tile = &f->tiles[i];
        tile->type = source->array->type;
        int size = ir_dtypes[tile->type.dtype].size;
        for (int g = 0; g < IR_MAX_RANK; g++)
            if (f->p->block[g])
                tile->type.shape.at[source->spans[g].axis] =
                    dim_const(f->cx, span_length(&source->spans[g], f->p->block[g]));
        tile->strides = layout_strides(f->cx, &source->array->layout, &tile->type);
        tile->offset = dim_divi(k->scratch_bytes, size);
        for (int g = 0; g < IR_MAX_RANK; g++)
            if (f->p->block[g])
                tile->offset =
                    dim_sub(tile->offset, dim_mul(span_start(f, &source->spans[g], g),
                                                  tile->strides.of[source->spans[g].axis]));
        k->scratch_bytes =
            dim_add(k->scratch_bytes, whole_lines(dim_muli(tile->strides.total, size)));
    }
}

plan_buffer *buffer_of(kernel_maker *m, ir_context *cx, const array *a)
{
    plan_buffer **buffer = &m->buffers[a->id];
    if (!*buffer) {
        *buffer = NEW(&cx->arena, plan_buffer);
        **buffer = (plan_buffer){.id = m->plan->buffers.count,
                                 .name = a->name,
                                 .place = a->place,
                                 .dtype = a->type.dtype,
                                 .type = &a->type,
                                 .argument = a->argument,
                                 .offset = dim_const(cx, (int64_t)a->offset),
                                 .bytes = array_bytes(cx, a)};
        PUSH(&cx->arena, m->plan->buffers, *buffer);
    }
    return *buffer;
}

/* The bytes of an offset that no loop changes, if they are whole words, as loads of those need. */
static dim fixed_bytes(const array *a, dim offset)
{
    dim fixed = dim_sub(offset, dim_part(offset, UINT64_MAX));
    dim bytes = dim_muli(fixed, ir_dtypes[a->type.dtype].size);
    return dim_exact_div(bytes, dim_const(bytes->cx, sizeof(int32_t))) ? bytes
                                                                       : dim_const(bytes->cx, 0);
}

/* The first offset that an operand is used at decides where its pointer is. */
static int operand_number(forming *f, const array *a, plan_access access, dim offset)
{
    plan_buffer *buffer = buffer_of(f->maker, f->cx, a);
    int i = 0;
    while (i < f->step->operands.count && f->step->operands.at[i].buffer != buffer)
        i++;
    if (i == f->step->operands.count) {
        PUSH(&f->cx->arena, f->step->operands,
             (plan_operand){.buffer = buffer, .start = fixed_bytes(a, offset)});
        f->step->bytes = dim_add(f->step->bytes, buffer->bytes);
    }
    f->step->operands.at[i].access |= access;
    return i;
}

static void make_address(term_node *memory, void *user)
{
    forming *f = user;
    const array *a = memory->array;
    const tile_array *in_scratch = find_scratch(f->p, a);
    scratch_tile tile = {.offset = dim_const(f->cx, 0)};
    if (in_scratch)
        tile = f->tiles[in_scratch - f->p->scratch];
    else
        tile.strides = layout_strides(f->cx, &a->layout, &a->type);
    dim *address = NEW_ARRAY(&f->cx->arena, dim, ADDRESS_DIMS);
    dim offset = tile.offset;
    address[ADDRESS_PANEL_STRIDE] = tile.strides.panel;
    for (int axis = 0; axis < memory->n_dims; axis++)
        if (a->layout.panel && axis == a->layout.order[memory->n_dims - 1])
            address[ADDRESS_COLUMN] = memory->dims[axis];
        else
            offset = dim_add(offset, dim_mul(memory->dims[axis], tile.strides.of[axis]));
    int size = ir_dtypes[a->type.dtype].size;
    memory->operand = SCRATCH_OPERAND;
    if (!in_scratch) {
        plan_access access = memory->kind == TERM_LOAD ? PLAN_READ : PLAN_WRITE;
        memory->operand = operand_number(f, a, access, offset);
        offset = dim_sub(offset, dim_divi(f->step->operands.at[memory->operand].start, size));
    }
    /* A load of whole words counts in those. */
    address[ADDRESS_OFFSET] = dim_divi(offset, ir_dtypes[memory->dtype].size / size);
    memory->array = NULL;
    memory->panel = a->layout.panel;
    memory->dims = address;
    memory->n_dims = memory->panel ? ADDRESS_DIMS : 1;
}

static void form_stage(forming *f, const stage *s, nest *n)
{
    *n = *s->nest;
    n->cold = f->maker->weight_bytes > (size_t)f->maker->plan->cpu->l2_bytes;
    for (int g = 0; g < IR_MAX_RANK; g++) {
        const span *own = &s->spans[g];
        if (f->p->block[g])
            clip_loop(n, &n->loops.at[own->axis], span_start(f, own, g),
                      span_length(own, f->p->block[g]), partitions(f->p, s, g));
    }
    n->root = term_map_memory(n->root, make_address, f);
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++)
        f->step->checks_indices |= parts.at[i]->kind == TERM_CHECK;
}

/* Whether the sink reads an operand only where it then writes, and nothing else touches it. */
static bool can_overwrite(const forming *f, int operand)
{
    const kernel *k = f->kernel;
    const plan_operand *operands = f->step->operands.at;
    term root = k->stages[k->n_stages - 1].root;
    if (root->operand == SCRATCH_OPERAND ||
        operands[operand].start != operands[root->operand].start)
        return false;
    for (int i = 0; i < k->n_stages; i++) {
        term_list parts = term_parts(k->stages[i].root);
        for (int j = 0; j < parts.count; j++) {
            term t = parts.at[j];
            if (term_is_memory(t) && t->operand == operand &&
                (i < k->n_stages - 1 || t->kind != TERM_LOAD ||
                 term_offset(t) != term_offset(root)))
                return false;
        }
    }
    return true;
}

static void find_overwritable(forming *f)
{
    const array *result = f->p->stages[0].nest->target.array;
    const plan_buffer *written = buffer_of(f->maker, f->cx, result);
    if (result->place != PLAN_WORKSPACE || result->pinned || result->writers.count != 1)
        return;
    for (int i = 0; i < f->step->operands.count; i++) {
        plan_operand *operand = &f->step->operands.at[i];
        const plan_buffer *read = operand->buffer;
        if (read->place == PLAN_WORKSPACE && read->bytes == written->bytes &&
            read->dtype == written->dtype && can_overwrite(f, i))
            operand->spent_by = (plan_buffer *)written;
    }
}

typedef LIST(const void *) key;

static void add_loops_to_key(arena *a, key *k, const loop_list *loops)
{
    for (int i = 0; i < loops->count; i++) {
        PUSH(a, *k, loops->at[i].extent);
        PUSH(a, *k, loops->at[i].count);
    }
    PUSH(a, *k, NULL);
}

/* An equal kernel that was made before, or else a copy of this one, scheduled. */
static const kernel *share(forming *f)
{
    arena *a = &f->cx->arena;
    kernel *k = f->kernel;
    key id = {0};
    add_loops_to_key(a, &id, &k->grid);
    for (int i = 0; i < k->n_stages; i++) {
        PUSH(a, id, k->stages[i].root);
        add_loops_to_key(a, &id, &k->stages[i].loops);
        add_loops_to_key(a, &id, &k->stages[i].reduce_loops);
    }
    void **known = map_slot(a, &f->maker->kernels, id.at, (size_t)id.count * sizeof *id.at);
    if (!*known) {
        plan *whole = f->maker->plan;
        whole->scratch_bytes = dim_max(whole->scratch_bytes, k->scratch_bytes);
        k = arena_copy(a, k, sizeof *k);
        k->stages = arena_copy(a, k->stages, (size_t)k->n_stages * sizeof *k->stages);
        k->number = f->maker->n_kernels++;
        schedule_kernel(k, whole->cpu);
        *known = k;
    }
    return *known;
}

static int compare_nodes(const void *a, const void *b)
{
    return (*(const ir_node *const *)a)->results->id - (*(const ir_node *const *)b)->results->id;
}

static void describe(forming *f)
{
    arena *a = &f->cx->arena;
    plan_step *step = f->step;
    LIST(const ir_node *) nodes = {0};
    dim cycles = step->flops = dim_const(f->cx, 0);
    for (int i = 0; i < f->p->n_stages; i++) {
        const nest *n = f->p->stages[i].nest;
        step->flops = dim_add(step->flops, nest_flops(n));
        cycles = dim_add(cycles, nest_cycles(n, f->maker->plan->cpu));
        for (int j = 0; j < n->nodes.count; j++)
            PUSH(a, nodes, n->nodes.at[j]);
    }
    step->threads = dim_divi(cycles, CYCLES_PER_THREAD);
    if (nodes.count)
        qsort(nodes.at, (size_t)nodes.count, sizeof(const ir_node *), compare_nodes);
    map seen = {0};
    for (int i = 0; i < nodes.count; i++) {
        if (map_address_add(a, &seen, nodes.at[i]->origin))
            PUSH(a, step->origins, nodes.at[i]->origin);
    }
}

plan_step *make_kernel_step(kernel_maker *m, const pipeline *p)
{
    const nest *sink = p->stages[0].nest;
    ir_context *cx = sink->root->pool->cx;
    m->drafts = m->drafts ? m->drafts : NEW_ARRAY(&cx->arena, nest, MAX_STAGES);
    kernel *k = &(kernel){.n_stages = p->n_stages, .stages = m->drafts};
    forming f = {.maker = m, .cx = cx, .p = p, .kernel = k, .step = NEW(&cx->arena, plan_step)};
    k->scratch_bytes = f.step->bytes = dim_const(cx, 0);
    for (int i = 0; i < sink->loops.count; i++) {
        int g = sink->target.array->layout.order[i];
        if (p->block[g])
            f.task[g] = add_grid_loop(k, sink->loops.at[g].extent, p->block[g]);
    }
    place_scratch(&f);
    for (int i = 0; i < p->n_stages; i++)
        form_stage(&f, &p->stages[p->n_stages - 1 - i], &k->stages[i]);
    find_overwritable(&f);
    describe(&f);
    f.step->kernel = share(&f);
    f.step->tasks = dim_const(cx, 1);
    for (int i = 0; i < f.step->kernel->grid.count; i++)
        f.step->tasks = dim_mul(f.step->tasks, f.step->kernel->grid.at[i].count);
    return f.step;
}

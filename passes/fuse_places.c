/* The nodes that fusion serves by where it puts their operands and results: a part of a concat or a
 * pad is computed straight into it, and a sort, a call or a body gets whole arrays. */
#include "passes/fuse_internal.h"

#include "ir/custom.h"
#include "passes/view.h"

enum {
    /* A concat of up to this many single slices is one nest, in which they share their work. */
    MAX_INTERLEAVED = 64,
};

static void need_in_memory(fuser *f, ir_value x)
{
    f->facts[x->id].deadline = f->position;
    home_of(f, x);
}

/* Whether the target's addresses may depend on a symbol that is not found until after x. */
static bool is_found_later(const location *target, ir_value x)
{
    const ir_shape *shape = &target->array->type.shape;
    int moment = ir_shape_moment(shape);
    for (int axis = 0; axis < shape->rank; axis++)
        moment = MAX(moment, target->start[axis]->moment);
    return moment > MAX(ir_shape_moment(&x->type.shape), DIM_KEPT);
}

/* Has x computed straight into `target`, or else copied there. */
static void place(fuser *f, ir_value x, const location *target)
{
    location *home = &f->result.homes[x->id];
    if (location_equal(home, target) && x->node->op == IR_PARAM)
        return;
    bool needed_later = target->array->overwritten && f->references[x->id] > 1;
    if (home->array || needed_later || is_found_later(target, x) ||
        lies_in_weights(f->cx, x->node) || viewed_constant(x)) {
        add_copy(f, x, &x->type.shape, target);
        return;
    }
    *home = *target;
    need_in_memory(f, x);
}

/* The caller's memory is dense, so a scatter or a concat can work in it under any shape. */
void place_output(fuser *f, ir_value x, const location *target)
{
    ir_value inner = x->node->op == IR_RESHAPE ? x->node->operands[0] : x;
    if (inner == x || (inner->node->op != IR_SCATTER && inner->node->op != IR_CONCAT) ||
        target->array->place != PLAN_ARGUMENT || !ir_type_equal(&target->array->type, &x->type) ||
        target->array->pinned || !ir_shape_is_static(&x->type.shape)) {
        place(f, x, target);
        return;
    }
    location alias = location_create(f->cx, (*f->n_arrays)++, &inner->type,
                                     layout_row_major(inner->type.shape.rank));
    alias.array->name = target->array->name;
    alias.array->place = PLAN_ARGUMENT;
    alias.array->argument = target->array->argument;
    place(f, inner, &alias);
}

/* Each border is filled once: those of later axes stop short of those of earlier ones. */
static void fuse_pad(fuser *f, const ir_node *node)
{
    const ir_shape *inside = &node->operands[0]->type.shape;
    location box = *home_of(f, node->results);
    ir_shape shape = node->results[0].type.shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        dim before = node->attrs.before[axis], end = dim_add(before, inside->at[axis]);
        dim start = box.start[axis], after = dim_sub(shape.at[axis], end);
        shape.at[axis] = before;
        add_copy(f, node->operands[1], &shape, &box);
        shape.at[axis] = after;
        box.start[axis] = dim_add(start, end);
        add_copy(f, node->operands[1], &shape, &box);
        shape.at[axis] = inside->at[axis];
        box.start[axis] = dim_add(start, before);
    }
    place(f, node->operands[0], &box);
}

static bool interleaves(const fuser *f, const ir_node *concat)
{
    /* Placed one by one, the parts of a short last axis would be stored an element at a time. */
    bool gains = concat->attrs.axis == concat->results->type.shape.rank - 1 &&
                 concat->n_operands <= SHORT_AXIS;
    for (int i = 0; i < concat->n_operands; i++) {
        ir_value part = concat->operands[i];
        if (!dim_is(part->type.shape.at[concat->attrs.axis], 1) || f->facts[part->id].stored)
            return false;
        gains |= f->facts[part->id].cost > 0;
    }
    return gains && concat->n_operands <= MAX_INTERLEAVED;
}

static void fuse_concat(fuser *f, const ir_node *node)
{
    location box = *home_of(f, node->results);
    int axis = node->attrs.axis;
    for (int i = 0; i < node->n_operands; i++) {
        place(f, node->operands[i], &box);
        box.start[axis] = dim_add(box.start[axis], node->operands[i]->type.shape.at[axis]);
    }
}

/* Scans and scatters start from a copy of their first operand, and then update it. */
static void fuse_update(fuser *f, const ir_node *node)
{
    const location *home = home_of(f, node->results);
    ir_value x = node->operands[0], updates = node->operands[node->op == IR_SCATTER];
    home->array->pinned = home->array->overwritten = true;
    job *j = add_job(f, node->op == IR_SCAN ? JOB_SCAN : JOB_SCATTER, node->results,
                     &updates->type.shape, home);
    for (int i = 1; i < node->n_operands; i++) {
        use u = first_use(f, j);
        u.repeat = likely_elements(f, updates) / likely_elements(f, node->operands[i]);
        add_use(f, node->operands[i], u);
    }
    place(f, x, home);
}

static location whole_rows(fuser *f, ir_value x)
{
    location rows =
        location_create(f->cx, (*f->n_arrays)++, &x->type, layout_row_major(x->type.shape.rank));
    rows.array->pinned = true;
    return rows;
}

/* A sort reads and writes arrays of its own. Its result is copied to any place that awaits it. */
static void fuse_sort(fuser *f, const ir_node *node)
{
    location *home = &f->result.homes[node->results->id], keys = whole_rows(f, node->operands[0]);
    if (home->array)
        add_copy(f, node->results, &node->results->type.shape, home);
    *home = whole_rows(f, node->results);
    add_job(f, JOB_SORT, node->results, &node->results->type.shape, &keys);
    place(f, node->operands[0], &keys);
}

static bool lies_in_whole_rows(const fuser *f, ir_value x)
{
    const array *a = f->result.homes[x->id].array;
    if (!a || !ir_type_equal(&a->type, &x->type) || a->layout.panel)
        return false;
    layout rows = layout_row_major(a->type.shape.rank);
    strides has = layout_strides(f->cx, &a->layout, &a->type);
    strides wanted = layout_strides(f->cx, &rows, &a->type);
    for (int axis = 0; axis < a->type.shape.rank; axis++)
        if (has.of[axis] != wanted.of[axis] && !dim_is(a->type.shape.at[axis], 1))
            return false;
    return true;
}

/* Its rows must stay unpadded, even where a symbol that turns into 1 makes them crowd a cache. */
static location passed_as_it_lies(const location *home)
{
    home->array->pinned = home->array->layout.dense = true;
    return *home;
}

static location pass_result(fuser *f, ir_value x)
{
    location *home = &f->result.homes[x->id];
    if (!lies_in_whole_rows(f, x)) {
        if (home->array)
            add_copy(f, x, &x->type.shape, home);
        *home = whole_rows(f, x);
    }
    return passed_as_it_lies(home);
}

static location pass_operand(fuser *f, ir_value x)
{
    if (!lies_in_whole_rows(f, x)) {
        location rows = whole_rows(f, x);
        place(f, x, &rows);
        return rows;
    }
    need_in_memory(f, x);
    return passed_as_it_lies(&f->result.homes[x->id]);
}

/* An operand that is updated starts out in the home of its result. */
static void fuse_call(fuser *f, const ir_node *node)
{
    location *passed = NEW_ARRAY(&f->cx->arena, location, ir_tensors_passed(node));
    for (int r = 0; r < node->n_results; r++)
        passed[ir_place_of_result(node, r)] = pass_result(f, &node->results[r]);
    add_job(f, JOB_CALL, node->results, &(ir_shape){0}, &(location){0})->passed = passed;
    for (int i = 0; i < node->n_operands; i++) {
        if (passed[i].array) {
            passed[i].array->overwritten = true;
            place(f, node->operands[i], &passed[i]);
        } else if (node->operands[i]->node->op != IR_CONST) {
            passed[i] = pass_operand(f, node->operands[i]);
        }
    }
}

static void fuse_measure(fuser *f, const ir_node *node)
{
    const location *home = home_of(f, node->results);
    home->array->pinned = true;
    add_job(f, JOB_MEASURE, node->results, &node->results->type.shape, home);
    place(f, node->operands[0], home);
}

/* A loop's carried values live in the homes of its results. */
static void fuse_control(fuser *f, const ir_node *node)
{
    job *j = add_job(f, JOB_CONTROL, node->results, &(ir_shape){0}, home_of(f, node->results));
    for (int r = 0; r < node->n_results; r++)
        home_of(f, &node->results[r])->array->pinned = true;
    j->target = location_create(f->cx, (*f->n_arrays)++, &node->operands[0]->type, (layout){0});
    j->target.array->pinned = true;
    add_copy(f, node->operands[0], &j->shape, &j->target);
    for (int i = 1; i < node->n_operands; i++) {
        ir_value x = node->operands[i];
        if (node->op == IR_WHILE && i <= node->n_results)
            add_copy(f, x, &x->type.shape, home_of(f, &node->results[i - 1]));
        else if (!lies_in_weights(f->cx, x->node))
            need_in_memory(f, x);
    }
}

void fuse_node(fuser *f, const ir_node *node)
{
    if (node->op == IR_PARAM || lies_in_weights(f->cx, node))
        return;
    if (node->op == IR_CUSTOM)
        fuse_call(f, node);
    else if (ir_body_count(node))
        fuse_control(f, node);
    else if (node->op == IR_SCAN || node->op == IR_SCATTER)
        fuse_update(f, node);
    else if (node->op == IR_MEASURE)
        fuse_measure(f, node);
    else if (node->op == IR_SORT)
        fuse_sort(f, node);
    else if (node->op == IR_PAD)
        fuse_pad(f, node);
    else if (node->op == IR_CONCAT && !interleaves(f, node))
        fuse_concat(f, node);
    else
        fuse_value(f, node);
}

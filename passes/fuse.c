/* Fusion in two sweeps. The first gives each reduction its epilogue. The second walks the graph
 * backwards, knowing at each value every way in which a job reads it, and stores the value where
 * computing it in place would repeat too much work. */
#include "passes/fuse.h"

#include "ir/custom.h"
#include "ir/pass_only.h"
#include "passes/layout.h"
#include "passes/state.h"
#include "passes/view.h"

#include <limits.h>
#include <math.h>

enum {
    /* Axes this short are unrolled, so a broadcast along one repeats nothing. */
    SHORT_AXIS = 4,
    /* A concat of up to this many single slices is one nest, in which they share their work. */
    MAX_INTERLEAVED = 64,
    /* Nodes that the search for an epilogue looks through. */
    EPILOGUE_REACH = 256,
    /* Caps on one job, which bound compile time and the depth of recursion over terms. */
    MAX_JOB_SIZE = 1024,
    MAX_JOB_DEPTH = 192,
    MAX_USES = 64,
    /* Storing and loading a value that has left the cache costs about this many operations. */
    TRIP_TO_MEMORY = 8,
    TRIP_TO_CACHE = 1,
    /* A value this many times larger than all that it is made from is mostly broadcast. */
    EXPANSION = 4,
};

/* One way in which a job reads a value. */
typedef struct use {
    struct use *next;
    job *job;
    int path;      /* equal paths read equal elements at the same time */
    double repeat; /* reads per element */
    int copies;    /* times that it is written out in the job's code */
    int depth;
    bool covers; /* every element, once */
    bool direct; /* once for each of the job's results, outside any reduction */
} use;

typedef struct facts {
    use *uses;
    int n_uses;
    int deadline;  /* the position by which it has to be in memory */
    bool stored;   /* whatever its uses */
    bool epilogue; /* it belongs to one */
    bool packed;   /* it is packed weights, or widens some */
    double cost;   /* of computing it from `sources` elements of stored values */
    double sources;
} facts;

typedef struct fuser {
    fusion result;
    ir_context *cx;
    facts *facts;
    const int *references, *inner;
    int *n_arrays;
    int n_paths, position;
} fuser;

static double elements(const fuser *f, ir_value x)
{
    return fmax(dim_estimate(ir_shape_count(f->cx, &x->type.shape)), 1);
}

static int short_reduction_length(const ir_node *node)
{
    int64_t length = 1;
    for (int axis = 0; axis < node->operands[0]->type.shape.rank; axis++) {
        dim extent = node->operands[0]->type.shape.at[axis];
        if (node->attrs.axes >> axis & 1)
            length *= dim_is_const(extent) ? MIN(extent->constant, SHORT_AXIS + 1) : SHORT_AXIS + 1;
    }
    return length <= SHORT_AXIS ? (int)length : 0;
}

bool is_short_reduction(const ir_node *node)
{
    return node->op == IR_REDUCE && short_reduction_length(node) > 0;
}

static bool is_long_reduction(const ir_node *node)
{
    return ir_ops[node->op].class == IR_CLASS_REDUCTION && node->op != IR_SCAN &&
           !is_short_reduction(node);
}

static bool is_elementwise(const ir_node *node)
{
    return ir_ops[node->op].class == IR_CLASS_ELEMENTWISE;
}

bool lies_in_weights(ir_context *cx, const ir_node *node)
{
    constant_view view;
    return node->op == IR_CONST ||
           (node->op == IR_COPY && find_constant_view(cx, node->operands[0], &view));
}

const int *count_references(const ir_graph *g)
{
    int *references = NEW_ARRAY(&g->cx->arena, int, g->n_values);
    for (int i = 0; i < g->nodes.count; i++)
        for (int j = 0; j < g->nodes.at[i]->n_operands; j++)
            references[g->nodes.at[i]->operands[j]->id]++;
    for (int i = 0; i < g->outputs.count; i++)
        references[g->outputs.at[i].value->id]++;
    return references;
}

/* The first sweep. */

/* A reduction's epilogue is the longest run of elementwise work that leads only to one value. That
 * value is stored, so the reduction is computed once, with the epilogue on its accumulators. */
static void find_epilogue(fuser *f, int position, int *member_of)
{
    const ir_graph *g = f->result.graph;
    int last = position, open = f->references[g->nodes.at[position]->results[0].id];
    member_of[g->nodes.at[position]->results[0].id] = position;
    for (int i = position + 1; i < MIN(g->nodes.count, position + EPILOGUE_REACH); i++) {
        const ir_node *node = g->nodes.at[i];
        int joins = 0;
        for (int j = 0; j < node->n_operands; j++)
            joins += member_of[node->operands[j]->id] == position;
        if (!joins)
            continue;
        ir_value x = node->results;
        if (!(is_elementwise(node) || is_view(x)) || node->op == IR_BROADCAST ||
            f->facts[x->id].epilogue)
            break;
        open -= joins;
        if (open == 0 && (!is_view(x) || f->result.homes[x->id].array))
            last = i;
        open += f->references[x->id];
        member_of[x->id] = position;
    }
    for (int i = position; i <= last; i++)
        if (member_of[g->nodes.at[i]->results[0].id] == position)
            f->facts[g->nodes.at[i]->results[0].id].epilogue = true;
    f->facts[g->nodes.at[last]->results[0].id].stored = true;
}

static void weigh(fuser *f, const ir_node *node)
{
    facts *own = &f->facts[node->results[0].id];
    if (own->stored || !(is_elementwise(node) || is_view(node->results))) {
        for (int r = 0; r < node->n_results; r++)
            f->facts[node->results[r].id].sources =
                node->op == IR_IOTA ? 0 : elements(f, &node->results[r]);
        return;
    }
    own->cost = is_elementwise(node) ? ir_ops[node->op].cost : 0;
    for (int i = 0; i < node->n_operands; i++) {
        own->cost += f->facts[node->operands[i]->id].cost;
        own->sources += f->facts[node->operands[i]->id].sources;
    }
}

static bool is_packed(const fuser *f, const ir_node *node)
{
    if (node->op == IR_COPY || !ir_is_constant(node->results))
        return lies_in_weights(f->cx, node);
    bool packed = false;
    for (int i = 0; i < node->n_operands; i++)
        packed |= f->facts[node->operands[i]->id].packed;
    return packed && (is_elementwise(node) || is_view(node->results) || node->op == IR_SPREAD);
}

static void survey(fuser *f)
{
    const ir_graph *g = f->result.graph;
    int *member_of = NEW_ARRAY(&f->cx->arena, int, g->n_values);
    for (int i = 0; i < g->n_values; i++)
        member_of[i] = -1;
    for (int i = g->nodes.count - 1; i >= 0; i--)
        if (is_long_reduction(g->nodes.at[i]))
            find_epilogue(f, i, member_of);
    for (int i = 0; i < g->nodes.count; i++) {
        weigh(f, g->nodes.at[i]);
        f->facts[g->nodes.at[i]->results->id].packed = is_packed(f, g->nodes.at[i]);
    }
}

/* The second sweep. */

static void add_use(fuser *f, ir_value x, use u)
{
    facts *own = &f->facts[x->id];
    int looked = 0;
    for (const use *known = own->uses; known && looked < MAX_USES; known = known->next, looked++)
        if (known->path == u.path)
            return;
    u.next = own->uses;
    own->uses = arena_copy(&f->cx->arena, &u, sizeof u);
    own->n_uses++;
}

static job *add_job(fuser *f, job_kind kind, ir_value x, const ir_shape *shape,
                    const location *target)
{
    job *j = NEW(&f->cx->arena, job);
    *j = (job){
        .kind = kind, .position = f->position, .value = x, .shape = *shape, .target = *target};
    PUSH(&f->cx->arena, f->result.jobs, j);
    return j;
}

static use first_use(fuser *f, job *j)
{
    bool plain = j->kind == JOB_VALUE && ir_shape_equal(&j->shape, &j->value->type.shape);
    return (use){
        .job = j, .path = f->n_paths++, .repeat = 1, .copies = 1, .covers = plain, .direct = plain};
}

static void add_copy(fuser *f, ir_value x, const ir_shape *shape, const location *target)
{
    if (!dim_is(ir_shape_count(f->cx, shape), 0))
        add_use(f, x, first_use(f, add_job(f, JOB_VALUE, x, shape, target)));
}

static const location *home_of(fuser *f, ir_value x)
{
    location *home = &f->result.homes[x->id];
    if (!home->array) {
        layout l = x->node->op == IR_COPY ? layout_of_copy(x->node)
                                          : layout_with_inner(x->type.shape.rank, f->inner[x->id]);
        *home = location_create(f->cx, (*f->n_arrays)++, &x->type, l);
        home->array->name = x->name;
    }
    return home;
}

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
static void place_output(fuser *f, ir_value x, const location *target)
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

/* How many times the node reads each element of one operand. */
static double reads_per_element(const fuser *f, const ir_node *node, int operand)
{
    ir_value x = node->operands[operand], result = node->results;
    const ir_shape *w = &node->operands[node->n_operands - 1]->type.shape;
    double ratio = elements(f, result) / elements(f, x);
    switch (node->op) {
    case IR_BROADCAST: {
        dim times = dim_exact_div(ir_shape_count(f->cx, &result->type.shape),
                                  ir_shape_count(f->cx, &x->type.shape));
        return times && times->hi <= SHORT_AXIS ? 1 : fmax(ratio, 2);
    }
    case IR_SLICE:
    case IR_GATHER: return ratio;
    case IR_DOT: return ratio * dim_estimate(w->at[w->rank - 2]);
    case IR_CONV: return ratio * dim_estimate(dim_product(f->cx, w->rank - 1, &w->at[1]));
    case IR_WINDOW:
        for (int axis = 0; axis < w->rank; axis++)
            ratio *= (double)node->attrs.window.size[axis];
        return ratio;
    default: return 1;
    }
}

/* Computes the node inside the job, which thereby reads its operands. */
static void fuse_into(fuser *f, const ir_node *node, use u)
{
    u.job->size += is_view(node->results) ? 0 : u.copies;
    u.job->reduces |= is_long_reduction(node);
    u.depth++;
    bool rearranges = node->op == IR_TRANSPOSE;
    /* A reshape leaves each element its place in row-major order, and so its path. */
    if (!is_elementwise(node) && node->op != IR_COPY && node->op != IR_RESHAPE) {
        u.path = f->n_paths++;
        u.covers &= rearranges || node->op == IR_REDUCE;
        u.direct &= rearranges || node->op == IR_SLICE;
        u.copies *= is_short_reduction(node) ? short_reduction_length(node) : 1;
    }
    for (int i = 0; i < node->n_operands; i++) {
        use inner = u;
        inner.repeat *= reads_per_element(f, node, i);
        if (i > 0 && (node->op == IR_DOT || node->op == IR_CONV || node->op == IR_GATHER))
            inner.path = f->n_paths++;
        add_use(f, node->operands[i], inner);
    }
}

static bool has_room(const use *u)
{
    return u->depth < MAX_JOB_DEPTH && u->job->size + u->copies <= MAX_JOB_SIZE;
}

static bool is_worth_recomputing(const fuser *f, ir_value x)
{
    const facts *own = &f->facts[x->id];
    double repeat = 0;
    bool fits = true, direct = true;
    for (const use *u = own->uses; u; u = u->next) {
        repeat += u->repeat;
        fits &= is_view(x) ? u->depth < MAX_JOB_DEPTH : has_room(u);
        direct &= u->direct;
    }
    if (is_view(x) || own->packed || x->node->op == IR_JOIN ||
        (x->node->op != IR_CONCAT && reads_cache(x)))
        return fits;
    if (!fits || own->n_uses > MAX_USES || (x->node->op == IR_CONCAT && !direct))
        return false;
    if (is_long_reduction(x->node))
        return own->n_uses == 1 && direct && !own->uses->job->reduces;
    bool expands = own->sources * EXPANSION <= elements(f, x);
    /* Reading one source again is no more than reading the result back. */
    bool follows_one = is_elementwise(x->node) && own->sources < 1.5 * elements(f, x);
    double allowed = expands ? TRIP_TO_MEMORY : follows_one ? TRIP_TO_CACHE : 0;
    return repeat < 1.01 || (allowed > 0 && own->cost * (repeat - 1) <= allowed);
}

/* The use by the job that runs first, if that job can store x in passing. */
static const use *use_that_can_store(const fuser *f, ir_value x)
{
    const facts *own = &f->facts[x->id];
    const use *first = own->uses;
    bool alone = true;
    for (const use *u = first ? first->next : NULL; u; u = u->next) {
        if (u->job->position == first->job->position)
            alone = false;
        if (u->job->position < first->job->position) {
            first = u;
            alone = true;
        }
    }
    bool simple = is_elementwise(x->node) && !own->epilogue;
    bool usable = first && alone && first->covers && has_room(first);
    return simple && usable && first->job->position < own->deadline ? first : NULL;
}

static void fuse_value(fuser *f, const ir_node *node)
{
    ir_value x = node->results;
    const facts *own = &f->facts[x->id];
    f->result.shared[x->id] = own->n_uses > 1 || f->references[x->id] > 1;
    bool free_to_compute = ir_ops[node->op].class == IR_CLASS_SOURCE;
    if (!f->result.homes[x->id].array && !own->stored && node->op != IR_COPY &&
        (free_to_compute || is_worth_recomputing(f, x))) {
        for (const use *u = own->uses; u; u = u->next)
            fuse_into(f, node, *u);
        return;
    }
    const location *home = home_of(f, x);
    const use *passing = use_that_can_store(f, x);
    use u = passing ? *passing : first_use(f, add_job(f, JOB_VALUE, x, &x->type.shape, home));
    f->result.writers[x->id] = u.job;
    fuse_into(f, node, u);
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
        u.repeat = elements(f, updates) / elements(f, node->operands[i]);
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

static location pass_result(fuser *f, ir_value x)
{
    location *home = &f->result.homes[x->id];
    if (!lies_in_whole_rows(f, x)) {
        if (home->array)
            add_copy(f, x, &x->type.shape, home);
        *home = whole_rows(f, x);
    }
    home->array->pinned = true;
    return *home;
}

static location pass_operand(fuser *f, ir_value x)
{
    if (!lies_in_whole_rows(f, x)) {
        location rows = whole_rows(f, x);
        place(f, x, &rows);
        return rows;
    }
    need_in_memory(f, x);
    f->result.homes[x->id].array->pinned = true;
    return f->result.homes[x->id];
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

static void fuse_node(fuser *f, const ir_node *node)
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

fusion fuse(const ir_graph *g, const location *inputs, const location *outputs, int *n_arrays)
{
    arena *a = &g->cx->arena;
    fuser f = {
        .result = {.graph = g,
                   .homes = NEW_ARRAY(a, location, g->n_values),
                   .writers = NEW_ARRAY(a, const job *, g->n_values),
                   .shared = NEW_ARRAY(a, bool, g->n_values)},
        .cx = g->cx,
        .facts = NEW_ARRAY(a, facts, g->n_values),
        .references = count_references(g),
        .inner = choose_inner_axes(g),
        .n_arrays = n_arrays,
        .position = g->nodes.count,
    };
    for (int i = 0; i < g->n_values; i++)
        f.facts[i].deadline = INT_MAX;
    for (int i = 0; i < g->inputs.count; i++)
        f.result.homes[g->inputs.at[i].value->id] = inputs[i];
    for (int i = 0; i < g->outputs.count; i++)
        place_output(&f, g->outputs.at[i].value, &outputs[i]);
    survey(&f);
    while (--f.position >= 0)
        fuse_node(&f, g->nodes.at[f.position]);
    return f.result;
}

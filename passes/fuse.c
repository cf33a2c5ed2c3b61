/* Fusion in two sweeps. The first gives each reduction its epilogue. The second walks the graph
 * backwards, knowing at each value every way in which a job reads it, and stores the value where
 * computing it in place would repeat too much work. */
#include "passes/fuse_internal.h"

#include "passes/layout.h"
#include "passes/state.h"
#include "passes/view.h"

#include <limits.h>
#include <math.h>

enum {
    /* Caps on one job, which bound compile time and the depth of recursion over terms. */
    MAX_JOB_SIZE = 1024,
    FORMULA_STEP = 4, /* instructions of a long formula that count as one more operation */
    MAX_JOB_DEPTH = 192,
    MAX_USES = 64,
    /* Of a coefficient in an index. Even the smallest shuffle takes some, since the next one names
     * its quotient many times over. */
    MAX_INDEX_BITS = 62,
    LEAST_SHUFFLE_BITS = 8,
    /* Storing and loading a value that has left the cache costs about this many operations. */
    TRIP_TO_MEMORY = 8,
    TRIP_TO_CACHE = 1,
    /* A value this many times larger than all that it is made from is mostly broadcast. */
    EXPANSION = 4,
};

void add_use(fuser *f, ir_value x, use u)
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

job *add_job(fuser *f, job_kind kind, ir_value x, const ir_shape *shape, const location *target)
{
    job *j = NEW(&f->cx->arena, job);
    *j = (job){
        .kind = kind, .position = f->position, .value = x, .shape = *shape, .target = *target};
    PUSH(&f->cx->arena, f->result.jobs, j);
    return j;
}

use first_use(fuser *f, job *j)
{
    bool plain = j->kind == JOB_VALUE && ir_shape_equal(&j->shape, &j->value->type.shape);
    return (use){
        .job = j, .path = f->n_paths++, .repeat = 1, .copies = 1, .covers = plain, .direct = plain};
}

void add_copy(fuser *f, ir_value x, const ir_shape *shape, const location *target)
{
    if (!dim_is(ir_shape_count(f->cx, shape), 0))
        add_use(f, x, first_use(f, add_job(f, JOB_VALUE, x, shape, target)));
}

const location *home_of(fuser *f, ir_value x)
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

/* How many times the node reads each element of one operand. */
static double reads_per_element(const fuser *f, const ir_node *node, int operand)
{
    ir_value x = node->operands[operand], result = node->results;
    const ir_shape *w = &node->operands[node->n_operands - 1]->type.shape;
    double ratio = likely_elements(f, result) / likely_elements(f, x);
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

static bool reorders(const ir_node *node)
{
    return node->op == IR_TRANSPOSE || node->op == IR_SLICE;
}

/* Whether a reshape's source takes a quotient to find, as it does unless axes are only split. */
static bool divides_index(ir_context *cx, const ir_node *reshape)
{
    const ir_shape *from = &reshape->operands[0]->type.shape, *to = &reshape->results->type.shape;
    for (int i = 1; i < from->rank; i++) {
        dim inner = dim_product(cx, from->rank - i, &from->at[i]);
        bool kept = false;
        for (int j = 0; j <= to->rank; j++)
            kept |= dim_product(cx, to->rank - j, &to->at[j]) == inner;
        if (!kept)
            return true;
    }
    return false;
}

/* Reordering the axes that such a reshape merged is a shuffle: the quotients no longer cancel, and
 * a stride multiplies them. The first, which is always allowed, counts for the index itself too. */
static int index_bits_within(const fuser *f, const ir_node *node, const use *u)
{
    if (!u->divided || !reorders(node))
        return u->index_bits;
    int own = MAX((int)ceil(log2(likely_elements(f, node->results))), LEAST_SHUFFLE_BITS);
    return u->index_bits ? u->index_bits + own : MIN(2 * own, MAX_INDEX_BITS);
}

/* Computes the node inside the job, which thereby reads its operands. */
static void fuse_into(fuser *f, const ir_node *node, use u)
{
    u.job->size +=
        is_view(node->results) ? 0 : u.copies * (1 + ir_ops[node->op].cost / FORMULA_STEP);
    u.job->reduces |= is_long_reduction(node);
    u.depth++;
    u.index_bits = index_bits_within(f, node, &u);
    u.divided =
        (u.divided && !reorders(node)) || (node->op == IR_RESHAPE && divides_index(f->cx, node));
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

/* A source of the result's size, with room for a bias but not for a second such source. */
#define ABOUT_ONE_SOURCE 1.5
/* Repeats are sums of ratios of likely sizes, so they need not come to 1 exactly. */
#define ABOUT_ONCE 1.01

static bool is_worth_recomputing(const fuser *f, ir_value x)
{
    const facts *own = &f->facts[x->id];
    double repeat = 0;
    bool fits = true, direct = true;
    for (const use *u = own->uses; u; u = u->next) {
        repeat += u->repeat;
        fits &= is_view(x) ? u->depth < MAX_JOB_DEPTH : has_room(u);
        fits &= index_bits_within(f, x->node, u) <= MAX_INDEX_BITS;
        direct &= u->direct;
    }
    if (is_view(x) || own->packed || x->node->op == IR_JOIN ||
        (x->node->op != IR_CONCAT && reads_cache(x)))
        return fits;
    if (!fits || own->n_uses > MAX_USES || (x->node->op == IR_CONCAT && !direct))
        return false;
    if (is_long_reduction(x->node))
        return own->n_uses == 1 && direct && !own->uses->job->reduces;
    bool expands = own->sources * EXPANSION <= likely_elements(f, x);
    /* Reading one source again is no more than reading the result back. */
    bool follows_one =
        is_elementwise(x->node) && own->sources < ABOUT_ONE_SOURCE * likely_elements(f, x);
    double allowed = expands ? TRIP_TO_MEMORY : follows_one ? TRIP_TO_CACHE : 0;
    return repeat < ABOUT_ONCE || (allowed > 0 && own->cost * (repeat - 1) <= allowed);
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

void fuse_value(fuser *f, const ir_node *node)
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
        .references = ir_count_references(g),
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
    survey_graph(&f);
    while (--f.position >= 0)
        fuse_node(&f, g->nodes.at[f.position]);
    return f.result;
}

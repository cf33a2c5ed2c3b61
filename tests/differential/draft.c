/* The leaves of a random model, their data, and the limits that keep it quick to check. */
#include "tests/differential/draft.h"

#include "tests/support/elements.h"

#include <math.h>
#include <string.h>

/* By model_size: elements of a value, and the interpreter's steps in a call. */
static const double MAX_ELEMENTS[] = {1500, 40000, 140000}, MAX_WORK[] = {30000, 1500000, 3000000};
enum { MAX_RANK = 6, MAX_PRIMITIVES = 600, MAX_OUTPUTS = 5, SMALL = 4, LOOP_TRIPS = 4 };

int64_t draft_between(draft *d, int64_t least, int64_t most)
{
    return least + (int64_t)(random_element(IR_U64, &d->state) % (uint64_t)(most - least + 1));
}

bool draft_one_in(draft *d, int count)
{
    return draft_between(d, 1, count) == 1;
}

void draft_retreat(draft *d)
{
    longjmp(*d->retreat, 1);
}

void draft_require(draft *d, bool condition)
{
    if (!condition)
        draft_retreat(d);
}

/* Extents. */

static int64_t size_in(const draft *d, int run, dim x)
{
    return dim_evaluate(dim_bound(x, DIM_KEPT), d->sizes[run].at);
}

int64_t draft_most(const draft *d, dim x)
{
    int64_t most = INT64_MIN;
    for (int run = 0; run < RANDOM_RUNS; run++)
        most = MAX(most, size_in(d, run, x));
    return most;
}

int64_t draft_least(const draft *d, dim x)
{
    return -draft_most(d, dim_muli(x, -1));
}

static dim new_symbol(draft *d, const int64_t *sizes, bool kept)
{
    arena *a = &d->cx->arena;
    int64_t least = INT64_MAX, most = 0;
    for (int run = 0; run < RANDOM_RUNS; run++) {
        while (d->sizes[run].count < d->cx->symbols.count)
            PUSH(a, d->sizes[run], 0);
        PUSH(a, d->sizes[run], sizes[run]);
        least = MIN(least, sizes[run]);
        most = MAX(most, sizes[run]);
    }
    model_dim_range range = {arena_printf(a, "n%d", d->n_names++), 0, DIM_SYMBOL_LIMIT};
    range.lo = draft_one_in(d, 3) ? least : 0;
    if (kept)
        range.hi = sizes[RANDOM_RUNS] + draft_between(d, !sizes[RANDOM_RUNS], 3);
    else if (draft_one_in(d, 3))
        range.hi = most + draft_between(d, range.lo == most, 2);
    PUSH(a, d->result->lowering.dims, range);
    return (kept ? dim_kept_symbol : dim_symbol)(d->cx, range.name, range.lo, range.hi);
}

static int64_t any_size(draft *d)
{
    static const int near_tiles[] = {8, 15, 16, 17, 24, 31, 32, 33, 48, 64, 65, 96, 128};
    if (draft_one_in(d, d->size == LARGE_MODEL ? 2 : 12))
        return draft_one_in(d, 2) ? near_tiles[draft_between(d, 0, COUNT_OF(near_tiles) - 1)]
                                  : draft_between(d, 8, 70);
    return draft_one_in(d, 80) ? 0 : draft_between(d, 1, 7);
}

dim draft_extent(draft *d, bool may_vary)
{
    if (!may_vary || !d->symbolic || draft_one_in(d, 2))
        return dim_const(d->cx, any_size(d));
    const dim *known = d->cx->symbols.at;
    int64_t pick = draft_between(d, 0, d->cx->symbols.count + 1);
    if (pick < d->cx->symbols.count && known[pick]->moment == DIM_GIVEN)
        return known[pick];
    int64_t sizes[RANDOM_RUNS];
    for (int run = 0; run < RANDOM_RUNS; run++)
        sizes[run] = any_size(d);
    if (!draft_one_in(d, 4))
        sizes[draft_between(d, 0, RANDOM_RUNS - 1)] = !draft_one_in(d, 3);
    return new_symbol(d, sizes, false);
}

dim draft_past(draft *d, dim step)
{
    draft_require(d, step->moment == DIM_GIVEN);
    int64_t sizes[RANDOM_RUNS + 1] = {0};
    for (int run = 0; run < RANDOM_RUNS; run++)
        sizes[run + 1] = sizes[run] + size_in(d, run, step);
    return new_symbol(d, sizes, true);
}

/* What an input can declare: for an expression, a symbol that only a guard ties to it. */
static dim declarable(draft *d, dim x)
{
    draft_require(d, x->moment < DIM_FOUND);
    if (dim_is_const(x) ||
        (x->kind == DIM_SYMBOL && (x->moment == DIM_KEPT || !draft_one_in(d, 12))))
        return x;
    int64_t sizes[RANDOM_RUNS];
    for (int run = 0; run < RANDOM_RUNS; run++)
        sizes[run] = size_in(d, run, x);
    return new_symbol(d, sizes, false);
}

static double most_elements(const draft *d, const ir_shape *shape)
{
    double count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= (double)MAX(draft_most(d, shape->at[axis]), 1);
    return count;
}

static void require_modest(draft *d, const ir_shape *shape)
{
    draft_require(d, (shape->rank <= MAX_RANK || d->size == CORNER_MODEL) &&
                         most_elements(d, shape) <= MAX_ELEMENTS[d->size]);
    for (int axis = 0; axis < shape->rank; axis++)
        draft_require(d,
                      shape->at[axis]->moment >= DIM_FOUND || draft_least(d, shape->at[axis]) >= 0);
}

/* Data. */

static ir_bits telling_element(draft *d, ir_dtype dtype)
{
    static const double telling[] = {1, 0, -1, 2, 0.5, 3, -2, -0.0, INFINITY, -INFINITY, NAN};
    enum { TAME = 7 };
    if (d->flavour >= SPECKED && !ir_is_float(dtype))
        return edge_element(dtype, (int)draft_between(d, 0, EDGE_ELEMENTS - 1));
    int count = d->flavour >= SPECKED ? COUNT_OF(telling) : TAME;
    return ir_bits_from_double(dtype, telling[draft_between(d, 0, count - 1)]);
}

static ir_bits any_element(draft *d, ir_dtype dtype, int64_t count)
{
    if (d->flavour == WILD && draft_one_in(d, count > 100 ? 20 : 2))
        return draft_one_in(d, 3)
                   ? random_element(dtype, &d->state)
                   : edge_element(dtype, (int)draft_between(d, 0, EDGE_ELEMENTS - 1));
    if (draft_one_in(d, 2 + (int)count / 6) && (count == 1 || d->flavour == SPECKED))
        return telling_element(d, dtype);
    if (dtype == IR_BOOL)
        return draft_one_in(d, 2);
    if (ir_is_float(dtype) && d->flavour != WHOLE)
        return random_element_in(dtype, -2, 2, &d->state);
    if (ir_dtypes[dtype].size == 1 && d->flavour != WHOLE)
        return random_element(dtype, &d->state);
    bool is_unsigned = ir_dtypes[dtype].kind == IR_KIND_UNSIGNED;
    return ir_bits_from_int(dtype, draft_between(d, is_unsigned ? 0 : -SMALL, SMALL));
}

/* A run below 0 stands for all of them. */
static ir_bits element_within(draft *d, ir_dtype dtype, value_range range, int run)
{
    if (!range.lo.whole)
        return random_element_in(dtype, range.lo.real, range.hi.real, &d->state);
    int64_t lo = run < 0 ? draft_most(d, range.lo.whole) : size_in(d, run, range.lo.whole);
    int64_t hi = run < 0 ? draft_least(d, range.hi.whole) : size_in(d, run, range.hi.whole);
    return ir_bits_from_int(dtype, draft_between(d, lo, MAX(lo, hi)));
}

static ir_tensor filled(draft *d, const ir_type *type, value_range range, int run)
{
    ir_tensor t = {.dtype = type->dtype, .rank = type->shape.rank};
    for (int axis = 0; axis < t.rank; axis++)
        t.shape[axis] = size_in(d, MAX(run, 0), type->shape.at[axis]);
    ir_tensor_allocate(d->cx, NULL, &t);
    ir_tensor parts = ir_tensor_parts(&t);
    bool uniform = run < 0 && draft_one_in(d, 10);
    for (int64_t i = 0, count = ir_tensor_count(&parts); i < count; i++)
        ir_tensor_set(&parts, i,
                      uniform && i  ? ir_tensor_get(&parts, 0)
                      : range.given ? element_within(d, parts.dtype, range, run)
                                    : any_element(d, parts.dtype, uniform ? 1 : count));
    return t;
}

ir_tensor draft_tensor(draft *d, const ir_type *type, value_range range)
{
    draft_require(d, ir_shape_is_static(&type->shape));
    require_modest(d, &type->shape);
    return filled(d, type, range, -1);
}

/* Values. */

value *draft_value(draft *d)
{
    value *v = NEW(&d->cx->arena, value);
    v->name = arena_printf(&d->cx->arena, "v%d", d->n_names++);
    return v;
}

value *draft_constant(draft *d, ir_tensor t)
{
    value *v = draft_value(d);
    v->type = ir_tensor_type(d->cx, &t);
    PUSH(&d->cx->arena, d->graph->constants, (model_constant){.name = v->name, .tensor = t});
    return v;
}

value *draft_leaf(draft *d, ir_type type, leaf_kind kind, value_range range)
{
    arena *a = &d->cx->arena;
    if (kind == LEAF_CONSTANT ||
        (kind == LEAF_EITHER && ir_shape_is_static(&type.shape) && draft_one_in(d, 2)))
        return draft_constant(d, draft_tensor(d, &type, range));
    require_modest(d, &type.shape);
    value *v = draft_value(d);
    model_port port = {v->name, true, true, .dtype = type.dtype, .rank = type.shape.rank};
    for (int axis = 0; axis < port.rank; axis++) {
        dim x = type.shape.at[axis] = declarable(d, type.shape.at[axis]);
        port.shape[axis] = (model_extent){dim_is_const(x) ? x->constant : -1, x->name};
    }
    v->type = type;
    PUSH(a, d->graph->inputs, port);
    for (int run = 0; run < RANDOM_RUNS; run++)
        PUSH(a, d->result->inputs[run],
             (model_constant){.name = v->name, .tensor = filled(d, &type, range, run)});
    return v;
}

/* Nodes. */

static void add_output(draft *d, const char *name)
{
    for (int i = 0; i < d->graph->outputs.count; i++)
        if (d->graph->outputs.at[i].name == name)
            return;
    PUSH(&d->cx->arena, d->graph->outputs, (model_port){.name = name});
}

static const ir_graph *lowered(draft *d)
{
    static const model_options defaults;
    for (int i = 0; i < d->result->model.states.count; i++)
        add_output(d, d->result->model.states.at[i].output);
    d->cx->errors.count = 0;
    const ir_graph *g = model_lower(d->cx, &d->result->model, &defaults);
    bool fits = g != NULL;
    for (int i = 0; fits && i < g->guards.count; i++)
        fits = g->guards.at[i].nonnegative->moment >= DIM_FOUND ||
               draft_least(d, g->guards.at[i].nonnegative) >= 0;
    if (!g && (d->keeps_refusals || d->cx->errors.at[0].internal))
        longjmp(*d->stop, 1);
    draft_require(d, fits);
    return g;
}

void draft_node(draft *d, model_node node, value *const *results)
{
    PUSH(&d->cx->arena, d->graph->nodes, node);
    d->graph->outputs.count = 0;
    for (int i = 0; i < node.outputs.count; i++)
        if (results[i])
            add_output(d, results[i]->name);
    if (d->graph->outputs.count == 0)
        return;
    const ir_port *port = lowered(d)->outputs.at;
    for (int i = 0; i < node.outputs.count; i++) {
        if (results[i]) {
            results[i]->type = ir_port_type(port++);
            require_modest(d, &results[i]->type.shape);
            PUSH(&d->cx->arena, d->pool, results[i]);
        }
    }
}

static double steps_of(const draft *d, const ir_node *node)
{
    double steps = most_elements(d, &node->results->type.shape);
    if (node->op == IR_DOT || node->op == IR_CONV) {
        const ir_shape *w = &node->operands[1]->type.shape;
        ir_shape depth = {w->rank - 1, {0}};
        memcpy((void *)depth.at, (const void *)&w->at[1], sizeof(dim) * (size_t)depth.rank);
        return steps * (node->op == IR_CONV ? most_elements(d, &depth)
                                            : (double)draft_most(d, w->at[w->rank - 2]));
    }
    for (int axis = 0; node->op == IR_WINDOW && axis < node->results->type.shape.rank; axis++)
        steps *= (double)node->attrs.window.size[axis];
    return steps;
}

static double work_of(const draft *d, const ir_graph *g, int *primitives)
{
    double work = 0;
    *primitives += g->nodes.count;
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        for (int k = 0; k < ir_body_count(node); k++)
            work += LOOP_TRIPS * work_of(d, node->attrs.bodies[k], primitives);
        work += node->n_results ? steps_of(d, node) : 0;
    }
    return work;
}

void draft_conclude(draft *d)
{
    d->graph->outputs.count = 0;
    for (int i = d->pool.count - 1; i >= 0 && d->graph->outputs.count < MAX_OUTPUTS; i--)
        if (!d->pool.at[i]->used || draft_one_in(d, 12))
            add_output(d, d->pool.at[i]->name);
    int primitives = 0;
    double work = work_of(d, lowered(d), &primitives);
    draft_require(d, work <= MAX_WORK[d->size] && primitives <= MAX_PRIMITIVES);
}

static bool runs_to_end(draft *d, void (*attempt)(draft *d, void *user), void *user)
{
    if (setjmp(*d->retreat) != 0)
        return false;
    attempt(d, user);
    return true;
}

bool draft_try(draft *d, void (*attempt)(draft *d, void *user), void *user)
{
    arena *a = &d->cx->arena;
    draft before = *d;
    random_model result = *d->result;
    model_graph *g = &result.model.graph;
    bool *used = NEW_ARRAY(a, bool, d->pool.count);
    for (int i = 0; i < d->pool.count; i++)
        used[i] = d->pool.at[i]->used;
    /* Of the lists, only this one is written over; the others grow. */
    memset(&d->graph->outputs, 0, sizeof g->outputs);
    jmp_buf retreat;
    d->retreat = &retreat;
    bool ended = runs_to_end(d, attempt, user);
    d->retreat = before.retreat;
    if (ended)
        return true;
    *d->result = result;
    d->pool = before.pool;
    d->depth = before.depth;
    d->open_bodies = before.open_bodies;
    for (int i = 0; i < d->pool.count; i++)
        d->pool.at[i]->used = used[i];
    return false;
}

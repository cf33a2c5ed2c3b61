/* Turns each job of a fused graph into a nest, and each body into a block. */
#include "passes/lower.h"

#include "ir/custom.h"
#include "passes/lower_value.h"
#include "passes/state.h"

typedef struct block_builder {
    lowered *whole;
    statement_list *statements;
    int number;
} block_builder;

static void lower_graph(block_builder *block, const ir_graph *g, const location *inputs,
                        const location *outputs);

static statement *add_statement(block_builder *block, statement s)
{
    arena *a = &block->whole->cx->arena;
    statement *added = arena_copy(a, &s, sizeof s);
    PUSH(a, *block->statements, added);
    return added;
}

/* NULL where the shape is empty. */
static nest *begin_nest(block_builder *block, const ir_shape *shape, const location *target)
{
    if (dim_is(ir_shape_count(block->whole->cx, shape), 0))
        return NULL;
    nest *n = NEW(&block->whole->cx->arena, nest);
    n->block = block->number;
    n->target = *target;
    n->loops.count = shape->rank;
    for (int axis = 0; axis < shape->rank; axis++)
        n->loops.at[axis] =
            (loop){.slot = axis, .extent = shape->at[axis], .count = shape->at[axis]};
    return n;
}

/* False if that leaves it nothing to do. */
static bool narrow_to_ones(nest *n, const bool *ones)
{
    loop_list *lists[] = {&n->loops, &n->reduce_loops};
    for (int i = 0; i < COUNT_OF(lists); i++)
        for (loop *l = lists[i]->at; l < lists[i]->at + lists[i]->count; l++) {
            l->extent = l->count = dim_at_ones(l->extent, ones);
            if (i == 0 && l->extent->hi <= 0)
                return false;
        }
    n->root = term_at_ones(n->root, ones);
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++) {
        ir_shape *shape = parts.at[i]->array ? &parts.at[i]->array->type.shape : NULL;
        for (int axis = 0; shape && axis < shape->rank; axis++)
            shape->at[axis] = dim_at_ones(shape->at[axis], ones);
    }
    return true;
}

static void end_nest(block_builder *block, nest *n, term root)
{
    arena *a = &block->whole->cx->arena;
    n->root = root;
    if (block->whole->ones && !narrow_to_ones(n, block->whole->ones))
        return;
    n->position = block->whole->nests.count;
    PUSH(a, block->whole->nests, n);
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++) {
        array *touched = parts.at[i]->array;
        if (parts.at[i]->kind == TERM_LOAD &&
            (!touched->readers.count || touched->readers.at[touched->readers.count - 1] != n)) {
            PUSH(a, touched->readers, n);
            n->n_sources++;
        }
        if (parts.at[i]->kind == TERM_STORE &&
            (!touched->writers.count || touched->writers.at[touched->writers.count - 1] != n))
            PUSH(a, touched->writers, n);
    }
    add_statement(block, (statement){.kind = PLAN_KERNEL, .nest = n});
}

static term join(const ir_node *node, term old, term update)
{
    ir_op combine = node->attrs.combine;
    return combine == IR_REPLACE ? update
                                 : term_apply(combine, old->dtype, 2, (term[]){old, update});
}

/* x[i + 1] = x[i] + x[i + 1] */
static term lower_scan(nest_builder *b, point p)
{
    const ir_node *node = b->job->value->node;
    const location *home = &b->job->target;
    loop *along = &b->nest->loops.at[node->attrs.axis];
    along->serial = true;
    along->extent = along->count = dim_addi(along->extent, -1);
    p.at[node->attrs.axis] = loop_index(along);
    term before = lower_load(b->whole, home, &p);
    p.at[node->attrs.axis] = dim_addi(loop_index(along), 1);
    return lower_store(home, &p, join(node, before, lower_load(b->whole, home, &p)));
}

static term lower_scatter(nest_builder *b, const point *p)
{
    const ir_node *node = b->job->value->node;
    const location *home = &b->job->target;
    for (int axis = 0; axis < node->operands[2]->type.shape.rank; axis++)
        b->nest->loops.at[axis].serial = true;
    point selected;
    term checks[IR_MAX_RANK];
    int count = lower_indices(b, node, p, &selected, checks);
    term update = lower_checked(lower_value(b, node->operands[1], p), count, checks);
    return lower_store(home, &selected, join(node, lower_load(b->whole, home, &selected), update));
}

static void lower_sort(block_builder *block, const fusion *f, const job *j)
{
    if (!ir_shape_is_empty(&j->shape))
        add_statement(block, (statement){.kind = PLAN_KERNEL,
                                         .sort = j->value->node,
                                         .keys = j->target.array,
                                         .places = f->homes[j->value->id].array});
}

static void lower_job(block_builder *block, const fusion *f, const job *j)
{
    nest_builder b = {block->whole, f, j, begin_nest(block, &j->shape, &j->target), {0}};
    if (!b.nest)
        return;
    point p = point_of_loops(&j->shape);
    term root;
    if (j->kind == JOB_VALUE) {
        root = lower_value(&b, j->value, &p);
        if (f->writers[j->value->id] != j || !location_equal(&f->homes[j->value->id], &j->target))
            root = lower_store(&j->target, &p, root);
    } else {
        root = j->kind == JOB_SCAN ? lower_scan(&b, p) : lower_scatter(&b, &p);
        PUSH(&block->whole->cx->arena, b.nest->nodes, j->value->node);
    }
    end_nest(block, b.nest, root);
}

static void lower_copy(block_builder *block, const ir_shape *shape, const location *from,
                       const location *to)
{
    nest *n = location_equal(from, to) ? NULL : begin_nest(block, shape, to);
    point p = point_of_loops(shape);
    if (n)
        end_nest(block, n, lower_store(to, &p, lower_load(block->whole, from, &p)));
}

/* A state that is copied survives a failed call, and copying a small one costs nothing. Where the
 * array is overwritten anyway, fusion keeps a value that others read out of it. */
static bool is_worth_overwriting(ir_context *cx, const array *a)
{
    enum { SMALL_STATE_BYTES = 16 << 10 };
    return !a->overwritten &&
           (a->place != PLAN_STATE || array_bytes(cx, a)->lo > SMALL_STATE_BYTES);
}

/* A graph whose last `count` outputs are the next values of its inputs from `first` on; their
 * places are chosen here. Tells whether any is overwritten before the graph has run to its end. */
static bool lower_update(block_builder *block, const ir_graph *g, const location *inputs, int first,
                         location *outputs, int count)
{
    lowered *whole = block->whole;
    const int *references = ir_count_references(g);
    const ir_port *now = &g->inputs.at[first], *next = &g->outputs.at[g->outputs.count - count];
    const location *present = &inputs[first];
    location *future = &outputs[g->outputs.count - count];
    bool overwrites = false;
    for (int i = 0; i < count; i++) {
        bool fills = i > 0 && is_filled_once(&now[i - 1], &next[i - 1], references);
        update_kind kind =
            fills ? UPDATE_APPENDS : kind_of_update(now[i].value, next[i].value, references);
        if (kind == UPDATE_BY_COPY && is_worth_overwriting(whole->cx, present[i].array) &&
            is_elementwise_update(now[i].value, next[i].value, references))
            kind = UPDATE_OVERWRITES;
        overwrites |= kind == UPDATE_OVERWRITES;
        future[i] = kind == UPDATE_BY_COPY
                        ? location_create(whole->cx, whole->n_arrays++, &next[i].value->type,
                                          present[i].array->layout)
                        : present[i];
        future[i].array->pinned = true;
    }
    lower_graph(block, g, inputs, outputs);
    for (int i = 0; i < count; i++)
        lower_copy(block, &next[i].value->type.shape, &future[i], &present[i]);
    return overwrites;
}

static void lower_loop_body(block_builder *block, const job *j, const location *inputs)
{
    const ir_node *node = j->value->node;
    location *outputs = NEW_ARRAY(&block->whole->cx->arena, location, 1 + node->n_results);
    outputs[0] = j->target;
    lower_update(block, node->attrs.bodies[0], inputs, 0, outputs, node->n_results);
}

static void lower_control(block_builder *block, const fusion *f, const job *j)
{
    lowered *whole = block->whole;
    const ir_node *node = j->value->node;
    bool loops = node->op == IR_WHILE;
    location *inputs = NEW_ARRAY(&whole->cx->arena, location, node->n_operands);
    location *results = NEW_ARRAY(&whole->cx->arena, location, node->n_results);
    for (int r = 0; r < node->n_results; r++)
        results[r] = f->homes[node->results[r].id];
    for (int i = 0; i < node->n_operands - 1; i++) {
        ir_value x = node->operands[1 + i];
        inputs[i] = loops && i < node->n_results          ? results[i]
                    : lies_in_weights(whole->cx, x->node) ? constant_location(whole, x)
                                                          : f->homes[x->id];
    }
    statement *s = add_statement(
        block, (statement){.kind = loops ? PLAN_LOOP : PLAN_BRANCH, .condition = j->target.array});
    for (int i = 0; i < (loops ? 1 : 2); i++) {
        block_builder inner = {whole, &s->blocks[i], whole->n_blocks++};
        if (loops)
            lower_loop_body(&inner, j, inputs);
        else
            lower_graph(&inner, node->attrs.bodies[i], inputs, results);
    }
    /* No pipeline reaches across control flow. */
    block->number = whole->n_blocks++;
}

static void lower_call(block_builder *block, const job *j)
{
    lowered *whole = block->whole;
    const ir_node *node = j->value->node;
    statement *s = add_statement(block, (statement){.kind = PLAN_CALL, .call = node});
    for (int i = 0; i < ir_tensors_passed(node); i++)
        PUSH(&whole->cx->arena, s->passed,
             j->passed[i].array ? j->passed[i].array
                                : constant_location(whole, node->operands[i]).array);
    /* No pipeline reaches across it. */
    block->number = whole->n_blocks++;
}

static void lower_guards(block_builder *block, const ir_graph *g, const ir_node *measure)
{
    for (int i = 0; i < g->guards.count; i++)
        if (ir_guard_is_due(g, &g->guards.at[i], measure))
            add_statement(block, (statement){.kind = PLAN_GUARD, .guard = g->guards.at[i]});
}

static void lower_measure(block_builder *block, const fusion *f, const job *j)
{
    const ir_node *node = j->value->node;
    add_statement(block, (statement){.kind = PLAN_MEASURE,
                                     .symbol = node->attrs.symbol,
                                     .condition = j->target.array});
    lower_guards(block, f->graph, node);
}

static void lower_graph(block_builder *block, const ir_graph *g, const location *inputs,
                        const location *outputs)
{
    lower_guards(block, g, NULL);
    fusion f = fuse(g, inputs, outputs, &block->whole->n_arrays);
    for (int i = f.jobs.count - 1; i >= 0; i--) {
        const job *j = f.jobs.at[i];
        if (j->kind == JOB_CONTROL)
            lower_control(block, &f, j);
        else if (j->kind == JOB_CALL)
            lower_call(block, j);
        else if (j->kind == JOB_MEASURE)
            lower_measure(block, &f, j);
        else if (j->kind == JOB_SORT)
            lower_sort(block, &f, j);
        else
            lower_job(block, &f, j);
    }
}

static location port_location(lowered *whole, const char *name, const ir_type *type,
                              plan_place place)
{
    location l =
        location_create(whole->cx, whole->n_arrays++, type, layout_row_major(type->shape.rank));
    l.array->name = name;
    l.array->place = place;
    return l;
}

/* With room at the end for the states. */
static location *argument_locations(lowered *whole, const ir_graph *g, bool outputs)
{
    const ir_port *ports = outputs ? g->outputs.at : g->inputs.at;
    int count = outputs ? g->outputs.count : g->inputs.count;
    location *all = NEW_ARRAY(&whole->cx->arena, location, count);
    for (int i = 0; i < count - g->states.count; i++) {
        all[i] = port_location(whole, ports[i].name, &ports[i].value->type, PLAN_ARGUMENT);
        all[i].array->argument = i + (outputs ? g->inputs.count - g->states.count : 0);
    }
    return all;
}

static void lower_variant(lowered *whole, statement_list *statements, const ir_graph *g,
                          const plan_state *states)
{
    location *inputs = argument_locations(whole, g, false);
    location *outputs = argument_locations(whole, g, true);
    int first = g->inputs.count - g->states.count;
    for (int i = 0; i < g->states.count; i++) {
        inputs[first + i] = port_location(whole, states[i].now->name, &states[i].room, PLAN_STATE);
        inputs[first + i].array->offset = (size_t)states[i].offset;
    }
    block_builder block = {whole, statements, whole->n_blocks++};
    whole->overwrites_state = lower_update(&block, g, inputs, first, outputs, g->states.count);
}

static statement *add_variants(lowered *whole, const bool *ones)
{
    ir_context *cx = whole->cx;
    ir_guard all_one = {dim_const(cx, 0), NULL, NULL};
    for (int i = 0; i < cx->symbols.count; i++) {
        if (!ones[i])
            continue;
        dim symbol = cx->symbols.at[i], excess = dim_addi(symbol, -1);
        all_one.nonnegative = dim_sub(all_one.nonnegative, dim_max(excess, dim_muli(excess, -1)));
        all_one.message = arena_printf(&cx->arena, "%s = %s", symbol->name,
                                       all_one.message ? all_one.message : "1");
    }
    return add_statement(&(block_builder){whole, &whole->body, 0},
                         (statement){.kind = PLAN_VARIANTS, .guard = all_one});
}

lowered *lower(const ir_graph *g, const plan_state *states, bool exact, const bool *ones)
{
    ir_context *cx = g->cx;
    lowered *whole = NEW(&cx->arena, lowered);
    whole->cx = whole->terms.cx = whole->weights.cx = cx;
    whole->exact = exact;
    statement *branch = ones ? add_variants(whole, ones) : NULL;
    lower_variant(whole, branch ? &branch->blocks[0] : &whole->body, g, states);
    whole->ones = ones;
    if (branch)
        lower_variant(whole, &branch->blocks[1], g, states);
    return whole;
}

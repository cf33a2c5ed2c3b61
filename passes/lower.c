/* Turns each job of a fused graph into a nest, and each body into a block. */
#include "passes/lower.h"

#include "passes/lower_value.h"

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

static void end_nest(block_builder *block, nest *n, term root)
{
    arena *a = &block->whole->cx->arena;
    n->root = root;
    n->position = block->whole->nests.count;
    PUSH(a, block->whole->nests, n);
    term_list parts = term_parts(root);
    for (int i = 0; i < parts.count; i++) {
        array *touched = parts.at[i]->array;
        if (parts.at[i]->kind == TERM_LOAD &&
            (!touched->readers.count || touched->readers.at[touched->readers.count - 1] != n))
            PUSH(a, touched->readers, n);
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

/* Whether a loop's body can write the next value of a carried one over the present. */
static bool updates_in_place(const ir_graph *body, const int *references, int carried)
{
    ir_value now = body->inputs.at[carried].value, next = body->outputs.at[1 + carried].value;
    return next == now || (next->node->op == IR_SCATTER && next->node->operands[0] == now &&
                           references[now->id] == 1);
}

/* The body writes the next values beside the present ones, and they are copied at its end. */
static void lower_loop_body(block_builder *block, const job *j, const location *inputs)
{
    lowered *whole = block->whole;
    const ir_node *node = j->value->node;
    const ir_graph *body = node->attrs.bodies[0];
    const int *references = count_references(body);
    location *outputs = NEW_ARRAY(&whole->cx->arena, location, 1 + node->n_results);
    outputs[0] = j->target;
    for (int i = 0; i < node->n_results; i++) {
        outputs[1 + i] = inputs[i];
        if (!updates_in_place(body, references, i))
            outputs[1 + i] = location_create(whole->cx, whole->n_arrays++, &node->results[i].type,
                                             inputs[i].array->layout);
        outputs[1 + i].array->pinned = true;
    }
    lower_graph(block, body, inputs, outputs);
    for (int i = 0; i < node->n_results; i++)
        lower_copy(block, &node->results[i].type.shape, &outputs[1 + i], &inputs[i]);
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
        inputs[i] = loops && i < node->n_results ? results[i]
                    : x->node->op == IR_CONST    ? constant_location(whole, x)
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

static void lower_graph(block_builder *block, const ir_graph *g, const location *inputs,
                        const location *outputs)
{
    for (int i = 0; i < g->guards.count; i++)
        add_statement(block, (statement){.kind = PLAN_GUARD, .guard = g->guards.at[i]});
    fusion f = fuse(g, inputs, outputs, &block->whole->n_arrays);
    for (int i = f.jobs.count - 1; i >= 0; i--) {
        const job *j = f.jobs.at[i];
        if (j->kind == JOB_CONTROL)
            lower_control(block, &f, j);
        else if (j->kind == JOB_SORT)
            lower_sort(block, &f, j);
        else
            lower_job(block, &f, j);
    }
}

lowered *lower(const ir_graph *g)
{
    ir_context *cx = g->cx;
    lowered *whole = NEW(&cx->arena, lowered);
    whole->cx = whole->terms.cx = whole->weights.cx = cx;
    int n_inputs = g->inputs.count, n_arguments = n_inputs + g->outputs.count;
    location *arguments = NEW_ARRAY(&cx->arena, location, n_arguments);
    for (int i = 0; i < n_arguments; i++) {
        const ir_port *port = i < n_inputs ? &g->inputs.at[i] : &g->outputs.at[i - n_inputs];
        const ir_type *type = &port->value->type;
        arguments[i] =
            location_create(cx, whole->n_arrays++, type, layout_row_major(type->shape.rank));
        arguments[i].array->name = port->name;
        arguments[i].array->place = PLAN_ARGUMENT;
        arguments[i].array->argument = i;
    }
    block_builder block = {whole, &whole->body, whole->n_blocks++};
    lower_graph(&block, g, arguments, arguments + n_inputs);
    return whole;
}

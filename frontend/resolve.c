/* Resolves names and operators, and sorts each graph's nodes by Kahn's algorithm. */
#include "frontend/resolve.h"
#include "frontend/ops/derivatives.h"
#include "ir/suggest.h"

#include <string.h>

/* A longer cycle is shown by its first nodes. */
enum { CYCLE_NAMES_SHOWN = 8 };
/* How many names are compared, in all, in search of the nearest to wrong ones. */
enum { NAMES_COMPARED = 1 << 16 };

/* An operator's name as the model spells it. With no signature and no function it is unknown. */
typedef struct operator_use {
    const char *name;
    const op_signature *signature;
    resolved_function *function;
    const ir_origin *first;
    int count;
} operator_use;

typedef struct resolver {
    ir_context *cx;
    arena *a;
    const model *model;
    map operators;
    LIST(operator_use *) unknown;
    int depth;
    resolved_function *function; /* whose body is being resolved */
    map weights;                 /* by address */
    int names_compared;
    resolved_model result;
} resolver;

typedef struct vertex {
    resolved_node node;
    LIST(struct vertex *) producers, consumers;
    int waiting;                 /* producers not yet in the order */
    const struct vertex *walker; /* the search for a cycle that came through here */
} vertex;

typedef struct definition {
    vertex *producer; /* NULL for an input or a constant */
    bool is_input;
} definition;

typedef struct name_scope {
    struct name_scope *outer;
    resolved_graph *graph;
    map definitions, captured;
    model_names defined;
} name_scope;

static const resolved_graph *resolve_graph(resolver *r, const model_graph *g, name_scope *outer);

ir_origin *resolve_origin(ir_context *cx, const model *m, const ir_origin *origin)
{
    ir_origin *copy = arena_copy(&cx->arena, origin, sizeof *origin);
    if (!copy->file)
        copy->file = m->file;
    return copy;
}

/* Records an error, unless there are enough, and returns false. */
static bool report(resolver *r, const ir_origin *origin, const char *format, ...) PRINTF_LIKE(3, 4);
static bool report(resolver *r, const ir_origin *origin, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (model_may_report(r->cx, r->model->file))
        ir_vfail(r->cx, resolve_origin(r->cx, r->model, origin), format, args);
    va_end(args);
    return false;
}

static void count_name(const name_scope *names, const char *name)
{
    names->graph->steps += 1 + (int64_t)(strlen(name) / IR_LETTERS_PER_STEP);
}

static void count_weights(resolver *r, const ir_tensor *t)
{
    if (map_address_add(r->a, &r->weights, t->data))
        r->result.weight_bytes += (double)ir_tensor_bytes(t);
}

static void define(resolver *r, name_scope *names, const char *name, definition meaning,
                   const ir_origin *origin)
{
    void **slot = map_name_slot(r->a, &names->definitions, name);
    const definition *earlier = *slot;
    bool stands_in = earlier && earlier->is_input && !meaning.is_input && !meaning.producer;
    count_name(names, name);
    PUSH(r->a, names->defined, name);
    if (earlier && !stands_in)
        report(r, origin, "the name '%s' is defined twice; rename one of them", name);
    else
        *slot = arena_copy(r->a, &meaning, sizeof meaning);
}

static const char *advice(resolver *r, const model_names *known, const char *wrong,
                          const char *otherwise)
{
    if (known->count > NAMES_COMPARED - r->names_compared)
        return otherwise;
    r->names_compared += known->count;
    const char *nearest = suggest_nearest(wrong, known->count, known->at);
    return nearest ? arena_printf(r->a, "did you mean '%s'?", nearest) : otherwise;
}

/* The node of this graph that makes the value, if any. A name from outside becomes a capture. */
static vertex *use(resolver *r, name_scope *names, const char *name, const ir_origin *origin)
{
    size_t size = strlen(name);
    count_name(names, name);
    for (const name_scope *owner = names; owner; owner = owner->outer) {
        const definition *found = map_get(&owner->definitions, name, size);
        if (!found)
            continue;
        if (owner == names)
            return found->producer;
        if (map_add(r->a, &names->captured, name, size))
            PUSH(r->a, names->graph->captures, name);
        return NULL;
    }
    report(r, origin, "'%s' is not defined; %s", name,
           advice(r, &names->defined, name, "name an input, a constant or a node's result"));
    return NULL;
}

static operator_use *find_operator(resolver *r, const char *domain, const char *op)
{
    const char *name =
        model_is_default_domain(domain) ? op : arena_printf(r->a, "%s::%s", domain, op);
    void **slot = map_name_slot(r->a, &r->operators, name);
    if (!*slot) {
        operator_use *fresh = *slot = NEW(r->a, operator_use);
        *fresh = (operator_use){.name = name};
        const op_row *row = op_find(name);
        if (row) {
            r->cx->differentiates |= op_differentiates(row);
            op_signature signature = op_parse_row(r->a, row);
            fresh->signature = arena_copy(r->a, &signature, sizeof signature);
        }
    }
    return *slot;
}

static bool may_nest(resolver *r, const ir_origin *origin)
{
    return r->depth <= MODEL_MAX_NESTING ||
           report(r, origin, "graphs and functions nest more than %d deep; flatten the model",
                  MODEL_MAX_NESTING);
}

static void allow_attribute(resolver *r, resolved_function *f, const char *name)
{
    if (map_name_add(r->a, &f->attributes, name))
        PUSH(r->a, f->attribute_names, name);
}

static bool check_attributes(resolver *r, const resolved_function *f, const resolved_node *node)
{
    bool ok = true;
    for (int i = 0; i < node->source->attrs.count; i++) {
        const char *name = node->source->attrs.at[i].name;
        if (!map_name_get(&f->attributes, name))
            ok = report(r, &node->origin, "the function has no attribute '%s'; %s", name,
                        advice(r, &f->attribute_names, name, "declare it there, or leave it out"));
    }
    return ok;
}

static bool resolve_function(resolver *r, resolved_function *f, const ir_origin *caller)
{
    if (f->open)
        return report(r, caller, "the function calls itself; write it as a Loop");
    int opset = f->source->opset;
    if (opset && (opset < MODEL_OLDEST_OPSET || opset > MODEL_NEWEST_OPSET))
        return report(r, caller, "the function has opset %d; convert it to one from %d to %d",
                      opset, MODEL_OLDEST_OPSET, MODEL_NEWEST_OPSET);
    if (!f->body && may_nest(r, caller)) {
        resolved_function *outer = r->function;
        r->function = f;
        f->open = true;
        f->body = resolve_graph(r, &f->source->body, NULL);
        r->function = outer;
        f->open = false;
    }
    return f->body != NULL;
}

static void resolve_operator(resolver *r, resolved_node *node)
{
    operator_use *op = find_operator(r, node->source->domain, node->source->op);
    int defaults = op->function ? op->function->source->defaults.count : 0;
    if (MAX(node->source->attrs.count, defaults) > MODEL_MAX_ATTRIBUTES) {
        report(r, &node->origin, "a node or a function is limited to %d attributes",
               MODEL_MAX_ATTRIBUTES);
    } else if (op->function) {
        if (resolve_function(r, op->function, &node->origin) &&
            check_attributes(r, op->function, node))
            node->function = op->function;
    } else if (op->signature) {
        node->signature = op->signature;
    } else if (op->count++ == 0) {
        op->first = &node->origin;
        PUSH(r->a, r->unknown, op);
    }
}

static void resolve_bodies(resolver *r, name_scope *names, resolved_node *node)
{
    const model_attrs *attrs = &node->source->attrs;
    node->bodies = NEW_ARRAY(r->a, const resolved_graph *, attrs->count);
    for (int i = 0; i < attrs->count; i++) {
        if (attrs->at[i].kind == ATTR_REFERENCE && r->function)
            allow_attribute(r, r->function, attrs->at[i].reference);
        names->graph->steps += 1 + attrs->at[i].count / IR_OPERANDS_PER_STEP;
        if (attrs->at[i].kind == ATTR_TENSOR)
            count_weights(r, attrs->at[i].tensor);
        if (attrs->at[i].is_list)
            r->result.weight_bytes += (double)attrs->at[i].count * sizeof(float);
        if (attrs->at[i].kind != ATTR_GRAPH)
            continue;
        if (!may_nest(r, &node->origin)) {
            node->signature = NULL;
            return;
        }
        const resolved_graph *body = node->bodies[i] = resolve_graph(r, attrs->at[i].graph, names);
        for (int k = 0; k < body->captures.count; k++)
            PUSH(r->a, node->captures, body->captures.at[k]);
    }
}

static void link_producers(resolver *r, name_scope *names, vertex *v, const model_names *needed)
{
    for (int i = 0; i < needed->count; i++) {
        vertex *producer = *needed->at[i] ? use(r, names, needed->at[i], &v->node.origin) : NULL;
        if (producer) {
            PUSH(r->a, v->producers, producer);
            PUSH(r->a, producer->consumers, v);
            v->waiting++;
        }
    }
}

/* A node that never became ready has a producer that never did. */
static vertex *stuck_producer(const vertex *v)
{
    int i = 0;
    while (v->producers.at[i]->waiting == 0)
        i++;
    return v->producers.at[i];
}

static void report_cycle(resolver *r, const vertex *start)
{
    const char *path = arena_printf(r->a, "'%s'", start->node.origin.node);
    const vertex *v = start;
    int shown = 0;
    do {
        v = stuck_producer(v);
        path = arena_printf(r->a, "%s needs '%s'", path, v->node.origin.node);
    } while (v != start && ++shown < CYCLE_NAMES_SHOWN);
    report(r, &start->node.origin, "the nodes form a cycle: %s%s; cut it, or write a Loop", path,
           v == start ? "" : ", and so on");
}

static void report_cycles(resolver *r, vertex *vertices, int count)
{
    for (vertex *start = vertices; start < vertices + count; start++) {
        if (start->waiting == 0)
            continue;
        vertex *v = start;
        for (; !v->walker; v = stuck_producer(v))
            v->walker = start;
        if (v->walker == start)
            report_cycle(r, v);
    }
}

/* Nodes that are already in order stay so. */
static void sort_nodes(resolver *r, resolved_graph *graph, vertex *vertices, int count)
{
    LIST(vertex *) ready = {0};
    for (vertex *next = vertices; next < vertices + count; next++) {
        if (next->waiting == 0)
            PUSH(r->a, ready, next);
        for (; graph->order.count < ready.count;) {
            vertex *v = ready.at[graph->order.count];
            PUSH(r->a, graph->order, &v->node);
            for (int i = 0; i < v->consumers.count; i++)
                if (--v->consumers.at[i]->waiting == 0 && v->consumers.at[i] <= next)
                    PUSH(r->a, ready, v->consumers.at[i]);
        }
    }
    report_cycles(r, vertices, count);
}

static void define_node(resolver *r, name_scope *names, const model_node *source, vertex *v)
{
    v->node.source = source;
    names->graph->steps +=
        1 + (source->inputs.count + source->outputs.count) / IR_OPERANDS_PER_STEP;
    ir_origin *origin = &v->node.origin;
    *origin = *resolve_origin(r->cx, r->model, &source->origin);
    if (!origin->op)
        origin->op = source->op;
    if (!origin->node || !*origin->node)
        origin->node = source->outputs.count ? source->outputs.at[0] : "";
    for (int i = 0; i < source->outputs.count; i++)
        if (*source->outputs.at[i])
            define(r, names, source->outputs.at[i], (definition){.producer = v}, origin);
}

static const resolved_graph *resolve_graph(resolver *r, const model_graph *g, name_scope *outer)
{
    name_scope names = {.outer = outer, .graph = NEW(r->a, resolved_graph)};
    names.graph->source = g;
    vertex *vertices = NEW_ARRAY(r->a, vertex, g->nodes.count);
    for (int i = 0; i < g->inputs.count; i++)
        define(r, &names, g->inputs.at[i].name, (definition){.is_input = true},
               &g->inputs.at[i].origin);
    for (int i = 0; i < g->constants.count; i++) {
        define(r, &names, g->constants.at[i].name, (definition){0}, &g->constants.at[i].origin);
        count_weights(r, &g->constants.at[i].tensor);
    }
    r->result.nodes += g->inputs.count + g->constants.count + g->nodes.count;
    for (int i = 0; i < g->nodes.count; i++)
        define_node(r, &names, &g->nodes.at[i], &vertices[i]);

    r->depth++;
    for (vertex *v = vertices; v < vertices + g->nodes.count; v++) {
        resolve_operator(r, &v->node);
        resolve_bodies(r, &names, &v->node);
        link_producers(r, &names, v, &v->node.source->inputs);
        link_producers(r, &names, v, &v->node.captures);
    }
    r->depth--;

    for (int i = 0; i < g->outputs.count; i++)
        use(r, &names, g->outputs.at[i].name, &g->outputs.at[i].origin);
    r->result.steps += names.graph->steps;
    sort_nodes(r, names.graph, vertices, g->nodes.count);
    return names.graph;
}

static void declare_functions(resolver *r)
{
    for (int i = 0; i < r->model->functions.count; i++) {
        const model_function *f = &r->model->functions.at[i];
        operator_use *op = find_operator(r, f->domain, f->name);
        if (op->function)
            report(r, &(ir_origin){0}, "the function '%s' is defined twice; rename one of them",
                   op->name);
        op->function = NEW(r->a, resolved_function);
        op->function->source = f;
        for (int k = 0; k < f->declared.count; k++)
            allow_attribute(r, op->function, f->declared.at[k]);
        for (int k = 0; k < f->defaults.count; k++)
            allow_attribute(r, op->function, f->defaults.at[k].name);
    }
}

resolved_model resolve_model(ir_context *cx, const model *m)
{
    resolver r = {.cx = cx, .a = &cx->arena, .model = m};
    declare_functions(&r);
    r.result.graph = resolve_graph(&r, &m->graph, NULL);
    for (int i = 0; i < r.unknown.count && model_may_report(cx, m->file); i++) {
        const operator_use *op = r.unknown.at[i];
        ir_fail(cx, op->first, "unknown operator '%s' (%d node%s): %s", op->name, op->count,
                op->count == 1 ? "" : "s", op_advice(r.a, op->name));
    }
    return r.result;
}

/* The builder's core: errors, guards, ports, and the path from a draft to a node. */
#include "ir/emit.h"
#include "ir/rules.h"

#include <limits.h>
#include <string.h>

static const ir_origin nowhere;

/* Extents past the rank are 1, so that reading one is harmless. */
static void fill_unused(ir_context *cx, ir_shape *shape)
{
    dim one = dim_const(cx, 1);
    for (int i = shape->rank; i < IR_MAX_RANK; i++)
        shape->at[i] = one;
}

ir_builder *ir_builder_create(ir_context *cx)
{
    ir_builder *b = NEW(&cx->arena, ir_builder);
    b->cx = b->graph.cx = cx;
    b->origin = &nowhere;
    b->earlier_errors = cx->errors.count;
    b->poison.type.dtype = IR_F32;
    fill_unused(cx, &b->poison.type.shape);
    return b;
}

ir_context *ir_builder_context(const ir_builder *b)
{
    return b->cx;
}

void ir_set_origin(ir_builder *b, const ir_origin *origin)
{
    b->origin = origin ? origin : &nowhere;
}

const ir_origin *ir_get_origin(const ir_builder *b)
{
    return b->origin;
}

static void blame(ir_builder *b, const char *format, va_list args) PRINTF_LIKE(2, 0);
static void blame(ir_builder *b, const char *format, va_list args)
{
    if (map_address_add(&b->cx->arena, &b->blamed, b->origin))
        ir_vfail(b->cx, b->origin, format, args);
}

ir_value ir_poison(ir_builder *b, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    blame(b, format, args);
    va_end(args);
    return &b->poison;
}

bool ir_is_poison(ir_value x)
{
    return !x->node;
}

static dim varying_part(dim d)
{
    return dim_sub(d, dim_const(d->cx, d->constant));
}

static bool is_guarded(const ir_builder *b, dim nonnegative)
{
    dim key = varying_part(nonnegative), bound = map_get(&b->bounds, &key, sizeof key);
    return bound && bound->constant <= nonnegative->constant;
}

bool ir_assures_le(const ir_builder *b, dim x, dim y)
{
    return dim_proves_le(x, y) || (!dim_proves_lt(y, x) && is_guarded(b, dim_sub(y, x)));
}

void ir_add_guard(ir_builder *b, ir_guard guard)
{
    if (is_guarded(b, guard.nonnegative))
        return;
    dim key = varying_part(guard.nonnegative);
    *map_slot(&b->cx->arena, &b->bounds, &key, sizeof key) = (void *)guard.nonnegative;
    guard.origin = guard.origin ? guard.origin : b->origin;
    PUSH(&b->cx->arena, b->graph.guards, guard);
}

/* x <= y, and if `equal` then y <= x too. */
static bool require(ir_builder *b, dim x, dim y, bool equal, const char *format, va_list args)
    PRINTF_LIKE(5, 0);
static bool require(ir_builder *b, dim x, dim y, bool equal, const char *format, va_list args)
{
    if (dim_proves_lt(y, x) || (equal && dim_proves_lt(x, y))) {
        blame(b, format, args);
        return false;
    }
    bool upper = !dim_proves_le(x, y), lower = equal && !dim_proves_le(y, x);
    const char *message = upper || lower ? arena_vprintf(&b->cx->arena, format, args) : NULL;
    if (upper)
        ir_add_guard(b, (ir_guard){dim_sub(y, x), b->origin, message});
    if (lower)
        ir_add_guard(b, (ir_guard){dim_sub(x, y), b->origin, message});
    return true;
}

bool ir_require_le(ir_builder *b, dim x, dim y, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    bool possible = require(b, x, y, false, format, args);
    va_end(args);
    return possible;
}

bool ir_require_eq(ir_builder *b, dim x, dim y, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    bool possible = require(b, x, y, true, format, args);
    va_end(args);
    return possible;
}

/* Bytes that are equal for two nodes only if the nodes are. */
typedef struct description {
    char *bytes;
    size_t size;
} description;

static void describe(description *d, const void *data, size_t size)
{
    if (d->bytes && size)
        memcpy(d->bytes + d->size, data, size);
    d->size += size;
}

/* Those in the union. */
static void describe_attrs(description *d, const ir_node *node)
{
    const ir_attrs *a = &node->attrs;
    const ir_type *type = &node->results->type;
    size_t rank = (size_t)type->shape.rank;
    switch (node->op) {
    case IR_CONST:
        /* Reading a large one would page in the whole of a mapped file. */
        if (ir_tensor_count(&a->tensor) <= IR_SMALL_ELEMENTS)
            describe(d, a->tensor.data, ir_tensor_bytes(&a->tensor));
        else
            describe(d, &a->tensor.data, sizeof a->tensor.data);
        break;
    case IR_DIMS:
        describe(d, a->dims, sizeof(dim) * ir_shape_count(a->dims[0]->cx, &type->shape)->constant);
        break;
    case IR_COPY:
    case IR_TRANSPOSE: describe(d, a->perm, rank * sizeof *a->perm); break;
    case IR_SLICE:
        describe(d, a->start, rank * sizeof *a->start);
        describe(d, a->step, rank * sizeof *a->step);
        break;
    case IR_MEASURE: describe(d, &a->symbol, sizeof(dim)); break;
    case IR_PAD: describe(d, a->before, rank * sizeof *a->before); break;
    case IR_CONV:
    case IR_WINDOW:
        describe(d, a->window.size, rank * sizeof(int64_t));
        describe(d, a->window.stride, rank * sizeof(int64_t));
        describe(d, a->window.dilation, rank * sizeof(int64_t));
        break;
    case IR_PARAM:
    case IR_IOTA:
    case IR_ANY_ELEMENTWISE:
    case IR_RESHAPE:
    case IR_BROADCAST:
    case IR_CONCAT:
    case IR_JOIN:
    case IR_SPREAD:
    case IR_GATHER:
    case IR_SCATTER:
    case IR_SORT:
    case IR_REDUCE:
    case IR_SCAN:
    case IR_DOT:
    case IR_ANY_CONTROL: break;
    }
}

static void describe_node(description *d, const ir_node *node)
{
    const ir_attrs *a = &node->attrs;
    const ir_type *type = &node->results->type;
    int head[] = {node->op, node->n_operands, type->dtype,  type->shape.rank,
                  a->axis,  a->combine,       (int)a->axes, (int)a->groups,
                  a->panel, a->times,         a->shift,     a->in_order};
    describe(d, head, sizeof head);
    describe(d, type->shape.at, (size_t)type->shape.rank * sizeof(dim));
    describe(d, node->operands, (size_t)node->n_operands * sizeof(ir_value));
    describe_attrs(d, node);
}

/* Where the node that equals this draft is kept. */
static void **shared_slot(ir_builder *b, const ir_node *draft)
{
    char usual[1024];
    description d = {0};
    describe_node(&d, draft);
    d = (description){d.size <= sizeof usual ? usual : arena_alloc(&b->cx->arena, d.size), 0};
    describe_node(&d, draft);
    return map_slot(&b->cx->arena, &b->shared, d.bytes, d.size);
}

static const struct ir_result *append(ir_builder *b, const ir_entry *draft)
{
    arena *a = &b->cx->arena;
    if (b->graph.nodes.count == IR_MAX_NODES) {
        if (b->cx->errors.count == b->earlier_errors)
            ir_poison(b, "the model is past the limit of %d primitives", IR_MAX_NODES);
        return NULL;
    }
    ir_node *node = arena_copy(a, draft, sizeof *draft);
    struct ir_result *results =
        arena_copy(a, node->results, sizeof *results * (size_t)node->n_results);
    node->results = results;
    node->operands = arena_copy(a, node->operands, sizeof(ir_value) * (size_t)node->n_operands);
    node->origin = b->origin;
    for (int i = 0; i < node->n_results; i++) {
        results[i].node = node;
        results[i].id = b->graph.n_values++;
        fill_unused(b->cx, &results[i].type.shape);
    }
    PUSH(a, b->graph.nodes, node);
    return results;
}

static bool infer(ir_builder *b, const ir_node *draft, struct ir_result *results)
{
    ir_ruling ruling = {.cx = b->cx};
    if (!ir_rule_on_node(&ruling, draft, results)) {
        ir_poison(b, "%s", ruling.fault);
        return false;
    }
    for (int i = 0; i < ruling.guards.count; i++)
        ir_add_guard(b, ruling.guards.at[i]);
    return true;
}

/* Whether the draft does arithmetic on operands whose floats are all f16, or all bf16. */
static bool computes_on_halves(const ir_node *draft)
{
    if (!ir_computes(draft) || draft->n_operands == 0)
        return false;
    ir_dtype first = draft->operands[0]->type.dtype;
    int end = draft->op == IR_SCATTER ? ir_first_index(draft) : draft->n_operands;
    for (int i = 1; i < end; i++)
        if (draft->operands[i]->type.dtype != first)
            return false;
    return ir_is_half(first) && (ir_ops[draft->op].kinds >> IR_KIND_FLOAT & 1);
}

static ir_value emit_in_f32(ir_builder *b, const ir_node *draft)
{
    ir_dtype half = draft->operands[0]->type.dtype;
    ir_value *wide = NEW_ARRAY(&b->cx->arena, ir_value, draft->n_operands);
    for (int i = 0; i < draft->n_operands; i++) {
        ir_value x = draft->operands[i];
        wide[i] = x->type.dtype == half ? ir_convert(b, x, IR_F32) : x;
    }
    ir_value y = ir_emit(b, draft->op, draft->n_operands, wide, &draft->attrs, NULL);
    return y->type.dtype == IR_F32 ? ir_convert(b, y, half) : y;
}

static ir_value simplify(ir_builder *b, const ir_node *draft)
{
    if (b->depth == IR_SIMPLIFY_DEPTH)
        return NULL;
    b->depth++;
    ir_value simpler = ir_simplify(b, draft);
    b->depth--;
    return simpler;
}

static ir_value fold_or_append(ir_builder *b, ir_entry *draft)
{
    ir_value x = ir_fold(b, draft);
    x = x ? x : append(b, draft);
    return x ? x : &b->poison;
}

ir_value ir_emit(ir_builder *b, ir_op op, int n_operands, const ir_value *operands,
                 const ir_attrs *attrs, const ir_type *type)
{
    for (int i = 0; i < n_operands; i++)
        if (ir_is_poison(operands[i]))
            return &b->poison;
    b->cx->costs.steps += 1 + n_operands / IR_OPERANDS_PER_STEP;
    struct ir_result result = {.type = type ? *type : b->poison.type};
    ir_entry draft = {.node = {op, n_operands, 1, operands, &result, b->origin, {0}}};
    if (attrs)
        draft.node.attrs = *attrs;
    if (computes_on_halves(&draft.node))
        return emit_in_f32(b, &draft.node);
    if (!infer(b, &draft.node, &result))
        return &b->poison;
    if (op == IR_PARAM)
        return fold_or_append(b, &draft);
    void **slot = shared_slot(b, &draft.node);
    if (!*slot) {
        ir_value x = simplify(b, &draft.node);
        x = x ? x : fold_or_append(b, &draft);
        if (ir_is_poison(x))
            return x;
        *slot = (void *)x;
    }
    return *slot;
}

const struct ir_result *ir_emit_control(ir_builder *b, const ir_node *draft)
{
    struct ir_result *results = NEW_ARRAY(&b->cx->arena, struct ir_result, draft->n_results);
    ir_entry entry = {.node = *draft};
    entry.node.results = results;
    return infer(b, &entry.node, results) ? append(b, &entry) : NULL;
}

void ir_set_name(ir_builder *b, ir_value x, const char *name)
{
    if (name && !x->name && !ir_is_poison(x))
        ((struct ir_result *)x)->name = arena_strdup(&b->cx->arena, name);
}

static ir_port port(ir_builder *b, const char *name, ir_value x)
{
    ir_set_name(b, x, name);
    return (ir_port){name ? arena_strdup(&b->cx->arena, name) : NULL, x, false};
}

ir_value ir_input(ir_builder *b, const char *name, const ir_type *type)
{
    ir_value x = ir_emit(b, IR_PARAM, 0, NULL, NULL, type);
    PUSH(&b->cx->arena, b->graph.inputs, port(b, name, x));
    return x;
}

void ir_output(ir_builder *b, const char *name, ir_value x)
{
    PUSH(&b->cx->arena, b->graph.outputs, port(b, name, x));
}

void ir_add_state(ir_builder *b, const ir_tensor *initial)
{
    PUSH(&b->cx->arena, b->graph.states, (ir_state){initial});
}

/* A value of another graph is left for the verifier to find. */
static void mark(const ir_graph *g, bool *needed, ir_value x)
{
    if (x->id < g->n_values)
        needed[x->id] = true;
}

static void remove_dead_nodes(ir_graph *g)
{
    bool *needed = NEW_ARRAY(&g->cx->arena, bool, g->n_values);
    for (int i = 0; i < g->outputs.count; i++)
        mark(g, needed, g->outputs.at[i].value);
    int first = g->nodes.count;
    for (int i = g->nodes.count - 1; i >= 0; i--) {
        const ir_node *node = g->nodes.at[i];
        bool live = node->op == IR_PARAM || node->op == IR_MEASURE;
        for (int j = 0; j < node->n_results; j++)
            live |= needed[node->results[j].id];
        if (!live)
            continue;
        for (int j = 0; j < node->n_operands; j++)
            mark(g, needed, node->operands[j]);
        g->nodes.at[--first] = node;
    }
    g->nodes.count -= first;
    for (int i = 0; i < g->nodes.count; i++)
        g->nodes.at[i] = g->nodes.at[first + i];
}

static void renumber(ir_graph *g)
{
    g->n_values = 0;
    g->first_found = INT_MAX;
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        for (int j = 0; j < node->n_results; j++)
            ((struct ir_result *)node->results)[j].id = g->n_values++;
        for (int j = 0; j < ir_body_count(node); j++)
            g->nesting = MAX(g->nesting, node->attrs.bodies[j]->nesting + 1);
        if (node->op == IR_MEASURE)
            g->first_found = MIN(g->first_found, node->attrs.symbol->moment);
    }
}

const ir_graph *ir_finish(ir_builder *b)
{
    ir_graph *g = &b->graph;
    if (b->cx->errors.count > b->earlier_errors)
        return NULL;
    for (int i = 0; i < g->outputs.count; i++)
        if (ir_is_poison(g->outputs.at[i].value))
            return NULL;
    remove_dead_nodes(g);
    renumber(g);
    return ir_verify(g) ? g : NULL;
}

/* Runs a graph node by node: guards, control flow, and the lifetimes of tensors. Those live on the
 * heap rather than in the arena, so that each is freed after its last use. */
#include "ir/interpret.h"

#include "ir/custom.h"
#include "ir/evaluate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct interpreter {
    ir_context *cx;
    ir_arithmetic arithmetic;
    int64_t *symbols;
} interpreter;

/* What a running graph knows of one value. */
typedef struct slot {
    ir_tensor tensor;
    bool owned; /* constants and arguments are only borrowed */
    int uses;   /* still to come */
} slot;

static bool run_graph(const interpreter *in, const ir_graph *g, const ir_tensor *inputs,
                      ir_tensor *outputs);

/* Zeroed. NULL, with an error recorded, when memory runs out. */
static void *allocate(const interpreter *in, const ir_origin *origin, size_t count, size_t size)
{
    void *memory = calloc(MAX(count, 1), size);
    if (!memory)
        ir_fail(in->cx, origin, "the interpreter could not allocate %zu bytes; use smaller inputs",
                count * size);
    return memory;
}

static bool allocate_data(const interpreter *in, const ir_origin *origin, ir_tensor *t)
{
    t->data =
        ir_tensor_check(in->cx, origin, t) ? allocate(in, origin, ir_tensor_bytes(t), 1) : NULL;
    return t->data != NULL;
}

static bool duplicate(const interpreter *in, const ir_tensor *from, ir_tensor *to)
{
    *to = *from;
    if (!allocate_data(in, NULL, to))
        return false;
    if (ir_tensor_bytes(from) > 0)
        memcpy(to->data, from->data, ir_tensor_bytes(from));
    return true;
}

static void free_tensors(ir_tensor *tensors, int count)
{
    for (int i = 0; tensors && i < count; i++)
        free(tensors[i].data);
    free(tensors);
}

static ir_dtype carrier(const interpreter *in, ir_dtype dtype)
{
    return in->arithmetic == IR_IN_F64 && dtype == IR_F32 ? IR_F64 : dtype;
}

/* Zeros of x's shape. */
static bool allocate_value(const interpreter *in, ir_value x, ir_dtype dtype, ir_tensor *t)
{
    *t = (ir_tensor){.dtype = dtype, .rank = x->type.shape.rank};
    for (int axis = 0; axis < t->rank; axis++)
        t->shape[axis] = dim_evaluate(x->type.shape.at[axis], in->symbols);
    return allocate_data(in, x->node->origin, t);
}

static bool run_primitive(const interpreter *in, const ir_node *node, const ir_tensor *operands,
                          ir_tensor *result)
{
    if (!allocate_value(in, node->results, carrier(in, node->results->type.dtype), result))
        return false;
    ir_evaluation e = {.node = node,
                       .arithmetic = in->arithmetic,
                       .symbols = in->symbols,
                       .operands = operands,
                       .result = result};
    return ir_evaluate_with(&e) ||
           ir_fail(in->cx, node->origin,
                   "index %" PRId64 " is out of range for an axis of extent %" PRId64
                   "; check the data that it comes from",
                   e.bad_index, operands[0].shape[e.bad_axis]);
}

/* Overwrites `operands` with each turn's state. */
static bool run_while(const interpreter *in, const ir_node *node, ir_tensor *operands,
                      ir_tensor *results)
{
    int count = 1 + node->n_results;
    ir_tensor *state = NULL;
    bool ok = true;
    while (ok && ir_tensor_get(&operands[0], 0)) {
        ir_tensor *next = allocate(in, node->origin, (size_t)count, sizeof *next);
        ok = next && run_graph(in, node->attrs.bodies[0], &operands[1], next);
        free_tensors(state, count);
        state = next;
        if (ok)
            memcpy(operands, state, (size_t)count * sizeof *state);
    }
    for (int i = 0; ok && i < node->n_results; i++)
        ok = duplicate(in, &operands[1 + i], &results[i]);
    free_tensors(state, count);
    return ok;
}

/* Between a value's own dtype and its carrier. */
static bool copy_as(const interpreter *in, ir_value x, const ir_tensor *from, ir_dtype dtype,
                    ir_tensor *to)
{
    if (from->dtype == dtype)
        return duplicate(in, from, to);
    if (!allocate_value(in, x, dtype, to))
        return false;
    for (int64_t i = 0, count = ir_tensor_count(to); i < count; i++)
        ir_tensor_set(to, i, ir_bits_from_double(dtype, ir_tensor_number(from, i)));
    return true;
}

static bool call_function(const interpreter *in, const ir_node *node, const ir_tensor *passed)
{
    void *tensors[IR_MAX_CUSTOM_TENSORS];
    const int64_t *shapes[IR_MAX_CUSTOM_TENSORS];
    for (int i = 0; i < ir_tensors_passed(node); i++) {
        tensors[i] = passed[i].data;
        shapes[i] = passed[i].shape;
    }
    ir_function function = ir_find_function(in->cx, node);
    int status = function ? function(tensors, shapes) : 0;
    if (status)
        ir_fail(in->cx, node->origin, "%s failed with status %d", node->attrs.custom.function,
                status);
    return function && !status;
}

/* The function gets copies, which are aligned and have the declared dtypes. */
static bool run_custom(const interpreter *in, const ir_node *node, const ir_tensor *operands,
                       ir_tensor *results)
{
    int count = ir_tensors_passed(node);
    ir_tensor *passed = allocate(in, node->origin, (size_t)count, sizeof *passed);
    bool ok = passed != NULL;
    for (int i = 0; ok && i < node->n_operands; i++)
        ok =
            copy_as(in, node->operands[i], &operands[i], node->operands[i]->type.dtype, &passed[i]);
    for (int i = ir_updated_count(node); ok && i < node->n_results; i++)
        ok = allocate_value(in, &node->results[i], node->results[i].type.dtype,
                            &passed[ir_place_of_result(node, i)]);
    ok = ok && call_function(in, node, passed);
    for (int i = 0; ok && i < node->n_results; i++)
        ok = copy_as(in, &node->results[i], &passed[ir_place_of_result(node, i)],
                     carrier(in, node->results[i].type.dtype), &results[i]);
    free_tensors(passed, count);
    return ok;
}

/* The results' data is the caller's to free, even after a failure. */
static bool run_node(const interpreter *in, const ir_node *node, ir_tensor *operands,
                     ir_tensor *results)
{
    if (node->op == IR_IF)
        return run_graph(in, node->attrs.bodies[ir_tensor_get(&operands[0], 0) ? 0 : 1],
                         &operands[1], results);
    if (node->op == IR_WHILE)
        return run_while(in, node, operands, results);
    if (node->op == IR_CUSTOM)
        return run_custom(in, node, operands, results);
    return run_primitive(in, node, operands, results);
}

static void release(slot *s)
{
    if (s->owned)
        free(s->tensor.data);
    s->owned = false;
}

static bool step(const interpreter *in, const ir_node *node, slot *slots)
{
    size_t count = (size_t)node->n_operands + (size_t)node->n_results;
    ir_tensor *operands = allocate(in, node->origin, count, sizeof *operands);
    if (!operands)
        return false;
    ir_tensor *results = &operands[node->n_operands];
    for (int i = 0; i < node->n_operands; i++)
        operands[i] = slots[node->operands[i]->id].tensor;
    bool ok = run_node(in, node, operands, results);
    for (int i = 0; i < node->n_operands; i++)
        if (--slots[node->operands[i]->id].uses == 0)
            release(&slots[node->operands[i]->id]);
    for (int i = 0; i < node->n_results; i++) {
        slots[node->results[i].id].tensor = results[i];
        slots[node->results[i].id].owned = true;
    }
    free(operands);
    return ok;
}

/* Gives a parameter or a constant its tensor, copying it only to widen it. */
static bool bind(const interpreter *in, const ir_node *node, const ir_tensor *t, slot *slots)
{
    slot *s = &slots[node->results[0].id];
    s->tensor = *t;
    s->owned = t->dtype != carrier(in, t->dtype);
    return !s->owned || run_primitive(in, node, t, &s->tensor);
}

static void count_uses(const ir_graph *g, slot *slots)
{
    for (int i = 0; i < g->nodes.count; i++)
        for (int k = 0; k < g->nodes.at[i]->n_operands; k++)
            slots[g->nodes.at[i]->operands[k]->id].uses++;
    for (int i = 0; i < g->outputs.count; i++)
        slots[g->outputs.at[i].value->id].uses++;
}

static bool check_guards(const interpreter *in, const ir_graph *g, const ir_node *measure)
{
    for (const ir_guard *guard = g->guards.at; guard < g->guards.at + g->guards.count; guard++)
        if (ir_guard_is_due(g, guard, measure) && dim_evaluate(guard->nonnegative, in->symbols) < 0)
            return ir_fail(in->cx, guard->origin, "%s", guard->message);
    return true;
}

static bool set_symbol(const interpreter *in, const ir_graph *g, const ir_node *measure,
                       const slot *slots)
{
    dim symbol = measure->attrs.symbol;
    int64_t value = (int64_t)ir_tensor_get(&slots[measure->results->id].tensor, 0);
    int64_t limit = dim_evaluate(dim_limit(symbol), in->symbols);
    in->symbols[symbol->slot] = MAX(MIN(value, limit), 0);
    return check_guards(in, g, measure);
}

/* `outputs` start zeroed. Their data is the caller's to free, even after a failure. */
static bool run_graph(const interpreter *in, const ir_graph *g, const ir_tensor *inputs,
                      ir_tensor *outputs)
{
    slot *slots =
        check_guards(in, g, NULL) ? allocate(in, NULL, (size_t)g->n_values, sizeof *slots) : NULL;
    if (!slots)
        return false;
    count_uses(g, slots);
    bool ok = true;
    for (int i = 0; ok && i < g->inputs.count; i++)
        ok = bind(in, g->inputs.at[i].value->node, &inputs[i], slots);
    for (int i = 0; ok && i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        if (node->op == IR_CONST)
            ok = bind(in, node, &node->attrs.tensor, slots);
        else if (node->op != IR_PARAM)
            ok =
                step(in, node, slots) && (node->op != IR_MEASURE || set_symbol(in, g, node, slots));
    }
    for (int i = 0; ok && i < g->outputs.count; i++)
        ok = duplicate(in, &slots[g->outputs.at[i].value->id].tensor, &outputs[i]);
    for (int i = 0; i < g->n_values; i++)
        release(&slots[i]);
    free(slots);
    return ok;
}

bool ir_interpret(const ir_graph *g, ir_arithmetic arithmetic, const int64_t *symbols,
                  const ir_tensor *inputs, ir_tensor *outputs)
{
    for (int i = 0; i < g->outputs.count; i++)
        outputs[i] = (ir_tensor){0};
    int64_t *own = NEW_ARRAY(&g->cx->arena, int64_t, g->cx->symbols.count);
    for (int i = 0; i < g->cx->symbols.count; i++)
        own[i] = g->cx->symbols.at[i]->moment < DIM_FOUND ? symbols[i] : 0;
    bool ok = run_graph(&(interpreter){g->cx, arithmetic, own}, g, inputs, outputs);
    for (int i = 0; i < g->outputs.count; i++)
        arena_defer(&g->cx->arena, free, outputs[i].data);
    return ok;
}

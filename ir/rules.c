/* Typing rules. Extents that must agree are the same expression here: making them so, under a
 * guard, is the builder's work. */
#include "ir/rules.h"

#include "ir/custom.h"

#include <inttypes.h>

static bool refuse(ir_ruling *r, const char *format, ...) PRINTF_LIKE(2, 3);
static bool refuse(ir_ruling *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    r->fault = arena_vprintf(&r->cx->arena, format, args);
    va_end(args);
    return false;
}

/* Leaves x <= y to run time, unless it is known to be false. */
static bool defer(ir_ruling *r, dim x, dim y, const char *message)
{
    if (dim_proves_lt(y, x))
        return refuse(r, "%s", message);
    PUSH(&r->cx->arena, r->guards, (ir_guard){dim_sub(y, x), NULL, message});
    return true;
}

/* A macro, so that the message is put together only when it is needed. */
#define DEMAND_LE(r, x, y, ...)                                                                    \
    (dim_proves_le(x, y) || defer(r, x, y, arena_printf(&(r)->cx->arena, __VA_ARGS__)))

static const ir_shape *shape_of(const ir_node *node, int operand)
{
    return &node->operands[operand]->type.shape;
}

static const char *text(const ir_ruling *r, const ir_shape *shape)
{
    return ir_shape_text(r->cx, shape);
}

static dim number(const ir_ruling *r, int64_t value)
{
    return dim_const(r->cx, value);
}

static bool check_rank(ir_ruling *r, int rank)
{
    return (rank >= 0 && rank <= IR_MAX_RANK) ||
           refuse(r, "a tensor of rank %d is past the limit of %d axes", rank, IR_MAX_RANK);
}

static bool check_axis(ir_ruling *r, int axis, const ir_shape *shape)
{
    return (axis >= 0 && axis < shape->rank) ||
           refuse(r, "shape %s has no axis %d", text(r, shape), axis);
}

bool ir_rule_on_type(ir_ruling *r, const ir_type *type)
{
    const ir_shape *shape = &type->shape;
    if ((unsigned)type->dtype >= IR_DTYPE_COUNT)
        return refuse(r, "there is no dtype %d", (int)type->dtype);
    if (!check_rank(r, shape->rank))
        return false;
    /* An empty axis does not excuse the others, whose product is a stride. */
    double bytes = ir_dtypes[type->dtype].size;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->at[i]->lo < 0 &&
            !DEMAND_LE(r, number(r, 0), shape->at[i], "axis %d of shape %s has a negative extent",
                       i, text(r, shape)))
            return false;
        bytes *= (double)MAX(shape->at[i]->lo, 1);
    }
    return bytes <= (double)IR_MAX_TENSOR_BYTES ||
           refuse(r, "a tensor %s is past the limit of %" PRId64 " GiB", ir_type_text(r->cx, type),
                  IR_MAX_TENSOR_BYTES >> 30);
}

bool ir_has_combine(const ir_node *node)
{
    ir_op op = node->op;
    return op == IR_SCATTER || op == IR_REDUCE || op == IR_SCAN || op == IR_WINDOW;
}

bool ir_computes(const ir_node *node)
{
    ir_op op = ir_has_combine(node) ? node->attrs.combine : node->op;
    if (op == IR_SELECT || op == IR_CONVERT || op == IR_BITCAST)
        return false;
    return op == IR_DOT || op == IR_CONV || ir_ops[op].class == IR_CLASS_ELEMENTWISE;
}

int ir_first_index(const ir_node *node)
{
    return node->op == IR_SCATTER ? 2 : 1;
}

static bool check_kind(ir_ruling *r, ir_op op, ir_dtype dtype)
{
    return (ir_ops[op].kinds >> ir_dtypes[dtype].kind & 1) ||
           refuse(r, "%s is not defined on %s; cast the operand first", ir_ops[op].name,
                  ir_dtypes[dtype].name);
}

static bool check_combine(ir_ruling *r, const ir_node *node, ir_dtype dtype)
{
    ir_op op = node->attrs.combine;
    if (op == IR_ADD || op == IR_MUL || op == IR_MAX || op == IR_MIN ||
        (op == IR_REPLACE && node->op == IR_SCATTER))
        return check_kind(r, op, dtype);
    return refuse(r, "%s combines by add, mul, max or min", ir_ops[node->op].name);
}

/* The one dtype of the operands that are neither a condition nor indices. */
static bool rule_dtype(ir_ruling *r, const ir_node *node, ir_dtype *dtype)
{
    bool indexed = node->op == IR_GATHER || node->op == IR_SCATTER;
    int first = node->op == IR_SELECT, end = indexed ? ir_first_index(node) : node->n_operands;
    if (end > node->n_operands || first >= end)
        return refuse(r, "%s has too few operands", ir_ops[node->op].name);
    *dtype = node->operands[first]->type.dtype;
    for (int i = first; i < end; i++)
        if (node->operands[i]->type.dtype != *dtype)
            return refuse(r, "the operands are %s and %s, but must have one dtype; cast one",
                          ir_dtypes[*dtype].name, ir_dtypes[node->operands[i]->type.dtype].name);
    if (!check_kind(r, node->op, *dtype) ||
        (ir_has_combine(node) && !check_combine(r, node, *dtype)))
        return false;
    return !(ir_is_half(*dtype) && ir_computes(node)) ||
           refuse(r, "%s on %s must be done in f32", ir_ops[node->op].name, ir_dtypes[*dtype].name);
}

static bool rule_elementwise(ir_ruling *r, const ir_node *node, ir_dtype wanted, ir_type *type)
{
    ir_dtype first = node->operands[0]->type.dtype;
    type->shape = *shape_of(node, 0);
    for (int i = 1; i < node->n_operands; i++)
        if (!ir_shape_equal(shape_of(node, i), &type->shape))
            return refuse(r, "shapes %s and %s differ", text(r, &type->shape),
                          text(r, shape_of(node, i)));
    switch (node->op) {
    case IR_EQ:
    case IR_LT:
    case IR_LE: type->dtype = IR_BOOL; return true;
    case IR_SELECT:
        return first == IR_BOOL ||
               refuse(r, "the condition is %s, but must be bool", ir_dtypes[first].name);
    case IR_CONVERT: type->dtype = wanted; return true;
    case IR_BITCAST:
        type->dtype = wanted;
        return (wanted != IR_BOOL && ir_dtypes[wanted].size == ir_dtypes[first].size) ||
               refuse(r, "the bits of %s cannot be read as %s", ir_dtypes[first].name,
                      ir_dtypes[wanted].name);
    default: return true;
    }
}

static bool rule_reshape(ir_ruling *r, const ir_shape *from, const ir_shape *to)
{
    dim had = ir_shape_count(r->cx, from), has = ir_shape_count(r->cx, to);
    if (had == has)
        return true;
    const char *message =
        arena_printf(&r->cx->arena, "shape %s has %s elements, but the new shape %s has %s",
                     text(r, from), dim_text(had), text(r, to), dim_text(has));
    return DEMAND_LE(r, had, has, "%s", message) && DEMAND_LE(r, has, had, "%s", message);
}

static bool rule_transpose(ir_ruling *r, const ir_shape *from, const int *perm, ir_shape *to)
{
    unsigned seen = 0;
    to->rank = from->rank;
    for (int i = 0; i < from->rank; i++) {
        if (!check_axis(r, perm[i], from))
            return false;
        if (seen >> perm[i] & 1)
            return refuse(r, "the permutation names axis %d twice", perm[i]);
        seen |= 1U << perm[i];
        to->at[i] = from->at[perm[i]];
    }
    return true;
}

static bool check_same_rank(ir_ruling *r, const ir_shape *x, const ir_shape *y)
{
    return x->rank == y->rank ||
           refuse(r, "shapes %s and %s must have the same rank", text(r, x), text(r, y));
}

static bool rule_broadcast(ir_ruling *r, const ir_shape *from, const ir_shape *to)
{
    if (!check_same_rank(r, from, to))
        return false;
    for (int i = 0; i < from->rank; i++)
        if (from->at[i] != to->at[i] && !dim_is(from->at[i], 1))
            return refuse(r, "shape %s does not broadcast to %s", text(r, from), text(r, to));
    return true;
}

static bool surely_outside(dim index, dim extent)
{
    return index->hi < 0 || dim_proves_le(extent, index);
}

/* Whoever slices has clamped, which ranges seldom prove; so a slice is refuted, never guarded. */
static bool rule_slice(ir_ruling *r, const ir_shape *from, const ir_attrs *a, const ir_shape *to)
{
    if (!check_same_rank(r, from, to))
        return false;
    for (int i = 0; i < from->rank; i++) {
        if (a->step[i] == 0)
            return refuse(r, "the step on axis %d is 0", i);
        if (to->at[i]->lo < 1)
            continue;
        dim last = dim_add(a->start[i], dim_muli(dim_addi(to->at[i], -1), a->step[i]));
        if (surely_outside(a->start[i], from->at[i]) || surely_outside(last, from->at[i]))
            return refuse(r, "indices %s to %s lie outside axis %d of shape %s",
                          dim_text(a->start[i]), dim_text(last), i, text(r, from));
    }
    return true;
}

static bool rule_pad(ir_ruling *r, const ir_node *node, const ir_shape *to)
{
    const ir_shape *from = shape_of(node, 0);
    if (shape_of(node, 1)->rank != 0)
        return refuse(r, "the fill has shape %s, but must be a scalar", text(r, shape_of(node, 1)));
    if (!check_same_rank(r, from, to))
        return false;
    for (int i = 0; i < from->rank; i++) {
        dim before = node->attrs.before[i];
        dim least = dim_min(before, dim_sub(dim_sub(to->at[i], from->at[i]), before));
        if (!DEMAND_LE(r, number(r, 0), least, "axis %d is padded by a negative amount", i))
            return false;
    }
    return true;
}

static bool rule_concat(ir_ruling *r, const ir_node *node, ir_shape *to)
{
    int axis = node->attrs.axis;
    const ir_shape *first = shape_of(node, 0);
    if (!check_axis(r, axis, first))
        return false;
    *to = *first;
    for (int i = 1; i < node->n_operands; i++) {
        ir_shape part = *shape_of(node, i);
        if (!check_same_rank(r, first, &part))
            return false;
        to->at[axis] = dim_add(to->at[axis], part.at[axis]);
        part.at[axis] = first->at[axis];
        if (!ir_shape_equal(first, &part))
            return refuse(r, "shapes %s and %s may differ only on axis %d", text(r, first),
                          text(r, shape_of(node, i)), axis);
    }
    return true;
}

static bool rule_words(ir_ruling *r, const ir_node *node, ir_type *type)
{
    const ir_attrs *a = &node->attrs;
    int fields = ir_dtypes[IR_I32].size / ir_dtypes[type->dtype].size;
    type->shape = *shape_of(node, 0);
    if (!check_axis(r, a->axis, &type->shape))
        return false;
    dim *extent = &type->shape.at[a->axis];
    if (node->op == IR_SPREAD) {
        *extent = dim_muli(*extent, a->groups);
        return !a->shift || type->dtype == IR_I32 || refuse(r, "spread shifts only i32");
    }
    type->dtype = IR_I32;
    *extent = fields > 1 ? dim_exact_div(*extent, number(r, fields)) : NULL;
    return *extent ||
           refuse(r, "%s does not fill whole words", ir_type_text(r->cx, &node->operands[0]->type));
}

/* The shape of what a gather reads, or a scatter writes. */
static bool rule_indices(ir_ruling *r, const ir_node *node, ir_shape *picked)
{
    const ir_shape *x = shape_of(node, 0);
    int first = ir_first_index(node), count = node->n_operands - first;
    if (count < 1 || count > x->rank)
        return refuse(r, "shape %s cannot be indexed on %d axes", text(r, x), count);
    *picked = *shape_of(node, first);
    dim any = dim_min(ir_shape_count(r->cx, picked), number(r, 1));
    for (int i = 0; i < count; i++) {
        const ir_type *index = &node->operands[first + i]->type;
        if (index->dtype != IR_I64 || !ir_shape_equal(&index->shape, picked))
            return refuse(r, "the indices are %s, but must be integers of shape %s",
                          ir_type_text(r->cx, index), text(r, picked));
        if (!DEMAND_LE(r, any, x->at[i], "an index reads axis %d of shape %s, which is empty", i,
                       text(r, x)))
            return false;
    }
    if (!check_rank(r, picked->rank + x->rank - count))
        return false;
    for (int i = count; i < x->rank; i++)
        picked->at[picked->rank++] = x->at[i];
    return true;
}

static bool rule_scatter(ir_ruling *r, const ir_node *node, ir_shape *to)
{
    ir_shape picked;
    *to = *shape_of(node, 0);
    return rule_indices(r, node, &picked) &&
           (ir_shape_equal(&picked, shape_of(node, 1)) ||
            refuse(r, "the updates have shape %s, but the indices pick %s",
                   text(r, shape_of(node, 1)), text(r, &picked)));
}

static bool rule_sort(ir_ruling *r, const ir_shape *x, ir_type *type)
{
    int last = x->rank - 1;
    if ((type->dtype != IR_I32 && type->dtype != IR_I64) || last < 0 || type->shape.rank != x->rank)
        return refuse(r, "sort takes rows of i32 or i64 keys, and keeps their rank");
    dim count = type->shape.at[last];
    *type = (ir_type){IR_I64, *x};
    type->shape.at[last] = count;
    return DEMAND_LE(r, count, x->at[last], "%s elements cannot be chosen from %s", dim_text(count),
                     dim_text(x->at[last]));
}

static bool rule_reduce(ir_ruling *r, const ir_shape *from, unsigned axes, ir_shape *to)
{
    *to = *from;
    for (int i = 0; axes; i++, axes >>= 1) {
        if (!(axes & 1))
            continue;
        if (!check_axis(r, i, from))
            return false;
        to->at[i] = number(r, 1);
    }
    return true;
}

static bool rule_dot(ir_ruling *r, const ir_shape *x, const ir_shape *y, ir_shape *to)
{
    int rank = x->rank;
    bool fits = rank >= 2 && y->rank == rank && x->at[rank - 1] == y->at[rank - 2];
    for (int i = 0; fits && i < rank - 2; i++)
        fits = x->at[i] == y->at[i];
    if (!fits)
        return refuse(r, "shapes %s and %s cannot be multiplied as matrices", text(r, x),
                      text(r, y));
    *to = *x;
    to->at[rank - 1] = y->at[rank - 1];
    return true;
}

static bool rule_window(ir_ruling *r, const ir_shape *from, const ir_window *w, ir_shape *to)
{
    *to = *from;
    for (int i = 0; i < from->rank; i++) {
        if (MIN(w->size[i], MIN(w->stride[i], w->dilation[i])) < 1 ||
            MAX(w->size[i], MAX(w->stride[i], w->dilation[i])) > IR_MAX_STEP)
            return refuse(r, "the window's size, stride and dilation on axis %d must be 1 to %d", i,
                          IR_MAX_STEP);
        int64_t span = (w->size[i] - 1) * w->dilation[i] + 1;
        to->at[i] = dim_addi(dim_divi(dim_addi(from->at[i], -span), w->stride[i]), 1);
        if (!DEMAND_LE(r, number(r, 0), to->at[i],
                       "a window that spans %" PRId64 " does not fit axis %d of shape %s; pad it",
                       span, i, text(r, from)))
            return false;
    }
    return true;
}

static bool rule_conv(ir_ruling *r, const ir_node *node, ir_shape *to)
{
    const ir_shape *x = shape_of(node, 0), *w = shape_of(node, 1);
    const ir_window *window = &node->attrs.window;
    int64_t groups = node->attrs.groups;
    if (groups < 1 || groups > IR_MAX_STEP)
        return refuse(r, "the number of groups must be 1 to %d", IR_MAX_STEP);
    if (x->rank < 2 || x->rank != w->rank || x->at[1] != dim_muli(w->at[1], groups))
        return refuse(r, "an input %s does not fit weights %s in %" PRId64 " groups", text(r, x),
                      text(r, w), groups);
    for (int i = 0; i < x->rank; i++)
        if (i >= 2 ? !dim_is(w->at[i], window->size[i])
                   : window->size[i] != 1 || window->stride[i] != 1)
            return refuse(r, "the kernel of weights %s must have a fixed size; fix its dimensions",
                          text(r, w));
    dim spare = dim_mod(w->at[0], number(r, groups));
    if (!DEMAND_LE(r, spare, number(r, 0), "%s filters do not divide into %" PRId64 " groups",
                   dim_text(w->at[0]), groups) ||
        !rule_window(r, x, window, to))
        return false;
    to->at[1] = w->at[0];
    return true;
}

static bool check_port(ir_ruling *r, const char *what, const ir_port *port, const ir_type *type)
{
    return ir_type_equal(&port->value->type, type) ||
           refuse(r, "the body's %s '%s' is %s, but must be %s", what, port->name ? port->name : "",
                  ir_type_text(r->cx, &port->value->type), ir_type_text(r->cx, type));
}

static bool check_body(ir_ruling *r, const ir_node *node, const ir_graph *body, int n_outputs)
{
    if (body->nesting >= IR_MAX_NESTING)
        return refuse(r, "bodies are nested past the limit of %d deep", IR_MAX_NESTING);
    if (body->inputs.count != node->n_operands - 1 || body->outputs.count != n_outputs)
        return refuse(r, "the body has %d inputs and %d outputs, but must have %d and %d",
                      body->inputs.count, body->outputs.count, node->n_operands - 1, n_outputs);
    for (int i = 0; i < body->inputs.count; i++)
        if (!check_port(r, "input", &body->inputs.at[i], &node->operands[i + 1]->type))
            return false;
    for (int i = 0; i < n_outputs; i++)
        if (ir_shape_moment(&body->outputs.at[i].value->type.shape) >= body->first_found)
            return refuse(r,
                          "the shape %s of a result depends on data inside the body; pad it there",
                          text(r, &body->outputs.at[i].value->type.shape));
    return true;
}

static bool rule_control(ir_ruling *r, const ir_node *node, struct ir_result *results)
{
    const ir_type flag = {.dtype = IR_BOOL};
    bool loops = node->op == IR_WHILE;
    if (node->n_operands < 1 + (loops ? node->n_results : 0))
        return refuse(r, "%s has too few operands", ir_ops[node->op].name);
    if (!ir_type_equal(&node->operands[0]->type, &flag))
        return refuse(r, "the condition is %s, but must be one bool",
                      ir_type_text(r->cx, &node->operands[0]->type));
    for (int i = 0; i < ir_body_count(node); i++)
        if (!check_body(r, node, node->attrs.bodies[i], node->n_results + loops))
            return false;
    const ir_port *first = node->attrs.bodies[0]->outputs.at;
    for (int i = 0; i < node->n_results; i++) {
        results[i].type = loops ? node->operands[i + 1]->type : first[i].value->type;
        const ir_port *other = loops ? &first[i + 1] : &node->attrs.bodies[1]->outputs.at[i];
        if (!check_port(r, "output", other, &results[i].type))
            return false;
    }
    return !loops || check_port(r, "condition", first, &flag);
}

static bool rule_custom(ir_ruling *r, const ir_node *node, struct ir_result *results)
{
    const ir_call *call = &node->attrs.custom;
    if (ir_tensors_passed(node) > IR_MAX_CUSTOM_TENSORS)
        return refuse(r, "a function takes at most %d tensors", IR_MAX_CUSTOM_TENSORS);
    if (node->n_results == 0 || node->n_results != ir_updated_count(node) + call->n_types)
        return refuse(r, "the function writes nothing; declare a result, or an operand it writes");
    for (int i = 0; i < node->n_results; i++) {
        int fresh = ir_place_of_result(node, i) - node->n_operands;
        results[i].type =
            fresh < 0 ? node->operands[node->n_operands + fresh]->type : call->types[fresh];
        if (!ir_rule_on_type(r, &results[i].type))
            return false;
    }
    return true;
}

static bool rule_derived(ir_ruling *r, const ir_node *node, struct ir_result *results)
{
    if (node->n_operands < node->n_results)
        return refuse(r, "derived has too few operands");
    for (int i = 0; i < node->n_results; i++)
        results[i].type = node->operands[i]->type;
    return true;
}

static bool rule_operation(ir_ruling *r, const ir_node *node, ir_type *type)
{
    ir_dtype wanted = type->dtype;
    bool is_source = ir_ops[node->op].class == IR_CLASS_SOURCE;
    if (!is_source && !rule_dtype(r, node, &type->dtype))
        return false;
    const ir_shape *x = is_source ? NULL : shape_of(node, 0);
    const ir_attrs *a = &node->attrs;
    ir_shape *to = &type->shape;
    switch (node->op) {
    case IR_PARAM: return true;
    case IR_CONST: *type = ir_tensor_type(r->cx, &a->tensor); return true;
    case IR_DIMS:
        return (ir_is_integer(type->dtype) && ir_shape_is_static(to)) ||
               refuse(r, "dimensions cannot be held in a tensor %s", ir_type_text(r->cx, type));
    case IR_IOTA: type->dtype = IR_I64; return check_axis(r, a->axis, to);
    case IR_ANY_ELEMENTWISE: return rule_elementwise(r, node, wanted, type);
    case IR_RESHAPE: return rule_reshape(r, x, to);
    case IR_TRANSPOSE: return rule_transpose(r, x, a->perm, to);
    case IR_BROADCAST: return rule_broadcast(r, x, to);
    case IR_SLICE: return rule_slice(r, x, a, to);
    case IR_PAD: return rule_pad(r, node, to);
    case IR_CONCAT: return rule_concat(r, node, to);
    case IR_COPY: {
        ir_shape ordered;
        *to = *x;
        return rule_transpose(r, x, a->perm, &ordered);
    }
    case IR_JOIN:
    case IR_SPREAD: return rule_words(r, node, type);
    case IR_GATHER: return rule_indices(r, node, to);
    case IR_SCATTER: return rule_scatter(r, node, to);
    case IR_MEASURE:
        *to = *x;
        return (x->rank == 0 && type->dtype == IR_I64 && a->symbol->moment >= DIM_FOUND) ||
               refuse(r, "measure gives an i64 scalar to a symbol that is found");
    case IR_SORT: return rule_sort(r, x, type);
    case IR_REDUCE: return rule_reduce(r, x, a->axes, to);
    case IR_SCAN: *to = *x; return check_axis(r, a->axis, x);
    case IR_DOT: return rule_dot(r, x, shape_of(node, 1), to);
    case IR_CONV: return rule_conv(r, node, to);
    case IR_WINDOW: return rule_window(r, x, &a->window, to);
    case IR_ANY_CONTROL: break;
    }
    return false;
}

bool ir_rule_on_node(ir_ruling *r, const ir_node *node, struct ir_result *results)
{
    const ir_op_row *row = &ir_ops[node->op];
    if (node->op == IR_DERIVED)
        return rule_derived(r, node, results);
    if (row->class == IR_CLASS_CONTROL)
        return (node->op == IR_CUSTOM ? rule_custom : rule_control)(r, node, results);
    if ((row->arity >= 0 && node->n_operands != row->arity) || node->n_results != 1)
        return refuse(r, "%s cannot have %d operands and %d results", row->name, node->n_operands,
                      node->n_results);
    /* First what was asked for, so that no rule computes with a shape past the limits. */
    ir_type *type = &results->type;
    return ir_rule_on_type(r, type) && rule_operation(r, node, type) && ir_rule_on_type(r, type);
}

/* Reading sketches, and describing what the builder made of them. */
#include "tests/ir/sketch.h"

#include "ir/print.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ITEMS = 16, MAX_STACK = 16, SHOWN_ELEMENTS = 8 };

typedef struct machine {
    ir_builder *b;
    ir_context *cx;
    ir_value stack[MAX_STACK], inputs[MAX_STACK];
    int height, n_inputs;
} machine;

typedef struct items {
    int count; /* -1 where the brackets are absent */
    const char *at[MAX_ITEMS];
} items;

/* name:detail[shape]{values} */
typedef struct word {
    const char *name, *detail;
    items list, values;
} word;

/* Cuts the bracketed list off the end of `text`. */
static items cut_items(char *text, char opening)
{
    char *start = strchr(text, opening), *rest;
    items list = {start ? 0 : -1, {0}};
    if (!start)
        return list;
    *start++ = 0;
    for (char *item; (item = strtok_r(list.count ? NULL : start, ",]}", &rest));)
        list.at[list.count++] = item;
    return list;
}

static word read_word(char *text)
{
    word w = {.name = text, .values = cut_items(text, '{')};
    w.list = cut_items(text, '[');
    char *colon = strchr(text, ':');
    if (colon)
        *colon = 0;
    w.detail = colon ? colon + 1 : "";
    return w;
}

static dim read_dim(ir_context *cx, const char *text)
{
    return isalpha(*text) ? dim_symbol(cx, text, 0, DIM_SYMBOL_LIMIT)
                          : dim_const(cx, strtoll(text, NULL, 10));
}

static ir_shape read_shape(ir_context *cx, const items *list)
{
    ir_shape shape = {.rank = MAX(list->count, 0)};
    for (int i = 0; i < MIN(shape.rank, IR_MAX_RANK); i++)
        shape.at[i] = read_dim(cx, list->at[i]);
    return shape;
}

static ir_dtype find_dtype(const char *name)
{
    ir_dtype dtype = 0;
    while (dtype < IR_DTYPE_COUNT && strcmp(ir_dtypes[dtype].name, name) != 0)
        dtype++;
    return dtype;
}

static ir_op find_op(const char *name)
{
    ir_op op = 0;
    while (op < IR_OP_COUNT && strcmp(ir_ops[op].name, name) != 0)
        op++;
    return op;
}

static ir_value pop(machine *m)
{
    assert_true(m->height > 0);
    return m->stack[--m->height];
}

static ir_value literal(machine *m, const ir_type *type, const items *values)
{
    ir_tensor t = ir_tensor_of_type(type);
    assert_true(ir_tensor_allocate(m->cx, NULL, &t));
    int64_t count = ir_tensor_count(&t);
    dim *dims = NEW_ARRAY(&m->cx->arena, dim, count);
    for (int64_t i = 0; i < count; i++) {
        const char *text = values->at[MIN(i, values->count - 1)];
        if (ir_is_float(t.dtype))
            ir_tensor_set(&t, i, ir_bits_from_double(t.dtype, strtod(text, NULL)));
        else
            dims[i] = read_dim(m->cx, text);
    }
    return ir_is_float(t.dtype) ? ir_constant(m->b, &t) : ir_dims(m->b, type, dims);
}

static ir_shape pop_shape(machine *m)
{
    ir_value x = pop(m);
    const dim *dims = ir_known_dims(m->b, x);
    assert_non_null(dims);
    ir_shape shape = {.rank = (int)x->type.shape.at[0]->constant};
    memcpy(shape.at, dims, sizeof(dim) * (size_t)shape.rank);
    return shape;
}

static ir_value apply_unary(machine *m, ir_op op, const word *w, const ir_shape *list)
{
    ir_builder *b = m->b;
    int numbers[IR_MAX_RANK] = {0};
    unsigned axes = 0;
    for (int i = 0; i < MIN(list->rank, IR_MAX_RANK); i++) {
        numbers[i] = (int)list->at[i]->constant;
        axes |= 1U << (numbers[i] & 31);
    }
    ir_value other = op == IR_PAD || op == IR_CONV ? pop(m) : NULL, x = pop(m);
    dim before[IR_MAX_RANK], after[IR_MAX_RANK];
    ir_window window;
    for (int i = 0; i < IR_MAX_RANK; i++) {
        bool last = i == x->type.shape.rank - 1;
        before[i] = last && op == IR_PAD ? list->at[0] : dim_const(m->cx, 0);
        after[i] = last && op == IR_PAD ? list->at[1] : dim_const(m->cx, 0);
        window.size[i] = last && op == IR_WINDOW ? numbers[0] : 1;
        window.stride[i] = last && op == IR_WINDOW ? numbers[1] : 1;
        window.dilation[i] = 1;
    }
    switch (op) {
    case IR_CONVERT: return ir_convert(b, x, find_dtype(w->detail));
    case IR_BITCAST: return ir_bitcast(b, x, find_dtype(w->detail));
    case IR_RESHAPE: return ir_reshape(b, x, list);
    case IR_BROADCAST: return ir_broadcast(b, x, list);
    case IR_TRANSPOSE: return ir_transpose(b, x, numbers);
    case IR_SLICE: return ir_slice_axis(b, x, numbers[0], list->at[1], numbers[2], list->at[3]);
    case IR_PAD: return ir_pad(b, x, other, before, after);
    case IR_REDUCE: return ir_reduce(b, find_op(w->detail), x, axes);
    case IR_SCAN: return ir_scan(b, find_op(w->detail), x, numbers[0]);
    case IR_WINDOW: return ir_reduce_window(b, find_op(w->detail), x, &window);
    case IR_CONV: return ir_conv(b, x, other, &window, numbers[0]);
    default: return ir_unary(b, op, x);
    }
}

static ir_value apply(machine *m, ir_op op, const word *w)
{
    ir_builder *b = m->b;
    bool takes_shape = (op == IR_RESHAPE || op == IR_BROADCAST) && w->list.count < 0;
    ir_shape list = takes_shape ? pop_shape(m) : read_shape(m->cx, &w->list);
    int count = op == IR_CONCAT    ? (int)list.at[1]->constant
                : op == IR_GATHER  ? 2
                : op == IR_SCATTER ? 3
                                   : ir_ops[op].arity;
    if ((count == 1 && op != IR_CONCAT) || op == IR_PAD || op == IR_CONV)
        return apply_unary(m, op, w, &list);
    assert_true(m->height >= count);
    const ir_value *x = &m->stack[m->height -= count];
    switch (op) {
    case IR_IOTA: return ir_iota(b, &list, list.rank - 1);
    case IR_CONCAT: return ir_concat(b, count, x, (int)list.at[0]->constant);
    case IR_GATHER: return ir_gather(b, x[0], 1, x + 1);
    case IR_SCATTER:
        return ir_scatter(b, *w->detail ? find_op(w->detail) : IR_REPLACE, x[0], x[1], 1, x + 2);
    case IR_DOT: return ir_dot(b, x[0], x[1]);
    default: return count == 2 ? ir_binary(b, op, x[0], x[1]) : ir_ternary(b, op, x[0], x[1], x[2]);
    }
}

static ir_value run_word(machine *m, const word *w)
{
    if (find_dtype(w->name) < IR_DTYPE_COUNT) {
        ir_type type = {find_dtype(w->name), read_shape(m->cx, &w->list)};
        if (w->values.count >= 0)
            return literal(m, &type, &w->values);
        const char *name = arena_printf(&m->cx->arena, "x%d", m->n_inputs);
        return m->inputs[m->n_inputs++] = ir_input(m->b, name, &type);
    }
    if (find_op(w->name) < IR_OP_COUNT)
        return apply(m, find_op(w->name), w);
    if (w->name[0] == '$')
        return m->inputs[w->name[1] - '0'];
    ir_value top = pop(m);
    if (strcmp(w->name, "shape") == 0) {
        ir_type type = {IR_I64, {1, {dim_const(m->cx, top->type.shape.rank)}}};
        return ir_dims(m->b, &type, top->type.shape.at);
    }
    bool swaps = strcmp(w->name, "swap") == 0;
    assert_true(swaps || strcmp(w->name, "dup") == 0);
    ir_value next = swaps ? pop(m) : top;
    m->stack[m->height++] = top;
    return next;
}

static machine run(ir_builder *b, const char *sketch)
{
    machine m = {.b = b, .cx = ir_builder_context(b)};
    char *rest = arena_strdup(&m.cx->arena, sketch);
    for (char *text = strtok_r(rest, " ", &rest); text; text = strtok_r(NULL, " ", &rest)) {
        word w = read_word(text);
        ir_value x = run_word(&m, &w);
        m.stack[m.height++] = x;
    }
    return m;
}

ir_value sketch_value(ir_builder *b, const char *sketch)
{
    machine m = run(b, sketch);
    return pop(&m);
}

const ir_graph *sketch_graph(ir_context *cx, const char *sketch)
{
    machine m = run(ir_builder_create(cx), sketch);
    for (int i = 0; i < m.height; i++)
        ir_output(m.b, "y", m.stack[i]);
    return ir_finish(m.b);
}

const char *printed(const ir_graph *g)
{
    char *text;
    size_t size;
    assert_non_null(g);
    FILE *out = open_memstream(&text, &size);
    ir_print(out, g);
    fclose(out);
    arena_defer(&g->cx->arena, free, text);
    return text;
}

static const char *elements(ir_context *cx, const ir_node *node)
{
    const ir_tensor *t = &node->attrs.tensor;
    int64_t count = ir_shape_count(cx, &node->results->type.shape)->constant;
    const char *text = "";
    for (int i = 0; i < count; i++)
        text = node->op == IR_DIMS
                   ? arena_printf(&cx->arena, "%s, %s", text, dim_text(node->attrs.dims[i]))
                   : arena_printf(&cx->arena, "%s, %g", text, ir_tensor_number(t, i));
    return arena_printf(&cx->arena, "[%s]", count ? text + 2 : "");
}

static const char *formula(ir_context *cx, ir_value x)
{
    const ir_node *node = x->node;
    if (node->op == IR_PARAM)
        return x->name;
    if (node->op == IR_CONST && ir_tensor_count(&node->attrs.tensor) > SHOWN_ELEMENTS)
        return ir_type_text(cx, &x->type);
    if (node->op == IR_CONST || node->op == IR_DIMS)
        return elements(cx, node);
    const char *text = "";
    for (int i = 0; i < node->n_operands; i++)
        text =
            arena_printf(&cx->arena, "%s%s%s", text, i ? ", " : "", formula(cx, node->operands[i]));
    return arena_printf(&cx->arena, "%s(%s)", ir_ops[node->op].name, text);
}

static const char *only_error(ir_context *cx)
{
    assert_int_equal(cx->errors.count, 1);
    return ir_error_text(cx, cx->errors.at);
}

const char *sketch_formula(ir_context *cx, const char *sketch)
{
    const ir_graph *g = sketch_graph(cx, sketch);
    return g ? formula(cx, g->outputs.at[0].value) : only_error(cx);
}

const char *sketch_type(ir_context *cx, const char *sketch)
{
    const ir_graph *g = sketch_graph(cx, sketch);
    const char *text = g ? ir_type_text(cx, &g->outputs.at[0].value->type) : only_error(cx);
    for (int i = 0; g && i < g->guards.count; i++)
        text = arena_printf(&cx->arena, "%s%s%s", text, i ? ", " : " if ",
                            dim_text(g->guards.at[i].nonnegative));
    return text;
}

void check_sketches(const char *(*describe)(ir_context *, const char *), const sketch_case *cases,
                    int count)
{
    int failures = 0;
    for (int i = 0; i < count; i++) {
        ir_context cx = {0};
        const char *actual = describe(&cx, cases[i].sketch);
        if (strcmp(actual, cases[i].expected) != 0) {
            print_error("%s\n  gives %s\n    not %s\n", cases[i].sketch, actual, cases[i].expected);
            failures++;
        }
        arena_free(&cx.arena);
    }
    assert_int_equal(failures, 0);
}

int create_context(void **state)
{
    *state = calloc(1, sizeof(ir_context));
    return *state == NULL;
}

int destroy_context(void **state)
{
    arena_free(&((ir_context *)*state)->arena);
    free(*state);
    return 0;
}

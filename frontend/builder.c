/* The builder's core: its errors, its operators and their attributes, and its bodies. */
#include "frontend/builder.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Keeps a wild index from filling memory with skipped results. */
enum { MAX_RESULTS = 1 << 16 };

const value builder_poison = {0};

bool builder_is_usable(tg_builder *b)
{
    if (b && b->status == TG_OK && !b->model) {
        b->status = TG_ERROR_ARGUMENT;
        b->error = "the builder has finished; create another";
    }
    return b && b->status == TG_OK;
}

void builder_fail(tg_builder *b, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    b->error = arena_vprintf(b->arena, format, args);
    va_end(args);
    longjmp(b->escape, 1);
}

void builder_stop_at_errors(tg_builder *b)
{
    ir_context *cx = &b->model->cx;
    require(b, cx->errors.count == 0, "%s", ir_error_text(cx, &cx->errors.at[0]));
}

const char *builder_copy_name(tg_builder *b, const char *name, const char *what)
{
    require(b, name && *name, "%s is NULL or empty; give one", what);
    return arena_strdup(b->arena, name);
}

static void *copy_array(tg_builder *b, int count, const void *items, size_t size)
{
    require(b, count == 0 || (count > 0 && items), "an array is NULL, or its count negative");
    return count ? arena_copy(b->arena, items, (size_t)count * size) : NULL;
}

value *builder_own(tg_builder *b, tg_value x)
{
    require(b, x && x != POISON && x->body->builder == b,
            "a value is NULL, or comes from another builder");
    return (value *)x;
}

tg_value builder_visible(tg_builder *b, tg_value x)
{
    require(b, !builder_own(b, x)->body->ended,
            "a value is used after its body has ended; make it a result of that body");
    return x;
}

static operation *operation_of(tg_builder *b, tg_value x)
{
    require(b, builder_own(b, x)->operation,
            "an input or a constant has no attributes or further results");
    return x->operation;
}

value *builder_add_value(tg_builder *b, const body *owner, value fields)
{
    fields.body = owner;
    value *x = arena_copy(b->arena, &fields, sizeof fields);
    PUSH(b->arena, ((body *)owner)->values, x);
    return x;
}

void tg_body_begin(tg_builder *b)
{
    ENTER(b, NOTHING);
    body *inner = NEW(b->arena, body);
    *inner =
        (body){.builder = b, .outer = b->current, .depth = b->current ? b->current->depth + 1 : 0};
    require(b, inner->depth <= MODEL_MAX_NESTING, "bodies nest more than %d deep",
            MODEL_MAX_NESTING);
    PUSH(b->arena, b->bodies, inner);
    b->current = inner;
}

tg_builder *tg_builder_create(void)
{
    tg_builder *b = calloc(1, sizeof *b);
    if (!b || !(b->model = calloc(1, sizeof *b->model))) {
        free(b);
        return NULL;
    }
    b->arena = &b->model->cx.arena;
    b->arena->escape = &b->escape;
    tg_body_begin(b);
    b->main = b->current;
    return b;
}

const char *tg_builder_error(const tg_builder *b)
{
    return !b || b->status == TG_ERROR_MEMORY ? "out of memory" : b->error;
}

void tg_builder_destroy(tg_builder *b)
{
    if (b)
        tg_model_destroy(b->model);
    free(b);
}

void tg_model_destroy(tg_model *m)
{
    if (!m || atomic_fetch_sub(&m->sharers, 1) > 0)
        return;
    arena_free(&m->cx.arena);
    free(m);
}

const char *tg_format(tg_builder *b, const char *format, ...)
{
    ENTER(b, "");
    require(b, format, "a format is NULL");
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(b->arena, format, args);
    va_end(args);
    return text;
}

void builder_add_operands(tg_builder *b, operation *o, int count, const tg_value *operands)
{
    const tg_value *list = copy_array(b, count, operands, sizeof(tg_value));
    for (int i = 0; i < count; i++)
        PUSH(b->arena, o->operands, list[i] ? builder_visible(b, list[i]) : NULL);
}

value *builder_add_operation(tg_builder *b, const char *op, int count, const tg_value *operands)
{
    operation *o = NEW(b->arena, operation);
    o->op = builder_copy_name(b, op, "an operator's name");
    builder_add_operands(b, o, count, operands);
    PUSH(b->arena, o->results, builder_add_value(b, b->current, (value){.operation = o}));
    return o->results.at[0];
}

tg_value tg_op(tg_builder *b, const char *op, int n_operands, const tg_value *operands)
{
    ENTER(b, POISON);
    value *x = builder_add_operation(b, op, n_operands, operands);
    builder_type_numbers(b, x->operation);
    return x;
}

value *builder_result(tg_builder *b, tg_value x, int index)
{
    operation *o = operation_of(b, x);
    while (o->results.count <= index)
        PUSH(b->arena, o->results, NULL);
    if (!o->results.at[index])
        o->results.at[index] = builder_add_value(b, x->body, (value){.operation = o});
    return o->results.at[index];
}

tg_value tg_result(tg_builder *b, tg_value x, int index)
{
    ENTER(b, POISON);
    const operation *o = operation_of(b, x);
    int count = o->callee ? builder_callee_results(o->callee) : MAX_RESULTS;
    require(b, index >= 0 && index < count, "%s has no result %d", o->op, index);
    return builder_result(b, x, index);
}

/* `attr` points into the caller's memory. */
static tg_value set(tg_builder *b, tg_value x, model_attr attr)
{
    ENTER(b, POISON);
    operation *o = operation_of(b, x);
    model_attr copy = attr;
    copy.name = builder_copy_name(b, attr.name, "an attribute's name");
    if (attr.kind == ATTR_INTS)
        copy.ints = copy_array(b, attr.count, attr.ints, sizeof *attr.ints);
    if (attr.kind == ATTR_FLOATS)
        copy.floats = copy_array(b, attr.count, attr.floats, sizeof *attr.floats);
    if (attr.kind == ATTR_STRINGS) {
        const char **strings = copy_array(b, attr.count, attr.strings, sizeof *attr.strings);
        for (int i = 0; i < attr.count; i++)
            strings[i] = builder_copy_name(b, strings[i], "an attribute's string");
        copy.strings = strings;
    }
    require(b, !model_find_attr(&o->attrs, copy.name), "attribute '%s' of %s is set twice",
            copy.name, o->op);
    PUSH(b->arena, o->attrs, copy);
    return x;
}

tg_value tg_set_int(tg_builder *b, tg_value x, const char *attribute, int64_t number)
{
    return set(b, x, (model_attr){attribute, ATTR_INTS, false, 1, .ints = &number});
}

tg_value tg_set_ints(tg_builder *b, tg_value x, const char *attribute, int count,
                     const int64_t *numbers)
{
    return set(b, x, (model_attr){attribute, ATTR_INTS, true, count, .ints = numbers});
}

tg_value tg_set_float(tg_builder *b, tg_value x, const char *attribute, double number)
{
    return set(b, x, (model_attr){attribute, ATTR_FLOATS, false, 1, .floats = &number});
}

tg_value tg_set_floats(tg_builder *b, tg_value x, const char *attribute, int count,
                       const double *numbers)
{
    return set(b, x, (model_attr){attribute, ATTR_FLOATS, true, count, .floats = numbers});
}

tg_value tg_set_string(tg_builder *b, tg_value x, const char *attribute, const char *string)
{
    return set(b, x, (model_attr){attribute, ATTR_STRINGS, false, 1, .strings = &string});
}

tg_value tg_set_strings(tg_builder *b, tg_value x, const char *attribute, int count,
                        const char *const *strings)
{
    return set(b, x, (model_attr){attribute, ATTR_STRINGS, true, count, .strings = strings});
}

tg_value tg_set_body(tg_builder *b, tg_value x, const char *attribute, tg_body inner)
{
    ENTER(b, POISON);
    require(b, inner && inner->outer == builder_own(b, x)->body,
            "a body is NULL, or was not begun in the graph of the operator that runs it");
    return set(b, x, (model_attr){attribute, ATTR_GRAPH, false, 1, .graph = &inner->graph});
}

tg_value tg_set_name(tg_builder *b, tg_value x, const char *name)
{
    ENTER(b, POISON);
    builder_own(b, x)->name = builder_copy_name(b, name, "a value's name");
    return x;
}

tg_value tg_body_parameter(tg_builder *b)
{
    ENTER(b, POISON);
    require(b, b->current->outer, "a parameter is made outside any body; use tg_input");
    return builder_add_value(b, b->current, (value){.port = NEW(b->arena, model_port)});
}

tg_body tg_body_end(tg_builder *b, int n_results, const tg_value *results)
{
    ENTER(b, NULL);
    body *inner = b->current;
    require(b, inner->outer, "tg_body_end has no tg_body_begin to match");
    const tg_value *list = copy_array(b, n_results, results, sizeof(tg_value));
    for (int i = 0; i < n_results; i++)
        PUSH(b->arena, inner->outputs, (output){NULL, builder_visible(b, list[i])});
    inner->ended = true;
    b->current = inner->outer;
    return inner;
}

tg_value tg_loop(tg_builder *b, tg_value trip_count, tg_value go, int n_carried,
                 const tg_value *carried, tg_body inner)
{
    ENTER(b, POISON);
    value *x = builder_add_operation(b, "Loop", 2, (tg_value[]){trip_count, go});
    builder_add_operands(b, x->operation, n_carried, carried);
    builder_type_numbers(b, x->operation);
    return tg_set_body(b, x, "body", inner);
}

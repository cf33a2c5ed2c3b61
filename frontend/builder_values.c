/* The builder's inputs, constants, outputs and states. */
#include "frontend/builder.h"

#include "frontend/tensor_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static model_extent parse_extent(tg_builder *b, const char *text, int length)
{
    char *word = arena_printf(b->arena, "%.*s", length, text), *end = NULL;
    if (isalpha((unsigned char)*word) || *word == '_')
        return (model_extent){-1, word};
    errno = 0;
    int64_t size = strtoll(word, &end, 10);
    require(b, isdigit((unsigned char)*word) && !*end && errno == 0,
            "'%s' in a shape is neither a size nor a name; write one like \"batch, 6\"", word);
    return (model_extent){size, NULL};
}

static model_port parse_type(tg_builder *b, tg_dtype dtype, const char *shape)
{
    require(b, (unsigned)dtype < IR_PORT_DTYPE_COUNT, "%d is no tg_dtype", (int)dtype);
    require(b, shape, "a shape is NULL; a scalar's is \"\"");
    model_port port = {.has_dtype = true, .has_shape = true, .dtype = (ir_dtype)dtype};
    for (const char *at = shape + strspn(shape, " "); *at; at += strspn(at, " ")) {
        require(b, port.rank < IR_MAX_RANK, "shape \"%s\" has more than %d axes", shape,
                IR_MAX_RANK);
        require(b, port.rank == 0 || *at++ == ',', "shape \"%s\" lacks a comma", shape);
        at += strspn(at, " ");
        int length = (int)strcspn(at, " ,");
        port.shape[port.rank++] = parse_extent(b, at, length);
        at += length;
    }
    return port;
}

tg_value tg_input(tg_builder *b, const char *name, tg_dtype dtype, const char *shape)
{
    ENTER(b, POISON);
    model_port port = parse_type(b, dtype, shape);
    return builder_add_value(b, b->main,
                             (value){.name = builder_copy_name(b, name, "an input's name"),
                                     .port = arena_copy(b->arena, &port, sizeof port)});
}

/* It has no data yet. */
static ir_tensor parse_fixed_type(tg_builder *b, tg_dtype dtype, const char *shape)
{
    model_port port = parse_type(b, dtype, shape);
    ir_tensor t = {.dtype = port.dtype, .rank = port.rank};
    for (int axis = 0; axis < port.rank; axis++) {
        require(b, !port.shape[axis].symbol, "a constant's shape \"%s\" must have only sizes",
                shape);
        t.shape[axis] = port.shape[axis].size;
    }
    return t;
}

/* Constants belong to the main graph, so every body can use them. */
static value *add_constant(tg_builder *b, tg_dtype dtype, const char *shape)
{
    ir_tensor *t = NEW(b->arena, ir_tensor);
    *t = parse_fixed_type(b, dtype, shape);
    ir_tensor_allocate(&b->model->cx, NULL, t);
    builder_stop_at_errors(b);
    return builder_add_value(b, b->main, (value){.tensor = t});
}

tg_value tg_constant(tg_builder *b, const char *name, tg_dtype dtype, const char *shape,
                     const void *data)
{
    ENTER(b, POISON);
    value *x = add_constant(b, dtype, shape);
    size_t size = ir_tensor_bytes(x->tensor);
    require(b, data || size == 0, "a constant of shape \"%s\" has NULL for its data", shape);
    if (size > 0)
        memcpy(x->tensor->data, data, size);
    x->name = name ? builder_copy_name(b, name, "a constant's name") : NULL;
    return x;
}

void tg_open_weights(tg_builder *b, const char *path)
{
    ENTER(b, NOTHING);
    path = builder_copy_name(b, path, "the path of a weights file");
    tensor_list tensors = {0};
    file_set files = {.cx = &b->model->cx, .mapped = b->model->sources};
    safetensors_read(&files, path, &tensors);
    b->model->sources = files.mapped;
    builder_stop_at_errors(b);
    for (const model_constant *t = tensors.at; t < tensors.at + tensors.count; t++) {
        void **slot = map_name_slot(b->arena, &b->weights, t->name);
        require(b, !*slot, "%s: tensor '%s' is in an earlier file too; keep one", path, t->name);
        *slot =
            arena_copy(b->arena, &(value){.name = t->name, .tensor = &t->tensor}, sizeof(value));
    }
}

tg_value tg_weight(tg_builder *b, const char *name)
{
    ENTER(b, POISON);
    name = builder_copy_name(b, name, "a weight's name");
    void **slot = map_name_slot(b->arena, &b->weights, name);
    require(b, *slot, "no weights file has a tensor '%s'; give its file to tg_open_weights", name);
    value *x = *slot;
    /* It joins the model at its first use. */
    if (!x->body)
        x = *slot = builder_add_value(b, b->main, *x);
    return x;
}

value *builder_add_scalar(tg_builder *b, tg_dtype dtype, double number)
{
    value *x = add_constant(b, dtype, "");
    ir_tensor parts = ir_tensor_parts(x->tensor);
    ir_tensor_set(&parts, 0, ir_bits_from_double(parts.dtype, number));
    return x;
}

tg_value tg_scalar(tg_builder *b, tg_dtype dtype, double number)
{
    ENTER(b, POISON);
    return builder_add_scalar(b, dtype, number);
}

tg_value tg_number(tg_builder *b, double number)
{
    ENTER(b, POISON);
    value *x = builder_add_scalar(b, TG_F64, number);
    x->is_number = x->unused = true;
    return x;
}

tg_value tg_full(tg_builder *b, tg_dtype dtype, const char *shape, double number)
{
    ENTER(b, POISON);
    ir_tensor t = parse_fixed_type(b, dtype, shape);
    return tg_set_ints(b, tg_unary(b, "Expand", builder_add_scalar(b, dtype, number)), "shape",
                       t.rank, t.shape);
}

static void add_output(tg_builder *b, const char *name, tg_value x)
{
    require(b, b->current == b->main,
            "an output or a state is given inside a body; call tg_body_end first");
    PUSH(b->arena, b->main->outputs, (output){name, builder_visible(b, x)});
}

void tg_output(tg_builder *b, const char *name, tg_value x)
{
    ENTER(b, NOTHING);
    add_output(b, builder_copy_name(b, name, "an output's name"), x);
}

void builder_add_state(tg_builder *b, tg_value input, const char *name, tg_value next,
                       tg_value initial)
{
    add_output(b, name, next);
    builder_own(b, input)->assigned = true;
    PUSH(b->arena, b->states, (state){b->main->outputs.count - 1, input, initial});
}

void tg_state(tg_builder *b, tg_value input, const char *name, tg_value next, tg_value initial)
{
    ENTER(b, NOTHING);
    name = builder_copy_name(b, name, "a state's name");
    require(b, builder_visible(b, input)->port && (!initial || builder_own(b, initial)->tensor),
            "state '%s' must be kept as an input, and start as a constant or NULL", name);
    builder_add_state(b, input, name, next, initial);
}

static tg_value make_variable(tg_builder *b, tg_value input, tg_value initial)
{
    ENTER(b, POISON);
    builder_own(b, input)->is_variable = true;
    builder_own(b, input)->initial = initial;
    return input;
}

tg_value tg_variable(tg_builder *b, const char *name, tg_dtype dtype, const char *shape,
                     const void *initial)
{
    tg_value x = tg_input(b, name, dtype, shape);
    return make_variable(b, x, initial ? tg_constant(b, NULL, dtype, shape, initial) : NULL);
}

void tg_assign(tg_builder *b, tg_value variable, tg_value next)
{
    ENTER(b, NOTHING);
    require(b, builder_own(b, variable)->is_variable, "only a tg_variable can be assigned");
    require(b, !variable->assigned, "variable '%s' is assigned twice; keep one", variable->name);
    bool untyped = builder_own(b, next)->is_number;
    builder_assign(b, variable, untyped ? builder_number_like(b, variable, next) : next);
}

void builder_assign(tg_builder *b, tg_value variable, tg_value next)
{
    value *copy = builder_add_operation(b, "Identity", 1, &next);
    copy->hint = arena_printf(b->arena, "%s.next", variable->name);
    builder_add_state(b, variable, NULL, copy, variable->initial);
}

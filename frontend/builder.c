/* The public builder. It records calls, and writes the model only when it finishes, because a
 * value may be named after it has been used. */
#include <tgcc/builder.h>

#include "frontend/model.h"
#include "frontend/tensor_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Keeps a wild index from filling memory with skipped results. */
enum { MAX_RESULTS = 1 << 16 };

typedef struct tg_value_node value;
typedef struct tg_body_node body;

typedef struct operation {
    const char *op;
    LIST(tg_value) operands;
    LIST(value *) results; /* NULL where none was asked for */
    model_attrs attrs;
} operation;

struct tg_value_node {
    const body *body;
    const char *name;
    operation *operation;    /* for a result, */
    const model_port *port;  /* an input or parameter, */
    const ir_tensor *tensor; /* or a constant */
};

typedef struct output {
    const char *name; /* NULL in a nested body */
    tg_value value;
} output;

typedef struct state {
    const char *output;
    tg_value input, initial;
} state;

struct tg_body_node {
    const tg_builder *builder;
    body *outer;
    int depth;
    bool ended;
    LIST(value *) values;
    LIST(output) outputs;
    model_graph graph;
};

struct tg_builder {
    jmp_buf escape;
    struct tg_model *model; /* NULL once handed over */
    arena *arena;           /* the model's */
    body *current;
    LIST(body *) bodies; /* the main graph first */
    LIST(state) states;
    map names;
    map weights; /* the opened files' constants, by name */
    int n_generated;
    tg_status status;
    const char *error;
};

static const value poison;

/* Opens each public call. Both a fault and a lack of memory come back here. */
#define ENTER(b, failure)                                                                          \
    do {                                                                                           \
        if (!is_usable(b))                                                                         \
            return failure;                                                                        \
        if (setjmp((b)->escape) != 0) {                                                            \
            note_failure(b);                                                                       \
            return failure;                                                                        \
        }                                                                                          \
    } while (0)
#define NOTHING

static bool is_usable(tg_builder *b)
{
    if (b && b->status == TG_OK && !b->model) {
        b->status = TG_ERROR_ARGUMENT;
        b->error = "the builder has finished; create another";
    }
    return b && b->status == TG_OK;
}

static void note_failure(tg_builder *b)
{
    b->status = b->error ? TG_ERROR_ARGUMENT : TG_ERROR_MEMORY;
}

static PRINTF_LIKE(3, 4) void require(tg_builder *b, bool condition, const char *format, ...)
{
    if (condition)
        return;
    va_list args;
    va_start(args, format);
    b->error = arena_vprintf(b->arena, format, args);
    va_end(args);
    longjmp(b->escape, 1);
}

static const char *copy_name(tg_builder *b, const char *name, const char *what)
{
    require(b, name && *name, "%s is NULL or empty; give one", what);
    return arena_strdup(b->arena, name);
}

static void *copy_array(tg_builder *b, int count, const void *items, size_t size)
{
    require(b, count == 0 || (count > 0 && items), "an array is NULL, or its count negative");
    return count ? arena_copy(b->arena, items, (size_t)count * size) : NULL;
}

static value *own(tg_builder *b, tg_value x)
{
    require(b, x && x != &poison && x->body->builder == b,
            "a value is NULL, or comes from another builder");
    return (value *)x;
}

static tg_value visible(tg_builder *b, tg_value x)
{
    require(b, !own(b, x)->body->ended,
            "a value is used after its body has ended; make it a result of that body");
    return x;
}

static operation *operation_of(tg_builder *b, tg_value x)
{
    require(b, own(b, x)->operation, "an input or a constant has no attributes or further results");
    return x->operation;
}

static value *add_value(tg_builder *b, body *owner, value fields)
{
    fields.body = owner;
    value *x = arena_copy(b->arena, &fields, sizeof fields);
    PUSH(b->arena, owner->values, x);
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
    if (m)
        arena_free(&m->cx.arena);
    free(m);
}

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
    ENTER(b, &poison);
    model_port port = parse_type(b, dtype, shape);
    return add_value(b, b->bodies.at[0],
                     (value){.name = copy_name(b, name, "an input's name"),
                             .port = arena_copy(b->arena, &port, sizeof port)});
}

static void stop_at_errors(tg_builder *b, ir_context *cx)
{
    if (cx->errors.count > 0)
        require(b, false, "%s", ir_error_text(cx, &cx->errors.at[0]));
}

/* Constants belong to the main graph, so every body can use them. */
static value *add_constant(tg_builder *b, tg_dtype dtype, const char *shape)
{
    model_port port = parse_type(b, dtype, shape);
    ir_tensor *t = NEW(b->arena, ir_tensor);
    *t = (ir_tensor){.dtype = port.dtype, .rank = port.rank};
    for (int axis = 0; axis < port.rank; axis++) {
        require(b, !port.shape[axis].symbol, "a constant's shape \"%s\" must have only sizes",
                shape);
        t->shape[axis] = port.shape[axis].size;
    }
    ir_tensor_allocate(&b->model->cx, NULL, t);
    stop_at_errors(b, &b->model->cx);
    return add_value(b, b->bodies.at[0], (value){.tensor = t});
}

tg_value tg_constant(tg_builder *b, const char *name, tg_dtype dtype, const char *shape,
                     const void *data)
{
    ENTER(b, &poison);
    value *x = add_constant(b, dtype, shape);
    size_t size = ir_tensor_bytes(x->tensor);
    require(b, data || size == 0, "a constant of shape \"%s\" has NULL for its data", shape);
    if (size > 0)
        memcpy(x->tensor->data, data, size);
    x->name = name ? copy_name(b, name, "a constant's name") : NULL;
    return x;
}

void tg_open_weights(tg_builder *b, const char *path)
{
    ENTER(b, NOTHING);
    path = copy_name(b, path, "the path of a weights file");
    tensor_list tensors = {0};
    safetensors_read(&(file_set){.cx = &b->model->cx}, path, &tensors);
    stop_at_errors(b, &b->model->cx);
    for (const model_constant *t = tensors.at; t < tensors.at + tensors.count; t++) {
        void **slot = map_slot(b->arena, &b->weights, t->name, strlen(t->name));
        require(b, !*slot, "%s: tensor '%s' is in an earlier file too; keep one", path, t->name);
        *slot =
            arena_copy(b->arena, &(value){.name = t->name, .tensor = &t->tensor}, sizeof(value));
    }
}

tg_value tg_weight(tg_builder *b, const char *name)
{
    ENTER(b, &poison);
    name = copy_name(b, name, "a weight's name");
    void **slot = map_slot(b->arena, &b->weights, name, strlen(name));
    require(b, *slot, "no weights file has a tensor '%s'; give its file to tg_open_weights", name);
    value *x = *slot;
    /* It joins the model at its first use. */
    if (!x->body)
        x = *slot = add_value(b, b->bodies.at[0], *x);
    return x;
}

tg_value tg_scalar(tg_builder *b, tg_dtype dtype, double number)
{
    ENTER(b, &poison);
    value *x = add_constant(b, dtype, "");
    ir_tensor parts = ir_tensor_parts(x->tensor);
    ir_tensor_set(&parts, 0, ir_bits_from_double(parts.dtype, number));
    return x;
}

void tg_output(tg_builder *b, const char *name, tg_value x)
{
    ENTER(b, NOTHING);
    require(b, !b->current->outer, "tg_output is called inside a body; call tg_body_end first");
    PUSH(b->arena, b->current->outputs,
         (output){copy_name(b, name, "an output's name"), visible(b, x)});
}

void tg_state(tg_builder *b, tg_value input, const char *name, tg_value next, tg_value initial)
{
    tg_output(b, name, next);
    ENTER(b, NOTHING);
    require(b, visible(b, input)->port && (!initial || own(b, initial)->tensor),
            "state '%s' must be kept as an input, and start as a constant or NULL", name);
    PUSH(b->arena, b->states, (state){arena_strdup(b->arena, name), input, initial});
}

static void add_operands(tg_builder *b, operation *o, int count, const tg_value *operands)
{
    const tg_value *list = copy_array(b, count, operands, sizeof(tg_value));
    for (int i = 0; i < count; i++)
        PUSH(b->arena, o->operands, list[i] ? visible(b, list[i]) : NULL);
}

static value *add_operation(tg_builder *b, const char *op, int count, const tg_value *operands)
{
    operation *o = NEW(b->arena, operation);
    o->op = copy_name(b, op, "an operator's name");
    add_operands(b, o, count, operands);
    PUSH(b->arena, o->results, add_value(b, b->current, (value){.operation = o}));
    return o->results.at[0];
}

tg_value tg_op(tg_builder *b, const char *op, int n_operands, const tg_value *operands)
{
    ENTER(b, &poison);
    return add_operation(b, op, n_operands, operands);
}

tg_value tg_result(tg_builder *b, tg_value x, int index)
{
    ENTER(b, &poison);
    operation *o = operation_of(b, x);
    require(b, index >= 0 && index < MAX_RESULTS, "%s has no result %d", o->op, index);
    while (o->results.count <= index)
        PUSH(b->arena, o->results, NULL);
    if (!o->results.at[index])
        o->results.at[index] = add_value(b, (body *)x->body, (value){.operation = o});
    return o->results.at[index];
}

/* `attr` points into the caller's memory. */
static tg_value set(tg_builder *b, tg_value x, model_attr attr)
{
    ENTER(b, &poison);
    operation *o = operation_of(b, x);
    model_attr copy = attr;
    copy.name = copy_name(b, attr.name, "an attribute's name");
    if (attr.kind == ATTR_INTS)
        copy.ints = copy_array(b, attr.count, attr.ints, sizeof *attr.ints);
    if (attr.kind == ATTR_FLOATS)
        copy.floats = copy_array(b, attr.count, attr.floats, sizeof *attr.floats);
    if (attr.kind == ATTR_STRINGS) {
        const char **strings = copy_array(b, attr.count, attr.strings, sizeof *attr.strings);
        for (int i = 0; i < attr.count; i++)
            strings[i] = copy_name(b, strings[i], "an attribute's string");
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
    ENTER(b, &poison);
    require(b, inner && inner->outer == own(b, x)->body,
            "a body is NULL, or was not begun in the graph of the operator that runs it");
    return set(b, x, (model_attr){attribute, ATTR_GRAPH, false, 1, .graph = &inner->graph});
}

tg_value tg_set_name(tg_builder *b, tg_value x, const char *name)
{
    ENTER(b, &poison);
    own(b, x)->name = copy_name(b, name, "a value's name");
    return x;
}

tg_value tg_body_parameter(tg_builder *b)
{
    ENTER(b, &poison);
    require(b, b->current->outer, "a parameter is made outside any body; use tg_input");
    return add_value(b, b->current, (value){.port = NEW(b->arena, model_port)});
}

tg_body tg_body_end(tg_builder *b, int n_results, const tg_value *results)
{
    ENTER(b, NULL);
    body *inner = b->current;
    require(b, inner->outer, "tg_body_end has no tg_body_begin to match");
    const tg_value *list = copy_array(b, n_results, results, sizeof(tg_value));
    for (int i = 0; i < n_results; i++)
        PUSH(b->arena, inner->outputs, (output){NULL, visible(b, list[i])});
    inner->ended = true;
    b->current = inner->outer;
    return inner;
}

tg_value tg_loop(tg_builder *b, tg_value trip_count, tg_value go, int n_carried,
                 const tg_value *carried, tg_body inner)
{
    ENTER(b, &poison);
    value *x = add_operation(b, "Loop", 2, (tg_value[]){trip_count, go});
    add_operands(b, x->operation, n_carried, carried);
    return tg_set_body(b, x, "body", inner);
}

/* Gives each output's name to its value, or to a copy where that has another. */
static void name_outputs(tg_builder *b, body *main_graph)
{
    for (int i = 0; i < main_graph->outputs.count; i++) {
        output *o = &main_graph->outputs.at[i];
        if (o->value->name && strcmp(o->value->name, o->name) != 0)
            o->value = add_operation(b, "Identity", 1, &o->value);
        own(b, o->value)->name = o->name;
    }
}

static bool claim(tg_builder *b, const char *name)
{
    void **slot = map_slot(b->arena, &b->names, name, strlen(name));
    bool was_free = !*slot;
    *slot = b;
    return was_free;
}

static void claim_given_name(tg_builder *b, value *x)
{
    if (x->name)
        require(b, claim(b, x->name), "two values are named '%s'; rename one of them", x->name);
}

static void make_up_name(tg_builder *b, value *x)
{
    const char *stem = x->operation ? x->operation->op : x->tensor ? "constant" : "parameter";
    while (!x->name) {
        const char *name = arena_printf(b->arena, "%s_%d", stem, ++b->n_generated);
        x->name = claim(b, name) ? name : NULL;
    }
}

static model_node node_of(tg_builder *b, const operation *o)
{
    model_node node = {.op = o->op, .attrs = o->attrs};
    for (int i = 0; i < o->operands.count; i++)
        PUSH(b->arena, node.inputs, o->operands.at[i] ? o->operands.at[i]->name : "");
    for (int i = 0; i < o->results.count; i++)
        PUSH(b->arena, node.outputs, o->results.at[i] ? o->results.at[i]->name : "");
    return node;
}

static void write_value(tg_builder *b, value *x)
{
    model_graph *g = &((body *)x->body)->graph;
    if (x->port) {
        PUSH(b->arena, g->inputs, *x->port);
        g->inputs.at[g->inputs.count - 1].name = x->name;
    } else if (x->tensor) {
        PUSH(b->arena, g->constants, (model_constant){.name = x->name, .tensor = *x->tensor});
    } else if (x == x->operation->results.at[0]) {
        PUSH(b->arena, g->nodes, node_of(b, x->operation));
    }
}

static void for_each_value(tg_builder *b, void (*visit)(tg_builder *, value *))
{
    for (int i = 0; i < b->bodies.count; i++)
        for (int k = 0; k < b->bodies.at[i]->values.count; k++)
            visit(b, b->bodies.at[i]->values.at[k]);
}

static void write_model(tg_builder *b)
{
    require(b, !b->current->outer, "a body has not ended; call tg_body_end");
    name_outputs(b, b->current);
    for_each_value(b, claim_given_name);
    for_each_value(b, make_up_name);
    for_each_value(b, write_value);
    for (int i = 0; i < b->bodies.count; i++) {
        body *each = b->bodies.at[i];
        for (int k = 0; k < each->outputs.count; k++)
            PUSH(b->arena, each->graph.outputs,
                 (model_port){.name = each->outputs.at[k].value->name});
    }
    b->model->model = (model){.opset = MODEL_DEFAULT_OPSET, .graph = b->current->graph};
    for (const state *s = b->states.at; s < b->states.at + b->states.count; s++)
        PUSH(b->arena, b->model->model.states,
             (model_state){s->output, s->input->name,
                           .initial = s->initial ? s->initial->name : NULL});
}

tg_status tg_builder_finish(tg_builder *b, tg_model **result)
{
    if (result)
        *result = NULL;
    ENTER(b, b ? b->status : TG_ERROR_MEMORY);
    require(b, result, "tg_builder_finish has nowhere to put the model");
    write_model(b);
    const char *fault = model_first_fault(b->arena, &b->model->model);
    require(b, !fault, "%s", fault);
    b->arena->escape = NULL;
    *result = b->model;
    b->model = NULL;
    return TG_OK;
}

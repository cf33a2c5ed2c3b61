/* The model's header: valid C99 and C++, whatever the model's names are. */
#include "codegen/c_names.h"
#include "codegen/custom.h"
#include "codegen/interface.h"

#include <inttypes.h>

static const char *const c_types[IR_PORT_DTYPE_COUNT] = {
    [IR_BOOL] = "uint8_t", [IR_I8] = "int8_t",    [IR_I16] = "int16_t",   [IR_I32] = "int32_t",
    [IR_I64] = "int64_t",  [IR_U8] = "uint8_t",   [IR_U16] = "uint16_t",  [IR_U32] = "uint32_t",
    [IR_U64] = "uint64_t", [IR_F16] = "uint16_t", [IR_BF16] = "uint16_t", [IR_F32] = "float",
    [IR_F64] = "double",   [IR_C64] = "tg_c64",   [IR_C128] = "tg_c128",
};

typedef struct header {
    ir_context *cx;
    const program *program;
    const ir_graph *graph;
    const char *name, *macro; /* the prefixes */
    const char **stems;       /* of the tensors, and then of the states */
    int extents;              /* of all tensors together */
    LIST(char) text;
} header;

PRINTF_LIKE(2, 3) static void put(header *h, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *piece = arena_vprintf(&h->cx->arena, format, args);
    va_end(args);
    for (; *piece; piece++)
        PUSH(&h->cx->arena, h->text, *piece);
}

static bool is_input(const header *h, int i)
{
    return i < input_count(h->graph);
}

static const ir_type *tensor_type(const header *h, int i)
{
    ir_type type = ir_port_type(tensor_port(h->graph, i));
    return arena_copy(&h->cx->arena, &type, sizeof type);
}

static void name_tensors(header *h)
{
    map taken = {0};
    c_unique_stem(h->cx, &taken, "", "context");
    c_unique_stem(h->cx, &taken, "", "dims");
    h->stems =
        NEW_ARRAY(&h->cx->arena, const char *, tensor_count(h->graph) + h->graph->states.count);
    for (int i = 0; i < tensor_count(h->graph); i++) {
        const char *kind = is_input(h, i) ? "input" : "output";
        h->stems[i] = c_unique_stem(h->cx, &taken, kind, tensor_port(h->graph, i)->name);
        h->extents += tensor_type(h, i)->shape.rank;
    }
    for (int i = 0; i < h->graph->states.count; i++)
        h->stems[tensor_count(h->graph) + i] =
            c_unique_stem(h->cx, &taken, "state", h->program->states.at[i].now->name);
}

static void put_opening(header *h)
{
    const ir_target *target = h->program->target;
    put(h, "/* Written by tgcc " TGCC_VERSION " for %s (", target->triple);
    for (int i = 0; i < target->n_cpus; i++)
        put(h, "%s%s", i ? ", " : "", target->cpus[i].name);
    put(h, "). */\n#ifndef TG_MODEL_%s_H\n#define TG_MODEL_%s_H\n\n", h->name, h->name);
    put(h, "#include <tgcc/runtime.h>\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n");
    put(h, "/* For tg_context_create. */\nextern const tg_model_info %s_info;\n\n", h->name);
}

static const char *describe_dim(const header *h, dim symbol)
{
    arena *a = &h->cx->arena;
    const char *text = arena_printf(a, "'%s', from %" PRId64 " to %s", symbol->name, symbol->lo,
                                    dim_text(dim_limit(symbol)));
    if (dim_source(symbol) != TG_DIM_GIVEN)
        text = arena_printf(a, "%s; a call sets it to %s", text,
                            dim_source(symbol) == TG_DIM_KEPT ? "the state's new length"
                                                              : "what it finds in the data");
    return c_comment_text(h->cx, text);
}

static void put_dims(header *h)
{
    map taken = {0};
    put(h, "/* The free dimensions. */\ntypedef struct %s_dims {\n", h->name);
    for (int i = 0; i < h->program->dims.count; i++) {
        dim symbol = h->program->dims.at[i];
        const char *stem = c_unique_stem(h->cx, &taken, "dim", symbol->name);
        put(h, "    int64_t %s; /* %s */\n", c_identifier(h->cx, stem), describe_dim(h, symbol));
    }
    put(h, "} %s_dims;\n\n", h->name);
}

/* "input 'x': f32[batch, 6]" */
static const char *describe(const header *h, int i)
{
    const char *text =
        arena_printf(&h->cx->arena, "%s '%s': %s", is_input(h, i) ? "input" : "output",
                     tensor_port(h->graph, i)->name, ir_type_text(h->cx, tensor_type(h, i)));
    return c_comment_text(h->cx, text);
}

static void put_run(header *h)
{
    put(h, "/* Tensors are dense and row-major, and need only their element's alignment. An output "
           "may\n"
           " * overlap no other argument. An empty tensor may be NULL. */\n");
    put(h, "tg_status %s_run(\n    tg_context *context", h->name);
    if (takes_dims(h->program))
        put(h, ",\n    %s_dims *dims", h->name);
    for (int i = 0; i < tensor_count(h->graph); i++)
        put(h, ",\n    /* %s */\n    %s%s *%s", describe(h, i), is_input(h, i) ? "const " : "",
            c_types[tensor_type(h, i)->dtype], c_identifier(h->cx, h->stems[i]));
    put(h, ");\n\n");
}

static const char *macro_of(const header *h, int i)
{
    return arena_printf(&h->cx->arena, "%s_%s", h->macro, c_upper_case(h->cx, h->stems[i]));
}

static void put_fixed_sizes(header *h, const ir_type *type, const char *macro)
{
    const ir_shape *shape = &type->shape;
    int64_t count = ir_shape_count(h->cx, shape)->constant;
    if (shape->rank) {
        put(h, "#define %s_SHAPE {", macro);
        for (int axis = 0; axis < shape->rank; axis++)
            put(h, "%s%" PRId64, axis ? ", " : "", shape->at[axis]->constant);
        put(h, "}\n");
    }
    put(h, "#define %s_COUNT %" PRId64 "\n", macro, count);
    put(h, "#define %s_BYTES %" PRId64 "\n\n", macro, count * ir_dtypes[type->dtype].size);
}

/* They ask the object, which checks the dimensions. `first` is the tensor's place among its
 * extents. */
static void put_shape_function(header *h, int i, int first)
{
    int rank = tensor_type(h, i)->shape.rank;
    const char *name = h->name, *stem = h->stems[i];
    put(h, "static inline tg_status %s_%s_shape(const %s_dims *dims, int64_t shape[%d])\n{\n", name,
        stem, name, rank);
    put(h, "    int64_t extents[%d];\n", h->extents);
    put(h, "    tg_status status = %s_info.shapes((const int64_t *)dims, extents);\n", name);
    put(h, "    for (int i = 0; i < %d; i++)\n", rank);
    put(h, "        shape[i] = status == TG_OK ? extents[%d + i] : -1;\n", first);
    put(h, "    return status;\n}\n");
}

static void put_count_function(header *h, int i)
{
    int rank = tensor_type(h, i)->shape.rank;
    const char *name = h->name, *stem = h->stems[i];
    put(h, "/* The number of elements, or -1 if `dims` are not valid. */\n");
    put(h, "static inline int64_t %s_%s_count(const %s_dims *dims)\n{\n", name, stem, name);
    put(h, "    int64_t shape[%d];\n", rank);
    put(h, "    return %s_%s_shape(dims, shape) == TG_OK ? shape[0]", name, stem);
    for (int axis = 1; axis < rank; axis++)
        put(h, " * shape[%d]", axis);
    put(h, " : -1;\n}\n\n");
}

/* In place of a count, which is not known until it is too late to allocate by. */
static void put_capacity(header *h, int i)
{
    dim capacity = tensor_capacity(h->graph, i);
    put(h, "/* The elements that it needs room for, or -1 if `dims` are not valid. */\n");
    put(h, "static inline int64_t %s_%s_capacity(const %s_dims *dims)\n{\n", h->name, h->stems[i],
        h->name);
    put(h, "    int64_t counts[%d];\n", tensor_count(h->graph));
    put(h, "    tg_status status = %s_info.capacities((const int64_t *)dims, counts);\n", h->name);
    put(h, "    return status == TG_OK ? counts[%d] : -1;\n}\n", i);
    if (dim_is_const(capacity))
        put(h, "#define %s_CAPACITY %" PRId64 "\n", macro_of(h, i), capacity->constant);
    put(h, "\n");
}

static void put_sizes(header *h)
{
    for (int i = 0, first = 0; i < tensor_count(h->graph); i++) {
        const ir_shape *shape = &tensor_type(h, i)->shape;
        put(h, "/* %s */\n#define %s_RANK %d\n", describe(h, i), macro_of(h, i), shape->rank);
        if (ir_shape_is_static(shape)) {
            put_fixed_sizes(h, tensor_type(h, i), macro_of(h, i));
        } else {
            put_shape_function(h, i, first);
            (ir_shape_moment(shape) >= DIM_FOUND ? put_capacity : put_count_function)(h, i);
        }
        first += shape->rank;
    }
}

static void put_states(header *h)
{
    for (int i = 0; i < h->program->states.count; i++) {
        const plan_state *s = &h->program->states.at[i];
        ir_type type = ir_port_type(s->now);
        const char *macro = macro_of(h, tensor_count(h->graph) + i);
        const char *text = arena_printf(&h->cx->arena, "state '%s': %s, followed by '%s'%s",
                                        s->now->name, ir_type_text(h->cx, &type), s->next->name,
                                        s->length ? "; the sizes are its largest" : "");
        put(h, "/* %s */\n#define %s_STATE %d\n", c_comment_text(h->cx, text), macro, i);
        put(h, "#define %s_RANK %d\n", macro, s->room.shape.rank);
        put_fixed_sizes(h, &s->room, macro);
    }
}

/* What every valid call fits in, or 0 if the dimensions leave that open. */
static int64_t init_size(const header *h)
{
    for (int i = 0; i < h->cx->symbols.count; i++)
        if (h->cx->symbols.at[i]->moment == DIM_GIVEN &&
            h->cx->symbols.at[i]->hi >= DIM_SYMBOL_LIMIT)
            return 0;
    const ir_target *target = h->program->target;
    bool narrow = ir_pointer_bytes(target->cpus[0].arch) == sizeof(int32_t);
    int64_t limit = narrow ? NARROW_SIZE_LIMIT : SIZE_LIMIT, most = 0;
    for (const plan *p = h->program->plans; p < h->program->plans + target->n_cpus; p++) {
        if (p->workspace_bytes->hi >= limit || p->scratch_bytes->hi >= limit)
            return 0;
        int64_t lines = (p->workspace_bytes->hi + PLAN_ALIGNMENT - 1) / PLAN_ALIGNMENT;
        most = MAX(most, lines * PLAN_ALIGNMENT + p->scratch_bytes->hi);
    }
    return init_workspace_offset(h->program) + most;
}

static void put_weights(header *h)
{
    put(h, "/* The weights are in a .weights file of this many bytes. Open it with "
           "tg_weights_open, and\n"
           " * give that to tg_context_create_with. */\n");
    put(h, "#define %s_WEIGHTS_SIZE %zu\n\n", h->macro, codegen_weights_size(h->program));
}

static void put_init(header *h)
{
    bool external = h->program->options.external_weights;
    const char *parameters =
        arena_printf(&h->cx->arena, "void *buffer, size_t size, tg_context **context%s",
                     external ? ",\n    const void *weights, size_t weights_size" : "");
    put(h,
        "/* In place of tg_context_create, for programs that link no runtime: a context of one "
        "thread\n"
        " * inside `buffer`. It runs the code for %s, without checking the CPU.%s */\n",
        least_cpu(h->program)->name,
        external ? "\n * `weights` holds their file, and is aligned as the buffer is." : "");
    put(h, "tg_status %s_init(%s);\n", h->name, parameters);
    put(h, "/* The same with the best code that these tg_cpu_feature bits allow, or TG_ERROR_CPU. "
           "*/\n");
    put(h, "tg_status %s_init_for(%s, uint64_t features);\n", h->name, parameters);
    put(h, "#define %s_INIT_ALIGNMENT %d\n", h->macro, PLAN_ALIGNMENT);
    if (init_size(h))
        put(h, "#define %s_INIT_SIZE %" PRId64 "\n", h->macro, init_size(h));
    else
        put(h, "/* Bound every dimension (--dim NAME=1..MAX) to get %s_INIT_SIZE. */\n", h->macro);
}

codegen_bytes header_text(const program *p, const char *name)
{
    ir_context *cx = p->graph->cx;
    header h = {
        .cx = cx, .program = p, .graph = p->graph, .name = name, .macro = c_upper_case(cx, name)};
    name_tensors(&h);
    put_opening(&h);
    if (p->dims.count)
        put_dims(&h);
    put(&h, "%s", custom_declarations(p));
    put_run(&h);
    put_sizes(&h);
    put_states(&h);
    if (p->options.external_weights)
        put_weights(&h);
    put_init(&h);
    put(&h, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    return (codegen_bytes){h.text.at, (size_t)h.text.count};
}

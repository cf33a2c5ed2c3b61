/* The operator-level model. The JSON reader, the ONNX reader and the public builder all make one,
 * and model_lower turns it into primitives.
 *
 * A model is plain data, filled in field by field, and says what the user said: nothing about it is
 * checked until it is lowered. It holds no dims, so it can be lowered into any number of contexts,
 * all of which it must outlive. */
#ifndef FRONTEND_MODEL_H
#define FRONTEND_MODEL_H

#include "ir/graph.h"

enum {
    MODEL_OLDEST_OPSET = 7,
    MODEL_DEFAULT_OPSET = 23,
    MODEL_NEWEST_OPSET = 29,
    /* Graphs and function calls inside one another. Lowering recurses over nothing else. */
    MODEL_MAX_NESTING = 32,
    MODEL_MAX_NODES = 1 << 20,  /* in one graph */
    MODEL_MAX_ATTRIBUTES = 256, /* of one node or function; they are searched in turn */
    /* More messages than this help nobody. */
    MODEL_MAX_ERRORS = 100,
};

/* A fixed size; or with `symbol`, the size of that name; or, where size is -1 and there is no
 * symbol, a size that the model leaves open and does not name. */
typedef struct model_extent {
    int64_t size;
    const char *symbol;
} model_extent;

/* An input or output of a graph. Only the inputs of the main graph need types. */
typedef struct model_port {
    const char *name;
    bool has_dtype, has_shape;
    bool shape_is_hint; /* it may be wrong, so nothing is held to it */
    ir_dtype dtype;
    int rank;
    model_extent shape[IR_MAX_RANK];
    ir_origin origin;
} model_port;

/* One that has the name of an input of its graph stands in for that input. */
typedef struct model_constant {
    const char *name;
    ir_tensor tensor;
    ir_origin origin;
} model_constant;

/* Operators read attributes leniently, since JSON gives them no types: a whole number serves as an
 * integer or a float, an empty list as any list, and a dtype is ONNX's number or a name. */
typedef enum model_attr_kind {
    ATTR_INTS,
    ATTR_FLOATS,
    ATTR_STRINGS,
    ATTR_TENSOR,
    ATTR_GRAPH,
    ATTR_REFERENCE, /* inside a function: the caller's attribute named `reference` */
} model_attr_kind;

typedef struct model_attr {
    const char *name;
    model_attr_kind kind;
    bool is_list; /* otherwise count is 1 */
    int count;    /* of ints, floats or strings */
    union {
        const int64_t *ints;
        const double *floats;
        const char *const *strings;
        const ir_tensor *tensor;
        const struct model_graph *graph;
        const char *reference;
    };
} model_attr;

typedef LIST(const char *) model_names;
typedef LIST(model_attr) model_attrs;

typedef struct model_node {
    const char *op;
    const char *domain;          /* NULL, "" and "ai.onnx" are the default one */
    model_names inputs, outputs; /* "" skips an optional one */
    model_attrs attrs;           /* a constant operand may be here, under its ONNX name */
    ir_origin origin;            /* lowering fills in a missing node or op */
} model_node;

/* A nested graph also sees the names of the graphs around it. */
typedef struct model_graph {
    LIST(model_port) inputs;
    LIST(model_constant) constants;
    LIST(model_node) nodes; /* in any order */
    LIST(model_port) outputs;
} model_graph;

/* An operator that the model defines itself. Its body sees only its own inputs. */
typedef struct model_function {
    const char *name, *domain;
    int opset;            /* 0 for the model's */
    model_attrs defaults; /* for attributes that a call leaves out */
    /* A call may give these, those with defaults, and those that the body refers to. */
    model_names declared;
    model_graph body;
} model_function;

/* An output that is kept, to be an input of the next call. */
typedef struct model_state {
    const char *output, *input;
    /* The constant that it starts as. If NULL, the one that has the input's name, or else zeros. */
    const char *initial;
    ir_origin origin;
} model_state;

typedef LIST(model_state) model_states;

typedef struct model {
    const char *file; /* for messages; may be NULL */
    int opset;        /* of the default domain */
    model_graph graph;
    LIST(model_function) functions;
    model_states states;
} model;

/* What <tgcc/builder.h> calls a model. It comes from calloc, `model` lives in cx's arena, and
 * tg_model_destroy frees both. */
struct tg_model {
    ir_context cx;
    model model;
    map sources;                /* the files that it was read from, as file_set.mapped */
    _Atomic int sharers;        /* besides the first; each calls tg_model_destroy */
    _Atomic uint64_t digest[2]; /* of its contents; 0 until frontend/digest.c is asked */
};

/* Whether to go on looking for problems. The first time that it is false, it records why. */
bool model_may_report(ir_context *cx, const char *file);

/* NULL if there is none of that name. */
const model_attr *model_find_attr(const model_attrs *attrs, const char *name);
/* "f32" */
bool model_dtype_from_name(const char *name, ir_dtype *dtype);
/* ONNX's TensorProto.DataType; false for one that tgcc lacks. */
bool model_dtype_from_onnx(int64_t number, ir_dtype *dtype);
/* "float8e4m3fn", for messages; NULL if ONNX has no such number. */
const char *model_onnx_dtype_name(int64_t number);

/* The symbol that an open extent of an input goes by: its own, or else "INPUT_dimAXIS". NULL for a
 * fixed extent. */
const char *model_extent_symbol(arena *a, const model_port *input, int axis);

bool model_is_default_domain(const char *domain);

/* --dim: lo == hi fixes it. */
typedef struct model_dim_range {
    const char *name;
    int64_t lo, hi;
} model_dim_range;

/* An input's value. Its shape fixes the symbols in that input's type. */
typedef struct model_binding {
    const char *name;
    ir_tensor tensor;
} model_binding;

/* Zeroed options are the defaults. */
typedef struct model_options {
    LIST(model_dim_range) dims;
    LIST(model_binding) constants; /* --const: these are no inputs of the lowered graph */
    model_states states; /* --state: besides the model's own; one * in both names pairs many */
    /* For `tgcc run`. One of these is bound only if it decides a shape or an attribute, and its
     * shape fixes no symbol until then. The lowered graph's inputs tell which ones were not. */
    LIST(model_binding) available;
    /* --grad and --wrt: for each input or named constant NAME of `wrt`, an output grad_NAME. */
    const char *grad;
    model_names wrt;
    model_names unfrozen; /* --unfreeze: constants that become inputs. In both, * is any text. */
} model_options;

/* The graph of primitives, with the model's input and output names and order, but for the states,
 * which come last; or NULL, with every problem found recorded in cx. Each symbol of the graph is an
 * extent of one of its inputs, or is found in the data. */
const ir_graph *model_lower(ir_context *cx, const model *m, const model_options *options);
/* The first problem found, or NULL if there is none, or if options might mend one. */
const char *model_first_fault(arena *a, const model *m);

#endif

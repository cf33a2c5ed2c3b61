/* The graph of primitives: immutable nodes in definition order, made only by ir/builder.h. */
#ifndef IR_GRAPH_H
#define IR_GRAPH_H

#include "ir/tensor.h"

typedef enum ir_op {
#define PRIMITIVE(op, ...) op,
#include "ir/primitives.def"
#undef PRIMITIVE
    IR_OP_COUNT
} ir_op;

/* Families, as labels for `case`. A switch that must know each primitive of a family ends with the
 * others in place of a default, so that the compiler flags it when the family grows. */
// clang-format off
#define IR_ANY_ELEMENTWISE IR_ADD ... IR_RESHAPE - 1
#define IR_ANY_FORMULA     IR_EXP ... IR_RESHAPE - 1
#define IR_ANY_ON_FIELDS   IR_MUL_PAIRS ... IR_SQRT - 1
#define IR_ANY_ON_BITS     IR_AND ... IR_EQ - 1
#define IR_ANY_VIEW        IR_RESHAPE ... IR_PAD - 1
#define IR_ANY_CONTROL     IR_IF ... IR_OP_COUNT
#define IR_NO_ARITHMETIC   IR_PARAM ... IR_ADD - 1: case IR_SELECT ... IR_OP_COUNT
#define IR_NO_FORMULA      IR_PARAM ... IR_EXP - 1: case IR_RESHAPE ... IR_OP_COUNT
#define IR_NO_VIEW         IR_PARAM ... IR_RESHAPE - 1: case IR_PAD ... IR_OP_COUNT
// clang-format on

typedef enum ir_class {
    IR_CLASS_SOURCE,
    IR_CLASS_ELEMENTWISE,
    IR_CLASS_VIEW,
    IR_CLASS_MOVEMENT,
    IR_CLASS_REDUCTION,
    IR_CLASS_CONTROL,
} ir_class;

typedef struct ir_op_row {
    const char *name;
    ir_class class;
    int arity;      /* -1 where it varies */
    unsigned kinds; /* the operand dtypes that it takes: one bit per ir_dtype_kind */
    int cost;       /* elementwise: about how many vector instructions it takes */
} ir_op_row;

extern const ir_op_row ir_ops[IR_OP_COUNT];

/* IR_SCATTER's combine for plain replacement. The others are IR_ADD, IR_MUL, IR_MAX and IR_MIN. */
#define IR_REPLACE IR_SELECT

/* The element that `combine` leaves others unchanged by, and so the reduction of nothing.
 * For a sum of floats it is +0. */
ir_bits ir_identity(ir_op combine, ir_dtype dtype);

/* A reduction's element i joins partial result i mod this; docs/numerics.md promises the number. */
enum { IR_PARTIAL_RESULTS = 16 };

/* Entries go by operand axis, so IR_CONV leaves the first two at 1. */
typedef struct ir_window {
    int64_t size[IR_MAX_RANK], stride[IR_MAX_RANK], dilation[IR_MAX_RANK];
} ir_window;

typedef struct ir_call {
    const char *function;
    unsigned updated; /* one bit for each operand that it writes as well as reads */
    int n_types;
    const ir_type *types; /* of the results that it only writes */
} ir_call;

typedef struct ir_attrs {
    ir_op combine;
    int axis, panel, shift;
    unsigned axes; /* one bit each */
    int64_t groups;
    ir_op times;   /* unless 0, what an IR_DOT or IR_CONV multiplies by in place of IR_MUL */
    bool in_order; /* an IR_REDUCE joins its elements one at a time */
    union {
        ir_tensor tensor;
        const dim *dims;
        dim symbol;
        int perm[IR_MAX_RANK];
        struct {
            dim start[IR_MAX_RANK];
            int64_t step[IR_MAX_RANK];
        };
        dim before[IR_MAX_RANK];
        ir_window window;
        const struct ir_graph *bodies[2];
        const struct ir_derivative *derivative;
        ir_call custom;
    };
} ir_attrs;

typedef const struct ir_result *ir_value;

struct ir_result {
    ir_type type;
    const struct ir_node *node; /* NULL in a poisoned value */
    int id;                     /* below its graph's n_values */
    const char *name;           /* the user's name for it, or NULL */
};

typedef struct ir_node {
    ir_op op;
    int n_operands, n_results;
    const ir_value *operands;
    const struct ir_result *results;
    const ir_origin *origin; /* never NULL */
    ir_attrs attrs;
} ir_node;

/* How many of attrs.bodies it has. */
int ir_body_count(const ir_node *node);

/* A fact about dimensions that could not be proved, and is checked as soon as they are known. */
typedef struct ir_guard {
    dim nonnegative;
    const ir_origin *origin;
    const char *message;
} ir_guard;

typedef struct ir_port {
    const char *name;
    ir_value value;
    /* The caller sees the pairs along its last axis as complex numbers. Only the frontend sets
     * this, on the graph that it hands over. */
    bool is_complex;
} ir_port;

/* As the caller sees it. */
ir_type ir_port_type(const ir_port *port);

/* A pair of ports: the output is the input of the next call. At most one extent of the input is no
 * constant; that is a kept symbol, and the output has the input's other extents. */
typedef struct ir_state {
    const ir_tensor *initial; /* NULL for zeros, or for nothing where an axis grows */
} ir_state;

typedef struct ir_graph {
    ir_context *cx;
    int n_values;
    int nesting; /* 0 without bodies, else one more than its deepest body's */
    LIST(const ir_node *) nodes;
    LIST(ir_port) inputs;  /* its IR_PARAM nodes, in order */
    LIST(ir_port) outputs; /* any values: an input, a constant, or one value twice */
    LIST(ir_guard) guards;
    LIST(ir_state) states; /* they have the last inputs, and the last outputs */
    int first_found;       /* the moment of its first IR_MEASURE, or INT_MAX */
    /* A loop body that is this other one, but for some last carried values that start as zeros. */
    const struct ir_graph *extends;
} ir_graph;

/* Whether the test holds for some node of the graph or of its bodies. */
bool ir_any_node(const ir_graph *g, bool (*test)(const ir_node *node));

const ir_port *ir_state_input(const ir_graph *g, int state);
const ir_port *ir_state_output(const ir_graph *g, int state);
/* The symbols that a caller sees: all that are given or kept, and then those found for outputs. */
dim_sequence ir_port_symbols(const ir_graph *g);
/* Whether the guard is checked after `measure`, or if that is NULL, before the graph runs. */
bool ir_guard_is_due(const ir_graph *g, const ir_guard *guard, const ir_node *measure);

/* Checks every invariant of the graph and its bodies; a breach is recorded as an internal error. */
bool ir_verify(const ir_graph *g);

/* How often each value, by id, is an operand or an output. */
const int *ir_count_references(const ir_graph *g);

#endif

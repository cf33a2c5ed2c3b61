/* The graph of primitives: immutable nodes in definition order, made only by ir/builder.h. */
#ifndef IR_GRAPH_H
#define IR_GRAPH_H

#include "ir/tensor.h"

typedef enum ir_op {
    /* Sources. */
    IR_PARAM,
    IR_CONST, /* attrs.tensor */
    IR_DIMS,  /* a small integer tensor of the expressions attrs.dims */
    IR_IOTA,  /* i64; each element is its own index along attrs.axis */

    /* Elementwise. Operands have one shape and, but for a condition, one dtype. Integers wrap. */
    IR_ADD,
    IR_SUB,
    IR_MUL,
    IR_DIV, /* integers: towards zero; x / 0 is 0, and MIN / -1 is MIN */
    IR_REM, /* exact, with the sign of the dividend; integers: x % 0 is x */
    IR_MAX, /* b if b > a or b is NaN, else a */
    IR_MIN, /* b if b < a or b is NaN, else a */
    IR_NEG,
    IR_ABS,
    IR_FMA, /* a * b + c; rounded once where the target can */
    /* These four take i32 words that hold smaller integers. The first three add up the products of
     * like fields: two i16, four i8, or four u8 by four i8. */
    IR_MUL_PAIRS,
    IR_MUL_QUADS,
    IR_MUL_MIXED_QUADS,
    IR_SCALE_PAIRS, /* in each half, the top 16 bits of the product of the two i16 there */
    IR_SQRT,
    IR_FLOOR,
    IR_CEIL,
    IR_ROUND, /* ties to even */
    IR_AND,   /* on bools and integers */
    IR_OR,
    IR_XOR,
    IR_NOT,
    IR_SHL, /* a count outside [0, bits) shifts everything out */
    IR_SHR, /* arithmetic on signed types */
    IR_EQ,
    IR_LT,
    IR_LE,
    IR_SELECT,  /* condition, if true, if false */
    IR_CONVERT, /* float to integer truncates and saturates, NaN gives 0; to bool is x != 0 */
    IR_BITCAST, /* between types of one size, bool aside */
    IR_EXP,
    IR_EXPM1,
    IR_LOG,
    IR_LOG1P,
    IR_TANH,
    IR_LOGISTIC,
    IR_ERF,
    IR_SIN,
    IR_COS,
    IR_ATAN,
    IR_POW,
    /* Two ways to compute one value: the first where it is finite, else the second. A kernel may
     * take the second for its neighbours too, and computes it only then. */
    IR_FINITE_OR,

    /* Views: they move no data until a kernel reads through them. */
    IR_RESHAPE,
    IR_TRANSPOSE, /* result axis i is operand axis attrs.perm[i] */
    IR_BROADCAST, /* same rank; axes of extent 1 grow */
    IR_SLICE,     /* result index i reads start + i * step; steps may be negative, but not 0 */

    /* Movement. */
    IR_PAD,    /* (x, scalar fill): x lies at attrs.before inside the result */
    IR_CONCAT, /* along attrs.axis */
    /* x, stored with its axes in the order attrs.perm. Unless attrs.panel is 0, the last of them is
     * cut into panels that wide, which are counted after the first attrs.axis. */
    IR_COPY,
    /* Along attrs.axis, each run of integers that fills an i32 as one, the first in its low bits.
     */
    IR_JOIN,
    /* Along attrs.axis, each element attrs.groups times. Each copy of an i32 is shifted left by
     * attrs.shift bits more than the next, and the last is not shifted. */
    IR_SPREAD,
    /* (x, i_0 .. i_k-1): x[i_0[s], .., i_k-1[s], r] for each s in the indices' common shape and r
     * in x's other axes. Indices are i64. A negative one counts from the end, and one that is out
     * of range fails the call. */
    IR_GATHER,
    /* (x, updates, i_0 .. i_k-1): x, with the updates joined by attrs.combine into the places that
     * IR_GATHER would read, in row-major order. */
    IR_SCATTER,
    /* i64: for each row of i32 or i64 keys, the places along it of the least few, in ascending
     * order. Of equal keys the earlier comes first. The result's last extent says how many. */
    IR_SORT,
    /* Its operand, an i64 scalar, which it clamps to the range of attrs.symbol to give that its
     * value. Only later nodes of the same graph, and their bodies, may mention the symbol. */
    IR_MEASURE,

    /* Reductions. */
    IR_REDUCE, /* by attrs.combine over attrs.axes, which stay with extent 1 */
    IR_SCAN,   /* the inclusive running attrs.combine along attrs.axis */
    IR_DOT,    /* [B.., M, K] x [B.., K, N] gives [B.., M, N] */
    IR_CONV,   /* [N, C, S..] with [O, C / groups, K..]; no padding */
    IR_WINDOW, /* attrs.combine over a window on each axis; no padding */

    /* Control flow. A body sees nothing but its own parameters. */
    IR_IF, /* (bool scalar, arguments..): bodies[0] if true, else bodies[1] */
    /* (go, carried.., fixed..) gives the carried values. While the bool scalar `go` holds,
     * bodies[0] maps (carried.., fixed..) to the next (go, carried..), whose types do not change.
     */
    IR_WHILE,
    /* Calls the C function of attrs.custom. Its results are the new values of the operands that it
     * updates, and then one of each declared type. It is dropped if none of them is needed. */
    IR_CUSTOM,
    /* (x.., y..) gives the x.., whose derivative is attrs.derivative's, in terms of the y... It
     * lasts only until all derivatives have been taken: see passes/differentiate.h. */
    IR_DERIVED,

    IR_OP_COUNT
} ir_op;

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

#endif

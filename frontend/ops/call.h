/* One node being expanded: its operands, its attributes and its results.
 *
 * Whatever takes a call and finds a fault records it at the node, and then abandons the expansion,
 * so an expansion checks nothing that it is handed back. */
#ifndef FRONTEND_OPS_CALL_H
#define FRONTEND_OPS_CALL_H

#include "frontend/expand.h"
#include "frontend/ops/complex.h"

struct op_call {
    ir_builder *b;
    ir_context *cx;
    int opset, variant;
    int n_in, n_out;
    /* Both have room for all that the row allows. A skipped operand is NULL. */
    ir_value *in, *out;
    model_attrs attrs;
    const resolved_node *node;
    const expand_site *site;
    struct op_imports *imports; /* inside a body */
    jmp_buf *abandon;
};

/* The checks that need no operand's value. */
bool op_check_signature(const op_call *c);
/* Runs the row's function, and fills c->out. */
bool op_expand(op_call *c);

/* Both give up on the node; op_abandon is for a fault that has been recorded already. */
_Noreturn void op_fail(op_call *c, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void op_abandon(op_call *c);
#define op_require(c, condition, ...) ((condition) ? (void)0 : op_fail(c, __VA_ARGS__))
/* x, unless it is poisoned. */
ir_value op_checked(op_call *c, ir_value x);

/* Zeroed room, which lasts as long as the context. */
ir_value *op_values(const op_call *c, int64_t count);
void op_allocate(op_call *c, ir_tensor *t);

const char *op_operand_name(const op_call *c, int operand);
/* The operand, whose rank must lie in [least, most]. */
ir_value op_ranked(op_call *c, int operand, int least, int most);
/* The operand, which must have one element, with rank 0. */
ir_value op_scalar(op_call *c, int operand);
/* Whether the node names that result. */
bool op_wants(const op_call *c, int result);

typedef struct int_list {
    int count;
    const int64_t *at;
} int_list;

typedef struct float_list {
    int count;
    const double *at;
} float_list;

typedef struct dim_list {
    int count;
    const dim *at;
} dim_list;

/* Attributes. A list that is absent is empty. */
const model_attr *op_attr(const op_call *c, const char *name);
int64_t op_int(op_call *c, const char *name, int64_t otherwise);
/* One that counts something, and so is at least 1. */
int64_t op_positive(op_call *c, const char *name, int64_t otherwise);
bool op_flag(op_call *c, const char *name, bool otherwise);
double op_float(op_call *c, const char *name, double otherwise);
/* One that the row requires. */
const char *op_string(op_call *c, const char *name);
int_list op_ints(op_call *c, const char *name);
float_list op_floats(op_call *c, const char *name);
/* The place of a string among `choices`, which end with NULL. The first is the default. */
int op_choice(op_call *c, const char *name, const char *const *choices);
#define OP_CHOICE(c, name, ...) op_choice(c, name, (const char *const[]){__VA_ARGS__, NULL})
/* The first refuses a complex one. */
ir_dtype op_dtype(op_call *c, const char *name, ir_dtype otherwise);
ir_dtype op_any_dtype(op_call *c, const char *name, ir_dtype otherwise);
/* Numbers or a tensor as a constant of dtype `to`, which a tensor need not have. */
ir_value op_attr_value(op_call *c, const model_attr *attr, ir_dtype to);
/* i64 for whole numbers, and otherwise f32. */
ir_dtype op_attr_dtype(const model_attr *attr);

/* An axis of a tensor of that rank; a negative one counts from the end. */
int op_axis(op_call *c, int64_t axis, int rank);
/* One bit for each, with none repeated. */
unsigned op_axis_set(op_call *c, int_list axes, int rank);
/* The same in order; none stands for all. */
int_list op_axis_list(op_call *c, int_list axes, int rank);

/* Operands that decide a shape, and so must be known now. One that was skipped is empty. */
dim_list op_known_dims(op_call *c, int operand);
int_list op_known_ints(op_call *c, int operand);
float_list op_known_floats(op_call *c, int operand);
dim op_known_dim(op_call *c, int operand);
ir_shape op_known_shape(op_call *c, int operand);
/* Gives up for want of the operand's value, and says what would make it known. */
_Noreturn void op_fail_unknown(op_call *c, int operand);
/* Elements in terms of unknowns, where they come from data. Lists that were followed with one map
 * can be subtracted, if their elements are modest enough not to overflow. */
dim_list op_follow(op_call *c, int operand, map *unknowns);
bool op_is_unknown(dim d);
bool op_is_modest(dim d);
/* An extent that must not be symbolic. */
int64_t op_fixed(op_call *c, dim extent);

/* Where a loop over elements at compile time stops being reasonable. */
enum { OP_MAX_UNROLL = 1 << 12 };

#endif

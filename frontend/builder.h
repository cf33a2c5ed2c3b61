/* What the files of the public builder share. It records calls, and writes the model only when it
 * finishes, because a value may be named after it has been used.
 *
 * A function here that finds a fault does not return, but ends the public call that it serves. */
#ifndef FRONTEND_BUILDER_H
#define FRONTEND_BUILDER_H

#include <tgcc/builder.h>

#include "frontend/model.h"

typedef struct tg_value_node value;
typedef struct tg_body_node body;

typedef struct operation {
    const char *op, *domain;
    LIST(tg_value) operands;
    LIST(value *) results; /* NULL where none was asked for */
    model_attrs attrs;
    const struct callee *callee; /* from tg_call */
} operation;

struct tg_value_node {
    const body *body;
    const char *name;
    const char *hint;        /* what to call it if it gets no name, and that one is free */
    operation *operation;    /* for a result, */
    const model_port *port;  /* an input or parameter, */
    const ir_tensor *tensor; /* or a constant */
    bool is_number;          /* from tg_number */
    bool unused;             /* a number that no node names, which stays out of the model */
    bool is_variable, assigned;
    tg_value initial; /* of a variable; NULL for zeros */
};

typedef struct output {
    const char *name; /* NULL for the value's own */
    tg_value value;
} output;

typedef struct state {
    int output; /* its place in the main graph */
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
    body *main, *current;
    LIST(body *) bodies;
    LIST(state) states;
    map signatures; /* of operators, by name */
    map weights;    /* the opened files' constants, by name */
    map callees;    /* by digest */
    map tensors;    /* the data that was copied from them, by digest */
    int n_callees;
    map names;
    int n_generated;
    tg_status status;
    const char *error;
};

extern const value builder_poison;

/* Opens each public call. Both a fault and a lack of memory come back here. */
#define ENTER(b, failure)                                                                          \
    do {                                                                                           \
        if (!builder_is_usable(b))                                                                 \
            return failure;                                                                        \
        if (setjmp((b)->escape) != 0) {                                                            \
            (b)->status = (b)->error ? TG_ERROR_ARGUMENT : TG_ERROR_MEMORY;                        \
            return failure;                                                                        \
        }                                                                                          \
    } while (0)
#define NOTHING
#define POISON (&builder_poison)

bool builder_is_usable(tg_builder *b);
_Noreturn void builder_fail(tg_builder *b, const char *format, ...) PRINTF_LIKE(2, 3);
#define require(b, condition, ...) ((condition) ? (void)0 : builder_fail(b, __VA_ARGS__))
/* Fails with the first error in the model's context, if there is one. */
void builder_stop_at_errors(tg_builder *b);

const char *builder_copy_name(tg_builder *b, const char *name, const char *what);
/* x, which must be this builder's; and for the second, in a body that is still open. */
value *builder_own(tg_builder *b, tg_value x);
tg_value builder_visible(tg_builder *b, tg_value x);

value *builder_add_value(tg_builder *b, const body *owner, value fields);
value *builder_add_scalar(tg_builder *b, tg_dtype dtype, double number);
/* In the current body. Gives its first result. */
value *builder_add_operation(tg_builder *b, const char *op, int count, const tg_value *operands);
void builder_add_operands(tg_builder *b, operation *o, int count, const tg_value *operands);
value *builder_result(tg_builder *b, tg_value x, int index);
/* `name` may be NULL, for that of `next`. */
void builder_add_state(tg_builder *b, tg_value input, const char *name, tg_value next,
                       tg_value initial);
void builder_assign(tg_builder *b, tg_value variable, tg_value next);
/* Gives each tg_number among the operands the dtype of the others. */
void builder_type_numbers(tg_builder *b, operation *o);
tg_value builder_number_like(tg_builder *b, tg_value peer, tg_value number);
/* How many results tg_call gives, which leaves out the callee's states. */
int builder_callee_results(const struct callee *f);

#endif

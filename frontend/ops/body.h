/* Bodies of branches and loops. A body is built through a call of its own, whose builder sees no
 * value from outside until that has been imported. */
#ifndef FRONTEND_OPS_BODY_H
#define FRONTEND_OPS_BODY_H

#include "frontend/ops/formula.h"

/* The arguments that a body's parameters stand for. */
typedef struct op_imports {
    LIST(ir_value) arguments;
    map inside; /* from an argument to its parameter */
} op_imports;

op_call op_open_body(const op_call *c);
const ir_graph *op_close_body(op_call *body, int count, const ir_value *results);
/* Always a new one, where an import is shared. */
ir_value op_parameter(op_call *body, ir_value argument);
/* A value from just outside, as the body sees it. A call that is no body gets it back, and NULL
 * stays NULL. */
ir_value op_import(op_call *body, ir_value x);

/* Entry `trip` of a sequence from just outside. */
ir_value op_import_entry(op_call *body, ir_value sequence, ir_value trip);

/* The graph in one of the node's attributes, which must have so many inputs and outputs. */
const resolved_graph *op_graph(op_call *c, const char *name, int n_inputs, int n_outputs);
/* Expands it in place. Whichever of the node's graphs it is, it imports the same values. */
void op_inline(op_call *body, const resolved_graph *graph, const ir_value *inputs,
               ir_value *outputs);
/* The same where outputs may be sequences or optional values. */
void op_inline_any(op_call *body, const resolved_graph *graph, const ir_value *inputs,
                   ir_value *outputs);
void op_require_tensor(op_call *c, const resolved_graph *graph, const ir_value *outputs, int i);
/* The node as if it stood inside the body, with all that its graphs capture imported. */
op_call op_enter(op_call *body);

/* 1 or 0 for a scalar that is known, and otherwise -1. */
int op_known_truth(op_call *c, ir_value x);

/* Where a step finds and leaves things. */
enum { STEP_TRIP, STEP_GO, STEP_CARRIED };
enum { NEXT_GO, NEXT_CARRIED };

typedef struct op_loop {
    ir_value trips; /* an i64 scalar; NULL for `length`, or without that for no limit */
    ir_value go;    /* a bool scalar, or NULL to run every trip */
    /* With emitted values, the number of trips; or where `go` can end them, the most. */
    dim length;
    int n_carried, n_emitted;
    const ir_value *carried;
    /* Maps (trip number, go, carried..) to (go, carried.., emitted..). */
    void (*step)(op_call *body, const ir_value *in, ir_value *out, const void *user);
    const void *user;
} op_loop;

/* The last carried values, then each emitted one, stacked along a new first axis. */
const ir_value *op_run_loop(op_call *c, const op_loop *loop);

#endif

/* The structure of a model: what each name and operator refers to, and an order for the nodes.
 * Every fault of structure is reported here, and what is sound can still be expanded. */
#ifndef FRONTEND_RESOLVE_H
#define FRONTEND_RESOLVE_H

#include "frontend/ops/table.h"

/* A node that has neither a signature nor a function is faulty, and has been reported. */
typedef struct resolved_node {
    const model_node *source;
    ir_origin origin;
    const op_signature *signature;
    const struct resolved_function *function;
    const struct resolved_graph **bodies; /* by attribute; NULL for one that is no graph */
    model_names captures;                 /* the names that its bodies take from around them */
} resolved_node;

typedef struct resolved_graph {
    const model_graph *source;
    LIST(const resolved_node *) order; /* less the nodes that wait on a cycle */
    model_names captures;
    int64_t steps; /* that one walk over its own names and attributes takes; see ir/limits.h */
} resolved_graph;

typedef struct resolved_function {
    const model_function *source;
    const resolved_graph *body;
    map attributes; /* the names that a call may give */
    model_names attribute_names;
    bool open; /* being resolved, so that a call now is recursion */
} resolved_function;

/* The sizes count each body and function once, as the file does. */
typedef struct resolved_model {
    const resolved_graph *graph;
    int64_t nodes, steps;
    double weight_bytes;
} resolved_model;

resolved_model resolve_model(ir_context *cx, const model *m);

/* A copy of `origin` that names the model's file. */
ir_origin *resolve_origin(ir_context *cx, const model *m, const ir_origin *origin);

#endif

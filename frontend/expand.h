/* Walks a resolved model, and has each node expanded into a builder. */
#ifndef FRONTEND_EXPAND_H
#define FRONTEND_EXPAND_H

#include "frontend/resolve.h"
#include "ir/builder.h"

/* What lasts for one walk over the model. */
typedef struct expander {
    ir_context *cx;
    const model *model;
    map inputs;       /* from a parameter of the main graph to its model_port */
    map imports;      /* from a parameter of a body to the value that is passed for it */
    ir_builder *main; /* of the main graph */
    struct cached_values *cached; /* see ops/cached.c */
    map tables;                   /* see ops/fourier.c */
    int depth;
    const ir_origin *latest; /* of the node that was begun last */

    /* What would have let the nodes that failed succeed. */
    LIST(const model_port *) wanted_values;
    bool wanted_shapes;
} expander;

/* Where a graph is expanded. */
typedef struct expand_site {
    expander *expander;
    ir_builder *b;
    int opset;
    const struct expand_site *outer; /* whose names it sees */
    map values;
    /* Inside a function. */
    const model_function *function;
    const model_attrs *caller_attrs;
} expand_site;

/* NULL defines an optional operand that the caller of a function skipped. */
void expand_define(expand_site *site, const char *name, ir_value x);
/* False for a name whose node failed, which has been reported. */
bool expand_find(const expand_site *site, const char *name, ir_value *x);
/* The graph's inputs have been defined. False if any output is missing. */
bool expand_graph(expand_site *site, const resolved_graph *graph, ir_value *outputs);
/* The same for the main graph, within a budget of steps and the memory that goes with them. */
bool expand_main(expand_site *site, const resolved_graph *graph, int64_t steps, ir_value *outputs);

#endif

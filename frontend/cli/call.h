/* One call of a model, for run, verify and bench: its inputs, the sizes that they give to its free
 * dimensions, and the two ways of making it. */
#ifndef FRONTEND_CLI_CALL_H
#define FRONTEND_CLI_CALL_H

#include "frontend/cli/cli.h"
#include "ir/interpret.h"

typedef struct call {
    cli *cli;
    const ir_graph *graph;
    int64_t *symbols;  /* one for each of the context's; a state's length is that before the call */
    ir_tensor *inputs; /* one for each of the graph's, and so for the states too */

    /* Set by call_compile. */
    const program *program;
    const tg_model_info *info;
    tg_context *context;
    int64_t *dims; /* the NAME_dims */
    void **arguments;
    ir_tensor *outputs;
} call;

/* For call_prepare: every input must come from the user, and states start as in a new context. */
enum { CALL_NOTHING_MADE_UP = -1 };

/* Lowers the model and fits the user's inputs to it. The others are made up from the seed, and a
 * free dimension that nothing else decides is as near to `default_size` as its bounds allow. */
bool call_prepare(call *k, cli *c, int64_t default_size);
/* "batch=1, seq=128", or "" if there are no free dimensions. */
const char *call_sizes_text(const call *k);

/* One tensor for each of the graph's outputs, or NULL after an error. */
ir_tensor *call_interpret(const call *k, ir_arithmetic arithmetic);

bool call_compile(call *k, bool probes);
bool call_run(const call *k);
/* After a run: gives k->outputs their shapes, and the states' next values. */
bool call_collect(call *k);
/* After a run: takes the states that grew back to their lengths before it. */
bool call_rewind(const call *k);

#endif

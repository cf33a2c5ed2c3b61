/* State: which outputs are kept as which inputs, and whether they fit together. */
#ifndef FRONTEND_STATE_H
#define FRONTEND_STATE_H

#include "frontend/expand.h"

typedef struct state_pair {
    model_state names; /* with no pattern left */
    int input, output; /* places in the main graph */
    const ir_tensor *initial;
    ir_value now; /* for lowering to set */
} state_pair;

typedef LIST(state_pair) state_pairs;

/* Whether --state's names have one * each, or none. Otherwise records an error. */
bool state_check_pattern(ir_context *cx, const model_state *pattern);
/* The model's own states, and then the options'. Each that is left out has an error. */
state_pairs state_find_pairs(ir_context *cx, const model *m, const model_options *options);
/* Makes each state's next value, from among the model's `outputs`, an output of b; and
 * then those of the cached values. */
void state_define_outputs(expander *e, ir_builder *b, const state_pairs *pairs,
                          const ir_value *outputs);

#endif

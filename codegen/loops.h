/* A scheduled loop as code: its steps, its rests and its ragged end. */
#ifndef CODEGEN_LOOPS_H
#define CODEGEN_LOOPS_H

#include "codegen/emitter.h"
#include "passes/nest.h"

/* Consecutive turns of a loop that are emitted together. */
typedef struct stretch {
    const loop *loop;
    dim first;
    int size;
    bool ragged; /* only e->lanes_on of them run */
} stretch;

/* Values that a loop carries round; its body replaces them. */
typedef struct carried {
    int count;
    ll_value *at;
} carried;

/* Calls `body`, inside a scope, for each size of stretch that the loop runs in. */
void emit_loop(emitter *e, const loop *l, carried values,
               void (*body)(const stretch *s, void *user), void *user);

/* A stretch is made of units: vectors where the loop runs in `lanes`, and otherwise single turns.
 */
int stretch_units(const stretch *s, int lanes);
/* The loop's variable in one unit. */
dim stretch_index(const stretch *s, int lanes, int unit);
/* Whether some lanes of the unit are off. */
bool stretch_is_partial(const stretch *s, int lanes, int unit);

#endif

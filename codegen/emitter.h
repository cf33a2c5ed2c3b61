/* Terms as instructions: the one emitter that all kernels share.
 *
 * A term that depends on a lane slot becomes a vector. Each term is emitted once for as long as its
 * scope lasts, and a scope lasts as long as its block dominates what follows. */
#ifndef CODEGEN_EMITTER_H
#define CODEGEN_EMITTER_H

#include "codegen/ll.h"
#include "passes/term.h"

enum { MAX_LANES = 64 }; /* bytes in the widest vector */

typedef struct emitter {
    ll *l;
    ll_value frame, scratch;
    ll_value indices[DIM_SLOTS]; /* the loop variables */
    int lanes;
    ll_value lanes_on; /* how many, in a vector that depends on SLOT_SOME_LANES */

    map values;                  /* by term */
    LIST(ll_value *) remembered; /* places in `values`, in the order that they were filled */
    map addresses;               /* dims and pointers; forgotten whenever a scope ends */
    map from_frame;              /* operands and symbols */
    map searched;                /* the dims whose symbols are among those */
} emitter;

/* Loads what the term needs from the frame. Call it before the kernel's first loop. */
void emit_frame_loads(emitter *e, term t);
void emit_symbols(emitter *e, dim d);

int scope_begin(const emitter *e);
void scope_end(emitter *e, int scope);

ll_value emit_dim(emitter *e, dim d);
/* A TERM_REDUCE must have been given its value by emitter_remember. */
ll_value emit_term(emitter *e, term t);
void emitter_remember(emitter *e, term t, ll_value value);
/* Emits what the reduce loops do not change: whole terms, and the fixed parts of addresses. */
void emit_invariants(emitter *e, term t);
/* Where the operand of a load or store begins. */
ll_value operand_pointer(emitter *e, term memory);

#endif

/* The reduce loops of a register tile: one accumulator for each of its points. */
#ifndef CODEGEN_REDUCTION_H
#define CODEGEN_REDUCTION_H

#include "codegen/loops.h"

/* Gives each TERM_REDUCE in `sums` its value. */
void emit_reduction(emitter *e, const nest *n, term_list sums, term_list prefetches);
/* The lanes that a loop of the nest runs in, or 1. */
int loop_lanes(const nest *n, const loop *l);
/* Sets e->lanes_on for a stretch whose last vector is partly off. */
void set_lanes_on(emitter *e, const nest *n, const stretch *s);

#endif

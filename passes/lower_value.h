/* The term for one element of a value, with all that was fused into it. */
#ifndef PASSES_LOWER_VALUE_H
#define PASSES_LOWER_VALUE_H

#include "passes/fuse.h"
#include "passes/lower.h"

typedef struct nest_builder {
    lowered *whole;
    const fusion *fusion;
    const job *job;
    nest *nest;
    map known;
} nest_builder;

/* Adds any reduce loops to the nest. */
term lower_value(nest_builder *b, ir_value x, const point *p);
term lower_load(lowered *whole, const location *from, const point *p);
term lower_store(const location *to, const point *p, term value);
/* The point of the first operand that the indices of a gather or scatter select at p. The checks
 * of those indices go to `checks`, and their number is returned. */
int lower_indices(nest_builder *b, const ir_node *node, const point *p, point *selected,
                  term *checks);
/* `value`, evaluated after the checks. */
term lower_checked(term value, int count, const term *checks);
/* Where the weights hold a constant, or a packed copy of one. */
location constant_location(lowered *whole, ir_value x);

#endif

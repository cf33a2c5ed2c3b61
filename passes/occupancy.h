/* Which addresses are in use at which steps. A question or a claim takes time that grows with the
 * logarithm of the steps and with the gaps that it meets, and not with the number of claims. */
#ifndef PASSES_OCCUPANCY_H
#define PASSES_OCCUPANCY_H

#include "ir/arena.h"

#include <stdint.h>

typedef struct occupancy {
    arena *arena;
    int leaves;
    struct period *periods;
} occupancy;

/* The addresses [offset, offset + size), during the steps [first, last]. */
typedef struct claim {
    int first, last;
    int64_t offset, size;
} claim;

/* For the steps from 0 to `last`. */
occupancy occupancy_create(arena *a, int last);
/* The least offset, no less than its own, at which the claim would meet no other. */
int64_t occupancy_find(const occupancy *o, claim c);
void occupancy_add(occupancy *o, claim c);

#endif

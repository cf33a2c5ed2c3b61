/* Values that last from one call, or one turn of a loop, to the next. */
#ifndef PASSES_STATE_H
#define PASSES_STATE_H

#include "passes/plan.h"

/* How the next value can be written over the present one. */
typedef enum update_kind {
    UPDATE_BY_COPY,   /* it cannot: it is computed beside it, and copied at the end */
    UPDATE_APPENDS,   /* in place, leaving all of the present value as it is */
    UPDATE_OVERWRITES /* in place, since nothing else reads the present value */
} update_kind;

/* `references` is from ir_count_references. */
update_kind kind_of_update(ir_value now, ir_value next, const int *references);
/* Whether each element of `now` is read only on the way to its own next value, which can then take
 * its place. */
bool is_elementwise_update(ir_value now, ir_value next, const int *references);
/* Whether x is a growing state with its new entries, seen through views and scales. A call brings
 * few entries, so reading them all where they lie costs less than storing x. */
bool reads_cache(ir_value x);
/* Sets p's states and their size, from its graph and its dims. */
void plan_states(program *p);

/* Whether the second of two states is filled by a branch on the first, a flag that every call sets,
 * and is otherwise passed through. Until then nothing reads it, so it can be filled in place. */
bool is_filled_once(const ir_port now[2], const ir_port next[2], const int *references);

#endif

/* What the files that implement dims share. */
#ifndef IR_DIM_INTERNAL_H
#define IR_DIM_INTERNAL_H

#include "ir/dim.h"

/* The interned node that equals `node`, whose bounds and slots are filled in. */
dim dim_intern(const struct dim_node *node);

/* What the latest walk made of a dim. A walk takes its number from ++cx->dim_walks. One that starts
 * inside another only makes that repeat some work. */
struct dim_mark {
    uint64_t walk;
    union {
        int64_t value;
        dim rewritten;
        struct dim_interval {
            dim lo, hi;
        } interval;
    };
};

/* Any dim as a polynomial: an atom is one monomial. */
int dim_monomial_count(dim d);
dim_monomial dim_monomial_at(dim d, int i);
dim dim_from_monomial(ir_context *cx, const dim_monomial *m);
/* The s for which d = s * atom + (monomials without the atom), or NULL if it is squared. */
dim dim_coefficient(dim d, dim atom);

/* floor(a / b), unsimplified. */
dim dim_quotient_atom(dim a, dim b);

/* Between these, arithmetic that overflows is no error, since it only serves a proof or a
 * simplification. The second takes what the first gave, and is false if the results are void. */
int dim_attempt_begin(ir_context *cx);
bool dim_attempt_end(ir_context *cx, int attempt);

int64_t saturating_add(int64_t a, int64_t b);
int64_t saturating_mul(int64_t a, int64_t b);
int64_t floor_div(int64_t a, int64_t b);

#endif

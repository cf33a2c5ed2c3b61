/* Integer expressions: the extents of tensors, and the indices and offsets inside kernels.
 *
 * A dim is a polynomial over atoms, kept in a normal form and interned, so equal forms are equal
 * pointers. Every dim knows an interval that holds its value. Division rounds down. It is
 * simplified as if the divisor were positive; one that is not counts as 1, so nothing traps.
 *
 * Dims share their parts, so as a tree one may be exponentially large. A walk over one has to visit
 * each part once, as those declared here do. */
#ifndef IR_DIM_H
#define IR_DIM_H

#include "ir/context.h"

#include <stdint.h>

typedef const struct dim_node *dim;
typedef LIST(dim) dim_sequence;

typedef enum dim_kind {
    DIM_SUM,    /* constant + the sum of its monomials; a plain constant has none */
    DIM_SYMBOL, /* a dimension of the model; unless it is given, it is at most a */
    DIM_INDEX,  /* a loop variable in [0, a), where a depends on no loop variable */
    DIM_DATA,   /* an index in [0, a) that a kernel computes from its data */
    DIM_DIV,    /* floor(a / b) */
    DIM_MIN,
    DIM_MAX,
} dim_kind;

/* When a value becomes known, earliest first. */
enum {
    DIM_GIVEN, /* by the caller */
    DIM_KEPT,  /* by the context: the length of a growing state */
    DIM_FOUND, /* by an IR_MEASURE; each such symbol has this plus its slot */
};

enum { DIM_MAX_DEGREE = 14, DIM_SLOTS = 64 };
/* Of sums, divisions, minima and maxima within each other. Walks over a dim recurse. */
enum { DIM_MAX_DEPTH = 512 };
/* The largest value of a symbol that the user has not bounded. */
#define DIM_SYMBOL_LIMIT INT32_MAX
/* A slot that no loop uses and every DIM_DATA atom has, so that a rewrite can ask for those. */
#define DIM_ANY_DATA (UINT64_C(1) << 61)

typedef struct dim_monomial {
    int64_t scale;
    int64_t degree;
    dim atoms[DIM_MAX_DEGREE]; /* in order of id; none is a DIM_SUM */
} dim_monomial;

struct dim_node {
    ir_context *cx;
    dim_kind kind;
    int id;         /* order of creation */
    int64_t lo, hi; /* inclusive; INT64_MIN and INT64_MAX stand for no bound */
    uint64_t slots; /* the loop variables that it depends on, one bit each */
    int moment;     /* the latest of its symbols' */
    int depth;      /* 0 for a constant or a plain symbol */
    int64_t constant;
    int n_monomials;
    const dim_monomial *monomials;
    dim a, b;
    int slot;         /* DIM_INDEX: its bit; DIM_SYMBOL: its place in cx->symbols */
    const char *name; /* DIM_SYMBOL */
    const void *data; /* DIM_DATA: what computes it */
    struct dim_mark *mark;
};

dim dim_const(ir_context *cx, int64_t value);
/* One symbol per name; the first call fixes its range. */
dim dim_symbol(ir_context *cx, const char *name, int64_t lo, int64_t hi);
dim dim_kept_symbol(ir_context *cx, const char *name, int64_t lo, int64_t hi);
/* A new symbol in [0, limit]. A name that is taken gets a number. */
dim dim_found_symbol(const char *name, dim limit);
/* A moment no earlier than that of any symbol so far, and before that of any found from now on. */
int dim_latest_moment(const ir_context *cx);
/* The most that a symbol can be. */
dim dim_limit(dim symbol);
dim dim_index(int slot, dim extent);
dim dim_data(const void *data, uint64_t slots, dim extent);

/* A coefficient, a degree or a depth that overflows is recorded as an error in the context. */
dim dim_add(dim a, dim b);
dim dim_sub(dim a, dim b);
dim dim_mul(dim a, dim b);
dim dim_div(dim a, dim b);
dim dim_mod(dim a, dim b);
dim dim_ceil_div(dim a, dim b);
dim dim_min(dim a, dim b);
dim dim_max(dim a, dim b);
dim dim_addi(dim a, int64_t b);
dim dim_muli(dim a, int64_t b);
dim dim_divi(dim a, int64_t b);
dim dim_ceil_divi(dim a, int64_t b);
dim dim_product(ir_context *cx, int count, const dim *factors);
/* The polynomial q for which a = q * b, or NULL if none is found. */
dim dim_exact_div(dim a, dim b);

/* Its value is then d->constant. */
bool dim_is_const(dim d);
bool dim_is(dim d, int64_t value);
/* True only where it holds for every value of the symbols. */
bool dim_proves_le(dim a, dim b);
bool dim_proves_lt(dim a, dim b);

/* No less than d, whatever the symbols that become known after `moment` turn out to be, and free of
 * those. d depends on symbols alone. */
dim dim_bound(dim d, int moment);

/* Sets `used` at the slot of each symbol in d. */
void dim_mark_symbols(dim d, bool *used);

/* `symbols` has a value for each of cx->symbols. Saturates instead of overflowing. */
int64_t dim_evaluate(dim d, const int64_t *symbols);
/* A likely value, for cost models: that at the context's typical sizes. */
double dim_estimate(dim d);

/* Replaces each DIM_INDEX and DIM_DATA atom that depends on `slots` by replace(atom); with
 * DIM_EVERY_ATOM, all of them and the symbols too. An atom that recurs may be asked for once. */
#define DIM_EVERY_ATOM UINT64_MAX
dim dim_rewrite(dim d, uint64_t slots, dim (*replace)(dim atom, void *user), void *user);
/* The sum of the monomials of d that depend on any of `slots`. */
dim dim_part(dim d, uint64_t slots);
/* The s for which d = s * index + (something free of that index), or NULL if there is none. */
dim dim_stride(dim d, int slot);

int64_t greatest_common_divisor(int64_t a, int64_t b);

/* "2*batch + 1", "min(seq, 512)". In a very long one, "..." stands for the later parts. */
const char *dim_text(dim d);

#endif

/* A random model while it is written. It learns each value's type by lowering itself, so no shape
 * rule is written twice, and whatever tgcc refuses is taken back. */
#ifndef TESTS_DIFFERENTIAL_DRAFT_H
#define TESTS_DIFFERENTIAL_DRAFT_H

#include "tests/differential/random_model.h"

typedef struct value {
    const char *name;
    ir_type type;
    bool used;
} value;

/* An integer, which may be symbolic; or where that is NULL, a real. */
typedef struct number {
    dim whole;
    double real;
} number;

/* Inclusive bounds on a leaf's elements. */
typedef struct value_range {
    bool given;
    number lo, hi;
} value_range;

typedef enum leaf_kind { LEAF_EITHER, LEAF_CONSTANT, LEAF_INPUT } leaf_kind;

/* What elements are like, where a recipe does not say. */
typedef enum flavour {
    FRACTIONS,
    WHOLE,   /* small integers, and so many ties */
    SPECKED, /* a few zeros of either sign, infinities and NaNs; extreme integers */
    WILD,    /* subnormals, the largest floats, any bits */
} flavour;

typedef enum model_size { SMALL_MODEL, LARGE_MODEL, CORNER_MODEL } model_size;

typedef struct draft {
    ir_context *cx;
    uint64_t state;
    random_model *result;
    model_graph *graph;
    flavour flavour;
    model_size size;
    bool symbolic;
    bool keeps_refusals;
    ir_dtype favourite;
    int n_names, depth, open_bodies;
    LIST(value *) pool;
    LIST(int64_t) sizes[RANDOM_RUNS]; /* of the symbols, by slot */
    jmp_buf *retreat;                 /* takes back the latest recipe */
    jmp_buf *stop;                    /* leaves the model as it is, to show a fault */
} draft;

int64_t draft_between(draft *d, int64_t least, int64_t most);
bool draft_one_in(draft *d, int count);
_Noreturn void draft_retreat(draft *d);
void draft_require(draft *d, bool condition);

dim draft_extent(draft *d, bool may_vary);
/* The length of a state that grows by `step` in each call. */
dim draft_past(draft *d, dim step);
/* Over all the calls. */
int64_t draft_least(const draft *d, dim x);
int64_t draft_most(const draft *d, dim x);

value *draft_value(draft *d);
ir_tensor draft_tensor(draft *d, const ir_type *type, value_range range);
value *draft_constant(draft *d, ir_tensor t);
value *draft_leaf(draft *d, ir_type type, leaf_kind kind, value_range range);

/* Adds the node. Those of its `results` that are not NULL get their types, and join the pool. */
void draft_node(draft *d, model_node node, value *const *results);
/* Makes outputs of the values that nothing reads, and retreats if the whole is too much work. */
void draft_conclude(draft *d);

/* Whether `attempt` ran to its end. Otherwise the draft is as it was before. */
bool draft_try(draft *d, void (*attempt)(draft *d, void *user), void *user);

#endif

/* Scalar expressions over loop variables: what a kernel computes at one point of its loops.
 *
 * Terms are interned, so equal ones are equal pointers. That is all there is to sharing: when a
 * register tile substitutes its points into a term, the loads and arithmetic that they have in
 * common come out as the same terms. */
#ifndef PASSES_TERM_H
#define PASSES_TERM_H

#include "ir/graph.h"

/* Loop variables are told apart by their slot. */
enum {
    FIRST_PARALLEL_SLOT = 0, /* the loops over a nest's results; at first, one per axis */
    FIRST_REDUCE_SLOT = 24,  /* the loops of its reduction */
    FIRST_GRID_SLOT = 48,    /* the coordinates of a task */
    SLOT_SOME_LANES = 62,    /* the lane in a vector whose last lanes are off */
    SLOT_ALL_LANES = 63,
};
#define SLOT_BIT(slot) (UINT64_C(1) << (slot))
#define REDUCE_SLOTS (SLOT_BIT(FIRST_GRID_SLOT) - SLOT_BIT(FIRST_REDUCE_SLOT))
#define LANE_SLOTS (SLOT_BIT(SLOT_SOME_LANES) | SLOT_BIT(SLOT_ALL_LANES))

typedef enum term_kind {
    TERM_CONST,
    TERM_DIM,    /* dims[0], as an i64 */
    TERM_LOAD,   /* see "addresses" below */
    TERM_STORE,  /* operands[0], which it also writes to its address */
    TERM_APPLY,  /* an elementwise primitive */
    TERM_CHOOSE, /* operands[dims[0]] */
    TERM_REDUCE, /* operands[0], joined by `op` over the nest's reduce loops */
    TERM_CHECK,  /* operands[0] as an index below dims[0]; 0, and a failed call, if it is none */
    TERM_AFTER,  /* operands[0], once the others are evaluated */
} term_kind;

/* Addresses. At first a load or store names an `array`, and has a dim for each of its axes. Once
 * its kernel is formed it names an `operand` instead, and has these dims; the last two only where
 * the array is cut into panels. */
enum { ADDRESS_OFFSET, ADDRESS_COLUMN, ADDRESS_PANEL_STRIDE, ADDRESS_DIMS };
enum { SCRATCH_OPERAND = -1 };

typedef const struct term_node *term;
typedef LIST(term) term_list;

typedef struct term_pool {
    ir_context *cx;
    map interned;
    int walks;
} term_pool;

typedef struct term_node {
    term_pool *pool;
    term_kind kind;
    ir_op op;
    ir_dtype dtype;
    ir_bits bits;
    bool rounded; /* a product that may not be fused with a sum */
    struct array *array;
    int operand;
    int panel; /* columns per panel, or 0 */
    int n_operands, n_dims;
    const term *operands;
    const dim *dims;

    /* term_make fills in the rest. */
    uint64_t slots; /* the loop variables that it depends on */
    struct term_mark *mark;
} term_node;

/* The interned, simplified form of `node`. */
term term_make(term_pool *pool, term_node node);
term term_const(term_pool *pool, ir_dtype dtype, ir_bits bits);
term term_dim(term_pool *pool, dim d);
term term_apply(ir_op op, ir_dtype dtype, int count, const term *operands);
/* An i64 term whose value is below `extent`, for use in an address. */
dim term_as_index(term t, dim extent);

bool term_is_memory(term t);
/* In elements from the start of its operand. */
dim term_offset(term memory);
/* How far its address moves with a loop variable, counting panels as contiguous; NULL if unevenly.
 */
dim term_stride(term memory, int slot);

typedef struct substitution {
    uint64_t slots;
    dim with[DIM_SLOTS];
} substitution;

void substitution_add(substitution *s, int slot, dim with);
dim dim_substitute(dim d, const substitution *s);
term term_substitute(term t, const substitution *s);
/* With 1 for each symbol that is marked, by its slot. */
dim dim_at_ones(dim d, const bool *ones);
term term_at_ones(term t, const bool *ones);
/* Lets `change` edit each load and store, whose operands and dims are rebuilt already. */
term term_map_memory(term t, void (*change)(term_node *memory, void *user), void *user);

/* Every term that t needs, those inside its addresses too, each after its operands. */
term_list term_parts(term t);

#endif

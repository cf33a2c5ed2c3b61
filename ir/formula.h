/* The elementwise primitives that no instruction computes, each defined once in terms of those that
 * one does. The interpreter runs a formula on a machine that computes, and the code generator on a
 * machine that emits, so the two get the same bits wherever both have FMA. */
#ifndef IR_FORMULA_H
#define IR_FORMULA_H

#include "ir/graph.h"

/* A value on some machine: one element, or a vector of them. */
typedef struct ir_term {
    const struct ir_machine *machine;
    ir_dtype dtype;
    union {
        ir_bits bits;
        void *handle;
    };
} ir_term;

/* Replaces the values that a loop carries by those of its next turn. */
typedef void (*ir_loop_body)(ir_term *carried);
enum { IR_MAX_CARRIED = 4 };

typedef struct ir_machine {
    ir_term (*constant)(const struct ir_machine *m, ir_dtype dtype, ir_bits bits);
    /* Any elementwise primitive; `to` is the dtype of the result. */
    ir_term (*apply)(ir_op op, ir_dtype to, const ir_term *operands);
    /* table[index], for a u64 index below `count`. */
    ir_term (*look_up)(const uint64_t *table, int count, ir_term index);
    /* Runs the body while the bool carried[0] holds in any lane, which should be seldom. The body
     * must leave the other lanes as they are. */
    void (*repeat)(ir_loop_body body, int count, ir_term *carried);
    /* Multiplies x by 2^k for a whole float k, if that is a single instruction. May be NULL. */
    bool (*scale)(ir_term *x, ir_term k);
} ir_machine;

/* Whether a machine must leave this primitive to ir_formula. `from` is the last operand's dtype. */
bool ir_needs_formula(ir_op op, ir_dtype from, ir_dtype to);
/* Also takes IR_FLOOR, IR_CEIL and IR_ROUND, for machines that lack them. */
ir_term ir_formula(ir_op op, ir_dtype to, const ir_term *operands);

#endif

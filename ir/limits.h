/* How large a model may be, and how much of it is computed while it is compiled. docs/limits.md
 * states these for users. */
#ifndef IR_LIMITS_H
#define IR_LIMITS_H

#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>

/* A model past one of these is refused. */
enum {
    IR_MAX_RANK = 12,
    IR_MAX_NODES = 1 << 21, /* primitives in one graph; each takes about 1 KiB to build */
    IR_MAX_SYMBOLS = 1024,  /* each may cost a kernel, and a walk over the graph */
    IR_MAX_NESTING = 32,    /* bodies within bodies: passes recurse over them */
};
/* Leaves room to add up the offsets of many tensors in 64 bits. */
#define IR_MAX_TENSOR_BYTES (INT64_C(1) << 40)
/* Of a window's size, stride and dilation, so that their products fit in 64 bits. */
#define IR_MAX_STEP INT32_MAX

/* Functions, unrolled loops and derivatives can each multiply a model. So that the cost of any
 * model stays linear in its file, expanding it may take this many steps, and so many more for each
 * node that the file has. Exported networks take 5 to 40, and an FFT some thousands. */
enum {
    IR_EXPANSION_STEPS = 1 << 19,
    IR_STEPS_PER_NODE = 1024,
    IR_BYTES_PER_STEP = 512, /* of memory, other than that for tensors */
    /* The tables that operators make, such as an FFT's roots, may have this many elements in all,
     * and so many more for each byte of the model's weights. */
    IR_TABLE_ELEMENTS = 1 << 24,
    IR_TABLE_ELEMENTS_PER_BYTE = 16,
};
/* What else makes up one step, and the steps that a primitive takes if it is a new one. */
enum { IR_OPERANDS_PER_STEP = 8, IR_LETTERS_PER_STEP = 256, IR_FOLD_WORK_PER_STEP = 64 };
enum { IR_STEPS_TO_MAKE = 2 };

/* Past one of these, the work is left to run time. */
enum {
    IR_SMALL_ELEMENTS = 1024, /* a constant that folding may make out of smaller ones */
    IR_MAX_DIMS = 64,         /* a tensor whose elements are followed as expressions */
    IR_MAX_FOLD_BYTES = 1 << 30,
    /* One fold may visit this many elements, and IR_FOLD_PASSES times those of its sources. */
    IR_FOLD_WORK = 1 << 20,
    IR_FOLD_PASSES = 32,
    /* All folds together may do this much work, and make this many bytes; and for each byte of the
     * model's weights, enough more to unpack them from 2 bits and requantize them. */
    IR_TOTAL_FOLD_WORK = 1 << 25,
    IR_TOTAL_FOLD_BYTES = 1 << 28,
    IR_FOLD_WORK_PER_BYTE = 256,
    IR_FOLD_BYTES_PER_BYTE = 128,
};

/* What a compilation has spent, to be held against the limits. */
typedef struct ir_costs {
    int64_t steps;       /* each about as long as asking a builder for one primitive */
    double weight_bytes; /* those that the model came with, which pay for folding */
    double fold_work, fold_bytes;
    double table_elements;
    /* Set only while a model is expanded: where to jump once `steps` or the arena's bytes are past
     * these. A single derivative may multiply a graph, so nothing less would stop it in time. */
    jmp_buf *overrun;
    int64_t last_step;
    size_t last_byte;
} ir_costs;

struct ir_context;
/* Counts steps, and leaves by `overrun` if the budget is spent. */
void ir_spend(struct ir_context *cx, int64_t steps);

#endif

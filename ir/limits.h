/* How large a model may be, and how much of it is computed while it is compiled. */
#ifndef IR_LIMITS_H
#define IR_LIMITS_H

#include <stdint.h>

/* A model past one of these is refused. */
enum {
    IR_MAX_RANK = 12,
    IR_MAX_NODES = 1 << 21, /* primitives in one graph; each takes about 1 KiB to build */
    IR_MAX_NESTING = 32,    /* bodies within bodies: passes recurse over them */
};
/* Leaves room to add up the offsets of many tensors in 64 bits. */
#define IR_MAX_TENSOR_BYTES (INT64_C(1) << 40)
/* Of a window's size, stride and dilation, so that their products fit in 64 bits. */
#define IR_MAX_STEP INT32_MAX

/* Past one of these, the work is left to run time. */
enum {
    IR_SMALL_ELEMENTS = 1024, /* a constant that folding may make out of smaller ones */
    IR_MAX_DIMS = 64,         /* a tensor whose elements are followed as expressions */
    IR_MAX_FOLD_BYTES = 1 << 30,
    /* One fold may visit this many elements, and IR_FOLD_PASSES times those of its sources. */
    IR_FOLD_WORK = 1 << 20,
    IR_FOLD_PASSES = 32,
};

enum { IR_OPERANDS_PER_STEP = 8 };

/* What a compilation has spent, to be held against the limits. */
typedef struct ir_costs {
    int64_t steps;       /* each about as long as asking a builder for one primitive */
    double weight_bytes; /* those that the model came with, which pay for folding */
    double fold_work, fold_bytes;
} ir_costs;

#endif

/* A large constant as columns of numbers: for a product, each is what one sum reads of its weights,
 * with the depth running fastest. */
#ifndef PASSES_COLUMNS_H
#define PASSES_COLUMNS_H

#include "passes/view.h"

typedef struct columns {
    ir_builder *b;
    ir_value value;
    int order[IR_MAX_RANK]; /* its axes: those that count the columns, then those within one */
    int n_outer;
    int64_t count, length,
        depth; /* the depth is the last axis's extent, which divides the length */
    constant_view source;
} columns;

/* x has a fixed shape. Its columns run along `axes`, of which `depth_axis` goes last. */
columns columns_of(ir_builder *b, ir_value x, unsigned axes, int depth_axis);
/* Readies read_column. False unless the value is a constant, or one widened from f16 or bf16. */
bool find_source(columns *c);
void read_column(const columns *c, int64_t column, float *numbers);

/* An element of a tensor of f32, f16 or bf16. */
float number_at(const ir_tensor *t, int64_t i);
void set_number(ir_tensor *t, int64_t i, float number);

/* A tensor with one element in place of each `run` numbers, where that divides the depth or is the
 * length. The second gives it zeroed data, or none after an error. */
ir_tensor columns_shape(const columns *c, ir_dtype dtype, int64_t run);
ir_tensor columns_allocate(const columns *c, ir_dtype dtype, int64_t run);
/* Such a tensor, with the axes of the value. */
ir_value columns_value(const columns *c, const ir_tensor *t);

#endif

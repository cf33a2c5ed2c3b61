/* Tensors whose shape and values are known: weights, inputs, results. */
#ifndef IR_TENSOR_H
#define IR_TENSOR_H

#include "ir/type.h"

/* One element: its bits as stored, extended with zeros. */
typedef uint64_t ir_bits;

/* Dense and row-major. `data` may lie in a mapped file, at any alignment. */
typedef struct ir_tensor {
    ir_dtype dtype;
    int rank;
    int64_t shape[IR_MAX_RANK];
    void *data;
} ir_tensor;

int64_t ir_tensor_count(const ir_tensor *t);
size_t ir_tensor_bytes(const ir_tensor *t);
ir_type ir_tensor_type(ir_context *cx, const ir_tensor *t);
/* A tensor of a type whose shape is static, with no data yet. */
ir_tensor ir_tensor_of_type(const ir_type *type);
/* Checks t's shape against the limits. Otherwise records an error at `origin`. */
bool ir_tensor_check(ir_context *cx, const ir_origin *origin, const ir_tensor *t);
/* Checks t's shape, and the limit on tables, then gives it zeroed data in the arena. */
bool ir_tensor_allocate(ir_context *cx, const ir_origin *origin, ir_tensor *t);

/* The same data as a real tensor: that of a complex one has a last axis of two parts. */
ir_tensor ir_tensor_parts(const ir_tensor *t);

/* Of a real tensor. */
ir_bits ir_tensor_get(const ir_tensor *t, int64_t i);
void ir_tensor_set(ir_tensor *t, int64_t i, ir_bits bits);
double ir_tensor_number(const ir_tensor *t, int64_t i);

/* These convert as IR_CONVERT does. */
ir_bits ir_bits_from_double(ir_dtype dtype, double value);
ir_bits ir_bits_from_int(ir_dtype dtype, int64_t value);
double ir_bits_to_double(ir_dtype dtype, ir_bits bits);
int64_t ir_bits_to_int(ir_dtype dtype, ir_bits bits);

#endif

/* Linear quantization: a real value is (code - zero point) * scale. Any zero point may be NULL. */
#ifndef FRONTEND_OPS_QUANTIZATION_H
#define FRONTEND_OPS_QUANTIZATION_H

#include "frontend/ops/formula.h"

typedef struct quantized {
    ir_value codes, scale, zero_point;
} quantized;

/* Three operands in a row. */
static inline quantized op_quantized_at(const op_call *c, int first)
{
    return (quantized){c->in[first], c->in[first + 1], c->in[first + 2]};
}

/* Two in a row, for a result that has no codes yet. */
static inline quantized op_result_at(const op_call *c, int first)
{
    return (quantized){NULL, c->in[first], c->in[first + 1]};
}

/* Gives the scale and the zero point the codes' shape. Each has one element for all the codes, or
 * else one for each place along `axis`, or where `block` is not 0, for each run of so many there.
 * Constant ones become bare views of an f32 and an i32 constant, which the passes rely on. */
quantized op_spread(op_call *c, quantized q, int64_t axis, int64_t block);
/* The real values of what has been spread. */
ir_value op_dequantize(op_call *c, quantized q);
/* The nearest code to a number of steps. It saturates. */
ir_value op_round_to(op_call *c, ir_value steps, ir_value zero_point, ir_dtype to);
/* As ONNX's DynamicQuantizeLinear. */
quantized op_quantize_dynamically(op_call *c, ir_value x);

/* The product in i32, and what one step of it is worth. A vector of scales or zero points goes by
 * the rows of a, and by the columns of b. */
ir_value op_integer_matmul(op_call *c, quantized a, quantized b);
ir_value op_product_scale(op_call *c, quantized a, quantized b);
/* The codes of sum * scale, under y's scale and zero point. */
ir_value op_requantize(op_call *c, ir_value sum, ir_value scale, quantized y, ir_dtype to);

ir_value op_quantize_linear(op_call *c);
ir_value op_dequantize_linear(op_call *c);

#endif

/* Quantize-dequantize patterns in integers: standard precision's rewrites of a quantized model. */
#ifndef PASSES_QUANTIZED_H
#define PASSES_QUANTIZED_H

#include "ir/graph.h"

/* `activations` is the dtype of bytes that the CPU's products take as their first operand. */
const ir_graph *run_in_integers(const ir_graph *g, ir_dtype activations);

#endif

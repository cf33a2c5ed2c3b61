/* The usual layers of networks, spelt in f32 primitives. Weights are seeded, and scaled so that a
 * layer's results are about as large as its operands. */
#ifndef TESTS_SUPPORT_LAYERS_H
#define TESTS_SUPPORT_LAYERS_H

#include "ir/builder.h"

typedef struct network {
    ir_context *cx;
    ir_builder *b;
    uint64_t state;
    int n_inputs;
} network;

/* The same along every axis after the first two. A stride, dilation or groups of 0 counts as 1. */
typedef struct window_layer {
    int size, stride, dilation;
    bool padded; /* so that only the stride shrinks an axis */
    int64_t filters, groups;
} window_layer;

ir_value layer_input(network *n, const ir_shape *shape);
/* Spread evenly over [-limit, limit]. */
ir_value layer_weights(network *n, const ir_shape *shape, double limit);
/* Weights that vary along one of x's axes. */
ir_value layer_vector(network *n, ir_value x, int axis);
ir_value layer_number(network *n, double value);

ir_value layer_relu(network *n, ir_value x);
ir_value layer_gelu(network *n, ir_value x);
ir_value layer_batch_norm(network *n, ir_value x);
ir_value layer_mean(network *n, ir_value x, unsigned axes);
ir_value layer_norm(network *n, ir_value x, unsigned axes);
ir_value layer_softmax(network *n, ir_value x, int axis);
ir_value layer_swap(network *n, ir_value x, int axis, int other);

/* With a bias. */
ir_value layer_dense(network *n, ir_value x, int64_t columns);
ir_value layer_conv(network *n, ir_value x, window_layer w);
ir_value layer_pool(network *n, ir_value x, ir_op combine, window_layer w);
/* Expands to `hidden` channels, filters each on its own, and projects back. */
ir_value layer_inverted(network *n, ir_value x, int64_t hidden, window_layer depthwise);
/* Operands are [.., length, depth]. */
ir_value layer_attention(network *n, ir_value q, ir_value k, ir_value v, bool causal);

#endif

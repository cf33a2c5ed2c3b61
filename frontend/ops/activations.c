/* Activation functions. Each keeps NaN, except where ONNX defines it by a comparison. */
#include "frontend/ops/derivatives.h"

#include <math.h>

/* It is flat at 0. Asking the result spares a gradient from keeping the operand. */
ir_value op_relu(op_call *c, ir_value x)
{
    ir_value y = with(c, IR_MAX, x, 0);
    return op_differentiate_as(c, y, where(c, with(c, IR_LE, y, 0), like(c, x, 0), x));
}

static ir_value relu(op_call *c)
{
    return op_relu(c, c->in[0]);
}

static ir_value sigmoid(op_call *c)
{
    return unary(c, IR_LOGISTIC, c->in[0]);
}

static ir_value hyperbolic_tangent(op_call *c)
{
    return unary(c, IR_TANH, c->in[0]);
}

/* At 0 it has the slope of `below`. */
ir_value op_if_negative(op_call *c, ir_value x, ir_value below)
{
    return op_differentiate_as(c, where(c, with(c, IR_LT, x, 0), below, x),
                               where(c, with(c, IR_LE, x, 0), below, x));
}

static ir_value if_negative(op_call *c, ir_value below)
{
    return op_if_negative(c, c->in[0], below);
}

static ir_value leaky_relu(op_call *c)
{
    return if_negative(c, scaled(c, c->in[0], op_float(c, "alpha", 0.01F)));
}

static ir_value prelu(op_call *c)
{
    return if_negative(c, mul(c, c->in[0], broadcast(c, c->in[1], c->in[0]->type.shape)));
}

static ir_value elu(op_call *c)
{
    return if_negative(c, scaled(c, unary(c, IR_EXPM1, c->in[0]), op_float(c, "alpha", 1)));
}

static ir_value selu(op_call *c)
{
    ir_value below = scaled(c, unary(c, IR_EXPM1, c->in[0]), op_float(c, "alpha", 1.67326319F));
    return scaled(c, if_negative(c, below), op_float(c, "gamma", 1.05070102F));
}

static ir_value celu(op_call *c)
{
    double alpha = op_float(c, "alpha", 1);
    return if_negative(c, scaled(c, unary(c, IR_EXPM1, with(c, IR_DIV, c->in[0], alpha)), alpha));
}

static ir_value thresholded_relu(op_call *c)
{
    ir_value x = c->in[0];
    return where(c, less(c, like(c, x, op_float(c, "alpha", 1)), x), x, like(c, x, 0));
}

static ir_value shrink(op_call *c)
{
    ir_value x = as_float(c, c->in[0]);
    double bias = op_float(c, "bias", 0), lambda = op_float(c, "lambd", 0.5);
    ir_value y = where(c, less(c, like(c, x, lambda), x), with(c, IR_SUB, x, bias), like(c, x, 0));
    y = where(c, with(c, IR_LT, x, -lambda), with(c, IR_ADD, x, bias), y);
    return convert(c, y, dtype(c->in[0]));
}

/* It is flat at both corners. */
ir_value op_ramp(op_call *c, ir_value x, double alpha, double beta)
{
    ir_value line = with(c, IR_ADD, scaled(c, x, alpha), beta), y = clamp(c, line, 0, 1);
    ir_value flat = binary(c, IR_OR, with(c, IR_EQ, y, 0), with(c, IR_EQ, y, 1));
    return op_differentiate_as(c, y, where(c, flat, like(c, x, 0), line));
}

static ir_value hard_sigmoid(op_call *c)
{
    return op_ramp(c, c->in[0], op_float(c, "alpha", 0.2F), op_float(c, "beta", 0.5));
}

static ir_value hard_swish(op_call *c)
{
    return mul(c, c->in[0], op_ramp(c, c->in[0], 1.0 / 6, 0.5));
}

static void softplus_tangent(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    *found = mul(c, *given, unary(c, IR_LOGISTIC, c->in[0]));
}

/* log(1 + e^x), in a form that cannot overflow. */
ir_value op_softplus(op_call *c, ir_value x)
{
    ir_value tail = unary(c, IR_EXP, unary(c, IR_NEG, unary(c, IR_ABS, x)));
    ir_value y = add(c, with(c, IR_MAX, x, 0), unary(c, IR_LOG1P, tail));
    return op_with_derivative(c, y, x, softplus_tangent);
}

static ir_value softplus(op_call *c)
{
    return op_softplus(c, c->in[0]);
}

static ir_value softsign(op_call *c)
{
    return divide(c, c->in[0], with(c, IR_ADD, unary(c, IR_ABS, c->in[0]), 1));
}

static ir_value mish(op_call *c)
{
    return mul(c, c->in[0], unary(c, IR_TANH, softplus(c)));
}

static ir_value swish(op_call *c)
{
    return mul(c, c->in[0], unary(c, IR_LOGISTIC, scaled(c, c->in[0], op_float(c, "alpha", 1))));
}

/* The normal distribution function plus x times its density. Taking erf at -x shares nothing with
 * the result, so that a gradient keeps only x: a second array costs more than a second erf. */
static void gelu_tangent(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    ir_value x = c->in[0], u = scaled(c, x, -M_SQRT1_2);
    ir_value bell = unary(c, IR_EXP, unary(c, IR_NEG, square(c, u)));
    ir_value twice =
        sub(c, like(c, x, 1), add(c, unary(c, IR_ERF, u), mul(c, scaled(c, u, M_2_SQRTPI), bell)));
    *found = mul(c, *given, scaled(c, twice, 0.5));
}

static ir_value gelu(op_call *c)
{
    ir_value x = c->in[0];
    if (OP_CHOICE(c, "approximate", "none", "tanh") == 0) {
        ir_value twice = with(c, IR_ADD, unary(c, IR_ERF, scaled(c, x, M_SQRT1_2)), 1);
        return op_with_derivative(c, mul(c, scaled(c, x, 0.5), twice), x, gelu_tangent);
    }
    /* (1 + tanh u) / 2 is logistic(2u), which does not cancel. */
    ir_value cubic = add(c, x, scaled(c, op_power(c, x, 3), 0.044715));
    return mul(c, x, unary(c, IR_LOGISTIC, scaled(c, cubic, M_2_SQRTPI * M_SQRT2)));
}

static ir_value swiglu(op_call *c)
{
    return mul(c, swish(c), c->in[1]);
}

static ir_value geglu(op_call *c)
{
    return mul(c, gelu(c), c->in[1]);
}

static ir_value dropout(op_call *c)
{
    float_list training = op_known_floats(c, 2);
    if (training.count > 0 && training.at[0] != 0) {
        float_list ratio = op_known_floats(c, 1);
        op_require(c, ratio.count == 1 && ratio.at[0] == 0,
                   "training mode draws random numbers; export the model for inference");
    }
    ir_value kept = ir_scalar(c->b, c->opset < 10 ? dtype(c->in[0]) : IR_BOOL, 1);
    c->out[1] = broadcast(c, kept, c->in[0]->type.shape);
    return c->in[0];
}

static const op_row rows[] = {
    {"Celu", "X", "alpha", 1, FLOATS, celu, 0},
    {"Dropout", "data ratio?# training_mode?#", "seed", 2, AS_GIVEN, dropout, 0},
    {"Elu", "X", "alpha", 1, FLOATS, elu, 0},
    {"GeGLU", "A B", "approximate", 1, FLOATS, geglu, 0},
    {"Gelu", "X", "approximate", 1, FLOATS, gelu, 0},
    {"HardSigmoid", "X", "alpha beta", 1, FLOATS, hard_sigmoid, 0},
    {"HardSwish", "X", "", 1, FLOATS, hard_swish, 0},
    {"LeakyRelu", "X", "alpha", 1, FLOATS, leaky_relu, 0},
    {"Mish", "X", "", 1, FLOATS, mish, 0},
    {"PRelu", "X slope", "", 1, NUMBERS, prelu, 0},
    {"Relu", "X", "", 1, NUMBERS, relu, 0},
    {"Selu", "X", "alpha gamma", 1, FLOATS, selu, 0},
    {"Shrink", "input", "bias lambd", 1, NUMBERS, shrink, 0},
    {"Sigmoid", "X", "", 1, FLOATS, sigmoid, 0},
    {"Softplus", "X", "", 1, FLOATS, softplus, 0},
    {"Softsign", "input", "", 1, FLOATS, softsign, 0},
    {"SwiGLU", "A B", "alpha", 1, FLOATS, swiglu, 0},
    {"Swish", "X", "alpha", 1, FLOATS, swish, 0},
    {"Tanh", "input", "", 1, FLOATS, hyperbolic_tangent, 0},
    {"ThresholdedRelu", "X", "alpha", 1, FLOATS, thresholded_relu, 0},
};

OP_FAMILY(op_activations, "Activations");

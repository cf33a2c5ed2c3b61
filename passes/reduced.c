/* The activations' side of a reduced product, which is quantized as the model runs. */
#include "passes/reduced.h"

#include "ir/pass_only.h"
#include "passes/rounding.h"
#include "passes/view.h"

#include <math.h>

enum {
    MAX_LENGTH = 1 << 15, /* beyond it, each number is left fewer than 8 bits */
    /* In multiply-adds of one element: quantizing a number, rescaling a sum, and a row's scale. */
    NUMBER_COST = 14,
    SUM_COST = 4,
    ROW_COST = 600,
    LEAST_WORK = 1 << 17, /* a smaller product does not repay the stages that it gains */
};
/* The least gain leaves every finite number 0, and only an infinite norm has it. */
#define LEAST_GAIN 0x1p-130
#define MOST_GAIN 0x1p126

bool gains_from_pairs(const contraction *c, const ir_cpu *cpu)
{
    ir_context *cx = ir_builder_context(c->b);
    dim depth = c->w->type.shape.at[c->w_depth];
    if (cpu->arch != IR_ARCH_X86_64 || is_grouped(c) || !dim_is_const(c->length) ||
        c->length->constant > MAX_LENGTH || depth->constant % 2)
        return false;
    double sums = dim_estimate(ir_shape_count(cx, &c->node->results->type.shape));
    double numbers = dim_estimate(ir_shape_count(cx, &c->x->type.shape));
    double work = sums * (double)c->length->constant;
    double rows = numbers / (double)depth->constant;
    return work >= LEAST_WORK &&
           work / 2 > numbers * NUMBER_COST + sums * SUM_COST + rows * ROW_COST;
}

/* Rounding may move each number by up to 2, and so a norm by twice the root of the length. */
double column_limit(const contraction *c)
{
    double slack = 2 * sqrt((double)c->length->constant);
    return INT32_MAX / (INT16_MAX + slack) - slack;
}

static ir_value f64(ir_builder *b, double value)
{
    return ir_scalar(b, IR_F64, value);
}

/* Whether each sum reads one position of x. If so, x is left with just those that are read. */
static bool take_points(contraction *c, ir_node *node)
{
    ir_window *window = &node->attrs.window;
    if (c->length != c->w->type.shape.at[c->w_depth])
        return false;
    for (int axis = 2; node->op == IR_CONV && axis < c->x->type.shape.rank; axis++) {
        c->x = ir_slice_axis(c->b, c->x, axis, dim_const(c->length->cx, 0), window->stride[axis],
                             node->results->type.shape.at[axis]);
        window->stride[axis] = 1;
    }
    return true;
}

ir_value multiply_in_pairs(const contraction *given, ir_value words, ir_value column_scales)
{
    ir_builder *b = given->b;
    ir_node node = *given->node;
    contraction c = *given;
    c.node = &node;
    bool pointwise = take_points(&c, &node);
    /* In f64, no square overflows or vanishes. */
    ir_value wide = ir_convert(b, c.x, IR_F64), poison = NULL;
    ir_value squares = ir_reduce(b, IR_ADD, ir_mul(b, wide, wide), 1U << c.x_depth);
    if (!pointwise) {
        /* Windows overlap, so an image has one scale, and what is not finite must not set that. */
        squares = ir_reduce_window(b, IR_ADD, squares, &node.attrs.window);
        poison = ir_convert(b, ir_sub(b, squares, squares), IR_F32);
        squares = ir_select(b, ir_binary(b, IR_LT, squares, f64(b, INFINITY)), squares, f64(b, 0));
        squares = ir_reduce(b, IR_MAX, squares, c.x_axes);
    }
    ir_value gain = ir_div(b, f64(b, INT16_MAX), ir_unary(b, IR_SQRT, squares));
    gain = ir_binary(b, IR_MIN, f64(b, MOST_GAIN), ir_binary(b, IR_MAX, f64(b, LEAST_GAIN), gain));
    gain = ir_convert(b, gain, IR_F32);
    ir_value halves = round_within(b, ir_mul(b, c.x, gain), ir_scalar(b, IR_F32, -INT16_MAX),
                                   ir_scalar(b, IR_F32, INT16_MAX));
    ir_value sums =
        contract(&c, ir_join(b, ir_convert(b, halves, IR_I16), c.x_depth), words, IR_MUL_PAIRS);
    ir_value step = ir_div(b, ir_scalar(b, IR_F32, 1), gain);
    ir_value y = ir_mul(b, ir_convert(b, sums, IR_F32), over_columns(&c, column_scales));
    return ir_mul(b, y, poison ? ir_add(b, step, poison) : step);
}

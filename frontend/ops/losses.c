/* Classification losses, over scores of [N, classes, ..]. */
#include "frontend/ops/formula.h"

enum { MEAN, SUM, NONE };

static ir_value likelihood_loss(op_call *c, ir_value log_p)
{
    ir_value target = convert(c, op_ranked(c, 1, rank(log_p) - 1, rank(log_p) - 1), IR_I64);
    ir_value ignored = ir_scalar(c->b, IR_BOOL, 0), zero = like(c, log_p, 0);
    if (op_attr(c, "ignore_index"))
        ignored =
            equal(c, target, ir_scalar_bits(c->b, IR_I64, (ir_bits)op_int(c, "ignore_index", 0)));
    target = where(c, ignored, like(c, target, 0), target);
    ir_value chosen =
        op_squeeze(c, op_take_elements(c, log_p, 1, op_unsqueeze(c, target, 1)), 1U << 1);
    ir_value weight = c->in[2] ? op_take(c, op_ranked(c, 2, 1, 1), 0, target) : like(c, log_p, 1);
    ir_value loss = where(c, ignored, zero, unary(c, IR_NEG, mul(c, chosen, weight)));

    int reduction = OP_CHOICE(c, "reduction", "mean", "sum", "none");
    if (reduction == NONE)
        return loss;
    unsigned all = axes_from(loss, 0);
    weight = broadcast(c, where(c, ignored, zero, weight), loss->type.shape);
    loss = reduce(c, IR_ADD, loss, all);
    return op_squeeze(c, reduction == SUM ? loss : divide(c, loss, reduce(c, IR_ADD, weight, all)),
                      all);
}

static ir_value negative_log_likelihood(op_call *c)
{
    return likelihood_loss(c, op_ranked(c, 0, 2, IR_MAX_RANK));
}

static ir_value cross_entropy(op_call *c)
{
    c->out[1] = op_log_softmax(c, op_ranked(c, 0, 2, IR_MAX_RANK), 1U << 1);
    return likelihood_loss(c, c->out[1]);
}

static const op_row rows[] = {
    {"NegativeLogLikelihoodLoss", "input target# weight?", "ignore_index reduction", 1, FLOATS,
     negative_log_likelihood, 0},
    {"SoftmaxCrossEntropyLoss", "scores labels# weights?", "ignore_index reduction", 2, FLOATS,
     cross_entropy, 0},
};

OP_FAMILY(op_losses, "Losses");

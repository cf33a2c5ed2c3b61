/* The operators of ai.onnx.ml that scikit-learn's scalers and linear models export to. */
#include "frontend/ops/formula.h"

static ir_value features(op_call *c, int most_axes)
{
    return convert(c, op_ranked(c, 0, 1, most_axes), IR_F32);
}

/* NULL where the attribute is absent or empty. */
static ir_value numbers(op_call *c, const char *name)
{
    if (op_floats(c, name).count == 0)
        return NULL;
    return op_along(c, op_attr_value(c, op_attr(c, name), IR_F32), 0, 1);
}

static ir_value per_feature(op_call *c, ir_op op, ir_value x, const char *name)
{
    ir_value v = numbers(c, name);
    return v ? binary(c, op, x, broadcast(c, convert(c, v, dtype(x)), x->type.shape)) : x;
}

/* Doubles keep their digits until the offset has been taken off. */
static ir_value scaler(op_call *c)
{
    ir_value x = dtype(c->in[0]) == IR_F64 ? c->in[0] : features(c, IR_MAX_RANK);
    return convert(c, per_feature(c, IR_MUL, per_feature(c, IR_SUB, x, "offset"), "scale"), IR_F32);
}

static ir_value binarizer(op_call *c)
{
    ir_value x = as_float(c, c->in[0]);
    return convert(c, less(c, like(c, x, op_float(c, "threshold", 0)), x), dtype(c->in[0]));
}

static ir_value as_rows(op_call *c, ir_value x)
{
    return rank(x) == 1 ? op_unsqueeze(c, x, 0) : x;
}

static ir_value extract_features(op_call *c)
{
    ir_value x = as_rows(c, op_ranked(c, 0, 1, IR_MAX_RANK));
    return op_take(c, x, rank(x) - 1, op_along(c, c->in[1], 0, 1));
}

static ir_value normalizer(op_call *c)
{
    enum { MAX_NORM, L1, L2 };
    ir_value x = features(c, 2);
    unsigned last = 1U << (rank(x) - 1);
    int norm = OP_CHOICE(c, "norm", "MAX", "L1", "L2");
    ir_value size = norm == MAX_NORM ? reduce(c, IR_MAX, x, last)
                    : norm == L1     ? reduce(c, IR_ADD, unary(c, IR_ABS, x), last)
                                     : unary(c, IR_SQRT, reduce(c, IR_ADD, square(c, x), last));
    return divide(c, x, where(c, with(c, IR_EQ, size, 0), like(c, x, 1), size));
}

/* [example, target] */
static ir_value linear_scores(op_call *c)
{
    ir_value x = as_rows(c, features(c, 2)), w = numbers(c, "coefficients");
    op_require(c, w, "attribute 'coefficients' is empty");
    dim targets = fixed(c, extent(w, 0)->constant / MAX(op_fixed(c, extent(x, 1)), 1));
    w = op_move_axis(c, reshape(c, w, SHAPE(targets, extent(x, 1))), 0, 1);
    return per_feature(c, IR_ADD, dot(c, x, w), "intercepts");
}

static ir_value post_transform(op_call *c, ir_value scores)
{
    enum { NONE, LOGISTIC, SOFTMAX };
    switch (OP_CHOICE(c, "post_transform", "NONE", "LOGISTIC", "SOFTMAX")) {
    case LOGISTIC: return unary(c, IR_LOGISTIC, scores);
    case SOFTMAX: return op_softmax(c, scores, 1U << 1);
    default: return scores;
    }
}

static ir_value linear_regressor(op_call *c)
{
    ir_value scores = linear_scores(c);
    require_eq(c, extent(scores, 1), fixed(c, op_positive(c, "targets", 1)),
               "each target needs one row of coefficients");
    return post_transform(c, scores);
}

/* 'multi_class' only records how the model was trained. */
static ir_value linear_classifier(op_call *c)
{
    op_require(c, !op_attr(c, "classlabels_strings"),
               "labels that are strings are not supported; train on integer labels");
    op_flag(c, "multi_class", false);
    int classes = op_ints(c, "classlabels_ints").count;
    op_require(c, classes > 1, "attribute 'classlabels_ints' needs two labels or more");
    ir_value scores = linear_scores(c);
    if (classes == 2 && dim_is(extent(scores, 1), 1))
        scores = concat(c, 2, ((ir_value[]){unary(c, IR_NEG, scores), scores}), 1);
    require_eq(c, extent(scores, 1), fixed(c, classes), "each class needs one row of coefficients");
    c->out[1] = post_transform(c, scores);
    ir_value best = op_squeeze(c, op_first_extreme(c, IR_MAX, scores, 1), 1U << 1);
    return op_take(c, op_attr_value(c, op_attr(c, "classlabels_ints"), IR_I64), 0, best);
}

#define ML "ai.onnx.ml::"

static const op_row rows[] = {
    {ML "ArrayFeatureExtractor", "X Y#", "", 1, AS_GIVEN, extract_features, 0},
    {ML "Binarizer", "X", "threshold", 1, NUMBERS, binarizer, 0},
    {ML "LinearClassifier", "X",
     "classlabels_ints classlabels_strings coefficients! intercepts multi_class post_transform", 2,
     AS_GIVEN, linear_classifier, 0},
    {ML "LinearRegressor", "X", "coefficients! intercepts post_transform targets", 1, AS_GIVEN,
     linear_regressor, 0},
    {ML "Normalizer", "X", "norm", 1, AS_GIVEN, normalizer, 0},
    {ML "Scaler", "X", "offset scale", 1, AS_GIVEN, scaler, 0},
};

OP_FAMILY(op_ml, "Classical machine learning");

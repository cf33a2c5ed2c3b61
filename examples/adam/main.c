/* Trains a classifier of three spirals with Adam. One compiled call is a whole step: the loss, its
 * gradient and the update. The parameters and their moments are state, and never leave the context
 * until training is over. */
#include <tgcc/function.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FEATURES = 2, HIDDEN = 32, CLASSES = 3, BATCH = 64, STEPS = 1500, TESTS = 1000 };
static const double RATE = 0.01, BETA1 = 0.9, BETA2 = 0.999, EPSILON = 1e-8;

enum { W1, B1, W2, B2, W3, B3, PARAMETERS };
static struct parameter {
    const char *name;
    int rows, columns;
    float values[HIDDEN * HIDDEN];
} parameters[PARAMETERS] = {
    {"w1", FEATURES, HIDDEN, {0}}, {"b1", 1, HIDDEN, {0}},       {"w2", HIDDEN, HIDDEN, {0}},
    {"b2", 1, HIDDEN, {0}},        {"w3", HIDDEN, CLASSES, {0}}, {"b3", 1, CLASSES, {0}},
};

/* In [0, 1), and the same on every machine. */
static float uniform(void)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (float)(state >> 8) / (1 << 24);
}

static void draw_points(int count, float points[][FEATURES], int64_t *labels)
{
    for (int i = 0; i < count; i++) {
        labels[i] = (int64_t)(uniform() * CLASSES);
        float radius = 0.1F + uniform();
        float angle = 4 * radius + 6.2832F * (float)labels[i] / CLASSES + uniform();
        points[i][0] = radius * cosf(angle);
        points[i][1] = radius * sinf(angle);
    }
}

static const char *shape_of(tg_builder *b, const struct parameter *p)
{
    return tg_format(b, "%d, %d", p->rows, p->columns);
}

static tg_value points_input(tg_builder *b)
{
    return tg_input(b, "points", TG_F32, tg_format(b, "batch, %d", FEATURES));
}

static tg_value logits(tg_builder *b, tg_value x, const tg_value *p)
{
    x = tg_tanh(b, tg_add(b, tg_matmul(b, x, p[W1]), p[B1]));
    x = tg_tanh(b, tg_add(b, tg_matmul(b, x, p[W2]), p[B2]));
    return tg_add(b, tg_matmul(b, x, p[W3]), p[B3]);
}

/* A running mean of x, corrected for having started at zero. */
static tg_value moment(tg_builder *b, const char *name, const char *shape, tg_value x, double beta,
                       tg_value step)
{
    tg_value mean = tg_variable(b, name, TG_F32, shape, NULL);
    tg_value next = tg_add(b, tg_scale(b, mean, beta), tg_scale(b, x, 1 - beta));
    tg_assign(b, mean, next);
    return tg_div(b, next, tg_sub(b, tg_number(b, 1), tg_pow(b, tg_number(b, beta), step)));
}

static tg_value adam(tg_builder *b, const struct parameter *p, tg_value gradient, tg_value step)
{
    const char *shape = shape_of(b, p);
    tg_value m = moment(b, tg_format(b, "%s.m", p->name), shape, gradient, BETA1, step);
    tg_value v =
        moment(b, tg_format(b, "%s.v", p->name), shape, tg_square(b, gradient), BETA2, step);
    return tg_div(b, tg_scale(b, m, RATE), tg_shift(b, tg_sqrt(b, v), EPSILON));
}

/* (points, labels) -> loss */
static tg_function *make_trainer(void)
{
    tg_builder *b = tg_builder_create();
    tg_value points = points_input(b), labels = tg_input(b, "labels", TG_I64, "batch");
    tg_value p[PARAMETERS], gradients[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++)
        p[i] = tg_variable(b, parameters[i].name, TG_F32, shape_of(b, &parameters[i]),
                           parameters[i].values);
    tg_value loss = tg_binary(b, "SoftmaxCrossEntropyLoss", logits(b, points, p), labels);
    tg_output(b, "loss", loss);

    tg_value taken = tg_variable(b, "steps", TG_F32, "", NULL), step = tg_shift(b, taken, 1);
    tg_assign(b, taken, step);
    tg_grads(b, loss, PARAMETERS, p, gradients);
    for (int i = 0; i < PARAMETERS; i++)
        tg_assign(b, p[i], tg_sub(b, p[i], adam(b, &parameters[i], gradients[i], step)));
    return tg_function_build(b, NULL, NULL);
}

/* points -> classes, with the parameters as constants. */
static tg_function *make_classifier(void)
{
    tg_builder *b = tg_builder_create();
    tg_value points = points_input(b), p[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++)
        p[i] = tg_constant(b, parameters[i].name, TG_F32, shape_of(b, &parameters[i]),
                           parameters[i].values);
    tg_value best = tg_set_int(b, tg_unary(b, "ArgMax", logits(b, points, p)), "axis", 1);
    tg_output(b, "classes", tg_index(b, best, 1, 0));
    return tg_function_build(b, NULL, NULL);
}

static void check(const tg_function *f, tg_status status)
{
    if (status != TG_OK) {
        fprintf(stderr, "%s\n", tg_function_error(f));
        exit(EXIT_FAILURE);
    }
}

static void train(void)
{
    tg_function *trainer = make_trainer();
    for (int step = 0; step <= STEPS; step++) {
        float points[BATCH][FEATURES], loss = 0;
        int64_t labels[BATCH];
        draw_points(BATCH, points, labels);
        check(trainer, TG_CALL(trainer, TG_MATRIX(points), TG_VECTOR(labels), TG_SCALAR(loss)));
        if (step % (STEPS / 5) == 0)
            printf("step %4d  loss %.4f\n", step, loss);
    }
    for (struct parameter *p = parameters; p < parameters + PARAMETERS; p++)
        check(trainer,
              tg_function_read(trainer, p->name, TG_ARRAY(p->values, p->rows, p->columns)));
    tg_function_destroy(trainer);
}

static double accuracy(void)
{
    static float points[TESTS][FEATURES];
    static int64_t labels[TESTS], classes[TESTS];
    draw_points(TESTS, points, labels);
    tg_function *classifier = make_classifier();
    check(classifier, TG_CALL(classifier, TG_MATRIX(points), TG_VECTOR(classes)));
    tg_function_destroy(classifier);
    int right = 0;
    for (int i = 0; i < TESTS; i++)
        right += classes[i] == labels[i];
    return (double)right / TESTS;
}

int main(void)
{
    for (int w = W1; w < PARAMETERS; w += W2 - W1)
        for (int i = 0; i < parameters[w].rows * parameters[w].columns; i++)
            parameters[w].values[i] = (2 * uniform() - 1) * sqrtf(3.0F / (float)parameters[w].rows);
    double before = accuracy();
    train();
    double after = accuracy();
    printf("accuracy on new points: %.1f%% before, %.1f%% after\n", 100 * before, 100 * after);
    return before < 0.6 && after >= 0.99 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Tracks a point in the plane with a Kalman filter. The estimate and its covariance are state, so
 * one call takes a measured position and gives a better one. */
#include <tgcc/function.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 5000 };
/* The time of a step, and the standard deviations of the acceleration and of a measurement. */
#define DT 0.1
#define PUSH 0.5
#define NOISE 2.0

/* The state is (x, y, vx, vy). F is a step without acceleration, and G what acceleration adds. */
static const double F[4][4] = {{1, 0, DT, 0}, {0, 1, 0, DT}, {0, 0, 1, 0}, {0, 0, 0, 1}};
static const double G[4][2] = {{DT * DT / 2, 0}, {0, DT *DT / 2}, {DT, 0}, {0, DT}};
static const double H[2][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}};
static const double VAGUE[4][4] = {{100, 0, 0, 0}, {0, 100, 0, 0}, {0, 0, 100, 0}, {0, 0, 0, 100}};

/* a p a' */
static tg_value sandwich(tg_builder *b, tg_value a, tg_value p)
{
    return tg_matmul(b, tg_matmul(b, a, p), tg_matrix_transpose(b, a));
}

/* measured -> position */
static tg_function *make_filter(void)
{
    tg_builder *b = tg_builder_create();
    tg_value z = tg_input(b, "measured", TG_F64, "2");
    tg_value estimate = tg_variable(b, "estimate", TG_F64, "4", NULL);
    tg_value covariance = tg_variable(b, "covariance", TG_F64, "4, 4", VAGUE);
    tg_value f = tg_constant(b, "F", TG_F64, "4, 4", F), h = tg_constant(b, "H", TG_F64, "2, 4", H);
    tg_value g = tg_constant(b, "G", TG_F64, "4, 2", G);
    tg_value q = sandwich(b, g, tg_scale(b, tg_eye(b, TG_F64, 2), PUSH * PUSH));
    tg_value r = tg_scale(b, tg_eye(b, TG_F64, 2), NOISE * NOISE);

    /* Predict. */
    tg_value x = tg_matmul(b, f, estimate), p = tg_add(b, sandwich(b, f, covariance), q);

    /* The gain is p h' / s, and s = l l' is positive definite. */
    tg_value l = tg_cholesky(b, tg_add(b, sandwich(b, h, p), r));
    tg_value half = tg_triangular_solve(b, l, tg_matmul(b, h, p), 0);
    tg_value gain = tg_matrix_transpose(b, tg_triangular_solve(b, l, half, 1));

    /* Correct. Joseph's form keeps the covariance positive under rounding. */
    x = tg_add(b, x, tg_matmul(b, gain, tg_sub(b, z, tg_matmul(b, h, x))));
    tg_value rest = tg_sub(b, tg_eye(b, TG_F64, 4), tg_matmul(b, gain, h));
    tg_assign(b, estimate, x);
    tg_assign(b, covariance, tg_add(b, sandwich(b, rest, p), sandwich(b, gain, r)));
    tg_output(b, "position", tg_slice(b, x, 0, 0, 2));
    return tg_function_build(b, NULL, NULL);
}

/* Close to a standard normal, and the same on every machine. */
static double normal(void)
{
    static uint32_t state = 1;
    double sum = -6;
    for (int i = 0; i < 12; i++) {
        state = state * 1664525 + 1013904223;
        sum += state / 4294967296.0;
    }
    return sum;
}

/* What the variance of a position settles at, in closed form from Kalata's tracking index. */
static double steady_variance(void)
{
    double index = PUSH * DT * DT / NOISE;
    double root = (4 + index - sqrt(8 * index + index * index)) / 4;
    return (1 - root * root) * NOISE * NOISE;
}

static void check(const tg_function *f, tg_status status)
{
    if (status != TG_OK) {
        fprintf(stderr, "%s\n", tg_function_error(f));
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    tg_function *filter = make_filter();
    double truth[2] = {0, 0}, velocity[2] = {1, -1}, raw = 0, filtered = 0;
    for (int step = 0; step < STEPS; step++) {
        double measured[2], position[2];
        for (int i = 0; i < 2; i++) {
            double acceleration = PUSH * normal();
            truth[i] += velocity[i] * DT + acceleration * DT * DT / 2;
            velocity[i] += acceleration * DT;
            measured[i] = truth[i] + NOISE * normal();
        }
        check(filter, TG_CALL(filter, TG_VECTOR(measured), TG_VECTOR(position)));
        for (int i = 0; i < 2; i++) {
            raw += pow(measured[i] - truth[i], 2) / (2 * STEPS);
            filtered += pow(position[i] - truth[i], 2) / (2 * STEPS);
        }
    }
    double covariance[4][4];
    check(filter, tg_function_read(filter, "covariance", TG_MATRIX(covariance)));
    tg_function_destroy(filter);

    double theory = steady_variance();
    printf("mean squared error: %.3f measured, %.3f filtered\n", raw, filtered);
    printf("variance of the position: %.12f by the filter, %.12f in theory\n", covariance[0][0],
           theory);
    bool right = fabs(covariance[0][0] / theory - 1) < 1e-10 && fabs(filtered / theory - 1) < 0.25;
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

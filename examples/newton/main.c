/* Finds the soap film between two rings by Newton's method. Each step solves H d = g by conjugate
 * gradients inside the graph, with Hessian-vector products, so no Hessian is ever formed. The exact
 * answer is the catenoid, whose radius is cosh(x). */
#include <tgcc/function.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_POINTS = 127, MOST_STEPS = 8, MOST_ITERATIONS = 1000 };
/* The rings stand at -END and END. */
#define END 0.5

/* (radii, spacing) -> the area of the film, over pi. It serves any number of inner points. */
static tg_model *make_area(void)
{
    tg_builder *b = tg_builder_create();
    tg_value inner = tg_input(b, "radii", TG_F64, "n"), h = tg_input(b, "spacing", TG_F64, "");
    tg_value ring = tg_full(b, TG_F64, "1", cosh(END));
    tg_value radii = tg_concat(b, 3, (tg_value[]){ring, inner, ring}, 0);
    tg_value left = tg_slice(b, radii, 0, 0, -1), right = tg_slice(b, radii, 0, 1, TG_END);
    tg_value slant = tg_sqrt(b, tg_add(b, tg_square(b, h), tg_square(b, tg_sub(b, right, left))));
    tg_output(b, "area", tg_dot(b, tg_add(b, left, right), slant));
    tg_model *area = NULL;
    if (tg_builder_finish(b, &area) != TG_OK)
        fprintf(stderr, "%s\n", tg_builder_error(b));
    tg_builder_destroy(b);
    return area;
}

static tg_value hessian_times(tg_builder *b, const tg_model *area, tg_value x, tg_value h,
                              tg_value v)
{
    /* A derivative is taken at a value of its own body. */
    tg_value at = tg_unary(b, "Identity", x);
    return tg_hvp(b, tg_call(b, area, 2, (tg_value[]){at, h}), at, v);
}

/* The d for which H d = g. The loop carries it, the residual r, and the direction p. */
static tg_value solve(tg_builder *b, const tg_model *area, tg_value x, tg_value h, tg_value g)
{
    tg_value enough = tg_scale(b, tg_dot(b, g, g), 1e-20);
    tg_body_begin(b);
    tg_body_parameter(b); /* the trip number */
    tg_body_parameter(b); /* the condition */
    tg_value d = tg_body_parameter(b), r = tg_body_parameter(b), p = tg_body_parameter(b);
    tg_value hp = hessian_times(b, area, x, h, p), before = tg_dot(b, r, r);
    tg_value length = tg_div(b, before, tg_dot(b, p, hp));
    d = tg_add(b, d, tg_mul(b, length, p));
    r = tg_sub(b, r, tg_mul(b, length, hp));
    tg_value after = tg_dot(b, r, r);
    p = tg_add(b, r, tg_mul(b, tg_div(b, after, before), p));
    tg_body body = tg_body_end(b, 4, (tg_value[]){tg_greater(b, after, enough), d, r, p});

    tg_value start[] = {tg_scale(b, g, 0), g, g};
    return tg_loop(b, tg_number(b, MOST_ITERATIONS), tg_greater(b, enough, tg_number(b, 0)), 3,
                   start, body);
}

/* (radii, spacing) -> (better radii, the norm of the gradient at the old ones) */
static tg_function *make_step(const tg_model *area)
{
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "radii", TG_F64, "n"), h = tg_input(b, "spacing", TG_F64, "");
    tg_value g = tg_grad(b, tg_call(b, area, 2, (tg_value[]){x, h}), x);
    tg_output(b, "better", tg_sub(b, x, solve(b, area, x, h, g)));
    tg_output(b, "slope", tg_sqrt(b, tg_dot(b, g, g)));
    return tg_function_build(b, NULL, NULL);
}

/* The largest distance from the catenoid, or infinity if the steps do not converge. */
static double relax(tg_function *step, int n)
{
    double radii[MOST_POINTS], better[MOST_POINTS], h = 2 * END / (n + 1), slope = INFINITY;
    for (int i = 0; i < n; i++)
        radii[i] = cosh(END);
    printf("%3d points, gradient:", n);
    for (int taken = 0; slope > 1e-11; taken++) {
        if (taken == MOST_STEPS)
            return INFINITY;
        if (TG_CALL(step, TG_ARRAY(radii, n), TG_SCALAR(h), TG_ARRAY(better, n),
                    TG_SCALAR(slope))) {
            fprintf(stderr, "%s\n", tg_function_error(step));
            return INFINITY;
        }
        printf(" %.0e", slope);
        for (int i = 0; i < n; i++)
            radii[i] = better[i];
    }
    double error = isnan(slope) ? INFINITY : 0;
    for (int i = 0; i < n; i++)
        error = fmax(error, fabs(radii[i] - cosh(-END + (i + 1) * h)));
    printf("; off the catenoid by %.2e\n", error);
    return error;
}

int main(void)
{
    tg_model *area = make_area();
    tg_function *step = make_step(area);
    tg_model_destroy(area);
    double coarse = relax(step, 31), fine = relax(step, MOST_POINTS);
    tg_function_destroy(step);
    /* The rule for the area is of second order, so a quarter of the spacing gains 16 times. */
    bool right = fine < 1e-5 && fabs(coarse / fine - 16) < 0.1;
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

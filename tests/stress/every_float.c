/* every_float STEP Y...: the worst error of a compiled elementary function over the f32 values of
 * x, for each variant of the object that this CPU runs. It takes every STEP-th block of consecutive
 * values. The Ys take turns as the other operand.
 *
 * The model takes BLOCK values of x and y. REFERENCE is the function in f64, as an expression in x
 * and y. On x86-64 the C compiler makes it a call of SLEEF's vector libm, and 2^32 inputs a matter
 * of seconds. */
#include "tests/stress/any_model.h"

#include <float.h>
#include <math.h>

#ifdef __x86_64__
__attribute__((simd("notinbranch"), const)) double exp(double), expm1(double), log(double),
    log1p(double), tanh(double), erf(double), sin(double), cos(double), atan(double),
    pow(double, double);
#endif

enum { MAX_VARIANTS = 8 };

static inline uint32_t bits_of(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The bits of the error in ulp. A NaN, an infinity and the sign must be just right. It is all
 * masks and integers, so that the loop round it vectorizes. */
static inline uint32_t error_bits(float got, double exact)
{
    const uint32_t infinity = bits_of(INFINITY), sign = bits_of(-0.0F);
    const uint64_t least_normal = (uint64_t)(DBL_MAX_EXP + FLT_MIN_EXP - 2) << (DBL_MANT_DIG - 1);
    uint64_t exponent;
    memcpy(&exponent, &exact, sizeof exponent);
    exponent &= (uint64_t)(2 * DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1);
    exponent = exponent < least_normal ? least_normal : exponent;
    double binade;
    memcpy(&binade, &exponent, sizeof binade);
    uint32_t error = bits_of((float)(fabs(got - exact) / binade) / FLT_EPSILON);

    uint32_t a = bits_of(got), b = bits_of((float)exact);
    uint32_t a_size = a & ~sign, b_size = b & ~sign;
    uint32_t special = -(uint32_t)((a_size >= infinity) | (b_size >= infinity) | ((a ^ b) >= sign));
    uint32_t same = -(uint32_t)((a == b) | ((a_size > infinity) & (b_size > infinity)));
    return (error & ~special) | (infinity & special & ~same);
}

typedef struct variant {
    tg_context *context;
    float error, x, y; /* the worst, and where */
    float largest;     /* of the results' sizes */
} variant;

static float xs[BLOCK], ys[BLOCK], results[BLOCK];
static double exact[BLOCK];

/* Sizes are compared by their bits, since a maximum of integers vectorizes. */
static void try_block(variant *v)
{
    EXPECT(model_info.run(v->context, NULL, (void *[]){xs, ys, results}) == TG_OK);
    uint32_t error = 0, largest = 0;
    for (int i = 0; i < BLOCK; i++) {
        uint32_t own = error_bits(results[i], exact[i]);
        uint32_t size = bits_of(fabsf(results[i]));
        size &= -(uint32_t)(size <= bits_of(INFINITY));
        error = own > error ? own : error;
        largest = size > largest ? size : largest;
    }
    v->largest = fmaxf(v->largest, float_of(largest));
    if (float_of(error) <= v->error)
        return;
    int i = 0;
    while (error_bits(results[i], exact[i]) != error)
        i++;
    *v = (variant){v->context, float_of(error), xs[i], ys[i], v->largest};
}

static void prepare_block(uint32_t first)
{
    for (int i = 0; i < BLOCK; i++) {
        xs[i] = float_of(first + (uint32_t)i);
        double x = xs[i], y = ys[i];
        (void)y;
        exact[i] = REFERENCE;
    }
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 3 && model_info.n_variants <= MAX_VARIANTS);
    uint64_t step = strtoull(argv[1], NULL, 10);
    for (int i = 0; i < BLOCK; i++)
        ys[i] = strtof(argv[2 + i % (argc - 2)], NULL);
    variant variants[MAX_VARIANTS] = {0}, *end = variants;
    for (int i = 0; i < model_info.n_variants; i++) {
        uint64_t needs = model_info.variants[i].needs;
        tg_context_options options = {.threads = 1, .without = ~needs};
        if (!(needs & ~tg_cpu_features()))
            EXPECT(tg_context_create_with(&model_info, &options, &end++->context) == TG_OK);
    }
    for (uint64_t first = 0; first <= UINT32_MAX; first += step * BLOCK) {
        prepare_block((uint32_t)first);
        for (variant *v = variants; v < end; v++)
            try_block(v);
    }
    for (variant *v = variants; v < end; v++)
        printf("%s %.6g %.9g %a %a\n", model_info.variants[tg_context_variant(v->context)].cpu,
               v->error, v->largest, v->x, v->y);
    return 0;
}

/* The interpreter on small graphs whose answers were worked out from the definitions. */
#include "ir/builder.h"
#include "ir/interpret.h"

#include <math.h>
#include <string.h>

#include <cmocka.h>

enum { MAX_INPUTS = 4 };

#define VALUES(...) (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__}))
#define SHAPE(...) shape_of(f, VALUES(__VA_ARGS__))

/* Data goes in through inputs, where the builder cannot fold it. */
typedef struct fixture {
    ir_context cx;
    ir_builder *b;
    ir_tensor inputs[MAX_INPUTS];
    int n_inputs;
    int64_t symbol;
    ir_arithmetic arithmetic;
    ir_tensor output;
} fixture;

static ir_shape *shape_of(fixture *f, const double *extents, int rank)
{
    ir_shape *shape = NEW(&f->cx.arena, ir_shape);
    shape->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        shape->at[axis] = dim_const(&f->cx, (int64_t)extents[axis]);
    return shape;
}

/* The values repeat to fill the shape, and lie at an odd address, as they may in a mapped file. */
static ir_value input(fixture *f, ir_dtype dtype, const ir_shape *shape, const double *values,
                      int n)
{
    ir_tensor *t = &f->inputs[f->n_inputs++];
    *t = (ir_tensor){.dtype = dtype, .rank = shape->rank};
    for (int axis = 0; axis < t->rank; axis++)
        t->shape[axis] = dim_evaluate(shape->at[axis], &f->symbol);
    t->data = (char *)arena_alloc(&f->cx.arena, ir_tensor_bytes(t) + 1) + 1;
    for (int64_t i = 0; i < ir_tensor_count(t); i++)
        ir_tensor_set(t, i, ir_bits_from_double(dtype, values[i % n]));
    return ir_input(f->b, arena_printf(&f->cx.arena, "x%d", f->n_inputs),
                    &(ir_type){dtype, *shape});
}

static ir_value counting(fixture *f, ir_dtype dtype, const ir_shape *shape)
{
    return input(f, dtype, shape, VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
}

static bool run(fixture *f, ir_value y)
{
    ir_output(f->b, "y", y);
    const ir_graph *g = ir_finish(f->b);
    if (!g)
        fail_msg("%s", ir_error_text(&f->cx, &f->cx.errors.at[0]));
    bool ok = ir_interpret(g, f->arithmetic, &f->symbol, f->inputs, &f->output);
    f->b = ir_builder_create(&f->cx);
    f->n_inputs = 0;
    return ok;
}

static void expect(fixture *f, ir_value y, const double *want, int n)
{
    assert_true(run(f, y));
    assert_int_equal(ir_tensor_count(&f->output), n);
    for (int i = 0; i < n; i++) {
        double got = ir_tensor_number(&f->output, i);
        if (got != want[i])
            fail_msg("element %d is %a, not %a", i, got, want[i]);
    }
}

static void expect_error(fixture *f, ir_value y, const char *text)
{
    assert_false(run(f, y));
    assert_non_null(strstr(f->cx.errors.at[0].message, text));
}

static void views(fixture *f)
{
    ir_value x = counting(f, IR_I16, SHAPE(2, 1, 3));
    expect(f, ir_transpose(f->b, x, (int[]){2, 0, 1}), VALUES(1, 4, 2, 5, 3, 6));
    x = counting(f, IR_F32, SHAPE(2, 1));
    expect(f, ir_broadcast(f->b, x, SHAPE(2, 2, 2)), VALUES(1, 1, 2, 2, 1, 1, 2, 2));
    x = counting(f, IR_F64, SHAPE(3, 4));
    expect(f, ir_slice(f->b, x, SHAPE(2, 1)->at, (int64_t[]){-2, 2}, SHAPE(2, 2)),
           VALUES(10, 12, 2, 4));
    expect(f, ir_iota(f->b, SHAPE(3, 2), 0), VALUES(0, 0, 1, 1, 2, 2));
}

static void pad_and_concat(fixture *f)
{
    ir_value x = counting(f, IR_F32, SHAPE(1, 2));
    expect(f, ir_pad(f->b, x, ir_scalar(f->b, IR_F32, 9), SHAPE(1, 0)->at, SHAPE(0, 1)->at),
           VALUES(9, 9, 9, 1, 2, 9));
    ir_value parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = counting(f, IR_U8, SHAPE(2, (i + 2) % 3));
    expect(f, ir_concat(f->b, 3, parts, 1), VALUES(1, 2, 1, 3, 4, 2));
}

static void gather_and_scatter(fixture *f)
{
    ir_value x = counting(f, IR_F32, SHAPE(3, 2));
    ir_value i = input(f, IR_I64, SHAPE(2), VALUES(-1, 1));
    expect(f, ir_gather(f->b, x, 1, &i), VALUES(5, 6, 3, 4));
    for (int adding = 0; adding <= 1; adding++) {
        x = counting(f, IR_F32, SHAPE(2, 2));
        ir_value updates = input(f, IR_F32, SHAPE(3), VALUES(10, 20, 30));
        ir_value at[2];
        at[0] = input(f, IR_I64, SHAPE(3), VALUES(1, 0, 1));
        at[1] = input(f, IR_I64, SHAPE(3), VALUES(0, -1, 0));
        expect(f, ir_scatter(f->b, adding ? IR_ADD : IR_REPLACE, x, updates, 2, at),
               VALUES(1, adding ? 22 : 20, adding ? 43 : 30, 4));
    }
    x = counting(f, IR_F32, SHAPE(3, 2));
    i = input(f, IR_I64, SHAPE(2), VALUES(0, -4));
    expect_error(f, ir_gather(f->b, x, 1, &i), "index -4 is out of range for an axis of extent 3");
}

static ir_value sorted(fixture *f, ir_value x, int axis, int count, bool descending)
{
    return ir_sort(f->b, x, axis, dim_const(&f->cx, count), descending);
}

static void sorts(fixture *f)
{
    for (ir_dtype dtype = IR_F16; dtype <= IR_F64; dtype++) {
        ir_value x = input(f, dtype, SHAPE(8), VALUES(0, -NAN, 2, -0.0, INFINITY, NAN, -1, -3));
        expect(f, sorted(f, x, 0, 8, false), VALUES(7, 6, 0, 3, 2, 4, 1, 5));
        x = input(f, dtype, SHAPE(8), VALUES(-0.0, -NAN, 2, 0, INFINITY, NAN, -1, -3));
        expect(f, sorted(f, x, 0, 5, true), VALUES(1, 5, 4, 2, 0));
    }
    for (ir_dtype dtype = IR_I8; dtype <= IR_U64; dtype++) {
        ir_value x = input(f, dtype, SHAPE(3, 2), VALUES(INFINITY, 1, -INFINITY, 1, 5, 2));
        expect(f, sorted(f, x, 0, 2, true), VALUES(0, 2, 2, 0));
    }
}

static void reductions(fixture *f)
{
    expect(f, ir_reduce(f->b, IR_ADD, counting(f, IR_I32, SHAPE(2, 3, 2)), 5), VALUES(18, 26, 34));
    expect(f, ir_reduce(f->b, IR_MAX, counting(f, IR_F32, SHAPE(1, 0)), 2), VALUES(-INFINITY));
    expect(f, ir_scan(f->b, IR_MUL, counting(f, IR_F32, SHAPE(3, 2)), 0),
           VALUES(1, 2, 3, 8, 15, 48));
    ir_window window = {.size = {2, 2}, .stride = {1, 2}, .dilation = {2, 1}};
    expect(f, ir_reduce_window(f->b, IR_ADD, counting(f, IR_F32, SHAPE(3, 4)), &window),
           VALUES(22, 30));
}

/* Each 1 survives only if the two large terms have cancelled before it meets either. */
static void sums_have_a_fixed_order(fixture *f)
{
    double values[17] = {
        [0] = 0x1p30, [8] = 1, [16] = -0x1p30, [1] = 0x1p30, [9] = -0x1p30, [5] = 1};
    expect(f, ir_reduce(f->b, IR_ADD, input(f, IR_F32, SHAPE(17), values, 17), 1), VALUES(2));
    ir_value x = input(f, IR_F32, SHAPE(1, 2), VALUES(-1, 1 + 0x1p-15));
    ir_value y = input(f, IR_F32, SHAPE(2, 1), VALUES(1, 1 + 0x1p-15));
    expect(f, ir_dot(f->b, x, y), VALUES(0x1p-14 + 0x1p-30));
}

static void contractions(fixture *f)
{
    static const ir_dtype dtypes[] = {IR_F32, IR_F64, IR_I32};
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        ir_value x = counting(f, dtypes[i], SHAPE(2, 1, 2));
        ir_value y = counting(f, dtypes[i], SHAPE(2, 2, 2));
        expect(f, ir_dot(f->b, x, y), VALUES(7, 10, 43, 50));
    }
    ir_value x = counting(f, IR_F32, SHAPE(2, 0));
    expect(f, ir_dot(f->b, x, counting(f, IR_F32, SHAPE(0, 1))), VALUES(0, 0));
}

/* Grouped, strided and dilated, and with more positions than the interpreter takes at once. */
static void convolution(fixture *f)
{
    enum { N = 2, C = 4, H = 39, W = 19, O = 6, KH = 3, KW = 2, OH = 19, OW = 16 };
    static double want[N * O * OH * OW];
    ir_value x = input(f, IR_F32, SHAPE(N, C, H, W), VALUES(0, 1, 2, 3, 4, 5, 6));
    ir_value w = input(f, IR_F32, SHAPE(O, C / 2.0, KH, KW), VALUES(0, 1, 2, 3, 4));
    for (int i = 0; i < COUNT_OF(want); i++) {
        int image = i / (O * OH * OW), o = i / (OH * OW) % O, row = i / OW % OH, column = i % OW;
        want[i] = 0;
        for (int k = 0; k < C / 2 * KH * KW; k++) {
            int c = o / (O / 2) * (C / 2) + k / (KH * KW);
            int at = ((image * C + c) * H + 2 * row + k / KW % KH) * W + column + 3 * (k % KW);
            want[i] += at % 7 * ((o * C / 2 * KH * KW + k) % 5);
        }
    }
    ir_window window = {.size = {1, 1, KH, KW}, .stride = {1, 1, 2, 1}, .dilation = {1, 1, 1, 3}};
    expect(f, ir_conv(f->b, x, w, &window, 2), want, COUNT_OF(want));
}

/* x -> (x * factor < 100, x * factor), or only the second. */
static const ir_graph *scaling_body(fixture *f, double factor, bool with_condition)
{
    ir_builder *b = ir_builder_create(&f->cx);
    ir_value x = ir_input(b, "x", &(ir_type){.dtype = IR_F32});
    ir_value y = ir_mul(b, x, ir_scalar(b, IR_F32, factor));
    if (with_condition)
        ir_output(b, "go", ir_binary(b, IR_LT, y, ir_scalar(b, IR_F32, 100)));
    ir_output(b, "y", y);
    return ir_finish(b);
}

static void control_flow(fixture *f)
{
    for (int i = 0; i < 4; i++) {
        int holds = i % 2;
        f->arithmetic = i < 2 ? IR_AS_TYPED : IR_IN_F64;
        ir_value y;
        ir_value go = input(f, IR_BOOL, &(ir_shape){0}, VALUES(holds));
        ir_value x = input(f, IR_F32, &(ir_shape){0}, VALUES(5));
        ir_while(f->b, go, scaling_body(f, 2, true), &x, 1, &x);
        ir_if(f->b, go, scaling_body(f, -1, false), scaling_body(f, 3, false), &x, 1, &y);
        expect(f, y, VALUES(holds ? -160 : 15));
    }
}

static void symbols_and_guards(fixture *f)
{
    dim n = dim_symbol(&f->cx, "n", 0, 100);
    for (f->symbol = 3; f->symbol <= 4; f->symbol++) {
        ir_value x = counting(f, IR_I64, &(ir_shape){1, {n}});
        ir_require_le(f->b, n, dim_const(&f->cx, 3), "too long");
        ir_value y = ir_add(f->b, x, ir_dims(f->b, &(ir_type){.dtype = IR_I64}, &n));
        if (f->symbol == 3)
            expect(f, y, VALUES(4, 5, 6));
        else
            expect_error(f, y, "too long");
    }
}

static void f64_mode(fixture *f)
{
    f->arithmetic = IR_IN_F64;
    ir_value x = input(f, IR_F32, SHAPE(1), VALUES(1));
    ir_value sum = ir_add(f->b, x, ir_scalar(f->b, IR_F32, 0x1p-40));
    expect(f, ir_unary(f->b, IR_EXP, sum), VALUES(exp(1 + 0x1p-40)));
    assert_int_equal(f->output.dtype, IR_F64);
    ir_value bits = ir_bitcast(f->b, input(f, IR_F32, SHAPE(1), VALUES(1)), IR_I32);
    bits = ir_add(f->b, bits, ir_scalar(f->b, IR_I32, 1));
    expect(f, ir_bitcast(f->b, bits, IR_F32), VALUES(1 + 0x1p-23));
}

typedef void (*scenario)(fixture *f);

static void with_fixture(void **state)
{
    fixture f = {0};
    f.b = ir_builder_create(&f.cx);
    (*(const scenario *)*state)(&f);
    arena_free(&f.cx.arena);
}

#define SCENARIO(function)                                                                         \
    {                                                                                              \
        #function, with_fixture, NULL, NULL, &(scenario)                                           \
        {                                                                                          \
            function                                                                               \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(views),
        SCENARIO(pad_and_concat),
        SCENARIO(gather_and_scatter),
        SCENARIO(sorts),
        SCENARIO(reductions),
        SCENARIO(sums_have_a_fixed_order),
        SCENARIO(contractions),
        SCENARIO(convolution),
        SCENARIO(control_flow),
        SCENARIO(symbols_and_guards),
        SCENARIO(f64_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What the builder makes of each pattern, and what it must leave alone. That the values stay the
 * same is checked in random_test.c. */
#include "tests/ir/sketch.h"

// clang-format off
SKETCH_TEST(algebra_is_exact, sketch_formula,
    {"i32[n] i32{0} add", "x0"},
    {"i32{1} i32[n] mul i32{1} div", "x0"},
    {"i32[n] i32{0} mul", "broadcast([0])"},
    {"u8[n] u8{255} and u8{0} or u8{0} shl", "x0"},
    {"bool[n] bool{1} or", "broadcast([1])"},
    {"f32[2] f32[2]{1} mul f32{0} sub f32{-0} add", "x0"},
    {"f32[n] f32{-inf} max neg neg", "x0"},
    {"f32[n] f32{0} add", "add(x0, broadcast([0]))"},
    {"f32[n] f32{-0} sub", "sub(x0, broadcast([-0]))"},
    {"f32[n] f32{0} mul", "mul(x0, broadcast([0]))"},
    {"f32[n] dup sub", "sub(x0, x0)"},
    {"f32[n] dup eq", "eq(x0, x0)"},
    {"f32[n] exp log", "log(exp(x0))"},
    {"f32[n] convert:f32", "x0"},
    {"f32[n] convert:f16 convert:f32", "convert(convert(x0))"},
    {"f32[n] bitcast:i32 bitcast:f32", "x0"},
    {"bool{0} f32[n] f32[n] select", "x1"},
    {"bool[n] f32[n] dup select", "x1"},
    {"i32[n,1] reduce:add[1]", "x0"},
    {"f32[n,1] reduce:add[1]", "reduce(x0)"})

SKETCH_TEST(halves_are_computed_in_f32, sketch_formula,
    {"f16[2] f16[2] add", "convert(add(convert(x0), convert(x1)))"},
    {"bf16[2] dup lt", "lt(convert(x0), convert(x0))"},
    {"f16[2] reduce:add[0]", "convert(reduce(convert(x0)))"},
    {"bool[2] f16[2] f16[2] select", "select(x0, x1, x2)"},
    {"f16[3] f16[2] i64[2] scatter", "scatter(x0, x1, x2)"})

SKETCH_TEST(views_compose, sketch_formula,
    {"f32[n,6] reshape[n,2,3] reshape[3,n,2]", "reshape(x0)"},
    {"f32[n,6] reshape[n,2,3] reshape[n,6]", "x0"},
    {"f32[2,3,4] transpose[1,2,0] transpose[1,2,0]", "transpose(x0)"},
    {"f32[2,3,4] transpose[1,2,0] transpose[2,0,1]", "x0"},
    {"f32[2,1,4] transpose[1,0,2]", "reshape(x0)"},
    {"f32[9] slice[0,1,2,4] slice[0,1,1,2]", "slice(x0)"},
    {"f32[9] slice[0,8,-1,9] slice[0,8,-1,9]", "x0"},
    {"f32[1,1] broadcast[n,1] broadcast[n,4]", "broadcast(x0)"},
    {"f32[1] broadcast[12] reshape[3,4] transpose[1,0] slice[0,1,1,2]", "broadcast(reshape(x0))"},
    {"f32[1,4] broadcast[3,4] slice[0,2,1,1]", "x0"},
    {"f32[n] f32[3] add", "add(slice(x0), x1)"},
    {"f32[n] exp slice[0,0,1,0]", "[]"})

SKETCH_TEST(elementwise_ops_go_inside_views, sketch_formula,
    {"f32[1,4] broadcast[n,4] sqrt", "broadcast(sqrt(x0))"},
    {"f32[1,4] broadcast[n,4] f32{2} div", "broadcast(div(x0, broadcast([2])))"},
    {"f32[n,1] f32[1,4] add", "add(broadcast(x0), broadcast(x1))"},
    {"f32[2,3] transpose[1,0] f32{0} max", "transpose(max(x0, broadcast([0])))"},
    {"f32[n,6] reshape[n,2,3] dup erf mul", "reshape(mul(x0, erf(x0)))"},
    {"f32[2,3] transpose[1,0] f32[3,2] add", "add(transpose(x0), x1)"},
    {"f32[2,3] reshape[6] f32[3,2] reshape[6] add", "add(reshape(x0), reshape(x1))"},
    {"f32[2,2,2] transpose[1,0,2] $0 transpose[0,2,1] add", "add(transpose(x0), transpose(x0))"})

SKETCH_TEST(needless_movement_vanishes, sketch_formula,
    {"f32[n] f32[] pad[0,0]", "x0"},
    {"f32[n] f32{0} pad[1,0] f32{0} pad[2,1]", "pad(x0, [0])"},
    {"f32[n] f32{0} pad[1,0] f32{-0} pad[2,1]", "pad(pad(x0, [0]), [-0])"},
    {"f32[n] concat[0,1]", "x0"},
    {"f32[0] f32[n] f32[0] f32[2] concat[0,4]", "concat(x1, x3)"},
    {"f32[5,3] i32{-1} gather", "reshape(slice(x0))"},
    {"f32[5,3] i64[1]{2} gather", "slice(x0)"},
    {"f32[5,3] i64{5} gather", "gather(x0, [5])"},
    {"f32[5,3] u64{-1} gather", "gather(x0, [9.22337e+18])"},
    {"f32[5] f32[] i64[0] scatter", "x0"})

SKETCH_TEST(constants_fold_without_growing, sketch_formula,
    {"f32[2]{3,8} f32{1} add sqrt", "[2, 3]"},
    {"f32[2,2]{1,2,3,4} transpose[1,0]", "[1, 3, 2, 4]"},
    {"f32[1,2]{1,2} f32[2,1]{3,4} dot", "[11]"},
    {"iota[3] scan:add[0]", "[0, 1, 3]"},
    {"i8{-128} i8{-1} div", "[-128]"},
    {"f32[2]{3,8} broadcast[n,2] f32{1} add sqrt", "broadcast([2, 3])"},
    {"f32{1} broadcast[4]", "broadcast([1])"},
    {"iota[5000]", "iota()"},
    {"f32[50,50]{1} transpose[1,0]", "transpose(f32[50, 50])"},
    {"f32[50,50]{1} transpose[1,0] f32[50]{2,3} mul", "f32[50, 50]"},
    {"f32[50,50]{1} transpose[1,0] f32[50,50]{2} concat[0,2]", "f32[100, 50]"},
    {"f32[50,50]{1} dup concat[0,2]", "concat(f32[50, 50], f32[50, 50])"},
    {"f32[50,50]{1} convert:f16", "f16[50, 50]"},
    {"f16[50,50]{1} convert:f32", "convert(f16[50, 50])"},
    {"f16[50,50]{1} f16{2} mul", "f16[50, 50]"},
    {"i8[50,50]{1} convert:f32 f32{2} mul", "mul(convert(i8[50, 50]), broadcast([2]))"},
    {"f32[50,1]{1,2} f32[1,50]{1,2} add", "add(broadcast(f32[50, 1]), broadcast(f32[1, 50]))"},
    {"f32{1} broadcast[1000000000] reduce:add[0]", "reduce(broadcast([1]))"},
    {"f32[2]{1} i64[2]{0,2} gather", "gather([1, 1], [0, 2])"})

SKETCH_TEST(shape_arithmetic_folds, sketch_formula,
    {"f32[2,3] shape", "[2, 3]"},
    {"f32[n,3] shape i64{1} gather", "[3]"},
    {"f32[n,3] shape i64[3]{1,0,0} gather", "[3, n, n]"},
    {"f32[n,m,3] shape reduce:mul[0]", "[3*n*m]"},
    {"f32[n,m] shape slice[0,1,1,1] i64[1]{-1} concat[0,2]", "[m, -1]"},
    {"i64{n} i64{6} mul i64{2} div i64{1} add", "[3*n + 1]"},
    {"i64{n} i64{9223372036854775807} min", "[n]"},
    {"i64{n} convert:i32 convert:i64 neg abs", "[n]"},
    {"i64{n} i64{0} lt", "[0]"},
    {"i64{n} i64{1} eq", "eq([n], [1])"},
    {"i64{n} convert:f32", "convert([n])"},
    {"i64[3]{n,-1,4} dup i64{-1} eq swap i64{1} swap select", "[n, 1, 4]"},
    {"f32[n] window:add[3,1] shape i64{-1} eq", "[0]"},
    {"f32[n,6] dup shape i64{0} gather reshape[1] i64[2]{2,3} concat[0,2] reshape", "reshape(x0)"})
// clang-format on

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(algebra_is_exact),
        cmocka_unit_test(halves_are_computed_in_f32),
        cmocka_unit_test(views_compose),
        cmocka_unit_test(elementwise_ops_go_inside_views),
        cmocka_unit_test(needless_movement_vanishes),
        cmocka_unit_test(constants_fold_without_growing),
        cmocka_unit_test(shape_arithmetic_folds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

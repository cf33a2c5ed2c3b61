/* Sharing, errors, control flow, rewriting, verifying and printing. */
#include "tests/ir/sketch.h"

#include <math.h>
#include <string.h>

static void assert_last_error(ir_context *cx, const char *part)
{
    assert_true(cx->errors.count > 0);
    const char *text = ir_error_text(cx, &cx->errors.at[cx->errors.count - 1]);
    if (!strstr(text, part))
        fail_msg("'%s' does not say '%s'", text, part);
}

static void equal_nodes_are_shared(void **state)
{
    ir_builder *b = ir_builder_create(*state);
    ir_value x = sketch_value(b, "f32[2,2]");
    assert_ptr_not_equal(x, sketch_value(b, "f32[2,2]"));
    assert_ptr_equal(ir_unary(b, IR_EXP, x), ir_unary(b, IR_EXP, x));
    assert_ptr_not_equal(ir_scan(b, IR_ADD, x, 0), ir_scan(b, IR_ADD, x, 1));
    assert_ptr_not_equal(ir_scan(b, IR_ADD, x, 0), ir_scan(b, IR_MAX, x, 0));
    assert_ptr_equal(ir_scalar(b, IR_F32, NAN), ir_scalar(b, IR_F32, NAN));
    assert_ptr_not_equal(ir_scalar(b, IR_F32, 0), ir_scalar(b, IR_F32, -0.0));
    assert_ptr_not_equal(ir_scalar(b, IR_F32, 0), ir_scalar(b, IR_I32, 0));
}

static void large_constants_are_neither_read_nor_copied(void **state)
{
    ir_builder *b = ir_builder_create(*state);
    char one_byte;
    ir_tensor t = {IR_F32, 2, {1 << 14, 1 << 14}, &one_byte};
    ir_value w = ir_constant(b, &t);
    assert_ptr_equal(w, ir_constant(b, &t));
    ir_output(b, "y", ir_mul(b, sketch_value(b, "f32[]"), ir_transpose(b, w, (int[]){1, 0})));
    const ir_graph *g = ir_rewrite(ir_finish(b), NULL, NULL);
    assert_ptr_equal(g->nodes.at[1]->attrs.tensor.data, &one_byte);
}

static void lazy_values_are_computed_on_demand(void **state)
{
    ir_builder *b = ir_builder_create(*state);
    ir_value x = sketch_value(b, "iota[40,50] transpose[1,0] convert:f64 f64{0.5} add");
    const ir_tensor *t = ir_known_tensor(b, x);
    assert_int_not_equal(x->node->op, IR_CONST);
    assert_true(ir_bits_to_double(IR_F64, ir_tensor_get(t, 3 * 40 + 7)) == 3.5);
    assert_ptr_equal(t, ir_known_tensor(b, x));
    assert_null(ir_known_tensor(b, sketch_value(b, "f32[2] exp")));
    assert_null(ir_known_tensor(b, sketch_value(b, "i64{n}")));
    assert_null(ir_known_tensor(b, sketch_value(b, "f32[4]{1} slice[0,n,1,1]")));
    assert_null(ir_known_dims(b, sketch_value(b, "i64[2]")));
    assert_null(ir_known_dims(b, sketch_value(b, "u64{-1}")));
}

static void long_chains_take_no_stack(void **state)
{
    ir_builder *b = ir_builder_create(*state);
    ir_value ends[] = {sketch_value(b, "f32[40,50]"), sketch_value(b, "f32[40,50]{1}")};
    const ir_shape shape = ends[0]->type.shape;
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < (i ? 200 : 20000); j++)
            ends[i] = ir_reshape(b, ir_transpose(b, ends[i], (int[]){1, 0}), &shape);
    assert_non_null(ir_known_tensor(b, ends[1]));
    ir_output(b, "y", ir_unary(b, IR_EXP, ends[0]));
    assert_non_null(ir_rewrite(ir_finish(b), NULL, NULL));
}

static void each_origin_gets_one_error(void **state)
{
    static const ir_origin first = {"m.json", 3, "a", "Add"}, second = {"m.json", 4, "b", "Exp"};
    ir_context *cx = *state;
    ir_builder *b = ir_builder_create(cx);
    ir_set_origin(b, &first);
    ir_value bad = sketch_value(b, "f32[2] f32[3] add");
    sketch_value(b, "i32[] exp");
    assert_true(ir_is_poison(bad) && dim_is(bad->type.shape.at[IR_MAX_RANK - 1], 1));
    assert_last_error(cx, "m.json:3: node 'a' (Add): shapes [2] and [3]");
    ir_set_origin(b, &second);
    ir_value good = sketch_value(b, "f32[2,2]");
    ir_value results[] = {ir_dot(b, good, bad),
                          ir_gather(b, good, 1, &bad),
                          ir_scatter(b, IR_ADD, good, good, 1, &bad),
                          ir_concat(b, 2, (ir_value[]){good, bad}, 1),
                          ir_slice_axis(b, bad, 3, dim_const(cx, 0), 1, dim_const(cx, 1)),
                          NULL};
    ir_if(b, good, NULL, NULL, NULL, 1, &results[5]);
    for (int i = 0; i < COUNT_OF(results); i++)
        assert_true(ir_is_poison(results[i]));
    assert_int_equal(cx->errors.count, 1);
    assert_false(ir_require_le(b, dim_const(cx, 2), dim_const(cx, 1), "too %s", "long"));
    assert_last_error(cx, "m.json:4: node 'b' (Exp): too long");
    assert_null(ir_finish(b));
}

static const ir_graph *if_graph(ir_context *cx, const char *condition, const char *argument,
                                const ir_graph *then_body, const ir_graph *else_body)
{
    ir_builder *b = ir_builder_create(cx);
    ir_value x = sketch_value(b, argument), y;
    ir_if(b, sketch_value(b, condition), then_body, else_body, &x, 1, &y);
    ir_output(b, "z", y);
    return ir_finish(b);
}

static void a_known_condition_inlines_its_branch(void **state)
{
    ir_context *cx = *state;
    const ir_graph *first = sketch_graph(cx, "f32[n] i64{0} gather");
    const ir_graph *negated = sketch_graph(cx, "f32[n] neg");
    assert_string_equal(printed(if_graph(cx, "bool[1]{0}", "f32[n]", first, negated)),
                        "%0: f32[n] = param  # x0\n"
                        "%1: f32[n] = neg %0  # y\n"
                        "output %1  # z\n");
    assert_int_equal(if_graph(cx, "bool{1}", "f32[n]", first, negated)->guards.count, 1);
    assert_null(if_graph(cx, "bool[]", "f32[n]", first, negated));
    assert_last_error(cx, "the body's output 'y' is f32[n], but must be f32[]");
    assert_null(if_graph(cx, "f32{1}", "f32[n]", negated, negated));
    assert_last_error(cx, "the condition is f32[], but must be one bool");
    assert_null(if_graph(cx, "bool{1}", "i32[n]", negated, negated));
    assert_last_error(cx, "the body's input 'x0' is f32[n], but must be i32[n]");
}

static void branches_agree_under_a_guard(void **state)
{
    ir_context *cx = *state;
    const ir_graph *g = if_graph(cx, "bool[]", "f32[n]", sketch_graph(cx, "f32[n] f32[3]{1,2} add"),
                                 sketch_graph(cx, "f32[n]"));
    const ir_graph *second = g->outputs.at[0].value->node->attrs.bodies[1];
    assert_int_equal(g->guards.count, 0);
    assert_int_equal(second->guards.count, 2);
    assert_int_equal(second->outputs.at[0].value->node->op, IR_SLICE);
}

static void nesting_is_limited(void **state)
{
    ir_context *cx = *state;
    const ir_graph *leaf = sketch_graph(cx, "bool[]"), *g = leaf;
    for (int depth = 0; depth <= IR_MAX_NESTING; depth++) {
        assert_int_equal(g->nesting, depth);
        ir_builder *b = ir_builder_create(cx);
        ir_value x = sketch_value(b, "bool[]"), y;
        ir_if(b, x, g, leaf, &x, 1, &y);
        ir_output(b, "y", y);
        g = ir_finish(b);
    }
    assert_null(g);
    assert_last_error(cx, "nested past the limit");
}

static const ir_graph *while_graph(ir_context *cx, const char *go, const char *body)
{
    ir_builder *b = ir_builder_create(cx);
    ir_value x = sketch_value(b, "f32[]"), y;
    ir_while(b, sketch_value(b, go), sketch_graph(cx, body), &x, 1, &y);
    ir_output(b, "z", y);
    return ir_finish(b);
}

static void loops_keep_their_types(void **state)
{
    ir_context *cx = *state;
    assert_int_equal(while_graph(cx, "bool{0}", "f32[] dup lt $0 exp")->nodes.count, 1);
    assert_null(while_graph(cx, "bool[]", "f32[] dup lt $0 convert:f64"));
    assert_last_error(cx, "the body's output 'y' is f64[], but must be f32[]");
    assert_null(while_graph(cx, "bool[]", "f32[] dup"));
    assert_last_error(cx, "the body's condition");
    assert_null(while_graph(cx, "bool[]", "f32[]"));
    assert_last_error(cx, "has 1 inputs and 1 outputs, but must have 1 and 2");
}

static ir_value exp_to_sin(ir_builder *b, const ir_node *node, const ir_value *operands,
                           void *dtype)
{
    if (node->op != IR_EXP)
        return NULL;
    return ir_convert(b, ir_unary(b, IR_SIN, operands[0]), *(ir_dtype *)dtype);
}

static void rewriting_reaches_into_bodies(void **state)
{
    ir_context *cx = *state;
    const ir_graph *g = while_graph(cx, "bool[]", "f32[] dup lt $0 exp");
    assert_string_equal(printed(ir_rewrite(g, exp_to_sin, &(ir_dtype){IR_F32})),
                        "%0: f32[] = param  # x0\n"
                        "%1: bool[] = param  # x0\n"
                        "%2: f32[] = while %1, %0  # z\n"
                        "do:\n"
                        "    %0: f32[] = param  # x0\n"
                        "    %1: bool[] = lt %0, %0  # y\n"
                        "    %2: f32[] = sin %0  # y\n"
                        "    output %1  # y\n"
                        "    output %2  # y\n"
                        "output %2  # z\n");
    assert_null(ir_rewrite(g, exp_to_sin, &(ir_dtype){IR_F64}));
    assert_last_error(cx, "internal error: a pass replaced a exp of type f32[] by f64[]");
}

static void rewriting_keeps_names_origins_and_guards(void **state)
{
    static const ir_origin origin = {.node = "act"};
    ir_builder *b = ir_builder_create(*state);
    ir_value x = sketch_value(b, "f32[n] f32[3] add");
    sketch_value(b, "i8[] neg");
    ir_set_origin(b, &origin);
    x = ir_unary(b, IR_EXP, x);
    ir_set_name(b, x, "act");
    ir_output(b, "y", x);
    const ir_graph *g = ir_rewrite(ir_finish(b), exp_to_sin, &(ir_dtype){IR_F32});
    x = g->outputs.at[0].value;
    assert_true(x->node->op == IR_SIN && x->node->origin == &origin);
    assert_string_equal(x->name, "act");
    assert_int_equal(g->guards.count, 2);
    assert_int_equal(g->inputs.count, 3);
    assert_int_equal(g->nodes.count, 6); /* the unused input stays, and its negation does not */
}

static void the_verifier_finds_damage(void **state)
{
    static const char *const complaints[] = {"is not defined before it", "but is typed",
                                             "breaks its rule",          "wrong id",
                                             "not the next input",       "output 0 is not defined"};
    ir_context *cx = *state;
    for (int i = 0; i < COUNT_OF(complaints); i++) {
        ir_graph *g = (ir_graph *)sketch_graph(cx, "f32[2] i32[2] swap exp neg swap");
        ir_node *last = (ir_node *)g->nodes.at[3];
        struct ir_result *result = (struct ir_result *)last->results;
        switch (i) {
        case 0: last->operands = &g->outputs.at[0].value; break;
        case 1: result->type.shape.rank = 0; break;
        case 2: last->op = IR_NOT; break;
        case 3: result->id = 0; break;
        case 4: g->inputs.at[0] = g->inputs.at[1]; break;
        default: g->nodes.count--; break;
        }
        assert_false(ir_verify(g));
        assert_last_error(cx, complaints[i]);
        assert_true(cx->errors.at[i].internal);
    }
    ir_builder *b = ir_builder_create(cx);
    ir_output(b, "y", ir_unary(b, IR_EXP, sketch_value(ir_builder_create(cx), "f32[]")));
    assert_null(ir_finish(b));
    assert_last_error(cx, "is not defined before it");
}

static void graphs_print_their_attributes(void **state)
{
    ir_builder *b = ir_builder_create(*state);
    ir_output(b, "a\nb",
              sketch_value(b, "i8[n,6] i8{-1} pad[1,0] slice[1,6,-2,3] transpose[1,0] "
                              "window:max[3,1] scan:mul[0] reduce:add[0,1]"));
    assert_string_equal(
        printed(ir_finish(b)),
        "guard n - 2 >= 0  # a window that spans 3 does not fit axis 1 of shape [3, n]; pad it\n"
        "%0: i8[n, 6] = param  # x0\n"
        "%1: i8[] = const [-1]\n"
        "%2: i8[n, 7] = pad %0, %1 before [0, 1]\n"
        "%3: i8[n, 3] = slice %2 from [0, 6] step [1, -2]\n"
        "%4: i8[3, n] = transpose %3 [1, 0]\n"
        "%5: i8[3, n - 2] = window %4 by max size [1, 3] stride [1, 1] dilation [1, 1]\n"
        "%6: i8[3, n - 2] = scan %5 by mul along 0\n"
        "%7: i8[1, 1] = reduce %6 by add over [0, 1]  # a\\x0ab\n"
        "output %7  # a\\x0ab\n");
}

static void identities_are_the_ends_of_each_type(void **state)
{
    static const struct {
        ir_op combine;
        ir_dtype dtype;
        ir_bits bits;
    } cases[] = {
        {IR_ADD, IR_F32, 0},          {IR_MUL, IR_BF16, 0x3f80},    {IR_MAX, IR_F16, 0xfc00},
        {IR_MAX, IR_I8, 0x80},        {IR_MAX, IR_U16, 0},          {IR_MIN, IR_I64, INT64_MAX},
        {IR_MIN, IR_U64, UINT64_MAX}, {IR_MIN, IR_F32, 0x7f800000}, {IR_MAX, IR_BOOL, 0},
        {IR_MIN, IR_BOOL, 1},
    };
    (void)state;
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(ir_identity(cases[i].combine, cases[i].dtype), cases[i].bits);
}

static void tensors_are_checked_and_unaligned(void **state)
{
    static const ir_tensor refused[] = {
        {IR_F32, 1, {-1}, NULL},
        {IR_F32, IR_MAX_RANK + 1, {1}, NULL},
        {IR_F32, 3, {0, INT64_MAX, INT64_MAX}, NULL},
        {IR_C64, IR_MAX_RANK, {1}, NULL},
        {IR_PORT_DTYPE_COUNT, 0, {0}, NULL},
    };
    for (int i = 0; i < COUNT_OF(refused); i++)
        assert_false(ir_tensor_check(*state, NULL, &refused[i]));
    unsigned char bytes[6] = {0};
    ir_tensor t = {IR_I16, 1, {2}, bytes + 1};
    ir_tensor_set(&t, 1, UINT64_MAX - 1);
    assert_int_equal(ir_tensor_get(&t, 1), 0xfffe);
    assert_memory_equal(bytes, "\0\0\0\xfe\xff", sizeof bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(equal_nodes_are_shared),
        CONTEXT_TEST(large_constants_are_neither_read_nor_copied),
        CONTEXT_TEST(lazy_values_are_computed_on_demand),
        CONTEXT_TEST(long_chains_take_no_stack),
        CONTEXT_TEST(each_origin_gets_one_error),
        CONTEXT_TEST(a_known_condition_inlines_its_branch),
        CONTEXT_TEST(branches_agree_under_a_guard),
        CONTEXT_TEST(nesting_is_limited),
        CONTEXT_TEST(loops_keep_their_types),
        CONTEXT_TEST(rewriting_reaches_into_bodies),
        CONTEXT_TEST(rewriting_keeps_names_origins_and_guards),
        CONTEXT_TEST(the_verifier_finds_damage),
        CONTEXT_TEST(graphs_print_their_attributes),
        CONTEXT_TEST(identities_are_the_ends_of_each_type),
        CONTEXT_TEST(tensors_are_checked_and_unaligned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

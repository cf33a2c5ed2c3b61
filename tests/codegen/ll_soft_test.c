/* FMA and the square root without their instructions, against the interpreter's from libm. */
#include "ir/scalar.h"
#include "tests/codegen/workbench.h"
#include "tests/support/elements.h"

#include "codegen/codegen.h"

#include <inttypes.h>
#include <math.h>

#include <cmocka.h>

enum { TRIPLES = EDGE_ELEMENTS * EDGE_ELEMENTS * EDGE_ELEMENTS, COUNT = 1 << 19 };

static ir_bits compute(ir_op op, ir_dtype dtype, ir_bits x, ir_bits y)
{
    return ir_compute(op, dtype, dtype, (ir_bits[IR_MAX_ARITY]){x, y});
}

/* Random bits seldom interact, so most addends lie near the product: to cancel it, or to put the
 * sum close to half-way, which short significands make likely. */
static void make_operands(ir_dtype dtype, int i, ir_bits x[IR_MAX_ARITY])
{
    uint64_t seed = (uint64_t)i;
    for (int k = 0, rest = i; k < IR_MAX_ARITY; k++, rest /= EDGE_ELEMENTS)
        x[k] =
            i < TRIPLES ? edge_element(dtype, rest % EDGE_ELEMENTS) : random_element(dtype, &seed);
    if (i < TRIPLES || i % 4 == 0)
        return;
    int digits = dtype == IR_F32 ? 24 : 53;
    for (int k = 0; k < 2; k++)
        x[k] &= ~(ir_bits)0 << random_element(IR_U8, &seed) % digits;
    ir_bits product = compute(IR_MUL, dtype, x[0], x[1]);
    int shift = (int)(random_element(IR_U16, &seed) % (6 * digits)) - 3 * digits;
    if (i % 4 == 1)
        x[2] = compute(IR_NEG, dtype, product, 0) ^ (x[2] & 3);
    else
        x[2] = compute(IR_MUL, dtype, product,
                       ir_bits_from_double(dtype, ldexp(i % 4 == 2 ? 1 : -1, shift)));
}

static void emit(workbench *w, ir_op op, ir_dtype dtype, int lanes)
{
    ll *l = w->l;
    workbench_begin(w);
    ll_loop loop = ll_loop_begin(l, ll_int(l, 0), ll_int(l, COUNT), lanes, 0, NULL);
    ll_value at[IR_MAX_ARITY + 1], x[IR_MAX_ARITY];
    for (int k = 0; k < COUNT_OF(at); k++)
        at[k] = ll_offset(l, workbench_argument(w, k), dtype, loop.index);
    for (int k = 0; k < ir_ops[op].arity; k++)
        x[k] = ll_load(l, at[k], dtype, lanes, NULL);
    ll_store(l, at[IR_MAX_ARITY], dtype, ll_elementwise(l, op, dtype, dtype, x), NULL);
    ll_loop_end(l, &loop);
    ll_return(l, NULL);
}

static void check(const ir_cpu *cpu, ir_op op, ir_dtype dtype, int lanes)
{
    static ir_bits storage[IR_MAX_ARITY + 1][COUNT];
    workbench *w = workbench_create(cpu);
    w->l->exact = true;
    emit(w, op, dtype, lanes);
    assert_true(workbench_load(w));
    ir_bits x[IR_MAX_ARITY];
    for (int i = 0; i < COUNT; i++) {
        make_operands(dtype, i, x);
        for (int k = 0; k < IR_MAX_ARITY; k++)
            ir_tensor_set(&(ir_tensor){.dtype = dtype, .data = storage[k]}, i, x[k]);
    }
    workbench_find(w, 0)((void *[]){storage[0], storage[1], storage[2], storage[3]});
    for (int i = 0; i < COUNT; i++) {
        make_operands(dtype, i, x);
        ir_bits want = ir_compute(op, dtype, dtype, x);
        ir_bits got = ir_tensor_get(&(ir_tensor){.dtype = dtype, .data = storage[3]}, i);
        if (!same_element(dtype, got, want))
            fail_msg("%s %s(%#" PRIx64 ", %#" PRIx64 ", %#" PRIx64 ") is %#" PRIx64
                     ", not %#" PRIx64,
                     ir_dtypes[dtype].name, ir_ops[op].name, x[0], x[1], x[2], got, want);
    }
    workbench_destroy(w);
}

static void results_are_rounded_once(void **state)
{
    (void)state;
    static const struct {
        ir_op op;
        ir_dtype dtype;
        int vector_bytes, lanes;
    } cases[] = {
        {IR_FMA, IR_F32, 16, 4},  {IR_FMA, IR_F32, IR_NO_VECTORS, 1},  {IR_FMA, IR_F64, 16, 2},
        {IR_SQRT, IR_F32, 16, 4}, {IR_SQRT, IR_F64, IR_NO_VECTORS, 1},
    };
    ir_context cx = {0};
    ir_cpu cpu = *ir_baseline_cpu(codegen_target(&cx, NULL, NULL, NULL));
    cpu.fma = false;
    cpu.fpu = IR_FPU_NONE;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cpu.vector_bytes = cases[i].vector_bytes;
        check(&cpu, cases[i].op, cases[i].dtype, cases[i].lanes);
    }
    arena_free(&cx.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(results_are_rounded_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

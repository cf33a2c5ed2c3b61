/* Every elementwise primitive in every dtype, compiled for every CPU, against the interpreter and
 * bit for bit. Lane counts take turns; with any argument, each case runs at all of them. */
#include "ir/pass_only.h"
#include "ir/scalar.h"
#include "tests/codegen/workbench.h"
#include "tests/support/elements.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <cmocka.h>

enum {
    PAIRS = EDGE_ELEMENTS * EDGE_ELEMENTS,
    RANDOM = 512,
    ELEMENTS = PAIRS + 2 * RANDOM,
    LANE_COUNTS = 7, /* 1 to 64 */
};

static bool exhaustive;

typedef struct trial {
    ir_op op;
    ir_dtype from, to;
    int lanes;
    const ir_bits *constants[IR_MAX_ARITY]; /* operands that the compiler gets to see */
} trial;

typedef LIST(trial) trials;

static ir_dtype operand_dtype(const trial *t, int k)
{
    return t->op == IR_SELECT && k == 0 ? IR_BOOL : t->from;
}

static void emit(workbench *w, const trial *t)
{
    ll *l = w->l;
    workbench_begin(w);
    ll_value arrays[IR_MAX_ARITY + 1];
    for (int k = 0; k < COUNT_OF(arrays); k++)
        arrays[k] = workbench_argument(w, k);
    ll_loop loop = ll_loop_begin(l, ll_int(l, 0), ll_int(l, ELEMENTS), t->lanes, 0, NULL);
    ll_value x[IR_MAX_ARITY];
    for (int k = 0; k < ir_ops[t->op].arity; k++) {
        ir_dtype dtype = operand_dtype(t, k);
        ll_value address = ll_offset(l, arrays[k], dtype, loop.index);
        x[k] = t->constants[k] ? ll_constant(l, dtype, *t->constants[k])
                               : ll_load(l, address, dtype, t->lanes, NULL);
    }
    ll_value y = ll_elementwise(l, t->op, t->from, t->to, x);
    ll_store(l, ll_offset(l, arrays[IR_MAX_ARITY], t->to, loop.index), t->to, y, NULL);
    ll_loop_end(l, &loop);
    ll_return(l, NULL);
}

/* Each pair of edge values, then random bits, then random numbers of an everyday size. */
static ir_bits operand(const trial *t, int k, int i)
{
    ir_dtype dtype = operand_dtype(t, k);
    uint64_t seed = ((uint64_t)i * IR_MAX_ARITY) + (uint64_t)k;
    if (t->constants[k])
        return *t->constants[k];
    if (i < PAIRS)
        return edge_element(dtype, (k == 0   ? i
                                    : k == 1 ? i / EDGE_ELEMENTS
                                             : i / 7) %
                                       EDGE_ELEMENTS);
    return i < PAIRS + RANDOM ? random_element(dtype, &seed)
                              : random_element_in(dtype, -10, 10, &seed);
}

static void check(const ir_cpu *cpu, const trial *t, workbench_function run)
{
    static ir_bits storage[IR_MAX_ARITY + 1][ELEMENTS];
    int arity = ir_ops[t->op].arity;
    for (int k = 0; k < arity; k++)
        for (int i = 0; i < ELEMENTS; i++)
            ir_tensor_set(&(ir_tensor){.dtype = operand_dtype(t, k), .data = storage[k]}, i,
                          operand(t, k, i));
    run((void *[]){storage[0], storage[1], storage[2], storage[3]});
    for (int i = arity == 1 ? PAIRS - EDGE_ELEMENTS : 0; i < ELEMENTS; i++) {
        ir_bits x[IR_MAX_ARITY] = {0};
        for (int k = 0; k < arity; k++)
            x[k] = operand(t, k, i);
        ir_bits want = (cpu->fma ? ir_compute : ir_compute_without_fma)(t->op, t->from, t->to, x);
        ir_bits got = ir_tensor_get(&(ir_tensor){.dtype = t->to, .data = storage[3]}, i);
        if (!same_element(t->to, got, want))
            fail_msg("%s, %d lanes: %s %s(%#" PRIx64 ", %#" PRIx64 ", %#" PRIx64 ") is %s %#" PRIx64
                     ", not %#" PRIx64,
                     cpu->name, t->lanes, ir_dtypes[t->from].name, ir_ops[t->op].name, x[0], x[1],
                     x[2], ir_dtypes[t->to].name, got, want);
    }
}

/* f32 is what models use, so it always runs at the CPU's own width as well. */
static void add_trial(workbench *w, trials *list, trial t)
{
    int turn = (list->count + (int)(w->cpu - ir_cpus)) % LANE_COUNTS;
    for (int i = 0; i < LANE_COUNTS; i++) {
        t.lanes = 1 << i;
        bool natural = t.lanes * ir_dtypes[t.from].size == w->cpu->vector_bytes;
        if (exhaustive || i == turn || (natural && t.from == IR_F32))
            PUSH(&w->cx.arena, *list, t);
    }
}

static void run_on_every_cpu(void (*choose)(workbench *, trials *))
{
    for (const ir_cpu *cpu = ir_cpus; cpu < ir_cpus + ir_cpu_count; cpu++) {
        if (!workbench_covers(cpu))
            continue;
        workbench *w = workbench_create(cpu);
        trials list = {0};
        choose(w, &list);
        for (int i = 0; i < list.count; i++)
            emit(w, &list.at[i]);
        if (workbench_load(w))
            for (int i = 0; i < list.count; i++)
                check(cpu, &list.at[i], workbench_find(w, i));
        workbench_destroy(w);
    }
}

static bool is_well_typed(ir_op op, ir_dtype from, ir_dtype to)
{
    if (ir_ops[op].class != IR_CLASS_ELEMENTWISE || !(ir_ops[op].kinds >> ir_dtypes[from].kind & 1))
        return false;
    if (ir_works_on_fields(op))
        return from == IR_I32 && to == IR_I32;
    if (op == IR_CONVERT)
        return true;
    if (op == IR_BITCAST)
        return to != IR_BOOL && ir_dtypes[from].size == ir_dtypes[to].size;
    /* The builder widens halves, so the long formulas need not be compiled twice more. */
    if (ir_is_half(from) && (op >= IR_EXP || op == IR_REM) && !exhaustive)
        return false;
    return to == (op == IR_EQ || op == IR_LT || op == IR_LE ? IR_BOOL : from);
}

static void choose_all(workbench *w, trials *list)
{
    for (ir_op op = 0; op < IR_OP_COUNT; op++)
        for (ir_dtype from = 0; from < IR_DTYPE_COUNT; from++)
            for (ir_dtype to = 0; to < IR_DTYPE_COUNT; to++)
                if (is_well_typed(op, from, to))
                    add_trial(w, list, (trial){.op = op, .from = from, .to = to});
}

static void primitives_match_the_interpreter(void **state)
{
    (void)state;
    run_on_every_cpu(choose_all);
}

static void choose_constants(workbench *w, trials *list)
{
    static const struct {
        ir_op op;
        ir_dtype dtype;
    } ops[] = {{IR_MAX, IR_F32}, {IR_MIN, IR_F32}, {IR_DIV, IR_I32},
               {IR_REM, IR_I32}, {IR_SHL, IR_I32}, {IR_SHR, IR_I32}};
    static const double values[] = {0.0, -0.0, -1, 6, 32, NAN};
    for (int i = 0; i < COUNT_OF(ops); i++) {
        for (int j = 0; j < 2 * COUNT_OF(values); j++) {
            ir_bits *bits = NEW(&w->cx.arena, ir_bits);
            *bits = ir_bits_from_double(ops[i].dtype, values[j / 2]);
            trial t = {.op = ops[i].op, .from = ops[i].dtype, .to = ops[i].dtype};
            t.constants[j % 2] = bits;
            add_trial(w, list, t);
        }
    }
}

static void constant_operands_change_nothing(void **state)
{
    (void)state;
    run_on_every_cpu(choose_constants);
}

/* Those on whole vector registers, less the moves. */
static int count_arithmetic(const char *assembly, const char *registers)
{
    int count = 0;
    for (const char *line = assembly; (line = strstr(line, "\n\tv")); line++) {
        const char *operand_at = strstr(line, registers);
        bool moves = !strncmp(line, "\n\tvmov", 6) || !strncmp(line, "\n\tvbroadcast", 12) ||
                     !strncmp(line, "\n\tvpbroadcast", 13) || !strncmp(line, "\n\tvxor", 6);
        count += !moves && operand_at && operand_at < strchr(line + 1, '\n');
    }
    return count;
}

static void activations_stay_short(void **state)
{
    (void)state;
    static const ir_bits zero = 0;
    static const ir_bits six = 0x40c00000;
    static const struct {
        trial trial;
        int on_v4, on_v3;
    } cases[] = {
        {{.op = IR_EXP}, 12, 16},
        {{.op = IR_LOGISTIC}, 14, 14},
        {{.op = IR_TANH}, 15, 16},
        {{.op = IR_ERF}, 17, 18},
        {{.op = IR_MAX, .constants = {NULL, &zero}}, 1, 1},
        {{.op = IR_MIN, .constants = {NULL, &six}}, 1, 1},
        {{.op = IR_MIN, .constants = {&six, NULL}}, 1, 1},
    };
    for (const ir_cpu *cpu = ir_cpus; cpu < ir_cpus + ir_cpu_count; cpu++) {
        bool v4 = strcmp(cpu->name, "x86-64-v4") == 0;
        for (int i = 0; i < COUNT_OF(cases) && (v4 || !strcmp(cpu->name, "x86-64-v3")); i++) {
            workbench *w = workbench_create(cpu);
            trial t = cases[i].trial;
            t.from = t.to = IR_F32;
            t.lanes = cpu->vector_bytes / ir_dtypes[IR_F32].size;
            emit(w, &t);
            const char *assembly = workbench_assembly(w);
            int count = count_arithmetic(assembly, v4 ? "%zmm" : "%ymm");
            if (count == 0 || count > (v4 ? cases[i].on_v4 : cases[i].on_v3))
                fail_msg("%s takes %d instructions:\n%s", ir_ops[t.op].name, count, assembly);
            workbench_destroy(w);
        }
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    exhaustive = argc > 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(primitives_match_the_interpreter),
        cmocka_unit_test(constant_operands_change_nothing),
        cmocka_unit_test(activations_stay_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The host's side of the random tests on other machines:
 *
 *     random_cases write|check GRAPHS NETWORKS standard|exact TRIPLE [CPUS [FEATURES]]
 *
 * `write` leaves an object mN.o for each graph and network, and the calls for replay.c. `check`
 * holds the results against the interpreter. $TGCC_SEED is the first seed. */
#include "codegen/codegen.h"
#include "ir/interpret.h"
#include "tests/codegen/random_product.h"
#include "tests/support/random_network.h"

#include <stdlib.h>
#include <string.h>

typedef struct job {
    bool writes, exact;
    const char *triple, *cpus, *features;
    FILE *file; /* the calls or the results */
} job;

static void write_word(const job *j, int64_t word)
{
    fwrite(&word, sizeof word, 1, j->file);
}

static bool write_object(const job *j, const ir_graph *g, const ir_target *target, int number)
{
    plan_options options = {.precision = j->exact ? PLAN_EXACT : PLAN_STANDARD};
    const program *p = plan_program(g, target, &options);
    /* Work this small would otherwise never leave the calling thread. */
    for (int cpu = 0; p && cpu < p->target->n_cpus; cpu++)
        for (int i = 0; i < p->plans[cpu].kernel_steps.count; i++)
            p->plans[cpu].kernel_steps.at[i]->threads = dim_const(g->cx, 3);
    const char *name = arena_printf(&g->cx->arena, "m%d", number);
    codegen_bytes object;
    if (!p || !codegen_emit(p, name, CODEGEN_OBJECT, NULL, &object))
        return false;
    FILE *out = fopen(arena_printf(&g->cx->arena, "%s.o", name), "wb");
    if (out)
        fwrite(object.data, 1, object.size, out);
    return out && fclose(out) == 0;
}

static void write_call(const job *j, const random_graph *r, int run, const ir_tensor *inputs,
                       const ir_tensor *outputs)
{
    const ir_graph *g = r->graph;
    for (int i = 0; i < g->cx->symbols.count; i++)
        if (g->cx->symbols.at[i]->moment == DIM_GIVEN)
            write_word(j, r->symbols[run][i]);
    for (int i = 0; i < g->inputs.count; i++)
        write_word(j, (int64_t)ir_tensor_bytes(&inputs[i]));
    for (int i = 0; i < g->outputs.count; i++)
        write_word(j, (int64_t)ir_tensor_bytes(&outputs[i]));
    for (int i = 0; i < g->inputs.count; i++)
        fwrite(inputs[i].data, 1, ir_tensor_bytes(&inputs[i]), j->file);
}

static bool has_other_zero(const ir_tensor *x, const ir_tensor *y)
{
    for (int64_t i = 0; ir_is_float(x->dtype) && i < ir_tensor_count(x); i++)
        if (ir_tensor_get(x, i) != ir_tensor_get(y, i) && ir_tensor_number(x, i) == 0)
            return true;
    return false;
}

static const char *check_call(const job *j, const random_graph *r, const ir_tensor *expected)
{
    ir_context *cx = r->graph->cx;
    const char *first = NULL;
    for (int i = 0; i < r->graph->outputs.count; i++) {
        ir_tensor actual = expected[i];
        size_t size = ir_tensor_bytes(&actual);
        void *data = arena_alloc(&cx->arena, size);
        if (fread(data, 1, size, j->file) != size)
            return "the results end early";
        actual.data = data;
        const char *problem =
            random_graph_mismatch(cx, &actual, &expected[i], j->exact ? 0 : r->tolerances.at[i]);
        if (!problem && j->exact && has_other_zero(&actual, &expected[i]))
            problem = "a zero has the other sign";
        if (problem && !first)
            first = arena_printf(&cx->arena, "output %d: %s", i, problem);
    }
    return first;
}

/* Arbitrary floats include subnormals, which 32-bit NEON flushes. */
static bool may_differ(const random_graph *r, const ir_target *target)
{
    return r->wild && target->cpus[0].needs & TG_CPU_ARM_NEON;
}

static const char *do_runs(const job *j, const random_graph *r, int number, int *run)
{
    const ir_graph *g = r->graph;
    const ir_target *target = codegen_target(g->cx, j->triple, j->cpus, j->features);
    if (target && j->exact)
        target = codegen_exact_target(g->cx, target);
    if (!target || (j->writes && !write_object(j, g, target, number)))
        return "it did not compile";
    const char *first = NULL;
    for (int i = 0; i < (g->cx->symbols.count ? RANDOM_RUNS : 1); i++) {
        const ir_tensor *inputs = random_graph_inputs(r, i);
        ir_tensor *expected = NEW_ARRAY(&g->cx->arena, ir_tensor, g->outputs.count);
        if (!ir_interpret(g, IR_AS_TYPED, r->symbols[i], inputs, expected))
            return "the interpreter failed";
        if (j->writes) {
            write_word(j, number);
            write_call(j, r, i, inputs, expected);
            continue;
        }
        const char *problem = check_call(j, r, expected);
        if (problem && !first && !may_differ(r, target)) {
            first = problem;
            *run = i;
        }
    }
    return first;
}

/* One in this many of the small graphs is a quantized product. */
enum { QUANTIZED_SHARE = 3 };

int main(int argc, char **argv)
{
    enum { ACTION = 1, GRAPHS, NETWORKS, PRECISION, TRIPLE, CPUS, FEATURES };
    if (argc <= TRIPLE)
        return 2;
    job j = {
        .writes = strcmp(argv[ACTION], "write") == 0,
        .exact = strcmp(argv[PRECISION], "exact") == 0,
        .triple = argv[TRIPLE],
        .cpus = argv[CPUS],
        .features = argc > FEATURES ? argv[FEATURES] : NULL,
    };
    j.file = j.writes ? fopen("calls", "wb") : fopen("results", "rb");
    if (!j.file)
        return 2;
    int graphs = (int)strtol(argv[GRAPHS], NULL, 10), failures = 0;
    int count = graphs + (int)strtol(argv[NETWORKS], NULL, 10);
    uint64_t first_seed, end;
    random_graph_seeds(count, &first_seed, &end);
    for (int i = 0; i < count; i++) {
        ir_context cx = {0};
        uint64_t seed = first_seed + (uint64_t)i;
        random_graph r = i >= graphs                ? random_network_create(&cx, seed)
                         : i % QUANTIZED_SHARE == 1 ? random_quantized_product(&cx, seed)
                                                    : random_graph_create(&cx, seed, true);
        int run = 0;
        const char *problem = r.graph ? do_runs(&j, &r, i, &run) : "it was not built";
        if (problem)
            random_graph_report(&cx, &r, run, problem);
        failures += problem != NULL;
        arena_free(&cx.arena);
    }
    return fclose(j.file) != 0 || failures;
}

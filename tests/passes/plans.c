/* Planning for a fixed set of CPUs, so that no test depends on the machine that runs it. */
#include "tests/passes/plans.h"

#include <inttypes.h>
#include <string.h>

static const char *const cpu_names[] = {"x86-64-v4", "x86-64-v3", "x86-64-v2"};

static const ir_target *target_from(ir_context *cx, int first_cpu)
{
    ir_target *target = NEW(&cx->arena, ir_target);
    target->triple = "x86_64-unknown-linux-gnu";
    for (int i = first_cpu; i < COUNT_OF(cpu_names); i++)
        for (const ir_cpu *cpu = ir_cpus; cpu < ir_cpus + ir_cpu_count; cpu++)
            if (strcmp(cpu->name, cpu_names[i]) == 0)
                target->cpus[target->n_cpus++] = *cpu;
    assert_int_equal(target->n_cpus, COUNT_OF(cpu_names) - first_cpu);
    return target;
}

const program *plan_subject(ir_context *cx, const subject *s, int first_cpu)
{
    network n = {.cx = cx, .b = ir_builder_create(cx)};
    ir_shape shape = {0};
    for (const int64_t *extent = s->extents; *extent; extent++, shape.rank++) {
        const char *name = arena_printf(&cx->arena, "n%d", shape.rank);
        shape.at[shape.rank] =
            *extent == FREE ? dim_symbol(cx, name, 0, DIM_SYMBOL_LIMIT) : dim_const(cx, *extent);
    }
    ir_output(n.b, "y", s->build(&n, layer_input(&n, &shape)));
    const ir_graph *g = ir_finish(n.b);
    const program *p = g ? plan_program(g, target_from(cx, first_cpu), &(plan_options){0}) : NULL;
    if (!p)
        fail_msg("%s: %s", s->name, ir_error_text(cx, cx->errors.at));
    return p;
}

void check_plans(plan_measure *measure, const plan_case *cases, int count)
{
    int failures = 0;
    for (const plan_case *c = cases; c < cases + count; c++) {
        ir_context cx = {0};
        const program *p = plan_subject(&cx, &c->subject, 0);
        for (const plan *own = p->plans; own < p->plans + p->target->n_cpus; own++) {
            int64_t actual = measure(p, own);
            if (actual == c->expected)
                continue;
            plan_print(stderr, p, own);
            print_error("%s on %s gives %" PRId64 ", not %" PRId64 "\n\n", c->subject.name,
                        own->cpu->name, actual, c->expected);
            failures++;
        }
        arena_free(&cx.arena);
    }
    assert_int_equal(failures, 0);
}

int64_t count_kernels(const program *p, const plan *own)
{
    (void)p;
    return own->kernel_steps.count;
}

int64_t count_nests(const program *p, const plan *own)
{
    (void)p;
    int64_t count = 0;
    for (int i = 0; i < own->kernel_steps.count; i++)
        count += own->kernel_steps.at[i]->kernel->n_stages;
    return count;
}

static bool applies_throughout(const nest *n, ir_op op)
{
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->kind == TERM_APPLY && parts.at[i]->op == op &&
            likely_turns(&n->loops, ~parts.at[i]->slots) == 1)
            return true;
    return false;
}

int64_t count_nests_with(const plan *own, ir_op op)
{
    int64_t count = 0;
    for (int i = 0; i < own->kernel_steps.count; i++) {
        const kernel *k = own->kernel_steps.at[i]->kernel;
        for (const nest *n = k->stages; n < k->stages + k->n_stages; n++)
            count += applies_throughout(n, op);
    }
    return count;
}

int64_t workspace_bytes(const program *p, const plan *own)
{
    (void)p;
    return (int64_t)dim_estimate(own->workspace_bytes);
}

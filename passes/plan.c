/* The passes, in order. */
#include "passes/plan.h"

#include "ir/print.h"
#include "passes/exact.h"
#include "passes/kernel.h"
#include "passes/lower.h"
#include "passes/memory.h"
#include "passes/narrow.h"
#include "passes/operands.h"
#include "passes/quantized.h"
#include "passes/relax.h"
#include "passes/sort.h"
#include "passes/state.h"
#include "passes/typical.h"
#include "passes/winograd.h"
#include "passes/words.h"

#include <string.h>

const char *const plan_pass_names[] = {"simplify", "quantized", "relax",  "winograd",
                                       "narrow",   "words",     "layout", NULL};

typedef struct planner {
    ir_context *cx;
    kernel_maker maker;
    cost_model costs;
} planner;

static plan_step *plan_control(planner *p, const statement *s);

/* Backwards, since a pipeline grows from its last nest. */
static plan_block plan_statements(planner *p, const statement_list *statements)
{
    arena *a = &p->cx->arena;
    plan_block block = {0};
    for (int i = statements->count - 1; i >= 0; i--) {
        const statement *s = statements->at[i];
        if (s->kind != PLAN_KERNEL) {
            plan_step *step = plan_control(p, s);
            PUSH(a, block, step);
        } else if (s->sort) {
            PUSH(a, block, make_sort_step(&p->maker, s->sort, s->keys, s->places));
        } else if (!p->costs.taken[s->nest->position]) {
            pipeline nests;
            take_pipeline(&p->costs, s->nest, &nests);
            PUSH(a, block, make_kernel_step(&p->maker, &nests));
        }
    }
    for (int i = 0, j = block.count - 1; i < j; i++, j--) {
        plan_step *later = block.at[i];
        block.at[i] = block.at[j];
        block.at[j] = later;
    }
    return block;
}

static plan_access access_of_call(const ir_node *call, int place)
{
    if (place >= call->n_operands)
        return PLAN_WRITE;
    return call->attrs.custom.updated >> place & 1 ? PLAN_READ | PLAN_WRITE : PLAN_READ;
}

static plan_step *plan_control(planner *p, const statement *s)
{
    plan_step *step = NEW(&p->cx->arena, plan_step);
    step->kind = s->kind;
    step->guard = s->guard;
    step->symbol = s->symbol;
    step->call = s->call;
    if (s->call)
        PUSH(&p->cx->arena, p->maker.plan->calls, s->call);
    for (int i = 0; i < s->passed.count; i++)
        PUSH(&p->cx->arena, step->operands,
             (plan_operand){.buffer = buffer_of(&p->maker, p->cx, s->passed.at[i]),
                            .access = access_of_call(s->call, i)});
    if (s->condition)
        PUSH(&p->cx->arena, step->operands,
             (plan_operand){.buffer = buffer_of(&p->maker, p->cx, s->condition),
                            .access = PLAN_READ});
    for (int i = 0; i < COUNT_OF(s->blocks); i++)
        step->blocks[i] = plan_statements(p, &s->blocks[i]);
    return step;
}

static void number_kernel_steps(arena *a, plan *p, const plan_block *block)
{
    for (int i = 0; i < block->count; i++) {
        plan_step *step = block->at[i];
        if (step->kind == PLAN_KERNEL) {
            step->number = p->kernel_steps.count;
            PUSH(a, p->kernel_steps, step);
        }
        number_kernel_steps(a, p, &step->blocks[0]);
        number_kernel_steps(a, p, &step->blocks[1]);
    }
}

static bool plan_for_cpu(const lowered *nests, const ir_cpu *cpu, plan *result)
{
    arena *a = &nests->cx->arena;
    *result = (plan){.cpu = cpu, .scratch_bytes = dim_const(nests->cx, 0)};
    planner p = {
        .cx = nests->cx,
        .maker = {.plan = result,
                  .buffers = NEW_ARRAY(a, plan_buffer *, nests->n_arrays),
                  .weight_bytes = nests->weights.bytes},
        .costs = weigh_nests(nests->cx, cpu, nests->nests.count, nests->nests.at),
    };
    result->body = plan_statements(&p, &nests->body);
    number_kernel_steps(a, result, &result->body);
    return plan_memory(nests->cx, result);
}

static bool multiplies_fields(const lowered *nests)
{
    for (int i = 0; i < nests->nests.count; i++) {
        term sum = nest_reduction(nests->nests.at[i]);
        if (sum && sums_products(sum) && sum->operands[0]->op != IR_MUL)
            return true;
    }
    return false;
}

static const ir_target *without_unused_cpus(const ir_target *target, const lowered *nests)
{
    if (multiplies_fields(nests))
        return target;
    ir_target *fewer = arena_copy(&nests->cx->arena, target, sizeof *target);
    fewer->n_cpus = 0;
    for (int i = 0; i < target->n_cpus; i++)
        if (!target->cpus[i].optional)
            fewer->cpus[fewer->n_cpus++] = target->cpus[i];
    return fewer;
}

static const ir_graph *after(const char *pass, const ir_graph *g, const plan_options *options)
{
    if (g && options->dump_after && strcmp(options->dump_after, pass) == 0) {
        ir_pause(g->cx);
        ir_print(options->dump, g);
    }
    return g;
}

/* The builder has simplified the graph, and it verifies the result of each pass. All CPUs share the
 * weights, so the first decides their form. */
static const ir_graph *rewrite_graph(const ir_graph *g, const ir_cpu *cpu,
                                     const plan_options *options)
{
    bool exact = options->precision == PLAN_EXACT, as_given = options->storage == PLAN_AS_GIVEN;
    g = after("simplify", g, options);
    g = after("quantized", exact ? g : run_in_integers(g, first_bytes(cpu)), options);
    g = after("relax", g ? (exact ? spell_out_reductions : relax)(g) : NULL, options);
    g = after("winograd", g && !exact && as_given ? use_winograd(g, cpu) : g, options);
    g = after("narrow", g ? narrow_weights(g, cpu, options) : NULL, options);
    g = after("words", g ? multiply_in_words(g, cpu) : NULL, options);
    return after("layout", g ? lay_out_operands(g) : NULL, options);
}

const plan_step *plan_variants(const plan *own)
{
    return own->body.count && own->body.at[0]->kind == PLAN_VARIANTS ? own->body.at[0] : NULL;
}

const ir_graph *plan_losses(const ir_graph *g, const ir_target *target, const plan_options *options)
{
    if (options->storage == PLAN_AS_GIVEN && options->precision != PLAN_REDUCED)
        return g;
    guess_typical_sizes(g);
    return narrow_weights(g, &target->cpus[0], options);
}

const program *plan_program(const ir_graph *g, const ir_target *target, const plan_options *options)
{
    ir_context *cx = g->cx;
    program *result = NEW(&cx->arena, program);
    *result =
        (program){.graph = g, .target = target, .options = *options, .dims = ir_port_symbols(g)};
    plan_states(result);

    ir_stage(cx, "rewriting");
    guess_typical_sizes(g);
    const bool *ones = symbols_often_one(g);
    if (!(g = rewrite_graph(g, &target->cpus[0], options)))
        return NULL;

    ir_stage(cx, "fusing");
    lowered *nests = lower(g, result->states.at, options->precision == PLAN_EXACT, ones);
    result->target = target = without_unused_cpus(target, nests);
    result->overwrites_state = nests->overwrites_state;
    result->weights = &nests->weights;
    result->weight_bytes = nests->weights.bytes;
    for (int i = 0; i < target->n_cpus; i++) {
        ir_progress(cx, "scheduling", i, target->n_cpus);
        if (!plan_for_cpu(nests, &target->cpus[i], &result->plans[i]))
            return NULL;
    }
    return cx->errors.count ? NULL : result;
}

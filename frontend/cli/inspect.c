/* tgcc inspect: the plan for the most capable of the chosen CPUs, or the IR after one pass. */
#include "frontend/cli/cli.h"

bool cli_inspect(cli *c)
{
    const ir_graph *g = model_lower(&c->cx, &c->model, &c->options.lowering);
    plan_options options = c->options.planning;
    options.dump_after = c->after;
    options.dump = stdout;
    const program *p = g ? plan_program(g, c->target, &options) : NULL;
    ir_pause(&c->cx);
    if (!p || c->after)
        return p != NULL;
    plan_print(stdout, p, &p->plans[0]);
    for (int i = 1; i < p->target->n_cpus; i++)
        printf("The object has another plan: see it with --cpu %s\n", p->target->cpus[i].name);
    return true;
}

/* tgcc bench: the latency of a call after warm-up and, with --profile, where that time goes. */
#include "frontend/cli/call.h"

#include <stdlib.h>
#include <time.h>

/* Long enough for the clock speed and the caches to settle, and for a steady median. */
#define WARM_UP_SECONDS 0.2
#define MEASURE_SECONDS 1.0
#define MILLI 1e-3
#define GIGA 1e9

enum {
    DEFAULT_SIZE = 1,
    FEWEST_RUNS = 5,
    MOST_RUNS = 1 << 20,
    NAMES_SHOWN = 4, /* of the nodes in one kernel; inspect lists them all */
};

typedef LIST(double) durations;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / GIGA;
}

static bool warm_up(const call *k)
{
    double end = now() + WARM_UP_SECONDS;
    bool ok = true;
    do
        ok = call_run(k) && call_rewind(k);
    while (ok && now() < end);
    return ok;
}

static bool wants_more(const cli *c, int runs, double elapsed)
{
    if (c->runs)
        return runs < c->runs;
    return runs < FEWEST_RUNS || (runs < MOST_RUNS && elapsed < MEASURE_SECONDS);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Gives them sorted. */
static bool measure(const call *k, durations *seconds)
{
    for (double elapsed = 0; wants_more(k->cli, seconds->count, elapsed);) {
        double start = now();
        if (!call_run(k))
            return false;
        double duration = now() - start;
        if (!call_rewind(k))
            return false;
        PUSH(&k->cli->cx.arena, *seconds, duration);
        elapsed += duration;
    }
    qsort(seconds->at, (size_t)seconds->count, sizeof *seconds->at, ascending);
    return true;
}

static double percentile_ms(const durations *seconds, int percent)
{
    return seconds->at[(int64_t)seconds->count * percent / 100] / MILLI;
}

static void print_nodes(cli *c, const plan_step *step)
{
    for (int i = 0; i < MIN(step->origins.count, NAMES_SHOWN); i++) {
        const ir_origin *origin = step->origins.at[i];
        printf("%s%s", i ? ", " : "  ", cli_printable(c, origin->node ? origin->node : "-"));
        if (origin->op)
            printf(" (%s)", cli_printable(c, origin->op));
    }
    if (step->origins.count > NAMES_SHOWN)
        printf(" and %d more", step->origins.count - NAMES_SHOWN);
    putchar('\n');
}

static void print_rate(const call *k, dim amount, double seconds, bool known)
{
    if (known && amount->moment < DIM_FOUND && seconds > 0)
        printf(" %8.1f", (double)dim_evaluate(amount, k->symbols) / seconds / GIGA);
    else
        printf(" %8s", "-");
}

/* A kernel in a loop or a branch runs an unknown number of times, so it has no rates. */
static void print_profile(const call *k, const plan *p, const double *seconds, int runs)
{
    bool *runs_once = NEW_ARRAY(&k->cli->cx.arena, bool, p->kernel_steps.count);
    for (int i = 0; i < p->body.count; i++)
        if (p->body.at[i]->kind == PLAN_KERNEL)
            runs_once[p->body.at[i]->number] = true;
    double total = 0;
    for (int i = 0; i < p->kernel_steps.count; i++)
        total += seconds[i];

    printf("%6s %10s %6s %8s %8s  %s\n", "kernel", "mean ms", "share", "GFLOP/s", "GB/s", "nodes");
    for (int i = 0; i < p->kernel_steps.count; i++) {
        const plan_step *step = p->kernel_steps.at[i];
        printf("%6d %10.4f %5.1f%%", i, seconds[i] / runs / MILLI,
               total > 0 ? 100 * seconds[i] / total : 0);
        print_rate(k, step->flops, seconds[i] / runs, runs_once[i]);
        print_rate(k, step->bytes, seconds[i] / runs, runs_once[i]);
        print_nodes(k->cli, step);
    }
    printf("%6s %10.4f\n\n", "all", total / runs / MILLI);
}

bool cli_bench(cli *c)
{
    call k;
    if (!call_prepare(&k, c, DEFAULT_SIZE) || !call_compile(&k, c->profile) || !warm_up(&k))
        return false;
    const plan *p = &k.program->plans[tg_context_variant(k.context)];
    const double *kernel_seconds = c->profile ? codegen_profile(k.program, k.context) : NULL;
    durations seconds = {0};
    if (!measure(&k, &seconds))
        return false;
    if (c->profile)
        print_profile(&k, p, kernel_seconds, seconds.count);

    int threads = tg_context_threads(k.context);
    printf("median %.4g ms  (min %.4g, 90th percentile %.4g; %d runs)\n",
           percentile_ms(&seconds, 50), percentile_ms(&seconds, 0), percentile_ms(&seconds, 90),
           seconds.count);
    printf("%s, %d thread%s, %zu bytes of workspace%s%s\n", p->cpu->name, threads,
           threads == 1 ? "" : "s", tg_context_memory(k.context),
           *call_sizes_text(&k) ? ", at " : "", cli_printable(c, call_sizes_text(&k)));
    return true;
}

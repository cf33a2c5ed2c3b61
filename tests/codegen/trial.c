/* Each seed runs in a process of its own, so a crash is one more failure. */
#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */

#include "tests/codegen/trial.h"

#include "codegen/codegen.h"
#include "ir/interpret.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { MAX_FAILURES = 10, SECONDS_PER_SEED = 120, MAX_ROWS = 16 };
/* Fresh memory reads as NaN, so that using what was never written shows. */
enum { FILLER = 0xff };

/* Bytes that lie flush against one of the two inaccessible pages around them. */
typedef struct fenced {
    unsigned char *data, *pages;
    size_t size, room;
} fenced;

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t whole_pages(size_t size)
{
    return (size / page_size() + 1) * page_size();
}

static fenced fence(size_t size, bool at_end)
{
    size_t room = whole_pages(size);
    unsigned char *all =
        mmap(NULL, room + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED || mprotect(all + page_size(), room, PROT_READ | PROT_WRITE) != 0)
        abort();
    unsigned char *pages = memset(all + page_size(), FILLER, room);
    return (fenced){pages + (at_end ? room - size : 0), pages, size, room};
}

static bool is_intact(const fenced *f)
{
    for (const unsigned char *p = f->pages; p < f->pages + f->room; p++)
        if ((p < f->data || p >= f->data + f->size) && *p != FILLER)
            return false;
    return true;
}

static void *allocate_fenced(void *at_end, size_t size, size_t alignment)
{
    (void)alignment; /* it divides the size and the page size */
    return fence(size, *(bool *)at_end).data;
}

static void release_fenced(void *at_end, void *memory, size_t size)
{
    size_t room = whole_pages(size), offset = *(bool *)at_end ? room - size : 0;
    munmap((char *)memory - offset - page_size(), room + 2 * page_size());
}

/* One graph, and how it is compiled. */
typedef struct trial {
    random_graph graph;
    const ir_cpu *cpu;
    const plan_options *options;
} trial;

/* Fractions in place of small whole numbers, so that the order of every sum shows. */
static const ir_tensor *roughened(const random_graph *r, ir_tensor *inputs)
{
    enum { PERIOD = 97 };
    for (ir_tensor *t = inputs; t < inputs + r->graph->inputs.count; t++)
        for (int64_t i = 0; ir_is_float(t->dtype) && i < ir_tensor_count(t); i++) {
            double x = ir_bits_to_double(t->dtype, ir_tensor_get(t, i));
            double factor = 1 + (double)((i * i + (int64_t)r->seed) % PERIOD) / (4.0 * PERIOD);
            ir_tensor_set(t, i, ir_bits_from_double(t->dtype, x * factor));
        }
    return inputs;
}

/* random_graph_mismatch takes -0 for 0. */
static const char *mismatch_in_bits(ir_context *cx, const ir_tensor *x, const ir_tensor *y)
{
    const char *problem = random_graph_mismatch(cx, x, y, 0);
    for (int64_t i = 0; !problem && ir_is_float(x->dtype) && i < ir_tensor_count(x); i++)
        if (ir_tensor_get(x, i) != ir_tensor_get(y, i) &&
            ir_bits_to_double(x->dtype, ir_tensor_get(x, i)) == 0)
            problem = arena_printf(&cx->arena, "element %d is the other zero", (int)i);
    return problem;
}

/* One call, whose outputs stay mapped until the process ends. */
static const char *call(const random_graph *r, tg_context *context, const tg_model_info *model,
                        int run, bool at_end, const ir_tensor *inputs, ir_tensor *outputs)
{
    const ir_graph *g = r->graph;
    arena *a = &g->cx->arena;
    int n_inputs = g->inputs.count, count = n_inputs + g->outputs.count;
    fenced *buffers = NEW_ARRAY(a, fenced, count);
    void **tensors = NEW_ARRAY(a, void *, count);
    for (int i = 0; i < count; i++) {
        fenced *f = &buffers[i];
        *f = fence(ir_tensor_bytes(i < n_inputs ? &inputs[i] : &outputs[i - n_inputs]), at_end);
        tensors[i] = f->data;
        if (i < n_inputs) {
            memcpy(f->data, inputs[i].data, f->size);
            mprotect(f->pages, f->room, PROT_READ);
        } else {
            outputs[i - n_inputs].data = f->data;
        }
    }
    tg_status status =
        model->run(context, arena_copy(a, r->symbols[run], sizeof r->symbols[run]), tensors);
    if (status != TG_OK)
        return arena_printf(a, "%s: %s", tg_status_message(status), tg_context_detail(context));
    for (int i = n_inputs; i < count; i++)
        if (!is_intact(&buffers[i]))
            return arena_printf(a, "memory next to output %d was written", i - n_inputs);
    return NULL;
}

/* The last share first, so that a task which needs an earlier one fails every time. */
static void run_backwards(void *user, int count, void (*work)(void *job, int i), void *job)
{
    (void)user;
    while (count-- > 0)
        work(job, count);
}

enum { WAYS = 3 };

static const struct {
    const char *name;
    tg_context_options options;
} ways[WAYS] = {
    {"one thread", {.threads = 1}},
    {"two threads", {.threads = 2}},
    {"tasks backwards", {.executor = {2, run_backwards, NULL}}},
};

/* The first way has to match the interpreter, and the others its bits. Fences take turns. */
static const char *check_run(const trial *t, const tg_model_info *model,
                             tg_context *const *contexts, int run)
{
    const random_graph *r = &t->graph;
    const ir_graph *g = r->graph;
    ir_context *cx = g->cx;
    bool exact = t->options->precision == PLAN_EXACT;
    const ir_tensor *inputs = random_graph_inputs(r, run);
    if (exact && r->seed % 2)
        inputs = roughened(r, random_graph_inputs(r, run));
    ir_tensor *expected = NEW_ARRAY(&cx->arena, ir_tensor, g->outputs.count), *actual[WAYS];
    if (!ir_interpret(g, IR_AS_TYPED, r->symbols[run], inputs, expected))
        return "the interpreter failed";
    for (int way = 0; way < WAYS; way++) {
        actual[way] = arena_copy(&cx->arena, expected, sizeof *expected * (size_t)g->outputs.count);
        const char *problem =
            call(r, contexts[way], model, run, way % 2 == run % 2, inputs, actual[way]);
        if (problem)
            return arena_printf(&cx->arena, "%s: %s", ways[way].name, problem);
        for (int i = 0; i < g->outputs.count; i++) {
            const ir_tensor *wanted = way ? &actual[0][i] : &expected[i];
            problem = way || exact
                          ? mismatch_in_bits(cx, &actual[way][i], wanted)
                          : random_graph_mismatch(cx, &actual[0][i], wanted, r->tolerances.at[i]);
            if (problem)
                return arena_printf(&cx->arena, "%s, output %d: %s", ways[way].name, i, problem);
        }
    }
    return NULL;
}

static const tg_model_info *compile(const trial *t)
{
    const ir_graph *g = t->graph.graph;
    ir_target *target = NEW(&g->cx->arena, ir_target);
    *target = *codegen_target(g->cx, NULL, "native", NULL);
    /* In a set, the first CPU decides the form of the weights for the others too. */
    bool follows = t->graph.seed % 4 == 3;
    target->n_cpus = 1 + follows;
    target->cpus[0] = target->cpus[follows] = *t->cpu;
    target->cpus[0].byte_dot |= follows;
    program *p = (program *)plan_program(g, target, t->options);
    if (!p)
        return NULL;
    p->plans[0] = p->plans[follows];
    p->plans[0].cpu = target->cpus;
    target->n_cpus = 1;
    target->cpus[0] = *t->cpu;
    p->target = target;
    /* Work this small would otherwise never leave the calling thread. */
    for (int i = 0; i < p->plans[0].kernel_steps.count; i++)
        p->plans[0].kernel_steps.at[i]->threads = dim_const(g->cx, 2);
    return codegen_load(p, false);
}

/* Leaves in *run the run that failed. */
static const char *check_graph(const trial *t, int *run)
{
    static bool ends[2] = {true, false};
    const tg_model_info *model = t->graph.graph ? compile(t) : NULL;
    const char *problem = model ? NULL : "it did not compile";
    tg_context *contexts[WAYS] = {0};
    for (int way = 0; way < WAYS && !problem; way++) {
        tg_context_options options = ways[way].options;
        options.allocator = (tg_allocator){allocate_fenced, release_fenced, &ends[way % 2]};
        tg_status status = tg_context_create_with(model, &options, &contexts[way]);
        problem = status == TG_OK ? NULL : tg_status_message(status);
    }
    /* The largest run comes last, so that the workspace has to grow. */
    for (int i = model && model->n_dims ? RANDOM_RUNS - 1 : 0; i >= 0 && !problem; i--)
        problem = check_run(t, model, contexts, *run = i);
    for (int way = 0; way < WAYS; way++)
        tg_context_destroy(contexts[way]);
    return problem;
}

/* The exit status of a process that has said what was wrong. */
enum { REPORTED = 77 };

static void report(ir_context *cx, const trial *t, int run, const char *problem)
{
    random_graph_report(cx, &t->graph, run,
                        arena_printf(&cx->arena, "on %s: %s", t->cpu->name, problem));
}

static int check_in_child(ir_context *cx, const trial *t)
{
    static const int caught_by_cmocka[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (int i = 0; i < COUNT_OF(caught_by_cmocka); i++)
        signal(caught_by_cmocka[i], SIG_DFL);
    alarm(SECONDS_PER_SEED);
    int run = 0;
    const char *problem = check_graph(t, &run);
    if (problem)
        report(cx, t, run, problem);
    return problem ? REPORTED : 0;
}

static bool passes(graph_maker *make, uint64_t seed, const ir_cpu *cpu, const plan_options *options)
{
    ir_context cx = {0};
    trial t = {make(&cx, seed), cpu, options};
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(check_in_child(&cx, &t));
    int status = -1;
    assert_true(child > 0 && waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status))
        report(&cx, &t, 0, strsignal(WTERMSIG(status)));
    else if (status != 0 && WEXITSTATUS(status) != REPORTED)
        report(&cx, &t, 0, "the process ended early");
    arena_free(&cx.arena);
    return status == 0;
}

/* The rows that this machine runs, and then its best one with other machines' sizes. */
static int list_rows(ir_context *cx, ir_cpu *rows)
{
    static const ir_cpu forced[] = {
        {"forced-wide", .vector_bytes = 64, .registers = 32, .l1_bytes = 48 << 10,
         .l2_bytes = 2 << 20},
        {"forced-narrow", .vector_bytes = 16, .registers = 32, .l1_bytes = 64 << 10,
         .l2_bytes = 1 << 20},
        /* Caches that these small tensors overflow, so that blocking happens. */
        {"forced-cramped", .vector_bytes = 32, .registers = 16, .l1_bytes = 1 << 10,
         .l2_bytes = 4 << 10},
        {"forced-snug", .vector_bytes = 16, .registers = 16, .l1_bytes = 4 << 10,
         .l2_bytes = 32 << 10},
    };
    const ir_target *host = codegen_target(cx, NULL, "native", NULL);
    assert_non_null(host);
    int count = 0;
    for (int i = 0; i < ir_cpu_count; i++)
        if (ir_cpus[i].arch == host->cpus[0].arch && !(ir_cpus[i].needs & ~tg_cpu_features()))
            rows[count++] = ir_cpus[i];
    assert_in_range(count, 1, MAX_ROWS - COUNT_OF(forced));
    for (int i = 0; i < COUNT_OF(forced); i++) {
        ir_cpu *row = &rows[count++];
        *row = rows[0];
        row->name = forced[i].name;
        row->vector_bytes = forced[i].vector_bytes;
        row->registers = forced[i].registers;
        row->l1_bytes = forced[i].l1_bytes;
        row->l2_bytes = forced[i].l2_bytes;
    }
    return count;
}

void try_seeds(graph_maker *make, int usual_seeds, plan_options options)
{
    ir_context cx = {0};
    ir_cpu rows[MAX_ROWS];
    int n_rows = list_rows(&cx, rows), failures = 0;
    int each = getenv("TGCC_EVERY_CPU") ? n_rows : 1;
    uint64_t seed, end;
    for (random_graph_seeds(usual_seeds, &seed, &end); seed < end && failures < MAX_FAILURES;
         seed++)
        for (int i = 0; i < each; i++)
            failures +=
                !passes(make, seed, &rows[(seed + (uint64_t)i) % (uint64_t)n_rows], &options);
    arena_free(&cx.arena);
    assert_int_equal(failures, 0);
}

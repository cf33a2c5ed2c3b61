/* One process checks seed after seed until one fails or crashes; another then takes over. */
#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */

#include "codegen/codegen.h"
#include "tests/codegen/trial.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_FAILURES = 10, SECONDS_PER_SEED = 120, MAX_ROWS = 16 };

void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    return memory;
}

/* Provided in a build that measures coverage, where _exit would lose the counts. */
void __gcov_dump(void) __attribute__((weak)); /* NOLINT(bugprone-reserved-identifier) */

static int status_apart(bool (*work)(void *user), void *user)
{
    static const int caught_by_cmocka[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < COUNT_OF(caught_by_cmocka); i++)
            signal(caught_by_cmocka[i], SIG_DFL);
        bool succeeded = work(user);
        fflush(NULL);
        if (__gcov_dump)
            __gcov_dump();
        _exit(!succeeded);
    }
    int status = -1;
    assert_true(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

bool succeeds_apart(bool (*work)(void *user), void *user)
{
    return status_apart(work, user) == 0;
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

typedef struct progress {
    seed_test test;
    ir_cpu rows[MAX_ROWS];
    uint64_t n_rows, each; /* a seed takes this many steps, each on another row */
    uint64_t step, end;
} progress;

static const ir_cpu *row_of(const progress *p)
{
    return &p->rows[(p->step / p->each + p->step % p->each) % p->n_rows];
}

static bool check_the_rest(void *user)
{
    for (progress *p = user; p->step < p->end; p->step++) {
        ir_context cx = {0};
        alarm(SECONDS_PER_SEED);
        const char *problem = p->test.check(&cx, p->step / p->each, row_of(p), p->test.user);
        if (problem) {
            fprintf(stderr, "%s\n", problem);
            return false;
        }
        arena_free(&cx.arena);
    }
    return true;
}

static bool explain(void *user)
{
    const progress *p = user;
    p->test.explain(&(ir_context){0}, p->step / p->each, row_of(p), p->test.user);
    return true;
}

void check_seeds(seed_test test, int usual_seeds)
{
    ir_context cx = {0};
    progress *p = shared_memory(sizeof *p);
    p->test = test;
    p->n_rows = (uint64_t)list_rows(&cx, p->rows);
    p->each = getenv("TGCC_EVERY_CPU") ? p->n_rows : 1;
    random_graph_seeds(usual_seeds, &p->step, &p->end);
    p->step *= p->each;
    p->end *= p->each;
    int failures = 0;
    for (int status; failures < MAX_FAILURES && (status = status_apart(check_the_rest, p));) {
        fprintf(stderr, "TGCC_SEED=%" PRIu64 " TGCC_SEEDS=1 fails on %s. %s\n", p->step / p->each,
                row_of(p)->name, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
        succeeds_apart(explain, p);
        failures++;
        p->step++;
    }
    munmap(p, sizeof *p);
    arena_free(&cx.arena);
    assert_int_equal(failures, 0);
}

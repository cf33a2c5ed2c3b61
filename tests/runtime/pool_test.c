/* The pool, called as generated code calls it. The tasks use plain memory, so that a build with
 * -DTGCC_SANITIZE=thread sees any hand-off that is not ordered. */
#include "tests/runtime/fake_model.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <time.h>

enum { MAX_TASKS = 1000, CALLS = 3000, MAX_THREADS = 9 };

static tg_context *create(tg_context_options options)
{
    tg_context *c;
    assert_int_equal(tg_context_create_with(&fixed_model, &options, &c), TG_OK);
    c->scratch = c->workspace + FAKE_WORKSPACE;
    c->scratch_bytes = FAKE_SCRATCH;
    return c;
}

/* Each task adds one to its count, by way of the scratch that no other thread may be using. */
static void count_tasks(void *const *frame, int64_t first, int64_t last, void *scratch)
{
    int *counts = frame[0];
    volatile int *own = scratch;
    for (int64_t i = first; i < last; i++) {
        *own = counts[i] + 1;
        counts[i] = *own;
    }
}

/* Returns NULL if in many calls of many sizes each task ran once. */
static void *run_many(void *context)
{
    tg_context *c = context;
    int counts[MAX_TASKS + 1] = {0};
    uint32_t seed = 1;
    for (int call = 0; call < CALLS; call++) {
        seed = seed * 1664525 + 1013904223;
        int64_t threads = 2 + (seed >> 8) % (c->threads - 1);
        int64_t tasks = threads + (seed >> 16) % (call % 4 ? 40 : MAX_TASKS - threads);
        c->parallel(c, count_tasks, (void *[]){counts}, tasks, threads);
        for (int i = 0; i <= tasks; i++) {
            if (counts[i] != (i < tasks))
                return context;
            counts[i] = 0;
        }
    }
    return NULL;
}

static void run_backwards(void *user, int count, void (*work)(void *, int), void *job)
{
    ++*(int *)user;
    while (count--)
        work(job, count);
}

static void each_task_runs_once(void **state)
{
    (void)state;
    int executor_calls = 0;
    const tg_context_options cases[] = {
        {.threads = 2},
        {.threads = 3},
        {.threads = MAX_THREADS},
        {.executor = {5, run_backwards, &executor_calls}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tg_context *c = create(cases[i]);
        assert_null(run_many(c));
        tg_context_destroy(c);
    }
    assert_int_equal(executor_calls, CALLS);
}

static void contexts_share_a_pool_at_once(void **state)
{
    (void)state;
    enum { CALLERS = 3 };
    tg_pool *pool;
    assert_int_equal(tg_pool_create(3, &pool), TG_OK);
    tg_context *contexts[CALLERS];
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        contexts[i] = create((tg_context_options){.pool = pool});
        assert_int_equal(pthread_create(&callers[i], NULL, run_many, contexts[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++) {
        void *failed;
        pthread_join(callers[i], &failed);
        assert_null(failed);
        tg_context_destroy(contexts[i]);
    }
    tg_pool_destroy(pool);
}

typedef struct meeting {
    int threads;
    atomic_int arrived;
    struct {
        int64_t first;
        float third;
    } seen[MAX_THREADS];
} meeting;

/* Each thread's first task waits for every other thread, so that none of them can be stood in for.
 * The frame holds the meeting and the first thread's scratch. */
static void meet(void *const *frame, int64_t first, int64_t last, void *scratch)
{
    (void)last;
    meeting *m = frame[0];
    if (m->arrived >= m->threads)
        return;
    volatile float three = 3;
    ptrdiff_t thread = ((char *)scratch - (char *)frame[1]) / FAKE_SCRATCH;
    m->seen[thread].first = first;
    m->seen[thread].third = 1 / three;
    m->arrived++;
    while (m->arrived < m->threads)
        sched_yield();
}

static void sleepers_wake_to_their_own_share_in_the_callers_mode(void **state)
{
    (void)state;
    enum { THREADS = 4, SHARE = 25 };
    const int modes[] = {FE_DOWNWARD, FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
    tg_context *c = create((tg_context_options){.threads = THREADS});
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
        meeting m = {.threads = THREADS};
        fesetround(modes[i]);
        c->parallel(c, meet, (void *[]){&m, c->scratch}, THREADS * SHARE, THREADS);
        fesetround(FE_TONEAREST);
        for (int t = 0; t < THREADS; t++) {
            assert_int_equal(m.seen[t].first, t * SHARE);
            assert_true(m.seen[t].third ==
                        (modes[i] == FE_DOWNWARD ? 0x1.555554p-2F : 0x1.555556p-2F));
        }
    }
    tg_context_destroy(c);
}

static void an_idle_pool_uses_no_time(void **state)
{
    (void)state;
    const struct timespec rest = {.tv_nsec = 100000000};
    tg_context *c = create((tg_context_options){.threads = 2});
    assert_null(run_many(c));
    clock_t before = clock();
    nanosleep(&rest, NULL);
    assert_in_range(clock() - before, 0, CLOCKS_PER_SEC / 100);
    tg_context_destroy(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once),
        cmocka_unit_test(contexts_share_a_pool_at_once),
        cmocka_unit_test(sleepers_wake_to_their_own_share_in_the_callers_mode),
        cmocka_unit_test(an_idle_pool_uses_no_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

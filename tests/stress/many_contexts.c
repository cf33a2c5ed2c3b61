/* many_contexts CALLS SIZE: eight contexts make that many calls between them, all at once, on far
 * more threads than there are cores. Free dimensions take turns being SIZE and a little less. To be
 * built with ThreadSanitizer, whose hook counts every allocation in the process. */
#include "tests/stress/any_model.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { CONTEXTS = 8, SIZES = 3 };

int __sanitizer_install_malloc_and_free_hooks(void (*allocated)(const volatile void *, size_t),
                                              void (*freed)(const volatile void *));

typedef struct caller {
    pthread_t thread;
    tg_context *context;
    call expected[SIZES], calls[SIZES];
} caller;

static long calls_each;
static pthread_barrier_t all_here;
static atomic_long allocations, hand_offs;

static void count_allocation(const volatile void *memory, size_t size)
{
    (void)memory, (void)size;
    atomic_fetch_add_explicit(&allocations, 1, memory_order_relaxed);
}

static void ignore_free(const volatile void *memory)
{
    (void)memory;
}

static void execute(void *user, int count, void (*work)(void *job, int i), void *job)
{
    (void)user;
    atomic_fetch_add_explicit(&hand_offs, 1, memory_order_relaxed);
    while (count--)
        work(job, count);
}

/* Between the barriers, nothing may allocate. */
static void *keep_calling(void *user)
{
    caller *c = user;
    pthread_barrier_wait(&all_here);
    pthread_barrier_wait(&all_here);
    for (long i = 0; i < calls_each; i++) {
        run_call(c->context, &c->calls[i % SIZES]);
        EXPECT(same_results(&c->calls[i % SIZES], &c->expected[i % SIZES]));
    }
    pthread_barrier_wait(&all_here);
    return NULL;
}

/* Each has data of its own, so that a task run for the wrong context shows. */
static void start(caller *c, const tg_context_options *options, int64_t size, uint32_t seed)
{
    tg_context *single;
    EXPECT(tg_context_create(&model_info, 1, &single) == TG_OK);
    EXPECT(tg_context_create_with(&model_info, options, &c->context) == TG_OK);
    for (int i = 0; i < SIZES; i++) {
        c->expected[i] = make_call(size - i, seed * SIZES + (uint32_t)i);
        c->calls[i] = make_call(size - i, seed * SIZES + (uint32_t)i);
        run_call(single, &c->expected[i]);
        EXPECT(tg_context_prepare(c->context, c->calls[i].dims) == TG_OK);
    }
    tg_context_destroy(single);
    EXPECT(!pthread_create(&c->thread, NULL, keep_calling, c));
}

static double idle_share(void)
{
    const struct timespec rest = {.tv_nsec = 200000000};
    nanosleep(&rest, NULL);
    clock_t before = clock();
    nanosleep(&rest, NULL);
    return (double)(clock() - before) / CLOCKS_PER_SEC / ((double)rest.tv_nsec / 1e9);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3 && __sanitizer_install_malloc_and_free_hooks(count_allocation, ignore_free));
    calls_each = strtol(argv[1], NULL, 10) / CONTEXTS;
    int crowd = (int)sysconf(_SC_NPROCESSORS_ONLN) + 1;
    tg_pool *shared;
    EXPECT(tg_pool_create(crowd, &shared) == TG_OK);
    const tg_context_options options[CONTEXTS] = {
        {.threads = 2},   {.threads = 3},   {.threads = crowd}, {.threads = crowd + 2},
        {.pool = shared}, {.pool = shared}, {.pool = shared},   {.executor = {4, execute, NULL}},
    };
    static caller callers[CONTEXTS];
    pthread_barrier_init(&all_here, NULL, CONTEXTS + 1);
    for (int i = 0; i < CONTEXTS; i++)
        start(&callers[i], &options[i], strtol(argv[2], NULL, 10), (uint32_t)i);

    pthread_barrier_wait(&all_here);
    EXPECT(atomic_exchange(&allocations, 0) > 0);
    pthread_barrier_wait(&all_here);
    pthread_barrier_wait(&all_here);
    EXPECT(allocations == 0);
    EXPECT(hand_offs >= calls_each);
    for (int i = 0; i < CONTEXTS; i++)
        pthread_join(callers[i].thread, NULL);
    double idle = idle_share();
    printf("%ld calls, %ld hand-offs in each; idle, %.3f%% of a core\n", calls_each * CONTEXTS,
           hand_offs / calls_each, idle * 100);
    EXPECT(idle < 0.01);
    for (int i = 0; i < CONTEXTS; i++)
        tg_context_destroy(callers[i].context);
    tg_pool_destroy(shared);
    return 0;
}

/* Takes the runtime through what differs between platforms, with no test library, so that it runs
 * on all of them. Its exit status is 0, or the line of the first check that failed. */
#include "runtime/os.h"

#include "runtime/abi.h"

#ifndef TGRT_OS_NONE
#include <fenv.h>
#endif

#define EXPECT(condition)                                                                          \
    if (!(condition))                                                                              \
    return __LINE__

enum { THREADS = 3, TASKS = 100, CALLS = 2000, WEIGHT_BYTES = 64 };

/* Its one dimension is the size of its workspace. */
static tg_status memory(const int64_t *dims, int32_t variant, int64_t bytes[2])
{
    (void)variant;
    bytes[0] = dims[0];
    bytes[1] = 0;
    return TG_OK;
}

static const tg_model_info model = {
    .abi_version = TG_ABI_VERSION,
    .n_dims = 1,
    .dims = &(const tg_dim_info){"size", 0, INT64_MAX, TG_DIM_GIVEN},
    .n_variants = 1,
    .variants = &(const tg_variant_info){"any", 0},
    .memory = memory,
};

static _Alignas(256) char arena[4096];

static void *take_from_arena(void *used, size_t size, size_t alignment)
{
    size_t start = (*(size_t *)used + alignment - 1) / alignment * alignment;
    if (start > sizeof arena || size > sizeof arena - start)
        return NULL;
    *(size_t *)used = start + size;
    return arena + start;
}

static void keep(void *used, void *block, size_t size)
{
    (void)used, (void)block, (void)size;
}

static void run_backwards(void *user, int count, void (*work)(void *, int), void *job)
{
    (void)user;
    while (count--)
        work(job, count);
}

static void count_tasks(void *const *frame, int64_t first, int64_t last, void *scratch)
{
    (void)scratch;
    for (int64_t i = first; i < last; i++)
        ((int *)frame[0])[i]++;
}

static int each_task_runs_once(tg_context *c)
{
    int counts[TASKS] = {0};
    for (int call = 0; call < CALLS; call++)
        c->parallel(c, count_tasks, (void *[]){counts}, TASKS, 2 + call % (THREADS - 1));
    for (int i = 0; i < TASKS; i++)
        EXPECT(counts[i] == CALLS);
    return 0;
}

static int with_the_applications_own(void)
{
    _Alignas(TG_WEIGHTS_ALIGNMENT) char file[sizeof(tgrt_weights_header) + WEIGHT_BYTES] = {0};
    tgrt_weights_header header = tgrt_weights_header_for(file + sizeof header, WEIGHT_BYTES);
    memcpy(file, &header, sizeof header);
    tg_model_info external = model;
    external.weights = &header;
    tg_weights weights;
    EXPECT(tg_weights_from_memory(file, sizeof file - 1, &weights) == TG_ERROR_TRUNCATED);
    EXPECT(tg_weights_from_memory(file, sizeof file, &weights) == TG_OK);

    size_t used = 0;
    tg_context_options options = {.executor = {THREADS, run_backwards, NULL},
                                  .allocator = {take_from_arena, keep, &used},
                                  .weights = &weights};
    tg_context *c;
#if defined(TGRT_OS_NONE) && ATOMIC_INT_LOCK_FREE != 2
    EXPECT(tg_context_create_with(&external, &options, &c) == TG_ERROR_THREAD);
    options.executor = (tg_executor){0};
#endif
    EXPECT(tg_context_create_with(&external, &options, &c) == TG_OK);
    EXPECT(c->weights == file + sizeof header);
    /* Cut to 32 bits, this size would fit. */
    EXPECT(tg_context_prepare(c, &(int64_t){(INT64_C(1) << 32) + 64}) == TG_ERROR_MEMORY);
    EXPECT(tg_context_prepare(c, &(int64_t){64}) == TG_OK && tg_context_memory(c) == 64);
    int failed = each_task_runs_once(c);
    tg_context_destroy(c);
    return failed;
}

#ifdef TGRT_OS_NONE

static int with_the_systems(void)
{
    tg_context *c;
    tg_pool *pool;
    tg_weights weights;
    EXPECT(tg_context_create(&model, 1, &c) == TG_ERROR_NO_OS);
    EXPECT(tg_pool_create(2, &pool) != TG_OK && !pool);
    EXPECT(tg_weights_open("any.weights", &weights) == TG_ERROR_NO_OS);
    return 0;
}

#else

/* There is one task for each thread, and each waits for all, so none can be stood in for. */
static void divide_together(void *const *frame, int64_t first, int64_t last, void *scratch)
{
    (void)last, (void)scratch;
    volatile float three = 3;
    ((float *)frame[0])[first] = 1 / three;
    atomic_int *arrived = frame[1];
    for (++*arrived; *arrived < THREADS;)
        tgrt_yield();
}

static int sleepers_wake_in_the_callers_mode(tg_context *c)
{
    for (int round = 0; round < 4; round++) {
        for (int64_t start = tgrt_now_ns(); tgrt_now_ns() - start < 5000000;)
            tgrt_yield();
        float thirds[THREADS];
        atomic_int arrived = 0;
        fesetround(round % 2 ? FE_TONEAREST : FE_DOWNWARD);
        c->parallel(c, divide_together, (void *[]){thirds, &arrived}, THREADS, THREADS);
        for (int i = 0; i < THREADS; i++)
            EXPECT(thirds[i] == (round % 2 ? 0x1.555556p-2F : 0x1.555554p-2F));
    }
    return 0;
}

static int with_the_systems(void)
{
    tg_weights weights;
    EXPECT(tg_weights_open("poids-\xc3\xa9-\xe9\x87\x8d.weights", &weights) == TG_OK);
    tg_weights_close(&weights);
    EXPECT(tg_weights_open("empty.weights", &weights) == TG_ERROR_TRUNCATED);
    EXPECT(tg_weights_open("missing.weights", &weights) == TG_ERROR_FILE);
    EXPECT(tg_weights_open(".", &weights) == TG_ERROR_FILE);

    tg_context *c;
    EXPECT(tg_context_create(&model, 0, &c) == TG_OK && tg_context_threads(c) >= 1);
    EXPECT(tg_context_prepare(c, &(int64_t){3 << 20}) == TG_OK);
    EXPECT((uintptr_t)c->workspace % TGRT_CACHE_LINE == 0);
    tg_context_destroy(c);

    EXPECT(tg_context_create(&model, THREADS, &c) == TG_OK);
    int failed = each_task_runs_once(c);
    if (!failed)
        failed = sleepers_wake_in_the_callers_mode(c);
    tg_context_destroy(c);
    return failed;
}

#endif

int main(void)
{
    int failed = with_the_applications_own();
    return failed ? failed : with_the_systems();
}

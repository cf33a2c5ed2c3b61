/* A model large enough for threads and a workspace: its bits, its allocations, and its lock. */
#include "expect.h"
#include "wide.h"

static float x[WIDE_X_COUNT], y[WIDE_Y_COUNT], first_y[WIDE_Y_COUNT];
static tg_context *context;
static int allocations, executor_calls, out_of_memory;

static void *allocate(void *user, size_t size, size_t alignment)
{
    (void)user;
    allocations++;
    void *memory;
    return out_of_memory || posix_memalign(&memory, alignment, size) ? NULL : memory;
}

static void release(void *user, void *memory, size_t size)
{
    (void)user, (void)size;
    free(memory);
}

/* It runs in the middle of a call, which is when a second call must be refused. */
static void execute(void *user, int count, void (*work)(void *job, int i), void *job)
{
    (void)user;
    executor_calls++;
    EXPECT(wide_run(context, x, y) == TG_ERROR_BUSY);
    for (int i = 0; i < count; i++)
        work(job, i);
}

static void check(tg_context_options options)
{
    options.allocator = (tg_allocator){allocate, release, NULL};
    EXPECT(tg_context_create_with(&wide_info, &options, &context) == TG_OK);
    allocations = 0;
    memset(y, 0, sizeof y);
    EXPECT(wide_run(context, x, y) == TG_OK && allocations == 0);
    EXPECT(!memcmp((void *)y, (void *)first_y, WIDE_Y_BYTES));

    EXPECT(tg_context_trim(context) == TG_OK);
    out_of_memory = 1;
    EXPECT(wide_run(context, x, y) == TG_ERROR_MEMORY);
    out_of_memory = 0;
    EXPECT(wide_run(context, x, y) == TG_OK && !memcmp((void *)y, (void *)first_y, WIDE_Y_BYTES));
    tg_context_destroy(context);
}

int main(void)
{
    for (int i = 0; i < WIDE_X_COUNT; i++)
        x[i] = (float)(i % 101 - 50) / 64;
    EXPECT(tg_context_create(&wide_info, 1, &context) == TG_OK);
    EXPECT(wide_run(context, x, first_y) == TG_OK);
    tg_context_destroy(context);

    for (int threads = 0; threads <= 5; threads++)
        check((tg_context_options){.threads = threads});
    check((tg_context_options){.executor = {3, execute, NULL}});
    EXPECT(executor_calls > 0);

    tg_context_options on_any_cpu = {.without = UINT64_MAX};
    if (wide_info.variants[wide_info.n_variants - 1].needs)
        EXPECT(tg_context_create_with(&wide_info, &on_any_cpu, &context) == TG_ERROR_CPU);
    return 0;
}

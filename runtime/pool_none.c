/* pool.h for a CPU on which threads cannot share out tasks: no pool is ever made. */
#include "pool.h"

#ifndef TGRT_HAS_POOL

tg_status tg_pool_create(int threads, tg_pool **pool)
{
    (void)threads;
    if (pool)
        *pool = NULL;
    return TG_ERROR_THREAD;
}

tg_status tgrt_pool_create(const tg_context_options *options, tg_pool **pool)
{
    return tg_pool_create(options->threads, pool);
}

int tgrt_pool_threads(const tg_pool *pool)
{
    (void)pool;
    return 1;
}

void tgrt_parallel(tg_context *context, tgrt_kernel *kernel, void *const *frame, int64_t tasks,
                   int64_t threads)
{
    (void)threads;
    kernel(frame, 0, tasks, context->scratch);
}

void tg_pool_destroy(tg_pool *pool)
{
    (void)pool;
}

#endif

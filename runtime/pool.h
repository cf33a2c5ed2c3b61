/* The thread pool, as contexts use it. */
#ifndef RUNTIME_POOL_H
#define RUNTIME_POOL_H

#include "abi.h"

#pragma GCC visibility push(hidden)

/* A pool that starts no threads, and has the application's run its shares. */
tg_status tgrt_pool_over(const tg_executor *executor, tg_pool **pool);
int tgrt_pool_threads(const tg_pool *pool);
/* tg_context.parallel. While another context has the pool, the caller runs every task itself. */
void tgrt_parallel(tg_context *context, tgrt_kernel *kernel, void *const *frame, int64_t tasks,
                   int64_t threads);

#pragma GCC visibility pop

#endif

/* The thread pool, as contexts use it. */
#ifndef RUNTIME_POOL_H
#define RUNTIME_POOL_H

#include "os.h"

#include "abi.h"

/* A Cortex-M0 has neither an atomic exchange nor an OS to stand in for one. */
#if ATOMIC_INT_LOCK_FREE == 2 || !defined(TGRT_OS_NONE)
#define TGRT_HAS_POOL
#endif

/* Sets the fields one by one, since GCC for AArch64 would keep a literal in writable data. */
static inline tg_status tgrt_default_allocator(tg_allocator *allocator)
{
    allocator->allocate = tgrt_allocate;
    allocator->release = tgrt_release;
    return TGRT_HAS_OS ? TG_OK : TG_ERROR_NO_OS;
}

static inline int tgrt_threads_wanted(const tg_context_options *options)
{
    if (options->executor.run)
        return options->executor.threads;
    if (options->threads)
        return options->threads;
    int cores = tgrt_core_count();
    return cores < TGRT_MAX_THREADS ? cores : TGRT_MAX_THREADS;
}

/* Makes the pool that `options` ask for with `threads` or `executor`, from their allocator. A pool
 * over an executor starts no threads, and has the application's run its shares. */
TGRT_HIDDEN tg_status tgrt_pool_create(const tg_context_options *options, tg_pool **pool);
TGRT_HIDDEN int tgrt_pool_threads(const tg_pool *pool);
/* tg_context.parallel. While another context has the pool, the caller runs every task itself. */
TGRT_HIDDEN void tgrt_parallel(tg_context *context, tgrt_kernel *kernel, void *const *frame,
                               int64_t tasks, int64_t threads);

#endif

/* What generated code and the runtime agree on. codegen takes the offsets of these fields from
 * here; moving one needs a new TG_ABI_VERSION.
 *
 * The runtime includes its own headers by their bare names, so that it builds with -Iinclude. */
#ifndef RUNTIME_ABI_H
#define RUNTIME_ABI_H

#include <tgcc/runtime.h>

#include <stdatomic.h>

enum {
    TGRT_CACHE_LINE = 64,
    /* Generated code counts on this to keep scratch * threads from overflowing. */
    TGRT_MAX_THREADS = 1024,
    /* What a probe is told before a kernel; afterwards it gets the step's number. */
    TGRT_PROBE_START = -1,
};

/* Runs tasks [first, last). */
typedef void tgrt_kernel(void *const *frame, int64_t first, int64_t last, void *scratch);

/* NAME_init zeroes one of these and sets `identity`, `model`, `variant`, `threads`, `workspace` and
 * `capacity`. */
struct tg_context {
    /* The model's `run`. The address of its info would not do: the dynamic linker may copy that. */
    tg_status (*identity)(tg_context *context, int64_t *dims, void *const *tensors);
    atomic_int busy;
    int32_t variant;
    int64_t threads;
    const char *detail;
    const tg_model_info *model;
    int64_t spoilt; /* not 0: the state is refused until it is reset */

    /* `capacity` bytes: the workspace, then from `scratch` on, `scratch_bytes` for each thread. */
    char *workspace;
    int64_t capacity;
    char *scratch;
    int64_t scratch_bytes;

    /* Makes the capacity at least `bytes`, keeping no contents. NULL where it cannot grow. */
    tg_status (*grow)(tg_context *context, int64_t bytes);
    /* Runs tasks [0, tasks) on `threads` threads: at least 2, and no more than there are tasks. */
    void (*parallel)(tg_context *context, tgrt_kernel *kernel, void *const *frame, int64_t tasks,
                     int64_t threads);
    /* Only code compiled with probes calls it. May be NULL. */
    void (*probe)(void *data, int64_t step);
    void *probe_data;

    /* The rest is the runtime's own. */
    tg_pool *pool, *own_pool;
    tg_allocator allocator;
    size_t memory_limit;
};

/* The state lies this far after the context's start. It opens with an int64_t for each of the
 * model's dimensions, of which those that are kept hold the lengths. */
enum {
    TGRT_STATE_OFFSET =
        (sizeof(struct tg_context) + TGRT_CACHE_LINE - 1) / TGRT_CACHE_LINE * TGRT_CACHE_LINE
};

/* Takes the context for one call, as generated code does. */
static inline tg_status tgrt_enter(tg_context *c)
{
    return atomic_exchange_explicit(&c->busy, 1, memory_order_acquire) ? TG_ERROR_BUSY : TG_OK;
}

static inline tg_status tgrt_leave(tg_context *c, tg_status status)
{
    atomic_store_explicit(&c->busy, 0, memory_order_release);
    return status;
}

#endif

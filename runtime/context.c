/* Contexts: the choice of code for this CPU, the threads, and the workspace. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* madvise */
#endif

#include "pool.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 << 20,
    /* From here on huge pages waste less than half of the memory, and spare many TLB misses. */
    HUGE_PAGE_THRESHOLD = HUGE_PAGE / 2,
};

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void *system_allocate(void *user, size_t size, size_t alignment)
{
    (void)user;
    void *memory = aligned_alloc(alignment, size);
#ifdef MADV_HUGEPAGE
    if (memory && alignment == HUGE_PAGE)
        madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memory;
}

static void system_release(void *user, void *memory, size_t size)
{
    (void)user;
    (void)size;
    free(memory);
}

static void release_workspace(tg_context *c)
{
    if (c->workspace)
        c->allocator.release(c->allocator.user, c->workspace, (size_t)c->capacity);
    c->workspace = NULL;
    c->capacity = 0;
}

static bool allocate_workspace(tg_context *c, size_t bytes)
{
    bool huge = bytes >= HUGE_PAGE_THRESHOLD && round_up(bytes, HUGE_PAGE) <= c->memory_limit;
    size_t alignment = huge ? HUGE_PAGE : TGRT_CACHE_LINE;
    size_t size = round_up(bytes, alignment);
    if (size <= c->memory_limit)
        c->workspace = c->allocator.allocate(c->allocator.user, size, alignment);
    if (c->workspace)
        c->capacity = (int64_t)size;
    return c->workspace != NULL;
}

/* Grows by half at least if it can, so that sizes that creep upwards seldom allocate. */
static tg_status grow(tg_context *c, int64_t bytes)
{
    if (round_up((size_t)bytes, TGRT_CACHE_LINE) > c->memory_limit)
        return TG_ERROR_MEMORY;
    int64_t ample = c->capacity + c->capacity / 2;
    release_workspace(c);
    if (ample > bytes && allocate_workspace(c, (size_t)ample))
        return TG_OK;
    return allocate_workspace(c, (size_t)bytes) ? TG_OK : TG_ERROR_MEMORY;
}

static tg_status reserve(tg_context *c, const int64_t *dims)
{
    int64_t bytes[2];
    tg_status status = c->model->memory(dims, c->variant, bytes);
    if (status != TG_OK)
        return status;
    int64_t total = bytes[0] + bytes[1] * c->threads;
    return total > c->capacity ? grow(c, total) : TG_OK;
}

static tg_status choose_variant(tg_context *c, uint64_t without)
{
    uint64_t features = tg_cpu_features() & ~without;
    for (c->variant = 0; c->variant < c->model->n_variants; c->variant++)
        if (!(c->model->variants[c->variant].needs & ~features))
            return TG_OK;
    return TG_ERROR_CPU;
}

static tg_status attach_pool(tg_context *c, const tg_context_options *options)
{
    tg_status status = TG_OK;
    if (options->executor.run)
        status = tgrt_pool_over(&options->executor, &c->own_pool);
    else if (!options->pool && options->threads != 1)
        status = tg_pool_create(options->threads, &c->own_pool);
    c->pool = options->pool ? options->pool : c->own_pool;
    c->threads = c->pool ? tgrt_pool_threads(c->pool) : 1;
    return status;
}

static bool options_make_sense(const tg_context_options *o)
{
    return (o->threads != 0) + (o->pool != NULL) + (o->executor.run != NULL) <= 1 &&
           !o->executor.run == !o->executor.threads &&
           !o->allocator.allocate == !o->allocator.release;
}

/* Whole cache lines, so that contexts on different threads share none. */
static size_t context_bytes(const tg_model_info *model)
{
    return TGRT_STATE_OFFSET + (size_t)model->state_bytes;
}

/* Memory is planned for the largest values of the other dimensions. */
static bool waits_for_dims(const tg_model_info *model)
{
    for (int i = 0; i < model->n_dims; i++)
        if (model->dims[i].source == TG_DIM_GIVEN)
            return true;
    return false;
}

tg_status tg_context_create_with(const tg_model_info *model, const tg_context_options *options,
                                 tg_context **context)
{
    if (context)
        *context = NULL;
    if (!model || !options || !context || !options_make_sense(options))
        return TG_ERROR_ARGUMENT;
    if (model->abi_version != TG_ABI_VERSION)
        return TG_ERROR_ABI;

    tg_allocator allocator = options->allocator;
    if (!allocator.allocate) {
        /* GCC for AArch64 would keep a compound literal of these in writable data. */
        allocator.allocate = system_allocate;
        allocator.release = system_release;
    }
    tg_context *c = allocator.allocate(allocator.user, context_bytes(model), TGRT_CACHE_LINE);
    if (!c)
        return TG_ERROR_MEMORY;
    memset(c, 0, context_bytes(model));
    *c = (tg_context){
        .identity = model->run,
        .grow = grow,
        .parallel = tgrt_parallel,
        .model = model,
        .allocator = allocator,
        .memory_limit = options->memory_limit ? options->memory_limit : SIZE_MAX,
    };
    if (model->n_states)
        model->reset(c);

    tg_status status = choose_variant(c, options->without);
    if (status == TG_OK)
        status = attach_pool(c, options);
    if (status == TG_OK && !waits_for_dims(model))
        status = reserve(c, NULL);
    if (status == TG_OK)
        *context = c;
    else
        tg_context_destroy(c);
    return status;
}

tg_status tg_context_create(const tg_model_info *model, int threads, tg_context **context)
{
    return tg_context_create_with(model, &(tg_context_options){.threads = threads}, context);
}

/* A context from NAME_init cannot grow, and lies in memory that is not ours. */
static bool is_ours(const tg_context *c)
{
    return c && c->grow;
}

void tg_context_destroy(tg_context *context)
{
    if (!is_ours(context))
        return;
    tg_pool_destroy(context->own_pool);
    release_workspace(context);
    context->allocator.release(context->allocator.user, context, context_bytes(context->model));
}

static tg_status enter(tg_context *c)
{
    return is_ours(c) ? tgrt_enter(c) : TG_ERROR_ARGUMENT;
}

tg_status tg_context_prepare(tg_context *context, const void *dims)
{
    tg_status status = enter(context);
    if (status != TG_OK)
        return status;
    status = reserve(context, dims);
    if (status == TG_OK && context->workspace)
        memset(context->workspace, 0, (size_t)context->capacity);
    return tgrt_leave(context, status);
}

tg_status tg_context_trim(tg_context *context)
{
    tg_status status = enter(context);
    if (status != TG_OK)
        return status;
    release_workspace(context);
    return tgrt_leave(context, TG_OK);
}

size_t tg_context_memory(const tg_context *context)
{
    return (size_t)context->capacity;
}

int tg_context_threads(const tg_context *context)
{
    return (int)context->threads;
}

int tg_context_variant(const tg_context *context)
{
    return context->variant;
}

const char *tg_context_detail(const tg_context *context)
{
    return context && context->detail ? context->detail : "";
}

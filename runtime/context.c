/* Contexts: the choice of code for this CPU, the weights, the threads and the workspace. */
#include "pool.h"

#include <string.h>

/* From here on huge pages waste less than half of the memory, and spare many TLB misses. */
enum { HUGE_PAGE_THRESHOLD = TGRT_HUGE_PAGE / 2 };

/* Sizes keep 64 bits until they have passed the context's limit, which fits a size_t. `unit` is a
 * power of two. */
static uint64_t round_up(int64_t size, size_t unit)
{
    return ((uint64_t)size + unit - 1) & ~((uint64_t)unit - 1);
}

static void release_workspace(tg_context *c)
{
    if (c->workspace)
        c->allocator.release(c->allocator.user, c->workspace, (size_t)c->capacity);
    c->workspace = NULL;
    c->capacity = 0;
}

static bool allocate_workspace(tg_context *c, int64_t bytes)
{
    bool huge = TGRT_HUGE_PAGE != 0 && bytes >= HUGE_PAGE_THRESHOLD &&
                round_up(bytes, TGRT_HUGE_PAGE) <= c->memory_limit;
    size_t alignment = huge ? (size_t)TGRT_HUGE_PAGE : (size_t)TGRT_CACHE_LINE;
    uint64_t size = round_up(bytes, alignment);
    if (size <= c->memory_limit)
        c->workspace = c->allocator.allocate(c->allocator.user, (size_t)size, alignment);
    if (c->workspace)
        c->capacity = (int64_t)size;
    return c->workspace != NULL;
}

/* Grows by half at least if it can, so that sizes that creep upwards seldom allocate. */
static tg_status grow(tg_context *c, int64_t bytes)
{
    if (round_up(bytes, TGRT_CACHE_LINE) > c->memory_limit)
        return TG_ERROR_MEMORY;
    int64_t ample = c->capacity + c->capacity / 2;
    release_workspace(c);
    if (ample > bytes && allocate_workspace(c, ample))
        return TG_OK;
    return allocate_workspace(c, bytes) ? TG_OK : TG_ERROR_MEMORY;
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
    if (!options->pool && tgrt_threads_wanted(options) != 1)
        status = tgrt_pool_create(options, &c->own_pool);
    c->pool = options->pool ? options->pool : c->own_pool;
    c->threads = c->pool ? tgrt_pool_threads(c->pool) : 1;
    return status;
}

static tg_status attach_weights(tg_context *c, const tg_weights *weights)
{
    const char *file = weights ? weights->file : NULL;
    if (!file)
        return c->model->weights ? TG_ERROR_NO_WEIGHTS : TG_OK;
    if (!c->model->weights || memcmp(c->model->weights, file, sizeof(tgrt_weights_header)) != 0)
        return TG_ERROR_WEIGHTS;
    c->weights = file + sizeof(tgrt_weights_header);
    return TG_OK;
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

/* `options` have an allocator. */
static tg_status create(const tg_model_info *model, const tg_context_options *options,
                        tg_context **context)
{
    const tg_allocator *allocator = &options->allocator;
    tg_context *c = allocator->allocate(allocator->user, context_bytes(model), TGRT_CACHE_LINE);
    if (!c)
        return TG_ERROR_MEMORY;
    memset(c, 0, context_bytes(model));
    c->identity = model->run;
    c->model = model;
    c->grow = grow;
    c->parallel = tgrt_parallel;
    c->allocator = *allocator;
    c->memory_limit = options->memory_limit ? options->memory_limit : (size_t)PTRDIFF_MAX;

    tg_status status = choose_variant(c, options->without);
    if (status == TG_OK)
        status = attach_weights(c, options->weights);
    if (status == TG_OK && model->n_states)
        model->reset(c);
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

tg_status tg_context_create_with(const tg_model_info *model, const tg_context_options *options,
                                 tg_context **context)
{
    if (context)
        *context = NULL;
    if (!model || !options || !context || !options_make_sense(options))
        return TG_ERROR_ARGUMENT;
    if (model->abi_version != TG_ABI_VERSION)
        return TG_ERROR_ABI;
    tg_context_options full = *options;
    tg_status status = full.allocator.allocate ? TG_OK : tgrt_default_allocator(&full.allocator);
    return status == TG_OK ? create(model, &full, context) : status;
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

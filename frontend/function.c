/* A tg_function's life: what it learns from its model, and its errors. */
#include "frontend/function.h"

#include "frontend/options.h"
#include "frontend/state.h"
#include "frontend/training.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Enough for a full batch, a last one, and a few sizes for evaluation. */
enum { OWN_CACHE_CAPACITY = 8 };

tg_status function_fail(tg_function *f, tg_status status, const char *format, ...)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out) {
        va_list args;
        va_start(args, format);
        vfprintf(out, format, args);
        va_end(args);
        fclose(out);
    }
    free(f->error);
    f->error = text;
    f->failed = true;
    return status;
}

tg_status function_begin(tg_function *f)
{
    if (!f || f->fault != TG_OK)
        return f ? f->fault : TG_ERROR_MEMORY;
    if (f->failed)
        free(f->error);
    f->error = NULL;
    f->failed = false;
    return TG_OK;
}

const char *tg_function_error(const tg_function *f)
{
    return !f || (f->failed && !f->error) ? "out of memory" : f->error;
}

/* The inputs that a caller passes: not those that are state, bound, or have a default. */
static void find_inputs(tg_function *f, model_options *options)
{
    const model *m = training_apply_options(&f->cx, &f->model->model, options);
    if (!m)
        return;
    state_pairs states = state_find_pairs(&f->cx, m, options);
    map others = {0};
    for (int i = 0; i < states.count; i++)
        map_name_add(&f->cx.arena, &others, states.at[i].names.input);
    for (int i = 0; i < options->constants.count; i++)
        map_name_add(&f->cx.arena, &others, options->constants.at[i].name);
    for (int i = 0; i < m->graph.constants.count; i++)
        map_name_add(&f->cx.arena, &others, m->graph.constants.at[i].name);
    for (int i = 0; i < m->graph.inputs.count; i++)
        if (map_name_add(&f->cx.arena, &others, m->graph.inputs.at[i].name))
            PUSH(&f->cx.arena, f->inputs, &m->graph.inputs.at[i]);
}

static void find_symbols(tg_function *f)
{
    arena *a = &f->cx.arena;
    map seen = {0}, named = {0};
    for (int i = 0; i < f->options.n_dims; i++)
        map_name_add(&f->cx.arena, &named, f->options.dims[i].name);
    for (int i = 0; i < f->inputs.count; i++) {
        for (int axis = 0; axis < f->inputs.at[i]->rank; axis++) {
            const char *name = model_extent_symbol(a, f->inputs.at[i], axis);
            if (name && map_name_add(&f->cx.arena, &seen, name))
                PUSH(a, f->symbols,
                     (function_symbol){name, i, axis, !map_name_add(&f->cx.arena, &named, name)});
        }
    }
    f->sizes = NEW_ARRAY(a, int64_t, f->symbols.count);
    f->fixed = NEW_ARRAY(a, int64_t, f->symbols.count);
    f->ranges = NEW_ARRAY(a, tg_dim_range, f->options.n_dims + f->symbols.count);
    for (int i = 0; i < f->symbols.count; i++)
        f->sizes[i] = -1;
    for (int i = 0; i < f->options.n_dims; i++)
        f->ranges[i] = f->options.dims[i];
}

static tg_status study(tg_function *f, const tg_compile_options *given)
{
    driver_options options;
    if (options_translate(&f->cx, given, &options)) {
        f->key = digest_of_model(f->model);
        f->options = options_keep(&f->cx.arena, given, &f->key);
        find_inputs(f, &options.lowering);
        find_symbols(f);
    }
    if (f->cx.errors.count == 0)
        return TG_OK;
    return function_fail(f, TG_ERROR_ARGUMENT, "%s", ir_error_text(&f->cx, &f->cx.errors.at[0]));
}

static tg_status start(tg_function *f, const tg_model *m, const tg_compile_options *options,
                       tg_cache *cache)
{
    if (!m)
        return function_fail(f, TG_ERROR_ARGUMENT, "the model is NULL");
    f->model = (tg_model *)m;
    atomic_fetch_add(&f->model->sharers, 1);
    f->context_options.threads = 1;
    f->cache = cache;
    if (cache)
        cache_share(cache);
    jmp_buf escape;
    f->cx.arena.escape = &escape;
    if (setjmp(escape) != 0)
        return function_fail(f, TG_ERROR_MEMORY, "out of memory");
    if (!f->cache && tg_cache_create(OWN_CACHE_CAPACITY, &f->cache) != TG_OK)
        longjmp(escape, 1);
    return study(f, options);
}

tg_function *tg_function_create(const tg_model *m, const tg_compile_options *options,
                                tg_cache *cache)
{
    tg_function *f = calloc(1, sizeof *f);
    if (f) {
        f->fault = start(f, m, options, cache);
        f->cx.arena.escape = NULL;
    }
    return f;
}

tg_function *tg_function_build(tg_builder *b, const tg_compile_options *options, tg_cache *cache)
{
    tg_model *m = NULL;
    tg_status status = tg_builder_finish(b, &m);
    tg_function *f = tg_function_create(m, options, cache);
    if (f && status != TG_OK)
        f->fault = function_fail(f, status, "%s", tg_builder_error(b));
    tg_model_destroy(m);
    tg_builder_destroy(b);
    return f;
}

void tg_function_destroy(tg_function *f)
{
    if (!f)
        return;
    function_release(&f->now);
    tg_cache_destroy(f->cache);
    tg_model_destroy(f->model);
    arena_free(&f->cx.arena);
    free(f->error);
    free(f);
}

/* <tgcc/compile.h>: each call checks its arguments, runs the driver in a context of its own, and
 * hands back that context's errors as text. */
#include <tgcc/compile.h>

#include "frontend/model_file.h"
#include "frontend/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct tg_jit {
    ir_context cx;
    const tg_model_info *info;
};

/* The arguments of any call. */
typedef struct request {
    const tg_model *model;
    const tg_compile_options *options;
    const char *path;
    void *result; /* a tg_model or tg_jit, which owns the context */
} request;

typedef bool action(ir_context *cx, const request *r);

static char *error_lines(ir_context *cx)
{
    const char **lines = NEW_ARRAY(&cx->arena, const char *, cx->errors.count);
    size_t size = 1;
    for (int i = 0; i < cx->errors.count; i++) {
        lines[i] = ir_error_text(cx, &cx->errors.at[i]);
        size += strlen(lines[i]) + 1;
    }
    char *text = calloc(1, size);
    char *end = text;
    for (int i = 0; text && i < cx->errors.count; i++)
        end = stpcpy(stpcpy(end, i ? "\n" : ""), lines[i]);
    return text;
}

static tg_status fail_with(tg_status status, char **error)
{
    if (error)
        *error = strdup(tg_status_message(status));
    return status;
}

static tg_status attempt(ir_context *cx, action *act, const request *r, char **error)
{
    jmp_buf escape;
    cx->arena.escape = &escape;
    if (setjmp(escape)) {
        cx->arena.escape = NULL;
        return fail_with(TG_ERROR_MEMORY, error);
    }
    /* A tensor or a file that finds no memory is an error with a place, like any other. */
    errno = 0;
    tg_status status = act(cx, r) ? TG_OK : errno == ENOMEM ? TG_ERROR_MEMORY : TG_ERROR_ARGUMENT;
    if (error)
        *error = status == TG_OK ? NULL : error_lines(cx);
    cx->arena.escape = NULL;
    return status;
}

/* For an action that leaves nothing in memory. */
static tg_status attempt_alone(action *act, const request *r, char **error)
{
    ir_context cx = {0};
    tg_status status = attempt(&cx, act, r, error);
    arena_free(&cx.arena);
    return status;
}

/* Checks the model and the options. NULL after an error. */
static const ir_target *prepare(ir_context *cx, const request *r, bool in_process,
                                driver_options *options)
{
    bool ok =
        options_present(cx, r->model, "the model") && options_translate(cx, r->options, options);
    return ok ? driver_target(cx, options, in_process) : NULL;
}

static bool load(ir_context *cx, const request *r)
{
    tg_model *loaded = r->result;
    file_set files = {.cx = cx};
    bool ok =
        options_present(cx, r->path, "the path") && driver_load(&files, r->path, &loaded->model);
    loaded->sources = files.mapped;
    return ok;
}

static bool check(ir_context *cx, const request *r)
{
    driver_options options;
    return prepare(cx, r, false, &options) && model_lower(cx, &r->model->model, &options.lowering);
}

static bool save(ir_context *cx, const request *r)
{
    if (!options_present(cx, r->model, "the model") || !options_present(cx, r->path, "the path"))
        return false;
    if (!path_is(r->path, ".json"))
        return ir_fail(cx, &(ir_origin){.file = r->path}, "a saved model's name must end in .json");
    file_set files = {.cx = cx, .sources = &r->model->sources};
    return json_write_model(&files, r->path, &r->model->model) && file_commit(&files);
}

static bool compile(ir_context *cx, const request *r)
{
    driver_options options;
    const ir_target *target = prepare(cx, r, false, &options);
    if (target && r->options && r->options->n_functions)
        return ir_fail(cx, NULL,
                       "a file cannot hold the addresses in options.functions; leave them out, and "
                       "link the functions with it");
    return target && options_present(cx, r->path, "the path") &&
           driver_check_output(cx, &options, r->path) &&
           driver_write(&(file_set){.cx = cx, .sources = &r->model->sources}, &r->model->model,
                        &options, target, r->path);
}

static bool compile_in_process(ir_context *cx, const request *r)
{
    tg_jit *jit = r->result;
    driver_options options;
    const ir_target *target = prepare(cx, r, true, &options);
    if (target && options.name)
        return ir_fail(cx, NULL, "code compiled in process has no symbols; leave the name NULL");
    const program *p = target ? driver_plan(cx, &r->model->model, &options, target) : NULL;
    jit->info = p ? codegen_load(p, false) : NULL;
    return jit->info != NULL;
}

tg_status tg_model_load(const char *path, tg_model **loaded, char **error)
{
    if (!loaded)
        return fail_with(TG_ERROR_ARGUMENT, error);
    *loaded = calloc(1, sizeof **loaded);
    if (!*loaded)
        return fail_with(TG_ERROR_MEMORY, error);
    tg_status status =
        attempt(&(*loaded)->cx, load, &(request){.path = path, .result = *loaded}, error);
    if (status != TG_OK) {
        tg_model_destroy(*loaded);
        *loaded = NULL;
    }
    return status;
}

tg_status tg_model_check(const tg_model *m, const tg_compile_options *options, char **error)
{
    return attempt_alone(check, &(request){.model = m, .options = options}, error);
}

tg_status tg_model_save(const tg_model *m, const char *path, char **error)
{
    return attempt_alone(save, &(request){.model = m, .path = path}, error);
}

tg_status tg_compile(const tg_model *m, const tg_compile_options *options, const char *path,
                     char **error)
{
    return attempt_alone(compile, &(request){.model = m, .options = options, .path = path}, error);
}

tg_status tg_jit_create(const tg_model *m, const tg_compile_options *options, tg_jit **jit,
                        char **error)
{
    if (!jit)
        return fail_with(TG_ERROR_ARGUMENT, error);
    *jit = calloc(1, sizeof **jit);
    if (!*jit)
        return fail_with(TG_ERROR_MEMORY, error);
    request r = {.model = m, .options = options, .result = *jit};
    tg_status status = attempt(&(*jit)->cx, compile_in_process, &r, error);
    if (status != TG_OK) {
        tg_jit_destroy(*jit);
        *jit = NULL;
    }
    return status;
}

const tg_model_info *tg_jit_info(const tg_jit *jit)
{
    return jit ? jit->info : NULL;
}

void tg_jit_destroy(tg_jit *jit)
{
    if (jit)
        arena_free(&jit->cx.arena);
    free(jit);
}

/* <tgcc/compile.h>: each call checks its arguments, runs the driver in a context of its own, and
 * hands back that context's errors as text. */
#include <tgcc/compile.h>

#include "frontend/driver.h"
#include "frontend/model_file.h"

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
    bool ok = act(cx, r);
    if (error)
        *error = ok ? NULL : error_lines(cx);
    cx->arena.escape = NULL;
    return ok ? TG_OK : TG_ERROR_ARGUMENT;
}

/* For an action that leaves nothing in memory. */
static tg_status attempt_alone(action *act, const request *r, char **error)
{
    ir_context cx = {0};
    tg_status status = attempt(&cx, act, r, error);
    arena_free(&cx.arena);
    return status;
}

static bool present(ir_context *cx, const void *argument, const char *name)
{
    return argument || ir_fail(cx, NULL, "%s is NULL", name);
}

static bool add_constant(ir_context *cx, const tg_binding *given, model_options *options)
{
    if (!present(cx, given->name, "the name of a constant"))
        return false;
    ir_origin origin = {.node = given->name};
    if ((unsigned)given->dtype >= IR_PORT_DTYPE_COUNT || given->rank < 0 ||
        given->rank > IR_MAX_RANK || (given->rank && !given->shape))
        return ir_fail(cx, NULL, "constant '%s' needs a dtype, and a shape of 0 to %d axes",
                       given->name, IR_MAX_RANK);
    ir_tensor t = {(ir_dtype)given->dtype, given->rank, .data = (void *)given->data};
    for (int axis = 0; axis < t.rank; axis++)
        t.shape[axis] = given->shape[axis];
    if (!ir_tensor_check(cx, &origin, &t))
        return false;
    if (!t.data && ir_tensor_count(&t) > 0)
        return ir_fail(cx, NULL, "constant '%s' has no data", given->name);
    if (!t.data && !ir_tensor_allocate(cx, &origin, &t))
        return false;
    PUSH(&cx->arena, options->constants, (model_binding){given->name, t});
    return true;
}

static bool translate(ir_context *cx, const tg_compile_options *given, driver_options *options)
{
    *options = (driver_options){.name = given->name,
                                .triple = given->target,
                                .cpus = given->cpus,
                                .features = given->features,
                                .lowering.grad = given->grad,
                                .planning = {.precision = (plan_precision)given->precision,
                                             .storage = (plan_storage)given->weights,
                                             .external_weights = given->external_weights}};
    cx->watch = given->progress;
    cx->watch_user = given->progress_user;
    if (given->n_dims < 0 || given->n_constants < 0 || given->n_states < 0 || given->n_wrt < 0)
        return ir_fail(cx, NULL, "a count in the options is negative");
    if ((unsigned)given->precision > TG_PRECISION_REDUCED ||
        (unsigned)given->weights > TG_WEIGHTS_INT4)
        return ir_fail(cx, NULL,
                       "options.precision or options.weights is none of its enum's values");
    for (int i = 0; i < given->n_wrt; i++) {
        if (!present(cx, given->wrt, "options.wrt") ||
            !present(cx, given->wrt[i], "a name in options.wrt"))
            return false;
        PUSH(&cx->arena, options->lowering.wrt, given->wrt[i]);
    }
    for (int i = 0; i < given->n_dims; i++) {
        if (!present(cx, given->dims, "options.dims") ||
            !present(cx, given->dims[i].name, "the name of a dimension"))
            return false;
        const tg_dim_range *range = &given->dims[i];
        PUSH(&cx->arena, options->lowering.dims,
             (model_dim_range){range->name, range->min, range->max});
    }
    for (int i = 0; i < given->n_states; i++) {
        if (!present(cx, given->states, "options.states") ||
            !present(cx, given->states[i].output, "the output of a state") ||
            !present(cx, given->states[i].input, "the input of a state"))
            return false;
        PUSH(&cx->arena, options->lowering.states,
             (model_state){.output = given->states[i].output, .input = given->states[i].input});
    }
    for (int i = 0; i < given->n_constants; i++)
        if (!present(cx, given->constants, "options.constants") ||
            !add_constant(cx, &given->constants[i], &options->lowering))
            return false;
    return true;
}

/* Checks the model and the options. NULL after an error. */
static const ir_target *prepare(ir_context *cx, const request *r, bool in_process,
                                driver_options *options)
{
    static const tg_compile_options defaults;
    bool ok = present(cx, r->model, "the model") &&
              translate(cx, r->options ? r->options : &defaults, options);
    return ok ? driver_target(cx, options, in_process) : NULL;
}

static bool load(ir_context *cx, const request *r)
{
    tg_model *loaded = r->result;
    return present(cx, r->path, "the path") &&
           driver_load(&(file_set){.cx = cx}, r->path, &loaded->model);
}

static bool check(ir_context *cx, const request *r)
{
    driver_options options;
    return prepare(cx, r, false, &options) && model_lower(cx, &r->model->model, &options.lowering);
}

static bool save(ir_context *cx, const request *r)
{
    if (!present(cx, r->model, "the model") || !present(cx, r->path, "the path"))
        return false;
    if (!path_is(r->path, ".json"))
        return ir_fail(cx, &(ir_origin){.file = r->path}, "a saved model's name must end in .json");
    file_set files = {.cx = cx};
    return json_write_model(&files, r->path, &r->model->model) && file_commit(&files);
}

static bool compile(ir_context *cx, const request *r)
{
    driver_options options;
    const ir_target *target = prepare(cx, r, false, &options);
    return target && present(cx, r->path, "the path") &&
           driver_check_output(cx, &options, r->path) &&
           driver_write(&(file_set){.cx = cx}, &r->model->model, &options, target, r->path);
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

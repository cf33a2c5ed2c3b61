/* Checks and translates the public options, and keeps copies of them. */
#include "frontend/options.h"

#include "ir/custom.h"

static const tg_compile_options defaults;

bool options_present(ir_context *cx, const void *argument, const char *name)
{
    return argument || ir_fail(cx, NULL, "%s is NULL", name);
}

static bool add_constant(ir_context *cx, const tg_binding *given, model_options *options)
{
    if (!options_present(cx, given->name, "the name of a constant"))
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

static bool add_names(ir_context *cx, int count, const char *const *given, model_names *names)
{
    for (int i = 0; i < count; i++) {
        if (!options_present(cx, given[i], "a name in options.wrt or options.unfreeze"))
            return false;
        PUSH(&cx->arena, *names, given[i]);
    }
    return true;
}

static bool add_dim(ir_context *cx, const tg_dim_range *given, model_options *options)
{
    PUSH(&cx->arena, options->dims, (model_dim_range){given->name, given->min, given->max});
    return options_present(cx, given->name, "the name of a dimension");
}

static bool add_state(ir_context *cx, const tg_state_pair *given, model_options *options)
{
    PUSH(&cx->arena, options->states,
         (model_state){.output = given->output, .input = given->input});
    return options_present(cx, given->output, "the output of a state") &&
           options_present(cx, given->input, "the input of a state");
}

static bool add_function(ir_context *cx, const tg_custom_binding *given)
{
    if (!given->name || !given->function)
        return ir_fail(cx, NULL, "a name or an address in options.functions is NULL");
    if (map_name_get(&cx->functions, given->name))
        return ir_fail(cx, NULL, "function '%s' is given twice; keep one", given->name);
    ir_provide_function(cx, given->name, given->function);
    return true;
}

static bool check_list(ir_context *cx, int count, const void *items, const char *name)
{
    if (count < 0)
        return ir_fail(cx, NULL, "the count of %s is negative", name);
    return count == 0 || options_present(cx, items, name);
}

static bool translate_lists(ir_context *cx, const tg_compile_options *given, model_options *options)
{
    bool ok =
        check_list(cx, given->n_dims, given->dims, "options.dims") &&
        check_list(cx, given->n_constants, given->constants, "options.constants") &&
        check_list(cx, given->n_states, given->states, "options.states") &&
        check_list(cx, given->n_functions, given->functions, "options.functions") &&
        check_list(cx, given->n_wrt, (const void *)given->wrt, "options.wrt") &&
        check_list(cx, given->n_unfreeze, (const void *)given->unfreeze, "options.unfreeze") &&
        add_names(cx, given->n_wrt, given->wrt, &options->wrt) &&
        add_names(cx, given->n_unfreeze, given->unfreeze, &options->unfrozen);
    for (int i = 0; ok && i < given->n_dims; i++)
        ok = add_dim(cx, &given->dims[i], options);
    for (int i = 0; ok && i < given->n_states; i++)
        ok = add_state(cx, &given->states[i], options);
    for (int i = 0; ok && i < given->n_constants; i++)
        ok = add_constant(cx, &given->constants[i], options);
    for (int i = 0; ok && i < given->n_functions; i++)
        ok = add_function(cx, &given->functions[i]);
    return ok;
}

bool options_translate(ir_context *cx, const tg_compile_options *given, driver_options *options)
{
    given = given ? given : &defaults;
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
    if ((unsigned)given->precision > TG_PRECISION_REDUCED ||
        (unsigned)given->weights > TG_WEIGHTS_INT4)
        return ir_fail(cx, NULL,
                       "options.precision or options.weights is none of its enum's values");
    return translate_lists(cx, given, &options->lowering);
}

typedef struct keeper {
    arena *arena;
    digest *digest;
} keeper;

static const char *keep_text(keeper k, const char *text)
{
    digest_text(k.digest, text);
    return text ? arena_strdup(k.arena, text) : NULL;
}

static void *keep_bytes(keeper k, const void *data, size_t size)
{
    digest_bytes(k.digest, data, size);
    return size ? arena_copy(k.arena, data, size) : NULL;
}

/* The items themselves hold addresses, and are the caller's to digest. */
static void *keep_list(keeper k, int count, const void *items, size_t size)
{
    digest_number(k.digest, count);
    return count ? arena_copy(k.arena, items, (size_t)count * size) : NULL;
}

static const char *const *keep_texts(keeper k, int count, const char *const *texts)
{
    const char **copy = (const char **)keep_list(k, count, (const void *)texts, sizeof *texts);
    for (int i = 0; i < count; i++)
        copy[i] = keep_text(k, texts[i]);
    return copy;
}

static void keep_constant(keeper k, tg_binding *constant)
{
    size_t size = (size_t)ir_dtypes[constant->dtype].size;
    for (int axis = 0; axis < constant->rank; axis++)
        size *= (size_t)constant->shape[axis];
    digest_number(k.digest, constant->dtype);
    constant->name = keep_text(k, constant->name);
    constant->shape = keep_bytes(k, constant->shape, (size_t)constant->rank * sizeof(int64_t));
    constant->data = keep_bytes(k, constant->data, size);
}

static void keep_lists(keeper k, tg_compile_options *o)
{
    tg_dim_range *dims = keep_list(k, o->n_dims, o->dims, sizeof *dims);
    for (int i = 0; i < o->n_dims; i++) {
        dims[i].name = keep_text(k, dims[i].name);
        digest_number(k.digest, dims[i].min);
        digest_number(k.digest, dims[i].max);
    }
    tg_binding *constants = keep_list(k, o->n_constants, o->constants, sizeof *constants);
    for (int i = 0; i < o->n_constants; i++)
        keep_constant(k, &constants[i]);
    tg_state_pair *states = keep_list(k, o->n_states, o->states, sizeof *states);
    for (int i = 0; i < o->n_states; i++) {
        states[i].output = keep_text(k, states[i].output);
        states[i].input = keep_text(k, states[i].input);
    }
    tg_custom_binding *functions = keep_list(k, o->n_functions, o->functions, sizeof *functions);
    for (int i = 0; i < o->n_functions; i++) {
        functions[i].name = keep_text(k, functions[i].name);
        digest_bytes(k.digest, (const void *)&functions[i].function, sizeof functions[i].function);
    }
    o->dims = dims;
    o->constants = constants;
    o->states = states;
    o->functions = functions;
}

tg_compile_options options_keep(arena *a, const tg_compile_options *given, digest *d)
{
    keeper k = {a, d};
    tg_compile_options o = given ? *given : defaults;
    int choices[] = {o.precision, o.weights, o.external_weights};
    digest_bytes(d, choices, sizeof choices);
    o.name = keep_text(k, o.name);
    o.target = keep_text(k, o.target);
    o.cpus = keep_text(k, o.cpus);
    o.features = keep_text(k, o.features);
    o.grad = keep_text(k, o.grad);
    o.wrt = keep_texts(k, o.n_wrt, o.wrt);
    o.unfreeze = keep_texts(k, o.n_unfreeze, o.unfreeze);
    keep_lists(k, &o);
    return o;
}

/* Takes a model from its file, through lowering and planning, to the files of a product. */
#include "frontend/driver.h"

#include "frontend/model_file.h"
#include "frontend/picture.h"
#include "frontend/specialize.h"
#include "frontend/state.h"

#include <string.h>

static const struct product_row {
    const char *extension;
    codegen_product product;
} products[] = {
    {".o", CODEGEN_OBJECT},   {".obj", CODEGEN_OBJECT}, {".so", CODEGEN_SHARED_LIBRARY},
    {".s", CODEGEN_ASSEMBLY}, {".ll", CODEGEN_LLVM_IR},
};

static const struct product_row *product_of(const char *path)
{
    for (int i = 0; i < COUNT_OF(products); i++)
        if (path_is(path, products[i].extension))
            return &products[i];
    return NULL;
}

static const model_dim_range *find_range(const model_options *options, const char *name)
{
    for (int i = 0; i < options->dims.count; i++)
        if (strcmp(options->dims.at[i].name, name) == 0)
            return &options->dims.at[i];
    return NULL;
}

static bool check_ranges(ir_context *cx, const model_options *options)
{
    for (int i = 0; i < options->dims.count; i++) {
        const model_dim_range *range = &options->dims.at[i];
        if (find_range(options, range->name) != range)
            return ir_fail(cx, NULL, "dimension '%s' is given twice; keep one", range->name);
        if (range->lo < 0 || range->lo > range->hi || range->hi > DIM_SYMBOL_LIMIT)
            return ir_fail(cx, NULL, "dimension '%s' must lie within 0..%d, the lower bound first",
                           range->name, DIM_SYMBOL_LIMIT);
    }
    return true;
}

const ir_target *driver_target(ir_context *cx, const driver_options *options, bool in_process)
{
    if (options->name && strcmp(options->name, codegen_name(cx, options->name)) != 0) {
        ir_fail(cx, NULL, "the name '%s' cannot start a model's C symbols; try '%s'", options->name,
                codegen_name(cx, options->name));
        return NULL;
    }
    if (!check_ranges(cx, &options->lowering))
        return NULL;
    for (int i = 0; i < options->lowering.states.count; i++)
        if (!state_check_pattern(cx, &options->lowering.states.at[i]))
            return NULL;
    const ir_target *target = codegen_target(cx, options->triple, NULL, NULL);
    if (!target)
        return NULL;
    if (in_process && !codegen_runs_here(target)) {
        ir_fail(cx, NULL, "code for %s cannot run on this machine; leave the target out",
                target->triple);
        return NULL;
    }
    const char *cpus = in_process && !options->cpus ? "native" : options->cpus;
    target = codegen_target(cx, options->triple, cpus, options->features);
    bool exact = options->planning.precision == PLAN_EXACT;
    return target && exact ? codegen_exact_target(cx, target) : target;
}

/* The first that is set of the options which a JSON model cannot hold, or NULL. */
static const char *option_for_code(const driver_options *o)
{
    const struct {
        bool is_set;
        const char *flag;
    } all[] = {
        {o->name, "--name"},
        {o->triple, "--target"},
        {o->cpus, "--cpu"},
        {o->features, "--features"},
        {o->planning.precision != PLAN_STANDARD, "--precision"},
        {o->planning.storage != PLAN_AS_GIVEN, "--weights"},
        {o->planning.external_weights, "--external-weights"},
    };
    for (int i = 0; i < COUNT_OF(all); i++)
        if (all[i].is_set)
            return all[i].flag;
    return NULL;
}

static bool check_library(ir_context *cx, const driver_options *options, const ir_origin *origin)
{
    const ir_target *target = codegen_target(cx, options->triple, NULL, NULL);
    if (!target)
        return false;
    const char *triple = target->triple;
    return (ir_find_platform(triple)->format == IR_ELF && !strstr(triple, "-none-")) ||
           ir_fail(cx, origin, "%s has no .so files; write an object, and link that", triple);
}

static bool is_picture(const char *path)
{
    return path_is(path, ".dot") || path_is(path, ".svg");
}

bool driver_check_output(ir_context *cx, const driver_options *options, const char *path)
{
    ir_origin origin = {.file = path};
    if (path_is(path, ".so"))
        return check_library(cx, options, &origin);
    if (is_picture(path))
        return !options->name ||
               ir_fail(cx, &origin, "a picture has no symbols; leave the name out");
    if (!path_is(path, ".json"))
        return product_of(path) ||
               ir_fail(cx, &origin,
                       "the output's name must end in .o, .obj, .so, .s, .ll, .json, .dot or .svg");
    if (option_for_code(options))
        return ir_fail(cx, &origin, "a JSON model cannot hold %s; give that when it is compiled",
                       option_for_code(options));
    for (int i = 0; i < options->lowering.dims.count; i++)
        if (options->lowering.dims.at[i].lo != options->lowering.dims.at[i].hi)
            return ir_fail(cx, &origin,
                           "a JSON model cannot hold the bounds of '%s'; give them when it is "
                           "compiled",
                           options->lowering.dims.at[i].name);
    return true;
}

bool driver_load(file_set *files, const char *path, model *m)
{
    ir_stage(files->cx, "reading the model");
    path = arena_strdup(&files->cx->arena, path);
    if (path_is(path, ".json"))
        return json_read_model(files, path, m);
    if (path_is(path, ".onnx"))
        return onnx_read_model(files, path, m);
    span bytes;
    if (!file_map(files, path, &bytes))
        return false;
    const char *kind = file_mistaken_kind(bytes);
    if (path_is(path, ".safetensors"))
        kind = "a .safetensors file holds weights but no graph; give a .json or .onnx model";
    return ir_fail(files->cx, &(ir_origin){.file = path}, "%s",
                   kind ? kind : "a model's name must end in .json or .onnx");
}

const program *driver_plan(ir_context *cx, const model *m, const driver_options *options,
                           const ir_target *target)
{
    const ir_graph *g = model_lower(cx, m, &options->lowering);
    return g ? plan_program(g, target, &options->planning) : NULL;
}

static bool write_product(file_set *files, const program *p, const char *name,
                          codegen_product product, const void *weights, const char *path)
{
    codegen_bytes bytes;
    if (!codegen_emit(p, name, product, weights, &bytes))
        return false;
    if (product != CODEGEN_HEADER)
        ir_stage(files->cx, "writing files");
    FILE *out = file_create(files, path);
    if (out)
        file_write(out, bytes.data, bytes.size);
    return out != NULL;
}

/* External weights are packed straight into their file, and first, since the code names them.
 * The product comes last, so that a build tool which finds it finds the rest too. */
static bool write_code(file_set *files, const program *p, const char *name, const char *path)
{
    arena *a = &files->cx->arena;
    void *weights = NULL;
    if (p->options.external_weights) {
        weights = file_create_mapped(files, path_with_extension(a, path, ".weights"),
                                     codegen_weights_size(p));
        if (!weights)
            return false;
        codegen_write_weights(p, weights);
    }
    return write_product(files, p, name, CODEGEN_HEADER, weights,
                         path_with_extension(a, path, ".h")) &&
           write_product(files, p, name, product_of(path)->product, weights, path);
}

bool driver_write(file_set *files, const model *m, const driver_options *options,
                  const ir_target *target, const char *path)
{
    ir_context *cx = files->cx;
    arena *a = &cx->arena;
    if (options->depfile && !file_write_rule(files, options->depfile, path))
        return false;
    if (path_is(path, ".json")) {
        const model *saved = specialize_model(cx, m, &options->lowering);
        return saved && json_write_model(files, path, saved) && file_commit(files);
    }
    const char *name = options->name;
    if (!name)
        name = codegen_name(cx, path_with_extension(a, path_name(path), ""));
    const program *p = driver_plan(cx, m, options, target);
    return p &&
           (is_picture(path) ? picture_write(files, p, path) : write_code(files, p, name, path)) &&
           file_commit(files);
}

/* Holds a random model's compiled code to the interpreter, and the interpreter to what the model
 * folds to once its inputs, or only their shapes, are known at compile time. */
#include "frontend/json.h"
#include "frontend/model_file.h"
#include "ir/custom.h"
#include "ir/interpret.h"
#include "tests/differential/random_model.h"
#include "tests/differential/shaken.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static int running_sum(void *const *tensors, const int64_t *const *shapes)
{
    float *x = tensors[0];
    for (int64_t i = 1; i < shapes[0][0] * shapes[0][1]; i++)
        x[i] += x[i - 1];
    return 0;
}

/* read x, update y, write z */
static int shuffle(void *const *tensors, const int64_t *const *shapes)
{
    float *x = tensors[0], *y = tensors[1], *z = tensors[2];
    for (int64_t i = 0, count = shapes[0][0] * shapes[0][1]; i < count; i++) {
        z[count - 1 - i] = y[i];
        y[i] = x[count - 1 - i];
    }
    return 0;
}

static trial_call fitted_call(const ir_graph *g, const tensor_list *given)
{
    arena *a = &g->cx->arena;
    trial_call call = {NEW_ARRAY(a, int64_t, g->cx->symbols.count),
                       NEW_ARRAY(a, ir_tensor, g->inputs.count)};
    for (int i = 0; i < g->inputs.count - g->states.count; i++) {
        const ir_shape *shape = &g->inputs.at[i].value->type.shape;
        call.inputs[i] = ir_tensor_parts(&tensor_find(given, g->inputs.at[i].name)->tensor);
        for (int axis = 0; axis < shape->rank; axis++)
            if (shape->at[axis]->kind == DIM_SYMBOL)
                call.symbols[shape->at[axis]->slot] = call.inputs[i].shape[axis];
    }
    return call;
}

bool random_model_trial(ir_context *cx, const random_model *r, trial *t)
{
    ir_provide_function(cx, "running_sum", running_sum);
    ir_provide_function(cx, "shuffle", shuffle);
    *t = (trial){.graph = model_lower(cx, &r->model, &r->lowering),
                 .seed = r->seed,
                 .options = r->planning,
                 .n_calls = r->n_calls,
                 .judge = beyond_rounding};
    for (int i = 0; t->graph && i < t->n_calls; i++)
        t->calls[i] = fitted_call(t->graph, &r->inputs[i]);
    return t->graph;
}

ir_tensor port_tensor(const ir_port *port, ir_tensor t)
{
    ir_type type = ir_port_type(port);
    t.dtype = type.dtype;
    t.rank = type.shape.rank;
    return t;
}

static void free_context(void *cx)
{
    arena_free(&((ir_context *)cx)->arena);
}

ir_context *new_context(arena *a)
{
    ir_context *cx = NEW(a, ir_context);
    arena_defer(a, free_context, cx);
    return cx;
}

ir_tensor *trial_interpret(const trial *t, int call)
{
    ir_tensor *outputs = NEW_ARRAY(&t->graph->cx->arena, ir_tensor, t->graph->outputs.count);
    const trial_call *given = &t->calls[call];
    return ir_interpret(t->graph, IR_AS_TYPED, given->symbols, given->inputs, outputs) ? outputs
                                                                                       : NULL;
}

/* The model for one call alone, with all of its extents fixed and some of its inputs bound. */
static random_model specialized(arena *a, const random_model *r, int call)
{
    random_model own = *r;
    own.n_calls = 1;
    own.inputs[0] = r->inputs[call];
    own.lowering = (model_options){0};
    /* Log takes more care of a sum of exponentials that has not been folded. */
    bool may_fold = !model_uses(&r->model.graph, "Log");
    for (int i = 0; i < r->model.graph.inputs.count; i++) {
        const model_port *port = &r->model.graph.inputs.at[i];
        const ir_tensor *t = &tensor_find(own.inputs, port->name)->tensor;
        for (int axis = 0; axis < port->rank; axis++)
            if (port->shape[axis].symbol)
                PUSH(a, own.lowering.dims,
                     (model_dim_range){port->shape[axis].symbol, t->shape[axis], t->shape[axis]});
        if (may_fold && (r->seed % 3 == 0 || (r->seed % 3 == 1 && r->seed / 3 >> i % 8 & 1)))
            PUSH(a, own.lowering.constants, (model_binding){port->name, *t});
    }
    return own;
}

static bool has_nan(const ir_graph *g, const ir_tensor *outputs)
{
    for (const ir_tensor *t = outputs; t < outputs + g->outputs.count; t++)
        for (int64_t i = 0; i < ir_tensor_count(t); i++)
            if (isnan(ir_bits_to_double(t->dtype, ir_tensor_get(t, i))))
                return true;
    return false;
}

/* A refusal is no wrong answer, and fixed extents can bring one about: 0 may be refuted at once. */
static const char *check_specialized(arena *a, const random_model *r, trial *general)
{
    int call = (int)(r->seed / 7 % (uint64_t)r->n_calls);
    random_model own = specialized(a, r, call);
    ir_context *cx = new_context(a);
    trial t;
    if (!random_model_trial(cx, &own, &t))
        return cx->errors.at[0].internal ? ir_error_text(cx, cx->errors.at) : NULL;
    const ir_tensor *actual = trial_interpret(&t, 0), *expected = trial_interpret(general, call);
    /* A tangent that is known to be 0 is left out, where 0 times infinity would have been NaN. */
    if (!actual || !expected || (cx->differentiates && has_nan(general->graph, expected)))
        return NULL;
    general->options = (plan_options){0};
    const char *problem = beyond_rounding(general, &general->calls[call], actual, expected);
    return problem ? arena_printf(a, "specialized for call %d: %s", call, problem) : NULL;
}

const char *random_model_check(arena *a, const random_model *r, const ir_cpu *cpu)
{
    ir_context *cx = new_context(a);
    trial t;
    if (!random_model_trial(cx, r, &t))
        return arena_printf(a, "it was refused: %s", ir_error_text(cx, cx->errors.at));
    t.cpu = cpu;
    const char *problem = trial_run(&t);
    return problem || cx->errors.count || t.graph->states.count ? problem
                                                                : check_specialized(a, r, &t);
}

const char *random_model_stem(ir_context *cx, uint64_t seed)
{
    const char *folder = getenv("TMPDIR");
    return arena_printf(&cx->arena, "%s/tgcc-%" PRIu64, folder ? folder : "/tmp", seed);
}

static bool write_inputs(file_set *files, const char *path, const tensor_list *inputs)
{
    FILE *out = file_create(files, path);
    if (!out)
        return false;
    fputc('{', out);
    for (int i = 0; i < inputs->count; i++) {
        fprintf(out, "%s\"%s\": {", i ? ",\n " : "", inputs->at[i].name);
        json_write_tensor(out, &inputs->at[i].tensor);
        fputc('}', out);
    }
    fputs("}\n", out);
    return true;
}

bool random_model_write(ir_context *cx, const random_model *r, int call, const char *stem)
{
    file_set *files = NEW(&cx->arena, file_set);
    files->cx = cx;
    return json_write_model(files, arena_printf(&cx->arena, "%s.json", stem), &r->model) &&
           write_inputs(files, arena_printf(&cx->arena, "%s.inputs.json", stem),
                        &r->inputs[call]) &&
           file_commit(files);
}

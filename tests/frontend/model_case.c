/* Turns a case's text into a JSON model, and its results back into text. */
#include "tests/frontend/model_case.h"

#include "frontend/model_file.h"
#include "ir/interpret.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static bool skip_over(const char **at, const char *token)
{
    *at += strspn(*at, " ");
    bool found = strncmp(*at, token, strlen(token)) == 0;
    *at += found ? strlen(token) : 0;
    return found;
}

static const char *word(arena *a, const char **at)
{
    *at += strspn(*at, " ");
    int length = (int)strcspn(*at, " ,;:=()[]{}>");
    *at += length;
    return arena_printf(a, "%.*s", length, *at - length);
}

/* "_" is a skipped name. */
static void write_names(arena *a, FILE *out, const char *key, const char **at)
{
    fprintf(out, "\"%s\": [", key);
    const char *comma = "";
    for (const char *name = word(a, at); *name; name = skip_over(at, ",") ? word(a, at) : "") {
        fprintf(out, "%s\"%s\"", comma, strcmp(name, "_") == 0 ? "" : name);
        comma = ", ";
    }
    fputs("], ", out);
}

static void write_nodes(arena *a, FILE *out, const char **at);

/* Copies JSON up to the brace that closes it. */
static void write_json(arena *a, FILE *out, const char **at)
{
    for (int depth = 1;;) {
        char c = *(*at)++;
        depth += (c == '{') - (c == '}');
        if (depth == 0)
            return;
        if (c != '<') {
            fputc(c == '\'' ? '"' : c, out);
            continue;
        }
        write_names(a, out, "inputs", at);
        assert_true(skip_over(at, ":"));
        write_nodes(a, out, at);
        assert_true(skip_over(at, "->"));
        write_names(a, out, "outputs", at);
        assert_true(skip_over(at, ">"));
        fputs("\"constants\": []", out);
    }
}

static void write_nodes(arena *a, FILE *out, const char **at)
{
    fputs("\"nodes\": [", out);
    for (bool more = true; more;) {
        fputs("\n{", out);
        write_names(a, out, "outputs", at);
        assert_true(skip_over(at, "="));
        fprintf(out, "\"op\": \"%s\", ", word(a, at));
        assert_true(skip_over(at, "("));
        write_names(a, out, "inputs", at);
        assert_true(skip_over(at, ")"));
        fputs("\"attrs\": {", out);
        if (skip_over(at, "{"))
            write_json(a, out, at);
        more = skip_over(at, ";");
        fputs(more ? "}}," : "}}], ", out);
    }
}

/* Reads one tensor, and describes it in `port`. */
static model_binding read_tensor(ir_context *cx, const char **at, model_port *port)
{
    arena *a = &cx->arena;
    *port = (model_port){.name = word(a, at), .has_dtype = true, .has_shape = true};
    assert_true(model_dtype_from_name(word(a, at), &port->dtype) && skip_over(at, "["));
    ir_tensor t = {.dtype = port->dtype};
    for (; !skip_over(at, "]"); skip_over(at, ",")) {
        const char *first = word(a, at), *symbol = skip_over(at, "=") ? first : NULL;
        int64_t size = t.shape[t.rank++] = strtoll(symbol ? word(a, at) : first, NULL, 10);
        port->shape[port->rank++] = (model_extent){symbol ? -1 : size, symbol};
    }
    assert_true(ir_tensor_allocate(cx, NULL, &t));
    for (int64_t i = 0; i < ir_tensor_count(&t); i++)
        ir_tensor_set(&t, i, ir_bits_from_double(t.dtype, strtod(word(a, at), NULL)));
    assert_true(skip_over(at, ";") || !**at);
    return (model_binding){port->name, t};
}

void model_case_values(ir_context *cx, const char *inputs, model_options *values)
{
    model_port port;
    while (*inputs)
        PUSH(&cx->arena, values->available, read_tensor(cx, &inputs, &port));
}

const model *model_case_read(ir_context *cx, const model_case *c, model_options *values)
{
    arena *a = &cx->arena;
    char path[] = "/tmp/tgcc-case-XXXXXX";
    FILE *out = fdopen(mkstemp(path), "w");
    assert_non_null(out);
    const char *at = c->nodes;
    fputs("{\"format_version\": 1, ", out);
    if (skip_over(&at, "{")) {
        write_json(a, out, &at);
        fputs(", ", out);
    }
    write_nodes(a, out, &at);
    assert_string_equal(at, "");
    fputs("\"outputs\": []}", out);
    fclose(out);

    model *m = NEW(a, model);
    file_set *files = NEW(a, file_set);
    files->cx = cx;
    bool read = json_read_model(files, arena_strdup(a, path), m);
    unlink(path);
    if (!read)
        fail_msg("%s", ir_error_text(cx, &cx->errors.at[0]));
    model_port port;
    for (at = c->inputs; *at;) {
        PUSH(a, values->available, read_tensor(cx, &at, &port));
        PUSH(a, m->graph.inputs, port);
    }
    for (at = *c->want == '!' ? "y" : c->want; *at; at += strcspn(at, ";"), skip_over(&at, ";"))
        PUSH(a, m->graph.outputs, (model_port){.name = word(a, &at)});
    return m;
}

static const char *tensor_text(arena *a, const char *name, const ir_tensor *t)
{
    const char *text = arena_printf(a, "%s %s[", name, ir_dtypes[t->dtype].name);
    for (int axis = 0; axis < t->rank; axis++)
        text = arena_printf(a, "%s%s%" PRId64, text, axis ? "," : "", t->shape[axis]);
    text = arena_printf(a, "%s]", text);
    for (int64_t i = 0; i < ir_tensor_count(t); i++) {
        double x = ir_tensor_number(t, i);
        text = arena_printf(a, "%s %.*g", text, ir_is_float(t->dtype) ? 5 : 17, isnan(x) ? NAN : x);
    }
    return text;
}

static const char *results_text(ir_context *cx, const ir_graph *g, const model_options *values)
{
    arena *a = &cx->arena;
    ir_tensor *inputs = NEW_ARRAY(a, ir_tensor, g->inputs.count);
    ir_tensor *outputs = NEW_ARRAY(a, ir_tensor, g->outputs.count);
    int64_t *symbols = NEW_ARRAY(a, int64_t, cx->symbols.count);
    for (int i = 0; i < g->inputs.count; i++) {
        for (int k = 0; k < values->available.count; k++)
            if (strcmp(values->available.at[k].name, g->inputs.at[i].name) == 0)
                inputs[i] = values->available.at[k].tensor;
        const ir_shape *shape = &g->inputs.at[i].value->type.shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if (shape->at[axis]->kind == DIM_SYMBOL)
                symbols[shape->at[axis]->slot] = inputs[i].shape[axis];
    }
    if (!ir_interpret(g, IR_AS_TYPED, symbols, inputs, outputs))
        return NULL;
    const char *text = "";
    for (int i = 0; i < g->outputs.count; i++)
        text = arena_printf(a, "%s%s%s", text, i ? "; " : "",
                            tensor_text(a, g->outputs.at[i].name, &outputs[i]));
    return text;
}

const char *model_case_outcome(ir_context *cx, const ir_graph *g, const model_options *values)
{
    const char *text = g ? results_text(cx, g, values) : NULL;
    if (text)
        return text;
    text = "!";
    for (int i = 0; i < cx->errors.count; i++) {
        assert_false(cx->errors.at[i].internal);
        text = arena_printf(&cx->arena, "%s%s\n", text, ir_error_text(cx, &cx->errors.at[i]));
    }
    return text;
}

bool model_case_matches(const char *outcome, const char *want)
{
    if (*want != '!' || *outcome != '!')
        return strcmp(outcome, want) == 0;
    for (size_t length = 0; want[length]; outcome += length) {
        want += length + 1;
        length = strcspn(want, "|");
        for (; strncmp(outcome, want, length) != 0; outcome++)
            if (!*outcome)
                return false;
    }
    return true;
}

static void run_case(void **state)
{
    const model_case *c = *state;
    ir_context cx = {0};
    model_options values = {.dims = {0}}, defaults = values;
    const model *m = model_case_read(&cx, c, &values);
    const char *outcome = model_case_outcome(&cx, model_lower(&cx, m, &defaults), &values);
    if (!model_case_matches(outcome, c->want))
        fail_msg("got  %s\nwant %s", outcome, c->want);
    arena_free(&cx.arena);
}

int model_cases_run(const char *group, int count, const model_case *cases)
{
    struct CMUnitTest *tests = calloc((size_t)count, sizeof *tests);
    for (int i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){
            .name = cases[i].name, .test_func = run_case, .initial_state = (void *)&cases[i]};
    int failures = _cmocka_run_group_tests(group, tests, (size_t)count, NULL, NULL);
    free(tests);
    return failures;
}

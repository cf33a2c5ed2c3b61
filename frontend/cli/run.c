/* tgcc run: one call on the user's inputs, with its results written to a file or summarized. */
#include "frontend/cli/call.h"
#include "frontend/json.h"

#include <inttypes.h>
#include <math.h>

enum { SHOWN_VALUES = 10 };

static void print_statistics(const ir_tensor *t)
{
    double least = INFINITY;
    double greatest = -INFINITY;
    double sum = 0;
    int64_t count = ir_tensor_count(t);
    int64_t nans = 0;
    for (int64_t i = 0; i < count; i++) {
        double x = ir_tensor_number(t, i);
        least = fmin(least, x);
        greatest = fmax(greatest, x);
        sum += isnan(x) ? 0 : x;
        nans += isnan(x) ? 1 : 0;
    }
    if (nans < count)
        printf("  min %g  max %g  mean %g", least, greatest, sum / (double)(count - nans));
    if (nans)
        printf("  %" PRId64 " NaN", nans);
}

static void print_element(const ir_tensor *t, int64_t i)
{
    if (!ir_is_complex(t->dtype)) {
        json_write_element(stdout, t->dtype, ir_tensor_get(t, i));
        return;
    }
    ir_tensor parts = ir_tensor_parts(t);
    for (int part = 0; part < 2; part++) {
        fputs(part ? ", " : "(", stdout);
        json_write_element(stdout, parts.dtype, ir_tensor_get(&parts, 2 * i + part));
    }
    putchar(')');
}

static void print_summary(cli *c, const model_constant *result)
{
    const ir_tensor *t = &result->tensor;
    int64_t count = ir_tensor_count(t);
    printf("%s: %s", cli_printable(c, result->name), tensor_type_text(&c->cx, t));
    if (count > SHOWN_VALUES && !ir_is_complex(t->dtype))
        print_statistics(t);
    fputs("\n  [", stdout);
    for (int64_t i = 0; i < MIN(count, SHOWN_VALUES); i++) {
        fputs(i ? ", " : "", stdout);
        print_element(t, i);
    }
    puts(count > SHOWN_VALUES ? ", ...]" : "]");
}

static const ir_tensor *evaluate(call *k)
{
    if (k->cli->reference) {
        k->graph = plan_losses(k->graph, k->cli->target, &k->cli->options.planning);
        return k->graph ? call_interpret(k, IR_AS_TYPED) : NULL;
    }
    return call_compile(k, false) && call_run(k) && call_collect(k) ? k->outputs : NULL;
}

bool cli_run(cli *c)
{
    call k;
    const ir_tensor *outputs = call_prepare(&k, c, CALL_NOTHING_MADE_UP) ? evaluate(&k) : NULL;
    if (!outputs)
        return false;
    tensor_list results = {0};
    for (int i = 0; i < k.graph->outputs.count; i++) {
        const ir_port *port = &k.graph->outputs.at[i];
        model_constant result = {.name = port->name, .tensor = outputs[i]};
        ir_type type = ir_port_type(port);
        result.tensor.dtype = type.dtype;
        result.tensor.rank = type.shape.rank;
        PUSH(&c->cx.arena, results, result);
    }
    if (c->output)
        return tensor_file_write(&c->files, c->output, &results) && file_commit(&c->files);
    for (int i = 0; i < results.count; i++)
        print_summary(c, &results.at[i]);
    return true;
}

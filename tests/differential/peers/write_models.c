/* write_models FOLDER COUNT: for test_peers.py, models of one operator each. SEED.json has beside
 * it its inputs, and the interpreter's outputs in SEED.outputs.json or its refusal in SEED.txt. */
#include "tests/differential/random_model.h"

#include <inttypes.h>
#include <stdlib.h>

static bool interpret(ir_context *cx, const random_model *r, tensor_list *results)
{
    trial t;
    if (!random_model_trial(cx, r, &t) || t.graph->states.count)
        return false;
    const ir_tensor *outputs = trial_interpret(&t, 0);
    if (!outputs)
        return false;
    for (int i = 0; i < t.graph->outputs.count; i++) {
        const ir_port *port = &t.graph->outputs.at[i];
        PUSH(&cx->arena, *results,
             (model_constant){.name = port->name, .tensor = port_tensor(port, outputs[i])});
    }
    return true;
}

static bool write_case(const char *folder, uint64_t seed)
{
    ir_context drafting = {0}, cx = {0};
    file_set files = {.cx = &cx};
    random_model r = random_model_of_one(&drafting, seed);
    const char *stem = arena_printf(&cx.arena, "%s/%" PRIu64, folder, seed);
    tensor_list results = {0};
    bool ok = random_model_write(&drafting, &r, 0, stem);
    if (interpret(&cx, &r, &results)) {
        ok &= tensor_file_write(&files, arena_printf(&cx.arena, "%s.outputs.json", stem), &results);
    } else {
        FILE *out = file_create(&files, arena_printf(&cx.arena, "%s.txt", stem));
        ok &= out && fputs(cx.errors.count ? ir_error_text(&cx, cx.errors.at) : "", out) >= 0;
    }
    ok = ok && file_commit(&files);
    arena_free(&cx.arena);
    arena_free(&drafting.arena);
    return ok;
}

int main(int argc, char **argv)
{
    uint64_t seed, end;
    if (argc != 3)
        return 2;
    for (random_graph_seeds((int)strtol(argv[2], NULL, 10), &seed, &end); seed < end; seed++)
        if (!write_case(argv[1], seed))
            return 1;
    return 0;
}

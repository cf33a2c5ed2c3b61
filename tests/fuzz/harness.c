/* Serves a fuzzer's bytes as a file, and checks what every reader promises. */
#include "tests/fuzz/harness.h"

#include "frontend/ops/table.h"

#include <stdlib.h>
#include <string.h>

static span served;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap asks for this name. */
bool __wrap_file_map(file_set *files, const char *path, span *bytes);
bool __wrap_file_map(file_set *files, const char *path, span *bytes)
{
    static const char beside[] = "\x37\0\0\0\0\0\0\0"
                                 "{\"w\":{\"dtype\":\"F32\",\"shape\":[4],\"data_offsets\":[0,16]}}"
                                 "sixteen bytes...";
    bool is_input = strcmp(path_with_extension(&files->cx->arena, path, ""), "input") == 0;
    *bytes = is_input ? served : (span){(const uint8_t *)beside, sizeof beside - 1};
    return true;
}
/* NOLINTEND(bugprone-reserved-identifier) */

void fuzz_require(bool holds, const char *promise)
{
    if (holds)
        return;
    fprintf(stderr, "broken promise: %s\n", promise);
    abort();
}

int fuzz_read(span input, bool (*read)(file_set *files))
{
    jmp_buf escape;
    ir_context cx = {.arena.escape = &escape};
    if (setjmp(escape))
        fuzz_require(false, "memory suffices");
    served = input;
    bool ok = read(&(file_set){.cx = &cx});
    fuzz_require(ok == (cx.errors.count == 0), "there is an error exactly when reading fails");
    for (int i = 0; i < cx.errors.count; i++)
        fuzz_require(!cx.errors.at[i].internal, ir_error_text(&cx, &cx.errors.at[i]));
    arena_free(&cx.arena);
    return 0;
}

bool fuzz_lower(ir_context *cx, const model *m)
{
    static const model_options defaults;
    return model_lower(cx, m, &defaults) != NULL;
}

bool fuzz_lower_weights(ir_context *cx, const tensor_list *tensors)
{
    arena *a = &cx->arena;
    model m = {.opset = MODEL_DEFAULT_OPSET};
    for (const model_constant *w = tensors->at; w != tensors->at + tensors->count; w++) {
        arena_copy(a, w->tensor.data, ir_tensor_bytes(&w->tensor));
        model_node node = {.op = "Mul"};
        PUSH(a, node.inputs, w->name);
        PUSH(a, node.inputs, w->name);
        PUSH(a, node.outputs, arena_printf(a, "%s squared", w->name));
        PUSH(a, m.graph.constants, *w);
        PUSH(a, m.graph.nodes, node);
        PUSH(a, m.graph.outputs, (model_port){.name = node.outputs.at[0]});
    }
    return fuzz_lower(cx, &m);
}

const model *fuzz_model_of_inputs(arena *a)
{
    model *m = NEW(a, model);
    for (ir_dtype dtype = 0; dtype < IR_PORT_DTYPE_COUNT; dtype++)
        PUSH(a, m->graph.inputs,
             (model_port){.name = ir_dtypes[dtype].name, .has_dtype = true, .dtype = dtype});
    return m;
}

size_t fuzz_pick(unsigned *seed, size_t count)
{
    return (size_t)rand_r(seed) % count;
}

/* Half are small, as axes and ranks are; the rest lie next to a power of two. */
int64_t fuzz_integer(unsigned *seed)
{
    if (fuzz_pick(seed, 2))
        return (int64_t)fuzz_pick(seed, 12) - 3;
    uint64_t power = UINT64_C(1) << (fuzz_pick(seed, 4) ? fuzz_pick(seed, 64) : 63);
    uint64_t near = power + fuzz_pick(seed, 3) - 1;
    return (int64_t)(fuzz_pick(seed, 4) ? near : -near);
}

size_t fuzz_splice(uint8_t *data, size_t size, size_t room, size_t start, size_t end, span with)
{
    if (size - (end - start) + with.size > room)
        return size;
    /* `with` may lie in the bytes that move. */
    uint8_t *copy = memcpy(malloc(with.size + 1), with.data, with.size);
    memmove(data + start + with.size, data + end, size - end);
    memcpy(data + start, copy, with.size);
    free(copy);
    return size - (end - start) + with.size;
}

const char *fuzz_operator_name(unsigned *seed)
{
    size_t count = 1;
    while (op_families[count])
        count++;
    const op_family *family = op_families[fuzz_pick(seed, count)];
    return family->rows[fuzz_pick(seed, (size_t)family->count)].name;
}

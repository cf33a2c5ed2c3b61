/* A JSON file, as a model that is lowered and verified, and as a model's inputs. */
#include "tests/fuzz/harness.h"

#include "frontend/model_file.h"
#include "tests/fuzz/json_mutation.h"

static bool read_model(file_set *files)
{
    model m = {0};
    return json_read_model(files, "input.json", &m) && fuzz_lower(files->cx, &m);
}

static bool read_inputs(file_set *files)
{
    tensor_list tensors = {0};
    return tensor_file_read_inputs(files, "input.json", fuzz_model_of_inputs(&files->cx->arena),
                                   &tensors) &&
           fuzz_lower_weights(files->cx, &tensors);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    span input = {data, size};
    return fuzz_read(input, span_starts_with(input, "{\"format_version\"") || size % 2
                                ? read_model
                                : read_inputs);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return json_mutate(data, size, room, &seed);
}

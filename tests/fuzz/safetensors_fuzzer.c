/* A safetensors file, as a model's weights and as its inputs. */
#include "tests/fuzz/harness.h"

#include "tests/fuzz/json_mutation.h"

#include <string.h>

static bool read_weights(file_set *files)
{
    tensor_list tensors = {0};
    return safetensors_read(files, "input.safetensors", &tensors) &&
           fuzz_lower_weights(files->cx, &tensors);
}

static bool read_inputs(file_set *files)
{
    tensor_list tensors = {0};
    return tensor_file_read_inputs(files, "input.safetensors",
                                   fuzz_model_of_inputs(&files->cx->arena), &tensors);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read((span){data, size}, read_weights);
    return fuzz_read((span){data, size}, read_inputs);
}

/* Mostly changes the header, and keeps its stated size true. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    uint64_t header = 0;
    memcpy(&header, data, MIN(size, sizeof header));
    if (size <= sizeof header || size > room || header > size - sizeof header ||
        fuzz_pick(&seed, 4) == 0)
        return LLVMFuzzerMutate(data, size, room);
    uint8_t *text = data + sizeof header;
    size_t rest = size - sizeof header - header;
    memmove(data + room - rest, text + header, rest);
    header = json_mutate(text, header, room - sizeof header - rest, &seed);
    memmove(text + header, data + room - rest, rest);
    memcpy(data, &header, sizeof header);
    return sizeof header + header + rest;
}

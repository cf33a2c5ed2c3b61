/* A .npy file, as the value of an input whose dtype its size picks. */
#include "tests/fuzz/harness.h"

static bool read_array(file_set *files)
{
    ir_context *cx = files->cx;
    span bytes;
    tensor_list tensors = {0};
    return file_map(files, "input.npy", &bytes) &&
           tensor_file_read_input(files, "input.npy", fuzz_model_of_inputs(&cx->arena),
                                  ir_dtypes[bytes.size % IR_PORT_DTYPE_COUNT].name, &tensors) &&
           fuzz_lower_weights(cx, &tensors);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_read((span){data, size}, read_array);
}

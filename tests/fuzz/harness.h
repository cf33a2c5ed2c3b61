/* What the fuzz targets share. Each is one libFuzzer entry point, and aborts on a finding.
 *
 * The link sends file_map here, so that no file is ever opened: "input" with any extension has the
 * fuzzer's bytes, in a block whose ends the sanitizer guards, and any other name is one small
 * safetensors file. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include "frontend/tensor_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Runs `read` in a new context. It must fail exactly when it records an error, and no error may be
 * an internal one or a lack of memory. */
int fuzz_read(span input, bool (*read)(file_set *files));
/* Whether the model lowers to a graph that the verifier passes. */
bool fuzz_lower(ir_context *cx, const model *m);
/* Reads every byte of the tensors, and lowers a model that computes on them as its weights. */
bool fuzz_lower_weights(ir_context *cx, const tensor_list *tensors);
/* A model with an input of each dtype, named as the dtype is. */
const model *fuzz_model_of_inputs(arena *a);

void fuzz_require(bool holds, const char *promise);

/* For mutators: a number below `count`; an integer at some edge; and bytes put in place of
 * data[start, end), which gives the new size, or the old one where there is no room. */
size_t fuzz_pick(unsigned *seed, size_t count);
int64_t fuzz_integer(unsigned *seed);
size_t fuzz_splice(uint8_t *data, size_t size, size_t room, size_t start, size_t end, span with);
const char *fuzz_operator_name(unsigned *seed);

#endif

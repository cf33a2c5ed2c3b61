/* Files of tensors: safetensors, .npy and JSON data. What is read points into the mapped file
 * wherever its layout allows. What is written awaits file_commit. */
#ifndef FRONTEND_TENSOR_FILE_H
#define FRONTEND_TENSOR_FILE_H

#include "frontend/file.h"
#include "frontend/model.h"

typedef LIST(model_constant) tensor_list;

bool safetensors_holds(ir_dtype dtype);
/* Appends the file's tensors, in the order of its header. */
bool safetensors_read(file_set *files, const char *path, tensor_list *tensors);
bool safetensors_write(file_set *files, const char *path, const tensor_list *tensors);
/* The one name that the format keeps for itself. */
#define SAFETENSORS_METADATA "__metadata__"

bool npy_read(file_set *files, const char *path, ir_tensor *t);
/* NumPy has no bf16, so that is widened to f32. */
bool npy_write(file_set *files, const char *path, const ir_tensor *t);

/* These append values for inputs of `m`, in those inputs' dtypes. The first takes every tensor of a
 * .safetensors or .json file; the second takes a .npy file, or `name` from one of those. */
bool tensor_file_read_inputs(file_set *files, const char *path, const model *m,
                             tensor_list *tensors);
bool tensor_file_read_input(file_set *files, const char *path, const model *m, const char *name,
                            tensor_list *tensors);
/* Whether it ends in .safetensors, .json or .npy. */
bool tensor_file_has_format(const char *path);
/* A .npy file takes one tensor. A path with no format is a folder, which gets a .npy file each. */
bool tensor_file_write(file_set *files, const char *path, const tensor_list *tensors);

/* NULL if there is none of that name. */
const model_constant *tensor_find(const tensor_list *tensors, const char *name);
/* "f32[2, 3]" */
const char *tensor_type_text(ir_context *cx, const ir_tensor *t);
/* False if the value would change, other than by rounding to a finite float. */
bool element_convert(ir_dtype from, ir_bits value, ir_dtype to, ir_bits *result);
/* Gives t that dtype, by element_convert. */
bool tensor_convert(ir_context *cx, const ir_origin *origin, const char *name, ir_tensor *t,
                    ir_dtype dtype);

#endif

/* ONNX's TensorProto, wherever it keeps its values. */
#ifndef FRONTEND_ONNX_TENSOR_H
#define FRONTEND_ONNX_TENSOR_H

#include "frontend/file.h"
#include "frontend/model.h"

/* Ready once `files` is set. */
typedef struct onnx_storage {
    file_set *files;
    map locations; /* what is known of each file of external data */
    map ranges;    /* the parts of those files that tensors have */
    map taken;     /* the bytes of those parts, by the address of the file */
} onnx_storage;

/* A fault of a whole file of external data is recorded once, however many tensors it spoils.
 * Unless the bytes are no message, a tensor that fails still has its name.
 *
 * External data is looked for beside origin->file. Integers of 2 or 4 bits are refused if `widened`
 * is NULL. Otherwise they are read as i8, which holds them all, and it says whether that was so. */
bool onnx_read_tensor(onnx_storage *storage, const ir_origin *origin, span bytes,
                      model_constant *named, bool *widened);
/* `what` is the thing that has the type: "input 'x'". */
bool onnx_read_dtype(ir_context *cx, const ir_origin *origin, const char *what, int number,
                     ir_dtype *dtype);
/* Records that the bytes of `what` are not valid protobuf. */
bool onnx_damaged(ir_context *cx, const ir_origin *origin, const char *what);

#endif

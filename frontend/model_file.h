/* Models as files. A model that is read lives in the arena, and its weights in the mapped files. */
#ifndef FRONTEND_MODEL_FILE_H
#define FRONTEND_MODEL_FILE_H

#include "frontend/file.h"
#include "frontend/model.h"

enum { JSON_FORMAT_VERSION = 1 };

/* These fill a zeroed model, and keep `path`. */
bool json_read_model(file_set *files, const char *path, model *m);
bool onnx_read_model(file_set *files, const char *path, model *m);

/* Large constants go to a .safetensors file of the same stem. Both await file_commit. */
bool json_write_model(file_set *files, const char *path, const model *m);

#endif

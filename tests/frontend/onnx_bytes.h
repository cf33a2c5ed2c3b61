/* Spells out ONNX files byte by byte, so that tests do not depend on the reader's own schema. */
#ifndef TESTS_FRONTEND_ONNX_BYTES_H
#define TESTS_FRONTEND_ONNX_BYTES_H

#include "frontend/file.h"

/* Fields, and a run of them. */
span proto_number(arena *a, int field, uint64_t value);
span proto_bytes(arena *a, int field, span contents);
span proto_text(arena *a, int field, const char *text);
span proto_join(arena *a, int count, const span *parts);
#define PROTO_JOIN(a, ...) proto_join(a, COUNT_OF(((span[]){__VA_ARGS__})), (span[]){__VA_ARGS__})

span onnx_model(arena *a, span graph);
/* y = Softmax(x @ w, axis = 1), with x of f32[batch, 2] and w of f32[2, 3]. */
span onnx_classifier(arena *a, const float w[6]);

#endif

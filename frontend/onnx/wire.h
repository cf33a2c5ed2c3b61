/* Unpacks protobuf messages into the arena, leaving chosen fields where they lie. */
#ifndef FRONTEND_ONNX_WIRE_H
#define FRONTEND_ONNX_WIRE_H

#include "frontend/file.h"

#include <protobuf-c/protobuf-c.h>

/* A length-delimited field, and the contents of each of its occurrences. */
typedef struct wire_field {
    uint32_t number;
    LIST(span) found;
} wire_field;

/* The message without the `in_place` fields, which are appended to instead. NULL if malformed. */
void *wire_unpack(arena *a, const ProtobufCMessageDescriptor *type, span bytes, int n_in_place,
                  wire_field *in_place);
/* Whether the fields are well formed up to one that runs past the end. */
bool wire_is_cut_off(span bytes);

#endif

/* Unpacks protobuf messages into the arena, leaving chosen fields where they lie. */
#ifndef FRONTEND_ONNX_WIRE_H
#define FRONTEND_ONNX_WIRE_H

#include "frontend/file.h"

#include <protobuf-c/protobuf-c.h>

/* One occurrence of a field. A varint has no contents. */
typedef struct wire_item {
    uint64_t number;
    ProtobufCWireType type;
    span contents;
} wire_item;

/* Takes a message's next field. False if it is malformed or cut off. */
bool wire_next(span *rest, wire_item *item);

/* A length-delimited field, and the contents of each of its occurrences. */
typedef struct wire_field {
    uint32_t number;
    int most; /* unless 0, the list stops at one more than this */
    LIST(span) found;
} wire_field;

/* The message without the `in_place` fields, which are appended to instead. NULL if malformed. */
void *wire_unpack(arena *a, const ProtobufCMessageDescriptor *type, span bytes, int n_in_place,
                  wire_field *in_place);
/* Whether the fields are well formed up to one that runs past the end. */
bool wire_is_cut_off(span bytes);

#endif

/* The protobuf encoding, and one small model in it. The numbers are those of ONNX's fields. */
#include "tests/frontend/onnx_bytes.h"

#include <string.h>

static span varint(arena *a, uint64_t value)
{
    uint8_t *bytes = arena_alloc(a, 10);
    size_t size = 0;
    for (; value > 0x7f; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    return (span){bytes, size};
}

span proto_join(arena *a, int count, const span *parts)
{
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].size;
    uint8_t *bytes = arena_alloc(a, size);
    size = 0;
    for (int i = 0; i < count; size += parts[i++].size)
        memcpy(bytes + size, parts[i].data, parts[i].size);
    return (span){bytes, size};
}

span proto_number(arena *a, int field, uint64_t value)
{
    return PROTO_JOIN(a, varint(a, (uint64_t)field << 3), varint(a, value));
}

span proto_bytes(arena *a, int field, span contents)
{
    return PROTO_JOIN(a, varint(a, (uint64_t)field << 3 | 2), varint(a, contents.size), contents);
}

span proto_text(arena *a, int field, const char *text)
{
    return proto_bytes(a, field, (span){(const uint8_t *)text, strlen(text)});
}

span onnx_model(arena *a, span graph)
{
    return PROTO_JOIN(a, proto_number(a, 1, 10), proto_bytes(a, 7, graph),
                      proto_bytes(a, 8, proto_number(a, 2, 23)));
}

span onnx_classifier(arena *a, const float w[6])
{
    span product = PROTO_JOIN(a, proto_text(a, 1, "x"), proto_text(a, 1, "w"),
                              proto_text(a, 2, "h"), proto_text(a, 4, "MatMul"));
    span axis =
        PROTO_JOIN(a, proto_text(a, 1, "axis"), proto_number(a, 3, 1), proto_number(a, 20, 2));
    span softmax = PROTO_JOIN(a, proto_text(a, 1, "h"), proto_text(a, 2, "y"),
                              proto_text(a, 4, "Softmax"), proto_bytes(a, 5, axis));
    span weights = PROTO_JOIN(a, proto_number(a, 1, 2), proto_number(a, 1, 3),
                              proto_number(a, 2, 1), proto_text(a, 8, "w"),
                              proto_bytes(a, 9, (span){(const uint8_t *)w, 6 * sizeof *w}));
    span shape = PROTO_JOIN(a, proto_bytes(a, 1, proto_text(a, 2, "batch")),
                            proto_bytes(a, 1, proto_number(a, 1, 2)));
    span type = PROTO_JOIN(a, proto_number(a, 1, 1), proto_bytes(a, 2, shape));
    span input = PROTO_JOIN(a, proto_text(a, 1, "x"), proto_bytes(a, 2, proto_bytes(a, 1, type)));
    return onnx_model(a, PROTO_JOIN(a, proto_bytes(a, 1, product), proto_bytes(a, 1, softmax),
                                    proto_bytes(a, 5, weights), proto_bytes(a, 11, input),
                                    proto_bytes(a, 12, proto_text(a, 1, "y"))));
}

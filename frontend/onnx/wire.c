/* Splits a message into its fields, so that protobuf-c never sees, and never copies, the weights.
 */
#include "frontend/onnx/wire.h"

#include <string.h>

enum { TYPE_BITS = 3, VARINT_BITS = 7, VARINT_MORE = 1 << VARINT_BITS };

typedef enum outcome { WHOLE, CUT_OFF, MALFORMED } outcome;

typedef struct field {
    uint64_t number;
    bool delimited;
    span contents;
} field;

static outcome take(span *rest, uint64_t size, span *taken)
{
    if (size > rest->size)
        return CUT_OFF;
    *taken = (span){rest->data, size};
    *rest = (span){rest->data + size, rest->size - size};
    return WHOLE;
}

static outcome take_varint(span *rest, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64; shift += VARINT_BITS) {
        span byte;
        if (take(rest, 1, &byte) != WHOLE)
            return CUT_OFF;
        *value |= (uint64_t)(*byte.data % VARINT_MORE) << shift;
        if (*byte.data < VARINT_MORE)
            return WHOLE;
    }
    return MALFORMED;
}

static outcome take_field(span *rest, field *f)
{
    uint64_t key = 0;
    outcome result = take_varint(rest, &key);
    if (result != WHOLE)
        return result;
    *f = (field){.number = key >> TYPE_BITS};
    uint64_t value = 0;
    switch (key % (1U << TYPE_BITS)) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: return take_varint(rest, &value);
    case PROTOBUF_C_WIRE_TYPE_32BIT: return take(rest, sizeof(uint32_t), &f->contents);
    case PROTOBUF_C_WIRE_TYPE_64BIT: return take(rest, sizeof(uint64_t), &f->contents);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        f->delimited = true;
        result = take_varint(rest, &value);
        return result == WHOLE ? take(rest, value, &f->contents) : result;
    default: return MALFORMED;
    }
}

bool wire_is_cut_off(span bytes)
{
    outcome result = WHOLE;
    field f;
    while (result == WHOLE && bytes.size)
        result = take_field(&bytes, &f);
    return result == CUT_OFF;
}

static void *allocate(void *a, size_t size)
{
    return arena_alloc(a, size);
}

static void leave_to_arena(void *a, void *memory)
{
    (void)a;
    (void)memory;
}

static wire_field *find(uint64_t number, int count, wire_field *fields)
{
    for (int i = 0; i < count; i++)
        if (fields[i].number == number)
            return &fields[i];
    return NULL;
}

/* Copies the other fields to `kept` or, where that is NULL, collects the in-place ones. Returns the
 * size of the others, or -1. */
static int64_t sift(arena *a, span bytes, int n_in_place, wire_field *in_place, uint8_t *kept)
{
    int64_t size = 0;
    while (bytes.size) {
        const uint8_t *start = bytes.data;
        field f;
        if (take_field(&bytes, &f) != WHOLE || f.number == 0)
            return -1;
        wire_field *held = find(f.number, n_in_place, in_place);
        if (held && !f.delimited)
            return -1;
        if (held && !kept)
            PUSH(a, held->found, f.contents);
        if (!held && kept)
            memcpy(kept + size, start, (size_t)(bytes.data - start));
        size += held ? 0 : bytes.data - start;
    }
    return size;
}

void *wire_unpack(arena *a, const ProtobufCMessageDescriptor *type, span bytes, int n_in_place,
                  wire_field *in_place)
{
    int64_t size = sift(a, bytes, n_in_place, in_place, NULL);
    if (size < 0)
        return NULL;
    if ((size_t)size < bytes.size) {
        uint8_t *kept = arena_alloc(a, (size_t)size);
        sift(a, bytes, n_in_place, in_place, kept);
        bytes = (span){kept, (size_t)size};
    }
    ProtobufCAllocator allocator = {allocate, leave_to_arena, a};
    return protobuf_c_message_unpack(type, &allocator, bytes.size, bytes.data);
}

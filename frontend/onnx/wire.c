/* Splits a message into its fields, so that protobuf-c never sees, and never copies, the weights.
 */
#include "frontend/onnx/wire.h"

#include <string.h>

enum { TYPE_BITS = 3, VARINT_BITS = 7, VARINT_MORE = 1 << VARINT_BITS };

typedef enum outcome { WHOLE, CUT_OFF, MALFORMED } outcome;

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

static outcome take_field(span *rest, wire_item *f)
{
    uint64_t key = 0;
    outcome result = take_varint(rest, &key);
    if (result != WHOLE)
        return result;
    *f = (wire_item){.number = key >> TYPE_BITS, .type = key % (1U << TYPE_BITS)};
    uint64_t value = 0;
    switch (f->type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: return take_varint(rest, &value);
    case PROTOBUF_C_WIRE_TYPE_32BIT: return take(rest, sizeof(uint32_t), &f->contents);
    case PROTOBUF_C_WIRE_TYPE_64BIT: return take(rest, sizeof(uint64_t), &f->contents);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        result = take_varint(rest, &value);
        return result == WHOLE ? take(rest, value, &f->contents) : result;
    default: return MALFORMED;
    }
}

bool wire_next(span *rest, wire_item *item)
{
    return take_field(rest, item) == WHOLE && item->number != 0;
}

bool wire_is_cut_off(span bytes)
{
    outcome result = WHOLE;
    wire_item f;
    while (result == WHOLE && bytes.size)
        result = take_field(&bytes, &f);
    return result == CUT_OFF;
}

/* protobuf-c merges a submessage that is repeated by copying all that it has so far, which no
 * writer relies on, and which would take quadratic memory. So a message has an allowance, above
 * what the densest one needs. */
enum { BYTES_PER_BYTE = 256, BYTES_PER_MESSAGE = 4096 };

typedef struct allowance {
    arena *arena;
    size_t left;
} allowance;

static void *allocate(void *user, size_t size)
{
    allowance *memory = user;
    if (size > memory->left)
        return NULL;
    memory->left -= size;
    return arena_alloc(memory->arena, size);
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
        wire_item f;
        if (!wire_next(&bytes, &f))
            return -1;
        wire_field *held = find(f.number, n_in_place, in_place);
        if (held && f.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            return -1;
        if (held && !kept && (!held->most || held->found.count <= held->most))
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
    allowance memory = {a, BYTES_PER_MESSAGE + BYTES_PER_BYTE * bytes.size};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &memory};
    return protobuf_c_message_unpack(type, &allocator, bytes.size, bytes.data);
}

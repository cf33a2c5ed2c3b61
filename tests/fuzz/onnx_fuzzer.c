/* An ONNX file, as a model that is lowered and verified. Its mutator changes one field at any
 * depth, and keeps the lengths of the messages around that field true. */
#include "tests/fuzz/harness.h"

#include "frontend/model_file.h"
#include "frontend/onnx/wire.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_VARINT = 10, NODE_OP_TYPE = 4 };

static bool read_model(file_set *files)
{
    model m = {0};
    return onnx_read_model(files, "input.onnx", &m) && fuzz_lower(files->cx, &m);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_read((span){data, size}, read_model);
}

static size_t put_varint(uint8_t *out, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (uint8_t)(value | 0x80);
    out[size++] = (uint8_t)value;
    return size;
}

/* One field, a longer one more likely. False if the bytes are no message. */
static bool pick_field(span message, unsigned *seed, wire_item *picked, span *whole)
{
    for (span rest = message; rest.size;) {
        const uint8_t *start = rest.data;
        wire_item item;
        if (!wire_next(&rest, &item))
            return false;
        size_t size = (size_t)(rest.data - start);
        if (fuzz_pick(seed, message.size - rest.size) < size) {
            *picked = item;
            *whole = (span){start, size};
        }
    }
    return message.size > 0;
}

/* A name, or packed numbers. */
static size_t mutate_leaf(uint8_t *data, size_t size, size_t room, unsigned *seed)
{
    int64_t integer = fuzz_integer(seed);
    if (size == 0 || size % sizeof integer || fuzz_pick(seed, 4) == 0)
        return LLVMFuzzerMutate(data, size, MIN(room, size + sizeof integer));
    memcpy(data + sizeof integer * fuzz_pick(seed, size / sizeof integer), &integer,
           sizeof integer);
    return size;
}

static size_t mutate(uint8_t *data, size_t size, size_t room, unsigned *seed);

/* Writes the new length and contents, and gives their size. */
static size_t mutate_contents(uint8_t *out, size_t room, const wire_item *item, unsigned *seed)
{
    span old = item->contents;
    bool is_op = item->number == NODE_OP_TYPE && old.size && old.data[0] >= 'A';
    if (is_op) {
        old.data = (const uint8_t *)fuzz_operator_name(seed);
        old.size = MIN(strlen((const char *)old.data), room);
    }
    uint8_t *contents = memcpy(out + LONGEST_VARINT, old.data, old.size);
    size_t size = is_op ? old.size : mutate(contents, old.size, room, seed);
    size_t head = put_varint(out, size);
    memmove(out + head, contents, size);
    return head + size;
}

/* Recurses no deeper than the input is long. */
static size_t mutate(uint8_t *data, size_t size, size_t room, unsigned *seed)
{
    wire_item item = {0};
    span whole = {data, 0};
    if (!pick_field((span){data, size}, seed, &item, &whole))
        return mutate_leaf(data, size, room, seed);
    size_t start = (size_t)(whole.data - data), end = start + whole.size;
    size_t change = fuzz_pick(seed, 32);
    if (change == 0)
        return fuzz_splice(data, size, room, start, end, (span){data, 0});
    if (change == 1)
        return fuzz_splice(data, size, room, start, start, whole);
    if (item.type != PROTOBUF_C_WIRE_TYPE_VARINT &&
        item.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
        LLVMFuzzerMutate(data + end - item.contents.size, item.contents.size, item.contents.size);
        return size;
    }
    uint8_t *field = malloc(room + 2 * (size_t)LONGEST_VARINT);
    size_t length = put_varint(field, item.number << 3 | item.type);
    length += item.type == PROTOBUF_C_WIRE_TYPE_VARINT
                  ? put_varint(field + length, (uint64_t)fuzz_integer(seed))
                  : mutate_contents(field + length, room, &item, seed);
    size = fuzz_splice(data, size, room, start, end, (span){field, length});
    free(field);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return size > room || fuzz_pick(&seed, 8) == 0 ? LLVMFuzzerMutate(data, size, room)
                                                   : mutate(data, size, room, &seed);
}

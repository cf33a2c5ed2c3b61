/* Reads a TensorProto. Raw and external data stay in their mapped files; typed lists are packed. */
#include "frontend/onnx/tensor.h"

#include "frontend/codes.h"
#include "frontend/onnx/wire.h"
#include "frontend/tensor_file.h"

#include "onnx.pb-c.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { TENSOR_RAW_DATA = 9 };

/* By TensorProto.DataType. */
static const struct narrow_type {
    int number, bits;
    bool is_signed;
} narrow_types[] = {{21, 4, false}, {22, 4, true}, {25, 2, false}, {26, 2, true}};

typedef struct tensor_reader {
    file_set *files;
    onnx_storage *storage;
    const ir_origin *origin;
    const Onnx__Tensor *proto;
    const char *what;
    ir_tensor *tensor;
} tensor_reader;

typedef struct external_file {
    const char *path; /* NULL once the file has been blamed */
    span bytes;
} external_file;

bool onnx_damaged(ir_context *cx, const ir_origin *origin, const char *what)
{
    return ir_fail(cx, origin, "%s is damaged; export or download the model again", what);
}

bool onnx_read_dtype(ir_context *cx, const ir_origin *origin, const char *what, int number,
                     ir_dtype *dtype)
{
    if (model_dtype_from_onnx(number, dtype))
        return true;
    const char *name = model_onnx_dtype_name(number);
    return ir_fail(cx, origin, "%s has the element type %s, which is not supported", what,
                   name ? name : arena_printf(&cx->arena, "number %d", number));
}

static bool use_bytes(const tensor_reader *r, span bytes)
{
    if (bytes.size != ir_tensor_bytes(r->tensor))
        return ir_fail(r->files->cx, r->origin, "%s has %zu bytes, but %s takes %zu", r->what,
                       bytes.size, tensor_type_text(r->files->cx, r->tensor),
                       ir_tensor_bytes(r->tensor));
    r->tensor->data = (void *)bytes.data;
    return true;
}

static const char *external_entry(const tensor_reader *r, const char *key)
{
    for (size_t i = 0; i < r->proto->n_external_data; i++)
        if (strcmp(r->proto->external_data[i]->key, key) == 0)
            return r->proto->external_data[i]->value;
    return NULL;
}

/* Leaves `number` alone if the key is absent. */
static bool external_number(const tensor_reader *r, const char *key, uint64_t *number)
{
    const char *text = external_entry(r, key);
    if (!text)
        return true;
    char *end = NULL;
    *number = strtoull(text, &end, 10);
    return (isdigit((unsigned char)*text) && !*end) ||
           ir_fail(r->files->cx, r->origin, "the external data of %s has the %s '%s', not a size",
                   r->what, key, text);
}

static external_file *open_external(const tensor_reader *r, const char *location)
{
    ir_context *cx = r->files->cx;
    void **slot = map_name_slot(&cx->arena, &r->storage->locations, location);
    if (*slot)
        return *slot;
    external_file *file = *slot = NEW(&cx->arena, external_file);
    const char *path = file_beside(r->files, r->origin, r->origin->file, location);
    if (path && file_map(r->files, path, &file->bytes))
        file->path = path;
    else if (path)
        ir_fail(cx, r->origin, "%s is kept in '%s', which must lie beside the model", r->what,
                location);
    return file;
}

/* Tied weights are the same bytes. Tensors that overlapped in other ways would let a small file
 * stand for any amount of weights, so the distinct ones must fit in it. */
static bool take_once(const tensor_reader *r, span file)
{
    ir_context *cx = r->files->cx;
    span range = {r->tensor->data, ir_tensor_bytes(r->tensor)};
    void **taken = map_address_slot(&cx->arena, &r->storage->taken, file.data);
    size_t *bytes = *taken = *taken ? *taken : NEW(&cx->arena, size_t);
    if (map_add(&cx->arena, &r->storage->ranges, &range, sizeof range))
        *bytes += range.size;
    return *bytes <= file.size ||
           ir_fail(cx, r->origin, "the external data of %s overlaps that of others; save it again",
                   r->what);
}

/* NULL, or what is wrong with the file. */
static const char *check_range(const tensor_reader *r, span file, uint64_t offset, uint64_t length)
{
    bool fits = offset <= file.size && length <= file.size - offset;
    /* A model may point at the tensors inside a zip archive, but none of them starts it. */
    if (file_certain_kind(file) && !(span_starts_with(file, "PK") && offset > 0 && fits))
        return file_certain_kind(file);
    return fits ? NULL
                : arena_printf(&r->files->cx->arena,
                               "the file is cut off: it has %zu bytes, but %s takes %" PRIu64
                               " from offset %" PRIu64 "; write or download it again",
                               file.size, r->what, length, offset);
}

static bool read_external(const tensor_reader *r)
{
    ir_context *cx = r->files->cx;
    const char *location = external_entry(r, "location");
    if (!location || !*location)
        return ir_fail(cx, r->origin, "the external data of %s has no location", r->what);
    uint64_t offset = 0;
    uint64_t length = ir_tensor_bytes(r->tensor);
    external_file *file = open_external(r, location);
    if (!file->path || !external_number(r, "offset", &offset) ||
        !external_number(r, "length", &length))
        return false;
    const char *fault = check_range(r, file->bytes, offset, length);
    if (!fault)
        return use_bytes(r, (span){file->bytes.data + offset, length}) && take_once(r, file->bytes);
    ir_fail(cx, &(ir_origin){.file = file->path}, "%s", fault);
    file->path = NULL;
    return false;
}

/* The list that ONNX keeps this dtype in, as a tensor of that list's own dtype. */
static ir_tensor typed_list(const Onnx__Tensor *p, ir_dtype dtype)
{
    switch (dtype) {
    case IR_F32: return (ir_tensor){IR_F32, 1, {(int64_t)p->n_float_data}, p->float_data};
    case IR_F64: return (ir_tensor){IR_F64, 1, {(int64_t)p->n_double_data}, p->double_data};
    case IR_I64: return (ir_tensor){IR_I64, 1, {(int64_t)p->n_int64_data}, p->int64_data};
    case IR_U32:
    case IR_U64: return (ir_tensor){IR_U64, 1, {(int64_t)p->n_uint64_data}, p->uint64_data};
    default: return (ir_tensor){IR_I32, 1, {(int64_t)p->n_int32_data}, p->int32_data};
    }
}

static bool read_typed(const tensor_reader *r)
{
    ir_context *cx = r->files->cx;
    ir_tensor *t = r->tensor;
    ir_tensor parts = ir_tensor_parts(t), list = typed_list(r->proto, parts.dtype);
    if (list.shape[0] != ir_tensor_count(&parts))
        return ir_fail(cx, r->origin, "%s has %" PRId64 " values, but %s takes %" PRId64, r->what,
                       list.shape[0], tensor_type_text(cx, t), ir_tensor_count(&parts));
    if (list.dtype == parts.dtype && list.data) {
        t->data = list.data;
        return true;
    }
    if (!ir_tensor_allocate(cx, r->origin, t))
        return false;
    /* Each holds the element's bits, f16 and bf16 included, in its low bytes. */
    for (int64_t i = 0; i < list.shape[0]; i++)
        ir_tensor_set(t, i, ir_tensor_get(&list, i));
    return true;
}

static bool read_shape(const tensor_reader *r)
{
    ir_context *cx = r->files->cx;
    if (r->proto->has_segment)
        return ir_fail(cx, r->origin, "%s is split into segments, which is not supported", r->what);
    if (r->proto->n_dims > IR_MAX_RANK)
        return ir_fail(cx, r->origin, "%s has %zu axes, and the limit is %d", r->what,
                       r->proto->n_dims, IR_MAX_RANK);
    r->tensor->rank = (int)r->proto->n_dims;
    for (int axis = 0; axis < r->tensor->rank; axis++)
        r->tensor->shape[axis] = r->proto->dims[axis];
    ir_origin named = *r->origin;
    named.node = named.node ? named.node : r->proto->name;
    return ir_tensor_check(cx, &named, r->tensor);
}

static bool read_values(const tensor_reader *r, const wire_field *raw)
{
    if (r->proto->data_location == ONNX__TENSOR__LOCATION__EXTERNAL)
        return read_external(r);
    return raw->found.count ? use_bytes(r, raw->found.at[raw->found.count - 1]) : read_typed(r);
}

/* Wherever they are kept, they are packed as one run of bytes. */
static bool read_narrow(tensor_reader r, const wire_field *raw, const struct narrow_type *type)
{
    ir_tensor *codes = r.tensor;
    codes->dtype = IR_I8;
    if (!read_shape(&r))
        return false;
    ir_tensor packed = {IR_U8, 1, {(ir_tensor_count(codes) * type->bits + 7) / 8}, NULL};
    r.tensor = &packed;
    if (!read_values(&r, raw) || !ir_tensor_allocate(r.files->cx, r.origin, codes))
        return false;
    codes_unpack(packed.data, type->bits, type->is_signed, codes);
    return true;
}

bool onnx_read_tensor(onnx_storage *storage, const ir_origin *origin, span bytes,
                      model_constant *named, bool *widened)
{
    file_set *files = storage->files;
    arena *a = &files->cx->arena;
    wire_field raw = {.number = TENSOR_RAW_DATA};
    const Onnx__Tensor *proto = wire_unpack(a, &onnx__tensor__descriptor, bytes, 1, &raw);
    if (!proto)
        return onnx_damaged(files->cx, origin, "a tensor");
    *named = (model_constant){.name = proto->name, .origin = *origin};
    const char *what = *proto->name ? arena_printf(a, "tensor '%s'", proto->name) : "its tensor";
    tensor_reader r = {files, storage, origin, proto, what, &named->tensor};
    for (int i = 0; widened && i < COUNT_OF(narrow_types); i++) {
        *widened = proto->data_type == narrow_types[i].number;
        if (*widened)
            return read_narrow(r, &raw, &narrow_types[i]);
    }
    return onnx_read_dtype(files->cx, origin, what, proto->data_type, &named->tensor.dtype) &&
           read_shape(&r) && read_values(&r, &raw);
}

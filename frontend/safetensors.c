/* The safetensors format: the size of a JSON header in 8 bytes, that header, then the tensors'
 * bytes with no gaps. */
#include "frontend/json.h"
#include "frontend/tensor_file.h"

#include <inttypes.h>
#include <string.h>

/* The writer pads the header to this and puts wide dtypes first, which aligns every tensor. */
enum { WIDEST_ELEMENT = 8 };

/* The format has no c128. */
static const char *const dtype_names[IR_PORT_DTYPE_COUNT] = {
    [IR_BOOL] = "BOOL", [IR_I8] = "I8",   [IR_I16] = "I16", [IR_I32] = "I32", [IR_I64] = "I64",
    [IR_U8] = "U8",     [IR_U16] = "U16", [IR_U32] = "U32", [IR_U64] = "U64", [IR_F16] = "F16",
    [IR_BF16] = "BF16", [IR_F32] = "F32", [IR_F64] = "F64", [IR_C64] = "C64",
};

bool safetensors_holds(ir_dtype dtype)
{
    return dtype_names[dtype] != NULL;
}

static bool read_dtype(const json_document *doc, const cJSON *entry, ir_dtype *dtype)
{
    const char *name = json_string(doc, json_get(entry, "dtype"), "a dtype");
    if (!name)
        return false;
    for (*dtype = 0; *dtype < IR_PORT_DTYPE_COUNT; ++*dtype)
        if (dtype_names[*dtype] && strcmp(name, dtype_names[*dtype]) == 0)
            return true;
    return json_fail(doc, entry, "tensor '%s' has the dtype %s, which is not supported",
                     entry->string, name);
}

static bool read_entry(const json_document *doc, const cJSON *entry, span data, ir_tensor *t)
{
    static const char *const keys[] = {"dtype", "shape", "data_offsets", NULL};
    const char *what = arena_printf(&doc->cx->arena, "tensor '%s'", entry->string);
    if (!json_check_keys(doc, entry, what, keys, 3) || !read_dtype(doc, entry, &t->dtype) ||
        !json_shape(doc, json_get(entry, "shape"), t))
        return false;
    const cJSON *offsets = json_get(entry, "data_offsets");
    if (!cJSON_IsArray(offsets) || cJSON_GetArraySize(offsets) != 2)
        return json_fail(doc, entry, "the data_offsets of %s must be two numbers", what);
    int64_t begin = 0;
    int64_t end = 0;
    if (!json_size(doc, offsets->child, "an offset", &begin) ||
        !json_size(doc, offsets->child->next, "an offset", &end))
        return false;
    if (end - begin != (int64_t)ir_tensor_bytes(t))
        return json_fail(doc, entry, "%s has %" PRId64 " bytes, but %s takes %zu", what,
                         end - begin, tensor_type_text(doc->cx, t), ir_tensor_bytes(t));
    if ((uint64_t)end > data.size)
        return json_fail(doc, entry,
                         "the file is cut off: %s lacks its last %" PRIu64
                         " bytes; write or download it again",
                         what, MIN((uint64_t)end - data.size, (uint64_t)(end - begin)));
    t->data = (void *)(data.data + begin);
    return true;
}

/* NULL, or what is wrong. */
static const char *split(span bytes, span *header, span *data)
{
    uint64_t size = 0;
    bool opens = bytes.size > sizeof size && bytes.data[sizeof size] == '{';
    if (!opens && file_mistaken_kind(bytes))
        return file_mistaken_kind(bytes);
    if (!opens && bytes.size > sizeof size)
        return "this is not a safetensors file: no JSON header follows its first 8 bytes";
    memcpy(&size, bytes.data, MIN(sizeof size, bytes.size));
    if (!opens || size > bytes.size - sizeof size)
        return "the file is cut off inside its header; write or download it again";
    *header = (span){bytes.data + sizeof size, size};
    *data = (span){header->data + size, bytes.size - sizeof size - size};
    return NULL;
}

bool safetensors_read(file_set *files, const char *path, tensor_list *tensors)
{
    ir_origin origin = {.file = path};
    span bytes;
    if (!file_map(files, path, &bytes))
        return false;
    span header = {0};
    span data = {0};
    const char *fault = split(bytes, &header, &data);
    if (fault)
        return ir_fail(files->cx, &origin, "%s", fault);
    json_document doc;
    if (!json_parse(&doc, files->cx, path, header, false) ||
        !json_check_object(&doc, doc.root, "the header"))
        return false;
    size_t taken = 0;
    for (const cJSON *entry = doc.root->child; entry; entry = entry->next) {
        if (strcmp(entry->string, SAFETENSORS_METADATA) == 0)
            continue;
        model_constant named = {.name = entry->string, .origin = origin};
        if (!read_entry(&doc, entry, data, &named.tensor))
            return false;
        /* Tensors that shared bytes would let a small file stand for any amount of weights. */
        if ((taken += ir_tensor_bytes(&named.tensor)) > data.size)
            return ir_fail(files->cx, &origin,
                           "the tensors overlap, which safetensors forbids; write the file again");
        PUSH(&files->cx->arena, *tensors, named);
    }
    return true;
}

static void write_header(FILE *out, const tensor_list *tensors)
{
    size_t offset = 0;
    fputc('{', out);
    for (int i = 0; i < tensors->count; i++) {
        const ir_tensor *t = &tensors->at[i].tensor;
        fputs(i ? ", " : "", out);
        json_write_string(out, tensors->at[i].name);
        fprintf(out, ": {\"dtype\": \"%s\", ", dtype_names[t->dtype]);
        json_write_shape(out, t);
        fprintf(out, ", \"data_offsets\": [%zu, %zu]}", offset, offset + ir_tensor_bytes(t));
        offset += ir_tensor_bytes(t);
    }
    fputc('}', out);
    fprintf(out, "%*s", (int)(-ftell(out) & (WIDEST_ELEMENT - 1)), "");
}

bool safetensors_write(file_set *files, const char *path, const tensor_list *tensors)
{
    ir_origin origin = {.file = path};
    if (tensor_find(tensors, SAFETENSORS_METADATA))
        return ir_fail(files->cx, &origin,
                       "safetensors keeps the name '%s' for itself; use another format",
                       SAFETENSORS_METADATA);
    for (const model_constant *named = tensors->at; named < tensors->at + tensors->count; named++)
        if (!safetensors_holds(named->tensor.dtype))
            return ir_fail(files->cx, &origin,
                           "'%s' is %s, which safetensors lacks; write .json, or a folder of .npy",
                           named->name, ir_dtypes[named->tensor.dtype].name);
    FILE *out = file_create(files, path);
    if (!out)
        return false;
    tensor_list ordered = {0};
    for (int size = WIDEST_ELEMENT; size > 0; size /= 2)
        for (int i = 0; i < tensors->count; i++)
            if (ir_dtypes[tensors->at[i].tensor.dtype].size == size)
                PUSH(&files->cx->arena, ordered, tensors->at[i]);

    uint64_t header_size = 0;
    fwrite(&header_size, sizeof header_size, 1, out);
    write_header(out, &ordered);
    header_size = (uint64_t)ftell(out) - sizeof header_size;
    for (int i = 0; i < ordered.count; i++)
        file_write(out, ordered.at[i].tensor.data, ir_tensor_bytes(&ordered.at[i].tensor));
    fseek(out, 0, SEEK_SET);
    fwrite(&header_size, sizeof header_size, 1, out);
    return true;
}

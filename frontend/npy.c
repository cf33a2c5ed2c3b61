/* NumPy's .npy format: a magic string, a version, the size of a header, that header as a Python
 * dict, then the elements. Either byte order and either axis order is read. */
#include "frontend/tensor_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
static const char kind_letters[] = {[IR_KIND_BOOL] = 'b',
                                    [IR_KIND_SIGNED] = 'i',
                                    [IR_KIND_UNSIGNED] = 'u',
                                    [IR_KIND_FLOAT] = 'f',
                                    [IR_KIND_COMPLEX] = 'c'};

enum {
    VERSION_AT = sizeof magic - 1,
    SIZE_AT = VERSION_AT + 2,
    NEWEST_VERSION = 3,
    DATA_ALIGNMENT = 64, /* as NumPy pads its headers */
};

typedef struct npy_layout {
    bool big_endian, column_major;
} npy_layout;

static const char cut_off[] = "the file is cut off inside its header; write it again";

/* NULL, or what is wrong. */
static const char *split(arena *a, span bytes, const char **header, span *data)
{
    if (bytes.size == 0 || memcmp(bytes.data, magic, MIN(bytes.size, VERSION_AT)) != 0)
        return file_mistaken_kind(bytes) ? file_mistaken_kind(bytes)
                                         : "this is not a .npy file; write it with numpy.save";
    if (bytes.size < SIZE_AT + sizeof(uint32_t))
        return cut_off;
    int version = bytes.data[VERSION_AT];
    if (version < 1 || version > NEWEST_VERSION)
        return arena_printf(a, "version %d of the .npy format is not supported", version);
    size_t start = SIZE_AT + (version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    uint32_t size = 0;
    memcpy(&size, bytes.data + SIZE_AT, start - SIZE_AT);
    if (size > bytes.size - start)
        return cut_off;
    *header = memcpy(arena_alloc(a, (size_t)size + 1), bytes.data + start, size);
    *data = (span){bytes.data + start + size, bytes.size - start - size};
    return NULL;
}

/* The text after `'key':`, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    const char *colon = at ? strchr(at, ':') : NULL;
    return colon ? colon + 1 + strspn(colon + 1, " ") : "";
}

static bool parse_dtype(const char *descr, ir_dtype *dtype, npy_layout *layout)
{
    if (strspn(descr, "'\"") != 1 || strspn(descr + 1, "<>|=") != 1 || !descr[2])
        return false;
    layout->big_endian = descr[1] == '>';
    long size = strtol(descr + 3, NULL, 10);
    for (*dtype = 0; *dtype < IR_PORT_DTYPE_COUNT; ++*dtype)
        if (*dtype != IR_BF16 && kind_letters[ir_dtypes[*dtype].kind] == descr[2] &&
            ir_dtypes[*dtype].size == size)
            return true;
    return false;
}

static bool parse_shape(const char *text, ir_tensor *t)
{
    if (*text++ != '(')
        return false;
    for (t->rank = 0;; t->rank++) {
        text += strspn(text, "L, "); /* Python 2 wrote 3L */
        if (!isdigit((unsigned char)*text) || t->rank == IR_MAX_RANK)
            return *text == ')';
        char *end = NULL;
        t->shape[t->rank] = strtoll(text, &end, 10);
        text = end;
    }
}

/* NULL, or what is wrong. */
static const char *parse_header(arena *a, const char *header, ir_tensor *t, npy_layout *layout)
{
    const char *descr = value_of(header, "descr");
    const char *order = value_of(header, "fortran_order");
    layout->column_major = *order == 'T';
    if (!*descr || (*order != 'T' && *order != 'F'))
        return "the .npy header is damaged; write the file again";
    if (!parse_dtype(descr, &t->dtype, layout))
        return arena_printf(a, "the dtype %.*s is not supported; save bools or numbers",
                            (int)strcspn(descr, ",\n"), descr);
    if (!parse_shape(value_of(header, "shape"), t))
        return arena_printf(a, "the .npy header's shape is damaged, or has more than %d axes",
                            IR_MAX_RANK);
    return NULL;
}

/* Where the element with row-major index i lies in column-major order. */
static int64_t column_major_index(const ir_tensor *t, int64_t i)
{
    int64_t index = 0;
    for (int axis = t->rank - 1; axis >= 0; axis--) {
        index = index * t->shape[axis] + i % t->shape[axis];
        i /= t->shape[axis];
    }
    return index;
}

static void rearrange(const ir_tensor *stored, npy_layout layout, ir_tensor *t)
{
    ir_tensor from = ir_tensor_parts(stored), to = ir_tensor_parts(t);
    int parts = ir_is_complex(t->dtype) ? 2 : 1;
    int unused_bits = 8 * ((int)sizeof(ir_bits) - ir_dtypes[to.dtype].size);
    for (int64_t i = 0, count = ir_tensor_count(&to); i < count; i++) {
        int64_t at = layout.column_major ? column_major_index(t, i / parts) * parts + i % parts : i;
        ir_bits bits = ir_tensor_get(&from, at);
        ir_tensor_set(&to, i, layout.big_endian ? __builtin_bswap64(bits) >> unused_bits : bits);
    }
}

bool npy_read(file_set *files, const char *path, ir_tensor *t)
{
    ir_context *cx = files->cx;
    ir_origin origin = {.file = path};
    span bytes;
    if (!file_map(files, path, &bytes))
        return false;
    const char *header = "";
    span data = {0};
    npy_layout layout = {0};
    const char *fault = split(&cx->arena, bytes, &header, &data);
    if (!fault)
        fault = parse_header(&cx->arena, header, t, &layout);
    if (fault)
        return ir_fail(cx, &origin, "%s", fault);
    if (!ir_tensor_check(cx, &origin, t))
        return false;
    if (data.size != ir_tensor_bytes(t))
        return ir_fail(cx, &origin,
                       "the file %s: %s takes %zu bytes, and it has %zu; write it again",
                       data.size < ir_tensor_bytes(t) ? "is cut off" : "holds more than one array",
                       tensor_type_text(cx, t), ir_tensor_bytes(t), data.size);
    t->data = (void *)data.data;
    if (!layout.big_endian && !layout.column_major)
        return true;
    ir_tensor stored = *t;
    if (!ir_tensor_allocate(cx, &origin, t))
        return false;
    rearrange(&stored, layout, t);
    return true;
}

static const char *header_for(arena *a, const ir_tensor *t)
{
    const ir_dtype_row *row = &ir_dtypes[t->dtype];
    const char *shape = "";
    for (int axis = 0; axis < t->rank; axis++)
        shape = arena_printf(a, "%s%" PRId64 ", ", shape, t->shape[axis]);
    const char *dict =
        arena_printf(a, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%s)}",
                     row->size == 1 ? '|' : '<', kind_letters[row->kind], row->size, shape);
    size_t unpadded = SIZE_AT + sizeof(uint16_t) + strlen(dict) + strlen("\n");
    return arena_printf(a, "%s%*s\n", dict, (int)(-unpadded % DATA_ALIGNMENT), "");
}

bool npy_write(file_set *files, const char *path, const ir_tensor *t)
{
    ir_tensor stored = *t;
    if (t->dtype == IR_BF16 &&
        !tensor_convert(files->cx, &(ir_origin){.file = path}, path, &stored, IR_F32))
        return false;
    FILE *out = file_create(files, path);
    if (!out)
        return false;
    const char *header = header_for(&files->cx->arena, &stored);
    uint16_t size = (uint16_t)strlen(header);
    fprintf(out, "%s%c%c", magic, 1, 0);
    file_write(out, &size, sizeof size);
    fputs(header, out);
    file_write(out, stored.data, ir_tensor_bytes(&stored));
    return true;
}

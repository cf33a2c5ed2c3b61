/* Picks a tensor file's format by its name, and fits what it holds to a model's inputs. */
#include "frontend/tensor_file.h"

#include "frontend/json.h"
#include "ir/suggest.h"
#include "ir/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

const model_constant *tensor_find(const tensor_list *tensors, const char *name)
{
    for (int i = 0; i < tensors->count; i++)
        if (strcmp(tensors->at[i].name, name) == 0)
            return &tensors->at[i];
    return NULL;
}

const char *tensor_type_text(ir_context *cx, const ir_tensor *t)
{
    ir_type type = ir_tensor_type(cx, t);
    return ir_type_text(cx, &type);
}

bool element_convert(ir_dtype from, ir_bits value, ir_dtype to, ir_bits *result)
{
    double number = ir_bits_to_double(from, value);
    if (ir_is_float(to)) {
        *result = ir_bits_from_double(to, number);
        return !isfinite(number) || isfinite(ir_bits_to_double(to, *result));
    }
    if (ir_is_float(from) && fabs(number) >= (to == IR_U64 ? 0x1p64 : 0x1p63))
        return false;
    *result = ir_is_float(from) ? ir_bits_from_double(to, number)
                                : ir_bits_from_int(to, ir_bits_to_int(from, value));
    return ir_bits_to_double(to, *result) == number;
}

/* NumPy's default dtype to a model's usual one is worth a loop of its own. It leaves the rest to
 * the general one at the first value that is not finite, and gives that place. */
static int64_t narrow_doubles(const ir_tensor *from, ir_tensor *to)
{
    int64_t i = 0;
    for (int64_t count = ir_tensor_count(from); i < count; i++) {
        double x;
        memcpy(&x, (const char *)from->data + i * (int64_t)sizeof x, sizeof x);
        if (!(fabs(x) <= FLT_MAX))
            break;
        ((float *)to->data)[i] = (float)x;
    }
    return i;
}

bool tensor_convert(ir_context *cx, const ir_origin *origin, const char *name, ir_tensor *t,
                    ir_dtype dtype)
{
    if (t->dtype == dtype)
        return true;
    if (ir_is_complex(t->dtype) && !ir_is_complex(dtype))
        return ir_fail(cx, origin, "the model's '%s' is %s, which cannot hold this %s tensor", name,
                       ir_dtypes[dtype].name, ir_dtypes[t->dtype].name);
    ir_tensor converted = *t;
    converted.dtype = dtype;
    if (!ir_tensor_allocate(cx, origin, &converted))
        return false;
    ir_tensor from = ir_tensor_parts(t), to = ir_tensor_parts(&converted);
    /* Real numbers leave the imaginary parts between them at zero. */
    int step = to.rank > from.rank ? 2 : 1;
    int64_t first = t->dtype == IR_F64 && dtype == IR_F32 ? narrow_doubles(&from, &to) : 0;
    for (int64_t i = first, count = ir_tensor_count(&from); i < count; i++) {
        ir_bits bits = 0;
        if (!element_convert(from.dtype, ir_tensor_get(&from, i), to.dtype, &bits))
            return ir_fail(cx, origin,
                           "the model's '%s' is %s, which cannot hold value %" PRId64
                           " (%.17g) of this %s tensor",
                           name, ir_dtypes[dtype].name, i, ir_tensor_number(&from, i),
                           ir_dtypes[t->dtype].name);
        ir_tensor_set(&to, i * step, bits);
    }
    *t = converted;
    return true;
}

static const model_port *find_input(ir_context *cx, const model *m, const model_constant *value)
{
    const model_graph *g = &m->graph;
    for (int i = 0; i < g->inputs.count; i++)
        if (strcmp(g->inputs.at[i].name, value->name) == 0)
            return &g->inputs.at[i];
    const char **names = NEW_ARRAY(&cx->arena, const char *, g->inputs.count);
    for (int i = 0; i < g->inputs.count; i++)
        names[i] = g->inputs.at[i].name;
    ir_fail(cx, &value->origin, "the model has no input '%s'; %s", value->name,
            suggest_among(&cx->arena, value->name, g->inputs.count, names));
    return NULL;
}

static bool append_input(ir_context *cx, const model *m, model_constant value, tensor_list *tensors)
{
    const model_port *input = find_input(cx, m, &value);
    if (!input)
        return false;
    const model_constant *earlier = tensor_find(tensors, value.name);
    if (earlier)
        return ir_fail(cx, &value.origin, "'%s' already has a value from %s; give it once",
                       value.name, earlier->origin.file);
    if (input->has_dtype &&
        !tensor_convert(cx, &value.origin, value.name, &value.tensor, input->dtype))
        return false;
    PUSH(&cx->arena, *tensors, value);
    return true;
}

static bool read_json_tensor(const json_document *doc, const cJSON *entry, ir_tensor *t)
{
    static const char *const keys[] = {"shape", "values", "dtype", NULL};
    if (!cJSON_IsObject(entry)) {
        t->dtype = ir_part_dtype(t->dtype);
        return json_nested_tensor(doc, entry, entry->string, t);
    }
    const cJSON *dtype = json_get(entry, "dtype");
    return json_check_keys(doc, entry, "a tensor", keys, 2) &&
           (!dtype || json_dtype(doc, dtype, &t->dtype)) &&
           json_tensor(doc, entry, entry->string, t);
}

static bool read_json_entry(const json_document *doc, const cJSON *entry, const model *m,
                            tensor_list *found)
{
    model_constant value = {.name = entry->string, .origin = json_origin(doc, entry)};
    const model_port *input = find_input(doc->cx, m, &value);
    if (!input)
        return false;
    value.tensor.dtype = input->dtype;
    if (!read_json_tensor(doc, entry, &value.tensor))
        return false;
    PUSH(&doc->cx->arena, *found, value);
    return true;
}

/* With `only`, the other entries may be for other models. */
static bool read_json(file_set *files, const char *path, const model *m, const char *only,
                      tensor_list *found)
{
    json_document doc;
    if (!json_load(&doc, files, path) || !json_check_object(&doc, doc.root, "a data file"))
        return false;
    for (const cJSON *entry = doc.root->child; entry; entry = entry->next)
        if ((!only || strcmp(entry->string, only) == 0) && !read_json_entry(&doc, entry, m, found))
            return false;
    return true;
}

static bool read_named(file_set *files, const char *path, const model *m, const char *only,
                       tensor_list *found)
{
    if (path_is(path, ".json"))
        return read_json(files, path, m, only, found);
    if (path_is(path, ".safetensors"))
        return safetensors_read(files, path, found);
    span bytes;
    if (!file_map(files, path, &bytes))
        return false;
    const char *kind = file_mistaken_kind(bytes);
    return ir_fail(files->cx, &(ir_origin){.file = path}, "%s",
                   kind ? kind : "a tensor file's name must end in .safetensors, .json or .npy");
}

bool tensor_file_read_inputs(file_set *files, const char *path, const model *m,
                             tensor_list *tensors)
{
    tensor_list found = {0};
    bool ok = read_named(files, path, m, NULL, &found);
    for (int i = 0; ok && i < found.count; i++)
        ok = append_input(files->cx, m, found.at[i], tensors);
    return ok;
}

bool tensor_file_read_input(file_set *files, const char *path, const model *m, const char *name,
                            tensor_list *tensors)
{
    model_constant value = {.name = name, .origin.file = path};
    if (path_is(path, ".npy"))
        return npy_read(files, path, &value.tensor) && append_input(files->cx, m, value, tensors);
    tensor_list found = {0};
    if (!find_input(files->cx, m, &value) || !read_named(files, path, m, name, &found))
        return false;
    const model_constant *named = tensor_find(&found, name);
    if (!named)
        return ir_fail(files->cx, &value.origin, "the file has no tensor named '%s'", name);
    return append_input(files->cx, m, *named, tensors);
}

static bool write_json(file_set *files, const char *path, const tensor_list *tensors)
{
    FILE *out = file_create(files, path);
    if (!out)
        return false;
    fputs("{\n  \"outputs\": [", out);
    for (int i = 0; i < tensors->count; i++) {
        fprintf(out, "%s\n    {\"name\": ", i ? "," : "");
        json_write_string(out, tensors->at[i].name);
        fputs(", ", out);
        json_write_tensor(out, &tensors->at[i].tensor);
        fputc('}', out);
    }
    fputs("\n  ]\n}\n", out);
    return true;
}

/* Percent-encodes what would leave the folder or garble a listing. Different names stay so. */
static const char *file_name_for(arena *a, const char *name)
{
    char *encoded = arena_alloc(a, strlen("%XX") * strlen(name) + 1);
    char *end = encoded;
    for (int size; *name; name += MAX(size, 1)) {
        size = strchr("/\\%", *name) ? 0 : text_harmless_size(name);
        end +=
            size ? sprintf(end, "%.*s", size, name) : sprintf(end, "%%%02X", (unsigned char)*name);
    }
    return encoded;
}

static bool write_folder(file_set *files, const char *folder, const tensor_list *tensors)
{
    arena *a = &files->cx->arena;
    bool ok = file_create_folder(files, folder);
    for (int i = 0; ok && i < tensors->count; i++) {
        const char *name = file_name_for(a, tensors->at[i].name);
        ok = npy_write(files, arena_printf(a, "%s/%s.npy", folder, name), &tensors->at[i].tensor);
    }
    return ok;
}

bool tensor_file_has_format(const char *path)
{
    return path_is(path, ".safetensors") || path_is(path, ".json") || path_is(path, ".npy");
}

bool tensor_file_write(file_set *files, const char *path, const tensor_list *tensors)
{
    if (path_is(path, ".json"))
        return write_json(files, path, tensors);
    if (path_is(path, ".safetensors"))
        return safetensors_write(files, path, tensors);
    if (!path_is(path, ".npy"))
        return write_folder(files, path, tensors);
    if (tensors->count == 1)
        return npy_write(files, path, &tensors->at[0].tensor);
    return ir_fail(files->cx, &(ir_origin){.file = path},
                   "a .npy file holds one tensor, not %d; name a folder instead", tensors->count);
}

/* Numbers, shapes and tensors in JSON, read and written so that every value survives the trip. */
#include "frontend/json.h"

#include "frontend/model.h"
#include "frontend/tensor_file.h"
#include "ir/suggest.h"
#include "ir/text.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Readers that hold numbers as doubles are exact up to here. */
#define EXACT_LIMIT (INT64_C(1) << DBL_MANT_DIG)

/* Room for any 64-bit integer or double, in decimal. */
enum { NUMBER_ROOM = 40 };

/* The digits of an integer, bare or in quotes. cJSON has only the nearest double. */
static bool whole_text(const json_document *doc, const cJSON *item, char text[NUMBER_ROOM])
{
    size_t at = (size_t)item->valueint + (cJSON_IsString(item) ? 1 : 0);
    int length = 0;
    for (; at < doc->text.size && length < NUMBER_ROOM - 1; at++) {
        int c = doc->text.data[at];
        if (!isdigit(c) && !(c == '-' && length == 0))
            break;
        text[length++] = (char)c;
    }
    text[length] = '\0';
    if (length == 0 || !isdigit((unsigned char)text[length - 1]))
        return false;
    if (cJSON_IsString(item))
        return strcmp(text, item->valuestring) == 0;
    return at == doc->text.size || !strchr("0123456789.eE", doc->text.data[at]);
}

bool json_spelt_whole(const json_document *doc, const cJSON *item)
{
    char text[NUMBER_ROOM];
    return cJSON_IsBool(item) || whole_text(doc, item, text);
}

static bool from_double(double value, ir_dtype dtype, ir_bits *bits)
{
    return element_convert(IR_F64, ir_bits_from_double(IR_F64, value), dtype, bits);
}

static bool from_whole(const char *text, ir_dtype dtype, ir_bits *bits)
{
    if (ir_is_float(dtype))
        return from_double(strtod(text, NULL), dtype, bits);
    errno = 0;
    ir_bits value = *text == '-' ? (ir_bits)strtoll(text, NULL, 10) : strtoull(text, NULL, 10);
    return errno == 0 && element_convert(*text == '-' ? IR_I64 : IR_U64, value, dtype, bits);
}

bool json_to_element(const json_document *doc, const cJSON *item, ir_dtype dtype, ir_bits *bits)
{
    static const struct {
        const char *name;
        double value;
    } named[] = {{"nan", NAN}, {"inf", INFINITY}, {"-inf", -INFINITY}};
    char text[NUMBER_ROOM];
    if (cJSON_IsBool(item))
        return element_convert(IR_BOOL, cJSON_IsTrue(item) != 0, dtype, bits);
    if (whole_text(doc, item, text))
        return from_whole(text, dtype, bits);
    if (cJSON_IsNumber(item))
        return isfinite(item->valuedouble) && from_double(item->valuedouble, dtype, bits);
    for (int i = 0; cJSON_IsString(item) && i < COUNT_OF(named); i++)
        if (strcmp(item->valuestring, named[i].name) == 0)
            return from_double(named[i].value, dtype, bits);
    return false;
}

bool json_size(const json_document *doc, const cJSON *item, const char *what, int64_t *size)
{
    ir_bits bits = 0;
    if (cJSON_IsBool(item) || !json_to_element(doc, item, IR_I64, &bits) || (int64_t)bits < 0)
        return json_expected(doc, item, what, "a whole number, 0 or more");
    *size = (int64_t)bits;
    return true;
}

bool json_shape(const json_document *doc, const cJSON *item, ir_tensor *t)
{
    if (!json_check_list(doc, item))
        return false;
    t->rank = 0;
    for (const cJSON *extent = item->child; extent; extent = extent->next) {
        if (t->rank == IR_MAX_RANK)
            return json_fail(doc, item, "a shape is limited to %d axes", IR_MAX_RANK);
        if (!json_size(doc, extent, "an extent", &t->shape[t->rank++]))
            return false;
    }
    ir_origin origin = json_origin(doc, item);
    return ir_tensor_check(doc->cx, &origin, t);
}

/* NumPy and PyTorch spell out the kind, as in "uint8" and "bfloat16". */
static const char *short_dtype_name(arena *a, const char *name)
{
    return arena_printf(a, "%.*s%s", *name == 'b' ? 2 : 1, name, name + strcspn(name, "123456789"));
}

bool json_dtype(const json_document *doc, const cJSON *item, ir_dtype *dtype)
{
    const char *name = json_string(doc, item, "a dtype");
    if (!name || model_dtype_from_name(name, dtype))
        return name != NULL;
    const char *meant = short_dtype_name(&doc->cx->arena, name);
    if (model_dtype_from_name(meant, dtype))
        return json_fail(doc, item, "the dtype '%s' is not supported; did you mean '%s'?", name,
                         meant);
    const char *names[IR_PORT_DTYPE_COUNT];
    for (int i = 0; i < IR_PORT_DTYPE_COUNT; i++)
        names[i] = ir_dtypes[i].name;
    return json_fail(doc, item, "the dtype '%s' is not supported; use one of %s", name,
                     suggest_list(&doc->cx->arena, IR_PORT_DTYPE_COUNT, names));
}

static bool read_element(const json_document *doc, const cJSON *item, const char *name,
                         ir_tensor *t, int64_t i)
{
    arena *a = &doc->cx->arena;
    ir_bits bits = 0;
    if (!json_to_element(doc, item, t->dtype, &bits))
        return json_expected(doc, item, arena_printf(a, "value %" PRId64 " of '%s'", i, name),
                             arena_printf(a, "a number that %s can hold%s",
                                          ir_dtypes[t->dtype].name,
                                          cJSON_IsString(item) ? ", without quotes" : ""));
    ir_tensor_set(t, i, bits);
    return true;
}

bool json_tensor(const json_document *doc, const cJSON *object, const char *name, ir_tensor *t)
{
    const cJSON *values = json_get(object, "values");
    if (!json_shape(doc, json_get(object, "shape"), t) || !json_check_list(doc, values))
        return false;
    if (cJSON_IsArray(values->child))
        return json_fail(doc, values, "the values of '%s' are nested; give one flat list", name);
    ir_tensor parts = ir_tensor_parts(t);
    if (cJSON_GetArraySize(values) != ir_tensor_count(&parts))
        return json_fail(doc, values, "'%s' has %d values, but %s takes %" PRId64 "%s", name,
                         cJSON_GetArraySize(values), tensor_type_text(doc->cx, t),
                         ir_tensor_count(&parts),
                         ir_is_complex(t->dtype) ? ": each real part, then its imaginary one" : "");
    ir_origin origin = json_origin(doc, object);
    if (!ir_tensor_allocate(doc->cx, &origin, &parts))
        return false;
    t->data = parts.data;
    int64_t i = 0;
    for (const cJSON *value = values->child; value; value = value->next)
        if (!read_element(doc, value, name, &parts, i++))
            return false;
    return true;
}

/* Recurses no deeper than the rank. `count` is the elements so far. */
static bool read_rows(const json_document *doc, const cJSON *item, const char *name, ir_tensor *t,
                      int axis, int64_t *count)
{
    if (axis == t->rank)
        return read_element(doc, item, name, t, (*count)++);
    if (!cJSON_IsArray(item) || cJSON_GetArraySize(item) != t->shape[axis])
        return json_fail(doc, item,
                         "the lists of '%s' are ragged; this must be a list of %" PRId64
                         ", like the first",
                         name, t->shape[axis]);
    for (const cJSON *row = item->child; row; row = row->next)
        if (!read_rows(doc, row, name, t, axis + 1, count))
            return false;
    return true;
}

bool json_nested_tensor(const json_document *doc, const cJSON *item, const char *name, ir_tensor *t)
{
    t->rank = 0;
    for (const cJSON *list = item; cJSON_IsArray(list); list = list->child) {
        if (t->rank == IR_MAX_RANK)
            return json_fail(doc, item, "a shape is limited to %d axes", IR_MAX_RANK);
        t->shape[t->rank++] = cJSON_GetArraySize(list);
    }
    ir_origin origin = json_origin(doc, item);
    int64_t count = 0;
    if (!ir_tensor_check(doc->cx, &origin, t))
        return false;
    /* The first lists alone gave the shape, and may promise far more than the file holds. */
    if ((size_t)ir_tensor_count(t) > doc->text.size)
        return json_fail(doc, item, "the lists of '%s' are ragged; each must be like the first",
                         name);
    return ir_tensor_allocate(doc->cx, &origin, t) && read_rows(doc, item, name, t, 0, &count);
}

void json_write_string(FILE *out, const char *string)
{
    fputc('"', out);
    for (int size; *string; string += MAX(size, 1)) {
        uint32_t code;
        size = text_decode(string, &code);
        if (size && !text_harmless_size(string))
            fprintf(out, "\\u%04" PRIx32, code);
        else
            fprintf(out, "%s%.*s", strchr("\"\\", *string) ? "\\" : "", MAX(size, 1), string);
    }
    fputc('"', out);
}

static void write_finite(FILE *out, ir_dtype dtype, ir_bits bits)
{
    char text[NUMBER_ROOM];
    for (int digits = dtype == IR_F64 ? DBL_DIG : FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, ir_bits_to_double(dtype, bits));
        if (ir_bits_from_double(dtype, strtod(text, NULL)) == bits)
            break;
    }
    char *point = strchr(text, ','); /* the application's locale may spell it so */
    if (point)
        *point = '.';
    fprintf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

void json_write_element(FILE *out, ir_dtype dtype, ir_bits bits)
{
    double value = ir_bits_to_double(dtype, bits);
    const char *quote = fabs(value) < (double)EXACT_LIMIT ? "" : "\"";
    if (dtype == IR_BOOL)
        fputs(bits ? "true" : "false", out);
    else if (ir_dtypes[dtype].kind == IR_KIND_UNSIGNED)
        fprintf(out, "%s%" PRIu64 "%s", quote, bits, quote);
    else if (ir_dtypes[dtype].kind == IR_KIND_SIGNED)
        fprintf(out, "%s%" PRId64 "%s", quote, ir_bits_to_int(dtype, bits), quote);
    else if (isnan(value))
        fputs("\"nan\"", out);
    else if (isinf(value))
        fputs(value < 0 ? "\"-inf\"" : "\"inf\"", out);
    else
        write_finite(out, dtype, bits);
}

void json_write_shape(FILE *out, const ir_tensor *t)
{
    fputs("\"shape\": [", out);
    for (int axis = 0; axis < t->rank; axis++)
        fprintf(out, "%s%" PRId64, axis ? ", " : "", t->shape[axis]);
    fputc(']', out);
}

void json_write_tensor(FILE *out, const ir_tensor *t)
{
    json_write_shape(out, t);
    fputs(", \"values\": [", out);
    ir_tensor parts = ir_tensor_parts(t);
    for (int64_t i = 0, count = ir_tensor_count(&parts); i < count; i++) {
        fputs(i ? ", " : "", out);
        json_write_element(out, parts.dtype, ir_tensor_get(&parts, i));
    }
    fputc(']', out);
}

/* Numbers, shapes and tensors in JSON, read and written so that every value survives the trip. */
#include "frontend/json.h"

#include "frontend/model.h"
#include "frontend/tensor_file.h"
#include "ir/suggest.h"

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

bool json_dtype(const json_document *doc, const cJSON *item, ir_dtype *dtype)
{
    const char *name = json_string(doc, item, "a dtype");
    if (!name || model_dtype_from_name(name, dtype))
        return name != NULL;
    const char *names[IR_PORT_DTYPE_COUNT];
    for (int i = 0; i < IR_PORT_DTYPE_COUNT; i++)
        names[i] = ir_dtypes[i].name;
    return json_fail(doc, item, "the dtype '%s' is not supported; use one of %s", name,
                     suggest_list(&doc->cx->arena, IR_PORT_DTYPE_COUNT, names));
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
    for (const cJSON *value = values->child; value; value = value->next, i++) {
        arena *a = &doc->cx->arena;
        ir_bits bits = 0;
        if (!json_to_element(doc, value, parts.dtype, &bits))
            return json_expected(doc, value, arena_printf(a, "value %" PRId64 " of '%s'", i, name),
                                 arena_printf(a, "a number that %s can hold%s",
                                              ir_dtypes[t->dtype].name,
                                              cJSON_IsString(value) ? ", without quotes" : ""));
        ir_tensor_set(&parts, i, bits);
    }
    return true;
}

void json_write_string(FILE *out, const char *string)
{
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)string; *c; c++) {
        if (*c < ' ')
            fprintf(out, "\\u%04x", *c);
        else if (*c == '"' || *c == '\\')
            fprintf(out, "\\%c", *c);
        else
            fputc(*c, out);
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

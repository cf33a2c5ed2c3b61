/* JSON over cJSON, with what that lacks: lines, exact integers and strict keys.
 *
 * Every function that takes a document and returns false or NULL has recorded an error at the
 * item's line. Walk arrays with cJSON_ArrayForEach; cJSON indexes them in linear time. */
#ifndef FRONTEND_JSON_H
#define FRONTEND_JSON_H

#include "frontend/file.h"
#include "ir/tensor.h"

#include <cJSON.h>

typedef struct json_document {
    ir_context *cx;
    const char *file;
    span text;
    LIST(int) line_starts; /* empty where lines would mean nothing to the user */
    const cJSON *root;
} json_document;

/* The tree lasts as long as the arena. `has_lines` is false for JSON inside a binary file. */
bool json_parse(json_document *doc, ir_context *cx, const char *file, span text, bool has_lines);
bool json_load(json_document *doc, file_set *files, const char *path);

ir_origin json_origin(const json_document *doc, const cJSON *item);
bool json_fail(const json_document *doc, const cJSON *item, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* "'shape' must be EXPECTED, not "abc"". `what` names an item that has no key. */
bool json_expected(const json_document *doc, const cJSON *item, const char *what,
                   const char *expected);

/* Checks that `item` is an object, and that no key is repeated. */
bool json_check_object(const json_document *doc, const cJSON *item, const char *what);
/* Also that it has the first n_required of `keys`, which ends in NULL, and none but those keys. */
bool json_check_keys(const json_document *doc, const cJSON *item, const char *what,
                     const char *const *keys, int n_required);
/* Checks that `item` is a list, or absent. */
bool json_check_list(const json_document *doc, const cJSON *item);
/* NULL, and no error, if the key is absent. */
const cJSON *json_get(const cJSON *object, const char *key);
const char *json_string(const json_document *doc, const cJSON *item, const char *what);

/* These two record no error. A number, or one of the strings that stand for numbers: "nan", "inf",
 * "-inf", and integers. False if `dtype` cannot hold it; floats may round. */
bool json_to_element(const json_document *doc, const cJSON *item, ir_dtype dtype, ir_bits *bits);
/* Whether it is spelt without a fraction or an exponent. */
bool json_spelt_whole(const json_document *doc, const cJSON *item);
/* A whole number, 0 or more. */
bool json_size(const json_document *doc, const cJSON *item, const char *what, int64_t *size);
/* A list of sizes, into t's rank and shape, checked against the limits. */
bool json_shape(const json_document *doc, const cJSON *item, ir_tensor *t);
bool json_dtype(const json_document *doc, const cJSON *item, ir_dtype *dtype);
/* The "shape" and "values" of `object`, into a tensor that has its dtype. */
bool json_tensor(const json_document *doc, const cJSON *object, const char *name, ir_tensor *t);
/* The same for a number, or lists of lists as NumPy's tolist gives. The dtype must be real. */
bool json_nested_tensor(const json_document *doc, const cJSON *item, const char *name,
                        ir_tensor *t);

void json_write_string(FILE *out, const char *string);
/* With the fewest digits that read back as the same bits. */
void json_write_element(FILE *out, ir_dtype dtype, ir_bits bits);
void json_write_shape(FILE *out, const ir_tensor *t);
/* "shape": [..], "values": [..] */
void json_write_tensor(FILE *out, const ir_tensor *t);

#endif

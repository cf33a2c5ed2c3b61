/* Parsing JSON, placing its items, and checking its structure.
 *
 * cJSON keeps no positions. Items in pre-order are the values of the text in order, so one more
 * scan finds them; each item's offset is kept in `valueint`, which nothing else here reads. */
#include "frontend/json.h"

#include "ir/suggest.h"

#include <errno.h>
#include <string.h>

enum { EXCERPT_LENGTH = 32 };
/* cJSON takes 80 bytes for each value, so these keep a tree under 2 GiB. */
enum { MAX_BYTES = 1 << 28, MAX_VALUES = 1 << 24 };

static int line_at(const json_document *doc, size_t offset)
{
    int before = 0;
    int after = doc->line_starts.count;
    while (before < after) {
        int middle = before + (after - before) / 2;
        if ((size_t)doc->line_starts.at[middle] <= offset)
            before = middle + 1;
        else
            after = middle;
    }
    return before;
}

ir_origin json_origin(const json_document *doc, const cJSON *item)
{
    return (ir_origin){.file = doc->file, .line = line_at(doc, (size_t)item->valueint)};
}

bool json_fail(const json_document *doc, const cJSON *item, const char *format, ...)
{
    ir_origin origin = json_origin(doc, item);
    va_list args;
    va_start(args, format);
    ir_vfail(doc->cx, &origin, format, args);
    va_end(args);
    return false;
}

static bool is_one_of(span text, size_t at, const char *characters)
{
    return at < text.size && text.data[at] && strchr(characters, text.data[at]);
}

static bool starts_with(span text, size_t at, const char *start)
{
    return span_starts_with((span){text.data + at, text.size - at}, start);
}

static size_t skip_blanks(span text, size_t at)
{
    while (at < text.size && text.data[at] <= ' ')
        at++;
    return at;
}

/* Past the end of the text if a string is never closed. */
static size_t token_end(span text, size_t at)
{
    if (is_one_of(text, at, "{}[],:"))
        return at + 1;
    if (is_one_of(text, at, "\"")) {
        for (at++; at < text.size && text.data[at] != '"'; at++)
            at += text.data[at] == '\\';
        return at + 1;
    }
    while (at < text.size && text.data[at] > ' ' && !is_one_of(text, at, "{}[],:\""))
        at++;
    return at;
}

static const char *excerpt(const json_document *doc, size_t at)
{
    size_t length = MIN(token_end(doc->text, at), doc->text.size) - at;
    size_t shown = 0;
    while (shown < MIN(length, EXCERPT_LENGTH) && doc->text.data[at + shown] >= ' ')
        shown++;
    return arena_printf(&doc->cx->arena, "%.*s%s", (int)shown, doc->text.data + at,
                        shown < length ? "..." : "");
}

/* The brackets that are open at `end`. A string that is never closed counts as one. */
static int64_t depth_at(span text, size_t end)
{
    int64_t depth = 0;
    size_t at = skip_blanks(text, 0);
    for (; at < end; at = skip_blanks(text, token_end(text, at)))
        depth += is_one_of(text, at, "{[") - is_one_of(text, at, "}]");
    return at > text.size ? MAX(depth, 1) : depth;
}

/* Whether the text stops inside a value, with no line after the one that holds `error`. */
static bool is_cut_off(span text, size_t error)
{
    const uint8_t *line_end = memchr(text.data + error, '\n', text.size - error);
    return depth_at(text, text.size) > 0 &&
           (!line_end || skip_blanks(text, (size_t)(line_end - text.data)) == text.size);
}

/* The token that holds `offset`, and the one before. cJSON may report a place just inside one. */
static size_t token_around(span text, size_t offset, size_t *previous)
{
    size_t at = *previous = skip_blanks(text, 0);
    while (at < text.size && token_end(text, at) <= offset) {
        *previous = at;
        at = skip_blanks(text, token_end(text, at));
    }
    return at;
}

static const char *syntax_mend(span text, size_t previous, size_t at)
{
    if (is_one_of(text, at, "/#"))
        return "JSON has no comments";
    if (at == previous)
        return "it must start with '{'";
    if (is_one_of(text, at, "}]") && is_one_of(text, previous, ","))
        return "remove the comma before it";
    if (starts_with(text, at, "NaN") || starts_with(text, at, "Infinity") ||
        starts_with(text, at, "-Infinity"))
        return "write \"nan\", \"inf\" or \"-inf\", in quotes";
    if (starts_with(text, at, "True") || starts_with(text, at, "False") ||
        starts_with(text, at, "None"))
        return "write true, false or null";
    if (is_one_of(text, at, ".+"))
        return "a number starts with a digit or a minus, as in 0.5";
    if (is_one_of(text, previous, "}]") && is_one_of(text, at, "\"{["))
        return "put a comma before it";
    if (is_one_of(text, previous, "{[,:") && !is_one_of(text, at, "\"{}[],:-0123456789"))
        return "keys and strings take plain double quotes";
    return "check the commas, quotes and brackets up to here";
}

static bool syntax_error(const json_document *doc, size_t error)
{
    ir_origin origin = {.file = doc->file};
    const char *kind = file_mistaken_kind(doc->text);
    if (kind)
        return ir_fail(doc->cx, &origin, "%s", kind);
    origin.line = line_at(doc, error);
    if (depth_at(doc->text, error) >= CJSON_NESTING_LIMIT)
        return ir_fail(doc->cx, &origin, "lists and objects are nested more than %d deep",
                       CJSON_NESTING_LIMIT);
    if (is_cut_off(doc->text, error))
        return ir_fail(doc->cx, &origin,
                       "the JSON ends early: the file is cut off, or lacks a closing bracket");
    /* Where a key should start, cJSON reports the character after. */
    size_t previous = 0;
    size_t at = token_around(doc->text, error ? error - 1 : 0, &previous);
    if (!is_one_of(doc->text, previous, "{,") || is_one_of(doc->text, at, "\"{[-0123456789"))
        at = token_around(doc->text, error, &previous);
    origin.line = line_at(doc, at);
    if (at >= doc->text.size)
        return ir_fail(doc->cx, &origin, "the file holds no JSON value");
    return ir_fail(doc->cx, &origin, "invalid JSON at '%s'; %s", excerpt(doc, at),
                   syntax_mend(doc->text, previous, at));
}

/* Steps over the next key or value, or into a list or object, and gives where it starts. */
static size_t next_token(const json_document *doc, size_t *cursor)
{
    size_t at = skip_blanks(doc->text, *cursor);
    while (is_one_of(doc->text, at, "}],:"))
        at = skip_blanks(doc->text, at + 1);
    *cursor = token_end(doc->text, at);
    return at;
}

/* cJSON would end a string there, and so take one name for another. */
static bool holds_zero(span text, size_t start, size_t end)
{
    for (size_t at = start; at < end; at += 1 + (text.data[at] == '\\'))
        if (!text.data[at] || starts_with(text, at, "\\u0000"))
            return true;
    return false;
}

/* Recurses no deeper than CJSON_NESTING_LIMIT. */
static bool place(const json_document *doc, cJSON *item, size_t *cursor)
{
    size_t start = *cursor;
    if (item->string)
        start = next_token(doc, cursor);
    item->valueint = (int)next_token(doc, cursor);
    if ((item->string || item->valuestring) && holds_zero(doc->text, start, *cursor))
        return json_fail(doc, item, "a string holds the character U+0000; remove it");
    for (cJSON *child = item->child; child; child = child->next)
        if (!place(doc, child, cursor))
            return false;
    return true;
}

static void find_lines(json_document *doc)
{
    PUSH(&doc->cx->arena, doc->line_starts, 0);
    for (size_t at = 0; at + 1 < doc->text.size; at++)
        if (doc->text.data[at] == '\n' ||
            (doc->text.data[at] == '\r' && doc->text.data[at + 1] != '\n'))
            PUSH(&doc->cx->arena, doc->line_starts, (int)at + 1);
}

/* Each value but the first comes after a comma, or opens a list or an object. */
static size_t most_values(span text)
{
    size_t count = 0;
    for (size_t at = 0; at < text.size; at++)
        count += text.data[at] == ',' || text.data[at] == '[' || text.data[at] == '{';
    return count;
}

static void delete_tree(void *root)
{
    cJSON_Delete(root);
}

bool json_parse(json_document *doc, ir_context *cx, const char *file, span text, bool has_lines)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (text.size > MAX_BYTES || most_values(text) > MAX_VALUES)
        return ir_fail(cx, &(ir_origin){.file = file}, "%s",
                       file_mistaken_kind(text)
                           ? file_mistaken_kind(text)
                           : arena_printf(&cx->arena,
                                          "JSON is limited to %d MiB and %d values; keep large "
                                          "tensors in a .safetensors file",
                                          MAX_BYTES >> 20, MAX_VALUES));
    while (starts_with(text, 0, byte_order_mark))
        text = (span){text.data + strlen(byte_order_mark), text.size - strlen(byte_order_mark)};
    *doc = (json_document){.cx = cx, .file = file, .text = text};
    if (has_lines)
        find_lines(doc);

    const char *start = (const char *)text.data;
    const char *end = start;
    errno = 0;
    cJSON *root = cJSON_ParseWithLengthOpts(start, text.size, &end, false);
    /* cJSON reports a lack of memory as bad syntax. */
    if (!root && errno == ENOMEM)
        longjmp(*cx->arena.escape, 1);
    if (!root)
        return syntax_error(doc, (size_t)(end - start));
    arena_defer(&cx->arena, delete_tree, root);
    size_t rest = skip_blanks(text, (size_t)(end - start));
    if (rest < text.size)
        return ir_fail(cx, &(ir_origin){.file = file, .line = line_at(doc, rest)},
                       "invalid JSON: '%s' follows the end of the value; remove it",
                       excerpt(doc, rest));
    doc->root = root;
    size_t cursor = 0;
    return place(doc, root, &cursor);
}

bool json_load(json_document *doc, file_set *files, const char *path)
{
    span text;
    return file_map(files, path, &text) && json_parse(doc, files->cx, path, text, true);
}

bool json_expected(const json_document *doc, const cJSON *item, const char *what,
                   const char *expected)
{
    const char *found = excerpt(doc, (size_t)item->valueint);
    if (cJSON_IsArray(item))
        found = "a list";
    if (cJSON_IsObject(item))
        found = "an object";
    if (item->string)
        what = arena_printf(&doc->cx->arena, "'%s'", item->string);
    return json_fail(doc, item, "%s must be %s, not %s", what, expected, found);
}

static bool repeated(const json_document *doc, const cJSON *member)
{
    return json_fail(doc, member, "the key '%s' is repeated; keep one", member->string);
}

bool json_check_object(const json_document *doc, const cJSON *item, const char *what)
{
    if (!cJSON_IsObject(item))
        return json_expected(doc, item, what, "an object");
    map seen = {0};
    for (cJSON *member = item->child; member; member = member->next) {
        if (!map_name_add(&doc->cx->arena, &seen, member->string))
            return repeated(doc, member);
    }
    return true;
}

bool json_check_keys(const json_document *doc, const cJSON *item, const char *what,
                     const char *const *keys, int n_required)
{
    if (!cJSON_IsObject(item))
        return json_expected(doc, item, what, "an object");
    unsigned seen = 0;
    for (const cJSON *member = item->child; member; member = member->next) {
        int k = 0;
        while (keys[k] && strcmp(keys[k], member->string) != 0)
            k++;
        if (!keys[k])
            return json_fail(doc, member, "unknown key '%s' in %s; %s", member->string, what,
                             suggest_among(&doc->cx->arena, member->string, k, keys));
        if (seen & 1U << k)
            return repeated(doc, member);
        seen |= 1U << k;
    }
    for (int k = 0; k < n_required; k++)
        if (!(seen & 1U << k))
            return json_fail(doc, item, "%s lacks the key '%s'", what, keys[k]);
    return true;
}

bool json_check_list(const json_document *doc, const cJSON *item)
{
    return !item || cJSON_IsArray(item) || json_expected(doc, item, "this", "a list");
}

const cJSON *json_get(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

const char *json_string(const json_document *doc, const cJSON *item, const char *what)
{
    if (cJSON_IsString(item))
        return item->valuestring;
    json_expected(doc, item, what, "a string");
    return NULL;
}

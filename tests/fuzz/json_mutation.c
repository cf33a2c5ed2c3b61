/* Replaces, repeats or drops one value of a JSON text. */
#include "tests/fuzz/json_mutation.h"

#include "tests/fuzz/harness.h"

#include <inttypes.h>
#include <string.h>

typedef struct place {
    size_t start, end;
} place;

static bool is_one_of(uint8_t c, const char *characters)
{
    return c && strchr(characters, c);
}

/* The comma, colon or bracket that ends the value at `at`. */
static size_t value_end(span text, size_t at)
{
    bool quoted = false;
    for (int depth = 0; at < text.size; at++) {
        uint8_t c = text.data[at];
        quoted ^= c == '"';
        if (!quoted && depth == 0 && is_one_of(c, ",:]}"))
            break;
        depth += quoted ? 0 : is_one_of(c, "[{") - is_one_of(c, "]}");
    }
    return at;
}

/* Any value that is no key, and starts with one of `firsts`. Empty if there is none. */
static place pick_value(span text, const char *firsts, unsigned *seed)
{
    size_t from = fuzz_pick(seed, text.size);
    for (size_t i = 0; i < text.size; i++) {
        size_t at = (from + i) % text.size;
        if (!is_one_of(text.data[at++], "[,:"))
            continue;
        while (at < text.size && text.data[at] <= ' ')
            at++;
        size_t end = at < text.size && is_one_of(text.data[at], firsts) ? value_end(text, at) : at;
        if (end > at && end < text.size && text.data[end] != ':')
            return (place){at, end};
    }
    return (place){0};
}

static void write_number(char *word, size_t room, unsigned *seed)
{
    static const char *const others[] = {"0.5",      "-0.0",  "1e-30",   "1e30",
                                         "1e300",    "\"n\"", "\"nan\"", "\"inf\"",
                                         "\"-inf\"", "\"m\"", "null"};
    if (fuzz_pick(seed, 4))
        snprintf(word, room, "%" PRId64, fuzz_integer(seed));
    else
        snprintf(word, room, "%s", others[fuzz_pick(seed, COUNT_OF(others))]);
}

/* Whether the value is that of this key, written with or without a space. */
static bool follows(span text, place value, const char *key)
{
    size_t end = value.start - (value.start && text.data[value.start - 1] == ' ');
    return end >= strlen(key) && memcmp(text.data + end - strlen(key), key, strlen(key)) == 0;
}

size_t json_mutate(uint8_t *text, size_t size, size_t room, unsigned *seed)
{
    static const char numbers[] = "-0123456789";
    static const char *const kinds[] = {numbers, numbers, numbers, "\"", "\"", "[", "{"};
    if (size == 0 || fuzz_pick(seed, 4) == 0)
        return room ? LLVMFuzzerMutate(text, size, room) : 0;
    span whole = {text, size};
    const char *kind = kinds[fuzz_pick(seed, COUNT_OF(kinds))];
    place old = pick_value(whole, kind, seed), other = pick_value(whole, kind, seed);
    if (old.end == 0)
        return LLVMFuzzerMutate(text, size, room);

    size_t change = fuzz_pick(seed, 8);
    span with_comma = {text + old.start, old.end - old.start + 1};
    if (change == 0 && text[old.end] == ',')
        return fuzz_splice(text, size, room, old.start, old.start, with_comma);
    if (change == 1 && text[old.end] == ',')
        return fuzz_splice(text, size, room, old.start, old.end + 1, (span){text, 0});
    char word[128] = "";
    if (kind == numbers)
        write_number(word, sizeof word, seed);
    else if (follows(whole, old, "\"op\":"))
        snprintf(word, sizeof word, "\"%s\"", fuzz_operator_name(seed));
    else if (follows(whole, old, "\"dtype\":") && change % 2)
        snprintf(word, sizeof word, "\"%s\"", ir_dtypes[fuzz_pick(seed, IR_PORT_DTYPE_COUNT)].name);
    else if (change == 2)
        snprintf(word, sizeof word, "%s", *kind == '"' ? "\"\"" : "[]");
    span with = *word ? (span){(const uint8_t *)word, strlen(word)}
                      : (span){text + other.start, other.end - other.start};
    return fuzz_splice(text, size, room, old.start, old.end, with);
}

/* Decoding UTF-8, and the characters that are not shown as they are. */
#include "ir/text.h"

#include <string.h>

static const struct {
    uint32_t first, last;
} harmful[] = {
    {0, 0x1f},        {0x7f, 0x9f},     /* controls */
    {0x61c, 0x61c},   {0x200e, 0x200f}, /* marks of direction */
    {0x2028, 0x202e},                   /* line separators, embeddings and overrides */
    {0x2066, 0x2069},                   /* isolates */
    {0xfffe, 0xffff},                   /* XML forbids them */
};

int text_decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *c = (const unsigned char *)text;
    int size = *c < 0x80 ? 1 : *c < 0xc0 ? 0 : *c < 0xe0 ? 2 : *c < 0xf0 ? 3 : *c < 0xf8 ? 4 : 0;
    *code = size > 1 ? *c & (0x7fU >> size) : *c;
    for (int i = 1; i < size; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (c[i] & 0x3f);
    }
    return *code < least[size] || (*code >= 0xd800 && *code < 0xe000) || *code > 0x10ffff ? 0
                                                                                          : size;
}

int text_harmless_size(const char *text)
{
    uint32_t code;
    int size = text_decode(text, &code);
    for (int i = 0; i < COUNT_OF(harmful); i++)
        if (code >= harmful[i].first && code <= harmful[i].last)
            return 0;
    return size;
}

/* No character takes more, however it is spelt. */
enum { MOST_BYTES = 4 };

/* Writes the first character, and gives the text after it. */
static const char *spell(const char *text, char spelling[MOST_BYTES + 1])
{
    int size = text_harmless_size(text);
    if (size)
        *stpncpy(spelling, text, (size_t)size) = '\0';
    else
        sprintf(spelling, "\\x%02x", (unsigned char)*text);
    return text + MAX(size, 1);
}

const char *text_printable(arena *a, const char *text)
{
    char *printable = arena_alloc(a, MOST_BYTES * strlen(text) + 1);
    for (char *end = printable; *text; end += strlen(end))
        text = spell(text, end);
    return printable;
}

void text_print(FILE *out, const char *text)
{
    for (char spelling[MOST_BYTES + 1]; *text; fputs(spelling, out))
        text = spell(text, spelling);
}

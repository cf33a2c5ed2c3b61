/* Names for generated source. Characters are classed as ASCII, whatever the locale. */
#include "codegen/c_names.h"

#include "codegen/codegen.h"

#include <string.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* The keywords of C and C++, and the macros of compilers and standard headers that are not caught
 * by their capitals. */
static const char reserved[] =
    " I alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl complex concept const const_cast consteval constexpr constinit"
    " continue decltype default delete do double dynamic_cast else enum errno explicit export "
    "extern"
    " false float for friend goto i386 if imaginary inline int linux long math_errhandling mutable"
    " namespace new noexcept noreturn not not_eq nullptr operator or or_eq private protected public"
    " register reinterpret_cast requires restrict return short signed sizeof static static_assert"
    " static_cast stderr stdin stdout struct switch template this thread_local throw true try"
    " typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile"
    " while xor xor_eq ";
/* Dimensions are often called N or HW; capitals that run longer are as often a macro. */
enum { LONGEST_CAPITALS = 2 };

const char *c_stem(ir_context *cx, const char *kind, const char *text)
{
    char *stem = NEW_ARRAY(&cx->arena, char, strlen(text) + 1), *end = stem;
    while (*(text += strcspn(text, LOWER UPPER DIGITS))) {
        size_t length = strspn(text, LOWER UPPER DIGITS);
        if (end != stem)
            *end++ = '_';
        memcpy(end, text, length);
        end += length;
        text += length;
    }
    if (!*stem)
        return kind;
    return strchr(DIGITS, *stem) ? arena_printf(&cx->arena, "%s_%s", kind, stem) : stem;
}

const char *c_upper_case(ir_context *cx, const char *stem)
{
    char *upper = arena_strdup(&cx->arena, stem);
    for (char *c = upper; *c; c++)
        if (*c >= 'a' && *c <= 'z')
            *c = UPPER[*c - 'a'];
    return upper;
}

/* Each stem counts the times that it was asked for, so that many equal names take linear time. */
const char *c_unique_stem(ir_context *cx, map *taken, const char *kind, const char *text)
{
    for (const char *stem = c_stem(cx, kind, text);;) {
        void **slot = map_slot(&cx->arena, taken, c_upper_case(cx, stem), strlen(stem));
        if (!*slot)
            *slot = NEW(&cx->arena, int);
        int *uses = *slot;
        if (++*uses == 1)
            return stem;
        stem = arena_printf(&cx->arena, "%s_%d", stem, *uses);
    }
}

static bool is_ours(const char *stem)
{
    return strncmp(stem, "tg_", 3) == 0;
}

const char *c_identifier(ir_context *cx, const char *stem)
{
    size_t length = strlen(stem);
    bool is_type = is_ours(stem) || (length > 2 && strcmp(stem + length - 2, "_t") == 0);
    bool is_macro = length > LONGEST_CAPITALS && !strpbrk(stem, LOWER);
    bool is_reserved = strstr(reserved, arena_printf(&cx->arena, " %s ", stem));
    return is_type || is_macro || is_reserved ? arena_printf(&cx->arena, "%s_", stem) : stem;
}

const char *c_comment_text(ir_context *cx, const char *text)
{
    char *safe = NEW_ARRAY(&cx->arena, char, strlen(text) * strlen("\\xff") + 1), *end = safe;
    for (const char *c = text; *c; c++) {
        bool by_slash = c[1] == '/' || (c > text && c[-1] == '/');
        /* Two question marks begin a trigraph. */
        if (*c < ' ' || *c > '~' || *c == '\\' || *c == '?' || (*c == '*' && by_slash))
            end += sprintf(end, "\\x%02x", (unsigned char)*c);
        else
            *end++ = *c;
    }
    return safe;
}

const char *codegen_name(ir_context *cx, const char *text)
{
    const char *stem = c_stem(cx, "model", text);
    return is_ours(stem) ? arena_printf(&cx->arena, "model_%s", stem) : stem;
}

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
    " I L_ctermid L_cuserid L_tmpnam P_tmpdir alignas alignof and and_eq asm auto bitand bitor bool"
    " break case catch char class co_await co_return co_yield compl complex concept const"
    " const_cast consteval constexpr constinit continue contract_assert decltype default delete do"
    " double dynamic_cast else enum errno explicit export extern false far float for friend goto"
    " i386 if imaginary inline int interface linux long math_errhandling mutable namespace near new"
    " noexcept noreturn not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert"
    " st_atime st_ctime st_mtime static_cast stderr stdin stdout struct switch template this"
    " thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned"
    " using virtual void volatile while xor xor_eq ";
/* C and POSIX keep these for macros that have small letters: PRId64, M_PIf, sa_handler. */
static const char *const macro_prefixes[] = {"PRI", "SCN", "M_", "sa_", "si_", "sigev_"};
/* A model's NAME_init would take the place of the C library's, as would one for "pthread_mutex". */
static const char initialized[] = " atomic cnd mtx posix_spawn_file_actions posix_spawnattr sem ";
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

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* In any case, since macros are made of a name in capitals. */
static bool is_ours(ir_context *cx, const char *stem)
{
    const char *prefix = arena_printf(&cx->arena, "%s_", c_upper_case(cx, stem));
    return starts_with(prefix, "TG_") || starts_with(prefix, "TGRT_");
}

static bool is_listed(ir_context *cx, const char *list, const char *word)
{
    return strstr(list, arena_printf(&cx->arena, " %s ", word));
}

const char *c_identifier(ir_context *cx, const char *stem)
{
    size_t length = strlen(stem);
    bool is_type = length > 2 && strcmp(stem + length - 2, "_t") == 0;
    bool is_macro = length > LONGEST_CAPITALS && !strpbrk(stem, LOWER);
    for (int i = 0; i < COUNT_OF(macro_prefixes); i++)
        is_macro |= starts_with(stem, macro_prefixes[i]);
    bool is_taken = is_type || is_macro || is_ours(cx, stem) || is_listed(cx, reserved, stem);
    return is_taken ? arena_printf(&cx->arena, "%s_", stem) : stem;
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
    bool is_taken =
        is_ours(cx, stem) || is_listed(cx, initialized, stem) || starts_with(stem, "pthread_");
    return is_taken ? arena_printf(&cx->arena, "model_%s", stem) : stem;
}

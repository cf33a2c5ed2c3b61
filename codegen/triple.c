/* A triple is ARCH[-VENDOR]-SYSTEM. The vendor and any version mean nothing to the code, and the
 * other two parts have several spellings each. */
#include "codegen/triple.h"

#include "ir/suggest.h"

#include <string.h>

typedef struct synonym {
    const char *spelling, *meaning;
} synonym;

/* Debian and Raspberry Pi OS both say "arm", so that has to mean what both can run. */
static const synonym arches[] = {
    {"amd64", "x86_64"},    {"arm64", "aarch64"},   {"arm", "armv6"},         {"armv6l", "armv6"},
    {"armv6k", "armv6"},    {"armv6kz", "armv6"},   {"armv7a", "armv7"},      {"armv7l", "armv7"},
    {"armv7hl", "armv7"},   {"armv8l", "armv7"},    {"thumbv7", "armv7"},     {"thumbv7a", "armv7"},
    {"armv6m", "thumbv6m"}, {"armv7m", "thumbv7m"}, {"armv7em", "thumbv7em"}, {NULL, NULL},
};

static const synonym systems[] = {
    {"linux", "linux-gnu"},      {"darwin", "apple-macos"}, {"macos", "apple-macos"},
    {"macosx", "apple-macos"},   {"ios", "apple-ios"},      {"mingw", "windows-gnu"},
    {"windows", "windows-msvc"}, {"none", "none-elf"},      {"elf", "none-elf"},
    {"eabi", "none-eabi"},       {"eabihf", "none-eabihf"}, {NULL, NULL},
};

/* Where a bare "arm" is not ARMv6. With no system, it is what every Cortex-M with that ABI runs. */
static const synonym wholes[] = {
    {"armv6-linux-androideabi", "armv7-linux-androideabi"},
    {"armv6-none-eabi", "thumbv6m-none-eabi"},
    {"armv6-none-eabihf", "thumbv7em-none-eabihf"},
    {NULL, NULL},
};

static const char *meaning_of(const synonym *table, const char *word)
{
    for (; table->spelling; table++)
        if (strcmp(table->spelling, word) == 0)
            return table->meaning;
    return word;
}

/* "darwin23.1.0", "linux-android21" */
static const char *without_version(arena *a, const char *system)
{
    int length = (int)strlen(system);
    while (length > 0 && strchr("0123456789.", system[length - 1]))
        length--;
    return arena_printf(a, "%.*s", length, system);
}

static const char *after_dash(const char *text)
{
    const char *dash = strchr(text, '-');
    return dash ? dash + 1 : "";
}

/* In the spelling of ir_platforms, as far as it is understood. */
static const char *respell(arena *a, const char *arch, const char *system)
{
    const char *triple = arena_printf(a, "%s-%s", meaning_of(arches, arch),
                                      meaning_of(systems, without_version(a, system)));
    return strcmp(arch, "arm") != 0 ? triple : meaning_of(wholes, triple);
}

const ir_platform *triple_platform(ir_context *cx, const char *triple)
{
    arena *a = &cx->arena;
    const char *arch = arena_printf(a, "%.*s", (int)strcspn(triple, "-"), triple);
    const char *readings[] = {respell(a, arch, after_dash(triple)),
                              respell(a, arch, after_dash(after_dash(triple)))};
    for (int i = 0; i < COUNT_OF(readings); i++)
        if (ir_find_platform(readings[i]))
            return ir_find_platform(readings[i]);

    const char **names = NEW_ARRAY(a, const char *, ir_platform_count);
    for (int i = 0; i < ir_platform_count; i++)
        names[i] = ir_platforms[i].triple;
    bool has_vendor = strchr(after_dash(after_dash(triple)), '-');
    const char *nearest = suggest_nearest(readings[has_vendor], ir_platform_count, names);
    /* As `uname -m` prints it. */
    const ir_platform *on_linux = ir_find_platform(respell(a, triple, "linux"));
    on_linux = on_linux ? on_linux : ir_find_platform(respell(a, triple, "linux-gnueabihf"));
    nearest = on_linux ? on_linux->triple : nearest;
    if (nearest)
        ir_fail(cx, NULL, "unknown target '%s'; did you mean '%s'?", triple, nearest);
    else
        ir_fail(cx, NULL,
                "unknown target '%s'; 'tgcc targets' lists them, and 'cc -dumpmachine' prints a "
                "machine's own",
                triple);
    return NULL;
}

/* Pictures as files, and users' text made fit for them. */
#include "frontend/picture.h"

#include "codegen/codegen.h"
#include "frontend/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Exporters' names are long paths, of which the end says most. */
enum { MOST_CHARACTERS = 56 };

/* The bytes of the character at `c`; 0 if it is a control character, or is not one that XML has. */
static int character_size(const unsigned char *c)
{
    static const uint32_t least[] = {0, ' ', 0xa0, 0x800, 0x10000};
    int size = *c < 0x7f ? 1 : *c < 0xc0 ? 0 : *c < 0xe0 ? 2 : *c < 0xf0 ? 3 : *c < 0xf8 ? 4 : 0;
    uint32_t code = size > 1 ? *c & (0x7fU >> size) : *c;
    for (int i = 1; i < size; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (c[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    return code < least[size] || surrogate || code == 0xfffe || code == 0xffff || code > 0x10ffff
               ? 0
               : size;
}

static const unsigned char *next_character(const unsigned char *c)
{
    return c + MAX(character_size(c), 1);
}

/* Graphviz reads the entities, and then its own escapes, such as \N for the node's name. */
static char *put_character(char *end, const unsigned char *c)
{
    int size = character_size(c);
    if (size == 0)
        return end + sprintf(end, "\\\\x%02x", *c);
    if (*c == '\\')
        return stpcpy(end, "\\\\");
    if (strchr("&<>\"'[]", *c))
        return end + sprintf(end, "&#%d;", *c);
    return stpncpy(end, (const char *)c, (size_t)size);
}

const char *picture_text(arena *a, const char *text)
{
    const unsigned char *c = (const unsigned char *)text;
    int count = 0;
    for (const unsigned char *at = c; *at; at = next_character(at))
        count++;
    char *safe = arena_alloc(a, (MOST_CHARACTERS + 2) * sizeof "\\\\xff");
    char *end = stpcpy(safe, count > MOST_CHARACTERS ? "..." : count == 0 ? " " : "");
    for (; *c; c = next_character(c))
        if (count-- <= MOST_CHARACTERS)
            end = put_character(end, c);
    return safe;
}

static void remove_file(void *path)
{
    unlink(path);
}

/* An empty file that goes when the arena does. NULL after an error. */
static const char *temporary_file(ir_context *cx)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    /* A relative path might begin with a dash, and be taken for an option. */
    char *path = arena_printf(&cx->arena, "%s%s/tgcc-XXXXXX", *folder == '/' ? "" : "./", folder);
    int descriptor = mkstemp(path);
    if (descriptor < 0) {
        ir_fail(cx, NULL, "cannot make a file in %s: %s; set TMPDIR to another place", folder,
                strerror(errno));
        return NULL;
    }
    close(descriptor);
    arena_defer(&cx->arena, remove_file, path);
    return path;
}

static bool write_source(const program *p, const char *path)
{
    FILE *out = fopen(path, "w");
    if (out)
        picture_print(out, p);
    bool written = out && !ferror(out);
    if (out && fclose(out) != 0)
        written = false;
    return written || ir_fail(p->graph->cx, NULL, "cannot write %s: %s", path, strerror(errno));
}

static bool draw(const program *p, const ir_origin *origin, span *svg)
{
    ir_context *cx = p->graph->cx;
    file_set own = {.cx = cx};
    const char *source = temporary_file(cx), *drawn = source ? temporary_file(cx) : NULL;
    const char *log = drawn ? temporary_file(cx) : NULL;
    if (!log || !write_source(p, source))
        return false;
    int status = 0;
    int error = codegen_run_program((const char *[]){"dot", "-Tsvg", "-o", drawn, source, NULL},
                                    log, &status);
    if (error)
        return ir_fail(cx, origin, "cannot run 'dot': %s; install Graphviz, or write a .dot file",
                       strerror(error));
    if (status == 0)
        return file_map(&own, drawn, svg);
    span said;
    if (!file_map(&own, log, &said))
        return false;
    const char *text =
        arena_printf(&cx->arena, "%.*s", (int)said.size, said.size ? (const char *)said.data : "");
    return ir_fail(cx, origin, "'dot' could not draw the picture; write a .dot file. It said: %.*s",
                   (int)strcspn(text, "\n"), text);
}

bool picture_write(file_set *files, const program *p, const char *path)
{
    span svg = {0};
    bool is_svg = path_is(path, ".svg");
    if (is_svg && !draw(p, &(ir_origin){.file = path}, &svg))
        return false;
    FILE *out = file_create(files, path);
    if (out && is_svg)
        file_write(out, svg.data, svg.size);
    else if (out)
        picture_print(out, p);
    return out != NULL;
}

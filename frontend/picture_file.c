/* Pictures as files, and users' text made fit for them. */
#include "frontend/picture.h"

#include "codegen/codegen.h"
#include "frontend/file.h"
#include "ir/text.h"

#include <errno.h>
#include <string.h>

/* Exporters' names are long paths, of which the end says most. */
enum { MOST_CHARACTERS = 56 };

static const char *next_character(const char *c)
{
    return c + MAX(text_harmless_size(c), 1);
}

/* Graphviz reads the entities, and then its own escapes, such as \N for the node's name. */
static char *put_character(char *end, const char *c)
{
    int size = text_harmless_size(c);
    if (size == 0)
        return end + sprintf(end, "\\\\x%02x", (unsigned char)*c);
    if (*c == '\\')
        return stpcpy(end, "\\\\");
    if (strchr("&<>\"'[]", *c))
        return end + sprintf(end, "&#%d;", *c);
    return stpncpy(end, c, (size_t)size);
}

const char *picture_text(arena *a, const char *text)
{
    int count = 0;
    for (const char *c = text; *c; c = next_character(c))
        count++;
    char *safe = arena_alloc(a, (MOST_CHARACTERS + 2) * sizeof "\\\\xff");
    char *end = stpcpy(safe, count > MOST_CHARACTERS ? "..." : count == 0 ? " " : "");
    for (const char *c = text; *c; c = next_character(c))
        if (count-- <= MOST_CHARACTERS)
            end = put_character(end, c);
    return safe;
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

/* On a full disk, dot may stop short and yet report success. */
static bool is_whole(span svg)
{
    static const char ending[] = "</svg>\n";
    size_t size = strlen(ending);
    return svg.size >= size && memcmp(svg.data + svg.size - size, ending, size) == 0;
}

static bool draw(const program *p, const ir_origin *origin, span *svg)
{
    enum { SOURCE, DRAWN, LOG, FILE_COUNT };
    static const char *const names[FILE_COUNT] = {"model.dot", "model.svg", "log"};
    ir_context *cx = p->graph->cx;
    const char *paths[FILE_COUNT];
    if (!codegen_temporary_files(cx, FILE_COUNT, names, paths) || !write_source(p, paths[SOURCE]))
        return false;
    const char *argv[] = {"dot", "-Tsvg", "-o", paths[DRAWN], paths[SOURCE], NULL};
    int status = 0, error = codegen_run_program(argv, paths[LOG], &status);
    if (error)
        return ir_fail(cx, origin, "cannot run 'dot': %s; install Graphviz, or write a .dot file",
                       strerror(error));
    file_set own = {.cx = cx};
    if (status == 0)
        return file_map(&own, paths[DRAWN], svg) &&
               (is_whole(*svg) ||
                ir_fail(cx, origin, "'dot' stopped short in %s; set TMPDIR to a place with room",
                        paths[DRAWN]));
    span said;
    if (!file_map(&own, paths[LOG], &said))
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

/* Makes and removes the folder that a test of files works in. */
#include "tests/frontend/scratch.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct scratch {
    file_set files;
    ir_context cx;
    char folder[sizeof "/tmp/tgcc-XXXXXX"];
} scratch;

int scratch_enter(void **state)
{
    scratch *s = *state = malloc(sizeof *s);
    *s = (scratch){.files.cx = &s->cx, .folder = "/tmp/tgcc-XXXXXX"};
    return mkdtemp(s->folder) ? chdir(s->folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status, (void)kind, (void)where;
    return remove(path);
}

int scratch_leave(void **state)
{
    scratch *s = *state;
    arena_free(&s->cx.arena);
    int result = nftw(s->folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    free(s);
    return result;
}

void scratch_write(const char *path, span bytes)
{
    unlink(path);
    FILE *out = fopen(path, "wb");
    assert_non_null(out);
    file_write(out, bytes.data, bytes.size);
    assert_int_equal(fclose(out), 0);
}

void scratch_write_json(file_set *files, const char *path, const char *text)
{
    char *json = arena_strdup(&files->cx->arena, text);
    for (char *c = json; (c = strpbrk(c, "'`")); c++)
        *c = *c == '`' ? '\'' : '"';
    scratch_write(path, (span){(uint8_t *)json, strlen(json)});
}

void expect_words(const char *text, const char *words)
{
    if (!text || !strstr(text, words))
        fail_msg("expected \"%s\" in \"%s\"", words, text ? text : "no error");
}

void expect_error(file_set *files, const char *words)
{
    ir_context *cx = files->cx;
    expect_words(cx->errors.count ? ir_error_text(cx, &cx->errors.at[0]) : NULL, words);
    cx->errors.count = 0;
}

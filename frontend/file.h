/* The files that one command reads and writes.
 *
 * Inputs are mapped. Outputs are written under temporary names and take their own only in
 * file_commit, all together; whatever is not committed is removed when the arena is freed. */
#ifndef FRONTEND_FILE_H
#define FRONTEND_FILE_H

#include "ir/context.h"

#include <stdint.h>
#include <stdio.h>

typedef struct span {
    const uint8_t *data;
    size_t size;
} span;

bool span_starts_with(span bytes, const char *start);

/* Ready once cx is set. Errors are recorded there. */
typedef struct file_set {
    ir_context *cx;
    map mapped;                /* by device and inode */
    const map *sources;        /* if set, what an earlier set mapped; these are inputs too */
    LIST(const char *) inputs; /* the path of each file mapped */
    LIST(struct file_output *) outputs;
} file_set;

/* `extension` is in lower case, with its dot, and matches in any case. */
bool path_is(const char *path, const char *extension);
const char *path_name(const char *path);      /* what follows the last slash */
const char *path_extension(const char *path); /* with its dot, or "" */
const char *path_with_extension(arena *a, const char *path, const char *extension);

/* The bytes last as long as the arena. A file is mapped once, however often it is asked for. */
bool file_map(file_set *files, const char *path, span *bytes);
/* The path of a file that `owner` names, which must stay inside owner's folder. NULL otherwise. */
const char *file_beside(file_set *files, const ir_origin *origin, const char *owner,
                        const char *name);
/* What a file that failed to parse really is, with the mend: "this is a Git LFS pointer ...".
 * NULL unless it is a kind that people give by mistake. */
const char *file_mistaken_kind(span bytes);
/* The same, for the kinds whose marks are too long for raw numbers to match by chance. */
const char *file_certain_kind(span bytes);

/* Opens an output, and closes the one before. NULL if it cannot be made, or would replace a
 * file that was mapped. */
FILE *file_create(file_set *files, const char *path);
/* The same for an output of `size` zeros, which is more than 0, to be filled where it is mapped. */
void *file_create_mapped(file_set *files, const char *path, size_t size);
/* `data` may be NULL if there is none. As with any write, file_commit reports a failure. */
void file_write(FILE *out, const void *data, size_t size);
/* Writes a Makefile rule: `product` depends on every file mapped so far. */
bool file_write_rule(file_set *files, const char *path, const char *product);
/* Makes a folder if it is missing. One that stays empty is removed again. */
bool file_create_folder(file_set *files, const char *path);
/* A failure leaves the earlier files. Only a kill that cannot be blocked may leave some outputs
 * missing, the last among them; it never leaves old ones beside new. */
bool file_commit(file_set *files);

#endif

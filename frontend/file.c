/* Paths, mapped inputs, and outputs that appear whole or not at all. */
#include "frontend/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are used as they lie in files");

typedef struct file_output {
    const char *path;
    const char *draft;  /* what is being written */
    const char *backup; /* a second name for the file that it replaces, during the commit */
    bool replaces;
    FILE *stream;
} file_output;

bool span_starts_with(span bytes, const char *start)
{
    return bytes.size >= strlen(start) && memcmp(bytes.data, start, strlen(start)) == 0;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path)
{
    const char *dot = strrchr(path_name(path), '.');
    return dot ? dot : path + strlen(path);
}

bool path_is(const char *path, const char *extension)
{
    return strcasecmp(path_extension(path), extension) == 0;
}

const char *path_folder(arena *a, const char *path)
{
    int length = (int)(path_name(path) - path);
    return length ? arena_printf(a, "%.*s", length, path) : "./";
}

const char *path_with_extension(arena *a, const char *path, const char *extension)
{
    return arena_printf(a, "%.*s%s", (int)(path_extension(path) - path), path, extension);
}

static bool refuse(file_set *files, const char *path, const char *action, const char *cause)
{
    return ir_fail(files->cx, &(ir_origin){.file = path}, "cannot %s this file: %s", action, cause);
}

static void **mapping_of(file_set *files, const struct stat *status)
{
    uint64_t key[] = {status->st_dev, status->st_ino};
    return map_slot(&files->cx->arena, &files->mapped, key, sizeof key);
}

static void unmap(void *bytes)
{
    munmap((void *)((span *)bytes)->data, ((span *)bytes)->size);
}

/* NULL, or why not. */
static const char *map_whole(const char *path, span *bytes)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return strerror(errno);
    void *data = mmap(NULL, bytes->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    const char *cause = data == MAP_FAILED ? strerror(errno) : NULL;
    close(descriptor);
    bytes->data = data;
    return cause;
}

bool file_map(file_set *files, const char *path, span *bytes)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return refuse(files, path, "read", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return refuse(files, path, "read",
                      S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
    void **slot = mapping_of(files, &status);
    if (!*slot || ((span *)*slot)->size != (size_t)status.st_size) {
        span *mapping = NEW(&files->cx->arena, span);
        *mapping = (span){(const uint8_t *)"", (size_t)status.st_size};
        if (mapping->size) {
            const char *cause = map_whole(path, mapping);
            if (cause)
                return refuse(files, path, "read", cause);
            arena_defer(&files->cx->arena, unmap, mapping);
        }
        PUSH(&files->cx->arena, files->inputs, arena_strdup(&files->cx->arena, path));
        *slot = mapping;
    }
    *bytes = *(span *)*slot;
    return true;
}

static bool climbs(const char *name)
{
    for (const char *part = name; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0)
            return true;
        part += length;
    }
    return false;
}

static bool lies_in(const char *real_path, const char *folder)
{
    char real[PATH_MAX];
    if (!realpath(folder, real))
        return false;
    size_t length = strcmp(real, "/") == 0 ? 0 : strlen(real);
    return strncmp(real_path, real, length) == 0 && real_path[length] == '/';
}

/* A model hub's cache links a model and its weights alike into one folder of blobs, so a link may
 * also lead to where the owner really lies. A missing file is left for file_map to report. */
static bool links_away(arena *a, const char *path, const char *owner)
{
    char real[PATH_MAX];
    char real_owner[PATH_MAX];
    if (!realpath(path, real) || lies_in(real, path_folder(a, owner)))
        return false;
    return !realpath(owner, real_owner) || !lies_in(real, path_folder(a, real_owner));
}

const char *file_beside(file_set *files, const ir_origin *origin, const char *owner,
                        const char *name)
{
    arena *a = &files->cx->arena;
    const char *path = arena_printf(a, "%.*s%s", (int)(path_name(owner) - owner), owner, name);
    if (*name == '/' || climbs(name))
        ir_fail(files->cx, origin,
                "the weights path '%s' must stay inside the model's folder; move the file there "
                "and give a relative path without '..'",
                name);
    else if (links_away(a, path, owner))
        ir_fail(files->cx, origin,
                "the weights path '%s' is a link that leaves the model's folder; copy the file "
                "there instead",
                name);
    else
        return path;
    return NULL;
}

/* False if anything written was lost. */
static bool close_output(file_output *output)
{
    FILE *stream = output->stream;
    output->stream = NULL;
    if (!stream)
        return true;
    bool intact = !ferror(stream);
    return fclose(stream) == 0 && intact;
}

static void discard(void *resource)
{
    file_output *output = resource;
    close_output(output);
    unlink(output->draft);
    unlink(output->backup);
}

/* Only the latest output is open, so a model may have more outputs than a process has files. */
static bool close_latest(file_set *files)
{
    if (files->outputs.count == 0)
        return true;
    file_output *output = files->outputs.at[files->outputs.count - 1];
    return close_output(output) || refuse(files, output->path, "write", strerror(errno));
}

static bool may_write(file_set *files, file_output *output)
{
    struct stat status;
    if (stat(output->path, &status) != 0)
        return errno == ENOENT || refuse(files, output->path, "write", strerror(errno));
    output->replaces = true;
    if (!S_ISREG(status.st_mode))
        return refuse(files, output->path, "write", "a folder or a device has its name");
    if (*mapping_of(files, &status))
        return refuse(files, output->path, "write",
                      "it is also an input; give the output another name");
    return true;
}

FILE *file_create(file_set *files, const char *path)
{
    arena *a = &files->cx->arena;
    file_output *output = NEW(a, file_output);
    output->path = path;
    if (!close_latest(files) || !may_write(files, output))
        return NULL;
    /* The address tells apart the outputs of one process, whichever threads make them. */
    output->draft =
        arena_printf(a, "%s.tgcc-%ld-%p", path_folder(a, path), (long)getpid(), (void *)output);
    output->backup = arena_printf(a, "%s-old", output->draft);
    output->stream = fopen(output->draft, "w+bx");
    if (!output->stream) {
        refuse(files, path, "write", errno == ENOENT ? "its folder is missing" : strerror(errno));
        return NULL;
    }
    arena_defer(a, discard, output);
    PUSH(a, files->outputs, output);
    return output->stream;
}

/* The blocks are claimed first, so that a full disk is an error here and not a signal later. */
void *file_create_mapped(file_set *files, const char *path, size_t size)
{
    FILE *out = file_create(files, path);
    if (!out)
        return NULL;
    span *mapping = NEW(&files->cx->arena, span);
    int error = posix_fallocate(fileno(out), 0, (off_t)size);
    void *data =
        error ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(out), 0);
    if (data == MAP_FAILED) {
        refuse(files, path, "write", strerror(error ? error : errno));
        return NULL;
    }
    *mapping = (span){data, size};
    arena_defer(&files->cx->arena, unmap, mapping);
    return data;
}

void file_write(FILE *out, const void *data, size_t size)
{
    if (size)
        fwrite(data, 1, size, out);
}

static void write_make_word(FILE *out, const char *path)
{
    for (; *path; path++) {
        if (strchr(" \t#$", *path))
            fputc(*path == '$' ? '$' : '\\', out);
        fputc(*path, out);
    }
}

bool file_write_rule(file_set *files, const char *path, const char *product)
{
    FILE *out = file_create(files, path);
    if (!out)
        return false;
    write_make_word(out, product);
    fputc(':', out);
    for (int i = 0; i < files->inputs.count; i++) {
        if (strchr(files->inputs.at[i], '\n'))
            return refuse(files, path, "write", "a rule cannot name a path with a line break");
        fputs(" \\\n  ", out);
        write_make_word(out, files->inputs.at[i]);
    }
    fputc('\n', out);
    return true;
}

static void remove_if_empty(void *path)
{
    rmdir(path);
}

bool file_create_folder(file_set *files, const char *path)
{
    arena *a = &files->cx->arena;
    if (mkdir(path, S_IRWXU | S_IRWXG | S_IRWXO) == 0)
        arena_defer(a, remove_if_empty, arena_strdup(a, path));
    else if (errno != EEXIST)
        return ir_fail(files->cx, &(ir_origin){.file = path}, "cannot make this folder: %s",
                       strerror(errno));
    return true;
}

static void roll_back(const file_output *output)
{
    if (output->replaces)
        rename(output->backup, output->path);
    else
        unlink(output->path);
}

bool file_commit(file_set *files)
{
    if (!close_latest(files))
        return false;
    for (int i = 0; i < files->outputs.count; i++) {
        file_output *output = files->outputs.at[i];
        /* A file system without links still takes outputs; it only cannot be rolled back. */
        if (output->replaces && link(output->path, output->backup) != 0)
            output->backup = "";
        if (rename(output->draft, output->path) != 0) {
            const char *cause = strerror(errno);
            while (i-- > 0)
                roll_back(files->outputs.at[i]);
            return refuse(files, output->path, "write", cause);
        }
    }
    files->outputs.count = 0;
    return true;
}

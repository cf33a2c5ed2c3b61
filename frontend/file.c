/* Paths, mapped inputs, and outputs that appear whole or not at all. */
#include "frontend/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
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
    const char *backup; /* where the file that it replaces waits, during the commit */
    bool replaces, placed;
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

/* With its slash. */
static const char *path_folder(arena *a, const char *path)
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

typedef struct identity {
    uint64_t device, inode;
} identity;

static void **mapping_of(file_set *files, const struct stat *status)
{
    identity key = {status->st_dev, status->st_ino};
    return map_slot(&files->cx->arena, &files->mapped, &key, sizeof key);
}

static bool is_among(const map *mapped, const struct stat *status)
{
    identity key = {status->st_dev, status->st_ino};
    return mapped && map_get(mapped, &key, sizeof key);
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

static void discard(void *output)
{
    close_output(output);
}

/* Only the latest output is open, so a model may have more outputs than a process has files. */
static bool close_latest(file_set *files)
{
    if (files->outputs.count == 0)
        return true;
    file_output *output = files->outputs.at[files->outputs.count - 1];
    return close_output(output) || refuse(files, output->path, "write", strerror(errno));
}

static bool may_write(file_set *files, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT || refuse(files, path, "write", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return refuse(files, path, "write", "a folder or a device has its name");
    if (is_among(&files->mapped, &status) || is_among(files->sources, &status))
        return refuse(files, path, "write", "it is also an input; give the output another name");
    return true;
}

FILE *file_create(file_set *files, const char *path)
{
    if (!close_latest(files) || !may_write(files, path))
        return NULL;
    arena *a = &files->cx->arena;
    file_output *output = NEW(a, file_output);
    output->path = path;
    /* The address tells apart the outputs of one process, whichever threads make them. */
    output->draft =
        arena_printf(a, "%s.tgcc-%ld-%p", path_folder(a, path), (long)getpid(), (void *)output);
    output->backup = arena_printf(a, "%s-old", output->draft);
    arena_remove_later(a, output->draft);
    arena_defer(a, discard, output);
    output->stream = fopen(output->draft, "w+bxe");
    if (!output->stream) {
        refuse(files, path, "write", errno == ENOENT ? "its folder is missing" : strerror(errno));
        return NULL;
    }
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

/* What follows a semicolon, make would run. No way to escape these suits both it and Ninja. */
static bool write_make_word(file_set *files, FILE *out, const char *rule, const char *path)
{
    if (strpbrk(path, "\n\r;|\\"))
        return ir_fail(files->cx, &(ir_origin){.file = rule},
                       "a rule cannot name '%s'; rename it without line breaks, ';', '|' or '\\'",
                       path);
    for (; *path; path++) {
        if (strchr(" \t#:$", *path))
            fputc(*path == '$' ? '$' : '\\', out);
        fputc(*path, out);
    }
    return true;
}

bool file_write_rule(file_set *files, const char *path, const char *product)
{
    FILE *out = file_create(files, path);
    if (!out || !write_make_word(files, out, path, product))
        return false;
    fputc(':', out);
    for (int i = 0; i < files->inputs.count; i++) {
        fputs(" \\\n  ", out);
        if (!write_make_word(files, out, path, files->inputs.at[i]))
            return false;
    }
    fputc('\n', out);
    return true;
}

/* One that was there already is not ours to remove; the slash spares a file of that name too. */
bool file_create_folder(file_set *files, const char *path)
{
    arena *a = &files->cx->arena;
    char *made = arena_printf(a, "%s/", path);
    arena_remove_later(a, made);
    if (mkdir(path, S_IRWXU | S_IRWXG | S_IRWXO) == 0)
        return true;
    *made = '\0';
    return errno == EEXIST || ir_fail(files->cx, &(ir_origin){.file = path},
                                      "cannot make this folder: %s", strerror(errno));
}

/* A folder may have taken the name since it was checked, and is not ours to move. */
static bool make_way(const file_output *output)
{
    struct stat status;
    if (stat(output->path, &status) != 0 || !S_ISDIR(status.st_mode))
        return rename(output->path, output->backup) == 0;
    errno = EISDIR;
    return false;
}

/* No one call replaces several files, so all the old ones make way before any new one arrives. A
 * name that is taken again by then is another output's, perhaps as this file system folds case.
 * Gives the output that failed, with errno set, or NULL. */
static const file_output *place_outputs(const file_set *files)
{
    bool several = files->outputs.count > 1;
    for (int i = files->outputs.count - 1; several && i >= 0; i--) {
        file_output *output = files->outputs.at[i];
        output->replaces = make_way(output);
        if (!output->replaces && errno != ENOENT)
            return output;
    }
    for (int i = 0; i < files->outputs.count; i++) {
        file_output *output = files->outputs.at[i];
        if (several && access(output->path, F_OK) == 0)
            errno = EEXIST;
        else
            output->placed = rename(output->draft, output->path) == 0;
        if (!output->placed)
            return output;
    }
    return NULL;
}

static void roll_back(const file_set *files)
{
    for (int i = files->outputs.count - 1; i >= 0; i--)
        if (files->outputs.at[i]->placed)
            unlink(files->outputs.at[i]->path);
    for (int i = 0; i < files->outputs.count; i++)
        if (files->outputs.at[i]->replaces)
            rename(files->outputs.at[i]->backup, files->outputs.at[i]->path);
}

bool file_commit(file_set *files)
{
    if (!close_latest(files))
        return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const file_output *failed = place_outputs(files);
    int error = errno;
    if (failed)
        roll_back(files);
    for (int i = 0; !failed && i < files->outputs.count; i++)
        unlink(files->outputs.at[i]->backup);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    files->outputs.count = 0;
    return !failed ||
           refuse(files, failed->path, "write",
                  error == EEXIST ? "another output is the same file; give one of them another name"
                                  : strerror(error));
}

/* Has the system's C compiler link an object and the runtime's source, in a private folder. */
#include "codegen/object.h"

#include <errno.h>
#include <fcntl.h>
#include <llvm-c/Core.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;
/* All of the runtime as one C file; see cmake/embed_runtime.cmake. */
extern const unsigned char codegen_runtime_source[];

enum { OBJECT, SOURCE, LIBRARY, LOG, FILE_COUNT };
static const char *const file_names[FILE_COUNT] = {"model.o", "runtime.c", "model.so", "log"};

static const char *setting(const char *variable, const char *otherwise)
{
    const char *value = getenv(variable);
    return value && *value ? value : otherwise;
}

bool codegen_temporary_files(ir_context *cx, int count, const char *const *names,
                             const char **paths)
{
    const char *parent = setting("TMPDIR", "/tmp");
    /* A relative path might begin with a dash, and be taken for an option. */
    char *folder = arena_printf(&cx->arena, "%s%s/tgcc-XXXXXX", *parent == '/' ? "" : "./", parent);
    arena_remove_later(&cx->arena, folder);
    if (!mkdtemp(folder))
        return ir_fail(cx, NULL, "cannot make a folder in %s: %s; set TMPDIR to another place",
                       parent, strerror(errno));
    for (int i = 0; i < count; i++) {
        paths[i] = arena_printf(&cx->arena, "%s/%s", folder, names[i]);
        arena_remove_later(&cx->arena, paths[i]);
    }
    return true;
}

static bool write_file(ir_context *cx, const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(data, 1, size, file) == size;
    if (file && fclose(file) != 0)
        written = false;
    return written || ir_fail(cx, NULL, "cannot write %s: %s", path, strerror(errno));
}

static bool read_file(ir_context *cx, const char *path, codegen_bytes *out)
{
    LLVMMemoryBufferRef buffer;
    char *message;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message)) {
        LLVMDisposeMessage(message);
        return ir_fail(cx, NULL, "cannot read %s, which the C compiler should have written", path);
    }
    *out = buffer_bytes(cx, buffer);
    return true;
}

int codegen_run_program(const char *const *argv, const char *log, int *status)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error =
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child = 0;
    if (!error)
        error = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!error && waitpid(child, status, 0) < 0)
        if (errno != EINTR)
            error = errno;
    return error;
}

static const char *one_line(ir_context *cx, codegen_bytes log)
{
    char *text = arena_printf(&cx->arena, "%.*s", (int)log.size, log.data);
    for (char *end = strchr(text, '\n'); end; end = strchr(end + 1, '\n'))
        *end = end[1] ? ' ' : '\0';
    return text;
}

/* -Bsymbolic keeps a library to its own model and runtime when another has the same names. */
static bool run_compiler(ir_context *cx, const ir_target *target, const char *const *files)
{
    const char *cc = setting("CC", "cc");
    // clang-format off
    const char *argv[] = {cc, "-std=c11", "-O2", "-fPIC", "-shared", "-pthread", "-Wl,-Bsymbolic",
                          "-o", files[LIBRARY], files[OBJECT], files[SOURCE], NULL};
    // clang-format on
    const char *mend = arena_printf(&cx->arena, "set CC to a C compiler for %s, or write a .o file",
                                    target->triple);
    int status = 0, error = codegen_run_program(argv, files[LOG], &status);
    if (error)
        return ir_fail(cx, NULL, "cannot run '%s': %s; %s", cc, strerror(error), mend);
    codegen_bytes log = {0};
    if (status != 0 && read_file(cx, files[LOG], &log))
        ir_fail(cx, NULL, "'%s' could not link the shared library; %s. It said: %s", cc, mend,
                one_line(cx, log));
    return status == 0;
}

bool link_shared_library(ir_context *cx, const ir_target *target, codegen_bytes object,
                         codegen_bytes *out)
{
    const char *source = (const char *)codegen_runtime_source;
    ir_stage(cx, "linking");
    const char *files[FILE_COUNT];
    return codegen_temporary_files(cx, FILE_COUNT, file_names, files) &&
           write_file(cx, files[OBJECT], object.data, object.size) &&
           write_file(cx, files[SOURCE], source, strlen(source)) &&
           run_compiler(cx, target, files) && read_file(cx, files[LIBRARY], out);
}

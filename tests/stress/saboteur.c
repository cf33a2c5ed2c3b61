/* A library to preload, which makes one thing go wrong. SABOTAGE is "KIND N", for the Nth event of
 * that kind, counted from 1; with an N of 0, it counts them into the file that SABOTAGE_COUNT
 * names.
 *
 *     allocation   that one fails         exhaustion   that one fails, and all later ones
 *     llvm         one of LLVM's fails    thread       it does not start
 *     rename       it fails               signal N S   signal S arrives before a call on a file */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static char kind[16];
static long chosen;
static int signal_number;
static long events;
/* Only on the first thread, since a sanitizer cannot start another without memory. */
static _Thread_local bool may_fail __attribute__((tls_model("initial-exec")));

/* backtrace allocates when it is first called. Programs that this one runs are left alone. */
__attribute__((constructor)) static void start(void)
{
    backtrace((void *[1]){0}, 1);
    sscanf(getenv("SABOTAGE"), "%15s %ld %d", kind, &chosen, &signal_number); // NOLINT
    unsetenv("LD_PRELOAD");
    may_fail = true;
}

__attribute__((destructor)) static void finish(void)
{
    long count = events;
    *kind = '\0';
    FILE *out = chosen ? NULL : fopen(getenv("SABOTAGE_COUNT"), "w");
    if (out) {
        fprintf(out, "%ld", count);
        fclose(out);
    }
}

static bool is_due(const char *event)
{
    return strcmp(kind, event) == 0 && ++events == chosen;
}

static bool lies_in(void *code, const char *library)
{
    struct dl_find_object found;
    return _dl_find_object(code, &found) == 0 && strstr(found.dlfo_link_map->l_name, library);
}

/* Who called the C library, where it is that which allocates. */
static void *client_of(void *caller)
{
    enum { DEPTH = 16 };
    void *frames[DEPTH];
    int count = lies_in(caller, "libc.so") ? backtrace(frames, DEPTH) : 0;
    for (int i = 0; i < count; i++)
        if (!lies_in(frames[i], "libc.so") && !lies_in(frames[i], "saboteur") &&
            !lies_in(frames[i], "libasan"))
            return frames[i];
    return caller;
}

static bool allocation_fails(void *caller)
{
    if (!may_fail)
        return false;
    may_fail = false;
    void *client = client_of(caller);
    may_fail = true;
    bool fails;
    if (lies_in(client, "LLVM") || lies_in(client, "libstdc++") || lies_in(client, "ld-linux"))
        fails = is_due("llvm");
    else if (strcmp(kind, "exhaustion") == 0)
        fails = ++events >= chosen && chosen;
    else
        fails = is_due("allocation");
    if (fails)
        errno = ENOMEM;
    return fails;
}

/* dlsym is too slow to ask each time. The tail call lets LeakSanitizer see who is asking. */
#define ALLOCATE(failure, name, ...)                                                               \
    static __typeof__(&name) real;                                                                 \
    if (!real)                                                                                     \
        real = REAL(name);                                                                         \
    return allocation_fails(__builtin_return_address(0)) ? failure : real(__VA_ARGS__)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

void *malloc(size_t size)
{
    ALLOCATE(NULL, malloc, size);
}

void *calloc(size_t count, size_t size)
{
    ALLOCATE(NULL, calloc, count, size);
}

void *realloc(void *memory, size_t size)
{
    ALLOCATE(NULL, realloc, memory, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    ALLOCATE(ENOMEM, posix_memalign, memory, alignment, size);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                   void *argument)
{
    return is_due("thread") ? EAGAIN : REAL(pthread_create)(thread, attributes, body, argument);
}

static void before_call_on_file(void)
{
    if (is_due("signal"))
        kill(getpid(), signal_number);
}

int rename(const char *from, const char *to)
{
    before_call_on_file();
    if (!is_due("rename"))
        return REAL(rename)(from, to);
    errno = EIO;
    return -1;
}

FILE *fopen(const char *path, const char *mode)
{
    before_call_on_file();
    return REAL(fopen)(path, mode);
}

int fclose(FILE *file)
{
    before_call_on_file();
    return REAL(fclose)(file);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

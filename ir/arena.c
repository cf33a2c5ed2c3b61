/* Bump allocation from zeroed blocks. */
#include "ir/arena.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct arena_cleanup {
    alignas(max_align_t) struct arena_cleanup *earlier;
    void (*release)(void *);
    void *resource;
};

/* Under AddressSanitizer every allocation is a block of its own, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_SIZE = 0 };
#else
enum { BLOCK_SIZE = 1 << 16 };
#endif
enum { FIRST_CAPACITY = 4 };

/* The list is whole at every moment, for arena_remove_files. */
static void push_cleanup(arena *a, struct arena_cleanup *cleanup, void (*release)(void *),
                         void *resource)
{
    *cleanup = (struct arena_cleanup){a->cleanups, release, resource};
    atomic_signal_fence(memory_order_release);
    a->cleanups = cleanup;
}

static char *new_block(arena *a, size_t size)
{
    struct arena_cleanup *block = calloc(1, sizeof *block + size);
    if (!block)
        return NULL;
    push_cleanup(a, block, free, block);
    return (char *)(block + 1);
}

void *arena_try(arena *a, size_t size)
{
    if (size > PTRDIFF_MAX / 2)
        return NULL;
    if (size + 1 > BLOCK_SIZE / 4)
        return new_block(a, size);
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!a->next || size > (size_t)(a->end - a->next)) {
        char *block = new_block(a, BLOCK_SIZE);
        if (!block)
            return NULL;
        a->next = block;
        a->end = block + BLOCK_SIZE;
    }
    a->next += size;
    return a->next - size;
}

void *arena_alloc(arena *a, size_t size)
{
    void *memory = arena_try(a, size);
    if (!memory)
        longjmp(*a->escape, 1);
    a->allocated += size;
    return memory;
}

void *arena_copy(arena *a, const void *data, size_t size)
{
    void *copy = arena_alloc(a, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(arena *a, const char *string)
{
    return arena_copy(a, string, strlen(string) + 1);
}

char *arena_vprintf(arena *a, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *string = arena_alloc(a, size);
    vsnprintf(string, size, format, args);
    return string;
}

char *arena_printf(arena *a, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *string = arena_vprintf(a, format, args);
    va_end(args);
    return string;
}

void arena_defer(arena *a, void (*release)(void *), void *resource)
{
    struct arena_cleanup *cleanup = arena_try(a, sizeof *cleanup);
    if (!cleanup) {
        release(resource);
        longjmp(*a->escape, 1);
    }
    push_cleanup(a, cleanup, release, resource);
}

static void remove_path(void *path)
{
    if (unlink(path) != 0)
        rmdir(path);
}

void arena_remove_later(arena *a, const char *path)
{
    push_cleanup(a, NEW(a, struct arena_cleanup), remove_path, (void *)path);
}

void arena_remove_files(const arena *a)
{
    for (const struct arena_cleanup *c = a->cleanups; c; c = c->earlier)
        if (c->release == remove_path)
            remove_path(c->resource);
}

void arena_free(arena *a)
{
    while (a->cleanups) {
        struct arena_cleanup cleanup = *a->cleanups;
        a->cleanups = cleanup.earlier;
        cleanup.release(cleanup.resource);
    }
    a->next = a->end = NULL;
}

/* Capacities are powers of two, so the count alone says when the storage is full. */
void *arena_grow(arena *a, void *items, int count, size_t item_size)
{
    if (count == 0)
        return arena_alloc(a, FIRST_CAPACITY * item_size);
    if (count < FIRST_CAPACITY || (count & (count - 1)))
        return items;
    return memcpy(arena_alloc(a, 2 * (size_t)count * item_size), items, (size_t)count * item_size);
}

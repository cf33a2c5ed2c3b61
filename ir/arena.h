/* Memory that lives as long as one compilation and is freed in one call.
 *
 * Small allocations do not fail: when memory runs out the arena jumps to `escape`, which every
 * public entry point sets. Sizes that come from a model go through arena_try instead. */
#ifndef IR_ARENA_H
#define IR_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* A zeroed arena is an empty one. */
typedef struct arena {
    struct arena_cleanup *cleanups;
    char *next, *end;
    jmp_buf *escape;
    size_t allocated; /* the bytes that arena_alloc has given */
} arena;

/* Zeroed, and aligned for any type. */
void *arena_alloc(arena *a, size_t size);
/* As arena_alloc, but NULL when memory runs out. */
void *arena_try(arena *a, size_t size);
void *arena_copy(arena *a, const void *data, size_t size);
char *arena_strdup(arena *a, const char *string);
char *arena_printf(arena *a, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(arena *a, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Has arena_free call release(resource), latest first. */
void arena_defer(arena *a, void (*release)(void *), void *resource);
void arena_free(arena *a);

/* Has arena_free remove the file or empty folder that `path` names by then, if there is one. */
void arena_remove_later(arena *a, const char *path);
/* Removes those now. A signal handler on the arena's own thread may call it. */
void arena_remove_files(const arena *a);

#define NEW(a, type) ((type *)arena_alloc(a, sizeof(type)))
#define NEW_ARRAY(a, type, count) ((type *)arena_alloc(a, sizeof(type) * (size_t)(count)))

/* A growing array; a zeroed one is empty. PUSH may move the items. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *at;                                                                                  \
        int count;                                                                                 \
    }
#define PUSH(a, list, ...)                                                                         \
    do {                                                                                           \
        (list).at = arena_grow(a, (list).at, (list).count, sizeof *(list).at);                     \
        (list).at[(list).count] = (__VA_ARGS__);                                                   \
        (list).count++;                                                                            \
    } while (0)
/* Storage for count + 1 items, given storage that earlier calls made for `count`. */
void *arena_grow(arena *a, void *items, int count, size_t item_size);

#endif

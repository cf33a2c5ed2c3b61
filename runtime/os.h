/* All that the runtime asks of an operating system, and of a compiler beyond C11. Every os_*.c is
 * compiled, and all but one come out empty. Include this before any system header. */
#ifndef RUNTIME_OS_H
#define RUNTIME_OS_H

#if __STDC_HOSTED__ && defined(_WIN32)
#define TGRT_OS_WINDOWS
#elif __STDC_HOSTED__ && (defined(__unix__) || defined(__APPLE__))
#define TGRT_OS_POSIX
#else
#define TGRT_OS_NONE
#endif

/* Under -std=c11, C libraries hide the rest of what they have. */
#if defined(__linux__) && !defined(_GNU_SOURCE)
#define _GNU_SOURCE
#endif
#if defined(__linux__) && !defined(_FILE_OFFSET_BITS)
#define _FILE_OFFSET_BITS 64
#endif

#if defined(__GNUC__) && !defined(_WIN32)
#define TGRT_HIDDEN __attribute__((visibility("hidden")))
#define TGRT_PREFETCH(address) __builtin_prefetch(address)
#else
#define TGRT_HIDDEN
#define TGRT_PREFETCH(address) ((void)(address))
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where there is no OS, tgrt_allocate, tgrt_thread_start and tgrt_map always fail. */
#ifdef TGRT_OS_NONE
enum { TGRT_HAS_OS = false };
#else
enum { TGRT_HAS_OS = true };
#endif

/* Memory with this alignment gets huge pages. 0 where they cannot be had for the asking. */
#ifdef __linux__
enum { TGRT_HUGE_PAGE = 2 << 20 };
#else
enum { TGRT_HUGE_PAGE = 0 };
#endif

/* The two halves of a tg_allocator. */
TGRT_HIDDEN void *tgrt_allocate(void *user, size_t size, size_t alignment);
TGRT_HIDDEN void tgrt_release(void *user, void *memory, size_t size);

/* Maps a whole regular file, read-only. An empty one has no bytes to map, and gives NULL. */
TGRT_HIDDEN bool tgrt_map(const char *utf8_path, const void **data, size_t *size);
TGRT_HIDDEN void tgrt_unmap(const void *data, size_t size);

typedef struct tgrt_thread tgrt_thread;

/* Sets *thread before `body` starts. */
TGRT_HIDDEN bool tgrt_thread_start(tgrt_thread **thread, void (*body)(void *), void *argument);
/* Called by `self`. Returns at the next wake, or at once if there was one since its last sleep. */
TGRT_HIDDEN void tgrt_thread_sleep(tgrt_thread *self);
TGRT_HIDDEN void tgrt_thread_wake(tgrt_thread *thread);
/* Waits for its body to return, and frees it. */
TGRT_HIDDEN void tgrt_thread_join(tgrt_thread *thread);
TGRT_HIDDEN void tgrt_yield(void);

/* Those that this process may use; at least 1. */
TGRT_HIDDEN int tgrt_core_count(void);
/* Never goes backwards. */
TGRT_HIDDEN int64_t tgrt_now_ns(void);

#endif

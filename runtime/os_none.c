/* os.h for firmware: no heap, no files and no threads, so that linking the runtime brings in none
 * of them. The application's allocator, memory and executor take their places. */
#include "os.h"

#ifdef TGRT_OS_NONE

void *tgrt_allocate(void *user, size_t size, size_t alignment)
{
    (void)user, (void)size, (void)alignment;
    return NULL;
}

void tgrt_release(void *user, void *memory, size_t size)
{
    (void)user, (void)memory, (void)size;
}

bool tgrt_map(const char *utf8_path, const void **data, size_t *size)
{
    (void)utf8_path, (void)data, (void)size;
    return false;
}

void tgrt_unmap(const void *data, size_t size)
{
    (void)data, (void)size;
}

bool tgrt_thread_start(tgrt_thread **thread, void (*body)(void *), void *argument)
{
    (void)thread, (void)body, (void)argument;
    return false;
}

void tgrt_thread_sleep(tgrt_thread *self)
{
    (void)self;
}

void tgrt_thread_wake(tgrt_thread *thread)
{
    (void)thread;
}

void tgrt_thread_join(tgrt_thread *thread)
{
    (void)thread;
}

void tgrt_yield(void)
{
}

int tgrt_core_count(void)
{
    return 1;
}

int64_t tgrt_now_ns(void)
{
    return 0;
}

#endif

/* os.h for Windows 7 and later. */
#include "os.h"

#ifdef TGRT_OS_WINDOWS

#include <malloc.h>
#include <process.h>
#include <stdlib.h>
#include <windows.h>

void *tgrt_allocate(void *user, size_t size, size_t alignment)
{
    (void)user;
    return _aligned_malloc(size, alignment);
}

void tgrt_release(void *user, void *memory, size_t size)
{
    (void)user, (void)size;
    _aligned_free(memory);
}

static HANDLE open_for_reading(const char *utf8_path)
{
    HANDLE file = INVALID_HANDLE_VALUE;
    int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, utf8_path, -1, NULL, 0);
    wchar_t *path = length ? malloc((size_t)length * sizeof *path) : NULL;
    if (path && MultiByteToWideChar(CP_UTF8, 0, utf8_path, -1, path, length))
        file = CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL,
                           OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, NULL);
    free(path);
    return file;
}

static bool map_open_file(HANDLE file, const void **data, size_t *size)
{
    LARGE_INTEGER bytes;
    if (GetFileType(file) != FILE_TYPE_DISK || !GetFileSizeEx(file, &bytes))
        return false;
    *data = NULL;
    *size = (size_t)bytes.QuadPart;
    if (bytes.QuadPart == 0)
        return true;
    HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL);
    if (!mapping)
        return false;
    *data = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
    CloseHandle(mapping);
    return *data != NULL;
}

bool tgrt_map(const char *utf8_path, const void **data, size_t *size)
{
    HANDLE file = open_for_reading(utf8_path);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    bool mapped = map_open_file(file, data, size);
    CloseHandle(file);
    return mapped;
}

void tgrt_unmap(const void *data, size_t size)
{
    (void)size;
    UnmapViewOfFile(data);
}

struct tgrt_thread {
    void (*body)(void *);
    void *argument;
    HANDLE handle;
    HANDLE woken; /* an event that each wait resets */
};

static unsigned __stdcall thread_main(void *self)
{
    tgrt_thread *t = self;
    t->body(t->argument);
    return 0;
}

bool tgrt_thread_start(tgrt_thread **thread, void (*body)(void *), void *argument)
{
    tgrt_thread *t = *thread = malloc(sizeof *t);
    if (!t)
        return false;
    *t = (tgrt_thread){body, argument, NULL, CreateEventW(NULL, FALSE, FALSE, NULL)};
    if (t->woken) {
        t->handle = (HANDLE)_beginthreadex(NULL, 0, thread_main, t, 0, NULL);
        if (t->handle)
            return true;
        CloseHandle(t->woken);
    }
    free(t);
    return false;
}

void tgrt_thread_sleep(tgrt_thread *self)
{
    WaitForSingleObject(self->woken, INFINITE);
}

void tgrt_thread_wake(tgrt_thread *thread)
{
    SetEvent(thread->woken);
}

void tgrt_thread_join(tgrt_thread *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    CloseHandle(thread->woken);
    free(thread);
}

void tgrt_yield(void)
{
    SwitchToThread();
}

/* A process that spans processor groups has no mask. */
int tgrt_core_count(void)
{
    DWORD_PTR allowed = 0, existing;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &existing);
    int cores = 0;
    for (; allowed; allowed &= allowed - 1)
        cores++;
    return cores ? cores : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

int64_t tgrt_now_ns(void)
{
    const int64_t second = 1000000000;
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * second +
           ticks.QuadPart % rate.QuadPart * second / rate.QuadPart;
}

#endif

/* os.h for Linux, Android, macOS and the BSDs. */
#include "os.h"

#ifdef TGRT_OS_POSIX

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Android and macOS had posix_memalign many releases before aligned_alloc. */
void *tgrt_allocate(void *user, size_t size, size_t alignment)
{
    (void)user;
    void *memory;
    if (posix_memalign(&memory, alignment, size) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    if (alignment == TGRT_HUGE_PAGE)
        madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memory;
}

void tgrt_release(void *user, void *memory, size_t size)
{
    (void)user, (void)size;
    free(memory);
}

static bool map_open_file(int file, const void **data, size_t *size)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *size = (size_t)status.st_size;
    if ((off_t)*size != status.st_size)
        return false;
    *data = *size ? mmap(NULL, *size, PROT_READ, MAP_SHARED, file, 0) : NULL;
    return *data != MAP_FAILED;
}

/* Without O_NONBLOCK, opening a pipe would wait for its writer. */
bool tgrt_map(const char *utf8_path, const void **data, size_t *size)
{
    int file = open(utf8_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool mapped = map_open_file(file, data, size);
    close(file);
    return mapped;
}

void tgrt_unmap(const void *data, size_t size)
{
    munmap((void *)data, size);
}

struct tgrt_thread {
    void (*body)(void *);
    void *argument;
    pthread_t handle;
    pthread_mutex_t mutex;
    pthread_cond_t change;
    bool woken;
};

static void *thread_main(void *self)
{
    tgrt_thread *t = self;
    t->body(t->argument);
    return NULL;
}

/* It blocks the signals that are sent to the process, which are the application's business. */
static bool create_deaf_thread(tgrt_thread *t)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int own_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    for (size_t i = 0; i < sizeof own_signals / sizeof *own_signals; i++)
        sigdelset(&blocked, own_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool created = pthread_create(&t->handle, NULL, thread_main, t) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return created;
}

bool tgrt_thread_start(tgrt_thread **thread, void (*body)(void *), void *argument)
{
    tgrt_thread *t = *thread = malloc(sizeof *t);
    if (!t)
        return false;
    *t = (tgrt_thread){.body = body,
                       .argument = argument,
                       .mutex = PTHREAD_MUTEX_INITIALIZER,
                       .change = PTHREAD_COND_INITIALIZER};
    if (create_deaf_thread(t))
        return true;
    free(t);
    return false;
}

void tgrt_thread_sleep(tgrt_thread *self)
{
    pthread_mutex_lock(&self->mutex);
    while (!self->woken)
        pthread_cond_wait(&self->change, &self->mutex);
    self->woken = false;
    pthread_mutex_unlock(&self->mutex);
}

void tgrt_thread_wake(tgrt_thread *thread)
{
    pthread_mutex_lock(&thread->mutex);
    thread->woken = true;
    pthread_mutex_unlock(&thread->mutex);
    pthread_cond_signal(&thread->change);
}

void tgrt_thread_join(tgrt_thread *thread)
{
    pthread_join(thread->handle, NULL);
    pthread_cond_destroy(&thread->change);
    pthread_mutex_destroy(&thread->mutex);
    free(thread);
}

void tgrt_yield(void)
{
    sched_yield();
}

int tgrt_core_count(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    return cores < 1 ? 1 : (int)cores;
}

int64_t tgrt_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#endif

/* The thread pool. A network makes a hundred parallel calls in a millisecond, so a call moves one
 * cache line to each worker and back, and takes no lock and makes no system call while they spin.
 *
 * Thread i is dealt the i-th contiguous share of the tasks, and so meets the rows that it wrote in
 * the kernel before. It takes them from the front, half of what is left at a time, and then takes
 * from the back of the others' shares. A call ends when its tasks are done, not when its workers
 * have reported, so one that is asleep or has lost its core delays nobody. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* sched_getaffinity */
#endif

#include "pool.h"

#include "cpu.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    /* A share is cut into at most this many pieces, which its owner takes as 8, 4, 2, 1 and 1. */
    PIECES = 16,
    /* Long enough to span the serial kernels between two parallel ones, and back-to-back runs. */
    PATIENCE_NS = 300000,
    /* A few microseconds' worth, so that a short wait never reads the clock. */
    SPINS_PER_CLOCK_READ = 128,
    /* CPUs fetch cache lines in aligned pairs, so lines that threads fight over lie this apart. */
    LINE_PAIR = 2 * TGRT_CACHE_LINE,
};

/* A share is one word: the number of its call, and the pieces [front, back) that nobody has taken.
 * The number keeps a thread that is late for one call from taking part of the next. */
enum { SHARE_FRONT = 1, SHARE_BACK = 1 << 8, SHARE_CALL = 1 << 16 };

typedef struct job {
    tgrt_kernel *kernel;
    int64_t tasks;
    char *scratch;
    uint32_t float_mode;
} job;

typedef struct slot {
    /* The line that travels. The slot's thread may read `job` only while it holds a piece. */
    alignas(LINE_PAIR) _Atomic uint64_t share;
    _Atomic int64_t finished; /* the tasks of this call that its thread has run */
    _Atomic(void *const *) frame;
    atomic_int threads; /* that take part in the call */
    job job;

    /* These change only when the thread falls asleep or is woken. */
    alignas(LINE_PAIR) atomic_bool asleep;
    tg_pool *pool;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t woken;
} slot;

_Static_assert(offsetof(slot, job) + sizeof(job) <= TGRT_CACHE_LINE, "a hand-off is one line");

struct tg_pool {
    int threads, started; /* both count the caller, which has slot 0 */
    int64_t patience_ns;
    tg_executor executor;
    atomic_bool closing;

    alignas(LINE_PAIR) atomic_bool taken;
    uint64_t call;

    slot slots[];
};

/* Sharing out the tasks. */

typedef struct range {
    int64_t first, last;
} range;

static range share_of(int64_t tasks, int threads, int i)
{
    int64_t each = tasks / threads, extra = tasks % threads;
    int64_t first = i * each + (i < extra ? i : extra);
    return (range){first, first + each + (i < extra)};
}

static int64_t piece_start(range share, int64_t piece)
{
    int64_t size = share.last - share.first;
    return share.first + (size <= PIECES ? piece : size * piece / PIECES);
}

/* Takes half of the pieces left in a share of this call, from one end or the other. */
static bool take(slot *from, uint64_t call, bool at_front, range *pieces)
{
    uint64_t share = atomic_load_explicit(&from->share, memory_order_relaxed), rest;
    do {
        int front = (uint8_t)(share / SHARE_FRONT), back = (uint8_t)(share / SHARE_BACK);
        if (share / SHARE_CALL != call || front == back)
            return false;
        int count = (back - front + 1) / 2;
        *pieces = at_front ? (range){front, front + count} : (range){back - count, back};
        rest =
            at_front ? share + (uint64_t)count * SHARE_FRONT : share - (uint64_t)count * SHARE_BACK;
    } while (!atomic_compare_exchange_weak_explicit(&from->share, &share, rest,
                                                    memory_order_acquire, memory_order_relaxed));
    return true;
}

static void run_tasks(const job *j, void *const *frame, int64_t first, int64_t last)
{
    uint32_t own_mode = cpu_float_mode();
    if (own_mode != j->float_mode)
        cpu_set_float_mode(j->float_mode);
    j->kernel(frame, first, last, j->scratch);
    if (own_mode != j->float_mode)
        cpu_set_float_mode(own_mode);
}

/* Thread i's part in the latest call that it was dealt into. Returns that call's number. */
static uint64_t take_part(tg_pool *pool, int i)
{
    slot *own = &pool->slots[i];
    uint64_t call = atomic_load_explicit(&own->share, memory_order_acquire) / SHARE_CALL;
    int threads = atomic_load_explicit(&own->threads, memory_order_relaxed);
    /* The caller has just written the frame; that miss can overlap the one for the first piece. */
    void *const *frame = atomic_load_explicit(&own->frame, memory_order_relaxed);
    __builtin_prefetch(frame);
    int64_t finished = 0;
    for (int turn = 0; turn < threads; turn++) {
        int owner = i + turn < threads ? i + turn : i + turn - threads;
        for (range pieces; take(&pool->slots[owner], call, turn == 0, &pieces);) {
            range share = share_of(own->job.tasks, threads, owner);
            int64_t first = piece_start(share, pieces.first);
            int64_t last = piece_start(share, pieces.last);
            run_tasks(&own->job, frame, first, last);
            finished += last - first;
            atomic_store_explicit(&own->finished, finished, memory_order_release);
        }
    }
    return call;
}

/* Waiting. */

typedef struct spinner {
    uint64_t spins;
    int64_t since_ns;
} spinner;

/* One turn of a wait. False, now and then, once it has lasted long enough to give up the core. */
static bool spin(const tg_pool *pool, spinner *s)
{
    cpu_relax();
    if (++s->spins % SPINS_PER_CLOCK_READ)
        return true;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    if (s->spins == SPINS_PER_CLOCK_READ)
        s->since_ns = now_ns;
    return now_ns - s->since_ns < pool->patience_ns;
}

static bool has_news(slot *s, uint64_t call)
{
    return atomic_load(&s->share) / SHARE_CALL != call || atomic_load(&s->pool->closing);
}

static void sleep_until_woken(slot *s, uint64_t call)
{
    pthread_mutex_lock(&s->mutex);
    atomic_store(&s->asleep, true);
    while (atomic_load(&s->asleep) && !has_news(s, call))
        pthread_cond_wait(&s->woken, &s->mutex);
    atomic_store(&s->asleep, false);
    pthread_mutex_unlock(&s->mutex);
}

static void wake(slot *s)
{
    if (!atomic_load(&s->asleep))
        return;
    pthread_mutex_lock(&s->mutex);
    atomic_store(&s->asleep, false);
    pthread_mutex_unlock(&s->mutex);
    pthread_cond_signal(&s->woken);
}

static void *worker(void *own_slot)
{
    slot *s = own_slot;
    tg_pool *pool = s->pool;
    while (!atomic_load(&pool->closing)) {
        uint64_t call = take_part(pool, (int)(s - pool->slots));
        for (spinner waiting = {0}; !has_news(s, call);)
            if (!spin(pool, &waiting))
                sleep_until_woken(s, call);
    }
    return NULL;
}

/* A call. */

/* The caller's share goes last, by a store that also orders the others before its look at who is
 * asleep. */
static void deal(tg_pool *pool, job j, void *const *frame, int threads, int64_t scratch_bytes)
{
    pool->call += SHARE_CALL;
    for (int i = threads - 1; i >= 0; i--) {
        slot *s = &pool->slots[i];
        range tasks = share_of(j.tasks, threads, i);
        int64_t pieces = tasks.last - tasks.first < PIECES ? tasks.last - tasks.first : PIECES;
        uint64_t share = pool->call + (uint64_t)pieces * SHARE_BACK;
        s->job = j;
        if (scratch_bytes)
            s->job.scratch += i * scratch_bytes;
        atomic_store_explicit(&s->frame, frame, memory_order_relaxed);
        atomic_store_explicit(&s->threads, threads, memory_order_relaxed);
        atomic_store_explicit(&s->finished, 0, memory_order_relaxed);
        if (i > 0)
            atomic_store_explicit(&s->share, share, memory_order_release);
        else
            atomic_store(&s->share, share);
    }
}

static bool all_finished(tg_pool *pool, int64_t tasks, int threads)
{
    for (int i = 0; i < threads; i++)
        tasks -= atomic_load_explicit(&pool->slots[i].finished, memory_order_acquire);
    return tasks == 0;
}

static void run_with_workers(tg_pool *pool, int64_t tasks, int threads)
{
    for (int i = 1; i < threads; i++)
        wake(&pool->slots[i]);
    take_part(pool, 0);
    for (spinner waiting = {0}; !all_finished(pool, tasks, threads);)
        if (!spin(pool, &waiting))
            sched_yield();
}

static void executor_work(void *pool, int i)
{
    take_part(pool, i);
}

void tgrt_parallel(tg_context *context, tgrt_kernel *kernel, void *const *frame, int64_t tasks,
                   int64_t threads)
{
    tg_pool *pool = context->pool;
    if (atomic_exchange_explicit(&pool->taken, true, memory_order_acquire)) {
        kernel(frame, 0, tasks, context->scratch);
        return;
    }
    job j = {kernel, tasks, context->scratch, cpu_float_mode()};
    deal(pool, j, frame, (int)threads, context->scratch_bytes);
    if (pool->executor.run)
        pool->executor.run(pool->executor.user, (int)threads, executor_work, pool);
    else
        run_with_workers(pool, tasks, (int)threads);
    atomic_store_explicit(&pool->taken, false, memory_order_release);
}

/* Making and ending pools. */

static int core_count(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    return cores < 1 ? 1 : cores > TGRT_MAX_THREADS ? TGRT_MAX_THREADS : (int)cores;
}

static tg_status new_pool(int threads, tg_pool **pool)
{
    *pool = NULL;
    if (threads < 1 || threads > TGRT_MAX_THREADS)
        return TG_ERROR_ARGUMENT;
    size_t size = sizeof(tg_pool) + (size_t)threads * sizeof(slot);
    *pool = aligned_alloc(LINE_PAIR, size);
    if (!*pool)
        return TG_ERROR_MEMORY;
    memset(*pool, 0, size);
    (*pool)->threads = threads;
    (*pool)->started = 1;
    return TG_OK;
}

static bool start_worker(tg_pool *pool, slot *s)
{
    s->pool = pool;
    s->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    s->woken = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    return pthread_create(&s->thread, NULL, worker, s) == 0;
}

/* Workers block the signals that are sent to the process, which are the application's business. */
static bool start_workers(tg_pool *pool)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int own_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    for (size_t i = 0; i < sizeof own_signals / sizeof *own_signals; i++)
        sigdelset(&blocked, own_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    while (pool->started < pool->threads && start_worker(pool, &pool->slots[pool->started]))
        pool->started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool->started == pool->threads;
}

tg_status tg_pool_create(int threads, tg_pool **pool)
{
    if (!pool)
        return TG_ERROR_ARGUMENT;
    int cores = core_count();
    tg_status status = new_pool(threads ? threads : cores, pool);
    if (status != TG_OK)
        return status;
    /* Where threads outnumber cores, one that spins keeps another from its work. */
    (*pool)->patience_ns = threads > cores ? 0 : PATIENCE_NS;
    if (start_workers(*pool))
        return TG_OK;
    tg_pool_destroy(*pool);
    *pool = NULL;
    return TG_ERROR_THREAD;
}

tg_status tgrt_pool_over(const tg_executor *executor, tg_pool **pool)
{
    tg_status status = new_pool(executor->threads, pool);
    if (status == TG_OK)
        (*pool)->executor = *executor;
    return status;
}

int tgrt_pool_threads(const tg_pool *pool)
{
    return pool->threads;
}

void tg_pool_destroy(tg_pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->closing, true);
    for (int i = 1; i < pool->started; i++) {
        slot *s = &pool->slots[i];
        wake(s);
        pthread_join(s->thread, NULL);
        pthread_cond_destroy(&s->woken);
        pthread_mutex_destroy(&s->mutex);
    }
    free(pool);
}

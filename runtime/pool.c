/* The thread pool. A network makes a hundred parallel calls in a millisecond, so a call moves one
 * cache line to each worker and back, and takes no lock and makes no system call while they spin.
 *
 * Thread i is dealt the i-th contiguous share of the tasks, and so meets the rows that it wrote in
 * the kernel before. It takes them from the front, half of what is left at a time, and then takes
 * from the back of the others' shares. A call ends when its tasks are done, not when its workers
 * have reported, so one that is asleep or has lost its core delays nobody. */
#include "pool.h"

#include "cpu.h"

#include <string.h>

#ifdef TGRT_HAS_POOL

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

/* ARMv6 and Cortex-M have no wider atomics than 32 bits, except in a library. */
#if UINTPTR_MAX > UINT32_MAX || ATOMIC_LLONG_LOCK_FREE == 2
typedef uint64_t word;
#else
typedef uint32_t word;
#endif

/* A share is one word: the number of its call, and the pieces [front, back) that nobody has taken.
 * The number keeps a thread that is late for one call from taking part of the next. In the narrow
 * word it comes round after four million calls; see forget_calls. */
enum { END_RANGE = 2 * PIECES };
enum { SHARE_FRONT = 1, SHARE_BACK = END_RANGE, SHARE_CALL = END_RANGE * END_RANGE };

typedef struct job {
    tgrt_kernel *kernel;
    int64_t tasks;
    char *scratch;
    uint32_t float_mode;
} job;

typedef struct slot {
    /* The line that travels. The slot's thread may read `job` only while it holds a piece. */
    _Alignas(LINE_PAIR) _Atomic word share;
    _Atomic word finished; /* the tasks of this call that its thread has run */
    _Atomic(void *const *) frame;
    atomic_int threads; /* that take part in the call */
    job job;

    /* These change only when the thread falls asleep or is woken. */
    _Alignas(LINE_PAIR) atomic_bool asleep;
    tg_pool *pool;
    tgrt_thread *thread;
} slot;

_Static_assert(offsetof(slot, job) + sizeof(job) <= TGRT_CACHE_LINE, "a hand-off is one line");

struct tg_pool {
    int threads, started; /* both count the caller, which has slot 0 */
    int64_t patience_ns;
    tg_executor executor;
    tg_allocator allocator;
    atomic_bool closing;

    _Alignas(LINE_PAIR) atomic_bool taken;
    word call;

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
static bool take(slot *from, word call, bool at_front, range *pieces)
{
    word share = atomic_load_explicit(&from->share, memory_order_relaxed), rest;
    do {
        int front = (int)(share / SHARE_FRONT % END_RANGE);
        int back = (int)(share / SHARE_BACK % END_RANGE);
        if (share / SHARE_CALL != call || front == back)
            return false;
        int count = (back - front + 1) / 2;
        *pieces = at_front ? (range){front, front + count} : (range){back - count, back};
        rest = at_front ? share + (word)count * SHARE_FRONT : share - (word)count * SHARE_BACK;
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
static word take_part(tg_pool *pool, int i)
{
    slot *own = &pool->slots[i];
    word call = atomic_load_explicit(&own->share, memory_order_acquire) / SHARE_CALL;
    int threads = atomic_load_explicit(&own->threads, memory_order_relaxed);
    /* The caller has just written the frame; that miss can overlap the one for the first piece. */
    void *const *frame = atomic_load_explicit(&own->frame, memory_order_relaxed);
    TGRT_PREFETCH(frame);
    word finished = 0;
    for (int turn = 0; turn < threads; turn++) {
        int owner = i + turn < threads ? i + turn : i + turn - threads;
        for (range pieces; take(&pool->slots[owner], call, turn == 0, &pieces);) {
            range share = share_of(own->job.tasks, threads, owner);
            int64_t first = piece_start(share, pieces.first);
            int64_t last = piece_start(share, pieces.last);
            run_tasks(&own->job, frame, first, last);
            finished += (word)(last - first);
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
    int64_t now_ns = tgrt_now_ns();
    if (s->spins == SPINS_PER_CLOCK_READ)
        s->since_ns = now_ns;
    return now_ns - s->since_ns < pool->patience_ns;
}

static bool has_news(slot *s, word call)
{
    return atomic_load(&s->share) / SHARE_CALL != call || atomic_load(&s->pool->closing);
}

static void sleep_until_woken(slot *s, word call)
{
    atomic_store(&s->asleep, true);
    if (!has_news(s, call))
        tgrt_thread_sleep(s->thread);
    atomic_store(&s->asleep, false);
}

static void wake(slot *s)
{
    if (atomic_load(&s->asleep) && atomic_exchange(&s->asleep, false))
        tgrt_thread_wake(s->thread);
}

static void worker(void *own_slot)
{
    slot *s = own_slot;
    tg_pool *pool = s->pool;
    while (!atomic_load(&pool->closing)) {
        word call = take_part(pool, (int)(s - pool->slots));
        for (spinner waiting = {0}; !has_news(s, call);)
            if (!spin(pool, &waiting))
                sleep_until_woken(s, call);
    }
}

/* A call. */

/* Before the numbers are used again, no worker may still hold one. A worker that is seen asleep has
 * left its last call, and from then on can read only 0, which no call has, or a new number. */
static void forget_calls(tg_pool *pool)
{
    for (int i = 0; i < pool->threads; i++)
        atomic_store(&pool->slots[i].share, 0);
    for (int i = 1; i < pool->started; i++)
        while (!atomic_load(&pool->slots[i].asleep))
            tgrt_yield();
    pool->call = SHARE_CALL;
}

/* The caller's share goes last, by a store that also orders the others before its look at who is
 * asleep. */
static void deal(tg_pool *pool, job j, void *const *frame, int threads, int64_t scratch_bytes)
{
    pool->call += SHARE_CALL;
    if (pool->call == 0)
        forget_calls(pool);
    for (int i = threads - 1; i >= 0; i--) {
        slot *s = &pool->slots[i];
        range tasks = share_of(j.tasks, threads, i);
        int64_t pieces = tasks.last - tasks.first < PIECES ? tasks.last - tasks.first : PIECES;
        word share = pool->call + (word)pieces * SHARE_BACK;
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
    word finished = 0;
    for (int i = 0; i < threads; i++)
        finished += atomic_load_explicit(&pool->slots[i].finished, memory_order_acquire);
    return finished == (word)tasks;
}

static void run_with_workers(tg_pool *pool, int64_t tasks, int threads)
{
    for (int i = 1; i < threads; i++)
        wake(&pool->slots[i]);
    take_part(pool, 0);
    for (spinner waiting = {0}; !all_finished(pool, tasks, threads);)
        if (!spin(pool, &waiting))
            tgrt_yield();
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

static size_t pool_bytes(int threads)
{
    return sizeof(tg_pool) + (size_t)threads * sizeof(slot);
}

static tg_status new_pool(int threads, const tg_allocator *allocator, tg_pool **pool)
{
    if (threads < 1 || threads > TGRT_MAX_THREADS)
        return TG_ERROR_ARGUMENT;
    *pool = allocator->allocate(allocator->user, pool_bytes(threads), LINE_PAIR);
    if (!*pool)
        return TG_ERROR_MEMORY;
    memset(*pool, 0, pool_bytes(threads));
    (*pool)->threads = threads;
    (*pool)->started = 1;
    (*pool)->allocator = *allocator;
    return TG_OK;
}

static bool start_workers(tg_pool *pool)
{
    /* Where threads outnumber cores, one that spins keeps another from its work. */
    pool->patience_ns = pool->threads > tgrt_core_count() ? 0 : PATIENCE_NS;
    for (; pool->started < pool->threads; pool->started++) {
        slot *s = &pool->slots[pool->started];
        s->pool = pool;
        if (!tgrt_thread_start(&s->thread, worker, s))
            return false;
    }
    return true;
}

tg_status tgrt_pool_create(const tg_context_options *options, tg_pool **pool)
{
    tg_status status = new_pool(tgrt_threads_wanted(options), &options->allocator, pool);
    if (status != TG_OK)
        return status;
    (*pool)->executor = options->executor;
    if (options->executor.run || start_workers(*pool))
        return TG_OK;
    tg_pool_destroy(*pool);
    *pool = NULL;
    return TGRT_HAS_OS ? TG_ERROR_THREAD : TG_ERROR_NO_OS;
}

tg_status tg_pool_create(int threads, tg_pool **pool)
{
    if (!pool)
        return TG_ERROR_ARGUMENT;
    *pool = NULL;
    tg_context_options options = {.threads = threads};
    tg_status status = tgrt_default_allocator(&options.allocator);
    return status == TG_OK ? tgrt_pool_create(&options, pool) : status;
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
        wake(&pool->slots[i]);
        tgrt_thread_join(pool->slots[i].thread);
    }
    pool->allocator.release(pool->allocator.user, pool, pool_bytes(pool->threads));
}

#endif

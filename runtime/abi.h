/* What generated code and the runtime agree on. codegen takes the offsets of these fields from
 * here; moving one needs a new TG_ABI_VERSION.
 *
 * The runtime includes its own headers by their bare names, so that it builds with -Iinclude. */
#ifndef RUNTIME_ABI_H
#define RUNTIME_ABI_H

#include <tgcc/runtime.h>

#include <stdatomic.h>
#include <string.h>

enum {
    TGRT_CACHE_LINE = 64,
    /* Generated code counts on this to keep scratch * threads from overflowing. */
    TGRT_MAX_THREADS = 1024,
    /* What a probe is told before a kernel; afterwards it gets the step's number. */
    TGRT_PROBE_START = -1,
};

/* Runs tasks [first, last). */
typedef void tgrt_kernel(void *const *frame, int64_t first, int64_t last, void *scratch);

/* Gives a 32-bit pointer the room of a 64-bit one, so that a field lies alike on every target. */
#define TGRT_WORD _Alignas(8)

/* NAME_init zeroes one of these and sets `identity`, `model`, `variant`, `threads`, `weights`,
 * `workspace` and `capacity`. */
struct tg_context {
    /* The model's `run`. The address of its info would not do: the dynamic linker may copy that. */
    TGRT_WORD tg_status (*identity)(tg_context *context, int64_t *dims, void *const *tensors);
    TGRT_WORD atomic_int busy;
    int32_t variant;
    int64_t threads;
    TGRT_WORD const char *detail;
    TGRT_WORD const tg_model_info *model;
    int64_t spoilt; /* not 0: the state is refused until it is reset */
    TGRT_WORD const char
        *weights; /* what follows the header of a weights file, if the model has one */

    /* `capacity` bytes: the workspace, then from `scratch` on, `scratch_bytes` for each thread. */
    TGRT_WORD char *workspace;
    int64_t capacity;
    TGRT_WORD char *scratch;
    int64_t scratch_bytes;

    /* Makes the capacity at least `bytes`, keeping no contents. NULL where it cannot grow. */
    TGRT_WORD tg_status (*grow)(tg_context *context, int64_t bytes);
    /* Runs tasks [0, tasks) on `threads` threads: at least 2, and no more than there are tasks. */
    TGRT_WORD void (*parallel)(tg_context *context, tgrt_kernel *kernel, void *const *frame,
                               int64_t tasks, int64_t threads);
    /* Only code compiled with probes calls it. May be NULL. */
    TGRT_WORD void (*probe)(void *data, int64_t step);
    TGRT_WORD void *probe_data;

    /* The rest is the runtime's own. */
    tg_pool *pool, *own_pool;
    tg_allocator allocator;
    size_t memory_limit;
};

/* The state lies this far after the context's start. It opens with an int64_t for each of the
 * model's dimensions, of which those that are kept hold the lengths. */
enum { TGRT_STATE_OFFSET = 3 * TGRT_CACHE_LINE };
_Static_assert(sizeof(struct tg_context) <= TGRT_STATE_OFFSET, "the state follows the context");

/* Takes the context for one call, as generated code does. */
static inline tg_status tgrt_enter(tg_context *c)
{
#if ATOMIC_INT_LOCK_FREE == 2 || !defined(__arm__)
    int busy = atomic_exchange_explicit(&c->busy, 1, memory_order_acquire);
#else
    /* A Cortex-M0 has no exchange. This much still refuses a call that interrupts another. */
    int busy = atomic_load_explicit(&c->busy, memory_order_acquire);
    atomic_store_explicit(&c->busy, 1, memory_order_relaxed);
#endif
    return busy ? TG_ERROR_BUSY : TG_OK;
}

static inline tg_status tgrt_leave(tg_context *c, tg_status status)
{
    atomic_store_explicit(&c->busy, 0, memory_order_release);
    return status;
}

/* The file that --external-weights writes: this header, then the weights, in whole cache lines.
 * Every target is little-endian. A model's info points to a copy of the header that it needs. */
#define TGRT_WEIGHTS_MAGIC "tgccwts"
enum { TGRT_WEIGHTS_VERSION = 1, TGRT_IDENTITY_WORDS = 4 };

typedef struct tgrt_weights_header {
    char magic[sizeof TGRT_WEIGHTS_MAGIC];
    uint64_t version;
    uint64_t bytes; /* after the header */
    uint64_t unused;
    uint64_t identity[TGRT_IDENTITY_WORDS];
} tgrt_weights_header;

_Static_assert(sizeof(tgrt_weights_header) == TGRT_CACHE_LINE, "the weights start on a line");

/* The header for these weights, so a file is sound if it opens with the header for its rest. The
 * identity tells mix-ups and damage, not forgery: each word goes through a one-to-one step of one
 * of several chains, which together keep up with memory. */
static inline tgrt_weights_header tgrt_weights_header_for(const char *weights, size_t bytes)
{
    const uint64_t odd = 0x9e3779b97f4a7c15; /* 2^64 over the golden ratio */
    tgrt_weights_header header = {TGRT_WEIGHTS_MAGIC, TGRT_WEIGHTS_VERSION, bytes, 0, {0}};
    uint64_t chains[TGRT_IDENTITY_WORDS] = {0};
    for (; bytes >= sizeof chains; bytes -= sizeof chains)
        for (int i = 0; i < TGRT_IDENTITY_WORDS; i++) {
            uint64_t word;
            memcpy(&word, weights, sizeof word);
            weights += sizeof word;
            word = (chains[i] + word + 1) * odd;
            chains[i] = word ^ word >> 32;
        }
    memcpy(header.identity, chains, sizeof chains);
    return header;
}

#endif

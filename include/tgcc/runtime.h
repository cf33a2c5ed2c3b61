/* What a program needs to call a compiled model: contexts, state, weights, threads and statuses.
 * Valid C99 and C++. Link with -ltgrt -pthread. */
#ifndef TGCC_RUNTIME_H
#define TGCC_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever an object from one version of tgcc cannot run with another's runtime. */
#define TG_ABI_VERSION 3

typedef enum tg_status {
    TG_OK,
    TG_ERROR_ARGUMENT,   /* a null pointer, or an option that makes no sense */
    TG_ERROR_DIMENSION,  /* a dimension is out of range, or the dimensions do not fit together */
    TG_ERROR_INDEX,      /* an index in the data is out of range */
    TG_ERROR_OVERLAP,    /* an output overlaps another argument */
    TG_ERROR_MODEL,      /* the context belongs to another model */
    TG_ERROR_BUSY,       /* the context is serving another call */
    TG_ERROR_MEMORY,     /* memory ran out, or the call needs more than the context's limit */
    TG_ERROR_THREAD,     /* a thread could not be started */
    TG_ERROR_CPU,        /* this CPU lacks instructions that the model was compiled to use */
    TG_ERROR_ABI,        /* the model and the runtime come from different versions of tgcc */
    TG_ERROR_FULL,       /* a growing state has no room for the call, and is left as it was */
    TG_ERROR_STATE,      /* an earlier call failed while it changed the state; reset that */
    TG_ERROR_CUSTOM,     /* a custom operator's function failed */
    TG_ERROR_WEIGHTS,    /* the weights are another model's, or another compilation's */
    TG_ERROR_NO_WEIGHTS, /* the model has external weights, and was given none */
    TG_ERROR_FILE,       /* the weights file cannot be opened or mapped */
    TG_ERROR_FORMAT,     /* it is not a weights file from this version of tgcc */
    TG_ERROR_TRUNCATED,  /* it is shorter than it was written */
    TG_ERROR_DAMAGED,    /* its bytes are not those that were written */
    TG_ERROR_NO_OS       /* the default allocator, threads and files need an operating system */
} tg_status;

/* Never NULL. */
const char *tg_status_message(tg_status status);

/* A bool is one byte, and any but 0 is true. f16 and bf16 are passed as uint16_t. */
typedef enum tg_dtype {
    TG_BOOL,
    TG_I8,
    TG_I16,
    TG_I32,
    TG_I64,
    TG_U8,
    TG_U16,
    TG_U32,
    TG_U64,
    TG_F16,
    TG_BF16,
    TG_F32,
    TG_F64,
    TG_C64,
    TG_C128
} tg_dtype;

/* Laid out as C's float complex and double complex, and C++'s std::complex, are. */
typedef struct tg_c64 {
    float real, imag;
} tg_c64;

typedef struct tg_c128 {
    double real, imag;
} tg_c128;

/* One bit each. The x86-64 levels are those of its psABI. */
typedef enum tg_cpu_feature {
    TG_CPU_X86_64_V2 = 1 << 0,
    TG_CPU_X86_64_V3 = 1 << 1,
    TG_CPU_X86_64_V4 = 1 << 2,
    TG_CPU_AVX_VNNI = 1 << 3,
    TG_CPU_AVX512_VNNI = 1 << 4,
    TG_CPU_AVX512_BF16 = 1 << 5,
    TG_CPU_ARM_DOTPROD = 1 << 6, /* AArch64's sdot and udot */
    TG_CPU_ARM_V7 = 1 << 7,      /* with VFPv3-D16; this and the rest are for 32-bit ARM */
    TG_CPU_ARM_NEON = 1 << 8,
    TG_CPU_ARM_VFPV4 = 1 << 9,
    TG_CPU_ARM_DIVIDE = 1 << 10
} tg_cpu_feature;

/* The features that this CPU has and its operating system has turned on. */
uint64_t tg_cpu_features(void);

/* Models. */

typedef struct tg_context tg_context;

typedef struct tg_tensor_info {
    const char *name;
    int32_t dtype; /* a tg_dtype */
    int32_t rank;
    const int64_t *shape;   /* -1 where an extent depends on the free dimensions */
    const char *shape_text; /* "[batch, 6]" */
} tg_tensor_info;

/* Where a dimension gets its value. A call ignores what it is given for the last two, and when it
 * succeeds, writes them back. */
typedef enum tg_dim_source {
    TG_DIM_GIVEN, /* from the caller */
    TG_DIM_KEPT,  /* from the context: the length of a growing state */
    TG_DIM_FOUND  /* from the data: an extent of an output */
} tg_dim_source;

typedef struct tg_dim_info {
    const char *name;
    int64_t min, max;
    int32_t source; /* a tg_dim_source */
} tg_dim_info;

/* A tensor that the context keeps from one call to the next. */
typedef struct tg_state_info {
    tg_tensor_info tensor; /* named as the input; its shape has the growing axis at its longest */
    const char *output;    /* the name of its next value */
    int32_t axis, dim;     /* the axis that grows, and its place in `dims`; both -1 if none does */
    int64_t offset, bytes; /* where it lies, for the runtime */
} tg_state_info;

/* The code for one CPU. */
typedef struct tg_variant_info {
    const char *cpu;
    uint64_t needs; /* tg_cpu_feature bits */
} tg_variant_info;

/* A compiled model's NAME_info. `dims` below is one value for each free dimension, which is also
 * the layout of NAME_dims; it may be NULL where NAME_run takes none. */
typedef struct tg_model_info {
    int32_t abi_version;
    int32_t n_inputs, n_outputs, n_dims, n_variants;
    const char *name;
    const tg_tensor_info *inputs, *outputs;
    const tg_dim_info *dims;
    const tg_variant_info *variants; /* the most capable first */
    /* NAME_run without types: `tensors` holds the inputs, then the outputs. */
    tg_status (*run)(tg_context *context, int64_t *dims, void *const *tensors);
    /* Checks `dims`, and writes every extent of every input and then output, end to end. */
    tg_status (*shapes)(const int64_t *dims, int64_t *extents);
    /* Checks `dims`, and writes the bytes of workspace and of each thread's scratch. */
    tg_status (*memory)(const int64_t *dims, int32_t variant, int64_t bytes[2]);
    /* Checks `dims`, and writes the elements that each input and then output must have room for.
     * Only where an extent is found in the data is that more than its shape holds. */
    tg_status (*capacities)(const int64_t *dims, int64_t *counts);

    int32_t n_states;
    const tg_state_info *states;
    /* For the runtime. */
    int64_t state_bytes;
    void (*reset)(tg_context *context);
    const void *weights; /* the header of its weights file; NULL if they are linked in */
} tg_model_info;

/* Threads. */

typedef struct tg_pool tg_pool;

/* `threads` counts the caller, so 1 starts no thread; 0 means one per core. */
tg_status tg_pool_create(int threads, tg_pool **pool);
/* Destroy the contexts that use it first. NULL is ignored. */
void tg_pool_destroy(tg_pool *pool);

/* The application's own pool. `run` must call work(job, i) once for each i in [0, count), in any
 * order and on any threads, and return when all have returned. `count` is at most `threads`. */
typedef struct tg_executor {
    int threads;
    void (*run)(void *user, int count, void (*work)(void *job, int i), void *job);
    void *user;
} tg_executor;

/* External weights: the file that --external-weights writes. Any number of contexts may share one
 * handle. Its fields are the runtime's; they show only so that firmware needs no heap for it. */

typedef struct tg_weights {
    const void *file;
    size_t mapped_bytes;
} tg_weights;

#define TG_WEIGHTS_ALIGNMENT 64

/* Maps the file and reads it through once, to check it. `path` is UTF-8 on Windows too. The file
 * must not be rewritten in place until the handle is closed. */
tg_status tg_weights_open(const char *path, tg_weights *weights);
/* The same for a file's bytes in memory or flash, at a multiple of TG_WEIGHTS_ALIGNMENT. They are
 * not copied. */
tg_status tg_weights_from_memory(const void *data, size_t size, tg_weights *weights);
/* Destroy the contexts that use it first. One that failed to open, or is closed, is ignored. */
void tg_weights_close(tg_weights *weights);

/* Contexts. Each holds the memory for one model, and serves one call at a time from any thread. */

/* `allocate` returns NULL on failure. `size` is a multiple of `alignment`. */
typedef struct tg_allocator {
    void *(*allocate)(void *user, size_t size, size_t alignment);
    void (*release)(void *user, void *memory, size_t size);
    void *user;
} tg_allocator;

/* Zero gives each field its default. Set at most one of `threads`, `pool` and `executor`. */
typedef struct tg_context_options {
    int threads;               /* a pool of its own, as for tg_pool_create */
    tg_pool *pool;             /* a pool shared with other contexts */
    tg_executor executor;      /* the application's pool */
    tg_allocator allocator;    /* for all that the context holds, but threads */
    size_t memory_limit;       /* the most bytes of workspace and scratch */
    uint64_t without;          /* tg_cpu_feature bits to leave unused */
    const tg_weights *weights; /* for a model compiled with --external-weights */
} tg_context_options;

/* On failure *context is NULL. */
tg_status tg_context_create(const tg_model_info *model, int threads, tg_context **context);
tg_status tg_context_create_with(const tg_model_info *model, const tg_context_options *options,
                                 tg_context **context);
/* NULL is ignored. */
void tg_context_destroy(tg_context *context);

/* Reserves and touches the memory that a call with `dims` (a NAME_dims, or NULL if NAME_run takes
 * none) needs, so that such a call neither allocates nor faults. */
tg_status tg_context_prepare(tg_context *context, const void *dims);
/* Gives the workspace back; the next call allocates it again. */
tg_status tg_context_trim(tg_context *context);

/* The bytes of workspace and scratch that it holds now. */
size_t tg_context_memory(const tg_context *context);
int tg_context_threads(const tg_context *context);
/* The place in the model's `variants` of the code that it runs. */
int tg_context_variant(const tg_context *context);
/* Which argument, dimension or node made its latest run fail, or "" if there is no more to say than
 * the status does. A call refused with TG_ERROR_MODEL or TG_ERROR_BUSY does not count as a run. The
 * text lives as long as the model. */
const char *tg_context_detail(const tg_context *context);

/* State. `state` is a place in the model's `states`, which its header calls NAME_INPUT_STATE.
 * States whose growing axes have one dimension have one length. These serve a context from
 * NAME_init too, and need no other part of the runtime. */

/* Every state becomes what it was when the context was made. */
tg_status tg_state_reset(tg_context *context);
/* The extent of its growing axis; -1 if it has none, or there is no such state. */
int64_t tg_state_length(const tg_context *context, int state);
/* Its bytes at that length; 0 if there is no such state. */
size_t tg_state_size(const tg_context *context, int state);
/* As a dense, row-major tensor. `size` is the room in `data`. */
tg_status tg_state_read(tg_context *context, int state, void *data, size_t size);
/* From such a tensor, of `size` bytes, which thereby sets the length. */
tg_status tg_state_write(tg_context *context, int state, const void *data, size_t size);
/* Keeps the first `length` entries along the growing axis. */
tg_status tg_state_truncate(tg_context *context, int state, int64_t length);

#ifdef __cplusplus
}
#endif

#endif

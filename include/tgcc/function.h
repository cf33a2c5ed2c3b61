/* Calls a model in this process, and compiles it for each set of shapes that it meets. Valid C99
 * and C++; the macros at the end need C11. Link with -ltgcc.
 *
 *     tg_builder *b = tg_builder_create();
 *     tg_output(b, "y", tg_sum(b, tg_square(b, tg_input(b, "x", TG_F64, "n"))));
 *     tg_function *f = tg_function_build(b, NULL, NULL);
 *     double x[] = {3, 4}, y;
 *     if (TG_CALL(f, TG_VECTOR(x), TG_SCALAR(y)) != TG_OK)
 *         puts(tg_function_error(f));
 *     tg_function_destroy(f);
 */
#ifndef TGCC_FUNCTION_H
#define TGCC_FUNCTION_H

#include <tgcc/compile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Compiled code, found by a model's contents, its options and its shapes. Threads may share one. */
typedef struct tg_cache tg_cache;

typedef struct tg_cache_stats {
    int programs; /* that it holds now */
    int64_t hits, compiles;
} tg_cache_stats;

/* It holds at most `capacity` programs, and drops the one that was asked for longest ago. A dropped
 * program lasts until the functions that use it let go. On failure *cache is NULL. */
tg_status tg_cache_create(int capacity, tg_cache **cache);
tg_cache_stats tg_cache_statistics(tg_cache *cache);
/* Its functions may outlive this call. NULL is ignored. */
void tg_cache_destroy(tg_cache *cache);

/* A model with a context, and so with state of its own. It serves one thread at a time. */
typedef struct tg_function tg_function;

/* The caller's tensor, dense and row-major. An input's data is never written. */
typedef struct tg_array {
    tg_dtype dtype;
    int rank;
    const int64_t *shape;
    void *data;
} tg_array;

/* Neither the model nor the options need outlive the call. Without a cache it has a small one of
 * its own. If this fails, every later call does, with the reason; NULL counts as out of memory. */
tg_function *tg_function_create(const tg_model *m, const tg_compile_options *options,
                                tg_cache *cache);
/* The same for a builder, which it finishes and destroys. */
tg_function *tg_function_build(tg_builder *b, const tg_compile_options *options, tg_cache *cache);
/* NULL is ignored. */
void tg_function_destroy(tg_function *f);
/* Why its latest call failed, or NULL. It lasts until the next call. */
const char *tg_function_error(const tg_function *f);
/* For its context, which by default has one thread. The state is kept. */
tg_status tg_function_configure(tg_function *f, const tg_context_options *options);

/* `arrays` are the inputs and then the outputs, less the states; their dtypes and shapes are
 * checked. The inputs' shapes fix each dimension that the options do not name. An output with an
 * extent that is found in the data needs only room for the most that it can hold. */
tg_status tg_function_call(tg_function *f, int count, const tg_array *arrays);
/* The value of a dimension in the latest call, or -1 if there is none of that name. */
int64_t tg_function_dim(const tg_function *f, const char *name);

/* A state, by the name of its input. Writing a growing one sets its length. */
tg_status tg_function_read(tg_function *f, const char *state, tg_array array);
tg_status tg_function_write(tg_function *f, const char *state, tg_array array);
/* States start again, and cached values are computed again. */
tg_status tg_function_reset(tg_function *f);

#ifdef __cplusplus
}
#elif __STDC_VERSION__ >= 201112L

/* clang-format off */
#define TG_DTYPE_OF(element)                                                                       \
    _Generic((element), _Bool: TG_BOOL, int8_t: TG_I8, int16_t: TG_I16, int32_t: TG_I32,           \
             int64_t: TG_I64, uint8_t: TG_U8, uint16_t: TG_U16, uint32_t: TG_U32,                  \
             uint64_t: TG_U64, float: TG_F32, double: TG_F64, tg_c64: TG_C64, tg_c128: TG_C128)
/* clang-format on */
#define TG_LENGTH(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

/* A tg_array, from a pointer and extents, or from a variable or a C array, whose type says all. */
#define TG_ARRAY(data, ...)                                                                        \
    ((tg_array){TG_DTYPE_OF(*(data)), (int)TG_LENGTH(((int64_t[]){__VA_ARGS__})),                  \
                (const int64_t[]){__VA_ARGS__}, (void *)(data)})
#define TG_SCALAR(x) ((tg_array){TG_DTYPE_OF(x), 0, NULL, (void *)&(x)})
#define TG_VECTOR(v) TG_ARRAY(v, TG_LENGTH(v))
#define TG_MATRIX(m) TG_ARRAY((m)[0], TG_LENGTH(m), TG_LENGTH((m)[0]))

#define TG_CALL(f, ...)                                                                            \
    tg_function_call(f, (int)TG_LENGTH(((tg_array[]){__VA_ARGS__})), (tg_array[]){__VA_ARGS__})

#endif

#endif

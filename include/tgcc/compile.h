/* Loads, checks, saves and compiles models. Valid C99 and C++. Link with -ltgcc.
 *
 *     tg_model *model;
 *     char *error;
 *     if (tg_model_load("net.onnx", &model, &error) != TG_OK ||
 *         tg_compile(model, NULL, "net.o", &error) != TG_OK)
 *         puts(error);
 *     free(error);
 *     tg_model_destroy(model);
 *
 * A bad model, file or option gives TG_ERROR_ARGUMENT. `error` may be NULL. Otherwise *error gets
 * every problem found, one to a line, for the caller to free(); it gets NULL on success, and if
 * there is no memory for the text. Nothing changes a model, so threads may share one. */
#ifndef TGCC_COMPILE_H
#define TGCC_COMPILE_H

#include <tgcc/builder.h>
#include <tgcc/derivatives.h>
#include <tgcc/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Bounds a symbolic dimension, inclusively; min == max fixes it. */
typedef struct tg_dim_range {
    const char *name;
    int64_t min, max;
} tg_dim_range;

/* The value of an input, bound at compile time. `data` is dense and row-major. */
typedef struct tg_binding {
    const char *name;
    tg_dtype dtype;
    int rank;
    const int64_t *shape;
    const void *data;
} tg_binding;

/* Keeps an output in the context, as an input of the next call. A * in both names pairs many. */
typedef struct tg_state_pair {
    const char *output, *input;
} tg_state_pair;

/* The address of a custom operator's function. */
typedef struct tg_custom_binding {
    const char *name;
    tg_custom_function *function;
} tg_custom_binding;

typedef enum tg_precision {
    TG_PRECISION_STANDARD,
    TG_PRECISION_EXACT,  /* the same bits on every target */
    TG_PRECISION_REDUCED /* large products in narrower arithmetic */
} tg_precision;

typedef enum tg_weight_type {
    TG_WEIGHTS_AS_GIVEN,
    TG_WEIGHTS_F16,
    TG_WEIGHTS_BF16,
    TG_WEIGHTS_INT8,
    TG_WEIGHTS_INT4
} tg_weight_type;

/* Zero gives each field its default, and NULL options give them all. Nothing here needs to outlive
 * the call that takes it. */
typedef struct tg_compile_options {
    const char *name;     /* the prefix of every symbol; by default the output's stem */
    const char *target;   /* a triple; by default this machine's */
    const char *cpus;     /* "A,B" or "native"; by default the triple's portable set */
    const char *features; /* "+a,-b" */
    int n_dims;
    const tg_dim_range *dims;
    int n_constants;
    const tg_binding *constants;
    int n_states;
    const tg_state_pair *states;
    const char *grad; /* an output; adds an output grad_NAME for each input or weight in `wrt` */
    int n_wrt;
    const char *const *wrt;
    int n_unfreeze;
    const char *const *unfreeze; /* constants that become inputs; * in a name is any text */
    int n_functions;
    const tg_custom_binding *functions; /* for code compiled in this process */
    tg_precision precision;
    tg_weight_type weights;
    int external_weights; /* not 0: the weights go to a file of their own */
    /* If set, told on the calling thread that `done` of a stage's `total` steps are over. `total`
     * is 0 where they cannot be counted, and a NULL `stage` marks a pause. The texts are for
     * people. */
    void (*progress)(void *user, const char *stage, int done, int total);
    void *progress_user;
} tg_compile_options;

/* From a .json or .onnx file. Weights stay mapped, so their files must not be rewritten in place
 * before tg_model_destroy. On failure *loaded is NULL. */
tg_status tg_model_load(const char *path, tg_model **loaded, char **error);
/* Finds what tg_compile would refuse in the operators, types, shapes and options. */
tg_status tg_model_check(const tg_model *m, const tg_compile_options *options, char **error);
/* To a .json file, with large constants in a .safetensors file of the same stem. */
tg_status tg_model_save(const tg_model *m, const char *path, char **error);

/* The extension picks the product: .o, .obj, .so, .s or .ll, each with a .h of the same stem; or
 * .json; or a picture, .dot or .svg. The files appear whole and together, or not at all.
 * Neither this nor tg_model_save replaces a file that the model was read from. */
tg_status tg_compile(const tg_model *m, const tg_compile_options *options, const char *path,
                     char **error);

/* A model compiled into this process. */
typedef struct tg_jit tg_jit;

/* `cpus` is "native" by default, and `name` must be NULL. The result does not depend on `m`
 * any longer. On failure *jit is NULL. */
tg_status tg_jit_create(const tg_model *m, const tg_compile_options *options, tg_jit **jit,
                        char **error);
/* For tg_context_create; its `run` calls the model. It lasts as long as `jit`. */
const tg_model_info *tg_jit_info(const tg_jit *jit);
/* Destroy its contexts first. NULL is ignored. */
void tg_jit_destroy(tg_jit *jit);

#ifdef __cplusplus
}
#endif

#endif

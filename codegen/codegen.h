/* The way into codegen: targets, files and loaded code. Includes no LLVM header.
 *
 * Errors are recorded in the context, and every result lives until its arena is freed. */
#ifndef CODEGEN_CODEGEN_H
#define CODEGEN_CODEGEN_H

#include "passes/plan.h"

#include <tgcc/runtime.h>

/* From the texts of --target, --cpu ("A,B" or "native") and --features ("+a,-b"). NULL means the
 * default: the host's triple, that triple's portable set of CPUs, and no further features.
 * Returns NULL after an error. */
const ir_target *codegen_target(ir_context *cx, const char *triple, const char *cpus,
                                const char *features);
/* The same without the instructions that exact precision cannot use: 32-bit NEON's, which flush
 * subnormals. */
const ir_target *codegen_exact_target(ir_context *cx, const ir_target *target);
/* "a, b" */
const char *codegen_feature_names(ir_context *cx, ir_arch arch);
/* Whether this process could load its code. */
bool codegen_runs_here(const ir_target *target);

/* `text` made fit to be the prefix of a model's symbols: "3d-net" gives "model_3d_net". A name is
 * valid when this leaves it unchanged. */
const char *codegen_name(ir_context *cx, const char *text);

typedef enum codegen_product {
    CODEGEN_OBJECT,
    CODEGEN_SHARED_LIBRARY, /* carries the runtime; runs the system's cc */
    CODEGEN_ASSEMBLY,
    CODEGEN_LLVM_IR,
    CODEGEN_HEADER,
} codegen_product;

typedef struct codegen_bytes {
    const char *data;
    size_t size;
} codegen_bytes;

/* The file of a program with external weights, written into that many zeroed bytes. */
size_t codegen_weights_size(const program *p);
void codegen_write_weights(const program *p, void *file);

/* The contents of one file. `name` is the prefix of every symbol. `weights` is what
 * codegen_write_weights has written, or NULL if they are not external. */
bool codegen_emit(const program *p, const char *name, codegen_product product, const void *weights,
                  codegen_bytes *out);

/* Loads the program's object into this process, for tg_context_create and tg_model_info.run. The
 * model's dimensions are p->dims. With `probes`, the code reports to
 * codegen_profile around each kernel. Weights that are external, or too large to link, lie in the
 * arena, so that a context needs no handle to them. Returns NULL after an error. */
const tg_model_info *codegen_load(const program *p, bool probes);

/* For a context of a model loaded with probes: the seconds that its calls from now on spend in
 * each of p->plans[tg_context_variant(context)].kernel_steps. The caller may zero them. */
double *codegen_profile(const program *p, tg_context *context);

/* Paths for files of these names, in a private folder that goes with them when the arena is freed.
 */
bool codegen_temporary_files(ir_context *cx, int count, const char *const *names,
                             const char **paths);
/* Runs argv[0], found on the PATH, with its output and errors going to the file `log`. Returns 0
 * or an error number; `status` is as from waitpid. */
int codegen_run_program(const char *const *argv, const char *log, int *status);

#endif

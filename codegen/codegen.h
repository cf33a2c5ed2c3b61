/* The way into codegen: targets, files and loaded code. Includes no LLVM header.
 *
 * Errors are recorded in the context, and every result lives until its arena is freed. */
#ifndef CODEGEN_CODEGEN_H
#define CODEGEN_CODEGEN_H

#include "passes/plan.h"

#include <tgcc/runtime.h>

/* The triples that tgcc knows, ending in NULL. Their CPUs are the rows of ir_cpus. */
extern const char *const codegen_triples[];

/* From the texts of --target, --cpu ("A,B" or "native") and --features ("+a,-b"). NULL means the
 * default: the host's triple, that triple's portable set of CPUs, and no further features.
 * Returns NULL after an error. */
const ir_target *codegen_target(ir_context *cx, const char *triple, const char *cpus,
                                const char *features);
/* Whether it is for this machine's architecture. */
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

/* The contents of one file. `name` is the prefix of every symbol. */
bool codegen_emit(const program *p, const char *name, codegen_product product, codegen_bytes *out);

/* Loads the program's object into this process, for tg_context_create and tg_model_info.run. The
 * model's dimensions are p->dims. With `probes`, the code reports to
 * codegen_profile around each kernel. Returns NULL after an error. */
const tg_model_info *codegen_load(const program *p, bool probes);

/* For a context of a model loaded with probes: the seconds that its calls from now on spend in
 * each of p->plans[tg_context_variant(context)].kernel_steps. The caller may zero them. */
double *codegen_profile(const program *p, tg_context *context);

#endif

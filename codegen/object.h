/* A program through LLVM's back end. */
#ifndef CODEGEN_OBJECT_H
#define CODEGEN_OBJECT_H

#include "codegen/codegen.h"

#include <llvm-c/Types.h>

typedef struct compilation {
    const program *program;
    const char *name;
    codegen_product product;
    bool probes;
    /* At most one: what codegen_write_weights wrote for a file, or for code in this process. */
    const void *weights_file, *own_weights;
} compilation;

/* The object, assembly or IR; for a shared library, the object that goes into one. An object may
 * lie in `storage`. */
bool compile_program(const compilation *c, arena *storage, codegen_bytes *out);
/* The contents of a buffer, which the context takes over. */
codegen_bytes buffer_bytes(ir_context *cx, LLVMMemoryBufferRef buffer);
/* An object and the runtime, as a shared library. */
bool link_shared_library(ir_context *cx, const ir_target *target, codegen_bytes object,
                         codegen_bytes *out);

#endif

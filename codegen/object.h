/* A program through LLVM's back end. */
#ifndef CODEGEN_OBJECT_H
#define CODEGEN_OBJECT_H

#include "codegen/codegen.h"

#include <llvm-c/Types.h>

/* Where the arena holds the object, assembly or IR; store NULL there to take it over. For a shared
 * library it is the object that goes into one. Returns NULL after an error. */
LLVMMemoryBufferRef *compile_program(const program *p, const char *name, codegen_product product,
                                     bool probes);
/* An object and the runtime, as a shared library. */
bool link_shared_library(ir_context *cx, const ir_target *target, codegen_bytes object,
                         codegen_bytes *out);

#endif

/* Triples as people and toolchains spell them. */
#ifndef CODEGEN_TRIPLE_H
#define CODEGEN_TRIPLE_H

#include "ir/target.h"

/* NULL after an error. */
const ir_platform *triple_platform(ir_context *cx, const char *triple);

#endif

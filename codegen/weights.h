/* How a program's weights get into its object. LLVM takes seconds and several copies over large
 * constants, so it is given zeros, and the weights are packed straight into what it writes. */
#ifndef CODEGEN_WEIGHTS_H
#define CODEGEN_WEIGHTS_H

#include "codegen/codegen.h"
#include "codegen/ll.h"

/* Code reaches its data by 32-bit offsets; this leaves 128 MiB for the rest of the program. */
#define MAX_LINKED_WEIGHT_BYTES ((size_t)1920 << 20)

/* Their address. Text has to have them `spelt_out`; an object gets a stand-in. */
ll_value declare_weights(ll *l, const program *p, bool spelt_out);
/* Puts them in place of the stand-in. A larger object, if one is needed, lies in `storage`. */
bool insert_weights(ll *l, const program *p, arena *storage, codegen_bytes *object);

#endif

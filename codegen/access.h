/* The emitter's loads and stores. Lanes that are off touch no memory. */
#ifndef CODEGEN_ACCESS_H
#define CODEGEN_ACCESS_H

#include "codegen/emitter.h"

/* True in the first `lanes_on` lanes. */
ll_value emit_mask(emitter *e);
/* The mask for a term that depends on `slots`, or NULL if all its lanes are on. */
ll_value emit_mask_for(emitter *e, uint64_t slots);

ll_value emit_load(emitter *e, term t);
ll_value emit_store(emitter *e, term t);
void emit_prefetch(emitter *e, term load);
/* The part of an address that the reduce loops do not change. */
void emit_fixed_address(emitter *e, term memory);

/* A power of two of loads that are neighbours in memory, and strided along the lanes. */
void emit_transposed(emitter *e, const term *loads, int count);
/* Up to four stores whose lanes alternate in memory, the first lowest. */
void emit_interleaved(emitter *e, const term *stores, int count);

#endif

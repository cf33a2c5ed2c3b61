/* Calls of the user's own C functions. Each takes the addresses of dense, row-major tensors and of
 * their extents: first the operands, then those results that are not updated operands. */
#ifndef IR_CUSTOM_H
#define IR_CUSTOM_H

#include "ir/builder.h"

/* They are passed on the stack, and each has a bit in ir_call.updated. */
enum { IR_MAX_CUSTOM_TENSORS = 32 };

/* The type of tg_custom_function. It returns 0 unless it fails. */
typedef int (*ir_function)(void *const *tensors, const int64_t *const *shapes);

/* `results` takes one for each bit of `updated`, and then one for each of `types`. */
void ir_custom(ir_builder *b, const char *function, int n_operands, const ir_value *operands,
               unsigned updated, int n_types, const ir_type *types, ir_value *results);

/* How many operands it updates, and how many tensors its function takes. */
int ir_updated_count(const ir_node *call);
int ir_tensors_passed(const ir_node *call);
/* The place of a result among those tensors. */
int ir_place_of_result(const ir_node *call, int result);

/* Gives the interpreter and the JIT something to call. */
void ir_provide_function(ir_context *cx, const char *name, ir_function function);
/* NULL, with an error recorded, if none was provided. */
ir_function ir_find_function(ir_context *cx, const ir_node *call);

#endif

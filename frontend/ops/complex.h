/* Complex values, which exist only while a model is expanded. One is a pair of real values of one
 * type, and travels as an ir_value of dtype c64 or c128 that no builder may see. The words in
 * formula.h take either kind, so an expansion that keeps to them serves both; only an operand
 * marked ~ in its row can be complex.
 *
 * In memory a complex tensor is interleaved: a real one with a last axis of two parts. */
#ifndef FRONTEND_OPS_COMPLEX_H
#define FRONTEND_OPS_COMPLEX_H

#include "ir/builder.h"

/* False for NULL. */
bool is_complex(ir_value x);
/* The parts broadcast together. Like the builder, these give poison after an error. */
ir_value complex_of(ir_builder *b, ir_value real, ir_value imaginary);
/* A real value is its own real part, and has zeros for the other. */
ir_value real_part(ir_value x);
ir_value imaginary_part(ir_builder *b, ir_value x);

/* A real value stays as it is. */
ir_value interleave(ir_builder *b, ir_value x);
ir_value deinterleave(ir_builder *b, ir_value parts);
/* Whether x came from deinterleave, and so costs nothing to interleave. */
bool is_interleaved(ir_value x);

/* ir_input and ir_constant for any dtype. */
ir_value any_input(ir_builder *b, const char *name, const ir_type *type);
ir_value any_constant(ir_builder *b, const ir_tensor *t);

/* For what takes only real values: the list with each complex value as its two parts. */
typedef LIST(ir_value) part_list;
part_list split_parts(ir_builder *b, int count, const ir_value *values);
/* The reverse, which makes `count` values that are complex where `kinds` are. */
void join_parts(ir_builder *b, int count, const ir_value *kinds, const ir_value *parts,
                ir_value *values);

#endif

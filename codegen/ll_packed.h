/* Arithmetic on small integers that share a word. */
#ifndef CODEGEN_LL_PACKED_H
#define CODEGEN_LL_PACKED_H

#include "codegen/ll.h"

/* A primitive on i32 words; see ir_works_on_fields. */
ll_value ll_on_fields(ll *l, ir_op op, ll_value x, ll_value y);
/* total + op(x, y), where ir_multiplies_fields(op). Scalars among vectors are splat. */
ll_value ll_add_field_products(ll *l, ir_op op, ll_value total, ll_value x, ll_value y);

#endif

/* Element types and tensor types. */
#ifndef IR_TYPE_H
#define IR_TYPE_H

#include "ir/dim.h"
#include "ir/limits.h"

/* The order is that of tg_dtype in <tgcc/runtime.h>. A bool is one byte; any but 0 is true. */
typedef enum ir_dtype {
    IR_BOOL,
    IR_I8,
    IR_I16,
    IR_I32,
    IR_I64,
    IR_U8,
    IR_U16,
    IR_U32,
    IR_U64,
    IR_F16,
    IR_BF16,
    IR_F32,
    IR_F64,
    IR_DTYPE_COUNT, /* of those that primitives have */
    /* Only models, their data and ports have these. In a graph each is two floats. */
    IR_C64 = IR_DTYPE_COUNT,
    IR_C128,
    IR_PORT_DTYPE_COUNT
} ir_dtype;

typedef enum ir_dtype_kind {
    IR_KIND_BOOL,
    IR_KIND_SIGNED,
    IR_KIND_UNSIGNED,
    IR_KIND_FLOAT,
    IR_KIND_COMPLEX
} ir_dtype_kind;

typedef struct ir_dtype_row {
    const char *name; /* as in JSON models: "f32" */
    int size;         /* bytes */
    ir_dtype_kind kind;
} ir_dtype_row;

extern const ir_dtype_row ir_dtypes[IR_PORT_DTYPE_COUNT];

bool ir_is_float(ir_dtype dtype);
bool ir_is_integer(ir_dtype dtype); /* not bool */
bool ir_is_signed(ir_dtype dtype);  /* of the integers */
/* f16 and bf16 are stored and converted; arithmetic on them happens in f32. */
bool ir_is_half(ir_dtype dtype);
bool ir_is_complex(ir_dtype dtype);
/* That of a complex number's parts. Any other dtype is its own. */
ir_dtype ir_part_dtype(ir_dtype dtype);

typedef struct ir_shape {
    int rank;
    dim at[IR_MAX_RANK];
} ir_shape;

typedef struct ir_type {
    ir_dtype dtype;
    ir_shape shape;
} ir_type;

dim ir_shape_count(ir_context *cx, const ir_shape *shape);
bool ir_shape_is_static(const ir_shape *shape); /* every extent is a constant */
bool ir_shape_is_unit(const ir_shape *shape);   /* every extent is 1 */
bool ir_shape_is_empty(const ir_shape *shape);  /* some extent is the constant 0 */
/* The latest moment of its extents, and the dim_bound of each. */
int ir_shape_moment(const ir_shape *shape);
ir_shape ir_shape_bound(const ir_shape *shape, int moment);
bool ir_shape_equal(const ir_shape *a, const ir_shape *b);
bool ir_type_equal(const ir_type *a, const ir_type *b);
/* The complex type whose parts lie along the last axis of this one. */
ir_type ir_type_of_pairs(const ir_type *parts);
const char *ir_shape_text(ir_context *cx, const ir_shape *shape); /* "[batch, 6]" */
const char *ir_type_text(ir_context *cx, const ir_type *type);    /* "f32[batch, 6]" */

#endif

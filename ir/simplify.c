/* Rewrites that look only at a node and its operands' nodes. None changes a bit of any result, NaN
 * payloads aside. */
#include "ir/emit.h"
#include "ir/scalar.h"

#include <string.h>

/* The one element that x repeats, or NULL. */
static ir_value repeated(ir_value x)
{
    ir_value small = ir_inside(x, IR_BROADCAST);
    small = small ? small : x;
    return ir_shape_is_unit(&small->type.shape) ? small : NULL;
}

/* Whether every element of x is known to have the same bits. */
static bool is_uniform(ir_value x, ir_bits *bits)
{
    ir_value small = ir_inside(x, IR_BROADCAST);
    const ir_node *node = (small ? small : x)->node;
    const ir_tensor *t = &node->attrs.tensor;
    int64_t count = node->op == IR_CONST ? ir_tensor_count(t) : 0;
    if (count == 0 || count > IR_SMALL_ELEMENTS)
        return false;
    *bits = ir_tensor_get(t, 0);
    for (int64_t i = 1; i < count; i++)
        if (ir_tensor_get(t, i) != *bits)
            return false;
    return true;
}

static bool is_all(ir_value x, ir_bits wanted)
{
    ir_bits bits;
    return is_uniform(x, &bits) && bits == wanted;
}

/* x op y, where y may be the op's identity, or absorb x. */
static ir_value right_identity(ir_op op, ir_value x, ir_value y)
{
    ir_dtype dtype = x->type.dtype;
    ir_bits one = ir_bits_from_int(dtype, 1), ones = ir_bits_from_int(dtype, -1);
    switch (op) {
    case IR_ADD: return is_all(y, ir_bits_from_double(dtype, -0.0)) ? x : NULL; /* -0 + 0 is 0 */
    case IR_SUB:
    case IR_XOR:
    case IR_SHL:
    case IR_SHR: return is_all(y, 0) ? x : NULL;
    case IR_MUL: return is_all(y, one) ? x : !ir_is_float(dtype) && is_all(y, 0) ? y : NULL;
    case IR_DIV: return is_all(y, one) ? x : NULL;
    case IR_AND: return x == y || is_all(y, ones) ? x : is_all(y, 0) ? y : NULL;
    case IR_OR: return x == y || is_all(y, 0) ? x : is_all(y, ones) ? y : NULL;
    case IR_MAX:
    case IR_MIN: return x == y || is_all(y, ir_identity(op, dtype)) ? x : NULL;
    default: return NULL;
    }
}

static ir_value apply_algebra(ir_builder *b, const ir_node *draft)
{
    const ir_value *x = draft->operands;
    ir_dtype dtype = draft->results->type.dtype;
    ir_value found;
    ir_bits condition;
    switch (draft->op) {
    case IR_NEG:
    case IR_NOT: return ir_inside(x[0], draft->op);
    case IR_CONVERT: return x[0]->type.dtype == dtype ? x[0] : NULL;
    case IR_BITCAST:
        found = ir_inside(x[0], IR_BITCAST);
        return x[0]->type.dtype == dtype ? x[0] : found ? ir_bitcast(b, found, dtype) : NULL;
    case IR_SELECT:
        return is_uniform(x[0], &condition) ? x[condition ? 1 : 2] : x[1] == x[2] ? x[1] : NULL;
    case IR_ADD:
    case IR_MUL:
    case IR_MAX:
    case IR_MIN:
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        found = right_identity(draft->op, x[0], x[1]);
        return found ? found : right_identity(draft->op, x[1], x[0]);
    default: return draft->n_operands == 2 ? right_identity(draft->op, x[0], x[1]) : NULL;
    }
}

static ir_value emit_like(ir_builder *b, const ir_node *draft, const ir_value *operands)
{
    ir_type type = {.dtype = draft->results->type.dtype};
    return ir_emit(b, draft->op, draft->n_operands, operands, NULL, &type);
}

/* f(broadcast(x), broadcast(y)) = broadcast(f(x, y)) */
static ir_value sink_broadcasts(ir_builder *b, const ir_node *draft)
{
    const ir_shape *shape = &draft->results->type.shape;
    ir_shape least = {0};
    ir_value small[IR_MAX_ARITY];
    for (int i = 0; i < draft->n_operands; i++) {
        small[i] = ir_inside(draft->operands[i], IR_BROADCAST);
        if (!small[i] || !ir_broadcast_shapes(b, &least, &small[i]->type.shape, &least))
            return NULL;
    }
    if (ir_shape_equal(&least, shape))
        return NULL;
    for (int i = 0; i < draft->n_operands; i++)
        small[i] = ir_broadcast(b, small[i], &least);
    return ir_broadcast(b, emit_like(b, draft, small), shape);
}

/* Whether two nodes of one result shape rearrange their operands alike. */
static bool same_view(const ir_node *x, const ir_node *y)
{
    const ir_shape *from = &x->operands[0]->type.shape;
    return x->op == y->op && ir_shape_equal(from, &y->operands[0]->type.shape) &&
           (x->op == IR_RESHAPE ||
            memcmp(x->attrs.perm, y->attrs.perm, sizeof(int) * (size_t)from->rank) == 0);
}

/* f(view(x), view(y), scalar) = view(f(x, y, scalar)), which puts f next to what made x. */
static ir_value sink_view(ir_builder *b, const ir_node *draft)
{
    const ir_shape *shape = &draft->results->type.shape;
    const ir_node *view = NULL;
    for (int i = 0; i < draft->n_operands; i++) {
        const ir_node *node = draft->operands[i]->node;
        if (repeated(draft->operands[i]))
            continue;
        if ((node->op != IR_RESHAPE && node->op != IR_TRANSPOSE) ||
            (view && !same_view(view, node)))
            return NULL;
        view = node;
    }
    if (!view)
        return NULL;
    ir_value inner[IR_MAX_ARITY];
    for (int i = 0; i < draft->n_operands; i++) {
        ir_value x = draft->operands[i], one = repeated(x);
        inner[i] = one ? ir_broadcast(b, ir_reshape(b, one, &(ir_shape){0}),
                                      &view->operands[0]->type.shape)
                       : x->node->operands[0];
    }
    ir_value y = emit_like(b, draft, inner);
    return view->op == IR_RESHAPE ? ir_reshape(b, y, shape) : ir_transpose(b, y, view->attrs.perm);
}

static ir_value simplify_elementwise(ir_builder *b, const ir_node *draft)
{
    ir_value x = apply_algebra(b, draft);
    x = x ? x : sink_broadcasts(b, draft);
    return x ? x : sink_view(b, draft);
}

static ir_value simplify_pad(ir_builder *b, const ir_node *draft)
{
    ir_value x = draft->operands[0], fill = draft->operands[1];
    const ir_type *type = &draft->results->type;
    if (ir_type_equal(&x->type, type))
        return x;
    if (ir_shape_is_empty(&x->type.shape))
        return ir_broadcast(b, fill, &type->shape);
    if (!ir_inside(x, IR_PAD) || x->node->operands[1] != fill)
        return NULL;
    ir_attrs both = draft->attrs;
    for (int i = 0; i < type->shape.rank; i++)
        both.before[i] = dim_add(both.before[i], x->node->attrs.before[i]);
    return ir_emit(b, IR_PAD, 2, x->node->operands, &both, type);
}

static ir_value simplify_concat(ir_builder *b, const ir_node *draft)
{
    ir_value *parts = NEW_ARRAY(&b->cx->arena, ir_value, draft->n_operands);
    int count = 0;
    for (int i = 0; i < draft->n_operands; i++)
        if (!dim_is(draft->operands[i]->type.shape.at[draft->attrs.axis], 0))
            parts[count++] = draft->operands[i];
    if (count <= 1)
        return count ? parts[0] : draft->operands[0];
    return count < draft->n_operands ? ir_concat(b, count, parts, draft->attrs.axis) : NULL;
}

/* Where a single index points, if it is known and may be in range. */
static dim position_of(ir_builder *b, ir_value index, dim extent)
{
    const dim *known = ir_known_dims(b, index);
    if (!known || (known[0]->lo < 0 && known[0]->hi >= 0) || known[0]->hi >= IR_MAX_TENSOR_BYTES ||
        known[0]->lo <= -IR_MAX_TENSOR_BYTES)
        return NULL;
    dim position = known[0]->lo < 0 ? dim_add(known[0], extent) : known[0];
    return position->hi < 0 || dim_proves_le(extent, position) ? NULL : position;
}

/* x[i] = reshape(x[i : i + 1]) */
static ir_value gather_as_slice(ir_builder *b, const ir_node *draft)
{
    ir_value x = draft->operands[0];
    const ir_shape *shape = &x->type.shape;
    int count = draft->n_operands - 1;
    dim position[IR_MAX_RANK];
    if (!ir_shape_is_unit(&draft->operands[1]->type.shape))
        return NULL;
    for (int i = 0; i < count; i++)
        if (!(position[i] = position_of(b, draft->operands[i + 1], shape->at[i])))
            return NULL;
    for (int i = 0; i < count; i++) {
        dim next = dim_addi(position[i], 1), one = dim_const(b->cx, 1);
        const char *message = arena_printf(&b->cx->arena, "an index is outside axis %d of shape %s",
                                           i, ir_shape_text(b->cx, shape));
        ir_require_le(b, one, next, "%s", message);
        ir_require_le(b, next, shape->at[i], "%s", message);
        x = ir_slice_axis(b, x, i, position[i], 1, one);
    }
    return ir_reshape(b, x, &draft->results->type.shape);
}

static ir_value simplify_reduce(const ir_node *draft)
{
    ir_value x = draft->operands[0];
    /* A sum of floats starts from 0, so that of -0 alone is 0. */
    if (draft->attrs.axes && draft->attrs.combine == IR_ADD && ir_is_float(x->type.dtype))
        return NULL;
    return ir_type_equal(&x->type, &draft->results->type) ? x : NULL;
}

ir_value ir_simplify(ir_builder *b, const ir_node *draft)
{
    const ir_type *type = &draft->results->type;
    if (draft->op != IR_CONST && ir_shape_is_empty(&type->shape) &&
        ir_shape_is_static(&type->shape)) {
        ir_tensor nothing = ir_tensor_of_type(type);
        nothing.data = NEW(&b->cx->arena, ir_bits);
        return ir_constant(b, &nothing);
    }
    if (ir_ops[draft->op].class == IR_CLASS_ELEMENTWISE)
        return simplify_elementwise(b, draft);
    if (ir_ops[draft->op].class == IR_CLASS_VIEW)
        return ir_simplify_view(b, draft);
    switch (draft->op) {
    case IR_PAD: return simplify_pad(b, draft);
    case IR_CONCAT: return simplify_concat(b, draft);
    case IR_GATHER: return gather_as_slice(b, draft);
    case IR_SCATTER:
        return ir_shape_is_empty(&draft->operands[2]->type.shape) ? draft->operands[0] : NULL;
    case IR_REDUCE: return simplify_reduce(draft);
    default: return NULL;
    }
}

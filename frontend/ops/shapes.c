/* Operators that make tensors from nothing, read shapes, or rearrange whole tensors. */
#include "frontend/ops/formula.h"

#include <math.h>
#include <string.h>

static ir_value identity(op_call *c)
{
    return c->in[0];
}

static ir_value constant(op_call *c)
{
    op_require(c, c->attrs.count == 1, "exactly one attribute must give the value");
    const model_attr *attr = &c->attrs.at[0];
    if (strstr(attr->name, "float"))
        return op_attr_value(c, attr, IR_F32);
    return op_attr_value(c, attr, strstr(attr->name, "int") ? IR_I64 : op_attr_dtype(attr));
}

/* JSON cannot tell 1.0 from 1, so a bare number is an f32, like the default. */
static ir_value constant_of_shape(op_call *c)
{
    const model_attr *attr = op_attr(c, "value");
    ir_value fill = attr ? op_attr_value(c, attr, IR_F32) : ir_scalar(c->b, IR_F32, 0);
    op_require(c, dim_is(element_count(c, fill), 1), "attribute 'value' must have one element");
    return broadcast(c, reshape(c, fill, (ir_shape){0}), op_known_shape(c, 0));
}

static ir_value eye_like(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, 2);
    ir_value offset =
        sub(c, op_positions(c, extent(x, 1), 1, 2), op_positions(c, extent(x, 0), 0, 2));
    ir_value on_diagonal = with(c, IR_EQ, offset, (double)op_int(c, "k", 0));
    return convert(c, on_diagonal, op_any_dtype(c, "dtype", dtype(x)));
}

static dim range_length(op_call *c)
{
    if (ir_is_float(dtype(c->in[0]))) {
        double span = op_known_floats(c, 1).at[0] - op_known_floats(c, 0).at[0];
        double length = ceil(span / op_known_floats(c, 2).at[0]);
        op_require(c, isfinite(length) && length < 0x1p62, "the range has no end; check 'delta'");
        return fixed(c, length > 0 ? (int64_t)length : 0);
    }
    dim span = dim_sub(op_known_dim(c, 1), op_known_dim(c, 0));
    int64_t delta = op_fixed(c, op_known_dim(c, 2));
    op_require(c, delta != 0, "the range has no end; check 'delta'");
    int sign = delta < 0 ? -1 : 1;
    return dim_max(dim_ceil_div(dim_muli(span, sign), dim_muli(fixed(c, delta), sign)),
                   fixed(c, 0));
}

static ir_value range(op_call *c)
{
    ir_value start = op_scalar(c, 0), delta = op_scalar(c, 2);
    op_scalar(c, 1);
    ir_value steps = convert(c, op_positions(c, range_length(c), 0, 1), dtype(start));
    return add(c, mul(c, steps, delta), start);
}

enum { HANN, HAMMING, BLACKMAN };
enum { LONGEST_STORED_WINDOW = 1 << 16 };

/* a - b cos(t) + c cos(2t), over one turn of t. */
static ir_value cosine_window(op_call *c)
{
    double hamming = c->opset < 29 ? 25.0 / 46 : 0.54;
    const double terms[][3] = {
        [HANN] = {0.5, 0.5, 0},
        [HAMMING] = {op_float(c, "alpha", hamming), op_float(c, "beta", 1 - hamming), 0},
        [BLACKMAN] = {0.42, 0.5, 0.08},
    };
    const double *k = terms[c->variant];
    dim n = op_known_dim(c, 0);
    ir_value turn = op_dim_value(c, dim_addi(n, op_flag(c, "periodic", true) - 1), IR_F64);
    ir_value t = divide(c, scaled(c, convert(c, op_positions(c, n, 0, 1), IR_F64), 2 * M_PI), turn);
    ir_value y = with(c, IR_ADD, scaled(c, unary(c, IR_COS, t), -k[1]), k[0]);
    y = add(c, y, scaled(c, unary(c, IR_COS, scaled(c, t, 2)), k[2]));
    y = convert(c, y, op_dtype(c, "output_datatype", IR_F32));
    return n->hi <= LONGEST_STORED_WINDOW ? op_stored(c, y) : y;
}

static int clamped_axis(int64_t axis, int rank)
{
    return (int)(axis < 0 ? MAX(axis + rank, 0) : MIN(axis, rank));
}

static ir_value shape_of(op_call *c)
{
    ir_value x = c->in[0];
    int start = clamped_axis(op_int(c, "start", 0), rank(x));
    int end = clamped_axis(op_int(c, "end", rank(x)), rank(x));
    ir_type type = {IR_I64, SHAPE(fixed(c, MAX(end - start, 0)))};
    return ir_dims(c->b, &type, x->type.shape.at + start);
}

static ir_value size_of(op_call *c)
{
    return op_dim_value(c, element_count(c, c->in[0]), IR_I64);
}

/* A symbolic extent is taken as it is, even where it may be 0. */
static ir_value reshape_to(op_call *c)
{
    ir_value x = c->in[0];
    dim_list wanted = op_known_dims(c, 1);
    ir_shape shape = {0};
    int open = -1;
    for (int axis = 0; axis < wanted.count; axis++) {
        dim n = wanted.at[axis];
        if (dim_is(n, -1) && open < 0) {
            open = axis;
            n = fixed(c, 1);
        } else if (dim_is(n, 0) && !op_flag(c, "allowzero", false)) {
            n = extent(x, op_axis(c, axis, rank(x)));
        }
        op_require(c, !dim_is(n, -1), "'shape' has -1 twice; write one of them out");
        require_le(c, fixed(c, 0), n, "no extent may be negative, bar one -1");
        op_insert_extent(c, &shape, axis, n);
    }
    if (open >= 0) {
        dim count = element_count(c, x), rest = ir_shape_count(c->cx, &shape);
        op_require(c, !dim_is(rest, 0),
                   "beside an extent of 0, -1 could be anything; write it out");
        dim exact = dim_exact_div(count, rest);
        shape.at[open] = exact ? exact : dim_div(count, rest);
    }
    return reshape(c, x, shape);
}

static ir_value flatten(op_call *c)
{
    ir_value x = c->in[0];
    int64_t given = op_int(c, "axis", 1);
    unsigned inner = axes_from(x, given == rank(x) ? rank(x) : op_axis(c, given, rank(x)));
    return reshape(c, x, SHAPE(op_count(c, x, ~inner), op_count(c, x, inner)));
}

static ir_value squeeze(op_call *c)
{
    ir_value x = c->in[0];
    unsigned axes = op_axis_set(c, op_known_ints(c, 1), rank(x));
    for (int axis = 0; axis < rank(x) && !c->in[1]; axis++)
        if (extent(x, axis)->lo <= 1 && op_fixed(c, extent(x, axis)) == 1)
            axes |= 1U << axis;
    return op_squeeze(c, x, axes);
}

static ir_value unsqueeze(op_call *c)
{
    ir_shape shape = c->in[0]->type.shape;
    int_list listed = op_known_ints(c, 1);
    unsigned axes = op_axis_set(c, listed, shape.rank + listed.count);
    for (int axis = 0; axis < IR_MAX_RANK; axis++)
        if (has_axis(axes, axis))
            op_insert_extent(c, &shape, axis, fixed(c, 1));
    return reshape(c, c->in[0], shape);
}

static ir_value transpose(op_call *c)
{
    ir_value x = c->in[0];
    int_list given = op_ints(c, "perm"), axes = op_axis_list(c, given, rank(x));
    op_require(c, axes.count == rank(x), "'perm' has %d axes, but the operand has %d", axes.count,
               rank(x));
    int perm[IR_MAX_RANK] = {0};
    for (int i = 0; i < rank(x); i++)
        perm[i] = given.count ? (int)axes.at[i] : rank(x) - 1 - i;
    return op_transpose(c, x, perm);
}

static ir_value expand(op_call *c)
{
    ir_shape wanted = op_known_shape(c, 1), shape;
    if (!ir_broadcast_shapes(c->b, &c->in[0]->type.shape, &wanted, &shape))
        op_abandon(c);
    return broadcast(c, c->in[0], shape);
}

static ir_value tile(op_call *c)
{
    ir_value x = c->in[0];
    ir_shape repeats = op_known_shape(c, 1), spaced = {0}, grown = {0}, merged = x->type.shape;
    op_require(c, repeats.rank == rank(x), "'repeats' has %d elements, but the operand has %d axes",
               repeats.rank, rank(x));
    for (int axis = 0; axis < rank(x); axis++) {
        if (!dim_is(repeats.at[axis], 1)) {
            op_insert_extent(c, &spaced, spaced.rank, fixed(c, 1));
            op_insert_extent(c, &grown, grown.rank, repeats.at[axis]);
        }
        op_insert_extent(c, &spaced, spaced.rank, extent(x, axis));
        op_insert_extent(c, &grown, grown.rank, extent(x, axis));
        merged.at[axis] = dim_mul(extent(x, axis), repeats.at[axis]);
    }
    return reshape(c, broadcast(c, reshape(c, x, spaced), grown), merged);
}

static ir_value depth_to_space(op_call *c)
{
    ir_value x = op_ranked(c, 0, 4, 4);
    dim block = fixed(c, op_positive(c, "blocksize", 1));
    if (OP_CHOICE(c, "mode", "DCR", "CRD") == 0)
        x = op_move_axis(c, op_split_axis(c, x, 1, dim_mul(block, block)), 1, 2);
    else
        x = op_split_axis(c, x, 1, dim_div(extent(x, 1), dim_mul(block, block)));
    require_eq(c, extent(x, 2), dim_mul(block, block), "the channels must fill whole blocks");
    x = op_transpose(c, op_split_axis(c, x, 2, block), (int[]){0, 1, 4, 2, 5, 3});
    return op_merge_axes(c, op_merge_axes(c, x, 4, 2), 2, 2);
}

static ir_value space_to_depth(op_call *c)
{
    static const int perms[][6] = {{0, 3, 5, 1, 2, 4}, {0, 1, 3, 5, 2, 4}};
    ir_value x = op_ranked(c, 0, 4, 4);
    dim block = fixed(c, op_positive(c, "blocksize", 1));
    x = reshape(c, x,
                SHAPE(extent(x, 0), extent(x, 1), dim_div(extent(x, 2), block), block,
                      dim_div(extent(x, 3), block), block));
    x = op_transpose(c, x, perms[OP_CHOICE(c, "mode", "DCR", "CRD")]);
    return op_merge_axes(c, x, 1, 3);
}

static const op_row rows[] = {
    {"BlackmanWindow", "size#", "output_datatype periodic", 1, AS_GIVEN, cosine_window, BLACKMAN},
    {"Constant", "", "value value_float value_floats value_int value_ints", 1, AS_GIVEN, constant,
     0},
    {"ConstantOfShape", "input#", "value", 1, AS_GIVEN, constant_of_shape, 0},
    {"DepthToSpace", "input~", "blocksize! mode", 1, AS_GIVEN, depth_to_space, 0},
    {"Expand", "input~ shape#", "", 1, AS_GIVEN, expand, 0},
    {"EyeLike", "input~", "dtype k", 1, AS_GIVEN, eye_like, 0},
    {"Flatten", "input~", "axis", 1, AS_GIVEN, flatten, 0},
    {"HammingWindow", "size#", "alpha beta output_datatype periodic", 1, AS_GIVEN, cosine_window,
     HAMMING},
    {"HannWindow", "size#", "output_datatype periodic", 1, AS_GIVEN, cosine_window, HANN},
    {"Identity", "input@", "", 1, AS_GIVEN, identity, 0},
    {"Range", "start limit delta", "stash_type", 1, NUMBERS, range, 0},
    {"Reshape", "data~ shape#", "allowzero", 1, AS_GIVEN, reshape_to, 0},
    {"Shape", "data~", "start end", 1, AS_GIVEN, shape_of, 0},
    {"Size", "data~", "", 1, AS_GIVEN, size_of, 0},
    {"SpaceToDepth", "input~", "blocksize! mode", 1, AS_GIVEN, space_to_depth, 0},
    {"Squeeze", "data~ axes?#", "", 1, AS_GIVEN, squeeze, 0},
    {"Tile", "input~ repeats#", "", 1, AS_GIVEN, tile, 0},
    {"Transpose", "data~", "perm", 1, AS_GIVEN, transpose, 0},
    {"Unsqueeze", "data~ axes#", "", 1, AS_GIVEN, unsqueeze, 0},
};

OP_FAMILY(op_shapes, "Constants and shapes");

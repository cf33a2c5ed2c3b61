/* Resize and Upsample, one axis at a time. Positions and weights are small formulas of the output
 * index, which fold into tables when the extents are fixed. */
#include "frontend/ops/sampling.h"

#include <math.h>

enum { ROI = 1, SCALES, SIZES }; /* operands */
enum { STRETCH, NOT_LARGER, NOT_SMALLER };
enum { ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL, FLOOR, CEIL };
/* A symbolic extent can be scaled by a multiple of 1 / this. */
enum { FINEST_SCALE = 1024 };

typedef enum transform {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL_FOR_NN,
    TF_CROP_AND_RESIZE,
} transform;

typedef struct resizing {
    interpolation mode;
    transform transform;
    int rounding;
    int axis;
    dim from, to;
    double scale; /* 0 where it is exactly to / from */
    double roi_start, roi_end;
} resizing;

/* For each output index, where it falls in the input. */
static ir_value source_positions(op_call *c, const resizing *r)
{
    /* Rounding shows the last bit of a scale, and exporters chose theirs in f32. */
    ir_dtype real = r->mode == NEAREST && r->scale ? IR_F32 : IR_F64;
    ir_value i = convert(c, op_positions(c, r->to, 0, 1), real);
    ir_value from = op_dim_value(c, r->from, real), to = op_dim_value(c, r->to, real);
    ir_value over = r->scale ? like(c, i, 1) : from, under = r->scale ? like(c, i, r->scale) : to;
    ir_value centre = divide(c, mul(c, with(c, IR_ADD, i, 0.5), over), under);
    ir_value half_pixel = with(c, IR_SUB, centre, 0.5), single = with(c, IR_EQ, to, 1);
    ir_value last = with(c, IR_SUB, from, 1), gaps = with(c, IR_MAX, with(c, IR_SUB, to, 1), 1);
    ir_value corners = divide(c, mul(c, i, last), gaps);
    switch (r->transform) {
    case HALF_PIXEL: return half_pixel;
    case HALF_PIXEL_SYMMETRIC:
        return add(c, half_pixel, scaled(c, sub(c, from, divide(c, mul(c, to, over), under)), 0.5));
    case PYTORCH_HALF_PIXEL: return where(c, single, like(c, i, 0), half_pixel);
    case ALIGN_CORNERS: return corners;
    case ASYMMETRIC: return divide(c, mul(c, i, over), under);
    case TF_HALF_PIXEL_FOR_NN: return centre;
    default:
        corners = where(c, single, scaled(c, last, 0.5), corners);
        return add(c, scaled(c, corners, r->roi_end - r->roi_start), scaled(c, last, r->roi_start));
    }
}

static ir_value read_at(op_call *c, ir_value x, const resizing *r, ir_value positions)
{
    ir_value i = with(c, IR_MAX, convert(c, positions, IR_I64), 0);
    return op_take(c, x, r->axis,
                   binary(c, IR_MIN, i, op_dim_value(c, dim_addi(r->from, -1), IR_I64)));
}

static ir_value nearest(op_call *c, ir_value x, const resizing *r, ir_value at)
{
    bool up = r->rounding == ROUND_PREFER_FLOOR || r->rounding == CEIL;
    if (r->rounding == ROUND_PREFER_FLOOR || r->rounding == ROUND_PREFER_CEIL)
        at = with(c, IR_ADD, at, up ? -0.5 : 0.5);
    return read_at(c, x, r, unary(c, up ? IR_CEIL : IR_FLOOR, at));
}

/* How much of its width the filter keeps: antialiasing widens it as the picture shrinks. */
static double sharpness(op_call *c, const resizing *r)
{
    if (!op_flag(c, "antialias", false))
        return 1;
    double scale = r->scale ? r->scale : (double)op_fixed(c, r->to) / (double)op_fixed(c, r->from);
    return scale > 0 && scale < 1 ? scale : 1;
}

static ir_value interpolate(op_call *c, ir_value x, const resizing *r, ir_value at)
{
    double sharp = sharpness(c, r), reach = ceil(r->mode / sharp);
    op_require(c, 2 * reach <= OP_MAX_UNROLL, "the filter has too many taps; resize in two steps");
    int n_taps = 2 * (int)reach;
    ir_value offsets = convert(c, op_positions(c, fixed(c, n_taps), 0, 2), dtype(at));
    ir_value taps = add(c, unary(c, IR_FLOOR, at), with(c, IR_ADD, offsets, 1 - reach));
    ir_value distance = scaled(c, sub(c, taps, at), sharp);
    ir_value weights = op_filter(c, r->mode, distance, op_float(c, "cubic_coeff_a", -0.75));
    bool exclude = op_flag(c, "exclude_outside", false);
    if (exclude)
        weights = where(c, op_is_inside(c, taps, r->from), weights, like(c, weights, 0));
    if (exclude || sharp < 1)
        weights = divide(c, weights, reduce(c, IR_ADD, weights, 1U));

    ir_value y = NULL;
    for (int t = 0; t < n_taps; t++) {
        ir_value weight =
            op_along(c, convert(c, op_pick(c, weights, 0, t), dtype(x)), r->axis, rank(x));
        ir_value term = mul(c, read_at(c, x, r, op_pick(c, taps, 0, t)), weight);
        y = add_term(c, y, term);
    }
    return y;
}

/* The whole number of times that each element is simply repeated, or NULL. */
static dim repeats(const resizing *r)
{
    dim factor = dim_is(r->from, 0) ? NULL : dim_exact_div(r->to, r->from);
    if (!factor || !dim_is_const(factor) || (r->scale && r->scale != (double)factor->constant))
        return NULL;
    if (r->transform == TF_CROP_AND_RESIZE)
        return dim_is(factor, 1) && r->roi_start == 0 && r->roi_end == 1 ? factor : NULL;
    bool floors = r->rounding == FLOOR &&
                  (r->transform == ASYMMETRIC || r->transform == TF_HALF_PIXEL_FOR_NN);
    bool rounds = r->rounding <= ROUND_PREFER_CEIL && r->transform <= PYTORCH_HALF_PIXEL;
    return dim_is(factor, 1) || (r->mode == NEAREST && (floors || rounds)) ? factor : NULL;
}

/* A picture of few channels is filtered along its rows by gathers. If the filter before is not
 * stored, each of those is repeated for each of its taps. */
static bool stores_rows(ir_value x, const resizing *r)
{
    return r->mode != NEAREST && r->axis == rank(x) - 1 && r->axis > 1 &&
           extent(x, 1)->hi < OP_MANY_CHANNELS && !repeats(r) &&
           dim_estimate(r->from) <= dim_estimate(r->to) * OP_GATHER_COST;
}

static ir_value resize_axis(op_call *c, ir_value x, const resizing *r)
{
    dim factor = repeats(r);
    if (factor)
        return dim_is(factor, 1) ? x : op_repeat(c, x, r->axis, factor);
    ir_value at = source_positions(c, r);
    ir_value y = r->mode == NEAREST ? nearest(c, x, r, at) : interpolate(c, x, r, at);
    if (r->transform != TF_CROP_AND_RESIZE)
        return y;
    return where(c, op_along(c, op_is_inside(c, at, r->from), r->axis, rank(x)), y,
                 like(c, y, op_float(c, "extrapolation_value", 0)));
}

static dim scaled_extent(op_call *c, dim n, double scale)
{
    op_require(c, scale > 0 && scale <= INT32_MAX, "a scale is %g, but must be positive and finite",
               scale);
    double fine = scale * FINEST_SCALE;
    if (fine == trunc(fine))
        return dim_divi(dim_muli(n, (int64_t)fine), FINEST_SCALE);
    float product = (float)op_fixed(c, n) * (float)scale;
    return fixed(c, (int64_t)fminf(product, 0x1p62F));
}

/* The one scale that keeps the aspect ratio, or 0 to stretch each axis on its own. */
static double common_scale(op_call *c, ir_value x, int_list axes, const ir_shape *sizes)
{
    int policy = OP_CHOICE(c, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
    double common = 0;
    for (int i = 0; i < sizes->rank && policy != STRETCH; i++) {
        double scale =
            (double)op_fixed(c, sizes->at[i]) / (double)op_fixed(c, extent(x, axes.at[i]));
        op_require(c, scale > 0 && scale <= INT32_MAX, "an empty axis has no aspect ratio to keep");
        common = i == 0 ? scale : policy == NOT_LARGER ? fmin(common, scale) : fmax(common, scale);
    }
    return common;
}

static resizing read_modes(op_call *c)
{
    resizing r = {.roi_end = 1};
    r.mode = OP_CHOICE(c, "mode", "nearest", "linear", "cubic");
    r.rounding =
        OP_CHOICE(c, "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil");
    r.transform = OP_CHOICE(c, "coordinate_transformation_mode", "half_pixel",
                            "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                            "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize");
    return r;
}

/* Upsample, like Resize before opset 11, takes only scales, and aligns the first corners. */
ir_value op_resize(op_call *c)
{
    bool old = c->variant || c->opset < 11;
    op_require(c, !old || c->variant || !c->in[SIZES], "'sizes' needs opset 11; give 'scales'");
    ir_value x = c->in[0];
    int_list axes = op_axis_list(c, op_ints(c, "axes"), rank(x));
    float_list scales = op_known_floats(c, old && c->in[1] ? 1 : SCALES);
    ir_shape sizes = old ? (ir_shape){0} : op_known_shape(c, SIZES);
    op_require(c, scales.count + sizes.rank == axes.count && (!scales.count || !sizes.rank),
               "either 'scales' or 'sizes' must be given, with %d elements", axes.count);
    resizing r = read_modes(c);
    op_require(
        c, !old || !(op_attr(c, "coordinate_transformation_mode") || op_attr(c, "nearest_mode")),
        "choosing how coordinates map and round needs opset 11");
    r.transform = old ? ASYMMETRIC : r.transform;
    float_list roi = r.transform == TF_CROP_AND_RESIZE ? op_known_floats(c, ROI) : (float_list){0};
    op_require(c, !roi.count || roi.count == 2 * axes.count, "'roi' must have %d elements",
               2 * axes.count);
    double common = common_scale(c, x, axes, &sizes);

    bool rounded = r.mode != NEAREST && !ir_is_float(dtype(x));
    x = rounded ? convert(c, x, IR_F64) : x;
    for (int i = 0; i < axes.count; i++) {
        r.axis = (int)axes.at[i];
        r.from = extent(x, r.axis);
        r.scale = scales.count ? scales.at[i] : common;
        r.to = scales.count ? scaled_extent(c, r.from, r.scale)
               : common     ? fixed(c, llround(common * (double)r.from->constant))
                            : sizes.at[i];
        r.rounding = !old ? r.rounding : r.scale < 1 ? CEIL : FLOOR;
        r.roi_start = roi.count ? roi.at[i] : 0;
        r.roi_end = roi.count ? roi.at[axes.count + i] : 1;
        x = resize_axis(c, x != c->in[0] && stores_rows(x, &r) ? op_row_major(c, x) : x, &r);
    }
    return rounded ? convert(c, unary(c, IR_ROUND, x), dtype(c->in[0])) : x;
}

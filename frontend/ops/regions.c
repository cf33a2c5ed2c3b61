/* Pooling over boxes. How many samples a bin takes depends on its box, so one loop runs over the
 * boxes and another over the samples; each trip takes one sample for all bins and channels. */
#include "frontend/ops/body.h"

#include <math.h>

enum { ROWS, COLUMNS, N_AXES };

/* One axis of one box. */
typedef struct side {
    ir_value samples;    /* an i64 scalar: how many each bin takes */
    ir_value begin, end; /* of each bin */
} side;

typedef struct pooling {
    ir_value x;      /* [image, row, column, channel] */
    ir_value boxes;  /* [box, (left, top, right, bottom)] */
    ir_value images; /* [box] */
    dim bins[N_AXES];
    bool aligns, takes_max;
    /* For the box at hand. */
    ir_value image;
    side sides[N_AXES];
} pooling;

static ir_value bin_numbers(op_call *c, const pooling *p, int axis)
{
    return convert(c, op_positions(c, p->bins[axis], axis, N_AXES), dtype(p->x));
}

static ir_value pixel_count(op_call *c, const pooling *p, int axis)
{
    return op_dim_value(c, extent(p->x, 1 + axis), dtype(p->x));
}

static side aligned_side(op_call *c, const pooling *p, int axis, ir_value from, ir_value to)
{
    const char *mode = "coordinate_transformation_mode";
    bool shifts =
        op_attr(c, mode) ? !OP_CHOICE(c, mode, "half_pixel", "output_half_pixel") : c->opset >= 16;
    ir_value length = shifts ? sub(c, to, from) : with(c, IR_MAX, sub(c, to, from), 1);
    ir_value size = divide(c, length, op_dim_value(c, p->bins[axis], dtype(length)));
    int64_t ratio = op_int(c, "sampling_ratio", 0);
    op_require(c, ratio >= 0, "attribute 'sampling_ratio' must not be negative");
    ir_value samples = ratio ? like(c, size, (double)ratio) : unary(c, IR_CEIL, size);
    samples = where(c, with(c, IR_LT, samples, INFINITY), samples, like(c, size, 0));
    ir_value begin =
        add(c, with(c, IR_SUB, from, shifts ? 0.5 : 0), mul(c, bin_numbers(c, p, axis), size));
    return (side){with(c, IR_MAX, convert(c, samples, IR_I64), 0), begin, add(c, begin, size)};
}

static ir_value round_away(op_call *c, ir_value x)
{
    ir_value size = unary(c, IR_FLOOR, with(c, IR_ADD, unary(c, IR_ABS, x), 0.5));
    return where(c, with(c, IR_LT, x, 0), unary(c, IR_NEG, size), size);
}

/* Bins are whole pixels, and may overlap. */
static side rounded_side(op_call *c, const pooling *p, int axis, ir_value from, ir_value to)
{
    from = round_away(c, from);
    ir_value length = with(c, IR_MAX, with(c, IR_ADD, sub(c, round_away(c, to), from), 1), 1);
    ir_value size = divide(c, length, op_dim_value(c, p->bins[axis], dtype(length)));
    ir_value edges[2];
    for (int i = 0; i < 2; i++) {
        ir_value edge = mul(c, with(c, IR_ADD, bin_numbers(c, p, axis), i), size);
        edge = with(c, IR_MAX, add(c, unary(c, i ? IR_CEIL : IR_FLOOR, edge), from), 0);
        edges[i] = convert(c, binary(c, IR_MIN, edge, pixel_count(c, p, axis)), IR_I64);
    }
    ir_value most = reduce(c, IR_MAX, sub(c, edges[1], edges[0]), axes_from(edges[0], 0));
    return (side){with(c, IR_MAX, reshape(c, most, (ir_shape){0}), 1), edges[0], edges[1]};
}

/* [row of bins, column of bins, channel]; 0 where not `valid`. */
static ir_value pixels(op_call *c, const pooling *p, const ir_value *at, ir_value valid)
{
    ir_value indices[] = {op_import(c, p->image), at[ROWS], at[COLUMNS]};
    ir_value found = op_gather(c, op_import(c, p->x), 1 + N_AXES, indices);
    return where(c, op_unsqueeze(c, valid, N_AXES), found, like(c, found, 0));
}

/* A bin that has fewer pixels than the others takes its last one again. */
static ir_value rounded_sample(op_call *c, const pooling *p, const side *sides,
                               const ir_value *number)
{
    ir_value at[N_AXES], valid = ir_scalar(c->b, IR_BOOL, 1);
    for (int axis = 0; axis < N_AXES; axis++) {
        const side *s = &sides[axis];
        at[axis] = binary(c, IR_MIN, add(c, s->begin, number[axis]), with(c, IR_SUB, s->end, 1));
        valid = binary(c, IR_AND, valid, less(c, s->begin, s->end));
    }
    return pixels(c, p, at, valid);
}

/* As ONNX defines it, the maximum is taken over the four weighted neighbours too. */
static ir_value aligned_sample(op_call *c, const pooling *p, const side *sides,
                               const ir_value *number)
{
    ir_value taps[N_AXES][2], weights[N_AXES][2], valid = ir_scalar(c->b, IR_BOOL, 1), y = NULL;
    for (int axis = 0; axis < N_AXES; axis++) {
        const side *s = &sides[axis];
        ir_value n = pixel_count(c, p, axis), last = with(c, IR_SUB, n, 1);
        ir_value share = divide(c, with(c, IR_ADD, convert(c, number[axis], dtype(n)), 0.5),
                                convert(c, s->samples, dtype(n)));
        ir_value at = add(c, s->begin, mul(c, share, sub(c, s->end, s->begin)));
        ir_value outside = binary(c, IR_OR, with(c, IR_LT, at, -1), less(c, n, at));
        valid = binary(c, IR_AND, valid, unary(c, IR_NOT, outside));
        at = binary(c, IR_MIN, with(c, IR_MAX, at, 0), last);
        ir_value below = unary(c, IR_FLOOR, at);
        taps[axis][0] = convert(c, below, IR_I64);
        taps[axis][1] = convert(c, binary(c, IR_MIN, with(c, IR_ADD, below, 1), last), IR_I64);
        weights[axis][1] = sub(c, at, below);
        weights[axis][0] = sub(c, like(c, at, 1), weights[axis][1]);
    }
    for (int corner = 0; corner < 4; corner++) {
        int i = corner / 2, j = corner % 2;
        ir_value weight = op_unsqueeze(c, mul(c, weights[ROWS][i], weights[COLUMNS][j]), N_AXES);
        ir_value term =
            mul(c, weight, pixels(c, p, (ir_value[]){taps[ROWS][i], taps[COLUMNS][j]}, valid));
        y = y ? binary(c, p->takes_max ? IR_MAX : IR_ADD, y, term) : term;
    }
    return y;
}

static void sample_step(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    const pooling *p = user;
    side sides[N_AXES];
    for (int axis = 0; axis < N_AXES; axis++) {
        const side *s = &p->sides[axis];
        sides[axis] =
            (side){op_import(c, s->samples), op_import(c, s->begin), op_import(c, s->end)};
    }
    ir_value number[] = {divide(c, in[STEP_TRIP], sides[COLUMNS].samples),
                         binary(c, IR_REM, in[STEP_TRIP], sides[COLUMNS].samples)};
    ir_value sample = (p->aligns ? aligned_sample : rounded_sample)(c, p, sides, number);
    out[NEXT_CARRIED] = binary(c, p->takes_max ? IR_MAX : IR_ADD, in[STEP_CARRIED], sample);
}

static void box_step(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    pooling p = *(const pooling *)user;
    p.x = op_import(c, p.x);
    p.image = op_import_entry(c, p.images, in[STEP_TRIP]);
    ir_value box = op_import_entry(c, p.boxes, in[STEP_TRIP]);
    for (int axis = 0; axis < N_AXES; axis++)
        p.sides[axis] = (p.aligns ? aligned_side : rounded_side)(
            c, &p, axis, op_pick(c, box, 0, 1 - axis), op_pick(c, box, 0, 3 - axis));
    ir_value count = mul(c, p.sides[ROWS].samples, p.sides[COLUMNS].samples);
    ir_value start = where(c, with(c, IR_EQ, count, 0), like(c, box, 0),
                           like(c, box, p.takes_max ? -INFINITY : 0));
    start = broadcast(c, start, SHAPE(p.bins[ROWS], p.bins[COLUMNS], last_extent(p.x)));
    op_loop loop = {
        .trips = count, .n_carried = 1, .carried = &start, .step = sample_step, .user = &p};
    ir_value y = op_run_loop(c, &loop)[0];
    y = p.takes_max ? y : divide(c, y, convert(c, with(c, IR_MAX, count, 1), dtype(y)));
    out[NEXT_CARRIED] = op_move_axis(c, y, N_AXES, 0);
}

static ir_value pool_boxes(op_call *c, pooling p)
{
    p.x = op_channels_last(c, op_ranked(c, 0, 4, 4));
    p.boxes = scaled(c, p.boxes, op_float(c, "spatial_scale", 1));
    require_eq(c, extent(p.boxes, 1), fixed(c, 4), "a box needs four coordinates");
    require_eq(c, extent(p.images, 0), extent(p.boxes, 0), "each box needs one image");
    op_loop loop = {.length = extent(p.boxes, 0), .n_emitted = 1, .step = box_step, .user = &p};
    return op_run_loop(c, &loop)[0];
}

ir_value op_roi_align(op_call *c)
{
    return pool_boxes(c, (pooling){.boxes = op_ranked(c, 1, 2, 2),
                                   .images = op_ranked(c, 2, 1, 1),
                                   .bins = {fixed(c, op_positive(c, "output_height", 1)),
                                            fixed(c, op_positive(c, "output_width", 1))},
                                   .aligns = true,
                                   .takes_max = OP_CHOICE(c, "mode", "avg", "max")});
}

ir_value op_max_roi_pool(op_call *c)
{
    ir_value rois = op_ranked(c, 1, 2, 2);
    int_list bins = op_ints(c, "pooled_shape");
    op_require(c, bins.count == N_AXES && bins.at[ROWS] > 0 && bins.at[COLUMNS] > 0,
               "attribute 'pooled_shape' must be a positive height and width");
    require_eq(c, extent(rois, 1), fixed(c, 5), "a box needs an image and four coordinates");
    return pool_boxes(c, (pooling){.boxes = slice(c, rois, 1, fixed(c, 1), fixed(c, 4)),
                                   .images = convert(c, op_pick(c, rois, 1, 0), IR_I64),
                                   .bins = {fixed(c, bins.at[ROWS]), fixed(c, bins.at[COLUMNS])},
                                   .takes_max = true});
}

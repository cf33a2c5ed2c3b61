/* Interpolation filters, and sampling on a grid. */
#include "frontend/ops/sampling.h"

enum { ZEROS, BORDER, REFLECTION };
enum { SPATIAL = 2, MAX_SPATIAL = 3 };
static const double GRID_CUBIC_A = -0.75;

ir_value op_filter(op_call *c, interpolation mode, ir_value distance, double a)
{
    ir_value d = unary(c, IR_ABS, distance), zero = like(c, d, 0);
    if (mode == LINEAR)
        return binary(c, IR_MAX, sub(c, like(c, d, 1), d), zero);
    ir_value near =
        with(c, IR_ADD, mul(c, with(c, IR_SUB, scaled(c, d, a + 2), a + 3), square(c, d)), 1);
    ir_value far = scaled(c, mul(c, with(c, IR_SUB, d, 1), square(c, with(c, IR_SUB, d, 2))), a);
    return where(c, with(c, IR_LE, d, 1), near, where(c, with(c, IR_LT, d, 2), far, zero));
}

ir_value op_is_inside(op_call *c, ir_value position, dim n)
{
    ir_value last = op_dim_value(c, dim_addi(n, -1), dtype(position));
    return binary(c, IR_AND, binary(c, IR_LE, like(c, position, 0), position),
                  binary(c, IR_LE, position, last));
}

/* Grid coordinates -1 and 1 are the outer elements' centres, or else their outer edges. */
typedef struct grid_axis {
    dim n;
    double origin; /* where -1 falls */
    ir_value length;
} grid_axis;

static grid_axis make_grid_axis(op_call *c, dim n, ir_dtype real)
{
    bool centres = op_flag(c, "align_corners", false);
    return (grid_axis){n, centres ? 0 : -0.5, op_dim_value(c, dim_addi(n, -centres), real)};
}

static ir_value folded_inside(op_call *c, const grid_axis *axis, ir_value at, int padding)
{
    if (padding == REFLECTION) {
        ir_value period = with(c, IR_MAX, scaled(c, axis->length, 2), 1);
        at = binary(c, IR_REM, unary(c, IR_ABS, with(c, IR_SUB, at, axis->origin)), period);
        at = with(c, IR_ADD, binary(c, IR_MIN, at, sub(c, period, at)), axis->origin);
    }
    return binary(c, IR_MIN, with(c, IR_MAX, at, 0),
                  op_dim_value(c, dim_addi(axis->n, -1), dtype(at)));
}

/* Filters along one spatial axis what the later ones give. `indices` holds those chosen so far. */
static ir_value sample(op_call *c, ir_value x, ir_value *indices, int spatial)
{
    int count = rank(x) - SPATIAL;
    if (spatial == count)
        return op_gather(c, x, 1 + count, indices);
    static const interpolation modes[] = {LINEAR, LINEAR, NEAREST, CUBIC, CUBIC};
    interpolation mode =
        modes[OP_CHOICE(c, "mode", "linear", "bilinear", "nearest", "cubic", "bicubic")];
    int padding = OP_CHOICE(c, "padding_mode", "zeros", "border", "reflection");
    ir_value at = widen(c, op_pick(c, c->in[1], count + 1, count - 1 - spatial));
    grid_axis axis = make_grid_axis(c, extent(x, 1 + spatial), dtype(at));
    at = with(c, IR_ADD, mul(c, scaled(c, with(c, IR_ADD, at, 1), 0.5), axis.length), axis.origin);

    ir_value y = NULL;
    for (int t = 0; t < MAX(2 * (int)mode, 1); t++) {
        ir_value tap = mode == NEAREST ? unary(c, IR_ROUND, at)
                                       : with(c, IR_ADD, unary(c, IR_FLOOR, at), t + 1 - (int)mode);
        indices[1 + spatial] = convert(c, folded_inside(c, &axis, tap, padding), IR_I64);
        ir_value term = sample(c, x, indices, spatial + 1);
        if (padding == ZEROS)
            term = where(c, op_unsqueeze(c, op_is_inside(c, tap, axis.n), count + 1), term,
                         like(c, x, 0));
        if (mode != NEAREST) {
            ir_value weight = op_filter(c, mode, sub(c, tap, at), GRID_CUBIC_A);
            term = mul(c, term, op_unsqueeze(c, convert(c, weight, dtype(x)), count + 1));
        }
        y = add_term(c, y, term);
    }
    return y;
}

/* With the channels last in memory, before and after, loads take the place of gathers. */
static bool samples_whole_pixels(op_call *c, ir_value x, ir_value grid)
{
    double pixels = dim_estimate(op_count(c, x, axes_from(x, SPATIAL)));
    double points = dim_estimate(op_count(c, grid, (1U << (rank(grid) - 1)) - 2));
    return extent(x, 1)->lo >= OP_MANY_CHANNELS && pixels <= points * OP_GATHER_COST;
}

static ir_value grid_sample(op_call *c)
{
    ir_value x = op_ranked(c, 0, SPATIAL + 1, SPATIAL + MAX_SPATIAL),
             grid = op_ranked(c, 1, rank(x), rank(x));
    int last = rank(x) - 1;
    require_eq(c, extent(grid, 0), extent(x, 0), "the grid must have the input's batch");
    require_eq(c, extent(grid, last), fixed(c, rank(x) - SPATIAL),
               "each spatial axis needs one coordinate");
    ir_value indices[1 + MAX_SPATIAL] = {op_positions(c, extent(x, 0), 0, last)};
    if (!samples_whole_pixels(c, x, grid))
        return op_move_axis(c, sample(c, op_move_axis(c, x, 1, last), indices, 0), last, 1);
    ir_value y = op_move_axis(c, sample(c, op_channels_last(c, x), indices, 0), last, 1);
    return op_move_axis(c, op_channels_last(c, y), last, 1);
}

static ir_value affine_grid(op_call *c)
{
    ir_value theta = op_ranked(c, 0, 3, 3);
    ir_shape size = op_known_shape(c, 1);
    int count = size.rank - SPATIAL;
    op_require(c, count == 2 || count == 3, "'size' must have 4 or 5 elements");
    ir_shape row = SHAPE(size.at[0], fixed(c, count));
    require_eq(c, extent(theta, 2), fixed(c, count + 1),
               "'theta' needs a column for each axis, and one more");
    for (int i = 0; i < count; i++)
        op_insert_extent(c, &row, 1, fixed(c, 1));
    ir_value y = reshape(c, op_pick(c, theta, 2, count), row);
    for (int i = 0; i < count; i++) {
        grid_axis axis = make_grid_axis(c, size.at[SPATIAL + i], dtype(theta));
        ir_value at = convert(c, op_positions(c, axis.n, 1 + i, row.rank), dtype(theta));
        at = divide(c, scaled(c, with(c, IR_SUB, at, axis.origin), 2),
                    with(c, IR_MAX, axis.length, 1));
        y = add(
            c, y,
            mul(c, with(c, IR_SUB, at, 1), reshape(c, op_pick(c, theta, 2, count - 1 - i), row)));
    }
    return y;
}

static const op_row rows[] = {
    {"AffineGrid", "theta size#", "align_corners", 1, FLOATS, affine_grid, 0},
    {"GridSample", "X grid#", "align_corners mode padding_mode", 1, FLOATS, grid_sample, 0},
    {"MaxRoiPool", "X rois", "pooled_shape! spatial_scale", 1, FLOATS, op_max_roi_pool, 0},
    {"Resize", "X roi?# scales?# sizes?#",
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
     1, NUMBERS, op_resize, false},
    {"RoiAlign", "X rois batch_indices#",
     "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
     1, FLOATS, op_roi_align, 0},
    {"Upsample", "X scales#", "mode", 1, NUMBERS, op_resize, true},
};

OP_FAMILY(op_sampling, "Resampling");

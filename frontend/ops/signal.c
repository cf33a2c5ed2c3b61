/* Fourier transforms, as Cooley and Tukey's, with a matrix product for each radix.
 *
 * Signals here are [batch, parts, n], whose one or two parts are the real and imaginary ones. They
 * are f64, since every bin carries the rounding error of the strongest, and in f32 that drowns the
 * weak ones. */
#include "frontend/ops/formula.h"

#include <math.h>

enum {
    /* A radix r costs 8r operations for each point, and a smaller one more passes over memory. */
    USUAL_RADIX = 16,
    MAX_DIRECT = 32,      /* lengths that are not worth splitting */
    MAX_RADIX = 127,      /* for a larger prime, Bluestein's convolution is cheaper */
    MAX_LENGTH = 1 << 24, /* the tables of roots take some 24 bytes for each point */
};
enum { PARTS = 1, TIME = 2 };
typedef enum direction { FORWARD = -1, BACKWARD = 1 } direction;
static const double TURN = 6.283185307179586;

static ir_value transform(op_call *c, ir_value x, direction sign);

/* A constant, whose elements the caller fills in. */
static ir_tensor new_table(op_call *c, int64_t parts, int64_t rows, int64_t columns)
{
    ir_tensor t = {.dtype = IR_F64, .rank = 3, .shape = {parts, rows, columns}};
    if (!ir_tensor_allocate(c->cx, &c->node->origin, &t))
        op_abandon(c);
    return t;
}

/* Sets one element of both parts to exp(2 pi i * power / order). */
static void set_root(ir_tensor *t, int64_t i, int64_t power, int64_t order)
{
    double *parts = t->data, angle = TURN * (double)(power % order) / (double)order;
    parts[i] = cos(angle);
    parts[t->shape[1] * t->shape[2] + i] = sin(angle);
}

/* [2, rows, columns]: a root of unity to the power row * column. */
static ir_value roots(op_call *c, int64_t rows, int64_t columns, int64_t order, direction sign)
{
    ir_tensor t = new_table(c, 2, rows, columns);
    for (int64_t i = 0; i < rows * columns; i++)
        set_root(&t, i, sign * (i / columns) * (i % columns), order);
    return op_checked(c, ir_constant(c->b, &t));
}

static ir_value part(op_call *c, ir_value x, int axis, int which)
{
    return slice(c, x, axis, fixed(c, which), fixed(c, 1));
}

/* i * x, whose parts lie along `axis`. */
static ir_value times_i(op_call *c, ir_value x, int axis)
{
    ir_value is_real = with(c, IR_EQ, op_positions(c, fixed(c, 2), axis, rank(x)), 0);
    return mul(c, op_flip(c, x, axis), where(c, is_real, like(c, x, -1), like(c, x, 1)));
}

/* x has its parts along PARTS, and w, which has no batch axis, along the first. */
static ir_value complex_product(op_call *c, ir_value x, ir_value w)
{
    if (dim_is(extent(x, PARTS), 1))
        return mul(c, x, w);
    return add(c, mul(c, x, part(c, w, 0, 0)), mul(c, times_i(c, x, PARTS), part(c, w, 0, 1)));
}

/* [2 * n, parts * n]: a whole transform as a real matrix. */
static ir_value direct_matrix(op_call *c, int64_t parts, int64_t n, direction sign)
{
    ir_tensor t = new_table(c, 2, n, parts * n);
    for (int64_t k = 0; k < n; k++)
        for (int64_t j = 0; j < parts * n; j++) /* an imaginary part is a quarter turn ahead */
            set_root(&t, k * parts * n + j, sign * k * j * 4 + j / n * n, 4 * n);
    return op_merge_axes(c, op_checked(c, ir_constant(c->b, &t)), 0, 2);
}

/* n itself, a factor of it, or 0 if it has none that is small enough. */
static int64_t choose_radix(int64_t n)
{
    if (n <= MAX_DIRECT)
        return n;
    for (int64_t r = USUAL_RADIX; r > 1; r--)
        if (n % r == 0 && r * r <= n)
            return r;
    for (int64_t r = USUAL_RADIX + 1; r <= MAX_RADIX; r++)
        if (n % r == 0)
            return r;
    return 0;
}

/* Bluestein: jk = (j^2 + k^2 - (k - j)^2) / 2 makes it a convolution, done at a power of two. */
static ir_value transform_by_chirp(op_call *c, ir_value x, direction sign)
{
    int64_t n = extent(x, TIME)->constant, size = 1;
    while (size < 2 * n - 1)
        size *= 2;
    ir_tensor chirp = new_table(c, 2, 1, n), filter = new_table(c, 2, 1, size);
    for (int64_t j = 0; j < n; j++) {
        set_root(&chirp, j, sign * j * j, 2 * n);
        set_root(&filter, j, -sign * j * j, 2 * n);
        set_root(&filter, (size - j) % size, -sign * j * j, 2 * n);
    }
    ir_value w = op_pick(c, ir_constant(c->b, &chirp), 1, 0);
    ir_value response = transform(c, op_move_axis(c, ir_constant(c->b, &filter), 1, 0), FORWARD);
    x = complex_product(c, x, w);
    x = op_pad_axis(c, x, like(c, x, 0), TIME, fixed(c, 0), fixed(c, size - n));
    x = complex_product(c, transform(c, x, FORWARD), op_pick(c, response, 0, 0));
    x = slice(c, transform(c, x, BACKWARD), TIME, fixed(c, 0), fixed(c, n));
    return scaled(c, complex_product(c, x, w), 1 / (double)size);
}

/* Unscaled. Each call at least halves the length, which bounds the recursion. */
static ir_value transform(op_call *c, ir_value x, direction sign)
{
    int64_t n = extent(x, TIME)->constant, radix = choose_radix(n);
    if (radix == 0)
        return transform_by_chirp(c, x, sign);
    dim batch = extent(x, 0), two = fixed(c, 2), r = fixed(c, radix), m = fixed(c, n / radix);
    ir_value matrix = direct_matrix(c, extent(x, PARTS)->constant, radix, sign);
    if (radix == n) {
        x = dot(c, op_merge_axes(c, x, PARTS, 2), op_move_axis(c, matrix, 0, 1));
        return reshape(c, x, SHAPE(batch, two, r));
    }
    x = dot(c, matrix, reshape(c, x, SHAPE(batch, extent(matrix, 1), m)));
    x = complex_product(c, reshape(c, x, SHAPE(batch, two, r, m)),
                        roots(c, radix, n / radix, n, sign));
    x = transform(c, op_merge_axes(c, op_move_axis(c, x, 2, 1), 0, 2), sign);
    return op_merge_axes(c, op_move_axis(c, reshape(c, x, SHAPE(batch, r, two, m)), 1, 3), TIME, 2);
}

static ir_value resized(op_call *c, ir_value x, dim n)
{
    return op_pad_axis(c, x, like(c, x, 0), TIME, fixed(c, 0), dim_sub(n, extent(x, TIME)));
}

static dim bin_count(dim n)
{
    return dim_addi(dim_divi(n, 2), 1);
}

/* Each bin but the first and the middle one also stands for its mirror image. */
static ir_value real_signal(op_call *c, ir_value x, dim n)
{
    x = resized(c, x, bin_count(n));
    ir_value twice = scaled(c, op_positions(c, bin_count(n), 0, 1), 2);
    ir_value alone = with(c, IR_EQ, binary(c, IR_REM, twice, op_dim_value(c, n, IR_I64)), 0);
    x = mul(c, x, where(c, alone, like(c, x, 1), like(c, x, 2)));
    return part(c, transform(c, resized(c, x, n), BACKWARD), PARTS, 0);
}

/* Along `axis` of x, which is cut or padded to `length`, and whose last axis holds the parts. */
static ir_value fourier(op_call *c, ir_value x, int axis, dim length, bool backward, bool onesided)
{
    int last = rank(x) - 1;
    int64_t parts = op_fixed(c, extent(x, last)), n = op_fixed(c, length);
    op_require(c, parts == 1 || parts == 2,
               "the last axis must hold a real part, or a real and an imaginary one");
    op_require(c, backward || !onesided || parts == 1, "'onesided' needs a real signal");
    op_require(c, n >= 1 && n <= MAX_LENGTH, "the length is %s, but must be from 1 to %d",
               dim_text(length), MAX_LENGTH);
    x = op_move_axis(c, x, axis, last);
    ir_shape shape = x->type.shape;
    ir_value y = convert(c, op_merge_axes(c, x, 0, last - 1), IR_F64);
    if (backward && onesided)
        y = real_signal(c, y, length);
    else
        y = transform(c, resized(c, y, length), backward ? BACKWARD : FORWARD);
    if (backward)
        y = scaled(c, y, 1 / (double)n);
    else if (onesided)
        y = resized(c, y, bin_count(length));
    shape.at[last - 1] = extent(y, PARTS);
    shape.at[last] = extent(y, TIME);
    return op_move_axis(c, reshape(c, convert(c, y, dtype(x)), shape), last, axis);
}

static ir_value dft(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, IR_MAX_RANK);
    int64_t given = c->in[2] ? op_fixed(c, op_known_dim(c, 2)) : c->opset < 20 ? 1 : -2;
    int axis = op_axis(c, given, rank(x));
    op_require(c, axis < rank(x) - 1, "the last axis holds the parts of a number; choose another");
    bool backward = op_flag(c, "inverse", false), onesided = op_flag(c, "onesided", false);
    dim n = backward && onesided ? dim_muli(dim_addi(extent(x, axis), -1), 2) : extent(x, axis);
    return fourier(c, x, axis, c->in[1] ? op_known_dim(c, 1) : n, backward, onesided);
}

static ir_value stft(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, 3), window = c->in[2] ? op_ranked(c, 2, 1, 1) : NULL;
    x = rank(x) == 2 ? op_unsqueeze(c, x, 2) : x;
    dim step = op_known_dim(c, 1);
    dim length = c->in[3] ? op_known_dim(c, 3) : window ? extent(window, 0) : extent(x, 1);
    require_le(c, fixed(c, 1), step, "'frame_step' must be positive");
    require_le(c, fixed(c, 1), length, "a frame must not be empty");
    require_le(c, length, extent(x, 1), "a frame must fit in the signal");
    dim frames = dim_addi(dim_div(dim_sub(extent(x, 1), length), step), 1);
    ir_value start = mul(c, op_positions(c, frames, 0, 2), op_dim_value(c, step, IR_I64));
    ir_value y = convert(c, op_take(c, x, 1, add(c, start, op_positions(c, length, 1, 2))), IR_F64);
    if (window) {
        require_eq(c, extent(window, 0), length, "the window must be as long as a frame");
        y = mul(c, y, convert(c, op_unsqueeze(c, window, 1), IR_F64));
    }
    return convert(c, fourier(c, y, 2, length, false, op_flag(c, "onesided", true)), dtype(x));
}

/* The mel scale is a multiple of log(1 + hertz / MEL_KNEE). */
static const double MEL_KNEE = 700;
enum { MAX_STORED_WEIGHTS = 1 << 20 };

static ir_value real_operand(op_call *c, int operand)
{
    return convert(c, op_scalar(c, operand), IR_F64);
}

static ir_value mel_weights(op_call *c)
{
    dim bands = op_known_dim(c, 0), length = op_known_dim(c, 1);
    require_le(c, fixed(c, 0), dim_min(bands, length), "the sizes must not be negative");
    ir_value low = unary(c, IR_LOG1P, with(c, IR_DIV, real_operand(c, 3), MEL_KNEE));
    ir_value high = unary(c, IR_LOG1P, with(c, IR_DIV, real_operand(c, 4), MEL_KNEE));
    dim count = dim_addi(bands, 2);
    ir_value step = divide(c, sub(c, high, low), op_dim_value(c, count, IR_F64));
    ir_value mel = add(c, mul(c, convert(c, op_positions(c, count, 0, 1), IR_F64), step), low);
    ir_value corners = mul(c, scaled(c, unary(c, IR_EXPM1, mel), MEL_KNEE),
                           op_dim_value(c, dim_addi(length, 1), IR_F64));
    corners = unary(c, IR_FLOOR, divide(c, corners, real_operand(c, 2)));

    ir_value bin = convert(c, op_positions(c, bin_count(length), 0, 2), IR_F64);
    ir_value peak = slice(c, corners, 0, fixed(c, 1), bands);
    ir_value foot = where(c, less(c, bin, peak), slice(c, corners, 0, fixed(c, 0), bands),
                          slice(c, corners, 0, fixed(c, 2), bands));
    ir_value slope =
        divide(c, unary(c, IR_ABS, sub(c, bin, peak)), unary(c, IR_ABS, sub(c, foot, peak)));
    ir_value y = where(c, equal(c, bin, peak), like(c, bin, 1),
                       with(c, IR_MAX, sub(c, like(c, bin, 1), slope), 0));
    y = convert(c, y, op_dtype(c, "output_datatype", IR_F32));
    return element_count(c, y)->hi <= MAX_STORED_WEIGHTS ? op_stored(c, y) : y;
}

static const op_row rows[] = {
    {"DFT", "input dft_length?# axis?#", "inverse onesided", 1, FLOATS, dft, 0},
    {"MelWeightMatrix",
     "num_mel_bins# dft_length# sample_rate# lower_edge_hertz# upper_edge_hertz#",
     "output_datatype", 1, AS_GIVEN, mel_weights, 0},
    {"STFT", "signal frame_step# window? frame_length?#", "onesided", 1, FLOATS, stft, 0},
};

OP_FAMILY(op_signal, "Spectra");

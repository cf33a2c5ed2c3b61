/* Operators on spectra. */
#include "frontend/ops/fourier.h"

#include <math.h>

/* A row's variant is a set of these. */
enum { INVERSE = 1, ONESIDED = 2 };

/* The length that a transform has by default, along an axis of that extent. */
static dim natural_length(dim extent, int kind)
{
    return kind == (INVERSE | ONESIDED) ? dim_muli(dim_addi(extent, -1), 2) : extent;
}

static dim bin_count(dim n)
{
    return dim_addi(dim_divi(n, 2), 1);
}

/* Along `axis` of x, which is cut or padded to fit `length`. Divides by length^shrink. */
static ir_value transform_axis(op_call *c, ir_value x, int axis, dim length, int kind,
                               double shrink)
{
    int64_t n = op_fixed(c, length);
    op_require(c, n >= 1 && n <= FOURIER_MAX_LENGTH, "the length is %s, but must be from 1 to %d",
               dim_text(length), FOURIER_MAX_LENGTH);
    int last = rank(x) - 1;
    x = op_move_axis(c, x, axis, last);
    ir_shape shape = x->type.shape;
    x = op_merge_axes(c, x, 0, last);
    dim wanted = kind == (INVERSE | ONESIDED) ? bin_count(length) : length;
    x = op_pad_axis(c, x, like(c, x, 0), 1, fixed(c, 0), dim_sub(wanted, extent(x, 1)));
    double scale = pow((double)n, -shrink);
    if (kind == (INVERSE | ONESIDED))
        x = op_real_signal(c, x, n, scale);
    else if (kind == ONESIDED)
        x = op_half_spectrum(c, scaled(c, x, scale));
    else
        x = op_fourier(c, scaled(c, x, scale), kind == INVERSE);
    shape.at[last] = extent(x, 1);
    return op_move_axis(c, reshape(c, x, shape), last, axis);
}

static ir_value fft(op_call *c)
{
    static const double forward_shrinks[] = {0, 0.5, 1};
    ir_value x = op_ranked(c, 0, 1, IR_MAX_RANK);
    int axis = op_axis(c, op_int(c, "axis", -1), rank(x)), kind = c->variant;
    double shrink = forward_shrinks[OP_CHOICE(c, "norm", "backward", "ortho", "forward")];
    dim n = c->in[1] ? op_known_dim(c, 1) : natural_length(extent(x, axis), kind);
    return transform_axis(c, x, axis, n, kind, kind & INVERSE ? 1 - shrink : shrink);
}

/* As ONNX has it, the last axis holds the parts of a number. The work is in f64, since every bin
 * carries the rounding error of the strongest, and in f32 that drowns the weak ones. */
static ir_value transform_parts(op_call *c, ir_value x, int axis, dim length, int kind)
{
    int last = rank(x) - 1;
    int64_t parts = op_fixed(c, extent(x, last));
    op_require(c, parts == 1 || parts == 2,
               "the last axis must hold a real part, or a real and an imaginary one");
    op_require(c, kind != ONESIDED || parts == 1, "'onesided' needs a real signal");
    ir_value y = convert(c, x, IR_F64);
    y = parts == 2 ? deinterleave(c->b, y) : op_pick(c, y, last, 0);
    y = transform_axis(c, y, axis, length, kind, kind & INVERSE ? 1 : 0);
    return convert(c, is_complex(y) ? interleave(c->b, y) : op_unsqueeze(c, y, last), dtype(x));
}

static ir_value dft(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, IR_MAX_RANK);
    int64_t given = c->in[2] ? op_fixed(c, op_known_dim(c, 2)) : c->opset < 20 ? 1 : -2;
    int axis = op_axis(c, given, rank(x));
    op_require(c, axis < rank(x) - 1, "the last axis holds the parts of a number; choose another");
    int kind = op_flag(c, "inverse", false) ? INVERSE : 0;
    kind |= op_flag(c, "onesided", false) ? ONESIDED : 0;
    dim n = c->in[1] ? op_known_dim(c, 1) : natural_length(extent(x, axis), kind);
    return transform_parts(c, x, axis, n, kind);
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
    y = transform_parts(c, y, 2, length, op_flag(c, "onesided", true) ? ONESIDED : 0);
    return convert(c, y, dtype(x));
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
    {"FFT", "X~ n?#", "axis norm", 1, FLOATS, fft, 0},
    {"IFFT", "X~ n?#", "axis norm", 1, FLOATS, fft, INVERSE},
    {"IRFFT", "X~ n?#", "axis norm", 1, FLOATS, fft, INVERSE | ONESIDED},
    {"MelWeightMatrix",
     "num_mel_bins# dft_length# sample_rate# lower_edge_hertz# upper_edge_hertz#",
     "output_datatype", 1, AS_GIVEN, mel_weights, 0},
    {"RFFT", "X n?#", "axis norm", 1, FLOATS, fft, ONESIDED},
    {"STFT", "signal frame_step# window? frame_length?#", "onesided", 1, FLOATS, stft, 0},
};

OP_FAMILY(op_signal, "Spectra");

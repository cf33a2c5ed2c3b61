/* Stockham's form of the fast Fourier transform, which needs no reordering. Each stage is one pass
 * over the data: a small transform, written out as arithmetic, with a vector of others beside it.
 *
 * Between stages a signal is [batch, n, done]: `done` transforms of length n that remain to be
 * done, side by side. A stage of radix r divides n by r, and multiplies `done` by it. */
#include "frontend/ops/fourier.h"

#include "frontend/ops/complex_derivative.h"
#include "ir/pass_only.h"

#include <math.h>

enum {
    /* A larger transform has more parts than there are registers. */
    MAX_WRITTEN = 16,
    /* A prime up to this is a matrix product. Beyond, Bluestein's convolution is cheaper. */
    MAX_RADIX = 127,
};
enum { BATCH, TIME, DONE };

typedef struct number {
    double real, imaginary;
} number;

/* exp(-2 pi i * power / order), which is exact at the quarter turns. */
static number root(int64_t power, int64_t order)
{
    int64_t within = power % order * 4, quarter = (within + order / 2) / order;
    double angle = M_PI_2 * (double)(within - quarter * order) / (double)order;
    number w = {cos(angle), -sin(angle)};
    for (; quarter > 0; quarter--)
        w = (number){w.imaginary, -w.real};
    return w;
}

/* A complex constant, whose real parts all come before its imaginary ones. */
typedef ir_tensor table;

static table new_table(op_call *c, ir_dtype dtype, int64_t rows, int64_t columns)
{
    table t = {.dtype = ir_part_dtype(dtype), .rank = 3, .shape = {2, rows, columns}};
    op_allocate(c, &t);
    return t;
}

static void set_entry(table *t, int64_t i, number w)
{
    ir_tensor_set(t, i, ir_bits_from_double(t->dtype, w.real));
    ir_tensor_set(t, t->shape[1] * t->shape[2] + i, ir_bits_from_double(t->dtype, w.imaginary));
}

static ir_value from_planes(op_call *c, ir_value planes, int axis)
{
    ir_value real = op_pick(c, planes, axis, 0);
    return op_complex(c, real, op_pick(c, planes, axis, 1));
}

static ir_value table_value(op_call *c, const table *t)
{
    return from_planes(c, op_constant(c, t), 0);
}

/* [rows, columns]: the root of that order, to the power row * column. Transforms of one length
 * share their tables. */
static ir_value roots(op_call *c, ir_dtype dtype, int64_t rows, int64_t columns, int64_t order)
{
    int64_t key[] = {ir_part_dtype(dtype), rows, columns, order};
    void **made = map_slot(&c->cx->arena, &c->site->expander->tables, key, sizeof key);
    if (!*made) {
        table t = new_table(c, dtype, rows, columns);
        for (int64_t i = 0; i < rows * columns; i++)
            set_entry(&t, i, root((i / columns) * (i % columns), order));
        *made = arena_copy(&c->cx->arena, &t, sizeof t);
    }
    return table_value(c, *made);
}

static ir_value imaginary(op_call *c, ir_value z)
{
    return imaginary_part(c->b, z);
}

static ir_value as_complex(op_call *c, ir_value x)
{
    return op_complex(c, real_part(x), imaginary(c, x));
}

/* [batch, 2, n] */
static ir_value planes(op_call *c, ir_value z)
{
    return op_stack(c, 2, (ir_value[]){real_part(z), imaginary(c, z)}, TIME);
}

/* Small transforms, on one value for each point. */

/* x - i y and x + i y */
static void turn_both_ways(op_call *c, ir_value x, ir_value y, ir_value *minus, ir_value *plus)
{
    ir_value real = add(c, real_part(x), imaginary(c, y));
    *minus = op_complex(c, real, sub(c, imaginary(c, x), real_part(y)));
    real = sub(c, real_part(x), imaginary(c, y));
    *plus = op_complex(c, real, add(c, imaginary(c, x), real_part(y)));
}

static ir_value rotated(op_call *c, ir_value z, int power, int order)
{
    if (power == 0)
        return z;
    if (4 * power == order)
        return op_complex(c, imaginary(c, z), unary(c, IR_NEG, real_part(z)));
    number w = root(power, order);
    ir_value real = like(c, z, w.real);
    return mul(c, z, op_complex(c, real, like(c, z, w.imaginary)));
}

/* Points j and n - j have conjugate roots, so their sum and difference need only real factors. */
static void odd_butterfly(op_call *c, int n, ir_value *x)
{
    ir_value sums[MAX_WRITTEN], differences[MAX_WRITTEN], first = x[0];
    for (int j = 1; 2 * j < n; j++) {
        sums[j] = add(c, x[j], x[n - j]);
        differences[j] = sub(c, x[j], x[n - j]);
        x[0] = add(c, x[0], sums[j]);
    }
    for (int k = 1; 2 * k < n; k++) {
        ir_value even = first, odd = NULL;
        for (int j = 1; 2 * j < n; j++) {
            number w = root((int64_t)j * k, n);
            ir_value term = scaled(c, differences[j], -w.imaginary);
            odd = add_term(c, odd, term);
            even = add(c, even, scaled(c, sums[j], w.real));
        }
        turn_both_ways(c, even, odd, &x[k], &x[n - k]);
    }
}

static int64_t least_factor(int64_t n)
{
    for (int64_t factor = 2; factor * factor <= n; factor++)
        if (n % factor == 0)
            return factor;
    return n;
}

/* Cooley and Tukey's, in place. */
static void butterfly(op_call *c, int n, ir_value *x)
{
    int r = n > 4 && n % 4 == 0 ? 4 : (int)least_factor(n), m = n / r;
    if (n == 2) {
        ir_value sum = add(c, x[0], x[1]);
        x[1] = sub(c, x[0], x[1]);
        x[0] = sum;
        return;
    }
    if (m == 1) {
        odd_butterfly(c, n, x);
        return;
    }
    ir_value middle[MAX_WRITTEN / 2][MAX_WRITTEN], column[MAX_WRITTEN];
    for (int p = 0; p < m; p++) {
        for (int j = 0; j < r; j++)
            column[j] = x[j * m + p];
        butterfly(c, r, column);
        for (int k = 0; k < r; k++)
            middle[k][p] = rotated(c, column[k], k * p, n);
    }
    for (int k = 0; k < r; k++) {
        butterfly(c, m, middle[k]);
        for (int p = 0; p < m; p++)
            x[p * r + k] = middle[k][p];
    }
}

/* Stages. */

/* Of [batch, m, r, done], along the third axis, with the twiddles [m, r, 1] after it. The result
 * has the parts of all r points along that axis. Since it is one concat of single slices, they
 * share one loop, and the arithmetic that they have in common. */
static ir_value written_stage(op_call *c, ir_value x, ir_value twiddles)
{
    int r = (int)extent(x, DONE)->constant;
    ir_value points[MAX_WRITTEN], parts[2 * MAX_WRITTEN];
    for (int j = 0; j < r; j++)
        points[j] = slice(c, x, DONE, fixed(c, j), fixed(c, 1));
    butterfly(c, r, points);
    for (int k = 0; k < r; k++) {
        if (k > 0 && twiddles)
            points[k] = mul(c, points[k], slice(c, twiddles, 1, fixed(c, k), fixed(c, 1)));
        parts[k] = real_part(points[k]);
        parts[r + k] = imaginary(c, points[k]);
    }
    return concat(c, 2 * r, parts, DONE);
}

/* The same by a matrix product. It is spelt as a sum, since the constant operand of a dot is a
 * weight, which may be stored narrower. */
static ir_value product_stage(op_call *c, ir_value x, ir_value twiddles)
{
    int64_t r = extent(x, DONE)->constant;
    ir_value w = op_unsqueeze(c, roots(c, dtype(x), r, r, r), 2);
    x = reduce(c, IR_ADD, mul(c, op_unsqueeze(c, x, DONE + 1), w), 1U << DONE);
    x = op_squeeze(c, x, 1U << DONE);
    x = twiddles ? mul(c, x, twiddles) : x;
    return concat(c, 2, ((ir_value[]){real_part(x), imaginary(c, x)}), DONE);
}

static ir_value stage(op_call *c, ir_value x, int64_t r)
{
    int64_t n = extent(x, TIME)->constant, m = n / r;
    bool first = dim_is(extent(x, DONE), 1);
    ir_value twiddles = NULL;
    if (m > 1)
        twiddles = op_unsqueeze(c, op_move_axis(c, roots(c, dtype(x), r, m, n), 0, 1), 2);
    x = op_move_axis(c, op_split_axis(c, x, TIME, fixed(c, r)), TIME, DONE);
    x = (r <= MAX_WRITTEN ? written_stage : product_stage)(c, x, twiddles);
    /* With nothing beside it yet, the first stage has its vectors along time, and is transposed. */
    if (first && r <= MAX_WRITTEN && m > 1)
        x = op_checked(c, ir_copy(c->b, x, (int[]){BATCH, DONE, DONE + 1, TIME}, 0, 0));
    x = op_checked(c, ir_copy(c->b, x, (int[]){BATCH, TIME, DONE, DONE + 1}, 0, 0));
    return from_planes(c, op_split_axis(c, op_merge_axes(c, x, DONE, 2), DONE, fixed(c, 2)), DONE);
}

static int64_t choose_radix(int64_t n)
{
    for (int64_t r = MAX_WRITTEN; r > 1; r--)
        if (n % r == 0)
            return r;
    return least_factor(n);
}

static bool is_smooth(int64_t n)
{
    while (n > 1 && least_factor(n) <= MAX_RADIX)
        n /= least_factor(n);
    return n == 1;
}

/* The least length from n on that is a small number times a power of two. */
static int64_t smooth_length(int64_t n)
{
    int64_t power = 1;
    while (power * MAX_WRITTEN < n)
        power *= 2;
    return (n + power - 1) / power * power;
}

/* Bluestein: jk = (j^2 + k^2 - (k - j)^2) / 2 makes the transform a convolution. */
static ir_value transform_by_chirp(op_call *c, ir_value x)
{
    int64_t n = extent(x, TIME)->constant, size = smooth_length(2 * n - 1);
    table chirp = new_table(c, dtype(x), 1, n), filter = new_table(c, IR_F64, 1, size);
    for (int64_t j = 0; j < n; j++) {
        number w = root(j * j, 2 * n), tap = {w.real / (double)size, -w.imaginary / (double)size};
        set_entry(&chirp, j, w);
        set_entry(&filter, j, tap);
        set_entry(&filter, (size - j) % size, tap);
    }
    ir_value response = convert(c, op_fourier(c, table_value(c, &filter), false), dtype(x));
    ir_value w = table_value(c, &chirp);
    x = op_pad_axis(c, mul(c, x, w), like(c, x, 0), TIME, fixed(c, 0), fixed(c, size - n));
    x = op_fourier(c, mul(c, op_fourier(c, x, false), response), true);
    return mul(c, slice(c, x, TIME, fixed(c, 0), fixed(c, n)), w);
}

static ir_value forward_transform(op_call *c, ir_value x)
{
    if (!is_smooth(extent(x, TIME)->constant))
        return transform_by_chirp(c, x);
    x = op_unsqueeze(c, x, DONE);
    while (!dim_is(extent(x, TIME), 1))
        x = stage(c, x, choose_radix(extent(x, TIME)->constant));
    return op_merge_axes(c, x, TIME, 2);
}

static ir_value swap_parts(op_call *c, ir_value z)
{
    return op_complex(c, imaginary(c, z), real_part(z));
}

static void push_transform(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    *found = op_fourier(c, *given, false);
}

static void pull_transform(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    *found = op_fourier(c, *given, true);
}

ir_value op_fourier(op_call *c, ir_value x, bool inverse)
{
    if (inverse)
        return swap_parts(c, op_fourier(c, swap_parts(c, x), false));
    x = as_complex(c, x);
    ir_value y = forward_transform(c, x);
    /* A long transform is more work than folding takes on by itself. */
    if (ir_is_constant(real_part(y)) && ir_is_constant(imaginary(c, y)))
        return from_planes(c, op_stored(c, planes(c, y)), TIME);
    op_derivative rule = {push_transform, pull_transform, .n_operands = 1, .operands = &x};
    return op_with_complex_derivative(c, y, rule);
}

/* Real signals. One of even length n is transformed as n / 2 complex points z. With m the conjugate
 * of Z[n / 2 - k], bin k is then m + (Z[k] - m) (1 - i w^k) / 2, and Z follows from the bins by the
 * same rule with the conjugate factor. This gives either for 0 < k < n / 2. */
static ir_value untangle(op_call *c, ir_value z, int64_t n, bool inverse)
{
    int64_t count = n / 2 - 1;
    table factors = new_table(c, dtype(z), 1, count);
    for (int64_t k = 0; k < count; k++) {
        number w = root(k + 1, n);
        set_entry(&factors, k, (number){(1 + w.imaginary) / 2, (inverse ? w.real : -w.real) / 2});
    }
    ir_value mirror = op_slice(c, z, TIME, fixed(c, count), -1, fixed(c, count));
    mirror = op_conjugate(c, mirror);
    ir_value difference = sub(c, slice(c, z, TIME, fixed(c, 1), fixed(c, count)), mirror);
    return add(c, mirror, mul(c, difference, table_value(c, &factors)));
}

static ir_value point_at(op_call *c, ir_value x, int64_t k)
{
    return slice(c, x, TIME, fixed(c, k), fixed(c, 1));
}

static ir_value real_bin(op_call *c, ir_value x)
{
    return interleave(c->b, as_complex(c, x));
}

ir_value op_half_spectrum(op_call *c, ir_value x)
{
    int64_t n = extent(x, TIME)->constant;
    if (n % 2)
        return slice(c, op_fourier(c, x, false), TIME, fixed(c, 0), fixed(c, n / 2 + 1));
    ir_value z = deinterleave(c->b, op_split_axis(c, x, TIME, fixed(c, n / 2)));
    z = op_fourier(c, z, false);
    ir_value sums = point_at(c, z, 0), bins[3];
    bins[0] = real_bin(c, add(c, real_part(sums), imaginary(c, sums)));
    bins[1] = interleave(c->b, untangle(c, z, n, false));
    bins[2] = real_bin(c, sub(c, real_part(sums), imaginary(c, sums)));
    return deinterleave(c->b, concat(c, 3, bins, TIME));
}

/* Each bin but the first also stands for its mirror image. */
static ir_value odd_signal(op_call *c, ir_value bins, int64_t n, double scale)
{
    dim half = fixed(c, n / 2);
    ir_value first = scaled(c, real_part(point_at(c, bins, 0)), scale);
    ir_value rest = scaled(c, slice(c, bins, TIME, fixed(c, 1), half), 2 * scale);
    bins = concat(c, 2, ((ir_value[]){first, rest}), TIME);
    bins = op_pad_axis(c, bins, like(c, bins, 0), TIME, fixed(c, 0), half);
    return real_part(op_fourier(c, bins, true));
}

ir_value op_real_signal(op_call *c, ir_value bins, int64_t n, double scale)
{
    bins = as_complex(c, bins);
    if (n % 2)
        return odd_signal(c, bins, n, scale);
    ir_value first = real_part(point_at(c, bins, 0)), last = real_part(point_at(c, bins, n / 2));
    ir_value sum = add(c, first, last), points[2];
    points[0] = planes(c, scaled(c, op_complex(c, sum, sub(c, first, last)), scale));
    points[1] = planes(c, scaled(c, untangle(c, bins, n, true), 2 * scale));
    ir_value z = op_fourier(c, from_planes(c, concat(c, 2, points, TIME + 1), TIME), true);
    return op_merge_axes(c, interleave(c->b, z), TIME, 2);
}

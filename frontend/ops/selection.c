/* Operators whose results have an extent that depends on the data. Each narrows its work to a mask,
 * and op_true_places turns that into indices. */
#include "frontend/ops/selection.h"

enum {
    HALF_WORD = 32,
    MASK_LEVELS = 5,
    MASK_BITS = 1 << MASK_LEVELS, /* in a u32 */
};
/* 2^64 over the golden ratio: a product with it has well mixed high bits. */
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* The y of that length, for which y[places] = x and the rest is 0. */
static ir_value spread(op_call *c, ir_value x, ir_value places, dim length)
{
    return put(c, IR_REPLACE, zeros(c, dtype(x), SHAPE(length)), places, x);
}

static ir_value ascending_order(op_call *c, ir_value keys)
{
    return op_checked(c, ir_sort(c->b, keys, 0, extent(keys, 0), false));
}

/* At each true element of a vector, the number of those before it. */
static ir_value true_ranks(op_call *c, ir_value mask)
{
    return with(c, IR_SUB, op_accumulate(c, IR_ADD, convert(c, mask, IR_I64), 0), 1);
}

/* A vector of bools as u32 words, the first in the lowest bit. */
static ir_value pack_bits(op_call *c, ir_value mask)
{
    dim length = extent(mask, 0), n = dim_ceil_divi(length, MASK_BITS), width = fixed(c, MASK_BITS);
    mask =
        op_pad_axis(c, mask, like(c, mask, 0), 0, fixed(c, 0), dim_sub(dim_mul(n, width), length));
    ir_value bits = binary(c, IR_SHL, convert(c, reshape(c, mask, SHAPE(n, width)), IR_U32),
                           convert(c, range(c, width), IR_U32));
    return flatten(c, reduce(c, IR_ADD, bits, 1U << 1));
}

/* Each field of 2^level bits is replaced by the number of them that are set. */
static ir_value count_bits(op_call *c, ir_value words, int level)
{
    for (int width = 1; width < 1 << level; width *= 2) {
        uint32_t even_fields = UINT32_MAX / ((1U << width) + 1);
        words = add(c, with(c, IR_AND, words, even_fields),
                    with(c, IR_AND, with(c, IR_SHR, words, width), even_fields));
    }
    return words;
}

/* By bisection, the place of the set bit that has `before` others beneath it. */
static ir_value find_bit(op_call *c, ir_value words, ir_value before)
{
    ir_value place = like(c, words, 0);
    for (int level = MASK_LEVELS - 1; level >= 0; level--) {
        int width = 1 << level;
        ir_value lower = binary(c, IR_SHR, count_bits(c, words, level), place);
        lower = with(c, IR_AND, lower, (1U << width) - 1);
        ir_value within = less(c, before, lower);
        before = where(c, within, before, sub(c, before, lower));
        place = where(c, within, place, with(c, IR_ADD, place, width));
    }
    return place;
}

/* Scans and scatters are slow, so they go over words of the mask: each marks where its results
 * start, over the marks of the empty words before it. */
ir_value op_true_places(op_call *c, ir_value mask, const char *what)
{
    ir_value words = pack_bits(c, mask);
    ir_value counts = convert(c, count_bits(c, words, MASK_LEVELS), IR_I64);
    dim n = op_measure(c, reduce(c, IR_ADD, counts, 1), extent(mask, 0), what);
    ir_value starts = sub(c, op_accumulate(c, IR_ADD, counts, 0), counts);
    ir_value marks = spread(c, range(c, extent(words, 0)), starts, dim_addi(n, 1));
    ir_value owners = slice(c, op_accumulate(c, IR_MAX, marks, 0), 0, fixed(c, 0), n);
    ir_value before = convert(c, sub(c, range(c, n), op_take(c, starts, 0, owners)), IR_U32);
    ir_value bit = find_bit(c, op_take(c, words, 0, owners), before);
    return add(c, scaled(c, owners, MASK_BITS), convert(c, bit, IR_I64));
}

ir_value op_coordinates(op_call *c, ir_value places, const ir_shape *shape, int axis)
{
    ir_value parts[IR_MAX_RANK];
    /* Only narrow integers are divided a vector at a time. */
    places = ir_shape_count(c->cx, shape)->hi <= INT32_MAX ? convert(c, places, IR_I32) : places;
    for (int i = shape->rank - 1; i >= 0; i--) {
        ir_value size = op_dim_value(c, shape->at[i], dtype(places));
        ir_value rest = i ? divide(c, places, size) : like(c, places, 0);
        parts[i] = op_unsqueeze(c, convert(c, sub(c, places, mul(c, rest, size)), IR_I64), axis);
        places = rest;
    }
    return concat(c, shape->rank, parts, axis);
}

static ir_value non_zero(op_call *c)
{
    ir_value x = c->in[0], places = op_true_places(c, convert(c, flatten(c, x), IR_BOOL), "count");
    if (rank(x) == 0)
        return zeros(c, IR_I64, SHAPE(fixed(c, 0), extent(places, 0)));
    return op_coordinates(c, places, &x->type.shape, 0);
}

/* The first operand and the node's axis; without one, the operand is flattened. */
static ir_value along_axis(op_call *c, int *axis)
{
    ir_value x = op_attr(c, "axis") ? c->in[0] : flatten(c, c->in[0]);
    *axis = op_axis(c, op_int(c, "axis", 0), rank(x));
    return x;
}

static ir_value compress(op_call *c)
{
    int axis;
    ir_value x = along_axis(c, &axis), mask = op_ranked(c, 1, 1, 1);
    op_require(c, dtype(mask) == IR_BOOL, "the condition is %s, but must be bool",
               ir_dtypes[dtype(mask)].name);
    mask = slice(c, mask, 0, fixed(c, 0), dim_min(extent(mask, 0), extent(x, axis)));
    return op_take(c, x, axis, op_true_places(c, mask, "count"));
}

static void sort_by_column(op_call *body, const ir_value *in, ir_value *out, const void *columns)
{
    ir_value order = in[STEP_CARRIED], column = op_import_entry(body, columns, in[STEP_TRIP]);
    out[NEXT_CARRIED] =
        op_take(body, order, 0, ascending_order(body, op_take(body, column, 0, order)));
}

/* Stable sorts, from the last column to the first. */
static ir_value sort_rows(op_call *c, ir_value rows)
{
    ir_value order = range(c, extent(rows, 0));
    op_loop loop = {.length = extent(rows, 1),
                    .n_carried = 1,
                    .carried = &order,
                    .step = sort_by_column,
                    .user = op_flip(c, op_move_axis(c, rows, 1, 0), 0)};
    return op_run_loop(c, &loop)[0];
}

/* Which rows differ from those at `others`. NaNs count as equal, as they do in sorting. */
static ir_value rows_differ(op_call *c, ir_value rows, ir_value others)
{
    ir_value other = op_take(c, rows, 0, others);
    ir_value ordered = binary(c, IR_OR, equal(c, rows, rows), equal(c, other, other));
    ir_value differs = binary(c, IR_AND, ordered, unary(c, IR_NOT, equal(c, rows, other)));
    return flatten(c, reduce(c, IR_MAX, differs, 1U << 1));
}

static ir_value run_starts(op_call *c, ir_value rows)
{
    ir_value places = range(c, extent(rows, 0));
    ir_value before = with(c, IR_MAX, with(c, IR_SUB, places, 1), 0);
    return binary(c, IR_OR, rows_differ(c, rows, before), with(c, IR_EQ, places, 0));
}

static ir_value mix(op_call *c, ir_value x)
{
    x = binary(c, IR_XOR, x, with(c, IR_SHR, x, HALF_WORD));
    return mul(c, x, ir_scalar_bits(c->b, IR_U64, HASH_FACTOR));
}

/* Each is below the number of rows. */
static ir_value hash_rows(op_call *c, ir_value rows)
{
    ir_value bits = ir_is_float(dtype(rows))
                        ? op_checked(c, ir_bitcast(c->b, convert(c, rows, IR_F64), IR_U64))
                        : convert(c, rows, IR_U64);
    ir_value salts = mix(c, convert(c, op_positions(c, extent(rows, 1), 1, 2), IR_U64));
    ir_value sum = reduce(c, IR_ADD, mix(c, binary(c, IR_XOR, mix(c, bits), salts)), 1U << 1);
    ir_value high = with(c, IR_SHR, flatten(c, sum), HALF_WORD);
    return with(c, IR_SHR, mul(c, high, op_dim_value(c, extent(rows, 0), IR_U64)), HALF_WORD);
}

/* For each row, the first with its hash if that is equal to it, and otherwise itself. Only the rows
 * that stand for themselves need sorting, which are few where few are distinct. */
static ir_value stand_ins(op_call *c, ir_value rows)
{
    ir_value places = range(c, extent(rows, 0)), hashes = hash_rows(c, rows);
    ir_value table = put(c, IR_REPLACE, places, op_flip(c, hashes, 0), op_flip(c, places, 0));
    ir_value firsts = op_take(c, table, 0, hashes);
    return where(c, rows_differ(c, rows, firsts), places, firsts);
}

static ir_value unique(op_call *c)
{
    int axis;
    ir_value x = along_axis(c, &axis);
    dim width = op_count(c, x, axes_from(x, 0) & ~(1U << axis));
    ir_value rows = reshape(c, op_move_axis(c, x, axis, 0), SHAPE(extent(x, axis), width));
    ir_value stand_in = stand_ins(c, rows), stays = equal(c, stand_in, range(c, extent(rows, 0)));
    ir_value places = op_true_places(c, stays, "sorted");
    ir_value order = op_take(c, places, 0, sort_rows(c, op_take(c, rows, 0, places)));
    ir_value starts = run_starts(c, op_take(c, rows, 0, order));
    ir_value firsts = op_take(c, order, 0, op_true_places(c, starts, "count")),
             groups = true_ranks(c, starts);
    if (!op_flag(c, "sorted", true)) {
        ir_value arrival = ascending_order(c, firsts);
        ir_value ranks = spread(c, range(c, extent(firsts, 0)), arrival, extent(firsts, 0));
        firsts = op_take(c, firsts, 0, arrival);
        groups = op_take(c, ranks, 0, groups);
    }
    groups = op_take(c, spread(c, groups, order, extent(rows, 0)), 0, stand_in);
    c->out[1] = firsts;
    c->out[2] = groups;
    c->out[3] = put(c, IR_ADD, zeros(c, IR_I64, firsts->type.shape), groups,
                    broadcast(c, like(c, groups, 1), groups->type.shape));
    return op_take(c, x, axis, firsts);
}

static const op_row rows[] = {
    {"Compress", "input~ condition#", "axis", 1, AS_GIVEN, compress, 0},
    {"NonMaxSuppression",
     "boxes scores max_output_boxes_per_class?# iou_threshold? score_threshold?",
     "center_point_box", 1, AS_GIVEN, op_non_max_suppression, 0},
    {"NonZero", "X", "", 1, AS_GIVEN, non_zero, 0},
    {"Unique", "X", "axis sorted", 4, AS_GIVEN, unique, 0},
};

OP_FAMILY(op_selection, "Sizes that depend on the data");

/* Operators that read or write at positions held in tensors. */
#include "frontend/ops/formula.h"

#include <inttypes.h>
#include <math.h>

/* Longer lists of indices are not searched for a constant step. */
enum { LONGEST_RUN = 1024 };

static dim checked_index(op_call *c, dim index, dim n)
{
    require_le(c, dim_muli(n, -1), index, "an index must lie inside its axis");
    require_le(c, index, dim_addi(n, -1), "an index must lie inside its axis");
    return op_from_end(index, n);
}

/* Indices that are known and evenly spaced make a slice; NULL for others. */
static ir_value take_run(op_call *c, ir_value x, int axis, ir_value indices)
{
    dim count = element_count(c, indices), n = extent(x, axis);
    if (!dim_is_const(count) || count->constant < 1 || count->constant > LONGEST_RUN)
        return NULL;
    const dim *known = ir_known_dims(c->b, indices);
    if (!known)
        return NULL;
    dim first = checked_index(c, known[0], n), step = fixed(c, 1);
    for (int i = 1; i < count->constant; i++) {
        dim offset = dim_sub(checked_index(c, known[i], n), first);
        step = i == 1 ? offset : step;
        if (!dim_is_const(step) || dim_is(step, 0) || offset != dim_muli(step, i))
            return NULL;
    }
    ir_shape shape = {0};
    for (int i = 0; i < rank(x); i++) {
        for (int k = 0; i == axis && k < rank(indices); k++)
            op_insert_extent(c, &shape, shape.rank, extent(indices, k));
        if (i != axis)
            op_insert_extent(c, &shape, shape.rank, extent(x, i));
    }
    return reshape(c, op_slice(c, x, axis, first, step->constant, count), shape);
}

ir_value op_take(op_call *c, ir_value x, int axis, ir_value indices)
{
    ir_value y = ir_is_integer(dtype(indices)) ? take_run(c, x, axis, indices) : NULL;
    if (y)
        return y;
    y = op_gather(c, op_move_axis(c, x, axis, 0), 1, &indices);
    for (int i = 0; i < axis; i++)
        y = op_move_axis(c, y, rank(indices) + i, i);
    return y;
}

static ir_value gather(op_call *c)
{
    return op_take(c, c->in[0], op_axis(c, op_int(c, "axis", 0), rank(c->in[0])), c->in[1]);
}

/* For each axis of x, an element's own position, but on one axis `indices`. */
static const ir_value *element_indices(op_call *c, ir_value x, int axis, ir_value indices)
{
    op_require(c, rank(indices) == rank(x), "the indices have %d axes, but the data has %d",
               rank(indices), rank(x));
    ir_value *all = op_values(c, rank(x));
    for (int i = 0; i < rank(x); i++)
        all[i] = i == axis ? indices : op_positions(c, extent(indices, i), i, rank(x));
    return all;
}

ir_value op_take_elements(op_call *c, ir_value x, int axis, ir_value indices)
{
    return op_gather(c, x, rank(x), element_indices(c, x, axis, indices));
}

static ir_value gather_elements(op_call *c)
{
    return op_take_elements(c, c->in[0], op_axis(c, op_int(c, "axis", 0), rank(c->in[0])),
                            c->in[1]);
}

typedef struct scattering {
    ir_value x, updates;
    int count;
    const ir_value *indices;
} scattering;

static ir_value scatter_by(op_call *c, const scattering *s, ir_op combine, ir_value x, ir_value y)
{
    return op_scatter(c, combine, x, y, s->count, s->indices);
}

/* Rounded down. The sums of the upper and the lower halves of 64 bits cannot overflow. */
static ir_value integer_mean(op_call *c, const scattering *s, ir_value n)
{
    enum { HALF = 32 };
    ir_dtype wide = dtype(s->x) == IR_U64 ? IR_U64 : IR_I64;
    ir_value x = convert(c, s->x, wide), y = convert(c, s->updates, wide);
    ir_value upper = scatter_by(c, s, IR_ADD, with(c, IR_SHR, x, HALF), with(c, IR_SHR, y, HALF));
    ir_value lower =
        scatter_by(c, s, IR_ADD, with(c, IR_AND, x, UINT32_MAX), with(c, IR_AND, y, UINT32_MAX));
    n = convert(c, n, wide);
    ir_value rest = binary(c, IR_REM, add(c, binary(c, IR_REM, upper, n), n), n);
    upper = with(c, IR_SHL, divide(c, sub(c, upper, rest), n), HALF);
    return add(c, upper, divide(c, add(c, with(c, IR_SHL, rest, HALF), lower), n));
}

/* Where the sum overflows, that of terms which were scaled down first does not. */
static ir_value float_mean(op_call *c, const scattering *s, ir_value n)
{
    static const double DOWN = 0x1p-64;
    ir_value x = convert(c, s->x, IR_F64), y = convert(c, s->updates, IR_F64);
    n = convert(c, n, IR_F64);
    ir_value mean = divide(c, scatter_by(c, s, IR_ADD, x, y), n);
    if (dtype(s->x) != IR_F64)
        return mean;
    ir_value small = divide(c, scatter_by(c, s, IR_ADD, scaled(c, x, DOWN), scaled(c, y, DOWN)), n);
    return where(c, with(c, IR_LT, unary(c, IR_ABS, mean), INFINITY), mean,
                 scaled(c, small, 1 / DOWN));
}

static ir_value scatter(op_call *c, ir_value x, int count, const ir_value *indices)
{
    static const ir_op combines[] = {IR_REPLACE, IR_ADD, IR_MUL, IR_MAX, IR_MIN};
    static const ir_op on_bools[] = {IR_REPLACE, IR_MAX, IR_MIN, IR_MAX, IR_MIN};
    scattering s = {x, c->in[2], count, indices};
    int reduction = OP_CHOICE(c, "reduction", "none", "add", "mul", "max", "min", "mean");
    if (reduction < COUNT_OF(combines))
        return scatter_by(c, &s, (dtype(x) == IR_BOOL ? on_bools : combines)[reduction], x,
                          s.updates);
    op_require(c, dtype(x) != IR_BOOL && !is_complex(x) && dtype(x) == dtype(s.updates),
               "a mean needs data and updates of one real numeric dtype; add a Cast");
    ir_value one = ir_scalar(c->b, IR_I64, 1);
    ir_value n = scatter_by(c, &s, IR_ADD, broadcast(c, one, x->type.shape), one);
    return convert(c, (ir_is_float(dtype(x)) ? float_mean : integer_mean)(c, &s, n), dtype(x));
}

static ir_value scatter_elements(op_call *c)
{
    ir_value x = c->in[0];
    int axis = op_axis(c, op_int(c, "axis", 0), rank(x));
    const ir_value *indices = element_indices(c, x, axis, c->in[1]);
    return scatter(c, x, rank(x), indices);
}

/* The index tensors that the tuples along the last axis of operand 1 stand for, and their count.
 * Tuples of no indices choose all of the data, which gets a leading axis for them to index. */
static int unpack_tuples(op_call *c, int64_t batch, ir_value *data, ir_value *indices)
{
    ir_value tuples = op_ranked(c, 1, 1, IR_MAX_RANK);
    int last = rank(tuples) - 1;
    int64_t length = op_fixed(c, extent(tuples, last));
    op_require(c, batch >= 0 && batch <= last && length <= rank(*data) - batch,
               "%" PRId64 " batch axes and tuples of %" PRId64
               " indices do not fit data of rank %d",
               batch, length, rank(*data));
    int count = 0;
    for (; count < batch; count++) {
        require_eq(c, extent(tuples, count), extent(*data, count), "the batch axes must agree");
        indices[count] = op_positions(c, extent(tuples, count), count, last);
    }
    for (int i = 0; i < length; i++)
        indices[count++] = op_pick(c, tuples, last, i);
    if (length == 0) {
        ir_shape shape = tuples->type.shape;
        shape.rank--;
        *data = op_unsqueeze(c, *data, count);
        indices[count++] = broadcast(c, like(c, tuples, 0), shape);
    }
    return count;
}

static ir_value gather_nd(op_call *c)
{
    ir_value x = c->in[0], indices[IR_MAX_RANK];
    int count = unpack_tuples(c, op_int(c, "batch_dims", 0), &x, indices);
    return op_gather(c, x, count, indices);
}

static ir_value scatter_nd(op_call *c)
{
    ir_value x = c->in[0], indices[IR_MAX_RANK];
    int count = unpack_tuples(c, 0, &x, indices);
    return reshape(c, scatter(c, x, count, indices), c->in[0]->type.shape);
}

static ir_value tensor_scatter(op_call *c)
{
    ir_value cache = op_ranked(c, 0, 2, IR_MAX_RANK),
             update = op_ranked(c, 1, rank(cache), rank(cache));
    int axis = op_axis(c, op_int(c, "axis", -2), rank(cache));
    ir_value indices[IR_MAX_RANK] = {0};
    for (int i = 0; i <= axis; i++)
        indices[i] = op_positions(c, extent(update, i), i, axis + 1);
    if (c->in[2])
        indices[axis] = add(c, indices[axis], op_along(c, c->in[2], 0, axis + 1));
    if (OP_CHOICE(c, "mode", "linear", "circular") == 1)
        indices[axis] =
            binary(c, IR_REM, indices[axis], op_dim_value(c, extent(cache, axis), IR_I64));
    return op_scatter(c, IR_REPLACE, cache, update, axis + 1, indices);
}

static ir_value one_hot(op_call *c)
{
    c->in[1] = convert(c, c->in[1], IR_I64);
    dim depth = op_known_dim(c, 1);
    require_le(c, fixed(c, 0), depth, "the depth must not be negative");
    int axis = op_axis(c, op_int(c, "axis", -1), rank(c->in[0]) + 1);
    ir_value i = op_unsqueeze(c, convert(c, c->in[0], IR_I64), axis),
             values = op_ranked(c, 2, 1, 1);
    if (c->opset >= 11)
        i = where(c, with(c, IR_LT, i, 0), add(c, i, op_dim_value(c, depth, IR_I64)), i);
    require_eq(c, extent(values, 0), fixed(c, 2), "'values' must hold an off and an on value");
    return where(c, equal(c, i, op_positions(c, depth, axis, rank(i))), op_pick(c, values, 0, 1),
                 op_pick(c, values, 0, 0));
}

static ir_value trilu(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, IR_MAX_RANK);
    ir_value column = op_positions(c, last_extent(x), 1, 2);
    ir_value offset = sub(c, column, op_positions(c, extent(x, rank(x) - 2), 0, 2));
    ir_value k = c->in[1] ? op_scalar(c, 1) : like(c, offset, 0);
    ir_value kept =
        op_flag(c, "upper", true) ? binary(c, IR_LE, k, offset) : binary(c, IR_LE, offset, k);
    return where(c, kept, x, like(c, x, 0));
}

static ir_value reverse_sequence(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, IR_MAX_RANK);
    int batch = op_axis(c, op_int(c, "batch_axis", 1), 2),
        time = op_axis(c, op_int(c, "time_axis", 0), 2);
    op_require(c, batch != time, "'batch_axis' and 'time_axis' must differ");
    ir_value t = op_positions(c, extent(x, time), time, 2),
             length = op_along(c, c->in[1], batch, 2);
    ir_value indices[2];
    indices[batch] = op_positions(c, extent(x, batch), batch, 2);
    indices[time] = where(c, less(c, t, length), with(c, IR_SUB, sub(c, length, t), 1), t);
    return op_gather(c, x, 2, indices);
}

static const op_row rows[] = {
    {"Gather", "data~ indices#", "axis", 1, AS_GIVEN, gather, 0},
    {"GatherElements", "data~ indices#", "axis", 1, AS_GIVEN, gather_elements, 0},
    {"GatherND", "data~ indices#", "batch_dims", 1, AS_GIVEN, gather_nd, 0},
    {"OneHot", "indices# depth# values#~", "axis", 1, AS_GIVEN, one_hot, 0},
    {"ReverseSequence", "input~ sequence_lens#", "batch_axis time_axis", 1, AS_GIVEN,
     reverse_sequence, 0},
    {"Scatter", "data~ indices# updates~", "axis", 1, AS_GIVEN, scatter_elements, 0},
    {"ScatterElements", "data~ indices# updates~", "axis reduction", 1, AS_GIVEN, scatter_elements,
     0},
    {"ScatterND", "data~ indices# updates~", "reduction", 1, AS_GIVEN, scatter_nd, 0},
    {"TensorScatter", "past_cache~ update~ write_indices?#", "axis mode", 1, AS_GIVEN,
     tensor_scatter, 0},
    {"Trilu", "input~ k?#", "upper", 1, AS_GIVEN, trilu, 0},
};

OP_FAMILY(op_indexing, "Indexing");

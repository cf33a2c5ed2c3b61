/* Operators whose results have an extent that depends on the data. Each narrows its work to a mask,
 * and true_places turns that into indices. */
#include "frontend/ops/body.h"

enum { BOX_SIZE = 4 };

static ir_value range(op_call *c, dim n)
{
    return op_positions(c, n, 0, 1);
}

static ir_value flatten(op_call *c, ir_value x)
{
    return reshape(c, x, SHAPE(element_count(c, x)));
}

static ir_value zeros(op_call *c, ir_dtype type, ir_shape shape)
{
    return broadcast(c, ir_scalar(c->b, type, 0), shape);
}

static ir_value put(op_call *c, ir_op combine, ir_value x, ir_value places, ir_value updates)
{
    return op_checked(c, ir_scatter(c->b, combine, x, updates, 1, &places));
}

static ir_value sort_order(op_call *c, ir_value keys, bool descending)
{
    return op_checked(c, ir_sort(c->b, keys, 0, extent(keys, 0), descending));
}

/* At each true element of a vector, the number of those before it. */
static ir_value true_ranks(op_call *c, ir_value mask)
{
    return with(c, IR_SUB, op_checked(c, ir_scan(c->b, IR_ADD, convert(c, mask, IR_I64), 0)), 1);
}

/* The places of a vector's true elements, in order. The others all go to one spare place. */
static ir_value true_places(op_call *c, ir_value mask)
{
    dim length = extent(mask, 0);
    dim n = op_measure(c, reduce(c, IR_ADD, convert(c, mask, IR_I64), 1), length, "count");
    ir_value targets = where(c, mask, true_ranks(c, mask), op_dim_value(c, n, IR_I64));
    ir_value places = zeros(c, IR_I64, SHAPE(dim_addi(n, 1)));
    return slice(c, put(c, IR_REPLACE, places, targets, range(c, length)), 0, fixed(c, 0), n);
}

/* Row-major places as coordinates, which lie along a new axis. */
static ir_value coordinates(op_call *c, ir_value places, const ir_shape *shape, int axis)
{
    ir_value parts[IR_MAX_RANK];
    for (int i = shape->rank - 1; i >= 0; i--) {
        ir_value size = op_dim_value(c, shape->at[i], IR_I64);
        parts[i] = op_unsqueeze(c, i ? binary(c, IR_REM, places, size) : places, axis);
        places = divide(c, places, size);
    }
    return concat(c, shape->rank, parts, axis);
}

static ir_value non_zero(op_call *c)
{
    ir_value x = c->in[0], places = true_places(c, convert(c, flatten(c, x), IR_BOOL));
    if (rank(x) == 0)
        return zeros(c, IR_I64, SHAPE(fixed(c, 0), extent(places, 0)));
    return coordinates(c, places, &x->type.shape, 0);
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
    return op_take(c, x, axis, true_places(c, mask));
}

static void sort_by_column(op_call *body, const ir_value *in, ir_value *out, const void *columns)
{
    ir_value order = in[STEP_CARRIED], column = op_import_entry(body, columns, in[STEP_TRIP]);
    out[NEXT_CARRIED] =
        op_take(body, order, 0, sort_order(body, op_take(body, column, 0, order), false));
}

/* Stable sorts, from the last column to the first. */
static ir_value sort_rows(op_call *c, ir_value rows)
{
    ir_value order = range(c, extent(rows, 0));
    op_loop loop = {.trips = op_dim_value(c, extent(rows, 1), IR_I64),
                    .length = extent(rows, 1),
                    .n_carried = 1,
                    .carried = &order,
                    .step = sort_by_column,
                    .user = op_flip(c, op_move_axis(c, rows, 1, 0), 0)};
    return op_run_loop(c, &loop)[0];
}

/* Which rows differ from the one before. NaNs count as equal, as they do in sorting. */
static ir_value run_starts(op_call *c, ir_value rows)
{
    ir_value places = range(c, extent(rows, 0));
    ir_value before = op_take(c, rows, 0, with(c, IR_MAX, with(c, IR_SUB, places, 1), 0));
    ir_value ordered = binary(c, IR_OR, equal(c, rows, rows), equal(c, before, before));
    ir_value differs = binary(c, IR_AND, ordered, unary(c, IR_NOT, equal(c, rows, before)));
    return binary(c, IR_OR, flatten(c, reduce(c, IR_MAX, differs, 1U << 1)),
                  with(c, IR_EQ, places, 0));
}

/* The y for which y[order] = x. */
static ir_value undo_order(op_call *c, ir_value x, ir_value order)
{
    return put(c, IR_REPLACE, zeros(c, IR_I64, x->type.shape), order, x);
}

static ir_value unique(op_call *c)
{
    int axis;
    ir_value x = along_axis(c, &axis);
    dim width = op_count(c, x, axes_from(x, 0) & ~(1U << axis));
    ir_value rows = reshape(c, op_move_axis(c, x, axis, 0), SHAPE(extent(x, axis), width));
    ir_value order = sort_rows(c, rows), starts = run_starts(c, op_take(c, rows, 0, order));
    ir_value firsts = op_take(c, order, 0, true_places(c, starts)), groups = true_ranks(c, starts);
    if (!op_flag(c, "sorted", true)) {
        ir_value arrival = sort_order(c, firsts, false);
        firsts = op_take(c, firsts, 0, arrival);
        groups = op_take(c, undo_order(c, range(c, extent(firsts, 0)), arrival), 0, groups);
    }
    c->out[1] = firsts;
    c->out[2] = undo_order(c, groups, order);
    c->out[3] = put(c, IR_ADD, zeros(c, IR_I64, firsts->type.shape), groups,
                    broadcast(c, like(c, groups, 1), groups->type.shape));
    return op_take(c, x, axis, firsts);
}

/* NonMaxSuppression. A box is two low coordinates and then two high ones. */

typedef struct suppression {
    ir_value boxes, scores;        /* [batches, N, 4] and [batches * classes, N] */
    ir_value most, overlap, floor; /* scalars; `floor` may be NULL */
    dim classes, room;             /* for the boxes that one class keeps */
} suppression;

static ir_value box_half(op_call *c, ir_value boxes, int half)
{
    return slice(c, boxes, rank(boxes) - 1, fixed(c, 2L * half), fixed(c, 2));
}

static ir_value box_corners(op_call *c, ir_value boxes, bool centred)
{
    ir_value a = box_half(c, boxes, 0), b = box_half(c, boxes, 1), reach = scaled(c, b, 0.5);
    ir_value corners[] = {centred ? sub(c, a, reach) : binary(c, IR_MIN, a, b),
                          centred ? add(c, a, reach) : binary(c, IR_MAX, a, b)};
    return concat(c, 2, corners, rank(boxes) - 1);
}

static ir_value shared_side(op_call *c, ir_value x, ir_value y, int side)
{
    ir_value low = binary(c, IR_MAX, op_pick(c, x, 1, side), op_pick(c, y, 1, side));
    ir_value high = binary(c, IR_MIN, op_pick(c, x, 1, 2 + side), op_pick(c, y, 1, 2 + side));
    return with(c, IR_MAX, sub(c, high, low), 0);
}

static ir_value shared_area(op_call *c, ir_value x, ir_value y)
{
    return mul(c, shared_side(c, x, y, 0), shared_side(c, x, y, 1));
}

static ir_value overlaps_any(op_call *c, ir_value box, ir_value others, ir_value threshold)
{
    ir_value shared = shared_area(c, box, others);
    ir_value whole =
        sub(c, add(c, shared_area(c, box, box), shared_area(c, others, others)), shared);
    ir_value overlaps = binary(c, IR_AND, less(c, like(c, shared, 0), shared),
                               less(c, threshold, divide(c, shared, whole)));
    return reshape(c, reduce(c, IR_MAX, overlaps, 1), (ir_shape){0});
}

typedef struct candidates {
    suppression s; /* its boxes are these, best first */
    ir_value places;
} candidates;

enum { KEPT_COUNT, KEPT_PLACES, KEPT_BOXES, KEPT_VALUES };

/* A candidate is written after the kept boxes, which is done in place, and is kept by counting it.
 */
static void try_candidate(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    const candidates *all = user;
    const ir_value *kept = in + STEP_CARRIED;
    ir_value *next = out + NEXT_CARRIED, count = kept[KEPT_COUNT];
    ir_value box = op_import_entry(c, all->s.boxes, in[STEP_TRIP]);
    next[KEPT_PLACES] = put(c, IR_REPLACE, kept[KEPT_PLACES], count,
                            op_import_entry(c, all->places, in[STEP_TRIP]));
    next[KEPT_BOXES] = put(c, IR_REPLACE, kept[KEPT_BOXES], count, box);
    ir_value others =
        slice(c, next[KEPT_BOXES], 0, fixed(c, 0), op_measure(c, count, all->s.room, "kept"));
    ir_value beaten =
        overlaps_any(c, op_unsqueeze(c, box, 0), others, op_import(c, all->s.overlap));
    next[KEPT_COUNT] = where(c, beaten, count, with(c, IR_ADD, count, 1));
    out[NEXT_GO] = less(c, next[KEPT_COUNT], op_import(c, all->s.most));
}

/* Emits the places of the boxes that one class of one batch keeps, and then -1s. */
static void suppress_class(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    const suppression *s = user;
    ir_value scores = op_import_entry(c, s->scores, in[STEP_TRIP]);
    ir_value batch = divide(c, in[STEP_TRIP], op_dim_value(c, s->classes, IR_I64));
    ir_value places = s->floor ? true_places(c, less(c, op_import(c, s->floor), scores))
                               : range(c, extent(scores, 0));
    candidates all = {
        .s = {.most = op_import(c, s->most), .overlap = op_import(c, s->overlap), .room = s->room}};
    all.places = op_take(c, places, 0, sort_order(c, op_take(c, scores, 0, places), true));
    all.s.boxes = op_take(c, op_import_entry(c, s->boxes, batch), 0, all.places);

    ir_value none[KEPT_VALUES] = {ir_scalar(c->b, IR_I64, 0), zeros(c, IR_I64, SHAPE(s->room)),
                                  zeros(c, IR_F32, SHAPE(s->room, fixed(c, BOX_SIZE)))};
    op_loop loop = {.trips = op_dim_value(c, extent(places, 0), IR_I64),
                    .go = less(c, none[KEPT_COUNT], all.s.most),
                    .n_carried = KEPT_VALUES,
                    .carried = none,
                    .step = try_candidate,
                    .user = &all};
    const ir_value *kept = op_run_loop(c, &loop);
    out[NEXT_CARRIED] = where(c, less(c, range(c, s->room), kept[KEPT_COUNT]), kept[KEPT_PLACES],
                              ir_scalar(c->b, IR_I64, -1));
}

/* NULL for one that is skipped or empty. */
static ir_value setting(op_call *c, int operand, ir_dtype type)
{
    bool absent = !c->in[operand] || dim_is(element_count(c, c->in[operand]), 0);
    return absent ? NULL : convert(c, op_scalar(c, operand), type);
}

static ir_value non_max_suppression(op_call *c)
{
    ir_value boxes = op_ranked(c, 0, 3, 3), scores = op_ranked(c, 1, 3, 3);
    op_require(c, dtype(boxes) == IR_F32 && dtype(scores) == IR_F32,
               "boxes and scores must be f32; cast them");
    require_eq(c, extent(boxes, 2), fixed(c, BOX_SIZE), "a box must have 4 numbers");
    require_eq(c, extent(boxes, 0), extent(scores, 0), "boxes and scores must have one batch size");
    require_eq(c, extent(boxes, 1), extent(scores, 2),
               "each box must have one score in each class");
    suppression s = {.boxes = box_corners(c, boxes, op_flag(c, "center_point_box", false)),
                     .scores = op_merge_axes(c, scores, 0, 2),
                     .most = setting(c, 2, IR_I64),
                     .overlap = setting(c, 3, IR_F32),
                     .floor = setting(c, 4, IR_F32),
                     .classes = extent(scores, 1)};
    if (!s.most || dim_is(element_count(c, scores), 0))
        return zeros(c, IR_I64, SHAPE(fixed(c, 0), fixed(c, 3)));
    s.overlap = s.overlap ? s.overlap : like(c, scores, 0);
    const dim *most = ir_known_dims(c->b, s.most);
    s.room = most ? dim_min(extent(scores, 2), dim_max(*most, fixed(c, 1))) : extent(scores, 2);

    op_loop loop = {.trips = op_dim_value(c, extent(s.scores, 0), IR_I64),
                    .length = extent(s.scores, 0),
                    .n_emitted = 1,
                    .step = suppress_class,
                    .user = &s};
    ir_value kept = flatten(c, op_run_loop(c, &loop)[0]);
    ir_value places = true_places(c, binary(c, IR_LE, like(c, kept, 0), kept));
    ir_value groups = divide(c, places, op_dim_value(c, s.room, IR_I64));
    ir_value columns[] = {coordinates(c, groups, &SHAPE(extent(scores, 0), s.classes), 1),
                          op_unsqueeze(c, op_take(c, kept, 0, places), 1)};
    return concat(c, 2, columns, 1);
}

static const op_row rows[] = {
    {"Compress", "input condition#", "axis", 1, AS_GIVEN, compress, 0},
    {"NonMaxSuppression",
     "boxes scores max_output_boxes_per_class?# iou_threshold? score_threshold?",
     "center_point_box", 1, AS_GIVEN, non_max_suppression, 0},
    {"NonZero", "X", "", 1, AS_GIVEN, non_zero, 0},
    {"Unique", "X", "axis sorted", 4, AS_GIVEN, unique, 0},
};

OP_FAMILY(op_selection, "Sizes that depend on the data");

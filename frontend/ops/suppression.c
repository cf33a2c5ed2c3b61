/* NonMaxSuppression. A box is two low coordinates and then two high ones. */
#include "frontend/ops/selection.h"

enum {
    BOX_SIZE = 4,
    /* How many times more candidates each round of suppression sorts than the one before, and the
     * first than it may keep. Fewer rounds spare passes over the scores. */
    ROUND_GROWTH = 8,
};

/* Each loop sees less than the one around it: all classes, one class, and its best candidates. */
typedef struct suppression {
    ir_value boxes, scores, places; /* `places` leads from a score to its box */
    ir_value most, overlap, floor;  /* scalars; `floor` may be NULL */
    dim classes, room;              /* for the boxes that one class keeps */
} suppression;

static suppression import_all(op_call *body, const suppression *outside)
{
    suppression s = *outside;
    ir_value *values[] = {&s.boxes, &s.scores, &s.places, &s.most, &s.overlap, &s.floor};
    for (int i = 0; i < COUNT_OF(values); i++)
        *values[i] = op_import(body, *values[i]);
    return s;
}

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

enum { KEPT_COUNT, KEPT_PLACES, KEPT_BOXES, KEPT_VALUES };

/* A candidate is written after the kept boxes, which is done in place, and is kept by counting it.
 */
static void try_candidate(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    suppression s = import_all(c, user);
    const ir_value *kept = in + STEP_CARRIED;
    ir_value *next = out + NEXT_CARRIED, count = kept[KEPT_COUNT];
    ir_value place = op_take(c, s.places, 0, in[STEP_TRIP]), box = op_take(c, s.boxes, 0, place);
    next[KEPT_PLACES] = put(c, IR_REPLACE, kept[KEPT_PLACES], count, place);
    next[KEPT_BOXES] = put(c, IR_REPLACE, kept[KEPT_BOXES], count, box);
    dim n = op_measure(c, count, s.room, "kept");
    ir_value beaten = overlaps_any(c, op_unsqueeze(c, box, 0),
                                   slice(c, next[KEPT_BOXES], 0, fixed(c, 0), n), s.overlap);
    next[KEPT_COUNT] = where(c, beaten, count, with(c, IR_ADD, count, 1));
    out[NEXT_GO] = less(c, next[KEPT_COUNT], s.most);
}

enum { ROUND_TRIED, ROUND_KEPT, ROUND_VALUES };

/* Sorts and tries only the best candidates; if too few of them are kept, the next round has more.
 * It leaves the places of the kept boxes, and then -1s. */
static void try_best(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    suppression s = import_all(c, user);
    dim all = extent(s.scores, 0);
    dim best = op_measure(c, scaled(c, in[STEP_CARRIED + ROUND_TRIED], ROUND_GROWTH), all, "tried");
    s.places = op_take(c, s.places, 0, op_checked(c, ir_sort(c->b, s.scores, 0, best, true)));
    ir_value tried = op_dim_value(c, best, IR_I64);
    ir_value none[KEPT_VALUES] = {like(c, tried, 0), zeros(c, IR_I64, SHAPE(s.room)),
                                  zeros(c, IR_F32, SHAPE(s.room, fixed(c, BOX_SIZE)))};
    op_loop loop = {.trips = tried,
                    .go = ir_scalar(c->b, IR_BOOL, 1),
                    .n_carried = KEPT_VALUES,
                    .carried = none,
                    .step = try_candidate,
                    .user = &s};
    const ir_value *kept = op_run_loop(c, &loop);
    out[NEXT_GO] = binary(c, IR_AND, less(c, kept[KEPT_COUNT], s.most),
                          less(c, tried, op_dim_value(c, all, IR_I64)));
    out[NEXT_CARRIED + ROUND_TRIED] = tried;
    out[NEXT_CARRIED + ROUND_KEPT] = where(c, less(c, range(c, s.room), kept[KEPT_COUNT]),
                                           kept[KEPT_PLACES], like(c, tried, -1));
}

/* One class of one batch. */
static void suppress_class(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    suppression s = import_all(c, user);
    ir_value batch = divide(c, in[STEP_TRIP], op_dim_value(c, s.classes, IR_I64));
    s.boxes = op_take(c, s.boxes, 0, batch);
    s.scores = op_take(c, s.scores, 0, in[STEP_TRIP]);
    s.places = s.floor ? op_true_places(c, less(c, s.floor, s.scores), "candidates")
                       : range(c, extent(s.scores, 0));
    s.scores = op_take(c, s.scores, 0, s.places);
    ir_value wanted = binary(c, IR_MIN, s.most, op_dim_value(c, extent(s.scores, 0), IR_I64));
    ir_value start[ROUND_VALUES] = {wanted, broadcast(c, like(c, wanted, -1), SHAPE(s.room))};
    op_loop loop = {.go = less(c, like(c, wanted, 0), wanted),
                    .n_carried = ROUND_VALUES,
                    .carried = start,
                    .step = try_best,
                    .user = &s};
    out[NEXT_CARRIED] =
        dim_is(extent(s.scores, 0), 0) ? start[ROUND_KEPT] : op_run_loop(c, &loop)[ROUND_KEPT];
}

/* NULL for one that is skipped or empty. */
static ir_value setting(op_call *c, int operand, ir_dtype type)
{
    bool absent = !c->in[operand] || dim_is(element_count(c, c->in[operand]), 0);
    return absent ? NULL : convert(c, op_scalar(c, operand), type);
}

ir_value op_non_max_suppression(op_call *c)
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

    op_loop loop = {
        .length = extent(s.scores, 0), .n_emitted = 1, .step = suppress_class, .user = &s};
    ir_value kept = flatten(c, op_run_loop(c, &loop)[0]);
    ir_value places = op_true_places(c, binary(c, IR_LE, like(c, kept, 0), kept), "count");
    ir_value groups = divide(c, places, op_dim_value(c, s.room, IR_I64));
    ir_value columns[] = {op_coordinates(c, groups, &SHAPE(extent(scores, 0), s.classes), 1),
                          op_unsqueeze(c, op_take(c, kept, 0, places), 1)};
    return concat(c, 2, columns, 1);
}

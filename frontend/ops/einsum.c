/* Einsum: operands are joined from the left, each pair by one matrix product. */
#include "frontend/ops/formula.h"

#include <string.h>

/* Labels are the axes that "..." stands for, aligned at their ends, and then the letters in the
 * order of ASCII; so an implicit result has its labels in rising order. */
static const char LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
enum { FIRST_LETTER = IR_MAX_RANK, LABEL_COUNT = FIRST_LETTER + sizeof LETTERS - 1 };
_Static_assert(LABEL_COUNT <= 64, "a set of labels is one word");

typedef uint64_t label_set;
#define LABEL(label) ((label_set)1 << (label))

typedef struct term {
    ir_value value;
    int rank;
    int labels[IR_MAX_RANK];
} term;

static void append(op_call *c, term *t, int label)
{
    op_check_rank(c, t->rank + 1);
    t->labels[t->rank++] = label;
}

static label_set labels_of(const term *t)
{
    label_set set = 0;
    for (int i = 0; i < t->rank; i++)
        set |= LABEL(t->labels[i]);
    return set;
}

/* The first axis with that label, or the rank. */
static int axis_of(const term *t, int label)
{
    int axis = 0;
    while (axis < t->rank && t->labels[axis] != label)
        axis++;
    return axis;
}

/* Reads up to a comma, an arrow or the end. "..." stands for `hidden` axes. */
static term parse_term(op_call *c, const char **text, int hidden)
{
    term t = {0};
    for (bool dotted = false; **text && **text != ',' && **text != '-'; ++*text) {
        if (strncmp(*text, "...", 3) == 0 && !dotted) {
            for (int label = FIRST_LETTER - hidden; label < FIRST_LETTER; label++)
                append(c, &t, label);
            dotted = true;
            *text += 2;
        } else if (**text != ' ') {
            const char *letter = strchr(LETTERS, **text);
            op_require(c, letter, "the equation cannot be read from '%s'; use letters", *text);
            append(c, &t, FIRST_LETTER + (int)(letter - LETTERS));
        }
    }
    return t;
}

static term parse_operand(op_call *c, const char **text, ir_value x, int *most_hidden)
{
    const char *again = *text;
    int named = parse_term(c, &again, 0).rank, hidden = MAX(rank(x) - named, 0);
    term t = parse_term(c, text, hidden);
    op_require(c, t.rank == rank(x), "the equation gives %d axes to an operand of rank %d", t.rank,
               rank(x));
    *most_hidden = MAX(*most_hidden, hidden);
    t.value = x;
    return t;
}

static term without_axes(op_call *c, const term *t, ir_value x, unsigned axes)
{
    term result = {.value = op_squeeze(c, x, axes)};
    for (int axis = 0; axis < t->rank; axis++)
        if (!has_axis(axes, axis))
            append(c, &result, t->labels[axis]);
    return result;
}

/* A diagonal is every (n + 1)th element of its square. */
static term take_diagonals(op_call *c, term t)
{
    for (int axis = t.rank - 1; axis > 0; axis--) {
        int first = axis_of(&t, t.labels[axis]);
        if (first == axis)
            continue;
        dim n = extent(t.value, first);
        require_eq(c, n, extent(t.value, axis), "axes with one label must agree");
        ir_value x = op_merge_axes(c, op_move_axis(c, t.value, axis, first + 1), first, 2);
        x = op_slice(c, x, first, fixed(c, 0), op_fixed(c, n) + 1, n);
        t = without_axes(c, &t, op_unsqueeze(c, x, axis), 1U << axis);
    }
    return t;
}

static term sum_all_but(op_call *c, term t, label_set kept)
{
    unsigned axes = 0;
    for (int axis = 0; axis < t.rank; axis++)
        axes |= (unsigned)!(kept & LABEL(t.labels[axis])) << axis;
    return axes ? without_axes(c, &t, reduce(c, IR_ADD, t.value, axes), axes) : t;
}

/* Appends those of t's labels that are in the set, and returns their count. */
static int append_those(op_call *c, term *list, const term *t, label_set set)
{
    int before = list->rank;
    for (int axis = 0; axis < t->rank; axis++)
        if (set & LABEL(t->labels[axis]))
            append(c, list, t->labels[axis]);
    return list->rank - before;
}

static ir_value arrange(op_call *c, const term *t, const term *order)
{
    int perm[IR_MAX_RANK] = {0};
    for (int i = 0; i < order->rank; i++)
        perm[i] = axis_of(t, order->labels[i]);
    return op_transpose(c, t->value, perm);
}

/* A label whose extent is 1 on one side only broadcasts, so that side is as well without it. */
static term drop_broadcasts(op_call *c, term t, const term *other)
{
    unsigned axes = 0;
    for (int axis = 0; axis < t.rank; axis++) {
        int match = axis_of(other, t.labels[axis]);
        if (match < other->rank && dim_is(extent(t.value, axis), 1))
            axes |= 1U << axis;
    }
    return without_axes(c, &t, t.value, axes);
}

static term contract(op_call *c, term x, term y, label_set kept)
{
    x = drop_broadcasts(c, x, &y);
    y = drop_broadcasts(c, y, &x);
    x = sum_all_but(c, x, kept | labels_of(&y));
    y = sum_all_but(c, y, kept | labels_of(&x));
    label_set shared = labels_of(&x) & labels_of(&y);

    term left = {0}, right = {0};
    int batch = append_those(c, &left, &x, shared & kept);
    right = left;
    int rows = append_those(c, &left, &x, ~shared);
    term result = left;
    int inner = append_those(c, &left, &x, shared & ~kept);
    append_those(c, &right, &x, shared & ~kept);
    int columns = append_those(c, &right, &y, ~shared);
    append_those(c, &result, &y, ~shared);

    ir_value a = arrange(c, &x, &left), b = arrange(c, &y, &right);
    ir_shape shape = a->type.shape;
    shape.rank = batch + rows;
    for (int i = 0; i < columns; i++)
        op_insert_extent(c, &shape, shape.rank, extent(b, batch + inner + i));
    for (int i = 0; i < inner; i++)
        require_eq(c, extent(a, batch + rows + i), extent(b, batch + i),
                   "axes with one label must agree");
    a = op_merge_axes(c, op_merge_axes(c, a, batch + rows, inner), batch, rows);
    b = op_merge_axes(c, op_merge_axes(c, b, batch + inner, columns), batch, inner);
    result.value = reshape(c, inner ? dot(c, a, b) : mul(c, a, b), shape);
    return result;
}

static term parse_result(op_call *c, const char *text, const term *terms, int hidden)
{
    label_set seen = 0, repeated = 0;
    for (int i = 0; i < c->n_in; i++) {
        for (int axis = 0; axis < terms[i].rank; axis++) {
            repeated |= seen & LABEL(terms[i].labels[axis]);
            seen |= LABEL(terms[i].labels[axis]);
        }
    }
    term result = {0};
    if (strncmp(text, "->", 2) == 0) {
        text += 2;
        result = parse_term(c, &text, hidden);
    } else {
        for (int label = 0; label < LABEL_COUNT; label++)
            if (seen & LABEL(label) && (label < FIRST_LETTER || !(repeated & LABEL(label))))
                append(c, &result, label);
    }
    op_require(c, !*text, "the equation goes on after its last term, with '%s'", text);
    for (int axis = 0; axis < result.rank; axis++)
        op_require(
            c, seen & LABEL(result.labels[axis]) && axis_of(&result, result.labels[axis]) == axis,
            "each label of the result must come from an operand, and appear once");
    return result;
}

ir_value op_einsum(op_call *c)
{
    const char *text = op_string(c, "equation");
    term *terms = NEW_ARRAY(&c->cx->arena, term, c->n_in);
    int hidden = 0;
    for (int i = 0; i < c->n_in; i++) {
        op_require(c, i == 0 || *text == ',', "the equation has %d terms for %d operands", i,
                   c->n_in);
        text += i > 0;
        terms[i] = parse_operand(c, &text, c->in[i], &hidden);
    }
    term result = parse_result(c, text, terms, hidden);

    /* What is still needed once each term has been joined. */
    label_set *needed = NEW_ARRAY(&c->cx->arena, label_set, c->n_in);
    needed[c->n_in - 1] = labels_of(&result);
    for (int i = c->n_in - 1; i > 0; i--)
        needed[i - 1] = needed[i] | labels_of(&terms[i]);
    term t = sum_all_but(c, take_diagonals(c, terms[0]), needed[0]);
    for (int i = 1; i < c->n_in; i++)
        t = contract(c, t, take_diagonals(c, terms[i]), needed[i]);
    return arrange(c, &t, &result);
}

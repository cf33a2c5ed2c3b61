/* The transpose of each linear primitive: from the cotangent of its result to its operands'. */
#include "passes/differentiate_internal.h"

typedef struct transposer {
    ir_builder *b;
    sweep *s;
    const ir_node *node;
    ir_value ct, mask;
} transposer;

static bool wants(const transposer *t, int operand)
{
    return sweep_wants(t->s, t->node->operands[operand]);
}

static void give(const transposer *t, int operand, ir_value value)
{
    sweep_add(t->s, t->node->operands[operand], (cotangent){value, t->mask});
}

static dim number(const transposer *t, int64_t value)
{
    return dim_const(ir_builder_context(t->b), value);
}

static ir_value zero(const transposer *t)
{
    return ir_scalar(t->b, t->ct->type.dtype, 0);
}

static void transpose_select(const transposer *t)
{
    ir_value condition = t->node->operands[0];
    for (int i = 1; i <= 2; i++) {
        ir_value taken = i == 1 ? condition : ir_unary(t->b, IR_NOT, condition);
        ir_value mask = t->mask ? ir_binary(t->b, IR_AND, t->mask, taken) : taken;
        sweep_add(t->s, t->node->operands[i], (cotangent){t->ct, mask});
    }
}

static bool transpose_elementwise(const transposer *t)
{
    ir_builder *b = t->b;
    const ir_value *x = t->node->operands;
    switch (t->node->op) {
    case IR_ADD:
    case IR_SUB:
        give(t, 0, t->ct);
        give(t, 1, t->node->op == IR_SUB ? ir_unary(b, IR_NEG, t->ct) : t->ct);
        return true;
    case IR_NEG: give(t, 0, ir_unary(b, IR_NEG, t->ct)); return true;
    case IR_MUL:
        for (int i = 0; i < 2; i++)
            if (wants(t, i))
                give(t, i, ir_mul(b, t->ct, x[1 - i]));
        return true;
    case IR_DIV:
        if (!wants(t, 1))
            give(t, 0, ir_div(b, t->ct, x[1]));
        return !wants(t, 1);
    case IR_SELECT: transpose_select(t); return true;
    case IR_CONVERT: give(t, 0, ir_convert(b, t->ct, x[0]->type.dtype)); return true;
    default: return false;
    }
}

static ir_value sum_to(ir_builder *b, ir_value x, const ir_shape *shape)
{
    unsigned axes = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        axes |= (unsigned)(shape->at[axis] != x->type.shape.at[axis]) << axis;
    return ir_reduce(b, IR_ADD, x, axes);
}

static ir_value untranspose(ir_builder *b, ir_value x, const int *perm)
{
    int inverse[IR_MAX_RANK] = {0};
    for (int i = 0; i < x->type.shape.rank; i++)
        inverse[perm[i]] = i;
    return ir_transpose(b, x, inverse);
}

/* Puts the elements of one axis back where the slice found them, with zeros between. */
static ir_value unslice_axis(const transposer *t, ir_value x, int axis)
{
    ir_builder *b = t->b;
    dim start = t->node->attrs.start[axis], n = x->type.shape.at[axis];
    dim whole = t->node->operands[0]->type.shape.at[axis];
    int64_t step = t->node->attrs.step[axis];
    if (step < 0) {
        x = ir_flip(b, x, axis);
        start = dim_add(start, dim_muli(dim_addi(n, -1), step));
        step = -step;
    }
    if (step > 1) {
        x = ir_pad_axis(b, ir_split_axis(b, x, axis, n, number(t, 1)), zero(t), axis + 1,
                        number(t, 0), number(t, step - 1));
        x = ir_merge_axes(b, x, axis, 2);
    }
    return ir_pad_axis(b, x, zero(t), axis, start,
                       dim_sub(whole, dim_add(start, dim_muli(n, step))));
}

/* The slices that split a value are joined again, rather than each padded and added. */
static void transpose_slice(const transposer *t)
{
    const ir_attrs *a = &t->node->attrs;
    ir_value x = t->node->operands[0], ct = t->ct;
    int cut = -1;
    for (int axis = 0; axis < x->type.shape.rank; axis++) {
        dim n = t->ct->type.shape.at[axis];
        bool plain = a->step[axis] == 1 && dim_is_const(a->start[axis]) && dim_is_const(n);
        if (cut < 0 && plain && n != x->type.shape.at[axis] && n->constant > 0)
            cut = axis;
        else
            ct = unslice_axis(t, ct, axis);
    }
    if (cut < 0 || ir_is_poison(ct))
        give(t, 0, ct);
    else
        sweep_add_part(t->s, x, ct, cut, a->start[cut]->constant);
}

static void transpose_view(const transposer *t)
{
    const ir_shape *from = &t->node->operands[0]->type.shape;
    switch (t->node->op) {
    case IR_RESHAPE: give(t, 0, ir_reshape(t->b, t->ct, from)); break;
    case IR_TRANSPOSE: give(t, 0, untranspose(t->b, t->ct, t->node->attrs.perm)); break;
    case IR_BROADCAST: give(t, 0, sum_to(t->b, t->ct, from)); break;
    case IR_SLICE: transpose_slice(t); break;
    case IR_NO_VIEW: break;
    }
}

static void transpose_pad(const transposer *t)
{
    ir_builder *b = t->b;
    const ir_shape *inside = &t->node->operands[0]->type.shape, *whole = &t->ct->type.shape;
    const dim *before = t->node->attrs.before;
    ir_value ct = t->ct;
    dim after[IR_MAX_RANK];
    for (int axis = 0; axis < inside->rank; axis++) {
        ct = ir_slice_axis(b, ct, axis, before[axis], 1, inside->at[axis]);
        after[axis] = dim_sub(dim_sub(whole->at[axis], inside->at[axis]), before[axis]);
    }
    give(t, 0, ct);
    if (!wants(t, 1))
        return;
    ir_value border = ir_pad(b, ir_zeros(b, &(ir_type){IR_BOOL, *inside}), ir_scalar(b, IR_BOOL, 1),
                             before, after);
    ir_value sum =
        ir_reduce(b, IR_ADD, ir_select(b, border, t->ct, zero(t)), (1U << whole->rank) - 1);
    give(t, 1, ir_reshape(b, sum, &(ir_shape){0}));
}

static void transpose_concat(const transposer *t)
{
    int axis = t->node->attrs.axis;
    dim start = number(t, 0);
    for (int i = 0; i < t->node->n_operands; i++) {
        dim n = t->node->operands[i]->type.shape.at[axis];
        if (wants(t, i))
            give(t, i, ir_slice_axis(t->b, t->ct, axis, start, 1, n));
        start = dim_add(start, n);
    }
}

/* Scattering into the sum so far costs only the elements that were gathered. */
static void transpose_gather(const transposer *t)
{
    const ir_value *x = t->node->operands;
    ir_value sum = diff_or_zeros(t->b, sweep_take(t->s, x[0]), &x[0]->type);
    give(t, 0, ir_scatter(t->b, IR_ADD, sum, t->ct, t->node->n_operands - 1, x + 1));
}

/* Which updates no later one replaces; it broadcasts to their shape. */
static ir_value surviving_updates(const transposer *t)
{
    ir_builder *b = t->b;
    const ir_value *x = t->node->operands;
    int count = t->node->n_operands - 2;
    ir_shape places = x[0]->type.shape, picks = x[2]->type.shape;
    ir_shape all = {1, {ir_shape_count(ir_builder_context(b), &picks)}};
    places.rank = count;
    ir_value order = ir_reshape(b, ir_iota(b, &all, 0), &picks);
    ir_value last =
        ir_scatter(b, IR_REPLACE, ir_zeros(b, &(ir_type){IR_I64, places}), order, count, x + 2);
    while (picks.rank < x[1]->type.shape.rank)
        picks.at[picks.rank++] = number(t, 1);
    return ir_reshape(b, ir_binary(b, IR_EQ, ir_gather(b, last, count, x + 2), order), &picks);
}

static void transpose_scatter(const transposer *t)
{
    ir_builder *b = t->b;
    const ir_value *indices = t->node->operands + 2;
    int count = t->node->n_operands - 2;
    bool replaces = t->node->attrs.combine == IR_REPLACE;
    if (wants(t, 1)) {
        ir_value picked = ir_gather(b, t->ct, count, indices);
        bool may_clash = replaces && !ir_shape_is_unit(&indices[0]->type.shape);
        give(t, 1, may_clash ? ir_select(b, surviving_updates(t), picked, zero(t)) : picked);
    }
    if (wants(t, 0))
        give(t, 0, replaces ? ir_scatter(b, IR_REPLACE, t->ct, zero(t), count, indices) : t->ct);
}

static bool transpose_combination(const transposer *t)
{
    ir_builder *b = t->b;
    const ir_attrs *a = &t->node->attrs;
    if (a->combine != IR_ADD && a->combine != IR_REPLACE)
        return false;
    if (t->node->op == IR_SCATTER)
        transpose_scatter(t);
    else if (t->node->op == IR_REDUCE)
        give(t, 0, ir_broadcast(b, t->ct, &t->node->operands[0]->type.shape));
    else
        give(t, 0, ir_flip(b, ir_scan(b, IR_ADD, ir_flip(b, t->ct, a->axis), a->axis), a->axis));
    return true;
}

bool diff_transpose(ir_builder *b, sweep *s, const ir_node *node, cotangent ct)
{
    transposer t = {b, s, node, ct.value, ct.mask};
    if (ir_ops[node->op].class == IR_CLASS_CONTROL)
        return false;
    if (ir_ops[node->op].class == IR_CLASS_ELEMENTWISE)
        return transpose_elementwise(&t);
    const ir_shape *from = &node->operands[0]->type.shape;
    if (node->op == IR_RESHAPE && t.mask) {
        t.mask = ir_reshape(b, t.mask, from);
    } else if (node->op == IR_TRANSPOSE && t.mask) {
        t.mask = untranspose(b, t.mask, node->attrs.perm);
    } else if (t.mask) {
        t.ct = ir_select(b, t.mask, t.ct, zero(&t));
        t.mask = NULL;
    }
    switch (node->op) {
    case IR_ANY_VIEW: transpose_view(&t); return true;
    case IR_PAD: transpose_pad(&t); return true;
    case IR_CONCAT: transpose_concat(&t); return true;
    case IR_COPY: give(&t, 0, t.ct); return true;
    case IR_GATHER: transpose_gather(&t); return true;
    case IR_SCATTER:
    case IR_REDUCE:
    case IR_SCAN: return transpose_combination(&t);
    case IR_DOT:
    case IR_CONV: diff_transpose_product(b, s, node, t.ct); return true;
    default: return false;
    }
}

/* Each primitive as a term. Recursion here is over the values of one job, whose depth fusion caps.
 */
#include "passes/lower_value.h"

#include "ir/rules.h"
#include "ir/scalar.h"

static term_node memory_node(term_kind kind, const location *where, const point *p, point *shifted)
{
    const ir_type *type = &where->array->type;
    for (int axis = 0; axis < type->shape.rank; axis++)
        shifted->at[axis] = dim_add(where->start[axis], p->at[axis]);
    return (term_node){.kind = kind,
                       .dtype = type->dtype,
                       .array = where->array,
                       .n_dims = type->shape.rank,
                       .dims = shifted->at};
}

term lower_load(lowered *whole, const location *from, const point *p)
{
    point shifted;
    return term_make(&whole->terms, memory_node(TERM_LOAD, from, p, &shifted));
}

term lower_store(const location *to, const point *p, term value)
{
    point shifted;
    term_node node = memory_node(TERM_STORE, to, p, &shifted);
    node.n_operands = 1;
    node.operands = &value;
    return term_make(value->pool, node);
}

location constant_location(lowered *whole, ir_value x)
{
    ir_context *cx = whole->cx;
    location **known = (location **)map_address_slot(&cx->arena, &whole->constants, x);
    if (!*known) {
        bool packed = x->node->op == IR_COPY;
        layout l = packed ? layout_of_copy(x->node) : layout_row_major(x->type.shape.rank);
        l.dense = true;
        location made = location_create(cx, whole->n_arrays++, &x->type, l);
        constant_view view;
        find_constant_view(cx, packed ? x->node->operands[0] : x, &view);
        made.array->name = x->name;
        made.array->place = PLAN_WEIGHTS;
        made.array->offset = weights_add(&whole->weights, &view, made.array);
        *known = arena_copy(&cx->arena, &made, sizeof made);
    }
    return **known;
}

static term lower_constant(nest_builder *b, ir_value x, const point *p)
{
    const ir_tensor *tensor = &x->node->attrs.tensor;
    if (x->node->op == IR_CONST && ir_tensor_count(tensor) == 1)
        return term_const(&b->whole->terms, tensor->dtype, ir_tensor_get(tensor, 0));
    location from = constant_location(b->whole, x);
    return lower_load(b->whole, &from, p);
}

static term choose(dim selector, int count, const term *choices)
{
    term_node node = {
        .kind = TERM_CHOOSE, .dtype = choices[0]->dtype, .n_dims = 1, .dims = &selector};
    node.n_operands = count;
    node.operands = choices;
    return term_make(choices[0]->pool, node);
}

static term lower_dims(nest_builder *b, const ir_node *node, const point *p)
{
    ir_context *cx = b->whole->cx;
    const ir_type *type = &node->results[0].type;
    int count = (int)ir_shape_count(cx, &type->shape)->constant;
    term *choices = NEW_ARRAY(&cx->arena, term, count);
    for (int i = 0; i < count; i++)
        choices[i] = term_dim(&b->whole->terms, node->attrs.dims[i]);
    term chosen = choose(point_flatten(cx, p, &type->shape, 0, type->shape.rank), count, choices);
    return type->dtype == IR_I64 ? chosen : term_apply(IR_CONVERT, type->dtype, 1, &chosen);
}

static term lower_interleaved(nest_builder *b, const ir_node *node, const point *p)
{
    term *choices = NEW_ARRAY(&b->whole->cx->arena, term, node->n_operands);
    point within = *p;
    within.at[node->attrs.axis] = dim_const(b->whole->cx, 0);
    for (int i = 0; i < node->n_operands; i++)
        choices[i] = lower_value(b, node->operands[i], &within);
    return choose(p->at[node->attrs.axis], node->n_operands, choices);
}

int lower_indices(nest_builder *b, const ir_node *node, const point *p, point *selected,
                  term *checks)
{
    int first = ir_first_index(node), count = node->n_operands - first;
    const ir_shape *shape = &node->operands[0]->type.shape;
    for (int axis = 0; axis < count; axis++) {
        term index = lower_value(b, node->operands[first + axis], p);
        term_node check = {
            .kind = TERM_CHECK, .dtype = IR_I64, .n_dims = 1, .dims = &shape->at[axis]};
        check.n_operands = 1;
        check.operands = &index;
        checks[axis] = term_make(index->pool, check);
        selected->at[axis] = term_as_index(checks[axis], shape->at[axis]);
    }
    int index_rank = node->operands[first]->type.shape.rank;
    for (int axis = count; axis < shape->rank; axis++)
        selected->at[axis] = p->at[index_rank + axis - count];
    return count;
}

/* An address may not need an index at all, as in a gather from a broadcast; it is still checked. */
term lower_checked(term value, int count, const term *checks)
{
    term operands[1 + IR_MAX_RANK] = {value};
    term_node node = {
        .kind = TERM_AFTER, .dtype = value->dtype, .n_operands = 1, .operands = operands};
    for (int i = 0; i < count; i++)
        if (checks[i]->kind == TERM_CHECK)
            operands[node.n_operands++] = checks[i];
    return node.n_operands == 1 ? value : term_make(value->pool, node);
}

static term lower_gather(nest_builder *b, const ir_node *node, const point *p)
{
    point selected;
    term checks[IR_MAX_RANK];
    int count = lower_indices(b, node, p, &selected, checks);
    return lower_checked(lower_value(b, node->operands[0], &selected), count, checks);
}

static term lower_short_reduction(nest_builder *b, const ir_node *node, point p, int axis)
{
    const ir_type *type = &node->operands[0]->type;
    while (axis < type->shape.rank && !(node->attrs.axes >> axis & 1))
        axis++;
    if (axis == type->shape.rank)
        return lower_value(b, node->operands[0], &p);
    term joined[2] = {NULL, NULL};
    for (int i = 0; i < type->shape.at[axis]->constant; i++) {
        p.at[axis] = dim_const(b->whole->cx, i);
        joined[i > 0] = lower_short_reduction(b, node, p, axis + 1);
        if (i > 0)
            joined[0] = term_apply(node->attrs.combine, type->dtype, 2, joined);
    }
    return joined[0];
}

static dim add_reduce_loop(nest_builder *b, dim extent)
{
    loop_list *loops = &b->nest->reduce_loops;
    loop *l = &loops->at[loops->count];
    *l = (loop){.slot = FIRST_REDUCE_SLOT + loops->count++, .extent = extent, .count = extent};
    return loop_index(l);
}

static dim window_index(nest_builder *b, const ir_window *window, int axis, dim at, dim size)
{
    dim tap = dim_muli(add_reduce_loop(b, size), window->dilation[axis]);
    return dim_add(dim_muli(at, window->stride[axis]), tap);
}

/* The points of its operands that one turn of a reduction reads. */
static void reduction_points(nest_builder *b, const ir_node *node, point *x, point *y)
{
    const ir_shape *shape = &node->operands[node->n_operands - 1]->type.shape;
    const ir_window *window = &node->attrs.window;
    if (node->op == IR_DOT) {
        x->at[shape->rank - 1] = y->at[shape->rank - 2] =
            add_reduce_loop(b, shape->at[shape->rank - 2]);
    } else if (node->op == IR_CONV) {
        dim filter = x->at[1], per_group = dim_divi(shape->at[0], node->attrs.groups);
        for (int axis = 2; axis < shape->rank; axis++) {
            x->at[axis] = window_index(b, window, axis, x->at[axis], shape->at[axis]);
            y->at[axis] = loop_index(&b->nest->reduce_loops.at[axis - 2]);
        }
        y->at[0] = filter;
        y->at[1] = x->at[1] = add_reduce_loop(b, shape->at[1]);
        if (node->attrs.groups > 1)
            x->at[1] = dim_add(dim_mul(dim_div(filter, per_group), shape->at[1]), y->at[1]);
    } else {
        for (int axis = 0; axis < shape->rank; axis++)
            if (node->op == IR_WINDOW)
                x->at[axis] = window_index(b, window, axis, x->at[axis],
                                           dim_const(b->whole->cx, window->size[axis]));
            else if (node->attrs.axes >> axis & 1)
                x->at[axis] = add_reduce_loop(b, shape->at[axis]);
    }
}

static term lower_reduction(nest_builder *b, const ir_node *node, const point *p)
{
    ir_dtype dtype = node->results[0].type.dtype;
    bool product = node->op == IR_DOT || node->op == IR_CONV;
    ir_op combine = product ? IR_ADD : node->attrs.combine;
    point x = *p, y = *p;
    reduction_points(b, node, &x, &y);
    loop_list *loops = &b->nest->reduce_loops;
    for (int i = 0; i < loops->count; i++) {
        loops->at[i].serial = b->whole->exact && ir_is_float(dtype);
        if (dim_is(loops->at[i].extent, 0)) {
            loops->count = 0;
            return term_const(&b->whole->terms, dtype, ir_identity(combine, dtype));
        }
    }
    term body = lower_value(b, node->operands[0], &x);
    if (product)
        body = term_apply(node->attrs.times ? node->attrs.times : IR_MUL, dtype, 2,
                          (term[]){body, lower_value(b, node->operands[1], &y)});
    if (loops->count == 0)
        return body;
    return term_make(body->pool, (term_node){.kind = TERM_REDUCE,
                                             .op = combine,
                                             .dtype = dtype,
                                             .n_operands = 1,
                                             .operands = &body});
}

/* One load of the word that the fields fill, if they lie side by side in an aligned one. */
static term load_word(const term *fields, int count)
{
    const array *a = fields[0]->array;
    if (fields[0]->kind != TERM_LOAD || a->layout.panel || a->place == PLAN_ARGUMENT ||
        fields[0]->dtype != a->type.dtype)
        return NULL;
    int inner = a->layout.order[a->type.shape.rank - 1];
    for (int i = 1; i < count; i++) {
        if (fields[i]->kind != TERM_LOAD || fields[i]->array != a)
            return NULL;
        for (int axis = 0; axis < a->type.shape.rank; axis++)
            if (fields[i]->dims[axis] != dim_addi(fields[0]->dims[axis], axis == inner ? i : 0))
                return NULL;
    }
    dim size = dim_const(fields[0]->pool->cx, count);
    if (!dim_exact_div(fields[0]->dims[inner], size) ||
        !dim_exact_div(a->type.shape.at[inner], size))
        return NULL;
    term_node word = *fields[0];
    word.dtype = IR_I32;
    return term_make(word.pool, word);
}

static term shift_left(term word, dim bits)
{
    term wide = term_dim(word->pool, bits), count = term_apply(IR_CONVERT, IR_I32, 1, &wide);
    return dim_is(bits, 0) ? word : term_apply(IR_SHL, IR_I32, 2, (term[]){word, count});
}

static term lower_join(nest_builder *b, const ir_node *node, const point *p)
{
    ir_value x = node->operands[0];
    int size = ir_dtypes[x->type.dtype].size, count = ir_dtypes[IR_I32].size / size;
    term fields[sizeof(int32_t)] = {0};
    point at = *p;
    for (int i = 0; i < count; i++) {
        at.at[node->attrs.axis] = dim_addi(dim_muli(p->at[node->attrs.axis], count), i);
        fields[i] = lower_value(b, x, &at);
    }
    term word = fields[0]->n_dims ? load_word(fields, count) : NULL;
    if (word)
        return word;
    for (int i = 0; i < count; i++) {
        term own = term_apply(IR_CONVERT, size == 1 ? IR_U8 : IR_U16, 1, &fields[i]);
        own = shift_left(term_apply(IR_CONVERT, IR_I32, 1, &own),
                         dim_const(b->whole->cx, 8L * size * i));
        word = i ? term_apply(IR_OR, IR_I32, 2, (term[]){word, own}) : own;
    }
    return word;
}

static term lower_spread(nest_builder *b, const ir_node *node, point p)
{
    const ir_attrs *attrs = &node->attrs;
    dim at = p.at[attrs->axis], source = p.at[attrs->axis] = dim_divi(at, attrs->groups);
    dim later = dim_addi(dim_sub(dim_muli(source, attrs->groups), at), attrs->groups - 1);
    return shift_left(lower_value(b, node->operands[0], &p), dim_muli(later, attrs->shift));
}

static term lower_elementwise(nest_builder *b, const ir_node *node, const point *p)
{
    term operands[IR_MAX_ARITY];
    for (int i = 0; i < node->n_operands; i++)
        operands[i] = lower_value(b, node->operands[i], p);
    term_node applied =
        *term_apply(node->op, node->results[0].type.dtype, node->n_operands, operands);
    /* Fused into one reader's sum and rounded for another, a product would have two values. */
    applied.rounded =
        node->op == IR_MUL && (b->whole->exact || b->fusion->shared[node->results->id]);
    return term_make(applied.pool, applied);
}

static term compute(nest_builder *b, const ir_node *node, const point *p)
{
    if (!is_view(node->results) && ir_ops[node->op].class != IR_CLASS_SOURCE)
        PUSH(&b->whole->cx->arena, b->nest->nodes, node);
    switch (node->op) {
    case IR_DIMS: return lower_dims(b, node, p);
    case IR_IOTA: return term_dim(&b->whole->terms, p->at[node->attrs.axis]);
    case IR_ANY_ELEMENTWISE: return lower_elementwise(b, node, p);
    case IR_ANY_VIEW: {
        point source = view_source(b->whole->cx, node, p);
        return lower_value(b, node->operands[0], &source);
    }
    case IR_COPY: return lower_value(b, node->operands[0], p);
    case IR_CONCAT: return lower_interleaved(b, node, p);
    case IR_JOIN: return lower_join(b, node, p);
    case IR_SPREAD: return lower_spread(b, node, *p);
    case IR_GATHER: return lower_gather(b, node, p);
    case IR_REDUCE:
    case IR_DOT:
    case IR_CONV:
    case IR_WINDOW:
        return is_short_reduction(node) ? lower_short_reduction(b, node, *p, 0)
                                        : lower_reduction(b, node, p);
    /* Each of these lies in memory before it is read; see fuse_node. */
    case IR_PARAM:
    case IR_CONST:
    case IR_PAD:
    case IR_SCATTER:
    case IR_SORT:
    case IR_MEASURE:
    case IR_SCAN:
    case IR_ANY_CONTROL: break;
    }
    ir_bug(b->whole->cx, node->origin, "a %s was fused", ir_ops[node->op].name);
    return term_const(&b->whole->terms, node->results->type.dtype, 0);
}

term lower_value(nest_builder *b, ir_value x, const point *p)
{
    ir_context *cx = b->whole->cx;
    const location *home = &b->fusion->homes[x->id];
    /* Only a loop that never runs reads an empty tensor. */
    if (dim_is(ir_shape_count(cx, &x->type.shape), 0))
        return term_const(&b->whole->terms, x->type.dtype, 0);
    if (lies_in_weights(cx, x->node))
        return lower_constant(b, x, p);
    if (home->array && b->fusion->writers[x->id] != b->job)
        return lower_load(b->whole, home, p);

    const void *key[1 + IR_MAX_RANK] = {x};
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        key[1 + axis] = p->at[axis];
    term *known = (term *)map_slot(&cx->arena, &b->known, key, sizeof key);
    if (!*known) {
        term value = compute(b, x->node, p);
        *known = home->array ? lower_store(home, p, value) : value;
    }
    return *known;
}

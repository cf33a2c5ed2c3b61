/* Constant folding. A value that depends only on constants becomes one if that costs little time
 * and no space; otherwise its nodes stay, and it is computed only if someone asks. Both draw on one
 * budget for the whole compilation. */
#include "ir/emit.h"
#include "ir/interpret.h"

static double count_of(const ir_type *type)
{
    ir_tensor t = ir_tensor_of_type(type);
    return (double)ir_tensor_count(&t);
}

static double bytes_of(const ir_type *type)
{
    return count_of(type) * ir_dtypes[type->dtype].size;
}

static bool is_constant(const ir_node *node)
{
    const ir_shape *shape = &node->results->type.shape;
    if (node->op == IR_PARAM || node->op == IR_DIMS || node->op == IR_MEASURE ||
        !ir_shape_is_static(shape))
        return false;
    for (int i = 0; i < node->n_operands; i++)
        if (!ir_knowledge_of(node->operands[i])->constant)
            return false;
    for (int i = 0; i < shape->rank; i++)
        if ((node->op == IR_SLICE && !dim_is_const(node->attrs.start[i])) ||
            (node->op == IR_PAD && !dim_is_const(node->attrs.before[i])))
            return false;
    return true;
}

/* The operand elements that go into each element of the result. */
static double reach(const ir_node *node)
{
    double terms = 1;
    if (node->op == IR_DOT || node->op == IR_CONV) {
        const ir_shape *w = &node->operands[1]->type.shape;
        terms = (double)w->at[node->op == IR_DOT ? w->rank - 2 : 1]->constant;
    }
    if (node->op == IR_CONV || node->op == IR_WINDOW)
        for (int i = 0; i < node->results->type.shape.rank; i++)
            terms *= (double)node->attrs.window.size[i];
    return terms;
}

/* What the distinct parts of a concatenation hold, none counting for more than its source. */
static double joined_bytes(ir_builder *b, const ir_node *node)
{
    map seen = {0};
    double bytes = 0;
    for (int i = 0; i < node->n_operands; i++) {
        ir_value x = node->operands[i];
        if (map_address_add(&b->cx->arena, &seen, x))
            bytes += MIN(bytes_of(&x->type), ir_knowledge_of(x)->source_bytes);
    }
    return bytes;
}

static ir_knowledge weigh(ir_builder *b, const ir_node *node)
{
    const ir_type *type = &node->results->type;
    ir_knowledge known = {.constant = true, .work = count_of(type) * reach(node)};
    if (node->op == IR_CONST || node->op == IR_CONCAT)
        known.source_bytes = node->op == IR_CONST ? bytes_of(type) : joined_bytes(b, node);
    for (int i = 0; i < node->n_operands; i++) {
        const ir_knowledge *operand = ir_knowledge_of(node->operands[i]);
        known.source_bytes = MAX(known.source_bytes, operand->source_bytes);
        known.work += operand->work;
    }
    return known;
}

static bool is_small(const ir_type *type)
{
    return count_of(type) <= IR_SMALL_ELEMENTS;
}

static bool is_worth_folding(const ir_entry *draft)
{
    const ir_node *node = &draft->node;
    const ir_type *type = &node->results->type;
    double sources = draft->known.source_bytes;
    if (node->op == IR_CONST || node->op == IR_BROADCAST || node->op == IR_COPY)
        return false;
    /* Weights are packed by reading through their views, so a copy would be made for nothing. */
    if (ir_ops[node->op].class == IR_CLASS_VIEW)
        return node->operands[0]->node->op == IR_CONST && is_small(&node->operands[0]->type);
    return (is_small(type) || bytes_of(type) <= MIN(sources, IR_MAX_FOLD_BYTES)) &&
           draft->known.work <= IR_FOLD_WORK + IR_FOLD_PASSES * sources;
}

static const ir_tensor *tensor_of(ir_value x)
{
    return x->node->op == IR_CONST ? &x->node->attrs.tensor : ir_knowledge_of(x)->tensor;
}

/* The time that the interpreter takes over this node alone, in plain operations on an element. */
static double effort(const ir_node *node)
{
    /* A sort's is the height of a heap of a million. */
    enum { SORT_EFFORT = 20 };
    double elements = count_of(&node->results->type) * reach(node);
    bool reads_all = ir_ops[node->op].class != IR_CLASS_VIEW;
    for (int i = node->op == IR_GATHER; reads_all && i < node->n_operands; i++)
        elements = MAX(elements, count_of(&node->operands[i]->type));
    return elements * (node->op == IR_SORT ? SORT_EFFORT : MAX(1, ir_ops[node->op].cost));
}

/* Arithmetic on shapes must go on when the budget is spent, so a small node is paid for in steps.
 */
static bool pay(ir_costs *costs, const ir_node *node)
{
    double work = effort(node), bytes = bytes_of(&node->results->type);
    if (work <= IR_SMALL_ELEMENTS && is_small(&node->results->type)) {
        costs->steps += (int64_t)work / IR_FOLD_WORK_PER_STEP;
        return true;
    }
    double most_work = IR_TOTAL_FOLD_WORK + IR_FOLD_WORK_PER_BYTE * costs->weight_bytes;
    double most_bytes = IR_TOTAL_FOLD_BYTES + IR_FOLD_BYTES_PER_BYTE * costs->weight_bytes;
    if (bytes > IR_MAX_FOLD_BYTES || costs->fold_work + work > most_work ||
        costs->fold_bytes + bytes > most_bytes)
        return false;
    costs->fold_work += work;
    costs->fold_bytes += bytes;
    return true;
}

/* A node whose operands have their tensors. NULL if it costs too much, if memory runs out, or if an
 * index is out of range. */
static const ir_tensor *evaluate(ir_context *cx, arena *storage, const ir_node *node)
{
    ir_tensor *operands = NEW_ARRAY(&cx->arena, ir_tensor, node->n_operands + 1);
    ir_tensor *result = &operands[node->n_operands];
    for (int i = 0; i < node->n_operands; i++)
        operands[i] = *tensor_of(node->operands[i]);
    *result = ir_tensor_of_type(&node->results->type);
    if (node->op == IR_RESHAPE) {
        result->data = operands->data;
        return result;
    }
    if (!pay(&cx->costs, node))
        return NULL;
    result->data = arena_try(storage, ir_tensor_bytes(result));
    return result->data && ir_evaluate(node, operands, result) ? result : NULL;
}

typedef LIST(ir_value) values;

/* Marks the value that failed and those that wait for it, so that nothing walks down to it again.
 */
static bool give_up(values pending)
{
    ir_knowledge_of(pending.at[pending.count - 1])->given_up = true;
    for (int i = pending.count - 2; i >= 0; i--) {
        const ir_node *node = pending.at[i]->node;
        for (int k = 0; k < node->n_operands; k++)
            ir_knowledge_of(pending.at[i])->given_up |=
                ir_knowledge_of(node->operands[k])->given_up;
    }
    return false;
}

/* Gives a constant value its tensor, and lists in `done` each value that got one on the way. */
static bool materialize(ir_context *cx, arena *storage, ir_value root, values *done)
{
    values pending = {0};
    if (!tensor_of(root))
        PUSH(&cx->arena, pending, root);
    while (pending.count) {
        int waiting = pending.count;
        ir_value x = pending.at[waiting - 1];
        if (tensor_of(x)) {
            pending.count--;
            continue;
        }
        if (ir_knowledge_of(x)->given_up)
            return give_up(pending);
        cx->costs.steps++;
        for (int i = 0; i < x->node->n_operands; i++)
            if (!tensor_of(x->node->operands[i]))
                PUSH(&cx->arena, pending, x->node->operands[i]);
        if (pending.count > waiting)
            continue;
        PUSH(&cx->arena, *done, x);
        if (!(ir_knowledge_of(x)->tensor = evaluate(cx, storage, x->node)))
            return give_up(pending);
    }
    return true;
}

static void free_scratch(void *scratch)
{
    arena_free(scratch);
}

/* The lazy operands are computed in scratch memory, and forgotten again. */
static ir_value fold_constant(ir_builder *b, const ir_node *draft)
{
    ir_context *cx = b->cx;
    arena *scratch = NEW(&cx->arena, arena);
    arena_defer(&cx->arena, free_scratch, scratch);
    values done = {0};
    bool ready = true;
    for (int i = 0; ready && i < draft->n_operands; i++)
        ready = materialize(cx, scratch, draft->operands[i], &done);
    const ir_tensor *result = ready ? evaluate(cx, &cx->arena, draft) : NULL;
    for (int i = 0; i < done.count; i++)
        ir_knowledge_of(done.at[i])->tensor = NULL;
    arena_free(scratch);
    return result ? ir_constant(b, result) : NULL;
}

static bool all_constant(const dim *dims, const ir_type *type)
{
    for (int i = 0, count = (int)count_of(type); i < count; i++)
        if (!dim_is_const(dims[i]))
            return false;
    return true;
}

ir_value ir_fold(ir_builder *b, ir_entry *draft)
{
    const ir_node *node = &draft->node;
    const ir_type *type = &node->results->type;
    ir_spend(b->cx, IR_STEPS_TO_MAKE);
    if (is_constant(node)) {
        draft->known = weigh(b, node);
        return is_worth_folding(draft) ? fold_constant(b, node) : NULL;
    }
    const dim *dims = draft->known.dims = ir_fold_dims(b, node);
    if (!dims || node->op == IR_DIMS)
        return NULL;
    /* IR_DIMS holds no bools, and a broadcast is cheaper as it is; their elements are just noted.
     */
    bool stays = type->dtype == IR_BOOL || node->op == IR_BROADCAST;
    return stays && !all_constant(dims, type) ? NULL : ir_dims(b, type, dims);
}

bool ir_is_constant(ir_value x)
{
    return !ir_is_poison(x) && ir_knowledge_of(x)->constant;
}

const ir_tensor *ir_known_tensor(ir_builder *b, ir_value x)
{
    values done = {0};
    if (!ir_is_constant(x))
        return NULL;
    return materialize(b->cx, &b->cx->arena, x, &done) ? tensor_of(x) : NULL;
}

const dim *ir_known_dims(ir_builder *b, ir_value x)
{
    if (ir_is_float(x->type.dtype))
        return NULL;
    const ir_tensor *t = ir_known_tensor(b, x);
    if (!t)
        return ir_knowledge_of(x)->dims;
    int64_t count = ir_tensor_count(t);
    dim *dims = NEW_ARRAY(&b->cx->arena, dim, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t value = ir_bits_to_int(t->dtype, ir_tensor_get(t, i));
        if (t->dtype == IR_U64 && value < 0)
            return NULL;
        dims[i] = dim_const(b->cx, value);
    }
    return dims;
}

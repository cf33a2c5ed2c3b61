/* Folding small integer tensors whose elements are expressions in the model's dimensions, which is
 * how exported models compute their shapes. A bool is 0 or 1. Sizes are taken not to overflow 64
 * bits; narrower types wrap as they do at run time. */
#include "ir/emit.h"
#include "ir/interpret.h"
#include "ir/rules.h"
#include "ir/scalar.h"

/* Operands past these are left to run time, so that no result is more than a dim can hold. */
enum { MAX_TERMS = 8, MAX_DEGREE = DIM_MAX_DEGREE / 2, MAX_ATOMS = 32 };
#define MAX_COEFFICIENT (INT64_C(1) << 29)
#define MAX_CONSTANT (INT64_C(1) << 33)

static bool within(int64_t value, int64_t bound)
{
    return value >= -bound && value <= bound;
}

/* `budget` counts down the atoms met, for an expression may share its parts many times over. */
static bool is_plain(dim d, int *budget)
{
    if (d->kind == DIM_SYMBOL)
        return true;
    if (d->kind != DIM_SUM)
        return --*budget >= 0 && is_plain(d->a, budget) && is_plain(d->b, budget);
    for (int i = 0; i < d->n_monomials; i++) {
        const dim_monomial *m = &d->monomials[i];
        if (m->degree > MAX_DEGREE || !within(m->scale, MAX_COEFFICIENT))
            return false;
        for (int j = 0; j < m->degree; j++)
            if (!is_plain(m->atoms[j], budget))
                return false;
    }
    return d->n_monomials <= MAX_TERMS && within(d->constant, MAX_CONSTANT);
}

static bool is_tame(dim d)
{
    int budget = MAX_ATOMS;
    return d && is_plain(d, &budget);
}

static dim product(dim x, dim y)
{
    if (!is_tame(x) || !is_tame(y) ||
        !(within(x->constant, MAX_COEFFICIENT) || within(y->constant, MAX_COEFFICIENT)))
        return NULL;
    return dim_mul(x, y);
}

static dim negated(dim x)
{
    return x ? dim_muli(x, -1) : NULL;
}

/* 1 where x < y, and 0 elsewhere. */
static dim less(ir_builder *b, dim x, dim y)
{
    dim zero = dim_const(b->cx, 0), one = dim_const(b->cx, 1);
    if (ir_assures_le(b, y, x))
        return zero;
    return ir_assures_le(b, dim_addi(x, 1), y) ? one : dim_min(dim_max(dim_sub(y, x), zero), one);
}

static dim differs(ir_builder *b, dim x, dim y)
{
    dim below = less(b, x, y), above = less(b, y, x);
    return dim_is(below, 1) ? below : dim_is(above, 1) ? above : dim_add(below, above);
}

static dim logical_not(dim x)
{
    return dim_addi(negated(x), 1);
}

/* As IR_DIV: towards zero, and 0 where y is 0. */
static dim quotient(ir_builder *b, dim x, dim y)
{
    dim zero = dim_const(b->cx, 0);
    if (y->lo < 0 && y->hi <= 0)
        return negated(quotient(b, x, negated(y)));
    if (!ir_assures_le(b, zero, y))
        return NULL;
    if (dim_is(y, 0))
        return zero;
    dim q = dim_exact_div(x, y);
    if (!q && ir_assures_le(b, zero, x))
        q = dim_div(x, y);
    if (!q)
        q = dim_sub(dim_div(dim_max(x, zero), y), dim_div(dim_max(negated(x), zero), y));
    return product(q, less(b, zero, y));
}

/* x as `dtype` holds it. */
static dim wrapped(ir_builder *b, dim x, ir_dtype dtype)
{
    if (!x || dtype == IR_I64 || dtype == IR_BOOL)
        return x;
    if (dtype == IR_U64)
        return ir_assures_le(b, dim_const(b->cx, 0), x) ? x : NULL;
    int64_t period = INT64_C(1) << 8 * ir_dtypes[dtype].size;
    int64_t lo = ir_dtypes[dtype].kind == IR_KIND_SIGNED ? -period / 2 : 0;
    if (x->lo >= lo && x->hi < lo + period)
        return x;
    return is_tame(x) ? dim_addi(dim_mod(dim_addi(x, -lo), dim_const(b->cx, period)), lo) : NULL;
}

/* One element of an elementwise op that gives `dtype`, before wrapping. */
static dim arithmetic(ir_builder *b, ir_op op, ir_dtype dtype, const dim *operands)
{
    dim x = operands[0], y = operands[1], zero = dim_const(b->cx, 0), part;
    bool logic = dtype == IR_BOOL;
    switch (op) {
    case IR_ADD: return dim_add(x, y);
    case IR_SUB: return dim_sub(x, y);
    case IR_MUL: return product(x, y);
    case IR_DIV: return quotient(b, x, y);
    case IR_REM: return (part = product(quotient(b, x, y), y)) ? dim_sub(x, part) : NULL;
    case IR_NEG: return negated(x);
    case IR_ABS: return dim_add(dim_max(x, zero), dim_max(negated(x), zero)); /* visibly >= 0 */
    case IR_AND: return logic ? dim_min(x, y) : NULL;
    case IR_OR: return logic ? dim_max(x, y) : NULL;
    case IR_XOR: return logic ? differs(b, x, y) : NULL;
    case IR_NOT: return logic ? logical_not(x) : dim_addi(negated(x), -1);
    case IR_EQ: return logical_not(differs(b, x, y));
    case IR_LT: return less(b, x, y);
    case IR_LE: return logical_not(less(b, y, x));
    case IR_CONVERT: return logic ? differs(b, x, zero) : x;
    case IR_SELECT:
        return (part = product(x, dim_sub(y, operands[2]))) ? dim_add(operands[2], part) : NULL;
    default: return NULL;
    }
}

static dim element(ir_builder *b, ir_op op, ir_dtype dtype, const dim *operands)
{
    dim x = operands[0], y = operands[1];
    /* These pass on any constant, such as the largest i64 that stands for the end of an axis. */
    if (op == IR_SELECT && dim_is_const(x))
        return operands[x->constant ? 1 : 2];
    if (op == IR_MAX || op == IR_MIN) {
        if (dim_proves_le(x, y) || dim_proves_le(y, x))
            return dim_proves_le(x, y) == (op == IR_MIN) ? x : y;
        return is_tame(x) && is_tame(y) ? (op == IR_MIN ? dim_min : dim_max)(x, y) : NULL;
    }
    for (int i = 0; i < ir_ops[op].arity; i++)
        if (!is_tame(operands[i]))
            return NULL;
    return wrapped(b, arithmetic(b, op, dtype, operands), dtype);
}

static int count_of(ir_value x)
{
    ir_tensor t = ir_tensor_of_type(&x->type);
    return (int)ir_tensor_count(&t);
}

static bool fold_elementwise(ir_builder *b, const ir_node *node, const dim **operands, dim *result)
{
    for (int i = 0; i < count_of(node->results); i++) {
        dim x[IR_MAX_ARITY] = {0};
        for (int j = 0; j < node->n_operands; j++)
            x[j] = operands[j][i];
        if (!(result[i] = element(b, node->op, node->results->type.dtype, x)))
            return false;
    }
    return true;
}

static bool fold_reduce(ir_builder *b, const ir_node *node, const dim *operand, dim *result)
{
    const ir_type *type = &node->operands[0]->type;
    for (int i = 0; i < count_of(node->operands[0]); i++) {
        int64_t at = 0, rest = i, stride = 1;
        for (int axis = type->shape.rank - 1; axis >= 0; axis--) {
            int64_t kept = node->results->type.shape.at[axis]->constant;
            at += rest % type->shape.at[axis]->constant % kept * stride;
            rest /= type->shape.at[axis]->constant;
            stride *= kept;
        }
        dim pair[IR_MAX_ARITY] = {result[at], operand[i]};
        result[at] = pair[0] ? element(b, node->attrs.combine, type->dtype, pair) : operand[i];
        if (!result[at])
            return false;
    }
    return true;
}

/* The interpreter moves the expressions' addresses as it would move any 64-bit elements. */
static bool fold_movement(ir_builder *b, const ir_node *node, const dim **operands, dim *result)
{
    _Static_assert(sizeof(dim) == sizeof(uint64_t), "a dim is moved as a u64");
    bool indexed = node->op == IR_GATHER || node->op == IR_SCATTER;
    ir_tensor *tensors = NEW_ARRAY(&b->cx->arena, ir_tensor, node->n_operands);
    for (int i = 0; i < node->n_operands; i++) {
        if (indexed && i >= ir_first_index(node)) {
            const ir_tensor *index = ir_known_tensor(b, node->operands[i]);
            if (!index)
                return false;
            tensors[i] = *index;
        } else {
            tensors[i] = ir_tensor_of_type(&(ir_type){IR_U64, node->operands[i]->type.shape});
            tensors[i].data = (void *)operands[i];
        }
    }
    for (int i = 0; i < node->results->type.shape.rank; i++)
        if ((node->op == IR_SLICE && !dim_is_const(node->attrs.start[i])) ||
            (node->op == IR_PAD && !dim_is_const(node->attrs.before[i])))
            return false;
    ir_tensor moved = ir_tensor_of_type(&(ir_type){IR_U64, node->results->type.shape});
    moved.data = result;
    return ir_evaluate(node, tensors, &moved);
}

static bool is_followed(ir_value x)
{
    if (ir_is_float(x->type.dtype) || !ir_shape_is_static(&x->type.shape))
        return false;
    ir_tensor t = ir_tensor_of_type(&x->type);
    return ir_tensor_count(&t) <= IR_MAX_DIMS;
}

const dim *ir_fold_dims(ir_builder *b, const ir_node *draft)
{
    if (draft->op == IR_DIMS)
        return draft->attrs.dims;
    if (draft->op == IR_MEASURE)
        return NULL;
    bool symbolic = false;
    for (int i = 0; i < draft->n_operands; i++) {
        const ir_knowledge *known = ir_knowledge_of(draft->operands[i]);
        if (!is_followed(draft->operands[i]) || known->work > IR_FOLD_WORK ||
            !(known->dims || known->constant))
            return NULL;
        symbolic |= known->dims != NULL;
    }
    if (!symbolic || !is_followed(draft->results))
        return NULL;
    const dim **operands = NEW_ARRAY(&b->cx->arena, const dim *, draft->n_operands);
    for (int i = 0; i < draft->n_operands; i++)
        if (!(operands[i] = ir_known_dims(b, draft->operands[i])))
            return NULL;
    dim *result = NEW_ARRAY(&b->cx->arena, dim, count_of(draft->results));
    if (ir_ops[draft->op].class == IR_CLASS_ELEMENTWISE)
        return fold_elementwise(b, draft, operands, result) ? result : NULL;
    if (draft->op == IR_REDUCE)
        return fold_reduce(b, draft, operands[0], result) ? result : NULL;
    bool only_moves = !ir_computes(draft) && draft->op != IR_SORT;
    return only_moves && fold_movement(b, draft, operands, result) ? result : NULL;
}

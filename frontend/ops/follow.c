/* Integer values as polynomials in what they are computed from, so that i + 3 and i can be seen to
 * differ by 3 whatever i is. */
#include "frontend/ops/formula.h"

/* Nodes looked at for one operand, which bounds the time and the recursion. */
enum { FOLLOW_BUDGET = 256, MAX_FOLLOWED_DEGREE = 2 };

typedef struct follower {
    op_call *c;
    map *unknowns;
    int budget;
} follower;

bool op_is_unknown(dim d)
{
    return d->slots & DIM_ANY_DATA;
}

static dim unknown(follower *f, ir_value x, int64_t element)
{
    const int64_t key[] = {x->id, element};
    void **slot = map_slot(&f->c->cx->arena, f->unknowns, key, sizeof key);
    if (!*slot)
        *slot = NEW(&f->c->cx->arena, char);
    return dim_data(*slot, 0, fixed(f->c, INT32_MAX));
}

bool op_is_modest(dim d)
{
    bool modest = d->constant > INT32_MIN && d->constant < INT32_MAX;
    for (int i = 0; i < d->n_monomials; i++)
        modest &= d->monomials[i].scale > INT32_MIN && d->monomials[i].scale < INT32_MAX &&
                  d->monomials[i].degree <= MAX_FOLLOWED_DEGREE;
    return modest;
}

static dim follow(follower *f, ir_value x, int64_t element);

static dim follow_arithmetic(follower *f, const ir_node *node, int64_t element)
{
    dim a = follow(f, node->operands[0], element), b = follow(f, node->operands[1], element);
    if (!op_is_modest(a) || !op_is_modest(b))
        return unknown(f, node->results, element);
    return (node->op == IR_ADD ? dim_add : node->op == IR_SUB ? dim_sub : dim_mul)(a, b);
}

static dim follow_concat(follower *f, const ir_node *node, int64_t element)
{
    const ir_value *part = node->operands;
    for (; element >= extent(*part, 0)->constant; part++)
        element -= extent(*part, 0)->constant;
    return follow(f, *part, element);
}

static dim follow(follower *f, ir_value x, int64_t element)
{
    const ir_node *node = x->node;
    dim count = element_count(f->c, x);
    bool plain = f->budget-- > 0 && (dtype(x) == IR_I64 || dtype(x) == IR_I32) &&
                 dim_is_const(count) && count->constant <= IR_MAX_DIMS;
    const dim *known = plain ? ir_known_dims(f->c->b, x) : NULL;
    if (known)
        return known[element];
    ir_value from = plain && node->n_operands ? node->operands[0] : NULL;
    if (!from)
        return unknown(f, x, element);
    if (node->op == IR_ADD || node->op == IR_SUB || node->op == IR_MUL)
        return follow_arithmetic(f, node, element);
    if (node->op == IR_RESHAPE || (node->op == IR_CONVERT && dtype(from) == IR_I32))
        return follow(f, from, element);
    if (node->op == IR_BROADCAST && ir_shape_is_unit(&from->type.shape))
        return follow(f, from, 0);
    if (node->op == IR_CONCAT && rank(x) == 1)
        return follow_concat(f, node, element);
    return unknown(f, x, element);
}

dim_list op_follow(op_call *c, int operand, map *unknowns)
{
    ir_value x = c->in[operand];
    dim count = element_count(c, x);
    if (!ir_is_integer(dtype(x)) || !dim_is_const(count) || count->constant > IR_MAX_RANK ||
        ir_known_dims(c->b, x))
        return op_known_dims(c, operand);
    follower f = {c, unknowns, FOLLOW_BUDGET};
    dim *elements = NEW_ARRAY(&c->cx->arena, dim, count->constant);
    for (int i = 0; i < count->constant; i++)
        elements[i] = follow(&f, x, i);
    return (dim_list){(int)count->constant, elements};
}

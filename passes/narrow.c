/* Chooses the form of each large constant that a product or a look-up reads. */
#include "passes/narrow.h"

#include "ir/pass_only.h"
#include "passes/dequantized.h"
#include "passes/reduced.h"
#include "passes/widen.h"

/* Smaller weights save little, and are often the ones that matter most. */
enum { LEAST_WEIGHTS = 2048, LEAST_COLUMN = 16 };

typedef struct narrowing {
    const ir_cpu *cpu;
    plan_storage storage;
    plan_precision precision;
    map rescues; /* the second choices of IR_FINITE_OR, which have to stay in floats */
    map tables;  /* the data of the constants that are looked up in */
} narrowing;

static const ir_tensor *table_of(ir_value x)
{
    const ir_node *base = under_views(x)->node;
    return viewed_constant(base->op == IR_CONVERT ? base->operands[0] : x);
}

static void survey(narrowing *n, const ir_graph *g)
{
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        const ir_tensor *table = node->op == IR_GATHER ? table_of(node->operands[0]) : NULL;
        if (table)
            map_address_add(&g->cx->arena, &n->tables, table->data);
        if (node->op == IR_FINITE_OR)
            map_address_add(&g->cx->arena, &n->rescues, node->operands[1]);
        for (int body = 0; body < ir_body_count(node); body++)
            survey(n, node->attrs.bodies[body]);
    }
}

/* The bits of the codes to store the numbers in, or 0. An embedding suffers most from 4 bits, also
 * where it serves as the last product. */
static int code_bits(const narrowing *n, const columns *c)
{
    bool is_table = map_address_get(&n->tables, c->source.tensor->data);
    return n->storage == PLAN_INT4 && !is_table ? 4 : n->storage >= PLAN_INT8 ? 8 : 0;
}

static bool find_numbers(ir_builder *b, ir_value x, unsigned axes, int depth_axis, columns *c)
{
    if (!ir_is_constant(x))
        return false;
    *c = columns_of(b, x, axes, depth_axis);
    return c->length >= LEAST_COLUMN && c->count * c->length >= LEAST_WEIGHTS && find_source(c);
}

static operand in_halves(const narrowing *n, const columns *c)
{
    bool asked = n->storage == PLAN_F16 || n->storage == PLAN_BF16;
    return asked && !ir_is_half(c->source.tensor->dtype)
               ? floats_from_halves(c, n->storage == PLAN_F16 ? IR_F16 : IR_BF16)
               : (operand){0};
}

static ir_value narrow_product(const narrowing *n, const contraction *c)
{
    ir_builder *b = c->b;
    columns numbers;
    codes coded;
    bool asked = n->storage != PLAN_AS_GIVEN || n->precision == PLAN_REDUCED;
    bool plain = asked && find_numbers(b, c->w, c->w_axes, c->w_depth, &numbers);
    bool has_codes =
        plain ? code_bits(n, &numbers) && encode(&numbers, code_bits(n, &numbers), &coded)
              : n->precision != PLAN_EXACT && find_codes(b, c->w, c->w_axes, c->w_depth, &coded);
    if (!plain && !has_codes)
        return NULL;
    operand w = {0};
    if (n->precision == PLAN_REDUCED && gains_from_pairs(c, n->cpu))
        w = has_codes ? pairs_from_codes(&coded, column_limit(c))
                      : pairs_from_numbers(&numbers, column_limit(c));
    if (w.value)
        return multiply_in_pairs(c, w.value, w.scale);
    w = has_codes ? floats_from_codes(&coded) : in_halves(n, &numbers);
    ir_value y = w.value ? contract(c, c->x, w.value, 0) : NULL;
    return y && w.scale ? ir_mul(b, y, over_columns(c, w.scale)) : y;
}

/* w x = (x' w')' */
static ir_value narrow_left_product(const narrowing *n, ir_builder *b, const ir_value *operands)
{
    ir_value swapped[] = {transposed_matrix(b, operands[1]), transposed_matrix(b, operands[0])};
    contraction c;
    ir_value y = find_contraction(b, ir_dot(b, swapped[0], swapped[1])->node, swapped, &c)
                     ? narrow_product(n, &c)
                     : NULL;
    return y ? transposed_matrix(b, y) : NULL;
}

/* A table's columns are the rows that one look-up takes. */
static ir_value narrow_table(const narrowing *n, ir_builder *b, const ir_node *node,
                             const ir_value *operands)
{
    int rank = operands[0]->type.shape.rank, count = node->n_operands - 1;
    columns numbers;
    codes coded;
    if (count == rank ||
        !find_numbers(b, operands[0], (1U << rank) - (1U << count), rank - 1, &numbers))
        return NULL;
    operand table = code_bits(n, &numbers) && encode(&numbers, 8, &coded)
                        ? floats_from_codes(&coded)
                        : in_halves(n, &numbers);
    ir_value y = table.value ? ir_gather(b, table.value, count, operands + 1) : NULL;
    if (y && table.scale)
        y = ir_mul(b, y, ir_gather(b, table.scale, count, operands + 1));
    return y ? ir_convert(b, y, node->results->type.dtype) : NULL;
}

static ir_value rewrite(ir_builder *b, const ir_node *node, const ir_value *operands, void *user)
{
    const narrowing *n = user;
    contraction c;
    ir_dtype dtype = node->results->type.dtype;
    if (node->op == IR_GATHER && (dtype == IR_F32 || ir_is_half(dtype)))
        return narrow_table(n, b, node, operands);
    if (dtype != IR_F32 || map_address_get(&n->rescues, node->results))
        return NULL;
    if (!find_contraction(b, node, operands, &c))
        return NULL;
    bool on_left = node->op == IR_DOT && ir_is_constant(without_batch(c.x)) && !ir_is_constant(c.w);
    return on_left ? narrow_left_product(n, b, operands) : narrow_product(n, &c);
}

const ir_graph *narrow_weights(const ir_graph *g, const ir_cpu *cpu, const plan_options *options)
{
    if (options->storage == PLAN_AS_GIVEN && options->precision != PLAN_REDUCED &&
        !ir_any_node(g, converts_integers))
        return g;
    narrowing n = {.cpu = cpu, .storage = options->storage, .precision = options->precision};
    survey(&n, g);
    return ir_rewrite(g, rewrite, &n);
}

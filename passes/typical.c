/* A symbol that leads an input is a batch. It is taken as 1, the hardest case for threads and for
 * weights, unless the model's products have no other rows. Any other symbol is a length, and is
 * taken as large enough to leave something after the model's strides. One that the caller does not
 * give is taken as half of its limit. */
#include "passes/typical.h"

enum {
    LEAST_LENGTH = 64,
    MOST_LENGTH = 1024,
    USEFUL_EXTENT = 12, /* enough rows for a register tile */
    FULL_BATCH = 32,
    LEAST_WORK = 1024, /* in products, below which a call costs the same either way */
};

typedef struct survey {
    double work, narrow_work; /* in products, and in those with too few rows */
    bool *too_short;          /* by symbol: it leaves some result a short axis */
} survey;

static void survey_products(const ir_graph *g, survey *s)
{
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        for (int body = 0; body < ir_body_count(node); body++)
            survey_products(node->attrs.bodies[body], s);
        if (node->op != IR_DOT && node->op != IR_CONV)
            continue;
        const ir_shape *result = &node->results->type.shape, *w = &node->operands[1]->type.shape;
        int column_axis = node->op == IR_DOT ? result->rank - 1 : 1;
        double rows = 1, weights = 1;
        for (int axis = 0; axis < result->rank; axis++) {
            double extent = dim_estimate(result->at[axis]);
            rows *= axis == column_axis ? 1 : MAX(extent, 1);
            weights *= node->op == IR_CONV || axis >= w->rank - 2 ? dim_estimate(w->at[axis]) : 1;
            if (extent < USEFUL_EXTENT)
                dim_mark_symbols(result->at[axis], s->too_short);
        }
        s->work += rows * weights;
        s->narrow_work += rows < USEFUL_EXTENT ? rows * weights : 0;
    }
}

static survey try_size(const ir_graph *g, dim symbol, int64_t size)
{
    g->cx->typical.at[symbol->slot] = MIN(MAX(size, symbol->lo), symbol->hi);
    survey s = {.too_short = NEW_ARRAY(&g->cx->arena, bool, g->cx->symbols.count)};
    survey_products(g, &s);
    return s;
}

static bool is_batch(const ir_graph *g, dim symbol)
{
    bool leads = false;
    for (int i = 0; i < g->inputs.count; i++) {
        const ir_shape *shape = &g->inputs.at[i].value->type.shape;
        leads |= shape->rank > 1 && shape->at[0] == symbol;
    }
    return leads;
}

static int broken_guards(const ir_graph *g)
{
    int count = 0;
    for (int i = 0; i < g->guards.count; i++)
        count += dim_estimate(g->guards.at[i].nonnegative) < 0;
    return count;
}

void guess_typical_sizes(const ir_graph *g)
{
    const ir_context *cx = g->cx;
    for (int i = 0; i < cx->symbols.count; i++) {
        dim symbol = cx->symbols.at[i];
        int64_t size = LEAST_LENGTH;
        while (!is_batch(g, symbol) && try_size(g, symbol, size).too_short[i] && size < MOST_LENGTH)
            size *= 2;
    }
    for (int i = 0; i < cx->symbols.count; i++) {
        dim symbol = cx->symbols.at[i];
        if (!is_batch(g, symbol))
            continue;
        survey s = try_size(g, symbol, 1);
        if (2 * s.narrow_work < s.work)
            continue;
        int broken = broken_guards(g);
        try_size(g, symbol, FULL_BATCH);
        if (broken_guards(g) > broken)
            try_size(g, symbol, 1);
    }
    for (int i = 0; i < cx->symbols.count; i++)
        if (cx->symbols.at[i]->moment != DIM_GIVEN)
            cx->typical.at[i] =
                dim_evaluate(dim_ceil_divi(dim_limit(cx->symbols.at[i]), 2), cx->typical.at);
}

/* A decoder takes one token at a time, and a small network often one sample. Their products then
 * have one row, and are bound by the weights. */
const bool *symbols_often_one(const ir_graph *g)
{
    ir_context *cx = g->cx;
    bool *ones = NEW_ARRAY(&cx->arena, bool, cx->symbols.count), grows = false, any = false;
    int64_t *usual =
        arena_copy(&cx->arena, cx->typical.at, sizeof *usual * (size_t)cx->symbols.count);
    for (int i = 0; i < cx->symbols.count; i++)
        grows |= cx->symbols.at[i]->moment == DIM_KEPT;
    for (int i = 0; i < cx->symbols.count; i++) {
        dim symbol = cx->symbols.at[i];
        ones[i] = symbol->moment == DIM_GIVEN && symbol->lo <= 1 && symbol->hi > 1 &&
                  (grows || is_batch(g, symbol));
        any |= ones[i] && usual[i] > 1;
        cx->typical.at[i] = ones[i] ? 1 : usual[i];
    }
    survey s = {.too_short = NEW_ARRAY(&cx->arena, bool, cx->symbols.count)};
    survey_products(g, &s);
    bool pays = any && !broken_guards(g) && s.work >= LEAST_WORK && 2 * s.narrow_work > s.work;
    for (int i = 0; i < cx->symbols.count; i++)
        cx->typical.at[i] = usual[i];
    return pays ? ones : NULL;
}

/* A dim as a number and as text. */
#include "ir/dim_internal.h"

#include <inttypes.h>

int64_t dim_evaluate(dim d, const int64_t *symbols)
{
    switch (d->kind) {
    case DIM_SYMBOL: return symbols[d->slot];
    case DIM_INDEX:
    case DIM_DATA: return 0;
    case DIM_DIV:
    case DIM_MIN:
    case DIM_MAX: {
        int64_t a = dim_evaluate(d->a, symbols), b = dim_evaluate(d->b, symbols);
        return d->kind == DIM_DIV ? floor_div(a, b) : d->kind == DIM_MIN ? MIN(a, b) : MAX(a, b);
    }
    case DIM_SUM: break;
    }
    int64_t sum = d->constant;
    for (int i = 0; i < d->n_monomials; i++) {
        int64_t product = d->monomials[i].scale;
        for (int j = 0; j < d->monomials[i].degree; j++)
            product = saturating_mul(product, dim_evaluate(d->monomials[i].atoms[j], symbols));
        sum = saturating_add(sum, product);
    }
    return sum;
}

void dim_mark_symbols(dim d, bool *used)
{
    if (d->kind == DIM_SYMBOL) {
        used[d->slot] = true;
    } else if (d->b) {
        dim_mark_symbols(d->a, used);
        dim_mark_symbols(d->b, used);
    }
    for (int i = 0; i < d->n_monomials; i++)
        for (int j = 0; j < d->monomials[i].degree; j++)
            dim_mark_symbols(d->monomials[i].atoms[j], used);
}

static const char *operand_text(dim d)
{
    bool compound = d->kind == DIM_SUM && d->n_monomials > 0;
    return compound ? arena_printf(&d->cx->arena, "(%s)", dim_text(d)) : dim_text(d);
}

static const char *append_monomial(arena *a, const char *text, const dim_monomial *m)
{
    uint64_t size = m->scale < 0 ? -(uint64_t)m->scale : (uint64_t)m->scale;
    const char *sign = m->scale < 0 ? (*text ? " - " : "-") : (*text ? " + " : "");
    bool bare = size == 1 && m->degree > 0;
    text = bare ? arena_printf(a, "%s%s", text, sign)
                : arena_printf(a, "%s%s%" PRIu64, text, sign, size);
    for (int i = 0; i < m->degree; i++)
        text = arena_printf(a, "%s%s%s", text, bare && i == 0 ? "" : "*", dim_text(m->atoms[i]));
    return text;
}

const char *dim_text(dim d)
{
    arena *a = &d->cx->arena;
    switch (d->kind) {
    case DIM_SYMBOL: return d->name;
    case DIM_INDEX: return arena_printf(a, "i%d", d->slot);
    case DIM_DATA: return "index";
    case DIM_DIV: return arena_printf(a, "floor(%s/%s)", operand_text(d->a), operand_text(d->b));
    case DIM_MIN: return arena_printf(a, "min(%s, %s)", dim_text(d->a), dim_text(d->b));
    case DIM_MAX: return arena_printf(a, "max(%s, %s)", dim_text(d->a), dim_text(d->b));
    case DIM_SUM: break;
    }
    const char *text = "";
    for (int i = 0; i < d->n_monomials; i++)
        text = append_monomial(a, text, &d->monomials[i]);
    if (d->constant || d->n_monomials == 0)
        text = append_monomial(a, text, &(dim_monomial){.scale = d->constant});
    return text;
}

/* Which nests can share a tile: the spans that each must compute for a block of the sink, found by
 * following indices back through the arrays between them. */
#include "passes/pipeline.h"

/* No tile is longer than this, so a larger halo or stride cannot be of use. */
enum { MAX_REACH = 1 << 20 };

/* A kernel holds a pointer to each array that it reads, and LLVM is slow to place very many. */
enum { MAX_SOURCES = 128 };
int64_t span_length(const span *s, int64_t block)
{
    return block * s->num / s->den + s->hi - s->lo;
}

const tile_array *find_scratch(const pipeline *p, const array *a)
{
    for (int i = 0; i < p->n_scratch; i++)
        if (p->scratch[i].array == a)
            return &p->scratch[i];
    return NULL;
}

static const stage *find_stage(const pipeline *p, const nest *n)
{
    for (int i = 0; i < p->n_stages; i++)
        if (p->stages[i].nest == n)
            return &p->stages[i];
    return NULL;
}

static int64_t least_common_multiple(int64_t a, int64_t b)
{
    return a / greatest_common_divisor(a, b) * b;
}

static bool is_near(int64_t distance)
{
    return distance > -MAX_REACH && distance < MAX_REACH;
}

/* The span of `index` while the variable of l runs over `from`. */
static bool follow_index(dim index, const loop *l, const span *from, span *to)
{
    dim variable = loop_index(l), stride = dim_stride(index, l->slot);
    *to = *from;
    if (index->kind == DIM_DIV && index->a == variable && dim_is_const(index->b) &&
        is_near(index->b->constant) && from->lo == 0 && from->hi == 0) {
        to->den *= index->b->constant;
    } else if (stride && dim_is_const(stride) && stride->constant > 0 &&
               is_near(stride->constant)) {
        dim rest = dim_sub(index, dim_mul(stride, variable));
        if (!is_near(rest->lo) || !is_near(rest->hi))
            return false;
        to->num *= stride->constant;
        to->lo = stride->constant * from->lo + rest->lo;
        to->hi = stride->constant * (from->hi - 1) + rest->hi + 1;
    } else {
        return false;
    }
    int64_t common = greatest_common_divisor(to->num, to->den);
    to->num /= common;
    to->den /= common;
    return is_near(to->num) && is_near(to->den) && is_near(to->lo) && is_near(to->hi);
}

static bool follow_access(term memory, const loop *l, const span *from, span *to)
{
    const array *a = memory->array;
    for (int axis = 0; axis < memory->n_dims; axis++)
        if (follow_index(memory->dims[axis], l, from, to)) {
            to->axis = axis;
            /* A tile must not cut the words that a load takes whole. */
            return memory->dtype == a->type.dtype || axis != a->layout.order[memory->n_dims - 1];
        }
    return false;
}

/* A zeroed span is empty. */
static bool unite(span *all, const span *one)
{
    if (!all->num)
        *all = *one;
    all->lo = MIN(all->lo, one->lo);
    all->hi = MAX(all->hi, one->hi);
    return all->axis == one->axis && all->num == one->num && all->den == one->den;
}

static span shifted(span s, int axis, int64_t by)
{
    return (span){axis, s.num, s.den, s.lo + by, s.hi + by};
}

/* What the first `count` stages read of an array, along the sink's axis g. */
static bool span_read(const pipeline *p, int count, const array *a, int g, span *read)
{
    for (const stage *reader = p->stages; reader < p->stages + count; reader++) {
        const span *from = &reader->spans[g];
        term_list parts = term_parts(reader->nest->root);
        for (int j = 0; j < parts.count; j++) {
            span one;
            if (parts.at[j]->kind == TERM_LOAD && parts.at[j]->array == a &&
                !(follow_access(parts.at[j], &reader->nest->loops.at[from->axis], from, &one) &&
                  unite(read, &one)))
                return false;
        }
    }
    return true;
}

/* The loop whose variable, plus `shift`, is a store's index along an axis. */
static bool find_store_loop(const nest *n, term store, int axis, int *slot, int64_t *shift)
{
    for (*slot = 0; *slot < n->loops.count; ++*slot) {
        dim variable = loop_index(&n->loops.at[*slot]), rest = dim_sub(store->dims[axis], variable);
        bool follows = store == n->root ? *slot == axis : !dim_is_const(variable);
        if (follows && dim_is_const(rest) && is_near(rest->constant)) {
            *shift = rest->constant;
            return true;
        }
    }
    return false;
}

/* Each stops at the first stranger, since an array may have very many. */
static bool has_all_writers(const pipeline *p, const array *a)
{
    for (int i = 0; i < a->writers.count; i++)
        if (!find_stage(p, a->writers.at[i]))
            return false;
    return true;
}

static bool is_read_outside(const pipeline *p, const array *a)
{
    for (int i = 0; i < a->readers.count; i++)
        if (!find_stage(p, a->readers.at[i]))
            return true;
    return a->place != PLAN_WORKSPACE || a->pinned || !has_all_writers(p, a);
}

/* Blocks of a loop start on a multiple of this, to keep vectors, panels and unrolled turns whole.
 */
static int64_t loop_alignment(const nest *n, const loop *l)
{
    int64_t alignment = nest_period(n, l);
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++) {
        const array *a = parts.at[i]->array;
        if (!a || parts.at[i]->n_dims == 0 || !(a->layout.panel || parts.at[i] == n->root))
            continue;
        if (parts.at[i]->dims[a->layout.order[a->type.shape.rank - 1]]->slots & SLOT_BIT(l->slot))
            alignment =
                least_common_multiple(alignment, PLAN_ALIGNMENT / ir_dtypes[a->type.dtype].size);
    }
    return alignment;
}

static bool align_stage(pipeline *p, const stage *s, int g)
{
    const span *own = &s->spans[g];
    int64_t unit = loop_alignment(s->nest, &s->nest->loops.at[own->axis]) * own->den;
    p->granule[g] =
        least_common_multiple(p->granule[g], unit / greatest_common_divisor(unit, own->num));
    return is_near(p->granule[g]) && (unit == own->den || own->lo == 0);
}

bool partitions(const pipeline *p, const stage *s, int g)
{
    const span *own = &s->spans[g];
    return own->lo == 0 && own->hi == 0 &&
           dim_muli(s->nest->loops.at[own->axis].extent, own->den) ==
               dim_muli(p->stages[0].nest->loops.at[g].extent, own->num);
}

/* Gives a new stage the span that the `count` older ones need, and widens its scratch to suit. */
static bool follow_axis(pipeline *p, int count, stage *s, int g)
{
    span *own = &s->spans[g];
    bool shared = false;
    term_list parts = term_parts(s->nest->root);
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < parts.count; i++) {
            term store = parts.at[i];
            span read = {0};
            if (store->kind != TERM_STORE)
                continue;
            tile_array *tile = (tile_array *)find_scratch(p, store->array);
            shared |= !tile;
            if (!span_read(p, count, store->array, g, &read))
                return false;
            if (!read.num && !tile)
                continue;
            int slot;
            int64_t shift;
            const layout *l = &store->array->layout;
            if (!read.num || !find_store_loop(s->nest, store, read.axis, &slot, &shift) ||
                (l->panel && read.axis == l->order[store->n_dims - 1]))
                return false;
            span turns = shifted(read, slot, -shift), written = shifted(*own, read.axis, shift);
            if (pass == 0 ? !unite(own, &turns) : tile && !unite(&tile->spans[g], &written))
                return false;
        }
    for (int other = 0; other < g; other++)
        if (p->axes >> other & 1 && s->spans[other].axis == own->axis)
            return false;
    return own->num && align_stage(p, s, g) && (!shared || partitions(p, s, g));
}

/* A new stage runs at the sink's place, so only older stages and later nests may read its results.
 */
static bool claim_results(pipeline *p, int count, const nest *n)
{
    int sink = p->stages[0].nest->position;
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++) {
        array *a = parts.at[i]->array;
        if (parts.at[i]->kind != TERM_STORE)
            continue;
        if (a->pinned)
            return false;
        bool read_here = false;
        /* They are in order, and none after the sink is a stage or in the way. */
        for (int j = 0; j < a->readers.count && a->readers.at[j]->position <= sink; j++) {
            const stage *reader = find_stage(p, a->readers.at[j]);
            if (!reader || reader - p->stages >= count)
                return false;
            read_here = true;
        }
        if (read_here && !has_all_writers(p, a))
            return false;
        if (!is_read_outside(p, a) && !find_scratch(p, a)) {
            if (p->n_scratch == MAX_STAGES)
                return false;
            p->scratch[p->n_scratch++] = (tile_array){.array = a};
        }
    }
    return true;
}

bool runs_in_order(const nest *n)
{
    bool serial = false;
    for (int i = 0; i < n->loops.count; i++)
        serial |= n->loops.at[i].serial;
    return serial || n->target.array->overwritten;
}

/* A symbolic axis may be of any length, so one that tasks divide stays divided. */
static bool may_give_up(const pipeline *p, int count, int g)
{
    const nest *sink = p->stages[0].nest;
    return dim_is_const(sink->loops.at[g].extent) || (count == 1 && !nest_reduction(sink));
}

static int count_sources(const pipeline *p)
{
    int count = 0;
    for (int i = 0; i < p->n_stages; i++)
        count += p->stages[i].nest->n_sources;
    return count;
}

bool absorb_writers(pipeline *p, const array *a, const bool *taken)
{
    int count = p->n_stages;
    const nest *sink = p->stages[0].nest;
    for (int i = a->writers.count - 1; i >= 0; i--) {
        const nest *n = a->writers.at[i];
        if (taken[n->position] || find_stage(p, n) || n->block != sink->block || runs_in_order(n) ||
            p->n_stages == MAX_STAGES || count_sources(p) + n->n_sources > MAX_SOURCES)
            return false;
        p->stages[p->n_stages++] = (stage){.nest = n};
    }
    for (int i = count; i < p->n_stages; i++)
        if (!claim_results(p, count, p->stages[i].nest))
            return false;
    for (int g = 0; g < sink->loops.count; g++)
        for (int i = count; i < p->n_stages && p->axes >> g & 1; i++) {
            if (follow_axis(p, count, &p->stages[i], g))
                continue;
            if (!may_give_up(p, count, g))
                return false;
            p->axes &= ~(1U << g);
        }
    return true;
}

void begin_pipeline(pipeline *p, const nest *sink)
{
    *p = (pipeline){.n_stages = 1, .stages = {{.nest = sink}}};
    for (int g = 0; g < sink->loops.count; g++) {
        p->stages[0].spans[g] = (span){.axis = g, .num = 1, .den = 1};
        p->granule[g] = 1;
        if (!dim_is(sink->loops.at[g].extent, 1) && align_stage(p, &p->stages[0], g))
            p->axes |= 1U << g;
    }
}

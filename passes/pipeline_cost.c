/* What a pipeline costs at a given block size: arithmetic that halos repeat, bytes that move
 * between caches, and threads that stand idle. Only differences matter, so it is rough. */
#include "passes/pipeline.h"

#include <math.h>

/* Cycles per byte that is read or written at each level, and per byte of an array that threads
 * share, some of which is always in another core's cache. */
#define L2_BYTE (1.0 / 32)
#define L3_BYTE (1.0 / 16)
#define MEMORY_BYTE (1.0 / 6)
#define SHARED_BYTE (1.0 / 6)
/* Of what the last task read too, a part is still in L1. */
#define REREAD_BYTE (L2_BYTE / 2)

/* The share of the lesser of arithmetic and memory traffic that does not hide behind the other. */
#define EXPOSED 0.3

/* The share of L2 that a task can count on, since sets fill unevenly. */
#define L2_SHARE 0.7
/* Data that passes that by this share of it has all left when it is needed again. */
#define THRASHING_EXCESS 0.5
/* A tile of less than this share of L2 is read back before the others can push it all out. */
#define SMALL_TILE_SHARE (L2_SHARE / 2)
/* The share of L2 that one kernel's result can take and still be there for the next. */
#define WARM_SHARE 0.25
/* The share of L1 that a tile can keep, beside what its stage streams through. */
#define L1_SHARE 0.5

/* A product with few rows or columns cannot fill its register tile, and runs as if it had this many
 * more. */
#define EXTRA_ROWS 0.4
#define EXTRA_COLUMNS 2.0

/* Where every thread reads an array, its bytes count as shared this many times. Weights are only
 * fetched once more, while a result has to come from the cores that wrote it. */
#define WEIGHT_SHARING 0.5
#define RESULT_SHARING 2.0

/* Most objects run on one thread or two, and some on many. */
static const struct {
    double threads, weight;
} uses[] = {{1, 0.55}, {2, 0.43}, {8, 0.02}};

enum {
    BARRIER_CYCLES = 2500, /* to hand work to other threads and wait for the slowest */
    CALL_CYCLES = 30,      /* to start a kernel */
    STAGE_CYCLES = 15,     /* to start a stage within a task */
    SCRATCH_COPIES = 4,    /* every thread has its own scratch */
    MAX_SCRATCH = 1,       /* times the size of L2, unless tasks cannot be any smaller */
    L3_SIZE = 8,           /* times the size of L2: what one thread can count on */
    MAX_ARRAYS = 16,       /* per nest; any more are left out of the estimate */
    FINE_PARTS = 16, /* the search tries each number of blocks up to this, and then doubles it */
};

typedef struct traffic {
    const array *array;
    uint64_t slots; /* the loops that move through it */
    double bytes;
} traffic;

typedef struct nest_cost {
    double cycles;
    double turns;           /* of its parallel loops */
    uint64_t rows, columns; /* a contraction's loops of each kind */
    int n_arrays;
    traffic arrays[MAX_ARRAYS];
} nest_cost;

static void add_traffic(nest_cost *c, const nest *n, term memory)
{
    traffic *t = c->arrays;
    while (t < c->arrays + c->n_arrays && t->array != memory->array)
        t++;
    if (t == c->arrays + MAX_ARRAYS)
        return;
    c->n_arrays += t == c->arrays + c->n_arrays;
    uint64_t slots = memory->kind == TERM_STORE ? UINT64_MAX : 0;
    for (int axis = 0; axis < memory->n_dims; axis++)
        slots |= memory->dims[axis]->slots;
    double touched = likely_turns(&n->loops, slots) * likely_turns(&n->reduce_loops, memory->slots);
    double whole = dim_estimate(array_bytes(memory->pool->cx, memory->array));
    *t = (traffic){memory->array, t->slots | slots,
                   fmin(t->bytes + touched * ir_dtypes[memory->dtype].size, whole)};
}

static const nest_cost *cost_of(cost_model *model, const nest *n)
{
    nest_cost **known = &model->nests[n->position];
    if (*known)
        return *known;
    nest_cost *c = *known = NEW(&n->root->pool->cx->arena, nest_cost);
    c->cycles = dim_estimate(nest_cycles(n, model->cpu));
    c->turns = likely_turns(&n->loops, UINT64_MAX);
    term_list parts = nest_usual_parts(n);
    for (int i = 0; i < parts.count; i++) {
        term t = parts.at[i];
        if (term_is_memory(t))
            add_traffic(c, n, t);
        if (t->kind == TERM_REDUCE && is_contraction(t)) {
            uint64_t x = t->operands[0]->operands[0]->slots, y = t->operands[0]->operands[1]->slots;
            c->rows = x & ~y;
            c->columns = y & ~x;
        }
    }
    return c;
}

static double byte_cost(const ir_cpu *cpu, const array *a, double bytes)
{
    return a->place != PLAN_WEIGHTS && bytes <= cpu->l2_bytes * WARM_SHARE ? L2_BYTE : L3_BYTE;
}

static double tile_overhead(const nest_cost *c, double rows, double columns)
{
    return c->rows && c->columns ? 1 + EXTRA_ROWS / rows + EXTRA_COLUMNS / columns : 1;
}

typedef struct effort {
    double cycles;
    double shared; /* bytes of arrays that other kernels touch too */
} effort;

static double overlapped(double arithmetic, double memory)
{
    return fmax(arithmetic, memory) + EXPOSED * fmin(arithmetic, memory);
}

/* The processor time, averaged over `uses`. `largest` is the largest task's share. */
static double on_threads(effort e, double tasks, double largest)
{
    double total = 0;
    for (int i = 0; i < COUNT_OF(uses); i++) {
        double threads = fmin(uses[i].threads, fmax(floor(e.cycles / CYCLES_PER_THREAD), 1));
        double busiest = fmin(ceil(tasks / threads) * largest, 1), time = e.cycles * busiest;
        if (threads > 1)
            time += (busiest < 1 ? BARRIER_CYCLES : 0) + e.shared * SHARED_BYTE / threads;
        total += uses[i].weight * uses[i].threads * time;
    }
    return total + CALL_CYCLES;
}

static double shared_bytes(const traffic *t, bool read_by_all)
{
    if (t->array->place == PLAN_WEIGHTS)
        return read_by_all ? t->bytes * WEIGHT_SHARING : 0;
    return read_by_all ? t->bytes * RESULT_SHARING : t->bytes;
}

/* A result that is held whole, in `held` bytes, may outgrow every cache. That also swells the
 * context, as whole attention scores would. */
static double spill_cycles(const ir_cpu *cpu, const traffic *t, double held)
{
    double share = fmax(1 - (double)cpu->l2_bytes * L3_SIZE / fmax(held, 1), 0);
    return t->array->place == PLAN_WORKSPACE ? t->bytes * share * MEMORY_BYTE : 0;
}

/* How the tasks divide each of the sink's axes. */
typedef struct division {
    const pipeline *p;
    int rank;
    double parts[IR_MAX_RANK];
    double tasks;
    double missed;       /* see missed_share */
    double start_cycles; /* for one stage, in all tasks together */
} division;

/* The parts that the given loops of a stage are cut into. */
static double parts_of(const division *d, const stage *s, uint64_t slots)
{
    double parts = 1;
    for (int g = 0; g < d->rank; g++)
        if (d->p->block[g] && slots & SLOT_BIT(s->spans[g].axis))
            parts *= d->parts[g];
    return parts;
}

static double repetition(const division *d, const span *spans)
{
    double factor = 1;
    for (int g = 0; g < d->rank; g++)
        if (d->p->block[g]) {
            double own = (double)(d->p->block[g] * spans[g].num) / (double)spans[g].den;
            factor *= 1 + (double)(spans[g].hi - spans[g].lo) / own * (1 - 1 / d->parts[g]);
        }
    return factor;
}

static double scratch_bytes(const division *d, const tile_array *local)
{
    double bytes = ir_dtypes[local->array->type.dtype].size;
    for (int axis = 0; axis < local->array->type.shape.rank; axis++) {
        double extent = dim_estimate(local->array->type.shape.at[axis]);
        for (int g = 0; g < d->rank; g++)
            if (d->p->block[g] && local->spans[g].axis == axis)
                extent = (double)span_length(&local->spans[g], d->p->block[g]);
        bytes *= extent;
    }
    return bytes;
}

/* The share of a task's data that has left L2 by the time it is needed again. */
static double missed_share(cost_model *model, const division *d, double bytes)
{
    const pipeline *p = d->p;
    for (const stage *s = p->stages; s < p->stages + p->n_stages; s++) {
        const nest_cost *c = cost_of(model, s->nest);
        for (const traffic *t = c->arrays; t < c->arrays + c->n_arrays; t++)
            bytes += find_scratch(p, t->array) ? 0 : t->bytes / parts_of(d, s, t->slots);
    }
    double excess = fmax(bytes / (model->cpu->l2_bytes * L2_SHARE) - 1, 0);
    return fmin(excess / THRASHING_EXCESS, 1);
}

static void add_stage_effort(cost_model *model, const division *d, const stage *s, effort *e)
{
    const nest_cost *c = cost_of(model, s->nest);
    const ir_cpu *cpu = model->cpu;
    double repeated = repetition(d, s->spans), memory = 0;
    for (const traffic *t = c->arrays; t < c->arrays + c->n_arrays; t++) {
        const tile_array *local = find_scratch(d->p, t->array);
        if (local) {
            double bytes = scratch_bytes(d, local);
            double missed = d->missed * fmin(bytes / (cpu->l2_bytes * SMALL_TILE_SHARE), 1);
            double near = bytes <= cpu->l1_bytes * L1_SHARE ? 0 : L2_BYTE;
            e->cycles += spill_cycles(cpu, t, bytes * SCRATCH_COPIES);
            memory += t->bytes * repeated * fmax(near, missed * L3_BYTE);
            continue;
        }
        double again = t->bytes * (d->tasks / parts_of(d, s, t->slots) - 1);
        memory += t->bytes * byte_cost(cpu, t->array, t->bytes) +
                  again * fmax(d->missed * L3_BYTE, REREAD_BYTE);
        e->cycles += spill_cycles(cpu, t, t->bytes);
        e->shared += shared_bytes(t, again > 0);
    }
    double rows = likely_turns(&s->nest->loops, c->rows) / parts_of(d, s, c->rows);
    double columns = likely_turns(&s->nest->loops, c->columns) / parts_of(d, s, c->columns);
    e->cycles += overlapped(c->cycles * repeated * tile_overhead(c, rows, columns), memory) +
                 d->start_cycles;
}

/* Its schedule will divide it so that nothing is read twice, and as finely as threads need. */
double cost_alone(cost_model *model, const nest *n)
{
    static const pipeline undivided;
    effort e = {0};
    add_stage_effort(model, &(division){.p = &undivided, .tasks = 1}, &(stage){.nest = n}, &e);
    double turns = cost_of(model, n)->turns;
    return on_threads(e, turns, 1 / turns);
}

static bool has_least_blocks(const pipeline *p)
{
    bool least = p->axes != 0;
    for (int g = 0; g < IR_MAX_RANK; g++)
        least &= !(p->axes >> g & 1) || p->block[g] == p->granule[g];
    return least;
}

static double cost_of_blocks(cost_model *model, const pipeline *p)
{
    const loop_list *axes = &p->stages[0].nest->loops;
    division d = {.p = p, .rank = axes->count, .tasks = 1};
    double sure_tasks = 1, largest = 1;
    for (int g = 0; g < d.rank; g++) {
        double extent = fmax(dim_estimate(axes->at[g].extent), 1);
        d.tasks *= d.parts[g] = p->block[g] ? ceil(extent / (double)p->block[g]) : 1;
        /* A symbolic batch is often 1, and then keeps no other thread busy. */
        if (p->block[g] && (dim_is_const(axes->at[g].extent) || p->block[g] > 1)) {
            sure_tasks *= d.parts[g];
            largest *= fmin((double)p->block[g] / extent, 1);
        }
    }
    double scratch = 0;
    for (int i = 0; i < p->n_scratch; i++)
        scratch += scratch_bytes(&d, &p->scratch[i]);
    if (scratch > (double)model->cpu->l2_bytes * MAX_SCRATCH && !has_least_blocks(p))
        return INFINITY;
    d.missed = missed_share(model, &d, scratch);
    d.start_cycles = d.tasks * STAGE_CYCLES;
    effort e = {0};
    for (int i = 0; i < p->n_stages; i++)
        add_stage_effort(model, &d, &p->stages[i], &e);
    return on_threads(e, sure_tasks, largest);
}

typedef struct search {
    cost_model *model;
    pipeline *p;
    double least;
    int64_t best[IR_MAX_RANK];
} search;

static void consider(search *s)
{
    const loop_list *axes = &s->p->stages[0].nest->loops;
    for (int g = 0; g < axes->count; g++)
        if (s->p->axes >> g & 1 && !s->p->block[g] && !dim_is_const(axes->at[g].extent))
            return;
    double cost = cost_of_blocks(s->model, s->p);
    if (cost >= s->least)
        return;
    s->least = cost;
    for (int g = 0; g < axes->count; g++)
        s->best[g] = s->p->block[g];
}

/* Blocks that cut the axis into 2, 3, 4 .. parts, in ever coarser steps. */
static void consider_blocks_of(search *s, int g)
{
    dim extent = s->p->stages[0].nest->loops.at[g].extent;
    int64_t granule = s->p->granule[g],
            units = ((int64_t)dim_estimate(extent) + granule - 1) / granule;
    for (int64_t parts = dim_is_const(extent) ? 2 : 1; parts < 2 * units;
         parts += parts < FINE_PARTS ? 1 : parts) {
        int64_t block = (units + parts - 1) / parts * granule;
        bool round = dim_is_const(extent) ? block < extent->constant : (parts & (parts - 1)) == 0;
        if (block != s->p->block[g] && round) {
            s->p->block[g] = block;
            consider(s);
        }
    }
    s->p->block[g] = 0;
}

/* The outer axes go one granule at a time, and one of the others in blocks. */
double choose_blocks(cost_model *model, pipeline *p)
{
    const nest *sink = p->stages[0].nest;
    const int *order = sink->target.array->layout.order;
    int rank = sink->loops.count;
    search s = {model, p, INFINITY, {0}};
    for (int g = 0; g < rank; g++)
        p->block[g] = 0;
    consider(&s);
    for (int outer = 0; outer < rank; outer++) {
        if (!(p->axes >> order[outer] & 1))
            continue;
        for (int i = outer; i < rank; i++)
            if (p->axes >> order[i] & 1)
                consider_blocks_of(&s, order[i]);
        p->block[order[outer]] = p->granule[order[outer]];
    }
    for (int g = 0; g < rank; g++)
        p->block[g] = s.best[g];
    return s.least;
}

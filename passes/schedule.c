/* Loops around the register tile. Most nests stream through their result in its own order. A matrix
 * product instead runs one panel of columns over a block of rows that stays in L2, while the next
 * panel is fetched. It never blocks the reduction, so its epilogue always works on registers. */
#include "passes/schedule.h"

#include "passes/tile.h"

#include <math.h>

enum {
    /* Long enough to hide the division that finds a task's coordinates. */
    TASK_CYCLES = 2000,
    /* Row blocks to aim for when threads should divide the rows and share the columns. */
    ROW_BLOCKS = 8,
    STREAM_LEAD = 8192, /* bytes by which fetching leads a single stream of weights */
    /* Rows of its input that a window keeps in use, on average, for each row of its result. */
    WINDOW_ROWS = 2,
    /* Tiles to a panel where their number is symbolic: the fewest for which fetching ahead pays. */
    ASSUMED_TILES = 2,
};

/* The share of L2 for a block of rows. The rest is for two panels, and the results. */
#define BLOCK_SHARE 0.5

typedef struct scheduling {
    kernel *k;
    nest *n;
    const ir_cpu *cpu;
    tile tile;
} scheduling;

/* Moves the loops in `slots` inside all the others. */
static void move_inwards(loop_list *loops, uint64_t slots)
{
    loop_list sorted = {0};
    for (int inner = 0; inner < 2; inner++)
        for (int i = 0; i < loops->count; i++)
            if (((slots & SLOT_BIT(loops->at[i].slot)) != 0) == inner)
                sorted.at[sorted.count++] = loops->at[i];
    *loops = sorted;
}

/* Gives tasks blocks of about `wanted` turns: whole tiles, and as equal as can be. */
static void divide(scheduling *s, loop *l, double wanted)
{
    double unit = s->tile.size[l->slot], tiles = fmax(floor(wanted / unit), 1);
    if (l->serial || s->k->grid.count == MAX_GRID_RANK)
        return;
    if (dim_is_const(l->extent)) {
        double all = ceil((double)l->extent->constant / unit), parts = ceil(all / tiles);
        if (parts <= 1)
            return;
        tiles = ceil(all / (parts + fmod(parts, 2))); /* even, for two threads */
    }
    divide_loop(s->k, s->n, l, (int64_t)(tiles * unit));
}

/* The place of the loop at which `size`, growing outwards from the innermost, passes the limit. A
 * symbolic loop always may. `size` is left at that of one of its turns. */
static int find_overflow(const loop_list *loops, int first, double *size, double limit)
{
    int i = loops->count - 1;
    for (; i > first && dim_is_const(loops->at[i].extent); i--) {
        double whole = *size * (double)loops->at[i].extent->constant;
        if (whole > limit)
            break;
        *size = whole;
    }
    return i;
}

static void divide_stream(scheduling *s)
{
    loop_list *loops = &s->n->loops;
    if (!loops->count)
        return;
    double cycles =
        fmax(dim_estimate(nest_cycles(s->n, s->cpu)), 1) / likely_turns(loops, UINT64_MAX);
    int cut = find_overflow(loops, 0, &cycles, TASK_CYCLES);
    for (int i = 0; i < cut; i++)
        cycles *= s->tile.size[loops->at[i].slot];
    for (int i = 0; i <= cut; i++)
        divide(s, &loops->at[i], i < cut ? 1 : TASK_CYCLES / cycles);
}

/* A contraction whose vectors come from one operand and whose scalars from the other. */
typedef struct product {
    term rows, columns;
    uint64_t row_slots;
    double depth; /* bytes along the reduction */
} product;

static bool find_product(const nest *n, product *p)
{
    term reduction = nest_usual_reduction(n);
    if (!reduction || !is_contraction(reduction) || !find_loop(&n->loops, n->lane_slot))
        return false;
    const term *factors = reduction->operands[0]->operands;
    int vector = (factors[1]->slots & SLOT_BIT(n->lane_slot)) != 0;
    *p = (product){factor_load(factors[!vector]), factor_load(factors[vector]), 0, 0};
    for (int i = 0; i < n->loops.count; i++)
        p->row_slots |= SLOT_BIT(n->loops.at[i].slot) & ~p->columns->slots;
    p->depth = likely_turns(&n->reduce_loops, UINT64_MAX) * ir_dtypes[reduction->dtype].size;
    return !(p->rows->slots & SLOT_BIT(n->lane_slot)) && p->columns->slots & SLOT_BIT(n->lane_slot);
}

/* The bytes that a row adds to a block: a window reads most of its own from its neighbours'. */
static double row_bytes(const nest *n, const product *p)
{
    dim stride = term_stride(p->rows, n->loops.at[n->loops.count - 1].slot);
    double step = stride ? fabs(dim_estimate(stride)) * ir_dtypes[p->rows->dtype].size : p->depth;
    return n->reduce_loops.count > 1 && step >= PLAN_ALIGNMENT ? fmin(step * WINDOW_ROWS, p->depth)
                                                               : p->depth;
}

static void divide_product(scheduling *s, const product *p)
{
    loop_list *loops = &s->n->loops;
    loop *lane = find_loop(loops, s->n->lane_slot);
    int lane_at = (int)(lane - loops->at);
    double bytes = row_bytes(s->n, p), limit = s->cpu->l2_bytes * BLOCK_SHARE;
    double all_rows = bytes * likely_turns(loops, p->row_slots);
    double all_columns = p->depth * likely_turns(loops, SLOT_BIT(lane->slot));
    double panels = likely_turns(loops, ~p->row_slots) / s->tile.size[lane->slot];
    /* Where all the columns stay in L2, threads divide the rows, in two at least. */
    if (all_columns <= limit && (all_rows > all_columns || panels < ROW_BLOCKS))
        limit = fmin(limit / 2, all_rows / (all_rows > all_columns ? ROW_BLOCKS : 2));
    int cut = find_overflow(loops, lane_at + 1, &bytes, limit);
    for (int i = 0; i <= cut; i++)
        if (i != lane_at)
            divide(s, &loops->at[i], i < cut ? 1 : limit / bytes);
    divide(s, lane, 1);
}

/* While the tiles of one panel run, each fetches its share of the next. The last panel is followed
 * by the next kernel's first. */
static void prefetch_panels(scheduling *s, const product *p, double bytes)
{
    nest *n = s->n;
    ir_context *cx = n->root->pool->cx;
    int width = s->tile.size[n->lane_slot], panel = p->columns->panel;
    if (!panel || width < panel || (bytes <= s->cpu->l1_bytes && !n->cold))
        return;
    dim tiles = dim_const(cx, 1), step = dim_const(cx, 0);
    for (int i = 0; i < n->loops.count; i++) {
        const loop *l = &n->loops.at[i];
        int size = s->tile.size[l->slot];
        if (p->row_slots & SLOT_BIT(l->slot)) {
            dim own = dim_ceil_divi(l->last_count ? l->extent : l->count, size);
            step = dim_add(dim_mul(step, own), dim_divi(loop_index(l), size));
            tiles = dim_mul(tiles, own);
        }
    }
    substitution start = {0};
    for (int i = 0; i < n->reduce_loops.count; i++) {
        const loop *l = &n->reduce_loops.at[i];
        step = dim_add(dim_mul(step, l->extent), loop_index(l));
        substitution_add(&start, l->slot, dim_const(cx, 0));
    }
    /* With one tile to a panel, fetching ahead only doubles the loads of what is in cache. */
    if (dim_is(tiles, 1) && !n->cold)
        return;
    /* Narrow weights take less than a line for each turn, and packed ones less than an element. */
    dim stride = p->columns->dims[ADDRESS_PANEL_STRIDE];
    int vectors = (width + panel - 1) / panel, size = ir_dtypes[p->columns->dtype].size;
    int64_t packed = (int64_t)fmax(likely_turns(&n->reduce_loops, UINT64_MAX) /
                                       likely_turns(&n->reduce_loops, p->columns->slots),
                                   1);
    double per_turn = (double)(vectors * panel * size) / (double)(packed * PLAN_ALIGNMENT);
    int lines =
        (int)ceil(per_turn / (dim_is_const(tiles) ? (double)tiles->constant : ASSUMED_TILES));
    dim pace = dim_ceil_div(dim_const(cx, width), dim_muli(tiles, lines * packed));
    dim ahead = dim_is(tiles, 1) && vectors == 1 ? dim_const(cx, STREAM_LEAD / size)
                                                 : dim_muli(stride, vectors);
    dim next = dim_add(dim_substitute(term_offset(p->columns), &start), ahead);
    for (int i = 0; i < lines; i++) {
        dim offset = dim_add(next, dim_mul(dim_addi(dim_muli(step, lines), i), pace));
        term_node load = {
            .kind = TERM_LOAD, .dtype = p->columns->dtype, .n_dims = 1, .dims = &offset};
        load.operand = p->columns->operand;
        PUSH(&cx->arena, n->prefetches, term_make(n->root->pool, load));
    }
}

/* The loops that lie wholly inside the tile. */
static uint64_t unrolled_loops(const scheduling *s)
{
    uint64_t slots = 0;
    for (const loop *l = s->n->loops.at; l < s->n->loops.at + s->n->loops.count; l++)
        slots |= dim_is(l->count, s->tile.size[l->slot]) ? SLOT_BIT(l->slot) : 0;
    return slots;
}

static void schedule_nest(kernel *k, nest *n, const ir_cpu *cpu)
{
    nest_normalize(n);
    scheduling s = {k, n, cpu, choose_tile(n, cpu)};
    uint64_t lane = n->lane_slot == NO_SLOT ? 0 : SLOT_BIT(n->lane_slot);
    move_inwards(&n->loops, unrolled_loops(&s));
    move_inwards(&n->loops, lane);
    /* One vector of channels at a time, the rows under a window stay in L1. */
    if (n->slide)
        move_inwards(&n->loops, ~lane);
    move_inwards(&n->reduce_loops, lane);
    product p;
    if (find_product(n, &p)) {
        double bytes = p.depth * likely_turns(&n->loops, ~p.row_slots);
        move_inwards(&n->loops, p.row_slots);
        if (k->n_stages == 1 && p.row_slots)
            divide_product(&s, &p);
        else if (k->n_stages == 1)
            divide_stream(&s);
        find_product(n, &p);
        prefetch_panels(&s, &p, bytes);
    } else if (k->n_stages == 1) {
        divide_stream(&s);
    }
    loop_list *lists[] = {&n->loops, &n->reduce_loops};
    for (int i = 0; i < COUNT_OF(lists); i++)
        for (loop *l = lists[i]->at; l < lists[i]->at + lists[i]->count; l++)
            set_steps(l, s.tile.size[l->slot], l->slot == n->lane_slot ? n->lanes : 1);
}

void schedule_kernel(kernel *k, const ir_cpu *cpu)
{
    for (int i = 0; i < k->n_stages; i++)
        schedule_nest(k, &k->stages[i], cpu);
}

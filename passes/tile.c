/* Choosing a register tile by counting the instructions that it would run. */
#include "passes/tile.h"

#include "ir/pass_only.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* What recent cores do in a cycle, and how long a sum takes. */
    OPERATIONS_PER_CYCLE = 2,
    LOADS_PER_CYCLE = 2,
    LATENCY = 4,

    ACROSS_LANES = 12, /* instructions to join the lanes of a vector */
    SHORT_LOOP = 4,    /* is unrolled when its turns share work */
    MAX_WINDOW = 7,    /* the longest reduce loop that is unrolled whole */
    MAX_FIELDS = 8,    /* or that takes the fields of one word */
    MAX_POINTS = 64,   /* in any tile */
    MAX_ROWS = 15,
    MAX_MOVING_ROWS = 8, /* where each row needs a general register for its address */
    MAX_VECTORS = 8,
    MAX_UNROLLED_SUMS = 96, /* in a reduce loop that is unrolled only to save its branch */
    SPILL_CYCLES = 4,
    LONG_ROW = 512,
    FEW_SPLITS = 2,
    INTERLEAVED_STORE = 3, /* instructions */
    MAX_TRANSPOSED = 16,
    PLAIN_BUDGET = 64, /* instructions that a step of an elementwise loop is unrolled to */
};
#define LOOP_CYCLES 0.5
/* Loads never come quite free, least of all vectors that stream from L2. */
#define LOAD_DRAG 0.1
#define STREAM_DRAG 0.2
/* Of tiles that are as fast, the smaller is less code. */
#define SIZE_DRAG 0.001
/* Rows that may not be there are a last resort. */
#define DOUBT 1.5
/* What a second loop of rows must gain, to be worth its code. */
#define SHORT_LOOP_GAIN 1.15

typedef struct tiling {
    nest *n;
    const ir_cpu *cpu;
    term_list parts;
    term reduction; /* NULL unless it usually runs */
    tile tile;
    int fixed_points; /* of the loops that are unrolled in any case */
    int epilogue_registers, held;
    loop *lane, *window;
} tiling;

static bool depends(term t, const loop *l)
{
    return l && t->slots & SLOT_BIT(l->slot);
}

static bool is_reduce_loop(const loop *l)
{
    return l && SLOT_BIT(l->slot) & REDUCE_SLOTS;
}

static double length(const loop *l)
{
    return fmax(dim_estimate(l->extent), 1);
}

/* A symbolic loop that is likely short may still be long, and its ladder of steps serves both. */
static int64_t height_of(const loop *row)
{
    return (int64_t)fmax(length(row), fmin((double)row->extent->hi, MAX_MOVING_ROWS));
}

/* Instructions for one vector of the term, with `lane` in its lanes. */
static double instructions(term t, const loop *lane, int lanes)
{
    if (t->kind == TERM_APPLY)
        return ir_ops[t->op].cost;
    if (t->kind == TERM_CHOOSE)
        return lane && t->dims[0]->slots & SLOT_BIT(lane->slot) ? 2 * t->n_operands : 0;
    if (!term_is_memory(t))
        return t->kind == TERM_CHECK ? 4 : 0;
    dim stride = lane ? term_stride(t, lane->slot) : NULL;
    if (!lane || (stride && (dim_is(stride, 0) || dim_is(stride, 1))))
        return 1;
    bool shuffled = t->kind == TERM_LOAD && stride && dim_is_const(stride) &&
                    llabs(stride->constant) <= MAX_SHUFFLED_STRIDE;
    return shuffled ? 2 * (double)llabs(stride->constant) : 1.5 * lanes;
}

/* The short loop that the result's last axis is, if `lane` is the axis before it. */
static const loop *find_interleaved_loop(const tiling *s, const loop *lane)
{
    term root = s->n->root;
    const loop *inner = s->n->loops.count ? &s->n->loops.at[s->n->loops.count - 1] : NULL;
    if (!lane || !inner || inner == lane || inner->serial || root->panel ||
        !dim_is_const(inner->count) || inner->count != inner->extent ||
        inner->count->constant > MAX_SHUFFLED_STRIDE)
        return NULL;
    dim along = term_stride(root, inner->slot);
    return along && dim_is(along, 1) && term_stride(root, lane->slot) == inner->count ? inner
                                                                                      : NULL;
}

/* The lanes that a loop can fill. */
static int lanes_for(const tiling *s, const loop *l)
{
    int lanes = MAX(s->cpu->vector_bytes / nest_element_size(s->n), 1);
    while (lanes > 1 && l->extent->hi <= lanes / 2)
        lanes /= 2;
    return lanes;
}

/* Instructions for one result of the nest. */
static double cost_with_lane(const tiling *s, const loop *lane)
{
    int lanes = lane ? lanes_for(s, lane) : 1;
    double share = lane ? ceil(length(lane) / lanes) / length(lane) : 1;
    double inside = s->reduction ? 1 : 0, outside = 0;
    for (int i = 0; i < s->parts.count; i++) {
        term t = s->parts.at[i];
        bool repeated = t->slots & REDUCE_SLOTS;
        double cost = instructions(t, repeated || !is_reduce_loop(lane) ? lane : NULL, lanes);
        if (t == s->n->root && find_interleaved_loop(s, lane))
            cost = INTERLEAVED_STORE;
        for (int j = 0; j < s->n->loops.count; j++) {
            const loop *l = &s->n->loops.at[j];
            cost /= l != lane && !depends(t, l) ? s->tile.size[l->slot] : 1;
        }
        *(repeated ? &inside : &outside) += cost;
    }
    inside *= likely_turns(&s->n->reduce_loops, UINT64_MAX);
    return is_reduce_loop(lane) ? inside * share + outside + ACROSS_LANES
                                : (inside + outside) * share;
}

static void choose_lane(tiling *s)
{
    /* Even with one lane, that loop is what gives the tile of a product its second side. */
    bool needs_side = s->cpu->vector_bytes == IR_NO_VECTORS && s->reduction;
    double least = needs_side ? INFINITY : cost_with_lane(s, NULL);
    loop_list *lists[] = {&s->n->loops, &s->n->reduce_loops};
    for (int i = 0; i < (s->reduction && !needs_side ? 2 : 1); i++)
        for (int j = lists[i]->count - 1; j >= 0; j--) {
            loop *l = &lists[i]->at[j];
            double cost = l->serial ? INFINITY : cost_with_lane(s, l);
            if (cost < least) {
                least = cost;
                s->lane = l;
            }
        }
    s->n->lane_slot = s->lane ? s->lane->slot : NO_SLOT;
    s->n->lanes = s->lane ? lanes_for(s, s->lane) : 1;
}

static bool shares_work(const tiling *s, const loop *l)
{
    for (int i = 0; i < s->parts.count; i++)
        if (s->parts.at[i]->kind == TERM_APPLY && !depends(s->parts.at[i], l))
            return true;
    return false;
}

static void fix_unrolled_loops(tiling *s)
{
    for (int i = 0; i < s->n->loops.count; i++) {
        const loop *l = &s->n->loops.at[i];
        int size = nest_period(s->n, l);
        if (size == 1 && dim_is_const(l->extent) && l->extent->constant <= SHORT_LOOP &&
            shares_work(s, l))
            size = (int)MAX(l->extent->constant, 1);
        if (!l->serial &&
            s->fixed_points * size <= (s->reduction ? s->cpu->registers / 2 : MAX_POINTS)) {
            s->tile.size[l->slot] = size;
            s->fixed_points *= size;
        }
    }
}

/* Whether a load slides along `row` as the window moves, so that neighbouring rows share it. */
static bool slides(const tiling *s, term t, const loop *row)
{
    return t->kind == TERM_LOAD && depends(t, s->window) && depends(t, row) &&
           depends(t, s->lane) && !is_reduce_loop(s->lane);
}

static double copies(const tiling *s, term t, const loop *row, int rows, int vectors)
{
    double count = (depends(t, row) ? rows : 1) * (depends(t, s->lane) ? vectors : 1);
    for (int i = 0; i < s->n->loops.count; i++)
        count *= depends(t, &s->n->loops.at[i]) ? s->tile.size[s->n->loops.at[i].slot] : 1;
    return slides(s, t, row) ? count * (1 + (length(s->window) - 1) / rows) / length(s->window)
                             : count;
}

/* Whether a product and its sum are one instruction, which needs no register between them. */
static bool is_fused(const tiling *s)
{
    ir_op times = s->reduction->operands[0]->op;
    if (sums_products(s->reduction) && times != IR_MUL)
        return s->cpu->byte_dot && (times != IR_MUL_PAIRS || s->cpu->arch == IR_ARCH_X86_64);
    return s->cpu->fma && ir_is_float(s->reduction->dtype);
}

/* Without an instruction for them, quads are two pairs. */
static bool splits_quads(const tiling *s)
{
    ir_op times = s->reduction->operands[0]->op;
    return is_contraction(s->reduction) && ir_multiplies_fields(times) && times != IR_MUL_PAIRS &&
           !s->cpu->byte_dot;
}

/* The terms that last through the turns of the innermost reduce loop, since it does not change
 * them: the words and scales of narrow weights. */
static int count_held(const tiling *s)
{
    const loop *inner = &s->n->reduce_loops.at[s->n->reduce_loops.count - 1];
    int held = 0;
    for (int i = 0; i < s->parts.count; i++) {
        term t = s->parts.at[i];
        held += t->kind == TERM_LOAD && t->panel && t->slots & REDUCE_SLOTS && !depends(t, inner);
    }
    return is_contraction(s->reduction) && inner->extent->hi <= MAX_FIELDS ? held : 0;
}

/* Cycles for one turn of the reduction over a whole tile. */
static double step_cycles(const tiling *s, const loop *row, int rows, int vectors)
{
    double sums = s->fixed_points * rows * vectors, operations = sums * (is_fused(s) ? 1 : 2);
    if (splits_quads(s))
        operations = 2 * operations + 2 * rows + 3 * vectors;
    double loads = 0, streams = 0;
    for (int i = 0; i < s->parts.count; i++) {
        term t = s->parts.at[i];
        if (!(t->slots & REDUCE_SLOTS) ||
            (t == s->reduction->operands[0] && is_contraction(s->reduction)))
            continue;
        double count = copies(s, t, row, rows, vectors) * instructions(t, s->lane, s->n->lanes);
        *(term_is_memory(t) ? &loads : &operations) += count;
        streams += term_is_memory(t) && depends(t, s->lane) ? count : 0;
    }
    double busy = fmax(fmax(operations / OPERATIONS_PER_CYCLE, loads / LOADS_PER_CYCLE), LATENCY);
    if (is_reduce_loop(s->lane)) {
        /* Joining the split sums is spread over the steps of one reduction. */
        double steps = likely_turns(&s->n->reduce_loops, UINT64_MAX) / (vectors * s->n->lanes);
        busy += (double)s->fixed_points * rows * (vectors - 1) * ir_ops[s->reduction->op].cost /
                fmax(steps, 1);
    }
    /* Sums that a long epilogue has no room for are spilled, which costs once per reduction. */
    double spilled = fmax(sums + s->epilogue_registers - s->cpu->registers, 0);
    busy += spilled * SPILL_CYCLES / likely_turns(&s->n->reduce_loops, UINT64_MAX);
    return busy + LOOP_CYCLES + loads * LOAD_DRAG + streams * STREAM_DRAG;
}

/* Over all the tiles of the two loops, per point. */
static double tile_cycles(const tiling *s, const loop *row, int rows, int vectors)
{
    int64_t height = row ? height_of(row) : 1;
    int64_t width = s->lane ? (int64_t)ceil(length(s->lane) / s->n->lanes) : 1;
    double cycles = 0;
    for (int i = 0; i < 4; i++) {
        int r = i & 1 ? (int)(height % rows) : rows, v = i & 2 ? (int)(width % vectors) : vectors;
        int64_t count = (i & 1 ? 1 : height / rows) * (i & 2 ? 1 : width / vectors);
        if (r && v)
            cycles += (double)count * step_cycles(s, row, r, v);
    }
    if (row && length(row) < (double)height)
        cycles *= DOUBT;
    return cycles / (double)(height * width) * (1 + SIZE_DRAG * rows * vectors);
}

static bool fits_registers(const tiling *s, const loop *row, int rows, int vectors)
{
    int sums = s->fixed_points * rows * vectors;
    if (rows * vectors == 1)
        return true;
    if (!is_contraction(s->reduction))
        return sums <= s->cpu->registers / 4;
    const term *factors = s->reduction->operands[0]->operands;
    if (slides(s, factors[0], row) || slides(s, factors[1], row))
        return sums + (int)length(s->window) <= s->cpu->registers - 2 && sums <= 2 * CHAINS;
    int operands = (MIN(rows, vectors) + 1) * (splits_quads(s) ? 2 : 1) + !is_fused(s);
    return sums + operands + (s->held ? s->held * vectors + 1 : 0) <= s->cpu->registers;
}

static bool shares_load(const tiling *s, const loop *row)
{
    term body = s->reduction->operands[0];
    return is_contraction(s->reduction) &&
           depends(body->operands[0], row) != depends(body->operands[1], row);
}

static int most_rows(const tiling *s, const loop *row)
{
    if (!row)
        return 1;
    if (row == s->lane || row->serial || s->tile.size[row->slot] > 1)
        return 0;
    /* Long rows are read fastest one at a time, unless they share an operand. */
    if (is_reduce_loop(s->lane) && length(s->lane) >= LONG_ROW && !shares_load(s, row))
        return 0;
    bool moving = row->count != row->extent ? !row->last_count : !dim_is_const(row->extent);
    for (int i = 0; i < s->parts.count; i++) {
        term t = s->parts.at[i];
        if (!term_is_memory(t) || !(t->slots & REDUCE_SLOTS))
            continue;
        dim stride = term_stride(t, row->slot);
        moving |= !stride || !dim_is_const(stride);
    }
    return (int)MIN(moving ? MAX_MOVING_ROWS : MAX_ROWS, height_of(row));
}

static int most_vectors(const tiling *s, int limit)
{
    return s->lane ? (int)MIN(limit, (s->lane->extent->hi - 1) / s->n->lanes + 1) : 1;
}

static bool has_few_rows(const tiling *s)
{
    int64_t rows = 1;
    for (const loop *l = s->n->loops.at; l < s->n->loops.at + s->n->loops.count; l++)
        rows = MIN(rows * (l == s->lane ? 1 : MIN(l->extent->hi, CHAINS)), CHAINS);
    return rows < SHORT_LOOP;
}

/* A few rows read each panel of weights once, and one at a time comes fastest: from memory, and out
 * of L2 where a vector is a whole line. Returns the vectors that a tile may then have. */
static int streaming_width(const tiling *s)
{
    int panel = 0;
    for (int i = 0; i < s->parts.count; i++)
        panel = MAX(panel, s->parts.at[i]->slots & REDUCE_SLOTS ? s->parts.at[i]->panel : 0);
    bool streams = panel && s->lane && !is_reduce_loop(s->lane) &&
                   !s->n->reduce_loops.at[0].serial && (s->held || !s->window) &&
                   (s->n->cold || s->n->lanes == panel) &&
                   likely_turns(&s->n->reduce_loops, UINT64_MAX) >= 4 * CHAINS && has_few_rows(s);
    return streams ? MAX(panel / s->n->lanes, 1) : MAX_VECTORS;
}

/* Then a whole call may be nothing but edges. */
static bool has_symbolic_loop(const nest *n)
{
    bool found = false;
    for (const loop *l = n->loops.at; l < n->loops.at + n->loops.count; l++)
        found |= !dim_is_const(l->count) && !l->last_count;
    return found;
}

static void unroll_reduction(tiling *s, int sums)
{
    loop *inner = &s->n->reduce_loops.at[s->n->reduce_loops.count - 1];
    s->n->split_sums = is_reduce_loop(s->lane);
    if (is_reduce_loop(s->lane))
        return;
    if (s->held) {
        s->tile.size[inner->slot] = (int)inner->extent->hi;
        s->n->split_loop = *inner;
        set_steps(&s->n->split_loop, (int)inner->extent->hi, 1);
        s->n->split_sums = !inner->serial && sums * 2 <= CHAINS;
        s->n->few_sums = inner->serial || s->n->split_sums ? 0 : CHAINS / 2;
    } else if (s->window &&
               (s->n->slide || sums * s->window->extent->constant <= MAX_UNROLLED_SUMS)) {
        s->tile.size[inner->slot] = (int)s->window->extent->constant;
    } else if (inner->serial) {
        return;
    } else if (sums * 2 <= CHAINS && length(inner) >= 2 * CHAINS) {
        s->tile.size[inner->slot] = CHAINS / sums;
        s->n->split_sums = true;
    } else if (length(inner) >= 4 * CHAINS && has_symbolic_loop(s->n)) {
        s->n->few_sums = CHAINS / 2;
        s->n->split_loop = *inner;
        set_steps(&s->n->split_loop, FEW_SPLITS, 1);
    }
}

/* Where rows share nothing, as under a dilated window, each finishes before the next begins. */
static int slide_of(const tiling *s, term load, const loop *row)
{
    dim far = term_stride(load, row->slot), near = term_stride(load, s->window->slot);
    dim turns = far && near ? dim_exact_div(far, near) : NULL;
    return turns && turns->lo > 0 && turns->hi < MAX_WINDOW ? (int)turns->lo : MAX_WINDOW;
}

typedef struct choice {
    const loop *row;
    int rows, vectors;
    double cycles;
} choice;

static choice search_rows(const tiling *s)
{
    choice best = {NULL, 1, 1, INFINITY};
    int widest = most_vectors(s, streaming_width(s));
    for (int i = s->n->loops.count; i >= 0; i--) {
        const loop *row = i < s->n->loops.count ? &s->n->loops.at[i] : NULL;
        for (int rows = most_rows(s, row); rows > (row ? 1 : 0); rows--)
            for (int vectors = widest; vectors > 0; vectors--) {
                double cycles = fits_registers(s, row, rows, vectors)
                                    ? tile_cycles(s, row, rows, vectors) / s->fixed_points
                                    : INFINITY;
                if (cycles < best.cycles)
                    best = (choice){row, rows, vectors, cycles};
            }
    }
    return best;
}

/* Where no one loop has rows enough, as in the gradient of a convolution's filters, a short one is
 * unrolled besides. */
static choice add_short_loop(tiling *s, choice plain)
{
    for (const loop *l = s->n->loops.at; l < s->n->loops.at + s->n->loops.count; l++) {
        if (!dim_is_const(l->count) || l->count != l->extent || l->count->constant > SHORT_LOOP ||
            most_rows(s, l) < 2 || !shares_load(s, l))
            continue;
        tiling wider = *s;
        wider.fixed_points *= wider.tile.size[l->slot] = (int)l->count->constant;
        choice found = search_rows(&wider);
        if (found.row && found.cycles * SHORT_LOOP_GAIN < plain.cycles) {
            *s = wider;
            return found;
        }
    }
    return plain;
}

static void tile_reduction(tiling *s)
{
    loop *inner = &s->n->reduce_loops.at[s->n->reduce_loops.count - 1];
    if (dim_is_const(inner->extent) && inner->extent->constant <= MAX_WINDOW)
        s->window = inner;
    s->held = count_held(s);
    for (int i = 0; i < s->parts.count; i++)
        if (s->parts.at[i]->kind == TERM_APPLY && !(s->parts.at[i]->slots & REDUCE_SLOTS))
            s->epilogue_registers += ir_ops[s->parts.at[i]->op].cost;
    s->epilogue_registers = MIN(s->epilogue_registers, s->cpu->registers / 2);
    choice found = add_short_loop(s, search_rows(s));
    if (found.row)
        s->tile.size[found.row->slot] = found.rows;
    if (s->lane)
        s->tile.size[s->lane->slot] = found.vectors * s->n->lanes;
    for (int i = 0; i < s->parts.count; i++)
        if (slides(s, s->parts.at[i], found.row))
            s->n->slide = slide_of(s, s->parts.at[i], found.row);
    s->n->lanes_first = !s->n->slide && found.vectors <= found.rows;
    unroll_reduction(s, s->fixed_points * found.rows * found.vectors);
}

/* A loop along which a load that would be a gather is contiguous. Unrolled, it lets the tile load
 * whole rows and transpose them in registers. */
static const loop *find_transposing_loop(const tiling *s)
{
    for (int i = 0; i < s->parts.count && s->lane && s->fixed_points == 1; i++) {
        term t = s->parts.at[i];
        if (t->kind != TERM_LOAD ||
            instructions(t, s->lane, s->n->lanes) <= 2 * MAX_SHUFFLED_STRIDE)
            continue;
        for (const loop *l = s->n->loops.at; l < s->n->loops.at + s->n->loops.count; l++)
            if (!l->serial && l->extent->hi >= 4 && is_transposable(t, l->slot, s->lane->slot))
                return l;
    }
    return NULL;
}

static void tile_plain(tiling *s)
{
    const loop *across = find_transposing_loop(s);
    if (across) {
        s->n->transposing_slot = across->slot;
        s->tile.size[across->slot] = MIN(s->n->lanes, MAX_TRANSPOSED);
        while (s->tile.size[across->slot] > across->extent->hi)
            s->tile.size[across->slot] /= 2;
        s->tile.size[s->lane->slot] = s->n->lanes;
        return;
    }
    double cost = 0;
    for (int i = 0; i < s->parts.count; i++)
        cost += instructions(s->parts.at[i], s->lane, s->n->lanes);
    int vectors = most_vectors(s, 4);
    while (vectors > 1 && vectors * cost * s->fixed_points > PLAIN_BUDGET)
        vectors /= 2;
    if (s->lane)
        s->tile.size[s->lane->slot] = vectors * s->n->lanes;
}

tile choose_tile(nest *n, const ir_cpu *cpu)
{
    tiling s = {.n = n, .cpu = cpu, .parts = nest_usual_parts(n), .fixed_points = 1};
    s.reduction = nest_usual_reduction(n);
    for (int slot = 0; slot < DIM_SLOTS; slot++)
        s.tile.size[slot] = 1;
    n->transposing_slot = NO_SLOT;
    fix_unrolled_loops(&s);
    choose_lane(&s);
    if (s.lane) {
        s.fixed_points /= s.tile.size[s.lane->slot];
        s.tile.size[s.lane->slot] = 1;
    }
    const loop *interleaved = find_interleaved_loop(&s, s.lane);
    n->interleaved_slot = interleaved ? interleaved->slot : NO_SLOT;
    if (interleaved) {
        s.fixed_points /= s.tile.size[interleaved->slot];
        s.fixed_points *= s.tile.size[interleaved->slot] = (int)interleaved->count->constant;
    }
    (s.reduction ? tile_reduction : tile_plain)(&s);
    return s.tile;
}

void set_steps(loop *l, int size, int lanes)
{
    l->n_steps = 1;
    l->steps[0] = size;
    if (dim_is_const(l->count)) {
        l->steps[0] = (int)MAX(MIN(size, l->count->constant), 1);
        l->rests[0] = (int)MAX(l->count->constant % l->steps[0], 0);
    } else if (l->last_count) {
        l->rests[0] = (int)(l->extent->constant % size);
        l->rests[1] = l->last_count % size == l->rests[0] ? 0 : (int)(l->last_count % size);
    } else if (lanes > 1) {
        for (int step = 2 * lanes; step >= lanes; step -= lanes)
            if (step < size)
                l->steps[l->n_steps++] = step;
        l->ragged = true;
    } else {
        for (int step = size > SHORT_LOOP ? SHORT_LOOP : 1; step >= 1; step /= 2)
            if (step < size)
                l->steps[l->n_steps++] = step;
    }
}

/* The register tile of a reduction: the rows and vectors that take the fewest cycles and fit the
 * registers, and then how far its innermost loop is unrolled. */
#include "ir/pass_only.h"
#include "passes/tile_internal.h"

enum { LOADS_PER_CYCLE = 2, SPILL_CYCLES = 4 /* with its reload */ };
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

/* Instructions that part a quad into pairs: one for each half of a row's, and one more to extend
 * the signs of a vector's. */
enum { ROW_SPLIT = 2, VECTOR_SPLIT = 3 };

enum {
    MAX_WINDOW = 7,                /* the longest reduce loop that is unrolled whole */
    MAX_FIELDS = 8,                /* or that takes the fields of one word */
    MAX_ROWS = 15,                 /* two vectors of them fill 32 registers */
    MAX_MOVING_ROWS = 8,           /* where each row needs a general register for its address */
    MAX_VECTORS = CHAINS,          /* enough to keep one row busy */
    MAX_UNROLLED_SUMS = 96,        /* in a reduce loop that is unrolled only to save its branch */
    MAX_SLIDING_SUMS = 2 * CHAINS, /* more would save few loads, for much code */
    SLIDING_REGISTERS = 2,         /* for the load that slides, and its product */
    REGISTERS_PER_PLAIN_SUM = 4,   /* what is no product needs room to compute its terms */
};

/* Turns of a reduction. */
enum {
    LENGTH_TO_SPLIT = 2 * CHAINS, /* split sums then take two steps at least */
    LONG_REDUCTION = 4 * CHAINS,  /* its loop then outweighs the rest of the tile */
    LONG_ROW = 512,               /* see most_rows */
    FEW_SPLITS = 2,               /* that the tiles at the edges take at once */
};

/* A symbolic loop that is likely short may still be long, and its ladder of steps serves both. */
static int64_t height_of(const loop *row)
{
    return (int64_t)fmax(length(row), fmin((double)row->extent->hi, MAX_MOVING_ROWS));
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
    const loop *inner = s->inner;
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
        operations = 2 * operations + ROW_SPLIT * rows + VECTOR_SPLIT * vectors;
    /* ARM spreads a word over the lanes in a vector unit, where x86 does so in loading it. */
    if (is_fused(s) && !ir_is_float(s->reduction->dtype) && s->cpu->arch != IR_ARCH_X86_64)
        operations += rows;
    double loads = 0, streams = 0;
    for (int i = 0; i < s->parts.count; i++) {
        term t = s->parts.at[i];
        if (!(t->slots & REDUCE_SLOTS) ||
            (t == s->reduction->operands[0] && is_contraction(s->reduction)))
            continue;
        double count =
            copies(s, t, row, rows, vectors) * term_instructions(t, s->lane, s->n->lanes);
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
        return sums <= s->cpu->registers / REGISTERS_PER_PLAIN_SUM;
    const term *factors = s->reduction->operands[0]->operands;
    if (slides(s, factors[0], row) || slides(s, factors[1], row))
        return sums + (int)length(s->window) <= s->cpu->registers - SLIDING_REGISTERS &&
               sums <= MAX_SLIDING_SUMS;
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
    bool streams =
        panel && s->lane && !is_reduce_loop(s->lane) && !s->n->reduce_loops.at[0].serial &&
        (s->held || !s->window) && (s->n->cold || s->n->lanes == panel) &&
        likely_turns(&s->n->reduce_loops, UINT64_MAX) >= LONG_REDUCTION && has_few_rows(s);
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
    const loop *inner = s->inner;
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
    } else if (sums * 2 <= CHAINS && length(inner) >= LENGTH_TO_SPLIT) {
        s->tile.size[inner->slot] = CHAINS / sums;
        s->n->split_sums = true;
    } else if (length(inner) >= LONG_REDUCTION && has_symbolic_loop(s->n)) {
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
        if (!is_short(l, SHORT_LOOP) || most_rows(s, l) < 2 || !shares_load(s, l))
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

void tile_reduction(tiling *s)
{
    s->inner = &s->n->reduce_loops.at[s->n->reduce_loops.count - 1];
    if (dim_is_const(s->inner->extent) && s->inner->extent->constant <= MAX_WINDOW)
        s->window = s->inner;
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

/* The meaning of each primitive that has no bodies, as plain loops over dense tensors. */
#include "ir/evaluate.h"

#include "ir/scalar.h"

#include <math.h>
#include <string.h>

enum { CONV_BATCH = 256 }; /* output positions taken at once, so that their inputs fit the stack */

/* A cursor over a box of a tensor's elements, in row-major order. It wraps round at the end. */
typedef struct walk {
    int rank;
    int64_t shape[IR_MAX_RANK], stride[IR_MAX_RANK], index[IR_MAX_RANK];
    int64_t offset;
} walk;

static walk walk_over(const ir_tensor *t)
{
    walk w = {.rank = t->rank};
    int64_t stride = 1;
    for (int axis = t->rank - 1; axis >= 0; axis--) {
        w.shape[axis] = t->shape[axis];
        w.stride[axis] = stride;
        stride *= t->shape[axis];
    }
    return w;
}

/* The corner of t that has the extents of `box`. */
static walk walk_within(const ir_tensor *t, const ir_tensor *box)
{
    walk w = walk_over(t);
    memcpy(w.shape, box->shape, sizeof w.shape);
    return w;
}

static void advance(walk *w)
{
    for (int axis = w->rank - 1; axis >= 0; axis--) {
        w->offset += w->stride[axis];
        if (++w->index[axis] < w->shape[axis])
            return;
        w->offset -= w->stride[axis] * w->shape[axis];
        w->index[axis] = 0;
    }
}

static int64_t product(const int64_t *extents, int first, int end)
{
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= extents[axis];
    return count;
}

static int64_t walk_count(const walk *w)
{
    return product(w->shape, 0, w->rank);
}

/* An axis with one element never steps, and its step may be large enough to overflow. */
static void multiply_stride(walk *w, int axis, int64_t step)
{
    w->stride[axis] *= w->shape[axis] > 1 ? step : 0;
}

static char *address(const ir_tensor *t, int64_t i)
{
    return (char *)t->data + i * ir_dtypes[t->dtype].size;
}

static void copy(ir_tensor *to, walk write, const ir_tensor *from, walk read)
{
    for (int64_t n = walk_count(&read); n > 0; n--, advance(&read), advance(&write))
        ir_tensor_set(to, write.offset, ir_tensor_get(from, read.offset));
}

static void fill(ir_tensor *t, ir_bits bits)
{
    for (int64_t i = 0, n = ir_tensor_count(t); i < n; i++)
        ir_tensor_set(t, i, bits);
}

static ir_bits convert(ir_dtype from, ir_dtype to, ir_bits x)
{
    return ir_compute(IR_CONVERT, from, to, &x);
}

/* The dtypes differ only where f32 is carried as f64. */
static void assign(ir_tensor *to, const ir_tensor *from)
{
    if (to->dtype == from->dtype) {
        memcpy(to->data, from->data, ir_tensor_bytes(to));
        return;
    }
    for (int64_t i = 0, n = ir_tensor_count(to); i < n; i++)
        ir_tensor_set(to, i, convert(from->dtype, to->dtype, ir_tensor_get(from, i)));
}

static ir_bits combine(const ir_evaluation *e, ir_bits a, ir_bits b)
{
    ir_op op = e->node->attrs.combine;
    ir_dtype dtype = e->result->dtype;
    return op == IR_REPLACE ? b : ir_compute(op, dtype, dtype, (ir_bits[]){a, b});
}

static ir_bits identity(const ir_evaluation *e)
{
    return ir_identity(e->node->attrs.combine, e->result->dtype);
}

static void dims(const ir_evaluation *e)
{
    ir_tensor *y = e->result;
    for (int64_t i = 0, n = ir_tensor_count(y); i < n; i++) {
        int64_t value = dim_evaluate(e->node->attrs.dims[i], e->symbols);
        ir_tensor_set(y, i, ir_bits_from_int(y->dtype, value));
    }
}

static void iota(const ir_evaluation *e)
{
    walk w = walk_over(e->result);
    for (int64_t n = walk_count(&w); n > 0; n--, advance(&w))
        ir_tensor_set(e->result, w.offset, (ir_bits)w.index[e->node->attrs.axis]);
}

static void elementwise(const ir_evaluation *e)
{
    int arity = e->node->n_operands;
    ir_dtype from = e->operands[arity - 1].dtype;
    ir_dtype to = e->result->dtype;
    for (int64_t i = 0, n = ir_tensor_count(e->result); i < n; i++) {
        ir_bits x[IR_MAX_ARITY] = {0};
        for (int k = 0; k < arity; k++)
            x[k] = ir_tensor_get(&e->operands[k], i);
        ir_bits y = e->arithmetic == IR_IN_F64 ? ir_compute_on_libm(e->node->op, from, to, x)
                                               : ir_compute(e->node->op, from, to, x);
        ir_tensor_set(e->result, i, y);
    }
}

/* The bits are those of the graph's own dtypes, whichever ones carry them. */
static void bitcast(const ir_evaluation *e)
{
    const ir_tensor *x = e->operands;
    ir_tensor *y = e->result;
    for (int64_t i = 0, n = ir_tensor_count(y); i < n; i++) {
        ir_bits bits = convert(x->dtype, e->node->operands[0]->type.dtype, ir_tensor_get(x, i));
        ir_tensor_set(y, i, convert(e->node->results[0].type.dtype, y->dtype, bits));
    }
}

static void view(const ir_evaluation *e)
{
    const ir_attrs *attrs = &e->node->attrs;
    walk whole = walk_over(e->operands);
    walk read = walk_within(e->operands, e->result);
    for (int axis = 0; axis < read.rank; axis++) {
        if (e->node->op == IR_TRANSPOSE) {
            read.stride[axis] = whole.stride[attrs->perm[axis]];
        } else if (e->node->op == IR_SLICE) {
            read.offset += dim_evaluate(attrs->start[axis], e->symbols) * whole.stride[axis];
            multiply_stride(&read, axis, attrs->step[axis]);
        } else if (whole.shape[axis] == 1) {
            read.stride[axis] = 0;
        }
    }
    copy(e->result, walk_over(e->result), e->operands, read);
}

static void pad(const ir_evaluation *e)
{
    walk write = walk_within(e->result, e->operands);
    for (int axis = 0; axis < write.rank; axis++)
        write.offset += dim_evaluate(e->node->attrs.before[axis], e->symbols) * write.stride[axis];
    fill(e->result, ir_tensor_get(&e->operands[1], 0));
    copy(e->result, write, e->operands, walk_over(e->operands));
}

static void concat(const ir_evaluation *e)
{
    int axis = e->node->attrs.axis;
    int64_t start = 0;
    for (int k = 0; k < e->node->n_operands; k++) {
        const ir_tensor *part = &e->operands[k];
        walk write = walk_within(e->result, part);
        write.offset = start * write.stride[axis];
        copy(e->result, write, part, walk_over(part));
        start += part->shape[axis];
    }
}

/* Of an IR_JOIN or IR_SPREAD, one tensor has `count` fields for each word of the other. */
static void regroup(const ir_evaluation *e)
{
    const ir_attrs *attrs = &e->node->attrs;
    bool joins = e->node->op == IR_JOIN;
    const ir_tensor *x = e->operands, *words = joins ? e->result : x,
                    *fields = joins ? x : e->result;
    int64_t count = fields->shape[attrs->axis] / words->shape[attrs->axis];
    int64_t run = product(x->shape, attrs->axis + 1, x->rank), bits = 8L * ir_dtypes[x->dtype].size;
    for (int64_t i = 0, n = ir_tensor_count(words); i < n; i++) {
        ir_bits word = joins ? 0 : ir_tensor_get(x, i);
        for (int64_t j = 0, at = i / run * run * count + i % run; j < count; j++, at += run)
            if (joins)
                word |= ir_tensor_get(x, at) << bits * j;
            else
                ir_tensor_set(e->result, at, word << attrs->shift * (count - 1 - j));
        if (joins)
            ir_tensor_set(e->result, i, word);
    }
}

/* Which of the first operand's sub-tensors the i-th indices pick, or -1 if one is out of range. */
static int64_t locate(ir_evaluation *e, const ir_tensor *indices, int count, int64_t i)
{
    int64_t place = 0;
    for (int axis = 0; axis < count; axis++) {
        int64_t extent = e->operands[0].shape[axis];
        int64_t index = (int64_t)ir_tensor_get(&indices[axis], i);
        if (index < -extent || index >= extent) {
            e->bad_index = index;
            e->bad_axis = axis;
            return -1;
        }
        place = place * extent + (index < 0 ? index + extent : index);
    }
    return place;
}

static bool gather(ir_evaluation *e)
{
    const ir_tensor *x = &e->operands[0];
    const ir_tensor *indices = &e->operands[1];
    int count = e->node->n_operands - 1;
    int64_t run = product(x->shape, count, x->rank);
    for (int64_t i = 0, n = ir_tensor_count(indices); i < n; i++) {
        int64_t place = locate(e, indices, count, i);
        if (place < 0)
            return false;
        for (int64_t j = 0; j < run; j++)
            ir_tensor_set(e->result, i * run + j, ir_tensor_get(x, place * run + j));
    }
    return true;
}

static bool scatter(ir_evaluation *e)
{
    const ir_tensor *updates = &e->operands[1];
    const ir_tensor *indices = &e->operands[2];
    ir_tensor *y = e->result;
    int count = e->node->n_operands - 2;
    int64_t run = product(y->shape, count, y->rank);
    assign(y, &e->operands[0]);
    for (int64_t i = 0, n = ir_tensor_count(indices); i < n; i++) {
        int64_t place = locate(e, indices, count, i);
        if (place < 0)
            return false;
        for (int64_t j = 0; j < run; j++) {
            ir_bits old = ir_tensor_get(y, place * run + j);
            ir_tensor_set(y, place * run + j, combine(e, old, ir_tensor_get(updates, i * run + j)));
        }
    }
    return true;
}

/* One row of a sort. Its result serves as a binary heap, with the place that sorts last on top. */
typedef struct heap {
    ir_tensor keys, places;
    int64_t size;
} heap;

static bool sorts_before(const heap *h, ir_bits x, ir_bits y)
{
    int64_t a = ir_bits_to_int(h->keys.dtype, ir_tensor_get(&h->keys, (int64_t)x));
    int64_t b = ir_bits_to_int(h->keys.dtype, ir_tensor_get(&h->keys, (int64_t)y));
    return a != b ? a < b : x < y;
}

static void sink(heap *h, int64_t slot, ir_bits place)
{
    for (int64_t child = 2 * slot + 1; child < h->size; slot = child, child = 2 * slot + 1) {
        if (child + 1 < h->size &&
            sorts_before(h, ir_tensor_get(&h->places, child), ir_tensor_get(&h->places, child + 1)))
            child++;
        if (!sorts_before(h, place, ir_tensor_get(&h->places, child)))
            break;
        ir_tensor_set(&h->places, slot, ir_tensor_get(&h->places, child));
    }
    ir_tensor_set(&h->places, slot, place);
}

static void sort(const ir_evaluation *e)
{
    int last = e->result->rank - 1;
    int64_t length = e->operands->shape[last], count = e->result->shape[last];
    for (int64_t row = 0, rows = product(e->result->shape, 0, last); row < rows; row++) {
        heap h = {*e->operands, *e->result, count};
        h.keys.data = address(e->operands, row * length);
        h.places.data = address(e->result, row * count);
        for (int64_t i = count - 1; i >= 0; i--)
            sink(&h, i, (ir_bits)i);
        for (int64_t i = count; i < length; i++)
            if (sorts_before(&h, (ir_bits)i, ir_tensor_get(&h.places, 0)))
                sink(&h, 0, (ir_bits)i);
        while (--h.size > 0) {
            ir_bits top = ir_tensor_get(&h.places, 0);
            sink(&h, 0, ir_tensor_get(&h.places, h.size));
            ir_tensor_set(&h.places, h.size, top);
        }
    }
}

static ir_bits reduce_one(const ir_evaluation *e, walk *inner, int64_t start)
{
    ir_bits partial[IR_PARTIAL_RESULTS];
    ir_bits nothing = identity(e);
    for (int i = 0; i < IR_PARTIAL_RESULTS; i++)
        partial[i] = nothing;
    for (int64_t i = 0, n = walk_count(inner); i < n; i++, advance(inner)) {
        ir_bits *p = &partial[e->node->attrs.in_order ? 0 : i % IR_PARTIAL_RESULTS];
        *p = combine(e, *p, ir_tensor_get(e->operands, start + inner->offset));
    }
    for (int half = IR_PARTIAL_RESULTS / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            partial[i] = combine(e, partial[i], partial[i + half]);
    return partial[0];
}

static void reduce(const ir_evaluation *e)
{
    walk outer = walk_within(e->operands, e->result);
    walk inner = walk_over(e->operands);
    for (int axis = 0; axis < inner.rank; axis++)
        if (!(e->node->attrs.axes >> axis & 1))
            inner.shape[axis] = 1;
    for (int64_t i = 0, n = walk_count(&outer); i < n; i++, advance(&outer))
        ir_tensor_set(e->result, i, reduce_one(e, &inner, outer.offset));
}

static void scan(const ir_evaluation *e)
{
    int axis = e->node->attrs.axis;
    walk w = walk_over(e->result);
    for (int64_t i = 0, n = walk_count(&w); i < n; i++, advance(&w)) {
        ir_bits x = ir_tensor_get(e->operands, i);
        if (w.index[axis])
            x = combine(e, ir_tensor_get(e->result, i - w.stride[axis]), x);
        ir_tensor_set(e->result, i, x);
    }
}

/* Over the first operand: where each window starts, and the elements of one window. */
static void walk_windows(const ir_evaluation *e, walk *starts, walk *taps)
{
    const ir_window *window = &e->node->attrs.window;
    *starts = walk_within(e->operands, e->result);
    *taps = walk_over(e->operands);
    for (int axis = 0; axis < taps->rank; axis++) {
        taps->shape[axis] = window->size[axis];
        multiply_stride(starts, axis, window->stride[axis]);
        multiply_stride(taps, axis, window->dilation[axis]);
    }
}

static void reduce_window(const ir_evaluation *e)
{
    walk starts;
    walk taps;
    walk_windows(e, &starts, &taps);
    for (int64_t i = 0, n = walk_count(&starts); i < n; i++, advance(&starts)) {
        ir_bits y = identity(e);
        for (int64_t k = walk_count(&taps); k > 0; k--, advance(&taps))
            y = combine(e, y, ir_tensor_get(e->operands, starts.offset + taps.offset));
        ir_tensor_set(e->result, i, y);
    }
}

/* Baseline x86-64 has no FMA, and a call to libm for each product takes ten times as long. */
#ifdef __x86_64__
#define WITH_HARDWARE_FMA __attribute__((target_clones("fma", "default")))
#else
#define WITH_HARDWARE_FMA
#endif

typedef float unaligned_f32 __attribute__((aligned(1), may_alias));
typedef double unaligned_f64 __attribute__((aligned(1), may_alias));

WITH_HARDWARE_FMA static void add_scaled_f32(unaligned_f32 *y, float a, const unaligned_f32 *x,
                                             int64_t n)
{
    for (int64_t i = 0; i < n; i++)
        y[i] = fmaf(a, x[i], y[i]);
}

WITH_HARDWARE_FMA static void add_scaled_f64(unaligned_f64 *y, double a, const unaligned_f64 *x,
                                             int64_t n)
{
    for (int64_t i = 0; i < n; i++)
        y[i] = fma(a, x[i], y[i]);
}

/* y[at + i] += a[a_at] * x[x_at + i] for i below n: the next link in each of n chains. */
static void add_scaled(const ir_evaluation *e, int64_t at, const ir_tensor *a, int64_t a_at,
                       const ir_tensor *x, int64_t x_at, int64_t n)
{
    ir_tensor *y = e->result;
    void *to = address(y, at);
    const void *factor = address(a, a_at);
    const void *from = address(x, x_at);
    if (y->dtype == IR_F32) {
        add_scaled_f32(to, *(const unaligned_f32 *)factor, from, n);
    } else if (y->dtype == IR_F64) {
        add_scaled_f64(to, *(const unaligned_f64 *)factor, from, n);
    } else {
        for (int64_t i = 0; i < n; i++) {
            ir_bits factors[] = {ir_tensor_get(a, a_at), ir_tensor_get(x, x_at + i)};
            ir_op times = e->node->attrs.times ? e->node->attrs.times : IR_MUL;
            ir_bits terms[] = {ir_compute(times, y->dtype, y->dtype, factors),
                               ir_tensor_get(y, at + i)};
            ir_tensor_set(y, at + i, ir_compute(IR_ADD, y->dtype, y->dtype, terms));
        }
    }
}

static void dot(const ir_evaluation *e)
{
    const ir_tensor *a = &e->operands[0];
    const ir_tensor *b = &e->operands[1];
    int64_t rows = a->shape[a->rank - 2];
    int64_t depth = a->shape[a->rank - 1];
    int64_t columns = b->shape[b->rank - 1];
    fill(e->result, 0);
    for (int64_t row = 0, n = product(a->shape, 0, a->rank - 1); row < n; row++)
        for (int64_t k = 0; k < depth; k++)
            add_scaled(e, row * columns, a, row * depth + k, b, (row / rows * depth + k) * columns,
                       columns);
}

/* One group of one image. `starts` covers its output positions, and `taps` one window. */
static void conv_group(const ir_evaluation *e, walk starts, walk taps, int64_t image, int64_t group)
{
    const ir_tensor *w = &e->operands[1];
    int64_t filters = w->shape[0] / e->node->attrs.groups;
    int64_t positions = walk_count(&starts);
    int64_t area = walk_count(&taps), channels = w->shape[1];
    int64_t plane = walk_over(e->operands).stride[1];
    int64_t offsets[CONV_BATCH];
    ir_bits storage[CONV_BATCH];
    ir_tensor inputs = {.dtype = w->dtype, .rank = 1, .shape = {CONV_BATCH}, .data = storage};
    for (int64_t first = 0; first < positions; first += CONV_BATCH) {
        int64_t n = MIN(positions - first, CONV_BATCH);
        for (int64_t i = 0; i < n; i++, advance(&starts))
            offsets[i] = starts.offset;
        for (int64_t tap = 0; tap < area; tap++, advance(&taps))
            for (int64_t c = 0, at = taps.offset; c < channels; c++, at += plane) {
                for (int64_t i = 0; i < n; i++)
                    ir_tensor_set(&inputs, i, ir_tensor_get(e->operands, offsets[i] + at));
                for (int64_t f = group * filters; f < (group + 1) * filters; f++)
                    add_scaled(e, (image * w->shape[0] + f) * positions + first, w,
                               (f * channels + c) * area + tap, &inputs, 0, n);
            }
    }
}

static void conv(const ir_evaluation *e)
{
    walk whole = walk_over(e->operands);
    int64_t channels = e->operands[1].shape[1];
    walk starts;
    walk taps;
    walk_windows(e, &starts, &taps);
    starts.shape[0] = starts.shape[1] = 1;
    fill(e->result, 0);
    for (int64_t image = 0; image < whole.shape[0]; image++) {
        for (int64_t group = 0; group < e->node->attrs.groups; group++) {
            starts.offset = image * whole.stride[0] + group * channels * whole.stride[1];
            conv_group(e, starts, taps, image, group);
        }
    }
}

bool ir_evaluate_with(ir_evaluation *e)
{
    if (ir_tensor_count(e->result) == 0)
        return true;
    switch (e->node->op) {
    case IR_PARAM:
    case IR_COPY:
    case IR_MEASURE:
    case IR_RESHAPE: assign(e->result, e->operands); break;
    case IR_CONST: assign(e->result, &e->node->attrs.tensor); break;
    case IR_DIMS: dims(e); break;
    case IR_IOTA: iota(e); break;
    case IR_ANY_ELEMENTWISE: (e->node->op == IR_BITCAST ? bitcast : elementwise)(e); break;
    case IR_TRANSPOSE:
    case IR_BROADCAST:
    case IR_SLICE: view(e); break;
    case IR_PAD: pad(e); break;
    case IR_CONCAT: concat(e); break;
    case IR_JOIN:
    case IR_SPREAD: regroup(e); break;
    case IR_GATHER: return gather(e);
    case IR_SCATTER: return scatter(e);
    case IR_SORT: sort(e); break;
    case IR_REDUCE: reduce(e); break;
    case IR_SCAN: scan(e); break;
    case IR_DOT: dot(e); break;
    case IR_CONV: conv(e); break;
    case IR_WINDOW: reduce_window(e); break;
    case IR_ANY_CONTROL: break;
    }
    return true;
}

bool ir_evaluate(const ir_node *node, const ir_tensor *operands, ir_tensor *result)
{
    return ir_evaluate_with(&(ir_evaluation){
        .node = node, .arithmetic = IR_AS_TYPED, .operands = operands, .result = result});
}

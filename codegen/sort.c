/* make a heap of the row's first `count` keys, with the one that sorts last on top
 * for (each later key that sorts before the top, looked for a few vectors at a time)
 *     put it in the top's stead
 * for (each place, from the last)
 *     take the top
 *
 * An entry holds a key and its place, so no two are equal, and the sort is stable. The heap is
 * followed by HEAP_ARITY entries that sort before all others, which spares its leaves a test. */
#include "codegen/sort.h"

#include "codegen/kernel.h"

enum {
    PLACE_BITS = 32,  /* the lower half of an entry of one word */
    SCAN_VECTORS = 2, /* tested at once; more would make each hit dearer to find */
};

/* Compared word by word. */
typedef struct entry {
    ll_value word[2];
} entry;

typedef struct sorter {
    ll *l;
    const sort *s;
    ll_value keys, heap;
} sorter;

static ll_value with(ll *l, ir_op op, ll_value x, int64_t y)
{
    return ll_binary(l, op, IR_I64, x, ll_int(l, y));
}

static ll_value load_keys(const sorter *t, ll_value place, int lanes)
{
    return ll_load(t->l, ll_offset(t->l, t->keys, t->s->key, place), t->s->key, lanes, NULL);
}

static entry entry_for(const sorter *t, ll_value place)
{
    ll_value key = load_keys(t, place, 1);
    key = ll_convert(t->l, t->s->key, IR_I64, key);
    if (t->s->words == 2)
        return (entry){{key, place}};
    return (entry){{ll_binary(t->l, IR_OR, IR_I64, with(t->l, IR_SHL, key, PLACE_BITS), place)}};
}

static ll_value key_of(const sorter *t, entry x)
{
    ll_value key = t->s->words == 2 ? x.word[0] : with(t->l, IR_SHR, x.word[0], PLACE_BITS);
    return ll_convert(t->l, IR_I64, t->s->key, key);
}

static ll_value place_of(const sorter *t, entry x)
{
    return t->s->words == 2 ? x.word[1] : with(t->l, IR_AND, x.word[0], UINT32_MAX);
}

static ll_value word_address(const sorter *t, ll_value slot, int word)
{
    ll_value first = with(t->l, IR_MUL, slot, t->s->words);
    return ll_offset(t->l, t->heap, IR_I64, with(t->l, IR_ADD, first, word));
}

static entry load_entry(const sorter *t, ll_value slot)
{
    entry x = {0};
    for (int i = 0; i < t->s->words; i++)
        x.word[i] = ll_load(t->l, word_address(t, slot, i), IR_I64, 1, NULL);
    return x;
}

static void store_entry(const sorter *t, ll_value slot, entry x)
{
    for (int i = 0; i < t->s->words; i++)
        ll_store(t->l, word_address(t, slot, i), IR_I64, x.word[i], NULL);
}

static void vacate(const sorter *t, ll_value slot)
{
    store_entry(t, slot, (entry){{ll_int(t->l, INT64_MIN), ll_int(t->l, INT64_MIN)}});
}

static ll_value precedes(const sorter *t, entry x, entry y)
{
    ll *l = t->l;
    ll_value less = ll_binary(l, IR_LT, IR_I64, x.word[0], y.word[0]);
    if (t->s->words == 1)
        return less;
    ll_value tied = ll_binary(l, IR_EQ, IR_I64, x.word[0], y.word[0]);
    ll_value earlier = ll_binary(l, IR_LT, IR_I64, x.word[1], y.word[1]);
    return ll_binary(l, IR_OR, IR_BOOL, less, ll_binary(l, IR_AND, IR_BOOL, tied, earlier));
}

static entry choose_entry(const sorter *t, ll_value condition, entry x, entry y)
{
    for (int i = 0; i < t->s->words; i++)
        x.word[i] = ll_select(t->l, IR_I64, condition, x.word[i], y.word[i]);
    return x;
}

/* Of `count` entries from *slot on, the one that sorts last; *slot moves to it. */
static entry last_among(const sorter *t, ll_value *slot, int count)
{
    if (count == 1)
        return load_entry(t, *slot);
    ll_value other = with(t->l, IR_ADD, *slot, count / 2);
    entry x = last_among(t, slot, count / 2), y = last_among(t, &other, count / 2);
    ll_value second = precedes(t, x, y);
    *slot = ll_select(t->l, IR_I64, second, other, *slot);
    return choose_entry(t, second, y, x);
}

/* Puts x at `slot` of a heap of `size` entries, or as far beneath it as it belongs. */
static void sink(const sorter *t, entry x, ll_value slot, ll_value size)
{
    ll *l = t->l;
    ll_cycle levels = ll_cycle_begin(l, 1, &slot);
    ll_value below = with(l, IR_ADD, with(l, IR_MUL, slot, HEAP_ARITY), 1);
    below = ll_binary(l, IR_MIN, IR_I64, below, size);
    entry child = last_among(t, &below, HEAP_ARITY);
    ll_value sinks = precedes(t, x, child);
    store_entry(t, slot, choose_entry(t, sinks, child, x));
    slot = below;
    ll_cycle_end(l, &levels, sinks);
}

static void fill_heap(const sorter *t, ll_value count)
{
    ll *l = t->l;
    for (int i = 0; i < HEAP_ARITY; i++)
        vacate(t, with(l, IR_ADD, count, i));
    ll_loop back = ll_loop_begin(l, ll_int(l, 0), count, 1, 0, NULL);
    ll_value slot = ll_binary(l, IR_SUB, IR_I64, with(l, IR_ADD, count, -1), back.index);
    sink(t, entry_for(t, slot), slot, count);
    ll_loop_end(l, &back);
}

/* Whether any key from `place` on is less than the top's. One that equals it comes too late. */
static ll_value any_beats_top(const sorter *t, ll_value place, int lanes)
{
    ll_value top = key_of(t, load_entry(t, ll_int(t->l, 0)));
    return ll_any(t->l, ll_binary(t->l, IR_LT, t->s->key, load_keys(t, place, lanes), top));
}

static void offer_each(const sorter *t, ll_value begin, ll_value end, ll_value count)
{
    ll *l = t->l;
    ll_loop keys = ll_loop_begin(l, begin, end, 1, 0, NULL);
    ll_branch beats = ll_if_begin(l, any_beats_top(t, keys.index, 1), LL_EITHER_WAY, 0, NULL);
    sink(t, entry_for(t, keys.index), ll_int(l, 0), count);
    ll_if_end(l, &beats);
    ll_loop_end(l, &keys);
}

static void offer_rest(const sorter *t, ll_value count, ll_value length)
{
    ll *l = t->l;
    int lanes = SCAN_VECTORS * l->cpu->vector_bytes / ir_dtypes[t->s->key].size;
    ll_loop blocks = ll_loop_begin(l, count, with(l, IR_ADD, length, 1 - lanes), lanes, 0, NULL);
    ll_branch hit = ll_if_begin(l, any_beats_top(t, blocks.index, lanes), LL_RARELY, 0, NULL);
    offer_each(t, blocks.index, with(l, IR_ADD, blocks.index, lanes), count);
    ll_if_end(l, &hit);
    ll_loop_end(l, &blocks);
    offer_each(t, blocks.index, length, count);
}

static void drain_heap(const sorter *t, ll_value count, ll_value places)
{
    ll *l = t->l;
    ll_value top = ll_int(l, 0);
    ll_loop back = ll_loop_begin(l, ll_int(l, 0), count, 1, 0, NULL);
    ll_value size = ll_binary(l, IR_SUB, IR_I64, with(l, IR_ADD, count, -1), back.index);
    ll_store(l, ll_offset(l, places, IR_I64, size), IR_I64, place_of(t, load_entry(t, top)), NULL);
    entry leaf = load_entry(t, size);
    vacate(t, size);
    sink(t, leaf, top, size);
    ll_loop_end(l, &back);
}

static ll_value row_of(emitter *e, int operand, ir_dtype dtype, ll_value row, ll_value length)
{
    return ll_offset(e->l, ll_load_pointer(e->l, e->frame, FRAME_OPERANDS + operand), dtype,
                     ll_binary(e->l, IR_MUL, IR_I64, row, length));
}

void emit_sort(emitter *e, const sort *s, ll_value row)
{
    ll_value length = emit_dim(e, s->length), count = emit_dim(e, s->count);
    sorter t = {e->l, s, row_of(e, SORT_KEYS, s->key, row, length), e->scratch};
    fill_heap(&t, count);
    if (s->count != s->length)
        offer_rest(&t, count, length);
    drain_heap(&t, count, row_of(e, SORT_PLACES, IR_I64, row, count));
}

/* Memory, control flow, lanes and dimensions through codegen/ll.h, on every CPU. */
#include "tests/codegen/workbench.h"
#include "tests/support/elements.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

typedef void (*scenario)(workbench *w);

static void on_every_cpu(void **state)
{
    for (int i = 0; i < ir_cpu_count; i++) {
        if (!workbench_covers(&ir_cpus[i]))
            continue;
        workbench *w = workbench_create(&ir_cpus[i]);
        (*(const scenario *)*state)(w);
        workbench_destroy(w);
    }
}

static ll_value load_i64(workbench *w, int argument)
{
    return ll_load(w->l, workbench_argument(w, argument), IR_I64, 1, NULL);
}

static void store_i64(workbench *w, int argument, int at, ll_value x)
{
    ll_value address = ll_offset(w->l, workbench_argument(w, argument), IR_I64, ll_int(w->l, at));
    ll_store(w->l, address, IR_I64, x, NULL);
}

typedef struct access_case {
    ir_dtype dtype;
    int lanes;
    bool scattered;
} access_case;

/* (count, from, to, seen): copies `count` elements, and stores all the lanes that it loaded. */
static void emit_masked_copy(workbench *w, access_case c)
{
    ll *l = w->l;
    workbench_begin(w);
    ll_value numbers = ll_lane_numbers(l, IR_I64, c.lanes);
    ll_value mask = ll_binary(l, IR_LT, IR_I64, numbers, load_i64(w, 0));
    ll_value offset = c.scattered ? numbers : ll_int(l, 0);
    ll_value from = ll_offset(l, workbench_argument(w, 1), c.dtype, offset);
    ll_value x = ll_load(l, from, c.dtype, c.lanes, mask);
    ll_prefetch(l, workbench_argument(w, 1));
    ll_store(l, ll_offset(l, workbench_argument(w, 2), c.dtype, offset), c.dtype, x, mask);
    ll_store(l, workbench_argument(w, 3), c.dtype, x, ll_constant(l, IR_BOOL, true));
    ll_return(l, NULL);
}

/* Both tensors end where a page that may not be touched begins. */
static void check_masked_copy(workbench_function run, access_case c, char *from_end, char *to_end)
{
    uint64_t seed = 1;
    for (int64_t count = 0; count <= c.lanes; count++) {
        ir_bits storage[64];
        ir_tensor from = {.dtype = c.dtype, .data = from_end - count * ir_dtypes[c.dtype].size};
        ir_tensor to = {.dtype = c.dtype, .data = to_end - count * ir_dtypes[c.dtype].size};
        ir_tensor seen = {.dtype = c.dtype, .data = storage};
        for (int i = 0; i < count; i++)
            ir_tensor_set(&from, i, random_element(c.dtype, &seed));
        run((void *[]){&count, from.data, to.data, seen.data});
        for (int i = 0; i < c.lanes; i++)
            assert_int_equal(ir_tensor_get(&seen, i), i < count ? ir_tensor_get(&from, i) : 0);
        for (int i = 0; i < count; i++)
            assert_int_equal(ir_tensor_get(&to, i), ir_tensor_get(&from, i));
    }
}

static void masks_touch_nothing_else(workbench *w)
{
    static const access_case cases[] = {
        {IR_F32, 1, false},   {IR_F32, 2, false}, {IR_F32, 8, false}, {IR_F32, 16, false},
        {IR_BOOL, 16, false}, {IR_I8, 64, false}, {IR_F16, 8, false}, {IR_F64, 32, false},
        {IR_F32, 16, true},   {IR_BOOL, 4, true}, {IR_I64, 8, true},  {IR_BF16, 32, true},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        emit_masked_copy(w, cases[i]);
    if (!workbench_load(w))
        return;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = aligned_alloc(page, 4 * page);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    assert_int_equal(mprotect(pages + 3 * page, page, PROT_NONE), 0);
    for (int i = 0; i < COUNT_OF(cases); i++)
        check_masked_copy(workbench_find(w, i), cases[i], pages + page, pages + 3 * page);
    assert_int_equal(mprotect(pages, 4 * page, PROT_READ | PROT_WRITE), 0);
    free(pages);
}

/* for (i = begin; i < end; i += 3) for (j = 0; j < 4; j++) if (j < i) sum += i; */
static void loops_carry_values(workbench *w)
{
    ll *l = w->l;
    workbench_begin(w);
    ll_value sum = ll_int(l, 100);
    ll_value begin = load_i64(w, 0);
    ll_loop outer = ll_loop_begin(l, begin, load_i64(w, 1), 3, 1, &sum);
    ll_loop inner = ll_loop_begin(l, ll_int(l, 0), ll_int(l, 4), 1, 1, &sum);
    ll_value below = ll_binary(l, IR_LT, IR_I64, inner.index, outer.index);
    ll_branch branch = ll_if_begin(l, below, LL_RARELY, 1, &sum);
    sum = ll_binary(l, IR_ADD, IR_I64, sum, outer.index);
    ll_if_end(l, &branch);
    ll_loop_end(l, &inner);
    ll_loop_end(l, &outer);
    ll_loop never = ll_loop_begin(l, ll_int(l, 2), ll_int(l, 2), 1, 1, &sum);
    sum = ll_int(l, -1);
    ll_loop_end(l, &never);
    store_i64(w, 2, 0, sum);
    store_i64(w, 2, 1, outer.index);
    ll_store_shared(l, workbench_argument(w, 3), -7);
    ll_return(l, NULL);
    if (!workbench_load(w))
        return;
    for (int64_t first = -2, end = -4; end < 12; end++) {
        int64_t got[2];
        int32_t shared = 0;
        int64_t want = 100;
        int64_t i = first;
        for (; i < end; i += 3)
            want += i * MIN(MAX(i, 0), 4);
        workbench_find(w, 0)((void *[]){&first, &end, got, &shared});
        assert_int_equal(got[0], want);
        assert_int_equal(got[1], i);
        assert_int_equal(shared, -7);
    }
}

static void lanes_move(workbench *w)
{
    ll *l = w->l;
    workbench_begin(w);
    ll_value x = ll_load(l, workbench_argument(w, 0), IR_I64, 4, NULL);
    ll_value y = ll_splat(l, load_i64(w, 0), 4);
    store_i64(w, 1, 0, ll_shuffle(l, x, y, 2, (int[]){3, 6}));
    store_i64(w, 1, 2, ll_shuffle(l, y, x, 1, (int[]){5}));
    store_i64(w, 1, 3, ll_extract(l, x, 2));
    for (int i = 0; i < 2; i++) {
        ll_value any = ll_any(l, ll_binary(l, IR_EQ, IR_I64, x, ll_int(l, 13 + i)));
        store_i64(w, 1, 4 + i, ll_elementwise(l, IR_CONVERT, IR_BOOL, IR_I64, &any));
    }
    ll_return(l, NULL);
    if (!workbench_load(w))
        return;
    int64_t want[] = {13, 10, 11, 12, 1, 0};
    int64_t got[COUNT_OF(want)];
    workbench_find(w, 0)((void *[]){(int64_t[]){10, 11, 12, 13}, got});
    assert_memory_equal(got, want, sizeof want);
}

/* (1 + e)^2 - 1 keeps its e^2 only if the product is not rounded. */
static void only_marked_products_fuse(workbench *w)
{
    ll *l = w->l;
    for (int marked = 0; marked <= 1; marked++) {
        workbench_begin(w);
        ll_value x = ll_load(l, workbench_argument(w, 0), IR_F32, 1, NULL);
        ll_value one = ll_constant(l, IR_F32, ir_bits_from_double(IR_F32, 1));
        ll_value square = ll_binary(l, IR_MUL, IR_F32, x, x);
        ll_value y = ll_binary(l, IR_SUB, IR_F32, marked ? ll_allow_fusing(square) : square, one);
        ll_store(l, workbench_argument(w, 0), IR_F32, marked ? ll_allow_fusing(y) : y, NULL);
        ll_return(l, NULL);
    }
    if (!workbench_load(w))
        return;
    for (int marked = 0; marked <= 1; marked++) {
        float x = 1 + 0x1p-15F;
        workbench_find(w, marked)((void *[]){&x});
        assert_true(x == 0x1p-14F + (marked && w->cpu->fma ? 0x1p-30F : 0));
    }
}

enum { SYMBOLS = 3, DIM_LANES = 4, DIMS = 60, SYMBOL_LIMIT = 40 };

/* The first symbol counts up across the lanes. */
static ll_value load_symbol(dim atom, void *user)
{
    workbench *w = user;
    ll_value value = load_i64(w, atom->slot);
    ll_value numbers = ll_lane_numbers(w->l, IR_I64, DIM_LANES);
    return atom->slot == 0 ? ll_binary(w->l, IR_ADD, IR_I64, value, numbers) : value;
}

static int below(int limit, uint64_t *seed)
{
    return (int)(random_element(IR_U32, seed) % (unsigned)limit);
}

static dim random_dim(ir_context *cx, int depth, uint64_t *seed)
{
    static dim (*const joins[])(dim, dim) = {dim_add, dim_sub, dim_mul, dim_div,
                                             dim_div, dim_mod, dim_min, dim_max};
    if (depth == 0)
        return below(3, seed) ? cx->symbols.at[below(SYMBOLS, seed)]
                              : dim_const(cx, below(9, seed));
    dim a = random_dim(cx, depth - 1, seed);
    dim b = random_dim(cx, below(depth, seed), seed);
    return joins[below(COUNT_OF(joins), seed)](a, b);
}

static void dims_match_their_evaluation(workbench *w)
{
    uint64_t seed = 1;
    dim dims[DIMS];
    map known = {0};
    ll_dim_scope scope = {load_symbol, w, &known};
    dim_symbol(&w->cx, "a", 0, SYMBOL_LIMIT + DIM_LANES);
    dim_symbol(&w->cx, "b", 0, SYMBOL_LIMIT);
    dim_symbol(&w->cx, "c", 0, DIM_SYMBOL_LIMIT);
    workbench_begin(w);
    for (int i = 0; i < DIMS; i++) {
        dims[i] = random_dim(&w->cx, 3, &seed);
        ll_value value = ll_dim(w->l, dims[i], &scope);
        assert_ptr_equal(value, ll_dim(w->l, dims[i], &scope));
        store_i64(w, SYMBOLS, i * DIM_LANES, ll_splat(w->l, value, DIM_LANES));
    }
    ll_return(w->l, NULL);
    if (!workbench_load(w))
        return;
    for (int turn = 0; turn < 100; turn++) {
        int64_t got[DIMS][DIM_LANES];
        int64_t symbols[SYMBOLS];
        for (int i = 0; i < SYMBOLS; i++)
            symbols[i] = below(SYMBOL_LIMIT, &seed);
        workbench_find(w, 0)((void *[]){&symbols[0], &symbols[1], &symbols[2], got});
        for (int lane = 0; lane < DIM_LANES; lane++, symbols[0]++)
            for (int i = 0; i < DIMS; i++)
                assert_int_equal(got[i][lane], dim_evaluate(dims[i], symbols));
    }
}

#define SCENARIO(function)                                                                         \
    {                                                                                              \
        #function, on_every_cpu, NULL, NULL, &(scenario)                                           \
        {                                                                                          \
            function                                                                               \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(masks_touch_nothing_else),
        SCENARIO(loops_carry_values),
        SCENARIO(lanes_move),
        SCENARIO(only_marked_products_fuse),
        SCENARIO(dims_match_their_evaluation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Contexts: their options, their memory, and the choice of code. */
#include "tests/runtime/fake_model.h"

#include <stdlib.h>

typedef struct ledger {
    int calls, allowed;
    size_t held;
} ledger;

static void *counted_allocate(void *user, size_t size, size_t alignment)
{
    ledger *l = user;
    assert_int_equal(size % alignment, 0);
    if (l->calls++ >= l->allowed)
        return NULL;
    l->held += size;
    return aligned_alloc(alignment, size);
}

static void counted_release(void *user, void *memory, size_t size)
{
    ((ledger *)user)->held -= size;
    free(memory);
}

static void never_run(void *user, int count, void (*work)(void *, int), void *job)
{
    (void)user, (void)count, (void)work, (void)job;
    fail();
}

static void bad_options_are_refused(void **state)
{
    (void)state;
    tg_pool *pool;
    assert_int_equal(tg_pool_create(1, &pool), TG_OK);
    const struct {
        tg_context_options options;
        tg_status status;
    } cases[] = {
        {{.threads = -1}, TG_ERROR_ARGUMENT},
        {{.threads = TGRT_MAX_THREADS + 1}, TG_ERROR_ARGUMENT},
        {{.threads = 2, .pool = pool}, TG_ERROR_ARGUMENT},
        {{.pool = pool, .executor = {2, never_run, NULL}}, TG_ERROR_ARGUMENT},
        {{.executor = {0, never_run, NULL}}, TG_ERROR_ARGUMENT},
        {{.executor = {2, NULL, NULL}}, TG_ERROR_ARGUMENT},
        {{.allocator = {counted_allocate, NULL, NULL}}, TG_ERROR_ARGUMENT},
        {{.threads = 2, .memory_limit = FAKE_WORKSPACE + 2 * FAKE_SCRATCH - 1}, TG_ERROR_MEMORY},
        {{.threads = 2, .memory_limit = FAKE_WORKSPACE + 2 * FAKE_SCRATCH}, TG_OK},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tg_context *c;
        assert_int_equal(tg_context_create_with(&fixed_model, &cases[i].options, &c),
                         cases[i].status);
        assert_int_equal(c != NULL, cases[i].status == TG_OK);
        tg_context_destroy(c);
    }
    tg_pool_destroy(pool);

    tg_context *c;
    tg_model_info newer = {.abi_version = TG_ABI_VERSION + 1};
    assert_int_equal(tg_context_create(&newer, 1, &c), TG_ERROR_ABI);
    assert_int_equal(tg_context_create(NULL, 1, &c), TG_ERROR_ARGUMENT);
    assert_int_equal(tg_context_create(&fixed_model, 1, NULL), TG_ERROR_ARGUMENT);
}

static void the_first_variant_that_can_run_is_picked(void **state)
{
    (void)state;
    uint64_t has = tg_cpu_features();
    const tg_variant_info variants[] = {{"future", UINT64_C(1) << 63}, {"this", has}, {"any", 0}};
    tg_model_info model = fixed_model;
    model.variants = variants;
    const struct {
        int n_variants;
        uint64_t without;
        int picked;
    } cases[] = {{3, 0, 1}, {3, has, has ? 2 : 1}, {1, 0, -1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        model.n_variants = cases[i].n_variants;
        tg_context_options options = {.threads = 1, .without = cases[i].without};
        tg_context *c;
        tg_status status = tg_context_create_with(&model, &options, &c);
        assert_int_equal(status, cases[i].picked < 0 ? TG_ERROR_CPU : TG_OK);
        assert_int_equal(c ? tg_context_variant(c) : -1, cases[i].picked);
        tg_context_destroy(c);
    }
}

static void features_agree_with_the_c_compiler(void **state)
{
    (void)state;
    uint64_t has = tg_cpu_features();
#ifdef __x86_64__
    assert_int_equal(!(has & TG_CPU_X86_64_V2), !__builtin_cpu_supports("sse4.2"));
    assert_int_equal(!(has & TG_CPU_X86_64_V3), !__builtin_cpu_supports("avx2"));
    assert_int_equal(!(has & TG_CPU_X86_64_V4), !__builtin_cpu_supports("avx512bw"));
    assert_int_equal(!(has & TG_CPU_AVX512_VNNI), !__builtin_cpu_supports("avx512vnni"));
    assert_int_equal(!(has & TG_CPU_AVX512_BF16), !__builtin_cpu_supports("avx512bf16"));
#else
    assert_int_equal(has, 0);
#endif
}

static void memory_grows_to_its_limit_and_is_given_back(void **state)
{
    (void)state;
    enum { MIB = 1 << 20 };
    const struct {
        int64_t bytes;
        tg_status status;
        size_t held, alignment;
    } steps[] = {
        {0, TG_OK, 0, 1},
        {100, TG_OK, 128, 64},
        {64, TG_OK, 128, 64},
        {129, TG_OK, 192, 64},
        {1024, TG_OK, 1024, 64},
        {1025, TG_OK, 1536, 64},
        {-1, TG_ERROR_DIMENSION, 1536, 64},
        {MIB, TG_OK, 2 * MIB, 2 * MIB},
        {3 * MIB + 1, TG_ERROR_MEMORY, 2 * MIB, 2 * MIB},
        {3 * MIB, TG_OK, 3 * MIB, 64},
    };
    ledger l = {.allowed = INT32_MAX};
    tg_context_options options = {.threads = 1,
                                  .allocator = {counted_allocate, counted_release, &l},
                                  .memory_limit = 3 * MIB};
    tg_context *c;
    assert_int_equal(tg_context_create_with(&free_model, &options, &c), TG_OK);
    size_t own = l.held;
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        assert_int_equal(tg_context_prepare(c, &steps[i].bytes), steps[i].status);
        assert_int_equal(tg_context_memory(c), steps[i].held);
        assert_int_equal(l.held, own + steps[i].held);
        assert_int_equal((uintptr_t)c->workspace % steps[i].alignment, 0);
    }
    c->busy = 1;
    assert_int_equal(tg_context_trim(c), TG_ERROR_BUSY);
    assert_int_equal(tg_context_prepare(c, &steps[0].bytes), TG_ERROR_BUSY);
    c->busy = 0;
    assert_int_equal(tg_context_trim(c), TG_OK);
    assert_int_equal(l.held, own);
    tg_context_destroy(c);
    assert_int_equal(l.held, 0);
}

static void a_failed_create_leaves_nothing(void **state)
{
    (void)state;
    for (int allowed = 0; allowed < 3; allowed++) {
        ledger l = {.allowed = allowed};
        tg_context_options options = {.threads = 2,
                                      .allocator = {counted_allocate, counted_release, &l}};
        tg_context *c;
        assert_int_equal(tg_context_create_with(&fixed_model, &options, &c), TG_ERROR_MEMORY);
        assert_null(c);
        assert_int_equal(l.held, 0);
    }
}

static void each_status_has_its_own_message(void **state)
{
    (void)state;
    for (int i = TG_OK; i <= TG_ERROR_NO_OS + 1; i++)
        for (int j = TG_OK; j < i; j++)
            assert_string_not_equal(tg_status_message((tg_status)i),
                                    tg_status_message((tg_status)j));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(the_first_variant_that_can_run_is_picked),
        cmocka_unit_test(features_agree_with_the_c_compiler),
        cmocka_unit_test(memory_grows_to_its_limit_and_is_given_back),
        cmocka_unit_test(a_failed_create_leaves_nothing),
        cmocka_unit_test(each_status_has_its_own_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

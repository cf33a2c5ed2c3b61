/* A worker that stalls just as it has learnt of a call, until the calls' numbers have come round.
 * The pool's source is included, to stall it there and to skip the calls in between. */
#include "runtime/os.h"

static void stall_once(void);
#undef TGRT_PREFETCH
#define TGRT_PREFETCH(address) stall_once()
#include "runtime/pool.c" // NOLINT(bugprone-suspicious-include)

#include "tests/runtime/fake_model.h"

#include <pthread.h>
#include <time.h>

enum { TASKS = 2 * PIECES, MILLISECOND = 1000000 };

static pthread_t caller;
static atomic_bool stalled;

static void stall_once(void)
{
    if (!pthread_equal(pthread_self(), caller) && !atomic_exchange(&stalled, true))
        nanosleep(&(struct timespec){.tv_nsec = TASKS / 2 * MILLISECOND}, NULL);
}

static void count_slowly(void *const *frame, int64_t first, int64_t last, void *scratch)
{
    (void)scratch;
    for (int64_t i = first; i < last; i++) {
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
        ++*(atomic_int *)frame[0];
    }
}

static void await_stall(void *const *frame, int64_t first, int64_t last, void *scratch)
{
    (void)frame, (void)first, (void)last, (void)scratch;
    while (!atomic_load(&stalled))
        tgrt_yield();
}

static void it_joins_no_later_call_of_the_same_number(void **state)
{
    (void)state;
    caller = pthread_self();
    stalled = true;
    tg_context *c;
    assert_int_equal(tg_context_create(&fixed_model, 2, &c), TG_OK);
    while (!atomic_load(&c->pool->slots[1].asleep))
        tgrt_yield();
    stalled = false;
    atomic_int counts[2] = {0};
    void *frames[] = {&counts[0], &counts[1]};
    c->parallel(c, await_stall, &frames[0], TASKS, 2);
    c->pool->call = -(word)SHARE_CALL;
    c->parallel(c, await_stall, &frames[0], TASKS, 2);
    c->parallel(c, count_slowly, &frames[1], TASKS, 2);
    assert_int_equal(counts[0], 0);
    assert_int_equal(counts[1], TASKS);
    tg_context_destroy(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_joins_no_later_call_of_the_same_number)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

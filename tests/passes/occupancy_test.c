/* Random claims, against a table of every step and address. */
#include "passes/occupancy.h"
#include "tests/support/elements.h"

#include <cmocka.h>

enum { SEEDS = 200, CLAIMS = 60, STEPS = 37, MAX_SIZE = 6, ADDRESSES = (CLAIMS + 4) * MAX_SIZE };

static int below(uint64_t *seed, int count)
{
    return (int)(random_element(IR_U64, seed) % (uint64_t)count);
}

static bool meets(bool used[STEPS][ADDRESSES], claim c)
{
    bool met = false;
    for (int step = c.first; step <= c.last; step++)
        for (int64_t i = 0; i < c.size; i++)
            met |= used[step][c.offset + i];
    return met;
}

static void each_claim_gets_the_lowest_free_offset(void **state)
{
    (void)state;
    uint64_t seed = 0;
    for (int trial = 0; trial < SEEDS; trial++) {
        arena a = {0};
        occupancy o = occupancy_create(&a, STEPS - 1);
        bool used[STEPS][ADDRESSES] = {{false}};
        for (int i = 0; i < CLAIMS; i++) {
            claim c = {.first = below(&seed, STEPS)};
            c.last = c.first + below(&seed, STEPS - c.first) / (1 + trial % 4);
            c.offset = below(&seed, MAX_SIZE);
            c.size = below(&seed, MAX_SIZE);
            int64_t found = occupancy_find(&o, c);
            while (meets(used, c))
                c.offset++;
            assert_int_equal(found, c.offset);
            occupancy_add(&o, c);
            for (int step = c.first; step <= c.last; step++)
                for (int64_t j = 0; j < c.size; j++)
                    used[step][c.offset + j] = true;
        }
        arena_free(&a);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_claim_gets_the_lowest_free_offset)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

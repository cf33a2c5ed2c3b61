/* A bound must hold, and be near enough that calls which would fit in memory are not refused. */
#include "codegen/overflow.h"

#include <setjmp.h>

#include <cmocka.h>

static void bounds_hold_and_are_near(void **state)
{
    (void)state;
    ir_context cx = {0};
    dim n = dim_symbol(&cx, "n", 0, 1000), m = dim_symbol(&cx, "m", 1, DIM_SYMBOL_LIMIT);
    dim clipped = dim_min(dim_muli(n, 3), m), halved = dim_divi(dim_addi(m, -3), 32);
    const struct {
        dim d;
        double largest_part;
    } cases[] = {
        {dim_muli(dim_mul(n, n), 4), 4e6},
        {dim_sub(n, m), 0x1p31},
        {dim_mul(halved, halved), 0x1p52},
        {dim_mul(clipped, clipped), 0x1p31},
        {dim_max(dim_mul(n, m), dim_muli(m, 7)), 1000 * 0x1p31},
        {dim_divi(dim_mul(dim_mul(m, m), m), 1 << 30), 0x1p93},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        overflow_bound b = {.cx = &cx};
        overflow_cover(&b, cases[i].d);
        double ratio = overflow_ceiling(&b) / cases[i].largest_part;
        if (ratio < 1 || ratio > 1.1)
            fail_msg("%s: the bound is %g times its largest part", dim_text(cases[i].d), ratio);
    }
    arena_free(&cx.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(bounds_hold_and_are_near)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* From the words of --target, --cpu and --features to rows. */
#include "codegen/codegen.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static const char *describe(ir_context *cx, const ir_target *target)
{
    if (!target)
        return cx->errors.at[0].message;
    const char *text = target->triple;
    for (const ir_cpu *cpu = target->cpus; cpu < target->cpus + target->n_cpus; cpu++)
        text = arena_printf(&cx->arena, "%s %s%s/%x", text, cpu->name, cpu->llvm_features,
                            (unsigned)cpu->needs);
    return arena_printf(&cx->arena, "%s.", text);
}

static void words_give_rows_or_an_error(void **state)
{
    (void)state;
    static const char x86[] = "x86_64-linux-gnu", arm[] = "aarch64-none-elf";
    static const struct {
        const char *triple, *cpus, *features, *start;
    } cases[] = {
        {x86, NULL, NULL, "x86_64-linux-gnu x86-64-v4/7 x86-64-v3/3 x86-64-v2/1."},
        {"x86_64-pc-linux-gnu", "x86-64-v1", NULL, "x86_64-linux-gnu x86-64-v1/0."},
        {x86, "x86-64-v2,x86-64-v4,x86-64-v2", NULL, "x86_64-linux-gnu x86-64-v4/7 x86-64-v2/1."},
        {x86, NULL, "+avx512vnni", "x86_64-linux-gnu x86-64-v4+avx512vnni/17 x86-64-v3/3 "},
        {x86, "x86-64-v3", "+avxvnni,-avxvnni", "x86_64-linux-gnu x86-64-v3+avxvnni,-avxvnni/3."},
        {"aarch64-unknown-linux-musl", NULL, NULL, "aarch64-linux-musl armv8-a+neon/0."},
        {"x86_64-plan9", NULL, NULL, "unknown target 'x86_64-plan9'; choose from x86_64-linux-gnu"},
        {"", NULL, NULL, "unknown target ''"},
        {arm, "x86-64-v3", NULL, "unknown CPU 'x86-64-v3' for aarch64-none-elf"},
        {x86, "x86-64-v3,", NULL, "unknown CPU ''"},
        {x86, NULL, "avxvnni", "unknown feature 'avxvnni'"},
        {x86, NULL, "", "unknown feature ''"},
        {arm, NULL, "+avxvnni", "none of the chosen CPUs can have 'avxvnni'"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ir_context cx = {0};
        const char *text =
            describe(&cx, codegen_target(&cx, cases[i].triple, cases[i].cpus, cases[i].features));
        if (strncmp(text, cases[i].start, strlen(cases[i].start)) != 0)
            fail_msg("expected \"%s\", but got \"%s\"", cases[i].start, text);
        arena_free(&cx.arena);
    }
}

static void native_is_the_best_row_that_runs(void **state)
{
    (void)state;
    ir_context cx = {0};
    const ir_target *target = codegen_target(&cx, NULL, "native", NULL);
    assert_true(codegen_runs_here(target));
    assert_int_equal(target->n_cpus, 1);
    uint64_t lacks = ~tg_cpu_features();
    assert_false(target->cpus[0].needs & lacks);
    for (const ir_cpu *row = ir_cpus; strcmp(row->name, target->cpus[0].name) != 0; row++)
        assert_true(row->arch != target->cpus[0].arch || (row->needs & lacks));
    arena_free(&cx.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_give_rows_or_an_error),
        cmocka_unit_test(native_is_the_best_row_that_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

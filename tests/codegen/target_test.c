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
        text = arena_printf(&cx->arena, "%s %s%s%s", text, cpu->name, cpu->optional ? "?" : "",
                            cpu->fpu == IR_FPU_NONE     ? "/soft"
                            : cpu->fpu == IR_FPU_SINGLE ? "/single"
                            : cpu->byte_dot             ? "/dot"
                                                        : "");
    return arena_printf(&cx->arena, "%s.", text);
}

static void words_give_rows_or_an_error(void **state)
{
    (void)state;
    static const char x86[] = "x86_64-linux-gnu", a64[] = "aarch64-none-elf";
    static const char v7[] = "armv7-linux-gnueabihf";
    static const char hard[] = "thumbv7em-none-eabihf", soft[] = "thumbv7em-none-eabi";
    static const struct {
        const char *triple, *cpus, *features, *part;
    } cases[] = {
        {x86, NULL, NULL,
         "gnu x86-64-v4-vnni?/dot x86-64-v4 x86-64-v3-vnni?/dot x86-64-v3 x86-64-v2."},
        {x86, "x86-64-v2,x86-64-v4,x86-64-v2", NULL, "gnu x86-64-v4 x86-64-v2."},
        {x86, "x86-64-v4-vnni", NULL, "gnu x86-64-v4-vnni/dot."},
        {x86, "atom,znver3,cascadelake", NULL, "gnu cascadelake/dot znver3 atom."},
        {x86, NULL, "+avx512vnni", "gnu x86-64-v4/dot x86-64-v3-vnni?/dot "},
        {x86, NULL, "-avx512vnni,-avxvnni", "gnu x86-64-v4 x86-64-v3 x86-64-v2."},
        {x86, "x86-64-v4,x86-64-v3", "+avxvnni", "gnu x86-64-v4 x86-64-v3/dot."},
        {"aarch64-linux-gnu", NULL, NULL, "gnu armv8.2-a-dotprod?/dot armv8-a."},
        {"arm64-apple-macos", NULL, NULL, "macos apple-m1/dot."},
        {a64, "cortex-a53,cortex-a76,cortex-a72", NULL, "cortex-a76/dot cortex-a53+cortex-a72."},
        {a64, "armv8.2-a", "+dotprod", "armv8.2-a/dot."},
        {"arm-linux-gnueabihf", NULL, NULL, "hf armv7-a-neon-vfpv4 armv7-a-neon armv6."},
        {v7, NULL, "-neon", "hf armv7-a-neon-vfpv4 armv7-a."},
        {v7, "cortex-a9,cortex-a53", NULL, "hf cortex-a53 cortex-a9."},
        {hard, NULL, NULL, "cortex-m4/single."},
        {hard, "cortex-m7", NULL, "cortex-m7/single."},
        {hard, "cortex-m7", "+fp64", "cortex-m7."},
        {hard, "cortex-m7", "+fp64,-fp64", "cortex-m7/single."},
        {soft, NULL, NULL, "cortex-m4/soft."},
        {soft, NULL, "+fp32", "cortex-m4/single."},

        {"x86_64-plan9", NULL, NULL, "unknown target 'x86_64-plan9'; 'tgcc targets' lists them"},
        {"arm64", NULL, NULL, "did you mean 'aarch64-linux-gnu'?"},
        {"armv7l", NULL, NULL, "did you mean 'armv7-linux-gnueabihf'?"},
        {"aarch64-linx-gnu", NULL, NULL, "did you mean 'aarch64-linux-gnu'?"},
        {"x86-64-linux-gnu", NULL, NULL, "did you mean 'x86_64-linux-gnu'?"},
        {"arm64-unknown-linux-gun", NULL, NULL, "did you mean 'aarch64-linux-gnu'?"},
        {"armv7-linux-gnueabi", NULL, NULL, "did you mean 'armv7-linux-gnueabihf'?"},
        {"armv6-none-eabi", NULL, NULL, "unknown target"},
        {"", NULL, NULL, "unknown target ''"},
        {x86, "haswel", NULL, "unknown CPU 'haswel' for x86_64-linux-gnu; did you mean 'haswell'?"},
        {x86, "x86-64-v3,", NULL, "unknown CPU ''"},
        {a64, "x86-64-v3", NULL, "is not one for aarch64-none-elf; try --target x86_64-linux-gnu"},
        {v7, "armv6", NULL, "try --target armv6-linux-gnueabihf"},
        {soft, "cortex-m4,cortex-m7", NULL, "cannot choose among CPUs"},
        {hard, "cortex-m3", NULL, "needs an FPU, which this cortex-m3 lacks"},
        {hard, NULL, "-fp32", "needs an FPU"},
        {hard, NULL, "+fp64", "none of the chosen CPUs can have 'fp64'"},
        {x86, NULL, "avxvnni", "unknown feature 'avxvnni'; did you mean '+avxvnni'?"},
        {a64, NULL, "-dotprd", "did you mean '-dotprod'?"},
        {x86, NULL, "", "unknown feature ''"},
        {a64, NULL, "+avxvnni", "none of the chosen CPUs can have 'avxvnni'"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ir_context cx = {0};
        const char *text =
            describe(&cx, codegen_target(&cx, cases[i].triple, cases[i].cpus, cases[i].features));
        if (!strstr(text, cases[i].part))
            fail_msg("expected \"%s\", but got \"%s\"", cases[i].part, text);
        arena_free(&cx.arena);
    }
}

static void toolchains_spellings_are_understood(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"x86_64-pc-linux-gnu", "x86_64-linux-gnu"},
        {"x86_64-redhat-linux", "x86_64-linux-gnu"},
        {"x86_64-alpine-linux-musl", "x86_64-linux-musl"},
        {"amd64-unknown-freebsd14.0", "x86_64-freebsd"},
        {"x86_64-w64-mingw32", "x86_64-windows-gnu"},
        {"x86_64-pc-windows-msvc19.33.0", "x86_64-windows-msvc"},
        {"x86_64-apple-darwin", "x86_64-apple-macos"},
        {"arm64-apple-darwin23.1.0", "aarch64-apple-macos"},
        {"arm64-apple-macosx14.0.0", "aarch64-apple-macos"},
        {"aarch64-none-linux-android21", "aarch64-linux-android"},
        {"aarch64-none-linux-gnu", "aarch64-linux-gnu"},
        {"aarch64-unknown-none", "aarch64-none-elf"},
        {"armv7a-linux-androideabi24", "armv7-linux-androideabi"},
        {"arm-linux-androideabi", "armv7-linux-androideabi"},
        {"armv7l-unknown-linux-gnueabihf", "armv7-linux-gnueabihf"},
        {"arm-linux-gnueabihf", "armv6-linux-gnueabihf"},
        {"arm-none-eabi", "thumbv6m-none-eabi"},
        {"arm-none-eabihf", "thumbv7em-none-eabihf"},
        {"armv6m-none-eabi", "thumbv6m-none-eabi"},
        {"thumbv7em-unknown-none-eabihf", "thumbv7em-none-eabihf"},
    };
    ir_context cx = {0};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const ir_target *target = codegen_target(&cx, cases[i][0], NULL, NULL);
        assert_string_equal(target ? target->triple : cases[i][0], cases[i][1]);
    }
    arena_free(&cx.arena);
}

static void every_row_can_be_named(void **state)
{
    (void)state;
    ir_context cx = {0};
    for (const ir_platform *p = ir_platforms; p < ir_platforms + ir_platform_count; p++) {
        assert_string_equal(describe(&cx, codegen_target(&cx, p->llvm_triple, NULL, NULL)),
                            describe(&cx, codegen_target(&cx, p->triple, NULL, NULL)));
        assert_int_equal(cx.errors.count, 0);
    }
    for (int i = 0; i < ir_named_cpu_count; i++)
        assert_non_null(ir_find_cpu(ir_named_cpus[i].instructions));
    arena_free(&cx.arena);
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
        cmocka_unit_test(toolchains_spellings_are_understood),
        cmocka_unit_test(every_row_can_be_named),
        cmocka_unit_test(native_is_the_best_row_that_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

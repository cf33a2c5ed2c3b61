/* tgcc targets: for each architecture, its triples with their default CPUs, its instruction sets
 * with the CPUs that have them, and its features. */
#include "frontend/cli/cli.h"

#include <limits.h>
#include <string.h>

enum { KIB = 1024, NAME_COLUMN = 26 };

static const char *const arch_names[] = {
    [IR_ARCH_X86_64] = "x86-64",
    [IR_ARCH_AARCH64] = "AArch64",
    [IR_ARCH_ARM] = "32-bit ARM",
    [IR_ARCH_CORTEX_M] = "Cortex-M",
};

static void print_triples(ir_arch arch)
{
    printf("  %-*s %s\n", NAME_COLUMN, "--target", "default --cpu");
    for (const ir_platform *p = ir_platforms; p < ir_platforms + ir_platform_count; p++)
        if (p->arch == arch)
            printf("  %-*s %s\n", NAME_COLUMN, p->triple, p->default_cpus);
}

static void print_abilities(const ir_cpu *cpu)
{
    if (cpu->vector_bytes == IR_NO_VECTORS)
        printf("no vectors");
    else
        printf("vectors of %d bits", cpu->vector_bytes * CHAR_BIT);
    printf("%s%s", cpu->fma ? ", FMA" : "", cpu->byte_dot ? ", byte dot products" : "");
    for (const ir_fpu_choice *c = ir_fpu_choices; c < ir_fpu_choices + ir_fpu_choice_count; c++)
        if (strcmp(c->cpu, cpu->name) == 0)
            printf(", may have fp32%s", c->llvm_features[IR_FPU_DOUBLE] ? " or fp64" : "");
    putchar('\n');
}

static void print_named_cpus(const ir_cpu *cpu)
{
    int count = 0;
    for (const ir_named_cpu *n = ir_named_cpus; n < ir_named_cpus + ir_named_cpu_count; n++)
        if (strcmp(n->instructions, cpu->name) == 0)
            printf("%s%s", count++ ? ", " : "      ", n->name);
    if (count)
        putchar('\n');
}

static void print_cpus(ir_arch arch)
{
    printf("\n  %-*s %s\n", NAME_COLUMN, "--cpu", "has");
    for (const ir_cpu *cpu = ir_cpus; cpu < ir_cpus + ir_cpu_count; cpu++) {
        if (cpu->arch != arch)
            continue;
        printf("  %-*s ", NAME_COLUMN, cpu->name);
        print_abilities(cpu);
        print_named_cpus(cpu);
    }
}

bool cli_targets(cli *c)
{
    for (int i = 0; i < COUNT_OF(arch_names); i++) {
        printf("%s\n", arch_names[i]);
        print_triples((ir_arch)i);
        print_cpus((ir_arch)i);
        printf("\n  %-*s %s\n\n", NAME_COLUMN, "--features",
               codegen_feature_names(&c->cx, (ir_arch)i));
    }
    const ir_target *here = codegen_target(&c->cx, NULL, "native", NULL);
    printf("This machine is %s, and native is %s with %d KiB of L1 and %d KiB of L2.\n",
           here->triple, here->cpus[0].name, here->cpus[0].l1_bytes / KIB,
           here->cpus[0].l2_bytes / KIB);
    return true;
}

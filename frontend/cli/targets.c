/* tgcc targets: each triple with its default CPUs, then each CPU's row. */
#include "frontend/cli/cli.h"

#include <limits.h>

enum { KIB = 1024 };

bool cli_targets(cli *c)
{
    printf("%-24s %s\n", "--target", "default --cpu");
    for (const char *const *triple = codegen_triples; *triple; triple++) {
        const ir_target *target = codegen_target(&c->cx, *triple, NULL, NULL);
        printf("%-24s ", *triple);
        for (int i = 0; i < target->n_cpus; i++)
            printf("%s%s", i ? "," : "", target->cpus[i].name);
        putchar('\n');
    }
    printf("\n%-24s %s\n", "--cpu", "vector registers");
    for (const ir_cpu *cpu = ir_cpus; cpu < ir_cpus + ir_cpu_count; cpu++)
        printf("%-24s %d of %d bits%s\n", cpu->name, cpu->registers, cpu->vector_bytes * CHAR_BIT,
               cpu->fma ? ", FMA" : "");
    const ir_target *here = codegen_target(&c->cx, NULL, "native", NULL);
    printf("\nThis machine is %s, and native is %s with %d KiB of L1 and %d KiB of L2.\n",
           here->triple, here->cpus[0].name, here->cpus[0].l1_bytes / KIB,
           here->cpus[0].l2_bytes / KIB);
    return true;
}

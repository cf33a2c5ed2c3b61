/* The CPUs that tgcc knows: within an architecture, the most capable first. Cache sizes are the
 * smallest that are common at each level, since a tile that fits those fits the rest. */
#include "ir/target.h"

#include <tgcc/runtime.h>

#define KIB 1024
#define V2 TG_CPU_X86_64_V2
#define V3 (V2 | TG_CPU_X86_64_V3)
#define V4 (V3 | TG_CPU_X86_64_V4)

// clang-format off
const ir_cpu ir_cpus[] = {
    /* name       arch             LLVM's names          needs vectors fma   rounding L1     L2 */
    {"x86-64-v4-vnni", IR_ARCH_X86_64, "x86-64-v4", "+avx512vnni", V4 | TG_CPU_AVX512_VNNI, 64, 32, true, true, 32 * KIB, 1024 * KIB, true, false},
    {"x86-64-v4", IR_ARCH_X86_64,  "x86-64-v4", "",      V4,   64, 32, true,  true,  32 * KIB, 1024 * KIB, false, false},
    {"x86-64-v3-vnni", IR_ARCH_X86_64, "x86-64-v3", "+avxvnni", V3 | TG_CPU_AVX_VNNI, 32, 16, true, true, 32 * KIB, 512 * KIB, true, false},
    {"x86-64-v3", IR_ARCH_X86_64,  "x86-64-v3", "",      V3,   32, 16, true,  true,  32 * KIB, 512 * KIB, false, false},
    {"x86-64-v2", IR_ARCH_X86_64,  "x86-64-v2", "",      V2,   16, 16, false, true,  32 * KIB, 256 * KIB, false, false},
    {"x86-64-v1", IR_ARCH_X86_64,  "x86-64",    "",      0,    16, 16, false, false, 32 * KIB, 256 * KIB, false, false},
    {"armv8.2-a-dotprod", IR_ARCH_AARCH64, "generic", "+neon,+dotprod", 1 << 6, 16, 32, true, true, 32 * KIB, 512 * KIB, true, false},
    {"armv8-a",   IR_ARCH_AARCH64, "generic",   "+neon", 0,    16, 32, true,  true,  32 * KIB, 512 * KIB, false, false},
};
// clang-format on

const int ir_cpu_count = COUNT_OF(ir_cpus);

const ir_cpu *ir_baseline_cpu(ir_arch arch)
{
    const ir_cpu *cpu = ir_cpus;
    while (cpu->arch != arch || cpu->needs)
        cpu++;
    return cpu;
}

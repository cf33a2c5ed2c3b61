/* The CPUs and platforms that tgcc knows. An instruction set's cache sizes are the smallest that
 * are common with it, since a tile that fits those fits the rest. */
#include "ir/target.h"

#include <string.h>
#include <tgcc/runtime.h>

#define V2 TG_CPU_X86_64_V2
#define V3 (V2 | TG_CPU_X86_64_V3)
#define V4 (V3 | TG_CPU_X86_64_V4)
#define V7 TG_CPU_ARM_V7
#define NEON (V7 | TG_CPU_ARM_NEON)
#define VFPV4 (NEON | TG_CPU_ARM_VFPV4 | TG_CPU_ARM_DIVIDE)

#define CACHES(l1_kib, l2_kib) .l1_bytes = (l1_kib) << 10, .l2_bytes = (l2_kib) << 10
/* Until --features or the triple gives it an FPU, floats lie in the few general registers. */
#define CORTEX_M(name)                                                                             \
    name, IR_ARCH_CORTEX_M, name, "-fpregs", 0, IR_NO_VECTORS, 8, CACHES(16, 64), .fpu = IR_FPU_NONE

// clang-format off
const ir_cpu ir_cpus[] = {
    /* name                arch             LLVM's CPU and features          needs
     *     vectors fma    rounding */
    {"x86-64-v4-vnni",     IR_ARCH_X86_64,  "x86-64-v4",    "+avx512vnni",   V4 | TG_CPU_AVX512_VNNI,
           64, 32, true,  true,  CACHES(32, 1024), .byte_dot = true},
    {"x86-64-v4",          IR_ARCH_X86_64,  "x86-64-v4",    "",              V4,
           64, 32, true,  true,  CACHES(32, 1024)},
    {"x86-64-v3-vnni",     IR_ARCH_X86_64,  "x86-64-v3",    "+avxvnni",      V3 | TG_CPU_AVX_VNNI,
           32, 16, true,  true,  CACHES(32, 512), .byte_dot = true},
    {"x86-64-v3",          IR_ARCH_X86_64,  "x86-64-v3",    "",              V3,
           32, 16, true,  true,  CACHES(32, 512)},
    {"x86-64-v2",          IR_ARCH_X86_64,  "x86-64-v2",    "",              V2,
           16, 16, false, true,  CACHES(32, 256)},
    {"x86-64-v1",          IR_ARCH_X86_64,  "x86-64",       "",              0,
           16, 16, false, false, CACHES(32, 256)},

    {"armv8.2-a-dotprod",  IR_ARCH_AARCH64, "generic",      "+neon,+dotprod", TG_CPU_ARM_DOTPROD,
           16, 32, true,  true,  CACHES(32, 512), .byte_dot = true},
    {"armv8-a",            IR_ARCH_AARCH64, "generic",      "+neon",         0,
           16, 32, true,  true,  CACHES(32, 512)},

    /* Of NEON's 16 registers a few are left out, for the reason given at IR_VFP_REGISTERS. */
    {"armv7-a-neon-vfpv4", IR_ARCH_ARM,     "cortex-a7",    "+neon,+vfp4",   VFPV4,
           16, 14, true,  false, CACHES(32, 256)},
    {"armv7-a-neon",       IR_ARCH_ARM,     "cortex-a8",    "+neon",         NEON,
           16, 12, false, false, CACHES(16, 256)},
    {"armv7-a",            IR_ARCH_ARM,     "cortex-a8",    "-d32",          V7,
           IR_NO_VECTORS, IR_VFP_REGISTERS, false, false, CACHES(16, 256)},
    {"armv6",              IR_ARCH_ARM,     "arm1176jzf-s", "+strict-align", 0,
           IR_NO_VECTORS, IR_VFP_REGISTERS, false, false, CACHES(16, 128)},

    {CORTEX_M("cortex-m33")},
    {CORTEX_M("cortex-m7")},
    {CORTEX_M("cortex-m4")},
    {CORTEX_M("cortex-m3")},
    {CORTEX_M("cortex-m23")},
    {CORTEX_M("cortex-m0plus"), .lacks_atomics = true},
    {CORTEX_M("cortex-m0"), .lacks_atomics = true},
};

const ir_fpu_choice ir_fpu_choices[] = {
    {"cortex-m33", {[IR_FPU_SINGLE] = "+fp-armv8d16sp"}},
    {"cortex-m7",  {[IR_FPU_SINGLE] = "+fp-armv8d16sp", [IR_FPU_DOUBLE] = "+fp-armv8d16"}},
    {"cortex-m4",  {[IR_FPU_SINGLE] = "+vfp4d16sp"}},
};

/* A cache that cores share counts as one core's part of it. LLVM tunes 32-bit ARM code only along
 * with the instruction set. */
const ir_named_cpu ir_named_cpus[] = {
    /* name              instructions          LLVM's tuning     L1   L2 */
    {"x86-64",           "x86-64-v1",          NULL,             32,  256},
    {"core2",            "x86-64-v1",          "core2",          32,  1024},
    {"atom",             "x86-64-v1",          "bonnell",        24,  512},
    {"silvermont",       "x86-64-v2",          "silvermont",     24,  512},
    {"goldmont",         "x86-64-v2",          "goldmont",       24,  512},
    {"tremont",          "x86-64-v2",          "tremont",        32,  512},
    {"nehalem",          "x86-64-v2",          "nehalem",        32,  256},
    {"sandybridge",      "x86-64-v2",          "sandybridge",    32,  256},
    {"ivybridge",        "x86-64-v2",          "ivybridge",      32,  256},
    {"haswell",          "x86-64-v3",          "haswell",        32,  256},
    {"broadwell",        "x86-64-v3",          "broadwell",      32,  256},
    {"skylake",          "x86-64-v3",          "skylake",        32,  256},
    {"alderlake",        "x86-64-v3-vnni",     "alderlake",      32,  512},
    {"skylake-avx512",   "x86-64-v4",          "skylake-avx512", 32,  1024},
    {"cascadelake",      "x86-64-v4-vnni",     "cascadelake",    32,  1024},
    {"icelake-server",   "x86-64-v4-vnni",     "icelake-server", 48,  1280},
    {"sapphirerapids",   "x86-64-v4-vnni",     "sapphirerapids", 48,  2048},
    {"znver1",           "x86-64-v3",          "znver1",         32,  512},
    {"znver2",           "x86-64-v3",          "znver2",         32,  512},
    {"znver3",           "x86-64-v3",          "znver3",         32,  512},
    {"znver4",           "x86-64-v4-vnni",     "znver4",         32,  1024},
    {"znver5",           "x86-64-v4-vnni",     "znver4",         48,  1024},

    {"armv8.2-a",        "armv8-a",            NULL,             32,  512},
    {"cortex-a53",       "armv8-a",            "cortex-a53",     32,  128},
    {"cortex-a55",       "armv8.2-a-dotprod",  "cortex-a55",     32,  128},
    {"cortex-a57",       "armv8-a",            "cortex-a57",     32,  512},
    {"cortex-a72",       "armv8-a",            "cortex-a72",     32,  256},
    {"cortex-a76",       "armv8.2-a-dotprod",  "cortex-a76",     64,  512},
    {"cortex-a78",       "armv8.2-a-dotprod",  "cortex-a78",     64,  512},
    {"neoverse-n1",      "armv8.2-a-dotprod",  "neoverse-n1",    64,  1024},
    {"neoverse-n2",      "armv8.2-a-dotprod",  "neoverse-n2",    64,  1024},
    {"neoverse-v1",      "armv8.2-a-dotprod",  "neoverse-v1",    64,  1024},
    {"neoverse-v2",      "armv8.2-a-dotprod",  "neoverse-v2",    64,  1024},
    {"apple-m1",         "armv8.2-a-dotprod",  "apple-m1",       128, 3072},
    {"apple-m2",         "armv8.2-a-dotprod",  "apple-m2",       128, 4096},
    {"apple-m3",         "armv8.2-a-dotprod",  "apple-m3",       128, 4096},

    {"arm1176jzf-s",     "armv6",              NULL,             16,  128},
    {"cortex-a7",        "armv7-a-neon-vfpv4", NULL,             32,  128},
    {"cortex-a8",        "armv7-a-neon",       NULL,             32,  256},
    {"cortex-a9",        "armv7-a-neon",       NULL,             32,  256},
    {"cortex-a15",       "armv7-a-neon-vfpv4", NULL,             32,  512},
    {"cortex-a53",       "armv7-a-neon-vfpv4", NULL,             32,  128},
    {"cortex-a72",       "armv7-a-neon-vfpv4", NULL,             32,  256},
    {"cortex-a76",       "armv7-a-neon-vfpv4", NULL,             64,  512},
};

#define X86_64(format) IR_ARCH_X86_64, format, "x86-64-v1"
#define AARCH64(format) IR_ARCH_AARCH64, format, "armv8-a"
#define ARM(least) IR_ARCH_ARM, IR_ELF, least
#define THUMB IR_ARCH_CORTEX_M, IR_ELF, NULL

#define X86_64_SET "x86-64-v4-vnni,x86-64-v4,x86-64-v3-vnni,x86-64-v3,x86-64-v2"
#define AARCH64_SET "armv8.2-a-dotprod,armv8-a"
#define NEON_SET "armv7-a-neon-vfpv4,armv7-a-neon"

/* With no operating system the default is one CPU, since firmware has no room for spare code. */
const ir_platform ir_platforms[] = {
    {"x86_64-linux-gnu",          "x86_64-unknown-linux-gnu",          X86_64(IR_ELF),     X86_64_SET},
    {"x86_64-linux-musl",         "x86_64-unknown-linux-musl",         X86_64(IR_ELF),     X86_64_SET},
    {"x86_64-linux-android",      "x86_64-unknown-linux-android",      X86_64(IR_ELF),     X86_64_SET},
    {"x86_64-freebsd",            "x86_64-unknown-freebsd",            X86_64(IR_ELF),     X86_64_SET},
    {"x86_64-apple-macos",        "x86_64-apple-macosx10.13",          X86_64(IR_MACH_O),  X86_64_SET},
    {"x86_64-windows-gnu",        "x86_64-w64-windows-gnu",            X86_64(IR_COFF),    X86_64_SET},
    {"x86_64-windows-msvc",       "x86_64-pc-windows-msvc",            X86_64(IR_COFF),    X86_64_SET},
    {"x86_64-none-elf",           "x86_64-unknown-none-elf",           X86_64(IR_ELF),     "x86-64-v2"},

    {"aarch64-linux-gnu",         "aarch64-unknown-linux-gnu",         AARCH64(IR_ELF),    AARCH64_SET},
    {"aarch64-linux-musl",        "aarch64-unknown-linux-musl",        AARCH64(IR_ELF),    AARCH64_SET},
    {"aarch64-linux-android",     "aarch64-unknown-linux-android",     AARCH64(IR_ELF),    AARCH64_SET},
    {"aarch64-freebsd",           "aarch64-unknown-freebsd",           AARCH64(IR_ELF),    AARCH64_SET},
    {"aarch64-apple-macos",       "arm64-apple-macosx11.0",            AARCH64(IR_MACH_O), "apple-m1"},
    {"aarch64-apple-ios",         "arm64-apple-ios12.0",               AARCH64(IR_MACH_O), AARCH64_SET},
    {"aarch64-windows-gnu",       "aarch64-w64-windows-gnu",           AARCH64(IR_COFF),   AARCH64_SET},
    {"aarch64-windows-msvc",      "aarch64-pc-windows-msvc",           AARCH64(IR_COFF),   AARCH64_SET},
    {"aarch64-none-elf",          "aarch64-unknown-none-elf",          AARCH64(IR_ELF),    "armv8-a"},

    {"armv7-linux-gnueabihf",     "armv7-unknown-linux-gnueabihf",     ARM("armv7-a"), NEON_SET ",armv7-a"},
    {"armv7-linux-musleabihf",    "armv7-unknown-linux-musleabihf",    ARM("armv7-a"), NEON_SET ",armv7-a"},
    {"armv7-linux-androideabi",   "armv7-unknown-linux-androideabi",   ARM("armv7-a"), NEON_SET},
    {"armv7-none-eabihf",         "armv7-unknown-none-eabihf",         ARM("armv7-a"), "armv7-a"},
    {"armv6-linux-gnueabihf",     "armv6-unknown-linux-gnueabihf",     ARM("armv6"),   NEON_SET ",armv6"},
    {"armv6-linux-musleabihf",    "armv6-unknown-linux-musleabihf",    ARM("armv6"),   NEON_SET ",armv6"},

    {"thumbv8m.main-none-eabihf", "thumbv8m.main-unknown-none-eabihf", THUMB, "cortex-m33"},
    {"thumbv8m.main-none-eabi",   "thumbv8m.main-unknown-none-eabi",   THUMB, "cortex-m33"},
    {"thumbv8m.base-none-eabi",   "thumbv8m.base-unknown-none-eabi",   THUMB, "cortex-m23"},
    {"thumbv7em-none-eabihf",     "thumbv7em-unknown-none-eabihf",     THUMB, "cortex-m4"},
    {"thumbv7em-none-eabi",       "thumbv7em-unknown-none-eabi",       THUMB, "cortex-m4"},
    {"thumbv7m-none-eabi",        "thumbv7m-unknown-none-eabi",        THUMB, "cortex-m3"},
    {"thumbv6m-none-eabi",        "thumbv6m-unknown-none-eabi",        THUMB, "cortex-m0"},
};
// clang-format on

const int ir_cpu_count = COUNT_OF(ir_cpus);
const int ir_fpu_choice_count = COUNT_OF(ir_fpu_choices);
const int ir_named_cpu_count = COUNT_OF(ir_named_cpus);
const int ir_platform_count = COUNT_OF(ir_platforms);

const ir_cpu *ir_find_cpu(const char *name)
{
    for (int i = 0; i < ir_cpu_count; i++)
        if (strcmp(ir_cpus[i].name, name) == 0)
            return &ir_cpus[i];
    return NULL;
}

const ir_platform *ir_find_platform(const char *triple)
{
    for (int i = 0; i < ir_platform_count; i++)
        if (strcmp(ir_platforms[i].triple, triple) == 0)
            return &ir_platforms[i];
    return NULL;
}

const ir_cpu *ir_baseline_cpu(const ir_target *target)
{
    const char *least = ir_find_platform(target->triple)->least_cpu;
    return least ? ir_find_cpu(least) : &target->cpus[0];
}

int ir_pointer_bytes(ir_arch arch)
{
    return arch == IR_ARCH_ARM || arch == IR_ARCH_CORTEX_M ? 4 : 8;
}

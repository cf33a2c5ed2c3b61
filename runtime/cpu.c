/* Which instructions this machine can run. This file needs no other part of the runtime. */
#include <tgcc/runtime.h>

#if defined(__x86_64__) || defined(_M_X64)

enum { CPUID_EAX, CPUID_EBX, CPUID_ECX, CPUID_EDX, CPUID_WORDS };

#ifdef _MSC_VER
#include <intrin.h>

static void ask_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t answer[CPUID_WORDS])
{
    __cpuidex((int *)answer, (int)leaf, (int)subleaf);
}

static uint32_t read_xcr0(void)
{
    return (uint32_t)_xgetbv(0);
}
#else
#include <cpuid.h>

static void ask_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t answer[CPUID_WORDS])
{
    __cpuid_count(leaf, subleaf, answer[CPUID_EAX], answer[CPUID_EBX], answer[CPUID_ECX],
                  answer[CPUID_EDX]);
}

static uint32_t read_xcr0(void)
{
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

/* The words of CPUID, and of the register XCR0, that hold what we ask about. */
enum { LEAF1_ECX, LEAF7_EBX, LEAF7_ECX, LEAF7_1_EAX, EXTENDED_ECX, XCR0, WORD_COUNT };
/* The registers that the operating system saves across a context switch. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };

/* From Intel's manual, since compilers' headers lack these or disagree on them. */
#define HAS_SSE3 (1U << 0)
#define HAS_SSSE3 (1U << 9)
#define HAS_FMA (1U << 12)
#define HAS_CMPXCHG16B (1U << 13)
#define HAS_SSE4 (1U << 19 | 1U << 20)
#define HAS_MOVBE (1U << 22)
#define HAS_POPCNT (1U << 23)
#define HAS_XCR0 (1U << 27)
#define HAS_AVX (1U << 28)
#define HAS_F16C (1U << 29)
#define HAS_BMI (1U << 3 | 1U << 8)
#define HAS_AVX2 (1U << 5)
#define HAS_AVX512_F_DQ_CD_BW_VL (1U << 16 | 1U << 17 | 1U << 28 | 1U << 30 | 1U << 31)
#define HAS_AVX512_VNNI (1U << 11)
#define HAS_AVX_VNNI (1U << 4)
#define HAS_AVX512_BF16 (1U << 5)
#define HAS_LAHF (1U << 0)
#define HAS_LZCNT (1U << 5)

/* A feature is there when its base is, and all of its bits are. */
static const struct cpu_rule {
    uint32_t feature, base;
    uint32_t bits[WORD_COUNT];
} cpu_rules[] = {
    {TG_CPU_X86_64_V2,
     0,
     {[LEAF1_ECX] = HAS_SSE3 | HAS_SSSE3 | HAS_SSE4 | HAS_POPCNT | HAS_CMPXCHG16B,
      [EXTENDED_ECX] = HAS_LAHF}},
    {TG_CPU_X86_64_V3,
     TG_CPU_X86_64_V2,
     {[LEAF1_ECX] = HAS_AVX | HAS_FMA | HAS_F16C | HAS_MOVBE,
      [LEAF7_EBX] = HAS_AVX2 | HAS_BMI,
      [EXTENDED_ECX] = HAS_LZCNT,
      [XCR0] = SAVES_YMM}},
    {TG_CPU_X86_64_V4,
     TG_CPU_X86_64_V3,
     {[LEAF7_EBX] = HAS_AVX512_F_DQ_CD_BW_VL, [XCR0] = SAVES_ZMM}},
    {TG_CPU_AVX_VNNI, TG_CPU_X86_64_V3, {[LEAF7_1_EAX] = HAS_AVX_VNNI}},
    {TG_CPU_AVX512_VNNI, TG_CPU_X86_64_V4, {[LEAF7_ECX] = HAS_AVX512_VNNI}},
    {TG_CPU_AVX512_BF16, TG_CPU_X86_64_V4, {[LEAF7_1_EAX] = HAS_AVX512_BF16}},
};

static uint32_t cpuid_word(uint32_t leaf, uint32_t subleaf, int word)
{
    uint32_t answer[CPUID_WORDS];
    ask_cpuid(leaf, subleaf, answer);
    return answer[word];
}

/* Every x86-64 CPU has the first two leaves. Another that it lacks leaves its words as they were.
 */
static void read_cpu_words(uint32_t words[WORD_COUNT])
{
    words[LEAF1_ECX] = cpuid_word(1, 0, CPUID_ECX);
    words[EXTENDED_ECX] = cpuid_word(0x80000001, 0, CPUID_ECX);
    if (words[LEAF1_ECX] & HAS_XCR0)
        words[XCR0] = read_xcr0();
    if (cpuid_word(0, 0, CPUID_EAX) < 7)
        return;
    uint32_t leaf7[CPUID_WORDS];
    ask_cpuid(7, 0, leaf7);
    words[LEAF7_EBX] = leaf7[CPUID_EBX];
    words[LEAF7_ECX] = leaf7[CPUID_ECX];
    if (leaf7[CPUID_EAX] >= 1)
        words[LEAF7_1_EAX] = cpuid_word(7, 1, CPUID_EAX);
}

uint64_t tg_cpu_features(void)
{
    uint32_t words[WORD_COUNT] = {0};
    read_cpu_words(words);
    uint64_t features = 0;
    for (size_t i = 0; i < sizeof cpu_rules / sizeof *cpu_rules; i++) {
        uint64_t missing = cpu_rules[i].base & ~features;
        for (int word = 0; word < WORD_COUNT; word++)
            missing |= cpu_rules[i].bits[word] & ~words[word];
        if (!missing)
            features |= cpu_rules[i].feature;
    }
    return features;
}

#elif defined(__aarch64__) || defined(_M_ARM64)

#if defined(__linux__)
#include <sys/auxv.h>

static int has_dot_products(void)
{
    enum { HAS_ASIMDDP = 1 << 20 };
    return (getauxval(AT_HWCAP) & HAS_ASIMDDP) != 0;
}
#elif defined(__APPLE__)
/* Its header does not compile as strict C. */
int sysctlbyname(const char *name, void *value, size_t *size, void *next, size_t next_size);

static int has_dot_products(void)
{
#ifdef __ARM_FEATURE_DOTPROD
    return 1; /* every Mac, including those too old to answer the question below */
#else
    int has = 0;
    size_t size = sizeof has;
    return sysctlbyname("hw.optional.arm.FEAT_DotProd", &has, &size, NULL, 0) == 0 && has;
#endif
}
#elif defined(_WIN32)
#include <windows.h>

static int has_dot_products(void)
{
    enum { ARM_V82_DP_INSTRUCTIONS = 43 };
    return IsProcessorFeaturePresent(ARM_V82_DP_INSTRUCTIONS);
}
#else
/* Firmware may read the CPU's own description, and the BSDs answer in its place. */
static int has_dot_products(void)
{
    enum { DP_FIELD = 44 };
    uint64_t description;
    __asm__ volatile("mrs %0, id_aa64isar0_el1" : "=r"(description));
    return (description >> DP_FIELD & 0xf) != 0;
}
#endif

uint64_t tg_cpu_features(void)
{
    return has_dot_products() ? TG_CPU_ARM_DOTPROD : 0;
}

#elif defined(__arm__) && defined(__linux__)

#include <sys/auxv.h>

/* VFPv3 came with ARMv7, and so stands for it. */
uint64_t tg_cpu_features(void)
{
    enum { HAS_NEON = 1 << 12, HAS_VFPV3 = 1 << 13, HAS_VFPV4 = 1 << 16, HAS_DIVIDE = 1 << 17 };
    unsigned long has = getauxval(AT_HWCAP);
    return (has & HAS_VFPV3 ? TG_CPU_ARM_V7 : 0) | (has & HAS_NEON ? TG_CPU_ARM_NEON : 0) |
           (has & HAS_VFPV4 ? TG_CPU_ARM_VFPV4 : 0) | (has & HAS_DIVIDE ? TG_CPU_ARM_DIVIDE : 0);
}

#else

/* Firmware is compiled for the one machine that it runs on. A Cortex-M's code needs no bits. */
uint64_t tg_cpu_features(void)
{
    uint64_t features = 0;
#if defined(__ARM_FP) && __ARM_ARCH >= 7 && __ARM_ARCH_PROFILE == 'A'
    features |= TG_CPU_ARM_V7;
#ifdef __ARM_NEON
    features |= TG_CPU_ARM_NEON;
#endif
#ifdef __ARM_FEATURE_FMA
    features |= TG_CPU_ARM_VFPV4;
#endif
#ifdef __ARM_FEATURE_IDIV
    features |= TG_CPU_ARM_DIVIDE;
#endif
#endif
    return features;
}

#endif

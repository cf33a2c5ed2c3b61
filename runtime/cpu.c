/* Which instructions this machine can run. */
#include <tgcc/runtime.h>

#if defined(__x86_64__)

#include <cpuid.h>

/* The words of CPUID, and of the register XCR0, that hold what we ask about. */
enum { LEAF1_ECX, LEAF7_EBX, LEAF7_ECX, LEAF7_1_EAX, EXTENDED_ECX, XCR0, WORD_COUNT };
/* The registers that the operating system saves across a context switch. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };
/* Compilers' headers disagree on where AVX-VNNI and BF16 are; these are from Intel's manual. */
enum { HAS_AVX_VNNI = 1 << 4, HAS_AVX512_BF16 = 1 << 5 };

/* A feature is there when its base is, and all of its bits are. */
static const struct cpu_rule {
    uint32_t feature, base;
    uint32_t bits[WORD_COUNT];
} cpu_rules[] = {
    {TG_CPU_X86_64_V2,
     0,
     {[LEAF1_ECX] = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B,
      [EXTENDED_ECX] = bit_LAHF_LM}},
    {TG_CPU_X86_64_V3,
     TG_CPU_X86_64_V2,
     {[LEAF1_ECX] = bit_AVX | bit_FMA | bit_F16C | bit_MOVBE,
      [LEAF7_EBX] = bit_AVX2 | bit_BMI | bit_BMI2,
      [EXTENDED_ECX] = bit_ABM,
      [XCR0] = SAVES_YMM}},
    {TG_CPU_X86_64_V4,
     TG_CPU_X86_64_V3,
     {[LEAF7_EBX] = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL,
      [XCR0] = SAVES_ZMM}},
    {TG_CPU_AVX_VNNI, TG_CPU_X86_64_V3, {[LEAF7_1_EAX] = HAS_AVX_VNNI}},
    {TG_CPU_AVX512_VNNI, TG_CPU_X86_64_V4, {[LEAF7_ECX] = bit_AVX512VNNI}},
    {TG_CPU_AVX512_BF16, TG_CPU_X86_64_V4, {[LEAF7_1_EAX] = HAS_AVX512_BF16}},
};

/* A leaf that the CPU does not have leaves its words as they were. */
static void read_cpu_words(uint32_t words[WORD_COUNT])
{
    unsigned subleaves = 0, a, b, c, d;
    __get_cpuid(1, &a, &b, &words[LEAF1_ECX], &d);
    __get_cpuid(0x80000001, &a, &b, &words[EXTENDED_ECX], &d);
    __get_cpuid_count(7, 0, &subleaves, &words[LEAF7_EBX], &words[LEAF7_ECX], &d);
    if (subleaves >= 1)
        __get_cpuid_count(7, 1, &words[LEAF7_1_EAX], &b, &c, &d);
    if (words[LEAF1_ECX] & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(words[XCR0]), "=d"(d) : "c"(0));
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

#else

/* AArch64's one row needs only what every such CPU has. */
uint64_t tg_cpu_features(void)
{
    return 0;
}

#endif

/* The few instructions that the pool needs and C cannot spell. */
#ifndef RUNTIME_CPU_H
#define RUNTIME_CPU_H

#include <stdint.h>

/* cpu_relax goes in a spin loop. The floating-point mode is the rounding direction and the
 * treatment of subnormals, without the flags that record exceptions. */
#if defined(__x86_64__)

static inline void cpu_relax(void)
{
    __builtin_ia32_pause();
}

static inline uint32_t cpu_float_mode(void)
{
    return __builtin_ia32_stmxcsr() & ~UINT32_C(0x3f);
}

static inline void cpu_set_float_mode(uint32_t mode)
{
    __builtin_ia32_ldmxcsr(mode);
}

#elif defined(__aarch64__)

/* On most cores `yield` takes no time at all, while `isb` takes about as long as x86's `pause`. */
static inline void cpu_relax(void)
{
    __asm__ volatile("isb");
}

static inline uint32_t cpu_float_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return (uint32_t)mode;
}

static inline void cpu_set_float_mode(uint32_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode));
}

#else
#error "tgcc compiles models for x86-64 and AArch64 only"
#endif

#endif

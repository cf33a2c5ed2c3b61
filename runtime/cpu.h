/* The few instructions that the pool needs and C cannot spell.
 *
 * cpu_relax goes in a spin loop. The floating-point mode is the rounding direction and the
 * treatment of subnormals, without the flags that record exceptions. */
#ifndef RUNTIME_CPU_H
#define RUNTIME_CPU_H

#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)

#include <xmmintrin.h>

static inline void cpu_relax(void)
{
    _mm_pause();
}

static inline uint32_t cpu_float_mode(void)
{
    return _mm_getcsr() & ~UINT32_C(0x3f);
}

static inline void cpu_set_float_mode(uint32_t mode)
{
    _mm_setcsr(mode);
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

#elif defined(_M_ARM64)

#include <intrin.h>

static inline void cpu_relax(void)
{
    __isb(_ARM64_BARRIER_SY);
}

static inline uint32_t cpu_float_mode(void)
{
    return (uint32_t)_ReadStatusReg(ARM64_FPCR);
}

static inline void cpu_set_float_mode(uint32_t mode)
{
    _WriteStatusReg(ARM64_FPCR, mode);
}

#elif defined(__arm__) && defined(__ARM_FP)

/* ARMv6 has no `yield`, and later cores do nothing on it. */
static inline void cpu_relax(void)
{
    __asm__ volatile("nop");
}

static inline uint32_t cpu_float_mode(void)
{
    uint32_t status;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(status));
    return status & UINT32_C(0x07c00000);
}

static inline void cpu_set_float_mode(uint32_t mode)
{
    __asm__ volatile("vmsr fpscr, %0" : : "r"(mode));
}

#else

/* Floats in software have one mode. */
static inline void cpu_relax(void)
{
}

static inline uint32_t cpu_float_mode(void)
{
    return 0;
}

static inline void cpu_set_float_mode(uint32_t mode)
{
    (void)mode;
}

#endif

#endif

/* What a Cortex-M needs before newlib's own start-up code. Any fault ends the program. */
#include <stdint.h>
#include <stdlib.h>

void c_library_start(void) __asm__("_start");

static void reset(void)
{
#ifdef __ARM_FP
    enum { FPU_ACCESS = 0xf << 20 };
    *(volatile uint32_t *)0xe000ed88 |= FPU_ACCESS;
    __asm__ volatile("dsb; isb");
#endif
    c_library_start();
}

static void fault(void)
{
    _Exit(3);
}

/* The stack is only for reset; newlib asks the emulator for another. */
__attribute__((section(".vectors"), used)) static const struct {
    uintptr_t stack;
    void (*handlers[3])(void);
} vectors = {0x20010000, {reset, fault, fault}};

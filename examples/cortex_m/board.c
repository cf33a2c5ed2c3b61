/* See board.h. It talks to the outside by Arm's semihosting. */
#include "board.h"

#include <stdint.h>
#include <string.h>

enum { SYS_WRITE0 = 0x04, SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };

/* From board.ld. */
extern char data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

int main(void);

static void semihost(uint32_t operation, const void *argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text)
{
    semihost(SYS_WRITE0, text);
}

static void stop(int status)
{
    for (;;)
        semihost(SYS_EXIT_EXTENDED, (uint32_t[]){APPLICATION_EXIT, (uint32_t)status});
}

static void fault(void)
{
    board_print("fault\n");
    stop(1);
}

void board_reset(void)
{
#ifdef __ARM_FP
    /* The FPU is off until CPACR grants access to coprocessors 10 and 11. */
    *(volatile uint32_t *)0xe000ed88 |= 0xf << 20;
    __asm__ volatile("dsb; isb" : : : "memory");
#endif
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    stop(main());
}

static const struct {
    void *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors __attribute__((section(".vectors"), used)) = {stack_top, board_reset, fault, fault};

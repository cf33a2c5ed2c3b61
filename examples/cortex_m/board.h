/* The least that a Cortex-M program needs: a start, an end and a way to print. */
#ifndef BOARD_H
#define BOARD_H

/* Runs main, whose result becomes the emulator's exit status. */
void board_reset(void);
/* To the debugger or emulator. */
void board_print(const char *text);

#endif

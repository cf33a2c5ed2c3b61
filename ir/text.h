/* Users' text, made fit to be shown. Whatever the locale, it is taken as UTF-8. */
#ifndef IR_TEXT_H
#define IR_TEXT_H

#include "ir/arena.h"

#include <stdint.h>
#include <stdio.h>

/* The bytes of the character that `text` opens with, and its code; 0 if that is not UTF-8. */
int text_decode(const char *text, uint32_t *code);
/* The same, but 0 too for one that could drive a terminal, end a line, or reorder what follows. */
int text_harmless_size(const char *text);

/* Each spells the bytes of all other characters as \xNN. Doing so twice changes nothing more. */
const char *text_printable(arena *a, const char *text);
void text_print(FILE *out, const char *text);

#endif

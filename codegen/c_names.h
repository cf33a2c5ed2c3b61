/* Users' names, made harmless in C and C++ source. */
#ifndef CODEGEN_C_NAMES_H
#define CODEGEN_C_NAMES_H

#include "ir/context.h"

/* Letters and digits, with single underscores between their runs. `kind` ("input") goes in front
 * where that would not begin with a letter. */
const char *c_stem(ir_context *cx, const char *kind, const char *text);
/* A stem that differs, even in upper case, from every other that was made with `taken`. */
const char *c_unique_stem(ir_context *cx, map *taken, const char *kind, const char *text);
/* A stem as a field or parameter: an underscore follows if it may be a keyword, type or macro. */
const char *c_identifier(ir_context *cx, const char *stem);
const char *c_upper_case(ir_context *cx, const char *stem);
/* For the inside of a comment: one line of ASCII that cannot end it. */
const char *c_comment_text(ir_context *cx, const char *text);

#endif

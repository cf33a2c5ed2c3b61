/* Pieces that many recipes share. */
#ifndef TESTS_DIFFERENTIAL_RECIPE_PARTS_H
#define TESTS_DIFFERENTIAL_RECIPE_PARTS_H

#include "tests/differential/recipe.h"

#define MAYBE(name, value) "{| " #name "=" value "}"
#define FLAG(name) MAYBE(name, "{0|1|1}")
#define REAL(name) MAYBE(name, "0.1..2.0")
/* That of A, in a shape [*a,A,*b]. */
#define AXIS "{0+a|-1-b}"
/* Over R spatial axes. */
#define STRIDES MAYBE(strides, "[R:1..3]")
#define DILATIONS "{|| dilations=[R:1..3]}"
#define AUTO_PAD "auto_pad={'SAME_UPPER'|'SAME_LOWER'|'VALID'}"
#define CONV_PADS "{| pads=[2*R:0..2]| pads=[2*R:1]| " AUTO_PAD "}"
/* An operand's scale and zero point, of one dtype or the other. */
#define SCALE "f32[]<0.01,0.1>"
#define IN_P "=" SCALE ", =p[]"
#define IN_Q "=" SCALE ", =q[]"
#define OUT_P "=f32[]<0.05,2.0>, =p[]"

#endif

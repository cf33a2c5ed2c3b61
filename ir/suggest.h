/* The mend for a name that is not known. */
#ifndef IR_SUGGEST_H
#define IR_SUGGEST_H

#include "ir/arena.h"

/* The one of `names` that `wrong` is likely a slip for, or NULL. */
const char *suggest_nearest(const char *wrong, int count, const char *const *names);
/* "a, b, c", cut short if there are many. */
const char *suggest_list(arena *a, int count, const char *const *names);
/* "did you mean 'b'?" where one is near, and otherwise "expected one of a, b, c". */
const char *suggest_among(arena *a, const char *wrong, int count, const char *const *names);

#endif

/* Judges results that need not have the interpreter's bits.
 *
 * No tolerance suits every random model: a sum may cancel, and a tie may fall either way. So a
 * result that is not close is held against the interpreter's on the same graph with noise in every
 * rounding, as large as the options allow. It passes where that noise moves the result as far. */
#ifndef TESTS_DIFFERENTIAL_SHAKEN_H
#define TESTS_DIFFERENTIAL_SHAKEN_H

#include "tests/codegen/trial.h"

/* A trial's judge. */
const char *beyond_rounding(const trial *t, const trial_call *call, const ir_tensor *actual,
                            const ir_tensor *expected);

#endif

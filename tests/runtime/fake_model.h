/* Model descriptions with no code behind them, for testing the runtime by itself. */
#ifndef TESTS_RUNTIME_FAKE_MODEL_H
#define TESTS_RUNTIME_FAKE_MODEL_H

#include "runtime/abi.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { FAKE_WORKSPACE = 1024, FAKE_SCRATCH = 128 };

/* Needs FAKE_WORKSPACE, and FAKE_SCRATCH for each thread. */
extern const tg_model_info fixed_model;
/* Its one dimension is the size of its workspace, and it needs no scratch. */
extern const tg_model_info free_model;

#endif

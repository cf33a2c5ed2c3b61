/* The rows of the operators that extend a model. */
#include "frontend/ops/extension.h"

static const op_row rows[] = {
    {"Cached", "input~", "", 1, AS_GIVEN, op_cached, 0},
    {"Custom", "inputs?*", "function! signature! jvp vjp", ANY_COUNT, AS_GIVEN, op_custom, 0},
};

OP_FAMILY(op_extension, "Extension");

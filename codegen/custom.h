/* The functions that a model calls: their names, and their lines in the header. Includes no
 * LLVM header. */
#ifndef CODEGEN_CUSTOM_H
#define CODEGEN_CUSTOM_H

#include "passes/plan.h"

/* Why no function can have this name, or NULL if one can. */
const char *custom_name_fault(ir_context *cx, const char *name);
/* Records an error for a function whose name is the model's own, as NAME_run is. */
bool custom_check_prefix(const program *p, const char *name);
/* One call of each function. */
typedef LIST(const ir_node *) custom_calls;
custom_calls custom_functions(const program *p);
/* C that declares them all and describes each call; "" if there are none. */
const char *custom_declarations(const program *p);

#endif

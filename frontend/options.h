/* A user's tg_compile_options, which may be NULL. A new field goes into both functions here. */
#ifndef FRONTEND_OPTIONS_H
#define FRONTEND_OPTIONS_H

#include <tgcc/compile.h>

#include "frontend/digest.h"
#include "frontend/driver.h"

/* Records an error if the argument of that name is NULL. */
bool options_present(ir_context *cx, const void *argument, const char *name);
/* The result points into `given`. The functions and the watcher go to cx itself. */
bool options_translate(ir_context *cx, const tg_compile_options *given, driver_options *options);
/* A deep copy of options that have passed that. All that decides the code is added to `d`. */
tg_compile_options options_keep(arena *a, const tg_compile_options *given, digest *d);

#endif

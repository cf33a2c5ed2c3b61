/* The steps from a model's file to its products, shared by <tgcc/compile.h> and the command line.
 * The first two check only the options, which lets a caller tell bad usage from a bad model. */
#ifndef FRONTEND_DRIVER_H
#define FRONTEND_DRIVER_H

#include "codegen/codegen.h"
#include "frontend/file.h"
#include "frontend/model.h"

/* Zeroed options are the defaults. */
typedef struct driver_options {
    const char *name, *triple, *cpus, *features;
    const char *depfile; /* where to list the files that were read */
    model_options lowering;
    plan_options planning;
} driver_options;

/* Checks the options, and gives their target or NULL. `in_process` code is for this machine. */
const ir_target *driver_target(ir_context *cx, const driver_options *options, bool in_process);
/* Whether `path` names a product, and one that the options can apply to. */
bool driver_check_output(ir_context *cx, const driver_options *options, const char *path);

bool driver_load(file_set *files, const char *path, model *m);
/* Lowers and plans. NULL after an error. */
const program *driver_plan(ir_context *cx, const model *m, const driver_options *options,
                           const ir_target *target);
/* Writes and commits the product that `path` names, which driver_check_output has passed. */
bool driver_write(file_set *files, const model *m, const driver_options *options,
                  const ir_target *target, const char *path);

#endif

/* Writes the options of a model into the model itself, so that a file can hold both. */
#ifndef FRONTEND_SPECIALIZE_H
#define FRONTEND_SPECIALIZE_H

#include "frontend/model.h"

/* A model that means without options what m means with them, or NULL after an error. The options
 * may fix dimensions, but not bound them. */
const model *specialize_model(ir_context *cx, const model *m, const model_options *options);

#endif

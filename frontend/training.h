/* The options for training, as a change to the model: --unfreeze makes inputs of constants, and
 * --grad adds a Grad node and its outputs. */
#ifndef FRONTEND_TRAINING_H
#define FRONTEND_TRAINING_H

#include "frontend/model.h"

/* A model that means without those options what m means with them, which it clears; or NULL, with
 * the problems recorded in cx. */
const model *training_apply_options(ir_context *cx, const model *m, model_options *options);

#endif

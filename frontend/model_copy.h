/* Copies the parts of one model into another, so that the first may be destroyed. */
#ifndef FRONTEND_MODEL_COPY_H
#define FRONTEND_MODEL_COPY_H

#include "frontend/model.h"

typedef struct model_copier {
    ir_context *cx; /* owns the copies, and takes the error if a tensor's memory cannot be had */
    const model *from;
    /* The copies of its functions go under this domain, where they can meet no others. */
    const char *domain;
    map *tensors; /* by digest: the data copied so far, which equal tensors then share */

    map functions, files;
} model_copier;

/* Adds the functions of `from` to `to`. Call it first: graphs that are copied later call those. */
void model_copy_functions(model_copier *c, model *to);
model_graph model_copy_graph(model_copier *c, const model_graph *g);

#endif

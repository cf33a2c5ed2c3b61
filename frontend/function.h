/* What the files of a tg_function share. */
#ifndef FRONTEND_FUNCTION_H
#define FRONTEND_FUNCTION_H

#include "frontend/cache.h"

/* A dimension of the model, and the first place where an input has it. */
typedef struct function_symbol {
    const char *name;
    int array, axis;
    bool open; /* the options name it, so its value picks no program */
} function_symbol;

/* A program, a context for it, and room for a call's arguments. */
typedef struct function_instance {
    cache_entry *entry; /* NULL until there is one */
    const tg_model_info *info;
    tg_context *context;
    int64_t *dims, *extents, *capacities;
    void **tensors;
    bool finds_extents, knows_extents;
} function_instance;

struct tg_function {
    ir_context cx;   /* holds what tg_function_create makes */
    tg_status fault; /* from then */
    bool failed;     /* in its latest call */
    char *error;     /* NULL after a failure, if there was no memory for it */

    tg_model *model;
    tg_cache *cache;
    tg_compile_options options;
    digest key; /* of the model and the options */
    tg_context_options context_options;
    LIST(const model_port *) inputs;
    LIST(function_symbol) symbols;

    function_instance now;
    bool has_state; /* it was called or written since it was made or reset */
    /* By symbol. `sizes` are those of the latest call, and `fixed` those that the program was
     * compiled for, or -1. */
    int64_t *sizes, *fixed;
    tg_dim_range *ranges; /* the options', and room for one of each symbol */
};

/* Each sets f->error and returns the status. */
tg_status function_fail(tg_function *f, tg_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Opens each public call. */
tg_status function_begin(tg_function *f);
/* Moves to the program for f->sizes, in a new context that has the old one's state. */
tg_status function_switch(tg_function *f);
void function_release(function_instance *instance);

/* That the array is of the tensor's dtype and rank, and of `extents` where those are at least 0. */
tg_status function_check_array(tg_function *f, const tg_tensor_info *tensor, const int64_t *extents,
                               const tg_array *array);

/* Its elements, in a type that cannot overflow. */
double function_array_count(const tg_array *array);

#endif

/* Fusion: which values of a graph are stored, and where. Every other value is computed in the loops
 * of whatever reads it. The decisions rest on structure alone, never on an operator's name. */
#ifndef PASSES_FUSE_H
#define PASSES_FUSE_H

#include "passes/array.h"

typedef enum job_kind {
    JOB_VALUE,   /* writes `value` to `target`; a scalar fills all of `shape` */
    JOB_SCAN,    /* the steps of a scan after its first */
    JOB_SCATTER, /* the updates of a scatter */
    JOB_SORT,    /* sorts the keys at `target` */
    JOB_MEASURE, /* sets a symbol from the scalar at `target` */
    JOB_CONTROL, /* an if or a while */
    JOB_CALL,    /* of the user's function, on `passed` */
} job_kind;

/* One loop nest to be, or one piece of control flow. */
typedef struct job {
    job_kind kind;
    int position; /* of its node in the graph */
    ir_value value;
    ir_shape shape;
    location target;
    const location *passed; /* no array for a constant, which is read where it lies */
    int size;               /* operations fused into it */
    bool reduces;           /* it holds the one reduction that a nest may have */
} job;

typedef struct fusion {
    const ir_graph *graph;
    location *homes;     /* by value id; no array where it is not stored */
    const job **writers; /* by value id: the job that computes a stored value, if one does */
    bool *shared;        /* by value id: more than one node or job reads it */
    LIST(job *) jobs;    /* last first */
} fusion;

/* `n_arrays` counts the arrays of the whole program. */
fusion fuse(const ir_graph *g, const location *inputs, const location *outputs, int *n_arrays);

/* A reduction so short that it is written out as elementwise arithmetic. */
bool is_short_reduction(const ir_node *node);
/* A constant, or an IR_COPY of one that the weights hold ready-made. */
bool lies_in_weights(ir_context *cx, const ir_node *node);

#endif

/* What the files that implement passes/fuse.h share. */
#ifndef PASSES_FUSE_INTERNAL_H
#define PASSES_FUSE_INTERNAL_H

#include "passes/fuse.h"

enum {
    /* Axes this short are unrolled, so a broadcast along one repeats nothing. */
    SHORT_AXIS = 4,
};

/* One way in which a job reads a value. */
typedef struct use {
    struct use *next;
    job *job;
    int path;      /* equal paths read equal elements at the same time */
    double repeat; /* reads per element */
    int copies;    /* times that it is written out in the job's code */
    int depth;
    int index_bits; /* that the coefficients of its indices may have grown to */
    bool divided;   /* by a reshape, since the last view that reorders elements */
    bool covers;    /* every element, once */
    bool direct;    /* once for each of the job's results, outside any reduction */
} use;

typedef struct facts {
    use *uses;
    int n_uses;
    int deadline;  /* the position by which it has to be in memory */
    bool stored;   /* whatever its uses */
    bool epilogue; /* it belongs to one */
    bool packed;   /* it is packed weights, or widens some */
    double cost;   /* of computing it from `sources` elements of stored values */
    double sources;
} facts;

typedef struct fuser {
    fusion result;
    ir_context *cx;
    facts *facts;
    const int *references, *inner;
    int *n_arrays;
    int n_paths, position;
} fuser;

/* fuse_survey.c */
double likely_elements(const fuser *f, ir_value x);
int short_reduction_length(const ir_node *node);
bool is_long_reduction(const ir_node *node);
bool is_elementwise(const ir_node *node);
void survey_graph(fuser *f);

/* fuse.c */
void add_use(fuser *f, ir_value x, use u);
job *add_job(fuser *f, job_kind kind, ir_value x, const ir_shape *shape, const location *target);
use first_use(fuser *f, job *j);
void add_copy(fuser *f, ir_value x, const ir_shape *shape, const location *target);
const location *home_of(fuser *f, ir_value x);
void fuse_value(fuser *f, const ir_node *node);

/* fuse_places.c */
void place_output(fuser *f, ir_value x, const location *target);
void fuse_node(fuser *f, const ir_node *node);

#endif

/* Tile pipelines: nests that run one after another over a cache-sized tile, and hand their results
 * on in a thread's scratch memory. Softmax, norms, attention, inverted residuals and Winograd are
 * all found this way, from how each nest's indices depend on the next one's.
 *
 * The last nest is the sink. A task is a block of the sink's axes, and every earlier nest computes
 * the span of its own axes that the block needs. */
#ifndef PASSES_PIPELINE_H
#define PASSES_PIPELINE_H

#include "passes/nest.h"

enum { MAX_STAGES = 24 };

/* For the block [begin, end) of one of the sink's axes: the range from begin * num / den + lo to
 * end * num / den + hi of `axis`. */
typedef struct span {
    int axis;
    int64_t num, den, lo, hi;
} span;

int64_t span_length(const span *s, int64_t block);

/* `spans` go by the sink's axis. */
typedef struct stage {
    const nest *nest;
    span spans[IR_MAX_RANK];
} stage;

typedef struct tile_array {
    array *array;
    span spans[IR_MAX_RANK];
} tile_array;

typedef struct pipeline {
    int n_stages, n_scratch;
    stage stages[MAX_STAGES]; /* the sink first */
    tile_array scratch[MAX_STAGES];
    unsigned axes;                /* the sink's axes that every stage follows, one bit each */
    int64_t granule[IR_MAX_RANK]; /* blocks are multiples of this */
    int64_t block[IR_MAX_RANK];   /* 0 where tasks do not divide the axis */
} pipeline;

const tile_array *find_scratch(const pipeline *p, const array *a);
/* Whether the tasks along the sink's axis g, between them, run each turn of a stage's loop once. */
bool partitions(const pipeline *p, const stage *s, int g);

/* Such a nest is a kernel of its own. */
bool runs_in_order(const nest *n);
void begin_pipeline(pipeline *p, const nest *sink);
/* Adds them as stages. False, with p spoilt, if one cannot be, or is `taken`, by its position. */
bool absorb_writers(pipeline *p, const array *a, const bool *taken);

/* What has been worked out about the nests of a program, for one CPU. All go by position. */
typedef struct cost_model {
    const ir_cpu *cpu;
    nest *const *all;
    struct nest_cost **nests;
    double *alone_before; /* the cost of all earlier nests, each as a kernel of its own */
    double *best_before;  /* and in the best pipelines */
    bool *taken;          /* it is in a pipeline already */
} cost_model;

cost_model weigh_nests(ir_context *cx, const ir_cpu *cpu, int count, nest *const *nests);
/* Takes the pipeline that ends in `sink`, which may be the sink alone, and that leaves the least
 * cost to it and the nests before. Sinks are to come last first. */
void take_pipeline(cost_model *model, const nest *sink, pipeline *p);

/* Estimates in cycles. The second also sets p->block to the best blocks. */
double cost_alone(cost_model *model, const nest *n);
double choose_blocks(cost_model *model, pipeline *p);

/* A thread is worth waking for this many cycles of work. */
enum { CYCLES_PER_THREAD = 6000 };

#endif

/* The plan: which kernels run, in what order, and where each tensor lies. Everything is decided
 * here, and codegen only spells it out. */
#ifndef PASSES_PLAN_H
#define PASSES_PLAN_H

#include "ir/graph.h"
#include "ir/target.h"

#include <stdio.h>

/* Weights, workspace and scratch start on a cache line, as does every buffer inside them. */
enum { PLAN_ALIGNMENT = 64 };

typedef enum plan_place {
    PLAN_ARGUMENT,  /* the caller's memory */
    PLAN_WEIGHTS,   /* read-only data, shared by the plans of all CPUs */
    PLAN_STATE,     /* the context's memory that lasts from call to call */
    PLAN_WORKSPACE, /* the context's memory */
} plan_place;

typedef struct plan_buffer {
    int id;
    const char *name; /* may be NULL */
    plan_place place;
    ir_dtype dtype;
    const ir_type *type;
    int argument;      /* PLAN_ARGUMENT: counting the inputs, then the outputs */
    dim offset, bytes; /* the offset is in bytes, from the start of its place */
    /* Set where it is written in place over a buffer that its first step is the last to read. */
    const struct plan_buffer *replaces;
} plan_buffer;

typedef enum plan_access { PLAN_READ = 1, PLAN_WRITE = 2 } plan_access; /* either or both */

typedef struct plan_operand {
    plan_buffer *buffer;
    plan_access access;
    dim start; /* unless NULL, the bytes into the buffer at which the step's pointer is */
    plan_buffer *spent_by; /* a result that may take its place, if no later step needs it */
} plan_operand;

typedef LIST(struct plan_step *) plan_block;

typedef enum plan_step_kind {
    PLAN_KERNEL,
    PLAN_GUARD,   /* fails the call unless `guard` holds */
    PLAN_MEASURE, /* sets `symbol` from the i64 in operands[0] */
    PLAN_BRANCH,  /* runs blocks[0] if the bool in operands[0] is true, else blocks[1] */
    /* Only ever the whole body: the graph in blocks[0], and again in blocks[1] for where `guard`
     * holds, which says that some symbols are 1. */
    PLAN_VARIANTS,
    PLAN_LOOP, /* runs blocks[0] while the bool in operands[0] is true */
    PLAN_CALL, /* passes its operands, in order, to the function of `call` */
} plan_step_kind;

typedef struct plan_step {
    plan_step_kind kind;
    LIST(plan_operand) operands;
    plan_block blocks[2];
    ir_guard guard;
    dim symbol;
    const ir_node *call;

    /* The rest is for PLAN_KERNEL. */
    int number;                  /* its place in plan.kernel_steps */
    const struct kernel *kernel; /* steps that run the same code share it */
    dim tasks;                   /* independent of each other and of the thread count; may be 0 */
    dim threads;                 /* the most that its work repays; 1 or less: the caller alone */
    bool checks_indices;         /* it may set the status, which must then end the call */
    LIST(const ir_origin *) origins; /* the user's nodes that were fused into it, in order */
    dim flops, bytes;                /* useful arithmetic, and the size of its operands */
} plan_step;

/* How one CPU runs the graph. */
typedef struct plan {
    const ir_cpu *cpu;
    plan_block body;
    LIST(plan_step *) kernel_steps;
    LIST(const ir_node *) calls; /* of the user's functions */
    LIST(plan_buffer *) buffers;
    /* These two, and the offsets, depend only on the symbols that the caller gives. */
    dim workspace_bytes;
    dim scratch_bytes; /* per thread; a multiple of PLAN_ALIGNMENT */
} plan;

/* A state is dense and row-major, with room for its growing axis at its longest. */
typedef struct plan_state {
    const ir_port *now, *next;
    const ir_tensor *initial;
    ir_type room;
    int axis;                /* that grows, or -1 */
    dim length, next_length; /* along it, or NULL */
    int64_t offset, bytes;
} plan_state;

/* See docs/numerics.md. The orders are those of tg_precision and tg_weight_type. */
typedef enum plan_precision { PLAN_STANDARD, PLAN_EXACT, PLAN_REDUCED } plan_precision;
typedef enum plan_storage { PLAN_AS_GIVEN, PLAN_F16, PLAN_BF16, PLAN_INT8, PLAN_INT4 } plan_storage;

/* Zeroed options are the defaults. */
typedef struct plan_options {
    plan_precision precision;
    plan_storage storage;  /* of the weights of products and look-ups */
    bool external_weights; /* they go to a file of their own */
    /* Where set, the graph is printed to `dump` after the pass of this name. */
    const char *dump_after;
    FILE *dump;
} plan_options;

typedef struct program {
    const ir_graph *graph; /* for its ports */
    const ir_target *target;
    plan_options options;
    plan plans[IR_MAX_CPUS]; /* one for each of the target's CPUs */
    struct weights *weights;
    size_t weight_bytes;
    dim_sequence dims; /* the fields of NAME_dims */
    LIST(plan_state) states;
    int64_t state_bytes;   /* a word for each of `dims` and then the states; 0 without any */
    bool overwrites_state; /* a call that fails may have changed it */
} program;

/* The names that dump_after takes, in order, ending in NULL. */
extern const char *const plan_pass_names[];

/* Runs every pass. NULL after an error. */
const program *plan_program(const ir_graph *g, const ir_target *target,
                            const plan_options *options);
/* The graph with only what the options lose on purpose: narrow weights and reduced products. */
const ir_graph *plan_losses(const ir_graph *g, const ir_target *target,
                            const plan_options *options);
/* Its PLAN_VARIANTS, or NULL. */
const plan_step *plan_variants(const plan *own);
/* Packs the weights into weight_bytes of zeroed memory, at any alignment. */
void plan_write_weights(const program *p, void *memory);
/* The kernels, what was fused into each, their schedules, and the memory plan. */
void plan_print(FILE *out, const program *p, const plan *own);

#endif

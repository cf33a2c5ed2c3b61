/* Seeded random models of operators, with the options to compile them and the inputs of a few
 * calls. */
#ifndef TESTS_DIFFERENTIAL_RANDOM_MODEL_H
#define TESTS_DIFFERENTIAL_RANDOM_MODEL_H

#include "frontend/tensor_file.h"
#include "tests/codegen/trial.h"

typedef struct random_model {
    uint64_t seed;
    model model;
    model_options lowering;
    plan_options planning;
    int n_calls;
    tensor_list inputs[RANDOM_RUNS];
} random_model;

/* All of it lives in cx, which is of no further use for lowering. */
random_model random_model_create(ir_context *cx, uint64_t seed);
/* One recipe on fresh inputs, for one call. tgcc may refuse it. */
random_model random_model_of_one(ir_context *cx, uint64_t seed);
/* One recipe that aims at a rare path, often in a lossy mode. */
random_model random_model_of_corner(ir_context *cx, uint64_t seed);
/* A smooth function in f64. Its first inputs are a point and a direction, and its first output has
 * the function's value, and its slope along that direction by forward and by reverse mode. */
random_model random_model_of_slopes(ir_context *cx, uint64_t seed);
/* In its bodies too. */
bool model_uses(const model_graph *g, const char *op);
/* Drops the nodes, leaves and dimensions that its outputs do not need. */
void random_model_prune(arena *a, random_model *r);

/* It ends with the arena. */
ir_context *new_context(arena *a);
/* Lowers it into a fresh context, and fits the inputs to the graph; false after an error. */
bool random_model_trial(ir_context *cx, const random_model *r, trial *t);
/* The outputs of one of its calls; NULL after an error. */
ir_tensor *trial_interpret(const trial *t, int call);
/* A graph's tensor as the caller sees it, which may be complex. */
ir_tensor port_tensor(const ir_port *port, ir_tensor t);
/* What tgcc gets wrong about it, or NULL. */
const char *random_model_check(arena *a, const random_model *r, const ir_cpu *cpu);
/* Where the model of a seed that fails is left. */
const char *random_model_stem(ir_context *cx, uint64_t seed);
/* STEM.json, and the inputs of one call in STEM.inputs.json. */
bool random_model_write(ir_context *cx, const random_model *r, int call, const char *stem);
/* Makes a model that fails as small as it can, writes it, and prints a command that runs it. */
void random_model_shrink(ir_context *cx, random_model r, const ir_cpu *cpu, const char *stem);

#endif

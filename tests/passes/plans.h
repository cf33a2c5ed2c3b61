/* Plans of small networks, for tests to assert on. */
#ifndef TESTS_PASSES_PLANS_H
#define TESTS_PASSES_PLANS_H

#include "passes/kernel.h"
#include "tests/support/layers.h"

#include <cmocka.h>

/* An extent in a row of `extents` that stands for a symbol. */
enum { FREE = -1 };

/* The output of `build`, for an input whose extents end at the first 0. */
typedef struct subject {
    const char *name;
    ir_value (*build)(network *n, ir_value x);
    int64_t extents[IR_MAX_RANK];
} subject;

#define SUBJECT(build, ...)                                                                        \
    {                                                                                              \
        #build "(" #__VA_ARGS__ ")", build,                                                        \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

/* For x86-64's default set of CPUs, from the given one of them on. */
const program *plan_subject(ir_context *cx, const subject *s, int first_cpu);

/* A figure that one plan of the subject should have. */
typedef struct plan_case {
    subject subject;
    int64_t expected;
} plan_case;

typedef int64_t plan_measure(const program *p, const plan *own);

/* On each CPU of the set. */
void check_plans(plan_measure *measure, const plan_case *cases, int count);

/* Defines the test `name`, of the {subject, expected} rows that follow. */
#define PLAN_TEST(name, measure, ...)                                                              \
    static void name(void **state)                                                                 \
    {                                                                                              \
        static const plan_case cases[] = {__VA_ARGS__};                                            \
        (void)state;                                                                               \
        check_plans(measure, cases, COUNT_OF(cases));                                              \
    }

int64_t count_kernels(const program *p, const plan *own);
int64_t count_nests(const program *p, const plan *own);
/* The nests that apply `op` at every point of their loops. */
int64_t count_nests_with(const plan *own, ir_op op);
/* At the typical sizes. */
int64_t workspace_bytes(const program *p, const plan *own);

#endif

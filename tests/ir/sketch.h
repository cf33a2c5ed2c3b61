/* Graphs spelt as one line each, for tables of cases.
 *
 * A sketch is a program for a stack machine, with words apart by spaces:
 *
 *     f32[n,3]          an input; an extent is a number or a symbol of at least 0
 *     $0                that input again
 *     i64[2]{1,n}  f32{2}   a constant, or a tensor of dims; the last value repeats
 *     add  exp  dot  shape  dup  swap
 *     reshape[6]  transpose[1,0]  broadcast[2,3]  slice[axis,start,step,extent]  iota[2,3]
 *     pad[before,after]  concat[axis,count]  gather  scatter  convert:f32  bitcast:i32
 *     reduce:add[axes]  scan:add[axis]  window:max[size,stride]  conv[groups]
 *     reshape  broadcast    to the shape that the value on top holds
 *
 * Padding and windows act on the last axis. What is left on the stack becomes the outputs. */
#ifndef TESTS_IR_SKETCH_H
#define TESTS_IR_SKETCH_H

#include "ir/builder.h"

#include <stdint.h>

#include <cmocka.h>

/* Runs a sketch in b, and gives the value left on top. */
ir_value sketch_value(ir_builder *b, const char *sketch);
const ir_graph *sketch_graph(ir_context *cx, const char *sketch);
const char *printed(const ir_graph *g);

/* The first output as a formula, such as "add(x0, broadcast([2]))"; or else the first error. */
const char *sketch_formula(ir_context *cx, const char *sketch);
/* The first output's type, then each guard, as in "f32[n] if m - n, n - m"; or the first error. */
const char *sketch_type(ir_context *cx, const char *sketch);

typedef struct sketch_case {
    const char *sketch, *expected;
} sketch_case;

void check_sketches(const char *(*describe)(ir_context *, const char *), const sketch_case *cases,
                    int count);

/* Defines the test `name`: each {sketch, expected} that follows is put through `describe`. */
#define SKETCH_TEST(name, describe, ...)                                                           \
    static void name(void **state)                                                                 \
    {                                                                                              \
        static const sketch_case cases[] = {__VA_ARGS__};                                          \
        (void)state;                                                                               \
        check_sketches(describe, cases, COUNT_OF(cases));                                          \
    }

/* A cmocka fixture: *state is a fresh context. */
int create_context(void **state);
int destroy_context(void **state);
#define CONTEXT_TEST(test) cmocka_unit_test_setup_teardown(test, create_context, destroy_context)

#endif

/* Products of small integers, several to a word: one instruction then does two or four of them. */
#ifndef PASSES_WORDS_H
#define PASSES_WORDS_H

#include "ir/graph.h"
#include "ir/target.h"

/* All of a target's CPUs share the weights, so one of them decides between pairs and quads. */
const ir_graph *multiply_in_words(const ir_graph *g, const ir_cpu *cpu);
/* The bytes that its quads take as their first operand; the second is always i8. */
ir_dtype first_bytes(const ir_cpu *cpu);

#endif

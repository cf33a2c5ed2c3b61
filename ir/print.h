/* Graphs as text, for people. */
#ifndef IR_PRINT_H
#define IR_PRINT_H

#include "ir/graph.h"

#include <stdio.h>

void ir_print(FILE *out, const ir_graph *g);

#endif

/* The kernel for an IR_SORT. It is no nest: each task takes one row of keys through a heap in its
 * thread's scratch memory. */
#ifndef PASSES_SORT_H
#define PASSES_SORT_H

#include "passes/kernel.h"

enum { SORT_KEYS, SORT_PLACES }; /* its operands, both dense and row-major */

/* Children per entry. Four halve a binary heap's depth, and are loaded side by side. */
enum { HEAP_ARITY = 4 };

typedef struct sort {
    dim length, count; /* keys in a row, and places wanted of them */
    ir_dtype key;
    int words; /* i64s in an entry: one if a key and its place fit it together, else two */
} sort;

plan_step *make_sort_step(kernel_maker *m, const ir_node *node, const array *keys,
                          const array *places);

#endif

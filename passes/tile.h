/* Register tiles: which loop of a nest runs in the lanes of a vector, and how far each is unrolled.
 * One cost model serves every nest, so a matrix product, a depthwise convolution and a row of a
 * softmax differ only in the numbers that it gives them. */
#ifndef PASSES_TILE_H
#define PASSES_TILE_H

#include "passes/nest.h"

/* Turns per step, by slot. */
typedef struct tile {
    int size[DIM_SLOTS];
} tile;

/* Also sets the nest's lanes, and the order in which the tile is emitted. */
tile choose_tile(nest *n, const ir_cpu *cpu);
/* Sets the loop's steps: whole tiles, then what is left. `lanes` is 1 unless it runs in them. */
void set_steps(loop *l, int size, int lanes);

#endif

/* Seeded random networks over signals, images, volumes and sequences. Their values stay near 1 in
 * size, so one tolerance tells rounding from a misplaced element. */
#ifndef TESTS_SUPPORT_RANDOM_NETWORK_H
#define TESTS_SUPPORT_RANDOM_NETWORK_H

#include "tests/support/random_graph.h"

/* `cx` has no symbols yet. */
random_graph random_network_create(ir_context *cx, uint64_t seed);

#endif

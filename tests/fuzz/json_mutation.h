/* Changes to JSON that mostly leave it valid, and so get past the parser. */
#ifndef TESTS_FUZZ_JSON_MUTATION_H
#define TESTS_FUZZ_JSON_MUTATION_H

#include <stddef.h>
#include <stdint.h>

/* Gives the new size. */
size_t json_mutate(uint8_t *text, size_t size, size_t room, unsigned *seed);

#endif

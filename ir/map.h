/* A hash table from byte strings to pointers, living in an arena. A zeroed map is empty. */
#ifndef IR_MAP_H
#define IR_MAP_H

#include "ir/arena.h"

typedef struct map {
    struct map_entry *entries;
} map;

/* NULL when the key is absent. */
void *map_get(const map *m, const void *key, size_t size);
/* Where the key's pointer is kept; NULL is stored there for a new key. The key is copied, and the
 * address stays valid. */
void **map_slot(arena *a, map *m, const void *key, size_t size);

#endif

/* A hash table from byte strings to pointers, living in an arena. A zeroed map is empty. */
#ifndef IR_MAP_H
#define IR_MAP_H

#include "ir/arena.h"

#include <stdbool.h>

typedef struct map {
    struct map_entry *entries;
} map;

/* NULL when the key is absent. */
void *map_get(const map *m, const void *key, size_t size);
/* Where the key's pointer is kept; NULL is stored there for a new key. The key is copied, and the
 * address stays valid. */
void **map_slot(arena *a, map *m, const void *key, size_t size);
/* For a map that serves as a set. False if the key was there already. */
bool map_add(arena *a, map *m, const void *key, size_t size);

/* The same, where the keys are the texts of strings. */
void *map_name_get(const map *m, const char *name);
void **map_name_slot(arena *a, map *m, const char *name);
void map_name_put(arena *a, map *m, const char *name, const void *value);
bool map_name_add(arena *a, map *m, const char *name);

/* The same, where the keys are addresses, whatever lies at them. */
void *map_address_get(const map *m, const void *address);
void **map_address_slot(arena *a, map *m, const void *address);
void map_address_put(arena *a, map *m, const void *address, const void *value);
bool map_address_add(arena *a, map *m, const void *address);

#endif

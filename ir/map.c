/* uthash, allocating from an arena. */
#include "ir/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#define uthash_malloc(size) arena_alloc(a, size)
#define uthash_free(memory, size) ((void)0)
#define uthash_fatal(message) longjmp(*a->escape, 1)
#include <uthash.h>

/* Most maps serve one kernel or one step, and stay small. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS_LOG2 2U
#define HASH_INITIAL_NUM_BUCKETS (1U << HASH_INITIAL_NUM_BUCKETS_LOG2)

struct map_entry {
    UT_hash_handle hh;
    void *value;
    char key[];
};

static struct map_entry *find(const map *m, const void *key, size_t size)
{
    struct map_entry *entry;
    HASH_FIND(hh, m->entries, key, size, entry);
    return entry;
}

void *map_get(const map *m, const void *key, size_t size)
{
    struct map_entry *entry = find(m, key, size);
    return entry ? entry->value : NULL;
}

void **map_slot(arena *a, map *m, const void *key, size_t size)
{
    struct map_entry *entry = find(m, key, size);
    if (!entry) {
        entry = arena_alloc(a, sizeof *entry + size);
        memcpy(entry->key, key, size);
        HASH_ADD_KEYPTR(hh, m->entries, entry->key, size, entry);
    }
    return &entry->value;
}

bool map_add(arena *a, map *m, const void *key, size_t size)
{
    void **slot = map_slot(a, m, key, size);
    bool is_new = !*slot;
    *slot = m;
    return is_new;
}

void *map_name_get(const map *m, const char *name)
{
    return map_get(m, name, strlen(name));
}

void **map_name_slot(arena *a, map *m, const char *name)
{
    return map_slot(a, m, name, strlen(name));
}

void map_name_put(arena *a, map *m, const char *name, const void *value)
{
    *map_name_slot(a, m, name) = (void *)value;
}

bool map_name_add(arena *a, map *m, const char *name)
{
    return map_add(a, m, name, strlen(name));
}

void *map_address_get(const map *m, const void *address)
{
    return map_get(m, (const void *)&address, sizeof address);
}

void **map_address_slot(arena *a, map *m, const void *address)
{
    return map_slot(a, m, (const void *)&address, sizeof address);
}

void map_address_put(arena *a, map *m, const void *address, const void *value)
{
    *map_address_slot(a, m, address) = (void *)value;
}

bool map_address_add(arena *a, map *m, const void *address)
{
    return map_add(a, m, (const void *)&address, sizeof address);
}

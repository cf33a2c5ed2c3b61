/* A list of programs, the latest used first. It is searched only when a function meets new shapes.
 * The lock is never held while a program is compiled or destroyed. */
#include "frontend/cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct cache_entry {
    cache_entry *next;
    digest key;
    tg_jit *jit; /* NULL while it is being compiled */
    atomic_int holders;
};

struct tg_cache {
    pthread_mutex_t lock;
    pthread_cond_t compiled;
    cache_entry *entries;
    int capacity;
    tg_cache_stats stats;
    atomic_int owners;
};

tg_status tg_cache_create(int capacity, tg_cache **cache)
{
    if (cache)
        *cache = NULL;
    if (!cache || capacity < 1)
        return TG_ERROR_ARGUMENT;
    tg_cache *c = calloc(1, sizeof *c);
    if (c && pthread_mutex_init(&c->lock, NULL) == 0) {
        if (pthread_cond_init(&c->compiled, NULL) == 0) {
            c->capacity = capacity;
            atomic_init(&c->owners, 1);
            *cache = c;
            return TG_OK;
        }
        pthread_mutex_destroy(&c->lock);
    }
    free(c);
    return TG_ERROR_MEMORY;
}

void cache_share(tg_cache *cache)
{
    atomic_fetch_add(&cache->owners, 1);
}

void tg_cache_destroy(tg_cache *cache)
{
    if (!cache || atomic_fetch_sub(&cache->owners, 1) > 1)
        return;
    while (cache->entries) {
        cache_entry *entry = cache->entries;
        cache->entries = entry->next;
        cache_release(entry);
    }
    pthread_cond_destroy(&cache->compiled);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

tg_cache_stats tg_cache_statistics(tg_cache *cache)
{
    if (!cache)
        return (tg_cache_stats){0};
    pthread_mutex_lock(&cache->lock);
    tg_cache_stats stats = cache->stats;
    pthread_mutex_unlock(&cache->lock);
    return stats;
}

const tg_model_info *cache_info(const cache_entry *entry)
{
    return tg_jit_info(entry->jit);
}

void cache_release(cache_entry *entry)
{
    if (!entry || atomic_fetch_sub(&entry->holders, 1) > 1)
        return;
    tg_jit_destroy(entry->jit);
    free(entry);
}

/* From here to cache_acquire, the lock is held. */

/* The link that leads to the key's entry, or the one that ends the list. */
static cache_entry **find(tg_cache *c, digest key)
{
    cache_entry **link = &c->entries;
    while (*link && !digest_equal((*link)->key, key))
        link = &(*link)->next;
    return link;
}

static cache_entry *take_out(cache_entry **link)
{
    cache_entry *entry = *link;
    *link = entry->next;
    return entry;
}

static void put_first(tg_cache *c, cache_entry *entry)
{
    entry->next = c->entries;
    c->entries = entry;
}

/* The entry with one more holder. One without a program is the caller's to compile. */
static cache_entry *find_or_claim(tg_cache *c, digest key)
{
    cache_entry **link = find(c, key);
    for (; *link && !(*link)->jit; link = find(c, key))
        pthread_cond_wait(&c->compiled, &c->lock);
    cache_entry *entry = *link ? take_out(link) : calloc(1, sizeof *entry);
    if (!entry)
        return NULL;
    c->stats.hits += entry->jit != NULL;
    atomic_fetch_add(&entry->holders, entry->jit ? 1 : 2);
    entry->key = key;
    put_first(c, entry);
    return entry;
}

/* Ends a compilation, which failed if `jit` is NULL. Gives the entry that had to make room, if any.
 */
static cache_entry *settle(tg_cache *c, cache_entry *entry, tg_jit *jit)
{
    take_out(find(c, entry->key));
    pthread_cond_broadcast(&c->compiled);
    if (!jit)
        return NULL;
    entry->jit = jit;
    put_first(c, entry);
    c->stats.compiles++;
    if (c->stats.programs < c->capacity) {
        c->stats.programs++;
        return NULL;
    }
    cache_entry **oldest = &c->entries;
    for (cache_entry **link = oldest; *link; link = &(*link)->next)
        oldest = (*link)->jit ? link : oldest;
    return take_out(oldest);
}

tg_status cache_acquire(tg_cache *cache, digest key, const tg_model *m,
                        const tg_compile_options *options, cache_entry **entry, char **error)
{
    pthread_mutex_lock(&cache->lock);
    cache_entry *found = *entry = find_or_claim(cache, key);
    pthread_mutex_unlock(&cache->lock);
    if (!found || found->jit)
        return found ? TG_OK : TG_ERROR_MEMORY;

    tg_jit *jit = NULL;
    tg_status status = tg_jit_create(m, options, &jit, error);
    pthread_mutex_lock(&cache->lock);
    cache_entry *dropped = settle(cache, found, jit);
    pthread_mutex_unlock(&cache->lock);
    cache_release(dropped);
    if (!jit) {
        free(found);
        *entry = NULL;
    }
    return status;
}

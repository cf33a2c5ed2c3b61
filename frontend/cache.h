/* The inside of a tg_cache: programs by digest, each held by the cache and by whoever uses it. */
#ifndef FRONTEND_CACHE_H
#define FRONTEND_CACHE_H

#include <tgcc/function.h>

#include "frontend/digest.h"

typedef struct cache_entry cache_entry;

/* One more owner, who calls tg_cache_destroy. */
void cache_share(tg_cache *cache);

/* The program under `key`, which if need be is compiled from the model and the options, once
 * however many threads ask. `error` is as for tg_jit_create. */
tg_status cache_acquire(tg_cache *cache, digest key, const tg_model *m,
                        const tg_compile_options *options, cache_entry **entry, char **error);
const tg_model_info *cache_info(const cache_entry *entry);
/* Destroy its contexts first. NULL is ignored. */
void cache_release(cache_entry *entry);

#endif

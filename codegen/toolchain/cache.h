/* What compilers have made, kept between runs under a hash of all that went into it. Any number of processes may use
 * it at once. An entry that is missing, damaged or cannot be written is only a miss. The arena owns what is read. */
#pragma once

#include <stdint.h>

#include "compiler/base/process.h"

enum { CACHE_SIZE_LIMIT = 256 << 20 };

typedef struct {
    Arena *arena;
    const char *folder; /* NULL if the cache is off. */
    size_t size_limit;
} Cache;

/* Start from zero. */
typedef struct {
    uint64_t halves[2];
} CacheKey;

/* $SIO_CACHE, unless that is `off`; else `sio` in $XDG_CACHE_HOME or ~/.cache. */
Cache cache_open(Arena *arena);

void cache_key_add(CacheKey *key, const void *bytes, size_t size);
void cache_key_add_text(CacheKey *key, const char *text); /* Which may be NULL. */

/* Adds which file that is, and when it last changed, if there is one. */
void cache_key_add_file(CacheKey *key, const char *path);

/* With no bytes on a miss. */
Blob cache_get(const Cache *cache, CacheKey key);
void cache_put(const Cache *cache, CacheKey key, Blob contents);

/* Removes the entries that have gone unused for longest, if the cache is over its limit. */
void cache_trim(const Cache *cache);

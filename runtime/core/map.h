/* Maps and Sets as a node keeps them. stdlib/Map.sio says what they mean.
 *
 * A map is a counted pointer, and NULL is the empty one. A change never shows in a map that shares memory with it. Keys
 * and values are passed by address. Each function borrows what it is given, unless it says otherwise. */
#pragma once

#include "runtime/core/map_type.h"

SIO_INLINE int64_t sio_map_size(const SioMap *map)
{
    return map ? map->size : 0;
}

SIO_INLINE void sio_map_retain(SioMap *map)
{
    if (map)
        map->count++;
}

/* Frees a map whose count has reached 0. */
SIO_API void sio_map_dispose(SioInstance *instance, const SioMapType *type, SioMap *map);

SIO_INLINE void sio_map_release(SioInstance *instance, const SioMapType *type, SioMap *map)
{
    if (map && --map->count == 0)
        sio_map_dispose(instance, type, map);
}

/* Where the key's value is until the next call for this map; or NULL. */
SIO_API void *sio_map_find(SioInstance *instance, const SioMapType *type, SioMap *map, const void *key);

/* Adds the key if it is absent, with a value of zeros, and gives the place of its value, which the caller may change
 * until it next uses or shares `*map`. It consumes the key. */
SIO_API void *sio_map_open(SioInstance *instance, const SioMapType *type, SioMap **map, void *key, bool *was_present);

SIO_API void sio_map_remove(SioInstance *instance, const SioMapType *type, SioMap **map, const void *key);

/* Where the key is that has `rank` others before it. There must be one. An Int is put in `room`. */
SIO_API void *sio_map_key_at(SioInstance *instance, const SioMapType *type, SioMap *map, int64_t rank, int64_t *room);

/* Puts the first `count` keys and their values in two empty lists that have room for them. The map must have that
 * many. */
SIO_API void sio_map_list(SioInstance *instance, const SioMapType *type, SioMap *map, int64_t count, SioSlice *keys,
                          SioSlice *values);

/* A Map as a hash table, for the keys that SioMapType calls hashed. It changes in place, so it must not be shared then.
 * Each function is as its namesake in map.h, and its key must be one that the table can hold. */
#pragma once

#include "runtime/core/map_type.h"

typedef struct SioMapTable {
    SioMap header;
    uint64_t *slots;
    size_t slot_count;
    SioMap *tree; /* For map.c. */
} SioMapTable;

/* The least Int marks a free slot. */
SIO_INLINE bool sio_table_can_hold(const SioMapType *type, const void *key)
{
    return type->lead != SIO_LEADS_INT || *(const int64_t *)key != INT64_MIN;
}

/* An empty one, with room for that many keys. */
SIO_API SioMapTable *sio_table_create(SioInstance *instance, const SioMapType *type, size_t count);

/* Releases the entries and frees the slots, but leaves the header as it was. */
SIO_API void sio_table_clear(SioInstance *instance, const SioMapType *type, SioMapTable *table);

SIO_API void *sio_table_find(SioInstance *instance, const SioMapType *type, SioMapTable *table, const void *key);
SIO_API void *sio_table_open(SioInstance *instance, const SioMapType *type, SioMapTable *table, void *key,
                             bool *was_present);
SIO_API void sio_table_remove(SioInstance *instance, const SioMapType *type, SioMapTable *table, const void *key);

/* It sorts all the keys. What it writes is owned. */
SIO_API void sio_table_list(SioInstance *instance, const SioMapType *type, SioMapTable *table, int64_t count,
                            SioMapOutput output);

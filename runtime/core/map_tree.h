/* A Map as a persistent B+ tree: a change copies only the shared nodes on its path. Each function is as its namesake in
 * map.h, but only opening takes the empty tree, which is NULL. */
#pragma once

#include "runtime/core/map_type.h"

SIO_API void sio_tree_dispose(SioInstance *instance, const SioMapType *type, SioMap *tree);
SIO_API void *sio_tree_find(SioInstance *instance, const SioMapType *type, SioMap *tree, const void *key);
SIO_API void *sio_tree_open(SioInstance *instance, const SioMapType *type, SioMap **tree, void *key, bool *was_present);
SIO_API void sio_tree_remove(SioInstance *instance, const SioMapType *type, SioMap **tree, const void *key);
SIO_API void *sio_tree_key_at(const SioMapType *type, SioMap *tree, int64_t rank, int64_t *room);

/* What it writes is owned. */
SIO_API void sio_tree_list(SioInstance *instance, const SioMapType *type, SioMap *tree, int64_t count,
                           SioMapOutput *output);

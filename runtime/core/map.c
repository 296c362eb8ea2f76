/* A map takes whichever form suits how it is used. A hash table finds a key with one cache miss, but it has to be
 * sorted to be listed, and copied whole if it changes while it is shared. A B+ tree does those cheaply.
 *
 * So a large tree becomes a table once it has been changed by key often enough to pay for that, and a table becomes a
 * tree as soon as it meets a use that it is bad at. The cost of both is amortised over the changes between them. A
 * table may be shared when that happens, so it stays behind, empty, and forwards to the tree. */
#include "runtime/core/map.h"

#include "runtime/core/map_table.h"
#include "runtime/core/map_tree.h"

enum { SIO_SMALLEST_TABLE = 33 };

SIO_INLINE SioMapTable *sio_as_table(SioMap *map)
{
    return map->capacity == 0 ? (SioMapTable *)map : NULL;
}

SIO_INLINE void sio_map_earn(SioMap *map)
{
    map->credit += map->credit < UINT32_MAX;
}

SIO_API SIO_NOINLINE void sio_map_dispose(SioInstance *instance, const SioMapType *type, SioMap *map)
{
    SioMapTable *table = sio_as_table(map);
    if (!table) {
        sio_tree_dispose(instance, type, map);
        return;
    }
    sio_map_release(instance, type, table->tree);
    sio_table_clear(instance, type, table);
    sio_free(instance, table, sizeof *table);
}

/* Changing form */

/* A copy of all entries, in order, each of them owned. */
static SioMapOutput sio_map_copy_entries(SioInstance *instance, const SioMapType *type, SioMap *map)
{
    SioMapOutput entries = {sio_allocate(instance, (size_t)map->size * type->keys->size),
                            sio_allocate(instance, (size_t)map->size * sio_size_of_items(type->values))};
    if (sio_as_table(map))
        sio_table_list(instance, type, sio_as_table(map), map->size, entries);
    else
        sio_tree_list(instance, type, map, map->size, &(SioMapOutput){entries.keys, entries.values});
    return entries;
}

/* Moves those entries into a table if there is one, and else into the tree. */
static void sio_map_move_entries(SioInstance *instance, const SioMapType *type, SioMapOutput entries, size_t count,
                                 SioMapTable *table, SioMap **tree)
{
    size_t key_size = type->keys->size, value_size = sio_size_of_items(type->values);
    for (size_t index = 0; index < count; index++) {
        bool was_present;
        void *key = entries.keys + index * key_size;
        void *value = table ? sio_table_open(instance, type, table, key, &was_present)
                            : sio_tree_open(instance, type, tree, key, &was_present);
        memcpy(value, entries.values + index * value_size, value_size);
    }
    sio_free(instance, entries.keys, count * key_size);
    sio_free(instance, entries.values, count * value_size);
}

/* The map in the form of a tree, borrowed from it. */
static SIO_NOINLINE SioMap *sio_map_as_tree(SioInstance *instance, const SioMapType *type, SioMap *map)
{
    SioMapTable *table = sio_as_table(map);
    if (table && !table->tree) {
        SioMapOutput entries = sio_map_copy_entries(instance, type, map);
        sio_table_clear(instance, type, table);
        sio_map_move_entries(instance, type, entries, (size_t)map->size, NULL, &table->tree);
    }
    map = table ? table->tree : map;
    map->credit = 0;
    return map;
}

static SIO_NOINLINE void sio_map_become_table(SioInstance *instance, const SioMapType *type, SioMap **map)
{
    size_t count = (size_t)(*map)->size;
    SioMapOutput entries = sio_map_copy_entries(instance, type, *map);
    bool can_hold = true;
    for (size_t index = 0; index < count; index++)
        can_hold &= sio_table_can_hold(type, entries.keys + index * type->keys->size);
    sio_map_release(instance, type, *map);
    SioMapTable *table = can_hold ? sio_table_create(instance, type, count) : NULL;
    *map = (SioMap *)table;
    sio_map_move_entries(instance, type, entries, count, table, map);
}

/* Settles the form in which a map is to be changed at this key. Gives the table, if that is the form. */
SIO_FUSED SioMapTable *sio_map_prepare(SioInstance *instance, const SioMapType *type, SioMap **map, const void *key)
{
    if (!type->is_hashed || !*map)
        return NULL;
    sio_map_earn(*map);
    if (SIO_UNLIKELY((*map)->capacity > 0 && (*map)->size >= SIO_SMALLEST_TABLE && (*map)->credit > (*map)->size / 2 &&
                     (*map)->count == 1))
        sio_map_become_table(instance, type, map);
    SioMapTable *table = sio_as_table(*map);
    if (SIO_LIKELY(!table || (!table->tree && (*map)->count == 1 && sio_table_can_hold(type, key))))
        return table;
    sio_map_retain(*map = sio_map_as_tree(instance, type, *map));
    sio_map_release(instance, type, &table->header);
    return NULL;
}

/* Operations */

SIO_API void *sio_map_find(SioInstance *instance, const SioMapType *type, SioMap *map, const void *key)
{
    SioMapTable *table = map ? sio_as_table(map) : NULL;
    if (table && !table->tree) {
        sio_map_earn(map);
        return sio_table_can_hold(type, key) ? sio_table_find(instance, type, table, key) : NULL;
    }
    return map ? sio_tree_find(instance, type, table ? table->tree : map, key) : NULL;
}

SIO_API void *sio_map_open(SioInstance *instance, const SioMapType *type, SioMap **map, void *key, bool *was_present)
{
    SioMapTable *table = sio_map_prepare(instance, type, map, key);
    return table ? sio_table_open(instance, type, table, key, was_present)
                 : sio_tree_open(instance, type, map, key, was_present);
}

SIO_API void sio_map_remove(SioInstance *instance, const SioMapType *type, SioMap **map, const void *key)
{
    SioMapTable *table = sio_map_prepare(instance, type, map, key);
    if (table)
        sio_table_remove(instance, type, table, key);
    else if (*map)
        sio_tree_remove(instance, type, map, key);
    if (table && table->header.size == 0) {
        sio_map_release(instance, type, *map);
        *map = NULL;
    }
}

SIO_API void *sio_map_key_at(SioInstance *instance, const SioMapType *type, SioMap *map, int64_t rank, int64_t *room)
{
    return sio_tree_key_at(type, type->is_hashed ? sio_map_as_tree(instance, type, map) : map, rank, room);
}

static void sio_map_fill_list(SioSlice *list, int64_t count)
{
    list->length = count;
    list->buffer->high += (size_t)count * list->buffer->items->size;
}

SIO_API void sio_map_list(SioInstance *instance, const SioMapType *type, SioMap *map, int64_t count, SioSlice *keys,
                          SioSlice *values)
{
    if (count == 0)
        return;
    SioMapTable *table = sio_as_table(map);
    SioMapOutput output = {keys->start, values->start};
    if (table && !table->tree && map->credit > map->size / 4)
        sio_table_list(instance, type, table, count, output);
    else
        sio_tree_list(instance, type, sio_map_as_tree(instance, type, map), count, &output);
    map->credit = 0;
    sio_map_fill_list(keys, count);
    sio_map_fill_list(values, count);
}

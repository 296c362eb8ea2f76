/* Open addressing with linear probing. A slot is the words of a key and then its value, so a search mostly reads one
 * cache line. The first word of a key is never 0, and that of a free slot is.
 *
 * Ints are stored with their top bits flipped. Text takes two words. Short text is held in them, as its first head and
 * the eight bytes after that. Long text has a hash in the first, and in the second a buffer with a copy of it.
 *
 * The hash is keyed by the instance's secrets. Listing sorts the keys, so their order in the slots never shows. */
#include "runtime/core/map_table.h"

#include "runtime/core/radix_sort.h"
#include "runtime/core/text.h"

enum { SIO_TEXT_WORDS = 2, SIO_SHORT_TEXT = 15, SIO_FEWEST_SLOTS = 64, SIO_MOST_CACHED_SLOTS = 1 << 15 };

/* The low byte of a text's first word is this if the text is long, and else one more than its length. */
enum { SIO_LONG_TEXT_MARK = 0xFF };

/* The sizes that a type gives a slot, in words. They are constants in the copies of the code for the usual keys. */
typedef struct {
    bool is_text;
    size_t key_words, stride;
} SioSlotShape;

SIO_FUSED SioSlotShape sio_slot_shape(const SioMapType *type, bool is_text, size_t key_words)
{
    return (SioSlotShape){is_text, key_words, key_words + (sio_size_of_items(type->values) + 7) / 8};
}

static SioSlotShape sio_slot_shape_of(const SioMapType *type)
{
    bool is_text = type->lead == SIO_LEADS_TEXT;
    return sio_slot_shape(type, is_text, is_text ? SIO_TEXT_WORDS : type->keys->size / sizeof(int64_t));
}

/* Keys */

SIO_INLINE uint64_t sio_table_stir(const SioInstance *instance, uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * instance->hash_secrets[0];
    return hash ^ hash >> 32;
}

SIO_INLINE bool sio_slot_has_long_text(SioSlotShape shape, const uint64_t *slot)
{
    return shape.is_text && (uint8_t)*slot == SIO_LONG_TEXT_MARK;
}

static SioSlice sio_slot_long_text(const uint64_t *slot)
{
    SioSlice text;
    memcpy(&text.buffer, slot + 1, sizeof(SioBuffer *));
    text.start = text.buffer->low;
    text.length = text.buffer->limit - text.start;
    return text;
}

/* A view of a slot's text, which may be in `room`. */
static inline SioSlice sio_slot_text(const uint64_t *slot, char room[SIO_SHORT_TEXT])
{
    if ((uint8_t)*slot == SIO_LONG_TEXT_MARK)
        return sio_slot_long_text(slot);
    sio_store_word(room, __builtin_bswap64(slot[0]));
    sio_store_word(room + SIO_HEAD_BYTES, __builtin_bswap64(slot[1]));
    return sio_slice_literal(room, (uint8_t)*slot - 1);
}

static SIO_NOINLINE uint64_t sio_hash_long_text(const SioInstance *instance, const SioSlice *text)
{
    uint64_t hash = sio_table_stir(instance, instance->hash_secrets[2], (uint64_t)text->length);
    for (int64_t offset = 0; offset < text->length; offset += 8)
        hash = sio_table_stir(instance, hash, 0) + sio_table_stir(instance, hash, sio_text_word_at(text, offset));
    return hash | SIO_LONG_TEXT_MARK;
}

/* A key that is being looked for, and the words of its text. The second word of a long one is 0. */
typedef struct {
    const void *key;
    uint64_t words[SIO_TEXT_WORDS];
} SioSought;

SIO_FUSED SioSought sio_sought_for(const SioInstance *instance, SioSlotShape shape, const void *key)
{
    const SioSlice *text = key;
    if (!shape.is_text)
        return (SioSought){key, {0}};
    if (text->length > SIO_SHORT_TEXT)
        return (SioSought){key, {sio_hash_long_text(instance, text)}};
    uint64_t first = (sio_text_word_at(text, 0) & ~UINT64_C(0xFF)) | (uint64_t)(text->length + 1);
    return (SioSought){key, {first, sio_text_word_at(text, SIO_HEAD_BYTES)}};
}

SIO_FUSED uint64_t sio_sought_word(SioSlotShape shape, SioSought sought, size_t index)
{
    return shape.is_text ? sought.words[index > 0] : ((const uint64_t *)sought.key)[index] ^ SIO_TOP_BIT;
}

SIO_FUSED bool sio_slot_holds(SioSlotShape shape, const uint64_t *slot, SioSought sought)
{
    if (sio_slot_has_long_text(shape, sought.words))
        return *slot == sought.words[0] && sio_text_equal(sio_slot_long_text(slot), *(const SioSlice *)sought.key);
    uint64_t differences = 0;
    for (size_t index = 0; index < shape.key_words; index++)
        differences |= slot[index] ^ sio_sought_word(shape, sought, index);
    return !differences;
}

/* Searching */

SIO_INLINE size_t sio_table_index(const SioInstance *instance, const SioMapTable *table, uint64_t hash)
{
    return (size_t)((hash * instance->hash_secrets[0] >> 32) * table->slot_count >> 32);
}

/* Where the search for a slot's key starts. */
static inline size_t sio_slot_home(const SioInstance *instance, SioSlotShape shape, const SioMapTable *table,
                                   const uint64_t *slot)
{
    uint64_t hash = instance->hash_secrets[1];
    for (size_t index = 0; index < shape.key_words; index++)
        hash = sio_table_stir(instance, hash, index > 0 && sio_slot_has_long_text(shape, slot) ? 0 : slot[index]);
    return sio_table_index(instance, table, hash);
}

SIO_INLINE size_t sio_table_after(const SioMapTable *table, size_t index)
{
    return index + 1 == table->slot_count ? 0 : index + 1;
}

SIO_FUSED uint64_t sio_sought_hash(const SioInstance *instance, SioSlotShape shape, SioSought sought)
{
    uint64_t hash = instance->hash_secrets[1];
    for (size_t index = 0; index < shape.key_words; index++)
        hash = sio_table_stir(instance, hash, sio_sought_word(shape, sought, index));
    return hash;
}

/* A search often goes on into the next cache line. */
static uint64_t sio_table_prefetch(const SioInstance *instance, const void *key)
{
    const SioLargeSearch *search = &instance->large_search;
    const SioSlotShape text = {true, SIO_TEXT_WORDS, 0}, number = {false, 1, 0};
    uint64_t hash = search->is_text ? sio_sought_hash(instance, text, sio_sought_for(instance, text, key))
                                    : sio_sought_hash(instance, number, sio_sought_for(instance, number, key));
    size_t index = sio_table_index(instance, search->table, hash);
    __builtin_prefetch(search->table->slots + index * search->stride);
    __builtin_prefetch(search->table->slots + (sio_table_after(search->table, index) + 1) * search->stride - 1);
    return hash;
}

/* The slot that holds the key, or else the free one where it belongs. */
SIO_FUSED uint64_t *sio_table_search(SioInstance *instance, SioSlotShape shape, const SioMapTable *table,
                                     SioSought sought)
{
    uint64_t hash = sio_sought_hash(instance, shape, sought);
    if (table->slot_count > SIO_MOST_CACHED_SLOTS && (shape.is_text || shape.key_words == 1))
        instance->large_search = (SioLargeSearch){table, shape.stride, shape.is_text, hash, sio_table_prefetch};
    for (size_t index = sio_table_index(instance, table, hash);; index = sio_table_after(table, index)) {
        uint64_t *slot = table->slots + index * shape.stride;
        if (sio_slot_holds(shape, slot, sought) || !*slot)
            return slot;
    }
}

SIO_FUSED void *sio_table_find_as(SioInstance *instance, SioSlotShape shape, SioMapTable *table, const void *key)
{
    uint64_t *slot = sio_table_search(instance, shape, table, sio_sought_for(instance, shape, key));
    return *slot ? slot + shape.key_words : NULL;
}

SIO_API void *sio_table_find(SioInstance *instance, const SioMapType *type, SioMapTable *table, const void *key)
{
    if (type->lead == SIO_LEADS_TEXT)
        return sio_table_find_as(instance, sio_slot_shape(type, true, SIO_TEXT_WORDS), table, key);
    return type->is_whole ? sio_table_find_as(instance, sio_slot_shape(type, false, 1), table, key)
                          : sio_table_find_as(instance, sio_slot_shape(type, false, type->keys->size / 8), table, key);
}

/* Changing */

/* Moves the entries to slots that they fill under half of. They keep their order, so neither array is read at random.
 */
static SIO_NOINLINE void sio_table_resize(SioInstance *instance, SioSlotShape shape, SioMapTable *table, size_t count)
{
    SioMapTable old = *table;
    size_t slot_size = shape.stride * sizeof(uint64_t);
    if (count > UINT32_MAX / 4 || count > SIZE_MAX / 4 / slot_size)
        sio_instance_is_full(instance);
    table->slot_count = count < SIO_FEWEST_SLOTS / 2 ? SIO_FEWEST_SLOTS : count * 8 / 3;
    table->slots = memset(sio_allocate(instance, table->slot_count * slot_size), 0, table->slot_count * slot_size);
    for (size_t place = 0; place < old.slot_count; place++) {
        const uint64_t *slot = old.slots + place * shape.stride;
        if (!*slot)
            continue;
        size_t index = sio_slot_home(instance, shape, table, slot);
        while (table->slots[index * shape.stride])
            index = sio_table_after(table, index);
        for (size_t word = 0; word < shape.stride; word++)
            table->slots[index * shape.stride + word] = slot[word];
    }
    if (old.slots)
        sio_free(instance, old.slots, old.slot_count * slot_size);
}

SIO_API SioMapTable *sio_table_create(SioInstance *instance, const SioMapType *type, size_t count)
{
    SioMapTable *table = sio_allocate(instance, sizeof *table);
    *table = (SioMapTable){.header.count = 1};
    sio_table_resize(instance, sio_slot_shape_of(type), table, count);
    return table;
}

static void sio_slot_release(SioInstance *instance, const SioMapType *type, SioSlotShape shape, uint64_t *slot)
{
    if (sio_slot_has_long_text(shape, slot))
        sio_slice_release(instance, sio_slot_long_text(slot));
    sio_count_items(instance, type->values, false, slot + shape.key_words, 1);
}

SIO_API void sio_table_clear(SioInstance *instance, const SioMapType *type, SioMapTable *table)
{
    SioSlotShape shape = sio_slot_shape_of(type);
    bool holds_counts = shape.is_text || (type->values && type->values->release);
    for (size_t index = 0; holds_counts && index < table->slot_count; index++)
        sio_slot_release(instance, type, shape, table->slots + index * shape.stride); /* A free one is all zeros. */
    if (table->slots)
        sio_free(instance, table->slots, table->slot_count * shape.stride * sizeof(uint64_t));
    table->slots = NULL;
    table->slot_count = 0;
    if (instance->large_search.table == table)
        instance->large_search.table = NULL;
}

SIO_FUSED void *sio_table_open_as(SioInstance *instance, SioSlotShape shape, SioMapTable *table, void *key,
                                  bool *was_present)
{
    if (SIO_UNLIKELY((size_t)table->header.size > table->slot_count / 4 * 3))
        sio_table_resize(instance, shape, table, (size_t)table->header.size);
    SioSought sought = sio_sought_for(instance, shape, key);
    uint64_t *slot = sio_table_search(instance, shape, table, sought);
    const SioSlice *text = key;
    if (!(*was_present = *slot)) {
        table->header.size++;
        for (size_t index = 0; index < shape.key_words; index++)
            slot[index] = sio_sought_word(shape, sought, index);
        if (sio_slot_has_long_text(shape, slot)) {
            SioBuffer *copy = sio_buffer_from_bytes(instance, text->start, (size_t)text->length);
            memcpy(slot + 1, &copy, sizeof(SioBuffer *));
        }
    }
    if (shape.is_text)
        sio_slice_release(instance, *text);
    return slot + shape.key_words;
}

SIO_API void *sio_table_open(SioInstance *instance, const SioMapType *type, SioMapTable *table, void *key,
                             bool *was_present)
{
    if (type->lead == SIO_LEADS_TEXT)
        return sio_table_open_as(instance, sio_slot_shape(type, true, SIO_TEXT_WORDS), table, key, was_present);
    if (type->is_whole)
        return sio_table_open_as(instance, sio_slot_shape(type, false, 1), table, key, was_present);
    return sio_table_open_as(instance, sio_slot_shape(type, false, type->keys->size / 8), table, key, was_present);
}

/* Later keys move back into the gap, unless that would put them before their homes. So there are no tombstones. */
SIO_API void sio_table_remove(SioInstance *instance, const SioMapType *type, SioMapTable *table, const void *key)
{
    SioSlotShape shape = sio_slot_shape_of(type);
    uint64_t *gap = sio_table_find(instance, type, table, key), *next;
    if (!gap)
        return;
    sio_slot_release(instance, type, shape, gap -= shape.key_words);
    size_t free = (size_t)(gap - table->slots) / shape.stride;
    for (size_t index = free; *(next = table->slots + (index = sio_table_after(table, index)) * shape.stride);) {
        size_t home = sio_slot_home(instance, shape, table, next);
        if (free < index ? home > free && home <= index : home > free || home <= index)
            continue;
        memcpy(gap, next, shape.stride * sizeof *gap);
        gap = next;
        free = index;
    }
    memset(gap, 0, shape.stride * sizeof *gap);
    if ((size_t)--table->header.size < table->slot_count / 8 && table->slot_count > SIO_FEWEST_SLOTS)
        sio_table_resize(instance, shape, table, (size_t)table->header.size);
}

/* Listing */

static uint64_t sio_slot_sort_word(const void *context, const void *slot, size_t index)
{
    const SioSlotShape *shape = context;
    if (!shape->is_text)
        return index < shape->key_words ? ((const uint64_t *)slot)[index] : 0;
    char room[SIO_SHORT_TEXT];
    SioSlice text = sio_slot_text(slot, room);
    return (int64_t)index * SIO_HEAD_BYTES < text.length ? sio_text_head(&text, (int64_t)index * SIO_HEAD_BYTES) : 0;
}

static void sio_slot_read_key(SioInstance *instance, SioSlotShape shape, const uint64_t *slot, void *key)
{
    char room[SIO_SHORT_TEXT];
    for (size_t index = 0; !shape.is_text && index < shape.key_words; index++)
        ((uint64_t *)key)[index] = slot[index] ^ SIO_TOP_BIT;
    if (!shape.is_text)
        return;
    SioSlice text = sio_slot_text(slot, room);
    *(SioSlice *)key = text.buffer ? sio_slice_retain(text) : sio_slice_from_bytes(instance, room, (size_t)text.length);
}

SIO_API void sio_table_list(SioInstance *instance, const SioMapType *type, SioMapTable *table, int64_t count,
                            SioMapOutput output)
{
    enum { AHEAD = 16 };
    SioSlotShape shape = sio_slot_shape_of(type);
    size_t size = (size_t)table->header.size, value_size = sio_size_of_items(type->values);
    SioSortItem *items = sio_allocate(instance, size * sizeof *items);
    const uint64_t *slot = table->slots;
    for (size_t index = 0; index < size; index += *slot != 0, slot += shape.stride)
        items[index].subject = slot;
    sio_radix_sort(instance, items, size, sio_slot_sort_word, &shape);
    for (size_t index = 0; index < (size_t)count; index++) {
        __builtin_prefetch(items[index + AHEAD < size ? index + AHEAD : index].subject);
        slot = items[index].subject;
        sio_slot_read_key(instance, shape, slot, output.keys + index * type->keys->size);
        memcpy(output.values + index * value_size, slot + shape.key_words, value_size);
    }
    sio_count_items(instance, type->values, true, output.values, (size_t)count);
    sio_free(instance, items, size * sizeof *items);
}

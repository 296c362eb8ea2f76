/* A radix sort on one word of the keys at a time, which is kept in each item's time. No key is a prefix of another, so
 * keys that tie on a word all have a further word. */
#include "runtime/keyed/key_sort.h"

#include "runtime/core/instance.h"

enum { SIO_FEW_KEYS = 24 };

static void sio_sort_by_insertion(SioTimedKey *items, size_t count)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        SioTimedKey item = items[sorted];
        size_t place = sorted;
        for (; place > 0 && (uint64_t)item.time < (uint64_t)items[place - 1].time; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

static SIO_NOINLINE void sio_sort_by_byte(const SioTimedKey *from, SioTimedKey *to, size_t count, int shift)
{
    uint32_t places[256] = {0}, total = 0;
    for (size_t i = 0; i < count; i++)
        places[(uint64_t)from[i].time >> shift & 0xFF]++;
    for (size_t byte = 0; byte < SIO_COUNT(places); byte++) {
        total += places[byte];
        places[byte] = total - places[byte];
    }
    for (size_t i = 0; i < count; i++)
        to[places[(uint64_t)from[i].time >> shift & 0xFF]++] = from[i];
}

/* `varying` has the bits in which some times differ. */
static void sio_sort_by_bytes(SioInstance *instance, SioTimedKey *items, size_t count, uint64_t varying)
{
    SioTimedKey *spare = sio_allocate(instance, count * sizeof *items), *from = items;
    for (int shift = 0; shift < 64; shift += 8)
        if (varying >> shift & 0xFF) {
            SioTimedKey *to = from == items ? spare : items;
            sio_sort_by_byte(from, to, count, shift);
            from = to;
        }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
    sio_free(instance, spare, count * sizeof *items);
}

/* Gives the bits in which the words differ. */
static uint64_t sio_load_key_words(const SioKeyTable *table, SioTimedKey *items, size_t count, size_t at)
{
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++) {
        items[i].time = (int64_t)__builtin_bswap64(sio_load_word(sio_key_bytes(table, items[i].key) + at));
        varying |= (uint64_t)(items[i].time ^ items[0].time);
    }
    return varying;
}

/* Fills out words that all begin alike from the next ones, so that fewer tie. Gives the bits in which they differ. */
static uint64_t sio_slide_key_words(const SioKeyTable *table, SioTimedKey *items, size_t count, size_t next, int bits)
{
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t more = items[i].key->size > next ? sio_load_word(sio_key_bytes(table, items[i].key) + next) : 0;
        items[i].time = (int64_t)((uint64_t)items[i].time << bits | __builtin_bswap64(more) >> (64 - bits));
        varying |= (uint64_t)(items[i].time ^ items[0].time);
    }
    return varying;
}

/* The keys agree before byte `at`. */
static void sio_sort_keys_from(const SioKeyTable *table, SioTimedKey *items, size_t count, size_t at)
{
    uint64_t varying = 0;
    for (; !varying; at += sizeof varying)
        varying = sio_load_key_words(table, items, count, at);
    if (count > SIO_FEW_KEYS && !(varying >> 56))
        varying = sio_slide_key_words(table, items, count, at, __builtin_clzll(varying) / 8 * 8);
    if (count <= SIO_FEW_KEYS)
        sio_sort_by_insertion(items, count);
    else
        sio_sort_by_bytes(table->instance, items, count, varying);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && items[end].time == items[first].time)
            end++;
        if (end - first > 1)
            sio_sort_keys_from(table, items + first, end - first, at);
    }
}

SIO_API void sio_key_sort(const SioKeyTable *table, SioTimedKey *items, size_t count)
{
    if (count > 1)
        sio_sort_keys_from(table, items, count, 0);
}

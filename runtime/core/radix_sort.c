/* It sorts by one word at a time, and then each run of items that tie by their next words. */
#include "runtime/core/radix_sort.h"

#include <string.h>

enum { SIO_FEW_ITEMS = 24 };

static void sio_sort_by_insertion(SioSortItem *items, size_t count)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        SioSortItem item = items[sorted];
        size_t place = sorted;
        for (; place > 0 && item.word < items[place - 1].word; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

static SIO_NOINLINE void sio_sort_by_byte(const SioSortItem *from, SioSortItem *to, size_t count, int shift)
{
    uint32_t places[256] = {0}, total = 0;
    for (size_t i = 0; i < count; i++)
        places[from[i].word >> shift & 0xFF]++;
    for (size_t byte = 0; byte < SIO_COUNT(places); byte++) {
        total += places[byte];
        places[byte] = total - places[byte];
    }
    for (size_t i = 0; i < count; i++)
        to[places[from[i].word >> shift & 0xFF]++] = from[i];
}

/* `varying` has the bits in which some words differ. */
static void sio_sort_by_bytes(SioInstance *instance, SioSortItem *items, size_t count, uint64_t varying)
{
    SioSortItem *spare = sio_allocate(instance, count * sizeof *items), *from = items;
    for (int shift = 0; shift < 64; shift += 8)
        if (varying >> shift & 0xFF) {
            SioSortItem *to = from == items ? spare : items;
            sio_sort_by_byte(from, to, count, shift);
            from = to;
        }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
    sio_free(instance, spare, count * sizeof *items);
}

typedef struct {
    SioInstance *instance;
    SioSortWord *word_of;
    const void *context;
} SioSorter;

/* Shifts the first `bits` of each item's word at that index into the one that it has. Gives the bits in which they then
 * differ. */
static uint64_t sio_load_sort_words(const SioSorter *sorter, SioSortItem *items, size_t count, size_t index, int bits)
{
    enum { AHEAD = 16 };
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(items[i + AHEAD < count ? i + AHEAD : i].subject);
        uint64_t word = sorter->word_of(sorter->context, items[i].subject, index);
        items[i].word = bits == 64 ? word : items[i].word << bits | word >> (64 - bits);
        varying |= items[i].word ^ items[0].word;
    }
    return varying;
}

/* The items agree before that word. Words that all begin alike are filled out from the next, so that fewer tie. */
static void sio_sort_from(const SioSorter *sorter, SioSortItem *items, size_t count, size_t index)
{
    uint64_t varying = 0;
    while (!varying)
        varying = sio_load_sort_words(sorter, items, count, index++, 64);
    if (count > SIO_FEW_ITEMS && !(varying >> 56))
        varying = sio_load_sort_words(sorter, items, count, index, __builtin_clzll(varying) / 8 * 8);
    if (count <= SIO_FEW_ITEMS)
        sio_sort_by_insertion(items, count);
    else
        sio_sort_by_bytes(sorter->instance, items, count, varying);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && items[end].word == items[first].word)
            end++;
        if (end - first > 1)
            sio_sort_from(sorter, items + first, end - first, index);
    }
}

SIO_API void sio_radix_sort(SioInstance *instance, SioSortItem *items, size_t count, SioSortWord *word_of,
                            const void *context)
{
    if (count > 1)
        sio_sort_from(&(SioSorter){instance, word_of, context}, items, count, 0);
}

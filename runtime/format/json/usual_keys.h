/* Remembers how the keys of one type of record have been written, and which followed which. A reader can then take a
 * key and its punctuation with one comparison. The instance owns the memory, and zeroed it knows nothing. */
#pragma once

#include "runtime/core/slice.h"

#include <string.h>

typedef uint64_t SioKeyText __attribute__((vector_size(16), aligned(8)));

/* All that lay between one value of an object and the next: `, "temp" : `. */
typedef struct SioUsualKey {
    SioKeyText text[2], mask[2];
    int32_t field;
    uint8_t size, name_start, name_size;
    struct SioUsualKey *successor; /* The key that last came after it; or NULL. */
} SioUsualKey;

/* An object's first key has no comma before it, so those are kept apart. */
enum { SIO_FIRST_KEYS = 16, SIO_USUAL_KEYS = 144 };

typedef struct SioJsonOrder {
    SioUsualKey keys[SIO_USUAL_KEYS];
    SioUsualKey *first, *last; /* The last object's first key, and the last key of all; or NULL. */
    size_t added[2];           /* How many later keys, and how many first ones. The oldest are overwritten. */
    uint64_t seen;             /* As in a SioJsonRecord, by any cursor. */
} SioJsonOrder;

SIO_FUSED bool sio_is_usual_key(const SioUsualKey *key, const char *next, const char *end)
{
    SioKeyText text[2];
    memcpy(&text[0], next, sizeof *text);
    memcpy(&text[1], next + sizeof *text, sizeof *text);
    SioKeyText difference = ((text[0] ^ key->text[0]) & key->mask[0]) | ((text[1] ^ key->text[1]) & key->mask[1]);
    return !(difference[0] | difference[1]) && key->size < end - next;
}

/* The key that comes next if the order is as it was, which sio_is_usual_key() must confirm; or NULL. */
SIO_INLINE SioUsualKey *sio_expected_key(const SioJsonOrder *order, bool is_first)
{
    return is_first ? order->first : order->last ? order->last->successor : NULL;
}

/* Any known key that the text starts with, which then becomes the last; or NULL. The text must be padded. */
SIO_API const SioUsualKey *sio_usual_key_find(SioJsonOrder *order, bool is_first, const char *next, const char *end);

/* Learns a key that is not too long. `name` lies within `text`. */
SIO_API void sio_usual_key_add(SioJsonOrder *order, bool is_first, SioSlice text, SioSlice name, int64_t field);

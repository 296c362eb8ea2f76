/* What the two forms of a Map share: the description of its type, and its header. See map.h. */
#pragma once

#include "runtime/core/arithmetic.h"
#include "runtime/core/ascii.h"
#include "runtime/core/slice.h"

/* The type of a key's first field, or of the key itself if it has no fields. */
typedef enum { SIO_LEADS_OTHER, SIO_LEADS_INT, SIO_LEADS_FLOAT, SIO_LEADS_TEXT } SioMapLead;

/* How to handle the maps of one type. It outlives them. */
typedef struct {
    const SioItems *keys, *values; /* NULL for a type that has no bits. */
    int64_t (*order)(void *state, void *left, void *right);
    int lead;       /* A SioMapLead. */
    bool is_whole;  /* The key has no other field. */
    bool is_hashed; /* The key is one text, or Ints alone, so a hash table can hold it. */
} SioMapType;

/* The start of a tree's node, or of a hash table. */
typedef struct SioMap {
    size_t count;
    int64_t size;             /* How many keys it and the nodes below it hold. */
    uint32_t credit;          /* How many times it has been used by key since it was last used in order. */
    uint8_t length, capacity; /* Of a node. A table has neither. */
    uint8_t height;           /* 0 for a leaf. */
    uint8_t prefix_size;      /* How many bytes of text all of a node's keys start with. */
} SioMap;

/* Where the entries of a map are being listed. Each array has room, and is moved on past what is written. */
typedef struct {
    char *keys, *values;
} SioMapOutput;

SIO_INLINE size_t sio_size_of_items(const SioItems *items)
{
    return items ? items->size : 0;
}

/* Retains or releases items that lie side by side. */
SIO_INLINE void sio_count_items(SioInstance *instance, const SioItems *items, bool retains, void *first, size_t count)
{
    SioDestroy *change = !items ? NULL : retains ? items->retain : items->release;
    for (size_t index = 0; change && index < count; index++)
        change(instance->state, (char *)first + index * items->size);
}

/* Flipping it makes an Int sort as an unsigned word. */
#define SIO_TOP_BIT (UINT64_C(1) << 63)

/* Eight bytes from an offset, the first of them highest, with zeros past the end. */
SIO_FUSED uint64_t sio_text_word_at(const SioSlice *text, int64_t offset)
{
    int64_t rest = text->length - offset;
    if (rest <= 0)
        return 0;
    if (SIO_LIKELY(text->length >= 8)) {
        int64_t overlap = rest < 8 ? 8 - rest : 0;
        return __builtin_bswap64(sio_load_word(text->start + offset - overlap)) << 8 * overlap;
    }
    uint64_t word = 0;
    for (int64_t index = 0; index < rest; index++)
        word |= (uint64_t)(unsigned char)text->start[offset + index] << (56 - 8 * index);
    return word;
}

enum { SIO_HEAD_BYTES = 7 };

/* A word that sorts as the text from that offset does: its next seven bytes, and then how many it has, up to eight. */
SIO_FUSED uint64_t sio_text_head(const SioSlice *text, int64_t offset)
{
    return (sio_text_word_at(text, offset) & ~UINT64_C(0xFF)) |
           (uint8_t)sio_int_least(text->length - offset, SIO_HEAD_BYTES + 1);
}

/* Sorts things that can be read as rows of words, in a time that does not depend on their first order. The caller owns
 * the array. */
#pragma once

#include "runtime/core/instance.h"

/* An array of other pairs of a word and a pointer may be sorted as these. */
typedef struct __attribute__((may_alias)) {
    uint64_t word; /* The sort overwrites it. */
    const void *subject;
} SioSortItem;

/* The subject's word at that index, or 0 past its end. Any two subjects must differ in some word. */
typedef uint64_t SioSortWord(const void *context, const void *subject, size_t index);

SIO_API void sio_radix_sort(SioInstance *instance, SioSortItem *items, size_t count, SioSortWord *word_of,
                            const void *context);

/* Pointers by key, in key order. It is a Map of the library, so keys compare exactly as a program's own do.
 * It borrows the keys that it is given, and holds nothing once it is empty. */
#pragma once

#include "compiler/interp/stage.h"

typedef struct {
    Evaluator *evaluator;
    const struct IndexFunctions *functions;
    Value map;
} KeyIndex;

KeyIndex index_create(Runner *runner, const Type *key);
void index_put(KeyIndex *index, Value key, void *pointer);
void index_remove(KeyIndex *index, Value key);

/* Both NULL if there is none. */
void *index_get(const KeyIndex *index, Value key);
void *index_first(const KeyIndex *index);

/* All of them, in order. The caller frees the array. */
void **index_all(const KeyIndex *index, size_t *count);

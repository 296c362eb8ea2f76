/* The evaluator's lists, Strings and Bytes: parts of cells with room at both ends. Ownership is as in value.h. */
#pragma once

#include "compiler/core/value.h"
#include "runtime/core/slice.h"

typedef enum {
    ITEMS_BYTES,
    ITEMS_PLAIN,
    ITEMS_NESTING, /* One could hold its own list, so adding it to a shared cell could make a cycle. */
} Items;

/* What a list, String or Bytes of this type holds. */
Items sequence_items(const Type *type);

Value sequence_from_bytes(Heap *heap, const char *bytes, size_t size);

/* Consumes a String or Bytes that the runtime made. */
Value sequence_from_runtime(Heap *heap, SioSlice text);

/* These are borrowed from the sequence. A byte is an Int. */
const char *sequence_bytes(Value text);
SioSlice sequence_for_runtime(Value text);
Value sequence_item(Value sequence, size_t index);

/* Empty, with room for that many. */
Value sequence_reserve(Heap *heap, Items items, size_t count);

Value sequence_of_zeros(Heap *heap, size_t count);

/* These consume all that they are given. Each item added takes amortised constant time. */
Value sequence_slice(Value sequence, size_t start, size_t count);
Value sequence_push_back(Heap *heap, Items items, Value sequence, Value item);
Value sequence_push_front(Heap *heap, Items items, Value item, Value sequence);
Value sequence_append(Heap *heap, Items items, Value left, Value right);
Value sequence_set(Heap *heap, Items items, size_t index, Value item, Value sequence);

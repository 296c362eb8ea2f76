#include "compiler/core/sequence.h"

#include <string.h>

#include "runtime/posix/host.h"

static bool may_nest(const Type *type)
{
    if (type->has_function || type->is_recursive || type->kind == TYPE_LAZY)
        return true;
    for (size_t i = 0; i < type->parts.count; i++)
        if (may_nest(type->parts.items[i]))
            return true;
    for (size_t tag = 0; tag < type->constructors.count; tag++)
        vector_each (field, type->constructors.items[tag].fields)
            if (may_nest(*field))
                return true;
    return false;
}

Items sequence_items(const Type *type)
{
    if (type->kind != TYPE_LIST)
        return ITEMS_BYTES;
    return may_nest(type->parts.items[0]) ? ITEMS_NESTING : ITEMS_PLAIN;
}

static size_t capacity_of(const Cell *cell)
{
    return (((size_t)1 << cell->size_class) - sizeof(Cell)) / cell_item_size(cell->kind);
}

static void store(Cell *cell, size_t place, Value item)
{
    if (cell->kind == CELL_BYTES)
        ((char *)cell->items)[place] = (char)item.integer;
    else
        cell->items[place] = item;
}

Value sequence_reserve(Heap *heap, Items items, size_t count)
{
    Cell *cell = cell_new(heap, items == ITEMS_BYTES ? CELL_BYTES : CELL_VALUES, count);
    cell->high = 0;
    return (Value){.cell = cell};
}

Value sequence_of_zeros(Heap *heap, size_t count)
{
    return (Value){.cell = value_blank(heap, 0, count).cell, .length = (uint32_t)count};
}

Value sequence_from_bytes(Heap *heap, const char *bytes, size_t size)
{
    Value text = {.cell = cell_new(heap, CELL_BYTES, size), .length = (uint32_t)size};
    if (size > 0)
        memcpy(text.cell->items, bytes, size);
    return text;
}

Value sequence_from_runtime(Heap *heap, SioSlice text)
{
    Value copy = sequence_from_bytes(heap, text.start, (size_t)text.length);
    sio_slice_release(sio_process_instance(), text);
    return copy;
}

const char *sequence_bytes(Value text)
{
    return text.cell ? (const char *)text.cell->items + text.start : "";
}

SioSlice sequence_for_runtime(Value text)
{
    return sio_slice_literal(sequence_bytes(text), text.length);
}

Value sequence_item(Value sequence, size_t index)
{
    if (sequence.cell->kind == CELL_BYTES)
        return value_int((unsigned char)sequence_bytes(sequence)[index]);
    return sequence.cell->items[sequence.start + index];
}

/* The same items, in the middle of a cell of their own that has room for at least `count`. */
static Value copy(Heap *heap, Items items, Value sequence, size_t count)
{
    Cell *cell = sequence_reserve(heap, items, count).cell;
    cell->low = cell->high = (uint32_t)((capacity_of(cell) - sequence.length) / 2);
    for (size_t i = 0; i < sequence.length; i++)
        store(cell, cell->high++, value_retain(sequence_item(sequence, i)));
    value_release(heap, sequence);
    return (Value){.cell = cell, .start = cell->low, .length = sequence.length};
}

/* If nothing else sees the cell, releases its items that lie outside the sequence. */
static void trim(Heap *heap, Value sequence)
{
    Cell *cell = sequence.cell;
    if (cell->count > 1)
        return;
    size_t end = sequence.start + sequence.length;
    for (size_t i = cell->low; cell->kind != CELL_BYTES && i < sequence.start; i++)
        value_release(heap, cell->items[i]);
    for (size_t i = end; cell->kind != CELL_BYTES && i < cell->high; i++)
        value_release(heap, cell->items[i]);
    cell->low = sequence.start;
    cell->high = (uint32_t)end;
}

Value sequence_slice(Value sequence, size_t start, size_t count)
{
    sequence.start += (uint32_t)start;
    sequence.length = (uint32_t)count;
    return sequence;
}

/* Other slices of the cell cannot see past its last item, so a slice that ends there may grow in place. */
static bool may_extend(Heap *heap, Items items, Value sequence, bool at_front)
{
    const Cell *cell = sequence.cell;
    if (!cell || (items == ITEMS_NESTING && cell->count > 1))
        return false;
    trim(heap, sequence);
    if (at_front)
        return sequence.start == cell->low && cell->low > 0;
    return sequence.start + sequence.length == cell->high && cell->high < capacity_of(cell);
}

static Value push(Heap *heap, Items items, Value sequence, Value item, bool at_front)
{
    if (!may_extend(heap, items, sequence, at_front))
        sequence = copy(heap, items, sequence, sequence.length + sequence.length / 2 + 2);
    store(sequence.cell, at_front ? --sequence.cell->low : sequence.cell->high++, item);
    sequence.start -= at_front;
    sequence.length++;
    return sequence;
}

Value sequence_push_back(Heap *heap, Items items, Value sequence, Value item)
{
    return push(heap, items, sequence, item, false);
}

Value sequence_push_front(Heap *heap, Items items, Value item, Value sequence)
{
    return push(heap, items, sequence, item, true);
}

Value sequence_append(Heap *heap, Items items, Value left, Value right)
{
    bool at_front = left.length < right.length;
    Value longer = at_front ? right : left, shorter = at_front ? left : right;
    for (size_t i = 0; i < shorter.length; i++) {
        Value item = sequence_item(shorter, at_front ? shorter.length - 1 - i : i);
        longer = push(heap, items, longer, value_retain(item), at_front);
    }
    value_release(heap, shorter);
    return longer;
}

Value sequence_set(Heap *heap, Items items, size_t index, Value item, Value sequence)
{
    if (sequence.cell->count > 1)
        sequence = copy(heap, items, sequence, sequence.length);
    value_release(heap, sequence_item(sequence, index));
    store(sequence.cell, sequence.start + index, item);
    return sequence;
}

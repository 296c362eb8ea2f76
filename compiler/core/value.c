#include "compiler/core/value.h"

#include <string.h>

void heap_fail(Heap *heap, Failure failure)
{
    heap->failure = failure;
    longjmp(*heap->escape, 1);
}

static Cell *take_cell(Heap *heap, unsigned size_class)
{
    Cell *cell = heap->unused[size_class];
    if (cell) {
        heap->unused[size_class] = cell->next;
        return cell;
    }
    size_t size = (size_t)1 << size_class;
    if (size > heap->room)
        heap_fail(heap, FAILURE_MEMORY);
    heap->room -= size;
    return arena_allocate(heap->arena, size);
}

Cell *cell_new(Heap *heap, CellKind kind, size_t count)
{
    if (count > CELL_ITEM_LIMIT)
        heap_fail(heap, FAILURE_MEMORY);
    unsigned long long size = sizeof(Cell) + count * cell_item_size(kind);
    unsigned size_class = (unsigned)(64 - __builtin_clzll(size - 1));
    Cell *cell = take_cell(heap, size_class);
    *cell = (Cell){.count = 1, .kind = (uint8_t)kind, .size_class = (uint8_t)size_class, .high = (uint32_t)count};
    return cell;
}

void cell_recycle(Heap *heap, Cell *cell)
{
    cell->next = heap->unused[cell->size_class];
    heap->unused[cell->size_class] = cell;
}

/* Dead cells wait in a list, so that freeing a deep value takes no stack. */
void cell_free(Heap *heap, Cell *dead)
{
    for (dead->next = NULL; dead;) {
        Cell *cell = dead;
        dead = cell->next;
        for (size_t i = cell->low; cell->kind != CELL_BYTES && i < cell->high; i++) {
            Cell *held = cell->items[i].cell;
            if (held && --held->count == 0) {
                held->next = dead;
                dead = held;
            }
        }
        cell_recycle(heap, cell);
    }
}

Value value_construct(Heap *heap, size_t tag, const Value *fields, size_t count)
{
    Value value = {.tag = tag};
    if (count > 0) {
        value.cell = cell_new(heap, CELL_VALUES, count);
        memcpy(value.cell->items, fields, count * sizeof *fields);
    }
    return value;
}

Value value_blank(Heap *heap, size_t tag, size_t count)
{
    Value value = {.tag = tag};
    if (count > 0) {
        value.cell = cell_new(heap, CELL_VALUES, count);
        memset(value.cell->items, 0, count * sizeof(Value));
    }
    return value;
}

Value value_pair(Heap *heap, Value first, Value second)
{
    return value_construct(heap, 0, (Value[]){first, second}, 2);
}

Value value_just(Heap *heap, Value value)
{
    return value_construct(heap, TAG_JUST, &value, 1);
}

TypeList value_field_types(const Type *type, Value value)
{
    return type->kind == TYPE_DATA ? type->constructors.items[value.tag].fields : type->parts;
}

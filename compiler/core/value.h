/* The evaluator's values. They do not know their types: whoever looks inside one brings its type along.
 *
 * Cells are counted and come from a heap that the arena ultimately owns. So releasing a value only lets its memory be
 * used again, and work that is short or abandoned need not release anything. A function borrows the values that it is
 * given and returns an owned one, unless it says that it consumes them. */
#pragma once

#include <setjmp.h>

#include "compiler/core/type.h"

typedef struct Cell Cell;

/* Zeroed, it is 0, (), False, Nothing, or an empty sequence. */
typedef struct {
    Cell *cell;
    union {
        int64_t integer; /* An Int or a Time. */
        double real;
        size_t tag; /* Of a data value. Its fields, like those of a tuple or record, are the cell's items. */
        struct {
            uint32_t start, length; /* A list, String or Bytes is this part of its cell. */
        };
        const struct Code *mention; /* Of a function: the name that it was last called by, or NULL. */
        const void *wired;          /* Of a stream, window maker or sink: what the wiring made. */
    };
} Value;

typedef enum {
    CELL_VALUES,
    CELL_BYTES,
    CELL_CLOSURE,     /* items: what `code` captures */
    CELL_THUNK,       /* items: what `code` captures, then the value once it is known */
    CELL_APPLICATION, /* items: a function, then too few arguments */
    CELL_TAIL_CALL,   /* The same, with any number of arguments, on its way to the caller's loop. */
} CellKind;

struct Cell {
    union {
        size_t count;
        Cell *next; /* Once it is dead. */
    };
    uint8_t kind;       /* A CellKind. */
    uint8_t size_class; /* It takes 2 to this power bytes. */
    bool is_forced;
    uint32_t low, high; /* The items, or bytes, that it holds. */
    const struct Code *code;
    Value items[];
};

typedef enum {
    FAILURE_NONE,
    FAILURE_FUEL,
    FAILURE_STACK,
    FAILURE_MEMORY,
    FAILURE_UNKNOWN, /* It needed a value that is not known while compiling. */
    FAILURE_REPORTED,
} Failure;

typedef struct {
    Arena *arena;
    Cell *unused[sizeof(size_t) * 8]; /* By size class. */
    size_t room;                      /* Bytes that it may still take from the arena. */
    jmp_buf *escape;                  /* Where a Failure goes. */
    Failure failure;
} Heap;

_Noreturn void heap_fail(Heap *heap, Failure failure);

enum { CELL_ITEM_LIMIT = 1 << 30 };

static inline size_t cell_item_size(CellKind kind)
{
    return kind == CELL_BYTES ? 1 : sizeof(Value);
}

/* With `count` items, which the caller fills in. */
Cell *cell_new(Heap *heap, CellKind kind, size_t count);

/* Frees a cell that nothing else refers to, and whose items have been moved out. */
void cell_recycle(Heap *heap, Cell *cell);

/* The same, but releases its items. */
void cell_free(Heap *heap, Cell *dead);

static inline Value value_retain(Value value)
{
    if (value.cell)
        value.cell->count++;
    return value;
}

static inline void value_release(Heap *heap, Value value)
{
    if (value.cell && --value.cell->count == 0)
        cell_free(heap, value.cell);
}

static inline Value value_int(int64_t integer)
{
    return (Value){.integer = integer};
}

static inline Value value_float(double real)
{
    return (Value){.real = real};
}

static inline Value value_bool(bool truth)
{
    return (Value){.tag = truth ? TAG_TRUE : TAG_FALSE};
}

/* These consume the fields. A record's are in the order of its type's parts. */
Value value_construct(Heap *heap, size_t tag, const Value *fields, size_t count);
Value value_pair(Heap *heap, Value first, Value second);
Value value_just(Heap *heap, Value value);

/* With zeroed fields, for the caller to fill in. */
Value value_blank(Heap *heap, size_t tag, size_t count);

/* Borrowed from the value. */
static inline Value value_field(Value value, size_t index)
{
    return value.cell->items[index];
}

/* The types of the fields of a tuple, record or data value. */
TypeList value_field_types(const Type *type, Value value);

#include "compiler/base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ASan is told which bytes of a block are in use, and a gap follows each allocation, so that it sees overruns. */
#ifdef SIO_SANITIZE
#include <sanitizer/asan_interface.h>
enum { GAP_SIZE = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(bytes, size) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(bytes, size) (void)0
enum { GAP_SIZE = 0 };
#endif

enum { BLOCK_SIZE = 64 * 1024 };

typedef struct Block {
    struct Block *previous;
    alignas(max_align_t) char bytes[];
} Block;

struct Arena {
    Block *blocks;
    char *next;
    size_t room, size;
};

static void *allocate_or_end(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory) {
        fputs("sio: error: out of memory\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    return memory;
}

Arena *arena_create(void)
{
    return allocate_or_end(sizeof(Arena));
}

void arena_destroy(Arena *arena)
{
    for (Block *block = arena->blocks, *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
    free(arena);
}

size_t arena_size(const Arena *arena)
{
    return arena->size;
}

static char *add_block(Arena *arena, size_t size)
{
    Block *block = allocate_or_end(sizeof(Block) + size);
    block->previous = arena->blocks;
    arena->blocks = block;
    arena->size += size;
    return block->bytes;
}

void *arena_allocate(Arena *arena, size_t size)
{
    if (size + 1 > BLOCK_SIZE / 4)
        return add_block(arena, size);
    size_t taken = (size + GAP_SIZE + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (taken >= arena->room) {
        arena->next = add_block(arena, BLOCK_SIZE);
        arena->room = BLOCK_SIZE;
        ASAN_POISON_MEMORY_REGION(arena->next, BLOCK_SIZE);
    }
    char *memory = arena->next;
    arena->next += taken;
    arena->room -= taken;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(Arena *arena, const char *bytes, size_t size)
{
    char *copy = arena_allocate(arena, size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_vformat(Arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = arena_allocate(arena, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

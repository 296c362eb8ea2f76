/* Memory that is freed all at once. One arena owns everything that a compilation makes. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct Arena Arena;

Arena *arena_create(void);
void arena_destroy(Arena *arena);

/* Bytes taken from the system so far, for passes that bound their work. */
size_t arena_size(const Arena *arena);

/* Zeroed and aligned for any type. Never NULL: without memory the process ends with a message. */
void *arena_allocate(Arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *bytes, size_t size) __attribute__((returns_nonnull));

#define arena_new(arena, Type) ((Type *)arena_allocate(arena, sizeof(Type)))
#define arena_array(arena, Type, count) ((Type *)arena_allocate(arena, sizeof(Type) * (count)))

/* These end their result with a NUL. */
char *arena_string(Arena *arena, const char *bytes, size_t size);
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vformat(Arena *arena, const char *format, va_list arguments);

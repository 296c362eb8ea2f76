#include "compiler/base/source.h"

#include <errno.h>
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/base/vector.h"

const Source *source_from_text(Arena *arena, const char *path, const char *text, size_t size)
{
    size_t mark_size = strlen(BYTE_ORDER_MARK);
    if (size >= mark_size && strncmp(text, BYTE_ORDER_MARK, mark_size) == 0) {
        text += mark_size;
        size -= mark_size;
    }
    VECTOR(uint32_t) starts = {0};
    vector_push(arena, &starts, 0);
    for (size_t i = 0; i < size; i++)
        if (text[i] == '\n')
            vector_push(arena, &starts, (uint32_t)i + 1);
    Source *source = arena_new(arena, Source);
    *source = (Source){arena_string(arena, path, strlen(path)),
                       arena_string(arena, text, size),
                       size,
                       starts.items,
                       starts.count,
                       .shows_mark = false};
    return source;
}

const Source *source_read_open(Arena *arena, const char *path, FILE *file)
{
    Text text = {.arena = arena};
    char block[BUFSIZ];
    for (size_t got; text.size <= SOURCE_SIZE_LIMIT && (got = fread(block, 1, sizeof block, file)) > 0;)
        text_append_bytes(&text, block, got);
    errno = ferror(file) ? errno : text.size > SOURCE_SIZE_LIMIT ? EFBIG : 0;
    return errno ? NULL : source_from_text(arena, path, text_string(&text), text.size);
}

const Source *source_read(Arena *arena, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    const Source *source = source_read_open(arena, path, file);
    int cause = errno;
    fclose(file);
    errno = cause;
    return source;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

Position span_position(Span span)
{
    const Source *source = span.source;
    size_t low = 0, high = source->line_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (source->line_starts[middle] <= span.start)
            low = middle;
        else
            high = middle;
    }
    Position position = {(uint32_t)low + 1, 1};
    for (size_t i = source->line_starts[low]; i < span.start && i < source->size; i++)
        position.column += (source->text[i] & 0xc0) != 0x80;
    return position;
}

Span span_join(Span first, Span last)
{
    return (Span){first.source, first.start, last.end};
}

bool span_holds(Span outer, Span inner)
{
    return outer.source == inner.source && outer.start <= inner.start && inner.end <= outer.end;
}

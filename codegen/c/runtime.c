#include "codegen/c/runtime.h"

#include <ctype.h>
#include <string.h>

#include "compiler/base/text.h"

#define INCLUDE "#include \""

typedef struct {
    Arena *arena;
    Table seen;
    RuntimeParts parts;
} Bundle;

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end ? end + 1 : line + strlen(line);
}

static bool is_word(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* The name that a line declares: a function's before its bracket, or a type's before the semicolon. */
static size_t declared_name(const char *line, const char **name)
{
    bool is_function = text_starts_with(line, "SIO_API ") || text_starts_with(line, "SIO_INLINE ") ||
                       text_starts_with(line, "SIO_FUSED ");
    if (!is_function && !text_starts_with(line, "typedef struct ") && !text_starts_with(line, "} "))
        return 0;
    const char *end = line + strcspn(line, is_function ? "(\n" : ";\n");
    for (*name = end; *name > line && is_word((*name)[-1]);)
        --*name;
    return (size_t)(end - *name);
}

static Table index_headers(Arena *arena)
{
    Table headers = {0};
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (!text_starts_with(file->path, "runtime/") || file->path[strlen(file->path) - 1] != 'h')
            continue;
        for (const char *line = file->text, *name; *line; line = next_line(line)) {
            size_t size = declared_name(line, &name);
            if (size)
                table_put(arena, &headers, name, size, file);
        }
    }
    return headers;
}

static void add_header(Bundle *bundle, const EmbeddedFile *header);

/* The next text in quotes, which `*next` is moved past. */
static const char *take_quoted(Arena *arena, const char **next)
{
    const char *start = strchr(*next, '"') + 1, *end = strchr(start, '"');
    *next = end + 1;
    return arena_string(arena, start, (size_t)(end - start));
}

static void add_needs(Bundle *bundle, const EmbeddedFile *file)
{
    for (const char *line = file->text; *line; line = next_line(line)) {
        if (text_starts_with(line, INCLUDE))
            add_header(bundle, embedded_find(take_quoted(bundle->arena, &line)));
        if (!text_starts_with(line, "SIO_NEEDS"))
            continue;
        bundle->parts.needs_shared |= text_starts_with(line, "SIO_NEEDS_SHARED");
        const char *flags = take_quoted(bundle->arena, &line);
        vector_push(bundle->arena, &bundle->parts.libraries, {flags, take_quoted(bundle->arena, &line)});
    }
}

static void add_header(Bundle *bundle, const EmbeddedFile *header)
{
    if (!header || table_get_pointer(&bundle->seen, header))
        return;
    table_put_pointer(bundle->arena, &bundle->seen, header, header);
    add_needs(bundle, header);
    vector_push(bundle->arena, &bundle->parts.headers, header);
    const EmbeddedFile *source =
        embedded_find(arena_format(bundle->arena, "%.*sc", (int)strlen(header->path) - 1, header->path));
    if (source)
        vector_push(bundle->arena, &bundle->parts.sources, source);
}

void runtime_paste(Text *out, FileList files)
{
    vector_each (file, files) {
        text_format(out, "/* ---- %s ---- */\n", (*file)->path);
        for (const char *line = (*file)->text; *line; line = next_line(line))
            if (!text_starts_with(line, INCLUDE) && !text_starts_with(line, "#pragma once"))
                text_append_bytes(out, line, (size_t)(next_line(line) - line));
        text_append(out, "\n");
    }
}

static bool holds(RuntimeParts parts, const EmbeddedFile *header)
{
    vector_each (held, parts.headers)
        if (*held == header)
            return true;
    return false;
}

static const EmbeddedFile *header_named(const char *ending)
{
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (text_starts_with(file->path, "runtime/") && strcmp(strrchr(file->path, '/'), ending) == 0)
            return file;
    return NULL;
}

static void answer_file(Text *out, RuntimeParts parts, Table *answered, const EmbeddedFile *file)
{
    static const char *const questions[] = {"SIO_HOLDS(", "SIO_IF_HELD("};
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        for (const char *name = file->text; (name = strstr(name, questions[i]));) {
            name += strlen(questions[i]);
            int size = (int)strcspn(name, ",)");
            const EmbeddedFile *header = header_named(arena_format(out->arena, "/%.*s.h", size, name));
            if (!header || table_get_pointer(answered, header))
                continue;
            table_put_pointer(out->arena, answered, header, header);
            text_format(out, "#define SIO_HOLDS_%.*s %d\n", size, name, holds(parts, header));
        }
}

void runtime_say_what_is_held(Text *out, RuntimeParts parts)
{
    Table answered = {0};
    vector_each (file, parts.headers)
        answer_file(out, parts, &answered, *file);
    vector_each (file, parts.sources)
        answer_file(out, parts, &answered, *file);
}

RuntimeParts runtime_parts(Arena *arena, SymbolList names)
{
    Bundle bundle = {.arena = arena};
    Table headers = index_headers(arena);
    add_header(&bundle, embedded_find("runtime/core/arithmetic.h")); /* Which brings libm's names. */
    vector_each (name, names)
        add_header(&bundle, table_get(&headers, *name, strlen(*name)));
    for (size_t i = 0; i < bundle.parts.sources.count; i++)
        add_needs(&bundle, bundle.parts.sources.items[i]);
    return bundle.parts;
}

RuntimeParts runtime_parts_of(Arena *arena, const EmbeddedFile *source)
{
    Bundle bundle = {.arena = arena};
    add_needs(&bundle, source);
    bundle.parts.sources.count = 0;
    vector_push(arena, &bundle.parts.sources, source);
    return bundle.parts;
}

Command runtime_libraries(Arena *arena, RuntimeParts parts)
{
    Command flags = {0};
    vector_each (library, parts.libraries)
        command_add(arena, &flags, library->flags);
    command_add(arena, &flags, "-lm -lpthread");
    return flags;
}

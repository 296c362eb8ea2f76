/* A module of the runtime is a header and the .c file of the same name. Its #include lines say what it needs. */
#include <ctype.h>
#include <string.h>

#include "codegen/c/printer.h"
#include "compiler/base/embedded.h"

#define INCLUDE "#include \""

typedef VECTOR(const EmbeddedFile *) FileList;

typedef struct {
    Arena *arena;
    Table seen;
    FileList headers, sources;
} Bundle;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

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
    bool is_function = starts_with(line, "SIO_API ") || starts_with(line, "SIO_INLINE ");
    if (!is_function && !starts_with(line, "typedef struct ") && !starts_with(line, "} "))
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
        if (!starts_with(file->path, "runtime/") || file->path[strlen(file->path) - 1] != 'h')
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

static void add_includes(Bundle *bundle, const EmbeddedFile *file)
{
    for (const char *line = file->text; *line; line = next_line(line)) {
        if (!starts_with(line, INCLUDE))
            continue;
        const char *path = line + strlen(INCLUDE);
        add_header(bundle, embedded_find(arena_string(bundle->arena, path, strcspn(path, "\""))));
    }
}

static void add_header(Bundle *bundle, const EmbeddedFile *header)
{
    if (!header || table_get_pointer(&bundle->seen, header))
        return;
    table_put_pointer(bundle->arena, &bundle->seen, header, header);
    add_includes(bundle, header);
    vector_push(bundle->arena, &bundle->headers, header);
    const EmbeddedFile *source =
        embedded_find(arena_format(bundle->arena, "%.*sc", (int)strlen(header->path) - 1, header->path));
    if (source)
        vector_push(bundle->arena, &bundle->sources, source);
}

static void paste(Text *out, FileList files)
{
    vector_each (file, files) {
        text_format(out, "/* ---- %s ---- */\n", (*file)->path);
        for (const char *line = (*file)->text; *line; line = next_line(line))
            if (!starts_with(line, INCLUDE) && !starts_with(line, "#pragma once"))
                text_append_bytes(out, line, (size_t)(next_line(line) - line));
        text_append(out, "\n");
    }
}

void print_runtime(Text *out, SymbolList names)
{
    Bundle bundle = {.arena = out->arena};
    Table headers = index_headers(out->arena);
    add_header(&bundle, embedded_find("runtime/arithmetic.h")); /* Which brings libm's names. */
    vector_each (name, names)
        add_header(&bundle, table_get(&headers, *name, strlen(*name)));
    for (size_t i = 0; i < bundle.sources.count; i++)
        add_includes(&bundle, bundle.sources.items[i]);
    paste(out, bundle.headers);
    paste(out, bundle.sources);
}
